// Every figure that is followed over time, declared once. The API's series, the stored timeline, the joins and the
// dashboard's lines all derive from this table. A new figure needs a row here, and its value in health/points.ts.
//
// This runs in the browser too, so it imports no schema.

export type Unit = "recordsPerSecond" | "amount" | "count" | "ms" | "share";

export interface Declaration {
  label: string;
  unit: Unit;
  /** How the workers' values make the group's. */
  overWorkers: "sum" | "highest";
  /** How minutes make a longer period. A sign of trouble keeps its peak, so that a bad minute shows among two weeks. */
  overTime: "mean" | "highest";
  /** It belongs to shards, so it stays when their worker stops, and counts once however many workers have had them. */
  isOfShards?: true;
  meaning: string;
}

const TABLE = {
  readRate: {
    label: "Input",
    unit: "recordsPerSecond",
    overWorkers: "sum",
    overTime: "mean",
    meaning: "Records a second that were finished",
  },
  rate: {
    label: "Limit",
    unit: "recordsPerSecond",
    overWorkers: "sum",
    overTime: "mean",
    meaning: "Records a second that the limits allowed",
  },
  excessRate: {
    label: "Would be held back",
    unit: "recordsPerSecond",
    overWorkers: "sum",
    overTime: "mean",
    meaning: "In observe mode: records a second that a cap, budget, guard or pause would have held back",
  },
  batchMs: {
    label: "Batch",
    unit: "ms",
    overWorkers: "highest",
    overTime: "mean",
    meaning: "The mean processing time of a batch",
  },
  intervalMs: {
    label: "Interval",
    unit: "ms",
    overWorkers: "highest",
    overTime: "highest",
    meaning: "How often a batch is due",
  },
  schedulingDelayMs: {
    label: "Shortest wait",
    unit: "ms",
    overWorkers: "highest",
    overTime: "mean",
    meaning: "The shortest time that a batch of the minute waited to start",
  },
  longestDelayMs: {
    label: "Waited",
    unit: "ms",
    overWorkers: "highest",
    overTime: "highest",
    meaning: "The longest time that any batch waited to start",
  },
  lagRecords: {
    label: "Records",
    unit: "amount",
    overWorkers: "sum",
    overTime: "highest",
    isOfShards: true,
    meaning: "The most records that were waiting",
  },
  lagMs: {
    label: "Age",
    unit: "ms",
    overWorkers: "highest",
    overTime: "highest",
    isOfShards: true,
    meaning: "The highest age of an unread record or, failing that, lag ÷ read rate",
  },
  backpressure: {
    label: "Held back",
    unit: "share",
    overWorkers: "highest",
    overTime: "highest",
    meaning: "The share of the time in which more was waiting than could be read",
  },
  workers: {
    label: "Reporting",
    unit: "count",
    overWorkers: "sum",
    overTime: "highest",
    meaning: "How many workers were at work",
  },
} as const satisfies Record<string, Declaration>;

export type FigureName = keyof typeof TABLE;

export const FIGURES: Record<FigureName, Declaration> = TABLE;

const NAMES = Object.keys(TABLE) as FigureName[];

/** An object with a value for each figure. */
export function mapFigures<Value>(pick: (name: FigureName, figure: Declaration) => Value) {
  const values = {} as Record<FigureName, Value>;
  for (const name of NAMES) values[name] = pick(name, FIGURES[name]);
  return values;
}

/** A figure that is unknown is null or missing. */
export type FigureValues = { [Name in FigureName]?: number | null };

export interface SeriesPoint extends Record<FigureName, number | null> {
  /** The time of its last report. */
  at: number;
  /** What would have held back most of `excessRate`, spelled as `limitedBy` is. */
  excessBy?: string;
}
