/** A query's result on the map, coloured by its last numeric column. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Legend } from "../map/legend";
import { Notice, Overlay } from "../map/pane";
import { Scale } from "../map/scale";
import { feature } from "../map/shapes";
import type { Look, Properties } from "../map/stage";
import { formatShort } from "../ui/format";
import { asText, type Mapped } from "./query";

const LINES_IN_TOOLTIP = 12;
const LOOKS: Look[] = [
  {
    type: "fill",
    filter: ["==", ["geometry-type"], "Polygon"],
    paint: { "fill-color": ["get", "colour"], "fill-opacity": 0.8, "fill-outline-color": "#fff" },
  },
  {
    type: "line",
    filter: ["==", ["geometry-type"], "LineString"],
    paint: { "line-color": ["get", "colour"], "line-width": 3 },
  },
  {
    type: "circle",
    filter: ["==", ["geometry-type"], "Point"],
    paint: {
      "circle-color": ["get", "colour"],
      "circle-radius": 5,
      "circle-stroke-color": "#fff",
      "circle-stroke-width": 0.5,
    },
  },
];

function paint({ columns, features }: Mapped) {
  const column = columns.findLast(
    (name) =>
      !/^(longitude|latitude)$/i.test(name) &&
      features.some(({ properties }) => typeof properties[name] === "number"),
  );
  const scale = new Scale(
    features.map(({ properties }) => column && properties[column]),
    { kind: "level" },
  );
  const painted = features.map(({ geometry, properties }) => {
    const lines = columns
      .filter((name) => Object.hasOwn(properties, name))
      .slice(0, LINES_IN_TOOLTIP)
      .map((name) => `${name}: ${asText(properties[name]).slice(0, 60)}`);
    return feature(geometry, {
      text: lines.join("\n"),
      colour: scale.colour(column ? properties[column] : 0),
    });
  });
  return { column, scale, features: painted };
}

const describe = ({ text }: Properties): VNode[] =>
  String(text)
    .split("\n")
    .map((line) => <div>{line}</div>);

export function ResultOverlay({ result }: { result?: Mapped }): VNode {
  const painted = useMemo(() => result && paint(result), [result]);
  return (
    <>
      <Overlay id="sql" looks={LOOKS} features={painted?.features} describe={describe} />
      {painted?.column && (
        <Legend
          title={painted.column}
          scale={painted.scale}
          format={formatShort}
          note="From the SQL tab"
        />
      )}
      {painted?.features.length === 0 && <Notice>No row of the result has a position.</Notice>}
    </>
  );
}
