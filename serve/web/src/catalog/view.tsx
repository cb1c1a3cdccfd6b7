import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box } from "../api";
import type { Answer } from "../hooks";
import { LayerOutlines, type Region, useRegion } from "../map/layers";
import { MapPane, Notice, WORLD } from "../map/pane";
import { boundsOf } from "../map/shapes";
import { SketchOverlay, useSketch } from "../map/sketch";
import type { Stage } from "../map/stage";
import { asSentence } from "../ui/format";
import { Placard } from "../ui/parts";
import { useView, Workspace } from "../view";
import { AdminButton, AdminScreen } from "./admin/screen";
import { CountsDock } from "./facets";
import { Footprints, surroundingsOf } from "./footprints";
import { type OpenRecord, useOpenRecord } from "./open-record";
import { RecordPage } from "./record";
import { ResultList } from "./result-list";
import { type Results, useResults } from "./results";
import { RevisionContext, useCatalog, usePolledRevision, useRevision } from "./revision";
import { type Search, useSearch } from "./search";
import { SearchForm } from "./search-form";
import type { Counts } from "./stac";

/** Where the map goes when the address has no position. It is undefined until that is known. */
function homeOf(
  record: OpenRecord,
  search: Search,
  region: Answer<Region>,
  results: Results,
): Box | undefined {
  if (record.isBusy || region.isBusy) return undefined;
  const shape = search.area ?? region.value?.outline;
  const chosen = (record.value && surroundingsOf([record.value])) ?? (shape && boundsOf([shape]));
  if (chosen || !search.isFiltered) return chosen ?? WORLD;
  return results.isBusy ? undefined : (surroundingsOf(results.items ?? []) ?? WORLD);
}

function Records(): VNode {
  const { overview, address } = useView();
  const { error } = useRevision();
  const [stage, setStage] = useState<Stage>();
  const search = useSearch();
  const results = useResults(search);
  const counts = useCatalog<Counts>("/stac/counts", search.body);
  const record = useOpenRecord();
  const region = useRegion(search.place?.region);
  const sketch = useSketch(stage, (shape) =>
    search.change({ area: JSON.stringify(shape), place: "" }),
  );
  const scroller = useRef<HTMLDivElement>(null);
  // Only a new search makes the results busy, and its list starts at the top.
  useLayoutEffect(() => {
    if (results.isBusy) scroller.current?.scrollTo(0, 0);
  }, [results.isBusy]);

  // The list stays in the page under a record, and so keeps its place.
  const panel = (
    <div class="pages">
      <div class="page" inert={!!record.path}>
        <div class="scroller" ref={scroller}>
          {overview.is_admin && <AdminButton />}
          <SearchForm search={search} sketch={sketch} />
          <ResultList
            search={search}
            results={results}
            total={counts.isBusy ? undefined : counts.value?.total}
            onOpen={record.open}
          />
        </div>
      </div>
      {record.path && <RecordPage key={record.path} record={record} />}
    </div>
  );
  const map = (
    <MapPane
      home={address.get("at") ? WORLD : homeOf(record, search, region, results)}
      isBusy={results.isBusy || record.isBusy}
      onOpen={setStage}
    >
      <LayerOutlines />
      <Footprints items={results.items} open={record.value} onOpen={record.open} />
      <SketchOverlay sketch={sketch} shape={search.area ?? region.value?.outline} />
      {error && (
        <Notice isError>{asSentence(error.message)} What you see may be out of date.</Notice>
      )}
    </MapPane>
  );
  return (
    <Workspace panel={panel} maps={map} dock={<CountsDock counts={counts} search={search} />} />
  );
}

function Screens(): VNode {
  const { overview, address } = useView();
  const revision = usePolledRevision();
  const showsAdmin = overview.is_admin && !!address.get("admin");
  // Whatever was asked before the first revision came would be asked again at once.
  if (revision.isBusy) return <div aria-busy="true" />;
  return (
    <RevisionContext.Provider value={revision}>
      <div class="catalog">
        <div class="page" inert={showsAdmin}>
          <Records />
        </div>
        {showsAdmin && <AdminScreen />}
      </div>
    </RevisionContext.Provider>
  );
}

export function Catalog(): VNode {
  if (useView().overview.has_catalog) return <Screens />;
  return (
    <Placard
      title="No catalog here"
      text="To search satellite scenes beside your events, add this to the config:"
    >
      <code>{"catalog: {location: warehouse/catalog}"}</code>
    </Placard>
  );
}
