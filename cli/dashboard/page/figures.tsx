import type { Figures, Status, WorkerStatus } from "../../../shared/contract/status.ts";
import { type Limiter, parseLimiter } from "../../../shared/control/limiter.ts";
import { groupBy } from "../../../shared/lists.ts";
import { amount, duration, exact, percent, rate } from "../parts/format.ts";
import { Tile } from "../parts/layout.tsx";

export const TREND_ARROWS = { growing: "↗", steady: "", falling: "↘" };

/** The lag as a duration if that is known, and otherwise in records. */
export const lagText = ({ lagMs, lagRecords }: Pick<Figures, "lagMs" | "lagRecords">): string =>
  lagMs === null && lagRecords !== null ? `${amount(lagRecords)} records` : duration(lagMs);

/** The other limiters are policy fields, budgets or guards, whose own names say enough. */
const LIMITER_PHRASES = new Map<Limiter | undefined, string>([
  ["estimate", "measured capacity"],
  ["initialRate", "initialRate, until there is an estimate"],
  ["minRate", "the floor minRate"],
  ["kinesis", "the Kinesis read quota"],
  ["sink", "what the sink can take"],
  ["paused", "the pause"],
]);

export const limiterPhrase = (limitedBy: string): string =>
  LIMITER_PHRASES.get(parseLimiter(limitedBy)) ?? limitedBy.replace(":", " ");

const isReporting = ({ state }: WorkerStatus): boolean => state === "active" || state === "paused";

function describeLimiters(workers: WorkerStatus[]): string {
  const active = workers.filter(isReporting);
  const byLimiter = [...groupBy(active, ({ limitedBy }) => limitedBy ?? "estimate")];
  const phrases = byLimiter
    .sort(([, a], [, b]) => b.length - a.length)
    .map(
      ([limitedBy, limited]) => limiterPhrase(limitedBy) + (byLimiter.length > 1 ? ` (${exact(limited.length)})` : ""),
    );
  return phrases.length > 0 ? `Set by ${phrases.join(", ")}` : "No worker is reporting";
}

function catchUpText({ catchUpMs, lagTrend }: Figures): string {
  if (catchUpMs === null) return lagTrend ? "Not at this rate" : "–";
  return catchUpMs === 0 ? "Caught up" : `In ${duration(catchUpMs)}`;
}

/** Each part that is known, on a line of its own. */
const lines = (...parts: (string | false | null)[]) =>
  parts.filter(Boolean).map((part) => (
    <span key={part} class="line">
      {part}
    </span>
  ));

function describeNeed(active: number, needed: number | null): string {
  if (needed === null) return "";
  return needed === active ? "As many as it needs" : `It needs ${exact(needed)}`;
}

function LimitAndWorkers({ status: { figures, workers } }: { status: Status }) {
  const active = workers.filter(isReporting).length;
  return (
    <>
      <Tile label="Limit" value={rate(figures.rate)}>
        {lines(describeLimiters(workers), figures.sinkRate !== null && `The sink takes ${rate(figures.sinkRate)}`)}
      </Tile>
      <Tile label="Workers" value={exact(active)}>
        {describeNeed(active, figures.workersNeeded)}
      </Tile>
    </>
  );
}

export function KeyFigures({ status, isContinuous }: { status: Status; isContinuous: boolean }) {
  const { figures } = status;
  const { lagMs, lagRecords, lagTrend, expiresInMs, arrivalRate, capacity, backpressureLevel } = figures;
  return (
    <dl class="card tiles">
      <Tile label="Lag" value={`${lagText(figures)} ${lagTrend ? TREND_ARROWS[lagTrend] : ""}`}>
        {lines(lagMs !== null && lagRecords !== null && `${amount(lagRecords)} records`, lagTrend)}
      </Tile>
      <Tile label="Catching up" value={catchUpText(figures)}>
        {expiresInMs !== null &&
          (expiresInMs > 0 ? `Unread records expire in ${duration(expiresInMs)}` : "Unread records are expiring")}
      </Tile>
      <Tile label="Input" value={rate(figures.readRate)}>
        {lines(
          arrivalRate !== null && `${rate(arrivalRate)} arriving`,
          capacity !== null && `${rate(capacity)} capacity`,
        )}
      </Tile>
      {!isContinuous && <LimitAndWorkers status={status} />}
      <Tile label="Backpressure" value={backpressureLevel ?? "–"}>
        {figures.backpressure !== null && `Held back ${percent(figures.backpressure)} of the time`}
      </Tile>
    </dl>
  );
}
