"""Tables by name, in a real Hive Metastore and a real REST catalog."""

import json
import re
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hive_metastore import ttypes as hive
from support import proxy
from support.events import assert_each_once, event, write_csv
from support.history import FileTable, move_border
from support.metastores import Hold, Metastore
from support.tables import load_table

ROLLUPS = {"zones": {"by": ["zone_id"], "kpis": ["serial"]}}
only_hive = pytest.mark.parametrize("metastore", ["hive"], indirect=True)
only_rest = pytest.mark.parametrize("metastore", ["rest"], indirect=True)


class NamedTable(FileTable):
    def __init__(self, geosluice, folder, write_config, metastore):
        super().__init__(geosluice, folder, write_config, load_table)
        self.load = lambda: metastore.load(self.name)
        self.settings["table"] |= metastore.new_table()
        self.name = self.settings["table"]["name"]
        self.metadata = folder / "events" / "metadata"

    def config_with(self, **table):
        """A None leaves its key out."""
        table = {key: value for key, value in (self.settings["table"] | table).items() if value}
        return self._write_config(self.settings | {"table": table}, f"{uuid.uuid4()}.yaml")

    def start_held(self, records, relay, hold, **call):
        """Starts a run of one more input file, and returns once `hold` has caught that call."""
        write_csv(self.folder / "held.csv", records)
        relay.inject(hold, **call)
        run = self._geosluice.start("run", self.config_with(metastore=relay.url))
        run.wait_until(hold.caught.is_set)
        return run


@pytest.fixture
def table(geosluice, tmp_path, write_config, metastore):
    return NamedTable(geosluice, tmp_path, write_config, metastore)


@pytest.fixture
def relay(metastore):
    with metastore.proxy() as server:
        yield server


def events(start, stop):
    return map(event, range(start, stop))


def set_properties(table, properties):
    table.load().transaction().set_properties(properties).commit_transaction()


def test_every_command_finds_the_table_by_name(table, metastore, serve, tmp_path):
    table.settings["rollups"] = ROLLUPS
    assert "geosluice run" in table("status", status=1).stderr
    table.add([*events(0, 100), event(-1, lat=99)])
    table.add(events(100, 200))
    table("validate", "--connect")
    assert_each_once(table.rows(), range(200))
    assert sum(metastore.rows(f"{table.name}_zones")["samples"].to_pylist()) == 200

    # Polaris and Lakekeeper refuse a table inside another.
    place = "/events_zones" if metastore.kind == "rest" else "/events/_geosluice/rollups/zones"
    assert metastore.load(f"{table.name}_zones").location().endswith(place)

    assert table.name in table("status").stdout
    assert len(table("rejects", "--json").stdout.splitlines()) == 1
    counts = "select (select count(*) from events) a, (select sum(samples)::int from zones) b"
    assert table("query", counts, "--format", "csv").stdout.split() == ["a,b", "200,200"]
    assert serve(table.config).query(counts) == [{"a": 200, "b": 200}]

    assert "compacted      2 files" in table("maintain", "--reclaim-now").stdout
    assert len(list(tmp_path.glob("events/data/*/*.parquet"))) == len(table.files()) == 1

    move_border(tmp_path)
    table("replay", "--from", "2000-01-01", "--to", "2100-01-01", "--changed-always")
    assert table.rows()["zone_id"].to_pylist().count("west") > 100
    assert table.rows()["zone_id"] == table.clean_rows()["zone_id"]


def test_the_metastore_gives_the_location(table, metastore):
    del table.settings["table"]["location"]
    table.settings["rollups"] = ROLLUPS
    assert "geosluice run" in table("status", status=1).stderr
    table.add(events(0, 10))
    table.add(events(10, 20))
    assert_each_once(table.rows(), range(20))
    assert "/warehouse/" in table.load().location()
    assert sum(metastore.rows(f"{table.name}_zones")["samples"].to_pylist()) == 20
    assert "table.location" in table("register", status=78).stderr


