import * as z from "zod";
import { safeParse } from "./compiled.ts";

const fieldErrorSchema = z.object({ field: z.string(), message: z.string() });
type FieldError = z.infer<typeof fieldErrorSchema>;

/** An error as `application/problem+json` (RFC 9457). */
export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(fieldErrorSchema).optional(),
});
export type ProblemDocument = z.infer<typeof problemSchema>;

type ProblemStatus = 400 | 403 | 404 | 405 | 409 | 413 | 500 | 502 | 503;

/** A fault whose message is meant for the caller. */
export class Problem extends Error {
  override readonly name = "Problem";
  readonly status: ProblemStatus;
  readonly errors: FieldError[] | undefined;

  constructor(status: ProblemStatus, detail: string, options: { errors?: FieldError[]; cause?: unknown } = {}) {
    super(detail, options);
    this.status = status;
    this.errors = options.errors;
  }
}

// One mistake repeated over 10,000 shards should not make a 1 MB answer.
const MAX_ERRORS = 10;
const MAX_FIELD_LENGTH = 300;

function invalidFields(all: FieldError[]): Problem {
  const errors = all.slice(0, MAX_ERRORS).map((error) => ({ ...error, field: error.field.slice(0, MAX_FIELD_LENGTH) }));
  return new Problem(400, errors.map(({ field, message }) => `${field}: ${message}`).join("; "), { errors });
}

export const invalidField = (field: string, message: string): Problem => invalidFields([{ field, message }]);

function toFieldErrors(issue: z.core.$ZodIssue): FieldError[] {
  const path = issue.path.map(String);
  return issue.code === "unrecognized_keys"
    ? issue.keys.map((key) => ({ field: [...path, key].join("."), message: "is not a known field" }))
    : [{ field: path.join(".") || "body", message: issue.message }];
}

/** The validated value, or a 400 that names each field at fault. */
export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = safeParse(schema, input);
  if (!result.success) throw invalidFields(result.error.issues.flatMap(toFieldErrors));
  return result.data;
}
