// The estimator's state is written with every report, so it is stored as a list of 32-bit floats, in base64.
import type { Ceiling } from "./ceiling.ts";
import type { Demand } from "./demand.ts";
import type { Fit } from "./fit.ts";
import type { Vector } from "./kalman.ts";
import type { Model } from "./model.ts";
import type { Queue } from "./queue.ts";

export interface State {
  ceiling: Ceiling;
  queue: Queue;
  /** From the first batch that succeeds. */
  learned?: { model: Model; demand: Demand };
}

export type Stored = string;

type Next = () => number;

/** Stored states are read by position: a change here needs a new format of the store. */
const part = <Field extends string>(...fields: Field[]) => ({
  pack: (values: Record<Field, number>) => fields.map((field) => values[field]),
  unpack(next: Next) {
    const values = {} as Record<Field, number>;
    for (const field of fields) values[field] = next();
    return values;
  },
});

const CEILING = part("rate", "growth");
const QUEUE = part("overrunMs", "batches", "load", "loops");
const DEMAND = part("pressure", "spare", "lag");
const NOISE = part("spread", "weight", "misfit");
const TASKS = part("odds", "skew", "isOnTrial");
const PAUSES = part("since", "gap", "ms", "isRegular");
const JUMP = part("load", "ms", "intervalMs");

/** The covariance is symmetric, so half of it is kept. */
const FIT = {
  pack: ({ mean, covariance: [a, b, c, d] }: Fit) => [...mean, ...a, b[1], b[2], b[3], c[2], c[3], d[3]],
  unpack(next: Next, typicalLoad: number): Fit {
    const mean: Vector = [next(), next(), next(), next()];
    const a: Vector = [next(), next(), next(), next()];
    const b: Vector = [a[1], next(), next(), next()];
    const c: Vector = [a[2], b[2], next(), next()];
    return { mean, covariance: [a, b, c, [a[3], b[3], c[3], next()]], typicalLoad };
  },
};

const viewOf = (bytes: Buffer) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function packModel({ steady, drifting, driftChance, noise, tasks, pauses, jump }: Model): number[] {
  const fits = [steady.typicalLoad, driftChance].concat(FIT.pack(steady), FIT.pack(drifting));
  return fits.concat(NOISE.pack(noise), TASKS.pack(tasks), PAUSES.pack(pauses), jump ? JUMP.pack(jump) : []);
}

export function pack({ ceiling, queue, learned }: State): Stored {
  const rest = learned ? DEMAND.pack(learned.demand).concat(packModel(learned.model)) : [];
  // Absurd reports can drive a fit past what a float holds. It is then learned anew.
  const isSound = rest.every((number) => Number.isFinite(Math.fround(number)));
  const numbers = CEILING.pack(ceiling).concat(QUEUE.pack(queue), isSound ? rest : []);
  const bytes = Buffer.allocUnsafe(4 * numbers.length);
  const view = viewOf(bytes);
  numbers.forEach((number, index) => void view.setFloat32(4 * index, number));
  return bytes.toString("base64");
}

export function unpack(stored: Stored): State {
  const view = viewOf(Buffer.from(stored, "base64"));
  let read = 0;
  const next = () => view.getFloat32(4 * read++);
  const hasMore = () => 4 * read < view.byteLength;

  const [ceiling, queue] = [CEILING.unpack(next), QUEUE.unpack(next)];
  if (!hasMore()) return { ceiling, queue };
  const [demand, typicalLoad] = [DEMAND.unpack(next), next()];
  const model = {
    driftChance: next(),
    steady: FIT.unpack(next, typicalLoad),
    drifting: FIT.unpack(next, typicalLoad),
    noise: NOISE.unpack(next),
    tasks: TASKS.unpack(next),
    pauses: PAUSES.unpack(next),
    jump: hasMore() ? JUMP.unpack(next) : undefined,
  };
  return { ceiling, queue, learned: { model, demand } };
}
