/** The shape that the user draws, or drops on the map as a file. */
import type { ExpressionSpecification, MapMouseEvent } from "maplibre-gl";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Refusal } from "../api";
import { useAction, useLatest } from "../hooks";
import { Notice, Overlay, useStage } from "./pane";
import { boundsOf, densified, feature, geometryOf, point } from "./shapes";
import { type Look, type Stage, unsubscriber } from "./stage";

const INK = "#5b35b5";
const METRES_PER_PIXEL_AT_ZOOM_0 = 78_271.5;
const MAX_FILE_BYTES = 15e6;

const BAND: ExpressionSpecification = [
  "interpolate",
  ["exponential", 2],
  ["zoom"],
  0,
  ["get", "band"],
  20,
  ["*", ["get", "band"], 2 ** 20],
];
const ROUND = { "line-cap": "round", "line-join": "round" } as const;
const LOOKS: Look[] = [
  {
    type: "fill",
    filter: ["==", ["geometry-type"], "Polygon"],
    paint: { "fill-color": INK, "fill-opacity": 0.08 },
  },
  {
    type: "line",
    layout: ROUND,
    paint: { "line-color": INK, "line-opacity": 0.12, "line-width": BAND },
  },
  { type: "line", layout: ROUND, paint: { "line-color": INK, "line-width": 2 } },
  {
    type: "circle",
    filter: ["==", ["geometry-type"], "Point"],
    paint: {
      "circle-radius": 3.5,
      "circle-color": "#fff",
      "circle-stroke-color": INK,
      "circle-stroke-width": 2,
    },
  },
];

type Tool = "Polygon" | "LineString";
type Corner = [number, number];

export interface Sketch {
  tool?: Tool;
  error?: Refusal;
  /** Starts to draw, or with no tool, stops. */
  draw(tool?: Tool): void;
  read(file?: File): void;
  onShape(shape: GeoJSON.Geometry): void;
}

async function shapeIn(file: File): Promise<GeoJSON.Geometry> {
  try {
    if (file.size > MAX_FILE_BYTES) throw new Refusal(`it is over ${MAX_FILE_BYTES / 1e6} MB`);
    const shape = geometryOf(JSON.parse(await file.text()));
    const bounds = boundsOf([shape]);
    if (!bounds || bounds[1] < -90 || bounds[3] > 90)
      throw new Refusal("its positions are not longitude and latitude in degrees");
    return shape;
  } catch (error) {
    throw new Refusal(
      `Cannot use ${file.name}: ${error instanceof Refusal ? error.message : "it is not GeoJSON"}.`,
    );
  }
}

/** What the buttons in a view's panel share with the SketchOverlay on its map. */
export function useSketch(stage: Stage | undefined, onShape: Sketch["onShape"]): Sketch {
  const [tool, setTool] = useState<Tool>();
  const reading = useAction();
  const draw = (tool?: Tool) => {
    reading.stop();
    setTool(tool);
    // On a phone the buttons lie below the map.
    if (tool) stage?.map.getContainer().scrollIntoView({ block: "nearest" });
  };
  const read = (file?: File) =>
    file &&
    reading.run(async () => {
      const shape = await shapeIn(file);
      const bounds = boundsOf([shape]);
      onShape(shape);
      if (bounds) stage?.fit(bounds);
    });
  return { tool, error: reading.error, draw, read, onShape };
}

export function FileButton({ sketch }: { sketch: Sketch }): VNode {
  const picker = useRef<HTMLInputElement>(null);
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    sketch.read(currentTarget.files?.[0]);
    currentTarget.value = "";
  };
  return (
    <>
      <button type="button" onClick={() => picker.current?.click()}>
        GeoJSON…
      </button>
      <input type="file" accept=".geojson,.json" hidden ref={picker} onChange={onChange} />
    </>
  );
}

