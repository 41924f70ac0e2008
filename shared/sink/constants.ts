// The constants of the search. `npm run bench:sink-parts` changes some of them, to show what each part buys.
export const SINK = {
  /** Batches that are this many times slower than at their best are a sign of crowding. */
  slowdown: 1.5,
  /** What is kept of that best at each batch, so that luck and old times are forgotten. */
  peakMemory: 0.995,
  /** The share of the workers that must have slowed. A crowded sink is slow for everyone. */
  crowdedShare: 0.7,
  /** Retries alone leave a small backlog. Only one of this many batches makes failures worth a search. */
  farBehind: 5,

  /**
   * A worker cuts a batch that would take `slack` times as long as planned, to no less than `deepest` of its share. It
   * stops once `ineffectiveCuts` such batches in a row have been no faster.
   */
  brake: { slack: 1.2, deepest: 0.1, ineffectiveCuts: 2 },
  /** So many batches in flight cannot crowd each other. */
  leastInFlight: 1,

  /**
   * Workers take turns only while they are busy for less than `mostBusy` of the time, and some gap between their starts
   * is `widestGap` times as wide as slots would leave.
   */
  turns: { mostBusy: 0.45, widestGap: 1.8 },

  /** How many batches of each worker a round lets pass, and how many it then measures. */
  settling: { usually: 1, crowded: 3 },
  measured: { usually: 3, cruise: 7, failures: 14 },
  /** A round that has too few batches after the time of this many is judged by those that it has. */
  longestRound: 25,

  /** The cap of a drain, as a share of what was stored. */
  drainShare: { crowded: 0.6, failing: 0.45, failingWithNoSpare: 0.85 },
  /** The factor between the kept cap and a trial's. */
  step: { least: 1.04, usual: 1.25, long: 1.6, most: 2 },
  /** Rounds differ by this factor by chance. */
  noise: 1.1,
  /** Rates within this factor of each other are the same, for all practical purposes. */
  alike: 1.2,
  /** Each 1% by which batches slow down must store this many percent more. */
  price: 0.3,
  /** The sink is named as the limit only if the workers are busy for less than this share of the time. */
  idleShare: 0.7,

  /** The share of batches that may fail for their load. */
  toleratedFailures: 0.02,
  /** Fewer failures may be bad luck, and a cut could not be seen to end them. */
  leastFailures: 4,
  /**
   * Below this share of the rate at which batches began to fail, failures are not for load. It is below a drain's
   * share.
   */
  calmShare: 0.4,
  /** That rate is forgotten once this many times as much is stored. */
  pastFailing: 2,
  /** Records are given up to save failures only while this many times as many are stored as arrive. */
  spareFactor: 1.5,

  /** The intervals between two searches that find nothing: at first, and at most. */
  pause: { afterListening: 15, least: 30, most: 480 },
};
