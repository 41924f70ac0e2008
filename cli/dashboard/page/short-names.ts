// Names that share a long beginning, as a Flink job's stages do, would all look the same once they were cut to fit.
import { maxBy } from "../../../shared/numbers.ts";

/** A card shows about this many characters. */
const ROOM = 36;

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Each name that is too long begins at the word in which it first differs from the name that is most like it. */
export const shortNames = (names: readonly string[]): string[] =>
  names.map((name, index) => {
    const shared = maxBy(names.toSpliced(index, 1), (other) => sharedLength(name, other));
    if (name.length <= ROOM || shared < ROOM / 2) return name;
    const wordStart = name.slice(0, shared).search(/[\p{L}\p{N}]*$/u);
    return `…${name.slice(Math.min(Math.max(wordStart, shared - ROOM / 2), name.length - ROOM / 2))}`;
  });
