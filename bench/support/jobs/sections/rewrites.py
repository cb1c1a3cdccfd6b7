"""`maintain`, `replay` and `erase`, each on a table that `run` has just filled from Parquet.

The replay also fills a new column, of the cheapest grid, which shows that it reached every row.
The erasure is of one subscriber in a thousand, so that nearly every file is rewritten.
"""

from pathlib import Path

from support.harness import GEOSLUICE, run
from support.jobs.checks import check_compacted, check_table, expect, first_row
from support.jobs.inputs import Dataset, standard_dataset
from support.jobs.timing import SIZES, Job, measure
from support.jobs.workspace import files_source, workspace
from support.live import Reader
from support.peers.cases import FIRST_DAY
from support.table import Table

ERASED = "subscriber % 1000 = (select min(subscriber) % 1000 from events)"


def measure_maintain(table: Table, config: Path, rows: int, filled: list[str]) -> None:
    def check() -> None:
        check_table(config, rows, filled)
        check_compacted(Reader(str(table.location)))

    measure(Job("maintain", rows, [[GEOSLUICE, "maintain", config]], table.reset, check))


def measure_erase(table: Table, config: Path, rows: int, filled: list[str]) -> None:
    table.reset()
    ids = table.folder / "ids.csv"
    chosen = f"from events where {ERASED}"
    run(GEOSLUICE, "query", config, f"select distinct subscriber {chosen}", "-o", ids)
    [erased, remainder] = first_row(config, f"select count(*), min(subscriber % 1000) {chosen}")

    def check() -> None:
        check_table(config, rows - erased, filled)
        sql = f"select count(*) from events where subscriber % 1000 = {remainder}"
        expect("events of erased subscribers", first_row(config, sql), [0])

    command = [GEOSLUICE, "erase", config, "--ids", f"subscriber={ids}"]
    measure(Job("erase", rows, [command], table.reset, check))


def measure_replay(table: Table, config: Path, rows: int, filled: list[str]) -> None:
    def check() -> None:
        check_table(config, rows, [*filled, "geosot"])

    day = ["--from", FIRST_DAY, "--to", f"{FIRST_DAY}T23:59:59Z"]
    command = [GEOSLUICE, "replay", config, *day, "--confirm-changes"]
    measure(Job("replay", rows, [command], table.reset, check))


def measure_rewrites(dataset: Dataset, rows: int) -> None:
    with workspace() as folder:
        table, source = Table(folder, dataset.settings), files_source(dataset.events(rows))
        table.fill(source)
        table.keep()
        filled = dataset.filled_columns
        measure_maintain(table, table.config(source), rows, filled)
        measure_erase(table, table.config(source), rows, filled)
        measure_replay(table, table.config(source | {"grids": ["geosot:17"]}), rows, filled)


def main() -> None:
    for rows in SIZES:
        measure_rewrites(standard_dataset(), rows)


if __name__ == "__main__":
    main()
