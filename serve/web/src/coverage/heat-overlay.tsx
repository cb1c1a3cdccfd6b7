/** One picture of the heat map on its map, with its tooltip and legend, and its totals. */

import type { VNode } from "preact";
import { Legend } from "../map/legend";
import { Overlay } from "../map/pane";
import type { Feature } from "../map/shapes";
import type { Look, Properties } from "../map/stage";
import { sum } from "../sum";
import { formatCount } from "../ui/format";
import { Figure, Row } from "../ui/parts";
import { useView } from "../view";
import type { Heat, Picture } from "./heat";
import { formatterOf, type Measure, shortFormatterOf, titleOf } from "./measure";
import { layerOf, useQuestion } from "./question";
import { NO_SELECTION } from "./selection";
import type { Side } from "./slice";
import { type Spot, STOREY_METRES } from "./spots";

const LOOKS: Look[] = [
  {
    type: "fill",
    filter: ["!", ["has", "base"]],
    paint: { "fill-color": ["get", "colour"], "fill-opacity": 0.88, "fill-antialias": false },
  },
  {
    type: "line",
    filter: ["has", "isOutlined"],
    paint: { "line-color": "#ffffff", "line-width": 0.8 },
  },
  {
    type: "circle",
    filter: ["==", ["geometry-type"], "Point"],
    paint: {
      "circle-color": ["get", "colour"],
      "circle-radius": ["get", "radius"],
      "circle-stroke-color": "#ffffff",
      "circle-stroke-width": 1,
    },
  },
  {
    type: "fill-extrusion",
    filter: ["has", "base"],
    paint: {
      "fill-extrusion-color": ["get", "colour"],
      "fill-extrusion-base": ["get", "base"],
      "fill-extrusion-height": ["+", ["get", "base"], STOREY_METRES],
      "fill-extrusion-vertical-gradient": false,
    },
  },
];

type Figures = Partial<
  Record<"samples" | "count" | "value" | "valueA" | "countA" | "valueB", number>
> & { name?: string };

export function describeSpot(measure: Measure, properties: Properties): VNode {
  const {
    name,
    samples = 0,
    count = 0,
    value = null,
    valueA,
    countA = 0,
    valueB = null,
  } = properties as Figures;
  const [title, format] = [titleOf(measure), formatterOf(measure)];
  const lines =
    valueA !== undefined
      ? [
          [`${title}, B minus A`, format(value)],
          ["A", format(valueA)],
          ["B", format(valueB)],
          ["Values in A", formatCount(countA)],
          ["Values in B", formatCount(count)],
        ]
      : [
          ...(measure.statistic === "samples"
            ? []
            : [
                [title, format(value)],
                ["Values", formatCount(count)],
              ]),
          ["Events", formatCount(samples)],
        ];
  return (
    <>
      {name && <strong>{name}</strong>}
      {lines.map(([label, text]) => (
        <div key={label}>
          {label}: <b>{text}</b>
        </div>
      ))}
    </>
  );
}

interface Props {
  heat?: Heat;
  picture?: Picture;
  features?: Feature[];
}

export function HeatOverlay({ heat, picture, features }: Props): VNode {
  const { go } = useView();
  const layer = picture && layerOf(picture.by);
  const select = ({ id }: Properties) =>
    go({ ...NO_SELECTION, ...(layer ? { region: `${layer}:${id}` } : { cell: String(id) }) });
  return (
    <>
      <Overlay
        id="heat"
        looks={LOOKS}
        features={features}
        describe={heat && ((found) => describeSpot(heat.measure, found))}
        onChoose={picture?.by === "grid" ? undefined : select}
      />
      {heat && picture && !heat.isEmpty && (
        <Legend
          title={titleOf(heat.measure) + (heat.isDifference ? ", B minus A" : "")}
          scale={heat.scale}
          format={shortFormatterOf(heat.measure)}
          note={picture.note}
        />
      )}
    </>
  );
}

export function Totals({ side, picture }: { side: Side; picture?: Picture }): VNode {
  const { measure, by: asked } = useQuestion();
  const by = picture?.by ?? asked;
  const noun = by === "grid" ? "Squares" : by === "cell" ? "Cells" : `By ${layerOf(by)}`;
  const figure = (label: string, total: (spots: Spot[]) => number) => (
    <Figure label={side.label(label)} value={picture ? formatCount(total(picture.spots)) : "–"} />
  );
  return (
    <Row>
      {figure("Events on the map", (spots) => sum(spots.map(({ samples }) => samples)))}
      {measure.statistic !== "samples" &&
        figure("Values", (spots) => sum(spots.map(({ count }) => count)))}
      {figure(noun, (spots) => new Set(spots.map(({ id }) => id)).size)}
    </Row>
  );
}
