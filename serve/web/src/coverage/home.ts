/** Where the map opens: on the events, less a few that lie far from all the others. */

import type { Box, Overview } from "../api";
import { useAnswer } from "../hooks";
import { WORLD } from "../map/pane";
import { sum } from "../sum";
import { useView } from "../view";
import { askCoverage, type Reply } from "./question";

/** Large squares let a coarse rollup answer. */
const SQUARES_ACROSS = 48;
const MOST_ROUNDS = 4;
/** Strays are this share of the events at most, or one of ten, and lie this many widths away. */
const STRAY_SHARE = 0.02;
const STRAY_REACH = 1.5;

type Side = "west" | "south" | "east" | "north";
type Square = Record<Side | "samples", number>;

const sizeOf = ([west, south, east, north]: Box): number =>
  Math.max(east - west + (east < west ? 360 : 0), north - south);

/** Cuts the globe open at the widest gap between the squares, and not always at the antimeridian. */
function unwrapped(squares: Square[]): Square[] {
  const sorted = squares.toSorted((a, b) => a.west - b.west);
  const gaps = sorted.map(({ west }, i) => west - (sorted.at(i - 1)?.west ?? 0) + (i ? 0 : 360));
  const cut = gaps.indexOf(gaps.reduce((a, b) => Math.max(a, b)));
  return sorted.map((square, i) =>
    i < cut ? { ...square, west: square.west + 360, east: square.east + 360 } : square,
  );
}

/** The box that leaves out up to `spared` events on each side. */
function boxOf(squares: Square[], spared: number): Box {
  const edge = (side: Side, inwards: number) => {
    let passed = 0;
    for (const square of squares.toSorted((a, b) => inwards * (a[side] - b[side]))) {
      passed += square.samples;
      if (passed > spared) return square[side];
    }
    return 0;
  };
  return [edge("west", 1), edge("south", 1), edge("east", -1), edge("north", -1)];
}

function withoutStrays(all: Square[]): Box {
  const squares = unwrapped(all);
  const events = sum(squares.map(({ samples }) => samples));
  const bulk = boxOf(squares, Math.max(STRAY_SHARE * events, events >= 10 ? 1 : 0));
  const reach = STRAY_REACH * sizeOf(bulk);
  const isNear = ({ west, south, east, north }: Square) =>
    Math.max(bulk[0] - east, bulk[1] - north, west - bulk[2], south - bulk[3]) <= reach;
  const [west, south, east, north] = boxOf(squares.filter(isNear), 0);
  return [west >= 180 ? west - 360 : west, south, east > 180 ? east - 360 : east, north];
}

/** Each round looks closer, with smaller squares, until the box no longer shrinks much. */
async function findHome(overview: Overview, extent: Box, signal: AbortSignal): Promise<Box> {
  let bbox = extent;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const { rows } = await askCoverage<Reply<Square>>(
      overview,
      "map",
      { bbox, across: SQUARES_ACROSS },
      signal,
    );
    const closer = rows.length > 0 ? withoutStrays(rows) : bbox;
    if (sizeOf(closer) >= sizeOf(bbox) / 2) break;
    bbox = closer;
  }
  return bbox;
}

/** Undefined while it is being found, which it is only if the address has no position. */
export function useHome(): Box | undefined {
  const { overview, events, address } = useView();
  const extent = events?.bbox;
  const isWanted = !/^-?\d/.test(address.get("at") ?? "");
  const { value, error } = useAnswer(isWanted && !!extent, (signal) =>
    findHome(overview, extent as Box, signal),
  );
  if (!extent) return WORLD;
  return error || !isWanted ? extent : value;
}
