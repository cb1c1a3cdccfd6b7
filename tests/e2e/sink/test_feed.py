"""The downstream feed, as a plain consumer sees it."""

import io
import json
from pathlib import Path

import fastavro
import pytest
from support.events import as_json, event
from support.registry import Registry


@pytest.fixture
def feed(stream, kafka):
    stream.settings["feed"] = {"topic": kafka.create_topic(partitions=2)}
    return stream.settings["feed"]


def key_of(row):
    return f"{row['source']}:{row['source_partition']}:{row['source_offset']}".encode()


def assert_equals_table(stream, feed, decode, names):
    """Returns how many messages there were, repeats included."""
    messages = stream.kafka.consume(feed["topic"])
    published = {message.key(): decode(message.value()) for message in messages}
    assert {key: [row.get(name) for name in names] for key, row in published.items()} == {
        key_of(row): [row[name] for name in names] for row in stream.rows().to_pylist()
    }
    return len(messages)


def test_every_event_is_published_across_kills(stream, feed, kafka, geosluice):
    stream.settings["table"]["commit_interval"] = "1h"
    stream.send(range(500))
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: len(kafka.consume(feed["topic"])) == 500)
    run.kill()
    assert stream.row_count() == 0

    # These are killed just after a commit, while the producer would still be holding messages.
    stream.settings["table"]["commit_interval"] = "50ms"
    stream.source["properties"]["linger.ms"] = 500
    for first in (500, 1000):
        stream.send(range(first, first + 500))
        run = geosluice.start("run", stream.config)
        run.wait_until(lambda first=first: stream.row_count() > first)
        run.kill()
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(1500))
    names = ["serial", "zone_id", "geoid", "longitude", "source_offset"]
    assert assert_equals_table(stream, feed, json.loads, names) >= 2000


def check_avro_as_columns_are_added(stream, feed, geosluice, decode):
    feed["format"] = "avro"
    stream.send(range(50))
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: stream.row_count() == 50)
    wider = [event(n, radio={"band": n, "tags": ["a"]}) for n in range(50, 100)]
    stream.kafka.produce(stream.topic, [*as_json(wider), b"a reject"])
    run.wait_until(lambda: stream.row_count() == 100)
    run.stop()
    stream.send(range(100, 150))
    geosluice("run", stream.config, "--until-end")
    assert assert_equals_table(stream, feed, decode, stream.rows().column_names) == 150


def test_avro_with_a_registry(stream, feed, geosluice):
    with Registry() as registry:
        feed["registry"] = registry.url
        check_avro_as_columns_are_added(stream, feed, geosluice, registry.decode)
        assert list(registry.subjects) == [f"{feed['topic']}-value"]


def test_avro_without_a_registry(stream, feed, geosluice):
    def decode(message):
        assert message[:2] == b"\xc3\x01"
        name = message[2:10].hex()
        schema = json.loads(Path(stream.location, f"_geosluice/feed/{name}.avsc").read_text())
        form = fastavro.schema.to_parsing_canonical_form(schema)
        assert fastavro.schema.fingerprint(form, "CRC-64-AVRO") == name
        return fastavro.schemaless_reader(io.BytesIO(message[10:]), schema, None)

    check_avro_as_columns_are_added(stream, feed, geosluice, decode)


def test_nothing_is_committed_that_the_feed_refuses(stream, kafka, geosluice):
    stream.settings["feed"] = {"topic": kafka.create_topic(config={"max.message.bytes": 70})}
    stream.send(range(1))
    result = geosluice("run", stream.config, "--until-end", status=1)
    assert stream.settings["feed"]["topic"] in result.stderr
    assert stream.row_count() == 0
