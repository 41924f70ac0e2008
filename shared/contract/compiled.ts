import * as z from "zod";

/** Compiling a schema takes about as long as this many parses, so a cold start is spared it. */
const USES_BEFORE_COMPILING = 50;

const known = new WeakMap<z.ZodType, { uses: number; compiled?: z.ZodType }>();

/** As `schema.safeParse`. A schema that is used often is compiled, which makes it several times as fast. */
export function safeParse<Schema extends z.ZodType>(schema: Schema, input: unknown) {
  const entry = known.get(schema) ?? { uses: 0 };
  if (entry.uses === 0) known.set(schema, entry);
  if (++entry.uses === USES_BEFORE_COMPILING) entry.compiled = z.compile(schema);
  const compiled = entry.compiled as Schema | undefined;
  return compiled ? compiled.safeParse(input) : schema.safeParse(input, { jitless: true });
}
