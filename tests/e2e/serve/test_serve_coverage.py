"""The map's figures, against the same sums done in Python."""

import json
import math
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from statistics import fmean

import pytest
import shapely
from pyproj import Geod
from support.events import HOUR_MS, START_MS, write_csv, write_zones

KPI = "rsrp"
STATISTICS = {
    "mean": fmean,
    "power_mean": lambda values: 10 * math.log10(fmean(10 ** (each / 10) for each in values)),
    "min": min,
    "max": max,
    "share_above": lambda values: fmean(each > -100 for each in values),
}
KPIS = {KPI: {"mean": "power", "above": -100}}
ROLLUPS = {
    "coarse": {"grid": "geosot:11", "kpis": KPIS},
    "fine": {"grid": "geosot:15", "kpis": KPIS},
    "zones": {"by": ["zone_id"], "kpis": KPIS},
}


def make_events(west, south):
    """In a box of two degrees by one, and with two decimals, so that many lie on an edge."""
    dice = random.Random(1)
    return [
        {
            "ts": START_MS + dice.randrange(12 * HOUR_MS),
            "lon": round((west + dice.uniform(0.01, 1.99) + 180) % 360 - 180, 2),
            "lat": round(south + dice.uniform(0.01, 0.99), 2),
            "cell": serial % 5,
            KPI: dice.randrange(-130, -60) if serial % 10 else "",
        }
        for serial in range(3000)
    ]


EVENTS = make_events(10, 50)


@pytest.fixture
def start(tmp_path, write_config, geosluice, serve):
    def start_server(events=EVENTS, backlog=0, **more):
        """The rollups' tables lack the last `backlog` events."""
        settings = {
            "source": {"files": ["events*.csv"]},
            "fields": {"cell": "cell"},
            "layers": write_zones(tmp_path),
            "table": {"location": "events"},
        } | more
        write_csv(tmp_path / "events.csv", events[: len(events) - backlog])
        geosluice("run", write_config(settings))
        if backlog:
            write_csv(tmp_path / "events-later.csv", events[-backlog:])
            bare = write_config(settings | {"rollups": {}}, "bare.yaml")
            geosluice("run", bare, "--confirm-changes")
        return serve(write_config(settings))

    return start_server


def ask(server, what, status=200, **view):
    return server.post(f"/api/coverage/{what}", {"kpi": KPI} | view, status=status).json()


def instant(hours):
    return datetime.fromtimestamp((START_MS + hours * HOUR_MS) / 1000, UTC).isoformat()


def grouped(events, key):
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return groups


def assert_measures(row, events, statistic="mean"):
    values = [event[KPI] for event in events if event[KPI] != ""]
    assert (row["samples"], row["count"]) == (len(events), len(values))
    assert row["value"] == (pytest.approx(STATISTICS[statistic](values)) if values else None)


def in_square(row, events):
    """A square holds its edges that are nearer to zero."""

    def within(value, low, high):
        nudged = value + math.copysign(1e-9, value or 1)
        return low < nudged < high

    return [
        event
        for event in events
        if within(event["lon"], row["west"], row["east"])
        and within(event["lat"], row["south"], row["north"])
    ]


SOURCES = pytest.mark.parametrize(
    ("rollups", "backlog"),
    [({}, 0), (ROLLUPS, 0), (ROLLUPS, 1000)],
    ids=["events", "rollups", "backlog"],
)


