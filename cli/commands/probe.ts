import { Command, Option } from "commander";
import { addServiceOptions, durationParser, examples, intervalOption } from "../options.ts";
import type { ProbeOptions } from "../probe/run.ts";

const command = new Command("probe")
  .description("run a command again and again, and report what it prints as a gauge of a budget")
  .argument("<budget>", "a budget, such as database")
  .argument("<gauge>", "the name of one of its guards")
  .argument("<command...>", "the program and its arguments, after --. It must print one number")
  .option("--time", "report how many milliseconds the command took, and not what it prints")
  .addOption(intervalOption("time between readings").default(2000, "2s"))
  .addOption(
    new Option("--timeout <duration>", "end a command that takes this long")
      .default(30_000, "30s")
      .argParser(durationParser),
  );

export const probe = addServiceOptions(command)
  .addHelpText(
    "after",
    examples(
      `headgate probe database sessions -- psql -Atc "select count(*) from pg_stat_activity where state = 'active'"`,
      "headgate probe database checkout --time -- curl -fs http://localhost:3000/checkout",
    ),
  )
  .action(async (budget: string, gauge: string, argv: string[], options: ProbeOptions) => {
    const { runProbe } = await import("../probe/run.ts");
    await runProbe({ budget, gauge, argv }, options);
  });
