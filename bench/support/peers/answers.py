"""Whether two engines wrote the same rows."""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq

PEER_COLUMNS = "epoch_us(ts), lon, lat, cell::varchar"
OUR_COLUMNS = "epoch_us(event_time), longitude, latitude, cell_id::varchar"
SHARED_COLUMNS = "subscriber, rsrp, geoid, region_id::varchar, district_id::varchar"

# A join gives an event a row for each polygon that it lies in, where geosluice takes the smallest.
MOST_OVERLAPS = 0.01


def row_hashes(folder: Path, columns: str) -> np.ndarray:
    """Sorted. Ends the program if a file is not in the order of its geoids."""
    paths = [str(path) for path in folder.rglob("*.parquet") if path.is_file()]
    for path in paths:
        if (np.diff(pq.ParquetFile(path).read(["geoid"])["geoid"].to_numpy()) < 0).any():
            sys.exit(f"{path} is not sorted")
    rows = duckdb.read_parquet(paths, hive_partitioning=False)
    return np.sort(rows.select(f"hash({columns}, {SHARED_COLUMNS}) as row").fetchnumpy()["row"])


def check_agreement(name: str, ours: np.ndarray, output: Path) -> None:
    theirs = row_hashes(output, PEER_COLUMNS)
    places = np.searchsorted(theirs, ours).clip(max=len(theirs) - 1)
    missing, extra = np.count_nonzero(theirs[places] != ours), len(theirs) - len(ours)
    if missing or not 0 <= extra <= MOST_OVERLAPS * len(ours):
        sys.exit(f"{name} lacks {missing:,} of geosluice's rows, and has {extra:,} more in all")
