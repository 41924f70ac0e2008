import { Argument, Command } from "commander";
import { parseNumber } from "../input/numbers.ts";
import { addServiceOptions, examples, inputParser } from "../options.ts";

const loadActions = () => import("../operate/budget.ts");

const budgetCommand = (name: string) =>
  addServiceOptions(new Command(name)).argument("<name>", "a budget, such as database");

const get = budgetCommand("get")
  .description("show a budget's gauges, the rate in force, and what each group gets")
  .action(async (name: string, options) => (await loadActions()).showBudget(name, options));

const set = budgetCommand("set")
  .description("create a budget, or change its rate or its guards")
  .addArgument(
    new Argument(
      "[rate]",
      "records a second over all its groups. Without one, it learns what the sink can take",
    ).argParser(inputParser((text) => parseNumber(text, "."))),
  )
  .option("--guard <gauge=max...>", "keep this gauge under this maximum. The rate stays as it is unless one is given")
  .option("--unguard <gauge...>", "remove this guard")
  .action(async (name: string, rate: number | undefined, options) =>
    (await loadActions()).setBudget(name, rate, options),
  );

const remove = budgetCommand("delete")
  .description("delete a budget that no policy names")
  .action(async (name: string, options) => (await loadActions()).deleteBudget(name, options));

export const budget = new Command("budget")
  .description("show, set or delete a rate that several groups share")
  .addCommand(get, { isDefault: true })
  .addCommand(set)
  .addCommand(remove)
  .addHelpText(
    "after",
    examples(
      "headgate budget set database 5000",
      "headgate budget set database --guard p99=80 replica-lag=5",
      "headgate policy set orders/billing budget=database priority=1",
      "headgate budget database",
    ),
  );
