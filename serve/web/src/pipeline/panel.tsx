/** The pipeline's alerts and figures. */

import type { VNode } from "preact";
import { sum } from "../sum";
import {
  counted,
  formatBytes,
  formatCount,
  formatDuration,
  formatShare,
  formatValue,
} from "../ui/format";
import { Bar, Failure, Figure, Group, Hint, Row } from "../ui/parts";
import { useView } from "../view";
import { healthOf } from "./health";
import { gapsOf, lagOf, type Report, rateOf, secondsSince } from "./report";

interface Props {
  report: Report;
}

function LagFigure({ report }: Props): VNode {
  const lag = lagOf(report);
  if (lag !== undefined) {
    const value = `${report.exchange_records_estimated ? "≈ " : ""}${formatCount(lag)}`;
    return <Figure label="Lag" value={value} note="records waiting" />;
  }
  const isUnknown = report.kafka_error || report.error || gapsOf(report).length > 0;
  return <Figure label="Lag" value={isUnknown ? "Unknown" : "–"} />;
}

function Figures({ report }: Props): VNode {
  const { table, last_commit, newest_event } = report;
  const since = (time?: string) => (time ? formatDuration(secondsSince(report, time)) : "–");
  return (
    <>
      <Row>
        <Figure label="Rate" value={formatValue(rateOf(report))} note="events a second" />
        <LagFigure report={report} />
      </Row>
      <Row>
        <Figure label="Last commit" value={since(last_commit?.time)} note={last_commit && "ago"} />
        <Figure
          label="Freshness"
          value={since(newest_event)}
          note={newest_event && "since the newest event"}
        />
      </Row>
      {table && (
        <Row>
          <Figure label="Rows" value={formatCount(table.rows)} />
          <Figure
            label="Size"
            value={formatBytes(table.bytes)}
            note={`in ${counted(table.files, "file")}`}
          />
        </Row>
      )}
    </>
  );
}

function Loads({ report }: Props): VNode {
  const loads = [...Map.groupBy(report.plan?.ranges ?? [], ({ partition }) => partition)]
    .map(([partition, ranges]) => ({ partition, load: sum(ranges.map(({ load }) => load)) }))
    .sort((a, b) => a.partition - b.partition);
  const heaviest = Math.max(...loads.map(({ load }) => load));
  return (
    <Group title="Load by partition">
      {loads.length === 0 && <Hint>Too few events have been read to tell.</Hint>}
      {loads.map(({ partition, load }) => (
        <Bar
          key={partition}
          label={`Partition ${partition}`}
          amount={formatShare(load)}
          share={load / heaviest}
        />
      ))}
    </Group>
  );
}

function Lags({ report }: Props): VNode | null {
  const lags = (report.lag ?? []).map(({ topic, partition, lag }) => ({
    label: `${topic}[${partition}]`,
    lag,
  }));
  if (lags.length === 0) return null;
  if (report.exchange_lag) lags.push({ label: "The exchange", lag: report.exchange_records });
  const longest = Math.max(...lags.map(({ lag = 0 }) => lag), 1);
  return (
    <Group title="Lag by source partition">
      {lags.map(({ label, lag }) => (
        <Bar
          key={label}
          label={label}
          amount={lag === undefined ? "Unknown" : formatCount(lag)}
          share={(lag ?? 0) / longest}
        />
      ))}
    </Group>
  );
}

export function Panel(): VNode {
  const { value, error } = useView().report;
  // The figures of an earlier report would pass for the present.
  const report = error ? undefined : value;
  return (
    <>
      <div class="group">
        {healthOf(report, error)?.alerts.map((message) => (
          <Failure error={{ message }} />
        ))}
        {report && <Figures report={report} />}
      </div>
      {report && <Loads report={report} />}
      {report && <Lags report={report} />}
    </>
  );
}
