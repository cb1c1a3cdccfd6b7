/** The records' footprints on the map. */

import type { ExpressionSpecification } from "maplibre-gl";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Box } from "../api";
import { Overlay } from "../map/pane";
import { boundsOf, densified, type Feature, feature, point, wrapLongitude } from "../map/shapes";
import type { Look } from "../map/stage";
import { sum } from "../sum";
import { type Item, itemPath, type Key, summaryOf, titleOf } from "./stac";

/** Web Mercator has no room for the poles, and a map is fitted no further than this. */
export const LAST_LATITUDE = 84;

/** In square degrees. A larger footprint would tint all the scenes under it. */
const LARGEST_TINTED = 5000;

/** In degrees: enough to bring a coast into view, since the map may have nothing else to go by. */
const MARGIN = 4;

const IS_OPEN: ExpressionSpecification = ["get", "isOpen"];
const COLOUR: ExpressionSpecification = ["case", IS_OPEN, "#e0622d", "#0f7c8a"];
const LOOKS: Look[] = [
  {
    type: "fill",
    filter: ["==", ["geometry-type"], "Polygon"],
    paint: {
      "fill-color": COLOUR,
      "fill-opacity": ["case", IS_OPEN, 0.2, [">", ["get", "area"], LARGEST_TINTED], 0.02, 0.16],
    },
  },
  { type: "line", paint: { "line-color": COLOUR, "line-width": ["case", IS_OPEN, 2.2, 1.3] } },
  {
    type: "circle",
    filter: ["==", ["geometry-type"], "Point"],
    paint: { "circle-color": COLOUR, "circle-radius": 5 },
  },
];

function ringArea(ring: GeoJSON.Position[]): number {
  const twice = ring.reduce((total, [x = 0, y = 0], i) => {
    const [lastX = 0, lastY = 0] = ring.at(i - 1) ?? [];
    return total + lastX * y - x * lastY;
  }, 0);
  return Math.abs(twice) / 2;
}

const polygonArea = ([shell = [], ...holes]: GeoJSON.Position[][]): number =>
  holes.reduce((area, hole) => area - ringArea(hole), ringArea(shell));

/** In square degrees. The box round an orbit's narrow swath would be the whole globe. */
function areaOf(shape: GeoJSON.Geometry): number {
  if (shape.type === "Polygon") return polygonArea(shape.coordinates);
  if (shape.type === "MultiPolygon") return sum(shape.coordinates.map(polygonArea));
  if (shape.type === "GeometryCollection") return sum(shape.geometries.map(areaOf));
  return 0;
}

export const isPolar = ([, south, , north]: Box): boolean =>
  south > LAST_LATITUDE || north < -LAST_LATITUDE;

/** The footprint, or for one that lies off the map, a point at the map's edge. */
function shapeOf({ geometry }: Item): GeoJSON.Geometry[] {
  const bounds = geometry && boundsOf([geometry]);
  if (!bounds) return [];
  if (!isPolar(bounds)) return [geometry];
  const [west, south, east] = bounds;
  return [point(wrapLongitude((west + east) / 2), Math.sign(south) * LAST_LATITUDE)];
}

/** The part of the map that shows all of them. */
export function surroundingsOf(items: Item[]): Box | undefined {
  const bounds = boundsOf(items.flatMap(shapeOf));
  if (!bounds) return undefined;
  const [west, south, east, north] = bounds;
  return [west - MARGIN, south - MARGIN, east + MARGIN, north + MARGIN];
}

function featuresOf(item: Item, isOpen: boolean): Feature[] {
  const { collection, id } = item;
  const properties = { collection, id, isOpen, title: titleOf(item), summary: summaryOf(item) };
  return shapeOf(item).map((shape) =>
    feature(densified(shape), { ...properties, area: areaOf(shape) }),
  );
}

interface Props {
  items?: Item[];
  open?: Item;
  onOpen(key: Key): void;
}

export function Footprints({ items, open, onOpen }: Props): VNode {
  // Of equal footprints the topmost reacts: the open record's, or else the first in the list.
  const features = useMemo(() => {
    const others = (items ?? []).filter((item) => !open || itemPath(item) !== itemPath(open));
    return [...(open ? [open] : []), ...others]
      .reverse()
      .flatMap((item) => featuresOf(item, item === open));
  }, [items, open]);
  return (
    <Overlay
      id="footprints"
      looks={LOOKS}
      features={features}
      sizeOf={({ area }) => Number(area)}
      describe={({ title, summary }) => (
        <>
          <strong>{String(title)}</strong>
          {String(summary)}
        </>
      )}
      onChoose={({ collection, id }) => onOpen({ collection: String(collection), id: String(id) })}
    />
  );
}
