// The consumer's own table: an item for each shard with its checkpoint and claim, and one for each running worker.
import {
  type AttributeValue,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  type DynamoDBClient,
  PutItemCommand,
  paginateQuery,
} from "@aws-sdk/client-dynamodb";
import type { Position } from "./positions.ts";

export interface ShardItem extends Position {
  id: string;
  isFinished: boolean;
  owner: string;
  /** New with each claim. Only a write that carries it is accepted. */
  fence: string;
  /** Rises with each write, so that a late one cannot move the checkpoint back. */
  version: number;
  expiresAt: number;
}

export interface Roster {
  shards: Map<string, ShardItem>;
  /** When each worker is to be taken for dead. */
  workers: Map<string, number>;
}

type Item = Record<string, AttributeValue>;

const FORMAT = 1;
const SHARD = "shard#";
const WORKER = "worker#";

// Each condition also holds when the SDK repeats a write whose answer was lost.
const IS_AS_SEEN = "attribute_not_exists(pk) OR version = :seen OR (fence = :fence AND version = :version)";
const IS_STILL_OURS = "fence = :fence AND version <= :version";

const number = (value: number): AttributeValue => ({ N: String(Math.floor(value)) });

function shardOf(id: string, item: Item): ShardItem {
  if (Number(item.format?.N) !== FORMAT) throw new Error(`The checkpoint of ${id} was written in an unknown format.`);
  return {
    id,
    sequenceNumber: item.sequenceNumber?.S,
    startAt: Number(item.startAt?.N),
    doneUntil: Number(item.doneUntil?.N),
    isFinished: item.isFinished?.BOOL ?? false,
    owner: item.owner?.S ?? "",
    fence: item.fence?.S ?? "",
    version: Number(item.version?.N),
    expiresAt: Number(item.expiresAt?.N),
  };
}

export type Checkpoints = ReturnType<typeof checkpointsIn>;

export function checkpointsIn(client: DynamoDBClient, TableName: string, partition: string) {
  const keyOf = (sk: string): Item => ({ pk: { S: partition }, sk: { S: sk } });

  /** False if the condition failed. */
  async function putShard(shard: ShardItem, ConditionExpression: string, values: Item = {}): Promise<boolean> {
    const [fence, version] = [{ S: shard.fence }, number(shard.version)];
    const Item = {
      ...keyOf(SHARD + shard.id),
      ...(shard.sequenceNumber && { sequenceNumber: { S: shard.sequenceNumber } }),
      format: number(FORMAT),
      startAt: number(shard.startAt),
      doneUntil: number(shard.doneUntil),
      isFinished: { BOOL: shard.isFinished },
      owner: { S: shard.owner },
      expiresAt: number(shard.expiresAt),
      fence,
      version,
    };
    const ExpressionAttributeValues = { ":fence": fence, ":version": version, ...values };
    try {
      await client.send(new PutItemCommand({ TableName, Item, ConditionExpression, ExpressionAttributeValues }));
      return true;
    } catch (error) {
      if (error instanceof ConditionalCheckFailedException) return false;
      throw error;
    }
  }

  const remove = (sk: string) => client.send(new DeleteItemCommand({ TableName, Key: keyOf(sk) }));

  return {
    async roster(): Promise<Roster> {
      const roster: Roster = { shards: new Map(), workers: new Map() };
      const query = {
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: "pk = :pk",
        ExpressionAttributeValues: { ":pk": { S: partition } },
      };
      for await (const { Items = [] } of paginateQuery({ client }, query)) {
        for (const item of Items) {
          const sk = item.sk?.S ?? "";
          const id = sk.slice(sk.indexOf("#") + 1);
          if (sk.startsWith(SHARD)) roster.shards.set(id, shardOf(id, item));
          if (sk.startsWith(WORKER)) roster.workers.set(id, Number(item.expiresAt?.N));
        }
      }
      return roster;
    },
    /** Succeeds only if nothing was written since the version before this one. */
    claim: (shard: ShardItem) => putShard(shard, IS_AS_SEEN, { ":seen": number(shard.version - 1) }),
    save: (shard: ShardItem) => putShard(shard, IS_STILL_OURS),
    announce: (worker: string, expiresAt: number) =>
      client.send(new PutItemCommand({ TableName, Item: { ...keyOf(WORKER + worker), expiresAt: number(expiresAt) } })),
    removeWorker: (worker: string) => remove(WORKER + worker),
    removeShard: (id: string) => remove(SHARD + id),
  };
}