def test_history_stays_short_and_strays_are_swept(table):
    table.add(events(0, 1))
    kept = {
        "history.expire.min-snapshots-to-keep": "2",
        "write.metadata.previous-versions-max": "2",
    }
    set_properties(table, kept | {"write.metadata.compression-codec": "gzip"})
    for serial in range(1, 5):
        table.add(events(serial, serial + 1))
    assert len(table.load().snapshots()) == 2
    assert len(list(table.metadata.glob("0*.gz.metadata.json"))) == 3

    (table.metadata / f"00003-{uuid.uuid4()}.metadata.json").write_text("{}")
    table("maintain", "--reclaim-now")
    now = table.load()
    used = [now.metadata_location, *(entry.metadata_file for entry in now.metadata.metadata_log)]
    assert {path.name for path in table.metadata.glob("0*")} == {Path(path).name for path in used}
    assert_each_once(table.rows(), range(5))
    with pytest.raises(Exception, match="read it there as"):
        load_table(table.settings["table"]["location"])


def test_columns_come_and_change(table, metastore, tmp_path):
    table.settings["source"]["files"] = ["*.parquet"]
    table.settings["table"]["sort"] = ["late"]
    inputs = [
        {"late": None, "event_time_hour": 9},
        {"late": 7, "tags": ["a"], "radio": {"band (MHz)": "B20"}},
        {},
    ]
    for serial, more in enumerate(inputs):
        pq.write_table(
            pa.Table.from_pylist([event(serial, **more)]), tmp_path / f"{serial}.parquet"
        )
        table("run")
    rows = table.rows()
    assert rows["late"].to_pylist() == [None, 7, None]
    [hour] = [name for name in rows.column_names if name.startswith("event_time_hour")]
    assert rows[hour].to_pylist() == [9, None, None]
    order, schema = table.load().sort_order(), table.load().schema()
    assert [schema.find_column_name(field.source_id) for field in order.fields] == ["geoid", "late"]

    if metastore.kind == "hive":
        with metastore.catalog._client as client:
            columns = {c.name: c.type for c in client.get_table(*table.name.split(".")).sd.cols}
        assert list(columns) == [field.name for field in schema.fields]
        assert (columns["tags"], columns["radio"]) == ("array<string>", "struct<band__MHz_:string>")
        assert columns["event_time"] == "timestamp"
        assert columns["late"] == "bigint"


# ---- The fence ----


def test_a_stalled_commit_adds_no_row_twice(table, metastore, relay):
    table.add(events(0, 10))
    stalled = table.start_held(events(10, 20), relay, hold := Hold(), **metastore.commit)
    table("run")
    table.add(events(20, 30))
    hold.release()
    stalled.wait(status=None)
    assert_each_once(table.rows(), range(30))


def test_a_stalled_commit_adds_no_file_that_was_swept(table, metastore, relay, tmp_path):
    """Orphan cleanup's fence is a property alone, which no requirement of REST can name."""
    table.add(events(0, 10))
    stalled = table.start_held(events(10, 20), relay, hold := Hold(), **metastore.commit)
    assert len(list(tmp_path.glob("events/data/*/*.parquet"))) == 2
    table("maintain", "--reclaim-now")
    assert len(list(tmp_path.glob("events/data/*/*.parquet"))) == 1
    hold.release()
    stalled.wait(status=None)
    table("run")
    assert_each_once(table.rows(), range(20))


@pytest.mark.parametrize("arrives", [True, False])
def test_a_lost_reply_is_judged_after_others_have_committed(table, metastore, relay, arrives):
    table.add(events(0, 10))
    run = table.start_held(events(10, 20), relay, hold := Hold(after=arrives), **metastore.commit)
    (table.folder / "other").mkdir()
    write_csv(table.folder / "other" / "more.csv", events(20, 30))
    table.settings["source"]["files"] = ["other/*.csv"]
    table("run")
    hold.release(answer=False)
    run.wait()
    assert_each_once(table.rows(), range(30))


@only_rest
def test_a_commit_that_a_gateway_repeats_counts_once(table, metastore, relay):
    table.add(events(0, 10))
    write_csv(table.folder / "more.csv", events(10, 20))
    twice = relay.inject(lambda call: (call.forward(), proxy.relay(call)), **metastore.commit)
    table.settings["table"]["metastore"] = relay.url
    table("run")
    assert twice.hits == 1
    assert_each_once(table.rows(), range(20))


