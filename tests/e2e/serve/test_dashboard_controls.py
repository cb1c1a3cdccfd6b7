"""How the page behaves under a user's hands: typing, dragging, going back, and losing contact."""

import json
import math
import time
from datetime import UTC, datetime

import pytest
import shapely
from playwright.sync_api import expect
from support.checkout import ROOT
from support.dashboard import PHONE, TOKENS
from support.events import HOUR_MS, START_MS, as_json, event, write_csv, write_zones
from support.server import Server

BOTH_ZONES = "11,50.5,6"
ENDLESS = "select count(*) from range(1000000000000) t(i) where i % 7 = 9"


def instant(ms):
    return datetime.fromtimestamp(ms / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@pytest.fixture
def server(ingested, tmp_path):
    write_csv(tmp_path / "events.csv", (event(serial, rsrp=-serial % 50) for serial in range(600)))
    return ingested({"source": {"files": ["events.csv"]}, "layers": write_zones(tmp_path)})


def test_commits_disturb_nothing_that_the_user_is_doing(dashboard, stream, serve):
    page = dashboard.page
    sent = 0

    def commit(ms=START_MS):
        nonlocal sent
        sent += 1
        stream.kafka.produce(
            stream.topic, as_json([event(0, ts=ms, lon=10.5, lat=50.5, rsrp=-sent)])
        )
        expect(page.locator(".status")).to_contain_text(f"{sent} events")

    server = serve(stream.config, command="run")
    dashboard.open(server, "coverage", at="10.5,50.5,6", by="zone", region="zone:west")
    for second in (0, 1, 2, 3):
        commit(START_MS + 1000 * second)
    dashboard.expect_under_pointer("Values: 4")
    commit()
    expect(page.locator(".tip")).to_contain_text("Values: 5")

    buffer = page.get_by_label("Buffer")
    buffer.select_text()
    page.keyboard.type("1")
    commit()
    expect(dashboard.figure("Events in the selection")).to_have_text("6")
    page.keyboard.type("5")
    page.keyboard.press("Enter")
    assert dashboard.in_address("buffer") == "15"
    expect(buffer).to_be_focused()
    page.keyboard.type("0")
    dashboard.click("Clear")
    expect(buffer).to_have_count(0)

    # The third of four bars, from edge to edge.
    chart = page.locator(".u-over").bounding_box()
    page.mouse.move(chart["x"] + 0.53 * chart["width"], chart["y"] + 20)
    page.mouse.down()
    page.mouse.move(chart["x"] + 0.6 * chart["width"], chart["y"] + 20)
    commit(START_MS + 60_000)
    expect(dashboard.figure("Events on the map")).to_have_text("7")
    page.mouse.move(chart["x"] + 0.71 * chart["width"], chart["y"] + 20)
    page.mouse.up()
    expect(dashboard.figure("Events on the map")).to_have_text("1")
    assert [dashboard.in_address(end) for end in ("from", "to")] == [
        instant(START_MS + ms) for ms in (2000, 3000)
    ]

    page.get_by_label("From", exact=True).focus()
    page.keyboard.type("03")
    commit()
    page.keyboard.type("132024")
    assert dashboard.in_address("from") == instant(START_MS + 2000)
    page.keyboard.press("Enter")
    assert dashboard.in_address("from").startswith("2024-03-13T")


def test_a_recent_range_moves_on_without_commits(dashboard, ingested, tmp_path):
    now_ms = int(time.time() * 1000)
    write_csv(tmp_path / "events.csv", [event(0, ts=now_ms - 600_000), event(2, ts=now_ms)])
    server = ingested({"source": {"files": ["events.csv"]}})
    dashboard.page.clock.install()
    dashboard.open(server, "coverage", at=BOTH_ZONES, last="15m")
    expect(dashboard.figure("Events on the map")).to_have_text("2")
    dashboard.page.clock.fast_forward("08:00")
    expect(dashboard.figure("Events on the map")).to_have_text("1")


def test_a_lone_value_shows_in_a_dense_chart(dashboard, ingested, tmp_path):
    seconds = [*range(100), 120, 140, 141]
    write_csv(
        tmp_path / "events.csv", (event(0, ts=START_MS + 1000 * s, rsrp=-90) for s in seconds)
    )
    dashboard.open(ingested({"source": {"files": ["events.csv"]}}), "coverage", at=BOTH_ZONES)
    has_ink = """(over, [from, to]) => {
        const context = over.parentElement.querySelector("canvas").getContext("2d");
        const { offsetLeft: x, offsetTop: y, clientWidth: width, clientHeight: height } = over;
        const { data } = context.getImageData(x + from * width, y, (to - from) * width, height);
        return data.some((red, i) => i % 4 === 0 && red < 40 && data[i + 3] > 200);
    }"""
    chart = dashboard.page.locator(".u-over")
    dashboard.wait_until(lambda: chart.evaluate(has_ink, [0.8, 0.88]))
    assert not chart.evaluate(has_ink, [0.72, 0.8])


@pytest.mark.parametrize("longitudes", [(10.1, 10.2), (179.95, -179.95)], ids=["inland", "180"])
def test_strays_do_not_spoil_the_opening_view(dashboard, ingested, tmp_path, longitudes):
    events = [
        event(i, lon=longitudes[i % 2], lat=50 + i / 1000, ts=START_MS + i * HOUR_MS // 10)
        for i in range(40)
    ]
    write_csv(tmp_path / "events.csv", [*events, event(0, lon=0, lat=0), events[0] | {"ts": 1000}])
    fields = {"keep_zero_position": True, "time_range": {"from": "1970-01-01"}}
    server = ingested({"source": {"files": ["events.csv"]}, "fields": fields})
    assert server.one("select count(longitude) as n from events")["n"] == 42
    dashboard.open(server, "coverage")
    expect(dashboard.figure("Events on the map")).to_have_text("41")
    assert float(dashboard.in_address("at").split(",")[2]) > 9
    dashboard.page.locator(".u-over").hover(position={"x": 1, "y": 5})
    expect(dashboard.page.locator(".u-value").first).to_contain_text(instant(START_MS)[:10])


def test_shapes_buffers_and_drafts_are_kept(dashboard, server):
    page = dashboard.page
    road = shapely.LineString([(10.1, 50.1), (10.9, 50.9)])
    box = shapely.box(10.2, 50.2, 11.3, 50.6)
    labelled = shapely.GeometryCollection([box, box.centroid])
    dashboard.open(server, "coverage", at=BOTH_ZONES)
    expect(dashboard.figure("Events on the map")).to_have_text("600")
    buffer = page.get_by_label("Buffer")
    for shape, metres in [(road, "100"), (labelled, "0")]:
        dashboard.drop(shapely.to_geojson(shape))
        expect(buffer).to_have_value(metres)
    dashboard.enter("Buffer, in metres", 3000)
    dashboard.drop(shapely.to_geojson(road))
    dashboard.expect_selection(server, "rsrp", f"in_polyline_list('{road.wkt}', 3000)")
    dashboard.click("Clear")

    for broken in ('{"type": "Polygon", "coordinates": [1, 2]}', '{"features": [{"geometry": 5}]}'):
        dashboard.drop(broken)
        expect(page.get_by_role("alert")).to_have_text("Cannot use f: it is not GeoJSON.")

    circle = shapely.Point(10.5, 50.5).buffer(0.3, quad_segs=500)
    dashboard.drop(shapely.to_geojson(circle))
    inside = f"in_polygon_list('{circle.wkt}', 'OR')"
    dashboard.expect_selection(server, "rsrp", inside)
    assert len(page.url) < 1000
    dashboard.click("SQL", "tab")
    editor, results = page.get_by_role("textbox", name="SQL"), page.locator(".sql .results")
    dashboard.click("Run")
    expect(results.locator("tbody tr")).to_have_count(100)
    results.evaluate("list => list.scrollTo(0, 500)")
    editor.fill("select 'unsent'")

    # A view that changes its address just after a link is followed must not undo that.
    page.get_by_role("tab").first.evaluate("tab => { location.hash = 'pipeline'; tab.click() }")
    expect(dashboard.figure("Rows")).to_have_text("600")
    page.go_back()
    dashboard.expect_selection(server, "rsrp", inside)
    expect(editor).to_have_value("select 'unsent'")
    assert results.evaluate("list => list.scrollTop") == 500

    odd = {
        "area": '{"type":"Polygon","coordinates":7}',
        "filters": '[null,{"column":3}]',
        "at": "x",
    }
    dashboard.open(server, "coverage", **odd, kpi="none", low="a", compare="both")
    expect(dashboard.figure("Events on the map")).to_have_text("600")
    dashboard.open(server, "coverage", at=BOTH_ZONES, to="soon")
    expect(page.get_by_role("alert").first).to_contain_text('"soon" is not a time')


def test_the_sql_tab(dashboard, server):
    page = dashboard.page
    editor, legend = (
        page.get_by_role("textbox", name="SQL"),
        page.get_by_role("group", name="Legend"),
    )
    dashboard.open(server, "coverage", at=BOTH_ZONES, dock="SQL")
    editor.fill("select longitude, latitude, serial from events")
    dashboard.click("Show on map")
    expect(legend).to_contain_text("serial")

    editor.fill('''select 'a' as name, null as "2024", '' as "7"''')
    dashboard.click("Run")
    expect(page.get_by_role("alert")).to_contain_text("select a shape, or longitude and latitude")
    expect(page.get_by_role("table", name="Result").locator("th")).to_have_text(
        ["name", "2024", "7"]
    )
    dashboard.expect_rows("Result", [["a", "null", ""]])
    expect(legend).to_contain_text("rsrp, arithmetic mean")

    def running():
        lines = server.get("/metrics").text.splitlines()
        return next(line for line in lines if line.startswith("gs_queries_running ")).split()[1]

    editor.fill(ENDLESS)
    for action in ("Run", "CSV"):
        dashboard.click(action)
        dashboard.wait_until(lambda: running() == "1")
        for name in ("Run", "Show on map", "CSV", "GeoJSON"):
            expect(page.get_by_role("button", name=name, exact=True)).to_be_disabled()
        dashboard.click("Stop")
        server.process.wait_until(lambda: running() == "0", timeout_s=15)

    editor.fill("select ")
    dashboard.click("Tables")
    tables = page.get_by_role("region", name="Tables")
    expect(tables.locator("summary")).to_have_text(
        [row["name"] for row in server.query("show tables")]
    )
    tables.get_by_text("events", exact=True).click()
    tables.get_by_role("button", name="zone_id").click()
    expect(editor).to_have_value("select zone_id")
    reference = (ROOT / "docs/reference/sql.md").read_text()
    calls = page.get_by_role("region", name="Functions").get_by_role("button").all_inner_texts()
    assert calls
    assert [call for call in calls if call.partition("(")[0] not in reference] == []


def test_tokens_an_outage_and_a_phone(dashboard, write_config, geosluice, serve, tmp_path):
    page = dashboard.page
    page.set_viewport_size(PHONE)
    write_csv(tmp_path / "events.csv", (event(serial, rsrp=-serial % 50) for serial in range(600)))

    def config(token):
        settings = {"source": {"files": ["events.csv"]}, "table": {"location": "events"}}
        return write_config(settings | {"server": {"tokens": {"ann": {"token": token}}}})

    def restart(token):
        return Server(
            geosluice.start("serve", config(token), "--listen", f"127.0.0.1:{server.port}")
        )

    geosluice("run", config(TOKENS["ann"]))
    server = serve(config(TOKENS["ann"]))
    dashboard.open(server, "coverage", at=f"{11 + 360},50.5,6")
    dashboard.enter("Token", "пароль")
    expect(page.get_by_role("alert")).to_have_text("That token is not known here.")
    dashboard.enter("Token", TOKENS["ann"])
    expect(dashboard.figure("Events on the map")).to_have_text("600")
    expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    dashboard.click("Polygon")
    for corner in [(-70, -50), (70, -50), (0, 50)]:
        page.mouse.click(*dashboard.middle(*corner))
    dashboard.click("Finish")
    drawn = shapely.from_geojson(dashboard.in_address("area"))
    assert math.isclose(drawn.centroid.x, 11, abs_tol=0.05)
    sql = f"select count(*) as n from events where in_polygon_list('{drawn.wkt}', 'OR')"
    [truth] = server.query(sql, token=TOKENS["ann"])
    expect(dashboard.figure("Events in the selection")).to_have_text(str(truth["n"]))

    server.process.stop()
    dashboard.click("Zoom out")
    expect(dashboard.figure("Events on the map")).to_have_text("–")
    expect(dashboard.health).to_have_text("No contact")
    server = restart(TOKENS["ann"])
    expect(dashboard.figure("Events on the map")).to_have_text("600")
    expect(page.get_by_role("alert")).to_have_count(0)

    server.process.stop()
    restart(TOKENS["root"])
    dashboard.enter("Token", TOKENS["root"])
    expect(dashboard.figure("Events in the selection")).to_have_text(str(truth["n"]))
    assert json.loads(dashboard.in_address("area"))["type"] == "Polygon"
