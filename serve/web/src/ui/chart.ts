import uPlot from "uplot";
import { fill, h } from "./dom";
import { formatShort, formatTime } from "./format";
import { hint } from "./parts";

export interface Series {
  label: string;
  values: (number | null)[];
  format: (value: number) => string;
  /** For its axis, if the values are no plain numbers. */
  formatTick?: (value: number) => string;
}

interface Plot {
  /** Seconds since 1970. */
  times: number[];
  bars: Series;
  line?: Series;
  onSelect?: (from: number, to: number) => void;
}

const ACCENT = "#0f7c8a";
const AXIS = { stroke: "#66757f", font: "11px Arial, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#e9edf0", width: 1 };
const LEGEND_HEIGHT = 26;

function timeLabels(_chart: uPlot, ticks: number[], _axis: number, _space: number, step: number) {
  return ticks.map((tick) => {
    const text = formatTime(1000 * tick, step < 60 ? "second" : "minute");
    if (step >= 365 * 86_400) return text.slice(0, 4);
    if (step >= 28 * 86_400) return text.slice(0, 7);
    return tick % 86_400 === 0 ? text.slice(0, 10) : text.slice(11);
  });
}

function optionsFor({
  times,
  bars,
  line,
  onSelect,
}: Plot): Omit<uPlot.Options, "width" | "height"> {
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const margin = (last - first) / Math.min(2 * times.length, 50) || 30;
  const described = ({ label, format }: Series): uPlot.Series => ({
    label,
    value: (_chart, value) => (value === null ? "–" : format(value)),
  });
  const values: uPlot.Axis.Values = (_chart, ticks) => ticks.map(line?.formatTick ?? formatShort);
  const counts: uPlot.Axis.Values = (_chart, ticks) =>
    ticks.map((tick) => (Number.isInteger(tick) ? formatShort(tick) : ""));
  const select = (chart: uPlot) => {
    const { left, width } = chart.select;
    if (width > 4) onSelect?.(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
  };
  return {
    tzDate: (time) => uPlot.tzDate(new Date(1000 * time), "Etc/UTC"),
    padding: [10, 12, 0, 0],
    cursor: { y: false, drag: { x: !!onSelect, setScale: false } },
    hooks: { setSelect: [select] },
    scales: {
      x: {
        range: [first - margin, last + margin],
      },
      bars: { range: (_chart, _least, most) => [0, most * 1.05 || 1] },
    },
    series: [
      { label: "UTC", value: (_chart, time) => (time ? formatTime(1000 * time, "second") : "–") },
      {
        ...described(bars),
        scale: "bars",
        fill: line ? "#d5e1e6" : "#57a9b3",
        paths: uPlot.paths.bars?.({ size: [0.8, 40, 1] }),
        points: { show: false },
      },
      ...(line
        ? [{ ...described(line), stroke: ACCENT, width: 2, points: { size: 4, fill: ACCENT } }]
        : []),
    ],
    axes: [
      { ...AXIS, grid: { show: false }, size: 26, space: 90, values: timeLabels },
      {
        ...AXIS,
        scale: "bars",
        side: line ? 1 : 3,
        grid: line ? { show: false } : GRID,
        values: counts,
      },
      ...(line ? [{ ...AXIS, grid: GRID, values }] : []),
    ],
  };
}

/** Bars over time, and perhaps a line with an axis of its own. It takes the size of `element`. */
export class Chart {
  readonly element = h("div", { class: "chart" });
  private plot?: uPlot;

  constructor(life: AbortSignal) {
    const observer = new ResizeObserver(() => this.plot?.setSize(this.size()));
    observer.observe(this.element);
    life.addEventListener("abort", () => {
      observer.disconnect();
      this.say();
    });
  }

  private size() {
    const { clientWidth, clientHeight } = this.element;
    return {
      width: Math.max(clientWidth, 100),
      height: Math.max(clientHeight - LEGEND_HEIGHT, 60),
    };
  }

  say(message?: HTMLElement): void {
    this.plot?.destroy();
    this.plot = undefined;
    fill(this.element, message);
  }

  show(plot: Plot): void {
    this.say(plot.times.length === 0 ? hint("Nothing to chart.") : undefined);
    if (plot.times.length === 0) return;
    const series = [plot.bars.values, ...(plot.line ? [plot.line.values] : [])];
    this.plot = new uPlot(
      { ...optionsFor(plot), ...this.size() },
      [plot.times, ...series],
      this.element,
    );
  }
}
