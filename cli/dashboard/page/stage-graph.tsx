// A worker's stages as cards, with an arrow for each flow of records.

import type { StageStatus } from "../../../shared/contract/stages.ts";
import { plural } from "../../../shared/format.ts";
import { percent, rate } from "../parts/format.ts";
import { Badge, Meter } from "../parts/layout.tsx";
import { shortNames } from "./short-names.ts";
import type { StageLayout } from "./stage-layout.ts";

/** An arrow is marked once its stage is held back for more than this share of the time. */
const BACKPRESSURED_SHARE = 0.1;

export function StageBadge({ bottleneck, hotSubtask }: StageStatus) {
  if (hotSubtask !== undefined) return <Badge tone={bottleneck ? "warning" : "info"}>hot subtask {hotSubtask}</Badge>;
  return bottleneck ? <Badge tone="warning">bottleneck</Badge> : null;
}

function Card({ stage, title, box }: { stage: StageStatus; title?: string; box: Record<string, number> }) {
  const { busy, backpressure, recordsInRate, parallelism, bottleneck } = stage;
  const style = Object.fromEntries(Object.entries(box).map(([side, pixels]) => [side, `${pixels}px`]));
  return (
    <li class={bottleneck ? "card bottleneck" : "card"} style={style}>
      <h3 title={stage.stage}>{title}</h3>
      <StageBadge {...stage} />
      <p class="note">
        {[recordsInRate !== null && rate(recordsInRate), parallelism && plural(parallelism, "subtask")]
          .filter(Boolean)
          .join(" · ")}
      </p>
      <dl>
        <dt>Busy</dt>
        <dd>
          <Meter value={busy}>{percent(busy)}</Meter>
        </dd>
        <dt>Held back</dt>
        <dd>
          <Meter value={backpressure}>{percent(backpressure)}</Meter>
        </dd>
      </dl>
    </li>
  );
}

export function StageGraph({ stages, layout }: { stages: StageStatus[]; layout: StageLayout }) {
  const { width, height, cards, arrows } = layout;
  const titles = shortNames(stages.map(({ stage }) => stage));
  return (
    <div class="card stage-graph">
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {["flowing", "backpressured"].map((state) => (
            <marker
              key={state}
              id={state}
              class={state}
              viewBox="0 0 8 8"
              refX="8"
              refY="4"
              markerWidth="8"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <polygon points="0,0 8,4 0,8" />
            </marker>
          ))}
          {arrows.map(({ from, path }) => {
            const state = (stages[from]?.backpressure ?? 0) > BACKPRESSURED_SHARE ? "backpressured" : "flowing";
            return <path key={path} d={path} class={state} marker-end={`url(#${state})`} />;
          })}
        </svg>
        <ol>
          {stages.map((stage, index) => (
            <Card key={index} stage={stage} title={titles[index]} box={cards[index] ?? {}} />
          ))}
        </ol>
      </div>
    </div>
  );
}
