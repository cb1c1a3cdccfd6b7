/** The hooks through which the view follows the catalog's changes, and makes its own. */
import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { ask, type Options, type Refusal, send } from "../api";
import { type Answer, useAction, useAnswer } from "../hooks";
import { useView } from "../view";
import type { Grant } from "./stac";

export interface Revision extends Answer<number> {
  /** Asks now, and does not wait for the next poll. */
  refresh(): void;
}

export const RevisionContext = createContext<Revision | undefined>(undefined);

export const useRevision = (): Revision => useContext(RevisionContext) as Revision;

export function usePolledRevision(): Revision {
  const { now } = useView();
  const [refreshes, setRefreshes] = useState(0);
  const answer = useAnswer(
    true,
    async (signal) => (await ask<{ revision: number }>("/stac/revision", { signal })).revision,
    `${now} ${refreshes}`,
  );
  return { ...answer, refresh: () => setRefreshes((count) => count + 1) };
}

/** The reply from `path`, which is asked for again whenever the catalog changes. */
export function useCatalog<Reply>(path?: string | false, body?: object): Answer<Reply> {
  return useAnswer(
    path && [path, body],
    (signal) => ask<Reply>(path as string, { body, signal }),
    useRevision().value,
  );
}

export const useGrants = (): Answer<{ grants: Grant[] }> => useCatalog("/stac/grants");

interface Change {
  make(path: string, options: Options): void;
  error?: Refusal;
  isBusy: boolean;
}

/** A request that changes the catalog. Its effect shows as soon as it is made. */
export function useChange(): Change {
  const { refresh } = useRevision();
  const { run, error, isBusy } = useAction();
  return { make: (path, options) => run(() => send(path, options).then(refresh)), error, isBusy };
}
