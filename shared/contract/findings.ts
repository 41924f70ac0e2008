// Every finding, declared once. The API's codes, the order of a status's findings, and the watcher's metrics
// all derive from this table. The order of its rows means nothing.

interface Declaration<AnyCode extends string> {
  /** A symptom is critical or a warning. A cause is a warning beside a symptom, and only information alone. */
  severity: "critical" | "warning" | "cause";
  /** Lowest first. Orders the findings of one severity, and decides which finding is named as the cause. */
  rank: number;
  /** The function in shared/health that detects it. Given by name, so that loading this table loads no rule. */
  rule: string;
  /** This symptom can be named as the cause of the other findings, as every cause can. */
  explainsOthers?: true;
  /** This cause is worth mending, but is never named as the cause of the other findings. */
  explainsNothing?: true;
  /** This symptom means that the group is not keeping up. "behind", below, holds while any such symptom is found. */
  meansBehind?: true;
  /** The rule is run only while this holds. */
  requires?: AnyCode | "behind";
  /** The rule is told which of these hold. */
  consults?: readonly (AnyCode | "behind")[];
  /** These findings are not reported beside this one, which is the better explanation. */
  suppresses?: readonly AnyCode[];
  /** The CloudWatch metric that counts the groups which have it open. Several findings may share one. */
  metric?: string;
}

const TABLE = {
  silent: { severity: "critical", rank: 10, rule: "detectSilence", explainsOthers: true, metric: "SilentGroups" },
  "source-failing": {
    severity: "critical",
    rank: 12,
    rule: "detectFailingSource",
    explainsOthers: true,
    suppresses: ["under-provisioned", "slow-fetch", "stalled", "shard-stuck"],
    metric: "SilentGroups",
  },
  "shard-stuck": {
    severity: "critical",
    rank: 15,
    rule: "detectStuckShard",
    explainsOthers: true,
    suppresses: ["under-provisioned", "slow-fetch"],
    metric: "SilentGroups",
  },
  "crash-loop": {
    severity: "critical",
    rank: 25,
    rule: "detectCrashLoop",
    explainsOthers: true,
    suppresses: ["under-provisioned", "restarting", "shard-stuck"],
    metric: "SilentGroups",
  },
  stalled: {
    severity: "critical",
    rank: 30,
    rule: "detectStall",
    explainsOthers: true,
    suppresses: ["under-provisioned"],
    metric: "SilentGroups",
  },
  "shard-unread": {
    severity: "critical",
    rank: 40,
    rule: "detectUnreadShard",
    explainsOthers: true,
    metric: "SilentGroups",
  },
  "retention-risk": {
    severity: "critical",
    rank: 50,
    rule: "detectRetentionRisk",
    metric: "RetentionRiskGroups",
  },
  "lag-high": {
    severity: "critical",
    rank: 60,
    rule: "detectHighLag",
    meansBehind: true,
    metric: "LaggingGroups",
  },
  "scheduling-delay": {
    severity: "critical",
    rank: 70,
    rule: "detectSchedulingDelay",
    meansBehind: true,
    metric: "DelayedGroups",
  },

  "lag-growing": { severity: "warning", rank: 80, rule: "detectGrowingLag", meansBehind: true },
  backpressure: {
    severity: "warning",
    rank: 90,
    rule: "detectBackpressure",
    meansBehind: true,
    metric: "BackpressuredGroups",
  },
  "gc-pressure": {
    severity: "warning",
    rank: 100,
    rule: "detectGcPressure",
    explainsOthers: true,
    consults: ["behind"],
    suppresses: ["under-provisioned"],
    metric: "GcPressureGroups",
  },
  "checkpoint-slow": {
    severity: "warning",
    rank: 110,
    rule: "detectSlowCheckpoints",
    explainsOthers: true,
    suppresses: ["under-provisioned"],
    metric: "SlowCheckpointGroups",
  },
  "shared-name": {
    severity: "warning",
    rank: 35,
    rule: "detectSharedName",
    explainsOthers: true,
    suppresses: ["limit-ignored"],
  },
  "guard-unmet": {
    severity: "warning",
    rank: 132,
    rule: "detectUnmetGuard",
    explainsOthers: true,
    suppresses: ["under-provisioned", "cap-binding", "low-priority"],
  },
  "guard-silent": { severity: "warning", rank: 133, rule: "detectSilentGuard", explainsOthers: true },

  paused: {
    severity: "cause",
    rank: 12,
    rule: "detectPause",
    suppresses: ["lag-high", "lag-growing", "backpressure", "stalled", "shard-stuck", "skew", "under-provisioned"],
  },
  // Ranked above `stalled`, because a worker whose every batch fails is stalled too.
  "batches-failing": {
    severity: "cause",
    rank: 20,
    rule: "detectFailingBatches",
    suppresses: ["under-provisioned", "slow-fetch"],
  },
  "limit-ignored": { severity: "cause", rank: 120, rule: "detectIgnoredLimit", suppresses: ["cap-binding"] },
  "slow-sink": { severity: "cause", rank: 118, rule: "detectSlowSink", suppresses: ["under-provisioned", "slowed"] },
  restarting: { severity: "cause", rank: 130, rule: "detectRestarts", suppresses: ["under-provisioned", "slow-fetch"] },
  "low-priority": {
    severity: "cause",
    rank: 134,
    rule: "detectLowPriority",
    requires: "behind",
    suppresses: ["under-provisioned", "slow-fetch", "oscillating", "cap-binding"],
  },
  "sink-limit": {
    severity: "cause",
    rank: 135,
    rule: "detectSinkLimit",
    suppresses: ["under-provisioned", "slow-fetch", "slow-worker", "oscillating", "cap-binding", "slowed"],
  },
  "cap-binding": {
    severity: "cause",
    rank: 140,
    rule: "detectBindingCap",
    requires: "behind",
    suppresses: ["under-provisioned", "slow-fetch"],
  },
  // Its limit is 0 while a queue drains, and then stands for several reads. So it seems to swing, and to be ignored.
  "fixed-cost": {
    severity: "cause",
    rank: 150,
    rule: "detectFixedCost",
    suppresses: ["under-provisioned", "limit-ignored", "oscillating"],
  },
  "slow-worker": { severity: "cause", rank: 160, rule: "detectSlowWorker", suppresses: ["under-provisioned"] },
  skew: { severity: "cause", rank: 170, rule: "detectSkew", suppresses: ["under-provisioned"] },
  "bottleneck-stage": {
    severity: "cause",
    rank: 180,
    rule: "detectBottleneckStage",
    suppresses: ["under-provisioned"],
  },
  "slow-fetch": { severity: "cause", rank: 185, rule: "detectSlowFetch", requires: "behind" },
  "at-floor": { severity: "cause", rank: 190, rule: "detectStuckAtFloor" },
  oscillating: { severity: "cause", rank: 200, rule: "detectOscillation" },
  slowed: {
    severity: "cause",
    rank: 205,
    rule: "detectSlowdown",
    requires: "behind",
    suppresses: ["under-provisioned"],
  },
  "under-provisioned": {
    severity: "cause",
    rank: 210,
    rule: "detectTooFewWorkers",
    requires: "behind",
    consults: ["scheduling-delay"],
  },
  "would-limit": { severity: "cause", rank: 215, rule: "detectWouldLimit", explainsNothing: true },
  "wrong-clock": { severity: "cause", rank: 220, rule: "detectWrongClock", explainsNothing: true },
} as const satisfies Record<string, Declaration<string>>;

