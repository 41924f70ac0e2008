// The service's table, in memory and with no I/O. memory-dynamodb.test.ts holds it to what the local DynamoDB does.
import {
  type BatchGetItemInput,
  type BatchWriteItemInput,
  ConditionalCheckFailedException,
  type DeleteItemInput,
  type DynamoDBClient,
  type GetItemInput,
  type PutItemInput,
  type QueryInput,
  type UpdateItemInput,
} from "@aws-sdk/client-dynamodb";
import { sumBy } from "../../../shared/numbers.ts";
import { type Item, itemKey, keyAttributes } from "../../../shared/store/item.ts";
import { DIRECTORY } from "../../../shared/store/layout.ts";
import {
  checkPlaceholders,
  compareText,
  compileCondition,
  compileProjection,
  compileUpdate,
  invalid,
  type Placeholders,
} from "./expressions.ts";

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_PAGE_BYTES = 1024 * 1024;
const MAX_KEYS = { read: 100, written: 25 };

/** A number takes about a byte for every two digits. */
const itemBytes = (item: Item): number =>
  sumBy(
    Object.entries(item),
    ([name, { S, B, N = "" }]) => name.length + (S ? Buffer.byteLength(S) : (B?.length ?? 1 + Math.ceil(N.length / 2))),
  );

const byKey = (a: Item, b: Item): number =>
  compareText(itemKey(a).pk, itemKey(b).pk) || compareText(itemKey(a).sk, itemKey(b).sk);

function checkBatch(keys: Item[], most: number): void {
  const distinct = new Set(keys.map((key) => JSON.stringify(itemKey(key))));
  if (keys.length === 0 || keys.length > most) throw invalid(`A batch must have 1 to ${most} items`);
  if (distinct.size < keys.length) throw invalid("Provided list of item keys contains duplicates");
}

export interface Command {
  input: Placeholders;
}

export class MemoryDynamoDb {
  /** What has been asked of it so far. */
  readonly usage = { calls: 0, bytesRead: 0 };
  readonly #partitions = new Map<string, Map<string, Item>>();

  /** A client for the service's `Table`. Each call is carried out once `delay` has resolved. */
  client(delay: (command: Command) => unknown = () => {}): DynamoDBClient {
    const send = async (command: Command) => {
      await delay(command);
      return this.execute(command);
    };
    return { send, destroy() {} } as unknown as DynamoDBClient;
  }

  execute({ constructor: { name }, input }: Command): object {
    const operation = this.#operations[name.replace("Command", "")];
    if (!operation) throw invalid(`The table in memory has no ${name}`);
    checkPlaceholders(input);
    this.usage.calls++;
    return operation(input as never);
  }

  items(): Item[] {
    return [...this.#partitions.values()].flatMap((partition) => [...partition.values()]).sort(byKey);
  }

  readonly #operations: Record<string, (input: never) => object> = {
    GetItem: ({ Key = {} }: GetItemInput) => ({ Item: this.#read([Key])[0] }),

    BatchGetItem: ({ RequestItems = {} }: BatchGetItemInput) => {
      const [[table = "", { Keys = [] } = {}] = []] = Object.entries(RequestItems);
      checkBatch(Keys, MAX_KEYS.read);
      return { Responses: { [table]: this.#read(Keys) } };
    },

    PutItem: ({ Item = {}, ...input }: PutItemInput) => {
      this.#checkCondition(Item, input);
      this.#put(Item);
      return {};
    },

    UpdateItem: ({ Key = {}, UpdateExpression = "", ...input }: UpdateItemInput) => {
      const update = compileUpdate(UpdateExpression);
      this.#checkCondition(Key, input);
      const Attributes = update(this.#find(Key) ?? Key, input);
      this.#put(Attributes);
      return { Attributes };
    },

    DeleteItem: ({ Key = {}, ...input }: DeleteItemInput) => {
      this.#checkCondition(Key, input);
      this.#delete(Key);
      return {};
    },

    BatchWriteItem: ({ RequestItems = {} }: BatchWriteItemInput) => {
      const requests = Object.values(RequestItems).flat();
      const keys = requests.map(({ PutRequest, DeleteRequest }) => PutRequest?.Item ?? DeleteRequest?.Key ?? {});
      checkBatch(keys, MAX_KEYS.written);
      for (const { PutRequest, DeleteRequest } of requests) {
        if (PutRequest?.Item) this.#put(PutRequest.Item);
        if (DeleteRequest?.Key) this.#delete(DeleteRequest.Key);
      }
      return {};
    },

    Query: (input: QueryInput) => {
      const { ExclusiveStartKey: start, ScanIndexForward = true, Limit = Infinity, ProjectionExpression } = input;
      const direction = ScanIndexForward ? 1 : -1;
      const matches = compileCondition(input.KeyConditionExpression ?? "");
      const found = this.#candidates(input)
        .filter((item) => matches(item, input) && (!start || direction * byKey(item, start) > 0))
        .sort((a, b) => direction * byKey(a, b));
      let [count, bytes] = [0, 0];
      for (; count < Math.min(found.length, Limit) && bytes < MAX_PAGE_BYTES; count++) {
        bytes += itemBytes(found[count] ?? {});
      }
      this.usage.bytesRead += bytes;
      const page = found.slice(0, count);
      // A full page has a last key even if nothing follows it.
      const last = count === Limit || bytes >= MAX_PAGE_BYTES ? page.at(-1) : undefined;
      const indexKey = input.IndexName && { [DIRECTORY.attribute]: { S: DIRECTORY.value } };
      return {
        Items: ProjectionExpression ? page.map((item) => compileProjection(ProjectionExpression)(item, input)) : page,
        LastEvaluatedKey: last && { ...keyAttributes(itemKey(last)), ...indexKey },
      };
    },
  };

  #candidates({ IndexName, ExpressionAttributeValues }: QueryInput): Item[] {
    const partitions = IndexName
      ? [...this.#partitions.values()]
      : [this.#partitions.get(ExpressionAttributeValues?.[":pk"]?.S ?? "")];
    return partitions.flatMap((partition) => [...(partition?.values() ?? [])]);
  }

  #find(key: Item): Item | undefined {
    const { pk, sk } = itemKey(key);
    if (!pk || !sk) throw invalid("A key attribute cannot be empty");
    return this.#partitions.get(pk)?.get(sk);
  }

  #read(keys: Item[]): Item[] {
    const items = keys.map((key) => this.#find(key)).filter((item) => item !== undefined);
    this.usage.bytesRead += sumBy(items, itemBytes);
    return items;
  }

  #checkCondition(key: Item, input: Placeholders & { ConditionExpression?: string }): void {
    const stored = this.#find(key) ?? {};
    if (!input.ConditionExpression || compileCondition(input.ConditionExpression)(stored, input)) return;
    throw new ConditionalCheckFailedException({
      message: "The conditional request failed",
      $metadata: { attempts: 1 },
    });
  }

  #put(item: Item): void {
    if (itemBytes(item) > MAX_ITEM_BYTES) throw invalid("Item size has exceeded the maximum allowed size");
    const { pk, sk } = itemKey(item);
    this.#partitions.set(pk, (this.#partitions.get(pk) ?? new Map()).set(sk, item));
  }

  #delete(key: Item): void {
    const { pk, sk } = itemKey(key);
    this.#partitions.get(pk)?.delete(sk);
  }
}
