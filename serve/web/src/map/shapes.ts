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

/** Each ring, line and lone point. */
function pathsOf(geometry: GeoJSON.Geometry): GeoJSON.Position[][] {
  switch (geometry.type) {
    case "GeometryCollection":
      return geometry.geometries.flatMap(pathsOf);
    case "Point":
      return [[geometry.coordinates]];
    case "MultiPoint":
      return geometry.coordinates.map((position) => [position]);
    case "LineString":
      return [geometry.coordinates];
    case "MultiPolygon":
      return geometry.coordinates.flat();
    default:
      return geometry.coordinates;
  }
}

/**
 * The narrower of the boxes that go round the globe from Greenwich and from the antimeridian. A
 * path is shifted whole, or a ring from -180 to 180 would have no width.
 */
export function boundsOf(geometries: GeoJSON.Geometry[]): Box | undefined {
  const paths = geometries.flatMap(pathsOf).filter((path) => path.length > 0);
  const around = (shift: number) =>
    paths
      .flatMap((path) =>
        path.every(([x = 0]) => x < 0) ? path.map(([x = 0, y = 0]) => [x + shift, y]) : path,
      )
      .reduce<Box>(
        ([west, south, east, north], [x = 0, y = 0]) => [
          Math.min(west, x),
          Math.min(south, y),
          Math.max(east, x),
          Math.max(north, y),
        ],
        [Infinity, Infinity, -Infinity, -Infinity],
      );
  const [plain, across] = [around(0), around(360)];
  if (paths.length === 0) return undefined;
  return plain[2] - plain[0] > 180 && across[2] - across[0] < 180 ? across : plain;
}

/** Cuts each slanting edge into parts of at most one degree of latitude. */
const densifiedPath = (path: GeoJSON.Position[]): GeoJSON.Position[] =>
  path.flatMap(([x = 0, y = 0], i) => {
    const [nextX = x, nextY = y] = path[i + 1] ?? [];
    const length = nextX === x ? 1 : Math.min(Math.ceil(Math.abs(nextY - y)), 180) || 1;
    return Array.from({ length }, (_, part) => [
      x + ((nextX - x) * part) / length,
      y + ((nextY - y) * part) / length,
    ]);
  });

/** For drawing. An edge is straight in longitude and latitude, and so a curve in Web Mercator. */
export function densified(shape: GeoJSON.Geometry): GeoJSON.Geometry {
  switch (shape.type) {
    case "GeometryCollection":
      return { ...shape, geometries: shape.geometries.map(densified) };
    case "LineString":
      return { ...shape, coordinates: densifiedPath(shape.coordinates) };
    case "MultiLineString":
    case "Polygon":
      return { ...shape, coordinates: shape.coordinates.map(densifiedPath) };
    case "MultiPolygon":
      return { ...shape, coordinates: shape.coordinates.map((rings) => rings.map(densifiedPath)) };
    default:
      return shape;
  }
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
