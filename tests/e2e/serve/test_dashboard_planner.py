"""A radio planner's jobs in a real browser. What the page shows is checked against SQL."""

import csv
import io
import json
import random

import pytest
import shapely
from playwright.sync_api import expect
from support.dashboard import shown
from support.events import HOUR_MS, START_MS, event, write_csv, write_zones

RED, BLUE = "rgb(168, 50, 60)", "rgb(35, 104, 155)"
SITE = {"lon": 10.5, "lat": 50.5}
WEST = "10.5,50.5,6"


def measurements():
    """NR is 10 dB weaker than LTE, and both are weak in the south-west. Few events have a ping."""
    dice = random.Random(1)
    for serial in range(4000):
        lon, lat = dice.uniform(10.01, 11.99), dice.uniform(50.01, 50.99)
        tech = ("LTE", "LTE", "NR")[serial % 3]
        is_weak = (lon < 10.3 and lat < 50.3) or (lon > 11.8 and lat > 50.8)
        yield {
            "ts": START_MS + serial * HOUR_MS // 1000,
            "lon": lon,
            "lat": lat,
            "cell": 1 if lon >= SITE["lon"] else 2,
            "tech": tech,
            "rsrp": dice.randrange(-90, -80) - 10 * (tech == "NR") - 35 * is_weak,
            "ping": dice.randrange(20, 200) if serial % 500 == 0 else "",
        }


@pytest.fixture
def server(ingested, tmp_path):
    write_csv(tmp_path / "events.csv", measurements())
    sectors = [{"cell": 1, "azimuth": 90} | SITE, {"cell": 2, "azimuth": 270} | SITE]
    write_csv(tmp_path / "cells.csv", sectors)
    rollup = {
        "grid": "square:10000",
        "by": ["cell_id", "tech"],
        "kpis": {"rsrp": {"mean": "power"}},
    }
    return ingested(
        {
            "source": {"files": ["events.csv"]},
            "fields": {"cell": "cell"},
            "cells": {"file": "cells.csv"},
            "layers": write_zones(tmp_path),
            "rollups": {"coverage": rollup},
        }
    )


def in_west(server, condition, kpi="rsrp"):
    return server.one(
        f"""select count(*) as events, count({kpi}) as n, avg({kpi}) as mean
            from events where zone_id = 'west' and {condition}"""
    )


def legend_of(scope):
    return scope.get_by_role("group", name="Legend").locator(".ramp")


