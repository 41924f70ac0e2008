// Guards that cannot do their job. A budget's status has these findings, and so does that of each group on it.
import type { Finding } from "../contract/status.ts";
import { amount, duration } from "../format.ts";
import type { Guard } from "../guard/guard.ts";
import { type Detection, quote, tidyEvidence } from "./rule.ts";

export const guardTitle = (budget: string, guard: string): string => `Guard ${quote(guard)} of budget ${quote(budget)}`;

export function describeSilentGuard(budget: string, guard: Guard, now: number): Detection | undefined {
  const { name, condition, since, rate } = guard;
  if (condition !== "silent") return undefined;
  const silence = since === undefined ? "has never had a reading" : `has had no reading for ${duration(now - since)}`;
  const effect =
    rate === undefined
      ? "It protects nothing."
      : `It holds the budget to ${amount(rate)} records a second, which was last safe.`;
  return {
    summary: `${guardTitle(budget, name)} ${silence}. ${effect}`,
    since,
    evidence: { budget, guard: name, rate },
    remedy: `Check the probe, program or metric that reports it. To do without it: headgate budget set ${budget} --unguard ${name}`,
  };
}

export function describeUnmetGuard(budget: string, guard: Guard, now: number): Detection | undefined {
  const { name, condition, since = now, value = 0, max, rate = 0 } = guard;
  if (condition !== "unmet") return undefined;
  return {
    summary: `${guardTitle(budget, name)} reads ${amount(value)}, and has been over its maximum of ${amount(max)} for ${duration(now - since)}, although the budget is cut to ${amount(rate)} records a second.`,
    since,
    evidence: { budget, guard: name, value, max, rate },
    remedy:
      "Look for a cause other than these groups. They return to their old rate when the gauge comes down. If this value is normal, raise the guard's maximum.",
  };
}

const DESCRIPTIONS = { "guard-unmet": describeUnmetGuard, "guard-silent": describeSilentGuard };

export const guardFindings = (budget: string, guards: readonly Guard[], now: number): Finding[] =>
  (["guard-unmet", "guard-silent"] as const).flatMap((code) =>
    guards
      .flatMap((guard) => DESCRIPTIONS[code](budget, guard, now) ?? [])
      .map(({ evidence, ...text }) => ({
        code,
        severity: "warning" as const,
        ...text,
        evidence: tidyEvidence(evidence),
      })),
  );
