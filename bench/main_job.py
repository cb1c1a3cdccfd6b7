"""Kafka to committed table, against a bare librdkafka consumer that reads the same topic.

Both standard layers, default settings, a real broker and a table on the local disk. CPU time is the
whole process's, start-up included; the broker's is counted on neither side. The index store is
warm: the same config has run once before, while its topic was still empty. The topic is a backlog,
so compaction waits; it is measured by itself.
"""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.table import StaticTable
from support.harness import (
    GEOSLUICE,
    QUICK,
    ROOT,
    STANDARD_CONFIG,
    Result,
    Usage,
    create_topic,
    delete_topics,
    kafka,
    run,
    say,
    scratch_folder,
)

FEW, MANY = (1_000_000, 4_000_000) if QUICK else (10_000_000, 100_000_000)
PARTITIONS = 4
DISK_BYTES_PER_EVENT = 200

# The floor is the cheapest of these. Short queues keep messages in the cache until they are freed.
CONSUMER_TUNINGS: list[list[str]] = [
    [],
    ["queued.min.messages=1000000", "max.partition.fetch.bytes=8388608"],
    ["queued.min.messages=20000", "max.partition.fetch.bytes=262144", "fetch.queue.backoff.ms=1"],
]

ENCODINGS = {"avro": {"schema": "event.avsc"}, "json": {"format": "json"}}


@dataclass
class Trial:
    events: int
    start_up: Usage
    job: Usage
    bare: Usage
    bare_on_glibc: Usage | None = None
    compaction: Usage | None = None

    @property
    def net_ns(self) -> float:
        return (self.job.cpu_s - self.start_up.cpu_s) / self.events * 1e9

    @property
    def job_ns(self) -> float:
        return self.job.cpu_s / self.events * 1e9

    @property
    def bare_ns(self) -> float:
        return self.bare.cpu_s / self.events * 1e9


def consume_bare(brokers: str, topic: str, events: int, *prefix: str) -> Usage:
    program = ROOT / "build/bench/bench_bare_consumer"
    runs = [run(*prefix, program, brokers, topic, *tuning) for tuning in CONSUMER_TUNINGS]
    if any(int(usage.output) != events for usage in runs):
        sys.exit(f"the bare consumer did not read {events} messages from {topic}")
    return min(runs, key=lambda usage: usage.cpu_s)


def check_table(location: Path, events: int) -> None:
    """Every generated event lies inside the country, so every row must have both ids."""
    scan = StaticTable.from_metadata(str(location)).scan(
        selected_fields=("region_id", "district_id")
    )
    rows = tagged = 0
    for batch in scan.to_arrow_batch_reader():
        rows += batch.num_rows
        tagged += batch.drop_null().num_rows
    if rows != events or tagged != events:
        sys.exit(f"{location} has {rows} rows, {tagged} with both ids, for {events} events")


def trial(folder: Path, brokers: str, encoding: str, events: int) -> Trial:
    topic = f"{encoding}-{events}"
    say(f"  {events:,} {encoding} messages")
    create_topic(brokers, topic, PARTITIONS)
    source = {"kafka": {"brokers": brokers, "topics": [topic]}, **ENCODINGS[encoding]}
    config = folder / f"{topic}.yaml"
    config.write_text(
        json.dumps(STANDARD_CONFIG | {"source": source, "table": {"location": topic}})
    )
    job = (GEOSLUICE, "run", config, "--until-end")
    run(*job)
    start_up = run(*job)

    destination = ("--brokers", brokers, "--topic", topic, "--format", encoding)
    run(GEOSLUICE, "generate", "--rows", events, *destination)
    os.sync()
    bare = consume_bare(brokers, topic, events)
    measured = Trial(events, start_up, run(*job), bare)
    if events == MANY:
        measured.bare_on_glibc = consume_bare(brokers, topic, events, "env", "LD_PRELOAD=libc.so.6")
    # In a process of its own: a child's peak memory starts from its parent's.
    run(sys.executable, __file__, "--check", folder / topic, events)
    if (encoding, events) == ("avro", FEW):
        measured.compaction = run(GEOSLUICE, "maintain", config)
    shutil.rmtree(folder / topic)
    delete_topics(brokers, topic)
    return measured


def report(few: Trial, many: Trial, text: Trial) -> None:
    sizes = f"{MANY / 1e6:g}M events against {FEW / 1e6:g}M"
    assert few.compaction and many.bare_on_glibc
    results = [
        Result(
            "Kafka to table: CPU against a bare consumer",
            many.job_ns / many.bare_ns,
            at_most=2.5,
            detail=f"{many.job_ns:.0f} against {many.bare_ns:.0f} ns an event over {MANY:,} "
            f"events; nothing is subtracted, and start-up from a warm index store is "
            f"{many.start_up.cpu_s:.2f} s of {many.job.cpu_s:.1f} s",
        ),
        Result(
            "Kafka to table: CPU against a bare consumer with glibc's allocator",
            many.job.cpu_s / many.bare_on_glibc.cpu_s,
            detail=f"that takes {many.bare_on_glibc.cpu_s / MANY * 1e9:.0f} ns an event; the one "
            "above has tcmalloc, as geosluice does",
        ),
        Result(
            "Kafka to table: events a second",
            MANY / many.job.wall_s,
            detail="the broker runs on the same processors",
        ),
        Result(
            "Kafka to table: peak memory, GB",
            max(few.job.peak_bytes, many.job.peak_bytes) / 1e9,
            at_most=1.5,
        ),
        Result(
            f"Kafka to table: peak memory, {sizes}",
            many.job.peak_bytes / few.job.peak_bytes,
            at_most=1.1,
        ),
        Result(
            f"Kafka to table: CPU an event, {sizes}",
            many.net_ns / few.net_ns,
            at_most=1.1,
            detail=f"{many.net_ns:.0f} against {few.net_ns:.0f} ns, less a start on an empty topic",
        ),
        Result(
            f"Kafka to table: time an event, {sizes}",
            (many.job.wall_s / MANY) / (few.job.wall_s / FEW),
            at_most=1.1,
            detail=f"{many.job.wall_s:.1f} against {few.job.wall_s:.1f} s, start-up included",
        ),
        Result(
            "Compaction: CPU a row, in ns",
            few.compaction.cpu_s / FEW * 1e9,
            detail=f"one merge of {FEW:,} rows, in {few.compaction.peak_bytes / 1e9:.2f} GB",
        ),
        Result(
            "Kafka to table: CPU for JSON against Avro",
            text.job_ns / few.job_ns,
            at_most=2,
            detail=f"{text.job_ns:.0f} against {few.job_ns:.0f} ns an event over {FEW:,} events",
        ),
    ]
    for result in results:
        result.report()


def main() -> None:
    with scratch_folder(MANY * DISK_BYTES_PER_EVENT) as folder, kafka(folder / "kafka") as brokers:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder)
        report(
            few=trial(folder, brokers, "avro", FEW),
            text=trial(folder, brokers, "json", FEW),
            many=trial(folder, brokers, "avro", MANY),
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--check"]:
        check_table(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        main()
