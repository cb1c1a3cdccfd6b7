/** A record's own page. */
import type { VNode } from "preact";

import { boundsOf, wrapLongitude } from "../map/shapes";
import { type Column, Failure, Group, Hint, Table } from "../ui/parts";
import { Access } from "./access";
import { Cards } from "./cards";
import { Files } from "./files";
import { isPolar, LAST_LATITUDE } from "./footprints";
import { Markdown } from "./markdown";
import type { OpenRecord } from "./open-record";
import { QuickLook } from "./quicklook";
import { useCatalog } from "./revision";
import { asText, type Item, itemPath, type Key, type Page, summaryOf, titleOf } from "./stac";

const RESTRICTED = "geosluice:restricted";
const SHOWN_ELSEWHERE = ["title", "description", RESTRICTED];
const GONE = { message: "This record is not in the catalog. It may have been deleted." };

const COLUMNS: Column<[string, unknown]>[] = [
  { heading: "Name", cell: ([name]) => name },
  { heading: "Value", cell: ([, value]) => asText(value) },
];

const degrees = (value: number, [positive, negative]: string): string =>
  `${Number(Math.abs(value).toFixed(2))}°${value < 0 ? negative : positive}`;

function describeFootprint({ geometry }: Item): string {
  const bounds = geometry && boundsOf([geometry]);
  if (!bounds) return "The record has no footprint, so neither the map nor an area finds it.";
  const [west, south, east, north] = bounds;
  const span = (ends: number[], letters: string) =>
    [...new Set(ends.map((end) => degrees(end, letters)))].join(" to ");
  const extent = `${span([south, north], "NS")}, ${span([west, east].map(wrapLongitude), "EW")}`;
  return isPolar(bounds)
    ? `${extent}. The map ends near ${span([Math.sign(south) * LAST_LATITUDE], "NS")}, so a dot there stands for the footprint.`
    : extent;
}

interface Props {
  item: Item;
  onOpen(key: Key): void;
}

function Similar({ item, onOpen }: Props): VNode {
  const { value, error } = useCatalog<Page>(`${itemPath(item)}/similar?limit=5`);
  return (
    <Group title="Similar records">
      <Cards items={value?.features} onOpen={onOpen} />
      {value?.features.length === 0 && <Hint>No other record overlaps this one.</Hint>}
      <Failure error={error} />
    </Group>
  );
}

function Details({ item, onOpen }: Props): VNode {
  const { properties } = item;
  const others = Object.entries({ id: item.id, ...properties }).filter(
    ([name, value]) => value !== null && !SHOWN_ELSEWHERE.includes(name),
  );
  return (
    <>
      <div class="group record">
        <h1>{titleOf(item)}</h1>
        <Hint>{summaryOf(item)}</Hint>
        <Hint>{describeFootprint(item)}</Hint>
        <QuickLook item={item} />
        {!!properties.description && <Markdown text={asText(properties.description)} />}
      </div>
      {properties[RESTRICTED] ? <Access collection={item.collection} /> : <Files item={item} />}
      {item.geometry && <Similar item={item} onOpen={onOpen} />}
      <Group title="Properties">
        <Table label="Properties" columns={COLUMNS} items={others} keyOf={([name]) => name} />
      </Group>
    </>
  );
}

export function RecordPage({ record }: { record: OpenRecord }): VNode {
  const { value, error, isBusy, open, close } = record;
  return (
    <div class="scroller">
      <div class="group">
        <button type="button" class="quiet link back" onClick={close}>
          ‹ Back to the results
        </button>
        {isBusy && <Hint>Loading the record…</Hint>}
        <Failure error={error?.status === 404 ? GONE : error} />
      </div>
      {value && <Details item={value} onOpen={open} />}
    </div>
  );
}
