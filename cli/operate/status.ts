import type { GroupSummary } from "../../shared/contract/status.ts";
import { compareHealth } from "../display.ts";
import { EXIT, Failure } from "../failure.ts";
import { amount } from "../layout.ts";
import type { Connection, Output } from "../options.ts";
import { print, withProgress } from "../terminal.ts";
import { listAllGroups, withGroup, withService } from "./connect.ts";
import { findNearGroup, noSuchGroup } from "./group-names.ts";
import { describeGroup, describeGroups } from "./status-text.ts";

const worstFirst = (a: GroupSummary, b: GroupSummary): number =>
  compareHealth(a, b) || (b.figures.lagMs ?? 0) - (a.figures.lagMs ?? 0);

export async function showGroup(name: string, options: Connection & Output): Promise<void> {
  const status = await withGroup(name, options, async (group, client) => {
    const answer = await group.getStatus();
    // With no name like it, the group may only be late with its first report, and a monitor expects "unknown".
    const near = !answer.exists && (await findNearGroup(client, name));
    if (near) throw new Failure(noSuchGroup(name, near));
    return answer;
  });
  print(status, options, () => (status.exists ? describeGroup(name, status) : [noSuchGroup(name)]));
  process.exitCode = EXIT[status.health];
}

export async function showGroups(options: Connection & Output): Promise<void> {
  const groups: GroupSummary[] = [];
  await withProgress((say) =>
    withService(options, async (client) => {
      for await (const page of listAllGroups(client)) {
        groups.push(...page);
        say(`Judged ${amount(groups.length)} groups`);
      }
    }),
  );
  groups.sort(worstFirst);
  print({ groups }, options, () => describeGroups(groups));
  const worst = groups[0]?.health ?? "unknown";
  process.exitCode = EXIT[worst === "ok" && groups.some(({ stale }) => stale) ? "unknown" : worst];
}
