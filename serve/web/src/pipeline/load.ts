/** The plan on the map: a box round each partition's places, and a disc as large as its load. */
import { feature, point, rectangle } from "../map/shapes";
import type { Stage } from "../map/stage";
import { fill, h } from "../ui/dom";
import { formatShare } from "../ui/format";
import type { Report } from "./report";

const COLOURS = ["#23689b", "#d9692f", "#2a8f7f", "#b83a5a", "#6b55b0", "#9a7b16", "#4f6572"];
const MEAN_RADIUS = 11;

export function loadMap(stage: Stage): (report: Report) => void {
  const colour = ["get", "colour"] as ["get", string];
  const boxes = stage.overlay("boxes", [
    { type: "fill", paint: { "fill-color": colour, "fill-opacity": 0.07 } },
    { type: "line", paint: { "line-color": colour, "line-opacity": 0.7, "line-width": 1 } },
  ]);
  const discs = stage.overlay(
    "discs",
    [
      {
        type: "circle",
        paint: {
          "circle-color": colour,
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
    ],
    {
      describe: ({ partition, load }) => [
        h("strong", {}, `Partition ${partition}`),
        `${formatShare(Number(load))} of the events`,
      ],
    },
  );

  let drawn: string | undefined;
  return ({ plan }) => {
    const ranges = plan?.ranges ?? [];
    if (drawn === JSON.stringify(ranges)) return;
    drawn = JSON.stringify(ranges);
    const placed = ranges.flatMap(({ partition, load, bbox }) => {
      const radius = MEAN_RADIUS * Math.sqrt(load * ranges.length);
      return bbox
        ? [{ bbox, partition, load, radius, colour: COLOURS[partition % COLOURS.length] }]
        : [];
    });
    boxes.show(placed.map(({ bbox, colour }) => feature(rectangle(bbox), { colour })));
    discs.show(
      placed.map(({ bbox: [west, south, east, north], ...rest }) =>
        feature(point((west + east) / 2, (south + north) / 2), rest),
      ),
    );
    stage.say(
      ranges.length ? undefined : "Partitions appear here once enough events have been read.",
    );
    const note = h("small", {}, "A box holds a partition's places. Its disc grows with its load.");
    fill(stage.legend, ...(ranges.length ? [h("strong", {}, "Partitions"), note] : []));
  };
}
