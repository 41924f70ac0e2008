// A function behind the simulation's event source mapping, fed by hand.
import { onTestFinished } from "vitest";
import { lambdaHandler } from "../../../client/index.ts";
// `lambdaHandler` loads this on demand, and virtual time would not wait for that.
import "../../../client/lambda/instance.ts";
import { seededRandom } from "../../../shared/simulation/random.ts";
import { createMapping, eventRecord } from "../../simulation/event-source-mapping.ts";
import { PATIENCE_MS } from "../world.ts";

export { eventRecord };

export const shardId = (index) => `shardId-${String(index).padStart(12, "0")}`;

export function startPoller({ clock, url }, { sink = () => {}, ...options } = {}, mappingOptions = {}) {
  const { shards = 1, parallelizationFactor = 1, reportBatchItemFailures = true } = mappingOptions;
  const queues = Array.from({ length: shards * parallelizationFactor }, () => []);
  const written = Array(shards).fill(0);
  /** Each successful call of the user's handler. */
  const batches = [];
  const events = [];

  const newHandler = (instanceClock) =>
    lambdaHandler({
      url,
      group: "billing",
      timeoutMs: PATIENCE_MS,
      clock: instanceClock,
      random: seededRandom(2).uniform,
      onEvent: (event) => events.push(event),
      reportBatchItemFailures,
      async handler(given, measures) {
        const [at, records] = [clock.now(), given.map(({ data }) => String(data))];
        await sink(records, measures);
        batches.push({ at, records });
      },
      ...options,
    });
  const mapping = createMapping(clock, seededRandom(1), newHandler, mappingOptions);
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  for (const queue of queues) {
    const [count, first, remove] = [
      () => queue.length,
      (size) => queue.slice(0, size),
      (size) => queue.splice(0, size),
    ];
    void mapping.poll({ count, first, remove }, stopping.signal);
  }

  return Object.assign(mapping, {
    batches,
    events,
    handled: () => batches.flatMap(({ records }) => records),
    isDrained: () => queues.every((queue) => queue.length === 0),
    recordsSince: (time) => batches.reduce((all, { at, records }) => all + (at >= time ? records.length : 0), 0),
    /** As Lambda delivers an aggregate that it has unpacked. */
    putParts(shard, parts) {
      const index = written[shard]++;
      queues[shard * parallelizationFactor].push(
        ...parts.map((each) => eventRecord(shardId(shard), index, each, clock.now())),
      );
    },
    put(shard, data, arrivedAt = clock.now()) {
      for (const each of data) {
        const index = written[shard]++;
        queues[shard * parallelizationFactor + (index % parallelizationFactor)].push(
          eventRecord(shardId(shard), index, each, arrivedAt),
        );
      }
    },
  });
}

export const numbered = (count, prefix = "") => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
