import type { VNode } from "preact";
import { QuickLook } from "./quicklook";
import { type Item, itemPath, type Key, summaryOf, titleOf } from "./stac";

interface Props {
  items?: Item[];
  isBusy?: boolean;
  onOpen(key: Key): void;
}

/** A card keeps its element when the list changes, so the browser can keep it in its place. */
export function Cards({ items, isBusy, onOpen }: Props): VNode {
  return (
    <div class="cards" aria-busy={isBusy}>
      {items?.map((item) => (
        <button key={itemPath(item)} type="button" class="card" onClick={() => onOpen(item)}>
          <QuickLook item={item} />
          <span>
            <strong title={titleOf(item)}>{titleOf(item)}</strong>
            <small>{summaryOf(item)}</small>
          </span>
        </button>
      ))}
    </div>
  );
}
