/** Spots: the squares, cells, features or floors of a map, each with its figures. */
import type { Box, Id } from "../api";
import type { Places } from "../map/layers";
import type { Viewport } from "../map/pane";
import { point, rectangle } from "../map/shapes";
import type { Measured } from "./measure";
import { layerOf, type Reply } from "./question";

export const STOREY_METRES = 3;
const PIXELS_PER_SQUARE = 5;
const DEGREES_PER_PIXEL_AT_ZOOM_0 = 360 / 512;
const ARC_STEP_DEGREES = 15;

interface Row {
  id: Id;
  floor?: number | null;
  longitude: number;
  latitude: number;
  azimuth?: number | null;
  beam_width?: number | null;
  west: number;
  south: number;
  east: number;
  north: number;
}

export type MapReply = Reply<Row> & { by: string };
export type Spot = MapReply["rows"][number] & { a?: Measured; b?: Measured };

export function gridOf({ bbox, widthPixels }: Viewport): { bbox: Box; across: number } {
  return { bbox, across: Math.min(Math.max(Math.round(widthPixels / PIXELS_PER_SQUARE), 16), 256) };
}

/** B minus A, where both have a value. */
export function differences(a: Spot[], b: Spot[]): Spot[] {
  const keyOf = ({ id, floor }: Spot) => `${floor} ${id}`;
  const earlier = new Map(a.map((spot) => [keyOf(spot), spot]));
  return b.flatMap((spot) => {
    const other = earlier.get(keyOf(spot));
    if (!other || other.value === null || spot.value === null) return [];
    return [{ ...spot, value: spot.value - other.value, a: other, b: spot }];
  });
}

/** A cell's range is not known, so its sector has a size in pixels. */
function sector(
  { longitude, latitude }: Spot,
  azimuth: number,
  width: number,
  radiusDegrees: number,
): GeoJSON.Polygon {
  const squeeze = Math.cos((latitude * Math.PI) / 180);
  const steps = Math.ceil(width / ARC_STEP_DEGREES);
  const arc = Array.from({ length: steps + 1 }, (_, i) => {
    const bearing = ((azimuth + width * (i / steps - 0.5)) * Math.PI) / 180;
    return [
      longitude + radiusDegrees * Math.sin(bearing),
      latitude + radiusDegrees * squeeze * Math.cos(bearing),
    ];
  });
  return { type: "Polygon", coordinates: [[[longitude, latitude], ...arc, [longitude, latitude]]] };
}

export interface Drawn {
  spot: Spot;
  geometry: GeoJSON.Geometry;
  look: { name?: string; radius?: number; base?: number; isOutlined?: true };
}

/** The busiest are the largest, and lie under the others. */
function drawCells(spots: Spot[], zoom: number): Drawn[] {
  const most = spots.reduce((most, { samples }) => Math.max(most, samples), 1);
  const largest = spots.length > 1000 ? 4 : 10;
  return spots
    .toSorted((a, b) => b.samples - a.samples)
    .map((spot) => {
      const { id, azimuth, beam_width, samples } = spot;
      const radius = largest * (0.4 + Math.sqrt(samples / most));
      const name = `Cell ${id}`;
      if (typeof azimuth !== "number" || !beam_width)
        return { spot, geometry: point(spot.longitude, spot.latitude), look: { name, radius } };
      const reach = (2.5 * radius * DEGREES_PER_PIXEL_AT_ZOOM_0) / 2 ** zoom;
      return {
        spot,
        geometry: sector(spot, azimuth, beam_width, reach),
        look: { name, isOutlined: true },
      };
    });
}

function drawFeatures(spots: Spot[], { features }: Places): Drawn[] {
  const places = new Map(features.map((place) => [place.properties.id, place]));
  return spots.flatMap((spot): Drawn[] => {
    const { id, floor } = spot;
    const place = places.get(id);
    if (!place) return [];
    const name = `${place.properties.name ?? id}${typeof floor === "number" ? `, floor ${floor}` : ""}`;
    // The map has no underground, so basements stay flat.
    const isRaised = typeof floor === "number" && floor >= 0;
    return [
      {
        spot,
        geometry: place.geometry,
        look: isRaised ? { name, base: floor * STOREY_METRES } : { name, isOutlined: true },
      },
    ];
  });
}

/** `places` has the shapes if `by` is a layer. */
export function drawSpots(by: string, spots: Spot[], zoom: number, places?: Places): Drawn[] {
  if (layerOf(by)) return places ? drawFeatures(spots, places) : [];
  if (by === "cell") return drawCells(spots, zoom);
  return spots.map((spot) => ({
    spot,
    geometry: rectangle([spot.west, spot.south, spot.east, spot.north]),
    look: {},
  }));
}
