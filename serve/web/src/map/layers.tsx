/** The config's layers: their outlines on the map, and the search for a feature by its name. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ask, type Box, type Id, withQuery } from "../api";
import { type Answer, useAnswer } from "../hooks";
import { Failure, Hint } from "../ui/parts";
import { useView } from "../view";
import { Overlay, useStage, useViewport } from "./pane";
import { type Feature, feature, geometryOf } from "./shapes";
import type { Look } from "./stage";

const MOST_LABELS = 60;

export type Places = GeoJSON.FeatureCollection<GeoJSON.Geometry, { id: Id; name: Id | null }>;

export const askForLayer = (layer: string, filter: object, signal: AbortSignal): Promise<Places> =>
  ask(withQuery(`/api/layers/${encodeURIComponent(layer)}`, { ...filter }), { signal });

export interface Region {
  layer: string;
  id: Id;
  name: string;
  /** Simplified, and so fit only for drawing. */
  outline: GeoJSON.Geometry;
}

/** The feature that `region` names as LAYER:ID. */
export function useRegion(region?: string): Answer<Region> {
  const answer = useAnswer(region, async (signal) => {
    const [layer = "", ...rest] = region?.split(":") ?? [];
    const { features } = await askForLayer(layer, { id: rest.join(":") }, signal);
    if (!features[0]) return undefined;
    const { id, name } = features[0].properties;
    return { layer, id, name: String(name ?? id), outline: geometryOf({ features }) };
  });
  return { ...answer, value: answer.isBusy ? undefined : answer.value };
}

const looksOver = (hasTiles: boolean): Look[] => [
  { type: "fill", paint: { "fill-color": "#fbfbf9", "fill-opacity": hasTiles ? 0 : 1 } },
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
];

/** It is the first child of a MapPane, so that all else lies over it. */
export function LayerOutlines(): VNode {
  const { layers, tiles } = useView().overview;
  const bbox = useViewport(useStage(), 0.25)?.bbox;
  const outlinesOf = ({ features }: Places, index: number): Feature[] =>
    features.map(({ geometry, properties: { id, name } }) => {
      const isLabelled = name && name !== id && !tiles && features.length <= MOST_LABELS;
      return feature(geometry, {
        isFirst: index === 0,
        ...(isLabelled && { label: String(name) }),
      });
    });
  const { value } = useAnswer(bbox, async (signal) => {
    const replies = await Promise.all(layers.map((layer) => askForLayer(layer, { bbox }, signal)));
    return replies.flatMap(outlinesOf);
  });
  return <Overlay id="layers" looks={looksOver(!!tiles)} features={value} />;
}

export interface Place {
  layer: string;
  id: Id;
  name: Id;
  bbox: Box;
}

export function PlaceFinder({ onChoose }: { onChoose(place: Place): void }): VNode {
  const [text, setText] = useState("");
  const q = text.trim();
  const { value: places, error } = useAnswer(q, (signal) =>
    ask<Place[]>(withQuery("/api/places", { q }), { signal }),
  );
  const choose = (place: Place) => {
    setText("");
    onChoose(place);
  };
  return (
    <div class="finder">
      <input
        type="search"
        placeholder="Find a place"
        aria-label="Place"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <div class="suggestions">
        {places?.map((place) => (
          <button key={`${place.layer}:${place.id}`} type="button" onClick={() => choose(place)}>
            {place.name}
            <small>{place.layer}</small>
          </button>
        ))}
        {places?.length === 0 && <Hint>No place has that name.</Hint>}
        <Failure error={error} />
      </div>
    </div>
  );
}
