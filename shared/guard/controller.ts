// Steers a budget's rate so that one gauge stays under its maximum. It is a PI controller on logarithms, so the units of
// the gauge and of the rate do not matter. At each reading:
//
//   level = ln(gauge / max), smoothed          error = aim - level, where aim is below 0 by the gauge's noise
//   change of ln(rate) = gain * (error - lookAhead * trend) * elapsed / delay  -  proportional * change of level
//
// `delay` is how long a change of the rate takes to show in the readings. The trend damps a gauge that adds its load
// up, as a replica's lag does. Four rules keep the formula from doing harm:
//
//   - The rate stays near what is used: closely if the gauge was lately high or forced a cut. No cut goes below a trickle.
//   - A gauge that a small rise of the rate takes far up is aimed lower. Letting it rise would buy almost nothing.
//   - If growth twice takes the gauge over its maximum, the time that the cut took to show is the new `delay`.
//   - If the gauge went over by itself and cutting did not help, the old rate returns as soon as the gauge does.
import { clamp } from "../numbers.ts";
import { SECOND_MS } from "../time.ts";
import { type Gauge, SHORTEST_VALIDITY_MS, worstValue } from "./gauge.ts";

/** Times are in delays. `npm run bench:guards` measures the result. */
export const GUARD = {
  /** `cutting` is for a level that is above its aim by `clearExcess` times the noise. */
  gain: { usually: 0.33, cutting: 1.2 },
  clearExcess: 2,
  proportional: 0.43,
  lookAhead: 1.2,
  /** The trend may multiply the error by no less, and no more, than this. */
  trendEffect: { least: -0.1, most: 1.5 },
  largestError: 1.3,
  smoothing: { level: 0.08, trend: 1.4, usage: 0.55 },
  /** The aim is below the maximum by this share of the gauge's range, plus this multiple of its noise. */
  margin: { range: 0.06, noise: 0.55 },
  narrowestRange: 0.15,
  /**
   * A gauge is steep if it climbs from `idle` to `aim` of its maximum while the rate grows by less than `growth`. It is
   * then aimed there. One that jumps from idle past `jump` does not count: it may not have been measured before.
   */
  steep: { idle: 0.075, jump: 0.25, aim: 0.3, growth: 2 },
  /** What the workers take to hear of a new rate and to act on it. */
  workersDelayMs: 4.4 * SECOND_MS,
  /**
   * The rate may grow to `most` times what is used. After a cut, or with the gauge above `highShare` of its maximum,
   * that is only `least`. It then opens over `span`: a replica's lag gives no warning of the rate at which it rises.
   */
  headroom: { most: 2, least: 1.2, highShare: 0.64, span: 8 },
  /** A cut starts from no more than this multiple of what is used. */
  cutFrom: 1.1,
  /** As shares of the last good rate: the least in any case, and the least once the gauge is back under its maximum. */
  trickle: 0.03,
  restart: 0.15,
  /** A rise or fall of the rate by this factor should show in the gauge, within a delay times `delayMargin`. */
  notableChange: 1.4,
  delayMargin: 1.3,
  /** Cutting has not helped once the gauge has stayed over its maximum for this long at a trickle. */
  patience: 2,
  /** The last good rate falls over this time. The delay, the range and steepness are forgotten over its square. */
  memory: 30,
};

const LEAST_RATE = 0.001;
/** Levels beyond these tell nothing more. */
const LEVELS = { least: -3.5, most: 3 };
/** A level within this of its peak has not come down yet. One that is this far below its aim has room. */
const ALIKE = 0.25;

/** A spell in which the gauge is over its maximum. */
export interface Breach {
  at: number;
  /** What was being used before it, and when that had last grown. */
  usedBefore: number;
  grewAt: number;
  /** When the rate was first cut by much, and when it came down to the trickle. */
  cutAt?: number;
  trickleAt?: number;
  /** The highest level, and the last time that the gauge was near that. */
  peak: number;
  peakedAt: number;
}

export interface Steering {
  at: number;
  /** Records a second. Missing until the budget has been used. */
  rate?: number;
  aim: number;
  level: number;
  /** The level smoothed for longer, and the lowest that this has lately been. The gauge's range is from there to 0. */
  slowLevel: number;
  lowestLevel: number;
  /** When the gauge was last high or forced a cut, and when it last proved steep. */
  pressedAt: number;
  steepAt: number;
  /** What was used when it was last idle. */
  idleRate: number;
  /** When the rate of before a breach was last returned to. */
  returnedAt: number;
  learnedDelayMs: number;
  /** How long the gauge took to answer a cut, the last time that growth took it over its maximum. */
  answeredMs: number;
  /** Records a second that are used: lately, at least since `grewAt`, and while the gauge was under its aim. */
  used: number;
  leastUsed: number;
  grewAt: number;
  goodRate: number;
  breach?: Breach;
}

