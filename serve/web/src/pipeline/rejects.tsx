/** The rejects: their totals by kind, and the latest of them. */

import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { ask, withQuery } from "../api";
import { useAnswer } from "../hooks";
import { sum } from "../sum";
import { capitalised, formatCount, formatTime } from "../ui/format";
import { Bar, type Column, Failure, Hint, Table } from "../ui/parts";
import { useView } from "../view";

interface Reject {
  kind: string;
  rejected_at: string;
  source: string;
  partition: number;
  offset: number;
  reason: string;
  record: string;
}

const COLUMNS: Column<Reject>[] = [
  { heading: "Rejected, UTC", cell: ({ rejected_at }) => formatTime(rejected_at, "second") },
  {
    heading: "Origin",
    cell: ({ source, partition, offset }) => {
      const place = `[${partition}] at ${offset}`;
      return <span title={source + place}>{source.split("/").at(-1) + place}</span>;
    },
  },
  { heading: "Reason", cell: ({ reason }) => <span title={reason}>{reason}</span> },
  { heading: "Record", cell: ({ record }) => <code title={record}>{record}</code> },
];

const newestFirst = (a: Reject, b: Reject) => Date.parse(b.rejected_at) - Date.parse(a.rejected_at);

function List({ kind, total }: { kind?: string; total: number }): VNode {
  const { events } = useView();
  // New rejects would push away the one that is being read, so they wait for a return to the top.
  const [isScrolled, setScrolled] = useState(false);
  const version = useRef(events?.version);
  if (!isScrolled) version.current = events?.version;
  const { value, error } = useAnswer(
    { kind },
    async (signal) =>
      (await ask<Reject[]>(withQuery("/api/rejects", { kind }), { signal })).sort(newestFirst),
    version.current,
  );
  return (
    <div class="results" onScroll={(event) => setScrolled(event.currentTarget.scrollTop > 0)}>
      <Failure error={error} />
      {value && value.length > 0 && <Table label="Rejects" columns={COLUMNS} items={value} />}
      {value?.length === 0 && total === 0 && <Hint>No record has been rejected.</Hint>}
      {value && value.length < total && (
        <Hint>
          These are the latest {formatCount(value.length)} of {formatCount(total)}.{" "}
          <code>geosluice rejects</code> lists all that are kept.
        </Hint>
      )}
    </div>
  );
}

export function Rejects({ totals }: { totals: Record<string, number> }): VNode {
  const { address, go } = useView();
  const kinds = Object.entries(totals).filter(([, count]) => count > 0);
  const kind = address.choice("kind", ["", ...Object.keys(totals)]) || undefined;
  const all = sum(Object.values(totals));
  return (
    <div class="split rejects">
      <section class="bars" aria-label="Rejects by kind">
        <h2>By kind</h2>
        {kinds.map(([name, count]) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === kind}
            onClick={() => go({ kind: name === kind ? "" : name })}
          >
            <Bar label={capitalised(name)} amount={formatCount(count)} share={count / all} />
          </button>
        ))}
      </section>
      <List key={kind} kind={kind} total={kind ? (totals[kind] ?? 0) : all} />
    </div>
  );
}
