"""What every peer is asked to do: tag events with a region, a district and a GeoSOT id, sort them,
and write Parquet with snappy.

A peer is given the job's folder. It loads the layers and warms up before its clock starts, and
prints the seconds that the rest took. It may sort in pieces of any size, as geosluice does.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

LAYERS = ("region", "district")
ORDER = ("geoid", "region_id", "district_id", "cell", "ts")
TICKS_A_DEGREE = 3600 * 2048

# Each step halves the groups of bits, until every bit has a gap beside it.
SPREADING = (
    (16, 0x0000FFFF0000FFFF),
    (8, 0x00FF00FF00FF00FF),
    (4, 0x0F0F0F0F0F0F0F0F),
    (2, 0x3333333333333333),
    (1, 0x5555555555555555),
)


@dataclass
class Job:
    folder: Path

    def layer(self, name: str) -> Path:
        """Parquet with the columns `code` and `wkb`."""
        return self.folder / f"{name}.parquet"

    @property
    def sample(self) -> Path:
        return self.folder / "sample.parquet"

    @property
    def inputs(self) -> list[Path]:
        return sorted((self.folder / "in").iterdir())

    @property
    def output(self) -> Path:
        return self.folder / "out"

    def time(self, tag: Callable[[Path, Path], object]) -> None:
        """`tag` turns one file into a file or a folder."""
        self.output.mkdir()
        tag(self.sample, self.folder / f"warm-up-{time.monotonic_ns()}.parquet")
        start = time.monotonic()
        for path in self.inputs:
            tag(path, self.output / path.name)
        print(time.monotonic() - start)


def given_job() -> Job:
    return Job(Path(sys.argv[1]))


def geoid_sql(rows: str, columns: str, divide: str) -> str:
    """`columns` of `rows`, and a geoid at level 21. `divide` is the division of integers."""

    def step(source: str, x: str, y: str) -> str:
        return f"(select {columns}, {x} as x, {y} as y from {source} as earlier)"

    def seconds(angle: str) -> str:
        return f"(cast(floor(abs({angle}) * {TICKS_A_DEGREE} + 1e-6) as bigint) >> 11)"

    def word(whole: str, angle: str) -> str:
        skipped = f"({whole} {divide} 60) * 4 + ({whole} {divide} 3600) * 256"
        return f"{whole} + {skipped} + case when {angle} < 0 then {1 << 20} else 0 end"

    rows = step(rows, seconds("lon"), seconds("lat"))
    rows = step(rows, word("x", "lon"), word("y", "lat"))
    for shift, mask in SPREADING:
        rows = step(rows, *(f"(({v} | ({v} << {shift})) & {mask})" for v in "xy"))
    return f"select {columns}, (y * 2) | x as geoid from {rows} as spread"


def tagging_sql(events: str, columns: list[str], divide: str, hint: str = "") -> str:
    """Joins with the tables `region` and `district`, which have `code` and `shape`."""
    own = ", ".join(columns)
    tagged = f"""(select {hint} {own}, region.code as region_id, district.code as district_id
        from (select *, ST_Point(lon, lat) as position from {events}) as events
        left join region on ST_Intersects(region.shape, position)
        left join district on ST_Intersects(district.shape, position))"""
    return geoid_sql(tagged, f"{own}, region_id, district_id", divide)
