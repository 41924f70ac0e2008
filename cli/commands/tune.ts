import { stat, writeFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { printable } from "../../shared/printable.ts";
import { EXIT, Failure, failAt, failOnFile } from "../failure.ts";
import type { DateOrder } from "../input/times.ts";
import { examples, intervalOption, jsonOption, type Output } from "../options.ts";
import { print, withProgress } from "../terminal.ts";

const DECIMAL_MARKS = { point: ".", comma: "," } as const;

interface Options extends Output {
  interval?: number;
  worker?: string;
  until?: string;
  html?: string;
  decimal?: keyof typeof DECIMAL_MARKS;
  dates?: DateOrder;
}

async function refuseOverwriting(file: string, html: string): Promise<void> {
  const [input, output] = await Promise.all([file, html].map((path) => stat(path).catch(() => undefined)));
  if (input && input.ino === output?.ino && input.dev === output.dev)
    throw new Failure("--html would overwrite the history");
}

async function parseTime(text: string, dates?: DateOrder): Promise<number> {
  const { createTimeParser } = await import("../input/times.ts");
  return createTimeParser(dates)(text);
}

async function runTune(file: string, { interval, worker, until, html, decimal, dates, json }: Options): Promise<void> {
  if (html) await refuseOverwriting(file, html);
  const [{ tuneFile }, { describeResult }] = await Promise.all([
    import("../tune/tune.ts"),
    import("../tune/describe.ts"),
  ]);
  const options = {
    intervalMs: interval,
    worker,
    until: until === undefined ? undefined : await parseTime(until, dates).catch((error) => failAt("--until", error)),
    decimal: decimal && DECIMAL_MARKS[decimal],
    dates,
    hasChart: html !== undefined,
  };
  const result = await withProgress((say) => tuneFile(file, options, say));
  print({ ...result, chart: undefined }, { json }, () => describeResult(result));
  if (html) {
    const { reportHtml } = await import("../dashboard/report/html.ts");
    await writeFile(html, await reportHtml(result))
      .catch(failOnFile)
      .catch((error) => failAt(html, error));
    console.error(printable(`Wrote the report to ${html}`));
  }
  if (!result.recommendation) process.exitCode = EXIT.unknown;
}

export const tune = new Command("tune")
  .description("learn a consumer's cost from its batch history, and recommend settings")
  .argument("<file>", "CSV, JSON, Headgate's history, or Spark's progress events or logs; - for standard input")
  .addOption(intervalOption("the batch interval, such as 5s, if the file does not show it"))
  .option("--worker <name>", "which worker or query (default: the one with most batches)")
  .option("--until <time>", "leave out later batches, to look at an incident")
  .option("--html <file>", "also write a self-contained report with charts")
  .addOption(
    new Option("--decimal <mark>", "the file's decimal mark, if 1,234 is ambiguous").choices(
      Object.keys(DECIMAL_MARKS),
    ),
  )
  .addOption(new Option("--dates <order>", "the file's date order, if 01/02/2026 is ambiguous").choices(["dmy", "mdy"]))
  .addOption(jsonOption())
  .addHelpText("after", "\nExits with 3 if the history is too short to recommend anything.")
  .addHelpText(
    "after",
    examples(
      "headgate tune batches.csv --html report.html",
      "headgate tune progress.jsonl --interval 10s",
      "headgate tune batches.csv --json | headgate policy set orders/billing --file -",
    ),
  )
  .action(runTune);
