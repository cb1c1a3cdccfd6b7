"""A section's scratch folder, and the jobs that fill a table in it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from support.harness import GEOSLUICE, scratch_folder
from support.jobs.checks import check_rollup, check_table
from support.jobs.timing import MANY, Job
from support.table import Settings, Table

DISK_BYTES_PER_EVENT = 600


@contextmanager
def workspace() -> Iterator[Path]:
    """The index store is not kept between runs, since the program may have changed."""
    with scratch_folder(MANY * DISK_BYTES_PER_EVENT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        yield folder


def files_source(path: Path) -> Settings:
    return {"source": {"files": [str(path)]}}


def run_job(name: str, table: Table, more: Settings, rows: int, filled: Sequence[str]) -> Job:
    """`geosluice run` into an empty table, after which every row must have the `filled` columns."""
    config = table.config(more)

    def prepare() -> None:
        table.reset()
        table.config(more)

    def check() -> None:
        check_table(config, rows, filled)
        for rollup in more.get("rollups", {}):
            check_rollup(config, rollup, rows)

    return Job(name, rows, [[GEOSLUICE, "run", config, "--until-end"]], prepare, check)
