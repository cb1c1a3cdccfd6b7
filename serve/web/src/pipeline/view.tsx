import type { VNode } from "preact";
import { useHome } from "../coverage/home";
import { LayerOutlines } from "../map/layers";
import { MapPane } from "../map/pane";
import { sum } from "../sum";
import { Chart } from "../ui/chart";
import { formatBytes, formatCount, formatTime } from "../ui/format";
import { type Column, Hint, Placard, Table, Tabs } from "../ui/parts";
import { useView, Workspace } from "../view";
import { Panel } from "./panel";
import { PlanOverlay } from "./plan";
import { Rejects } from "./rejects";
import { arrivals, type Commit, type Report } from "./report";

const COLUMNS: Column<Commit>[] = [
  { heading: "Committed, UTC", cell: ({ time }) => formatTime(time, "second") },
  { heading: "Kind", cell: ({ operation }) => operation },
  { heading: "Rows", cell: ({ rows }) => formatCount(rows), isNumber: true },
  { heading: "Files", cell: ({ files }) => formatCount(files), isNumber: true },
  { heading: "Size", cell: ({ bytes }) => formatBytes(bytes), isNumber: true },
];

function Commits({ report }: { report: Report }): VNode {
  if (report.commits.length === 0) return <Hint>Nothing has been committed yet.</Hint>;
  const bins = arrivals(report)
    .reverse()
    .map(({ time, rows }) => {
      const instant = Date.parse(time) / 1000;
      return { from: instant, to: instant, count: rows };
    });
  return (
    <div class="split">
      <Chart bins={bins} barLabel="Rows committed" />
      <div class="results">
        <Table
          label="Commits"
          columns={COLUMNS}
          items={report.commits}
          keyOf={({ sequence }) => sequence}
        />
      </div>
    </div>
  );
}

function Operations(): VNode {
  const report = useView().report.value;
  const totals = report?.rejects ?? {};
  const rejected = sum(Object.values(totals));
  return (
    <Workspace
      panel={<Panel />}
      maps={
        <MapPane home={useHome()}>
          <LayerOutlines />
          <PlanOverlay report={report} />
        </MapPane>
      }
      dock={
        <Tabs
          pages={{
            Commits: report && <Commits report={report} />,
            Rejects: <Rejects totals={totals} />,
          }}
          badges={{ Rejects: rejected > 0 && formatCount(rejected) }}
        />
      }
    />
  );
}

export function Pipeline(): VNode {
  return useView().events ? (
    <Operations />
  ) : (
    <Placard title="No pipeline here" text="This config has a catalog alone." />
  );
}
