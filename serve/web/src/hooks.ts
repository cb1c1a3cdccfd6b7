/** The hooks through which components wait for the server. */
import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { asRefusal, type Refusal } from "./api";

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Lets a listener that outlives a render see the newest `value`. */
export function useLatest<Value>(value: Value): { readonly current: Value } {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** The time, which moves on at that interval. */
export function useClock(intervalMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return now;
}

export interface Answer<Value> {
  /** While `isBusy`, this is still the answer to the question before. */
  value?: Value;
  error?: Refusal;
  isBusy: boolean;
}

const LONGEST_BACKOFF_MS = 8000;

/**
 * How many pages learn of each commit at the same moment. Each asks again at a random time within
 * SPREAD times as long as all their answers would take, so that a user who moves the map does not
 * queue behind them.
 */
export const Viewers = createContext(1);
const SPREAD = 4;

/**
 * Calls `load` for each new `question`, which is compared as JSON and is falsy for none. An answer
 * that is on its way is then dropped. A new `version` means that the data has changed: the answer
 * on its way is kept, since dropping a slow one at every commit would never show any. Transient
 * failures are retried.
 */
export function useAnswer<Value>(
  question: unknown,
  load: (signal: AbortSignal) => Promise<Value>,
  version?: unknown,
): Answer<Value> {
  const key = question ? JSON.stringify(question) : undefined;
  const [state, setState] = useState<{ key?: string; value?: Value; error?: Refusal }>({});
  const latest = useLatest({ load, version, viewers: useContext(Viewers) });
  const wake = useRef(() => {});

  useLayoutEffect(() => {
    if (key === undefined) return setState({});
    const life = new AbortController();
    // An equal answer keeps its identity, so that nothing is drawn again for it.
    const accept = (value: Value) =>
      setState((old) => {
        const isSame = old.key === key && JSON.stringify(old.value) === JSON.stringify(value);
        return { key, value: isSame ? old.value : value };
      });
    const attempt = async (): Promise<Refusal | undefined> => {
      try {
        const value = await latest.current.load(life.signal);
        if (!life.signal.aborted) accept(value);
      } catch (cause) {
        if (life.signal.aborted) return;
        const error = asRefusal(cause);
        setState((old) => ({
          key,
          error,
          value: old.key === key && error.isTransient ? old.value : undefined,
        }));
        return error;
      }
    };
    const follow = async () => {
      for (let failures = 0; !life.signal.aborted; ) {
        const [asked, start] = [latest.current.version, performance.now()];
        failures = (await attempt())?.isTransient ? failures + 1 : 0;
        const tookMs = performance.now() - start;
        // A slow question rests as long as it took, which leaves the server time for others.
        await pause(failures ? Math.min(500 * 2 ** failures, LONGEST_BACKOFF_MS) : tookMs);
        if (failures || life.signal.aborted) continue;
        if (latest.current.version === asked)
          await new Promise<void>((resolve) => {
            wake.current = resolve;
          });
        await pause(Math.random() * SPREAD * (latest.current.viewers - 1) * tookMs);
      }
    };
    void follow();
    return () => life.abort();
  }, [key, latest]);
  useLayoutEffect(() => {
    if (version !== undefined) wake.current();
  }, [version]);

  if (key === undefined) return { isBusy: false };
  const isBusy = state.key !== key;
  return { value: state.value, error: isBusy ? undefined : state.error, isBusy };
}

export interface Action {
  /** Stops the work before it, if that still runs. */
  run(work: (signal: AbortSignal) => Promise<unknown>): void;
  stop(): void;
  error?: Refusal;
  isBusy: boolean;
}

/** Work that the user starts, and that is never repeated unasked. */
export function useAction(): Action {
  const [state, setState] = useState<{ error?: Refusal; isBusy: boolean }>({ isBusy: false });
  const running = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => running.current?.abort(), []);
  const stop = () => {
    running.current?.abort();
    setState({ isBusy: false });
  };
  const run = (work: (signal: AbortSignal) => Promise<unknown>) => {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    setState({ isBusy: true });
    work(signal).then(
      () => signal.aborted || setState({ isBusy: false }),
      (cause) => signal.aborted || setState({ isBusy: false, error: asRefusal(cause) }),
    );
  };
  return { ...state, run, stop };
}
