/** The pages of a search that the user has asked for, kept up to date. */
import { useRef, useState } from "preact/hooks";
import { ask, type Refusal } from "../api";
import { useAnswer } from "../hooks";
import { useRevision } from "./revision";
import type { Search } from "./search";
import { type Item, itemPath, type Page } from "./stac";

const PAGE_SIZE = 25;

/** How far a list may grow to keep its last record, when new ones arrive ahead of that. */
const MOST_GROWTH = 200;

interface List {
  items: Item[];
  /** The body of the request for the page after them. */
  next?: object;
}

/** Adds pages to `list` for as long as there are any, and `missing` asks for some records. */
async function extend(
  list: List,
  missing: (items: Item[]) => number,
  signal: AbortSignal,
): Promise<List> {
  const limit = missing(list.items);
  if (!list.next || limit <= 0) return list;
  const page = await ask<Page>("/stac/search", { body: { ...list.next, limit }, signal });
  // A record that is revised between two pages may come on both.
  const items = new Map([...list.items, ...page.features].map((item) => [itemPath(item), item]));
  const next = page.links.find(({ rel }) => rel === "next")?.body;
  return extend({ items: [...items.values()], next }, missing, signal);
}

/** What one search has loaded. */
class Pager {
  list?: List;
  private revision?: number;
  /** The length of the list, and its last record, when the user last asked for a page. */
  private extent: { length: number; last?: string } = { length: 0 };
  wantedLength = PAGE_SIZE;

  constructor(
    readonly key: string,
    private readonly body: object,
  ) {}

  async load(revision: number | undefined, signal: AbortSignal): Promise<List> {
    const { wantedLength, extent } = this;
    const missing = (items: Item[]) => {
      if (items.length < wantedLength) return wantedLength - items.length;
      const hasLast = !extent.last || items.some((item) => itemPath(item) === extent.last);
      return hasLast || items.length >= wantedLength + MOST_GROWTH ? 0 : PAGE_SIZE;
    };
    const start = this.revision === revision ? this.list : undefined;
    const list = await extend(start ?? { items: [], next: this.body }, missing, signal);
    const last = list.items.at(-1);
    if (extent.length !== wantedLength)
      this.extent = { length: wantedLength, last: last && itemPath(last) };
    [this.list, this.revision] = [list, revision];
    return list;
  }
}

export interface Results {
  /** While `isBusy`, these are still those of the search before. */
  items?: Item[];
  error?: Refusal;
  isBusy: boolean;
  /** Undefined at the end of the list. */
  showMore?(): void;
}

export function useResults({ body, sortby }: Search): Results {
  const revision = useRevision().value;
  const key = JSON.stringify([body, sortby]);
  const held = useRef<Pager | undefined>(undefined);
  if (held.current?.key !== key) held.current = new Pager(key, { ...body, sortby });
  const pager = held.current;
  const [clicks, setClicks] = useState(0);
  const { value, error, isBusy } = useAnswer(
    key,
    (signal) => pager.load(revision, signal),
    `${revision} ${clicks}`,
  );

  // The pages that came before an error are still right.
  const list = value ?? pager.list;
  const showMore = () => {
    pager.wantedLength = (list?.items.length ?? 0) + PAGE_SIZE;
    setClicks(clicks + 1);
  };
  return {
    items: list?.items,
    error,
    isBusy,
    showMore: list?.next && !isBusy ? showMore : undefined,
  };
}
