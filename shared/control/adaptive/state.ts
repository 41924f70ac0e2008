// The estimator's state is written with every report, so it is stored as short lists of short numbers.
import type { Ceiling } from "./ceiling.ts";
import type { Demand } from "./demand.ts";
import type { Model } from "./model.ts";
import type { Queue } from "./queue.ts";

export interface State {
  ceiling: Ceiling;
  queue: Queue;
  /** From the first batch that succeeds. */
  learned?: { model: Model; demand: Demand };
}

export type Stored = number[][];

const DIGITS = 5;

/** Stored states are read by position: add fields only at the end. */
const part = <Field extends string>(...fields: Field[]) => ({
  pack: (values: Record<Field, number>) => fields.map((field) => Number(values[field].toPrecision(DIGITS))),
  unpack(numbers: number[] = []) {
    const values = {} as Record<Field, number>;
    fields.forEach((field, index) => {
      values[field] = numbers[index] ?? 0;
    });
    return values;
  },
});

const CEILING = part("rate", "growth");
const QUEUE = part("overrunMs", "batches", "load", "loops");
const DEMAND = part("pressure", "spare", "lag");
const TASKS = part("odds", "skew");
const WEATHER = part("noise", "weight", "drift", "lean", "trend");
const COST = part("fixedMs", "typicalLoad", "typicalMs", "bend", "fixedErrorMs", "typicalError");

export function pack({ ceiling, queue, learned }: State): Stored {
  const stored = [CEILING.pack(ceiling), QUEUE.pack(queue)];
  if (!learned) return stored;
  const { tasks, weather, cost, formerCost } = learned.model;
  stored.push(DEMAND.pack(learned.demand), TASKS.pack(tasks), WEATHER.pack(weather), COST.pack(cost));
  return formerCost ? [...stored, COST.pack(formerCost)] : stored;
}

export function unpack([ceiling, queue, demand, tasks, weather, cost, formerCost]: Stored): State {
  const model = cost && {
    tasks: TASKS.unpack(tasks),
    weather: WEATHER.unpack(weather),
    cost: COST.unpack(cost),
    formerCost: formerCost && COST.unpack(formerCost),
  };
  return {
    ceiling: CEILING.unpack(ceiling),
    queue: QUEUE.unpack(queue),
    learned: model && { model, demand: DEMAND.unpack(demand) },
  };
}
