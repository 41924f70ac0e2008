// A Kalman filter's steps, on four numbers whose errors are taken to be jointly normal.

export type Vector = [number, number, number, number];

export interface Belief {
  mean: Vector;
  covariance: [Vector, Vector, Vector, Vector];
}

type Index = 0 | 1 | 2 | 3;

const each = <T>(pick: (at: Index) => T): [T, T, T, T] => [pick(0), pick(1), pick(2), pick(3)];
const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
const plus = (a: Vector, times: number, b: Vector): Vector => [
  a[0] + times * b[0],
  a[1] + times * b[1],
  a[2] + times * b[2],
  a[3] + times * b[3],
];
const put = (a: Vector, index: Index, value: number): Vector => {
  const copy: Vector = [a[0], a[1], a[2], a[3]];
  copy[index] = value;
  return copy;
};

/** How each number's error goes with that of a quantity which depends on them by `slopes`. */
const linksTo = ({ covariance: rows }: Belief, slopes: Vector): Vector => [
  dot(rows[0], slopes),
  dot(rows[1], slopes),
  dot(rows[2], slopes),
  dot(rows[3], slopes),
];

export const varianceOf = (belief: Belief, slopes: Vector): number => Math.max(0, dot(linksTo(belief, slopes), slopes));

/** Numbers whose errors have these standard deviations, and nothing to do with each other. */
export const independent = (mean: Vector, deviations: Vector): Belief => ({
  mean,
  covariance: each((at) => put([0, 0, 0, 0], at, deviations[at] ** 2)),
});

/** Less sure of each number, by an independent standard deviation. */
export const loosened = ({ mean, covariance }: Belief, deviations: Vector): Belief => ({
  mean,
  covariance: each((at) => put(covariance[at], at, covariance[at][at] + deviations[at] ** 2)),
});

/** With the number at `index` replaced by `value`, which depends on the present numbers by `slopes`. */
export function replaced(belief: Belief, index: Index, value: number, slopes: Vector): Belief {
  const links = put(linksTo(belief, slopes), index, varianceOf(belief, slopes));
  return {
    mean: put(belief.mean, index, value),
    covariance: each((at) => (at === index ? links : put(belief.covariance[at], index, links[at]))),
  };
}

/** After a measurement that was off by `error`, which is shared among the numbers by how uncertain each is. */
export function corrected(belief: Belief, slopes: Vector, error: number, noiseVariance: number): Belief {
  const links = linksTo(belief, slopes);
  const variance = varianceOf(belief, slopes) + noiseVariance;
  return {
    mean: plus(belief.mean, error / variance, links),
    covariance: each((at) => plus(belief.covariance[at], -links[at] / variance, links)),
  };
}

/** One belief that stands for `a` and, with the probability `share`, for `b`. */
export function blended(a: Belief, b: Belief, share: number): Belief {
  const gaps = plus(b.mean, -1, a.mean);
  const row = (at: Index) => plus(a.covariance[at], share, plus(b.covariance[at], -1, a.covariance[at]));
  return {
    mean: plus(a.mean, share, gaps),
    covariance: each((at) => plus(row(at), share * (1 - share) * gaps[at], gaps)),
  };
}
