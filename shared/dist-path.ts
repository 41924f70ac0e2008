import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** A path among the built files, whether this runs from the source or from the installed package. */
export const distPath = (...parts: string[]): string =>
  join(dirname(createRequire(import.meta.url).resolve("headgate/package.json")), "dist", ...parts);
