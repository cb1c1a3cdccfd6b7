/** The base map: the config's tiles, or else land and water. */

import type { StyleSpecification } from "maplibre-gl";
import { feature as decode } from "topojson-client";
import world from "world-atlas/land-110m.json";
import type { Overview } from "../api";
import { sum } from "../sum";

const WATER = "#dde6ea";
const LAND = "#f4f5f2";

type Coasts = GeoJSON.FeatureCollection<GeoJSON.MultiPolygon>;

/** The outlines are drawn on a sphere, so those that cross the antimeridian jump a whole turn. */
function flatten(ring: GeoJSON.Position[]): GeoJSON.Position[] {
  const turns = (degrees: number) => 360 * Math.round(degrees / 360);
  const first = ring[0]?.[0] ?? 0;
  let last = first;
  const flat = ring.map(([x = 0, y = 0]): [number, number] => {
    last = x - turns(x - last);
    return [last, y];
  });
  const circlesThePole = turns(last - first) !== 0;
  if (circlesThePole) flat.push([last, -90], [first, -90], ...flat.slice(0, 1));
  const shift = turns(sum(flat.map(([x]) => x)) / flat.length);
  return flat.map(([x, y]) => [x - shift, y]);
}

function land(): GeoJSON.MultiPolygon {
  const topology = world as unknown as Parameters<typeof decode>[0];
  const { features } = decode(topology, "land") as GeoJSON.GeoJSON as Coasts;
  const polygons = features.flatMap(({ geometry }) => geometry.coordinates);
  return { type: "MultiPolygon", coordinates: polygons.map((rings) => rings.map(flatten)) };
}

export function baseStyle({ tiles }: Overview): StyleSpecification {
  if (tiles)
    return {
      version: 8,
      sources: { tiles: { type: "raster", tiles: [tiles], tileSize: 256 } },
      layers: [
        {
          id: "tiles",
          type: "raster",
          source: "tiles",
          paint: { "raster-saturation": -0.6, "raster-fade-duration": 0 },
        },
      ],
    };
  return {
    version: 8,
    sources: { land: { type: "geojson", data: land(), maxzoom: 5 } },
    layers: [
      {
        id: "water",
        type: "background",
        // The coast is too coarse to be seen from near, so it fades out.
        paint: {
          "background-color": ["interpolate", ["linear"], ["zoom"], 4, WATER, 5.5, "#e9edee"],
        },
      },
      {
        id: "land",
        type: "fill",
        source: "land",
        maxzoom: 5.5,
        paint: {
          "fill-color": LAND,
          "fill-opacity": ["interpolate", ["linear"], ["zoom"], 4, 1, 5.5, 0],
        },
      },
    ],
  };
}
