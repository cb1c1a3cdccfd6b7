"""The example configs for operators' topics store each event exactly once, across `kill -9`.

Each runs as it is written, except that it gets a topic of its own and commits very often.
"""

import functools
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from confluent_kafka import Producer
from support.checkout import ROOT
from support.debezium import change, field, unscaled
from support.program import Geosluice
from support.protos import compile_proto, serializer
from support.registry import Registry

ROUNDS, PER_ROUND = 4, 500
SENT_MS = int(datetime.now(UTC).timestamp()) * 1000


@dataclass
class Example:
    name: str
    # From a serial number and the Registry to the arguments of Producer.produce.
    message: Callable
    # From a serial number to some of its row's columns, or to the kind that it is counted as.
    outcome: Callable


def signalling_message(serial, _registry):
    record = {
        "lon": 11.5,
        "lat": 48.1,
        "eci": 256 * serial + 7,
        "rsrp_index": "weak" if serial % 50 == 1 else serial % 97,
        "imei": "490154203237518",
        "neighbours": [{"pci": 1, "rsrp": -101}, {"pci": serial, "rsrp": -97}][: serial % 3],
    } | ({"ts": "2025-07-14T09:16:30Z"} if serial % 2 else {})
    return {
        "key": f"{'00101' if serial % 10 == 0 else '26201'}{serial:010}",
        "headers": {"probe": "muc-2"},
        "timestamp": SENT_MS + serial * 1000,
        "value": json.dumps(record),
    }


def signalling_outcome(serial):
    if serial % 50 == 1:
        return "transform"
    if serial % 10 == 0:
        return "filtered"
    sent = datetime.fromtimestamp(SENT_MS // 1000 + serial, UTC)
    return {
        "event_time": datetime(2025, 7, 14, 9, 16, 30, tzinfo=UTC) if serial % 2 else sent,
        "home_mcc": "262",
        "probe": "muc-2",
        "enodeb": serial,
        "sector": 7,
        "rsrp": serial % 97 - 141,
        "best_neighbour": [None, 1, serial][serial % 3],
        "imei": None,
    }


REPORT = """syntax = "proto3";
import "google/protobuf/timestamp.proto";
import "google/type/latlng.proto";
message MeasurementReport {
  google.protobuf.Timestamp time = 1;
  string imsi = 2;
  google.type.LatLng position = 3;
  Measurement serving = 4;
  repeated Measurement neighbours = 5;
}
message Measurement { uint32 eci = 1; int32 pci = 2; optional int32 rsrp_index = 3; }
"""


@functools.cache
def report_writer(registry):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "report.proto").write_text(REPORT)
        report = compile_proto(folder, "report.proto", folder / "desc")("MeasurementReport")
    frame = serializer(registry, "mr-lte", report)
    return lambda **fields: frame(report(**fields))


def report_message(serial, registry):
    value = report_writer(registry)(
        time={"seconds": SENT_MS // 1000 - serial},
        imsi=f"26201{serial:010}",
        position={"longitude": 11.5, "latitude": 48.1},
        serving={"eci": 256 * serial + 7, "rsrp_index": serial % 97},
        neighbours=[{"rsrp_index": 20}, {"rsrp_index": 31}][: serial % 3],
    )
    return {"value": value[:-1] if serial % 50 == 1 else value}


def report_outcome(serial):
    if serial % 50 == 1:
        return "malformed"
    return {
        "event_time": datetime.fromtimestamp(SENT_MS // 1000 - serial, UTC),
        "longitude": 11.5,
        "enodeb": serial,
        "rsrp": serial % 97 - 141,
        "best_neighbour_rsrp": [None, -121, -110][serial % 3],
    }


SPEED_TEST = [
    field("id", "int64"),
    field("tested_at", "int64", "io.debezium.time.MicroTimestamp"),
    field("lon", "bytes", "org.apache.kafka.connect.data.Decimal", scale="6"),
    field("lat", "bytes", "org.apache.kafka.connect.data.Decimal", scale="6"),
    field("kbps", "int32"),
]
TESTED = datetime(2025, 7, 14, 9, 16, 30, tzinfo=UTC)


def change_message(serial, _registry):
    """Debezium follows each delete with a tombstone."""
    if serial % 10 == 9:
        return {"value": None}
    berlin_clock_s = int(TESTED.timestamp()) + 2 * 3600
    row = {"id": serial, "tested_at": berlin_clock_s * 10**6, "kbps": 3 * serial}
    row |= {"lon": unscaled(11_500_001), "lat": unscaled(48_100_000)}
    return {"value": json.dumps(change("rcccuuccd"[serial % 10], row, SPEED_TEST))}


def change_outcome(serial):
    row = {"event_time": TESTED, "longitude": 11.500001, "id": serial, "kbps": 3 * serial}
    return {8: "delete", 9: "tombstone"}.get(serial % 10, row)


EXAMPLES = [
    Example("signalling-keyed-by-imsi", signalling_message, signalling_outcome),
    Example("measurement-reports-protobuf", report_message, report_outcome),
    Example("debezium", change_message, change_outcome),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    Geosluice(folder, folder)("generate", "--reference", ".", "--districts", 100)
    return folder


def send(kafka, topic, messages):
    """The message with the serial number n lands in partition n % 2, at offset n // 2."""
    producer = Producer(kafka.settings | {"enable.idempotence": True})
    for number, message in enumerate(messages):
        producer.produce(topic, partition=number % 2, **message)
    assert producer.flush(60) == 0


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_each_event_is_stored_once(geosluice, kafka, read_table, folder, example):
    settings = yaml.safe_load((ROOT / f"configs/examples/{example.name}.yaml").read_text())
    topic = kafka.create_topic(partitions=2)
    # A static member gets its partitions back at once, so the kills fall on work.
    properties = {"group.instance.id": "worker", "max.partition.fetch.bytes": 4096}
    settings["source"]["kafka"] |= {"topics": [topic], "properties": properties}
    settings["table"] |= {"commit_interval": "10ms", "batch_size": "64kB"}
    config, location = folder / f"{example.name}.yaml", folder / settings["table"]["location"]
    config.write_text(json.dumps(settings))

    def count_files():
        return len(list(location.glob("data/**/*.parquet")))

    with Registry() as registry:
        env = {
            "KAFKA_BROKERS": kafka.brokers,
            "REGISTRY_URL": registry.url,
            "GEOSLUICE_HASH_KEY": "a key of sixteen bytes",
        }
        for first in range(0, ROUNDS * PER_ROUND, PER_ROUND):
            serials = range(first, first + PER_ROUND)
            send(kafka, topic, [example.message(serial, registry) for serial in serials])
            files = count_files()
            worker = geosluice.start("run", config, env=env)
            worker.wait_until(lambda files=files: count_files() > files)
            worker.kill()
        geosluice("run", config, "--until-end", env=env)
        status = json.loads(geosluice("status", config, "--json", env=env).stdout)

    outcomes = {serial: example.outcome(serial) for serial in range(ROUNDS * PER_ROUND)}
    wanted = {serial: row for serial, row in outcomes.items() if isinstance(row, dict)}
    rows = read_table(location).to_pylist()
    stored = {row["source_offset"] * 2 + row["source_partition"]: row for row in rows}
    assert (len(rows), stored.keys()) == (len(wanted), wanted.keys())
    for serial, row in wanted.items():
        assert {name: stored[serial].get(name) for name in row} == row
    counted = [
        kind
        for part in ("rejects", "skipped")
        for kind, n in status[part].items()
        for _ in range(n)
    ]
    assert sorted(counted) == sorted(kind for kind in outcomes.values() if isinstance(kind, str))
