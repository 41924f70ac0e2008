// The part of DynamoDB's expression language that the store uses. Anything else is refused, never guessed at.
import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import type { Item } from "../../../shared/store/item.ts";

export interface Placeholders {
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Item;
}

type Evaluate<Result> = (item: Item, placeholders: Placeholders) => Result;
type Operand = Evaluate<AttributeValue | undefined>;

export const invalid = (message: string): Error => Object.assign(new Error(message), { name: "ValidationException" });

const MAX_EXPRESSION_BYTES = 4096;

/** Undefined if either value is missing, or their types differ. Every comparison is then false. */
function compare(a: AttributeValue | undefined, b: AttributeValue | undefined): number | undefined {
  if (a?.S !== undefined && b?.S !== undefined) return compareText(a.S, b.S);
  if (a?.N !== undefined && b?.N !== undefined) return Number(a.N) - Number(b.N);
  return a?.B && b?.B ? Buffer.compare(a.B, b.B) : undefined;
}

/** DynamoDB orders text by its UTF-8 bytes. */
export const compareText = (a: string, b: string): number =>
  a === b ? 0 : Buffer.compare(Buffer.from(a), Buffer.from(b));

const COMPARISONS: Record<string, (order: number) => boolean> = {
  "=": (order) => order === 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

const holds = (order: number | undefined, comparison: string): boolean =>
  order !== undefined && COMPARISONS[comparison]?.(order) === true;

class Parser {
  readonly #tokens: string[];

  constructor(text: string) {
    if (text.length > MAX_EXPRESSION_BYTES) throw invalid("Expression size has exceeded the maximum allowed size");
    this.#tokens = text.match(/[#:]?\w+|[<>]=|\S/g) ?? [];
  }

  end(): void {
    if (this.#tokens.length > 0) throw invalid(`Unexpected "${this.#tokens[0]}"`);
  }

  condition(): Evaluate<boolean> {
    const alternatives = this.#list("OR", () => this.#list("AND", () => this.#term()));
    return (...input) => alternatives.some((terms) => terms.every((term) => term(...input)));
  }

  update(): Evaluate<Item> {
    const assign = () => [this.#path(), this.#after("=", () => this.#operand())] as const;
    const assignments = this.#takes("SET") ? this.#list(",", assign) : [];
    const removals = this.#takes("REMOVE") ? this.#list(",", () => this.#path()) : [];
    return (item, placeholders) => {
      const next = { ...item };
      for (const [path, operand] of assignments) {
        const value = operand(item, placeholders);
        if (!value) throw invalid("The provided expression refers to an attribute that does not exist in the item");
        next[path(placeholders)] = value;
      }
      for (const path of removals) delete next[path(placeholders)];
      return next;
    };
  }

  projection(): Evaluate<Item> {
    const paths = this.#list(",", () => this.#path());
    return (item, placeholders) => {
      const names = paths.map((path) => path(placeholders));
      return Object.fromEntries(Object.entries(item).filter(([name]) => names.includes(name)));
    };
  }

  #term(): Evaluate<boolean> {
    if (this.#tokens[0] === "(") return this.#bracketed(() => this.condition());
    for (const [name, isWanted] of Object.entries({ attribute_exists: true, attribute_not_exists: false })) {
      if (!this.#takes(name)) continue;
      const operand = this.#bracketed(() => this.#operand());
      return (...input) => (operand(...input) !== undefined) === isWanted;
    }
    if (this.#takes("begins_with")) {
      const [text, start] = this.#twoArguments();
      return (...input) => text(...input)?.S?.startsWith(start(...input)?.S ?? "") ?? false;
    }
    const left = this.#operand();
    const relates = (comparison: string, right: Operand): Evaluate<boolean> => {
      return (...input) => holds(compare(left(...input), right(...input)), comparison);
    };
    if (this.#takes("IN")) {
      const choices = this.#bracketed(() => this.#list(",", () => relates("=", this.#operand())));
      return (...input) => choices.some((choice) => choice(...input));
    }
    if (this.#takes("BETWEEN")) {
      const isFrom = relates(">=", this.#operand());
      const isUpTo = this.#after("AND", () => relates("<=", this.#operand()));
      return (...input) => isFrom(...input) && isUpTo(...input);
    }
    const comparison = this.#tokens.shift() ?? "";
    if (!COMPARISONS[comparison]) throw invalid(`Unexpected "${comparison}"`);
    return relates(comparison, this.#operand());
  }

  #operand(): Operand {
    if (this.#takes("if_not_exists")) {
      const [stored, otherwise] = this.#twoArguments();
      return (...input) => stored(...input) ?? otherwise(...input);
    }
    if (this.#tokens[0]?.startsWith(":")) {
      const token = this.#tokens.shift() ?? "";
      return (_, placeholders) => placeholders.ExpressionAttributeValues?.[token];
    }
    const path = this.#path();
    return (item, placeholders) => item[path(placeholders)];
  }

  #path(): (placeholders: Placeholders) => string {
    const token = this.#tokens.shift() ?? "";
    if (!/^#?\w+$/.test(token)) throw invalid(`Unexpected "${token}"`);
    return (placeholders) => placeholders.ExpressionAttributeNames?.[token] ?? token;
  }

  #twoArguments(): [Operand, Operand] {
    return this.#bracketed(() => [this.#operand(), this.#after(",", () => this.#operand())]);
  }

  #bracketed<T>(parse: () => T): T {
    const inner = this.#after("(", parse);
    return this.#after(")", () => inner);
  }

  #after<T>(token: string, parse: () => T): T {
    if (!this.#takes(token)) throw invalid(`Expected "${token}"`);
    return parse();
  }

  #list<T>(separator: string, parse: () => T): T[] {
    const all = [parse()];
    while (this.#takes(separator)) all.push(parse());
    return all;
  }

  #takes(token: string): boolean {
    return this.#tokens[0] === token && this.#tokens.shift() !== undefined;
  }
}

function compiler<Result>(parse: (parser: Parser) => Evaluate<Result>): (text: string) => Evaluate<Result> {
  const compiled = new Map<string, Evaluate<Result>>();
  return (text) => {
    const known = compiled.get(text);
    if (known) return known;
    const parser = new Parser(text);
    const evaluate = parse(parser);
    parser.end();
    compiled.set(text, evaluate);
    return evaluate;
  };
}

export const compileCondition = compiler((parser) => parser.condition());
export const compileUpdate = compiler((parser) => parser.update());
export const compileProjection = compiler((parser) => parser.projection());

/** DynamoDB refuses a request that defines a placeholder and does not use it, or the reverse. */
export function checkPlaceholders(input: Placeholders): void {
  const expressions = Object.entries(input).flatMap(([field, text]) => (field.endsWith("Expression") ? text : []));
  const used = new Set(expressions.join(" ").match(/[#:]\w+/g));
  const defined = Object.keys({ ...input.ExpressionAttributeNames, ...input.ExpressionAttributeValues });
  if (defined.length !== used.size || !defined.every((placeholder) => used.has(placeholder))) {
    throw invalid(`The placeholders ${defined} are defined, and ${[...used]} are used`);
  }
}
