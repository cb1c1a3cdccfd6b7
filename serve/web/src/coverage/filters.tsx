/** The controls for one side's time range and filters. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../hooks";
import { formatCount, formatTime } from "../ui/format";
import { Checkbox, Input, Select } from "../ui/inputs";
import { Bar, Failure, Group, Hint, Row } from "../ui/parts";
import { useView } from "../view";
import { askCoverage, type Reply, useQuestion } from "./question";
import { type Filter, formatScalar, RECENT, type Scalar, type Side } from "./slice";

/** A numeric column with more values than this starts as a range. */
const MOST_VALUES_TO_TICK = 12;

type Values = Reply<{ id: Scalar; distinct_values: number; min: Scalar; max: Scalar }>;

function TimeRange({ side }: { side: Side }): VNode {
  const { go } = useView();
  const { first, last, bulk } = useQuestion().events;
  const isCustom = !side.get("last") && !!(side.get("from") ?? side.get("to"));
  const local = (time?: string | number) => formatTime(time ?? "", "minute").replace(" ", "T");
  const whole = {
    from: `${local(bulk?.from ?? first ?? "")}Z`,
    to: `${local(bulk?.to ?? Date.parse(last ?? "") + 60_000)}Z`,
  };
  const pick = (choice: string) =>
    go(
      side.changes(
        choice === "custom" ? { last: "", ...whole } : { last: choice, from: "", to: "" },
      ),
    );
  const bound = (name: "from" | "to", label: string) => (
    <Input
      label={label}
      type="datetime-local"
      value={local(side.get(name))}
      onChange={(value) => go(side.changes({ [name]: value && `${value}Z` }))}
    />
  );
  const recent = [...RECENT].map(([key, { label }]): [string, string] => [key, label]);
  return (
    <>
      <Select
        label="Time range, in UTC"
        options={[["", "All time"], ...recent, ["custom", "From and to…"]]}
        value={isCustom ? "custom" : (side.get("last") ?? "")}
        onChange={pick}
      />
      {isCustom && bound("from", "From")}
      {isCustom && bound("to", "To")}
    </>
  );
}

interface EditorProps {
  filter: Filter;
  onChange(filter: Filter): void;
}

function ValueList({ filter, onChange, rows }: EditorProps & { rows: Values["rows"] }): VNode {
  const ticked = filter.values ?? [];
  const unlisted = ticked.filter((value) => !rows.some(({ id }) => id === value));
  const tick = (value: Scalar, samples?: number) => (
    <Checkbox
      key={JSON.stringify(value)}
      checked={ticked.includes(value)}
      onChange={(isOn) =>
        onChange({
          column: filter.column,
          values: isOn ? [...ticked, value] : ticked.filter((each) => each !== value),
        })
      }
    >
      <Bar
        label={formatScalar(value)}
        amount={samples ? formatCount(samples) : ""}
        share={(samples ?? 0) / (rows[0]?.samples ?? 1)}
      />
    </Checkbox>
  );
  return (
    <div class="bars values">
      {[
        ...rows.map(({ id, samples }) => tick(id, samples)),
        ...unlisted.map((value) => tick(value)),
      ]}
    </div>
  );
}

function Range({ filter, onChange, rows: [seen] }: EditorProps & { rows: Values["rows"] }): VNode {
  const end = (name: "min" | "max", label: string) => (
    <Input
      label={label}
      type="number"
      value={filter[name]}
      placeholder={String(seen?.[name] ?? "")}
      onChange={(text) =>
        onChange({ ...filter, values: undefined, [name]: text ? Number(text) : undefined })
      }
    />
  );
  return (
    <Row>
      {end("min", "At least")}
      {end("max", "At most")}
    </Row>
  );
}

/** Its counts are those of the side's time range and other filters, anywhere on the globe. */
function FilterEditor({
  side,
  filter,
  onChange,
  onRemove,
}: EditorProps & { side: Side; onRemove(): void }): VNode {
  const { overview } = useView();
  const { column, values, min, max } = filter;
  const isNumber = useQuestion().events.columns.some(
    ({ name, is_number }) => name === column && is_number,
  );
  const [search, setSearch] = useState("");
  const { filters, ...period } = side.slice;
  const body = {
    ...period,
    filters: filters.filter((each) => each.column !== column),
    column,
    search: search || undefined,
  };
  const { value, error, isBusy } = useAnswer(body, (signal) =>
    askCoverage<Values>(overview, "values", body, signal),
  );

  const rows = value?.rows ?? [];
  const distinct = rows[0]?.distinct_values ?? 0;
  const [wantsRange, setWantsRange] = useState<boolean>();
  const isRange =
    !values &&
    isNumber &&
    ((min ?? max) !== undefined || (wantsRange ?? distinct > MOST_VALUES_TO_TICK));
  const switchKind = () => {
    setWantsRange(!isRange);
    setSearch("");
    onChange({ column });
  };
  const Editor = isRange ? Range : ValueList;
  return (
    <fieldset class="filter" aria-label={`Filter on ${column}`}>
      <Row>
        <b>{column}</b>
        {isNumber && (
          <button type="button" class="quiet" onClick={switchKind}>
            {isRange ? "Pick values" : "Give a range"}
          </button>
        )}
        <button type="button" class="quiet" onClick={onRemove}>
          Remove
        </button>
      </Row>
      {!isRange && (search || distinct > MOST_VALUES_TO_TICK) && (
        <input
          type="search"
          aria-label="Find a value"
          placeholder={`Find one of ${formatCount(distinct)} values`}
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      )}
      <Editor filter={filter} onChange={onChange} rows={rows} />
      {!error && rows.length === 0 && (
        <Hint>{isBusy ? "Counting…" : "No events have such a value."}</Hint>
      )}
      <Failure error={error} />
    </fieldset>
  );
}

export function SliceControls({ side }: { side: Side }): VNode {
  const { go } = useView();
  const { filters } = side;
  const set = (filters: Filter[]) =>
    go(side.changes({ filters: filters.length ? JSON.stringify(filters) : "" }));
  const unused = useQuestion().events.columns.filter(
    ({ name }) => !filters.some(({ column }) => column === name),
  );
  return (
    <Group title={side.label("Events")}>
      <TimeRange side={side} />
      {filters.map((filter, i) => (
        <FilterEditor
          key={filter.column}
          side={side}
          filter={filter}
          onChange={(changed) => set(filters.with(i, changed))}
          onRemove={() => set(filters.toSpliced(i, 1))}
        />
      ))}
      <Select
        label="Add a filter"
        options={[
          ["", "Choose a column…"],
          ...unused.map(({ name }): [string, string] => [name, name]),
        ]}
        value=""
        onChange={(column) => set([...filters, { column }])}
      />
    </Group>
  );
}
