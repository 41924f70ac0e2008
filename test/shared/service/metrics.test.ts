import { expect, test } from "vitest";
import { watch } from "../../../shared/service/watcher/run.ts";
import { startService } from "../../support/service.ts";
import { batch, byName, lagging, pass } from "../watch/fleet.ts";

const SAMPLE = /^(headgate_[a-z_]+)(\{\w+="[\w.-]+"(,\w+="[\w.-]+")*\})? -?\d+(\.\d+)?$/;

/** The samples by name and labels. Every line must be in the text format, and every metric declared first. */
function parseSamples(text) {
  const declared = new Set();
  const samples = {};
  for (const line of text.split("\n").filter((line) => line !== "" && !line.startsWith("# HELP "))) {
    const [, typed] = /^# TYPE (\w+) gauge$/.exec(line) ?? [];
    if (typed) {
      declared.add(typed);
      continue;
    }
    expect(declared, line).toContain(SAMPLE.exec(line)?.[1]);
    const [series, value] = line.split(" ");
    samples[series] = Number(value);
  }
  return samples;
}

test("/metrics gives each group's health, findings and figures in base units, and no figure that is unknown", async () => {
  const { group, clock, call } = await startService();
  await group("dead").report(batch());
  await pass(clock, 5, () => group("billing.v2").report(lagging()));
  const { headers, body } = await call("GET", "/metrics");
  expect(headers.get("content-type")).toBe("text/plain; version=0.0.4");
  const samples = parseSamples(body);
  expect(samples).toMatchObject({
    headgate_groups: 2,
    'headgate_health{stream="orders",group="billing.v2"}': 2,
    'headgate_lag_seconds{stream="orders",group="billing.v2"}': 300,
    'headgate_finding{stream="orders",group="billing.v2",code="lag-high"}': 1,
    'headgate_finding{stream="orders",group="dead",code="silent"}': 1,
    'headgate_workers{stream="orders",group="dead"}': 0,
  });
  expect(Object.keys(samples)).not.toContain('headgate_lag_seconds{stream="orders",group="dead"}');
});

test("no name of a worker or a shard reaches /metrics, so none can add a series", async () => {
  const { group, clock, call } = await startService();
  const name = 'x"} 1 injected{a="\\';
  await pass(clock, 5, () =>
    group("__proto__").report(batch({ worker: name, shards: { [name]: { lagMs: 300_000 } } })),
  );
  const text = (await call("GET", "/metrics")).body;
  expect(text).not.toContain("injected");
  expect(parseSamples(text)['headgate_health{stream="orders",group="__proto__"}']).toBe(2);
});

test("/metrics answers before any group exists", async () => {
  const { ok } = await startService();
  expect(parseSamples(await ok("GET", "/metrics"))).toEqual({ headgate_groups: 0 });
});

test("the workers needed go to Prometheus for every group, and to CloudWatch for a named group that reports", async () => {
  const groups = ["billing", "dead"].map((group) => ({ stream: "orders", group }));
  const { service, group, clock, ok } = await startService({ deployment: { groups } });
  await group("dead").report(batch());
  await pass(clock, 4, async () => {
    const shards = { 0: { records: 50, lagRecords: 0 }, 1: { records: 50, lagRecords: 0 } };
    for (const name of ["billing", "search"]) await group(name).report(batch({ processingMs: 19_000, shards }));
  });
  expect(parseSamples(await ok("GET", "/metrics"))['headgate_workers_needed{stream="orders",group="search"}']).toBe(2);
  const run = await watch(service, async () => {});
  const published = [run.fleet, ...run.groups.map(({ totals }) => totals)].map(byName);
  expect(published.map(({ WorkersNeeded, Workers }) => [WorkersNeeded, Workers])).toEqual([
    [undefined, undefined],
    [2, 1],
    [undefined, 0],
  ]);
});
