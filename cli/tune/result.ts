import type { Batch } from "../../shared/contract/history.ts";
import type { Settings } from "../../shared/contract/policy.ts";
import type { Finding } from "../../shared/contract/status.ts";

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
  /** Missing, as are `comparison` and `recommendation`, where the data cannot support it. `caveats` says why. */
  cost?: {
    /** Missing where the batches' sizes are too alike to tell the two parts of the cost apart. */
    fixedMs?: number;
    perRecordMs: number;
    /** Records a second that fill the interval: usually, and at the speed of the slowest batches. */
    capacity: number;
    slowCapacity: number;
  };
  /** Each with the last time at which it held. */
  findings: (Finding & { at: number })[];
  comparison?: Trial[];
  recommendation?: {
    policy: Settings;
    /** Spark's settings and source options, by name. */
    spark: Record<string, string>;
    reasons: string[];
  };
  /** What the data cannot tell, and what was assumed. */
  caveats: string[];
  /** At most 2,000 batches, oldest first, each with the limit that `adaptive` would have answered. */
  chart: Batch[];
}

/** One estimator's run in the simulator. */
export interface Trial {
  load: "as recorded" | "with a backlog";
  estimator: "adaptive" | "pid" | "tuned pid";
  /** Records a second. */
  throughput: number;
  /** How long past its interval the average record was done. */
  latenessMs: number;
  longestWaitMs: number;
  /** Records that had arrived but were not finished, averaged over time. Only of the load as recorded. */
  unfinished?: number;
}
