#!/usr/bin/env node
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { printable, printableLines } from "../shared/printable.ts";
import { budget } from "./commands/budget.ts";
import { checkpoints } from "./commands/checkpoints.ts";
import { dashboard } from "./commands/dashboard.ts";
import { demo } from "./commands/demo.ts";
import { dev } from "./commands/dev.ts";
import { doctor } from "./commands/doctor.ts";
import { flink } from "./commands/flink.ts";
import { history } from "./commands/history.ts";
import { limits } from "./commands/limits.ts";
import { mute } from "./commands/mute.ts";
import { pause, resume } from "./commands/pause.ts";
import { policy } from "./commands/policy.ts";
import { probe } from "./commands/probe.ts";
import { proxy } from "./commands/proxy.ts";
import { retire } from "./commands/retire.ts";
import { serve } from "./commands/serve.ts";
import { sparkJar } from "./commands/spark-jar.ts";
import { status } from "./commands/status.ts";
import { tune } from "./commands/tune.ts";
import { EXIT, Failure } from "./failure.ts";
import { examples } from "./options.ts";

const EXIT_CODES = `
Exit codes:
  0 done, or healthy    1 warning    2 critical    3 too little data to tell
  4 bad arguments or input    5 service unreachable    6 request refused    7 a fault in headgate`;

const program = new Command("headgate")
  .description(manifest.description)
  .version(manifest.version)
  .addHelpText("after", examples("headgate demo", "headgate status orders/billing", "headgate tune batches.csv"))
  .addHelpText("after", EXIT_CODES);

const COMMANDS_BY_HEADING = {
  "Look:": [status, history, limits, dashboard],
  "Act:": [pause, resume, mute, policy, budget, checkpoints, retire],
  "Connect:": [probe, flink, proxy],
  "Set up:": [demo, dev, serve, doctor, tune, sparkJar],
};
for (const [heading, commands] of Object.entries(COMMANDS_BY_HEADING)) {
  for (const command of commands) program.addCommand(command.helpGroup(heading));
}

/** Makes a usage error exit with `badInput`. Commander's own code is 1, which a script would take for a warning. */
function exitOnUsageErrors(command: Command): void {
  command
    .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
    .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.badInput));
  command.commands.forEach(exitOnUsageErrors);
}
exitOnUsageErrors(program);

// A closed pipe is not an error: a program such as `head` may stop reading early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  const isFailure = error instanceof Failure;
  console.error(isFailure ? printable(error.message) : printableLines(String((error as Error).stack ?? error)));
  process.exitCode = isFailure ? error.exitCode : EXIT.fault;
}
