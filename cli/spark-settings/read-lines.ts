// Reads settings that stand on lines: spark-defaults.conf, a properties file, or a script with spark-submit.
import { Properties } from "properties-file/parser";
import { parse as parseShell } from "shell-quote";
import { Failure } from "../failure.ts";
import type { SparkSetting } from "./setting.ts";

const CONF = /(^|[\s=])["']?--conf\b/;

/** Splits a shell command into words. Variables stay as they are written: nothing is expanded or run. */
function splitShellWords(command: string, place: string): string[] {
  try {
    return parseShell(command, (name) => `$${name}`).flatMap((word) => {
      if (typeof word === "string") return word;
      return "pattern" in word ? word.pattern : [];
    });
  } catch {
    throw new Failure(`${place}: cannot be read as a shell command`);
  }
}

function parseConfArguments(command: string, place: string): SparkSetting[] {
  const words = splitShellWords(command, place);
  return words.flatMap((word, index) => {
    const isConf = word.startsWith("--conf=") || ["--conf", "-c"].includes(words[index - 1] ?? "");
    // A quoted list of options, as in OPTS="--conf a=1 --conf b=2".
    if (!isConf && /--conf\s/.test(word) && word.length < command.length) {
      return parseConfArguments(word.slice(word.indexOf("--conf")), place);
    }
    const [, key, value = ""] = /^(?:--conf=)?([^=]+)=(.*)$/s.exec(word) ?? [];
    if (isConf && !key && word.startsWith("spark."))
      throw new Failure(`${place}: --conf takes key=value, with no space`);
    return isConf && key ? { key: key.trim(), value: value.trim(), place } : [];
  });
}

/** The AWS CLI takes a step's arguments as `Args=[--conf,a=1]`. */
const spellOutLists = (command: string): string =>
  command.replace(/\bArgs=\[([^\]]*)\]/g, (_, list: string) => ` ${list.replaceAll(",", " ")} `);

const stripQuotes = (text: string) => text.replace(/^["'“‘](.*)["'”’]$/s, "$1");

/** `isForSpark` says that Spark reads this very line, so that quotes and comments become part of the value. */
function parseProperty(key: string, written: string, place: string, isForSpark: boolean): SparkSetting {
  const literal = written.trim();
  const value = stripQuotes((literal.split(/\s(?:[#;!]|\/\/)/, 1)[0] ?? "").trim());
  return { key: stripQuotes(key), value, place, ...(isForSpark && value !== literal && { literal }) };
}

/** `within` names the field of another file that holds this text. */
export function readLines(text: string, within?: string): SparkSetting[] {
  // Spark's own files have no [sections], so a file with them is read by the job, whose parser strips quotes.
  const hasSections = /^\[[\w. -]+\]\s*$/m.test(text);
  // A space after a line's closing backslash is a slip. The parser would refuse a path such as C:\users as an escape.
  const tidy = text.replace(/\\[ \t]+\n/g, "\\\n").replace(/\\u(?![\da-f]{4})/gi, "/u");
  return new Properties(tidy).nodes.flatMap((node) => {
    if (node.type !== "property") return [];
    const place = within ?? `line ${node.startingLineNumber}`;
    const lines = node.rawLines.filter((line) => !line.trimStart().startsWith("#"));
    const command = spellOutLists(lines.map((line) => line.replace(/\\$/, "")).join(" "));
    if (CONF.test(command)) return parseConfArguments(command, place);
    const isForSpark = !hasSections && !/^["']/.test(node.key);
    return /^["']?[a-z][\w.-]*["']?$/i.test(node.key) ? parseProperty(node.key, node.value, place, isForSpark) : [];
  });
}

/** The settings inside a string of a manifest or a program: an argument, a command, or a whole file. */
export function readEmbedded(text: string, place: string): SparkSetting[] {
  // AWS Glue takes "a=1 --conf b=2", without the first --conf.
  if (/^spark\.[\w.-]+=[^\n]*\s--conf\s/.test(text)) return parseConfArguments(`--conf ${text}`, place);
  const holdsSettings = CONF.test(text) || /^[ \t]*spark\.[\w.-]+([ \t]*=|[ \t:]+\S+[ \t]*$)/m.test(text);
  return holdsSettings ? readLines(text, place).filter(({ key }) => key.startsWith("spark.")) : [];
}
