/** Problem areas: their list, their outlines on the map, and their export. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type GridRollup, queryTimeoutSeconds, send } from "../api";
import { type Answer, useAction, useAnswer } from "../hooks";
import { Overlay } from "../map/pane";
import { boundsOf, feature } from "../map/shapes";
import type { Look, Stage } from "../map/stage";
import { save } from "../ui/download";
import { counted, formatCount, formatValue } from "../ui/format";
import { Input, Select } from "../ui/inputs";
import { type Column, Failure, Hint, Row, Table } from "../ui/parts";
import { useView } from "../view";
import { isBetterLow, STATISTICS } from "./measure";
import { askCoverage, type Reply, useQuestion } from "./question";
import { NO_SELECTION } from "./selection";
import { describeSlice, type Slice } from "./slice";

export const PROBLEMS_TAB = "Problem areas";

const INK = "#7a1020";
const LOOKS: Look[] = [
  { type: "fill", paint: { "fill-color": INK, "fill-opacity": 0.1 } },
  { type: "line", paint: { "line-color": INK, "line-width": 2 } },
  {
    type: "symbol",
    layout: {
      "text-field": ["to-string", ["get", "rank"]],
      "text-font": ["sans-serif"],
      "text-size": 13,
      "symbol-sort-key": ["get", "rank"],
    },
    paint: { "text-color": INK, "text-halo-color": "#fff", "text-halo-width": 2 },
  },
];

interface ProblemArea {
  rank: number;
  squares: number;
  samples: number;
  mean: number;
  cells?: string[] | null;
  geojson: string;
  /** How many there are in all. */
  areas: number;
}

interface Criteria {
  rollup: string;
  below?: number;
  above?: number;
  min_samples: number;
  min_squares: number;
}

/** It carries its own labels, since it stays on show while the next one is sought. */
interface Found {
  areas: ProblemArea[];
  meanName: string;
  /** Set if the rollup's periods do not fit the time range that was asked for. */
  widened?: Omit<Slice, "filters">;
}

export interface Problems {
  /** Those that have the KPI. */
  rollups: GridRollup[];
  /** The request, once the user has said enough for one. */
  body?: { problems: Criteria };
  criteria?: Criteria;
  found: Answer<Found>;
  select(area: ProblemArea): void;
}

const nameOf = ({ rank }: ProblemArea): string => `Problem area ${rank}`;

const meanOf = ({ kpis }: GridRollup, kpi: string) =>
  Object.entries(kpis).find(([name]) => name.toLowerCase() === kpi.toLowerCase())?.[1];

/** In a comparison, they are those of side A. */
export function useProblems(stage?: Stage): Problems {
  const { overview, address, go } = useView();
  const { events, measure, sides } = useQuestion();
  const { kpi = "" } = measure;
  const rollups = overview.grids.filter((grid) => meanOf(grid, kpi));
  // A planner's own squares, or else the last, which in the config that `init` writes is the finest.
  const likeliest = [...rollups.filter(({ grid }) => grid === "square"), ...rollups.toReversed()];
  const rollup = address.choice(
    "rollup",
    likeliest.map(({ rollup }) => rollup),
  );
  const bad = address.choice(
    "bad",
    isBetterLow({ ...measure, statistic: "mean" }) ? ["above", "below"] : ["below", "above"],
  );
  const limit = address.number("limit") ?? (/rsrp/i.test(kpi) ? -110 : undefined);
  const criteria = rollup
    ? {
        rollup,
        [bad]: limit,
        min_samples: address.number("min_samples") ?? 5,
        min_squares: address.number("min_squares") ?? 1,
      }
    : undefined;
  const { slice } = sides[0];
  const body = criteria && limit !== undefined ? { kpi, ...slice, problems: criteria } : undefined;
  const search = async (signal: AbortSignal): Promise<Found> => {
    const { rows, from, to } = await askCoverage<Reply<ProblemArea> & Omit<Slice, "filters">>(
      overview,
      "problems",
      body ?? {},
      signal,
    );
    const grid = rollups.find((each) => each.rollup === rollup);
    return {
      areas: rows,
      meanName: STATISTICS[(grid && meanOf(grid, kpi)) ?? "mean"],
      widened: (from ?? to) ? { from: from ?? slice.from, to: to ?? slice.to } : undefined,
    };
  };
  const found = useAnswer(address.get("dock") === PROBLEMS_TAB && body, search, events.version);
  const select = (area: ProblemArea) => {
    go({ ...NO_SELECTION, buffer: "", area: area.geojson, name: nameOf(area) });
    const bounds = boundsOf([JSON.parse(area.geojson)]);
    if (bounds) stage?.fit(bounds);
  };
  return { rollups, body, criteria, found, select };
}

