"""What partitioning by cell saves a query, and what more workers and the exchange cost.

The workers run side by side on this machine, with a real broker, one standard layer, the cell list
and a table on a real HDFS. Once all have joined and each has warmed up on as many events as a lap
has, the generator sends laps as fast as it can. CPU time is that of all the workers together, from
the start of a lap until its last event is committed; the servers' is not counted.

A shared machine's speed drifts, so all six clusters are up at once, in 14 GB, and take their laps
in turn. Each lap is also scaled by the CPU time of the generator, which does the same work in all.
A figure is the median of five laps.
"""

import json
import os
import random
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable
from support.harness import (
    GEOSLUICE,
    QUICK,
    Result,
    create_topic,
    run,
    say,
    scratch_folder,
    service,
)
from support.live import Reader, await_members, worker
from support.table import Settings, Table

EVENTS = 500_000 if QUICK else 6_000_000
QUERIED_EVENTS = 3_000_000 if QUICK else 8_000_000
DISTRICTS = 1000 if QUICK else 100_000
WORKERS = (1, 2, 4)
LAPS = 5
SOURCE_PARTITIONS = 8
DISK_BYTES_PER_EVENT = 9000
BLOCK_BITS = 4  # of a geoid: four seconds of arc each way, about 100 m
BLOCKS = 1000

COMMON: Settings = {
    "fields": {"time": "ts", "longitude": "lon", "latitude": "lat", "cell": "cell"},
    "layers": {"district": {"file": "districts.fgb", "id": "code"}},
    "cells": {"file": "cells.csv", "key": "cell"},
    "upkeep": {"enabled": False},  # it would run only in the trials that last long enough
}


def geoid_bounds(location: Path) -> list[tuple[int, int]]:
    table = StaticTable.from_metadata(str(location))
    field = table.schema().find_field("geoid").field_id
    files = [task.file for task in table.scan().plan_files()]
    return [
        (
            int.from_bytes(file.lower_bounds[field], "little"),
            int.from_bytes(file.upper_bounds[field], "little"),
        )
        for file in files
    ]


def files_touched(bounds: list[tuple[int, int]], blocks: list[int]) -> float:
    return mean(
        sum(low >> BLOCK_BITS <= block <= high >> BLOCK_BITS for low, high in bounds)
        for block in blocks
    )


def report_files_touched(table: Table) -> None:
    """Arrival order gets batches a sixteenth the size, and so files of the same size."""
    run(GEOSLUICE, "generate", "--rows", QUERIED_EVENTS, "-o", table.folder / "events.parquet")
    bounds = {}
    for name, balance, batch_size in [
        ("by-cell", {}, "128MB"),
        ("by-site", {"by": "site"}, "128MB"),
        ("by-arrival", {"partitions": 1}, "8MB"),
    ]:
        settings = {
            "source": {"files": ["events.parquet"]},
            "balance": balance,
            "table": {"batch_size": batch_size, "commit_interval": "1h"},
        }
        table.fill(settings)
        bounds[name] = geoid_bounds(table.location)

    any_file = max((table.location / "data").rglob("*.parquet"), key=os.path.getsize)
    geoids = pq.read_table(any_file, columns=["geoid"])["geoid"].to_pylist()
    blocks = [geoid >> BLOCK_BITS for geoid in random.Random(1).sample(geoids, BLOCKS)]
    by_cell, by_site, by_arrival = (files_touched(bounds[name], blocks) for name in bounds)
    Result(
        "Files that a city block touches: by grid cell against arrival order",
        by_cell / by_arrival,
        at_most=0.25,
        detail=f"{by_cell:.1f} of {len(bounds['by-cell'])} against {by_arrival:.1f} of "
        f"{len(bounds['by-arrival'])}, by the manifests' geoid bounds, before compaction; the mean "
        f"of {BLOCKS} blocks drawn where events are, among {QUERIED_EVENTS:,}. With "
        f"balance.by: site, {by_site:.1f} of {len(bounds['by-site'])}",
    ).report()


def ended_programs_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


