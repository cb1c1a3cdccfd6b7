import { fill, h } from "../ui/dom";
import { formatTime } from "../ui/format";
import { field, group, input, row, select } from "../ui/parts";
import { layerOf, type Question, RECENT, STATISTICS } from "./question";

export type Change = (changes: Record<string, string | undefined>) => void;

const GROUPINGS = new Map([
  ["grid", "Grid square"],
  ["cell", "Radio cell"],
]);
const capitalised = (name: string) => name.charAt(0).toUpperCase() + name.slice(1);

function measureGroup(question: Question, change: Change): HTMLElement {
  const { kpi, statistic, by, floors } = question;
  const kpis = select(
    question.events.kpis.map((name) => [name, name]),
    kpi,
    (kpi) => change({ kpi }),
  );
  const statistics = select(Object.entries(STATISTICS), statistic, (statistic) =>
    change({ statistic }),
  );
  const groupings = select(
    question.groupings.map((name) => [
      name,
      GROUPINGS.get(name) ?? capitalised(layerOf(name) ?? name),
    ]),
    by,
    (by) => change({ by }),
  );
  const onchange = () => change({ floors: floors ? undefined : "1" });
  return group(
    "Measure",
    kpi && row(field("KPI", kpis), field("Statistic", statistics)),
    row(
      field("Map by", groupings),
      statistic === "share_above" &&
        field(
          "Threshold",
          input("number", question.threshold, (threshold) => change({ threshold })),
        ),
    ),
    question.canHaveFloors &&
      h(
        "label",
        { class: "check" },
        h("input", { type: "checkbox", checked: floors, onchange }),
        "In 3D, by floor",
      ),
  );
}

function timeGroup({ address, events }: Question, change: Change): HTMLElement {
  const isCustom = address.get("from") !== undefined || address.get("to") !== undefined;
  const minute = (time: string | null, later = 0) =>
    `${formatTime(Date.parse(time ?? "") + later, "minute").replace(" ", "T")}Z`;
  const pick = (choice: string) =>
    change(
      choice === "custom"
        ? { last: undefined, from: minute(events.first), to: minute(events.last, 60_000) }
        : { last: choice, from: undefined, to: undefined },
    );
  const ranges = select(
    [
      ["", "All time"],
      ...Object.entries(RECENT).map(([key, [label]]): [string, string] => [key, label]),
      ["custom", "From and to…"],
    ],
    address.get("last") ?? (isCustom ? "custom" : ""),
    pick,
  );
  const bound = (name: string) =>
    input("datetime-local", formatTime(address.get(name) ?? "", "minute"), (value) =>
      change({ [name]: value && `${value}Z` }),
    );
  return group(
    "Time",
    field("Range, in UTC", ranges),
    isCustom && field("From", bound("from")),
    isCustom && field("To", bound("to")),
  );
}

export function showControls(element: HTMLElement, question: Question, change: Change): void {
  const controls = () => [...element.querySelectorAll<HTMLElement>("select, input")];
  const focused = controls().indexOf(document.activeElement as HTMLElement);
  // Building a field anew would throw out whoever is typing in it.
  if (controls()[focused]?.matches("input:not([type=checkbox])")) return;
  fill(element, measureGroup(question, change), timeGroup(question, change));
  controls()[focused]?.focus();
}
