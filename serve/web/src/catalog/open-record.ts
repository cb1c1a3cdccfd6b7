/** The record that the address names. */
import { useRef } from "preact/hooks";
import type { Answer } from "../hooks";
import { useView } from "../view";
import { useCatalog } from "./revision";
import { type Item, itemPath, type Key } from "./stac";

export interface OpenRecord extends Answer<Item> {
  /** Undefined while no record is open. */
  path?: string;
  open(key: Key): void;
  /** Also takes the map back to where it was beside the list. */
  close(): void;
}

function linkedKey(json: unknown): Key | undefined {
  const [collection, id] = Array.isArray(json) ? json : [];
  // A browser would resolve "." and ".." in the record's path, and so fetch something else.
  const isName = (part: unknown) =>
    typeof part === "string" && !["", ".", ".."].includes(part) && part.isWellFormed();
  return isName(collection) && isName(id) ? { collection, id } : undefined;
}

export function useOpenRecord(): OpenRecord {
  const { address, go } = useView();
  const key = linkedKey(address.json("record"));
  const path = key && itemPath(key);
  const answer = useCatalog<Item>(path);
  const listCamera = useRef<string | undefined>(undefined);
  if (!key) listCamera.current = address.get("at");
  return {
    ...answer,
    value: answer.isBusy ? undefined : answer.value,
    path,
    open: ({ collection, id }) => {
      if (itemPath({ collection, id }) !== path)
        go({ record: JSON.stringify([collection, id]), at: "" });
    },
    close: () => go({ record: "", at: listCamera.current }),
  };
}
