// Flink's REST API, for what a cluster in one process cannot show. It answers in the shapes of Flink 2.2.
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { listen } from "../../../cli/local/listen.ts";

const MAX_REQUEST_LINE = 4096;

/** A job whose vertices form a line. Each vertex's `metrics` are those of every one of its subtasks. */
export const flinkJob = (jid, name, more = {}) => ({
  jid,
  name,
  state: "RUNNING",
  "start-time": 1,
  vertices: [{ name: "Source: orders", parallelism: 1, metrics: { "Source__orders.numRecordsOut": 0 } }],
  ...more,
});

/** The test changes `cluster.jobs` as it goes. While `cluster.isDown`, every call gets a 503. */
export async function startFlink(jobs) {
  const cluster = { jobs, isDown: false, authorization: undefined, onDump() {} };
  const job = (c) => cluster.jobs.find(({ jid }) => jid === c.req.param("job"));
  const vertex = (c) => job(c).vertices[c.req.param("vertex")];
  const asked = (c) => c.req.query("get")?.split(",");
  const app = new Hono().basePath("/proxy").use(async (c, next) => {
    cluster.authorization = c.req.header("authorization");
    if (c.req.url.length > MAX_REQUEST_LINE) return c.json({ errors: ["Not found: /bad-request"] }, 404);
    return cluster.isDown ? c.json({ errors: ["Service temporarily unavailable"] }, 503) : next();
  });
  app.get("/jobmanager/metrics", (c) => c.json([]));
  app.get("/jobs/overview", (c) => c.json({ jobs: cluster.jobs }));
  app.get("/jobs/:job", (c) => {
    const vertices = job(c).vertices.map((each, index) => ({ ...each, id: String(index) }));
    const nodes = vertices.map(({ id }, index) => ({
      id,
      inputs: index > 0 ? [{ id: String(index - 1) }] : undefined,
    }));
    return c.json({ vertices, plan: { type: job(c).type ?? "STREAMING", nodes } });
  });
  app.get("/jobs/:job/exceptions", (c) => c.json({ exceptionHistory: { entries: [] } }));
  app.get("/jobs/:job/vertices/:vertex", (c) => {
    const subtask = { status: "RUNNING", duration: 60_000, "taskmanager-id": "gone" };
    return c.json({ subtasks: Array(vertex(c).parallelism).fill(subtask) });
  });
  app.get("/jobs/:job/vertices/:vertex/metrics", (c) => {
    const values = asked(c).map((id) => ({ id, value: vertex(c).metrics[id.replace(/^\d+\./, "")]?.toString() }));
    return c.json(values.filter(({ value }) => value));
  });
  app.get("/jobs/:job/vertices/:vertex/subtasks/metrics", (c) => {
    const { metrics, parallelism } = vertex(c);
    const aggregate = (id) => ({ id, max: metrics[id], sum: metrics[id] * parallelism });
    return c.json(asked(c)?.map(aggregate) ?? Object.keys(metrics).map((id) => ({ id })));
  });
  app.get("/taskmanagers/:id/thread-dump", (c) => {
    cluster.onDump();
    return c.json({ threadInfos: [] });
  });
  const server = await listen(createServer(getRequestListener(app.fetch)), 0);
  onTestFinished(server.close);
  return Object.assign(cluster, { url: `${server.url}/proxy/` });
}
