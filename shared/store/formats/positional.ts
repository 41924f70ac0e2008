// An object stored as a list, without its field names. The order of its fields is then part of the format.
import * as z from "zod";
import type { Fields } from "./format.ts";

export function positional<Value extends object>(fields: Fields<Value>) {
  const names = Object.keys(fields) as (keyof Value & string)[];
  function toObject(list: unknown[]): unknown {
    const object: Record<string, unknown> = {};
    // JSON has turned each missing field into null.
    for (const [index, name] of names.entries()) object[name] = list[index] ?? undefined;
    return object;
  }
  return {
    schema: z
      .custom<unknown[]>(Array.isArray)
      .transform(toObject)
      .pipe(z.object(fields) as z.ZodType<Value>),
    pack: (value: { [Field in keyof Value]: unknown }): unknown[] => names.map((name) => value[name]),
  };
}
