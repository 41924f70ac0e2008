// Serves the `app` of the bundle that it is given.
import { serve } from "@hono/node-server";

const { app } = await import(process.argv[2]);
serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) => process.send(`http://127.0.0.1:${port}`));
process.on("message", () => {
  globalThis.gc();
  process.send(process.memoryUsage().heapUsed);
});
