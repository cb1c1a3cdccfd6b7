/** The coloured squares, cells, districts or floors. */
import type { Box, Id } from "../api";
import { askForLayer, type Places } from "../map/backdrop";
import { Scale } from "../map/scale";
import { type Feature, feature, point, rectangle } from "../map/shapes";
import type { Overlay, Stage } from "../map/stage";
import { fill, h } from "../ui/dom";
import { formatCount, formatDistance, formatShare, formatShort } from "../ui/format";
import { type Answer, layerOf, type Measured, type Question } from "./question";

const PIXELS_PER_SQUARE = 5;
const STOREY = 3;
const METRES_PER_DEGREE = 111_320;

interface Spot {
  id: Id;
  floor?: number | null;
  longitude: number;
  latitude: number;
  west: number;
  south: number;
  east: number;
  north: number;
}

export type MapAnswer = Answer<Spot> & { by: string };

/** The part of the world that shows, and how many squares fit across it. */
function viewport(stage: Stage): { bbox: Box; across: number } {
  const across = Math.round(stage.element.clientWidth / PIXELS_PER_SQUARE);
  return { bbox: stage.box(), across: Math.min(Math.max(across, 16), 256) };
}

function footnote({ by, rows, table, by_centres }: MapAnswer, asked: string): string {
  const side = rows.reduce((most, { north, south }) => Math.max(most, north - south), 0);
  const parts = [
    by === "grid" && `Squares ${formatDistance(side * METRES_PER_DEGREE)} tall`,
    by !== asked && `zoom in to see each ${layerOf(asked) ?? asked}`,
    table !== "events" && `from ${table}${by_centres ? ", by its squares' centres" : ""}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export class Heat {
  private readonly overlay: Overlay;
  private picture?: string;
  private shapes?: { key: string; places: Places };

  constructor(
    private readonly stage: Stage,
    private readonly question: Question,
  ) {
    const colour = ["get", "colour"] as ["get", string];
    const describe = (properties: Feature["properties"]) => {
      const { name, samples, value } = properties as unknown as Partial<Measured> & {
        name?: string;
      };
      return [
        name && h("strong", {}, name),
        question.statistic !== "samples" &&
          h("div", {}, `${question.title}: `, h("b", {}, question.format(value ?? null))),
        h("div", {}, "Events: ", h("b", {}, formatCount(samples ?? 0))),
      ];
    };
    this.overlay = stage.overlay(
      "heat",
      [
        {
          type: "fill",
          filter: ["!", ["has", "base"]],
          paint: { "fill-color": colour, "fill-opacity": 0.88, "fill-antialias": false },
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
            "circle-color": colour,
            "circle-radius": ["get", "radius"],
            "circle-stroke-color": "#ffffff",
            "circle-stroke-width": 1,
          },
        },
        {
          type: "fill-extrusion",
          filter: ["has", "base"],
          paint: {
            "fill-extrusion-color": colour,
            "fill-extrusion-base": ["get", "base"],
            "fill-extrusion-height": ["+", ["get", "base"], STOREY],
            "fill-extrusion-vertical-gradient": false,
          },
        },
      ],
      { describe },
    );
  }

  async load(signal: AbortSignal): Promise<MapAnswer> {
    const { question, stage } = this;
    const { by, floors, statistic } = question;
    const view = viewport(stage);
    const answer = await question.put<MapAnswer>("map", { ...view, by, floors }, signal);
    const layer = layerOf(answer.by);
    const features = layer ? await this.inShapes(layer, answer, signal) : this.asSpots(answer);
    const scale = new Scale(
      answer.rows.map(({ value }) => value),
      statistic === "samples" ? "count" : "level",
    );
    for (const { properties } of features) properties.colour = scale.colour(properties.value);
    // A commit elsewhere on the globe changes nothing here, and drawing costs the most.
    const picture = JSON.stringify([answer.sql, view.bbox, answer.rows]);
    if (picture !== this.picture) this.overlay.show(features);
    this.picture = picture;
    const format = statistic === "share_above" ? formatShare : formatShort;
    if (features.length) scale.explain(stage.legend, question.title, format, footnote(answer, by));
    else fill(stage.legend);
    return answer;
  }

  clear(): void {
    this.picture = undefined;
    this.overlay.show([]);
    fill(this.stage.legend);
  }

  private asSpots({ by, rows }: MapAnswer): Feature[] {
    if (by === "grid")
      return rows.map(({ west, south, east, north, samples, value }) =>
        feature(rectangle([west, south, east, north]), { samples, value }),
      );
    const most = rows.reduce((most, { samples }) => Math.max(most, samples), 1);
    const largest = rows.length > 1000 ? 4 : 10;
    return rows
      .toSorted((a, b) => b.samples - a.samples)
      .map(({ id, longitude, latitude, samples, value }) => {
        const radius = largest * (0.4 + Math.sqrt(samples / most));
        return feature(point(longitude, latitude), { name: `Cell ${id}`, samples, value, radius });
      });
  }

  /** Shapes are kept while the map stands still, so that a commit costs only the figures. */
  private async inShapes(
    layer: string,
    { rows }: MapAnswer,
    signal: AbortSignal,
  ): Promise<Feature[]> {
    const filter = { bbox: this.stage.box(), at: this.question.period.to };
    const key = JSON.stringify([layer, filter]);
    if (this.shapes?.key !== key)
      this.shapes = { key, places: await askForLayer(layer, filter, signal) };
    const places = new Map(
      this.shapes.places.features.map((place) => [place.properties.id, place]),
    );
    return rows.flatMap(({ id, floor, samples, value }) => {
      const place = places.get(id);
      if (!place) return [];
      const name = String(place.properties.name ?? id);
      // The map has no underground, so basements stay flat.
      const look =
        typeof floor === "number" && floor >= 0 ? { base: floor * STOREY } : { isOutlined: true };
      const label = typeof floor === "number" ? `${name}, floor ${floor}` : name;
      return [feature(place.geometry, { name: label, samples, value, ...look })];
    });
  }
}
