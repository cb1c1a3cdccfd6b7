/** Where the events of the selected cell lie. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Notice, Overlay, type Viewport } from "../map/pane";
import type { Scale } from "../map/scale";
import { feature } from "../map/shapes";
import type { Look } from "../map/stage";
import { describeSpot } from "./heat-overlay";
import { scopeOf, useCoverage } from "./question";
import { drawSpots, gridOf, type MapReply } from "./spots";

const INK = "#5b35b5";
const LOOKS: Look[] = [
  {
    type: "fill",
    paint: { "fill-color": ["coalesce", ["get", "colour"], INK], "fill-opacity": 0.75 },
  },
  { type: "line", paint: { "line-color": INK, "line-opacity": 0.4, "line-width": 0.6 } },
];

interface Props {
  cell?: string;
  viewport?: Viewport;
  sideIndex: number;
  scale?: Scale;
}

export function Footprint({ cell, viewport, sideIndex, scale }: Props): VNode {
  const filters = [{ column: "cell_id", values: [cell] }];
  const { value, error } = useCoverage<MapReply>(
    "map",
    !!cell && viewport && scopeOf({ ...gridOf(viewport), filters }),
  );
  const features = useMemo(
    () =>
      drawSpots("grid", value?.sides[sideIndex]?.rows ?? [], 0).map(
        ({ spot: { samples, count, value }, geometry }) =>
          feature(geometry, {
            name: `Events of cell ${cell}`,
            samples,
            count,
            value,
            colour: scale?.colour(value),
          }),
      ),
    [value, sideIndex, cell, scale],
  );
  return (
    <>
      <Overlay
        id="footprint"
        looks={LOOKS}
        features={features}
        describe={value && ((found) => describeSpot(value.measure, found))}
      />
      {error && <Notice isError>{error.message}</Notice>}
    </>
  );
}
