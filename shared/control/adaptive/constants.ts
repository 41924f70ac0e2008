// Every constant of `adaptive`. Only the benchmarks ever change them, to see what another value would do.

/**
 * These were chosen by trial in the simulator. `npm run bench:search` tries each at one and a half times and at two
 * thirds of its value, on random consumers. The optimum is flat, so their second digits mean little.
 * docs/internals/benchmarks.md has the method.
 */
export const TUNED = {
  // The filters. Process noise is a standard deviation for each batch, as a share of the quantity that it moves.
  /** The fixed part of the first batch's time. A low guess is safe: it makes growth slow, never excessive. */
  firstFixedShare: 0.17,
  /** The standard error of that guess, as a share of the batch's time. */
  firstFixedError: 0.4,
  /** Process noise of how the typical batch's time divides into a fixed part and the rest, as a share of that time. */
  fixedNoise: 0.002,
  /** Process noise of the fixed time and of the time per record, in the steady filter. */
  steadyNoise: 0.0015,
  /** The same in the drifting filter. It is large enough to follow a warm-up. */
  driftNoise: 0.08,
  /** The least probability of the drifting mode, at the start and after a jump. */
  firstDriftChance: 0.35,
  /** The probability, in each batch, of switching from the steady mode to the drifting one. */
  driftStartChance: 0.006,
  /** The probability of switching back. */
  driftEndChance: 0.012,
  /** Likelihoods follow Student's t with this many degrees of freedom, so that one outlier settles nothing. */
  degreesOfFreedom: 8,
  /** The measurement noise that is assumed at first: the standard deviation of the logarithm of a batch's time. */
  firstNoise: 0.09,

  // Jumps: batches that the filters cannot explain.
  /** An innovation of this many standard deviations is a jump. */
  jumpDeviations: 3.7,
  /** How much of a sudden speed-up is believed before a second batch confirms it. */
  speedUpShare: 0.6,
  /** If a larger batch is surprisingly fast, how far the fixed time moves to where a line through the two puts it. */
  missedFixedShare: 0.6,

  // Headroom.
  /** Headroom, in standard deviations of a batch's time. */
  headroomDeviations: 1,
  /** The most throughput that this headroom may cost. */
  maxLossShare: 0.04,
  /** How much of the capacity that arrivals leave spare is used as extra headroom. */
  spareUsedShare: 0.35,
  /** The most extra headroom, in standard deviations of a batch's time. */
  spareDeviations: 1.1,
  /** With a backlog and arrivals close to capacity, this share of what noise and headroom cost is traded back. */
  catchUpShare: 0.5,

  // Batch size.
  /** An overrated fixed time makes growth look cheap, so growth counts on less of it, by this many standard errors. */
  growthCaution: 0.5,
  /** While a queue drains, batches keep this share of their usual load, so that the worker's speed is still seen. */
  drainingShare: 0.1,
  /** With a fixed time over this share of the interval, even small batches keep a queue alive, so none is read. */
  heavyFixedShare: 0.35,
};

