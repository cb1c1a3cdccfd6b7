"""Whatever happens to the events, a rollup is their GROUP BY, as PyIceberg reads both."""

import random
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
from support.events import HOUR_MS, as_json
from support.rollup_site import CLOCKS_GO_BACK, HOURS, RSRP, SQUARES, Site, ms
from support.rollups import assert_is_group_by, measurement
from support.tables import spark_name


@pytest.fixture
def site(tmp_path, geosluice, write_config, load_table):
    return Site(tmp_path, geosluice, write_config, load_table)


@pytest.mark.parametrize("on_hdfs", [False, True])
def test_late_events_join_their_groups(site, request, on_hdfs):
    if on_hdfs:
        site.settings["table"] = request.getfixturevalue("hdfs").new_table()
    for start_ms in [CLOCKS_GO_BACK, CLOCKS_GO_BACK - HOUR_MS]:
        site.add(start_ms=start_ms, span_ms=3 * HOUR_MS)
        site.run()
    site.check()

    before = site.files("hours")
    site.add(rows=5, span_ms=1000)
    site.run()
    site.check()
    assert len(before - site.files("hours")) == 1


@pytest.mark.parametrize(
    ("zone", "start", "partition"),
    [
        ("Europe/Dublin", "2025-10-25T20:00Z", "hour"),
        ("Europe/Dublin", "2025-03-29T20:00Z", "day"),
        ("America/St_Johns", "2025-11-02T00:00Z", "day"),
        ("America/Santiago", "2025-09-07T00:00Z", "day"),
        ("Asia/Kathmandu", "1969-12-31T10:00Z", "day"),
    ],
)
def test_periods_are_those_of_the_zone(site, zone, start, partition):
    site.settings["table"]["partition"] = partition
    site.settings["fields"] = {"time_format": "ms", "time_range": {"from": "1900-01-01"}}
    site.rollups.clear()
    site.rollups |= {f"every_{e}": {"every": e, "time_zone": zone} for e in ["30m", "hour", "day"]}
    for _ in range(2):
        site.add(rows=400, start_ms=ms(start), span_ms=30 * HOUR_MS)
        site.run()
    site.check()


