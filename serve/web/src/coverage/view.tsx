import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { LayerOutlines } from "../map/layers";
import { MapPane, Notice, useViewport } from "../map/pane";
import { SketchOverlay, useSketch } from "../map/sketch";
import type { Stage } from "../map/stage";
import { SqlBox } from "../sql/box";
import { ResultOverlay } from "../sql/overlay";
import { useQuery } from "../sql/query";
import { Placard, Tabs } from "../ui/parts";
import { useView, Workspace } from "../view";
import { ColourControls, MeasureControls } from "./controls";
import { SliceControls } from "./filters";
import { Footprint } from "./footprint";
import { useHeat } from "./heat";
import { HeatOverlay, Totals } from "./heat-overlay";
import { useHome } from "./home";
import { PROBLEMS_TAB, ProblemOverlay, ProblemsPage, useProblems } from "./problems";
import { scopeOf, useQuestion } from "./question";
import { NO_SELECTION, useSelection } from "./selection";
import { SelectionPanel } from "./selection-panel";
import { describeSlice } from "./slice";
import { Trend } from "./trend";

/** The chart covers whole squares. Large ones let a coarse rollup answer. */
const CHART_SQUARES = 24;
const FLOORS_PITCH = 55;
const TREND_TAB = "Over time";

function Events(): VNode {
  const { address, go } = useView();
  const { comparison, sides } = useQuestion();
  const [stage, setStage] = useState<Stage>();
  const home = useHome();
  const viewport = useViewport(stage);
  const query = useQuery(stage);
  const { heat, features, error, isBusy } = useHeat(query.mapped ? undefined : viewport);
  const selection = useSelection();
  const problems = useProblems(stage);
  const sketch = useSketch(stage, (shape) => go({ ...NO_SELECTION, area: JSON.stringify(shape) }));

  const showAll = () => go({ at: "", ...Object.assign({}, ...sides.map((side) => side.copyOf())) });
  const contentsOf = (index: number) => {
    const side = sides[index];
    return (
      <>
        <LayerOutlines />
        <Footprint
          cell={selection?.cell}
          viewport={viewport}
          sideIndex={index}
          scale={comparison === "difference" ? undefined : heat?.scale}
        />
        <HeatOverlay heat={heat} picture={heat?.pictures[index]} features={features[index]} />
        <ProblemOverlay problems={problems} />
        <ResultOverlay result={query.mapped} />
        {comparison === "side" && side && (
          <Notice>
            <b>{side.name}</b> {describeSlice(side.slice)}
          </Notice>
        )}
        <SketchOverlay
          sketch={index === 0 ? sketch : { ...sketch, tool: undefined, error: undefined }}
          shape={selection?.shape}
          bufferMetres={selection?.bufferMetres}
        />
        {error && <Notice isError>{error.message}</Notice>}
        {heat?.isEmpty && !isBusy && !sketch.tool && index === 0 && (
          <Notice>
            No such events lie here.{" "}
            <button type="button" class="quiet" onClick={showAll}>
              Show all
            </button>
          </Notice>
        )}
      </>
    );
  };
  const maps = (
    <>
      <MapPane home={home} isBusy={isBusy} onOpen={setStage}>
        {contentsOf(0)}
      </MapPane>
      {comparison === "side" &&
        (stage ? (
          <MapPane label="Map B" leader={stage} isBusy={isBusy}>
            {contentsOf(1)}
          </MapPane>
        ) : (
          <div />
        ))}
    </>
  );

  const panel = (
    <>
      <div class="group">
        {sides.map((side, i) => (
          <Totals key={side.name} side={side} picture={heat?.sides[i]} />
        ))}
      </div>
      <MeasureControls
        onFloors={(isOn) => stage?.map.easeTo({ pitch: isOn ? FLOORS_PITCH : 0, duration: 400 })}
      />
      {sides.map((side, i) => (
        <SliceControls key={i} side={side} />
      ))}
      <SelectionPanel selection={selection} sketch={sketch} stage={stage} />
      <ColourControls />
    </>
  );

  const tab = address.choice("dock", [TREND_TAB, PROBLEMS_TAB, "SQL"]);
  const trend = (
    <Trend
      scope={
        selection?.scope ?? (viewport && scopeOf({ bbox: viewport.bbox, across: CHART_SQUARES }))
      }
    />
  );
  const pages = {
    [TREND_TAB]: tab === TREND_TAB && trend,
    [PROBLEMS_TAB]: (
      <ProblemsPage problems={problems} trend={tab === PROBLEMS_TAB && selection && trend} />
    ),
    SQL: <SqlBox query={query} />,
  };
  return <Workspace panel={panel} maps={maps} dock={<Tabs pages={pages} />} />;
}

export function Coverage(): VNode {
  const { events } = useView();
  if (events?.first) return <Events />;
  if (!events)
    return (
      <Placard
        title="No events here"
        text="This config has a catalog alone. Give it a source and a table to map events."
      />
    );
  return (
    <Placard
      title="Waiting for the first events"
      text="The map appears as soon as the pipeline commits some. If it is not running, start it:"
    >
      <code>geosluice run CONFIG</code>
    </Placard>
  );
}
