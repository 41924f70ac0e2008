// The only code that calls DynamoDB for the service. It handles paging, unprocessed requests, conditions and outages.
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  type DynamoDBClientConfig,
  DynamoDBServiceException,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
  UpdateItemCommand,
  type UpdateItemCommandInput,
  type WriteRequest,
} from "@aws-sdk/client-dynamodb";
import { ConfiguredRetryStrategy } from "@smithy/core/retry";
import { type Clock, type Draw, sleep, systemClock } from "../clock.ts";
import { Problem } from "../contract/problem.ts";
import { randomId } from "../digest.ts";
import type { StoredType } from "./formats/format.ts";
import { decodeItem, type Item, itemKey, keyAttributes, newItem } from "./item.ts";
import type { Key } from "./layout.ts";

const MAX_WRITES_PER_CALL = 25;
const ROUNDS_FOR_LEFTOVERS = 4;
const ROUNDS_FOR_CONFLICTS = 10;
const backoffMs = (attempt: number, random: Draw = Math.random) => random() * 25 * 2 ** attempt;

/** How often a call is tried, and how long each try may take. */
export interface CallLimits {
  attempts: number;
  timeoutMs: number;
}

/** Two attempts fit in the 2 s within which a report is answered. The SDK's own backoff could sleep for 7 s. */
const REPORT_CALL_LIMITS: CallLimits = { attempts: 2, timeoutMs: 850 };

export const dynamoClient = (
  config: DynamoDBClientConfig = {},
  { attempts, timeoutMs } = REPORT_CALL_LIMITS,
): DynamoDBClient =>
  new DynamoDBClient({
    retryStrategy: new ConfiguredRetryStrategy(attempts, (attempt) => backoffMs(attempt)),
    requestHandler: { requestTimeout: timeoutMs, throwOnRequestTimeout: true },
    cacheMiddleware: true,
    cacheEndpoints: true,
    ...config,
  });

const unavailable = (cause: unknown) =>
  new Problem(503, "DynamoDB is unreachable or throttling. Try again.", { cause });

function rethrow(error: unknown): never {
  // These two mean that our request was malformed, so a retry cannot help.
  const isOurs = error instanceof Error && ["ValidationException", "SerializationException"].includes(error.name);
  throw isOurs ? error : unavailable(error);
}

const isFailedCondition = (error: unknown): error is DynamoDBServiceException =>
  error instanceof DynamoDBServiceException && error.name === "ConditionalCheckFailedException";

/** `unsure`: the condition failed on a retry, so the first attempt may have landed and been overwritten since. */
export type WriteOutcome = "written" | "conflict" | "unsure";
export type Update = Omit<UpdateItemCommandInput, "TableName" | "Key" | "ReturnValues">;
export type Query = Omit<QueryCommandInput, "TableName">;

/** A consistent read of a partition, or of the part of it where the sort key meets a condition on `:sk`. */
export const partitionQuery = (pk: string, range?: { where: string; sk: string }): Query => ({
  KeyConditionExpression: range ? `pk = :pk AND ${range.where}` : "pk = :pk",
  ExpressionAttributeValues: { ":pk": { S: pk }, ...(range && { ":sk": { S: range.sk } }) },
  ConsistentRead: true,
});

const keyText = ({ pk, sk }: Key): string => `${pk}\n${sk}`;

export class Table {
  readonly client: DynamoDBClient;
  readonly name: string;
  readonly #clock: Clock;
  readonly #random: Draw;
  /** By `keyText`. Undefined stands for an item that was looked for and does not exist. */
  readonly #prefetched = new Map<string, Item | undefined>();

  constructor(client: DynamoDBClient, name: string, clock: Clock = systemClock, random: Draw = Math.random) {
    this.client = client;
    this.name = name;
    this.#clock = clock;
    this.#random = random;
  }

