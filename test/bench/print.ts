import Table from "cli-table3";
import { sumBy } from "../../shared/numbers.ts";

export function printTable(title, head, rows) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  table.push(...rows);
  console.log(`${title}\n${table}\n`);
}

export const times = (ratio, digits = 2) => `${ratio.toFixed(digits)}x`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const geometricMean = (ratios) => Math.exp(sumBy(ratios, Math.log) / ratios.length);
