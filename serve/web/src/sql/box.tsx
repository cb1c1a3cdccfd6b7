/** The SQL tab: the editor, and the result as a table. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { counted, formatCount } from "../ui/format";
import { type Column, Failure, Hint, Row, Table } from "../ui/parts";
import { useView } from "../view";
import { asText, type Query, type Rows } from "./query";
import { Reference } from "./reference";

const ROWS_SHOWN = 500;
const EXAMPLE = "select *\nfrom events\nlimit 100";

function ResultTable({ columns: names, rows }: Rows): VNode {
  const shown = rows.slice(0, ROWS_SHOWN);
  const columns = names.map(
    (heading, i): Column<unknown[]> => ({
      heading,
      cell: (row) => (row[i] === null ? <i class="null">null</i> : asText(row[i])),
      isNumber: shown.some((row) => typeof row[i] === "number"),
    }),
  );
  return (
    <>
      <Table label="Result" columns={columns} items={shown} />
      {rows.length === 0 && <Hint>No rows.</Hint>}
      {rows.length > ROWS_SHOWN && (
        <Hint>These are the first {ROWS_SHOWN}. A download has them all.</Hint>
      )}
    </>
  );
}

export function SqlBox({ query }: { query: Query }): VNode {
  const { address } = useView();
  const { result, mapped, error, isBusy } = query;
  const editor = useRef<HTMLTextAreaElement>(null);
  const [showsReference, setShowsReference] = useState(false);
  const linked = address.get("sql");
  useLayoutEffect(() => {
    if (editor.current) editor.current.value = linked ?? EXAMPLE;
  }, [linked]);

  const text = () => editor.current?.value ?? "";
  const run = (isOnMap: boolean) => {
    setShowsReference(false);
    query.run(text(), isOnMap);
  };
  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent) => {
    if (key === "Enter" && (ctrlKey || metaKey) && !isBusy) run(!!mapped);
  };
  const insert = (name: string) => {
    const area = editor.current;
    area?.setRangeText(name, area.selectionStart, area.selectionEnd, "end");
    area?.focus();
  };
  const button = (label: string, onClick: () => void, style?: string) => (
    <button type="button" class={style} disabled={isBusy} onClick={onClick}>
      {label}
    </button>
  );
  return (
    <div class="split sql">
      <div class="editor">
        <textarea ref={editor} aria-label="SQL" spellcheck={false} onKeyDown={onKeyDown} />
        <Row>
          {button("Run", () => run(!!mapped), "primary")}
          {mapped
            ? button("Hide from map", query.hideFromMap)
            : button("Show on map", () => run(true))}
          {button("CSV", () => query.download(text(), "csv"))}
          {button("GeoJSON", () => query.download(text(), "geojson"))}
          <button
            type="button"
            aria-pressed={showsReference}
            onClick={() => setShowsReference(!showsReference)}
          >
            Tables
          </button>
          {isBusy && (
            <button type="button" onClick={query.stop}>
              Stop
            </button>
          )}
          <span class="hint" role="status">
            {isBusy
              ? "Running…"
              : result &&
                `${counted(result.rows.length, "row")}, ${formatCount(result.milliseconds)} ms`}
          </span>
        </Row>
      </div>
      <div class="results">
        <Failure error={error} />
        {showsReference ? <Reference onPick={insert} /> : result && <ResultTable {...result} />}
        {!showsReference && !result && !error && !isBusy && (
          <Hint>
            One SELECT over the events, the layers, the cells and the rollups. Ctrl+Enter runs it.
          </Hint>
        )}
      </div>
    </div>
  );
}
