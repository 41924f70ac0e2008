import { groupItems } from "../store/groups.ts";
import type { Service } from "./service.ts";

export async function metricsText({ table }: Service): Promise<string> {
  let groups = 0;
  for await (const _ of groupItems(table)) groups++;
  return `# TYPE headgate_groups gauge\nheadgate_groups ${groups}\n`;
}
