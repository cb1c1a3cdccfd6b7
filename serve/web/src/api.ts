/** Requests to the server. */

export type Box = [west: number, south: number, east: number, north: number];
export type Id = string | number;

export interface Events {
  version: number;
  rows: number;
  kpis: string[];
  columns: { name: string; is_number: boolean }[];
  has_cells: boolean;
  has_height: boolean;
  first: string | null;
  last: string | null;
  /** Set if a few events lie far in time from all the others. */
  bulk: { from: string; to: string } | null;
  bbox: Box | null;
  /** How many pages follow the table, this one included. */
  viewers?: number;
}

export interface GridRollup {
  rollup: string;
  grid: string | null;
  kpis: Record<string, "mean" | "power_mean">;
}

export interface Overview {
  user: string;
  is_admin: boolean;
  events: Events | null;
  has_catalog: boolean;
  layers: string[];
  grids: GridRollup[];
  query_seconds: number;
  tiles: string | null;
  tiles_credit: string | null;
}

/** An error whose message is written for the user. `status` is HTTP's, or 0 for no answer. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }

  get isTransient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const PAGE_FAULT =
  "The page has a fault and cannot show this. The browser's console has more.";

/** Any other error is a fault in the page, and its message would mean nothing to the user. */
export function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  console.error(error);
  return new Refusal(PAGE_FAULT);
}

/** It lasts as long as the tab, and being no cookie, goes nowhere by itself. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value: string) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** The window gets this event when the server refuses the token. */
export const UNAUTHORIZED = "unauthorized";

export interface Options {
  body?: unknown;
  method?: string;
  signal?: AbortSignal;
  /** How long to wait for the reply to begin. */
  timeoutSeconds?: number;
}

const USUAL_TIMEOUT_SECONDS = 30;

/** A query may wait ten seconds for its turn before its own time starts. */
export const queryTimeoutSeconds = (overview: Overview): number => overview.query_seconds + 15;

/** A header holds bytes, and the browser throws on any letter past Latin-1. */
const asBytes = (text: string): string => String.fromCharCode(...new TextEncoder().encode(text));

async function refusalOf(response: Response): Promise<Refusal> {
  const { description } = (await response.json().catch(() => undefined)) ?? {};
  return new Refusal(
    description ?? `The server answered HTTP ${response.status}.`,
    response.status,
  );
}

/** A large reply on a slow line may take any time, as long as it never stalls for a time-out. */
export async function send(path: string, options: Options = {}): Promise<Blob> {
  const { body, signal, method = body === undefined ? "GET" : "POST" } = options;
  const { timeoutSeconds = USUAL_TIMEOUT_SECONDS } = options;
  const headers = new Headers(body === undefined ? {} : { "Content-Type": "application/json" });
  const secret = token.get();
  if (secret) headers.set("Authorization", `Bearer ${asBytes(secret)}`);

  const timeout = new AbortController();
  let timer: number | undefined;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => timeout.abort(), 1000 * timeoutSeconds);
  };
  const watch = new TransformStream({
    transform: (chunk, output) => {
      restartTimer();
      output.enqueue(chunk);
    },
  });
  try {
    restartTimer();
    const response = await fetch(path, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.any([timeout.signal, ...(signal ? [signal] : [])]),
    });
    if (response.status === 401) dispatchEvent(new Event(UNAUTHORIZED));
    if (!response.ok) throw await refusalOf(response);
    return await new Response(response.body?.pipeThrough(watch), {
      headers: response.headers,
    }).blob();
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal("The server does not answer.", 0);
  } finally {
    clearTimeout(timer);
  }
}

/** An id of more than 53 bits would lose digits as a number. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isTooLong = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isTooLong && /^-?\d+$/.test(context?.source ?? "") ? context?.source : value;
}

export async function ask<Reply>(path: string, options: Options = {}): Promise<Reply> {
  const text = await (await send(path, options)).text();
  return JSON.parse(text, /[:,[]-?\d{16}/.test(text) ? keepDigits : undefined);
}

export function withQuery(path: string, parameters: Record<string, unknown>): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}
