// Sends a group's notices at least once, and nearly always only once. They are stored before they are sent, and
// removed after. Both writes are conditional, so only one of two overlapping runs sends, and a crash loses nothing.
import { isDeepStrictEqual } from "node:util";
import type { GroupRef } from "../../contract/values.ts";
import { replaceWatch, type StoredWatch } from "../../store/watches.ts";
import { MINUTE_MS } from "../../time.ts";
import type { Notice, Watch } from "../../watch/changes.ts";
import type { Service } from "../service.ts";

/** Resolves once the notice is safely with whoever delivers it. */
export type Publish = (notice: Notice) => Promise<unknown>;

/** How long other runs leave the sending to the run that began it. After that, the run is taken to have died. */
const SENDING_MS = 1.5 * MINUTE_MS;
/** Enough for hours of changes. Dropping older notices loses little, since each one names what is still open. */
const MAX_UNSENT = 50;
/** After this many failures in a row, a run stops trying, so that it still reaches its last group in time. */
const MAX_FAILURES = 5;

export function createOutbox({ table, now, log }: Service, publish: Publish) {
  let failures = 0;

  /** Returns the notices that were not sent. */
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

  /** Stores `next` in place of `stored`, and sends its notices. False if some are still to be sent. */
  return async function storeAndSend(ref: GroupRef, stored: StoredWatch, next: Watch): Promise<boolean> {
    const last = stored.watch;
    if (last.sender && last.sender.until > now()) return true;
    const outbox = next.outbox.slice(-MAX_UNSENT);
    const sends = outbox.length > 0 && failures < MAX_FAILURES;
    const watch: Watch = { open: next.open, outbox, ...(next.lastSeen && { lastSeen: next.lastSeen }) };
    if (!sends) {
      if (!isDeepStrictEqual(watch, last)) await replaceWatch(table, ref, stored, watch);
      return outbox.length === 0;
    }
    const sender = { id: table.newId(), until: now() + SENDING_MS };
    const taken = await replaceWatch(table, ref, stored, { ...watch, sender });
    if (!taken) return true;
    const left = await send(outbox);
    await replaceWatch(table, ref, taken, { ...watch, outbox: left });
    return left.length === 0;
  };
}
