import { useRef } from "preact/hooks";
import { groupName } from "../../../shared/contract/group-name.ts";
import type { PolicyView } from "../../../shared/contract/policy.ts";
import type { Status } from "../../../shared/contract/status.ts";
import type { GroupRef } from "../../../shared/contract/values.ts";
import { plural } from "../../../shared/format.ts";
import { muteEnd } from "../../display.ts";
import { Findings } from "../parts/findings.tsx";
import { ago, moment } from "../parts/format.ts";
import { Badge, Section } from "../parts/layout.tsx";
import { getPolicy, getStatus } from "./api.ts";
import { SharedBudget } from "./budget.tsx";
import { KeyFigures } from "./figures.tsx";
import { Loaded, Notice, PolledPage } from "./frame.tsx";
import { isContinuous } from "./opening-view.ts";
import { Policy } from "./policy.tsx";
import { usePoll } from "./poll.ts";
import { Shards } from "./shards.tsx";
import { Stages } from "./stages.tsx";
import { Trends } from "./trends.tsx";
import { Workers } from "./workers.tsx";

const STATUS_REFRESH_MS = 2000;
const POLICY_REFRESH_MS = 5000;

function Title({ status, policy, stream, group }: GroupRef & { status: Status; policy?: PolicyView["effective"] }) {
  const mutedUntil = muteEnd(status);
  const size = isContinuous(status) ? "continuous job" : plural(status.shardCount, "shard");
  return (
    <header class="title">
      <h1>
        <span class="stream">{stream} /</span> {group}
      </h1>
      <Badge tone={status.health} />
      {policy?.paused && <span class="tag">paused</span>}
      {mutedUntil !== undefined && <span class="tag">muted until {moment(mutedUntil)}</span>}
      {policy?.mode === "observe" && <span class="tag">observe mode: limits are only advice</span>}
      <p class="note">
        {size} · last report {ago(status.lastReportAt, status.judgedAt)}
      </p>
    </header>
  );
}

function Group({ status, ...ref }: GroupRef & { status: Status }) {
  const { health, findings, workers, shardCount, judgedAt } = status;
  const policy = usePoll((signal) => getPolicy(ref, signal), POLICY_REFRESH_MS);
  const { paused, budget } = policy.data?.effective ?? {};
  const hasBatches = !isContinuous(status);
  const stages = status.stages.length > 0 && <Stages stages={status.stages} />;
  return (
    <>
      <Title status={status} policy={policy.data?.effective} {...ref} />
      {paused && (
        <p class="card banner">
          <b>Paused.</b> Every limit is 0 until you run <code>{`headgate resume ${groupName(ref)}`}</code>
        </p>
      )}
      <Findings findings={findings} cause={status.cause} />
      {findings.length === 0 && (
        <p class="note">
          {health === "ok"
            ? "No findings."
            : "Too few reports to judge yet. It takes a minute of them, from workers that have read or know their lag."}
        </p>
      )}
      <KeyFigures status={status} isContinuous={!hasBatches} />
      {!hasBatches && stages}
      {status.lastReportAt !== null && <Trends status={status} {...ref} />}
      {hasBatches && stages}
      {hasBatches && shardCount > 0 && <Shards shards={status.shards} total={shardCount} />}
      {hasBatches && workers.length > 0 && <Workers status={status} />}
      {budget && <SharedBudget name={budget} {...ref} />}
      <Section title="Policy" note="In force now. Values that are not defaults name their origin.">
        <Loaded polled={policy}>{(view) => <Policy view={view} now={judgedAt} />}</Loaded>
      </Section>
    </>
  );
}

const Missing = ({ name, wasThere }: { name: string; wasThere: boolean }) => (
  <Notice title={wasThere ? `${name} has been deleted` : `There is no group ${name}`}>
    <p>
      {wasThere
        ? "It was retired while this page was open. It will come back if a worker reports again."
        : "It has been deleted, it has never reported, or the link misspells it."}
    </p>
    <a class="link" href="#/">
      See all groups
    </a>
  </Notice>
);

export function GroupPage(ref: GroupRef) {
  const name = groupName(ref);
  const polled = usePoll((signal) => getStatus(ref, signal), STATUS_REFRESH_MS);
  const wasThere = useRef(false);
  wasThere.current ||= polled.data?.exists ?? false;
  return (
    <PolledPage title={name} polled={polled}>
      {(status) =>
        status.exists ? <Group status={status} {...ref} /> : <Missing name={name} wasThere={wasThere.current} />
      }
    </PolledPage>
  );
}
