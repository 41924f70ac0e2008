import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import { Problem } from "../contract/problem.ts";
import { decode, FORMAT_VERSION } from "./codec.ts";
import { type Key, TTL_ATTRIBUTE } from "./layout.ts";

export type Item = Record<string, AttributeValue>;

export const VERSION: AttributeValue = { N: String(FORMAT_VERSION) };

export const keyAttributes = ({ pk, sk }: Key): Item => ({ pk: { S: pk }, sk: { S: sk } });
export const keyOf = (item: Item): Key => ({ pk: item.pk?.S ?? "", sk: item.sk?.S ?? "" });

/** DynamoDB counts expiry in seconds. */
export const expiry = (atMs: number): AttributeValue => ({ N: String(Math.ceil(atMs / 1000)) });

export function newItem(key: Key, data: Uint8Array, expiresAt?: number): Item {
  const item = Object.assign(keyAttributes(key), { v: VERSION, data: { B: data } });
  return expiresAt === undefined ? item : Object.assign(item, { [TTL_ATTRIBUTE]: expiry(expiresAt) });
}

/** DynamoDB goes on serving an expired item for days, until it gets round to deleting it. */
const isExpired = (item: Item, now: number): boolean => Number(item[TTL_ATTRIBUTE]?.N) * 1000 <= now;

export function checkFormat(item: Item): void {
  if (item.v?.N === VERSION.N) return;
  throw new Problem(500, `An item has format ${item.v?.N}, which this release cannot read. Deploy a later one.`);
}

/** The bytes in an item, unless it is missing or expired. */
export function dataOf(item: Item | undefined, now: number): Uint8Array | undefined {
  if (!item || isExpired(item, now)) return undefined;
  checkFormat(item);
  return item.data?.B;
}

export function contentOf<T>(item: Item | undefined, now: number): T | undefined {
  const data = dataOf(item, now);
  return data && decode<T>(data);
}
