"""The whole job beside its peers: read, tag with region, district and grid id, sort, write Parquet.

All engines get the same files and processors, and must write the same rows. A peer's clock starts
once it has loaded the layers and warmed up (support/peers/job.py). geosluice is timed as a whole
process, with default settings, adding to a table that has been made before; it also commits, and
waits for the disk. Its time is the median of three runs, and a peer's is one run.

DuckDB and Spark take many minutes a case, so they run on the standard case alone, and the large
case has only Shapely, the fastest of the four peers. Other engines, such as ClickHouse, are not
compared. PEERS_CASES chooses cases, as in "standard,kafka"; PEERS_ALL=1 gives every case every
peer. The chart goes to build/peers.svg.
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
from support.harness import (
    GEOSLUICE,
    ROOT,
    STANDARD_CONFIG,
    Result,
    Usage,
    create_topic,
    kafka,
    run,
    run_peer,
    say,
    scratch_folder,
)
from support.peers import answers, chart
from support.peers.cases import BOUNDARIES, CASES, FILE_ROWS, Case, prepare
from support.peers.job import Job
from support.table import Settings, Table

PEERS = {
    "Shapely with pyarrow": "shapely",
    "SedonaDB": "sedonadb",
    "DuckDB spatial": "duckdb",
    "Spark with Sedona": "spark",
}
QUICK_PEERS = 2
FLOOR = "libparquet alone, no tags or sorting"
WANTED = os.environ.get("PEERS_CASES", ",".join([*CASES, "kafka"])).split(",")
DISK_BYTES_PER_EVENT = 150


def typical_fill(table: Table, settings: Settings, trials: int) -> Usage:
    usages = sorted((table.fill(settings) for _ in range(trials)), key=lambda usage: usage.wall_s)
    return usages[trials // 2]


def take_hashes(table: Table) -> np.ndarray:
    hashes = answers.row_hashes(table.location / "data", answers.OUR_COLUMNS)
    table.remove()
    return hashes


def peer_seconds(program: str, job: Job, ours: np.ndarray | None, *arguments: str) -> float:
    say(f"    {program}")
    os.sync()
    done = run_peer(program, job.folder, *arguments)
    if ours is not None:
        answers.check_agreement(program, ours, job.output / "events" if arguments else job.output)
    shutil.rmtree(job.output)
    return float(done.output.split()[-1])


def peers_of(case: Case) -> list[str]:
    if os.environ.get("PEERS_ALL") or case is CASES["standard"]:
        return list(PEERS)
    return list(PEERS)[: 1 if case.files > 1 else QUICK_PEERS]


def in_words(rates: dict[str, float]) -> str:
    return "; ".join(f"{name} {rate / 1e6:.3g}M" for name, rate in rates.items()) + " rows a second"


def report_second_core(table: Table, source: Settings, rows: int) -> None:
    first, second, *_ = sorted(os.sched_getaffinity(0))
    one, two = (
        table.fill(source, "taskset", "-c", cores) for cores in (first, f"{first},{second}")
    )
    Result(
        "File to table: two cores against one",
        one.wall_s / two.wall_s,
        at_least=1.8,
        detail=f"{rows / two.wall_s / 1e6:.2f}M against {rows / one.wall_s / 1e6:.2f}M rows a "
        f"second over {rows:,}, and {two.cpu_s:.1f} against {one.cpu_s:.1f} s of CPU",
    ).report()


def compare_files(case: Case, job: Job, table: Table) -> dict[str, float]:
    source = {"source": {"files": ["in/*.parquet"]}}
    if case.files > 1:
        report_second_core(table, source, case.rows)
    ours = typical_fill(table, source, trials=3 if case.files == 1 else 1)
    hashes = take_hashes(table)
    if len(hashes) != case.rows:
        sys.exit(f"geosluice wrote {len(hashes):,} rows for {case.rows:,} events")
    seconds = {name: peer_seconds(PEERS[name], job, hashes) for name in peers_of(case)}
    ratio = min(seconds.values()) / ours.wall_s
    if case.files == 1:
        seconds[FLOOR] = peer_seconds("libparquet", job, None)
    rates = {name: case.rows / s for name, s in ({"geosluice": ours.wall_s} | seconds).items()}
    Result(
        f"File to table against the fastest of the peers compared: {case.title}",
        ratio,
        at_least=5 if case in (CASES["standard"], CASES["large"]) else None,
        detail=f"{in_words(rates)}, over {case.rows:,}. geosluice took {ours.wall_s:.2f} s, with "
        f"{ours.cpu_s:.1f} s of CPU; making the table and its index had taken "
        f"{table.making.wall_s:.1f} s",
    ).report()
    return rates


def compare_streams(job: Job, table: Table) -> dict[str, float]:
    with kafka(job.folder / "kafka") as brokers:
        create_topic(brokers, "events", partitions=4)
        run(GEOSLUICE, "generate", "--rows", FILE_ROWS, "--brokers", brokers, "--topic", "events")
        source = {"kafka": {"brokers": brokers, "topics": ["events"]}, "schema": "event.avsc"}
        ours_s = typical_fill(table, {"source": source}, trials=3).wall_s
        spark_s = peer_seconds("spark", job, take_hashes(table), brokers, "events")
    rates = {"geosluice": FILE_ROWS / ours_s, "Spark with Sedona": FILE_ROWS / spark_s}
    Result(
        "Kafka to table against Spark with Sedona",
        spark_s / ours_s,
        at_least=15,
        detail=f"{in_words(rates)}, over {FILE_ROWS:,}, with the broker on the same processors",
    ).report()
    return rates


def main() -> None:
    cases = {name: CASES["standard" if name == "kafka" else name] for name in WANTED}
    tables: dict[Path, Table] = {}
    panels = {}
    with scratch_folder(max(case.rows for case in cases.values()) * DISK_BYTES_PER_EVENT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        for name, case in cases.items():
            if case.real_layers and not BOUNDARIES.exists():
                say(f"  Skipping {name}: there is no {BOUNDARIES}")
                continue
            say(f"  {name}")
            job = prepare(case, folder)
            table = tables[job.folder] = tables.get(job.folder) or Table(
                job.folder, STANDARD_CONFIG
            )
            if name == "kafka":
                panels["Kafka to committed table"] = compare_streams(job, table)
            elif name == "standard":
                panels["Parquet file to tagged, sorted Parquet"] = compare_files(case, job, table)
            else:
                compare_files(case, job, table)
    if panels:
        chart.draw(panels, ROOT / "build/peers.svg")


if __name__ == "__main__":
    main()
