/** Conditions on properties, as the address holds them and as CQL2 JSON. */

export const OPERATORS = {
  "=": "is",
  "<>": "is not",
  like: "contains",
  "<": "is under",
  "<=": "is at most",
  ">": "is over",
  ">=": "is at least",
};

export type Operator = keyof typeof OPERATORS;

/** `value` is as the user typed it. */
export type Condition = [property: string, operator: Operator, value: string];

const isCondition = (json: unknown): json is Condition =>
  Array.isArray(json) &&
  json.length === 3 &&
  json.every((part) => typeof part === "string" && part !== "") &&
  Object.hasOwn(OPERATORS, json[1]);

export const linkedConditions = (json: unknown): Condition[] =>
  Array.isArray(json) ? json.filter(isCondition) : [];

export const describeCondition = ([property, operator, value]: Condition): string =>
  `${property} ${OPERATORS[operator]} ${value}`;

const joined = (op: "and" | "or", args: object[]): object | undefined =>
  args.length > 1 ? { op, args } : args[0];

/** One publisher stores 47 where another stores "47", and values of different types never match. */
function literalsOf(value: string): unknown[] {
  const time = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) && new Date(value).toJSON();
  if (time) return [{ timestamp: time }];
  if (value === "true" || value === "false") return [value, value === "true"];
  return Number.isFinite(Number(value)) ? [value, Number(value)] : [value];
}

export function conditionAsCql([property, op, value]: Condition): object | undefined {
  if (op !== "like")
    return joined(
      "or",
      literalsOf(value).map((literal) => ({ op, args: [{ property }, literal] })),
    );
  const pattern = `%${value.replace(/[%_\\]/g, "\\$&")}%`;
  return { op, args: [{ property }, pattern].map((each) => ({ op: "casei", args: [each] })) };
}

export const allOf = (filters: (object | false | undefined)[]): object | undefined =>
  joined(
    "and",
    filters.filter((each) => !!each),
  );
