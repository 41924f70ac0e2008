// The demo's script. The workers are not told any of it.
export const STREAM = "orders";
export const BUDGET = "database";
export const BILLING = { group: "billing", workers: 2, arrivalsASecond: 500, priority: 1 };
export const BACKFILL = { group: "backfill", workers: 6, priority: 0 };
/** The most that the app's slowest queries should take. */
export const MAX_APP_MS = 80;

export interface Act {
  name: string;
  caption: string;
  seconds: number;
  /** Rows a second that the database can write, if it does nothing else. */
  capacity: number;
  hasBackfill: boolean;
}

export const ACTS: readonly Act[] = [
  { name: "billing", caption: "Billing runs alone.", seconds: 10, capacity: 4000, hasBackfill: false },
  { name: "backfill", caption: "A backfill starts.", seconds: 45, capacity: 4000, hasBackfill: true },
  { name: "slow", caption: "The database slows.", seconds: 35, capacity: 1500, hasBackfill: true },
  { name: "recovered", caption: "It recovers.", seconds: 30, capacity: 4000, hasBackfill: true },
];

/** How one of the two databases fares. */
export interface SideReading {
  appMs: number;
  /** The age of billing's oldest record that is not stored yet. */
  billingLagMs: number;
  backfillRate: number;
}

export interface Reading {
  at: number;
  second: number;
  plain: SideReading;
  headgate: SideReading;
}

/** What the demo's page draws. */
export interface Progress {
  acts: (Pick<Act, "caption"> & { at: number })[];
  readings: Reading[];
}

export const SIDES = { plain: "Without Headgate", headgate: "With Headgate" } as const;
