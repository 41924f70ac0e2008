// Serves Headgate and its dashboard for as long as the demo plays, and tells the dashboard's demo page of its progress.
import { Hono } from "hono";
import { systemClock } from "../../shared/clock.ts";
import { Failure } from "../failure.ts";
import { startLocalServer } from "../local/server.ts";
import { type Audience, type Outcome, play } from "./play.ts";
import type { Progress } from "./story.ts";

/** The page shows the story and the next few minutes. After that it shows the latest. */
const KEPT_READINGS = 600;

export interface View extends Audience {
  start(url: string): void;
}

interface DemoOptions {
  port: number;
  mayUseOtherPort: boolean;
  staysUp: boolean;
  signal: AbortSignal;
}

export async function runDemo(view: View, { port, mayUseOtherPort, ...options }: DemoOptions): Promise<Outcome> {
  const progress: Progress = { acts: [], readings: [] };
  const extraRoutes = new Hono().get("/demo", (c) => c.json(progress));
  const serveOn = (port: number) => startLocalServer({ port, runsJobs: true, extraRoutes, log() {} });
  const server = await serveOn(port).catch((error) =>
    mayUseOtherPort && error instanceof Failure ? serveOn(0) : Promise.reject(error),
  );
  const audience: Audience = {
    act(act) {
      progress.acts.push({ caption: act.caption, at: Date.now() });
      view.act(act);
    },
    reading(reading) {
      progress.readings = [...progress.readings.slice(1 - KEPT_READINGS), reading];
      view.reading(reading);
    },
    end: view.end,
  };
  try {
    view.start(server.url);
    return await play(audience, { ...options, connection: { url: server.url, clock: systemClock } });
  } finally {
    await server.close();
  }
}
