import { Command } from "commander";
import { portOption } from "../options.ts";
import { waitForStopSignal } from "../terminal.ts";

export const demo = new Command("demo")
  .description("watch the same load with and without Headgate, on this machine, for two minutes")
  .addOption(portOption(8787))
  .option("--json", "print a line of JSON for each second and one for the result, and then end")
  .action(async ({ port, json }: { port: number; json?: true }, command: Command) => {
    const [{ runDemo }, views] = await Promise.all([import("../demo/run.ts"), import("../demo/views.ts")]);
    const stopping = new AbortController();
    void waitForStopSignal().then(() => stopping.abort());
    const { wasInterrupted } = await runDemo(json ? views.jsonView : views.createTextView(), {
      port,
      mayUseOtherPort: command.getOptionValueSource("port") !== "cli",
      staysUp: !json,
      signal: stopping.signal,
    });
    if (wasInterrupted) process.exitCode = 130;
  });
