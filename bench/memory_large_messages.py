"""The peak memory of a whole run over a backlog of large, compressible Kafka messages.

Each message is a JSON event with a long run of one letter, which zstd shrinks thousands of times.
The run has default settings, and its table must end with every event.
"""

import json
import sys
from pathlib import Path

from confluent_kafka import Producer
from support.harness import GEOSLUICE, QUICK, Result, create_topic, kafka, run, scratch_folder

CASES = [(30_000, 100_000), (5_000, 999_000)]  # messages, and bytes of each
FACTORS = [1] if QUICK else [1, 10]
PARTITIONS = 4
LIMIT_MB = 1000
DISK_BYTES = 10e9


def produce(brokers: str, topic: str, count: int, size: int) -> None:
    settings = {"compression.type": "zstd", "queue.buffering.max.kbytes": 100_000}
    producer = Producer({"bootstrap.servers": brokers, **settings})
    padding = b"x" * (size - 100)
    for serial in range(count):
        head = {"ts": 1_750_000_000_000 + serial, "lon": serial % 100 / 10, "lat": 50}
        message = b'%s, "note": "%d%s"}' % (json.dumps(head)[:-1].encode(), serial, padding)
        while len(producer) * size > 50e6:
            producer.poll(0.005)
        producer.produce(topic, message, partition=serial % PARTITIONS)
    producer.flush()


def measure(folder: Path, brokers: str, count: int, size: int) -> None:
    topic = f"large-{count}-{size}"
    create_topic(brokers, topic, PARTITIONS)
    produce(brokers, topic, count, size)
    config = folder / f"{topic}.yaml"
    source = {"kafka": {"brokers": brokers, "topics": [topic]}}
    config.write_text(json.dumps({"source": source, "table": {"location": topic}}))
    usage = run(GEOSLUICE, "run", config, "--until-end")
    rows = json.loads(run(GEOSLUICE, "status", config, "--json").output)["table"]["rows"]
    if rows != count:
        sys.exit(f"the table has {rows:,} rows for {count:,} events")
    Result(
        f"Peak MB for {count:,} compressible messages of {size // 1000} kB",
        usage.peak_bytes / 1e6,
        at_most=LIMIT_MB,
        detail=f"{usage.wall_s:.0f} s, and {usage.cpu_s:.0f} s of CPU",
    ).report()


def main() -> None:
    with scratch_folder(DISK_BYTES) as folder, kafka(folder / "services") as brokers:
        for count, size in CASES:
            for factor in FACTORS:
                measure(folder, brokers, count * factor, size)


if __name__ == "__main__":
    main()
