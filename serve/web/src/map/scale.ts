/** From values to colours. */

/** Both can be read without telling red from green. */
const DIVERGING = [
  "#a8323c",
  "#d45a42",
  "#ee8c52",
  "#f7bd72",
  "#f3e3a0",
  "#bfe0b0",
  "#79c2b2",
  "#3f9aae",
  "#23689b",
];
const SEQUENTIAL = ["#dcefd9", "#b2dfc3", "#7fc8bb", "#4dabb8", "#2f86b0", "#295fa0", "#243b7a"];
const NO_VALUE = "#b9c1c6";

/** A few outliers must not squeeze all else into one colour. */
const OUTLIER_SHARE = 0.02;

const tidy = (value: number) => Number(value.toPrecision(12));

/** The least round number that is no less than `size`. */
function roundUp(size: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(size));
  return magnitude * ([1, 2, 2.5, 5].find((each) => each * magnitude >= size) ?? 10);
}

function trimmedRange(sorted: number[]): [number, number] {
  const trim = Math.floor(sorted.length * OUTLIER_SHARE);
  return [sorted[trim] ?? 0, sorted.at(-1 - trim) ?? 0];
}

function evenBreaks(low: number, high: number, most: number): number[] {
  if (high <= low) return [];
  const step = roundUp((high - low) / most);
  const first = Math.floor(low / step) + 1;
  return Array.from({ length: most }, (_, i) => tidy((first + i) * step)).filter(
    (edge) => edge <= high,
  );
}

/** The first is `low` and the last is `high`, with the roundest steps that fit between them. */
function fixedBreaks(low: number, high: number): number[] {
  if (high <= low) return [low];
  const digits = (steps: number) =>
    tidy((high - low) / steps)
      .toExponential()
      .indexOf("e");
  const [steps = 1] = [7, 6, 5, 4].sort((a, b) => digits(a) - digits(b));
  return Array.from({ length: steps + 1 }, (_, i) => tidy(low + (i * (high - low)) / steps));
}

/** The colour in the middle is for no change. */
function mirroredBreaks(step: number): number[] {
  return [-4, -3, -2, -1, 1, 2, 3, 4].map((steps) => tidy(steps * step));
}

function growingBreaks(sorted: number[], most: number): number[] {
  const [low = 1, high = 1] = [sorted[0], sorted.at(-1)];
  const ladder = (rungs: number[]) =>
    Array.from({ length: 15 }, (_, power) => rungs.map((rung) => rung * 10 ** power))
      .flat()
      .filter((edge) => edge > low && edge <= high);
  return (
    [
      [1, 2, 5],
      [1, 3],
    ]
      .map(ladder)
      .find(({ length }) => length <= most) ?? ladder([1]).slice(-most)
  );
}

export interface ScaleOptions {
  /** Counts span orders of magnitude, and have no good or bad end. */
  kind: "level" | "count" | "difference";
  /** Each fixes an end. A difference has only `high`, which it mirrors. */
  low?: number;
  high?: number;
  isReversed?: boolean;
}

function breaksFor(sorted: number[], { kind, low, high }: ScaleOptions, most: number): number[] {
  const [least, greatest] = trimmedRange(sorted);
  if (kind === "difference")
    return mirroredBreaks(high ? Math.abs(high) / 4 : roundUp(Math.max(-least, greatest) / 4 || 1));
  if (low !== undefined || high !== undefined) return fixedBreaks(low ?? least, high ?? greatest);
  return kind === "count" ? growingBreaks(sorted, most) : evenBreaks(least, greatest, most);
}

export class Scale {
  /** Each is the least value of the colour after it. */
  readonly breaks: number[];
  readonly colours: string[];
  /** The value, if all have one colour. */
  readonly only?: number;

  constructor(values: unknown[], options: ScaleOptions) {
    const sorted = values
      .filter((value): value is number => Number.isFinite(value))
      .sort((a, b) => a - b);
    const colours = options.kind === "count" ? SEQUENTIAL : DIVERGING;
    const palette = options.isReversed ? colours.toReversed() : colours;
    const last = palette.length - 1;
    this.breaks = breaksFor(sorted, options, last);
    const count = this.breaks.length;
    this.colours = Array.from(
      { length: count + 1 },
      (_, i) =>
        (count === 0 ? colours[last - 1] : palette[Math.round((i * last) / count)]) ?? NO_VALUE,
    );
    this.only = count === 0 ? sorted[sorted.length >> 1] : undefined;
  }

  colour(value: unknown): string {
    if (typeof value !== "number") return NO_VALUE;
    return this.colours[this.breaks.findLastIndex((edge) => value >= edge) + 1] ?? NO_VALUE;
  }
}
