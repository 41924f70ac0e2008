// What the sources for Kinesis and Kafka have in common.
import { sum } from "../shared/numbers.ts";
import type { Source, SourceContext } from "./source.ts";

type Opened<Item> = Required<Omit<Source<Item>, "open" | "isDrained">>;

/** A source that connects when `consume` opens it, and can be opened only once. */
export function singleUseSource<Item>(
  name: string,
  open: (context: SourceContext) => Promise<Opened<Item>>,
): Source<Item> {
  let opened: Opened<Item> | undefined;
  let isUsed = false;
  return {
    async open(context) {
      if (isUsed) throw new Error(`This ${name} has been used. Make one for each call of consume.`);
      isUsed = true;
      opened = await open(context);
    },
    shards: () => opened?.shards() ?? [],
    fault: () => opened?.fault(),
    startRate: () => opened?.startRate(),
    read: (request) => opened?.read(request) ?? [],
    close: () => opened?.close(),
  };
}

/** A source's `startRate`. Undefined if no shard has a stored rate. */
export function sumSafeRates(shards: { safeRate?: number }[]): number | undefined {
  const rates = shards.flatMap(({ safeRate }) => safeRate ?? []);
  return rates.length > 0 ? sum(rates) : undefined;
}

export function checkOnGap(onGap: unknown): void {
  if (onGap !== "fail" && onGap !== "skip") throw new TypeError(`onGap must be "fail" or "skip". It is "${onGap}".`);
}
