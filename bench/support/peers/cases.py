"""The data that the main job is compared on. Every engine gets the same valid polygons."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from support.harness import GEOSLUICE, QUICK, ROOT, run
from support.peers.job import LAYERS, Job
from support.peers.with_duckdb import spatial_duckdb

BOUNDARIES = ROOT.parent / "shared/data/boundaries"
FILE_ROWS = 300_000 if QUICK else 10_000_000
DISTRICTS = 2000 if QUICK else 100_000
SAMPLE_ROWS = 200_000
FIRST_DAY = "2025-01-01"


@dataclass
class Case:
    title: str
    files: int = 1
    kpis: int = 3
    is_uniform: bool = False
    real_layers: tuple[str, ...] = ()  # patterns under BOUNDARIES: the regions, then the districts

    @property
    def rows(self) -> int:
        return self.files * FILE_ROWS


CASES = {
    "standard": Case("standard data"),
    "uniform": Case("uniform points", is_uniform=True),
    "wide": Case("30 KPIs", kpis=30),
    "ireland": Case(
        "Ireland", real_layers=("ireland/counties_itm.gpkg", "ireland/lea_137.geojson")
    ),
    "china": Case("China", real_layers=("china/provinces.geojson", "china/prefectures-wkt.csv")),
    "russia": Case("Russia", real_layers=("russia/regions.shp", "russia/districts/*")),
    "large": Case("ten times the events", files=10),
}


def write_layers(case: Case, job: Job) -> None:
    """FlatGeobuf for geosluice and Parquet for the peers. A real layer's ids are row numbers."""
    database = spatial_duckdb()
    for index, name in enumerate(LAYERS):
        path = job.folder / f"{name}s.fgb"
        if case.real_layers:
            parts = []
            for file in sorted(BOUNDARIES.glob(case.real_layers[index])):
                is_projected = "_itm" in file.name
                shape = (
                    "ST_Transform(geom, 'EPSG:2157', 'EPSG:4326', true)" if is_projected else "geom"
                )
                parts.append(f"select ST_AsWKB({shape}) as wkb from ST_Read('{file}')")
            database.execute(
                f"""copy (select (row_number() over ())::varchar as code,
                    ST_Multi(ST_CollectionExtract(ST_MakeValid(ST_GeomFromWKB(wkb)), 3)) as geom
                from ({" union all ".join(parts)}))
                to '{path}' (format gdal, driver FlatGeobuf, srs 'EPSG:4326')"""
            )
        database.execute(
            f"copy (select code, ST_AsWKB(geom)::blob as wkb from ST_Read('{path}')) "
            f"to '{job.layer(name)}' (row_group_size 10000)"
        )


def scatter_evenly(job: Job, path: Path) -> None:
    """Over the box around the regions, so that some points lie in no polygon."""
    regions = shapely.from_wkb(pq.read_table(job.layer("region"))["wkb"].to_numpy())
    west, south, east, north = shapely.total_bounds(regions)
    group_rows = pq.read_metadata(path).row_group(0).num_rows
    events, random = pq.read_table(path), np.random.default_rng(1)
    for name, low, high in ("lon", west, east), ("lat", south, north):
        values = pa.array(random.uniform(low, high, len(events)).round(6))
        events = events.set_column(events.column_names.index(name), name, values)
    pq.write_table(events, path, row_group_size=group_rows, use_dictionary=["cell"])


def write_events(case: Case, job: Job) -> None:
    shutil.rmtree(job.folder / "in", ignore_errors=True)
    (job.folder / "in").mkdir()
    inside = ["--inside", job.folder / "districts.fgb"] if case.real_layers else []
    generate = [GEOSLUICE, "generate", "--kpis", case.kpis, *inside]
    run(*generate, "--rows", SAMPLE_ROWS, "-o", job.sample)
    for number in range(case.files):
        path = job.folder / f"in/{number}.parquet"
        start = f"{FIRST_DAY}T00:{2 * number:02}:00Z"
        run(*generate, "--rows", FILE_ROWS, "--start", start, "-o", path)
        if case.is_uniform:
            scatter_evenly(job, path)


def prepare(case: Case, scratch: Path) -> Job:
    """Cases on the standard layers share a folder, one after another."""
    job = Job(scratch / (case.title if case.real_layers else "standard"))
    if not job.folder.exists():
        job.folder.mkdir()
        if not case.real_layers:
            run(GEOSLUICE, "generate", "--reference", job.folder, "--districts", DISTRICTS)
        write_layers(case, job)
    write_events(case, job)
    return job
