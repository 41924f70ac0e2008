// A group's name as one string, STREAM/GROUP. It is apart from the schemas, so that the dashboard's page can use it.
import type { GroupRef } from "./values.ts";

/** Unambiguous, since no name holds a slash. */
export const groupName = ({ stream, group }: GroupRef): string => `${stream}/${group}`;

export function splitGroupName(name: string): GroupRef {
  const [stream = "", group = ""] = name.split("/");
  return { stream, group };
}