export function ProblemOverlay({ problems: { found, select } }: { problems: Problems }): VNode {
  const areas = found.value?.areas;
  const features = useMemo(
    () => areas?.map(({ geojson, rank }) => feature(JSON.parse(geojson), { rank })),
    [areas],
  );
  const withArea =
    <Result,>(use: (area: ProblemArea) => Result) =>
    ({ rank }: Record<string, unknown>) => {
      const area = areas?.find((each) => each.rank === rank);
      return area && use(area);
    };
  const describe = (area: ProblemArea) => (
    <>
      <strong>{nameOf(area)}</strong>
      <div>
        Mean: <b>{formatValue(area.mean)}</b>
      </div>
      <div>
        Values: <b>{formatCount(area.samples)}</b>
      </div>
    </>
  );
  return (
    <Overlay
      id="problems"
      looks={LOOKS}
      features={features}
      describe={withArea(describe)}
      onChoose={withArea(select)}
    />
  );
}

function CriteriaControls({
  problems: { rollups, body },
  criteria,
}: {
  problems: Problems;
  criteria: Criteria;
}): VNode {
  const { overview, go } = useView();
  const exporting = useAction();
  const number = (name: string, label: string, value?: number) => (
    <Input label={label} type="number" value={value} onChange={(value) => go({ [name]: value })} />
  );
  const download = (format: string, label: string) => {
    const work = async (signal: AbortSignal) => {
      const options = {
        body: { ...body, problems: { ...criteria, format } },
        signal,
        timeoutSeconds: queryTimeoutSeconds(overview),
      };
      save(await send("/api/coverage/problems", options), `problem-areas.${format}`);
    };
    return (
      <button
        type="button"
        disabled={!body || exporting.isBusy}
        onClick={() => exporting.run(work)}
      >
        {label}
      </button>
    );
  };
  return (
    <div class="toolbar">
      <Row>
        <Select
          label="Rollup"
          options={rollups.map(({ rollup }) => [rollup, rollup])}
          value={criteria.rollup}
          onChange={(rollup) => go({ rollup })}
        />
        <Select
          label="Where the mean is"
          options={[
            ["below", "Below"],
            ["above", "Above"],
          ]}
          value={"above" in criteria ? "above" : "below"}
          onChange={(bad) => go({ bad })}
        />
        {number("limit", "Limit", criteria.below ?? criteria.above)}
        {number("min_samples", "Values a square", criteria.min_samples)}
        {number("min_squares", "Squares an area", criteria.min_squares)}
        {download("gpkg", "GeoPackage")}
        {download("csv", "CSV")}
        {exporting.isBusy && (
          <button type="button" onClick={exporting.stop}>
            Stop
          </button>
        )}
      </Row>
      <Failure error={exporting.error} />
    </div>
  );
}

function List({ problems: { body, found, select } }: { problems: Problems }): VNode {
  const { address } = useView();
  const { kpi = "" } = useQuestion().measure;
  if (!body) return <Hint>Give a limit for {kpi}.</Hint>;
  if (found.error) return <Failure error={found.error} />;
  if (!found.value || (found.isBusy && found.value.areas.length === 0))
    return <Hint>Searching…</Hint>;
  const { areas, meanName, widened } = found.value;
  const [first] = areas;
  const period = widened && (
    <Hint>
      The rollup has whole periods only, so this is for {describeSlice({ ...widened, filters: [] })}
      .
    </Hint>
  );
  if (!first)
    return (
      <>
        {period}
        <Hint>{meanName}: no area is past the limit.</Hint>
      </>
    );
  const link = (area: ProblemArea) => (
    <button
      type="button"
      class="quiet link"
      aria-pressed={address.get("area") === area.geojson}
      onClick={() => select(area)}
    >
      {nameOf(area)}
    </button>
  );
  const columns: Column<ProblemArea>[] = [
    { heading: "Rank", cell: link },
    { heading: "Values", cell: ({ samples }) => formatCount(samples), isNumber: true },
    { heading: "Squares", cell: ({ squares }) => formatCount(squares), isNumber: true },
    { heading: meanName, cell: ({ mean }) => formatValue(mean), isNumber: true },
    ...("cells" in first
      ? [{ heading: "Main cells", cell: ({ cells }: ProblemArea) => cells?.join(", ") }]
      : []),
  ];
  return (
    <div aria-busy={found.isBusy}>
      {period}
      <Table label="Problem areas" columns={columns} items={areas} keyOf={({ rank }) => rank} />
      {first.areas > areas.length && (
        <Hint>These are the first of {counted(first.areas, "area")}. An export has them all.</Hint>
      )}
    </div>
  );
}

/** `trend` is that of the selection, if there is one. */
export function ProblemsPage({
  problems,
  trend,
}: {
  problems: Problems;
  trend: ComponentChildren;
}): VNode {
  const { kpi } = useQuestion().measure;
  if (!problems.criteria)
    return (
      <Hint>
        Problem areas are found in a rollup on a grid. Add one with this KPI to the config:{" "}
        <code>{`rollups: {coverage: {grid: "square:50", every: day, kpis: [${kpi ?? "rsrp"}]}}`}</code>
      </Hint>
    );
  return (
    <div class="problems">
      <CriteriaControls problems={problems} criteria={problems.criteria} />
      <div class="split">
        <div class="results">
          <List problems={problems} />
        </div>
        {trend || <Hint>Choose an area to see its trend.</Hint>}
      </div>
    </div>
  );
}
