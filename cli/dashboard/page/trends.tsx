// A group's charts with their controls, and the incidents of the same time.
import { useMemo, useState } from "preact/hooks";
import type { Status } from "../../../shared/contract/status.ts";
import type { Timeline } from "../../../shared/contract/timeline.ts";
import type { GroupRef } from "../../../shared/contract/values.ts";
import { DAY_MS, SECOND_MS } from "../../../shared/time.ts";
import { choose, useAddress } from "../parts/address.ts";
import { Charts } from "../parts/charts.tsx";
import { Badge, Section } from "../parts/layout.tsx";
import type { Mark } from "../parts/plot.ts";
import { asMinutes, breakAtGaps } from "../parts/points.ts";
import { getTimeline } from "./api.ts";
import { BatchCharts } from "./batch-charts.tsx";
import { blamedWorker } from "./blame.ts";
import { Loaded } from "./frame.tsx";
import { Incidents, MarkKeys, timelineMarks } from "./incidents.tsx";
import { LiveCharts } from "./live-charts.tsx";
import { isContinuous, MAX_COMBINED_WORKERS, openingView, recentWorkers } from "./opening-view.ts";
import { usePoll } from "./poll.ts";
import {
  BY_BATCH,
  BY_MINUTE,
  type Range,
  rangeChoices,
  readRange,
  TIMELINE_POINTS,
  workerChoices,
  zoom,
} from "./range.ts";
import { RangeChoice, SpanChoice } from "./range-choice.tsx";
import { rankWorkers, WorkerChoice } from "./workers.tsx";

const TIMELINE_REFRESH_MS = 30 * SECOND_MS;

/** The charts by batch and by minute need no points from the timeline, only its last day's incidents. */
function timelineQuery(range: Range, now: number) {
  if (range.kind === "fixed") return { ...range.span, points: TIMELINE_POINTS };
  if (range.kind === "recent") return { from: now - range.lengthMs, points: TIMELINE_POINTS };
  return { from: now - DAY_MS, points: 1 };
}

function TimelineCharts({ timeline, ...rest }: { timeline: Timeline; marks: Mark[]; isContinuous: boolean }) {
  const points = useMemo(() => breakAtGaps(timeline.series), [timeline]);
  if (points.length === 0) return <p class="card empty">No reports in this range. The timeline keeps 14 days.</p>;
  return <Charts points={points} span={timeline} onZoom={zoom} {...rest} />;
}

/** What the address asks for, and failing that what suits the group. `mistake` says what in it could not be followed. */
function useView(status: Status) {
  const [opening] = useState(() => openingView(status));
  const { choices } = useAddress();
  const asked = readRange(choices);
  const wanted = asked ?? opening.range;
  const range = wanted === BY_BATCH && (isContinuous(status) || status.workers.length === 0) ? BY_MINUTE : wanted;
  const name = asked ? choices.get("worker") : opening.worker;
  const named = status.workers.find(({ worker }) => worker === name);
  const recent = recentWorkers(status.workers);
  // A group too large to combine shows its worst worker, and stays with it although another becomes worse.
  const worst = useMemo(() => rankWorkers(recent, blamedWorker(status))[0]?.worker, [recent.length]);
  const standIn =
    recent.length > MAX_COMBINED_WORKERS ? (recent.find(({ worker }) => worker === worst) ?? recent[0]) : undefined;
  const mistake =
    asked === null ? "The link's range is not valid." : name && !named && `There is no worker "${name}" now.`;
  return { range, recent, chosen: range === BY_BATCH ? (named ?? standIn) : undefined, mistake };
}

export function Trends({ status, ...ref }: GroupRef & { status: Status }) {
  const { series, workers, judgedAt } = status;
  const { range, recent, chosen, mistake } = useView(status);
  const timeline = usePoll(
    (signal) => getTimeline(ref, signal, timelineQuery(range, judgedAt)),
    TIMELINE_REFRESH_MS,
    JSON.stringify(timelineQuery(range, 0)),
  );
  const marks = useMemo(() => timelineMarks(timeline.data), [timeline.data]);
  const common = { marks, isContinuous: isContinuous(status) };
  const isLive = range === BY_BATCH || range === BY_MINUTE;

  const chooseWorker = (name: string) =>
    choose(name || recent.length <= MAX_COMBINED_WORKERS ? workerChoices(name) : rangeChoices(BY_MINUTE));
  const controls = (
    <>
      {workers.length > 1 && !common.isContinuous && (
        <WorkerChoice
          names={workers.map(({ worker }) => worker).sort()}
          chosen={chosen?.worker}
          offersAll
          onChoose={chooseWorker}
        />
      )}
      <RangeChoice chosen={range} offersBatches={!common.isContinuous && workers.length > 0} />
    </>
  );
  const isCombined = !chosen && recent.length > 1;
  return (
    <>
      <Section
        title="Trends"
        note={isCombined && "Rates are summed. Times are the worst worker's."}
        controls={controls}
      >
        {mistake && <Badge tone="warning">{mistake}</Badge>}
        {range === BY_BATCH && (
          <BatchCharts
            key={chosen?.worker}
            status={status}
            workers={chosen ? [chosen] : recent}
            isWholeGroup={!chosen}
            marks={marks}
            {...ref}
          />
        )}
        {range === BY_MINUTE && (
          <LiveCharts points={breakAtGaps(asMinutes(series))} now={judgedAt} onZoom={zoom} {...common} />
        )}
        {!isLive && <Loaded polled={timeline}>{(data) => <TimelineCharts timeline={data} {...common} />}</Loaded>}
        <footer>
          {marks.length > 0 && <MarkKeys />}
          {!isLive && timeline.data && <SpanChoice span={timeline.data} />}
        </footer>
      </Section>
      <Incidents polled={timeline} period={isLive ? "the last 24 hours" : "this range"} />
    </>
  );
}
