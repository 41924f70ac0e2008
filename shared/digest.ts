import { hash } from "node:crypto";
import type { Draw } from "./clock.ts";

/** 72 bits of SHA-256: a short stand-in for long content. */
export const digest = (content: string | Uint8Array): string => hash("sha256", content, "base64url").slice(0, 12);

/** Eight hexadecimal digits. They tell things apart, and guard no secret. */
export const randomId = (random: Draw): string =>
  Math.floor(random() * 2 ** 32)
    .toString(16)
    .padStart(8, "0");
