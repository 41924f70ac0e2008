// Spark's settings as people keep them: spark-defaults.conf, a properties file, a spark-submit script, or flat JSON.
import { Properties } from "properties-file/parser";
import { parse as parseShell } from "shell-quote";
import { Failure } from "../failure.ts";
import { isObject, parseTypedJson } from "../input/json.ts";

export interface Setting {
  key: string;
  value: string;
  /** Where to look, such as "line 3". */
  place: string;
  /** Of a properties line that has quotes or a comment around its value. Spark takes those as part of it. */
  literal?: string;
}

const CONF = /(^|\s)["']?--conf\b/;
const MAX_LINE_LENGTH = 100_000;

/** Variables stay as they are written: nothing is expanded or run. */
function wordsOf(command: string, place: string): string[] {
  try {
    return parseShell(command, (name) => `$${name}`).flatMap((word) => {
      if (typeof word === "string") return word;
      return "pattern" in word ? word.pattern : [];
    });
  } catch {
    throw new Failure(`${place}: cannot be read as a shell command`);
  }
}

function confsIn(command: string, place: string): Setting[] {
  const words = wordsOf(command, place);
  return words.flatMap((word, index) => {
    const isConf = word.startsWith("--conf=") || ["--conf", "-c"].includes(words[index - 1] ?? "");
    // A quoted list of options, as in OPTS="--conf a=1 --conf b=2".
    if (!isConf && /--conf\s/.test(word) && word.length < command.length) {
      return confsIn(word.slice(word.indexOf("--conf")), place);
    }
    const [, key, value = ""] = /^(?:--conf=)?([^=]+)=(.*)$/s.exec(word) ?? [];
    if (isConf && !key && word.startsWith("spark."))
      throw new Failure(`${place}: --conf takes key=value, with no space`);
    return isConf && key ? { key: key.trim(), value: value.trim(), place } : [];
  });
}

const unquoted = (text: string) => text.replace(/^["'“‘](.*)["'”’]$/s, "$1");

function propertyOf(key: string, written: string, place: string): Setting {
  const literal = written.trim();
  const value = unquoted((literal.split(/\s(?:[#;!]|\/\/)/, 1)[0] ?? "").trim());
  return { key: unquoted(key), value, place, ...(value !== literal && { literal }) };
}

function jsonSettings(text: string): Setting[] {
  const object = parseTypedJson(text);
  return Object.entries(isObject(object) ? object : {}).flatMap(([key, value]) => {
    if (value === null) return [];
    if (typeof value === "object") throw new Failure("holds nested JSON. Give just the object with Spark's settings");
    return { key, value: String(value).trim(), place: "JSON" };
  });
}

/** In the file's order, repeats too. */
export function readSettings(text: string): Setting[] {
  if (/^\s*(\/\/.*\n\s*)*\{/.test(text)) return jsonSettings(text);
  // Spaces that come from copying out of a web page, and those after the backslash that continues a line.
  const plain = text.replace(/[\u00a0\u202f\u200b]/g, " ").replace(/\\[ \t]+\n/g, "\\\n");
  const tooLong = plain.split("\n").findIndex((line) => line.length > MAX_LINE_LENGTH);
  if (tooLong >= 0) throw new Failure(`line ${tooLong + 1}: is over ${MAX_LINE_LENGTH} characters long`);
  // The parser would refuse a Windows path such as C:\users as a broken escape.
  return new Properties(plain.replace(/\\u(?![\da-f]{4})/gi, "/u")).nodes.flatMap((node) => {
    if (node.type !== "property") return [];
    const place = `line ${node.startingLineNumber}`;
    const lines = node.rawLines.filter((line) => !line.trimStart().startsWith("#"));
    const command = lines.map((line) => line.replace(/\\$/, "")).join(" ");
    if (CONF.test(command) || command.includes('="--conf')) return confsIn(command, place);
    return /^["']?[a-z][\w.-]*["']?$/i.test(node.key) ? propertyOf(node.key, node.value, place) : [];
  });
}
