import type { Settings } from "../../shared/contract/policy.ts";
import type { Finding } from "../../shared/contract/status.ts";
import type { BatchPoint } from "../../shared/series/batches.ts";

/** What `headgate tune` concludes. `--json` prints all of it but `chart`. */
export interface TuneResult {
  history: {
    file: string;
    worker: string;
    batches: number;
    from: number;
    until: number;
    batchIntervalMs: number;
    /** Records a second: over the whole history, and in its busiest stretch. */
    meanArrivals: number;
    peakArrivals: number;
  };
  /** Missing if there is too little data, as `comparison` and `recommendation` then are. `caveats` says why. */
  cost?: {
    /** Missing where the batches' sizes are too alike to tell the two parts of the cost apart. */
    fixedMs?: number;
    perRecordMs: number;
    /** The rate that fills the interval, at the usual speed and at the speed of the slowest batches. */
    capacity: number;
    slowCapacity: number;
  };
  /** `at` is the last time that the finding had its worst severity. */
  findings: (Finding & { at: number })[];
  comparison?: SimulatedRun[];
  recommendation?: {
    policy: Settings;
    /** Spark's settings and source options, by name. */
    spark: Record<string, string>;
    reasons: string[];
  };
  /** What the data cannot tell, and what was assumed. */
  caveats: string[];
  /** If asked for: at most 2,000 batches, oldest first, each with the limit that `adaptive` would have answered. */
  chart: BatchPoint[];
}

/** One estimator's run in the simulator. */
export interface SimulatedRun {
  load: "as recorded" | "with a backlog";
  estimator: "adaptive" | "pid" | "tuned pid";
  /** Records a second. */
  throughput: number;
  /** How long after the end of its interval the average record was finished. */
  latenessMs: number;
  longestWaitMs: number;
  /** Records that had arrived but were not finished, averaged over time. Set only for the load "as recorded". */
  unfinished?: number;
}
