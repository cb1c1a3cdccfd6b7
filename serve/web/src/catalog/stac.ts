/** The parts of the STAC API that the page uses. docs/guides/catalog.md describes it. */
import { formatTime } from "../ui/format";

export interface Asset {
  href: string;
  title?: string;
  roles?: string[];
}

export interface Item {
  id: string;
  collection: string;
  geometry: GeoJSON.Geometry | null;
  properties: Record<string, unknown>;
  assets?: Record<string, Asset>;
}

export interface Page {
  features: Item[];
  links: { rel: string; body?: object }[];
}

export interface Collection {
  id: string;
  title?: string;
  description?: string;
}

export interface Queryable {
  title?: string;
  type?: string;
  format?: string;
}

export type Queryables = Record<string, Queryable>;

export interface Grant {
  user: string;
  collection: string;
  status: "requested" | "granted" | "denied";
  reason?: string;
  updated: string;
}

export const CLOUD_COVER = "eo:cloud_cover";

/** Each facet with its heading and the search parameter that filters by it. */
export const FACETS = [
  { name: "source", heading: "Source", parameter: "sources" },
  { name: "collection", heading: "Collection", parameter: "collections" },
  { name: "theme", heading: "Theme", parameter: "themes" },
  { name: "platform", heading: "Platform", parameter: "platforms" },
] as const;

export type Counts = { total: number } & Record<
  (typeof FACETS)[number]["name"] | "month",
  Record<string, number>
>;

export type Key = Pick<Item, "collection" | "id">;

export const collectionPath = (id: string) => `/stac/collections/${encodeURIComponent(id)}`;

export const itemPath = ({ collection, id }: Key) =>
  `${collectionPath(collection)}/items/${encodeURIComponent(id)}`;

/** A publisher may put any JSON in a property. */
export function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export const titleOf = ({ id, properties }: Item): string => asText(properties.title || id);

/** Rounding up would show 9.96% as 10% in a search for under 10%. */
const truncated = new Intl.NumberFormat("en", { maximumFractionDigits: 1, roundingMode: "trunc" });

export function summaryOf({ collection, geometry, properties }: Item): string {
  const time = properties.datetime ?? properties.start_datetime;
  const cloud = properties[CLOUD_COVER];
  return [
    time && formatTime(String(time), "day"),
    typeof cloud === "number" && `${truncated.format(cloud)}% cloud`,
    !geometry && "no footprint",
    collection,
  ]
    .filter(Boolean)
    .join(" · ");
}
