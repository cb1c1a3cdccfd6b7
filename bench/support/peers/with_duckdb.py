"""DuckDB's spatial join operator, which builds an R-tree over each layer.

It tests a point against every edge of a polygon, so it is given large polygons cut into small ones.
"""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from support.peers.job import LAYERS, ORDER, given_job, tagging_sql

PIECE_VERTICES = 256
OFF_CENTRE = 0.5 + 2**0.5 / 1000  # so that no event lies on a cut, and is counted twice


def spatial_duckdb() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    [extension] = Path(str(files("duckdb_extension_spatial"))).rglob("*.duckdb_extension")
    return database.execute(f"load '{extension}'; set enable_progress_bar = false")


def subdivided(shape: shapely.Geometry) -> Iterator[shapely.Geometry]:
    if shapely.get_num_coordinates(shape) <= PIECE_VERTICES:
        yield shape
        return
    west, south, east, north = shape.bounds
    if east - west > north - south:
        cut = west + (east - west) * OFF_CENTRE
        halves = (west, south, cut, north), (cut, south, east, north)
    else:
        cut = south + (north - south) * OFF_CENTRE
        halves = (west, south, east, cut), (west, cut, east, north)
    for half in halves:
        for part in shapely.get_parts(shape.intersection(shapely.box(*half))):
            if part.area > 0:
                yield from subdivided(part)


def pieces_of(layer: Path) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"code": feature["code"], "wkb": piece.wkb}
            for feature in pq.read_table(layer).to_pylist()
            for piece in subdivided(shapely.from_wkb(feature["wkb"]))
        ]
    )


def main() -> None:
    job, database = given_job(), spatial_duckdb()
    for name in LAYERS:
        database.register("pieces", pieces_of(job.layer(name)))
        database.execute(
            f"create table {name} as select code, ST_GeomFromWKB(wkb) shape from pieces"
        )

    def tag(source: Path, target: Path) -> None:
        rows = tagging_sql(f"'{source}'", pq.read_schema(source).names, "//")
        database.execute(f"copy ({rows} order by {', '.join(ORDER)}) to '{target}'")

    job.time(tag)


if __name__ == "__main__":
    main()
