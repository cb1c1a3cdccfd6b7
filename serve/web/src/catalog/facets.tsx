/** The counts of a search: to browse by, and by month. */
import type { VNode } from "preact";
import type { Answer } from "../hooks";
import { type Bin, Chart } from "../ui/chart";
import { asSentence, formatCount, formatTime } from "../ui/format";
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

/** With fewer months the axis would name days, and a bar would seem to stand for a few of them. */
const FEWEST_MONTHS = 12;

/** The bin of the month that is `offset` months after `month`, which is written YYYY-MM. */
function binOf(month: string, count: number, offset = 0): Bin {
  const start = new Date(`${month}-01T00:00:00Z`);
  const after = (months: number) =>
    new Date(start).setUTCMonth(start.getUTCMonth() + months) / 1000;
  return { from: after(offset), to: after(offset + 1), count };
}

function binsOf(counts: Counts["month"]): Bin[] {
  const months = Object.entries(counts).sort(([a], [b]) => a.localeCompare(b));
  const bins = months.map(([month, count]) => binOf(month, count));
  const [first, last] = [months[0]?.[0], months.at(-1)?.[0]];
  if (!first || !last) return bins;
  const margin = Math.ceil((FEWEST_MONTHS - months.length) / 2);
  return margin > 0 ? [binOf(first, 0, -margin), ...bins, binOf(last, 0, margin)] : bins;
}

function Months({ counts, search }: Props): VNode {
  const day = (seconds: number) => formatTime(1000 * seconds, "day");
  return (
    <Chart
      bins={binsOf(counts.month)}
      barLabel="Records in the month"
      onSelect={(from, to) => search.change({ from: day(from), to: day(to - 1) })}
    />
  );
}

export function CountsDock({ counts, search }: { counts: Answer<Counts>; search: Search }): VNode {
  const { value, error } = counts;
  const failure = error && <Hint>The records cannot be counted. {asSentence(error.message)}</Hint>;
  return (
    <Tabs
      pages={{
        Browse: value ? <Facets counts={value} search={search} /> : failure,
        "By month": value ? <Months counts={value} search={search} /> : failure,
      }}
    />
  );
}
