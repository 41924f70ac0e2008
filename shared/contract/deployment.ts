import type { Settings } from "./policy.ts";
import type { GroupRef } from "./values.ts";

/** What the deployer fixed in code. The construct has checked it. */
export interface Deployment {
  /** The Kinesis streams. Any other stream name is a plain partitioned source. */
  streams: { name: string; arn?: string }[];
  groups: (GroupRef & { policy?: Settings })[];
  budgets: { name: string; rate: number }[];
}
