/** A slice of the events: a time range and some filters. A comparison has two, A and B. */
import type { Address, Changes } from "../address";

export type Scalar = string | number | boolean | null;

export interface Filter {
  column: string;
  values?: Scalar[];
  min?: number;
  max?: number;
}

/** As the server takes it. */
export interface Slice {
  from?: string;
  to?: string;
  filters: Filter[];
}

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** Each starts on a round time, so that a rollup can answer. */
export const RECENT = new Map([
  ["15m", { label: "Last 15 minutes", length: HOUR / 4, unit: 60_000 }],
  ["1h", { label: "Last hour", length: HOUR, unit: 60_000 }],
  ["24h", { label: "Last 24 hours", length: DAY, unit: HOUR }],
  ["7d", { label: "Last 7 days", length: 7 * DAY, unit: DAY }],
  ["30d", { label: "Last 30 days", length: 30 * DAY, unit: DAY }],
]);

const PARAMETERS = ["last", "from", "to", "filters"] as const;
type Parameter = (typeof PARAMETERS)[number];

const isFilter = (filter: Partial<Filter> | null): boolean =>
  typeof filter?.column === "string" &&
  (filter.values === undefined || Array.isArray(filter.values));

export const isInUse = ({ values, min, max }: Filter): boolean =>
  values ? values.length > 0 : min !== undefined || max !== undefined;

/** One side's part of the address. `name` is empty if nothing is compared. */
export class Side {
  constructor(
    readonly name: "" | "A" | "B",
    private readonly address: Address,
    private readonly now: number,
  ) {}

  get(parameter: Parameter): string | undefined {
    return this.address.get(this.nameOf(parameter));
  }

  /** Those that the user has added, whether or not they narrow anything yet. */
  get filters(): Filter[] {
    const filters = this.address.json(this.nameOf("filters"));
    return Array.isArray(filters) ? filters.filter(isFilter) : [];
  }

  get slice(): Slice {
    const filters = this.filters.filter(isInUse);
    const recent = RECENT.get(this.get("last") ?? "");
    if (!recent) return { from: this.get("from"), to: this.get("to"), filters };
    const from = Math.floor((this.now - recent.length) / recent.unit) * recent.unit;
    return { from: new Date(from).toISOString(), filters };
  }

  label(text: string): string {
    return this.name ? `${this.name}: ${text}` : text;
  }

  changes(values: Partial<Record<Parameter, string>>): Changes {
    return Object.fromEntries(
      Object.entries(values).map(([name, value]) => [this.nameOf(name), value]),
    );
  }

  /** The changes that make this side equal to `other`, or that clear it. */
  copyOf(other?: Side): Changes {
    return this.changes(Object.fromEntries(PARAMETERS.map((name) => [name, other?.get(name)])));
  }

  private nameOf(parameter: string): string {
    return this.name === "B" ? `b_${parameter}` : parameter;
  }
}

export const formatScalar = (value: Scalar): string =>
  value === null ? "(null)" : String(value) || "(empty)";

/** As in "tech: LTE, NR; 2024-03-13T10:00Z to …". */
export function describeSlice({ from, to, filters }: Slice): string {
  const range = (low?: Scalar, high?: Scalar) => `${low ?? "…"} to ${high ?? "…"}`;
  const minute = (time?: string) => time?.slice(0, 16).replace("T", " ");
  const parts = filters.map(
    ({ column, values, min, max }) =>
      `${column}: ${values?.map(formatScalar).join(", ") ?? range(min, max)}`,
  );
  if (from ?? to) parts.push(range(minute(from), minute(to)));
  return parts.join("; ") || "All events";
}
