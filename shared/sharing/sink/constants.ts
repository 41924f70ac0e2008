// The numbers behind the search for what a sink can take. They were set on seeds below 1,000 of the fleet simulation.
// `npm run bench:sink` reports on other seeds.
export const SINK = {
  /** A worker asks for a search once its batches are this many times slower than at their best. */
  alarmingSlowdown: 2,
  /** Batches that are this many times slower bear out another sign of crowding. */
  notableSlowdown: 1.4,
  /** Either counts only while a batch is in flight for more than this share of the time. */
  busyShare: 0.4,

  /** The share of batches that may fail for their load: in the fleet, and in any one worker. */
  toleratedFailures: 0.03,
  toleratedWorkerFailures: 0.25,
  /** How many failures beyond that are put down to chance: in a probe or a drain, and otherwise. */
  sparedInTrial: 1,
  spared: 2,
  /** Only a share of failures above this is worth a deep cut at once, to see whether they follow load. */
  heavyFailures: 0.12,
  /**
   * A sink that has stored a rate cannot have a quota below it. So failures under this share of that rate are put down to
   * chance. Batches that collide fail at far lower rates, so it takes a lower share if they may be doing that.
   */
  chanceShare: { usually: 0.65, ifColliding: 0.15 },

  /** A probe may slow batches by this factor for no gain, since rounds differ by chance. */
  noise: 1.2,
  /** Each 1% more records may cost this many percent of a batch's speed. */
  price: 5,
  /** No gain is worth slowing batches by this factor in one round. */
  maxSlowdown: 2,
  /** Rounds from a time when the sink was this many times slower say nothing of it now. */
  recovery: 1.4,

  /** The least and the most by which a probe raises the cap. */
  minStep: 0.04,
  maxStep: 0.5,
  /** The least on the first climb, which has further to go. */
  minFirstStep: 0.07,
  /** A step shrinks by this power of the share of their best speed that batches have left. */
  caution: 3,
  /**
   * A probe lasts until it has sent this many extra batches for each worker, since a small excess shows slowly. The
   * first climb is in more of a hurry.
   */
  probeExcess: { first: 0.3, later: 0.9 },

  /** The cap while draining, as a share of what was stored: after slowness, after failures, and to test for chance. */
  slowDrain: 0.6,
  failingDrain: 0.92,
  deepDrain: 0.4,
  maxCuts: 4,
  /** A drain that has made batches this many times faster need not wait to hear from every worker. */
  relief: 2,
  /** A drain is not over while batches fill more than this share of the time, or less than this of the cap is sent. */
  full: 0.85,

  /**
   * The search ends once the ceiling is within `gap` of the last good cap. It then cruises `margin` below the ceiling for
   * `wait` intervals. A collapse costs much more than a few refused batches, so it is approached less closely, and less
   * often. The ceiling is lowered by the share of the cap that was lost beyond `mildLoss`, by up to `maxLoss`.
   */
  slow: { gap: 1.17, margin: 1.08, wait: 300, mildLoss: 0.2, maxLoss: 0.07 },
  failing: { gap: 1.06, margin: 1.03, wait: 20, mildLoss: 0, maxLoss: 0.5 },
  /** It also cruises for this many batches of the whole fleet, so that a small one's probes fail few of them. */
  fleetWait: 120,
  /** A cap that has fallen to this share of the last one may be due to passing trouble, and is held only this long. */
  fallen: { share: 0.75, wait: 60 },
  /** A cruise is judged after this many batches. A cap that has held nobody back for so long is not needed. */
  steadyBatches: 8,

  /** A cruise ends once the batches in flight are above or below the known concurrency by these factors. */
  drift: { above: 1.6, below: 1.4 },
  /** Near a sink's limit, batches in flight grow by about this power of the rate. */
  steepness: 2.5,
  /** What is kept of the concurrency after a collapse within it. */
  concurrencyKept: 0.85,
  /** A cruise's concurrency is at least this share of the batches that were in flight at the last good level. */
  concurrencyFromGood: 0.7,

  /** A worker's batches may take this many times as long as expected before it cuts them, by at most `deepest`. */
  brake: { probe: 1.25, cruise: 1.15, deepest: 4 },

  /**
   * Taking turns is tried if the sink has stored `promise` times the cap. The stride leaves the cap `room` to rise by,
   * and is kept if what is stored rises by `gain`.
   */
  turns: { promise: 1.25, maxStride: 4, room: 1.5, gain: 1.05 },
};
