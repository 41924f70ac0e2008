// Times the built command, from start to exit, on a generated history of one-second batches.
import { execFile } from "node:child_process";
import { appendFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { distPath } from "../../shared/dist-path.ts";
import { seededRandom } from "../../shared/simulation/random.ts";

const COMMAND = distPath("lib", "cli.js");
const START = Date.UTC(2026, 0, 5);
const ROWS_AT_ONCE = 50_000;

const FORMATS = {
  csv: {
    header: "completedAt,batchIntervalMs,records,processingMs,schedulingDelayMs,lagRecords\n",
    lineOf: (batch) => Object.values(batch).join(),
  },
  jsonl: { header: "", lineOf: JSON.stringify },
};

async function writeHistory(file: string, rows: number, format: keyof typeof FORMATS): Promise<void> {
  const { header, lineOf } = FORMATS[format];
  const random = seededRandom(1);
  const rowAt = (index: number) => {
    const records = Math.round(4000 + 2000 * Math.sin(index / 600));
    const processingMs = Math.round((100 + records / 8) * Math.exp(0.05 * random.normal()));
    const completedAt = new Date(START + index * 1000 + processingMs).toISOString();
    const lagRecords = Math.round(random.between(0, 500));
    return `${lineOf({ completedAt, batchIntervalMs: 1000, records, processingMs, schedulingDelayMs: 0, lagRecords })}\n`;
  };
  await appendFile(file, header);
  for (let from = 0; from < rows; from += ROWS_AT_ONCE) {
    const lines = Array.from({ length: Math.min(ROWS_AT_ONCE, rows - from) }, (_, index) => rowAt(from + index));
    await appendFile(file, lines.join(""));
  }
}

export async function tuneSeconds(rows: number, format: keyof typeof FORMATS = "csv"): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), "headgate-tune-"));
  try {
    const file = join(folder, `batches.${format}`);
    await writeHistory(file, rows, format);
    const start = performance.now();
    const { stdout } = await promisify(execFile)(process.execPath, [COMMAND, "tune", file, "--json"]);
    const seconds = (performance.now() - start) / 1000;
    const { batches } = JSON.parse(stdout).history;
    if (batches !== rows) throw new Error(`tune read ${batches} of ${rows} rows`);
    return seconds;
  } finally {
    await rm(folder, { recursive: true });
  }
}
