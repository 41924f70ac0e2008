// From a view of a group to its findings and health.
import {
  CAUSES,
  type Cause,
  type Code,
  type Finding,
  type Health,
  SYMPTOMS,
  type Symptom,
} from "../contract/status.ts";
import { MINUTE_MS } from "../time.ts";
import { fixedCost, underProvisioned } from "./causes/capacity.ts";
import { atFloor, capBinding, limitIgnored, oscillating } from "./causes/limits.ts";
import { batchesFailing, bottleneckStage, slowSink } from "./causes/pipeline.ts";
import { skew, slowWorker } from "./causes/uneven.ts";
import type { Found, Rule } from "./rule.ts";
import { shardUnread, silent, stalled } from "./symptoms/absence.ts";
import { isWarmingUp, LAG_HIGH_FOR_MS, lagGrowing, lagHigh, lagThresholdMs, retentionRisk } from "./symptoms/lag.ts";
import { checkpointSlow, gcPressure } from "./symptoms/pauses.ts";
import { backpressure, schedulingDelay } from "./symptoms/pressure.ts";
import type { View } from "./view.ts";
import { rounded } from "./words.ts";

const RULES: Record<Code, Rule> = {
  silent,
  stalled,
  "shard-unread": shardUnread,
  "retention-risk": retentionRisk,
  "lag-high": lagHigh,
  "scheduling-delay": schedulingDelay,
  "lag-growing": lagGrowing,
  backpressure,
  "gc-pressure": gcPressure,
  "checkpoint-slow": checkpointSlow,
  "batches-failing": batchesFailing,
  "limit-ignored": limitIgnored,
  "slow-sink": slowSink,
  "cap-binding": capBinding,
  "slow-worker": slowWorker,
  skew,
  "bottleneck-stage": bottleneckStage,
  "fixed-cost": fixedCost,
  "at-floor": atFloor,
  oscillating,
  "under-provisioned": underProvisioned,
};

const WARNINGS: readonly Code[] = ["lag-growing", "backpressure", "gc-pressure", "checkpoint-slow"];

/** What can explain the rest, most likely first. Some symptoms are their own cause. */
const EXPLANATIONS: readonly Code[] = [
  ...(["silent", "batches-failing", "stalled", "shard-unread", "gc-pressure", "checkpoint-slow"] as const),
  ...CAUSES,
];

/** A group is not called healthy on less. */
const MIN_REPORTED_MS = MINUTE_MS;

export const isSymptom = (code: Symptom | Cause): code is Symptom => SYMPTOMS.some((symptom) => symptom === code);

export interface Judgement {
  health: Health;
  cause: Code | null;
  findings: Finding[];
}

const tidied = (evidence: Found["evidence"]): Finding["evidence"] =>
  Object.fromEntries(
    Object.entries(evidence).flatMap(([name, value]): [string, number | string][] => {
      if (typeof value === "string") return [[name, value]];
      return value !== undefined && Number.isFinite(value) ? [[name, rounded(value)]] : [];
    }),
  );

/** Whether the reports go back far enough for the lack of a finding to mean anything. */
function hasSeenEnough({ policy, present, group }: View): boolean {
  const reportedMs = (group.points.at(-1)?.at ?? 0) - (group.points[0]?.from ?? 0);
  const isFarBehind = (present[0]?.lagMs ?? 0) > lagThresholdMs(policy, group);
  if (isFarBehind && present.slice(0, 1).some(isWarmingUp)) return false;
  return present.length > 0 && reportedMs >= (isFarBehind ? LAG_HIGH_FOR_MS : MIN_REPORTED_MS);
}

export function judge(view: View): Judgement {
  const found = new Map<Code, Found>();
  for (const code of [...SYMPTOMS, ...CAUSES]) {
    const result = RULES[code](view, found);
    if (result) found.set(code, result);
  }
  const isUnwell = [...found.keys()].some(isSymptom);
  const severityOf = (code: Code): Finding["severity"] => {
    if (isSymptom(code)) return WARNINGS.includes(code) ? "warning" : "critical";
    return isUnwell ? "warning" : "info";
  };
  const findings = Array.from(found, ([code, { summary, since, evidence, remedy }]) => {
    return { code, severity: severityOf(code), summary, since, evidence: tidied(evidence), remedy };
  });
  const cause = EXPLANATIONS.find((code) => found.has(code)) ?? null;
  if (!isUnwell) return { health: hasSeenEnough(view) ? "ok" : "unknown", cause, findings };
  return { health: findings[0]?.severity === "critical" ? "critical" : "warning", cause, findings };
}
