import type { Limits } from "../../shared/contract/limits.ts";
import { amount, duration, section, table } from "../layout.ts";
import type { Connection, Output } from "../options.ts";
import { print } from "../terminal.ts";
import { withFutureGroup } from "./group-names.ts";

export interface LimitsOptions extends Connection, Output {
  worker?: string;
  shards?: string;
}

const describe = (limits: Limits): string[] => [
  ...table([
    ["rate", `${amount(limits.rate)} records a second`],
    ["maxRecords", `${amount(limits.maxRecords)} every ${duration(limits.batchIntervalMs)}`],
    ["limitedBy", limits.limitedBy],
    ["mode", limits.mode],
    ...(limits.advice
      ? [["if enforced", `${amount(limits.advice.rate)} a second, by ${limits.advice.limitedBy}`]]
      : []),
    ["fallbackRate", `${amount(limits.fallbackRate)} a second, after ${duration(limits.validForMs)} without an answer`],
  ]),
  ...section(
    "Records a batch, by shard",
    table(Object.entries(limits.shards).map(([id, { maxRecords }]) => [id, amount(maxRecords)])),
  ),
];

export async function showLimits(name: string, options: LimitsOptions): Promise<void> {
  const query = { worker: options.worker, shards: options.shards?.split(",").map((id) => id.trim()) };
  const limits = await withFutureGroup(name, options, (group) => group.getLimits(query));
  print(limits, options, () => describe(limits));
}
