/** The user's own query: running it, mapping it and downloading it, one at a time. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ask, type Options, type Overview, queryTimeoutSeconds, send } from "../api";
import { type Action, useAction, useLatest } from "../hooks";
import { boundsOf, type Feature } from "../map/shapes";
import type { Stage } from "../map/stage";
import { save } from "../ui/download";
import { useView } from "../view";

export interface Rows {
  columns: string[];
  rows: unknown[][];
}

export interface Result extends Rows {
  milliseconds: number;
}

export interface Mapped {
  columns: string[];
  features: Feature[];
}

export interface Query extends Omit<Action, "run"> {
  result?: Result;
  mapped?: Mapped;
  run(sql: string, isOnMap: boolean): void;
  hideFromMap(): void;
  download(sql: string, format: string): void;
}

const optionsFor = (
  overview: Overview,
  sql: string,
  format: string,
  signal: AbortSignal,
): Options => ({
  body: { sql, format },
  signal,
  timeoutSeconds: queryTimeoutSeconds(overview),
});

export const askForRows = (overview: Overview, sql: string, signal: AbortSignal): Promise<Rows> =>
  ask("/api/query", optionsFor(overview, sql, "table", signal));

export function asText(value: unknown): string {
  if (typeof value === "object") return JSON.stringify(value);
  // The last digits of a sum of doubles are noise.
  const isFraction = typeof value === "number" && !Number.isInteger(value) && Math.abs(value) < 1e6;
  return String(isFraction ? Number(value.toPrecision(12)) : value);
}

/** The address holds the last query that was run, so a link or the Back button runs it again. */
export function useQuery(stage?: Stage): Query {
  const { overview, address, go } = useView();
  const action = useAction();
  const [result, setResult] = useState<Result>();
  const [mapped, setMapped] = useState<Mapped>();
  const [sql, isOnMap] = [address.get("sql"), address.get("mapped") !== undefined];
  const last = useRef<{ sql?: string; isOnMap: boolean }>({ isOnMap: false });

  const execute = (sql: string, isOnMap: boolean, movesMap: boolean) => {
    last.current = { sql, isOnMap };
    setResult(undefined);
    setMapped(undefined);
    action.run(async (signal) => {
      const start = performance.now();
      const rows = await askForRows(overview, sql, signal);
      setResult({ ...rows, milliseconds: performance.now() - start });
      if (!isOnMap) return;
      const reply = await ask<Pick<Mapped, "features">>(
        "/api/query",
        optionsFor(overview, sql, "geojson", signal),
      );
      const features = reply.features.filter(({ geometry }) => geometry);
      const bounds = boundsOf(features.map(({ geometry }) => geometry));
      setMapped({ columns: rows.columns, features });
      if (bounds && movesMap) stage?.fit(bounds);
    });
  };
  const follow = useLatest(() => {
    const isSame = sql === last.current.sql;
    if (sql && (!isSame || (isOnMap && !last.current.isOnMap))) return execute(sql, isOnMap, false);
    if (!isSame) {
      action.stop();
      setResult(undefined);
    }
    if (!isOnMap) setMapped(undefined);
    last.current = { sql, isOnMap };
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: `follow` reads both
  useLayoutEffect(() => follow.current(), [sql, isOnMap]);

  return {
    ...action,
    result,
    mapped: isOnMap ? mapped : undefined,
    run: (text, toMap) => {
      execute(text, toMap, text !== sql || !isOnMap);
      go({ sql: text, mapped: toMap ? 1 : "" });
    },
    hideFromMap: () => go({ mapped: "" }),
    download: (text, format) =>
      action.run(async (signal) =>
        save(
          await send("/api/query", optionsFor(overview, text, format, signal)),
          `geosluice.${format}`,
        ),
      ),
  };
}
