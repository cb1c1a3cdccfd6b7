/** What the user asks of the events, kept in the address and put to the server. */
import type { Address } from "../address";
import { ask, type Events } from "../api";
import { formatShare, formatValue } from "../ui/format";

export const STATISTICS: Record<string, string> = {
  mean: "Arithmetic mean",
  power_mean: "Power mean (dB)",
  min: "Minimum",
  max: "Maximum",
  share_above: "Share above…",
  samples: "Number of events",
};

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** Each starts on a round time, so that a rollup can answer. */
export const RECENT: Record<string, [label: string, length: number, unit: number]> = {
  "15m": ["Last 15 minutes", HOUR / 4, 60_000],
  "1h": ["Last hour", HOUR, 60_000],
  "24h": ["Last 24 hours", DAY, HOUR],
  "7d": ["Last 7 days", 7 * DAY, DAY],
  "30d": ["Last 30 days", 30 * DAY, DAY],
};

/** The layer that a grouping stands for, if any. */
export const layerOf = (by: string): string | undefined =>
  by === "grid" || by === "cell" ? undefined : by.replace(/^layer:/, "");

export interface Measured {
  samples: number;
  count: number;
  value: number | null;
}

export interface Answer<Row> {
  table: string;
  by_centres: boolean;
  sql: string;
  rows: (Measured & Row)[];
}

export class Question {
  constructor(
    readonly address: Address,
    readonly events: Events,
    readonly layers: string[],
  ) {}

  get kpi(): string {
    const likely = this.events.kpis.filter((name) => /^(rsrp|level|rssi|kpi)$/i.test(name));
    return this.address.choice("kpi", [...likely, ...this.events.kpis]);
  }

  get statistic(): string {
    return this.kpi ? this.address.choice("statistic", Object.keys(STATISTICS)) : "samples";
  }

  get threshold(): number {
    return this.address.number("threshold", -105);
  }

  get groupings(): string[] {
    const layers = this.layers.map((name) => (name === "grid" ? "layer:grid" : name));
    return ["grid", ...(this.events.has_cells ? ["cell"] : []), ...layers];
  }

  get by(): string {
    return this.address.choice("by", this.groupings);
  }

  get canHaveFloors(): boolean {
    return this.events.has_height && layerOf(this.by) !== undefined;
  }

  get floors(): boolean {
    return this.canHaveFloors && this.address.get("floors") !== undefined;
  }

  get period(): { from?: string; to?: string } {
    const recent = RECENT[this.address.choice("last", ["", ...Object.keys(RECENT)])];
    if (!recent) return { from: this.address.get("from"), to: this.address.get("to") };
    const [, length, unit] = recent;
    return { from: new Date(Math.floor((Date.now() - length) / unit) * unit).toISOString() };
  }

  get title(): string {
    const { kpi, statistic } = this;
    if (statistic === "samples") return "Events";
    if (statistic === "share_above") return `${kpi} above ${this.threshold}`;
    return `${kpi}, ${STATISTICS[statistic]?.toLowerCase().replace(" (db)", "")}`;
  }

  format = (value: number | null): string =>
    this.statistic === "share_above" ? formatShare(value) : formatValue(value);

  put<Reply>(
    what: "map" | "series" | "summary",
    place: object,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { statistic, threshold } = this;
    const body = { kpi: this.kpi || undefined, statistic, threshold, ...this.period, ...place };
    return ask(`/api/coverage/${what}`, { body, signal });
  }
}
