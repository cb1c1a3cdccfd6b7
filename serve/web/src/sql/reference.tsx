/** The tables, columns and spatial functions that a query can use. A click inserts a name. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../hooks";
import { Failure } from "../ui/parts";
import { useView } from "../view";
import { askForRows } from "./query";

const FUNCTIONS = [
  "in_polygon(polygon [, metres])",
  "in_polygon_list(polygons, 'OR' [, metres])",
  "in_polyline_list(lines, metres)",
  "in_polygon_join(e.geoid, polygon [, metres])",
  "problem_areas(rollup, kpi, below := limit)",
  "to_floor(height)",
  "ST_Point(longitude, latitude)",
  "ST_MakeEnvelope(west, south, east, north)",
  "ST_Intersects(a, b)",
  "ST_Contains(a, b)",
  "ST_DWithin(a, b, metres)",
  "ST_Distance(point, point)",
  "ST_AsGeoJSON(shape)",
  "LatLngToGeoId(latitude, longitude)",
  "GeoIdToLatLng(geoid)",
];

interface Props {
  onPick(text: string): void;
}

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
const inSql = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : quoted(name));

function TableColumns({ name, onPick }: Props & { name: string }): VNode {
  const { overview } = useView();
  const [isOpen, setOpen] = useState(false);
  const { value, error } = useAnswer(isOpen, (signal) =>
    askForRows(overview, `describe ${quoted(name)}`, signal),
  );
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{name}</summary>
      <Failure error={error} />
      {value?.rows.map(([column, type]) => (
        <button
          key={column}
          type="button"
          class="quiet"
          onClick={() => onPick(inSql(String(column)))}
        >
          {String(column)} <small>{String(type)}</small>
        </button>
      ))}
    </details>
  );
}

export function Reference({ onPick }: Props): VNode {
  const { overview } = useView();
  const { value, error } = useAnswer(true, (signal) => askForRows(overview, "show tables", signal));
  return (
    <div class="reference columns">
      <section aria-label="Tables">
        <h2>Tables</h2>
        <Failure error={error} />
        {value?.rows.map(([name]) => (
          <TableColumns key={name} name={String(name)} onPick={onPick} />
        ))}
      </section>
      <section aria-label="Functions">
        <h2>Functions, beside DuckDB's</h2>
        {FUNCTIONS.map((call) => (
          <button
            key={call}
            type="button"
            class="quiet"
            onClick={() => onPick(call.slice(0, call.indexOf("(") + 1))}
          >
            {call}
          </button>
        ))}
      </section>
    </div>
  );
}