def test_a_lost_reply_at_creation_leaves_one_table(table, metastore, relay):
    call = {"op": "create_table"} if metastore.kind == "hive" else {"op": "POST", "file": "/tables"}
    lost = relay.inject(proxy.lose_reply, **call)
    table.settings["table"]["metastore"] = relay.url
    table.add(events(0, 10))
    assert lost.hits == 1
    assert_each_once(table.rows(), range(10))


# ---- Hive ----


def take_lock(client, name):
    part = hive.LockComponent(hive.LockType.EXCLUSIVE, hive.LockLevel.TABLE, *name.split("."))
    return client.lock(hive.LockRequest([part], user="ann", hostname="elsewhere"))


@only_hive
def test_what_others_have_recorded_in_hive_is_kept(table, metastore):
    table.settings["table"]["metastore"] = f"thrift://127.0.0.1:1,{metastore.uri}"
    table.add(events(0, 10))
    name = table.name.split(".")
    with metastore.catalog._client as client:
        record = client.get_table(*name)
        record.owner, record.retention, record.parameters["steward"] = "ann", 7, "Zoë"
        record.sd.skewedInfo = hive.SkewedInfo(["serial"], [["1"], ["2"]], {})
        client.alter_table(*name, record)
        before = client.get_table(*name)
        table.add(events(10, 20))
        after = client.get_table(*name)
    assert after.parameters["previous_metadata_location"] == before.parameters["metadata_location"]
    assert (after.parameters["steward"], after.parameters["numRows"]) == ("Zoë", "20")
    after.parameters = before.parameters
    assert after == before


@only_hive
def test_another_engines_lock_is_waited_for_unless_locks_are_off(geosluice, table, metastore):
    table.add(events(0, 10))
    write_csv(table.folder / "more.csv", events(10, 20))
    with metastore.catalog._client as client:
        lock = take_lock(client, table.name)
        run = geosluice.start("run", table.config)
        run.wait_until(lambda: "ann on elsewhere holds" in run.stderr)
        assert metastore.row_count(table.name) == 10
        client.unlock(hive.UnlockRequest(lock.lockid))
    run.wait()

    set_properties(table, {"engine.hive.lock-enabled": "false"})
    with metastore.catalog._client as client:
        assert take_lock(client, table.name).state == hive.LockState.ACQUIRED
    table.add(events(20, 30))
    assert_each_once(table.rows(), range(30))


@only_hive
def test_a_commit_that_outlived_its_lock_is_checked(table, metastore, relay):
    """Spark, once it has the lock, overwrites the pointer whatever it is by then."""
    table.add(events(0, 10))
    run = table.start_held(events(10, 20), relay, hold := Hold(), **metastore.commit)
    database, name = table.name.split(".")
    with metastore.catalog._client as client:
        record = client.get_table(database, name)
        [held] = client.show_locks(hive.ShowLocksRequest(database, name)).locks
        run.wait_until(lambda: time.time() * 1000 - held.lastheartbeat > 4000)
        client.unlock(hive.UnlockRequest(held.lockid))
        lock = take_lock(client, table.name)
        hold.release()
        run.wait_until(lambda: client.get_table(database, name) != record)

        base = record.parameters["metadata_location"]
        theirs = json.loads(Path(base.removeprefix("file://")).read_text())
        theirs["metadata-log"] += [
            {"timestamp-ms": theirs["last-updated-ms"], "metadata-file": base}
        ]
        path = table.metadata / f"00009-{uuid.uuid4()}.metadata.json"
        path.write_text(json.dumps(theirs))
        record.parameters["metadata_location"] = path.as_uri()
        client.alter_table(database, name, record)
        client.unlock(hive.UnlockRequest(lock.lockid))
    run.wait()
    assert_each_once(table.rows(), range(20))


# ---- REST ----


class Gateway:
    """Stands for a catalog that has a prefix and wants tokens, each good for five calls."""

    def __init__(self):
        self.calls_left = {"Bearer fixed-t0ken": float("inf")}

    def grant(self, call):
        form = {"client_id": ["me"], "client_secret": ["s3:c&ret"], "scope": ["lake"]}
        if parse_qs(call.body.decode()) != form | {"grant_type": ["client_credentials"]}:
            return call.answer(401, {}, call.body)
        token = uuid.uuid4().hex
        self.calls_left[f"Bearer {token}"] = 5
        call.answer(200, {}, json.dumps({"access_token": token}).encode())

    def __call__(self, call):
        bearer = call.headers["Authorization"]
        if call.target == "/v1/oauth/tokens":
            return self.grant(call)
        if self.calls_left.get(bearer, 0) <= 0:
            return call.answer(401, {}, b"")
        self.calls_left[bearer] -= 1
        if call.target == "/v1/config?warehouse=s3%3A%2F%2Flake":
            return call.answer(200, {}, b'{"defaults": {}, "overrides": {"prefix": "a/b"}}')
        if not call.target.startswith("/v1/a/b/"):
            return call.answer(404, {}, b"")
        call.target = call.target.replace("/a/b", "", 1)
        proxy.relay(call)


