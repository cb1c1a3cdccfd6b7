/** What every view is given, and the layout that the views share. */
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Address, Changes } from "./address";
import type { Events, Overview } from "./api";
import type { Answer } from "./hooks";
import type { Report } from "./pipeline/report";

/** A view that is not shown keeps the last that it was given, and so asks the server nothing. */
export interface View {
  overview: Overview;
  events: Events | null;
  report: Answer<Report>;
  /** Moves on every few seconds. */
  now: number;
  address: Address;
  /** Takes a step, which the browser's Back button undoes. */
  go(changes: Changes): void;
  /** Changes the address without taking a step. */
  amend(changes: Changes): void;
}

export const ViewContext = createContext<View | undefined>(undefined);

export const useView = (): View => useContext(ViewContext) as View;

interface Parts {
  panel: ComponentChildren;
  maps: ComponentChildren;
  dock: ComponentChildren;
}

/** A panel at the side, one map or two, and a dock under them. */
export function Workspace({ panel, maps, dock }: Parts): VNode {
  return (
    <div class="workspace">
      <aside class="panel">{panel}</aside>
      <div class="maps">{maps}</div>
      <section class="dock">{dock}</section>
    </div>
  );
}
