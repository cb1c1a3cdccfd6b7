import { type Box, Refusal } from "../api";

export type Feature = GeoJSON.Feature<GeoJSON.Geometry, Record<string, unknown>>;

export const feature = (geometry: GeoJSON.Geometry, properties = {}): Feature => ({
  type: "Feature",
  geometry,
  properties,
});

export const point = (longitude: number, latitude: number): GeoJSON.Point => ({
  type: "Point",
  coordinates: [longitude, latitude],
});

export function rectangle([west, south, east, north]: Box): GeoJSON.Polygon {
  const right = east < west ? east + 360 : east;
  const ring = [
    [west, south],
    [right, south],
    [right, north],
    [west, north],
    [west, south],
  ];
  return { type: "Polygon", coordinates: [ring] };
}

export const wrapLongitude = (longitude: number) =>
  Math.abs(longitude) <= 180 ? longitude : longitude - 360 * Math.round(longitude / 360);

function numbersOf(geometry: GeoJSON.Geometry): number[][] {
  if (geometry.type === "GeometryCollection") return geometry.geometries.flatMap(numbersOf);
  const positions = (nested: unknown[]): number[][] =>
    typeof nested[0] === "number"
      ? [nested as number[]]
      : (nested as unknown[][]).flatMap(positions);
  return positions(geometry.coordinates);
}

/** The narrower of the boxes that go round the globe from Greenwich and from the antimeridian. */
export function boundsOf(geometries: GeoJSON.Geometry[]): Box | undefined {
  const positions = geometries.flatMap(numbersOf);
  const around = (shift: number) =>
    positions.reduce<Box>(
      ([west, south, east, north], [x = 0, y = 0]) => {
        const shifted = x < 0 ? x + shift : x;
        return [
          Math.min(west, shifted),
          Math.min(south, y),
          Math.max(east, shifted),
          Math.max(north, y),
        ];
      },
      [Infinity, Infinity, -Infinity, -Infinity],
    );
  const [plain, across] = [around(0), around(360)];
  if (positions.length === 0) return undefined;
  return plain[2] - plain[0] > 180 && across[2] - across[0] < 90 ? across : plain;
}

/** How many arrays enclose a position, by the type of its geometry. */
const NESTING = new Map([
  ["Point", 0],
  ["MultiPoint", 1],
  ["LineString", 1],
  ["MultiLineString", 2],
  ["Polygon", 2],
  ["MultiPolygon", 3],
]);

function isNested(coordinates: unknown, depth: number): boolean {
  if (!Array.isArray(coordinates)) return false;
  if (depth === 0) return coordinates.length >= 2 && coordinates.every(Number.isFinite);
  return coordinates.every((each) => isNested(each, depth - 1));
}

function partsOf(json: unknown): GeoJSON.Geometry[] {
  const { type, features, geometry, geometries, coordinates } = Object(json);
  const members = type === "Feature" ? [geometry] : (features ?? geometries);
  if (Array.isArray(members)) return members.filter(Boolean).flatMap(partsOf);
  const depth = NESTING.get(type);
  if (depth === undefined || !isNested(coordinates, depth)) throw new Refusal("it is not GeoJSON");
  return [{ type, coordinates }];
}

/** All the shapes of a GeoJSON document, as one. Anything else is a Refusal. */
export function geometryOf(json: unknown): GeoJSON.Geometry {
  const [first, ...others] = partsOf(json);
  if (!first) throw new Refusal("it holds no shapes");
  return others.length ? { type: "GeometryCollection", geometries: [first, ...others] } : first;
}

/** The shape in a link's parameter, if it holds one. */
export function linkedShape(json: unknown): GeoJSON.Geometry | undefined {
  try {
    return geometryOf(json);
  } catch {
    return undefined;
  }
}

export const hasPolygon = (shape: GeoJSON.Geometry): boolean =>
  partsOf(shape).some(({ type }) => type.endsWith("Polygon"));