@only_rest
def test_tokens_and_a_prefix(geosluice, table, relay):
    relay.inject(gateway := Gateway(), times=float("inf"))
    plain = {"uri": f"{relay.url}/", "warehouse": "s3://lake"}
    table.settings["table"]["metastore"] = plain | {"credential": "me:s3:c&ret", "scope": "lake"}
    table.add(events(0, 10))
    assert len(gateway.calls_left) > 2
    assert_each_once(table.rows(), range(10))
    geosluice("status", table.config_with(metastore=plain | {"token": "fixed-t0ken"}))

    for wrong, words in [
        ({}, "does not accept"),
        ({"token": "hush"}, "does not accept"),
        ({"token": "hush\r\nX: y"}, "line break"),
        ({"credential": "me:hush"}, "no token was granted"),
        ({"token": "fixed-t0ken", "warehouse": "pond"}, "check warehouse"),
    ]:
        said = geosluice("status", table.config_with(metastore=plain | wrong), status=78).stderr
        assert words in said
        assert "hush" not in said


# ---- Moving a table, and mistakes ----


def test_a_table_is_moved_from_under_a_writer(geosluice, stream, write_config, metastore, relay):
    stream.settings["rollups"] = ROLLUPS
    stream.send(range(100))
    geosluice("run", old_config := stream.config, "--until-end")
    old = geosluice.start("run", old_config)
    stream.send(range(100, 200))
    old.wait_until(lambda: stream.row_count() > 100)

    named = stream.settings["table"] | metastore.new_table() | {"metastore": relay.url}
    config = write_config(stream.settings | {"table": named}, "named.yaml")
    assert "geosluice register" in geosluice("run", config, status=78).stderr

    # The first attempt dies between closing the folder and entering the name.
    entry = {"op": "create_table"} if metastore.kind == "hive" else {"file": "/register"}
    relay.inject(hold := Hold(), **entry)
    doomed = geosluice.start("register", config)
    doomed.wait_until(hold.caught.is_set)
    doomed.kill()
    hold.release(answer=False)
    stream.send(range(200, 300))
    old.wait(status=None)
    assert f"{named['name']} as table.name" in old.stderr
    assert "geosluice register" in geosluice("run", config, status=78).stderr

    assert geosluice("register", config).stdout.count("is now in the metastore") == 2
    assert geosluice("register", config).stdout.count("was already") == 2
    geosluice("run", config, "--until-end")
    assert_each_once(metastore.rows(named["name"]), range(300))
    assert sum(metastore.rows(f"{named['name']}_zones")["samples"].to_pylist()) == 300
    assert "is in a metastore" in geosluice("status", old_config, status=78).stderr


def test_no_two_tables_share_a_folder_or_a_name(geosluice, table, metastore, metastores):
    def refusal(command="run", **keys):
        return geosluice(command, table.config_with(**keys), status=78).stderr

    write_csv(table.folder / "0.csv", events(0, 10))
    assert "no database nowhere" in refusal(name="nowhere.events")
    table("run")
    other = metastores["rest" if metastore.kind == "hive" else "hive"]
    other.catalog.create_namespace(table.name.split(".")[0])
    for command in ("run", "register"):
        assert f"was named {table.name}" in refusal(command, name=f"{table.name}2")
        assert f"was named {table.name}" in refusal(command, metastore=other.uri)
        assert "lies at" in refusal(command, location="elsewhere")
    assert "is in a metastore" in refusal(name=None, metastore=None)
    assert_each_once(table.rows(), range(10))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"name": "db.events"}, 'needs "metastore"'),
        ({"metastore": "thrift://h:9083"}, '"name"'),
        ({"name": "events", "metastore": "thrift://h"}, "DATABASE.TABLE"),
        ({"name": "a.b.c", "metastore": "thrift://h"}, "DATABASE.TABLE"),
        ({"name": "a.b/../c", "metastore": "http://h"}, "DATABASE.TABLE"),
        ({"name": "a.b", "metastore": "h:9083"}, "thrift://HOST:PORT"),
        ({"name": "a.b", "metastore": "thrift://h:port"}, "thrift://HOST:PORT"),
        ({"name": "a.b", "metastore": {"uri": "thrift://h", "token": "t"}}, "REST catalog alone"),
    ],
)
def test_mistakes_in_the_config(geosluice, write_config, keys, words):
    config = write_config({"source": {"files": ["*.csv"]}, "table": {"location": "t"} | keys})
    assert words in geosluice("status", config, status=78).stderr


