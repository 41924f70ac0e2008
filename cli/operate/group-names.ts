// Catches a mistyped group. The API cannot: any name is that of a group which has not reported yet.

import { closestMatch } from "leven";
import { type Client, type GroupClient, HeadgateError } from "../../client/api.ts";
import { groupName } from "../../shared/contract/group-name.ts";
import type { Status } from "../../shared/contract/status.ts";
import { Failure } from "../failure.ts";
import type { Connection } from "../options.ts";
import { warn } from "../terminal.ts";
import { listAllGroups, withGroup } from "./connect.ts";

/**
 * Of `names`, the one that `typed` was most likely meant to be: it may have a few wrong letters, or its halves swapped.
 */
export function nearName(typed: string, names: readonly string[]): string | undefined {
  const byLowerCase = new Map(names.filter((name) => name !== typed).map((name) => [name.toLowerCase(), name]));
  const maxDistance = Math.max(2, Math.ceil(typed.length / 5));
  const closest = (text: string) => closestMatch(text.toLowerCase(), [...byLowerCase.keys()], { maxDistance });
  return byLowerCase.get(closest(typed) ?? closest(typed.split("/").reverse().join("/")) ?? "");
}

/** The check needs calls that a caller may not be allowed, or that may fail. The command then goes on without it. */
function skipCheck(error: unknown): undefined {
  if (error instanceof HeadgateError) return undefined;
  throw error;
}

async function listNames(client: Client): Promise<string[]> {
  const names: string[] = [];
  for await (const groups of listAllGroups(client)) names.push(...groups.map(groupName));
  return names;
}

export const findNearGroup = async (client: Client, name: string): Promise<string | undefined> =>
  nearName(name, (await listNames(client).catch(skipCheck)) ?? []);

export const noSuchGroup = (name: string, near?: string): string =>
  `There is no group ${name}. ${near ? `Did you mean ${near}?` : '"headgate status" lists them all.'}`;

/** For a command that makes no sense on a group that does not exist. */
export const withExistingGroup = <T>(
  name: string,
  connection: Connection,
  calls: (group: GroupClient, status: Status) => Promise<T>,
): Promise<T> =>
  withGroup(name, connection, async (group, client) => {
    const status = await group.getStatus();
    if (!status.exists) throw new Failure(noSuchGroup(name, await findNearGroup(client, name)));
    await warnIfNeverReported(client, name, status);
    return calls(group, status);
  });

async function warnIfNeverReported(client: Client, name: string, { lastReportAt }: Status): Promise<void> {
  if (lastReportAt !== null) return;
  const near = await findNearGroup(client, name);
  warn(`${name} has never reported.${near ? ` Did you mean ${near}?` : ""}`);
}

const isDeployed = async (group: GroupClient): Promise<boolean> =>
  Object.values((await group.getPolicy()).origins).includes("deployment");

/**
 * For a command that also shows what a group would get before its first report. The name is refused only if there is
 * no such group and there is one with a name like it.
 */
export const withFutureGroup = <T>(name: string, connection: Connection, calls: (group: GroupClient) => Promise<T>) =>
  withGroup(name, connection, async (group, client) => {
    const [answer, status] = await Promise.all([calls(group), group.getStatus().catch(skipCheck)]);
    const near = status?.exists === false && !(await isDeployed(group)) && (await findNearGroup(client, name));
    if (near) throw new Failure(noSuchGroup(name, near));
    if (status) await warnIfNeverReported(client, name, status);
    return answer;
  });

/** For a command that sets a policy, which creates the group if need be. */
export const withAnyGroup = <T>(name: string, connection: Connection, calls: (group: GroupClient) => Promise<T>) =>
  withGroup(name, connection, async (group, client) => {
    const status = await group.getStatus().catch(skipCheck);
    const answer = await calls(group);
    if (status) await warnIfNeverReported(client, name, status);
    if (status?.exists === false) warn(`This made a new group. If that was a mistake: headgate retire ${name}`);
    return answer;
  });
