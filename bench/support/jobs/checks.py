"""Whether a job's result is right. Each check ends the program if it is not."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

from support.harness import GEOSLUICE, run
from support.live import Reader

# ClickHouse keeps a polygon's coordinates as Float32, which moves its borders by up to a metre.
MOST_DIFFERING_SHARE = 0.005


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: {found}, where {wanted} is right")


def first_row(config: Path, sql: str) -> list:
    [row] = json.loads(run(GEOSLUICE, "query", config, sql, "--format", "json").output)
    return list(row.values())


def check_counts(where: Path, counts: Sequence[int], rows: int, columns: Sequence[str]) -> None:
    names = ["rows", *columns]
    expect(f"counts in {where}", dict(zip(names, counts, strict=True)), dict.fromkeys(names, rows))


def counts_sql(columns: Sequence[str]) -> str:
    return ", ".join(f"count({column})" for column in ["*", *columns])


def check_table(config: Path, rows: int, columns: Sequence[str]) -> None:
    """The table has so many rows, and each has a value in all these columns."""
    counts = first_row(config, f"select {counts_sql(columns)} from events")
    check_counts(config, counts, rows, columns)


def check_files(pattern: Path, rows: int, columns: Sequence[str]) -> None:
    [counts] = duckdb.sql(f"select {counts_sql(columns)} from '{pattern}'").fetchall()
    check_counts(pattern, counts, rows, columns)


def check_rollup(config: Path, name: str, rows: int) -> None:
    counted = first_row(config, f"select sum(samples)::bigint from {name}")
    expect(f"events in the rollup {name}", counted, [rows])


def keyed_ids(pattern: Path, ids: Sequence[str]) -> str:
    """An event is known by its time and place. ClickHouse's parser may be a bit out in a float."""
    names = duckdb.sql(f"from '{pattern}'").columns
    in_table = ("event_time", "longitude", "latitude")
    time, lon, lat = in_table if in_table[0] in names else ("ts", "lon", "lat")
    values = ", ".join(f"hash(coalesce({name}::varchar, '0')) as {name}" for name in ids)
    key = f"hash(epoch_us({time}), round({lon} * 1e6), round({lat} * 1e6))"
    return f"(select {key} as key, {values} from '{pattern}')"


def differing_ids(ours: Path, theirs: Path, rows: int, ids: Sequence[str]) -> str:
    """In words. ClickHouse gives the id 0 to a point in no polygon, where geosluice gives null."""
    check_files(theirs, rows, ids)
    differing = ", ".join(f"count(*) filter (a.{name} <> b.{name})" for name in ids)
    both = f"{keyed_ids(ours, ids)} a join {keyed_ids(theirs, ids)} b using (key)"
    [(matched, *counts)] = duckdb.sql(f"select count(*), {differing} from {both}").fetchall()
    expect("events that both engines wrote", matched, rows)
    words = ", ".join(f"{name} {count:,}" for name, count in zip(ids, counts, strict=True))
    if max(counts) > MOST_DIFFERING_SHARE * rows:
        sys.exit(f"ClickHouse did not do the same job; of {rows:,} ids, it differs in: {words}")
    return f"ClickHouse's ids differ in: {words}"


def check_compacted(table: Reader) -> None:
    """One commit's files are in order already. Those of several commits must have been merged."""
    table.look()
    summaries = [each["summary"] for each in json.loads(table.read(table.metadata))["snapshots"]]
    adding = [summary["operation"] for summary in summaries if int(summary.get("added-records", 0))]
    if adding.count("append") > 1 and "replace" not in adding:
        sys.exit(f"{table.folder} was not compacted; its commits are {adding}")
