import {
  CreateTableCommand,
  type DynamoDBClient,
  paginateScan,
  ResourceInUseException,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { Level } from "level";
import { expiry, keyOf } from "../../shared/store/item.ts";
import { DIRECTORY, PARTITION_KEY, SORT_KEY, TTL_ATTRIBUTE } from "../../shared/store/layout.ts";
import type { Table } from "../../shared/store/table.ts";
import { Failure } from "../failure.ts";
import type { Listening } from "./listen.ts";
import { listenForSdks } from "./local-aws.ts";

/** dynalite would open the folder only at its first request, and crash there. */
async function checkFolder(dataDir: string): Promise<void> {
  const folder = new Level(dataDir);
  await folder.open().catch(({ cause }) => {
    const reason =
      cause?.code === "LEVEL_LOCKED" ? "is in use by another server" : `cannot be opened (${cause?.message})`;
    throw new Failure(`The data folder ${dataDir} ${reason}. Choose another with HEADGATE_DATA_DIR or --data-dir.`);
  });
  await folder.close();
}

/** An embedded DynamoDB. Without a folder it keeps its data in memory. */
export async function startDynamoDb(dataDir?: string): Promise<Listening> {
  if (dataDir) await checkFolder(dataDir);
  return listenForSdks(dynalite({ path: dataDir, createTableMs: 0 }));
}

const keys = (partition: string, sort: string) => [
  { AttributeName: partition, KeyType: "HASH" as const },
  { AttributeName: sort, KeyType: "RANGE" as const },
];

export async function ensureTable(client: DynamoDBClient, TableName: string): Promise<void> {
  const command = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [PARTITION_KEY, SORT_KEY, DIRECTORY.attribute].map((AttributeName) => ({
      AttributeName,
      AttributeType: "S",
    })),
    KeySchema: keys(PARTITION_KEY, SORT_KEY),
    GlobalSecondaryIndexes: [
      {
        IndexName: DIRECTORY.index,
        KeySchema: keys(DIRECTORY.attribute, PARTITION_KEY),
        Projection: { ProjectionType: "ALL" },
      },
    ],
  });
  await client.send(command).catch((error) => {
    if (!(error instanceof ResourceInUseException)) throw error;
  });
  await waitUntilTableExists({ client, minDelay: 0.02, maxDelay: 1, maxWaitTime: 60 }, { TableName });
}

/** Does what TTL does on AWS, which dynalite lacks. */
export async function deleteExpired(table: Table, now: number): Promise<void> {
  const isExpired = { ExpressionAttributeValues: { ":now": expiry(now - 1000) } };
  const condition = `${TTL_ATTRIBUTE} <= :now`;
  const scan = { TableName: table.name, FilterExpression: condition, ProjectionExpression: "pk, sk", ...isExpired };
  for await (const { Items = [] } of paginateScan({ client: table.client, pageSize: 200 }, scan)) {
    for (const item of Items) await table.delete(keyOf(item), { ConditionExpression: condition, ...isExpired });
  }
}