@SOURCES
def test_squares_and_steps_are_exact(start, rollups, backlog):
    server = start(rollups=rollups, backlog=backlog)
    if rollups:
        assert server.one('select count(*) as n from "fine$backlog"')["n"] == backlog
    early = [event for event in EVENTS if event["ts"] < START_MS + 8 * HOUR_MS]
    for view, events, level, table in [
        ({"bbox": [9, 49, 13, 52], "across": 8}, EVENTS, 10, "coarse"),
        ({"bbox": [10.3, 50.3, 10.9, 50.6], "across": 10, "to": instant(8)}, early, 13, "fine"),
        ({"bbox": [10.3, 50.3, 10.4, 50.4], "across": 12}, EVENTS, 16, "events"),
    ]:
        for statistic in STATISTICS:
            answer = ask(server, "map", statistic=statistic, threshold=-100, **view)
            assert (answer["level"], answer["table"]) == (level, table if rollups else "events")
            for row in answer["rows"]:
                assert_measures(row, in_square(row, events), statistic)

        mapped = [event for row in answer["rows"] for event in in_square(row, events)]
        box = shapely.box(*view["bbox"])
        assert all(each in mapped for each in events if shapely.intersects_xy(box, *where(each)))
        series = ask(server, "series", **view)
        assert series["step"] == 300, "a rollup must not change the steps"
        steps = grouped(mapped, lambda each, step=series["step"]: each["ts"] // 1000 // step * step)
        assert [row["time"] for row in series["rows"]] == sorted(steps)
        for row in series["rows"]:
            assert_measures(row, steps[row["time"]])


def where(event):
    return event["lon"], event["lat"]


def test_a_rollup_that_cannot_answer_is_passed_over(start):
    server = start(
        rollups=ROLLUPS | {"brief": {"grid": "geosot:9", "kpis": KPIS, "retention": "1d"}}
    )
    assert ask(server, "map")["table"] == "coarse"
    assert ask(server, "map", statistic="share_above", threshold=-90)["table"] == "events"
    answer = ask(server, "map", to=instant(2.5))
    assert answer["table"] == "events"
    early = [event for event in EVENTS if event["ts"] < START_MS + 2.5 * HOUR_MS]
    assert sum(row["samples"] for row in answer["rows"]) == len(early)


def test_a_rollup_that_is_not_built_yet_is_passed_over(start, tmp_path, write_config, serve):
    start(rollups={"changed": {"grid": "geosot:9", "kpis": KPIS}}).process.stop()
    settings = json.loads((tmp_path / "pipeline.yaml").read_text())
    settings["rollups"] = {"changed": ROLLUPS["fine"], "added": ROLLUPS["coarse"]}
    answer = ask(serve(write_config(settings)), "map", bbox=[9, 49, 13, 52], across=16)
    assert answer["table"] == "events"
    assert sum(row["samples"] for row in answer["rows"]) == len(EVENTS)


@pytest.mark.parametrize(("west", "south"), [(179, 60), (-1, -0.5)])
def test_across_the_antimeridian_and_the_equator(start, west, south):
    events = [event for event in make_events(west, south) if abs(event["lon"]) != 180]
    east = (west + 2 + 180) % 360 - 180
    rows = ask(start(events), "map", bbox=[west, south, east, south + 1], across=8)["rows"]
    assert sum(row["samples"] for row in rows) == len(events)
    for row in rows:
        assert_measures(row, in_square(row, events))


@SOURCES
def test_a_feature_counts_whole_though_only_a_corner_shows(start, rollups, backlog):
    answer = ask(
        start(rollups=rollups, backlog=backlog), "map", by="zone", bbox=[10.1, 50.1, 10.2, 50.2]
    )
    assert answer["table"] == ("zones" if rollups else "events")
    [row] = answer["rows"]
    assert row["id"] == "west"
    assert_measures(row, [event for event in EVENTS if event["lon"] < 11])


def test_a_rollup_follows_a_replay_that_it_has_yet_to_publish(start, tmp_path, geosluice):
    server = start(rollups=ROLLUPS, backlog=1000)
    zones = tmp_path / "zones.geojson"
    zones.write_text(zones.read_text().replace('"west"', '"home"'))
    geosluice("run", "bare.yaml", "--changed-always")
    geosluice("replay", "bare.yaml", "--from", instant(0), "--to", instant(12))

    def counts():
        answer = ask(server, "values", column="zone_id")
        return answer["table"], {row["id"]: row["samples"] for row in answer["rows"]}

    west = sum(event["lon"] < 11 for event in EVENTS)
    server.process.wait_until(lambda: "home" in counts()[1])
    assert counts() == ("zones", {"home": west, "east": len(EVENTS) - west})


def test_floors_from_a_rollup_and_its_backlog(start):
    events = [event | {"z": serial % 12 - 3} for serial, event in enumerate(EVENTS)]
    rollups = {"floors": {"by": ["zone_id", "floor"], "kpis": KPIS}}
    server = start(events, backlog=1000, fields={"height": "z"}, rollups=rollups)
    answer = ask(server, "map", by="zone", floors=True, bbox=[10.1, 50.1, 10.2, 50.2])
    floors = grouped((each for each in events if each["lon"] < 11), lambda each: each["z"] // 3)
    assert (answer["table"], [row["floor"] for row in answer["rows"]]) == ("floors", sorted(floors))
    for row in answer["rows"]:
        assert_measures(row, floors[row["floor"]])


def test_a_layer_named_grid_is_told_from_the_squares(start, tmp_path):
    server = start(layers={"grid": write_zones(tmp_path)["zone"]})
    assert "level" in ask(server, "map", by="grid")
    answer = ask(server, "map", by="layer:grid", bbox=[10.1, 50.1, 10.2, 50.2])
    [row] = answer["rows"]
    assert (answer["by"], row["id"]) == ("layer:grid", "west")
    assert_measures(row, [event for event in EVENTS if event["lon"] < 11])


def test_cells_stand_at_their_sites_and_lend_no_position_to_the_grid(start, tmp_path):
    write_csv(tmp_path / "cells.csv", [{"cell": 0, "lon": 10.5, "lat": 50.5}])
    unplaced = [EVENTS[0] | {"lon": "", "lat": ""}]
    server = start(EVENTS + unplaced, cells={"file": "cells.csv"})
    rows = {row["id"]: row for row in ask(server, "map", by="cell")["rows"]}
    for cell, events in grouped(EVENTS + unplaced, lambda event: event["cell"]).items():
        assert_measures(rows[cell], events)
        middle = 10.5 if cell == 0 else fmean(event["lon"] for event in events)
        assert rows[cell]["longitude"] == pytest.approx(middle)
    assert sum(row["samples"] for row in ask(server, "map")["rows"]) == len(EVENTS)


def test_a_rollup_by_cell_keeps_the_cells_that_the_list_lacks(start, tmp_path):
    write_csv(tmp_path / "cells.csv", [{"cell": 0, "lon": 10.5, "lat": 50.5}])
    unplaced = [EVENTS[0] | {"lon": "", "lat": ""}]
    rollups = {"radio": {"by": ["cell_id"], "kpis": KPIS}}
    server = start(EVENTS + unplaced, cells={"file": "cells.csv"}, rollups=rollups, backlog=500)
    answer = ask(server, "map", by="cell")
    cells = grouped(EVENTS + unplaced, lambda event: event["cell"])
    assert (answer["table"], [row["id"] for row in answer["rows"]]) == ("radio", sorted(cells))
    for row in answer["rows"]:
        assert_measures(row, cells[row["id"]])
        assert_measures(ask(server, "summary", cell=str(row["id"]))["rows"][0], cells[row["id"]])
    assert sum(row["samples"] for row in ask(server, "series", cell="0")["rows"]) == len(cells[0])


def test_filters_and_the_values_to_filter_by(start):
    server = start(
        rollups=ROLLUPS | {"by_cell": ROLLUPS["fine"] | {"by": ["cell_id"]}}, backlog=500
    )
    for filters, keeps, table in [
        ([{"column": "cell_id", "values": [1, "3"]}], lambda e: e["cell"] in (1, 3), "by_cell"),
        ([{"column": KPI, "values": [None, -70]}], lambda e: e[KPI] in ("", -70), "events"),
        (
            [{"column": KPI, "min": -100.5, "max": -90}, {"column": "zone_id", "values": ["west"]}],
            lambda e: e[KPI] != "" and -100 <= e[KPI] <= -90 and e["lon"] < 11,
            "events",
        ),
    ]:
        kept = [event for event in EVENTS if keeps(event)]
        answer = ask(server, "map", filters=filters, bbox=[9, 49, 13, 52], across=8)
        assert (answer["table"], sum(row["samples"] for row in answer["rows"])) == (
            table,
            len(kept),
        )
        for row in answer["rows"]:
            assert_measures(row, in_square(row, kept))
        assert_measures(ask(server, "summary", filters=filters)["rows"][0], kept)

        counts = {cell: len(own) for cell, own in grouped(kept, lambda e: e["cell"]).items()}
        rows = ask(server, "values", column="cell_id", filters=filters)["rows"]
        assert {row["id"]: row["samples"] for row in rows} == counts

    rows = ask(server, "values", column=KPI, search="-12")["rows"]
    assert sorted(row["id"] for row in rows) == list(range(-129, -119))


def test_a_range_is_neither_rounded_nor_too_wide_for_its_column(start):
    server = start(fields={"types": {"cell": "int", KPI: "decimal(5,1)"}})
    for limits, keeps in [
        ({"column": "cell", "min": 3, "max": 10**12}, lambda e: e["cell"] >= 3),
        ({"column": KPI, "min": -99.96, "max": 10**6}, lambda e: e[KPI] != "" and e[KPI] > -100),
    ]:
        [row] = ask(server, "summary", filters=[limits])["rows"]
        assert_measures(row, list(filter(keeps, EVENTS)))


def test_equal_requests_share_an_answer_until_the_next_commit(start, tmp_path, geosluice):
    server = start()

    def count(_=None):
        return ask(server, "summary")["rows"][0]["samples"]

    with ThreadPoolExecutor(20) as users:
        assert set(users.map(count, range(20))) == {len(EVENTS)}
    assert "gs_queries_shared_total 19\n" in server.get("/metrics").text
    with (tmp_path / "events.csv").open("a") as events:
        events.write(",".join(map(str, EVENTS[1].values())) + "\n")
    geosluice("run", tmp_path / "pipeline.yaml")
    server.process.wait_until(lambda: count() == len(EVENTS) + 1)


def test_init_writes_rollups_that_answer_the_opening_views(tmp_path, geosluice, serve):
    write_csv(tmp_path / "events.csv", EVENTS)
    write_zones(tmp_path)
    geosluice("init", "events.csv", "--layer", "zone=zones.geojson:code", "-o", "pipeline.yaml")
    geosluice("run", "pipeline.yaml")
    server = serve("pipeline.yaml")
    for what, view in [
        ("map", {"bbox": [9, 49, 13, 52], "across": 200, "statistic": "power_mean"}),
        ("map", {"by": "zone"}),
        ("series", {"across": 24}),
    ]:
        answer = ask(server, what, **view)
        assert answer["table"] != "events"
        assert sum(row["samples"] for row in answer["rows"]) == len(EVENTS)


def test_too_many_cells_become_squares(start):
    server = start([EVENTS[1] | {"cell": cell} for cell in range(10_001)])
    answer = ask(server, "map", by="cell")
    assert (answer["by"], answer["rows"][0]["samples"]) == ("grid", 10_001)


def test_areas_and_roads(start):
    server = start()
    parts = [shapely.box(10.2, 50.2, 10.6, 50.6), shapely.box(10.4, 50.4, 11.3, 50.8)]
    area = shapely.geometry.mapping(shapely.GeometryCollection(parts))
    inside = [e for e in EVENTS if shapely.intersects_xy(parts, *where(e)).any()]
    [row] = ask(server, "summary", area=area)["rows"]
    assert_measures(row, inside)
    assert [(each["kpi"], each["mean"]) for each in row["kpis"]] == [(KPI, row["value"])]

    road = {"type": "LineString", "coordinates": [[11, 49], [11, 52]]}
    distance = Geod(ellps="WGS84").inv
    near = [e for e in EVENTS if distance(*where(e), 11, e["lat"])[2] <= 2500]
    assert_measures(ask(server, "summary", area=road, buffer=2500)["rows"][0], near)


def test_an_area_holds_its_border_to_the_last_digit(start):
    west = 0.012345678901234567
    server = start([EVENTS[1] | {"lon": lon} for lon in (west, math.nextafter(west, 0))])
    area = shapely.geometry.mapping(shapely.box(west, 50, 1, 51))
    assert ask(server, "summary", area=area)["rows"][0]["samples"] == 1


def test_a_region_is_measured_by_its_exact_shape(start, tmp_path):
    bump = [[10.4, 50], [10.5, 49.9999], [10.6, 50]]
    shape = {"type": "Polygon", "coordinates": [[[10, 50], *bump, [11, 50], [11, 51], [10, 50]]]}
    feature = {"type": "Feature", "properties": {"code": "a:1"}, "geometry": shape}
    (tmp_path / "town.geojson").write_text(json.dumps(feature))
    events = [EVENTS[1] | {"lon": 10.5, "lat": lat} for lat in (50.1, 49.99995, 49.9998, 49.9)]
    server = start(events, layers={"town": {"file": "town.geojson", "id": "code"}})

    def samples(what, **view):
        return sum(row["samples"] for row in ask(server, what, **view)["rows"])

    [drawn] = server.get("/api/layers/town", params={"id": "a:1"}).json()["features"]
    assert samples("summary", area=drawn["geometry"]) == 1
    for what in ("summary", "series", "map"):
        assert samples(what, region="town:a:1") == 2
    assert samples("summary", region="town:a:1", buffer=15) == 3


def test_a_wrong_view_is_named(start):
    server = start()
    for view, cause in [
        ({"kpi": 'x") from events --'}, "no numeric column"),
        ({"statistic": "mode"}, "statistic is"),
        ({"from": "yesterday"}, "not a time"),
        ({"bbox": [0, 10, 1, 5]}, "bbox is"),
        ({"across": 1000}, "across is"),
        ({"floors": True}, "no height"),
        ({"area": {"type": "Blob"}}, "area"),
        ({"region": "west"}, "LAYER:ID"),
        ({"region": "zone:west", "buffer": -1}, "buffer is"),
        ({"region": "zone:west", "area": {}}, "only one of"),
        ({"filters": [{"column": "tech", "values": [1]}]}, 'no column "tech"'),
        ({"filters": [{"column": KPI, "equals": 1}]}, "a filter has"),
        ({"filters": [{"column": KPI, "values": ["') or true --"]}]}, "Could not convert"),
        ({"zoom": 3}, "zoom"),
    ]:
        assert cause in ask(server, "map", status=400, **view)["description"]
    ask(server, "map", by="nothing", status=404)
    for region, cause in [("nothing:west", "no layer"), ("zone:north", "no feature")]:
        assert cause in ask(server, "summary", region=region, status=404)["description"]


def test_a_map_has_the_events_that_a_rollup_has_yet_to_publish(
    tmp_path, write_config, geosluice, serve
):
    rows = 2_000_001
    geosluice("generate", "--rows", rows, "--per-second", "10k", "-o", "0.parquet")
    settings = {"source": {"files": "*.parquet"}, "table": {"location": "events"}}
    config = write_config(settings | {"rollups": {"far": {"grid": "geosot:9"}}})
    geosluice("run", config)
    write_csv(tmp_path / "late.csv", [{"ts": START_MS, "lon": 10.5, "lat": 50.5}])
    bare = write_config(settings | {"source": {"files": "late.csv"}}, "bare.yaml")
    geosluice("run", bare, "--confirm-changes")
    server = serve(write_config(json.loads(config.read_text()) | {"upkeep": {"enabled": False}}))

    def mapped(bbox):
        answer = server.post("/api/coverage/map", {"bbox": bbox, "across": 4}).json()
        return answer["table"], sum(row["samples"] for row in answer["rows"])

    assert mapped([0, 0, 170, 80]) == ("far", rows + 1)
    assert mapped([5, 45, 15, 55]) == ("far", 1)
