"""An exchange whose topics are deleted: the table goes on from the source, exactly once."""

import json

import pytest
from confluent_kafka import TopicPartition
from support.events import as_json, event


@pytest.fixture
def stream(stream):
    stream.settings["balance"] = {"exchange": True, "partitions": 4}
    return stream


def checkpoint(stream):
    return json.loads(stream.properties()["geosluice.checkpoint"])


def delete(stream, *topics):
    exchange = checkpoint(stream)["exchange"]
    for topic in topics:
        stream.kafka.delete_topic(exchange[topic]["name"])


def send_with_a_reject(stream, serials):
    stream.send(serials)
    stream.kafka.produce(stream.topic, as_json([event(serials[0], lat=99)]), partition=0)


@pytest.mark.parametrize("stays_on", [True, False])
def test_a_run_goes_on_from_the_source(geosluice, stream, stays_on):
    """The table has rows past its saved offsets, and lacks others that were in the exchange."""
    send_with_a_reject(stream, range(1000))
    first = geosluice.start("run", stream.config)
    first.wait_until(lambda: stream.row_count() == 1000 and stream.rejects(geosluice))
    first.kill()

    stream.settings["table"]["commit_interval"] = "1h"
    rows = checkpoint(stream)["exchange"]["rows"]["name"]
    messages = len(stream.kafka.consume(rows))
    send_with_a_reject(stream, range(1000, 2000))
    second = geosluice.start("run", stream.config)
    second.wait_until(lambda: len(stream.kafka.consume(rows)) > messages)
    second.kill()
    assert stream.row_count() == 1000
    delete(stream, "rows", "state")

    send_with_a_reject(stream, range(2000, 3000))
    stream.settings["balance"]["exchange"] = stays_on
    assert "was deleted" in geosluice("run", stream.config, "--until-end", timeout=60).stderr
    stream.assert_holds(range(3000))
    assert len(stream.rejects(geosluice)) == 3
    assert ("exchange" in checkpoint(stream)) == stays_on
    assert checkpoint(stream)["version"] == 2


@pytest.mark.parametrize("topic", ["rows", "state"])
def test_running_workers_make_a_new_exchange(geosluice, stream, topic):
    stream.send(range(1000))
    workers = [geosluice.start("run", stream.config) for _ in range(2)]
    workers[0].wait_until(lambda: stream.row_count() == 1000)
    lost = checkpoint(stream)["exchange"]
    delete(stream, topic)
    stream.send(range(1000, 2000))
    workers[0].wait_until(lambda: stream.row_count() >= 2000)
    for worker in workers:
        worker.stop()
    stream.assert_holds(range(2000))
    assert not stream.kafka.partitions(lost["rows"]["name"])
    assert not stream.kafka.partitions(lost["state"]["name"])


@pytest.mark.parametrize("to_the_end", [True, False])
def test_the_source_need_not_keep_what_the_table_has(geosluice, stream, to_the_end):
    stream.send(range(400))
    if to_the_end:
        geosluice("run", stream.config, "--until-end")
    else:
        worker = geosluice.start("run", stream.config)
        worker.wait_until(lambda: stream.row_count() == 400)
        worker.wait_until(lambda: stream.topic in checkpoint(stream)["positions"])
        worker.kill()
    delete(stream, "rows", "state")
    read = [TopicPartition(stream.topic, partition, 100) for partition in range(4)]
    for trim in stream.kafka.admin.delete_records(read).values():
        trim.result()
    stream.send(range(400, 500))
    geosluice("run", stream.config, "--until-end", timeout=60)
    stream.assert_holds(range(500))
