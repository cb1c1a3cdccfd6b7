/** The records that a search has found. */
import type { VNode } from "preact";
import type { Refusal } from "../api";
import { asSentence, counted } from "../ui/format";
import { Failure, Hint } from "../ui/parts";
import { useView } from "../view";
import { Cards } from "./cards";
import { Markdown } from "./markdown";
import type { Results } from "./results";
import { useCatalog } from "./revision";
import { NO_FILTERS, type Search } from "./search";
import { asText, type Collection, collectionPath, type Key } from "./stac";

function About({ id }: { id: string }): VNode | null {
  const { value } = useCatalog<Collection>(collectionPath(id));
  return value ? (
    <div class="about">
      <b>{asText(value.title ?? id)}</b>
      <Markdown text={asText(value.description ?? "")} />
    </div>
  ) : null;
}

function describeFailure(error: Refusal, { from, to }: Search, hasItems: boolean): string {
  if (from && to && from > to) return "The date in “From” is after the date in “To”.";
  return `${hasItems ? "The list is incomplete" : "The search failed"}. ${asSentence(error.message)}`;
}

interface Props {
  search: Search;
  results: Results;
  total?: number;
  onOpen(key: Key): void;
}

export function ResultList({ search, results, total, onOpen }: Props): VNode {
  const { items, error, isBusy, showMore } = results;
  const collection = useView().address.get("collection");
  const isEmpty = items?.length === 0 && !isBusy;
  const isRefused = !items && error?.isTransient === false;
  return (
    <section class="group" aria-label="Results">
      <h2 aria-live="polite">{total === undefined ? "Results" : counted(total, "record")}</h2>
      {collection && <About key={collection} id={collection} />}
      <Cards items={items} isBusy={isBusy} onOpen={onOpen} />
      {isEmpty && search.isFiltered && (
        <Hint>No record matches. Try fewer words, or remove a filter.</Hint>
      )}
      {isEmpty && !search.isFiltered && (
        <Hint>
          The catalog is empty. Add records with <code>geosluice catalog add</code>.
        </Hint>
      )}
      <Failure error={error && { message: describeFailure(error, search, !!items) }} />
      {showMore && (
        <button type="button" onClick={showMore}>
          Show more
        </button>
      )}
      {(isRefused || (isEmpty && search.isFiltered)) && (
        <button type="button" onClick={() => search.change({ ...NO_FILTERS, sort: "" })}>
          Clear the search
        </button>
      )}
    </section>
  );
}
