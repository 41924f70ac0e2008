// JSON Merge Patch (RFC 7396), to the number of levels that a schema has. The schema refuses anything deeper.
import type * as z from "zod";

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function applyMergePatch(
  target: unknown,
  patch: unknown,
  schema: z.ZodObject | undefined,
  levels: number,
): unknown {
  if (levels === 0 || !isObject(patch)) return patch;
  const fields = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [field, value] of Object.entries(patch)) {
    // A misspelt field is kept even if its value is null, so that the schema refuses it.
    if (value === null && (!schema || Object.hasOwn(schema.shape, field))) fields.delete(field);
    else fields.set(field, applyMergePatch(fields.get(field), value, undefined, levels - 1));
  }
  return Object.fromEntries(fields);
}
