/** The controls for what is mapped, and in which colours. */
import type { VNode } from "preact";
import type { Address } from "../address";
import type { ScaleOptions } from "../map/scale";
import { capitalised } from "../ui/format";
import { Checkbox, Input, Select } from "../ui/inputs";
import { Group, Row } from "../ui/parts";
import { useView } from "../view";
import { isBetterLow, type Measure, STATISTICS } from "./measure";
import { COMPARISONS, layerOf, useQuestion } from "./question";
import { Side } from "./slice";

const GROUPINGS = new Map([
  ["grid", "Grid square"],
  ["cell", "Radio cell"],
]);

/** A scale that was set for one measure would be wrong for another. */
const AUTOMATIC_SCALE = { low: "", high: "", spread: "", reversed: "" };

export function scaleOptionsOf(
  address: Address,
  measure: Measure,
  isDifference: boolean,
): ScaleOptions {
  const unit = measure.statistic === "share_above" ? 0.01 : 1;
  const end = (name: string) => {
    const value = address.number(name);
    return value === undefined ? undefined : value * unit;
  };
  const isReversed = (address.number("reversed") ?? Number(isBetterLow(measure))) !== 0;
  if (isDifference) return { kind: "difference", high: end("spread"), isReversed };
  const kind = measure.statistic === "samples" ? "count" : "level";
  return { kind, low: end("low"), high: end("high"), isReversed };
}

export function MeasureControls({ onFloors }: { onFloors(isOn: boolean): void }): VNode {
  const { address, now, go } = useView();
  const { events, measure, groupings, by, canHaveFloors, floors, comparison, sides } =
    useQuestion();
  const compare = (compare: string) => {
    const b = new Side("B", address, now);
    go({ compare, ...(compare && comparison ? {} : b.copyOf(compare ? sides[0] : undefined)) });
  };
  const showFloors = (isOn: boolean) => {
    go({ floors: isOn ? 1 : "" });
    onFloors(isOn);
  };
  return (
    <Group title="Measure">
      {measure.kpi && (
        <Row>
          <Select
            label="KPI"
            options={events.kpis.map((name) => [name, name])}
            value={measure.kpi}
            onChange={(kpi) => go({ kpi, limit: "", bad: "", ...AUTOMATIC_SCALE })}
          />
          <Select
            label="Statistic"
            options={Object.entries(STATISTICS)}
            value={measure.statistic}
            onChange={(statistic) => go({ statistic, ...AUTOMATIC_SCALE })}
          />
        </Row>
      )}
      {measure.statistic === "share_above" && (
        <Input
          label="Threshold"
          type="number"
          value={measure.threshold}
          onChange={(threshold) => go({ threshold })}
        />
      )}
      <Row>
        <Select
          label="Map by"
          options={groupings.map((name) => [
            name,
            GROUPINGS.get(name) ?? capitalised(layerOf(name) ?? name),
          ])}
          value={by}
          onChange={(by) => go({ by })}
        />
        <Select
          label="Compare"
          options={Object.entries(COMPARISONS)}
          value={comparison}
          onChange={compare}
        />
      </Row>
      {canHaveFloors && (
        <Checkbox checked={floors} onChange={showFloors}>
          In 3D, by floor
        </Checkbox>
      )}
    </Group>
  );
}

export function ColourControls(): VNode {
  const { address, go } = useView();
  const { measure, comparison } = useQuestion();
  const isDifference = comparison === "difference";
  const unit = measure.statistic === "share_above" ? ", %" : "";
  const number = (name: string, label: string, placeholder: string) => (
    <Input
      key={name}
      label={label}
      type="number"
      value={address.number(name)}
      placeholder={placeholder}
      onChange={(value) => go({ [name]: value })}
    />
  );
  return (
    <Group title="Colours">
      <Row>
        {isDifference
          ? number("spread", `Largest difference${unit}`, "Automatic")
          : [
              number("low", `Lowest${unit}`, "Automatic"),
              number("high", `Highest${unit}`, "Automatic"),
            ]}
        {number("least", "Fewest values", "Any")}
      </Row>
      <Checkbox
        checked={!!scaleOptionsOf(address, measure, isDifference).isReversed}
        onChange={(isOn) => go({ reversed: Number(isOn) })}
      >
        Reversed: lower is better
      </Checkbox>
    </Group>
  );
}
