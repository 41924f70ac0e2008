// `headgate dev`, with the manual's consumer run against it as the manual says.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GetRecordsCommand, GetShardIteratorCommand, KinesisClient } from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { expect, onTestFinished, test } from "vitest";
import { localClientConfig } from "../../cli/local/local-aws.ts";
import { startProgram, until } from "../support/python.ts";

async function startDev(...args) {
  const folder = mkdtempSync(join(tmpdir(), "headgate-dev-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "dev.env");
  const dev = startProgram(process.execPath, [
    "--import",
    "tsx",
    "cli/main.ts",
    "dev",
    "--port",
    "0",
    "--json",
    "--write",
    file,
    ...args,
  ]);
  const { url, variables } = JSON.parse(await until(() => dev.lines[0]));
  const put = (body, query = "", headers = {}) => fetch(`${url}/records${query}`, { method: "POST", body, headers });
  return { dev, file, url, variables, put };
}

test("the manual's consumer reads the lines that are put, with only the variables that are written", async () => {
  const { dev, file, url, put } = await startDev();
  const orders = Array.from({ length: 700 }, (_, order) => `order ${order}`);
  expect(await (await put(`${orders.join("\r\n")}\n\n`)).json()).toEqual({ put: 700 });
  const consumer = startProgram(process.execPath, [`--env-file=${file}`, "--import", "tsx", "examples/consumer.ts"]);
  await until(() => consumer.lines.length >= orders.length || consumer.child.exitCode);
  expect(consumer.lines.toSorted(), consumer.log).toEqual(orders.toSorted());
  await consumer.stop();
  expect((await (await fetch(`${url}/v1/streams/orders/groups/billing/status`)).json()).shardCount).toBe(4);
  await dev.stop();
  expect(dev.log).toBe("");
});

test("its stream says truly whether a reader is behind, and refuses what it should", async () => {
  const { variables, put } = await startDev("clicks/search", "--shards", "1");
  await put("a\nb\nc", "?key=ada");
  const kinesis = new KinesisClient({
    ...localClientConfig(variables.AWS_ENDPOINT_URL_KINESIS),
    requestHandler: new NodeHttpHandler(),
  });
  const { ShardIterator } = await kinesis.send(
    new GetShardIteratorCommand({
      StreamName: "clicks",
      ShardId: "shardId-000000000000",
      ShardIteratorType: "TRIM_HORIZON",
    }),
  );
  const read = (Limit) => kinesis.send(new GetRecordsCommand({ ShardIterator, Limit }));
  expect((await read(2)).MillisBehindLatest).toBeGreaterThan(0);
  expect((await put(`d\n${"x".repeat(1_000_001)}`)).status).toBe(413);
  expect((await put("e", "", { Origin: "https://example.com" })).status).toBe(403);
  expect(await read(10)).toMatchObject({ MillisBehindLatest: 0, Records: Array(3).fill({ PartitionKey: "ada" }) });
  expect((await read(3)).MillisBehindLatest).toBe(0);
});
