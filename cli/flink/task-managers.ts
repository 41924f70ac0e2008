// What is read from TaskManagers. Jobs may share one, so each is asked once in a round.
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../../shared/numbers.ts";
import { Failure } from "../failure.ts";
import type { Flink, Thread } from "./rest.ts";

const CPU_LOAD = "Status.JVM.CPU.Load";
/** Leaves out Flink's own total, and the collectors that run beside the job without pausing it. */
const GC_PAUSE_TIME = /^Status\.JVM\.GarbageCollector\.(?!All\.|.*(Concurrent_|Cycles)).+\.Time$/;

const DUMPS = 5;
const BETWEEN_DUMPS_MS = 130;
/** A dump holds up its TaskManager's heartbeats, so a slow one can fail a job (FLINK-39984). */
const SLOW_DUMP_MS = 1000;

export interface ProcessLoad {
  cpuLoad?: number;
  /** Since the process started. */
  totalGcMs?: number;
}

export interface TaskManagers {
  load(id: string): Promise<ProcessLoad>;
  threadDumps(id: string): Promise<Thread[][]>;
}

/** A TaskManager may be gone by the time it is asked, which must not cost the job its report. */
function oncePerId<Answer>(read: (id: string) => Promise<Answer>, ifGone: Answer): (id: string) => Promise<Answer> {
  const answers = new Map<string, Promise<Answer>>();
  return (id) => {
    const answer =
      answers.get(id) ?? read(id).catch((error) => (error instanceof Failure ? ifGone : Promise.reject(error)));
    answers.set(id, answer);
    return answer;
  };
}

/** `slowToDump` lasts from round to round. Those that it names are asked for no further dump. */
export function taskManagersForRound(flink: Flink, slowToDump: Set<string>): TaskManagers {
  async function load(id: string): Promise<ProcessLoad> {
    const taskManager = flink.taskManager(id);
    const collectors = (await taskManager.metricNames()).filter((name) => GC_PAUSE_TIME.test(name));
    const metrics = await taskManager.metrics([CPU_LOAD, ...collectors]);
    const gcTimes = collectors.flatMap((name) => metrics.get(name) ?? []);
    return { cpuLoad: metrics.get(CPU_LOAD), totalGcMs: gcTimes.length > 0 ? sum(gcTimes) : undefined };
  }

  async function threadDumps(id: string): Promise<Thread[][]> {
    const dumps: Thread[][] = [];
    while (dumps.length < DUMPS && !slowToDump.has(id)) {
      if (dumps.length > 0) await sleep(BETWEEN_DUMPS_MS);
      const askedAt = Date.now();
      const noteTime = () => Date.now() - askedAt > SLOW_DUMP_MS && slowToDump.add(id);
      dumps.push(await flink.taskManager(id).threads().finally(noteTime));
    }
    return dumps;
  }

  return { load: oncePerId(load, {}), threadDumps: oncePerId(threadDumps, []) };
}
