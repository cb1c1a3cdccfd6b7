/** The heat map: from the server's replies to coloured shapes, for one map or two. */
import { useMemo } from "preact/hooks";
import type { Refusal } from "../api";
import { useAnswer } from "../hooks";
import { askForLayer } from "../map/layers";
import type { Viewport } from "../map/pane";
import { Scale, type ScaleOptions } from "../map/scale";
import { type Feature, feature } from "../map/shapes";
import { counted, formatDistance } from "../ui/format";
import { useView } from "../view";
import { scaleOptionsOf } from "./controls";
import type { Measure } from "./measure";
import { layerOf, type Replies, scopeOf, useCoverage, useQuestion } from "./question";
import { differences, drawSpots, gridOf, type MapReply, type Spot } from "./spots";

const METRES_PER_DEGREE = 111_320;

/** What one map shows. */
export interface Picture {
  by: string;
  spots: Spot[];
  note: string;
}

export interface Heat {
  measure: Measure;
  isDifference: boolean;
  /** Each side's own, whatever the comparison. */
  sides: Picture[];
  /** One for each map. */
  pictures: Picture[];
  scale: Scale;
  /** No side has any events, shown or hidden. */
  isEmpty: boolean;
}

function pictureOf(
  { by, rows, table, by_centres }: MapReply,
  asked: string,
  least: number,
): Picture {
  const spots = rows.filter(({ count }) => count >= least);
  const side = rows.reduce((most, { north, south }) => Math.max(most, north - south), 0);
  const parts = [
    by === "grid" && side > 0 && `Squares ${formatDistance(side * METRES_PER_DEGREE)} tall`,
    by === "grid" && by !== asked && `zoom in to see each ${layerOf(asked) ?? asked}`,
    spots.length < rows.length &&
      `${rows.length - spots.length} hidden, with fewer than ${counted(least, "value")}`,
    table !== "events" && `from ${table}${by_centres ? ", by its squares' centres" : ""}`,
  ];
  return { by, spots, note: parts.filter(Boolean).join(" · ") };
}

function differenceOf(a: Picture, b: Picture): Picture {
  if (a.by !== b.by) return { ...b, spots: [], note: "Zoom in to compare" };
  return { ...b, spots: differences(a.spots, b.spots) };
}

function heatOf(
  { measure, sides: replies }: Replies<MapReply>,
  by: string,
  least: number,
  options: ScaleOptions,
): Heat {
  const sides = replies.map((reply) => pictureOf(reply, by, least));
  const [a, b] = sides;
  const isDifference = options.kind === "difference";
  const pictures = isDifference && a && b ? [differenceOf(a, b)] : sides;
  const values = pictures.flatMap(({ spots }) => spots.map(({ value }) => value));
  const isEmpty = replies.every(({ rows }) => rows.length === 0);
  return { measure, isDifference, sides, pictures, scale: new Scale(values, options), isEmpty };
}

/** The map keeps only flat properties, and its worker is sent each of them. */
function figuresOf({ id, samples, count, value, a, b }: Spot): object {
  const compared = a && b && { valueA: a.value, countA: a.count, valueB: b.value };
  return { id: String(id), samples, count, value, ...compared };
}

export interface HeatState {
  heat?: Heat;
  /** For each of its pictures. */
  features: Feature[][];
  error?: Refusal;
  isBusy: boolean;
}

/** With no viewport, there is no heat map. */
export function useHeat(viewport?: Viewport): HeatState {
  const { address } = useView();
  const { by, floors, comparison, sides } = useQuestion();
  const replies = useCoverage<MapReply>(
    "map",
    viewport && scopeOf({ ...gridOf(viewport), by, floors }),
  );

  // Shapes are kept while the map stands still, so that a commit costs only the figures.
  const layer = layerOf(by);
  const filter = { bbox: viewport?.bbox, at: sides[0].slice.to };
  const shapes = useAnswer(viewport && layer && [layer, filter], async (signal) => ({
    by,
    places: await askForLayer(layer ?? "", filter, signal),
  }));

  const least = address.number("least") ?? 0;
  // Until B's first reply comes, the map still shows A's own figures.
  const isDifference = comparison === "difference" && replies.value?.sides.length === 2;
  const options = JSON.stringify(
    replies.value && scaleOptionsOf(address, replies.value.measure, isDifference),
  );
  const heat = useMemo(
    () => replies.value && heatOf(replies.value, by, least, JSON.parse(options)),
    [replies.value, by, least, options],
  );
  const zoom = by === "cell" ? (viewport?.zoom ?? 0) : 0;
  const features = useMemo(() => {
    const paint = ({ by, spots }: Picture) =>
      drawSpots(by, spots, zoom, shapes.value?.by === by ? shapes.value.places : undefined).map(
        ({ spot, geometry, look }) =>
          feature(geometry, {
            ...look,
            ...figuresOf(spot),
            colour: heat?.scale.colour(spot.value),
          }),
      );
    return heat?.pictures.map(paint) ?? [];
  }, [heat, shapes.value, zoom]);
  return {
    heat,
    features,
    error: replies.error ?? shapes.error,
    isBusy: replies.isBusy || shapes.isBusy,
  };
}
