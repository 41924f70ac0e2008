import { expect, onTestFinished, test, vi } from "vitest";
import { localClientConfig } from "../../../cli/local/local-aws.ts";
import { runCheckpoints } from "../../../cli/operate/checkpoints.ts";
import { startKinesisWorld } from "../../client/kinesis-world.ts";
import { shardId } from "../../support/kinesis.ts";
import { headgate } from "../command.ts";

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

async function start(options = {}) {
  const world = await startKinesisWorld(options);
  const { region, credentials } = localClientConfig(world.dynamoDbUrl);
  const environment = {
    AWS_ENDPOINT_URL_KINESIS: world.kinesis.url,
    AWS_ENDPOINT_URL_DYNAMODB: world.dynamoDbUrl,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());

  /** Runs the command at the world's time, and returns what it printed. */
  async function checkpoints(options = {}, name = "orders/billing") {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const now = vi.spyOn(Date, "now").mockImplementation(world.clock.now);
    try {
      await runCheckpoints(name, { table: "headgate", ...options });
      return log.mock.calls.join("\n");
    } finally {
      for (const spy of [log, now]) spy.mockRestore();
    }
  }
  return { ...world, checkpoints };
}

test("it shows each shard's state, worker and latest position", async () => {
  const { clock, stream, produce, startReader, drain, checkpoints } = await start();
  await stream.split(0);
  await produce(32);
  const worker = startReader({ worker: "pod-1" });
  await drain();
  await clock.run(5000);
  const last = worker.records().findLast(({ shard }) => shard === shardId(2));
  const lines = (await checkpoints()).split("\n");
  expect(lines[1]).toMatch(/^shardId-0+ +finished/);
  expect(lines[3]).toMatch(new RegExp(`^${shardId(2)} +reading +pod-1 .* after ${last.sequenceNumber}$`));

  const { stdout, code } = await headgate(["checkpoints", "orders/billing", "--table", "headgate", "--json"]);
  expect([code, JSON.parse(stdout).shards[2].position.sequenceNumber]).toEqual([0, last.sequenceNumber]);
});

test("a rewind under running workers goes back through a split, parents first, and only with --yes", async () => {
  const { clock, stream, flow, startReader, handledNumbers, drain, checkpoints } = await start();
  const sink = () => clock.sleep(700);
  startReader({ sink });
  startReader({ sink });
  await flow(5, 10);
  const to = new Date(clock.now()).toISOString();
  await flow(2, 10);
  await stream.split(0);
  await flow(12, 10);
  await drain();

  expect(await checkpoints({ to })).toContain("Nothing has changed");
  await clock.run(10_000);
  expect(handledNumbers()).toHaveLength(190);
  await checkpoints({ to, yes: true });
  await clock.run(30_000);
  expect(handledNumbers().slice(190, 210)).toEqual(range(50, 70));
  expect(sorted(handledNumbers().slice(190))).toEqual(range(50, 190));
});

test.each([
  ["is resumed 62 minutes later", 0],
  ["takes over an hour", 1],
])("a rewind through a split that %s meets no gap", async (_, batchesBefore) => {
  const { clock, stream, produce, startReader, handledNumbers, drain, checkpoints } = await start();
  await produce(20);
  await stream.split(0);
  await produce(20);
  const first = startReader();
  await drain();
  await first.stop();
  await checkpoints({ to: "oldest", yes: true });
  if (batchesBefore > 0) {
    const slow = startReader({ sink: () => Promise.reject(new Error("down")) });
    await clock.until(() => slow.findEvents("batch-failed").length > 0);
    await slow.stop();
  }
  clock.jump(62 * 60_000);
  startReader();
  await clock.until(() => handledNumbers().length === 80);
  expect(sorted(handledNumbers().slice(40))).toEqual(range(0, 40));
});

test("skipping a bad record lets its shard go on, and a busy worker's checkpoints do not undo it", async () => {
  const { clock, flow, startReader, handledNumbers, checkpoints } = await start();
  const worker = startReader({
    sink: (records) => records.some(({ data }) => Number(data) === 25) && Promise.reject("bad"),
  });
  await flow(12, 10);
  const { position } = worker.findEvents("batch-failed").at(-1);
  await checkpoints({ shard: "0", after: position, yes: true });
  await clock.until(() => handledNumbers().length === 119);
  expect(handledNumbers()).toEqual(range(0, 120).filter((number) => number !== 25));
});

test("a move that names something wrong is refused, with its cause", async () => {
  const { clock, startReader, checkpoints } = await start();
  startReader();
  await clock.run(1000);
  for (const [options, message, name] of [
    [{}, "no checkpoints of orders/biling", "orders/biling"],
    [{}, '"odrers" cannot be read', "odrers/billing"],
    [{ table: "missing" }, '"missing" cannot be read'],
    [{ to: "48h" }, "past the stream's retention"],
    [{ to: "2999-01-01" }, "in the future"],
    [{ to: "soon" }, "not a date"],
    [{ to: "latest", shard: "9" }, "no shard shardId-000000000009"],
    [{ after: "123" }, "--shard"],
    [{ after: "123", shard: "0" }, "cannot be read after 123"],
    [{ shard: "0" }, "Say where"],
  ]) {
    await expect(checkpoints(options, name)).rejects.toMatchObject({
      message: expect.stringContaining(message),
      exitCode: 4,
    });
  }
});
