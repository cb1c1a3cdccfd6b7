"""Rows that are too large for the feed's topic."""

import io
import json
import re
from pathlib import Path
from urllib.request import urlopen

import fastavro
import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from support.events import as_json, event
from support.waiting import wait_until

MARKER = "geosluice_omitted"


class Feed:
    def __init__(self, stream, kind):
        self.stream, self.kafka, self.kind = stream, stream.kafka, kind

    def create(self, **config):
        settings = {name.replace("_", "."): value for name, value in config.items()}
        self.topic = self.kafka.create_topic(config=settings)
        self.stream.settings["feed"] = {"topic": self.topic, "format": self.kind}

    def set_limit(self, limit):
        name, admin = "max.message.bytes", self.kafka.admin
        entry = ConfigEntry(name, str(limit), incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource("topic", self.topic, incremental_configs=[entry])
        admin.incremental_alter_configs([change])[change].result()
        topic = ConfigResource("topic", self.topic)
        wait_until(
            lambda: admin.describe_configs([topic])[topic].result()[name].value == str(limit),
            "the new limit",
        )

    def send(self, events):
        self.kafka.produce(self.stream.topic, as_json(events))

    def decode(self, message):
        if self.kind == "json":
            return json.loads(message)
        path = Path(self.stream.location, f"_geosluice/feed/{message[2:10].hex()}.avsc")
        return fastavro.schemaless_reader(io.BytesIO(message[10:]), json.loads(path.read_text()))

    def omissions(self):
        """Checks the feed against the table. Gives the marker of each serial that has one."""
        messages = {
            m.key().decode(): self.decode(m.value()) for m in self.kafka.consume(self.topic)
        }
        rows, markers = self.stream.rows().to_pylist(), {}
        assert len(messages) == len(rows)
        for row in rows:
            origin = ("source", "source_partition", "source_offset")
            message = messages[":".join(str(row[name]) for name in origin)]
            omitted = message.get(MARKER) or []
            assert message["event_time"]
            for name in row.keys() - {"event_time"}:
                is_omitted = name in omitted or (omitted == ["*"] and name not in origin)
                assert message.get(name) == (None if is_omitted else row[name])
            if omitted:
                markers[int(row["serial"])] = omitted
        return markers


@pytest.fixture(params=["json", "avro"])
def feed(request, stream):
    return Feed(stream, request.param)


def test_the_largest_legal_messages(feed, stream, geosluice):
    feed.create()
    # An array is stored as text, which a feed of JSON escapes again, here to 1.5 MB.
    feed.send([event(0, trace="x" * 999_800), event(1, path=["\\"] * 150_000), event(2)])
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(3))
    assert feed.omissions() == ({1: ["path"]} if feed.kind == "json" else {})


def test_only_the_largest_values_are_omitted(feed, stream, geosluice):
    feed.create(max_message_bytes=10_000)
    large = [event(500, a="x" * 6000, b="y" * 7000), event(501, a="x" * 20_000, b="y" * 15_000)]
    borderline = [event(n, a="x" * (9000 + 10 * (n - 600))) for n in range(600, 700)]
    feed.send([*map(event, range(500)), *large, *borderline])
    log = geosluice("run", stream.config, "--until-end").stderr
    markers = feed.omissions()
    assert f"feed: {len(markers)} messages were too large" in log
    assert (markers.pop(500), markers.pop(501)) == (["b"], ["a", "b"])
    assert 600 < min(markers) < 699 and set(markers) == set(range(min(markers), 700))


def test_a_large_limit_is_used(feed, stream, geosluice, tmp_path):
    feed.create(max_message_bytes=5_000_000)
    events = [event(n, trace="x" * size) for n, size in enumerate([4_000_000, 6_000_000])]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(events)))
    stream.settings["source"] = {"files": "a.jsonl"}
    stream.settings["feed"]["brokers"] = stream.kafka.brokers
    geosluice("run", stream.config)
    assert feed.omissions() == {1: ["trace"]}


def test_a_row_of_too_many_names(feed, stream, geosluice):
    feed.create(max_message_bytes=900)
    feed.send(event(n, **{f"column_{i}": 1.5 for i in range(200)}) for n in range(20))
    geosluice("run", stream.config, "--until-end")
    assert feed.omissions() == {n: ["*"] for n in range(20)}


def test_the_limit_changes_during_a_run(feed, stream, geosluice):
    def send(serials):
        feed.send(event(n, trace="x" * (50_000 if n % 100 == 0 else 500)) for n in serials)
        run.wait_until(lambda: stream.row_count() == serials.stop)

    feed.create()
    run = geosluice.start("run", stream.config, "--listen", "127.0.0.1:0")
    send(range(100))
    feed.set_limit(20_000)
    send(range(100, 300))
    assert feed.omissions() == {100: ["trace"], 200: ["trace"]}
    address = re.search(r"http://[\d.:]+", run.stderr)[0]
    with urlopen(f"{address}/metrics") as reply:
        assert b"\ngs_feed_messages_shortened_total 2\n" in reply.read()

    feed.set_limit(100_000)
    for first in range(300, 10_000, 100):
        send(range(first, first + 100))
        if first not in feed.omissions():
            break
    else:
        pytest.fail("the higher limit was never used")
    run.stop()
    stream.assert_holds(range(first + 100))


def test_a_limit_that_the_topic_does_not_declare(stream, geosluice):
    """No batch may be larger than a segment, whatever max.message.bytes says."""
    feed = Feed(stream, "json")
    feed.create(max_message_bytes=2_000_000, segment_bytes=1 << 20)
    feed.send([event(0, trace=["\\"] * 150_000), event(1)])
    geosluice("run", stream.config, "--until-end")
    assert feed.omissions() == {0: ["trace"]}
