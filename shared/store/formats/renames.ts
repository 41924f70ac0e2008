// For upgrade steps: fields that a format stored under other names.
import * as z from "zod";

const anyObject = z.looseObject({});

/** `content` with each field of `names` under its new name. */
export const renameFields = (content: unknown, names: Record<string, string>): Record<string, unknown> =>
  Object.fromEntries(Object.entries(anyObject.parse(content)).map(([name, value]) => [names[name] ?? name, value]));

export const upgradeFormat2Minutes = (columns: unknown) => renameFields(columns, { heldMs: "backpressuredMs" });
