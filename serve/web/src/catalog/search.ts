/** The search that the address holds. A parameter that makes no sense counts as absent. */
import { useMemo } from "preact/hooks";
import type { Address, Changes } from "../address";
import { linkedShape } from "../map/shapes";
import { formatTime } from "../ui/format";
import { useView } from "../view";
import { allOf, type Condition, conditionAsCql, linkedConditions } from "./conditions";
import { CLOUD_COVER, FACETS } from "./stac";

export interface Search {
  q?: string;
  /** The first day and the last. */
  from?: string;
  to?: string;
  cloudUnder?: number;
  conditions: Condition[];
  area?: GeoJSON.Geometry;
  place?: { region: string; name: string };
  /** A property, after a minus sign for descending order. */
  sort?: string;
  /** As POST /stac/counts takes it. */
  body: object;
  /** What POST /stac/search takes besides. */
  sortby?: object[];
  isFiltered: boolean;
  /** Takes a step to another search. Unless that has an area or a place, the map follows it. */
  change(changes: Changes): void;
}

function dayIn(address: Address, name: string): string | undefined {
  const day = address.get(name);
  return day && formatTime(`${day}T00:00:00Z`, "day") === day ? day : undefined;
}

function placeIn(address: Address): Search["place"] {
  const { layer, id, name = id } = Object(address.json("place"));
  const isText = (value: unknown) => typeof value === "string" || typeof value === "number";
  return [layer, id, name].every(isText)
    ? { region: `${layer}:${id}`, name: String(name) }
    : undefined;
}

export function useSearch(): Search {
  const { address, go } = useView();
  const areaText = address.get("area");
  // biome-ignore lint/correctness/useExhaustiveDependencies: a large area is parsed once, not at each move of the map
  const area = useMemo(() => linkedShape(address.json("area")), [areaText]);
  const [q, sort, place] = [address.get("q"), address.get("sort"), placeIn(address)];
  const [from, to] = [dayIn(address, "from"), dayIn(address, "to")];
  const cloudUnder = address.number("cloud");
  const conditions = linkedConditions(address.json("filters"));

  const body = {
    q,
    intersects: area,
    regions: place && [place.region],
    datetime:
      (from ?? to) &&
      `${from ? `${from}T00:00:00Z` : ".."}/${to ? `${to}T23:59:59.999999Z` : ".."}`,
    filter: allOf([
      cloudUnder !== undefined && { op: "<", args: [{ property: CLOUD_COVER }, cloudUnder] },
      ...conditions.map(conditionAsCql),
    ]),
    ...Object.fromEntries(
      FACETS.map(({ name, parameter }) => [parameter, address.get(name) && [address.get(name)]]),
    ),
  };
  const sortby = sort
    ? [{ field: sort.replace(/^-/, ""), direction: sort.startsWith("-") ? "desc" : "asc" }]
    : undefined;
  const isFiltered = Object.values(body).some((value) => value !== undefined);

  const change = (changes: Changes) => {
    const next = address.with(changes);
    if (String(next) === String(address)) return;
    const isLocated = next.key("area") ?? next.key("place");
    go({ record: "", ...(!isLocated && { at: "" }), ...changes });
  };
  return {
    q,
    from,
    to,
    cloudUnder,
    conditions,
    area,
    place,
    sort,
    body,
    sortby,
    isFiltered,
    change,
  };
}

export const NO_FILTERS: Changes = Object.fromEntries(
  ["q", "from", "to", "cloud", "filters", "area", "place", ...FACETS.map(({ name }) => name)].map(
    (name) => [name, ""],
  ),
);
