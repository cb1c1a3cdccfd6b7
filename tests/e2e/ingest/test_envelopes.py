"""Debezium's, Kafka Connect's and CloudEvents' envelopes, in files and in topics."""

import base64
import datetime
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from support.debezium import CHANGED_MS, as_values, change, field, unscaled
from support.events import START_MS, event, schema
from support.registry import Registry

CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."


def time_ms(row, column="event_time"):
    return round(row[column].timestamp() * 1000)


def skipped(geosluice, config):
    counts = json.loads(geosluice("status", config, "--json").stdout)["skipped"]
    return {kind: count for kind, count in counts.items() if count}


@pytest.fixture
def ingest(geosluice, tmp_path, read_table):
    """Runs the config that `init` writes for a source, and gives all that came of it."""

    def run(*source):
        geosluice("init", *source, "-o", "p.yaml")
        geosluice("run", "p.yaml", "--until-end")
        rejects = geosluice("rejects", "p.yaml", "--json").stdout.splitlines()
        return (
            yaml.safe_load((tmp_path / "p.yaml").read_text())["source"].get("envelope"),
            read_table(tmp_path / "warehouse/events").sort_by("source_offset"),
            [json.loads(line)["reason"] for line in rejects],
            skipped(geosluice, "p.yaml"),
        )

    return run


