import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { groupArgument, jsonOption, type Output, portOption } from "../options.ts";
import { print, waitForStopSignal } from "../terminal.ts";

const MAX_SHARDS = 200;

function shardCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_SHARDS) return Number(text);
  throw new InvalidArgumentError(`It must be from 1 to ${MAX_SHARDS}.`);
}

export const dev = new Command("dev")
  .description("run the service, a Kinesis stream and a checkpoints table in memory, to develop a consumer against")
  .addArgument(groupArgument("[stream/group]").default("orders/billing"))
  .addOption(portOption(8787))
  .option("--shards <count>", "how many the stream has", shardCount, 4)
  .option("--write <file>", "where to write the consumer's variables", ".headgate/dev.env")
  .addOption(jsonOption())
  .action(async (name: string, options: Output & { port: number; shards: number; write: string }) => {
    // Without this, kinesalite's dependencies print a Node deprecation warning.
    process.noDeprecation = true;
    const [{ startDevStack }, { parseGroupName }] = await Promise.all([
      import("../local/dev-stack.ts"),
      import("../operate/connect.ts"),
    ]);
    const { url, variables, close } = await startDevStack(parseGroupName(name), options);
    try {
      const lines = Object.entries(variables).map(([variable, value]) => `${variable}=${value}`);
      await mkdir(dirname(options.write), { recursive: true });
      await writeFile(options.write, `${lines.join("\n")}\n`);
      if (options.json) console.log(JSON.stringify({ url, variables }));
      else
        print(undefined, {}, () => [
          `Headgate and its dashboard are at ${url}. A consumer needs these variables:`,
          "",
          ...lines.map((line) => `  export ${line}`),
          "",
          `They are also in ${options.write}. To run a consumer, and to put a record for each line of a file:`,
          "",
          `  node --env-file=${options.write} consumer.js`,
          `  curl --data-binary @orders.jsonl ${url}/records`,
        ]);
      await waitForStopSignal();
    } finally {
      await close();
    }
  });
