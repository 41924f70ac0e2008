// Tells from its content which form a file of Spark's settings is in, and reads it or refuses it by name.
import { Failure } from "../failure.ts";
import { isObject, parseTypedJson } from "../input/json.ts";
import { readCode } from "./read-code.ts";
import { readLines } from "./read-lines.ts";
import { isYaml, parseYaml, readTree } from "./read-tree.ts";
import type { SparkSetting } from "./setting.ts";

export interface FileSettings {
  /** In the file's order. A key that is set twice appears twice. */
  settings: SparkSetting[];
  /** Only a program says this. */
  batchIntervalMs?: number | undefined;
}

const MAX_LINE_LENGTH = 100_000;

const JSON_START = /^\s*(\/\/.*\n\s*)*(\{(?!\{)|\[\s*[[{"\]])/;
/** A call that sets something, an import, a function, or a Spark key in quotes within braces or parentheses. */
const CODE =
  /^[^#\n]{0,200}\.(set|setAll|setIfMissing|config|options?|put)\s*\(|^(import [\w.]+|from [\w.]+ import )|^[ \t]*def \w+\(|[({,]\s{0,200}["'](spark\.[\w.]+|m(ax|in)OffsetsPerTrigger)["']\s*([,:=]|->)/m;

const HELM = /^[ \t]*\{\{|: ["']?\{\{-? ?\.Values\b/m;
const HOCON = /^[ \t]*(spark|streaming|backpressure)[\w.]* ?[=:]? ?\{/m;
const NESTED_TOML = /^\[spark\.[\w.]+\]/m;

function refuse(form: string): never {
  throw new Failure(`is ${form}, which is not read. Give the settings as key=value lines, YAML or JSON`);
}

export function readSettings(written: string): FileSettings {
  if (JSON_START.test(written)) {
    const tree = parseTypedJson(written);
    if (isObject(tree) && "nbformat" in tree) refuse("a notebook");
    return { settings: readTree(tree) };
  }
  // Text that was copied from a web page has special spaces in it.
  const text = written.replace(/[\u00a0\u202f\u200b]/g, " ");
  const tooLong = text.split("\n").findIndex((line) => line.length > MAX_LINE_LENGTH);
  if (tooLong >= 0) throw new Failure(`line ${tooLong + 1}: is over ${MAX_LINE_LENGTH} characters long`);

  if (/^\s*</.test(text)) refuse("XML");
  if (HELM.test(text)) refuse("a Helm template");
  if (isYaml(text)) return { settings: parseYaml(text).flatMap((tree) => readTree(tree)) };
  if (CODE.test(text)) return readCode(text);
  if (HOCON.test(text)) refuse("HOCON");
  if (NESTED_TOML.test(text)) refuse("TOML with nested tables");
  return { settings: readLines(text) };
}
