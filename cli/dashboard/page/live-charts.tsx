import type { ComponentProps } from "preact";
import { MISSED_BATCHES } from "../../../shared/series/batches.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { Charts } from "../parts/charts.tsx";
import { duration } from "../parts/format.ts";
import { Badge } from "../parts/layout.tsx";

/**
 * Charts that end now. After a silence, their time axis runs on past the last point, or a stopped group would look
 * healthy.
 */
export function LiveCharts({ now, ...charts }: ComponentProps<typeof Charts> & { now: number }) {
  const { points, lagPoints = [] } = charts;
  const first = points[0] ?? lagPoints[0];
  if (!first) return <p class="card empty">No batch has been reported yet.</p>;
  const lastAt = Math.max(points.at(-1)?.at ?? 0, lagPoints.at(-1)?.at ?? 0);
  const quietMs = now - lastAt;
  const isQuiet = quietMs > Math.max(MINUTE_MS, MISSED_BATCHES * (points.at(-1)?.intervalMs ?? 0));
  const blankMs = isQuiet ? Math.min(quietMs, Math.max(MINUTE_MS, lastAt - first.at)) : 0;
  return (
    <>
      {isQuiet && <Badge tone="info">Nothing new for {duration(quietMs)}</Badge>}
      <Charts span={{ from: first.at, to: lastAt + blankMs }} {...charts} />
    </>
  );
}
