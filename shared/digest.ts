import { hash } from "node:crypto";

/** 72 bits of SHA-256: a short stand-in for a long text. */
export const digest = (text: string): string => hash("sha256", text, "base64url").slice(0, 12);
