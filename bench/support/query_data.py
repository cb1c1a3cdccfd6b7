"""The table that the spatial queries read, and its shapes. Both are kept between runs.

Events arrive at the rate of 100M a day, in the standard country with 2,500 districts, and the table
is compacted as it would be a day later. A smaller size is fewer hours, with files of the same size.
"""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import shapely
from pyiceberg.table import StaticTable
from pyproj import Geod, Proj

from support.harness import GEOSLUICE, ROOT, kept, run, say

CONFIG = """\
source: {files: [events.parquet]}
fields: {time: ts, longitude: lon, latitude: lat, cell: cell}
layers:
  region: {file: regions.fgb, id: code}
  district: {file: districts.fgb, id: code}
"""
EARTH = Geod(ellps="WGS84")
ROAD_BUFFER_M = 1000
PAGE_ROWS = 2048


@dataclass
class Data:
    folder: Path
    files: list[str]
    district: shapely.Geometry
    cells: list[int]
    cells_box: tuple[float, float, float, float]
    buildings: list[shapely.Geometry]
    road: shapely.Geometry
    road_area: shapely.Geometry


def query(folder: Path, sql: str) -> list[dict]:
    rows: list[dict] = json.loads(
        run(GEOSLUICE, "query", folder / "pipeline.yaml", sql, "--format", "json").output
    )
    return rows


def data_files(folder: Path) -> list[str]:
    tasks = StaticTable.from_metadata(str(folder / "events")).scan().plan_files()
    return sorted(task.file.file_path.removeprefix("file://") for task in tasks)


def ingest(folder: Path, rows: int) -> None:
    config = folder / "pipeline.yaml"
    config.write_text(f"{CONFIG}table: {{location: events}}")
    sizes = ["--districts", 2500, "--rows", rows, "--per-second", 100_000_000 // 86400]
    run(GEOSLUICE, "generate", "--reference", folder, *sizes, "-o", folder / "events.parquet")
    run(GEOSLUICE, "run", config)
    (folder / "events.parquet").unlink()
    run(GEOSLUICE, "maintain", config)
    # Upkeep would leave the files that it has replaced, half of all, for a while yet.
    live = {Path(path).name for path in data_files(folder)}
    for path in (folder / "events/data").rglob("*.parquet"):
        if path.name not in live:
            path.unlink()


def sort_by_latitude(files: list[str], folder: Path) -> None:
    folder.mkdir()
    for number, path in enumerate(files):
        table = pq.read_table(path, partitioning=None)
        pq.write_table(
            table.sort_by([("latitude", "ascending"), ("longitude", "ascending")]),
            folder / f"{number}.parquet",
            row_group_size=pq.ParquetFile(path).metadata.row_group(0).num_rows,
            max_rows_per_page=PAGE_ROWS,
            use_dictionary=["region_id", "district_id", "cell_id", "source", "source_partition"],
            write_page_index=True,
        )


def by_latitude(data: Data) -> list[str]:
    """The same files, with row groups of the same size, and pages as small as our smallest."""
    folder = kept(data.folder / "by_latitude", lambda path: sort_by_latitude(data.files, path))
    return sorted(map(str, folder.iterdir()))


def make_table(folder: Path, rows: int) -> None:
    say(f"Making {rows:,} rows in {folder}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    ingest(folder, rows)
    (folder / "complete").touch()


def building_at(random: np.random.Generator, lon: float, lat: float) -> shapely.Geometry:
    """Eight corners, 20 to 60 m from its middle."""
    bearings = np.arange(0, 360, 45) + random.uniform(0, 30, 8)
    lons, lats, _ = EARTH.fwd([lon] * 8, [lat] * 8, bearings, random.uniform(20, 60, 8))
    return shapely.Polygon(np.round(np.column_stack([lons, lats]), 7))


def road_through(
    random: np.random.Generator, lon: float, lat: float
) -> tuple[shapely.Geometry, shapely.Geometry]:
    """50 km that wind through a place, and the buffer as a polygon, for engines without metres."""
    headings = np.radians(50 + np.cumsum(random.normal(0, 3, 250)))
    metres = np.cumsum([[0, 0], *200 * np.column_stack([np.sin(headings), np.cos(headings)])], 0)
    line = shapely.LineString(metres - metres[125])
    local = Proj(proj="aeqd", lon_0=lon, lat_0=lat, ellps="WGS84")

    def in_degrees(shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, lambda xy: np.column_stack(local(xy[:, 0], xy[:, 1], True)))

    return in_degrees(line), in_degrees(line.buffer(ROAD_BUFFER_M))


def town_of(place: dict) -> tuple[int, int]:
    return round(place["longitude"]), round(place["latitude"])


def load(rows: int) -> Data:
    folder = ROOT / f"build/bench-spatial-sql/{rows}"
    if not (folder / "complete").exists():
        make_table(folder, rows)

    # Shapes lie where randomly chosen events do, so that busy places are asked about most.
    random = np.random.default_rng(1)
    places = query(
        folder,
        "select longitude, latitude, district_id from events"
        " where source_offset < 1000 order by source_offset",
    )
    # The district, the cells and the road are those of a larger town.
    crowds = Counter(town_of(place) for place in places)
    lon, lat, district_id = sorted(places, key=lambda p: crowds[town_of(p)])[750].values()
    [district] = query(folder, f"select polygon from district where id = {district_id}")
    sites = np.loadtxt(folder / "cells.csv", delimiter=",", skiprows=1)
    distances = EARTH.inv([lon] * len(sites), [lat] * len(sites), sites[:, 1], sites[:, 2])[2]
    cells = sorted(int(cell) for cell in sites[np.argsort(distances)[:30], 0])
    [box] = query(
        folder,
        "select min(longitude), min(latitude), max(longitude), max(latitude) from events"
        f" where cell_id in {tuple(cells)}",
    )
    buildings = [building_at(random, place["longitude"], place["latitude"]) for place in places]
    lines = (f'{number},"{shape.wkt}"\n' for number, shape in enumerate(buildings))
    (folder / "buildings.csv").write_text("number,WKT\n" + "".join(lines))
    return Data(
        folder,
        data_files(folder),
        shapely.from_wkt(district["polygon"]),
        cells,
        tuple(box.values()),
        buildings,
        *road_through(random, lon, lat),
    )
