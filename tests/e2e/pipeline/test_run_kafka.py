"""`geosluice run` from a real Kafka: where it starts, what it decodes and what it passes on."""

import datetime
import decimal
import json
import uuid

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from support.events import START_MS, as_avro, as_json, event, schema
from support.registry import Registry


def group_consumer(stream, group):
    return Consumer(stream.kafka.settings | {"group.id": group})


def test_a_new_table_starts_at_the_earliest_offset_whatever_the_group_says(geosluice, stream):
    stream.send(range(1000))
    stream.source["group"] = f"group-{stream.topic}"
    partitions = [TopicPartition(stream.topic, p, 100) for p in range(4)]
    consumer = group_consumer(stream, stream.source["group"])
    consumer.commit(offsets=partitions, asynchronous=False)

    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(1000))
    assert [p.offset for p in consumer.committed(partitions, timeout=30)] == [250] * 4
    consumer.close()

    stream.send(range(1000, 1040))
    assert f"{stream.topic}[3] 10, at offset 250" in geosluice("status", stream.config).stdout
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(1040))


def test_two_tables_each_get_the_whole_topic(geosluice, stream, write_config, read_table, tmp_path):
    other = write_config(stream.settings | {"table": {"location": "other"}}, "other.yaml")
    stream.send(range(1000))
    first = geosluice.start("run", stream.config)
    first.wait_until(lambda: stream.row_count() == 1000)
    geosluice("run", other, "--until-end")
    assert read_table(tmp_path / "other").num_rows == 1000


def test_several_topics(geosluice, stream):
    second = stream.kafka.create_topic(partitions=3)
    stream.source["topics"].append(second)
    stream.send(range(100))
    stream.kafka.produce(second, as_json(map(event, range(100, 200))))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(200))
    for row in stream.rows().to_pylist():
        assert row["source"] == (stream.topic if row["serial"] < 100 else second)
        partitions = 4 if row["serial"] < 100 else 3
        assert divmod(row["serial"] % 100, partitions) == (
            row["source_offset"],
            row["source_partition"],
        )


@pytest.mark.parametrize("start", [25, "2025-06-15T15:00:01Z"])
def test_a_backfill_starts_at_an_offset_or_a_time(geosluice, stream, start):
    stream.send(range(100), timestamp=START_MS)
    stream.send(range(100, 200), timestamp=START_MS + 2000)
    stream.source["start"] = start
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(100, 200))


def test_a_quiet_topic_is_committed_by_time(geosluice, stream):
    process = geosluice.start("run", stream.config)
    for count in (1, 2):
        stream.send([count])
        process.wait_until(lambda count=count: stream.row_count() == count)


def test_sigterm_commits_what_was_read(geosluice, stream):
    stream.settings["table"]["commit_interval"] = "1h"
    stream.settings["feed"] = {"topic": stream.kafka.create_topic()}
    stream.send(range(500))
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: len(stream.kafka.consume(stream.settings["feed"]["topic"])) == 500)
    assert stream.row_count() == 0
    process.stop()
    stream.assert_holds(range(500))


def test_transactions_leave_gaps_that_are_not_losses(geosluice, stream):
    producer = Producer(stream.kafka.settings | {"transactional.id": stream.topic})
    producer.init_transactions(60)
    for serials, finish in [
        (range(10), producer.commit_transaction),
        (range(10, 20), producer.abort_transaction),
    ]:
        producer.begin_transaction()
        for message in as_json(map(event, serials)):
            producer.produce(stream.topic, message, partition=0)
        producer.flush(60)
        finish(60)
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(10))


def test_bad_messages_are_rejects(geosluice, stream):
    bad = [b"\xff{", None, *as_json([event(7, lon=200), {"lon": 1, "lat": 1}])]
    stream.kafka.produce(
        stream.topic, [*as_json([event(0)]), *bad, *as_json([event(1)])], partition=2
    )
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds([0, 1])
    rejects = sorted(stream.rejects(geosluice), key=lambda reject: reject["source_offset"])
    assert [(r["source"], r["source_partition"], r["source_offset"]) for r in rejects] == [
        (stream.topic, 2, offset) for offset in range(1, 5)
    ]
    assert [bytes.fromhex(r["bytes"]) for r in rejects] == [message or b"" for message in bad]


def test_an_event_with_no_position_has_null_ids(geosluice, stream):
    stream.kafka.produce(stream.topic, as_json([event(0, lon=None, lat=None), event(1)]))
    geosluice("run", stream.config, "--until-end")
    rows = stream.rows().sort_by("serial").to_pylist()
    assert [(row["zone_id"], row["geoid"] is None) for row in rows] == [
        (None, True),
        ("east", False),
    ]


def test_a_missing_topic_is_named(geosluice, stream):
    stream.source["topics"] = ["no-such-topic"]
    assert (
        '"no-such-topic": it does not exist'
        in geosluice("run", stream.config, "--until-end", status=78).stderr
    )


