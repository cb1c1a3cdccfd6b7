"""Privacy reaches back to earlier rejects, and those who only read need no key."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from ingest.test_privacy import FIRST_ID, KEY, PREFIX, assert_no_id_in, hashed, write_json
from pipeline.test_cluster import exchange, status_of  # noqa: F401
from support.events import as_json, event
from support.proxy import relay

PRIVACY = {"hash_if_present": ["imsi"], "key": KEY}
BAD = [
    *as_json([event(0, imsi=FIRST_ID, lat=99), event(0, lon=FIRST_ID), event(0, ts=f"{PREFIX}x")]),
    f'{{"imsi": {FIRST_ID}, "lon'.encode(),
]


def origins(rejects):
    return [(r["source_partition"], r["source_offset"], r["rejected_at"]) for r in rejects]


def shown_rejects(geosluice, serve, config):
    served = serve(config).get("/api/rejects")
    assert len(served.json()) >= len(BAD)
    listed = geosluice("rejects", config, "--json").stdout
    assert PREFIX.encode().hex() not in listed
    return [served.text, listed, geosluice("rejects", config).stdout]


def test_earlier_rejects_lose_their_records(geosluice, serve, stream, write_config, tmp_path):
    for first in (0, 10):
        stream.send(range(first, first + 10))
        stream.kafka.produce(stream.topic, BAD)
        geosluice("run", stream.config, "--until-end")
    before = stream.rejects(geosluice)
    # As crashes leave them: one file whose commit failed, and one that was not yet revealed.
    folder = tmp_path / "events/_geosluice/rejects"
    *_, last = sorted(folder.iterdir())
    shutil.copy(last, folder / "_00000000-0000-7000-8000-000000000000.parquet")
    last.rename(folder / f"_{last.name.partition('-')[2]}")
    analysts = write_config(stream.settings, "analysts.yaml")

    stream.settings["privacy"] = PRIVACY
    assert not any(PREFIX in text for text in shown_rejects(geosluice, serve, stream.config))
    log = geosluice("run", stream.config, "--until-end").stderr
    assert_no_id_in(tmp_path / "events", log, *shown_rejects(geosluice, serve, analysts))
    after = stream.rejects(geosluice)
    assert origins(after) == origins(before)
    assert "lon: (withheld) is not between -180 and 180 degrees" in str(after)


def test_rejects_on_hdfs_are_redacted_once(geosluice, stream, hdfs, proxy, tmp_path):
    stream.settings["table"] = hdfs.new_table(webhdfs=[proxy.url])
    stream.send(range(10))
    stream.kafka.produce(stream.topic, BAD)
    geosluice("run", stream.config, "--until-end")
    stream.settings["privacy"] = PRIVACY
    geosluice("run", stream.config, "--until-end")

    folder = f"{stream.location}/_geosluice/rejects"
    (tmp_path / "copy").mkdir()
    for name in hdfs.list(folder):
        (tmp_path / "copy" / name).write_bytes(hdfs.read(f"{folder}/{name}"))
    assert pq.read_table(tmp_path / "copy").num_rows == len(BAD)
    assert_no_id_in(tmp_path / "copy")

    reads = proxy.inject(relay, "OPEN", "rejects/")
    geosluice("run", stream.config, "--until-end")
    assert reads.hits == 0


def test_rejects_in_the_exchange_lose_their_records(geosluice, exchange, tmp_path):  # noqa: F811
    exchange.send(range(10))
    exchange.kafka.produce(exchange.topic, BAD)
    exchange.settings["table"]["commit_interval"] = "1h"
    config = exchange.config
    worker = geosluice.start("run", config)

    def has_sent_all():
        status = status_of(geosluice, config)
        return status.get("mode") == "exchange" and not any(p["lag"] for p in status["lag"])

    worker.wait_until(has_sent_all)
    worker.kill()
    exchange.settings["privacy"] = PRIVACY
    geosluice("run", exchange.config, "--until-end")
    assert len(exchange.rejects(geosluice)) == len(BAD)
    assert_no_id_in(tmp_path / "events")


def test_a_worker_that_does_not_hash_is_stopped(geosluice, stream, write_config, tmp_path):
    stream.send(range(10))
    earlier = geosluice.start("run", write_config(stream.settings, "earlier.yaml"))
    earlier.wait_until(lambda: stream.row_count() == 10)
    stream.settings["privacy"] = PRIVACY
    geosluice("run", stream.config, "--until-end")

    stream.kafka.produce(stream.topic, [*as_json([event(10, imsi=FIRST_ID)]), *BAD])
    earlier.wait(status=1, timeout_s=30)
    assert 'another "privacy" section' in earlier.stderr
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(11))
    assert set(stream.rows()["imsi"].to_pylist()) == {None, hashed(FIRST_ID)}
    assert_no_id_in(tmp_path / "events")


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "in").mkdir()
    return {"source": {"files": ["in"]}, "table": {"location": "events"}}


def test_privacy_that_comes_back_redacts_again(geosluice, settings, write_config, tmp_path):
    hashing = {"privacy": {"hash_if_present": ["msisdn"], "key": KEY}}
    for n, privacy in enumerate([hashing, {}, hashing]):
        (tmp_path / f"in/{n}.jsonl").write_bytes(b"\n".join([*as_json([event(n)]), *BAD]))
        geosluice("run", write_config(settings | privacy))
    assert_no_id_in(tmp_path / "events")


def test_ids_under_another_spelling_bar_privacy(geosluice, settings, write_config, tmp_path):
    write_json(tmp_path / "in/a.jsonl", [event(0, subscriberId=FIRST_ID)])
    geosluice("run", write_config(settings))
    config = write_config(settings | {"privacy": {"hash": ["subscriber_id"], "key": KEY}})
    assert '"subscriber_id" as it came' in geosluice("run", config, status=78).stderr


def test_a_file_that_cannot_be_redacted_is_named(geosluice, settings, write_config, tmp_path):
    (tmp_path / "in/a.jsonl").write_bytes(b"\n".join([*as_json([event(0)]), *BAD]))
    geosluice("run", write_config(settings))
    (damaged,) = (tmp_path / "events/_geosluice/rejects").iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-20])
    config = write_config(settings | {"privacy": PRIVACY})
    assert f"{damaged.name} may hold ids" in geosluice("run", config, status=1).stderr
    damaged.unlink()
    geosluice("run", config)


@pytest.mark.parametrize("key", [{"key": "${ABSENT_KEY}"}, {"key": "${EMPTY_KEY}"}, {}])
def test_only_commands_that_hash_need_the_key(
    geosluice, serve, settings, write_config, tmp_path, monkeypatch, key
):
    monkeypatch.setenv("EMPTY_KEY", "")
    write_json(tmp_path / "in/a.jsonl", [event(0, imsi=FIRST_ID)])
    keyless = write_config(settings | {"privacy": {"hash": ["imsi"]} | key}, "keyless.yaml")
    assert "need privacy.key" in geosluice("run", keyless, status=78).stderr
    geosluice("run", write_config(settings | {"privacy": {"hash": ["imsi"], "key": KEY}}))

    sql = "select imsi from events"
    assert hashed(FIRST_ID) in geosluice("query", keyless, sql, "--format", "csv").stdout
    assert hashed(FIRST_ID) in json.dumps(serve(keyless).query(sql))
    for command in ("status", "rejects", "layers", "maintain", "validate"):
        geosluice(command, keyless)
    geosluice("replay", keyless, "--from", "2025-01-01", "--to", "2026-01-01")


def test_reading_a_topic_again_needs_the_key(geosluice, stream):
    stream.settings["privacy"] = {"hash": ["imsi"], "key": "${HASH_KEY}"}
    stream.kafka.produce(stream.topic, as_json([event(0, imsi=FIRST_ID)]))
    geosluice("run", stream.config, "--until-end", env={"HASH_KEY": KEY})
    options = ["--source", "topic", "--from", "2025-01-01", "--to", "2026-01-01"]
    log = geosluice("replay", stream.config, *options, status=78).stderr
    assert "the environment variable HASH_KEY is not set" in log
    assert stream.rows()["imsi"].to_pylist() == [hashed(FIRST_ID)]
