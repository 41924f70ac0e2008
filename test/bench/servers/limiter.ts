import { Hono } from "hono";
import { createLimiter } from "../limiter.ts";

const limiter = createLimiter({});

export const app = new Hono().post("*", async (c) => {
  const { worker, records } = await c.req.json();
  return c.json({ maxRecords: (await limiter.consume(worker, records)).remainingPoints });
});
