"""Protobuf topics, written by Google's runtime and Confluent's serializer."""

import datetime
import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from support.events import START_MS
from support.protos import compile_proto, serialize
from support.registry import Registry

CELL = """syntax = "proto3"; package acme;
message Cell { uint32 eci = 1; optional sint32 rsrp = 2; }
"""
REPORT = """syntax = "proto3"; package acme;
import "acme/cell.proto";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "google/type/latlng.proto";
message Ping {
  uint64 ts = 1; double lon = 2; double lat = 3; int32 serial = 4;
  map<string, string> labels = 5;
  message Pong { sfixed64 ts = 1; float lon = 2; float lat = 3; int32 serial = 4; }
}
message Report {
  enum Tech { UNKNOWN = 0; LTE = 1; }
  message Hop { string node = 1; Hop next = 2; }
  message Flag {}
  google.protobuf.Timestamp time = 1;
  google.type.LatLng place = 2;
  int32 serial = 3 [(confluent.field_meta) = {doc: "counts up"}];
  Tech tech = 4;
  Cell serving = 5;
  repeated Cell neighbours = 6;
  repeated sint32 beams = 7;
  map<string, double> kpis = 8;
  fixed64 trace = 9;
  google.protobuf.FloatValue sinr = 10;
  oneof cause { string text = 11; bytes code = 12; }
  google.protobuf.Struct extra = 13;
  Hop path = 14;
  Flag roaming = 15;
  google.type.Date built = 16;
  confluent.type.Decimal price = 17;
  bool indoor = 18;
}
"""
NOON = datetime.datetime(2024, 3, 13, 12, 0, 0, 123456, datetime.UTC)
FULL = {
    "serial": 0,
    "tech": "LTE",
    "serving": {"eci": 2**32 - 1, "rsrp": -101},
    "neighbours": [{"eci": 1, "rsrp": 0}, {"eci": 2, "rsrp": None}],
    "beams": [-1, 5],
    "trace": Decimal(2**64 - 1),
    "sinr": 0.0,
    "text": "héllo",
    "code": None,
    "indoor": True,
}
EMPTY = dict.fromkeys([*FULL, "extra", "path", "roaming", "built", "price"])
EMPTY |= {"serial": 1, "tech": "7", "neighbours": [], "beams": [], "trace": 0, "indoor": False}


@pytest.fixture(scope="module")
def protos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos") / "acme"
    folder.mkdir()
    (folder / "cell.proto").write_text(CELL)
    (folder / "report.proto").write_text(REPORT)
    return folder


@pytest.fixture(scope="module")
def message_class(protos):
    return compile_proto(protos.parent, "acme/report.proto", protos / "report.desc")


@pytest.fixture(scope="module")
def reports(message_class):
    report = message_class("acme.Report")
    placed = {"time": NOON, "place": {"longitude": 10.5, "latitude": 50.5}}
    special = {
        "trace": 2**64 - 1,
        "sinr": {},
        "kpis": {"cqi": 9.5},
        "extra": {"a": [1, "x"]},
        "path": {"node": "enb", "next": {"node": "sgw"}},
        "roaming": {},
        "built": {"year": 2020, "month": 2, "day": 29},
        "price": {"value": b"\xfb\x2e", "scale": 2},
    }
    return [report(**FULL | special | placed), report(serial=1, tech=7, **placed)]


def assert_reports(rows):
    full, empty = rows[:2]
    assert (full["event_time"], full["longitude"], full["latitude"]) == (NOON, 10.5, 50.5)
    assert {name: full[name] for name in FULL} == FULL
    assert (full["kpis"], json.loads(full["extra"])) == ([("cqi", 9.5)], {"a": [1, "x"]})
    assert full["path"] == {"node": "enb", "next": '{"node":"sgw"}'}
    assert (full["roaming"], str(full["built"]), full["price"]) == (True, "2020-02-29", "-12.34")
    assert {name: empty[name] for name in EMPTY} == EMPTY


def run(geosluice, stream):
    geosluice("run", stream.config, "--until-end")
    reasons = {reject["source_offset"]: reject["reason"] for reject in stream.rejects(geosluice)}
    return stream.rows().sort_by("serial").to_pylist(), [reasons[at] for at in sorted(reasons)]


