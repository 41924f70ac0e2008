// Says when a worker makes a heartbeat, and when the reports that it holds are posted.
import type { Limits } from "../shared/contract/limits.ts";
import { isNews } from "../shared/contract/news.ts";
import { type Entry, type ReportedShard, toReport } from "./outbox.ts";

/** How long after a batch a heartbeat is due. Sooner, it could come between two batches and make the worker look idle. */
const INTERVALS_AFTER_BATCH = 1.5;

/** All about the shards that is news when it changes. */
const fingerprintShards = (shards: ReportedShard[]): string =>
  shards.map(({ id, state, failing }) => `${id}\t${state}\t${failing && `at ${failing.position}`}`).join("\n");

export class ReportSchedule {
  #lastRequest = { sentAt: 0, shards: "" };
  #lastReport = { madeAt: 0, completedAt: 0, isBatch: false };
  /** The held reports that are not yet compared with the limits. */
  #unjudged: ReturnType<typeof toReport>[] = [];
  #hasClockStepped = false;

  heartbeatAt({ maxRecords, batchIntervalMs }: Limits): number {
    const { madeAt, isBatch } = this.#lastReport;
    const expectsBatch = isBatch && maxRecords > 0;
    return madeAt + batchIntervalMs * (expectsBatch ? INTERVALS_AFTER_BATCH : 1);
  }

  isPostDue(limits: Limits, shards: ReportedShard[], heldReports: number): boolean {
    if (this.#hasClockStepped || fingerprintShards(shards) !== this.#lastRequest.shards) return true;
    const reports = this.#unjudged.splice(0);
    if (reports.length === 0) return false;
    const { forMs = 0, maxReports = 0 } = limits.hold ?? {};
    const isHoldOver = this.#lastReport.madeAt >= this.#lastRequest.sentAt + forMs || heldReports >= maxReports;
    return isHoldOver || reports.some((report) => isNews(limits, report));
  }

  noteReport(entry: Entry, now: number): void {
    this.#unjudged.push(toReport(entry));
    // The service does not count a report that is dated before the last, until later ones confirm the new time.
    this.#hasClockStepped ||= entry.completedAt < this.#lastReport.completedAt;
    this.#lastReport = { madeAt: now, completedAt: entry.completedAt, isBatch: entry.batch !== undefined };
  }

  noteClockStep(): void {
    this.#hasClockStepped = true;
  }

  /** A request is leaving with all the held reports. */
  noteRequest(): void {
    [this.#unjudged, this.#hasClockStepped] = [[], false];
  }

  /** The service has answered the request that was sent at `sentAt` and named `shards`. */
  noteAnswer(sentAt: number, shards: ReportedShard[]): void {
    this.#lastRequest = { sentAt, shards: fingerprintShards(shards) };
  }
}
