/** The parts of the STAC API that the page uses. docs/guides/catalog.md describes it. */
import type { Box } from "../api";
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
  bbox?: Box;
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

export const titleOf = ({ id, properties }: Item) => String(properties.title ?? id);

export function summaryOf({ collection, properties }: Item): string {
  const time = properties.datetime ?? properties.start_datetime;
  const cloud = properties["eo:cloud_cover"];
  return [
    time && formatTime(String(time), "day"),
    collection,
    typeof cloud === "number" && `${Math.round(cloud)}% cloud`,
  ]
    .filter(Boolean)
    .join(" · ");
}
