"""Topics of generated events."""

from collections.abc import Sequence

from confluent_kafka import Consumer, TopicPartition

from support.harness import GEOSLUICE, create_topic, run
from support.jobs.inputs import Dataset
from support.paired_jobs import PARTITIONS
from support.table import Settings

ENCODINGS = {"avro": "Avro", "json": "JSON"}


def fill_topic(
    brokers: str, dataset: Dataset, encoding: str, rows: int, options: Sequence[object] = ()
) -> Settings:
    """Returns the config's section that reads it. `options` are the generator's."""
    topic = topic_name(encoding, rows)
    create_topic(brokers, topic, PARTITIONS)
    destination = ["--brokers", brokers, "--topic", topic, "--format", encoding]
    run(GEOSLUICE, "generate", *(options or ["--rows", rows]), *destination)
    schema = {"schema": str(dataset.folder / "event.avsc")} if encoding == "avro" else {}
    kafka = {"brokers": brokers, "topics": [topic]}
    return {"source": {"kafka": kafka, "format": encoding} | schema}


def topic_name(encoding: str, rows: int) -> str:
    return f"{encoding}-{rows}"


def consumer_of(brokers: str) -> Consumer:
    return Consumer(
        {"bootstrap.servers": brokers, "group.id": "bench", "enable.auto.commit": False}
    )


def count_messages(brokers: str, topic: str) -> int:
    with consumer_of(brokers) as consumer:
        partitions = (TopicPartition(topic, number) for number in range(PARTITIONS))
        return sum(consumer.get_watermark_offsets(partition)[1] for partition in partitions)
