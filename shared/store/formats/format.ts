// How a stored value is declared, and how one from an earlier format is upgraded.
//
// A value is stored as `[format, content]`. Reading it runs its upgrade steps from that format on, and then checks the
// result against its schema. The next write stores it in the present format, so the table never needs a migration.
import * as z from "zod";
import { safeParse } from "../../contract/compiled.ts";
import { Problem } from "../../contract/problem.ts";
import { compress, decompress } from "../codec.ts";

export const FORMAT_VERSION = 3;

/**
 * A schema for each field of `T`, optional ones too. Declaring the fields with `satisfies Fields<T>` makes it a compile
 * error to change `T` without deciding how the change is stored.
 */
export type Fields<T> = { [Field in keyof Required<T>]: z.ZodType<T[Field]> };

interface Declaration<Value> {
  /** Checks the content of the present format, and turns it into the value. */
  schema: z.ZodType<Value>;
  /** The reverse. Without it, the value is stored as it is. */
  pack?: (value: Value) => unknown;
  /**
   * The step under `n` turns content of format `n` into that of format `n + 1`. It is left out if they are the same.
   */
  upgrades?: Record<number, (content: unknown) => unknown>;
}

export interface StoredType<Value> {
  stringify(value: Value): string;
  parse(json: string): Value;
  /** The same two, with compression. */
  encode(value: Value): Buffer;
  decode(bytes: Uint8Array, maxBytes?: number): Value;
}

export function assertReadable(format: number): void {
  if (format >= 1 && format <= FORMAT_VERSION) return;
  throw new Problem(500, `An item has format ${format}, which this release cannot read. Deploy a later one.`);
}

/** Format 1 stored the content alone, and none of its values is a list that starts with a number. */
const unwrap = (stored: unknown): [format: number, content: unknown] =>
  Array.isArray(stored) && typeof stored[0] === "number" ? [stored[0], stored[1]] : [1, stored];

export function storedType<Value>({ schema, pack, upgrades = {} }: Declaration<Value>): StoredType<Value> {
  const stringify = (value: Value) => JSON.stringify([FORMAT_VERSION, pack ? pack(value) : value]);

  function parse(json: string): Value {
    let [format, content] = unwrap(JSON.parse(json));
    assertReadable(format);
    for (; format < FORMAT_VERSION; format++) content = upgrades[format]?.(content) ?? content;
    const result = safeParse(schema, content);
    if (!result.success) throw result.error;
    return result.data;
  }

  return {
    stringify,
    parse,
    encode: (value) => compress(stringify(value)),
    decode: (bytes, maxBytes) => parse(decompress(bytes, maxBytes)),
  };
}

export const number = z.number();
export const optionalNumber = number.optional();
export const optionalFlag = z.literal(true).optional();
