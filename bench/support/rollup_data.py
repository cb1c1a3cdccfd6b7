"""The planners' rollup, and the two kinds of events on which it is measured."""

import json
import math
from pathlib import Path

COVERAGE = {
    "grid": "square:50",
    "by": ["district_id", "cell_id"],
    "kpis": {"rsrp": {"mean": "power", "above": -105, "percentiles": [5, 50, 95]}, "sinr": {}},
}
KINDS = ("standard", "dense")
DENSE_EVENTS_A_SQUARE_DEGREE = 2.6e8


def generator_options(kind: str, folder: Path, events: int) -> list[object]:
    """Standard events have nearly a group each. Dense ones fill a town, about 50 to a group."""
    if kind == "standard":
        return ["--rows", events]
    side = math.sqrt(events / DENSE_EVENTS_A_SQUARE_DEGREE)
    ring = [[80, 55], [80 + side, 55], [80 + side, 55 + side], [80, 55 + side], [80, 55]]
    town = folder / "town.geojson"
    town.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return ["--rows", events, "--inside", town]


def parquet_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.parquet"))
