// The steps of a Kalman filter with two state variables and one measurement. With x the mean and P the covariance:
//
//   predict   x = x          P = P + Q            Q is the process noise: the state is a random walk
//   update    x = x + K y    P = P - K H P        y is the innovation, and H how the measurement depends on the state
//             K = P H' / S   S = H P H' + R       K is the gain, and R the measurement noise

export type Vector = [number, number];
export type Matrix = [Vector, Vector];

export interface Gaussian {
  mean: Vector;
  covariance: Matrix;
}

const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1];
const multiply = (rows: Matrix, by: Vector): Vector => [dot(rows[0], by), dot(rows[1], by)];

/** `a + factor * b` */
const addScaled = (a: Vector, factor: number, b: Vector): Vector => [a[0] + factor * b[0], a[1] + factor * b[1]];

/** `matrix + factor * v v'` */
const addOuter = (matrix: Matrix, factor: number, v: Vector): Matrix => [
  addScaled(matrix[0], factor * v[0], v),
  addScaled(matrix[1], factor * v[1], v),
];

/** The point that is `share` of the way from `a` to `b`. */
const between = (a: Vector, b: Vector, share: number): Vector => addScaled(a, share, addScaled(b, -1, a));

/** The covariance of independent errors with these standard deviations. */
export const independentErrors = (deviations: Vector): Matrix => [
  [deviations[0] ** 2, 0],
  [0, deviations[1] ** 2],
];

/** `H P H'`: the variance of the sum of the state variables, each times its weight. */
export const projectVariance = ({ covariance }: Gaussian, weights: Vector): number =>
  Math.max(0, dot(multiply(covariance, weights), weights));

/** The same belief in other variables, each a weighted sum of the present ones. */
export const transform = ({ mean, covariance }: Gaussian, weights: Matrix): Gaussian => ({
  mean: multiply(weights, mean),
  covariance: [
    multiply(weights, multiply(covariance, weights[0])),
    multiply(weights, multiply(covariance, weights[1])),
  ],
});

/** Adds independent process noise with these standard deviations. */
export function predict({ mean, covariance }: Gaussian, deviations: Vector): Gaussian {
  const noise = independentErrors(deviations);
  return { mean, covariance: [addScaled(covariance[0], 1, noise[0]), addScaled(covariance[1], 1, noise[1])] };
}

/** Adds process noise that moves both variables by the same amount. */
export const predictTogether = ({ mean, covariance }: Gaussian, deviation: number): Gaussian => ({
  mean,
  covariance: addOuter(covariance, deviation ** 2, [1, 1]),
});

/** Shares the innovation among the state variables and noise, by how uncertain each is. */
export function update(prior: Gaussian, weights: Vector, innovation: number, noiseVariance: number): Gaussian {
  const crossCovariance = multiply(prior.covariance, weights);
  const variance = projectVariance(prior, weights) + noiseVariance;
  return {
    mean: addScaled(prior.mean, innovation / variance, crossCovariance),
    covariance: addOuter(prior.covariance, -1 / variance, crossCovariance),
  };
}

/** The Gaussian with the mean and covariance of a mixture: `b` with the probability `chance`, and otherwise `a`. */
export function mix(a: Gaussian, b: Gaussian, chance: number): Gaussian {
  const within: Matrix = [
    between(a.covariance[0], b.covariance[0], chance),
    between(a.covariance[1], b.covariance[1], chance),
  ];
  return {
    mean: between(a.mean, b.mean, chance),
    covariance: addOuter(within, chance * (1 - chance), addScaled(b.mean, -1, a.mean)),
  };
}
