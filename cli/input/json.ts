import { Failure, failAt } from "../failure.ts";
import { MEBIBYTE } from "./text.ts";

/** A value is parsed whole, which takes several times its size in memory. */
const MAX_VALUE_CHARACTERS = 128 * MEBIBYTE;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `firstLine` is where `text` starts in its file. */
export function parseJson(text: string, firstLine = 1): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const [, cause = message, position = 0] = /^(.*?)(?: in JSON)? at position (\d+)/s.exec(message) ?? [];
    const line = firstLine + text.slice(0, Number(position)).trimEnd().split("\n").length - 1;
    return failAt(`line ${line}`, new Failure(`is not valid JSON (${cause})`));
  }
}

/** Calls `take` with each value of a file that holds one to a line, or one or more indented over many lines. */
export async function eachJsonValue(chunks: AsyncIterable<string>, take: (value: unknown, line: number) => void) {
  let unfinishedLine = "";
  let value = "";
  let line = 0;
  let firstLine = 1;
  const finishValue = () => {
    take(parseJson(value, firstLine), firstLine);
    value = "";
  };

  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinishedLine + lines[0];
    unfinishedLine = lines.pop() ?? "";
    for (const text of lines) {
      line++;
      const isFirst = value === "";
      if (isFirst && /^\s*(#|\/\/|$)/.test(text)) continue;
      if (isFirst) firstLine = line;
      value += isFirst ? text : `\n${text}`;
      if (isFirst ? /[}\]]/.test(text.trimEnd().slice(-1)) : /^[}\]]\s*$/.test(text)) finishValue();
    }
    if (value.length + unfinishedLine.length > MAX_VALUE_CHARACTERS) {
      const limit = `${MAX_VALUE_CHARACTERS / MEBIBYTE} MiB`;
      throw new Failure(`line ${value ? firstLine : line + 1}: a JSON value is over ${limit}. Write one batch a line`);
    }
  }
  if (value !== "") finishValue();
}
