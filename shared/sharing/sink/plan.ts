// The state of the search for what a sink can take.
import type { Load } from "./load.ts";

/** In `off` and `rest` there is no cap, and workers make no calls for it. `rest` remembers the last one. */
export const PHASES = ["off", "listen", "drain", "probe", "cruise", "rest"] as const;
export type Phase = (typeof PHASES)[number];

export const HARMS = ["slow", "failing"] as const;
export type Harm = (typeof HARMS)[number];

/** A cap, and what the sink did under it. */
export interface Level {
  cap: number;
  load: Load;
}

/** One round, and what the search knew when it began. */
export interface Plan {
  phase: Phase;
  /** Records a second for the whole fleet. */
  cap?: number;
  /** How many batches of each worker it takes to judge the round, unless it does harm. */
  batches: number;
  /** The share by which the next probe may raise the cap. */
  step: number;
  /** The last round that did no harm, and the best speed of such rounds. */
  good?: Level;
  bestSpeed?: number;
  /** The lowest cap that did harm, and the best speed that the sink had shown by then. */
  ceiling?: { cap: number; harm: Harm; bestSpeed: number };
  /** How many batches in flight the sink is known to bear. That stays true when the sink slows down or recovers. */
  concurrency?: number;
  /**
   * How many more intervals must be spent in cruises before the ceiling and the concurrency are put to the test again.
   */
  wait?: number;
  /** The load under which batches first failed, before any cut for that. It is kept until a cruise has lasted. */
  firstFailing?: Load;
  /** Each worker reads in one of this many intervals. Missing until taking turns has been tried. */
  stride?: number;
  /** While that is on trial: the cruise to go back to. */
  unstaggered?: Level;
  /** The rate that the sink was last found to take. */
  learnedRate?: number;
  /** In `listen` and the drain after it: how many workers to wait for. */
  roster?: number;
  /** In `drain`: the load that did harm, and how many cuts have been made for it. */
  trouble?: { load: Load; cuts: number };
  /** In `off`: the share of batches that was found to fail at any load. */
  usualFailedShare?: number;
}

export interface Search extends Plan {
  round: number;
}

export const NO_SEARCH: Search = { round: 0, phase: "off", batches: 0, step: 0 };

export const isRunning = ({ phase }: Plan): boolean => phase !== "off" && phase !== "rest";
