// Runs a benchmark's cases on every core, in copies of its own process.
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";

/** Call it once in a script, before anything is printed. In a copy it serves the first process, and never returns. */
export async function mapOnAllCores(cases, run) {
  if (process.send) {
    process.on("message", async (index) => process.send({ result: await run(cases[index]) }));
    process.on("disconnect", () => process.exit());
    process.send({});
    return new Promise(() => {});
  }
  const results = [];
  let next = 0;
  async function feedCopy() {
    const copy = fork(process.argv[1], process.argv.slice(2), { serialization: "advanced" });
    copy.on("exit", (code) => code && process.exit(code));
    await once(copy, "message");
    for (let index = next++; index < cases.length; index = next++) {
      copy.send(index);
      [{ result: results[index] }] = await once(copy, "message");
    }
    copy.disconnect();
  }
  await Promise.all(Array.from({ length: availableParallelism() }, feedCopy));
  return results;
}
