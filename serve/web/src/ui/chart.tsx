/** Bars over time, and perhaps a line with an axis of its own. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useLatest } from "../hooks";
import { formatCount, formatShort, formatTime } from "./format";
import { Hint } from "./parts";

/** The time from `from` up to `to`, in seconds since 1970. */
export interface Bin {
  from: number;
  to: number;
  count: number;
  value?: number | null;
}

export interface Line {
  label: string;
  format(value: number): string;
  formatTick(value: number): string;
  /** Fixes its axis. */
  range?: [number, number];
}

interface Props {
  bins: Bin[];
  barLabel: string;
  line?: Line;
  /** Gets the start of the first bin that a drag touched, and the end of the last. */
  onSelect?(from: number, to: number): void;
}

const ACCENT = "#0f7c8a";
const AXIS = { stroke: "#66757f", font: "11px Arial, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#e9edf0", width: 1 };
const LEGEND_HEIGHT = 26;
const DAY = 86_400;

function timeLabels(
  _chart: uPlot,
  ticks: number[],
  _axis: number,
  _space: number,
  step: number,
): string[] {
  return ticks.map((tick) => {
    const text = formatTime(1000 * tick, step < 60 ? "second" : "minute");
    if (step >= 365 * DAY) return text.slice(0, 4);
    if (step >= 28 * DAY) return text.slice(0, 7);
    return tick % DAY === 0 ? text.slice(0, 10) : text.slice(11);
  });
}

/** An empty bin breaks the line, which would otherwise suggest values that nobody measured. */
const withGaps = (bins: Bin[]): Bin[] =>
  bins.flatMap((bin, i) =>
    bin.to > bin.from && (bins[i + 1]?.from ?? -Infinity) > bin.to
      ? [bin, { from: bin.to, to: 2 * bin.to - bin.from, count: 0 }]
      : [bin],
  );

function dataOf({ bins, line }: Props): uPlot.AlignedData {
  const all = withGaps(bins);
  return [
    all.map(({ from, to }) => (from + to) / 2),
    all.map(({ count }) => count),
    ...(line ? [all.map(({ value }) => value ?? null)] : []),
  ];
}

/** In a dense chart, only the values that no line joins are drawn as points. */
function loneValues(chart: uPlot, series: number, showsAll: boolean): number[] | null {
  const values = Array.from(chart.data[series] ?? []);
  const has = (i: number) => typeof values[i] === "number";
  return showsAll ? null : [...values.keys()].filter((i) => has(i) && !has(i - 1) && !has(i + 1));
}

/** The options read `props` when they are used, so that the chart outlasts its data. */
function optionsFor(props: { current: Props }): Omit<uPlot.Options, "width" | "height"> {
  const { barLabel, line, onSelect } = props.current;
  const timeRange = (): uPlot.Range.MinMax => {
    const [first = 0, last = 0] = [props.current.bins[0]?.from, props.current.bins.at(-1)?.to];
    const margin = (last - first) / 50 || 30;
    return [first - margin, last + margin];
  };
  const valueRange: uPlot.Range.Function = (_chart, least, most) => {
    const [low, high] = props.current.line?.range ?? [least, most];
    return uPlot.rangeNum(low, high, 0.1, true);
  };
  const select = (chart: uPlot) => {
    const { left, width } = chart.select;
    const [start, end] = [chart.posToVal(left, "x"), chart.posToVal(left + width, "x")];
    const touched = props.current.bins.filter(({ from, to }) => to > start && from < end);
    const [first, last] = [touched[0], touched.at(-1)];
    chart.setSelect({ ...chart.select, width: 0 }, false);
    if (width > 1 && first && last) props.current.onSelect?.(first.from, last.to);
  };
  const startOf = (index: number | null) => {
    const bin = index === null ? undefined : withGaps(props.current.bins)[index];
    return bin ? formatTime(1000 * bin.from, "second") : "–";
  };
  const orDash = (format: (value: number) => string) => (_chart: uPlot, value: number | null) =>
    value === null ? "–" : format(value);
  const counts: uPlot.Axis.Values = (_chart, ticks) =>
    ticks.map((tick) => (Number.isInteger(tick) ? formatShort(tick) : ""));

  const series: uPlot.Series[] = [
    { label: "UTC", value: (_chart, _time, _series, index) => startOf(index) },
    {
      label: barLabel,
      value: orDash(formatCount),
      scale: "bars",
      fill: line ? "#d5e1e6" : "#57a9b3",
      paths: uPlot.paths.bars?.({ size: [0.8, 60, 1] }),
      points: { show: false },
    },
  ];
  const axes: uPlot.Axis[] = [
    { ...AXIS, grid: { show: false }, size: 26, space: 90, values: timeLabels },
    {
      ...AXIS,
      scale: "bars",
      side: line ? 1 : 3,
      grid: line ? { show: false } : GRID,
      values: counts,
    },
  ];
  if (line) {
    const points = { size: 5, fill: ACCENT, filter: loneValues };
    series.push({
      label: line.label,
      value: orDash(line.format),
      stroke: ACCENT,
      width: 2,
      points,
    });
    axes.push({ ...AXIS, grid: GRID, values: (_chart, ticks) => ticks.map(line.formatTick) });
  }
  return {
    tzDate: (time) => uPlot.tzDate(new Date(1000 * time), "Etc/UTC"),
    padding: [10, 12, 0, 0],
    cursor: { y: false, drag: { x: !!onSelect, setScale: false } },
    hooks: { setSelect: [select] },
    scales: {
      x: { range: timeRange },
      y: { range: valueRange },
      bars: { range: (_chart, _least, most) => [0, most * 1.05 || 1] },
    },
    series,
    axes,
  };
}

function Plot(given: Props): VNode {
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  // New data waits for the end of a drag, or the bars would move under the pointer.
  const [held, hold] = useState<Props>();
  const props = useLatest(held ?? given);
  const drawn = JSON.stringify([props.current.bins, props.current.line?.range]);

  useLayoutEffect(() => {
    const box = element.current as HTMLDivElement;
    const size = () => ({
      width: Math.max(box.clientWidth, 100),
      height: Math.max(box.clientHeight - LEGEND_HEIGHT, 60),
    });
    const chart = new uPlot({ ...optionsFor(props), ...size() }, dataOf(props.current), box);
    const observer = new ResizeObserver(() => chart.setSize(size()));
    observer.observe(box);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [props]);
  useLayoutEffect(() => {
    if (drawn) plot.current?.setData(dataOf(props.current));
  }, [drawn, props]);

  const onPointerDown = ({ pointerType }: PointerEvent) => {
    if (pointerType !== "mouse") return;
    hold(given);
    addEventListener("mouseup", () => hold(undefined), { once: true });
  };
  return <div class="chart" ref={element} onPointerDown={onPointerDown} />;
}

/** It takes the size of its place in the layout. */
export function Chart(props: Props): VNode {
  if (props.bins.length === 0) return <Hint>Nothing to chart.</Hint>;
  return <Plot key={`${props.barLabel} ${props.line?.label}`} {...props} />;
}
