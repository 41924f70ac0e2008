// Runs the rules over a view of a group, as the table in contract/findings.ts directs, and names the likely cause.
import { byRank, CODES, type Code, type Condition, canExplain, FINDINGS, isSymptom } from "../contract/findings.ts";
import type { Finding, Health, Status } from "../contract/status.ts";
import { MINUTE_MS } from "../time.ts";
import * as capacity from "./causes/capacity.ts";
import * as dryRun from "./causes/dry-run.ts";
import * as fetch from "./causes/fetch.ts";
import * as fixedCost from "./causes/fixed-cost.ts";
import * as limits from "./causes/limits.ts";
import * as pipeline from "./causes/pipeline.ts";
import * as setup from "./causes/setup.ts";
import * as sharing from "./causes/sharing.ts";
import * as sinkLimit from "./causes/sink-limit.ts";
import * as uneven from "./causes/uneven.ts";
import { type Detection, type Rule, tidyEvidence } from "./rule.ts";
import * as absence from "./symptoms/absence.ts";
import * as lag from "./symptoms/lag.ts";
import * as pauses from "./symptoms/pauses.ts";
import * as pressure from "./symptoms/pressure.ts";
import * as restarts from "./symptoms/restarts.ts";
import * as stalls from "./symptoms/stalls.ts";
import type { View, WorkerView } from "./view.ts";

/** Where the table's `rule` names are looked up. */
const SYMPTOM_RULES = { ...absence, ...lag, ...pauses, ...pressure, ...restarts, ...stalls };
const RULES = {
  ...SYMPTOM_RULES,
  ...capacity,
  ...dryRun,
  ...fetch,
  ...fixedCost,
  ...limits,
  ...pipeline,
  ...setup,
  ...sharing,
  ...sinkLimit,
  ...uneven,
};

/** A group is called healthy only once its reports span this long. */
const MIN_REPORTED_MS = MINUTE_MS;

const BEHIND_CODES = CODES.filter((code) => FINDINGS[code].meansBehind);
const SUPPRESSED_BY = new Map(
  CODES.map((code) => [code, CODES.filter((other) => FINDINGS[other].suppresses?.includes(code))]),
);

/** Runs each rule at most once, after the rules that it depends on. The result is in the order of `CODES`. */
function runRules(view: View): { code: Code; detection: Detection }[] {
  const detections = new Map<Code, Detection | undefined>();

  function holds(condition: Condition): boolean {
    if (condition === "behind") return BEHIND_CODES.some(holds);
    return detect(condition) !== undefined;
  }

  function detect(code: Code): Detection | undefined {
    if (detections.has(code)) return detections.get(code);
    const { requires, consults = [] } = FINDINGS[code];
    const rule: Rule = RULES[FINDINGS[code].rule];
    const isSuppressed = SUPPRESSED_BY.get(code)?.some(holds);
    const applies = !isSuppressed && (requires === undefined || holds(requires));
    const detection = applies ? rule(view, new Set(consults.filter(holds))) : undefined;
    detections.set(code, detection);
    return detection;
  }

  return CODES.flatMap((code) => {
    const detection = detect(code);
    return detection ? { code, detection } : [];
  });
}

/** Whether the reports go back far enough that having no symptom means being healthy. */
function hasEnoughReports({ policy, present, group, isResting }: View): boolean {
  const [furthestBehind] = present;
  if (!furthestBehind) return isResting;
  // A spare worker has no shards, and nothing to tell while others have.
  const blind = present.filter(({ batchAt, lagMs, lagRecords }) => !batchAt && (lagMs ?? lagRecords) === undefined);
  const hasShards = ({ detail }: WorkerView) => detail.shards.some(({ state }) => !state);
  if (blind.length === present.length || blind.some(hasShards)) return false;
  const reportedMs = (group.points.at(-1)?.at ?? 0) - (group.points[0]?.from ?? 0);
  if ((furthestBehind.lagMs ?? 0) <= lag.lagThresholdMs(policy, group)) return reportedMs >= MIN_REPORTED_MS;
  return !lag.isWarmingUp(furthestBehind) && reportedMs >= lag.LAG_HIGH_FOR_MS;
}

function worstHealth(view: View, findings: readonly Finding[]): Health {
  if (findings.some(({ severity }) => severity === "critical")) return "critical";
  if (findings.some(({ severity }) => severity === "warning")) return "warning";
  return hasEnoughReports(view) ? "ok" : "unknown";
}

export function diagnose(view: View): Pick<Status, "health" | "cause" | "findings"> {
  const found = runRules(view);
  const codes = found.map(({ code }) => code);
  const causeSeverity = codes.some(isSymptom) ? "warning" : "info";
  const findings = found.map(({ code, detection: { summary, since, evidence, remedy } }): Finding => {
    const declared = FINDINGS[code].severity;
    const severity = declared === "cause" ? causeSeverity : declared;
    return { code, severity, summary, since, evidence: tidyEvidence(evidence), remedy };
  });
  const [cause = null] = found
    .filter(({ code, detection }) => canExplain(code) && !detection.isEffect)
    .map(({ code }) => code)
    .sort(byRank);
  return { health: worstHealth(view, findings), cause, findings };
}
