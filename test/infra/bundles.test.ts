// Runs the very bundles that the template deploys, with the environment that it gives them.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Stream } from "aws-cdk-lib/aws-kinesis";
import { expect, onTestFinished, test } from "vitest";
import { bundleForLambda } from "../../scripts/bundle.ts";
import { gatewayEvent, invoke, lambdaEnvironment } from "../support/lambda.ts";
import { startService } from "../support/service.ts";
import { deploy, resolved } from "../support/template.ts";

const GROUP = "/v1/streams/orders/groups/billing";
const refs = { Table: "headgate", Orders: "orders" };

async function deployedWith(props) {
  const local = await startService({ now: Date.now });
  const template = deploy(props);
  const run = (name, event) => {
    const { folder, env } = template.deployed(name, refs);
    return invoke(folder, event, { ...lambdaEnvironment(local.dynamoDbUrl), ...env });
  };
  async function call(method, path, body = undefined) {
    const { result } = await run("Api", gatewayEvent(method, path, body));
    const text = result.isBase64Encoded ? Buffer.from(result.body, "base64") : result.body;
    return { status: result.statusCode, body: JSON.parse(text) };
  }
  return { ...template, local, run, call };
}

test("the API takes a gateway's event, and applies the policy that was written as code", async () => {
  const policy = { estimator: "fixed", budget: "db" };
  const { call } = await deployedWith((stack) => ({
    groups: [{ stream: new Stream(stack, "Orders").streamName, group: "billing", policy }],
    budgets: { db: 70 },
  }));
  const report = { batchIntervalMs: 1000, records: 10, processingMs: 5, shards: { a: {} } };
  expect(await call("POST", `${GROUP}/reports`, report)).toMatchObject({
    status: 200,
    body: { counted: true, shards: { a: { maxRecords: 70 } } },
  });
  expect((await call("GET", `${GROUP}/status`)).body.workers).toHaveLength(1);
  expect((await call("GET", "/openapi.json")).body.openapi).toBe("3.1.0");
  expect((await call("POST", `${GROUP}/reports`, {})).body.errors[0].field).toBe("records");
});

test("a deployer's own estimator runs from the bundle that they hand over", async () => {
  const bundle = mkdtempSync(join(tmpdir(), "headgate-own-"));
  onTestFinished(() => rmSync(bundle, { recursive: true }));
  await bundleForLambda("examples/own-estimator.ts", bundle);
  const { call } = await deployedWith(() => ({
    estimators: { names: ["follow-lag"], bundle },
    groups: [{ stream: "orders", group: "billing", policy: { estimator: "follow-lag" } }],
  }));
  const report = { batchIntervalMs: 1000, records: 100, processingMs: 100, shards: { a: { lagRecords: 6000 } } };
  expect((await call("POST", `${GROUP}/reports`, report)).body.rate).toBe(200);
});

const metricKey = (namespace, name, unit, dimensions) => JSON.stringify([namespace, name, unit, dimensions.toSorted()]);

function emittedIn(stdout) {
  const records = stdout
    .trim()
    .split("\n")
    .map(JSON.parse)
    .filter((line) => line._aws);
  return records.flatMap((record) =>
    record._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) =>
      Dimensions.flatMap((names) =>
        Metrics.filter(({ Name }) => Number.isFinite(record[Name])).map(({ Name, Unit }) =>
          metricKey(
            Namespace,
            Name,
            Unit,
            names.map((name) => [name, record[name]]),
          ),
        ),
      ),
    ),
  );
}

test("every alarm on our metrics matches one that the watcher emits, and leads to the runbook", async () => {
  const groups = ["billing", "yet-to-report"].map((group) => ({ stream: "orders", group }));
  const { run, local, propertiesOf } = await deployedWith(() => ({ groups }));
  await local.group().report({ records: 10, processingMs: 5 });
  const emitted = emittedIn((await run("Watcher", {})).stdout);

  const alarms = propertiesOf("AWS::CloudWatch::Alarm");
  const ours = alarms.filter(({ Namespace }) => Namespace === "Headgate");
  expect(ours).toHaveLength(alarms.length - 2);
  expect(ours.length).toBe(5);
  for (const { Namespace, MetricName, Unit, Dimensions } of ours) {
    expect(emitted).toContain(
      metricKey(
        Namespace,
        MetricName,
        Unit,
        Dimensions.map(({ Name, Value }) => [Name, resolved(Value)]),
      ),
    );
  }

  const headings = readFileSync("docs/runbook.md", "utf8").match(/(?<=^#+ ).+/gm);
  const anchors = headings.map((heading) => heading.toLowerCase().replaceAll("`", "").replaceAll(" ", "-"));
  for (const { AlarmDescription } of alarms)
    expect(anchors).toContain(/runbook\.md#([\w-]+)/.exec(AlarmDescription)[1]);
});
