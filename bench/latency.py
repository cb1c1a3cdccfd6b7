"""How long an event takes to become a row that a reader can see, with a commit every second.

The generator, the broker and the worker share this machine, so full load is what the three sustain
together. Events then arrive at 70% of that, each stamped with the clock, for long enough that a
round of compaction falls in the trial. A row is visible once the version hint names its commit.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable
from support.harness import (
    GEOSLUICE,
    QUICK,
    STANDARD_CONFIG,
    Result,
    create_topic,
    kafka,
    run,
    scratch_folder,
)

FLOOD_EVENTS = 2_000_000 if QUICK else 15_000_000
SECONDS = 10 if QUICK else 75
SHARE_OF_FULL_LOAD = 0.7
POLL_S = 0.02
DISK_BYTES = 2e9 if QUICK else 16e9


class Reader:
    """Notes when each version of a table was first seen."""

    def __init__(self, location: Path) -> None:
        self.folder = location / "metadata"
        self.version = 0
        self.rows = 0
        self.seen_s: dict[int, float] = {}  # by snapshot

    def look(self) -> None:
        time.sleep(POLL_S)
        hint = self.folder / "version-hint.text"
        if not hint.exists() or (version := int(hint.read_text())) == self.version:
            return
        self.version, now_s = version, time.time()
        for snapshot in json.loads(self.metadata.read_text()).get("snapshots", []):
            self.seen_s.setdefault(snapshot["snapshot-id"], now_s)
            self.rows = max(self.rows, int(snapshot["summary"]["total-records"]))

    @property
    def metadata(self) -> Path:
        return self.folder / f"v{self.version}.metadata.json"

    def delays_s(self) -> np.ndarray:
        table = StaticTable.from_metadata(str(self.metadata))
        appends = [s for s in table.snapshots() if s.summary and s.summary.operation == "append"]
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
                delays.append(np.float32(self.seen_s[snapshot.snapshot_id] - times_us / 1e6))
        return np.concatenate(delays)


def send(reader: Reader, brokers: str, topic: str, events: int, *pace: object) -> float:
    """Returns the seconds until the table had them all."""
    command = [GEOSLUICE, "generate", "--brokers", brokers, "--topic", topic, "--rows", events]
    wanted, began_s = reader.rows + events, time.monotonic()
    with subprocess.Popen([str(word) for word in [*command, *pace]], stderr=subprocess.DEVNULL):
        while reader.rows < wanted:
            reader.look()
            if time.monotonic() - began_s > 10 * SECONDS:
                sys.exit(f"only {reader.rows:,} of {wanted:,} events reached the table")
    return time.monotonic() - began_s


@contextmanager
def worker(folder: Path, brokers: str, topic: str) -> Iterator[Reader]:
    create_topic(brokers, topic, partitions=4)
    config = folder / f"{topic}.yaml"
    settings = {
        "source": {"kafka": {"brokers": brokers, "topics": [topic]}, "schema": "event.avsc"},
        "table": {"location": topic, "commit_interval": "1s"},
    }
    config.write_text(json.dumps(STANDARD_CONFIG | settings))
    with subprocess.Popen([GEOSLUICE, "run", config], stderr=subprocess.DEVNULL) as process:
        try:
            reader = Reader(folder / topic)
            send(reader, brokers, topic, 1)
            yield reader
        finally:
            process.send_signal(signal.SIGTERM)


def main() -> None:
    with scratch_folder(DISK_BYTES) as folder, kafka(folder / "kafka") as brokers:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", 2000 if QUICK else 100_000)
        with worker(folder, brokers, "flood") as reader:
            full_rate = FLOOD_EVENTS / send(reader, brokers, "flood", FLOOD_EVENTS)
        rate = round(SHARE_OF_FULL_LOAD * full_rate)
        with worker(folder, brokers, "steady") as reader:
            send(reader, brokers, "steady", rate * SECONDS, "--rate", rate)
        delays_s = reader.delays_s()
    if len(delays_s) != rate * SECONDS:
        sys.exit(f"{len(delays_s):,} delays were found for {rate * SECONDS:,} events")
    median, p99, most = np.percentile(delays_s, [50, 99, 100])
    Result(
        "Event to visible row at 70% of full load, p99, in commit intervals",
        float(p99),
        at_most=2,
        detail=f"{rate:,} events a second for {SECONDS} s; the median was {median:.2f} s and the "
        f"most {most:.2f} s",
    ).report()


if __name__ == "__main__":
    main()
