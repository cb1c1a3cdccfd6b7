/** The server's report on the pipeline, and the figures that follow from it. */

import type { Box } from "../api";
import { sum } from "../sum";

export interface Commit {
  sequence: number;
  time: string;
  operation: string | null;
  rows: number;
  files: number;
  bytes: number;
}

interface Lag {
  topic: string;
  partition: number;
  lag?: number;
  gap?: string;
}

export interface Report {
  now: string;
  commits: Commit[];
  commit_interval_seconds: number;
  last_commit?: { time: string };
  newest_event?: string;
  table?: { rows: number; files: number; bytes: number };
  plan?: { ranges: { partition: number; load: number; bbox?: Box }[] };
  lag?: Lag[];
  exchange_lag?: Lag[];
  exchange_records?: number;
  exchange_records_estimated?: boolean;
  stalled_seconds: number;
  rejects?: Record<string, number>;
  outage?: { cause: string; message?: string };
  kafka_error?: string;
  error?: string;
}

/** The server lists no more. */
const MOST_COMMITS = 60;

/** Compaction and replay write rows too, but no new ones. */
export const arrivals = ({ commits }: Report): Commit[] =>
  commits.filter(({ operation }) => operation === "append");

export const secondsSince = (report: Report, time: string): number =>
  (Date.parse(report.now) - Date.parse(time)) / 1000;

/** Rows a second over the last minute, or over three commit intervals if those are longer. */
export function rateOf(report: Report): number {
  const oldest = report.commits[MOST_COMMITS - 1];
  const known = oldest ? secondsSince(report, oldest.time) : Infinity;
  const seconds = Math.min(Math.max(60, 3 * report.commit_interval_seconds), known);
  const recent = arrivals(report).filter(({ time }) => secondsSince(report, time) < seconds);
  return sum(recent.map(({ rows }) => rows)) / seconds;
}

export const gapsOf = ({ lag = [], exchange_lag = [] }: Report): string[] =>
  [...lag, ...exchange_lag].flatMap(({ gap }) => gap ?? []);

/** The records in Kafka, the exchange included, that the table lacks, if that is known. */
export function lagOf(report: Report): number | undefined {
  if (!report.lag || gapsOf(report).length > 0) return undefined;
  return sum(report.lag.map(({ lag = 0 }) => lag)) + (report.exchange_records ?? 0);
}
