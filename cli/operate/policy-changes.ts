// What `policy set` is told to change. Whether a field and its value are allowed is for the service to say.
import { Failure, failAt, quoted } from "../failure.ts";
import { isObject, parseTypedJson } from "../input/json.ts";
import { durationOf, numberOf } from "../input/numbers.ts";
import { nameOf, readText } from "../input/text.ts";

type Fields = Record<string, unknown>;

/** JSON would send such a number as null, which removes the field. */
const hasInfinity = (value: unknown): boolean =>
  typeof value === "object" && value !== null
    ? Object.values(value).some(hasInfinity)
    : value === Infinity || value === -Infinity;

function jsonIn(text: string): unknown {
  const value = parseTypedJson(text);
  if (hasInfinity(value)) throw new Failure("holds a number that is too large");
  return value;
}

function policyIn(text: string): Fields {
  if (text.trim() === "") throw new Failure("is empty");
  const value = jsonIn(text);
  if (!isObject(value)) throw new Failure('must hold a JSON object, such as {"maxRatePerWorker": 500}');
  // As `policy get`, `policy import` and `tune` print it with --json.
  if ("caveats" in value && !isObject(value.recommendation)) throw new Failure("holds no recommendation");
  const recommended = isObject(value.recommendation) && value.recommendation.policy;
  return [value.overrides, value.policy, recommended].find(isObject) ?? value;
}

const NAMES = ["estimator", "budget"];

function valueFor(field: string, text: string): unknown {
  if (text === "") throw new Failure("has no value. To remove the field, give null");
  if (/^([[{"]|null$)/.test(text)) return jsonIn(text);
  if (field.endsWith("Ms")) return durationOf(text, ".", 1);
  const isNumber = !NAMES.includes(field) && /^[+-]?[\d.][\d.,_ ]*(e[+-]?\d+)?$/i.test(text);
  return isNumber ? numberOf(text, ".") : text;
}

function fieldsIn(change: string): Fields {
  if (change.trimStart().startsWith("{")) return policyIn(change);
  const [, outer, inner, text = ""] = /^(\w+)(?:\.(\w+))?\s*=(.*)$/s.exec(change) ?? [];
  if (!outer) throw new Failure("must be FIELD=VALUE, or a JSON object");
  const value = valueFor(inner ?? outer, text.trim());
  return { [outer]: inner ? { [inner]: value } : value };
}

function merged(under: Fields, over: Fields): Fields {
  const fields = Object.entries(over).map(([field, value]) => {
    const earlier = under[field];
    return [field, isObject(earlier) && isObject(value) ? { ...earlier, ...value } : value];
  });
  return { ...under, ...Object.fromEntries(fields) };
}

/** The file's fields, with each of `changes` laid over them in turn. */
export async function policyChanges(changes: string[], file?: string): Promise<Fields> {
  if (changes.length === 0 && file === undefined) throw new Failure("Give FIELD=VALUE or --file.");
  const inFile =
    file === undefined
      ? {}
      : await readText(file)
          .then(policyIn)
          .catch((error) => failAt(nameOf(file), error));
  return changes.reduce((fields, change) => {
    try {
      return merged(fields, fieldsIn(change));
    } catch (error) {
      return failAt(quoted(change), error);
    }
  }, inFile);
}