def write_lines(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_debezium_with_and_without_connects_envelope(tmp_path, ingest):
    update = change("u", event(1, rsrp=-91)) | {"before": event(1, lon=1.5, rsrp=-1)}
    wrapped = change("r", event(2, rsrp=-92), [field("ts", "int64")])
    records = [change("c", event(0, rsrp=-90)), update, wrapped, change("d", event(0)), None]
    records += [change("t", None), {"schema": None, "payload": None}, {"ts_ms": 1}]
    records += [change("c", None), change("c", event(3, ts=None))]
    envelope, rows, reasons, counts = ingest(write_lines(tmp_path / "db=oss/in.jsonl", records))
    assert envelope == "debezium"
    assert [
        (time_ms(row), row["longitude"], row["rsrp"], row["change_op"], row["db"])
        for row in rows.to_pylist()
    ] == [(event(i)["ts"], event(i)["lon"], -90 - i, op, "oss") for i, op in enumerate("cur")]
    assert {time_ms(row, "change_time") for row in rows.to_pylist()} == {CHANGED_MS}
    assert not {"before", "after", "op", "payload"} & set(rows.column_names)
    assert counts == {"delete": 2, "tombstone": 2}
    assert len(reasons) == 3
    for words in ('no "op"', 'no "after"', "time"):
        assert any(words in reason for reason in reasons)


def test_a_connect_schema_gives_the_types(tmp_path, ingest):
    moment = datetime.datetime(2024, 3, 13, 10, 16, 30, 5)
    micros = 1_710_324_990_000_005
    cases = [  # the field, what is sent, and what is stored
        (field("lon", "bytes", CONNECT + "Decimal", scale="6"), unscaled(-10_500_001), None),
        (
            field("lat", "struct", DEBEZIUM + "data.VariableScaleDecimal"),
            {"scale": 1, "value": unscaled(505)},
            None,
        ),
        (field("ts", "int64", DEBEZIUM + "time.MicroTimestamp"), micros, None),
        (field("rsrp", "int16"), -90, -90),
        (field("bytes_up", "int64"), 2**60 + 1, 2**60 + 1),
        (field("sinr", "double"), 3, 3.0),
        (field("lac", "string"), "12", "12"),
        (field("indoor", "boolean"), True, True),
        (field("pdu", "bytes"), "AP8=", b"\0\xff"),
        (field("price", "bytes", CONNECT + "Decimal", scale="2"), 12.5, 12.5),
        (field("built", "int32", CONNECT + "Date"), 19795, moment.date()),
        (field("opens", "int32", CONNECT + "Time"), 3_600_000, datetime.time(1)),
        (field("seen", "int64", DEBEZIUM + "time.MicroTimestamp"), micros, moment),
        (
            field("sent", "string", DEBEZIUM + "time.ZonedTimestamp"),
            "2024-03-13T11:16:30.000005+01:00",
            moment.replace(tzinfo=datetime.UTC),
        ),
        (field("valid_to", "int64", DEBEZIUM + "time.Timestamp"), 9223372036825200000, None),
    ]
    described = {"type": "struct", "fields": [declared for declared, _, _ in cases]}
    payload = {declared["field"]: sent for declared, sent, _ in cases} | {"undeclared": "x"}
    records = [{"schema": described, "payload": payload | more} for more in ({}, {"rsrp": "weak"})]
    envelope, rows, reasons, _ = ingest(write_lines(tmp_path / "in.jsonl", records))
    (row,) = rows.to_pylist()
    assert envelope == "connect"
    assert (row["longitude"], row["latitude"], row["undeclared"]) == (-10.500001, 50.5, "x")
    assert row["event_time"] == moment.replace(tzinfo=datetime.UTC)
    for declared, _, stored in cases[3:]:
        assert (type(row[declared["field"]]), row[declared["field"]]) == (type(stored), stored)
    assert reasons == ['the payload: "rsrp" is not the int16 that its schema declares']


def test_cloudevents_in_both_modes(kafka, ingest):
    topic = kafka.create_topic()
    place = {"lon": 10.5, "lat": 50.5}
    head = {"specversion": "1.0", "id": "a", "source": "/probe", "type": "mr"}
    head["time"] = "2024-03-13T11:00:00+01:00"
    encoded = base64.b64encode(json.dumps(place).encode()).decode()
    bodies = [{"data": place}, {"data": place | {"ts": "2024-03-13T09:00:00Z"}}]
    bodies += [{"data_base64": encoded}, {"data": [1]}, {}]
    kafka.produce(topic, as_values([*(head | body for body in bodies), place]))
    headers = {f"ce_{name}": value for name, value in head.items()}
    kafka.produce(topic, as_values([place]), headers=headers)
    envelope, rows, reasons, _ = ingest("--brokers", kafka.brokers, "--topic", topic)
    assert envelope == "cloudevents"
    assert [
        (row["event_time"].hour, row["longitude"], row["ce_source"]) for row in rows.to_pylist()
    ] == [(hour, 10.5, "/probe") for hour in (10, 9, 10, 10)]
    for reason, words in zip(reasons, ["not a JSON object", 'no "data"', "specv"], strict=True):
        assert words in reason


def test_debezium_in_avro(kafka, ingest):
    topic = kafka.create_topic()
    source = {"type": "record", "name": "Source", "fields": [{"name": "ts_ms", "type": "long"}]}
    types = {"before": ["null", schema()], "after": ["null", schema()["name"]]}
    types |= {"source": source, "op": "string", "ts_ms": ["null", "long"]}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    with Registry() as registry:
        number = registry.register("v", {"type": "record", "name": "Envelope", "fields": fields})
        values = [registry.encode(number, change(op, event(i))) for i, op in enumerate("cdu")]
        kafka.produce(topic, [*values, None])
        source = ("--brokers", kafka.brokers, "--topic", topic, "--registry", registry.url)
        envelope, rows, reasons, counts = ingest(*source)
    assert (envelope, reasons, counts) == ("debezium", [], {"delete": 1, "tombstone": 1})
    assert [(row["serial"], time_ms(row)) for row in rows.to_pylist()] == [
        (0, START_MS),
        (2, START_MS + 100),
    ]


def test_a_row_with_no_time_of_its_own_has_that_of_its_change(tmp_path, ingest):
    changes = [change(op, {"lon": 10.5, "lat": 50.5}) for op in "ud"]
    pq.write_table(pa.Table.from_pylist(changes), tmp_path / "in.parquet")
    envelope, rows, _, counts = ingest("in.parquet")
    assert (envelope, counts) == ("debezium", {"delete": 1})
    assert [time_ms(row) for row in rows.to_pylist()] == [CHANGED_MS]


def test_the_other_settings_name_the_payloads_fields(geosluice, tmp_path, write_config, read_table):
    write_lines(tmp_path / "in.jsonl", [change("u", event(i, index=51)) for i in range(3)])
    settings = {"source": {"files": ["in.jsonl"]}, "table": {"location": "t"}}
    refusal = geosluice("validate", write_config(settings), status=78).stderr
    assert '"before.lon" and "after.lon"' in refusal and '"envelope: debezium"' in refusal

    settings["source"]["envelope"] = "debezium"
    misspelt = write_config(settings | {"fields": {"types": {"serail": "int"}}})
    assert "serail" in geosluice("validate", misspelt, status=78).stderr

    settings["transform"] = {"set": {"rsrp": "index - 141"}, "where": "serial > 0"}
    geosluice("run", write_config(settings))
    assert read_table(tmp_path / "t")["rsrp"].to_pylist() == [-90, -90]
    assert skipped(geosluice, "pipeline.yaml") == {"filtered": 1}
