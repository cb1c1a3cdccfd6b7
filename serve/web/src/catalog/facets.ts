/** The counts of a search: to browse by, and as statistics. */
import type { Chart } from "../ui/chart";
import { button, fill, h } from "../ui/dom";
import { formatCount, formatTime } from "../ui/format";
import { bar, hint } from "../ui/parts";
import type { Search } from "./search";
import { type Counts, FACETS } from "./stac";

export function showFacets(element: HTMLElement, counts: Counts, search: Search): void {
  const columns = FACETS.map(({ name, heading }) => {
    const entries = Object.entries(counts[name]).sort(([, a], [, b]) => b - a);
    const most = entries[0]?.[1] ?? 1;
    const choices = entries.map(([value, count]) =>
      button(bar(value, formatCount(count), count / most), () => search.set({ [name]: value })),
    );
    return h(
      "section",
      { "aria-label": heading },
      h("h2", {}, heading),
      h("div", { class: "bars" }, ...choices, !choices.length && hint("None")),
    );
  });
  fill(element, ...(counts.total ? columns : [hint("There are no records to browse.")]));
}

export function showMonths(chart: Chart, { month }: Counts, search: Search): void {
  const entries = Object.entries(month).sort(([a], [b]) => a.localeCompare(b));
  chart.show({
    times: entries.map(([name]) => Date.parse(`${name}-15`) / 1000),
    bars: {
      label: "Records in the month",
      values: entries.map(([, count]) => count),
      format: formatCount,
    },
    onSelect: (from, to) =>
      search.set({ from: formatTime(1000 * from, "day"), to: formatTime(1000 * to, "day") }),
  });
}
