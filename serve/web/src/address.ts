/** A view's state lives in the URL's fragment, which no server or proxy sees: #coverage?kpi=rsrp */
import { useLayoutEffect, useState } from "preact/hooks";

/** An empty value removes its parameter. */
export type Changes = Record<string, string | number | undefined>;

/** Browsers refuse very long URLs. A longer value stays in memory, and the URL has its key. */
const LONGEST_VALUE = 30_000;
const KEY_PREFIX = "~large-";
const largeValues = new Map<string, string>();

function shortened(value: string): string {
  if (value.length <= LONGEST_VALUE) return value;
  const key = `${KEY_PREFIX}${Math.random().toString(36).slice(2)}`;
  largeValues.set(key, value);
  return key;
}

export class Address {
  private constructor(
    readonly view: string,
    private readonly parameters: URLSearchParams,
  ) {}

  static parse(hash: string): Address {
    const [view = "", ...rest] = hash.slice(1).split("?");
    return new Address(view, new URLSearchParams(rest.join("?")));
  }

  /** A short text that changes whenever the value does. */
  key(name: string): string | undefined {
    return this.parameters.get(name) || undefined;
  }

  get(name: string): string | undefined {
    const key = this.key(name);
    return key?.startsWith(KEY_PREFIX) ? largeValues.get(key) : key;
  }

  /** Whether the value is in memory only, or was so in the tab that the link came from. */
  isLarge(name: string): boolean {
    return this.key(name)?.startsWith(KEY_PREFIX) ?? false;
  }

  /** The value if it is among `choices`, or else the first of them. */
  choice<Choice extends string>(name: string, choices: readonly Choice[]): Choice {
    return (choices.find((choice) => choice === this.get(name)) ?? choices[0] ?? "") as Choice;
  }

  number(name: string): number | undefined {
    const value = Number.parseFloat(this.get(name) ?? "");
    return Number.isFinite(value) ? value : undefined;
  }

  /** Anyone can edit a link, so the caller checks what it gets. */
  json(name: string): unknown {
    try {
      return JSON.parse(this.get(name) ?? "");
    } catch {
      return undefined;
    }
  }

  with(changes: Changes): Address {
    const parameters = new URLSearchParams(this.parameters);
    for (const [name, value = ""] of Object.entries(changes)) {
      if (value === "") parameters.delete(name);
      else if (String(value) !== this.get(name)) parameters.set(name, shortened(String(value)));
    }
    return new Address(this.view, parameters);
  }

  toString(): string {
    return `#${this.view}?${this.parameters}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
  }
}

/** The latest address of each view that has been opened, in step with the browser's history. */
export class Router {
  readonly addresses = new Map<string, Address>();
  shown = "";
  private knownHash = "";
  onChange = (): void => {};

  constructor(
    private readonly views: string[],
    private readonly firstView: string,
  ) {
    this.read();
  }

  read = (): void => {
    this.knownHash = location.hash;
    const given = Address.parse(location.hash);
    const address = this.views.includes(given.view) ? given : Address.parse(`#${this.firstView}`);
    this.addresses.set(address.view, address);
    this.shown = address.view;
    this.onChange();
  };

  go(view: string, changes: Changes, how: "pushState" | "replaceState"): void {
    // The event for a link or for Back comes late, and a write before it would undo that step.
    if (location.hash !== this.knownHash) {
      this.read();
      return;
    }
    const old = this.addresses.get(view);
    const address = old?.with(changes);
    if (!address || String(address) === String(old)) return;
    this.addresses.set(view, address);
    if (view === this.shown) history[how](null, "", String(address));
    this.knownHash = location.hash;
    this.onChange();
  }
}

export function useRouter(views: string[], firstView: string): Router {
  const [router] = useState(() => new Router(views, firstView));
  const [, setChangeCount] = useState(0);
  useLayoutEffect(() => {
    router.onChange = () => setChangeCount((count) => count + 1);
    addEventListener("hashchange", router.read);
    return () => removeEventListener("hashchange", router.read);
  }, [router]);
  return router;
}
