"""`enrich` with both standard layers to one file and to a folder, and of one row twice.

`enrich` keeps the rows' order in one file. ClickHouse is credited with the faster of keeping the
order and sorting, since its look-ups are quicker after a sort.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from support.harness import GEOSLUICE, Usage
from support.jobs.checks import check_files, differing_ids
from support.jobs.clickhouse import IDS, tagging
from support.jobs.file_jobs import FileJobs, file_jobs
from support.jobs.inputs import CSV, PARQUET, Dataset, standard_dataset
from support.jobs.timing import (
    FEW,
    MANY,
    SIZES,
    Job,
    in_turns,
    measure,
    ratios,
    report_median,
    report_speed_up,
)
from support.peers.cases import DISTRICTS
from support.peers.job import LAYERS


def enrich_job(
    name: str,
    dataset: Dataset,
    events: Path,
    rows: int,
    output: Path,
    layers: Sequence[str] = LAYERS,
) -> Job:
    """`output` is a file, or with no extension a folder. Its parent is emptied for each trial."""
    options = [f"--layer={layer}={dataset.layer(layer)}:code" for layer in layers]
    target, written = (output, output) if output.suffix else (f"{output}/", output / "**/*.parquet")

    def prepare() -> None:
        shutil.rmtree(output.parent, ignore_errors=True)
        output.parent.mkdir()
        os.sync()

    def check() -> None:
        check_files(written, rows, ["geoid", *(f"{layer}_id" for layer in layers)])

    return Job(name, rows, [[GEOSLUICE, "enrich", events, *options, "-o", target]], prepare, check)


def compare_one_file(jobs: FileJobs, output: Path) -> None:
    name, dataset = "enrich, Parquet to one file", jobs.dataset
    measure(enrich_job(name, dataset, dataset.events(FEW), FEW, output))
    events, peer_output = dataset.events(MANY), jobs.table.folder / "clickhouse.parquet"
    peers = [
        tagging(jobs.session, events, PARQUET, peer_output, IDS, sort) for sort in (False, True)
    ]
    ours, in_order, sorting = measure(enrich_job(name, dataset, events, MANY, output), *peers)
    theirs = min(in_order, sorting, key=lambda trials: median(trials.wall_s))
    differing = differing_ids(output, peer_output, MANY, [*IDS])
    detail = f"it takes {in_order} in order and {sorting} with a sort; {differing}"
    report_speed_up(name, ours, theirs, 2, detail)


def compare_second_time(dataset: Dataset, output: Path) -> None:
    job = enrich_job("", dataset, dataset.events(1, CSV), 1, output, ["district"])

    def with_empty_store() -> Usage:
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        return job.trial()

    first, second = in_turns(with_empty_store, job.trial)
    report_median(
        "enrich, one row: the second time against the first",
        ratios(second.wall_s, first.wall_s),
        f"{second} against {first}, with {DISTRICTS:,} polygons",
        at_most=0.2,
    )


def main() -> None:
    dataset = standard_dataset()
    with file_jobs(dataset) as jobs:
        out = jobs.table.folder / "out"
        compare_one_file(jobs, out / "events.parquet")
        for rows in SIZES:
            text, parquet = dataset.events(rows, CSV), dataset.events(rows)
            measure(enrich_job("enrich, CSV to one file", dataset, text, rows, out / "events.csv"))
            measure(
                enrich_job("enrich, Parquet to a folder", dataset, parquet, rows, out / "events")
            )
        compare_second_time(dataset, out / "events.csv")


if __name__ == "__main__":
    main()
