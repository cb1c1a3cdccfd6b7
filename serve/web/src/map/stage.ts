/** One MapLibre map, and its overlays. */
import {
  type GeoJSONSource,
  type LayerSpecification,
  MapLibreMap,
  NavigationControl,
  type Point,
  ScaleControl,
  type Subscription,
  setWorkerUrl,
} from "maplibre-gl";
import type { ComponentChildren } from "preact";
import type { Box, Overview } from "../api";
import { baseStyle } from "./base-style";
import { type Feature, wrapLongitude } from "./shapes";

setWorkerUrl("/assets/worker.js");

export type Look = LayerSpecification extends infer Each
  ? Each extends LayerSpecification
    ? Omit<Each, "id" | "source">
    : never
  : never;

export type Properties = Feature["properties"];

export interface Reactions {
  describe?(properties: Properties): ComponentChildren;
  onChoose?(properties: Properties): void;
  /** If set, the smallest of the overlay's features at a point reacts, and not the topmost. */
  sizeOf?(properties: Properties): number;
}

export const unsubscriber =
  (...subscriptions: Subscription[]) =>
  (): void => {
    for (const subscription of subscriptions) subscription.unsubscribe();
  };

export class Stage {
  readonly map: MapLibreMap;
  /** While set, clicks are for drawing. */
  isDrawing = false;
  private readonly reactions = new Map<string, { readonly current: Reactions }>();
  private firstOutline?: string;
  private firstLabels?: string;

  /** Throws if the browser has no WebGL. */
  constructor(container: HTMLElement, overview: Overview) {
    this.map = new MapLibreMap({
      container,
      style: baseStyle(overview),
      attributionControl: false,
      canvasContextAttributes: { antialias: overview.events?.has_height },
      fadeDuration: 0,
      maxZoom: 20,
    });
    this.map.addControl(new NavigationControl({ visualizePitch: true }));
    this.map.addControl(new ScaleControl(), "bottom-right");
    this.map.on("click", ({ point }) => {
      const found = this.find(point, "onChoose");
      found?.reactions.onChoose?.(found.properties);
    });
  }

  /** Longitude, latitude, zoom, pitch and bearing, as an address holds them. */
  get camera(): string {
    const { map } = this;
    const { lng, lat } = map.getCenter();
    const angles = [map.getZoom(), map.getPitch(), map.getBearing()];
    return [
      lng.toFixed(6),
      lat.toFixed(6),
      ...angles.map((each) => Number(each.toFixed(2))),
    ].join();
  }

  /** False if `camera` is none. */
  jumpTo(camera = ""): boolean {
    const [x = NaN, y = NaN, zoom = NaN, pitch = 0, bearing = 0] = camera.split(",").map(Number);
    const isValid = Math.abs(y) <= 90 && Number.isFinite(x + zoom + pitch + bearing);
    if (isValid && camera !== this.camera)
      this.map.jumpTo({ center: [x, y], zoom, pitch, bearing });
    return isValid;
  }

  fit([west, south, east, north]: Box, animate = true): void {
    const clamp = (latitude: number) => Math.min(Math.max(latitude, -84), 84);
    const bounds: Box = [west, clamp(south), east < west ? east + 360 : east, clamp(north)];
    const padding = Math.min(40, this.map.getContainer().clientHeight / 8);
    this.map.fitBounds(bounds, { padding, maxZoom: 17, animate, duration: 500 });
  }

  /** Calls `listener` at the end of each move. Returns a function that ends this. */
  onRest(listener: () => void): () => void {
    return unsubscriber(this.map.on("moveend", (event) => "isPassing" in event || listener()));
  }

  /** Moves each of two maps whenever the other is moved. Returns a function that ends this. */
  follow(leader: Stage): () => void {
    let isCopying = false;
    const copy = (from: MapLibreMap, to: MapLibreMap, marks = {}) => {
      if (isCopying) return;
      isCopying = true;
      to.jumpTo(
        {
          center: from.getCenter(),
          zoom: from.getZoom(),
          pitch: from.getPitch(),
          bearing: from.getBearing(),
        },
        marks,
      );
      isCopying = false;
    };
    const link = (from: MapLibreMap, to: MapLibreMap) => [
      from.on("move", () => copy(from, to, { isPassing: true })),
      from.on("moveend", () => copy(from, to)),
    ];
    copy(leader.map, this.map);
    return unsubscriber(...link(leader.map, this.map), ...link(this.map, leader.map));
  }

  /** What shows, with a margin of that share on every side. */
  box(margin = 0): Box {
    const [[west, south], [east, north]] = this.map.getBounds().toArray();
    const [dx, dy] = [margin * (east - west), margin * (north - south)];
    const [low, high] = [Math.max(south - dy, -90), Math.min(north + dy, 90)];
    if (east - west + 2 * dx >= 360) return [-180, low, 180, high];
    return [wrapLongitude(west - dx), low, wrapLongitude(east + dx), high];
  }

  /** Later overlays lie over earlier ones, but borders show through fills, and names through all. */
  addOverlay(id: string, looks: Look[], reactions: { readonly current: Reactions }): void {
    const data: GeoJSON.FeatureCollection = { type: "FeatureCollection", features: [] };
    this.map.addSource(id, { type: "geojson", data, tolerance: 0.2 });
    looks.forEach((look, index) => {
      const layer = { ...look, id: `${id}-${index}`, source: id } as LayerSpecification;
      const under = look.type === "fill" ? this.firstOutline : this.firstLabels;
      this.map.addLayer(layer, look.type === "symbol" ? undefined : under);
      if (look.type === "symbol") this.firstLabels ??= layer.id;
      if (look.type === "line") this.firstOutline ??= layer.id;
      this.reactions.set(layer.id, reactions);
    });
  }

  show(id: string, features: Feature[]): void {
    void this.map.getSource<GeoJSONSource>(id)?.setData({ type: "FeatureCollection", features });
  }

  /** The topmost feature at `point` whose overlay has that reaction. */
  find(
    point: Point,
    reaction: keyof Reactions,
  ): { reactions: Reactions; properties: Properties } | undefined {
    const layers = [...this.reactions].flatMap(([id, { current }]) =>
      current[reaction] ? id : [],
    );
    if (this.isDrawing || layers.length === 0) return undefined;
    const found = this.map.queryRenderedFeatures(point, { layers });
    const reactions = found[0] && this.reactions.get(found[0].layer.id)?.current;
    if (!reactions) return undefined;
    const { sizeOf = () => 0 } = reactions;
    const { properties } = found
      .filter(({ source }) => source === found[0]?.source)
      .reduce((best, each) => (sizeOf(each.properties) < sizeOf(best.properties) ? each : best));
    return { reactions, properties };
  }
}
