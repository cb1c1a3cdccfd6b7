"""The transform, together with the commands and features that see its result."""

import csv
import io
import json
import re
import time
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from support.events import as_avro, assert_each_once, event, schema, write_csv, write_zones

NEIGHBOUR = {
    "type": "record",
    "name": "Neighbour",
    "fields": [{"name": "pci", "type": "int"}, {"name": "rsrp", "type": "int"}],
}
SCHEMA = schema(
    {"name": "index", "type": "int"},
    {"name": "imei", "type": "string"},
    {"name": "neighbours", "type": {"type": "array", "items": NEIGHBOUR}},
)
IMEI = "490154203237518"


def report(serial):
    neighbours = [{"pci": serial, "rsrp": -90}, {"pci": 0, "rsrp": -100}]
    index = -(2**31) if serial == 13 else serial % 90
    return event(serial, index=index, imei=IMEI, neighbours=neighbours)


def counts(geosluice, config):
    status = json.loads(geosluice("status", config, "--json").stdout)
    return {kind: n for kind, n in (status["rejects"] | status["skipped"]).items() if n}


def test_avro_through_the_exchange_to_the_table_the_feed_and_a_replay(geosluice, stream, tmp_path):
    (tmp_path / "report.avsc").write_text(json.dumps(SCHEMA))
    feed = stream.kafka.create_topic()
    transform = {
        "set": {
            "rsrp": "index - 141",
            "rsrq": "index * 0.5 - 20",
            "best": "list_max([{rsrp: n.rsrp, pci: n.pci} for n in neighbours]).pci",
            "probe": "decode(kafka.headers['probe'])",
            "ts": "kafka.timestamp + to_seconds(serial)",
        },
        "where": "serial % 10 <> 0 and rsrp < 0",
        "drop": ["imei", "neighbours.rsrp"],
    }
    stream.settings["source"] |= {"format": "avro", "schema": "report.avsc"}
    stream.settings |= {
        "transform": transform,
        "balance": {"exchange": True, "partitions": 2},
        "feed": {"topic": feed, "format": "json"},
    }
    headers = [("probe", b"old"), ("other", None), ("probe", b"muc")]
    messages = [*as_avro(SCHEMA, map(report, range(100))), IMEI.encode()]
    sent_ms = int(time.time()) * 1000
    stream.kafka.produce(stream.topic, messages, headers=headers, timestamp=sent_ms)

    last_line = geosluice("run", stream.config, "--until-end").stderr.splitlines()[-1]
    assert "read 101, written 89, rejected 2, filtered 10 in" in last_line
    assert counts(geosluice, stream.config) == {"malformed": 1, "transform": 1, "filtered": 10}
    kept = [serial for serial in range(100) if serial % 10 and serial != 13]
    stream.assert_holds(kept)
    rows = stream.rows()
    assert (rows["rsrp"].type, rows["rsrq"].type) == (pa.int32(), pa.float64())
    row = next(row for row in rows.to_pylist() if row["serial"] == 7)
    assert [row[name] for name in ("rsrp", "rsrq", "best", "probe")] == [-134, -16.5, 7, "muc"]
    assert row["event_time"] == datetime.fromtimestamp(sent_ms / 1000 + 7, UTC)
    assert row["neighbours"] == [{"pci": 7}, {"pci": 0}]

    rejects = stream.rejects(geosluice)
    fed = [json.loads(message.value()) for message in stream.kafka.consume(feed)]
    assert {message["best"] for message in fed} == set(kept)
    assert IMEI not in str([rows.to_pylist(), rejects, fed])
    assert {reject["bytes"] for reject in rejects} == {None}
    assert "transform.set.rsrp (index - 141): Out of Range Error: Overflow" in str(rejects)

    transform["set"]["rsrp"] = "index - 140"
    transform["where"] = "serial < 50"
    replay = ("replay", stream.config, "--from", "2025-01-01", "--to", "2200-01-01")
    assert "transform.where is serial < 50" in geosluice(*replay, status=78).stderr
    geosluice(*replay, "--source", "topic", "--confirm-changes")
    stream.assert_holds([serial for serial in kept if serial < 50])
    assert max(stream.rows()["rsrp"].to_pylist()) == 49 - 140
    assert "skipped      55 filtered" in geosluice("status", stream.config).stdout


