// One worker whose shards hold bad records, while its sink meets troubles that fail good ones. Every record is counted.
import { consume, type Source } from "../../client/index.ts";
import type { Random } from "../../shared/simulation/random.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { START } from "./clock.ts";
import { startSimulation } from "./simulation.ts";

const RECORDS_A_SECOND = 20;
/** Troubles and bad records come before `troubled`, and the rest of the run is for catching up. */
const SECONDS = { troubled: 150, all: 600 };

/** Whether the sink refuses a call with records of these shards. Its time counts in seconds. */
export type Refuses = (second: number, shards: Set<string>) => boolean;

/** Up to three of: an outage, one shard's outage, and a sink that flaps. */
export function drawTroubles(random: Random): Refuses {
  const spell = (refuses: Refuses): Refuses => {
    const from = random.between(0, SECONDS.troubled - 60);
    const until = random.chance(2 / 3) ? from + random.logBetween(1, 60) : from;
    return (second, shards) => second >= from && second < until && refuses(second, shards);
  };
  const [period, downShare] = [random.logBetween(0.5, 10), random.between(0.2, 0.8)];
  const troubles = [
    spell(() => true),
    spell((_, shards) => shards.has("0")),
    spell((second) => second % period < downShare * period),
  ];
  return (second, shards) => troubles.some((refuses) => refuses(second, shards));
}

/** From its fifth second on, the sink refuses this share of all calls, for two minutes. */
export const refusesAtRandom =
  (share: number) =>
  (random: Random): Refuses =>
  (second) =>
    second > 5 && second < 125 && random.chance(share);

export async function runBadRecords(seed: number, drawSink: (random: Random) => Refuses, saysPermanent: boolean) {
  const { clock, newRandom, workerOptions } = await startSimulation(seed, { isWatched: false });
  const random = newRandom();
  const refuses = drawSink(newRandom());
  const second = () => (clock.now() - START) / SECOND_MS;
  const readers = Array.from({ length: random.pick([1, 2, 4]) }, (_, id) => ({ id: String(id), taken: 0 }));
  const counted = readers.flatMap(({ id }) =>
    Array.from({ length: RECORDS_A_SECOND * SECONDS.troubled }, (_, index) => `${id}:${index}`),
  );
  const bad = new Set(
    Array.from({ length: random.pick([1, 2, 6]) }, () => counted[Math.floor(counted.length * random.uniform())]),
  );

  const lag = ({ taken }: { taken: number }) => Math.floor(RECORDS_A_SECOND * second()) - taken;
  const source: Source<string> = {
    shards: () => readers.map((reader) => ({ id: reader.id, lagRecords: lag(reader) })),
    read: ({ shards }) =>
      readers.map((reader) => {
        const length = Math.min(lag(reader), shards.get(reader.id)?.maxRecords ?? 0);
        const records = Array.from({ length }, () => `${reader.id}:${reader.taken++}`);
        return { shard: reader.id, records, commit() {}, commitPart() {} };
      }),
  };

  const [handlings, dead] = [new Map<string, number>(), new Set<string>()];
  async function handler(records: string[]): Promise<void> {
    await clock.sleep(random.logBetween(5, 50));
    if (refuses(second(), new Set(records.map((record) => record.split(":")[0] ?? "")))) throw new Error("Refused");
    if (records.some((record) => bad.has(record))) throw new SyntaxError("Malformed");
    for (const record of records) handlings.set(record, (handlings.get(record) ?? 0) + 1);
  }

  const stopping = new AbortController();
  const running = consume({
    ...workerOptions(),
    ...{ stream: "orders", group: "billing", source, handler, signal: stopping.signal },
    isPermanent: saysPermanent ? (error) => error instanceof SyntaxError : undefined,
    deadLetter: (record) => dead.add(record),
  });
  const findUnfinished = () => counted.filter((record) => !handlings.has(record) && !dead.has(record));
  await clock.run(SECONDS.troubled * SECOND_MS);
  while (second() < SECONDS.all && findUnfinished().length > 0) await clock.run(10 * SECOND_MS);
  stopping.abort();
  await clock.finish(running);
  return {
    unfinished: findUnfinished().length,
    goodGivenUp: [...dead].filter((record) => !bad.has(record)).length,
    mostHandlings: [...handlings.values()].reduce((most, count) => Math.max(most, count), 0),
  };
}
