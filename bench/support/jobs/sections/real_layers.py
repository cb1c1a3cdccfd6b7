"""`run` from Parquet and CSV with three countries' real boundaries, against ClickHouse.

Both engines get the same valid polygons. The events are generated inside the districts.
"""

from support.harness import say
from support.jobs.file_jobs import file_jobs
from support.jobs.inputs import CSV, PARQUET, real_dataset
from support.peers.cases import BOUNDARIES, CASES


def main() -> None:
    if not BOUNDARIES.exists():
        say(f"  Skipping the real layers: there is no {BOUNDARIES}")
        return
    for case in CASES.values():
        if case.real_layers:
            with file_jobs(real_dataset(case)) as jobs:
                for form in PARQUET, CSV:
                    jobs.compare(f"run, {form.name}, {case.title}", form, form.target)


if __name__ == "__main__":
    main()
