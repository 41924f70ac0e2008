// What a simulated fleet is like, and what happens to it. Rates are records a second, and times count from the start.
import type { Deployment } from "../../shared/contract/deployment.ts";
import type { SettingsInput } from "../../shared/contract/policy.ts";

/** What can go wrong. Troubles combine. */
export type Fault =
  /** Each call takes this much longer on its way, for the first `workers` or for all. */
  | { kind: "latency"; ms: number; workers?: number }
  | { kind: "outage" }
  /** The sink is this many times slower. */
  | { kind: "stall"; factor: number }
  /** Token buckets. What they refuse costs no token. */
  | { kind: "record quota"; rate: number; burstMs: number }
  | { kind: "call quota"; rate: number; burstMs: number }
  /** Past this many rows in flight, the sink slows by that power of the excess, down to a floor. */
  | { kind: "knee"; rows: number; power: number; floor: number }
  /** The Universal Scalability Law: waits for locks flatten the curve of its speed, and cross-talk bends it down. */
  | { kind: "contention"; waits: number; crossTalk: number }
  | { kind: "pool"; connections: number }
  /** The work of a call that times out is wasted. */
  | { kind: "timeout"; ms: number }
  | { kind: "chance failures"; share: number; failsAfterWork: boolean }
  /** A worker stops about this often, cleanly or not, and a new one takes its shards. */
  | { kind: "churn"; everyMs: number; downMs: number }
  /** The gauge bears this many times less. */
  | { kind: "less room"; factor: number }
  /** The gauge is reported as this share of its maximum, whatever the truth. */
  | { kind: "lying gauge"; value: number }
  | { kind: "silent gauge" }
  /** Of the workers' requests to Headgate. */
  | { kind: "lost requests"; share: number };

/** Without times, it lasts throughout. */
export type Trouble = Fault & { fromMs?: number; untilMs?: number };

export interface SinkSpec {
  /** How fast it does one call. */
  speed: number;
  /** How many calls it can do at that speed. Any more share it evenly. */
  cores: number;
  /** What a call takes on its way to the sink. */
  overheadMs: number;
  /** The standard deviation of the logarithm of a call's work. */
  noise: number;
}

/** `http` is a poll loop of the user's own, which posts every batch and obeys only `maxRecords`. */
export type WorkerKind = "consume" | "pacer" | "lambda" | "http";

export interface Group {
  name: string;
  kind: WorkerKind;
  workers: number;
  /** Of each worker. 1 by default. */
  shards?: number;
  arrivals: number;
  backlog?: number;
  /** Each worker's part of the records, in any unit. Equal by default. */
  weights?: number[];
  /** The most records in a pacer's piece of work, or in a Lambda event. */
  chunk?: number;
  policy?: SettingsInput;
}

/** How the sink's other users fare, and how that is reported. Its maximum is 1, in a unit of `unit`. */
export interface GaugeSpec {
  /**
   * `latency` is that of a queue which the fleet shares, `load` is in proportion to the fleet's rate, `replica` adds up
   * what is written beyond `bears`, and `flat` does not follow the load at all.
   */
  kind: "latency" | "load" | "replica" | "flat";
  /** Records a second at which it reaches its maximum or, for a replica, begins to grow. */
  bears: number;
  /** Its value with no load. For a replica, `lagSeconds` is the lag at its maximum. */
  idle: number;
  lagSeconds?: number;
  unit: number;
  everyMs: number;
  lateMs: number;
  /** The standard deviation of the logarithm of a reading. */
  noise: number;
}

export interface World {
  intervalMs: number;
  groups: Group[];
  sink: SinkSpec;
  troubles: Trouble[];
  /** The budgets that the groups' policies name. */
  budgets?: Deployment["budgets"];
  /** It is reported as `gauge`, for the first budget. */
  gauge?: GaugeSpec;
}

/** More than any run can work off. */
export const ENDLESS = 1e9;

export const isActive = ({ fromMs = 0, untilMs = Infinity }: Trouble, atMs: number): boolean =>
  fromMs <= atMs && atMs < untilMs;

export const activeTroubles = <Kind extends Fault["kind"]>({ troubles }: World, kind: Kind, atMs: number) =>
  troubles.filter((trouble): trouble is Trouble & { kind: Kind } => trouble.kind === kind && isActive(trouble, atMs));
