import type { Box } from "../api";
import type { Live } from "../live";
import { Stage } from "../map/stage";
import { Task } from "../task";
import { Chart } from "../ui/chart";
import { button, fill, h } from "../ui/dom";
import { formatCount, formatShare } from "../ui/format";
import { failure, figure, placard, row, tabbed } from "../ui/parts";
import { type Context, layOut } from "../view";
import { Area } from "./area";
import { type Change, showControls } from "./controls";
import { Heat, type MapAnswer } from "./heat";
import { type Answer, layerOf, Question } from "./question";
import { SqlBox } from "./sql";

/** The chart covers whole squares. Large ones let a coarse rollup answer. */
const CHART_SQUARES = 24;
const STRAY_SHARE = 0.02;
const FEW_SQUARES = 10;

type SeriesAnswer = Answer<{ time: number }> & { step: number };

function totals({ by, rows }: MapAnswer): HTMLElement {
  const noun = by === "grid" ? "Squares" : by === "cell" ? "Cells" : `By ${layerOf(by)}`;
  return row(
    figure("Events on the map", formatCount(rows.reduce((sum, { samples }) => sum + samples, 0))),
    figure(noun, formatCount(new Set(rows.map(({ id }) => id)).size)),
  );
}

/** The squares that hold all but the farthest few of the events. */
function bulkOf({ rows }: MapAnswer): Box {
  const spared = STRAY_SHARE * rows.reduce((sum, { samples }) => sum + samples, 0);
  const edge = (side: "west" | "south" | "east" | "north", inwards: number) => {
    let passed = 0;
    for (const square of rows.toSorted((a, b) => inwards * (a[side] - b[side]))) {
      passed += square.samples;
      if (passed > spared) return square[side];
    }
    return 0;
  };
  return [edge("west", 1), edge("south", 1), edge("east", -1), edge("north", -1)];
}

function plot(
  chart: Chart,
  { rows, step }: SeriesAnswer,
  question: Question,
  change: Change,
): void {
  // An empty step breaks the line, which would otherwise suggest values that nobody measured.
  const points = rows.flatMap((point, i) =>
    (rows[i + 1]?.time ?? 0) > point.time + 1.5 * step
      ? [point, { time: point.time + step, samples: 0, value: null }]
      : [point],
  );
  const instant = (steps: number) => new Date(1000 * steps * step).toISOString();
  chart.show({
    times: points.map(({ time }) => time),
    bars: { label: "Events", values: points.map(({ samples }) => samples), format: formatCount },
    line:
      question.statistic === "samples"
        ? undefined
        : {
            label: question.title,
            values: points.map(({ value }) => value),
            format: question.format,
            formatTick: question.statistic === "share_above" ? formatShare : undefined,
          },
    onSelect: (from, to) =>
      change({
        last: undefined,
        from: instant(Math.floor(from / step)),
        to: instant(Math.ceil(to / step)),
      }),
  });
}

async function showEvents(context: Context, live: Live): Promise<void> {
  const { address, life } = context;
  const { panel, stage: floor, dock } = layOut(context.root);
  const question = new Question(address, live.events, context.overview.layers);
  const stage = await Stage.open(floor, context, live.events.bbox);
  const heat = new Heat(stage, question);
  const chart = new Chart(life);
  const controls = h("div");
  const summary = h("div", { class: "group" });

  const change: Change = (changes) => {
    const hadFloors = question.floors;
    address.set(changes);
    showControls(controls, question, change);
    if (question.floors !== hadFloors)
      stage.map.easeTo({ pitch: hadFloors ? 0 : 55, duration: 400 });
    for (const task of tasks) void task.restart();
  };
  const showAll = () => {
    if (live.events.bbox) stage.fit(live.events.bbox);
    change({ last: undefined, from: undefined, to: undefined });
  };
  // A few events on a far island must not make a speck of all the others.
  const closeIn = (answer: MapAnswer) => {
    const [west, south, east, north] = bulkOf(answer);
    const [left = 0, bottom = 0, right = 0, top = 0] = live.events.bbox ?? [];
    if (Math.hypot(east - west, north - south) < Math.hypot(right - left, top - bottom) / 3)
      stage.fit([west, south, east, north], false);
  };
  const loadMap = async (signal: AbortSignal) => {
    if (sql.isOnMap) return;
    floor.ariaBusy = "true";
    const answer = await heat.load(signal);
    floor.ariaBusy = "false";
    fill(summary, totals(answer));
    const isUnmoved = address.get("at") === undefined;
    if (isUnmoved && answer.by === "grid" && answer.rows.length > FEW_SQUARES) closeIn(answer);
    if (stage.isDrawing) return;
    if (answer.rows.length) stage.say();
    else stage.say("No events here in this time range. ", button("Show all", showAll, "quiet"));
  };
  const loadChart = async (signal: AbortSignal) =>
    plot(
      chart,
      await question.put(
        "series",
        area.place ?? { bbox: stage.box(), across: CHART_SQUARES },
        signal,
      ),
      question,
      change,
    );
  const clearMap = () => {
    heat.clear();
    fill(summary, row(figure("Events on the map", "–")));
    floor.ariaBusy = "false";
  };

  const mapTask = new Task(life, loadMap, (error) => {
    clearMap();
    stage.complain(error);
  });
  const chartTask = new Task(life, loadChart, (error) => chart.say(failure(error)));
  const areaTask = new Task(
    life,
    (signal) => area.load(signal),
    (error) => area.fail(error),
  );
  const tasks = [mapTask, chartTask, areaTask];
  const sql = new SqlBox(stage, address, life, () => {
    clearMap();
    void mapTask.restart();
  });
  const area: Area = new Area(stage, question, life, () => {
    void areaTask.restart();
    void chartTask.restart();
  });

  clearMap();
  fill(panel, summary, controls, area.element);
  tabbed(dock, { "Over time": chart.element, SQL: sql.element }, address.get("dock"), (name) =>
    address.set({ dock: name }),
  );
  stage.map.on("moveend", () => {
    void mapTask.restart();
    if (!area.place) void chartTask.restart();
  });
  const onCommit = () => {
    const hasNewKpis = live.events.kpis.join() !== question.events.kpis.join();
    Object.assign(question.events, live.events);
    if (hasNewKpis) showControls(controls, question, change);
    for (const task of tasks) task.repeat();
  };
  live.addEventListener("change", onCommit, { signal: life });
  change({});
  sql.resume();
}

export async function openCoverage(context: Context): Promise<void> {
  const { root, live, life } = context;
  if (live?.events.first) return showEvents(context, live);
  live?.addEventListener("change", context.reopen, { signal: life });
  fill(
    root,
    live
      ? placard(
          "Waiting for the first events",
          "The map appears as soon as the pipeline commits some. If it is not running, start it:",
          h("code", {}, "geosluice run CONFIG"),
        )
      : placard(
          "No events here",
          "This config has a catalog alone. Give it a source and a table to map events.",
        ),
  );
}