export const hasRoom = ({ level, aim }: Steering): boolean => level < aim - ALIKE;

export const delayMs = ({ periodMs = 0, ageMs }: Gauge, { learnedDelayMs }: Steering): number =>
  Math.max(learnedDelayMs, GUARD.workersDelayMs + periodMs + ageMs);

const followedGrowth = ({ at, grewAt }: Breach, withinMs: number): boolean =>
  at - grewAt < GUARD.delayMargin * withinMs;

/** Whether the rate was cut long enough ago for the gauge to have answered, and it has not. */
export const isCutIneffective = ({ trickleAt = Infinity }: Breach, now: number, delay: number): boolean =>
  now - trickleAt > GUARD.patience * delay;

const safeRateBefore = (breach: Breach, delay: number): number =>
  breach.usedBefore / (followedGrowth(breach, delay) ? GUARD.headroom.most : 1);

/** The rate at which the gauge was last seen under its maximum. */
export const lastSafeRate = ({ rate, breach }: Steering, delay: number): number | undefined =>
  breach && rate !== undefined ? Math.max(rate, safeRateBefore(breach, delay)) : rate;

/** Moves `from` toward `to`, as a running mean does in `spans` times its own span. */
const smooth = (from: number, to: number, spans: number): number => to + (from - to) * Math.exp(-spans);

const start = (level: number, now: number): Steering => ({
  at: now,
  aim: 0,
  level,
  slowLevel: level,
  lowestLevel: Math.min(level, 0),
  pressedAt: 0,
  steepAt: 0,
  idleRate: 0,
  returnedAt: 0,
  learnedDelayMs: 0,
  answeredMs: 0,
  used: 0,
  leastUsed: 0,
  grewAt: now,
  goodRate: 0,
});

function followSteepness(last: Steering, worst: number, level: number, now: number) {
  const { idle, jump, aim, growth } = GUARD.steep;
  const hasJumped = last.level < Math.log(idle) && worst > Math.log(jump);
  const idleRate = hasJumped ? 0 : level < Math.log(idle) ? last.used : last.idleRate;
  const isSteep = last.level < Math.log(aim) && level >= Math.log(aim) && last.used < growth * idleRate;
  return { idleRate, steepAt: isSteep ? now : last.steepAt };
}

function followGauge(last: Steering, gauge: Gauge, worst: number, now: number, delay: number) {
  const elapsed = (now - last.at) / delay;
  const { noise, periodMs = Infinity } = gauge;
  const level = smooth(last.level, worst, elapsed / GUARD.smoothing.level);
  const slowLevel = smooth(last.slowLevel, level, elapsed / GUARD.smoothing.trend);
  const lowestLevel = Math.min(slowLevel, smooth(last.lowestLevel, 0, elapsed / GUARD.memory ** 2));
  const range = clamp(-lowestLevel, GUARD.narrowestRange, 1);
  // The worst of several readings already allows for some of their noise.
  const counted = Math.max(1, SHORTEST_VALIDITY_MS / periodMs);
  const { idleRate, steepAt } = followSteepness(last, worst, level, now);
  const aim = Math.min(
    -GUARD.margin.range * range - (GUARD.margin.noise * noise) / Math.sqrt(counted),
    smooth(Math.log(GUARD.steep.aim), 0, (now - steepAt) / delay / GUARD.memory ** 2),
  );
  const isPressed = level > Math.log(GUARD.headroom.highShare) || (last.rate ?? Infinity) < last.used;
  const pressedAt = isPressed ? now : last.pressedAt;
  return { level, slowLevel, lowestLevel, pressedAt, idleRate, steepAt, aim, range };
}

function followUsage(last: Steering, used: number, isGood: boolean, elapsed: number, now: number) {
  const hasGrown = used > GUARD.notableChange * last.leastUsed;
  const lately = last.used > 0 ? smooth(last.used, used, elapsed / GUARD.smoothing.usage) : used;
  const goodSpan = lately > last.goodRate ? GUARD.patience : GUARD.memory;
  return {
    used: lately,
    leastUsed: hasGrown ? used : Math.min(used, last.leastUsed),
    grewAt: hasGrown ? now : last.grewAt,
    goodRate: isGood ? smooth(last.goodRate, lately, elapsed / goodSpan) : last.goodRate || lately,
  };
}

/** The formula: the factor by which the rate changes. */
function rateFactor(last: Steering, next: Steering, range: number, noise: number, delay: number): number {
  const { aim, level, slowLevel } = next;
  const error = (aim - level) / range;
  const trendEffect = 1 - (GUARD.lookAhead * (level - slowLevel)) / range / error || 0;
  const { least, most } = GUARD.trendEffect;
  const foreseen = clamp(error * clamp(trendEffect, least, most), -GUARD.largestError, GUARD.largestError);
  const gain = foreseen < -(GUARD.clearExcess * noise) / range ? GUARD.gain.cutting : GUARD.gain.usually;
  const elapsed = Math.min((next.at - last.at) / delay, 1);
  return Math.exp(gain * foreseen * elapsed + GUARD.proportional * (last.level - level));
}

