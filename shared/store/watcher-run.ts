// When the watcher last finished a run. Reading it also shows that the table answers.
import { keyAttributes, VERSION } from "./item.ts";
import type { Table } from "./table.ts";

const KEY = { pk: "healthz", sk: "healthz" };

export const writeWatcherRun = (table: Table, at: number): Promise<void> =>
  table.putAll([{ ...keyAttributes(KEY), v: VERSION, ranAt: { N: String(at) } }]);

export async function readWatcherRun(table: Table): Promise<number | null> {
  const ranAt = (await table.get(KEY))?.ranAt?.N;
  return ranAt === undefined ? null : Number(ranAt);
}
