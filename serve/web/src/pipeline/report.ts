/** The server's report on the pipeline, as figures. */
import type { Box } from "../api";
import { h } from "../ui/dom";
import { formatBytes, formatCount, formatDuration, formatShare } from "../ui/format";
import { bar, failure, figure, group, hint, row } from "../ui/parts";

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
  newest_event?: string;
  table?: { rows: number; files: number; bytes: number };
  plan?: { ranges: { partition: number; load: number; bbox?: Box }[] };
  lag?: Lag[];
  outage?: { cause: string; message?: string };
  kafka_error?: string;
  error?: string;
}

const RATE_WINDOW = 60;

/** Compaction and replay write rows too, but no new ones. */
export const arrivals = ({ commits }: Report) =>
  commits.filter(({ operation }) => operation === "append");

const age = (report: Report, time: string) => (Date.parse(report.now) - Date.parse(time)) / 1000;

/** Over the last minute, or as much of it as the known commits span. */
function rate(report: Report): number {
  const known = arrivals(report);
  const recent = known.filter(({ time }) => age(report, time) <= RATE_WINDOW);
  const [newest, oldest] = [recent[0], recent.at(-1)];
  const sum = (commits: Commit[]) => commits.reduce((sum, { rows }) => sum + rows, 0);
  if (!newest || !oldest || newest === oldest) return sum(recent) / RATE_WINDOW;
  const span = age(report, oldest.time) - age(report, newest.time);
  const overdue = Math.max(age(report, newest.time) - span / (recent.length - 1), 0);
  return sum(recent.slice(0, -1)) / (span + overdue || 1);
}

export function headline(report: Report): HTMLElement {
  const { table, lag, newest_event } = report;
  const [last] = arrivals(report);
  const waiting = lag?.reduce((sum, each) => sum + (each.lag ?? 0), 0);
  const since = (time?: string) => (time ? formatDuration(age(report, time)) : "–");
  const troubles = [
    report.outage?.message,
    report.error,
    report.kafka_error,
    ...(lag ?? []).map(({ gap }) => gap),
  ];
  return h(
    "div",
    { class: "group" },
    ...troubles.map((text) => text && failure(new Error(text))),
    row(
      figure("Rate", formatCount(rate(report)), "events a second"),
      waiting === undefined
        ? figure("Lag", "–")
        : figure("Lag", formatCount(waiting), "records waiting"),
    ),
    row(
      figure("Last commit", since(last?.time), last && "ago"),
      figure("Freshness", since(newest_event), newest_event && "since the newest event"),
    ),
    table &&
      row(
        figure("Rows", formatCount(table.rows)),
        figure("Size", formatBytes(table.bytes), `in ${formatCount(table.files)} files`),
      ),
  );
}

export function partitions({ plan, lag }: Report): HTMLElement[] {
  const ranges = plan?.ranges ?? [];
  const byPartition = [...Map.groupBy(ranges, ({ partition }) => partition)]
    .map(([partition, own]) => [partition, own.reduce((sum, { load }) => sum + load, 0)] as const)
    .sort(([a], [b]) => a - b);
  const heaviest = Math.max(...byPartition.map(([, load]) => load));
  const longest = Math.max(...(lag ?? []).map((each) => each.lag ?? 0), 1);
  const loads = byPartition.map(([partition, load]) =>
    bar(`Partition ${partition}`, formatShare(load), load / heaviest),
  );
  const lags = (lag ?? []).map(({ topic, partition, lag = 0 }) =>
    bar(`${topic}[${partition}]`, formatCount(lag), lag / longest),
  );
  return [
    group(
      "Load by partition",
      ...(loads.length ? loads : [hint("Too few events have been read to tell.")]),
    ),
    ...(lags.length ? [group("Lag by source partition", ...lags)] : []),
  ];
}
