"""The feed's key, where and columns, and examples/airport_trigger.py."""

import contextlib
import json
import sqlite3
import sys
from collections import defaultdict

import pytest
from support.checkout import ROOT
from support.events import as_json, event, schema
from support.program import Process
from support.registry import Registry

PEOPLE = 50
INSIDE, OUTSIDE = 10.5, 20.5


@pytest.fixture
def feed(stream, kafka):
    stream.settings["feed"] = {"topic": kafka.create_topic(partitions=3), "key": "imsi"}
    yield stream.settings["feed"]
    for topic in kafka.admin.list_topics(timeout=30).topics:
        if topic.startswith(stream.topic) and topic != stream.topic:
            kafka.delete_topic(topic)


def origin_of(message):
    return dict(message.headers())["geosluice.origin"].decode()


def test_where_and_columns_choose_what_is_published(stream, feed, kafka, geosluice):
    feed |= {"where": "zone_id = 'east' and serial < 90", "columns": ["serial", "ZONE_ID"]}
    stream.settings["privacy"] = {"hash": ["imsi"], "key": "the key of this test"}
    kafka.produce(stream.topic, as_json(event(n, imsi=n % 5 or None) for n in range(100)))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(100))

    messages = kafka.consume(feed["topic"])
    assert len(messages) == 45
    assert {origin_of(m): (m.key(), json.loads(m.value())) for m in messages} == {
        f"{row['source']}:{row['source_partition']}:{row['source_offset']}": (
            row["imsi"] and row["imsi"].encode(),
            {"serial": row["serial"], "zone_id": "east"},
        )
        for row in stream.rows().to_pylist()
        if row["zone_id"] == "east" and row["serial"] < 90
    }


def test_a_key_keeps_its_order_across_schemas(stream, feed, kafka, geosluice):
    imsi = {"name": "imsi", "type": "long"}
    with Registry() as registry:
        versions = [schema(imsi), schema(imsi, {"name": "band", "type": "int"})]
        ids = [registry.register("events-value", version) for version in versions]
        records = [registry.encode(ids[n % 2], event(n, imsi=n % 3, band=1)) for n in range(60)]
        kafka.produce(stream.topic, records, partition=0)
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        geosluice("run", stream.config, "--until-end")
    serials = defaultdict(list)
    for message in kafka.consume(feed["topic"]):
        serials[int(message.key())].append(json.loads(message.value())["serial"])
    assert serials == {key: list(range(key, 60, 3)) for key in range(3)}


def test_partitions_get_a_large_input_in_order(geosluice, write_config, tmp_path, kafka):
    """Enough rows for many slices, among them some that have no key or are too large."""
    count, large = 20_000, {0, 1023, 1024, 5000, 5001, 19_999}
    events = (
        event(n, imsi=n % 97 or None, note="x" * 200_000 if n in large else f'"{n}"')
        for n in range(count)
    )
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(as_json(events)) + b"\n")

    def publish(partitioner):
        topic = kafka.create_topic(partitions=5, config={"max.message.bytes": 100_000})
        feed = {"topic": topic, "brokers": kafka.brokers, "key": "imsi"}
        feed["properties"] = {"partitioner": partitioner}
        settings = {"source": {"files": "in.jsonl"}, "table": {"location": topic}, "feed": feed}
        geosluice("run", write_config(settings))
        messages = kafka.consume(topic)
        assert len({origin_of(message) for message in messages}) == len(messages) == count
        serials = defaultdict(list)
        for message in messages:
            row = json.loads(message.value())
            serial = row["serial"]
            assert row["note"] == (None if serial in large else f'"{serial}"')
            assert message.key() == (b"%d" % (serial % 97) if serial % 97 else None)
            assert origin_of(message).endswith(f":{row['source_offset']}")
            if message.key():
                serials[message.partition()].append(serial)
        assert all(found == sorted(found) for found in serials.values())
        return serials

    # Only with the first are rows sent a partition at a time. The second places keys as it does.
    assert publish("murmur2_random") == publish("murmur2") != publish("consistent")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"key": "imsy"}, 'feed.key: the table has no column "imsy"'),
        ({"columns": ["serial", "zone"]}, 'feed.columns: the table has no column "zone"'),
        ({"columns": []}, "name at least one column"),
        ({"where": "zone_idd = 'east'"}, 'feed.where: the table has no column "zone_idd"'),
        ({"where": "random() < 0.5"}, "random"),
    ],
)
def test_mistakes_are_refused(geosluice, write_config, tmp_path, kafka, mistake, message):
    (tmp_path / "in.jsonl").write_bytes(as_json([event(0, imsi=1)])[0] + b"\n")
    feed = {"topic": "never-written", "brokers": kafka.brokers} | mistake
    settings = {"source": {"files": "in.jsonl"}, "table": {"location": "events"}, "feed": feed}
    assert message in geosluice("run", write_config(settings), status=78).stderr


def send_rounds(stream, rounds):
    """In each round, everybody is seen three times outside the airport, then three times in it."""
    for partition in range(4):
        steps = range(6 * rounds.start, 6 * rounds.stop)
        trail = [
            event(step * PEOPLE + person, imsi=person, lon=INSIDE if step % 6 > 2 else OUTSIDE)
            for step in steps
            for person in range(partition, PEOPLE, 4)
        ]
        stream.kafka.produce(stream.topic, as_json(trail), partition=partition)


@pytest.mark.parametrize("exchange", [False, True], ids=["direct", "exchange"])
def test_the_example_fires_once_for_each_entry(stream, feed, kafka, geosluice, tmp_path, exchange):
    stream.settings["layers"] = {"airport": stream.settings["layers"]["zone"]}
    stream.settings["table"]["commit_interval"] = "1h"
    if exchange:
        stream.settings["balance"] = {"exchange": True, "partitions": 6}
        stream.settings["balance"]["topic_prefix"] = stream.topic
    feed["columns"] = ["airport_id", "event_time"]
    state = tmp_path / "state.sqlite"

    def ask(sql):
        with (
            contextlib.suppress(sqlite3.OperationalError),
            contextlib.closing(sqlite3.connect(state)) as database,
        ):
            return database.execute(sql).fetchall()

    def trigger_until(condition):
        example = ROOT / "examples/airport_trigger.py"
        command = [sys.executable, example, kafka.brokers, feed["topic"], state]
        trigger = Process(command, tmp_path / "trigger")
        try:
            trigger.wait_until(condition)
        finally:
            trigger.kill()

    send_rounds(stream, range(2))
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: len(kafka.consume(feed["topic"])) >= 2 * 6 * PEOPLE)
    run.kill()
    trigger_until(lambda: ask("select * from alerts"))

    send_rounds(stream, range(2, 4))
    stream.settings["table"]["commit_interval"] = "100ms"
    geosluice("run", stream.config, "--until-end")
    assert stream.row_count() == 4 * 6 * PEOPLE
    published = len(kafka.consume(feed["topic"]))
    # An exchange commits every two seconds, and so may have done so before the kill.
    assert published >= (4 if exchange else 6) * 6 * PEOPLE
    trigger_until(lambda: ask("select sum(offset + 1) from positions") == [(published,)])
    assert dict(ask("select subscriber, count(*) from alerts group by 1")) == {
        str(person): 4 for person in range(PEOPLE)
    }
