/** What the user has selected on the map: a shape, a layer's feature, or a radio cell. */
import { useMemo } from "preact/hooks";
import type { Refusal } from "../api";
import { type Region, useRegion } from "../map/layers";
import { hasPolygon, linkedShape } from "../map/shapes";
import { useView } from "../view";
import { type Scope, scopeOf } from "./question";

/** A line or a point has no events without one. */
const ROAD_BUFFER_METRES = 100;

/** The buffer is not among these: one that the user has set holds for the next shape too. */
export const NO_SELECTION = { area: "", name: "", region: "", cell: "" };

export interface Selection {
  name: string;
  scope: Scope;
  shape?: GeoJSON.Geometry;
  bufferMetres?: number;
  region?: Region;
  cell?: string;
  error?: Refusal;
}

export function useSelection(): Selection | undefined {
  const { address } = useView();
  const [region, cell, areaKey] = ["region", "cell", "area"].map((name) => address.key(name));
  const found = useRegion(region);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key stands for the area
  const area = useMemo(() => {
    const shape = linkedShape(address.json("area"));
    return shape && { shape, usualBuffer: hasPolygon(shape) ? 0 : ROAD_BUFFER_METRES };
  }, [areaKey]);

  if (cell) return { name: `Cell ${cell}`, scope: scopeOf({ cell }), cell };
  const buffer = address.number("buffer") ?? (region ? 0 : area?.usualBuffer);
  if (region)
    return {
      name: found.value?.name ?? region,
      scope: scopeOf({ region, buffer }),
      shape: found.value?.outline,
      bufferMetres: buffer,
      region: found.value,
      error: found.error,
    };
  return (
    area && {
      name: address.get("name") ?? (area.usualBuffer ? "Road" : "Area"),
      scope: { key: [areaKey, buffer], body: { area: area.shape, buffer } },
      shape: area.shape,
      bufferMetres: buffer,
    }
  );
}