def test_filters_and_comparisons(dashboard, server):
    page = dashboard.page
    page.set_viewport_size({"width": 1100, "height": 560})
    dashboard.open(server, "coverage", by="zone", at=WEST)
    dashboard.choose("Add a filter", "tech")
    counts = server.query("select tech, count(*) as n from events group by 1 order by n desc")
    values = page.get_by_role("group", name="Filter on tech").locator(".bar")
    expect(values).to_have_text([f"{row['tech']}{row['n']:,}" for row in counts])
    page.get_by_role("checkbox", name="LTE").check()
    lte = in_west(server, "tech = 'LTE'")
    dashboard.expect_under_pointer(f"{shown(lte['mean'])}Values: {lte['n']:,}")

    dashboard.choose("Add a filter", "rsrp")
    dashboard.enter("At most", -85.5)
    weak = in_west(server, "tech = 'LTE' and rsrp <= -85.5")
    dashboard.expect_under_pointer(f"{shown(weak['mean'])}Values: {weak['n']:,}")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("group", name="Filter on rsrp")).to_have_count(0)
    dashboard.expect_under_pointer(f"{shown(lte['mean'])}Values: {lte['n']:,}")

    dashboard.choose("Compare", "side")
    b = page.get_by_role("region", name="B: Events")
    b.get_by_role("checkbox", name="NR").check()
    b.get_by_role("checkbox", name="LTE").uncheck()
    for name, row in zip("AB", counts, strict=True):
        expect(dashboard.figure(f"{name}: Events on the map")).to_have_text(f"{row['n']:,}")
    left, right = (page.get_by_role("region", name=name, exact=True) for name in ("Map", "Map B"))
    expect(legend_of(right)).to_have_text(legend_of(left).text_content())
    nr = in_west(server, "tech = 'NR'")
    right.locator("canvas").hover()
    expect(right.get_by_role("tooltip")).to_contain_text(f"{shown(nr['mean'])}Values: {nr['n']:,}")
    right.get_by_role("button", name="Zoom in").click()
    dashboard.wait_until(lambda: dashboard.in_address("at").split(",")[2] == "7")

    dashboard.choose("Compare", "difference")
    dashboard.expect_under_pointer(
        f"B minus A: {shown(nr['mean'] - lte['mean'])}A: {shown(lte['mean'])}"
    )

    noon = server.one(
        "select strftime(min(event_time) + interval 2 hour, '%Y-%m-%dT%H:%MZ') t from events"
    )["t"]
    dashboard.open(
        server, "coverage", by="zone", at=WEST, compare="difference", to=noon, b_from=noon
    )
    early, late = (in_west(server, f"event_time {sign} '{noon[:-1]}:00Z'") for sign in ("<", ">="))
    dashboard.expect_under_pointer(f"B minus A: {shown(late['mean'] - early['mean'])}")
    dashboard.expect_under_pointer(f"Values in A: {early['n']:,}Values in B: {late['n']:,}")


def test_scales_and_thin_figures(dashboard, server):
    page = dashboard.page
    swatches = legend_of(page).locator("> span")
    dashboard.open(server, "coverage", at="11,50.5,6")
    expect(swatches.first).to_have_css("background-color", RED)
    dashboard.enter("Lowest", -120)
    dashboard.enter("Highest", -50)
    fixed = [str(edge) for edge in range(-120, -49, 10)]
    expect(legend_of(page).locator("small")).to_have_text(fixed)
    page.get_by_role("checkbox", name="Reversed").check()
    expect(swatches.first).to_have_css("background-color", BLUE)
    expect(legend_of(page).locator("small")).to_have_text(fixed)

    dashboard.choose("KPI", "ping")
    pings = server.one("select count(ping) as n from events")["n"]
    expect(dashboard.figure("Values")).to_have_text(str(pings))
    expect(swatches.last).to_have_css("background-color", RED)
    dashboard.enter("Fewest values", 1)
    expect(dashboard.figure("Squares")).to_have_text(str(pings))

    dashboard.open(server, "coverage", by="zone", kpi="ping", at=WEST)
    west = in_west(server, "true", "ping")
    dashboard.expect_under_pointer(f"Values: {west['n']}Events: {west['events']:,}")