@dataclass
class Cluster:
    brokers: str
    topic: str
    workers: list[subprocess.Popen]
    reader: Reader

    def cpu_s(self) -> float:
        fields = [Path(f"/proc/{one.pid}/stat").read_text().split() for one in self.workers]
        return sum(int(one[13]) + int(one[14]) for one in fields) / os.sysconf("SC_CLK_TCK")

    def lap_ns(self) -> tuple[float, float]:
        """The workers' CPU an event and the generator's, until the table has every event again."""
        before_s = self.cpu_s(), ended_programs_cpu_s()
        self.reader.await_events(self.brokers, self.topic, EVENTS)
        workers_s, generator_s = self.cpu_s() - before_s[0], ended_programs_cpu_s() - before_s[1]
        return workers_s / EVENTS * 1e9, generator_s / EVENTS * 1e9


def start_cluster(
    running: ExitStack, folder: Path, servers: dict[str, str], count: int, exchange: bool
) -> Cluster:
    brokers, webhdfs = servers["KAFKA_BROKERS"], servers["WEBHDFS_URL"]
    name = f"events-{count}-{'exchanged' if exchange else 'direct'}"
    create_topic(brokers, name, SOURCE_PARTITIONS)
    source = {
        "kafka": {"brokers": brokers, "topics": [name], "group": name},
        "schema": "event.avsc",
    }
    table = {"location": f"{servers['HDFS_URL']}/{name}", "webhdfs": [webhdfs]}
    settings = {"source": source, "balance": {"exchange": exchange}, "table": table}
    config = folder / f"{name}.yaml"
    config.write_text(json.dumps(COMMON | settings))
    workers = [running.enter_context(worker(config)) for _ in range(count)]
    await_members(brokers, name, count)
    cluster = Cluster(brokers, name, workers, Reader(f"/{name}", webhdfs))
    cluster.reader.await_events(brokers, name, count * EVENTS)
    return cluster


def run_laps(folder: Path, servers: dict[str, str]) -> np.ndarray:
    """Lap by cluster, of the workers and of the generator. Those with no exchange come first."""
    with ExitStack() as running:
        clusters = [
            start_cluster(running, folder, servers, count, exchange)
            for exchange in (False, True)
            for count in WORKERS
        ]
        rounds = []
        for _ in range(LAPS):
            rounds.append([cluster.lap_ns() for cluster in clusters])
            say("  " + ", ".join(f"{ns:.0f} ({beside:.0f})" for ns, beside in rounds[-1]))
    return np.moveaxis(np.array(rounds), -1, 0)


def in_words(costs: np.ndarray) -> str:
    return ", ".join(f"{ns:.0f}" for ns in costs) + " ns"


def report_cpu(folder: Path, servers: dict[str, str]) -> None:
    workers_ns, generator_ns = run_laps(folder, servers)
    scaled_ns = workers_ns * np.median(generator_ns) / generator_ns
    scaled, raw = (np.median(ns, axis=0).reshape(2, len(WORKERS)) for ns in (scaled_ns, workers_ns))
    for mode, costs, unscaled in zip(("without", "with"), scaled, raw, strict=True):
        Result(
            f"CPU an event at 1, 2 and 4 workers {mode} the exchange: most against least",
            max(costs) / min(costs),
            at_most=1.15,
            detail=f"{in_words(costs)} over laps of {EVENTS:,} events; unscaled, "
            f"{in_words(unscaled)}, which gives {max(unscaled) / min(unscaled):.2f}",
        ).report()
    Result(
        "CPU an event with the exchange against without",
        max(scaled[1] / scaled[0]),
        at_most=1.5,
        detail=f"the worst of 1, 2 and 4 workers; unscaled, {max(raw[1] / raw[0]):.2f}",
    ).report()


def main() -> None:
    with scratch_folder(EVENTS * DISK_BYTES_PER_EVENT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", DISTRICTS)
        table = Table(folder, COMMON)
        report_files_touched(table)
        with service(folder / "kafka", "kafka") as kafka, service(folder / "hdfs", "hdfs") as hdfs:
            report_cpu(folder, kafka | hdfs)


if __name__ == "__main__":
    main()
