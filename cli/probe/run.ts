// `headgate probe`. A command that fails or hangs is never a good reading: nothing is posted for it, unless it is being
// timed and has already taken longer than the guard's maximum.
import { type Client, HeadgateError } from "../../client/api.ts";
import { ConditionVariable } from "../../client/clock.ts";
import { systemClock } from "../../shared/clock.ts";
import { duration, exactAmount } from "../../shared/format.ts";
import { Failure, quoteInput } from "../failure.ts";
import { parseNumber } from "../input/numbers.ts";
import { withBudget } from "../operate/budget.ts";
import type { Connection, Output } from "../options.ts";
import { createLogger, waitForStopSignal } from "../terminal.ts";
import { type Outcome, runCommand } from "./command.ts";

export interface ProbeOptions extends Connection, Output {
  time?: boolean;
  interval: number;
  timeout: number;
}

interface Probe {
  budget: string;
  gauge: string;
  argv: string[];
}

function readNumber({ output, problem }: Outcome): number | string {
  if (output === undefined) return `The command ${problem}`;
  try {
    return parseNumber(output, ".");
  } catch {
    return `The command must print one number, and printed ${output ? quoteInput(output) : "nothing"}`;
  }
}

async function findMax(client: Client, { budget, gauge }: Probe): Promise<number> {
  const { guards } = await client.postReadings(budget, {});
  const max = Object.hasOwn(guards, gauge) ? guards[gauge]?.max : undefined;
  if (max !== undefined) return max;
  throw new Failure(
    `Budget "${budget}" has no guard ${quoteInput(gauge)}. To add it: headgate budget set ${budget} --guard ${gauge}=MAX`,
  );
}

/** Runs until Ctrl-C. It ends at once if the service or the guard is missing at the start. */
export async function runProbe(probe: Probe, options: ProbeOptions): Promise<void> {
  const { budget, gauge, argv } = probe;
  const { time: isTimed, interval: intervalMs, timeout: timeoutMs } = options;
  if (timeoutMs < 1) throw new Failure("--timeout must be at least 1ms.");
  const stop = new AbortController();
  void waitForStopSignal().then(() => stop.abort());
  const log = createLogger(options);

  /** Only a change is logged, so that a probe which runs for months stays quiet. */
  let lastProblem: string | undefined = "";
  function noteResult(result: number | string): void {
    const problem = typeof result === "string" ? result : undefined;
    if (problem === lastProblem || stop.signal.aborted) return;
    lastProblem = problem;
    if (typeof result === "string") log({ level: "error", message: `No reading. ${result}` });
    else
      log({
        level: "info",
        message: `${gauge} is ${exactAmount(result)}. Reporting it every ${duration(intervalMs)}.`,
      });
  }

  await withBudget(budget, options, async (client) => {
    let max = await findMax(client, probe);
    async function post(value: number): Promise<number | string> {
      try {
        max = (await client.postReadings(budget, { [gauge]: value })).guards[gauge]?.max ?? max;
        return value;
      } catch (error) {
        if (error instanceof HeadgateError) return error.message;
        throw error;
      }
    }

    async function takeReading(): Promise<number | string> {
      const startedAt = performance.now();
      const elapsedMs = () => Math.round(10 * (performance.now() - startedAt)) / 10;
      const postIfSlow = () => isTimed && elapsedMs() > max && post(elapsedMs());
      const whileRunning = setInterval(postIfSlow, intervalMs);
      const outcome = await runCommand(argv, timeoutMs, stop.signal);
      clearInterval(whileRunning);
      const result = isTimed && outcome.problem === undefined ? elapsedMs() : readNumber(outcome);
      if (typeof result === "number") return post(result);
      if (!stop.signal.aborted) await postIfSlow();
      return result;
    }

    const changes = new ConditionVariable(systemClock, stop.signal);
    while (!stop.signal.aborted) {
      const nextAt = Date.now() + intervalMs;
      noteResult(await takeReading());
      await changes.sleepUntil(nextAt);
    }
  });
}
