// The sink as the cause: it has been found to take no more, and the group is held to that.
import { amount } from "../../format.ts";
import { sumBy } from "../../numbers.ts";
import { totalArrivalRate } from "../flow.ts";
import type { ObservedWorker } from "../observation.ts";
import { recordsPerSecond } from "../points.ts";
import { quote, type Rule } from "../rule.ts";
import type { View } from "../view.ts";
import { describeRival } from "./sharing.ts";

/** Records a second that the group's sink has been found to take. Under a budget, that is for all of its groups. */
export function learnedSinkRate({ present, isEnforced }: View): number | undefined {
  const newestFirst = isEnforced ? present.toSorted((a, b) => b.seenAt - a.seenAt) : [];
  return newestFirst.map(({ sink }) => sink?.plan?.learnedRate).find(Boolean);
}

export const detectSinkLimit: Rule = (view) => {
  const { present, policy } = view;
  const sinkRate = learnedSinkRate(view);
  const isLimited = (worker: ObservedWorker) => worker.granted?.limitedBy === "sink" && worker.sink?.isBehind;
  if (sinkRate === undefined || !present.some(isLimited)) return undefined;
  const readRate = sumBy(present, ({ recent }) => recordsPerSecond(recent));
  const arrivalRate = totalArrivalRate(present);
  const sink = policy.budget === undefined ? "The sink" : `The sink of budget ${quote(policy.budget)}`;
  const arrivals = arrivalRate === undefined ? "" : `, while ${amount(arrivalRate)} arrive`;
  const rivalry = describeRival(view);
  return {
    summary: `${sink} takes about ${amount(sinkRate)} records a second: any more made batches slow down or fail. The group is held to ${policy.budget === undefined ? "that" : "its share of that"}${arrivals}.${rivalry.summary}`,
    evidence: { sinkRate, readRate, arrivalRate, workers: present.length, budget: policy.budget },
    remedy: `${rivalry.remedy}More workers will not help. Give the sink more capacity, or make each record cheaper to write.`,
  };
};