/** The map repeats east and west. A shape moves to the first copy whole, and so keeps its form. */
function shapeOf(tool: Tool, corners: Corner[]): GeoJSON.Geometry {
  const longitudes = corners.map(([x]) => x);
  // The server takes longitudes up to 360, so a shape that would end past that goes a turn further.
  const turns = Math.max(
    Math.floor((Math.min(...longitudes) + 180) / 360),
    Math.ceil(Math.max(...longitudes) / 360) - 1,
  );
  const points = corners.map(([x, y]) => [
    Number((x - 360 * turns).toFixed(6)),
    Number(y.toFixed(6)),
  ]);
  return tool === "Polygon" && points.length > 2
    ? { type: "Polygon", coordinates: [[...points, ...points.slice(0, 1)]] }
    : { type: "LineString", coordinates: points };
}

function Drawing({ sketch, tool }: { sketch: Sketch; tool: Tool }): VNode {
  const stage = useStage();
  const [corners, setCorners] = useState<Corner[]>([]);
  const canFinish = corners.length >= (tool === "Polygon" ? 3 : 2);
  const cancel = () => sketch.draw();
  const finish = (event: { preventDefault(): void }) => {
    event.preventDefault();
    if (!canFinish) return;
    sketch.draw();
    sketch.onShape(shapeOf(tool, corners));
  };
  const latest = useLatest({ corners, cancel, finish });

  useLayoutEffect(() => {
    const preview = ({ lngLat }: MapMouseEvent) => {
      const all = [...latest.current.corners, lngLat.toArray()];
      stage.show(
        "drawing",
        [densified(shapeOf(tool, all)), ...all.map((each) => point(...each))].map((each) =>
          feature(each, { band: 0 }),
        ),
      );
    };
    const add = (event: MapMouseEvent) => {
      const last = latest.current.corners.at(-1);
      // A double click is two clicks first.
      if (!last || stage.map.project(last).dist(event.point) > 4)
        setCorners((old) => [...old, event.lngLat.toArray()]);
      preview(event);
    };
    const onKey = (event: KeyboardEvent) => {
      if (event.key === "Enter") latest.current.finish(event);
      if (event.key === "Escape") latest.current.cancel();
    };
    const unsubscribe = unsubscriber(
      stage.map.on("click", add),
      stage.map.on("mousemove", preview),
      stage.map.on("dblclick", (event) => latest.current.finish(event)),
    );
    addEventListener("keydown", onKey);
    stage.isDrawing = true;
    return () => {
      unsubscribe();
      removeEventListener("keydown", onKey);
      stage.isDrawing = false;
      stage.show("drawing", []);
    };
  }, [stage, tool, latest]);

  return (
    <Notice>
      Click the map to add points.{" "}
      <button type="button" class="quiet" disabled={!canFinish} onClick={finish}>
        Finish
      </button>
      <button type="button" class="quiet" onClick={cancel}>
        Cancel
      </button>
    </Notice>
  );
}

interface OverlayProps {
  sketch: Sketch;
  shape?: GeoJSON.Geometry;
  bufferMetres?: number;
}

export function SketchOverlay({ sketch, shape, bufferMetres = 0 }: OverlayProps): VNode {
  const stage = useStage();
  const latest = useLatest(sketch);
  useLayoutEffect(() => {
    const life = new AbortController();
    const target = stage.map.getContainer().parentElement;
    const onDrop = (event: DragEvent) => {
      event.preventDefault();
      latest.current.read(event.dataTransfer?.files[0]);
    };
    target?.addEventListener("dragover", (event) => event.preventDefault(), {
      signal: life.signal,
    });
    target?.addEventListener("drop", onDrop, { signal: life.signal });
    return () => life.abort();
  }, [stage, latest]);

  const features = useMemo(() => {
    if (!shape) return undefined;
    const [, south = 0, , north = 0] = boundsOf([shape]) ?? [];
    const squeeze = Math.cos(((south + north) / 360) * Math.PI);
    return [
      feature(densified(shape), {
        band: (2 * Math.max(bufferMetres, 0)) / METRES_PER_PIXEL_AT_ZOOM_0 / squeeze,
      }),
    ];
  }, [shape, bufferMetres]);
  return (
    <>
      <Overlay id="sketch" looks={LOOKS} features={sketch.tool ? undefined : features} />
      <Overlay id="drawing" looks={LOOKS} />
      {sketch.tool && <Drawing key={sketch.tool} sketch={sketch} tool={sketch.tool} />}
      {sketch.error && <Notice isError>{sketch.error.message}</Notice>}
    </>
  );
}
