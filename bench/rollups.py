"""The 50 m rollup by hour, district and cell, in a run on files: speed, memory and bytes written.

ClickHouse tags the same file with the same layers, writes it sorted, and groups it with the same
statistics. Both have built their indexes before the clock starts. DuckDB, as geosluice links it,
groups the stored events, which already have their square, under the rollup's memory target.
"""

import os
import shutil
import statistics
import sys
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from support.harness import (
    GEOSLUICE,
    QUICK,
    STANDARD_CONFIG,
    Result,
    Usage,
    run,
    run_peer,
    scratch_folder,
)
from support.peers.job import LAYERS
from support.rollup_data import COVERAGE, KINDS, generator_options, parquet_bytes
from support.table import Settings, Table

EVENTS = 1_000_000 if QUICK else 10_000_000
TRIALS = 1 if QUICK else 3
DISK_BYTES_PER_EVENT = 350
MOST_MEMORY_GB = 1.5

DUCKDB_GROUP_BY = """
    select date_trunc('hour', event_time), square, district_id, cell_id, count(*), min(event_time),
        max(event_time), count(rsrp), sum(rsrp), min(rsrp), max(rsrp), avg(rsrp),
        sum(pow(10, rsrp / 10)) as power, 10 * log10(power / count(rsrp)),
        count_if(rsrp > -105) as above, above / count(rsrp),
        count(sinr), sum(sinr), min(sinr), max(sinr), avg(sinr)
    from events group by all"""


def settings_of(rollup: Settings | None) -> Settings:
    return {"source": {"files": ["events.parquet"]}} | (
        {"rollups": {"coverage": rollup}} if rollup else {}
    )


def count_groups(table: Table, events: int) -> int:
    """A file at a time, since a child's peak memory starts from its parent's."""
    groups = 0
    for path in (table.location / "_geosluice/rollups/coverage").rglob("*.parquet"):
        samples = pq.ParquetFile(path).read(["samples"])[0]
        groups, events = groups + len(samples), events - pc.sum(samples).as_py()
    if events != 0:
        sys.exit("the rollup's files do not count each event once")
    return groups


def bytes_written_against_kept(table: Table) -> float:
    rollup = table.location / "_geosluice/rollups/coverage"
    written = parquet_bytes(rollup)
    settings = settings_of(COVERAGE) | {"upkeep": {"file_size": "16kB"}}  # which compacts nothing
    run(GEOSLUICE, "maintain", table.config(settings), "--reclaim-now")
    return written / parquet_bytes(rollup)


def clickhouse_seconds(table: Table) -> float:
    for name in LAYERS:
        layer = table.folder / f"{name}.csv"
        config = table.config(settings_of(None))
        run(GEOSLUICE, "query", config, f"select id, polygon from {name}", "-o", layer)
    done = run_peer("clickhouse", table.folder, table.folder / "events.parquet", TRIALS)
    return statistics.median(map(float, done.output.split()))


def compare_with_duckdb(table: Table, kind: str) -> None:
    """Both go without the histogram, for which DuckDB allocates a map in each group."""
    squares = {"grids": ["square:50"]}
    table.fill(settings_of(None) | squares)
    plain = COVERAGE | {"kpis": {"rsrp": {"mean": "power", "above": -105}, "sinr": {}}}
    config = table.config(settings_of(plain) | squares)
    ours = run(GEOSLUICE, "run", config)
    result = table.folder / "duckdb.parquet"
    memory = f"{MOST_MEMORY_GB * 1000:.0f}MB"
    theirs = run(GEOSLUICE, "query", config, DUCKDB_GROUP_BY, "--memory", memory, "-o", result)
    Result(
        f"The rollup alone against DuckDB's GROUP BY, CPU, {kind}",
        theirs.cpu_s / ours.cpu_s,
        detail=f"{ours.cpu_s:.1f} s against {theirs.cpu_s:.1f} s",
    ).report()


def measure_speed(table: Table, kind: str) -> Usage:
    trials = [table.fill(settings_of(COVERAGE)) for _ in range(TRIALS)]
    ours = sorted(trials, key=lambda usage: usage.wall_s)[TRIALS // 2]
    groups, theirs_s = count_groups(table, EVENTS), clickhouse_seconds(table)
    Result(
        f"Tagging and the 50 m rollup against ClickHouse, elapsed, {kind}",
        theirs_s / ours.wall_s,
        at_least=2,
        detail=f"{ours.wall_s:.1f} s ({ours.cpu_s:.1f} s of CPU) against {theirs_s:.1f} s, for "
        f"{EVENTS:,} events in {groups:,} groups",
    ).report()
    return ours


def measure_memory(table: Table, kind: str, small: Usage) -> None:
    large = table.fill(settings_of(COVERAGE))
    gigabytes = [usage.peak_bytes / 1e9 for usage in (small, large)]
    detail = (
        f"{gigabytes[0]:.2f} GB for {EVENTS:,} events, and {gigabytes[1]:.2f} GB for ten times as "
        f"many in {count_groups(table, 10 * EVENTS):,} groups, which took {large.wall_s:.0f} s"
    )
    Result(
        f"Peak memory, GB, {kind}", max(gigabytes), at_most=MOST_MEMORY_GB, detail=detail
    ).report()
    spread = max(gigabytes) / min(gigabytes)
    Result(f"Peak memory, larger against smaller, {kind}", spread, at_most=1.1).report()
    written = bytes_written_against_kept(table)
    Result(f"Bytes written against the period's size, {kind}", written, at_most=4).report()


def generate(folder: Path, kind: str, events: int) -> None:
    options = generator_options(kind, folder, events)
    run(GEOSLUICE, "generate", *options, "-o", folder / "events.parquet")


def main() -> None:
    with scratch_folder(10 * EVENTS * DISK_BYTES_PER_EVENT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", 2000 if QUICK else 100_000)
        table = Table(folder, STANDARD_CONFIG)
        for kind in KINDS:
            generate(folder, kind, EVENTS)
            small = measure_speed(table, kind)
            compare_with_duckdb(table, kind)
            generate(folder, kind, 10 * EVENTS)
            measure_memory(table, kind, small)
            shutil.rmtree(table.location)


if __name__ == "__main__":
    main()