def test_problem_areas(dashboard, server):
    page = dashboard.page
    nr = json.dumps([{"column": "tech", "values": ["NR"]}])
    dashboard.open(server, "coverage", at="11,50.5,6", filters=nr)
    dashboard.click("Problem areas", "tab")
    dashboard.enter("Limit", -115)
    dashboard.enter("Values a square", 2)
    areas = server.query(
        """from problem_areas('coverage', 'rsrp', below := -115, min_samples := 2,
                              filter := 'tech = ''NR''')"""
    )
    assert len(areas) == 2
    dashboard.expect_rows(
        "Problem areas",
        [
            [
                f"Problem area {a['rank']}",
                str(a["samples"]),
                str(a["squares"]),
                shown(a["mean"]),
                ", ".join(a["cells"]),
            ]
            for a in areas
        ],
    )
    exported = list(csv.DictReader(io.StringIO(dashboard.download("CSV"))))
    assert [row["polygon"] for row in exported] == [area["polygon"] for area in areas]
    with page.expect_download() as started:
        dashboard.click("GeoPackage")
    assert started.value.path().read_bytes()[68:72] == b"GPKG"

    dashboard.click("Problem area 2")
    expect(page.get_by_role("heading", name="Problem area 2")).to_be_visible()
    inside = f"tech = 'NR' and in_polygon_list('{areas[1]['polygon']}', 'OR')"
    dashboard.expect_selection(server, "rsrp", inside)
    first = server.one(
        f"""select time_bucket(interval 5 minute, event_time) as t, count(*) as n, avg(rsrp) as mean
            from events where {inside} group by 1 order by 1 limit 1"""
    )
    page.locator(".problems .u-over").hover(position={"x": 1, "y": 5})
    expect(page.locator(".problems .u-value").last).to_have_text(shown(first["mean"]))

    spot = shapely.from_wkt(areas[0]["polygon"]).representative_point()
    dashboard.open(
        server,
        "coverage",
        at=f"{spot.x},{spot.y},7",
        filters=nr,
        dock="Problem areas",
        limit=-115,
        min_samples=2,
    )
    dashboard.expect_under_pointer("Problem area 1")
    page.mouse.click(*dashboard.middle())
    expect(page.get_by_role("heading", name="Problem area 1")).to_be_visible()

    cut = {"from": "2025-06-15T15:10Z", "to": "2025-06-15T15:20Z"}
    dashboard.open(server, "coverage", at="11,50.5,6", dock="Problem areas", **cut)
    expect(page.get_by_text("is for 2025-06-15 15:00 to 2025-06-15 16:00")).to_be_visible()

    dashboard.choose("KPI", "ping")
    expect(page.get_by_text("Problem areas are found in a rollup on a grid.")).to_be_visible()


def test_a_click_selects_a_sector_or_a_feature(dashboard, server):
    page = dashboard.page
    dashboard.open(server, "coverage", by="cell", at=WEST)
    dashboard.expect_under_pointer("Cell 2", right=-15)
    dashboard.expect_under_pointer("Cell 1", right=15)
    page.mouse.click(*dashboard.middle(right=15))
    expect(page.get_by_role("heading", name="Cell 1")).to_be_visible()
    dashboard.expect_selection(server, "rsrp", "cell_id = 1")
    offsets = iter([60, 66, 72, 78] * 1000)

    def shows_its_events():
        page.mouse.move(*dashboard.middle(right=next(offsets)))
        return "Events of cell 1" in page.locator(".tip").text_content()

    dashboard.wait_until(shows_its_events)

    dashboard.choose("Map by", "zone")
    dashboard.expect_under_pointer("westrsrp", right=-20)
    page.mouse.click(*dashboard.middle(right=-20))
    expect(page.get_by_role("heading", name="west")).to_be_visible()
    dashboard.expect_selection(server, "rsrp", "zone_id = 'west'")


def test_a_building_lists_its_floors(dashboard, ingested, tmp_path):
    heights = (-4, -1, -2, 1, 7, 8)
    events = (event(2 * i, z=z, rsrp=-80 - 3 * i) for i, z in enumerate(heights))
    write_csv(tmp_path / "events.csv", [*events, event(1, z=30, rsrp=-60)])
    layers = {"building": write_zones(tmp_path)["zone"]}
    server = ingested(
        {"source": {"files": ["events.csv"]}, "fields": {"height": "z"}, "layers": layers}
    )
    dashboard.open(server, "coverage", by="building", at=WEST)
    dashboard.expect_under_pointer("west")
    dashboard.page.mouse.click(*dashboard.middle())
    floors = server.query(
        """select to_floor(height) as floor, count(*) as n, avg(rsrp) as mean from events
           where building_id = 'west' group by 1 order by 1 desc"""
    )
    assert [row["floor"] for row in floors] == [2, 0, -1, -2]
    dashboard.expect_rows(
        "Floors", [[str(row["floor"]), str(row["n"]), shown(row["mean"])] for row in floors]
    )
