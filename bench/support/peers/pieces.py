"""Work on a Parquet file in pieces, with a process for each processor."""

import multiprocessing
import os
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from support.peers.job import Job

PIECE_ROWS = 1_000_000
REPEATING = ["region_id", "district_id", "cell"]

Change = Callable[[pa.Table], pa.Table]


def rewrite(change: Change, source: Path, row_groups: list[int], target: Path) -> None:
    pa.set_cpu_count(1)
    rows = change(pq.ParquetFile(source).read_row_groups(row_groups, use_threads=False))
    pq.write_table(rows, target, use_dictionary=REPEATING)


def time_in_pieces(job: Job, change: Change) -> None:
    """The processes are forked, and so share what the caller has prepared."""
    processes = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(processes) as pool:

        def tag(source: Path, target: Path) -> None:
            footer = pq.read_metadata(source)
            count = processes * max(round(footer.num_rows / PIECE_ROWS / processes), 1)
            groups = list(range(footer.num_row_groups))
            target.mkdir()
            pieces = [
                (change, source, groups[i::count], target / f"{i}.parquet")
                for i in range(min(count, len(groups)))
            ]
            pool.starmap(rewrite, pieces, chunksize=1)

        job.time(tag)
