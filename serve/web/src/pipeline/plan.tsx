/** The partition plan on the map: a box round each partition's places, and a disc for its load. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Legend } from "../map/legend";
import { Notice, Overlay } from "../map/pane";
import { feature, point, rectangle } from "../map/shapes";
import type { Look, Properties } from "../map/stage";
import { formatShare } from "../ui/format";
import type { Report } from "./report";

type Ranges = NonNullable<Report["plan"]>["ranges"];

const COLOURS = ["#23689b", "#d9692f", "#2a8f7f", "#b83a5a", "#6b55b0", "#9a7b16", "#4f6572"];
const MEAN_RADIUS = 11;

const BOXES: Look[] = [
  { type: "fill", paint: { "fill-color": ["get", "colour"], "fill-opacity": 0.07 } },
  {
    type: "line",
    paint: { "line-color": ["get", "colour"], "line-opacity": 0.7, "line-width": 1 },
  },
];
const DISCS: Look[] = [
  {
    type: "circle",
    paint: {
      "circle-color": ["get", "colour"],
      "circle-radius": ["get", "radius"],
      "circle-stroke-color": "#fff",
      "circle-stroke-width": 1.5,
    },
  },
  {
    type: "symbol",
    layout: {
      "text-field": ["to-string", ["get", "partition"]],
      "text-font": ["sans-serif"],
      "text-size": 12,
      "text-padding": 0,
    },
    paint: { "text-color": "#fff" },
  },
];

function draw(ranges: Ranges) {
  const placed = ranges.flatMap(({ partition, load, bbox }) => {
    const radius = MEAN_RADIUS * Math.sqrt(load * ranges.length);
    return bbox
      ? [{ bbox, partition, load, radius, colour: COLOURS[partition % COLOURS.length] }]
      : [];
  });
  return {
    boxes: placed.map(({ bbox, colour }) => feature(rectangle(bbox), { colour })),
    discs: placed.map(({ bbox: [west, south, east, north], ...rest }) =>
      feature(point((west + east) / 2, (south + north) / 2), rest),
    ),
  };
}

const describe = ({ partition, load }: Properties): VNode => (
  <>
    <strong>Partition {String(partition)}</strong>
    {formatShare(Number(load))} of the events
  </>
);

export function PlanOverlay({ report }: { report?: Report }): VNode {
  // Each report is a new object, but the plan in it seldom changes.
  const plan = JSON.stringify(report?.plan?.ranges ?? []);
  const { boxes, discs } = useMemo(() => draw(JSON.parse(plan)), [plan]);
  return (
    <>
      <Overlay id="boxes" looks={BOXES} features={boxes} />
      <Overlay id="discs" looks={DISCS} features={discs} describe={describe} />
      {boxes.length > 0 ? (
        <Legend
          title="Partitions"
          note="A box holds a partition's places. Its disc grows with its load."
        />
      ) : (
        report && <Notice>Partitions appear here once enough events have been read.</Notice>
      )}
    </>
  );
}
