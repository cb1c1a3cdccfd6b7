/** Whether the pipeline is well, in a word for the header and in alerts for its own view. */
import type { Refusal } from "../api";
import { counted, formatDuration } from "../ui/format";
import { gapsOf, lagOf, type Report, secondsSince } from "./report";

export interface Health {
  level: "good" | "idle" | "warning" | "alarm";
  label: string;
  alerts: string[];
}

/** A commit is overdue after three intervals, and never sooner than a worker takes to start. */
const overdueSeconds = (report: Report): number => Math.max(3 * report.commit_interval_seconds, 15);

function stallOf(report: Report): string | undefined {
  if (report.stalled_seconds < overdueSeconds(report)) return undefined;
  const lag = lagOf(report);
  return [
    `Nothing has been committed for at least ${formatDuration(report.stalled_seconds)}`,
    lag ? `, with ${counted(lag, "record")} waiting.` : ".",
    report.outage ? "" : " Check that a worker is running, and read its log.",
  ].join("");
}

/** `failure` is that of the last request to the server. Undefined while nothing is known. */
export function healthOf(report?: Report, failure?: Refusal): Health | undefined {
  if (failure) {
    const label = failure.status === 0 ? "No contact" : "Failing";
    return { level: "alarm", label, alerts: [failure.message] };
  }
  if (!report) return undefined;
  const stall = stallOf(report);
  const { outage, error, kafka_error } = report;
  const causes = [
    stall,
    outage && (outage.message ?? outage.cause),
    error,
    kafka_error,
    ...gapsOf(report),
  ];
  const alerts = [...new Set(causes.flatMap((each) => each ?? []))];
  if (alerts.length > 0) return { level: "alarm", label: stall ? "Stalled" : "Failing", alerts };
  if (report.last_commit && secondsSince(report, report.last_commit.time) < overdueSeconds(report))
    return { level: "good", label: "Live", alerts };
  return lagOf(report)
    ? { level: "warning", label: "Waiting", alerts }
    : { level: "idle", label: "Idle", alerts };
}