@pytest.mark.parametrize("as_text", [True, False], ids=["text", "descriptors"])
def test_confluents_serializer(geosluice, stream, message_class, reports, as_text):
    ping = {"ts": START_MS, "lon": 10.5, "lat": 50.5}
    pings, pongs = message_class("acme.Ping"), message_class("acme.Ping.Pong")
    with Registry() as registry:
        values = serialize(registry, stream.topic, reports)
        values += serialize(registry, stream.topic, [pings(serial=2, **ping)])
        values += serialize(registry, stream.topic, [pongs(serial=3, **ping)])
        assert [value[5:8] for value in values[1:]] == [b"\2\2\n", b"\0\x08\x80", b"\4\0\2"]
        headers = []
        in_header = {"schema.id.serializer": header_schema_id_serializer}
        bare = serialize(registry, stream.topic, [pongs(serial=4, **ping)], headers, **in_header)
        # Confluent's registry answers with text, whatever it was given.
        for entry, text in zip(registry.schemas if as_text else [], (CELL, REPORT), strict=False):
            entry["schema"] = text
        avro = registry.register("other", {"type": "record", "name": "E", "fields": []})
        values += [values[0][:-1], values[0][:5] + b"\2\x10", b"\0\0\0\0%c\0" % avro]
        stream.kafka.produce(stream.topic, values, partition=0)
        stream.kafka.produce(stream.topic, bare, headers=headers)
        stream.settings["source"] |= {"format": "protobuf", "registry": registry.url}
        rows, reasons = run(geosluice, stream)
    assert_reports(rows)
    assert [row["serial"] for row in rows] == [0, 1, 2, 3, 4]
    assert {row["event_time"].timestamp() for row in rows[2:]} == {START_MS / 1000}
    for reason, words in zip(reasons, ["cut short", "no message", "format: avro"], strict=True):
        assert words in reason


@pytest.mark.parametrize(
    "name, message", [("report.proto", "Report"), ("report.desc", "acme.Report")]
)
def test_a_schema_file(geosluice, stream, protos, reports, name, message):
    values = [report.SerializeToString() for report in reports]
    late = type(reports[0])(time={"seconds": 2**40}).SerializeToString()
    bad = [b"\0\0\0\0\1\0" + values[0], b'{"ts": 1}', b"\x5a\1\xff", late]
    stream.kafka.produce(stream.topic, [values[0], *bad, values[1]], partition=0)
    stream.settings["source"] = {
        "kafka": stream.source,
        "schema": protos / name,
        "message": message,
    }
    rows, reasons = run(geosluice, stream)
    assert_reports(rows)
    expected = ['needs "registry"', "format: json", "not UTF-8", '"time": the timestamp is out']
    for reason, words in zip(reasons, expected, strict=True):
        assert words in reason


@pytest.mark.parametrize(
    "text, more, words",
    [
        ("message A { int32 a = 1; } message B { int32 b = 1; }", {}, '"message" to one of A, B'),
        ("message A { int32 a = 1; }", {"message": "C"}, 'no message "C"; it has A'),
        ("message A {\n int32 a 1; }", {}, "event.proto:3: "),
        ('import "absent.proto";', {}, "absent.proto"),
        ("message A { int32 a = 1; }", {}, "time"),
        ("", {"format": "avro", "message": "A"}, "messages of a Protobuf"),
    ],
)
def test_validate_names_what_is_wrong(geosluice, tmp_path, write_config, text, more, words):
    (tmp_path / "event.proto").write_text(f'syntax = "proto3";\n{text}')
    source = {"kafka": {"brokers": "unused:9092", "topics": ["t"]}, "schema": "event.proto"}
    config = write_config({"source": source | more, "table": {"location": "events"}})
    assert words in geosluice("validate", config, status=78).stderr


def test_init_finds_that_a_registrys_topic_is_protobuf(geosluice, stream, reports):
    with Registry() as registry:
        stream.kafka.produce(stream.topic, serialize(registry, stream.topic, reports))
        source = ("--brokers", stream.kafka.brokers, "--topic", f"^{stream.topic}")
        assert "format: protobuf" in geosluice("init", *source, "--registry", registry.url).stdout
