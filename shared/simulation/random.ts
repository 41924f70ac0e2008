/** Draws that the seed alone decides, so that any run can be replayed. */
export interface Random {
  /** Strictly between 0 and 1. */
  uniform(): number;
  normal(): number;
  between(least: number, most: number): number;
  /** As likely to fall in one decade as in another. */
  logBetween(least: number, most: number): number;
  chance(probability: number): boolean;
  pick<T>(choices: readonly [T, ...T[]]): T;
}

/** MurmurHash3's finalizer: each bit of the input changes half the bits of the output. */
function scramble(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** The same seed with another `stream` gives unrelated draws. */
export function seededRandom(seed: number, stream = 0): Random {
  const key = scramble(scramble(seed + 1) + stream);
  let drawn = 0;
  const uniform = () => (scramble(key + scramble(++drawn)) + 0.5) / 2 ** 32;
  const between = (least: number, most: number) => least + (most - least) * uniform();
  return {
    uniform,
    between,
    normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.sin(between(0, 2 * Math.PI)),
    logBetween: (least, most) => least * (most / least) ** uniform(),
    chance: (probability) => uniform() < probability,
    pick: (choices) => choices[Math.floor(uniform() * choices.length)] ?? choices[0],
  };
}
