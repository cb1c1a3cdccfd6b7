/** The map, with what floats over it. */
import {
  type GeoJSONSource,
  type LayerSpecification,
  MapLibreMap,
  type MapMouseEvent,
  NavigationControl,
  ScaleControl,
  setWorkerUrl,
} from "maplibre-gl";
import type { Box } from "../api";
import { type Child, fill, h } from "../ui/dom";
import type { Context } from "../view";
import { baseStyle, drawLayers } from "./backdrop";
import { type Feature, wrapLongitude } from "./shapes";

setWorkerUrl("/assets/worker.js");

type Look = LayerSpecification extends infer Each
  ? Each extends LayerSpecification
    ? Omit<Each, "id" | "source">
    : never
  : never;
type Properties = Feature["properties"];

interface Reactions {
  describe?: (properties: Properties) => Child[];
  choose?: (properties: Properties) => void;
}

export interface Overlay {
  show(features: Feature[]): void;
}

const WORLD: Box = [-170, -55, 170, 72];

export class Stage {
  readonly legend = h("div", { class: "legend", role: "group", "aria-label": "Legend" });
  /** While set, clicks are for drawing. */
  isDrawing = false;
  private readonly notice = h("div", { class: "notice", role: "status" });
  private readonly tip = h("div", { class: "tip", role: "tooltip" });
  private readonly reactions = new Map<string, Reactions>();
  private firstOutline?: string;
  private firstLabels?: string;

  private constructor(
    readonly map: MapLibreMap,
    readonly element: HTMLElement,
  ) {
    element.append(this.legend, this.notice, this.tip);
    map.on("mousemove", (event) => this.point(event));
    map.on("mouseout", () => fill(this.tip));
    map.on("click", (event) => {
      const found = this.find(event);
      found?.reactions.choose?.(found.properties);
    });
  }

  /** Starts where the address says, or else at `home`. */
  static async open(element: HTMLElement, context: Context, home?: Box | null): Promise<Stage> {
    const { address, overview, life } = context;
    const container = element.appendChild(h("div", { class: "map" }));
    const map = new MapLibreMap({
      container,
      style: baseStyle(overview),
      attributionControl: false,
      canvasContextAttributes: { antialias: context.live?.events.has_height },
      fadeDuration: 0,
      maxZoom: 20,
    });
    life.addEventListener("abort", () => map.remove());
    map.addControl(new NavigationControl({ visualizePitch: true }));
    map.addControl(new ScaleControl(), "bottom-right");
    if (overview.tiles_credit)
      element.append(h("small", { class: "credit" }, overview.tiles_credit));

    const stage = new Stage(map, element);
    const [x = NaN, y = NaN, zoom = NaN, pitch = 0, bearing = 0] =
      address.get("at")?.split(",").map(Number) ?? [];
    if (Math.abs(y) <= 90 && Number.isFinite(x + zoom + pitch + bearing))
      map.jumpTo({ center: [x, y], zoom, pitch, bearing });
    else stage.fit(home ?? WORLD, false);
    map.on("moveend", () => {
      const { lng, lat } = map.getCenter();
      const angles = [map.getZoom(), map.getPitch(), map.getBearing()].map((each) =>
        Number(each.toFixed(2)),
      );
      if (!life.aborted) address.set({ at: [lng.toFixed(6), lat.toFixed(6), ...angles].join() });
    });
    await map.once("style.load");
    life.throwIfAborted();
    drawLayers(stage, overview, life);
    return stage;
  }

  fit([west, south, east, north]: Box, animate = true): void {
    const bounds: Box = [
      west,
      Math.max(south, -84),
      east < west ? east + 360 : east,
      Math.min(north, 84),
    ];
    const padding = Math.min(40, this.element.clientHeight / 8);
    this.map.fitBounds(bounds, { padding, maxZoom: 17, animate, duration: 500 });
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
  overlay(id: string, looks: Look[], reactions?: Reactions): Overlay {
    this.map.addSource(id, {
      type: "geojson",
      data: { type: "FeatureCollection", features: [] },
      tolerance: 0.2,
    });
    looks.forEach((look, index) => {
      const layer = { ...look, id: `${id}-${index}`, source: id } as LayerSpecification;
      const under = look.type === "fill" ? this.firstOutline : this.firstLabels;
      this.map.addLayer(layer, look.type === "symbol" ? undefined : under);
      if (look.type === "symbol") this.firstLabels ??= layer.id;
      if (look.type === "line") this.firstOutline ??= layer.id;
      if (reactions) this.reactions.set(layer.id, reactions);
    });
    const source = this.map.getSource(id) as GeoJSONSource;
    return { show: (features) => void source.setData({ type: "FeatureCollection", features }) };
  }

  say(...message: Child[]): void {
    this.notice.classList.remove("error");
    fill(this.notice, ...message);
  }

  complain(error: Error): void {
    this.say(error.message);
    this.notice.classList.add("error");
  }

  private find({ point }: MapMouseEvent) {
    const layers = [...this.reactions.keys()];
    const [top] =
      this.isDrawing || !layers.length ? [] : this.map.queryRenderedFeatures(point, { layers });
    const reactions = top && this.reactions.get(top.layer.id);
    return reactions && { reactions, properties: top.properties };
  }

  private point(event: MapMouseEvent): void {
    const found = this.find(event);
    const { x, y } = event.point;
    this.map.getCanvas().style.cursor = this.isDrawing
      ? "crosshair"
      : found?.reactions.choose
        ? "pointer"
        : "";
    fill(this.tip, ...(found?.reactions.describe?.(found.properties) ?? []));
    const left = Math.min(x + 14, this.element.clientWidth - this.tip.offsetWidth - 4);
    const top =
      y + 18 + this.tip.offsetHeight > this.element.clientHeight
        ? y - 8 - this.tip.offsetHeight
        : y + 14;
    this.tip.style.translate = `${left}px ${top}px`;
  }
}
