// What the terminal and the dashboard show in the same way. This runs in the browser too, so it imports nothing of Node.
import type { Health, Status } from "../shared/contract/status.ts";
import type { Incident } from "../shared/contract/timeline.ts";
import { flattenFields } from "../shared/fields.ts";
import { duration, exactDuration, plural, utcTime } from "../shared/format.ts";

export const HEALTH_WORST_FIRST: readonly Health[] = ["critical", "warning", "unknown", "ok"];

/** Sorts the worst health first. */
export const compareHealth = (a: { health: Health }, b: { health: Health }): number =>
  HEALTH_WORST_FIRST.indexOf(a.health) - HEALTH_WORST_FIRST.indexOf(b.health);

/** When the group's mute ends, or undefined if it is not muted now. */
export const muteEnd = ({ mutedUntil, judgedAt }: Pick<Status, "mutedUntil" | "judgedAt">): number | undefined =>
  mutedUntil !== null && mutedUntil > judgedAt ? mutedUntil : undefined;

export function describePeak({ lagRecords, lagMs }: NonNullable<Incident["peak"]>): string {
  const parts = [lagRecords === null ? [] : plural(lagRecords, "record"), lagMs === null ? [] : duration(lagMs)];
  return `Lag peaked at ${parts.flat().join(", or ")}.`;
}

const TIME_FIELDS = /(^|\.)(mutedUntil|from|until)$/;

/** The value of a policy's field, for people. `formatTime` writes a time, by default in UTC. */
export function settingText(field: string, value: unknown, formatTime: (at: number) => string = utcTime): string {
  if (value === null || value === undefined) return "not set";
  if (typeof value === "object") {
    return flattenFields(value)
      .map(([name, part]) => `${name} ${settingText(name, part, formatTime)}`)
      .join(", ");
  }
  if (typeof value !== "number") return String(value);
  if (TIME_FIELDS.test(field)) return formatTime(value);
  return field.endsWith("Ms") ? exactDuration(value) : String(value);
}