export type Code = keyof typeof TABLE;

/** What a rule can depend on: that another finding is found, or that the group is behind. */
export type Condition = Code | "behind";

/** The compiler checks here that each code in a row exists, and in health/judge.ts that each rule does. */
export const FINDINGS: { [C in Code]: Declaration<Code> & Pick<(typeof TABLE)[C], "rule"> } = TABLE;

const SEVERITY_RANK = { critical: 1, warning: 2, cause: 3 };

export const byRank = (a: Code, b: Code): number => FINDINGS[a].rank - FINDINGS[b].rank;

const bySeverity = (a: Code, b: Code): number =>
  SEVERITY_RANK[FINDINGS[a].severity] - SEVERITY_RANK[FINDINGS[b].severity];

/** In the order in which a status lists findings: by severity, and then by rank. */
export const CODES: readonly Code[] = (Object.keys(FINDINGS) as Code[]).sort(
  (a, b) => bySeverity(a, b) || byRank(a, b),
);

export const isSymptom = (code: Code): boolean => FINDINGS[code].severity !== "cause";

export const canExplain = (code: Code): boolean =>
  isSymptom(code) ? FINDINGS[code].explainsOthers === true : !FINDINGS[code].explainsNothing;

/** Whether lag that comes with this finding would remain however many workers were added. */
export const moreWorkersWontHelp = (code: Code): boolean =>
  FINDINGS[code].suppresses?.includes("under-provisioned") ?? false;

/** Whether to mark a finding as the cause. A group's only finding is not marked, since it has nothing to explain. */
export const isLikelyCause = (
  finding: { code: Code },
  verdict: { cause: Code | null; findings: readonly unknown[] },
): boolean => finding.code === verdict.cause && verdict.findings.length > 1;
