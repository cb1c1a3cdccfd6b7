"""The CPU time that a JSON or Avro feed adds to `run`, against a bare librdkafka producer.

The job is from Avro messages to a local table, and runs in turns with the feed and without it. The
bare producer has the feed's settings. It sends as many messages, by repeating 100,000 of the feed's
own from memory, with their keys and headers.
"""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from support.harness import ROOT, create_topic, delete_topics, kafka
from support.jobs.checks import expect
from support.jobs.inputs import standard_dataset
from support.jobs.timing import FEW, MANY, Job, Trials, measure, ratios, report_median
from support.jobs.topics import ENCODINGS, consumer_of, count_messages, fill_topic
from support.jobs.workspace import run_job, workspace
from support.live import PATIENCE_S
from support.paired_jobs import PARTITIONS
from support.table import Table

SAMPLE_MESSAGES = 100_000
TOPIC = "feed"


def save_sample(brokers: str, path: Path) -> None:
    """In the form that support/bare_producer.c reads."""
    with consumer_of(brokers) as consumer, path.open("wb") as sample:
        consumer.assign([TopicPartition(TOPIC, n, OFFSET_BEGINNING) for n in range(PARTITIONS)])
        messages: list[Any] = consumer.consume(SAMPLE_MESSAGES, PATIENCE_S)
        expect("messages read from the feed", len(messages), SAMPLE_MESSAGES)
        for message in messages:
            [(header_name, header)] = message.headers()
            for part in message.key(), f"{header_name}\0".encode(), header, message.value():
                sample.write(struct.pack("=I", len(part)) + part)


def publishing(job: Job, brokers: str, sample: Path | None = None) -> Job:
    """The job with an empty topic for each trial, in which it must leave a message for each row."""

    def prepare() -> None:
        create_topic(brokers, TOPIC, PARTITIONS)
        job.prepare()

    def check() -> None:
        job.check()
        expect(f"messages of {job.name}", count_messages(brokers, TOPIC), job.rows)
        if sample and not sample.exists():
            save_sample(brokers, sample)
        delete_topics(brokers, TOPIC)

    return replace(job, prepare=prepare, check=check)


def bare_producer(brokers: str, sample: Path) -> Job:
    command = [ROOT / "build/bench/bench_bare_producer", brokers, TOPIC, sample, MANY]
    return publishing(Job("the bare producer", MANY, [command]), brokers)


def report_added(name: str, fed: Trials, plain: Trials, bare: Trials) -> None:
    added_s = [a - b for a, b in zip(fed.cpu_s, plain.cpu_s, strict=True)]
    report_median(
        f"{name}: CPU added, against a bare producer",
        ratios(added_s, bare.cpu_s),
        f"{fed} with the feed and {plain} without; the producer takes {bare}",
        at_most=1.5,
    )


def main() -> None:
    dataset = standard_dataset()
    with workspace() as folder, kafka(folder / "kafka") as brokers:
        table, filled = Table(folder, dataset.settings), dataset.filled_columns
        few, many = (fill_topic(brokers, dataset, "avro", rows) for rows in (FEW, MANY))
        plain = run_job("run with no feed", table, many, MANY, filled)
        for encoding, title in ENCODINGS.items():
            name, sample = f"run, Kafka, {title} feed", folder / f"{encoding}.messages"
            feed = {"feed": {"topic": TOPIC, "format": encoding}}
            measure(publishing(run_job(name, table, few | feed, FEW, filled), brokers))
            job = publishing(run_job(name, table, many | feed, MANY, filled), brokers, sample)
            report_added(name, *measure(job, plain.trial, bare_producer(brokers, sample).trial))


if __name__ == "__main__":
    main()