RICH_FIELDS = [
    {
        "name": "signal",
        "type": {
            "type": "record",
            "name": "Signal",
            "fields": [{"name": "rsrp", "type": ["null", "float"]}],
        },
    },
    {"name": "neighbours", "type": {"type": "array", "items": "Signal"}},
    {"name": "tags", "type": {"type": "map", "values": "long"}},
    {"name": "radio", "type": {"type": "enum", "name": "Radio", "symbols": ["LTE", "NR"]}},
    {
        "name": "charge",
        "type": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 4},
    },
    {"name": "day", "type": {"type": "int", "logicalType": "date"}},
    {"name": "raw", "type": "bytes"},
    {"name": "roaming", "type": "boolean"},
]
RICH_VALUES = {
    "signal": {"rsrp": -97.5},
    "neighbours": [{"rsrp": None}, {"rsrp": -110.0}],
    "tags": {"band": 20},
    "radio": "NR",
    "charge": decimal.Decimal("-1234567890123456.7891"),
    "day": datetime.date(2025, 6, 15),
    "raw": b"\0\xff",
    "roaming": True,
}


def test_nested_avro_reaches_both_readers(geosluice, stream, tmp_path, hdfs, spark):
    (tmp_path / "event.avsc").write_text(json.dumps(schema(*RICH_FIELDS)))
    stream.settings["source"] |= {"format": "avro", "schema": "event.avsc"}
    stream.settings["table"] |= hdfs.new_table()
    stream.kafka.produce(
        stream.topic, as_avro(schema(*RICH_FIELDS), [event(i, **RICH_VALUES) for i in range(50)])
    )
    geosluice("run", stream.config, "--until-end")

    stream.assert_holds(range(50))
    by_pyiceberg = stream.rows().select(list(RICH_VALUES)).to_pylist(maps_as_pydicts="strict")
    by_spark = spark.read.format("iceberg").load(stream.location).select(*RICH_VALUES).collect()
    assert by_pyiceberg == [row.asDict(recursive=True) for row in by_spark] == [RICH_VALUES] * 50


def test_writer_schemas_widen_the_table(geosluice, stream):
    def signal(*names):
        return {
            "name": "signal",
            "type": {
                "type": "record",
                "name": "S",
                "fields": [{"name": name, "type": "int"} for name in names],
            },
        }

    with Registry() as registry:
        old = registry.register("v", schema({"name": "bytes", "type": "int"}, signal("a")))
        new = registry.register(
            "v",
            schema(
                {"name": "bytes", "type": "long"},
                signal("b", "a"),
                {"name": "session", "type": {"type": "string", "logicalType": "uuid"}},
            ),
        )
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        session = uuid.uuid4()
        for messages in (
            [registry.encode(old, event(0, bytes=1, signal={"a": 1}))],
            [
                registry.encode(
                    new, event(1, bytes=2**40, signal={"a": 2, "b": 3}, session=session)
                ),
                registry.encode(old, event(2, bytes=4, signal={"a": 5})),
            ],
        ):
            stream.kafka.produce(stream.topic, messages, partition=0)
            geosluice("run", stream.config, "--until-end")
    assert stream.rows().sort_by("serial").select(["bytes", "signal", "session"]).to_pylist() == [
        {"bytes": 1, "signal": {"a": 1, "b": None}, "session": None},
        {"bytes": 2**40, "signal": {"a": 2, "b": 3}, "session": session},
        {"bytes": 4, "signal": {"a": 5, "b": None}, "session": None},
    ]


def test_a_registry_outage_stalls_and_rejects_nothing(geosluice, stream):
    with Registry(credentials="reader:hunter2") as registry:
        schema_id = registry.register("v", schema())
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        stream.kafka.produce(
            stream.topic, [registry.encode(schema_id, event(i)) for i in range(100)]
        )
        registry.down = True
        process = geosluice.start("run", stream.config, "--until-end")
        process.wait_until(lambda: "waiting" in process.stderr)
        registry.down = False
        process.wait()
    stream.assert_holds(range(100))
    assert stream.rejects(geosluice) == [] and "hunter2" not in process.stderr


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_the_feed_carries_every_event_under_its_key(geosluice, stream, encoding):
    feed = stream.kafka.create_topic(partitions=2)
    stream.send(range(30_000))
    with Registry() as registry:
        stream.settings["feed"] = {"topic": feed, "format": encoding, "registry": registry.url}
        killed = geosluice.start("run", stream.config)
        killed.wait_until(lambda: stream.row_count() > 0)
        killed.kill()
        geosluice("run", stream.config, "--until-end")
        decode = json.loads if encoding == "json" else registry.decode
        seen = {m.key().decode(): decode(m.value()) for m in stream.kafka.consume(feed)}

    assert {key: (e["serial"], e["zone_id"], e["geoid"]) for key, e in seen.items()} == {
        f"{stream.topic}:{row['source_partition']}:{row['source_offset']}": (
            row["serial"],
            row["zone_id"],
            row["geoid"],
        )
        for row in stream.rows().to_pylist()
    }
    stream.assert_holds(range(30_000))
