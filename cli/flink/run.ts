import { ConditionVariable } from "../../client/clock.ts";
import { systemClock } from "../../shared/clock.ts";
import { name } from "../../shared/contract/values.ts";
import { duration } from "../../shared/format.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { Failure, quoteInput } from "../failure.ts";
import { withService } from "../operate/connect.ts";
import type { Connection, Output } from "../options.ts";
import { createLogger, waitForStopSignal } from "../terminal.ts";
import { createFollower } from "./follow.ts";
import { connectToFlink } from "./rest.ts";

export interface FlinkOptions extends Connection, Output {
  rest: string;
  stream: string;
  job?: string[];
  interval: number;
  threadDumps: boolean;
}

/** Runs until Ctrl-C. It ends at once if Flink does not answer at the start, since the address is then likely wrong. */
export async function followCluster(options: FlinkOptions): Promise<void> {
  const { rest, stream, job: jobs, interval: intervalMs, threadDumps } = options;
  const { error } = name.safeParse(stream);
  if (error) throw new Failure(`--stream ${quoteInput(stream)} ${error.issues[0]?.message}.`);
  const stop = new AbortController();
  void waitForStopSignal().then(() => stop.abort());
  const flink = connectToFlink(rest, stop.signal);
  const write = createLogger(options);
  const log: typeof write = (entry) => stop.signal.aborted || write(entry);

  await withService(options, async (client) => {
    const known = (await flink.jobs()).map((job) => job.name);
    log({
      level: "info",
      message: `Reporting the jobs of ${flink.url} to ${options.url} every ${duration(intervalMs)}.`,
    });
    for (const wanted of jobs?.filter((each) => !known.includes(each)) ?? []) {
      log({ level: "info", message: `There is no job ${quoteInput(wanted)} yet.` });
    }
    const collectingMs = Math.min(SECOND_MS, intervalMs / 2);
    const follower = createFollower(flink, client, { stream, jobs, intervalMs, collectingMs, threadDumps, log });
    const changes = new ConditionVariable(systemClock, stop.signal);
    while (!stop.signal.aborted) {
      const nextAt = Date.now() + intervalMs;
      await follower.round();
      await changes.sleepUntil(nextAt);
    }
  });
}
