"""How long an event takes to become a row that a reader can see, with a commit every second.

The generator, the broker and the worker share this machine, so full load is what the three sustain
together. Events then arrive at 70% of that, each stamped with the clock, for long enough that a
round of compaction falls in the trial. A row is visible once the version hint names its commit.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable
from support.harness import (
    GEOSLUICE,
    QUICK,
    STANDARD_CONFIG,
    Result,
    create_topic,
    delete_topics,
    kafka,
    run,
    scratch_folder,
)
from support.live import Reader, worker
from support.table import Table

FLOOD_EVENTS = 2_000_000 if QUICK else 15_000_000
SECONDS = 10 if QUICK else 75
SHARE_OF_FULL_LOAD = 0.7
DISK_BYTES = 2e9 if QUICK else 16e9


def delays_s(reader: Reader) -> np.ndarray:
    table = StaticTable.from_metadata(reader.metadata)
    appends = [
        s
        for s in table.snapshots()
        if s.summary and s.summary.operation.value == "append" and s.summary["added-records"]
    ]
    delays = []
    for snapshot in appends[1:]:  # the first holds the event that showed the worker was ready
        added = [
            entry.data_file.file_path.removeprefix("file://")
            for manifest in snapshot.manifests(table.io)
            if manifest.added_snapshot_id == snapshot.snapshot_id
            for entry in manifest.fetch_manifest_entry(table.io)
            if entry.snapshot_id == snapshot.snapshot_id
        ]
        for path in added:
            times_us = pq.ParquetFile(path).read(["event_time"])[0].cast("int64").to_numpy()
            delays.append(np.float32(reader.seen_s[snapshot.snapshot_id] - times_us / 1e6))
    return np.concatenate(delays)


@contextmanager
def pipeline(table: Table, brokers: str, topic: str) -> Iterator[Reader]:
    create_topic(brokers, topic, partitions=4)
    source = {"kafka": {"brokers": brokers, "topics": [topic]}, "schema": "event.avsc"}
    table.reset()
    with worker(table.config({"source": source, "table": {"commit_interval": "1s"}})):
        reader = Reader(str(table.location))
        reader.await_events(brokers, topic, 1)
        yield reader
    delete_topics(brokers, topic)


def main() -> None:
    with scratch_folder(DISK_BYTES) as folder, kafka(folder / "kafka") as brokers:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", 2000 if QUICK else 100_000)
        table = Table(folder, STANDARD_CONFIG)
        with pipeline(table, brokers, "flood") as reader:
            full_rate = FLOOD_EVENTS / reader.await_events(brokers, "flood", FLOOD_EVENTS)
        rate = round(SHARE_OF_FULL_LOAD * full_rate)
        with pipeline(table, brokers, "steady") as reader:
            reader.await_events(brokers, "steady", rate * SECONDS, "--rate", rate)
        delays = delays_s(reader)
    if len(delays) != rate * SECONDS:
        sys.exit(f"{len(delays):,} delays were found for {rate * SECONDS:,} events")
    median, p99, most = np.percentile(delays, [50, 99, 100])
    Result(
        "Event to visible row at 70% of full load, p99, in commit intervals",
        float(p99),
        at_most=2,
        detail=f"{rate:,} events a second for {SECONDS} s; the median was {median:.2f} s and the "
        f"most {most:.2f} s",
    ).report()


if __name__ == "__main__":
    main()
