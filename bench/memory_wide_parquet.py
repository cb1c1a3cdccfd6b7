"""Peak memory of a whole `geosluice run`, with default settings, on files whose rows are large.

Each file is written with pyarrow's defaults, which put up to 1,048,576 rows in a row group. The
counters have few distinct values, as radio counters do. The floats are all different, so that every
column has a large dictionary. The large values repeat, so that the file does not show their size.
"""

import multiprocessing
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from support.harness import GEOSLUICE, QUICK, Result, run, scratch_folder

COLUMNS = 1900
WIDE_ROWS = 10_000 if QUICK else 100_000
LARGE_ROWS = 1000 if QUICK else 10_000
VALUE_BYTES = 100_000
LIMIT_MB = 1000
DISK_BYTES_PER_WIDE_ROW = 10 * COLUMNS * 16


def events(rows: int, columns: dict[str, pa.Array]) -> pa.Table:
    random = np.random.default_rng(1)
    places = {"lon": random.uniform(10, 11, rows), "lat": random.uniform(50, 51, rows)}
    times = pa.array(1_750_000_000_000 + np.arange(rows), pa.timestamp("ms", "UTC"))
    return pa.table({"ts": times} | places | columns)


def wide(values: pa.Array) -> pa.Table:
    """The columns are windows on one array, which keeps this process small."""
    rows = len(values) - COLUMNS
    return events(rows, {f"c{i}": values.slice(i, rows) for i in range(COLUMNS)})


def counters(rows: int) -> pa.Table:
    return wide(pa.array(np.random.default_rng(2).integers(0, 16, rows + COLUMNS)))


def floats(rows: int) -> pa.Table:
    return wide(pa.array(np.random.default_rng(3).random(rows + COLUMNS, np.float32)))


def large_values(rows: int) -> pa.Table:
    hundred = pa.array([str(i % 10) * VALUE_BYTES for i in range(100)])
    return events(rows, {"trace": pa.chunked_array([hundred] * (rows // 100))})


def write(make: Callable[[int], pa.Table], rows: int, path: Path) -> None:
    if path.suffix == ".orc":
        orc.write_table(make(rows), path, compression="zstd")
    else:
        pq.write_table(make(rows), path)


def measure(name: str, make: Callable[[int], pa.Table], rows: int, path: Path) -> None:
    # A child's peak counts from its parent's, so the file is made in a process of its own.
    writer = multiprocessing.get_context("spawn").Process(target=write, args=(make, rows, path))
    writer.start()
    writer.join()
    config = path.with_name("pipeline.yaml")
    config.write_text(f"source: {{files: [{path.name}]}}\ntable: {{location: events}}\n")
    usage = run(GEOSLUICE, "run", config)
    stored = run(GEOSLUICE, "query", config, "select count(*) from events").output
    assert str(rows) in stored.replace(",", ""), stored
    Result(
        f"Peak MB of a run on {rows:,} {name}",
        usage.peak_bytes / 1e6,
        at_most=LIMIT_MB,
        detail=f"{path.stat().st_size / 1e6:,.0f} MB in {usage.cpu_s:.1f} s of CPU",
    ).report()
    shutil.rmtree(path.with_name("events"))
    path.unlink()


def main() -> None:
    cases = [
        (f"Parquet rows of {COLUMNS:,} counters", counters, WIDE_ROWS, "parquet"),
        (f"Parquet rows of {COLUMNS:,} counters", counters, 10 * WIDE_ROWS, "parquet"),
        (f"Parquet rows of {COLUMNS:,} distinct floats", floats, WIDE_ROWS, "parquet"),
        (f"ORC rows of {COLUMNS:,} counters", counters, WIDE_ROWS, "orc"),
        ("Parquet rows of 100 kB", large_values, LARGE_ROWS, "parquet"),
        ("Parquet rows of 100 kB", large_values, 10 * LARGE_ROWS, "parquet"),
        ("ORC rows of 100 kB", large_values, LARGE_ROWS, "orc"),
    ]
    with scratch_folder(WIDE_ROWS * DISK_BYTES_PER_WIDE_ROW) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        for name, make, rows, suffix in cases:
            measure(name, make, rows, folder / f"input.{suffix}")


if __name__ == "__main__":
    main()
