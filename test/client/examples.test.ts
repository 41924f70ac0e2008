import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ensureTable } from "../../cli/local/dynamodb.ts";
import { startStrictKinesis } from "../support/kinesis.ts";
import { startService } from "../support/service.ts";
import { signatureOf } from "./signature.ts";
import { fixedRate, startWorld } from "./world.ts";

const run = promisify(execFile);
const python = (args, env = {}) =>
  run("python3", ["-B", ...args], { env: { ...process.env, PYTHONPATH: "examples", ...env } });

test.each([
  ["docs/client.md", "consumer.ts"],
  ["docs/client.md", "push.ts"],
  ["docs/kafka.md", "kafka_loop.py"],
  ["docs/kafka.md", "sigv4.py"],
])("%s shows %s as it is", (page, example) => {
  expect(readFileSync(page, "utf8")).toContain(readFileSync(`examples/${example}`, "utf8"));
});

test("the ten lines read a stream, stop cleanly on SIGTERM, and go on from there at the next start", async () => {
  expect(readFileSync("examples/consumer.ts", "utf8").trimEnd().split("\n")).toHaveLength(10);
  const kinesis = await startStrictKinesis();
  onTestFinished(kinesis.close);
  const stream = await kinesis.createStream("orders");
  const { url, dynamoDbUrl, service } = await startService({ now: Date.now });
  await ensureTable(service.table.client, "checkpoints");
  const env = {
    ...process.env,
    HEADGATE_URL: url,
    AWS_ENDPOINT_URL: dynamoDbUrl,
    AWS_ENDPOINT_URL_KINESIS: kinesis.url,
  };

  for (const orders of [["tea", "milk"], ["bread"]]) {
    await stream.put(orders.map((data) => ({ key: "ada", data })));
    const child = spawn(process.execPath, ["--import", "tsx", "examples/consumer.ts"], {
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    const exit = once(child, "exit");
    const lines = [];
    for await (const line of createInterface(child.stdout)) {
      if (lines.push(line) === orders.length) child.kill("SIGTERM");
    }
    expect(lines).toEqual(orders);
    expect(await exit).toEqual([0, null]);
  }
});

test("the push example passes its input on, and reports it", async () => {
  const { url, group } = await startService({ now: Date.now });
  const running = run(process.execPath, ["--import", "tsx", "examples/push.ts"], {
    env: { ...process.env, HEADGATE_URL: url },
  });
  running.child.stdin.end("tea\nmilk\nbread\n");
  expect((await running).stdout).toBe("tea\nmilk\nbread\n");
  expect((await group("import").get("history")).batches.reduce((all, { records }) => all + records, 0)).toBe(3);
});

async function kafkaBatches(url, turns) {
  const { stdout } = await python(["test/client/kafka_stand_in.py", `${url}/v1/streams/orders/groups/billing`, turns]);
  return stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

test("the Kafka loop reads each partition's share, and reports its lag", async () => {
  const { url, door, group } = await startWorld();
  await group().setPolicy(fixedRate(200));
  const batches = await kafkaBatches(url, 4);
  expect(batches.map(({ length }) => length)).toEqual([10, 200, 200, 200]);
  expect(new Set(batches.flat()).size).toBe(610);
  const quiet = batches.flat().filter((record) => record.startsWith("1:")).length;
  expect(quiet).toBeLessThan(40);
  expect(door.reports.at(-1)).toMatchObject({
    records: 200,
    shards: { 1: { lagRecords: 40 - quiet } },
    cursor: expect.stringMatching(/./),
  });
});

test("the Kafka loop falls back in an outage, and raises a refusal", async () => {
  const { url, door, group } = await startWorld();
  await group().setPolicy(fixedRate(200));
  door.reports.push = () => Object.assign(door, { status: 429 });
  const sizes = (await kafkaBatches(url, 14)).map(({ length }) => length);
  expect([sizes[9], sizes.at(-1)]).toEqual([expect.toSatisfy((size) => size > 190), 50]);
  door.status = 403;
  await expect(kafkaBatches(url, 1)).rejects.toThrow("Headgate refuses the report");
});

test("the Python signature is the one that AWS's own signer makes", async () => {
  const [url, body] = ["https://headgate.example/v1/streams/orders/groups/billing/reports", '{"records":0}'];
  const script = `import json, sigv4, urllib.request as u; print(json.dumps(sigv4.signed(u.Request('${url}', b'${body}')).header_items()))`;
  const headers = new Headers(JSON.parse((await python(["-c", script], { AWS_SESSION_TOKEN: "token" })).stdout));
  expect(headers.get("authorization")).toContain("SignedHeaders=host;x-amz-date;x-amz-security-token,");
  expect(headers.get("authorization")).toBe(await signatureOf(url, { method: "POST", headers, body }, "us-east-1"));
});
