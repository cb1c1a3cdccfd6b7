/** What lies under a view's own data: land, the config's tiles, and its layers. */
import type { StyleSpecification } from "maplibre-gl";
import { feature as decode } from "topojson-client";
import world from "world-atlas/land-110m.json";
import { ask, type Box, type Id, type Overview, withQuery } from "../api";
import { Task } from "../task";
import type { Stage } from "./stage";

const WATER = "#dde6ea";
const LAND = "#f4f5f2";
const MOST_LABELS = 60;

type Coasts = GeoJSON.FeatureCollection<GeoJSON.MultiPolygon>;

export type Places = GeoJSON.FeatureCollection<GeoJSON.Geometry, { id: Id; name: Id | null }>;

export const askForLayer = (layer: string, filter: object, signal: AbortSignal) =>
  ask<Places>(withQuery(`/api/layers/${encodeURIComponent(layer)}`, { ...filter }), { signal });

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
  const shift = turns(flat.reduce((sum, [x]) => sum + x, 0) / flat.length);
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

/** Keeps the layers' outlines and names loaded for the part of the world that shows. */
export function drawLayers(stage: Stage, { layers, tiles }: Overview, life: AbortSignal): void {
  const overlay = stage.overlay("layers", [
    { type: "fill", paint: { "fill-color": "#fbfbf9", "fill-opacity": tiles ? 0 : 1 } },
    {
      type: "line",
      paint: {
        "line-color": ["case", ["get", "isFirst"], "#33475460", "#33475430"],
        "line-width": 1,
        // From afar, many small outlines would make a blot.
        "line-opacity": ["interpolate", ["linear"], ["zoom"], 1, 0.08, 3, 1],
      },
      layout: { "line-sort-key": ["to-number", ["get", "isFirst"]] },
    },
    {
      type: "symbol",
      filter: ["has", "label"],
      layout: {
        "text-field": ["get", "label"],
        "text-font": ["sans-serif"],
        "text-size": 11,
        "text-padding": 30,
      },
      paint: { "text-color": "#2c3b45", "text-halo-color": "#ffffff", "text-halo-width": 1.4 },
    },
  ]);
  const load = async (signal: AbortSignal) => {
    const bbox: Box = stage.box(0.25);
    const replies = await Promise.all(layers.map((layer) => askForLayer(layer, { bbox }, signal)));
    overlay.show(
      replies.flatMap(({ features }, index) =>
        features.map(({ geometry, properties: { id, name } }) => ({
          type: "Feature" as const,
          geometry,
          properties: {
            isFirst: index === 0,
            ...(name &&
              name !== id &&
              !tiles &&
              features.length <= MOST_LABELS && { label: String(name) }),
          },
        })),
      ),
    );
  };
  const task = new Task(life, load, (error) => stage.complain(error));
  stage.map.on("moveend", task.restart);
  void task.restart();
}
