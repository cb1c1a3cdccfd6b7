"""Retention drops only what it should, and a worker whose clock is wrong holds up nobody."""

import json
import os
import time
from pathlib import Path

import pytest
from support.events import HOUR_MS, assert_each_once, event, write_csv
from support.history import FileTable
from support.proxy import relay

FENCE = "geosluice.swept-until"
DAY_MS = 24 * HOUR_MS


def clock(offset):
    """An environment in which the time of day is off by `offset` for the program alone."""
    libraries = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    assert libraries, "install the package faketime"
    return {
        "LD_PRELOAD": str(libraries[0]),
        "FAKETIME": offset,
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # it would make timed waits end at once
    }


def now_ms():
    return int(time.time() * 1000)


@pytest.fixture(params=["local", "hdfs"])
def table(request, geosluice, tmp_path, write_config, load_table):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    if request.param == "hdfs":
        table.settings["table"] = request.getfixturevalue("hdfs").new_table()
    return table


def add(table, serial, env=None):
    """Commits an event of three hours ago, and a reject."""
    records = [event(serial, ts=now_ms() - 3 * HOUR_MS), event(-1, lat=999)]
    write_csv(table.folder / f"{serial}.csv", records)
    return table("run", env=env, timeout=20)


def assert_no_date_is_ahead(table):
    loaded = table.load()
    dates = [snapshot.timestamp_ms for snapshot in loaded.snapshots()]
    dates += [entry.timestamp_ms for entry in loaded.metadata.metadata_log + loaded.history()]
    dates += [loaded.metadata.last_updated_ms, int(loaded.properties.get(FENCE, 0)) // 1000]
    assert max(dates) <= now_ms()


def test_a_clock_that_is_a_year_fast_drops_nothing(table, read_table):
    table.settings["upkeep"] = {"retention": "30d", "grace": "0s", "history": "0s"}
    table.settings["rollups"] = {"zones": {"by": ["zone_id"], "retention": "60d"}}
    add(table, 0, clock("+365d"))
    assert "clock is 525600 minutes ahead" in add(table, 1, clock("+365d")).stderr
    assert "clock" in table("maintain", "--reclaim-now", env=clock("+365d"), status=1).stderr

    assert_each_once(table.rows(), [0, 1])
    rollup = read_table(table.settings["table"]["location"] + "/_geosluice/rollups/zones")
    assert sum(rollup["samples"].to_pylist()) == 2
    assert_no_date_is_ahead(table)


@pytest.mark.parametrize(
    ("table", "offset", "status"),
    [("hdfs", "+1h", 1), ("local", "+1h", 1), ("local", "+4m", 0), ("local", "-2h", 1)],
    indirect=["table"],
)
def test_workers_write_beside_one_whose_clock_is_off(table, offset, status):
    add(table, 0)
    add(table, 1)
    table("maintain", "--reclaim-now", env=clock(offset), status=status)
    add(table, 2)
    table("maintain", "--reclaim-now")
    add(table, 3, clock(offset))
    assert_each_once(table.rows(), range(4))
    assert len(table("rejects", "--json").stdout.splitlines()) == 4
    assert_no_date_is_ahead(table)


def test_a_table_that_a_fast_clock_has_fenced_and_dated_recovers(table, request):
    """As after upkeep with a clock a year fast. On a local disk the file's date was wrong too."""
    add(table, 0)
    add(table, 1)
    path = table.load().metadata_location.removeprefix("file://")
    hdfs = request.getfixturevalue("hdfs") if path.startswith("hdfs:") else None
    metadata = json.loads(hdfs.read(path) if hdfs else Path(path).read_bytes())
    future_ms = now_ms() + 365 * DAY_MS
    metadata["properties"][FENCE] = str(future_ms * 1000)
    metadata["last-updated-ms"] = future_ms
    for log in ("snapshots", "snapshot-log"):
        metadata[log][-1]["timestamp-ms"] = future_ms
    contents = json.dumps(metadata).encode()
    if hdfs:
        hdfs.write(path, contents)
    else:
        Path(path).write_bytes(contents)
        os.utime(path, (future_ms / 1000,) * 2)

    assert "moving it back" in add(table, 2).stderr
    assert_each_once(table.rows(), range(3))
    assert_no_date_is_ahead(table)
    table("maintain", "--reclaim-now")
    assert len(table.load().snapshots()) == 1


def test_retention_logs_what_it_drops(geosluice, tmp_path, write_config, load_table):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}
    table.add([event(0), event(1), event(2), event(3, ts=now_ms())])
    table.settings["upkeep"]["retention"] = "30d"
    table.settings["rollups"]["zones"]["retention"] = "60d"
    last = table.load().current_snapshot().snapshot_id

    log = table("maintain").stderr
    assert "retention dropped 3 rows in 1 files, from 2025-06-15T15:00:00Z to 2025-06-15T16" in log
    assert "rollup zones: retention dropped 2 rows" in log
    assert f"snapshot {last} has them" in log
    assert table.load().scan(snapshot_id=last).to_arrow().num_rows == 4


def test_retention_drops_nothing_once_another_worker_has_added_a_rollup(
    geosluice, tmp_path, write_config, load_table, hdfs, proxy
):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    table.settings["table"] = hdfs.new_table()
    table.add([event(0)])
    other = write_config(table.settings | {"rollups": {"zones": {"by": ["zone_id"]}}}, "other.yaml")

    def add_the_rollup(exchange):
        geosluice("run", other)
        relay(exchange)

    table.settings["table"]["webhdfs"] = [proxy.url]
    table.settings["upkeep"]["retention"] = "30d"
    proxy.inject(add_the_rollup, op="CREATE")
    assert "rollups.zones is missing" in table("maintain", status=78).stderr
    assert_each_once(table.rows(), [0])