  /** A random id for something that is to be stored. */
  newId(): string {
    return randomId(this.#random);
  }

  async get(key: Key): Promise<Item | undefined> {
    const prefetched = this.#prefetched.get(keyText(key));
    if (this.#prefetched.delete(keyText(key))) return prefetched;
    const command = new GetItemCommand({ TableName: this.name, Key: keyAttributes(key), ConsistentRead: true });
    return (await this.client.send(command).catch(rethrow)).Item;
  }

  /**
   * Reads up to 100 different keys in one call. The table that it returns answers the first `get` of each from that
   * call. A second `get` reads again, as a retry after a conflict must.
   */
  async prefetch(keys: Key[]): Promise<Table> {
    const table = new Table(this.client, this.name, this.#clock, this.#random);
    for (const key of keys) table.#prefetched.set(keyText(key), undefined);
    await this.#sendUntilProcessed(keys.map(keyAttributes), async (Keys) => {
      const RequestItems = { [this.name]: { Keys, ConsistentRead: true } };
      const { Responses, UnprocessedKeys } = await this.client.send(new BatchGetItemCommand({ RequestItems }));
      for (const item of Responses?.[this.name] ?? []) table.#prefetched.set(keyText(itemKey(item)), item);
      return UnprocessedKeys?.[this.name]?.Keys;
    });
    return table;
  }

  /** Fetches pages only as they are needed. */
  async *query(query: Query): AsyncGenerator<Item> {
    let { ExclusiveStartKey } = query;
    do {
      const command = new QueryCommand({ ...query, TableName: this.name, ExclusiveStartKey });
      const page = await this.client.send(command).catch(rethrow);
      yield* page.Items ?? [];
      ExclusiveStartKey = page.LastEvaluatedKey;
    } while (ExclusiveStartKey);
  }

  async queryAll(query: Query): Promise<Item[]> {
    const items: Item[] = [];
    for await (const item of this.query(query)) items.push(item);
    return items;
  }

  /** Writes `item` if the stored `tag` is still `previous`. A repeat of a write that landed succeeds again. */
  async replace(item: Item, tag: string, previous: string | undefined): Promise<WriteOutcome> {
    const command = new PutItemCommand({
      TableName: this.name,
      Item: { tag: { S: tag }, ...item },
      ConditionExpression: previous ? "tag IN (:previous, :next)" : "attribute_not_exists(tag) OR tag = :next",
      ExpressionAttributeValues: { ":next": { S: tag }, ...(previous && { ":previous": { S: previous } }) },
    });
    try {
      await this.client.send(command);
      return "written";
    } catch (error) {
      if (!isFailedCondition(error)) rethrow(error);
      return error.$metadata.attempts === 1 ? "conflict" : "unsure";
    }
  }

  /** Replaces an item's value with `change(value)`, and returns that. Changes that race are applied one after the other. */
  change<Value>(key: Key, type: StoredType<Value>, change: (stored?: Value) => Value, expiresAt?: number) {
    return this.retryConflicts(async () => {
      const item = await this.get(key);
      const value = change(decodeItem(type, item, 0));
      const outcome = await this.replace(newItem(key, type.encode(value), expiresAt), this.newId(), item?.tag?.S);
      return outcome === "written" ? value : undefined;
    });
  }

  /** The item after the update, or undefined if the condition failed. */
  async update(key: Key, update: Update): Promise<Item | undefined> {
    const input = { ...update, TableName: this.name, Key: keyAttributes(key), ReturnValues: "ALL_NEW" } as const;
    try {
      return (await this.client.send(new UpdateItemCommand(input))).Attributes;
    } catch (error) {
      return isFailedCondition(error) ? undefined : rethrow(error);
    }
  }

  /** Writes `item` unless the stored one is of a later `time`, so that a write which lands late does no harm. */
  async putUnlessOlder(item: Item, time: number): Promise<void> {
    const asOf = { N: String(time) };
    const command = new PutItemCommand({
      TableName: this.name,
      Item: { ...item, asOf },
      ConditionExpression: "attribute_not_exists(asOf) OR asOf <= :asOf",
      ExpressionAttributeValues: { ":asOf": asOf },
    });
    await this.client.send(command).catch((error) => isFailedCondition(error) || rethrow(error));
  }

  /** False if the condition failed. */
  async delete(key: Key, condition?: Omit<Update, "UpdateExpression">): Promise<boolean> {
    const command = new DeleteItemCommand({ ...condition, TableName: this.name, Key: keyAttributes(key) });
    try {
      await this.client.send(command);
      return true;
    } catch (error) {
      return isFailedCondition(error) ? false : rethrow(error);
    }
  }

  putAll(items: Item[]): Promise<void> {
    return this.#writeAll(items.map((Item) => ({ PutRequest: { Item } })));
  }

  deleteAll(items: Item[]): Promise<void> {
    return this.#writeAll(items.map((item) => ({ DeleteRequest: { Key: keyAttributes(itemKey(item)) } })));
  }

  async #writeAll(requests: WriteRequest[]): Promise<void> {
    for (let start = 0; start < requests.length; start += MAX_WRITES_PER_CALL) {
      await this.#sendUntilProcessed(requests.slice(start, start + MAX_WRITES_PER_CALL), async (left) => {
        const answer = await this.client.send(new BatchWriteItemCommand({ RequestItems: { [this.name]: left } }));
        return answer.UnprocessedItems?.[this.name];
      });
    }
  }

  async #sendUntilProcessed<T>(requests: T[], send: (requests: T[]) => Promise<T[] | undefined>): Promise<void> {
    let left = requests;
    for (let round = 0; left.length > 0; round++) {
      if (round === ROUNDS_FOR_LEFTOVERS) throw unavailable("requests were left unprocessed");
      if (round > 0) await sleep(this.#clock, backoffMs(round, this.#random));
      left = (await send(left).catch(rethrow)) ?? [];
    }
  }

  /** Repeats a read and a conditional write until the write succeeds. `attempt` returns undefined on a conflict. */
  async retryConflicts<T>(attempt: () => Promise<T | undefined>): Promise<T> {
    for (let round = 0; round < ROUNDS_FOR_CONFLICTS; round++) {
      if (round > 1) await sleep(this.#clock, this.#random() * 20 * round);
      const result = await attempt();
      if (result !== undefined) return result;
    }
    throw new Problem(503, "Too many requests are changing the same item at once. Try again.");
  }
}
