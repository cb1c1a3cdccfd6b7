"""`rejects --retry` turns each reject that now passes into a row, exactly once."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from support.events import as_avro, as_json, assert_each_once, event, schema, write_csv, write_zones
from support.registry import Registry

IMSI = "262011234567890"
MENDING = {"set": {"lat": "if(lat > 1000, lat - 1000, lat)"}}


def shifted(serial):
    """An event that only MENDING lets pass."""
    record = event(serial)
    return record | {"lat": record["lat"] + 1000}


def query(geosluice, config, sql):
    return geosluice("query", config, sql, "--format", "csv").stdout.splitlines()[1:]


def retry(geosluice, config):
    return geosluice("rejects", config, "--retry").stderr.splitlines()[-1]


def test_rival_retries_beside_a_worker_store_each_record_once(
    geosluice, stream, write_config, load_table
):
    stream.settings["rollups"] = {"zones": {"every": "hour", "by": ["zone_id"]}}
    worker = geosluice.start("run", stream.config)
    for first in range(0, 300, 100):
        records = [shifted(i) if i % 4 == 1 else event(i) for i in range(first, first + 100)]
        stream.kafka.produce(stream.topic, [*as_json(records), b"{"])
        worker.wait_until(lambda first=first: stream.row_count() == (first + 100) * 3 // 4)
    by_kind = "select kind, count(*) from rejects group by all order by all"
    worker.wait_until(lambda: "malformed,3" in query(geosluice, stream.config, by_kind))

    transform = MENDING | {"where": "serial <> 1"}
    mending = write_config(stream.settings | {"transform": transform}, "mending.yaml")
    rivals = [geosluice.start("rejects", mending, "--retry") for _ in range(2)]
    stream.send(range(300, 400))
    for rival in rivals:
        rival.wait()
    worker.wait_until(lambda: stream.row_count() >= 399)
    worker.stop()

    stream.assert_holds([serial for serial in range(400) if serial != 1])
    assert query(geosluice, mending, by_kind) == ["malformed,3"]
    status = json.loads(geosluice("status", mending, "--json").stdout)
    counts = [
        status[part][kind] for part in ("rejects", "mended") for kind in ("position", "malformed")
    ]
    assert (counts, status["skipped"]["filtered"]) == ([0, 3, 75, 0], 1)

    before = load_table(stream.location).current_snapshot()
    assert retry(geosluice, mending).endswith("written 0, skipped 0, still rejected 3")
    assert load_table(stream.location).current_snapshot() == before
    assert query(geosluice, mending, "select sum(samples) from zones") == ["399"]


def test_private_rejects_are_read_from_the_topic(geosluice, stream):
    stream.settings["privacy"] = {"key": "a key of sixteen bytes", "hash": ["imsi"]}
    feed = stream.kafka.create_topic()
    stream.settings["feed"] = {"topic": feed, "format": "json"}
    writer = schema({"name": "imsi", "type": "string"})
    with Registry() as registry:
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        known = registry.register("events", writer)
        records = [event(0) | {"imsi": IMSI}, shifted(1) | {"imsi": IMSI}]
        messages = [registry.encode(known, record) for record in records]
        stream.kafka.produce(stream.topic, [*messages, messages[0][:-3], b'{"imsi": 1}'])
        header = [registry.guid_header(known)]
        stream.kafka.produce(
            stream.topic, as_avro(writer, [shifted(2) | {"imsi": IMSI}]), headers=header
        )
        geosluice("run", stream.config, "--until-end")

        reasons = "\n".join(query(geosluice, stream.config, "select reason, bytes from rejects"))
        assert "lat: (withheld) is not between -90 and 90 degrees" in reasons
        assert 'field ""imsi"": ' in reasons
        assert 'it looks like JSON, which needs ""format: json""' in reasons
        stream.settings["transform"] = MENDING
        assert retry(geosluice, stream.config).endswith("written 2, skipped 0, still rejected 2")

    stream.assert_holds(range(3))
    assert len(set(stream.rows()["imsi"].to_pylist()) - {IMSI}) == 1
    assert {json.loads(m.value())["serial"] for m in stream.kafka.consume(feed)} == {0, 1, 2}
    assert [reject["bytes"] for reject in stream.rejects(geosluice)] == [None, None]


@pytest.fixture
def settings(tmp_path):
    return {
        "source": {"files": ["log.*"]},
        "layers": write_zones(tmp_path),
        "table": {"location": "events"},
    }


def test_a_retry_that_is_killed_after_its_commit_is_not_repeated(
    geosluice, settings, write_config, read_table, tmp_path
):
    write_csv(tmp_path / "log.csv", [event(0), shifted(1), event(2, lat=99), shifted(3)])
    geosluice("run", write_config(settings))
    folder = tmp_path / "events/_geosluice/rejects"
    shutil.copytree(folder, tmp_path / "before")
    mending = write_config(settings | {"transform": MENDING}, "mending.yaml")
    assert retry(geosluice, mending).endswith("written 2, skipped 0, still rejected 1")

    # The folder as it is at the moment of the commit.
    (new,) = folder.iterdir()
    new.rename(folder / f"_{new.name.partition('-')[2]}")
    shutil.copytree(tmp_path / "before", folder, dirs_exist_ok=True)
    assert query(geosluice, mending, "select source_offset from rejects") == ["2"]
    assert retry(geosluice, mending).endswith("written 0, skipped 0, still rejected 1")
    assert pq.read_table(folder)["source_offset"].to_pylist() == [2]
    assert_each_once(read_table(tmp_path / "events"), [0, 1, 3])


def test_files_that_are_gone_or_rotated(geosluice, settings, write_config, read_table, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(b"\n".join([*as_json([event(0), shifted(1)]), b""]))
    write_csv(tmp_path / "log.csv", [event(2), shifted(3)])
    config = write_config(settings)
    geosluice("run", config)
    (tmp_path / "log.jsonl").unlink()
    (tmp_path / "log.csv").rename(tmp_path / "log.1.csv")
    write_csv(tmp_path / "log.csv", [event(4), event(5)])
    geosluice("run", config)

    result = geosluice("rejects", write_config(settings | {"transform": MENDING}), "--retry")
    assert "no longer has their records: 1" in result.stderr
    assert_each_once(read_table(tmp_path / "events"), [0, 1, 2, 4, 5])

    del settings["layers"]
    refusal = geosluice("rejects", write_config(settings), "--retry", status=78).stderr
    assert "layers.zone.id is missing" in refusal
