/** The measure over time, in the selection or else on the visible map. */
import type { VNode } from "preact";
import { type Bin, Chart } from "../ui/chart";
import { formatTime } from "../ui/format";
import { Failure, Hint } from "../ui/parts";
import { useView } from "../view";
import { formatterOf, shortFormatterOf, titleOf } from "./measure";
import { type Reply, type Scope, useCoverage, useQuestion } from "./question";
import type { Side } from "./slice";

type Series = Reply<{ time: number }> & { step: number };

/** An infinite value comes as text, and would leave no room on the axis for the others. */
const finite = (value: number | null) => (Number.isFinite(value) ? value : null);

/** Both sides' lines have one axis. */
function rangeOf(sides: Series[]): [number, number] | undefined {
  const values = sides.flatMap(({ rows }) => rows.flatMap(({ value }) => finite(value) ?? []));
  return values.length > 0 ? [Math.min(...values), Math.max(...values)] : undefined;
}

const binsOf = ({ rows, step }: Series): Bin[] =>
  rows.map(({ time, count, value }) => ({
    from: time,
    to: time + step,
    count,
    value: finite(value),
  }));

export function Trend({ scope }: { scope?: Scope }): VNode | null {
  const { go } = useView();
  const { events, sides } = useQuestion();
  // One event from 1970 would squeeze all the others into one bar.
  const bulk = sides.every(({ slice: { from, to } }) => !from && !to) ? events.bulk : null;
  const { value, error } = useCoverage<Series>(
    "series",
    scope && { key: [scope.key, bulk], body: { ...scope.body, ...bulk } },
  );
  if (!value) return <Failure error={error} />;

  const { measure } = value;
  const isCount = measure.statistic === "samples";
  const line = {
    format: formatterOf(measure),
    formatTick: shortFormatterOf(measure),
    range: rangeOf(value.sides),
  };
  const instant = (seconds: number) => new Date(1000 * seconds).toISOString();
  const chartOf = (side: Side, series?: Series) =>
    series && (
      <Chart
        key={side.name}
        bins={binsOf(series)}
        barLabel={side.label(isCount ? "Events" : "Values")}
        line={isCount ? undefined : { ...line, label: side.label(titleOf(measure)) }}
        onSelect={(from, to) =>
          go(side.changes({ last: "", from: instant(from), to: instant(to) }))
        }
      />
    );
  return (
    <div class="trend">
      <div class="columns">{sides.map((side, i) => chartOf(side, value.sides[i]))}</div>
      {bulk && (
        <Hint>
          A few events lie outside {formatTime(bulk.from, "minute")} to{" "}
          {formatTime(bulk.to, "minute")}, and are not charted.
        </Hint>
      )}
    </div>
  );
}