def test_a_growing_file_counts_each_record_once_and_is_repaired(
    geosluice, write_config, read_table, tmp_path
):
    def write(count):
        records = [event(i, index="weak" if i == 4 else i, imei=IMEI) for i in range(count)]
        write_csv(tmp_path / "log.csv", records)

    config = write_config(
        {
            "source": {"files": ["log.csv"]},
            "transform": {
                "set": {"rsrp": "index - 141"},
                "where": "serial % 3 <> 0",
                "keep": ["ts", "lon", "lat", "serial", "rsrp"],
            },
            "layers": write_zones(tmp_path),
            "table": {"location": "events"},
        }
    )
    for count in (10, 20):
        write(count)
        geosluice("run", config)
    assert counts(geosluice, config) == {"transform": 1, "filtered": 7}

    for path in (tmp_path / "events/data").rglob("*.parquet"):
        path.unlink()
    geosluice("check", config, "--repair")
    rows = read_table(tmp_path / "events")
    assert_each_once(rows, [serial for serial in range(20) if serial % 3 and serial != 4])
    assert all(row["rsrp"] == row["serial"] - 141 for row in rows.to_pylist())
    assert not {"imei", "index"} & set(rows.column_names)


def test_validate_lists_each_wrong_expression_at_its_line(geosluice, tmp_path):
    (tmp_path / "report.avsc").write_text(json.dumps(SCHEMA))
    write_csv(tmp_path / "log.csv", [event(1)])

    def problems(source, transform):
        config = f"source: {source}\ntable: {{location: events}}\ntransform:\n{transform}"
        (tmp_path / "p.yaml").write_text(config)
        return geosluice("validate", "p.yaml", status=78).stderr

    topic = "{kafka: {brokers: '127.0.0.1:1', topics: [t]}, schema: report.avsc}"
    found = problems(topic, "  set:\n    a: now()\n    b: index + 1\n    c: 1 +\n  where: uper(a)")
    assert re.findall(r"p.yaml:(\d+)", found) == ["5", "7", "8"]
    assert 'did you mean "index"' in problems(topic, "  set: {a: indx + serial}")
    assert 'did you mean "imei"' in problems(topic, "  drop: [imie]")
    assert "'-(VARCHAR, INTEGER_LITERAL)'" in problems(topic, "  set: {a: imei - 1}")
    assert "usual name for the time" in problems(topic, "  keep: [lon, lat]")
    assert 'no column "kafka"' in problems("{files: [log.csv]}", "  set: {a: kafka.key}")


def test_enrich_takes_the_same_steps(geosluice, tmp_path):
    records = [{"lon": 10.5, "lat": 50.5, "index": i, "imei": IMEI} for i in range(9000)]
    steps = ("--set", "rsrp = 10 // (index % 8998 - 8996)::tinyint", "--drop", "imei")
    steps += ("--where", "index in (8995, 8997, 8998)")
    write_csv(tmp_path / "log.csv", records[8900:])
    result = geosluice("enrich", "log.csv", *steps)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0]) == ["lon", "lat", "index", "rsrp", "geoid"]
    assert [(row["index"], row["rsrp"], bool(row["geoid"])) for row in rows] == [
        ("8995", "-10", True),
        ("8997", "10", True),
        ("8998", "", False),
        ("8999", "", False),
    ]
    assert "line 100: transform.set.rsrp" in result.stderr

    # The whole of the first batch is filtered.
    steps = ("--set", "rsrp=index - 141", "--where", "index > 8997", "--drop", "imei")
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "log.parquet")
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for name in ("log.parquet", "log.jsonl"):
        geosluice("enrich", name, *steps, "-o", "out.parquet")
        written = pq.read_table(tmp_path / "out.parquet")
        assert written["rsrp"].to_pylist() == [8857, 8858]
        assert "imei" not in written.column_names
