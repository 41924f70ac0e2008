import type { ShardStatus } from "../../../shared/contract/status.ts";
import { plural } from "../../../shared/format.ts";
import { groupBy } from "../../../shared/lists.ts";
import { maxBy } from "../../../shared/numbers.ts";
import { amount, duration, exact, type Format } from "../parts/format.ts";
import { Badge, Id, Meter, Section } from "../parts/layout.tsx";
import { type Column, Table } from "../parts/table.tsx";

interface Measure {
  title: string;
  field: "lagMs" | "lagRecords" | "records";
  unit: Format;
}

const MEASURES: Measure[] = [
  { title: "Lag", field: "lagMs", unit: duration },
  { title: "Lag in records", field: "lagRecords", unit: amount },
  { title: "Last batch", field: "records", unit: amount },
];

/** The chart has room for at least this many bars, so that a few shards do not get huge ones. */
const MIN_BAR_SLOTS = 16;
const byId = new Intl.Collator("en", { numeric: true }).compare;

const TROUBLE_TONES = { unread: "critical", stuck: "critical", hot: "warning" } as const;

function findTrouble({ hot, state }: ShardStatus): keyof typeof TROUBLE_TONES | undefined {
  if (state === "unread" || state === "stuck") return state;
  return hot ? "hot" : undefined;
}

function State(shard: ShardStatus) {
  const trouble = findTrouble(shard);
  return (
    <>
      {trouble ? <Badge tone={TROUBLE_TONES[trouble]}>{trouble}</Badge> : <span class="note">{shard.state}</span>}
      {shard.failing && <span class="note line">{plural(shard.failing.attempts, "failed attempt")}</span>}
    </>
  );
}

/** A bar for each shard, in the order of their ids. */
function ShardBars({ shards, measure: { title, field, unit } }: { shards: ShardStatus[]; measure: Measure }) {
  const most = maxBy(shards, (shard) => shard[field] ?? 0);
  const ordered = shards.toSorted((a, b) => byId(a.shard, b.shard));
  const bars = ordered.map((shard, index) => {
    const height = Math.max(1, (100 * (shard[field] ?? 0)) / (most || 1));
    const trouble = findTrouble(shard);
    return (
      <rect
        key={shard.shard}
        class={trouble && TROUBLE_TONES[trouble]}
        x={index + 0.1}
        y={100 - height}
        width="0.8"
        height={height}
      >
        <title>{`${shard.shard}: ${unit(shard[field])}`}</title>
      </rect>
    );
  });
  return (
    <figure class="card chart shard-bars">
      <figcaption>
        <h3>{title}, shard by shard</h3>
        <span class="note">
          Highest <b>{unit(most)}</b>
        </span>
      </figcaption>
      <svg
        viewBox={`0 0 ${Math.max(shards.length, MIN_BAR_SLOTS)} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} of each shard`}
      >
        {bars}
      </svg>
    </figure>
  );
}

export function Shards({ shards, total }: { shards: ShardStatus[]; total: number }) {
  const measures = MEASURES.filter(({ field }) => shards.some((shard) => shard[field] !== null));
  // Where lag is a count, only a shard that falls behind the rest has an age. Bars of that would hide the others.
  const knownCount = ({ field }: Measure) => shards.filter((shard) => shard[field] !== null).length;
  const lags = measures.filter(({ field }) => field !== "records").sort((a, b) => knownCount(b) - knownCount(a));
  const [main] = [...lags, ...measures];
  const columns: Column<ShardStatus>[] = [
    { title: "Shard", cell: ({ shard }) => <Id id={shard} /> },
    { title: "State", cell: State },
    {
      title: "Worker",
      isMinor: true,
      cell: ({ worker }) => (
        <span class="note">
          <Id id={worker} />
        </span>
      ),
    },
    ...measures.map(({ title, field, unit }): Column<ShardStatus> => {
      const most = maxBy(shards, (shard) => shard[field] ?? 0);
      const cell = (shard: ShardStatus) => (
        <Meter value={shard[field]} of={most}>
          {unit(shard[field])}
        </Meter>
      );
      return { title, isMinor: field !== main?.field, figure: (shard) => shard[field], cell };
    }),
  ];
  const notes = [
    shards.length < total ? `The worst ${exact(shards.length)} of ${exact(total)}.` : "Worst first.",
    ...[...groupBy(shards, findTrouble)].flatMap(([trouble, { length }]) =>
      trouble ? `${exact(length)} ${trouble}.` : [],
    ),
  ];
  return (
    <Section title="Shards" note={notes.join(" ")}>
      <div class="shards">
        {main && shards.length > 1 && <ShardBars shards={shards} measure={main} />}
        <Table columns={columns} rows={shards} rowKey={({ shard }) => shard} name="shards" first={6} />
      </div>
    </Section>
  );
}
