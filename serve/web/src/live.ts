import { useEffect, useState } from "preact/hooks";
import { ask, asRefusal, type Events, type Refusal, withQuery } from "./api";
import { pause } from "./hooks";

/** The server holds the request for 20 seconds if nothing is committed. */
const TIMEOUT_SECONDS = 25;

/** Follows the table's commits. `error` is set while it cannot. */
export function useCommits(first: Events | null): { events: Events | null; error?: Refusal } {
  const [state, setState] = useState<{ events: Events | null; error?: Refusal }>({ events: first });
  useEffect(() => {
    const life = new AbortController();
    const options = { signal: life.signal, timeoutSeconds: TIMEOUT_SECONDS };
    const follow = async (version?: number) => {
      while (!life.signal.aborted) {
        try {
          const events = await ask<Events>(withQuery("/api/events", { version }), options);
          version = events.version;
          setState({ events });
        } catch (error) {
          version = undefined;
          setState(({ events }) => ({ events, error: asRefusal(error) }));
        }
        await pause(version === undefined ? 2000 : 100);
      }
    };
    if (first) void follow(first.version);
    return () => life.abort();
  }, [first]);
  return state;
}