def test_a_square_has_its_centre_and_leaves_sites_out(site):
    (site.folder / "cells.csv").write_text("cell,lon,lat\n7,10.5,50.5\n")
    site.settings |= {
        "fields": {"cell": "cell", "height": "h"},
        "cells": {"file": "cells.csv"},
        "grids": ["square:50", "geosot:21"],
    }
    site.rollups["squares"] |= {"by": ["floor"], "floor_height": 4}
    site.rollups["with_sites"] = SQUARES | {"site_positions": True}
    site.rollups["seconds"] = {"grid": "geosot:21"}
    common = {"ts": CLOCKS_GO_BACK, "rsrp": -90, "tech": "LTE"}
    site.write(
        [common | {"lon": 10.2, "lat": 50.2, "h": h} for h in [-0.5, 0, 3.9, 4, None]]
        + [common | {"cell": 7}, common | {"cell": 8}, common | {"lon": 179.9999, "lat": -17}]
    )
    site.run()
    events = site.rows()
    site.check([e | {"floor": None if e["height"] is None else e["height"] // 4} for e in events])

    assert [sum(r["samples"] for r in site.rows(n)) for n in ["squares", "with_sites"]] == [6, 7]
    assert all(row["geoid"] == row["geosot"] for row in site.rows("seconds"))
    for row in site.rows("with_sites"):
        zone, east, north = row["square"].split("_")
        crs = (32600 if zone[2] == "N" else 32700) + int(zone[:2])
        to_metres = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
        centre = (int(east[1:]) + 25, int(north[1:]) + 25)
        assert to_metres(row["longitude"], row["latitude"]) == pytest.approx(centre, abs=0.001)


def test_minutes_and_a_where(site):
    site.rollups.clear()
    site.rollups |= {f"every_{e}": HOURS | {"every": e} for e in ["1m", "5m"]}
    site.rollups["nr"] = SQUARES | {"every": "15m", "where": "tech = '5G' and serial % 2 = 0"}
    for _ in range(2):
        site.add(span_ms=HOUR_MS // 3)
        site.run()
    events = site.rows()
    chosen = [row for row in events if row["tech"] == "5G" and row["serial"] % 2 == 0]
    for name, rollup in site.rollups.items():
        assert_is_group_by(site.rows(name), chosen if name == "nr" else events, rollup)


@pytest.mark.parametrize("as_parquet", [False, True])
def test_keys_and_kpis_in_nested_records(site, as_parquet):
    def nested(serial):
        flat = measurement(serial, CLOCKS_GO_BACK, HOUR_MS)
        radio = {"tech": flat.pop("tech"), "serving": {"rsrp": flat.pop("rsrp")}}
        return flat | {"radio": radio if serial % 11 else None}

    records = [nested(serial) for serial in range(300)]
    if as_parquet:
        site.settings["source"]["files"] = ["*.parquet"]
        pq.write_table(pa.Table.from_pylist(records), site.folder / "0.parquet")
    else:
        site.write(records)
    site.rollups.clear()
    site.rollups["radio"] = {"by": ["radio.tech"], "kpis": {"radio.serving.rsrp": RSRP["rsrp"]}}
    site.run()

    def flat(row):
        radio = records[int(row["serial"])]["radio"] or {"tech": None, "serving": {"rsrp": None}}
        return row | {"radio_tech": radio["tech"], "radio_serving_rsrp": radio["serving"]["rsrp"]}

    flattened = {"by": ["radio_tech"], "kpis": {"radio_serving_rsrp": RSRP["rsrp"]}}
    assert_is_group_by(site.rows("radio"), map(flat, site.rows()), flattened)
    site.rollups["radio"]["kpis"] = ["radio.serving.rspr"]
    assert 'no event has the KPI "radio.serving.rspr"' in site.run(status=78).stderr


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        ({"kpis": ["rsrq"]}, 'no event has the KPI "rsrq" (did you mean "rsrp"?)'),
        ({"where": "technology = '5G'"}, 'no event has the column "technology"'),
        ({"where": "tech + 1 > 2"}, "rollups.hours.where"),
    ],
)
def test_a_name_that_no_event_has_is_refused(site, mistake, problem):
    site.rollups["hours"] |= mistake
    site.add()
    assert problem in site.run(status=78).stderr
    site.rollups["hours"] = dict(HOURS)
    site.run()
    site.check()


def test_a_running_worker_stops_at_a_kpi_that_no_event_has(geosluice, stream):
    stream.settings["rollups"] = {"zones": {"by": ["zone_id"], "kpis": ["seriel"]}}
    stream.send(range(10))
    assert 'did you mean "serial"' in geosluice("run", stream.config, status=78).stderr
    stream.assert_holds(range(10))


def test_a_column_may_come_later(site):
    site.write([{"ts": CLOCKS_GO_BACK, "lon": 10.5, "lat": 50.5, "rsrp": None}])
    assert 'no event has had a value in "tech"' in site.run().stderr
    site.check()
    site.add()
    site.run()
    site.check()


def test_one_that_is_added_or_changed_is_built_from_the_events(site):
    site.add()
    site.without_rollups("run")
    assert not (site.folder / "events/_geosluice/rollups").exists()
    site.run()
    site.check()

    kept = site.files("squares")
    site.rollups["hours"] = SQUARES | {"by": ["tech"], "kpis": {"serial": {}}}
    site.run()
    site.check()
    assert "rsrp_sum" not in site.rows("hours")[0]
    assert site.files("squares") == kept


def test_compaction_rewrites_nothing_and_a_replay_only_its_periods(site):
    for _ in range(3):
        site.add()
        site.run()
    events, hours = site.files(), site.files("hours")
    site.geosluice("maintain", site.config)
    assert not events & site.files()
    assert site.files("hours") == hours
    site.check()

    zones = site.folder / "zones.geojson"
    zones.write_text(zones.read_text().replace("west", "left"))
    window = ["--from", "2025-10-25T20:00Z", "--to", "2025-10-25T21:00Z"]
    site.geosluice("replay", site.config, *window, "--changed-always")
    assert {row["zone_id"] for row in site.rows("hours")} == {"left", "west", "east"}
    assert len(hours - site.files("hours")) == 2
    site.check()


@pytest.mark.parametrize("options", [[], ["--reclaim-now"]])
def test_events_are_compacted_before_the_rollup_has_seen_them(site, options):
    site.add()
    site.run()
    for _ in range(2):
        site.add(span_ms=4 * HOUR_MS)
        site.without_rollups("run")
    site.without_rollups("maintain", *options)
    site.add()
    site.run()
    site.check()


def test_it_outlives_the_events_and_has_its_own_retention(site):
    now_ms = int(time.time() * 1000)

    def add_days_ago(days):
        site.add(rows=200, start_ms=now_ms - days * 24 * HOUR_MS, span_ms=3 * HOUR_MS)

    for days in [30, 10, 1]:
        add_days_ago(days)
    site.run()
    events = site.rows()
    site.settings["upkeep"]["retention"] = "5d"
    site.geosluice("maintain", site.config, "--reclaim-now")
    assert len(site.rows()) == 200
    site.check(events)

    add_days_ago(10)
    site.run()
    events += [row for row in site.rows() if row["serial"] >= 600]
    site.geosluice("maintain", site.config, "--reclaim-now")
    assert (len(site.rows()), len(events)) == (200, 800)
    site.check(events)
    on_disk = site.folder.glob("events/_geosluice/rollups/hours/data/*/*.parquet")
    assert {f"file://{path}" for path in on_disk} == site.files("hours")

    site.rollups["hours"]["by"] = ["tech"]
    assert "have outlived their events" in site.run(status=78).stderr
    site.rollups["hours"] = dict(HOURS)
    for rollup in site.rollups.values():
        rollup["retention"] = "20d"
    site.run()
    site.check([row for row in events if row["serial"] >= 200])


def test_a_longer_retention_brings_periods_back(site):
    site.rollups["hours"]["retention"] = "2d"
    site.add(rows=200, start_ms=int(time.time() * 1000) - 100 * HOUR_MS)
    site.run()
    assert site.rows("hours") == []
    site.rollups["hours"]["retention"] = "20d"
    site.run()
    site.check()


def test_other_engines_and_forgotten_snapshots(site, spark):
    site.add()
    site.run()
    name = spark_name(spark, site.location)
    catalog, table = name.split(".", 1)

    def forget():
        spark.sql(
            f"call {catalog}.system.expire_snapshots(table => '{table}', "
            "older_than => timestamp '2999-01-01', retain_last => 1)"
        )

    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    spark.sql(f"delete from {name} where serial % 5 = 0 and hour(event_time) = 19")
    site.add()
    site.run()
    site.check()

    # A whole file goes, and nothing new says so.
    before = site.files("hours")
    spark.sql(f"delete from {name} where event_time >= timestamp '2025-10-26 02:00:00'")
    site.add(span_ms=HOUR_MS // 4)
    site.without_rollups("run")
    forget()
    site.run()
    site.check()
    assert len(before - site.files("hours")) == 3

    good = site.table().current_snapshot().snapshot_id
    spark.sql(f"update {name} set rsrp = rsrp + 20 where hour(event_time) = 22")
    site.run()
    site.check()
    spark.sql(f"call {catalog}.system.rollback_to_snapshot('{table}', {good})")
    site.run()
    site.check()

    rollup = spark.read.format("iceberg").load(f"{site.location}/_geosluice/rollups/hours")
    counted = rollup.selectExpr("explode(rsrp_histogram)").groupBy().sum("value").first()[0]
    assert counted == sum(row["rsrp"] is not None for row in site.rows())


def test_workers_that_are_killed_at_random(geosluice, stream, write_config, load_table):
    generator = random.Random(5)
    rollups = {"squares": SQUARES, "hours": HOURS | {"interval": "50ms"}}
    stream.settings |= {"grids": ["square:50"], "rollups": rollups, "upkeep": {"interval": "30ms"}}
    stream.settings["table"] |= {"commit_interval": "20ms"}

    def start(number):
        stream.source["properties"]["group.instance.id"] = f"worker{number}"
        return geosluice.start("run", write_config(stream.settings, f"worker{number}.yaml"))

    def rolled_up():
        try:
            rows = load_table(f"{stream.location}/_geosluice/rollups/hours").scan().to_arrow()
        except FileNotFoundError:
            return 0
        return sum(rows["samples"].to_pylist())

    workers = [start(0), start(1)]
    for number in range(10):
        serials = range(number * 500, (number + 1) * 500)
        records = (measurement(serial, CLOCKS_GO_BACK, 4 * HOUR_MS) for serial in serials)
        stream.kafka.produce(stream.topic, as_json(records))
        if number == 0:
            workers[0].wait_until(lambda: rolled_up() == 500)
        time.sleep(generator.random() * 0.3)
        workers[number % 2].kill()
        workers[number % 2] = start(number % 2)
    workers[0].wait_until(lambda: rolled_up() >= 5000)
    for worker in workers:
        worker.kill()
        assert "error" not in worker.stderr
    geosluice("run", stream.config, "--until-end")

    events = stream.rows().to_pylist()
    assert len(events) == 5000
    for name, rollup in rollups.items():
        rows = load_table(f"{stream.location}/_geosluice/rollups/{name}").scan().to_arrow()
        assert_is_group_by(rows.to_pylist(), events, rollup)


def test_the_cork_logs(site, shared_data):
    site.settings |= {
        "source": {"files": [shared_data / "events/cork-5g/download-driving/*.csv"]},
        "fields": {"cell": "RAWCELLID", "valid": {"RSRP": [-156, -30]}},
    }
    kpis = {"RSRP": RSRP["rsrp"], "SNR": {}, "DL_bitrate": {"percentiles": [95], "bin": 500}}
    site.rollups["squares"] |= {"by": ["NetworkMode"], "kpis": kpis}
    site.rollups["hours"] |= {"by": ["cell_id"], "kpis": kpis}
    site.run()
    site.check()
    assert sum(row["samples"] for row in site.rows("squares")) == 27_591


@pytest.mark.parametrize(
    ("rollups", "problem"),
    [
        ({"events": {}}, 'a table "events" already'),
        ({"../up": {}}, "a name is a lower-case letter"),
        ({"a": {"time_zone": "Europe/Dubln"}}, "unknown time zone"),
        ({"a": {"grid": "square:0"}}, "size in metres"),
        ({"a": {"by": ["square"]}}, "grid: square:50"),
        ({"a": {"by": ["tech", "TECH"]}}, "two of its columns"),
        ({"a": {"by": ["rsrp_min"], "kpis": ["rsrp"]}}, "two of its columns"),
        ({"a": {"kpis": {"rsrp": {"percentiles": [101]}}}}, "100"),
        ({"a": {"kpis": {"rsrp": {"abvoe": 1}}}}, 'did you mean "above"'),
        ({"a": {"every": "7m"}}, "expected 1m, 5m, 15m, 30m, hour or day"),
        ({"a": {"where": "event_time > now()"}}, "now"),
        ({"a": {"retention": 400}}, "an hour or more"),
        ({"a": {"retention": "59m"}}, "an hour or more"),
        ({"a": {"retention": 3650}}, "with its unit"),
    ],
)
def test_mistakes_in_the_config(site, rollups, problem):
    site.add(rows=1)
    site.settings["rollups"] = rollups
    assert problem in site.geosluice("validate", site.config, status=78).stderr


def test_a_kpi_of_text_is_named_and_costs_no_event(site):
    site.rollups["hours"]["kpis"] = ["tech"]
    site.add()
    assert 'the KPI "tech" is a string' in site.run(status=78).stderr
    assert len(site.rows()) == 600
