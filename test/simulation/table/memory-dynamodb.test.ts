// The table in memory against the local DynamoDB: the same calls must get the same answers.
import { BatchWriteItemCommand, QueryCommand, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { newItem } from "../../../shared/store/item.ts";
import { partitionQuery, Table } from "../../../shared/store/table.ts";
import { startService } from "../../support/service.ts";
import { STREAM, startFleet } from "../fleet.ts";
import { MemoryDynamoDb } from "./memory-dynamodb.ts";

const byKey = (a, b) => `${a.pk.S} ${a.sk.S}`.localeCompare(`${b.pk.S} ${b.sk.S}`);
const asText = (_, value) => (value instanceof Uint8Array ? Buffer.from(value).toJSON() : value);

/** What the store may rely on. A batch's items come in any order. */
const outcomeOf = (client, command) =>
  client.send(new command.constructor(command.input)).then(
    ({ Item, Items, Attributes, LastEvaluatedKey, Responses }) => {
      const found = Responses?.headgate.toSorted(byKey);
      return JSON.parse(JSON.stringify({ Item, Items, Attributes, LastEvaluatedKey, found }, asText));
    },
    ({ name }) => name,
  );

async function expectSameOutcomes(commands) {
  const clients = [(await startService()).service.table.client, new MemoryDynamoDb().client()];
  const outcomes = [];
  for (const command of commands) {
    const [local, inMemory] = await Promise.all(clients.map((client) => outcomeOf(client, command)));
    expect(inMemory, command.constructor.name).toEqual(local);
    outcomes.push(local);
  }
  return outcomes;
}

test("every call of a troubled fleet, its watcher and its operator", async () => {
  const commands = [];
  const group = { kind: "consume", workers: 3, arrivals: 900, backlog: 20_000, policy: { budget: "database" } };
  const world = {
    intervalMs: 2000,
    budgets: [{ name: "database", rate: 5000 }],
    groups: ["billing", "search"].map((name) => ({ ...group, name })),
    sink: { speed: 4000, cores: 1, overheadMs: 10, noise: 0.05 },
    troubles: [
      { kind: "record quota", rate: 2000, burstMs: 2000 },
      { kind: "churn", everyMs: 60_000, downMs: 3000, untilMs: 60_000 },
      { kind: "lost requests", share: 0.05 },
    ],
  };
  const { api, clock, runUntil } = await startFleet(world, 1, { onTableCall: (command) => commands.push(command) });
  await runUntil(130);
  const billing = api.group(STREAM, "billing");
  await clock.finish(Promise.all([billing.patchPolicy({ minRate: 1 }), billing.patchPolicy({ maxWaitMs: 5 })]));
  await clock.finish(Promise.all([billing.getHistory(), billing.getTimeline(), api.listGroups({ limit: 1 })]));
  await clock.finish(api.listGroups({ after: `${STREAM}/billing` }));
  await clock.finish(billing.retire());

  const outcomes = await expectSameOutcomes(commands);
  expect(new Set(commands.map(({ constructor: { name } }) => name)).size).toBe(7);
  expect(outcomes).toContain("ConditionalCheckFailedException");
});

test("what DynamoDB refuses", async () => {
  const key = { pk: { S: "a" }, sk: { S: "b" } };
  const update = (input) => new UpdateItemCommand({ TableName: "headgate", Key: key, ...input });
  const putAll = (items) =>
    new BatchWriteItemCommand({ RequestItems: { headgate: items.map((Item) => ({ PutRequest: { Item } })) } });
  const outcomes = await expectSameOutcomes([
    update({ UpdateExpression: "SET a = :undefined" }),
    update({ UpdateExpression: "REMOVE a", ExpressionAttributeNames: { "#unused": "b" } }),
    update({ UpdateExpression: "SET a = missing" }),
    update({ UpdateExpression: "SET a = :a", ExpressionAttributeValues: { ":a": { B: Buffer.alloc(410_000) } } }),
    putAll([key, key]),
    putAll(Array.from({ length: 26 }, (_, index) => ({ ...key, sk: { S: `${index}` } }))),
  ]);
  expect(new Set(outcomes)).toEqual(new Set(["ValidationException"]));
});

test("a query ends its page at 1 MB, and orders keys by their bytes", async () => {
  const items = ["z", "\u{1F600}", "\uFF5E", "a", "é"].map((sk) => newItem({ pk: "p", sk }, Buffer.alloc(300_000)));
  const tables = [(await startService()).service.table, new Table(new MemoryDynamoDb().client(), "headgate")];
  const query = { ...partitionQuery("p"), ProjectionExpression: "sk" };
  for (const table of tables) {
    await table.putAll(items);
    const firstPage = await table.client.send(new QueryCommand({ ...query, TableName: "headgate" }));
    expect(firstPage.LastEvaluatedKey).toBeDefined();
    expect((await table.queryAll(query)).map(({ sk }) => sk.S)).toEqual(["a", "z", "é", "\uFF5E", "\u{1F600}"]);
  }
});
