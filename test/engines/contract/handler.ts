import { setTimeout as sleep } from "node:timers/promises";

const text = ({ value, data }) => String(value ?? data);

/** A handler that prints each batch that it stores as a line, and fails as it is told to. */
export function handlerOptions({ bad, skips, handlerMs = 0, failsEvery = Infinity }, print) {
  let calls = 0;
  return {
    async handler(records) {
      const values = records.map(text);
      if (values.includes(bad)) throw new SyntaxError("A record is malformed.");
      if (++calls % failsEvery === 0) throw new Error("The sink is down.");
      await sleep(handlerMs);
      print(JSON.stringify(values));
    },
    isPermanent: (error) => error instanceof SyntaxError,
    deadLetter: skips && ((record) => print(JSON.stringify([`dead ${text(record)}`]))),
  };
}