# ---- Spark ----


def test_spark_reads_by_name_and_compacts_beside_two_workers(
    geosluice, stream, services, hdfs, spark, metastore
):
    metastore = Metastore(metastore.kind, services, hdfs)
    stream.settings["table"] = hdfs.new_table(commit_interval="200ms") | metastore.new_table()
    stream.settings["rollups"] = ROLLUPS
    stream.settings["upkeep"] = {"enabled": False}
    catalog = metastore.in_spark(spark)
    name = f"{catalog}.{stream.settings['table']['name']}"
    stream.source["group"] = group = stream.topic
    workers = [geosluice.start("run", config) for config in [stream.config] * 2]
    stream.send(range(40))
    sent, enough = [40], threading.Event()

    def send():
        # Ever more slowly, so that Spark wins a race in the end however busy the machine is.
        while not enough.wait(0.5 + sent[0] / 1000):
            stream.send(range(sent[0], sent[0] + 40))
            sent[0] += 40

    def both_have_partitions():
        return sum(map(bool, stream.kafka.members(group))) == 2

    def serials():
        found = [row.serial for row in spark.table(name).select("serial").collect()]
        assert len(found) == len(set(found))
        return found

    workers[0].wait_until(both_have_partitions)
    workers[0].wait_until(lambda: metastore.row_count(stream.settings["table"]["name"]))
    patience = "'commit.retry.num-retries' = '500', 'commit.retry.max-wait-ms' = '200'"
    spark.sql(f"alter table {name} set tblproperties ({patience})")
    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            for _ in range(2):
                before = len(serials())
                workers[0].wait_until(lambda before=before: len(serials()) > before + 40)
                [result] = spark.sql(
                    f"call {catalog}.system.rewrite_data_files(table => '{name}',"
                    " options => map('rewrite-all', 'true'))"
                ).collect()
                assert result.rewritten_data_files_count > 1
        finally:
            enough.set()
        sender.result()
    workers[0].wait_until(lambda: len(serials()) >= sent[0])
    for worker in workers:
        worker.stop()
        assert re.search(r"written [1-9]", worker.stderr)
    geosluice("run", stream.config, "--until-end")

    assert_each_once(spark.table(name).select("serial", "zone_id").toArrow(), range(sent[0]))
    assert spark.sql(f"select sum(samples) from {name}_zones").first()[0] == sent[0]
    listed = spark.sql(f"show tables in {name.rsplit('.', 1)[0]}").collect()
    assert sorted(row.tableName for row in listed) == ["events", "events_zones"]
    assert geosluice(
        "query", stream.config, "select count(*) n from events", "--format", "csv"
    ).stdout.split() == ["n", str(sent[0])]


def test_a_table_is_a_source_by_its_name(geosluice, metastore, tmp_path, write_config, read_table):
    named = metastore.new_table()
    rows = pa.Table.from_pylist([event(serial) for serial in range(4)])
    table = metastore.catalog.create_table(named["name"], rows.schema, f"file://{tmp_path}/raw")
    config = write_config({"source": {"iceberg": named}, "table": {"location": "t"}})
    geosluice("validate", config, "--connect")
    for first in (0, 2):
        table.append(rows[first : first + 2])
        geosluice("run", config)
    assert sorted(read_table(tmp_path / "t")["serial"].to_pylist()) == [0, 1, 2, 3]
    enriched = geosluice("enrich", named["name"], "--metastore", named["metastore"]).stdout
    assert len(enriched.splitlines()) == 1 + 4