/** Bounds, guards and definitions. Each is a round number chosen for the reason given, and is not searched. */
export const CHOSEN = {
  // The ceiling.
  /** A batch of this share of its limit has used the limit. Uneven shards keep a busy worker from using all of it. */
  usedShare: 0.5,
  /** The most growth in one batch. Workers that share a sink grow together, each as if it had the sink to itself. */
  maxGrowth: 3,
  /**
   * Each success squares this. An outage leaves every worker a backlog, and they must not all leap at the sink at once.
   */
  growthAfterFailure: { least: 1.1, most: 1.4 },
  /** Each time that growth fails again, it waits for twice as many good batches, up to this many. */
  longestGrowthWait: 15,

  /** A new worker starts at this share of what its group knows: it is cold, and may run on a slower machine. */
  startShare: 0.5,

  // Failures.
  /**
   * A batch has grown if it is this many times the largest that has lately succeeded, and is small at this share of it.
   */
  grownFactor: 1.05,
  smallBatchShare: 0.7,
  /** What is kept of that size at each smaller batch that succeeds. */
  goodMemory: 0.9,
  /** A streak is no chance if it has less than this probability. Growth is the likelier cause. */
  unlikelyStreak: { grown: 0.1, good: 0.002 },
  /** A size that was good gets at least this many tries. Those that are refused at once cost the sink nothing. */
  leastTries: { worked: 2, refused: 8 },
  /** A longer streak is an outage, which says no more about how often batches fail by chance. */
  longestCountedStreak: 20,
  /** Streaks are averaged over about eight successes. */
  streakGain: 0.12,
  /** More failures than this share are never put down to chance, so a lasting outage always cuts. */
  maxFailedShare: 0.8,

  // The cost curve.
  /**
   * A fixed time over the interval stops all reading, so this share of the excess stays in doubt until it is seen
   * again.
   */
  overrunNoise: 0.2,
  /** One fast batch may be a miscount, so it makes the worker seem at most this many times faster. */
  maxSpeedUp: 2,
  /**
   * A jump is a lasting change only if the next batch gives these log odds for it, over 4 to 1. Pauses are commoner.
   */
  changeOdds: 1.5,
  /**
   * A count over this many times the limit is likelier a miscount than a batch that was read under an earlier limit.
   */
  credibleOverread: 2,
  /** Records must take some of a batch's time, or capacity would be infinite. */
  maxFixedShare: 0.98,
  /**
   * A batch becomes the typical one from this share of the typical load or of the interval: it is more than half full.
   */
  typicalShare: 0.6,
  /** A jump must differ from the typical load by this factor for its size to explain it. Usual batches vary by less. */
  otherSize: 1.15,
  /**
   * A batch that is still slow at this share of the typical load is hardly explained by a worker that goes on slowing.
   */
  deepCutShare: 0.25,
  /** The bend starts at this share of the typical load: about one such step of growth below it. */
  kneeShare: 0.83,
  /** A steeper bend than this is taken for a slowdown that has nothing to do with size. */
  maxBend: 5,
  /** The share of the bend that is forgotten with each batch, so that larger batches are in time tried again. */
  bendDecay: 0.01,

  // Probes.
  /** Doubt grows by `gain` of a batch's time, as a random walk, and so reaches `most` in about a hundred batches. */
  probeUncertainty: { gain: 0.03, most: 0.3 },
  /**
   * A probe is this many times the typical load. That stands out from noise, even if a quiet shard takes one record.
   */
  probeGrowth: 3,

  // Tiny batches.
  /** A batch under this share of the typical load and of the interval is a tiny batch: noise hides its records' time. */
  tinyShare: 0.05,
  /** The share of a tiny batch's innovation by which the fixed time may have moved. A few tiny batches then settle it. */
  tinyGain: 0.3,
  /** A line needs some tiny batches to rest on, and must forget the old ones to see a change. */
  tinyBatchCount: { least: 10, most: 20 },
  /** The line is tested after every tiny batch, for hours, so it must be this many standard errors beyond doubt. */
  tinyDeviations: 5,
  /** Records that are less than this many times slower cost the next burst one late batch at most. */
  tinySlowdown: 1.5,

  // Measurement noise.
  /** The first guess counts as this many batches, so that a few real ones outweigh it. */
  firstNoiseBatches: 3,
  /** Noise is averaged over this many batches, which gives it to about a tenth. */
  noiseBatches: 40,
  /** No worker is taken to be steadier than this, or each small change would be a jump. */
  minNoise: 0.005,
  /** Nor noisier than this, or no change would be a jump. */
  maxNoise: 0.6,
  /** Innovations count up to this many standard deviations. Headroom is no help against a pause, so it is not noise. */
  maxNoiseDeviations: 2.5,
  /** The misfit is averaged over about eight batches. */
  misfitGain: 0.12,
  /** Above this misfit, which is an error of 65% batch after batch, the filters have diverged and start again. */
  divergedMisfit: 0.5,
  /** Pauses that come more often than once in this many batches are part of the cost. */
  minPauseGap: 4,

  // Arrivals.
  /** Pressure is averaged over about seven intervals. */
  pressureGain: 0.15,
  /** Pressure matters only near 1. Bounding it lets it return there soon after a lull or a burst. */
  pressureRange: { least: 0.1, most: 3 },
  /** Until lag shows otherwise, a worker is taken to be well behind, and gets no extra headroom. */
  firstPressure: 2,
  /** Spare capacity is averaged over about fifty intervals, to span bursts and the lulls between them. */
  spareGain: 0.02,
  /** A burst of any size counts against the spare capacity by at most this share of capacity. */
  maxShortfall: 0.1,
  /** Arrivals further than this share from what a worker does are not close to it: no headroom would bridge the gap. */
  closeShare: 0.12,
  /** Headroom is traded back in full from a backlog of this many batches. Less may be chance. */
  catchUpBatches: 2,

  // The target time.
  /** Records get at least this share of the interval, however long the fixed time is. */
  minWorkShare: 0.03,
  /** The deadline is given up gradually, while the fixed time grows by this share of the interval. */
  giveUpShare: 0.08,
  /** An elastic worker's batch may take this many times its overhead, but no more than this many intervals. */
  stretch: { overheads: 10, intervals: 10 },
  /** `targetUtilization` leaves records at least this share of the fixed time, or it would starve the worker. */
  minTargetWorkShare: 0.25,
  /**
   * Limits are rounded down. Adding this many records keeps that from costing tiny batches much of their throughput.
   */
  roundingRecords: 0.3,
  /** An overrun under this share of the interval may be lost in a batch's ordinary scheduling delay. */
  clearOverrunShare: 0.02,

  // Tasks. Odds are the natural logarithm of the odds that each shard has a task of its own.
  /** Most workers pool their shards: about three in four. */
  firstOdds: -1,
  /** 95% sure. Trials stop here. */
  sureOdds: 3,
  /** Evidence is not piled up beyond this, so that a few batches can overturn it. */
  maxOdds: 6,
  /** Either mistake starves some shard, so certainty wears off: one trial in 20 batches. */
  oddsDecay: 0.15,
  /**
   * Each trial counts this much towards pooled shards, so that trials end even if they show nothing. That is the safe
   * mistake, since testing it again takes no cut batch.
   */
  trialOdds: 0.5,
  /** A change of skew by this factor stands out from noise. A trial may overrun by as much. */
  trialSkew: 1.2,
  /**
   * Even shares are tried from this skew, if what is waiting would fill this share of them. Before the noise rests on
   * so many batches, the cost is too uncertain to read the result by.
   */
  evenTrial: { skew: 1.5, filledShare: 0.8, afterBatches: 10 },
  /** A worker that seems to pool its shards gets at least this share of a full batch in a trial. */
  minTrialShare: 0.25,
  /** Tasks whose speeds differ by less than this factor count as alike, so that shares do not chase noise. */
  alikeSpeeds: 1.5,
  /** With fewer records than this, for each task, rounding decides a batch's size and its skew. */
  fewRecords: 8,
  /** The typical skew is averaged over two or three batches. */
  skewGain: 0.4,
  /** Tasks whose times add up to this many times the batch's ran side by side. Less may be rounding. */
  overlapFactor: 1.1,
};
