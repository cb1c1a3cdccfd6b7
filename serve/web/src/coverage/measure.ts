/** A measure: one statistic of one KPI. */
import { formatShare, formatShort, formatValue } from "../ui/format";

export const STATISTICS = {
  mean: "Arithmetic mean",
  power_mean: "Power mean (dB)",
  min: "Minimum",
  max: "Maximum",
  share_above: "Share above…",
  samples: "Number of events",
};

export interface Measure {
  kpi?: string;
  statistic: keyof typeof STATISTICS;
  threshold: number;
}

export interface Measured {
  /** The events. */
  samples: number;
  /** Those of them that have a value of the KPI. */
  count: number;
  value: number | null;
}

/** A number, but one whose mean says nothing. */
export const isId = (kpi: string): boolean =>
  /(_id|ID|[a-z]Id)$/.test(kpi) || /^(id|subscriber|imsi|imei|msisdn)$/i.test(kpi);

export const isBetterLow = ({ kpi = "", statistic }: Measure): boolean =>
  statistic !== "samples" &&
  /(^|[^a-z])(ping|rtt|ber)|latenc|delay|jitter|loss|drop|bler|error|fail/i.test(kpi);

export function titleOf({ kpi, statistic, threshold }: Measure): string {
  if (statistic === "samples") return "Events";
  if (statistic === "share_above") return `${kpi} above ${threshold}`;
  return `${kpi}, ${STATISTICS[statistic].toLowerCase().replace(" (db)", "")}`;
}

export const formatterOf = ({ statistic }: Measure): ((value: number | null) => string) =>
  statistic === "share_above" ? formatShare : formatValue;

/** For axes and legends, which have little room. */
export const shortFormatterOf = ({ statistic }: Measure): ((value: number) => string) =>
  statistic === "share_above" ? formatShare : formatShort;
