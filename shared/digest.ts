import { hash } from "node:crypto";

/** 72 bits of SHA-256: a short stand-in for long content. */
export const digest = (content: string | Uint8Array): string => hash("sha256", content, "base64url").slice(0, 12);
