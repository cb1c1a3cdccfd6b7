/** The tools that select, and the figures of what is selected. */
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Place, PlaceFinder, type Region } from "../map/layers";
import { boundsOf } from "../map/shapes";
import { FileButton, type Sketch } from "../map/sketch";
import type { Stage } from "../map/stage";
import { counted, formatCount, formatValue } from "../ui/format";
import { Input } from "../ui/inputs";
import { type Column, Failure, Figure, Group, Hint, Row, Table } from "../ui/parts";
import { useView } from "../view";
import { formatterOf, isId, type Measure, type Measured, titleOf } from "./measure";
import { groupingOf, type Reply, scopeOf, useCoverage, useQuestion } from "./question";
import { NO_SELECTION, type Selection } from "./selection";
import type { Side } from "./slice";
import type { MapReply, Spot } from "./spots";

interface Kpi {
  kpi: string;
  count: number;
  mean: number | null;
  min: number | null;
  max: number | null;
}

const KPI_COLUMNS: Column<Kpi>[] = [
  { heading: "KPI", cell: ({ kpi }) => <span title={kpi}>{kpi}</span> },
  { heading: "Values", cell: ({ count }) => formatCount(count), isNumber: true },
  { heading: "Mean", cell: ({ mean }) => formatValue(mean), isNumber: true },
  { heading: "Min", cell: ({ min }) => formatValue(min), isNumber: true },
  { heading: "Max", cell: ({ max }) => formatValue(max), isNumber: true },
];

function Total({
  side,
  measure,
  total,
}: {
  side: Side;
  measure: Measure;
  total?: Measured & { kpis: Kpi[] };
}): VNode {
  if (!total?.samples) return <Hint>{side.label("No such events fall here")}.</Hint>;
  const kpis = total.kpis.filter(({ kpi, count }) => count > 0 && !isId(kpi));
  return (
    <>
      <Row>
        <Figure label={side.label("Events in the selection")} value={formatCount(total.samples)} />
        {measure.statistic !== "samples" && (
          <Figure
            label={side.label(titleOf(measure))}
            value={formatterOf(measure)(total.value)}
            note={`of ${counted(total.count, "value")}`}
          />
        )}
      </Row>
      {kpis.length > 0 && (
        <details open={!side.name}>
          <summary>All KPIs</summary>
          <Table label={side.label("KPIs")} columns={KPI_COLUMNS} items={kpis} />
        </details>
      )}
    </>
  );
}

function Summary({ selection }: { selection: Selection }): VNode {
  const { sides } = useQuestion();
  const { value, error, isBusy } = useCoverage<Reply<{ kpis: Kpi[] }>>("summary", selection.scope);
  if (error ?? selection.error) return <Failure error={error ?? selection.error} />;
  if (!value) return <Hint>Measuring…</Hint>;
  return (
    <div class="stack" aria-busy={isBusy}>
      {sides.map((side, i) => (
        <Total
          key={side.name}
          side={side}
          measure={value.measure}
          total={value.sides[i]?.rows[0]}
        />
      ))}
    </div>
  );
}

/** The floors are those of the events that were tagged with the feature, whatever the buffer. */
function Floors({ region: { layer, id, outline } }: { region: Region }): VNode | null {
  const { sides } = useQuestion();
  const body = {
    by: groupingOf(layer),
    floors: true,
    bbox: boundsOf([outline]),
    filters: [{ column: `${layer}_id`, values: [id] }],
  };
  const { value, error } = useCoverage<MapReply>("map", scopeOf(body));
  if (!value) return <Failure error={error} />;
  const columns: Column<Spot>[] = [
    { heading: "Floor", cell: ({ floor }) => floor ?? "No height" },
    { heading: "Values", cell: ({ count }) => formatCount(count), isNumber: true },
    {
      heading: titleOf(value.measure),
      cell: (spot) => formatterOf(value.measure)(spot.value),
      isNumber: true,
    },
  ];
  const topFirst = (a: Spot, b: Spot) => (b.floor ?? -1e9) - (a.floor ?? -1e9);
  return (
    <>
      {sides.map((side, i) => {
        const reply = value.sides[i];
        return (
          reply?.by === body.by &&
          reply.rows.length > 0 && (
            <Table
              key={side.name}
              label={side.label("Floors")}
              columns={columns}
              items={reply.rows.toSorted(topFirst)}
            />
          )
        );
      })}
    </>
  );
}

/** A click on the map would otherwise seem to do nothing, with its result out of sight. */
function Name({ text }: { text: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    const [panel, top] = [
      heading.current?.closest(".panel"),
      heading.current?.getBoundingClientRect().top ?? 0,
    ];
    if (top > (2 / 3) * innerHeight) panel?.scrollBy(0, top - innerHeight / 2);
  }, []);
  return <h3 ref={heading}>{text}</h3>;
}

interface Props {
  selection?: Selection;
  sketch: Sketch;
  stage?: Stage;
}

export function SelectionPanel({ selection, sketch, stage }: Props): VNode {
  const { overview, events, address, go } = useView();
  const visit = ({ layer, id, bbox }: Place) => {
    go({ ...NO_SELECTION, region: `${layer}:${id}` });
    stage?.fit(bbox);
  };
  return (
    <Group title="Selection">
      {overview.layers.length > 0 && <PlaceFinder onChoose={visit} />}
      <Row>
        <button type="button" onClick={() => sketch.draw("Polygon")}>
          Polygon
        </button>
        <button type="button" onClick={() => sketch.draw("LineString")}>
          Road
        </button>
        <FileButton sketch={sketch} />
      </Row>
      {selection ? (
        <>
          <Row>
            <Name key={selection.name} text={selection.name} />
            <button type="button" onClick={() => go({ ...NO_SELECTION, buffer: "" })}>
              Clear
            </button>
          </Row>
          {!selection.cell && (
            <Input
              label="Buffer, in metres"
              type="number"
              value={selection.bufferMetres}
              onChange={(buffer) => go({ buffer })}
            />
          )}
          {events?.has_height && selection.region && <Floors region={selection.region} />}
          <Summary selection={selection} />
        </>
      ) : (
        <Hint>Click a feature or a cell, draw a shape, or drop a GeoJSON file on the map.</Hint>
      )}
      {address.isLarge("area") && (
        <Hint>
          {selection
            ? "This shape is too large to be kept in the link."
            : "This link's shape was too large to be kept in it. Drop its file again."}
        </Hint>
      )}
    </Group>
  );
}
