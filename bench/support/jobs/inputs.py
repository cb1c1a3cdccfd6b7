"""The layers, and files of events as other tools write them. All are kept between runs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq

from support.harness import GEOSLUICE, ROOT, STANDARD_CONFIG, kept, run
from support.peers import cases
from support.peers.job import Job
from support.peers.with_duckdb import spatial_duckdb
from support.table import Settings

KEPT = ROOT / "build/bench-jobs"
BATCH_ROWS = 1024 * 1024  # the size of pyarrow's row groups
WITH_TIME_AS_TEXT = "* replace (strftime(make_timestamp(epoch_us(ts)), '%Y-%m-%dT%X.%fZ') as ts)"


def copy_batches(source: Path, writer_for: Callable[[pa.Schema], pq.ParquetWriter]) -> None:
    """Other tools' files seldom declare that a column has no nulls, so these do not."""
    events = pq.ParquetFile(source)
    schema = pa.schema(field.with_nullable(True) for field in events.schema_arrow)
    with writer_for(schema) as writer:
        for batch in events.iter_batches(BATCH_ROWS):
            writer.write(pa.table(batch).cast(schema))


def write_delimited(source: Path, target: Path) -> None:
    options = pyarrow.csv.WriteOptions(delimiter="\t" if target.suffix == ".tsv" else ",")
    copy_batches(
        source, lambda schema: pyarrow.csv.CSVWriter(target, schema, write_options=options)
    )


def write_gzipped_csv(source: Path, target: Path) -> None:
    plain = target.with_suffix("")
    write_delimited(source, plain)
    run("gzip", plain)


def write_orc(source: Path, target: Path) -> None:
    copy_batches(source, lambda _: pyarrow.orc.ORCWriter(target, compression="snappy"))


def write_json_lines(source: Path, target: Path) -> None:
    duckdb.execute(f"copy (select {WITH_TIME_AS_TEXT} from '{source}') to '{target}'")


def write_avro(source: Path, target: Path) -> None:
    """fastavro takes minutes over 10M records."""
    sql = f"insert into function file('{target}', Avro) select * from file('{source}')"
    run(sys.executable, "-m", "chdb", sql)


def write_with_gdal(source: Path, target: Path) -> None:
    driver = target.suffix.removeprefix(".")
    columns = WITH_TIME_AS_TEXT
    if driver == "geojson":
        columns += ", ST_Point(lon, lat) as geom"
    spatial_duckdb().execute(
        f"copy (select {columns} from '{source}') to '{target}' (format gdal, driver '{driver}')"
    )


@dataclass(frozen=True)
class Format:
    name: str
    extension: str
    write: Callable[[Path, Path], None] | None  # from the Parquet file
    clickhouse_name: str | None = None  # None for those that no one uses for many rows
    target: float | None = None  # times as fast as ClickHouse


PARQUET = Format("Parquet", "parquet", None, "Parquet", target=4)
CSV = Format("CSV", "csv", write_delimited, "CSVWithNames", target=3)
FORMATS = (
    PARQUET,
    CSV,
    Format("JSON Lines", "jsonl", write_json_lines, "JSONEachRow", target=3),
    Format("gzipped CSV", "csv.gz", write_gzipped_csv, "CSVWithNames", target=2),
    Format("ORC", "orc", write_orc, "ORC"),
    Format("Avro", "avro", write_avro, "Avro"),
    Format("TSV", "tsv", write_delimited),
    Format("GeoJSON", "geojson", write_with_gdal),
    Format("XLSX", "xlsx", write_with_gdal),
    Format("ODS", "ods", write_with_gdal),
)


@dataclass
class Dataset:
    """A folder with regions.fgb and districts.fgb, and events that lie in the districts."""

    folder: Path
    is_real: bool = False

    def layer(self, name: str) -> Path:
        return self.folder / f"{name}s.fgb"

    @property
    def settings(self) -> Settings:
        layers = STANDARD_CONFIG["layers"].items()
        located = {name: layer | {"file": str(self.layer(name))} for name, layer in layers}
        return STANDARD_CONFIG | {"layers": located}

    @property
    def filled_columns(self) -> list[str]:
        """Those that no row may lack. Real regions do not quite cover their districts."""
        return ["geoid", "district_id"] + ([] if self.is_real else ["region_id"])

    def write_parquet(self, rows: int, target: Path) -> None:
        generated = target.with_name("generated.parquet")
        inside = ["--inside", self.layer("district")] if self.is_real else []
        run(GEOSLUICE, "generate", "--rows", rows, *inside, "-o", generated)
        copy_batches(generated, lambda schema: pq.ParquetWriter(target, schema))

    def events(self, rows: int, form: Format = PARQUET) -> Path:
        def write(target: Path) -> None:
            if form.write:
                form.write(self.events(rows), target)
            else:
                self.write_parquet(rows, target)

        return kept(self.folder / f"{rows}/events.{form.extension}", write)


def standard_dataset() -> Dataset:
    def generate(folder: Path) -> None:
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", cases.DISTRICTS)

    return Dataset(kept(KEPT / f"standard-{cases.DISTRICTS}", generate))


def real_dataset(case: cases.Case) -> Dataset:
    def convert(folder: Path) -> None:
        folder.mkdir()
        cases.write_layers(case, Job(folder))

    return Dataset(kept(KEPT / case.title.lower(), convert), is_real=True)
