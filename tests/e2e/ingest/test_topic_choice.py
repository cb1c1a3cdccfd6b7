"""Which topics a table reads, and from where: patterns, and the offsets of another group."""

import json
import uuid

import pytest
from confluent_kafka import Consumer, TopicPartition
from support.events import as_json, event
from support.waiting import wait_until


def send(kafka, topic, serials, **options):
    kafka.produce(topic, as_json(map(event, serials)), **options)


@pytest.mark.parametrize("exchange", [False, True], ids=["direct", "exchange"])
def test_a_pattern_follows_the_topics_that_come_and_go(geosluice, stream, kafka, exchange):
    stem = f"mr-{uuid.uuid4().hex[:8]}"
    first, feed, other = (kafka.create_topic(stem + end) for end in ("-1", "-9", "_1"))
    send(kafka, first, [100])
    send(kafka, other, [101])
    stream.source |= {"topics": [rf"^{stem}-\d"], "start": "latest"}
    stream.source["properties"]["topic.metadata.refresh.interval.ms"] = 300
    stream.settings["feed"] = {"topic": feed}
    if exchange:
        stream.settings["balance"] = {"exchange": True, "topic_prefix": f"{stem}-8"}
    worker = geosluice.start("run", stream.config)
    worker.wait_until(lambda: first in stream.properties().get("geosluice.checkpoint", ""))
    send(kafka, first, range(5))
    worker.wait_until(lambda: stream.row_count() == 5)

    second = kafka.create_topic(f"{stem}-2", partitions=2)
    send(kafka, second, range(5, 10))
    worker.wait_until(lambda: stream.row_count() == 10)
    kafka.delete_topic(first)
    worker.wait_until(lambda: f'"{first}" is gone' in worker.stderr)
    send(kafka, second, range(10, 15))
    worker.wait_until(lambda: stream.row_count() == 15)
    worker.stop()

    # "latest" was meant for the topics of the first start.
    third = kafka.create_topic(f"{stem}-3")
    send(kafka, third, range(15, 20))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(20))
    assert stream.rejects(geosluice) == []
    status = json.loads(geosluice("status", stream.config, "--json").stdout)
    assert {(lag["topic"], lag["lag"]) for lag in status["lag"]} == {(second, 0), (third, 0)}


def test_a_pattern_that_is_wrong_or_matches_nothing(geosluice, stream):
    for pattern, words in [("^mr-(", "not a regular expression"), ("mr-.*", 'begins with "^"')]:
        stream.source["topics"] = [pattern]
        assert words in geosluice("validate", stream.config, status=78).stderr
    stream.source["topics"] = [f"^{stream.topic}-", "^__consumer"]
    refusal = geosluice("run", stream.config, "--until-end", status=78).stderr
    assert "no Kafka topic matches" in refusal


def test_a_table_takes_over_where_a_group_stopped(geosluice, stream, kafka):
    group = f"connect-{uuid.uuid4().hex[:8]}"
    for partition in range(3):
        stream.send(range(10 * partition, 10 * partition + 10), partition=partition)
    stream.source["start"] = {"group": group}
    assert "has no offsets" in geosluice("run", stream.config, "--until-end", status=78).stderr

    consumer = Consumer(kafka.settings | {"group.id": group, "enable.auto.commit": False})

    def commit(partition, offset):
        offsets = [TopicPartition(stream.topic, partition, offset)]
        consumer.commit(offsets=offsets, asynchronous=False)

    consumer.subscribe([stream.topic])
    wait_until(lambda: not consumer.poll(0.1) and consumer.assignment(), "the group's partitions")
    commit(0, 2)
    worker = geosluice.start("run", stream.config)
    worker.wait_until(lambda: "still reads" in worker.stderr)
    commit(0, 4)
    commit(1, 10)
    consumer.close()
    worker.wait_until(lambda: stream.row_count() == 16)
    worker.stop()

    # From here on the table's own offsets count.
    consumer = Consumer(kafka.settings | {"group.id": group})
    commit(1, 0)
    consumer.close()
    stream.send([30], partition=1)
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds([*range(4, 10), *range(20, 31)])
