// Sends a group's notices at least once, and nearly always only once. They are stored before they are sent and
// removed after, by conditional writes, so that of two runs that overlap one sends and a run that dies loses nothing.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { GroupRef } from "../contract/values.ts";
import type { Service } from "../service/service.ts";
import type { Item } from "../store/item.ts";
import { replaceWatch, watchOf } from "../store/watches.ts";
import { MINUTE_MS } from "../time.ts";
import type { Watch } from "./changes.ts";
import type { Notice } from "./notice.ts";

/** Resolves once the notice is safely with whoever delivers it. */
export type Publish = (notice: Notice) => Promise<unknown>;

/** Far longer than sending takes. After it, a run is taken to have died. */
const SENDING_MS = 1.5 * MINUTE_MS;
/** Hours of a group's changes. The bound keeps its item small, and each notice also names what is still open. */
const MAX_UNSENT = 50;
/** After this many failures in a row, a run stops trying, so that it still reaches its last group in time. */
const MAX_FAILURES = 5;

export function createOutbox({ table, now, log }: Service, publish: Publish) {
  let failures = 0;

  /** Those that are left. */
  async function send(notices: Notice[]): Promise<Notice[]> {
    for (const [index, notice] of notices.entries()) {
      try {
        await publish(notice);
        failures = 0;
      } catch (error) {
        failures++;
        log({ level: "error", message: "A notice was not sent", subject: notice.subject, cause: String(error) });
        return notices.slice(index);
      }
    }
    return [];
  }

  /** Stores `next` in place of the watch in `item`, and sends its notices. False if some are still to be sent. */
  return async function settle(ref: GroupRef, item: Item, next: Watch): Promise<boolean> {
    const last = watchOf(item);
    if (last.sender && last.sender.until > now()) return true;
    const outbox = next.outbox.slice(-MAX_UNSENT);
    const sends = outbox.length > 0 && failures < MAX_FAILURES;
    const watch: Watch = { open: next.open, outbox, ...(next.lastSeen && { lastSeen: next.lastSeen }) };
    if (!sends) {
      if (!isDeepStrictEqual(watch, last)) await replaceWatch(table, ref, item, watch);
      return outbox.length === 0;
    }
    const sender = { id: randomUUID(), until: now() + SENDING_MS };
    const claimed = await replaceWatch(table, ref, item, { ...watch, sender });
    if (!claimed) return true;
    const left = await send(outbox);
    await replaceWatch(table, ref, claimed, { ...watch, outbox: left });
    return left.length === 0;
  };
}