/** The rate after a change by `factor`, kept near what is used. */
function changeRate(steering: Steering, factor: number, reads: number, delay: number): number {
  const { at, rate = 0, level, slowLevel, aim, used, pressedAt, returnedAt, goodRate } = steering;
  const { least, most, span } = GUARD.headroom;
  // A rate that is far from used is not what moves the gauge.
  const isUnused = rate > most * Math.max(reads, used);
  // After a return, the gauge is expected to rise to where it was.
  const isReturning = at - returnedAt < GUARD.patience * delay;
  if (level < aim && (isUnused || isReturning)) return rate;
  const grownMost = Math.min(most * reads, least * used * Math.exp(((at - pressedAt) / delay / span) ** 2));
  // Workers that keep up may read more than the rate while the gauge has room.
  const provenRate = hasRoom(steering) && level <= slowLevel ? reads : 0;
  const changed =
    factor > 1
      ? Math.max(Math.min(factor * rate, grownMost), rate, provenRate)
      : factor * Math.min(rate, level > aim ? GUARD.cutFrom * Math.max(reads, used) : Infinity);
  return Math.max(changed, GUARD.trickle * goodRate, LEAST_RATE);
}

function followBreach(last: Steering, next: Steering, worst: number, delay: number): Steering {
  const { at, level, rate = 0 } = next;
  const begun = level > 0 ? { at, usedBefore: last.used, grewAt: next.grewAt, peak: worst, peakedAt: at } : undefined;
  const open: Breach | undefined = last.breach ?? begun;
  if (!open) return next;
  const breach = {
    ...open,
    cutAt: open.cutAt ?? (GUARD.notableChange * rate < open.usedBefore ? at : undefined),
    trickleAt: open.trickleAt ?? (rate <= Math.max(GUARD.trickle * next.goodRate, LEAST_RATE) ? at : undefined),
    peak: Math.max(open.peak, worst),
    peakedAt: worst > open.peak - ALIKE ? at : open.peakedAt,
  };
  if (level > 0) return { ...next, breach };

  const ended = { ...next, breach: undefined, rate: Math.max(rate, GUARD.restart * breach.usedBefore) };
  const answeredMs = breach.peakedAt - (breach.cutAt ?? at);
  if (answeredMs > 0 && followedGrowth(breach, Math.max(answeredMs, delay))) {
    // Once may be trouble of the gauge's own that came just after some growth.
    ended.learnedDelayMs = GUARD.delayMargin * Math.min(answeredMs, last.answeredMs);
    ended.answeredMs = answeredMs;
  }
  const knownDelay = Math.max(delay, ended.learnedDelayMs);
  const returned = Math.max(rate, safeRateBefore(breach, knownDelay));
  // A gauge that comes down slowly was working off a load that had been too high after all.
  if (!isCutIneffective(breach, at, knownDelay) || worst > next.aim - ALIKE) return ended;
  return {
    ...ended,
    rate: returned,
    used: returned,
    leastUsed: returned,
    grewAt: at,
    returnedAt: at,
    level: worst,
    slowLevel: worst,
  };
}

/** Records a second: what the budget's groups read, and what its workers may read before the guard has a rate. */
export interface Usage {
  reads: number;
  startRate: number;
}

/** `gauge` has just had a reading. */
export function steer(before: Steering | undefined, gauge: Gauge, max: number, usage: Usage, now: number): Steering {
  const { reads, startRate } = usage;
  const worst = clamp(Math.log(Math.max(0, worstValue(gauge)) / max), LEVELS.least, LEVELS.most);
  const known = before ?? start(worst, now);
  // An idle budget shows nothing of what the gauge can bear.
  const last = {
    ...known,
    rate: known.rate ?? (reads > 0 ? Math.max(GUARD.headroom.most * reads, startRate) : undefined),
  };
  const at = Math.max(now, last.at);
  const delay = delayMs(gauge, last);
  const elapsed = (at - last.at) / delay;
  const { range, ...levels } = followGauge(last, gauge, worst, at, delay);
  const seen: Steering = { ...last, ...levels, at };
  if (last.rate === undefined) return seen;

  const used = Math.min(reads, last.rate);
  const next: Steering = {
    ...seen,
    ...followUsage(last, used, seen.level < seen.aim, elapsed, at),
    learnedDelayMs: smooth(last.learnedDelayMs, 0, elapsed / GUARD.memory ** 2),
  };
  const rate = changeRate(next, rateFactor(last, next, range, gauge.noise, delay), reads, delay);
  return followBreach(last, { ...next, rate }, worst, delay);
}
