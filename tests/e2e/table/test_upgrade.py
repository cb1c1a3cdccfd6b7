"""What the last release stored opens whole, and today's program goes on writing it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from ingest.test_privacy import FIRST_ID, KEY, assert_no_id_in, hashed
from pipeline.test_cluster import exchange, exchange_topics, status_of  # noqa: F401
from support.checkout import ROOT
from support.events import (
    HOUR_MS,
    START_MS,
    as_json,
    assert_each_once,
    event,
    write_csv,
    write_zones,
)
from support.history import instant, west_up_to
from support.program import Geosluice
from support.publisher import Intake
from support.records import stac_item
from support.rollup_site import Site
from support.rollups import assert_is_group_by
from support.scenes import Catalog, ids, scene

ZONES = {"by": ["zone_id"], "kpis": {"serial": {"above": 150, "percentiles": [50]}}}


@pytest.fixture(scope="session")
def released_program():
    built = subprocess.run([ROOT / "scripts/build-released"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    if not built.stdout:
        pytest.skip(built.stderr.strip())
    return built.stdout.strip()


@pytest.fixture
def released(released_program, tmp_path, tmp_path_factory):
    """As the fixture `geosluice`, in the same folder."""
    program = Geosluice(tmp_path, tmp_path_factory.mktemp("output"), released_program)
    yield program
    program.kill_all()


def assert_rollup_is_right(load_table, location):
    events, groups = (
        load_table(place).scan().to_arrow().to_pylist()
        for place in (location, f"{location}/_geosluice/rollups/zones")
    )
    assert_is_group_by(groups, events, ZONES, began_in_release=True)


def count_rows(geosluice, config):
    sql = "select count(*) from events"
    return int(geosluice("query", config, sql, "--format", "csv").stdout.split()[-1])


def test_events_rejects_and_rollups_on_hdfs(released, geosluice, stream, hdfs, load_table):
    stream.settings |= {"table": hdfs.new_table(), "rollups": {"zones": ZONES}}
    for program, first in [(released, 0), (geosluice, 100)]:
        stream.send(range(first, first + 100))
        stream.kafka.produce(stream.topic, [f"not json {first}".encode()])
        program("run", stream.config, "--until-end")
        # The first of these reads a table that only the release has written.
        assert count_rows(geosluice, stream.config) == first + 100
        assert status_of(geosluice, stream.config)["mode"] == "direct"

    before = stream.rows().sort_by("serial")
    geosluice("maintain", stream.config, "--reclaim-now")
    assert stream.rows().sort_by("serial") == before
    stream.assert_holds(range(200))
    assert_rollup_is_right(load_table, stream.location)
    rejected = [bytes.fromhex(reject["bytes"]).decode() for reject in stream.rejects(geosluice)]
    assert rejected == ["not json 0", "not json 100"]


def test_a_released_period_is_counted_on_and_cut_into_ranges(
    released, geosluice, tmp_path, write_config, load_table
):
    site = Site(tmp_path, released, write_config, load_table)
    site.rollups["hours"] = {"every": "day", "by": ["serial"]}
    site.add(rows=1500, span_ms=HOUR_MS)
    site.run()
    site.geosluice = geosluice
    site.settings["table"]["batch_size"] = "64kB"
    site.add(rows=50, span_ms=HOUR_MS)
    site.without_rollups("run")
    sql = "select count(*), count(first_event_time) from hours"
    assert geosluice("query", site.config, sql, "--format", "csv").stdout.split()[-1] == "1550,50"
    site.run()
    assert len(site.files("hours")) > 2
    assert sum(row["first_event_time"] is None for row in site.rows("hours")) == 1500
    for name, rollup in site.rollups.items():
        assert_is_group_by(site.rows(name), site.rows(), rollup, began_in_release=True)


def test_reject_counts_when_the_versions_take_turns(released, geosluice, stream, load_table):
    def reject_one(program):
        stream.send([0])
        stream.kafka.produce(stream.topic, [b"not json"])
        program("run", stream.config, "--until-end")

    def reported():
        kinds = status_of(geosluice, stream.config)["rejects"]
        return {kind: count for kind, count in kinds.items() if count}

    def stored():
        properties = load_table(stream.location).properties
        return json.loads(properties["geosluice.reject-counts"])["counts"]

    for program in (geosluice, released, released):
        reject_one(program)
    assert stored() == {"malformed": 1}
    # As if the release had been killed after its commit, before it revealed the file.
    last = max(Path(stream.location, "_geosluice/rejects").iterdir())
    last.rename(last.with_name("_" + last.name.split("-", 1)[1]))
    assert reported() == {"malformed": 1, "unknown": 2}

    reject_one(geosluice)
    assert stored() == reported() == {"malformed": 2, "unknown": 2}
    assert len(stream.rejects(geosluice)) == 4


def test_a_table_in_a_metastore(released, geosluice, stream, metastore):
    stream.settings["table"] |= metastore.new_table()
    stream.settings["rollups"] = {"zones": ZONES}
    for program, first in [(released, 0), (geosluice, 100)]:
        stream.send(range(first, first + 100))
        program("run", stream.config, "--until-end")

    name = stream.settings["table"]["name"]
    events = metastore.rows(name)
    assert_each_once(events, range(200))
    assert_is_group_by(
        metastore.rows(f"{name}_zones").to_pylist(),
        events.to_pylist(),
        ZONES,
        began_in_release=True,
    )


def test_the_ledger_of_input_files(released, geosluice, write_config, load_table, tmp_path):
    inputs, location = tmp_path / "in", str(tmp_path / "events")
    inputs.mkdir()
    config = write_config(
        {
            "source": {"files": ["in"]},
            "layers": write_zones(tmp_path),
            "table": {"location": location},
            "rollups": {"zones": ZONES},
        }
    )
    for first in range(0, 600, 100):
        write_csv(inputs / f"{first}.csv", map(event, range(first, first + 100)))
    released("run", config)
    (inputs / "log.jsonl").write_bytes(b"\n".join(as_json(map(event, range(600, 610)))) + b"\n")
    released("run", config)

    geosluice("run", config)
    assert_each_once(load_table(location).scan().to_arrow(), range(610))

    (inputs / "0.csv").rename(inputs / "renamed.csv")
    (inputs / "100.csv").touch()
    (inputs / "200.csv").unlink()
    with (inputs / "log.jsonl").open("ab") as log:
        log.write(b"\n".join(as_json(map(event, range(610, 620)))) + b"\n")
    write_csv(inputs / "new.csv", map(event, range(620, 630)))
    for _ in range(2):
        geosluice("run", config)
        assert_each_once(load_table(location).scan().to_arrow(), range(630))
    assert_rollup_is_right(load_table, location)


@pytest.mark.parametrize("keeps_store", [True, False])
def test_pushes(released, geosluice, stream, tmp_path, keeps_store):
    topic, store = stream.kafka.create_topic(), tmp_path / "store"
    stream.settings |= {"metadata": {"topic": topic}, "store": store}

    def move_border(lon, hour):
        valid_from = instant(START_MS + hour * HOUR_MS)
        push = west_up_to(lon) | {"layer": "zone", "id": "west", "valid_from": valid_from}
        stream.kafka.produce(topic, [*as_json([push]), b"not a push"])

    def send_one_an_hour(first):
        records = (
            event(first + hour, ts=START_MS + hour * HOUR_MS, lon=11.2, lat=50.5)
            for hour in range(3)
        )
        stream.kafka.produce(stream.topic, as_json(records))

    move_border(11.25, hour=1)
    send_one_an_hour(0)
    released("run", stream.config, "--until-end")
    if not keeps_store:
        shutil.rmtree(store)
    move_border(11.15, hour=2)
    send_one_an_hour(3)
    geosluice("run", stream.config, "--until-end")

    def zones():
        return stream.rows().sort_by("serial")["zone_id"].to_pylist()

    assert zones() == ["east", "west", "west", "east", "west", "east"]
    assert [(r["source"], r["source_offset"]) for r in stream.rejects(geosluice)] == [
        (topic, 1),
        (topic, 3),
    ]
    geosluice("replay", stream.config, "--from", "2025-01-01", "--to", "2026-01-01")
    assert zones() == ["east", "west", "east"] * 2


def test_hashed_ids(released, geosluice, stream, tmp_path):
    privacy = stream.settings["privacy"] = {"hash": ["imsi"], "key": KEY}

    def send(serials):
        records = [event(serial, imsi=FIRST_ID + serial % 10) for serial in serials]
        stream.kafka.produce(stream.topic, as_json([*records, event(0, imsi=FIRST_ID, lat=99)]))

    send(range(100))
    released("run", stream.config, "--until-end")
    send(range(100, 200))
    privacy["key"] = KEY + "!"
    assert "is not the key" in geosluice("run", stream.config, "--until-end", status=78).stderr
    privacy["key"] = KEY
    log = geosluice("run", stream.config, "--until-end").stderr

    stream.assert_holds(range(200))
    hashes = stream.rows().sort_by("serial")["imsi"].to_pylist()
    assert hashes == [hashed(FIRST_ID + serial % 10) for serial in range(200)]
    assert [reject["bytes"] for reject in stream.rejects(geosluice)] == [None, None]
    assert_no_id_in(tmp_path / "events", log)


@pytest.mark.parametrize("then", ["stays on", "is turned off", "is deleted"])
def test_an_exchange_in_flight(released, geosluice, exchange, load_table, then):  # noqa: F811
    exchange.settings["rollups"] = {"zones": ZONES}
    exchange.send(range(100))
    released("run", exchange.config, "--until-end")

    exchange.send(range(100, 200))
    exchange.kafka.produce(exchange.topic, [b"not json"])
    exchange.settings["table"]["commit_interval"] = "1h"
    config = exchange.config
    worker = released.start("run", config)
    worker.wait_until(lambda: not any(part["lag"] for part in status_of(released, config)["lag"]))
    worker.kill()
    assert exchange.row_count() == 100
    assert any(part["lag"] for part in status_of(geosluice, config)["exchange_lag"])

    exchange.settings["table"]["commit_interval"] = "100ms"
    exchange.settings["balance"]["exchange"] = then != "is turned off"
    if then == "is deleted":
        for topic in exchange_topics(exchange):
            exchange.kafka.delete_topic(topic)
    exchange.send(range(200, 300))
    geosluice("run", exchange.config, "--until-end")
    exchange.assert_holds(range(300))
    assert_rollup_is_right(load_table, exchange.location)
    (reject,) = exchange.rejects(geosluice)
    assert reject["bytes"] == b"not json".hex()
    # The release gave its rejects no kind.
    assert reject["kind"] == ("malformed" if then == "is deleted" else "unknown")
    assert bool(exchange_topics(exchange)) == (then != "is turned off")


def test_the_catalog_and_its_backup(released, geosluice, write_config, read_table):
    config = write_config({"catalog": {"location": "catalog", "index": "index"}})
    before, after = Catalog(released, config), Catalog(geosluice, config)
    before.add(scene(name) for name in "abc")
    before("delete", "optical", "c")
    before("restrict", "optical")
    before("grant", "optical", "ana")
    before("backup", "backup")
    items, rows = before.search(), read_table(before.location).sort_by("revision")
    items.sort(key=lambda item: item["id"])  # the release scatters the records of one instant

    def assert_restores(name, wanted):
        settings = {"catalog": {"location": name, "index": f"{name}-index"}}
        restored = Catalog(geosluice, write_config(settings, f"{name}.yaml"))
        restored("restore", "backup")
        restored("check")
        assert restored.search() == wanted

    assert after.search() == items
    assert_restores("from-the-release", items)

    assert "1 added, 0 replaced, 1 there already" in after.add([scene("a"), scene("d")])
    assert sorted(ids(after.search())) == ["a", "b", "d"]
    assert json.loads(after("grants").stdout)["status"] == "granted"
    journal = read_table(after.location).sort_by("revision")
    assert journal["revision"].to_pylist() == list(range(1, len(rows) + 2))
    assert journal.select(rows.column_names).slice(0, len(rows)).to_pylist() == rows.to_pylist()
    after("check")
    assert "1 of them new" in after("backup", "backup").stderr
    assert_restores("from-both", after.search())

    before("reindex")
    assert sorted(ids(before.search())) == ["a", "b", "d"]


def test_the_catalogs_intake(released, geosluice, write_config, read_table, serve, tmp_path):
    before, after = (Intake(program, write_config, read_table) for program in (released, geosluice))
    drop = tmp_path / "drop"
    drop.mkdir()
    for name in ("a", "late"):
        (drop / f"{name}.json").write_text(json.dumps(stac_item(name)))
    (drop / "late.json.md5").write_text("0" * 32 + "  late.json\n")
    (drop / "half.json").write_text("{")
    token = before.register("drop", "--folder", "drop")
    assert "1 added, 0 replaced, 0 unchanged, 1 rejected, 1 to retry" in before("pull").stderr
    rejects = before.lines("rejects")

    (drop / "late.json.md5").unlink()
    (drop / "b.json").write_text(json.dumps(stac_item("b")))
    assert "2 added, 0 replaced, 0 unchanged, 0 rejected" in after("pull").stderr
    assert after.lines("rejects") == rejects
    assert [reject["from"] for reject in after.lines("rejects")] == ["half.json"]
    assert serve(after.config).post("/api/records", stac_item("c"), token=token).json()["added"]
    assert after.ids() == ["a", "b", "c", "late"]
