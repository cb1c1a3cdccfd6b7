"""`run` from Parquet with hashing, a transform, a rollup or inferred cells, each by itself.

Hashing is compared with ClickHouse computing the same HMAC. The benchmark `rollups` compares the
50 m rollup with ClickHouse's.
"""

from dataclasses import replace

from support.jobs.features import HASH_KEY, HASHING, inferred_cells
from support.jobs.file_jobs import Addition, FileJobs, file_jobs
from support.jobs.inputs import PARQUET, standard_dataset
from support.jobs.timing import SIZES, measure
from support.paired_jobs import TRANSFORM
from support.table import Table

HMAC = f"lower(hex(substring(HMAC('sha256', toString(subscriber), '{HASH_KEY}'), 1, 16)))"
BY_DISTRICT = {"by": ["district_id"], "kpis": ["rsrp", "sinr"]}


def measure_alone(jobs: FileJobs, feature: str, more: Addition) -> None:
    for rows in SIZES:
        measure(jobs.job(f"run, Parquet, {feature}", PARQUET, rows, more))


def main() -> None:
    dataset = standard_dataset()
    with file_jobs(dataset) as jobs:
        hashing = Addition(HASHING, ["subscriber"], {"subscriber": HMAC})
        jobs.compare("run, Parquet, hashing", PARQUET, 2, hashing)
        fields = TRANSFORM["set"]
        measure_alone(jobs, "a transform", Addition({"transform": {"set": fields}}, [*fields]))
        measure_alone(jobs, "a rollup", Addition({"rollups": {"districts": BY_DISTRICT}}))

        # A table's first run stores its cell list, which must not be timed.
        folder = jobs.table.folder / "cells"
        folder.mkdir()
        with_cells = replace(jobs, table=Table(folder, dataset.settings | inferred_cells(dataset)))
        measure_alone(with_cells, "inferred cells", Addition(columns=["cell_id", "inferred"]))


if __name__ == "__main__":
    main()
