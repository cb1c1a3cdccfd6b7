/** What the user asks of the events, as the address holds it, and the asking. */
import { ask, type Events, type Overview, queryTimeoutSeconds } from "../api";
import { type Answer, useAnswer } from "../hooks";
import { useView, type View } from "../view";
import { isId, type Measure, type Measured, STATISTICS } from "./measure";
import { Side } from "./slice";

export const COMPARISONS = {
  "": "Nothing",
  side: "A and B, side by side",
  difference: "B minus A",
};

export interface Question {
  events: Events;
  measure: Measure;
  /** The values that `by` can have. */
  groupings: string[];
  by: string;
  canHaveFloors: boolean;
  floors: boolean;
  comparison: keyof typeof COMPARISONS;
  sides: [Side] | [Side, Side];
}

const keysOf = <Table extends object>(table: Table) =>
  Object.keys(table) as (keyof Table & string)[];

/** The layer that a grouping stands for, if any. */
export const layerOf = (by: string): string | undefined =>
  by === "grid" || by === "cell" ? undefined : by.replace(/^layer:/, "");

export const groupingOf = (layer: string): string => (layer === "grid" ? "layer:grid" : layer);

function measureOf({ address }: View, { kpis }: Events): Measure {
  const likely = kpis.filter((name) => /^(rsrp|level|rssi|kpi)$/i.test(name));
  const kpi = address.choice("kpi", [...likely, ...kpis.filter((name) => !isId(name)), ...kpis]);
  return {
    kpi: kpi || undefined,
    statistic: kpi ? address.choice("statistic", keysOf(STATISTICS)) : "samples",
    threshold: address.number("threshold") ?? -105,
  };
}

/** For the parts of the Coverage view, which are shown only if there are events. */
export function useQuestion(): Question {
  const view = useView();
  const { address, overview, now } = view;
  const events = view.events as Events;
  const groupings = [
    "grid",
    ...(events.has_cells ? ["cell"] : []),
    ...overview.layers.map(groupingOf),
  ];
  const by = address.choice("by", groupings);
  const canHaveFloors = events.has_height && layerOf(by) !== undefined;
  const comparison = address.choice("compare", keysOf(COMPARISONS));
  return {
    events,
    measure: measureOf(view, events),
    groupings,
    by,
    canHaveFloors,
    floors: canHaveFloors && address.get("floors") !== undefined,
    comparison,
    sides: comparison
      ? [new Side("A", address, now), new Side("B", address, now)]
      : [new Side("", address, now)],
  };
}

export interface Reply<Row> {
  table: string;
  by_centres: boolean;
  rows: (Measured & Row)[];
}

type Route = "map" | "series" | "summary" | "values" | "problems";

export const askCoverage = <Result>(
  overview: Overview,
  route: Route,
  body: object,
  signal: AbortSignal,
): Promise<Result> =>
  ask(`/api/coverage/${route}`, { body, signal, timeoutSeconds: queryTimeoutSeconds(overview) });

/** Where a request looks. `key` stands for the body in comparisons, since an area can be large. */
export interface Scope {
  key: unknown;
  body: object;
}

export const scopeOf = (body: object): Scope => ({ key: body, body });

/** A reply for each side. `measure` is the one that they answer, which a new question outdates. */
export interface Replies<Result> {
  measure: Measure;
  sides: Result[];
}

/** Asks about `scope`, if there is one, for each side, and again after each commit. */
export function useCoverage<Result>(
  route: Route,
  scope: Scope | undefined | false,
): Answer<Replies<Result>> {
  const { overview } = useView();
  const { events, measure, sides } = useQuestion();
  const slices = sides.map(({ slice }) => slice);
  const load = async (signal: AbortSignal) => {
    const place = scope ? scope.body : {};
    const askFor = ({ filters, ...period }: Side["slice"]) => {
      const body = {
        ...measure,
        ...period,
        ...place,
        filters: [...filters, ...(Object(place).filters ?? [])],
      };
      return askCoverage<Result>(overview, route, body, signal);
    };
    return { measure, sides: await Promise.all(slices.map(askFor)) };
  };
  return useAnswer(scope && [measure, slices, scope.key], load, events.version);
}
