// Keeps a limit of a few records from lasting by mistake. Such a limit cannot grow by a few percent, so its batches are
// all of one size, and never show how much of their time is fixed. Yet a worker that takes most of its interval for one
// record might do a thousand in hardly longer. So doubt about the fixed time builds up, until a larger batch settles it.
import type { Report } from "../../contract/report.ts";
import { CHOSEN } from "./constants.ts";
import { addFixedTimeUncertainty, costCurve } from "./cost-filter.ts";
import { mapFilters } from "./imm.ts";
import type { Forecast, Model } from "./model.ts";
import { hasTaskPerShard } from "./tasks.ts";

/** The load of a batch of one record. With a task per shard, that takes as long as a record on each shard. */
const leastLoad = ({ tasks }: Model, { shards }: Report): number =>
  hasTaskPerShard(tasks) ? Math.max(1, shards.length) : 1;

const isFewRecords = ({ typicalLoad }: Forecast, model: Model, report: Report): boolean =>
  typicalLoad < CHOSEN.fewRecords * leastLoad(model, report);

/** The model after a batch that used its limit. */
export function growUncertainty(model: Model, cost: Forecast, report: Report): Model {
  if (!isFewRecords(cost, model, report)) return model;
  const imm = mapFilters(model.imm, (filter) =>
    addFixedTimeUncertainty(filter, CHOSEN.probeUncertainty.gain * costCurve(filter).typicalMs),
  );
  return { ...model, imm };
}

/** The load of the next batch: a probe if one is due, and otherwise `fittingLoad`. */
export function planProbe(fittingLoad: number, model: Model, cost: Forecast, report: Report): number {
  const isDue = isFewRecords(cost, model, report) && cost.fixedErrorMs > CHOSEN.probeUncertainty.most * cost.typicalMs;
  // It takes batches of both sizes to draw a line, so a probe never follows a probe.
  const followsProbe = cost.typicalLoad > Math.max(fittingLoad, leastLoad(model, report));
  return isDue && !followsProbe ? Math.max(fittingLoad, CHOSEN.probeGrowth * cost.typicalLoad) : fittingLoad;
}
