// The least that a handler can do: validate a report, make one conditional write and answer.
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { handle } from "@hono/aws-lambda";
import { Hono } from "hono";
import * as z from "zod";
import { client, TableName } from "./table.ts";

const report = z.object({ worker: z.string(), completedAt: z.number(), records: z.number(), processingMs: z.number() });

export const app = new Hono().post("*", async (c) => {
  const { worker, completedAt, records, processingMs } = report.parse(await c.req.json());
  await client.send(
    new PutItemCommand({
      TableName,
      Item: { pk: { S: `bare#${c.req.path}` }, sk: { S: worker }, completedAt: { N: String(completedAt) } },
      ConditionExpression: "attribute_not_exists(pk) OR completedAt < :at",
      ExpressionAttributeValues: { ":at": { N: String(completedAt) } },
    }),
  );
  return c.json({ rate: (records / processingMs) * 1000 });
});

export const handler = handle(app);
