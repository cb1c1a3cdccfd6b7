/** The controls that change the search. */
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Changes } from "../address";
import { ask } from "../api";
import { useAnswer } from "../hooks";
import { PlaceFinder } from "../map/layers";
import type { Sketch } from "../map/sketch";
import { Form, Input, Select } from "../ui/inputs";
import { Hint, Row } from "../ui/parts";
import { useView } from "../view";
import { ConditionForm } from "./condition-form";
import { type Condition, describeCondition } from "./conditions";
import type { Search } from "./search";
import { CLOUD_COVER, FACETS, type Queryables } from "./stac";

/** The queryables that have values to compare and to sort by, which leaves out the footprint. */
function useQueryables(): Queryables {
  const { value } = useAnswer(true, (signal) =>
    ask<{ properties: Queryables }>("/stac/queryables", { signal }),
  );
  return Object.fromEntries(
    Object.entries(value?.properties ?? {}).filter(([, { type }]) => type !== "object"),
  );
}

const withConditions = (conditions: Condition[]): Changes => ({
  filters: conditions.length > 0 ? JSON.stringify(conditions) : "",
});

function Words({ search: { q = "", change } }: { search: Search }): VNode {
  const [text, setText] = useState(q);
  useLayoutEffect(() => setText(q), [q]);
  return (
    <Form onSubmit={() => change({ q: text.trim() })}>
      <Row>
        <input
          type="search"
          aria-label="Search"
          placeholder="Words, ids, platforms"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Search
        </button>
      </Row>
    </Form>
  );
}

function Order({ search, queryables }: { search: Search; queryables: Queryables }): VNode {
  const { q, sort = "", change } = search;
  const orders = new Map([
    ["", q ? "Best match first" : "Newest first"],
    ...(q || sort === "-datetime" ? [["-datetime", "Newest first"] as const] : []),
    ["datetime", "Oldest first"],
    [CLOUD_COVER, "Least cloud first"],
    [`-${CLOUD_COVER}`, "Most cloud first"],
  ]);
  for (const name of [...Object.keys(queryables), sort.replace(/^-/, "")])
    if (!orders.has(name))
      orders.set(name, `${name}, ascending`).set(`-${name}`, `${name}, descending`);
  return (
    <Select
      label="Order"
      options={[...orders]}
      value={sort}
      onChange={(sort) => change({ sort })}
    />
  );
}

/** The filters that no field shows. A click removes one. */
function Chips({ search: { place, area, conditions, change } }: { search: Search }): VNode {
  const { address } = useView();
  const chip = (label: string | undefined, removal: Changes) =>
    label && (
      <button type="button" class="chip" title="Remove this filter" onClick={() => change(removal)}>
        {label}
      </button>
    );
  return (
    <div class="chips">
      {chip(place?.name, { place: "" })}
      {chip(area && "Drawn area", { area: "" })}
      {FACETS.map(({ name }) => chip(address.get(name), { [name]: "" }))}
      {conditions.map((condition, i) =>
        chip(describeCondition(condition), withConditions(conditions.toSpliced(i, 1))),
      )}
    </div>
  );
}

export function SearchForm({ search, sketch }: { search: Search; sketch: Sketch }): VNode {
  const { overview, address } = useView();
  const { from, to, cloudUnder, conditions, change } = search;
  const queryables = useQueryables();
  return (
    <div class="group">
      <Words search={search} />
      <Row>
        <Input label="From" type="date" value={from} onChange={(from) => change({ from })} />
        <Input label="To" type="date" value={to} onChange={(to) => change({ to })} />
      </Row>
      <Row>
        <Input
          label="Cloud cover under, %"
          type="number"
          value={cloudUnder}
          placeholder="Any"
          onChange={(cloud) => change({ cloud })}
        />
        <Order search={search} queryables={queryables} />
      </Row>
      <Row>
        {overview.layers.length > 0 && (
          <PlaceFinder
            onChoose={({ layer, id, name }) =>
              change({ place: JSON.stringify({ layer, id, name }), area: "", at: "" })
            }
          />
        )}
        <button
          type="button"
          aria-pressed={!!sketch.tool}
          onClick={() => sketch.draw(sketch.tool ? undefined : "Polygon")}
        >
          Draw area
        </button>
      </Row>
      <ConditionForm
        queryables={queryables}
        onAdd={(condition) => change(withConditions([...conditions, condition]))}
      />
      <Chips search={search} />
      {address.key("area") && !search.area && (
        <Hint>The area in this link cannot be read, so the search covers the whole globe.</Hint>
      )}
    </div>
  );
}
