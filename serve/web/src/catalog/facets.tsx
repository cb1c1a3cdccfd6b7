/** The counts of a search: to browse by, and by month. */
import type { VNode } from "preact";
import type { Answer } from "../hooks";
import { type Bin, Chart } from "../ui/chart";
import { capitalised, formatCount, formatTime } from "../ui/format";
import { Bar, Hint, Tabs } from "../ui/parts";
import { useView } from "../view";
import type { Search } from "./search";
import { type Counts, FACETS } from "./stac";

interface Props {
  counts: Counts;
  search: Search;
}

function Facets({ counts, search }: Props): VNode {
  const { address } = useView();
  if (counts.total === 0) return <Hint>There are no records to browse.</Hint>;
  const columns = FACETS.map(({ name, heading }) => {
    const entries = Object.entries(counts[name]).sort(([, a], [, b]) => b - a);
    const [most = 1, chosen] = [entries[0]?.[1], address.get(name)];
    return (
      <section key={name} aria-label={heading}>
        <h2>{heading}</h2>
        <div class="bars">
          {entries.map(([value, count]) => (
            <button
              key={value}
              type="button"
              aria-pressed={value === chosen}
              onClick={() => search.change({ [name]: value === chosen ? "" : value })}
            >
              <Bar label={value} amount={formatCount(count)} share={count / most} />
            </button>
          ))}
          {entries.length === 0 && <Hint>None</Hint>}
        </div>
      </section>
    );
  });
  return <div class="facets">{columns}</div>;
}

function binOf([month, count]: [string, number]): Bin {
  const start = new Date(`${month}-01T00:00:00Z`);
  const end = new Date(start).setUTCMonth(start.getUTCMonth() + 1);
  return { from: start.getTime() / 1000, to: end / 1000, count };
}

function Months({ counts, search }: Props): VNode {
  const bins = Object.entries(counts.month)
    .map(binOf)
    .sort((a, b) => a.from - b.from);
  const day = (seconds: number) => formatTime(1000 * seconds, "day");
  return (
    <Chart
      bins={bins}
      barLabel="Records in the month"
      onSelect={(from, to) => search.change({ from: day(from), to: day(to - 1) })}
    />
  );
}

export function CountsDock({ counts, search }: { counts: Answer<Counts>; search: Search }): VNode {
  const { value, error } = counts;
  const failure = error && <Hint>The records cannot be counted. {capitalised(error.message)}</Hint>;
  return (
    <Tabs
      pages={{
        Browse: value ? <Facets counts={value} search={search} /> : failure,
        "By month": value ? <Months counts={value} search={search} /> : failure,
      }}
    />
  );
}
