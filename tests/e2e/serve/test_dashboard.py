"""The page in a real browser. What it shows is checked against SQL."""

import csv
import io
import json
import random
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import shapely
from playwright.sync_api import expect, sync_playwright
from support.dashboard import WINDOW, Dashboard, launch
from support.events import START_MS, as_json, event, write_csv, write_zones

HOSTILE = '=1+1<img src=x onerror="alert(1)">\'"'
PIXEL = b"GIF89a\1\0\1\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
TOKENS = {name: f"{name}-0123456789abcdef" for name in ("ann", "root")}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as launched:
        yield launched


@pytest.fixture
def dashboard(browser):
    with browser.new_context(viewport=WINDOW, reduced_motion="reduce") as context:
        opened = Dashboard(context.new_page())
        yield opened
    assert opened.faults == []


@pytest.fixture
def ingested(write_config, geosluice, serve):
    def run_and_serve(settings):
        config = write_config(settings | {"table": {"location": "events"}})
        geosluice("run", config)
        return serve(config)

    return run_and_serve


def one(server, sql):
    [row] = server.query(sql)
    return row


def shown(value):
    """As the page rounds a value under a thousand."""
    return f"{value:.4g}"


def in_address(page, name):
    return parse_qs(urlsplit(page.url).fragment.partition("?")[2])[name][0]


def expect_area(dashboard, server, condition):
    truth = one(server, f"select count(*) as n, avg(RSRP) as mean from events where {condition}")
    assert truth["n"] > 0
    expect(dashboard.figure("Events in the area")).to_have_text(f"{truth['n']:,}")
    expect(dashboard.figure("RSRP, arithmetic mean")).to_have_text(shown(truth["mean"]))


def test_coverage_of_cork(dashboard, ingested, shared_data):
    page = dashboard.page
    areas = {
        "file": shared_data / "boundaries/ireland/lea_137.geojson",
        "id": "LE_ID",
        "name": "LEA",
    }
    server = ingested(
        {
            "source": {"files": [shared_data / "events/cork-5g/download-driving"]},
            "fields": {"cell": "RAWCELLID", "valid": {"RSRP": [-156, -30]}},
            "layers": {"area": areas},
        }
    )
    dashboard.open(server, "coverage")
    expect(dashboard.figure("Events on the map")).to_have_text("27,591")
    expect(page.get_by_role("group", name="Legend")).to_contain_text("RSRP, arithmetic mean")
    squares = dashboard.figure("Squares").text_content()
    dashboard.click("Zoom out")
    expect(dashboard.figure("Squares")).not_to_have_text(squares)
    assert int(dashboard.figure("Squares").text_content()) < int(squares)

    dashboard.choose("Map by", "cell")
    cells = one(server, "select count(distinct cell_id) as n from events")["n"]
    expect(dashboard.figure("Cells")).to_have_text(str(cells))

    dashboard.draw("Polygon", [(-90, -60), (60, -60), (60, 40), (-90, 40)])
    drawn = shapely.from_geojson(in_address(page, "area"))
    expect_area(dashboard, server, f"in_polygon_list('{drawn.wkt}', 'OR')")
    dashboard.draw("Road", [(-100, 0), (100, 10)])
    page.get_by_label("Buffer").fill("750")
    page.keyboard.press("Tab")
    drawn = shapely.from_geojson(in_address(page, "area"))
    expect_area(dashboard, server, f"in_polyline_list('{drawn.wkt}', 750)")
    page.reload()
    expect_area(dashboard, server, f"in_polyline_list('{drawn.wkt}', 750)")
    expect(dashboard.figure("Cells")).to_have_text(str(cells))

    road = (shared_data / "features/ireland/cork_ring_road.geojson").read_text()
    dropped = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'r')); return d }",
        road,
    )
    page.locator(".stage").dispatch_event("drop", {"dataTransfer": dropped})
    lines = ", ".join(line.wkt for line in shapely.from_geojson(road).geoms)
    expect_area(dashboard, server, f"in_polyline_list('{lines}', 100)")

    december = {"from": "2019-12-14T00:00Z", "to": "2019-12-17T00:00Z"}
    dashboard.open(
        server, "coverage", by="area", statistic="power_mean", at="-8.43,51.885,11", **december
    )
    truth = one(
        server,
        """select area_name, count(*) as n, 10 * log10(avg(10 ^ (RSRP / 10))) as mean
           from events join area on area.id = area_id
           where ST_Contains(polygon, 'POINT (-8.43 51.885)')
             and event_time >= '{from}'::timestamp and event_time < '{to}'::timestamp
           group by 1""".format_map({key: value[:10] for key, value in december.items()}),
    )
    dashboard.expect_under_pointer(
        f"{truth['area_name']}RSRP, power mean: {shown(truth['mean'])}Events: {truth['n']:,}"
    )

    chart = page.locator(".chart .u-over")
    chart.hover(position={"x": 1, "y": 20})
    expect(page.locator(".u-legend")).to_contain_text("2019-12-14")
    chart.drag_to(chart, source_position={"x": 1, "y": 20}, target_position={"x": 150, "y": 20})
    assert in_address(page, "to") < december["to"]

    dashboard.open(server, "coverage", at="-7,53,9", last="1h")
    dashboard.click("Show all")
    expect(dashboard.figure("Events on the map")).to_have_text("27,591")

    dashboard.click("Pipeline", "link")
    expect(dashboard.figure("Rows")).to_have_text("27,591")


def test_a_place_found_by_name_is_measured_exactly(dashboard, ingested, tmp_path):
    page = dashboard.page
    layers = write_zones(tmp_path)
    zones = json.loads((tmp_path / "zones.geojson").read_text())
    # Too slight a bend to be drawn.
    zones["features"][0]["geometry"]["coordinates"][0].insert(1, [10.5, 49.9999])
    (tmp_path / "zones.geojson").write_text(json.dumps(zones))
    latitudes = (50.5, 49.99995, 49.9998)
    write_csv(tmp_path / "events.csv", (event(0, lon=10.5, lat=lat) for lat in latitudes))
    server = ingested({"source": {"files": ["events.csv"]}, "layers": layers})

    dashboard.open(server, "coverage", at="10.5,50.5,6")
    page.get_by_label("Place").fill("west")
    page.locator(".suggestions button").click()
    expect(dashboard.figure("Events in the area")).to_have_text("2")
    page.get_by_label("Buffer").fill("15")
    page.keyboard.press("Tab")
    expect(dashboard.figure("Events in the area")).to_have_text("3")
    assert in_address(page, "region") == "zone:west"
    page.reload()
    expect(dashboard.figure("Events in the area")).to_have_text("3")
    dashboard.click("Clear")
    expect(dashboard.figure("Events in the area")).to_have_count(0)


def test_floors_of_helsinki(dashboard, ingested, shared_data, tmp_path):
    file = shared_data / "features/helsinki/buildings.geojson"
    shapes = [json.dumps(each["geometry"]) for each in json.loads(file.read_text())["features"]]
    buildings = [each for each in shapely.from_geojson(shapes, on_invalid="ignore") if each]
    spots = [each.representative_point() for each in buildings if each.is_valid]
    dice = random.Random(1)
    write_csv(
        tmp_path / "indoors.csv",
        (
            {
                "ts": START_MS,
                "lon": spot.x,
                "lat": spot.y,
                "z": z,
                "rsrp": dice.randrange(-120, -70),
            }
            for spot in spots
            for z in (1, 2, 4, 7, 8, 8.5)
        ),
    )
    server = ingested(
        {
            "source": {"files": ["indoors.csv"]},
            "fields": {"height": "z"},
            "layers": {"building": {"file": file, "id": "osm_id"}},
        }
    )
    dashboard.open(server, "coverage", by="building")
    truth = one(
        server, "select count(building_id) as n, count(distinct building_id) as b from events"
    )
    expect(dashboard.figure("Events on the map")).to_have_text(f"{truth['n']:,}")
    expect(dashboard.figure("By building")).to_have_text(str(truth["b"]))

    spot = max(buildings, key=lambda each: each.is_valid * each.area).representative_point()
    at = f"{spot.x},{spot.y},18"
    here = f"building_id = (from events select any_value(building_id) where longitude = {spot.x})"
    measures = "select any_value(building_id) as id, avg(rsrp) as mean, count(*) as n from events"
    dashboard.open(server, "coverage", by="building", at=at)
    truth = one(server, f"{measures} where {here}")
    dashboard.expect_under_pointer(f"{shown(truth['mean'])}Events: {truth['n']}")
    dashboard.open(server, "coverage", by="building", at=at, floors=1)
    top = one(server, f"{measures} where {here} and height >= 6")
    dashboard.expect_under_pointer(
        f"{top['id']}, floor 2rsrp, arithmetic mean: {shown(top['mean'])}Events: {top['n']}"
    )


def test_an_event_sent_to_kafka_reaches_the_map(dashboard, stream, serve, geosluice):
    page = dashboard.page
    server = serve(stream.config, command="run")
    dashboard.open(server, "coverage", at="10.505,50.505,6")
    expect(page.get_by_text("Waiting for the first events")).to_be_visible()

    stream.kafka.produce(stream.topic, as_json([event(0, lon=10.505, lat=50.505, rsrp=-80)]))
    dashboard.expect_under_pointer("rsrp, arithmetic mean: -80Events: 1")
    stream.kafka.produce(stream.topic, as_json([event(2, lon=10.505, lat=50.505, rsrp=-90)]))
    dashboard.expect_under_pointer("rsrp, arithmetic mean: -85Events: 2")

    dashboard.click("Pipeline", "link")
    dashboard.click("Rejects", "tab")
    expect(page.get_by_text("No record has been rejected.")).to_be_visible()
    stream.kafka.produce(stream.topic, [HOSTILE.encode(), *as_json([event(3, lat=95)])])
    expect(page.locator(".rejects tbody tr")).to_have_count(2)
    for reject in stream.rejects(geosluice):
        expect(page.locator(".rejects tbody")).to_contain_text(reject["reason"])
    expect(page.locator(".rejects tbody")).to_contain_text(HOSTILE)
    expect(dashboard.figure("Rows")).to_have_text("2")
    expect(dashboard.figure("Lag")).to_have_text("0")

    server.process.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    expect(page.get_by_text("The server does not answer.")).to_be_visible()


def test_a_layer_named_grid_can_be_mapped(dashboard, ingested, tmp_path):
    write_csv(tmp_path / "events.csv", (event(serial) for serial in range(10)))
    layers = {"grid": write_zones(tmp_path)["zone"]}
    server = ingested({"source": {"files": ["events.csv"]}, "layers": layers})
    dashboard.open(server, "coverage", at="10.5,50.5,6", statistic="samples")
    expect(dashboard.figure("Squares")).to_be_visible()
    dashboard.choose("Map by", "layer:grid")
    expect(dashboard.figure("By grid")).to_have_text("2")
    dashboard.expect_under_pointer("westEvents: 5")


def test_hostile_names_stay_text(dashboard, ingested, tmp_path):
    page = dashboard.page
    layers = write_zones(tmp_path)
    zones = json.loads((tmp_path / "zones.geojson").read_text())
    zones["features"][0]["properties"] = {"code": HOSTILE, "title": f"Töölö {HOSTILE}"}
    (tmp_path / "zones.geojson").write_text(json.dumps(zones))
    layers["zone"]["name"] = "title"
    records = (event(serial, **{HOSTILE: 7}, long_id=2**62 + 1) for serial in range(10))
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(as_json(records)))
    server = ingested({"source": {"files": ["events.jsonl"]}, "layers": layers})

    dashboard.open(server, "coverage", by="zone", kpi=HOSTILE, at="10.5,50.5,6")
    dashboard.expect_under_pointer(f"Töölö {HOSTILE}{HOSTILE}, arithmetic mean: 7Events: 5")
    page.get_by_label("Place").fill("TOOLO")
    page.get_by_role("button", name="Töölö").click()
    expect(dashboard.figure("Events in the area")).to_have_text("5")
    dashboard.click("Clear")

    dashboard.click("SQL", "tab")
    editor = page.get_by_role("textbox", name="SQL")
    editor.fill("select zone_id, long_id, longitude, latitude from events where serial = 0")
    dashboard.click("Show on map")
    cells = [HOSTILE, str(2**62 + 1), "10.1", "50.1"]
    expect(page.locator(".sql td")).to_have_text(cells)
    dashboard.expect_under_pointer(f"zone_id: {HOSTILE}")
    assert list(csv.reader(io.StringIO(dashboard.download("CSV"))))[1] == [
        f"'{HOSTILE}",
        *cells[1:],
    ]
    assert (
        json.loads(dashboard.download("GeoJSON"))["features"][0]["properties"]["zone_id"] == HOSTILE
    )

    editor.fill("select zone_id::integer from events where serial = 0")
    dashboard.click("Run")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    page.locator("input[type=file]").set_input_files(tmp_path / "events.jsonl")
    expect(page.get_by_text("Cannot use events.jsonl: it is not GeoJSON.")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)


@pytest.fixture
def pictures():
    """The address of a server that answers with a picture, and the paths that it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/gif")
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(PIXEL)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def scene(number, collection, west, **properties):
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": f"scene/{number}",
        "collection": collection,
        "geometry": shapely.geometry.mapping(shapely.box(west + 0.2, 50.2, west + 0.8, 50.8)),
        "properties": {"datetime": f"2024-06-{number + 1:02}T10:00:00Z"} | properties,
        "assets": {
            "data": {"href": "https://data.example/scene.tif", "title": "The scene"},
            "trap": {"href": "javascript:alert(1)", "title": "A trap"},
        },
    }


def test_the_catalog_behind_a_token(dashboard, write_config, geosluice, serve, tmp_path, pictures):
    page = dashboard.page
    origin, _ = pictures
    tokens = {"ann": {"token": TOKENS["ann"]}, "root": {"token": TOKENS["root"], "rights": "admin"}}
    config = write_config(
        {
            "catalog": {"location": "catalog"},
            "layers": write_zones(tmp_path),
            "server": {"tokens": tokens},
        }
    )
    scenes = [scene(number, "open", 10, platform="sat-a") for number in range(27)]
    scenes += [scene(number, "closed", 11, title=f"Flood {HOSTILE}") for number in (27, 28)]
    scenes[11]["assets"]["picture"] = {"href": f"{origin}/look.png", "roles": ["thumbnail"]}
    (tmp_path / "scenes.json").write_text(json.dumps(scenes))
    geosluice("catalog", "add", config, "scenes.json")
    provider = ("agency", "--collection", "open", "--quicklooks", origin)
    geosluice("catalog", "provider", "add", config, *provider)
    geosluice("catalog", "restrict", config, "closed")
    server = serve(config)
    results, cards = page.get_by_role("region", name="Results"), page.locator(".card:visible")

    dashboard.open(server, "", at="11,50.5,5")
    for token in ("wrong", TOKENS["ann"]):
        page.get_by_label("Token").fill(token)
        dashboard.click("Sign in")
        if token == "wrong":
            expect(page.get_by_role("alert")).to_have_text("That token is not known here.")
    total = server.query("select count(*) as n from catalog", token=TOKENS["ann"])[0]["n"]
    expect(results).to_contain_text(f"{total} records")
    dashboard.click("Show more")
    expect(cards).to_have_count(len(scenes))

    page.get_by_role("region", name="Platform").get_by_role("button", name="sat-a").click()
    expect(results).to_contain_text("27 records")
    page.get_by_label("From").fill("2024-06-10")
    page.get_by_label("To", exact=True).fill("2024-06-12")
    expect(cards).to_have_count(3)
    cards.first.click()
    expect(page.locator(".record img")).to_be_visible()
    expect(page.get_by_role("link", name="The scene")).to_be_visible()
    expect(page.get_by_role("link", name="A trap")).to_have_count(0)
    expect(page.get_by_role("region", name="Similar records").locator(".card")).to_have_count(5)

    dashboard.open(server, "catalog", at="11,50.5,6")
    dashboard.draw("Draw area", [(-80, -30), (-10, -30), (-10, 30)])
    expect(results).to_contain_text("27 records")
    page.get_by_label("Place").fill("east")
    page.locator(".suggestions button").click()
    expect(cards).to_have_count(2)
    page.get_by_role("searchbox", name="Search").fill("drought")
    dashboard.click("Search")
    expect(results).to_contain_text("No record matches.")
    page.get_by_role("searchbox", name="Search").fill("floods")
    dashboard.click("Search")
    expect(cards).to_have_count(2)

    dashboard.expect_under_pointer(f"Flood {HOSTILE}")
    page.mouse.click(*dashboard.middle())
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Flood {HOSTILE}")
    page.get_by_label("Reason").fill("research")
    dashboard.click("Request access")
    expect(page.get_by_text("You have asked for access.")).to_be_visible()
    server.request("PUT", "/stac/grants/closed/ann", {"status": "granted"}, token=TOKENS["root"])
    page.reload()
    expect(page.get_by_role("link", name="The scene")).to_be_visible()
    assert TOKENS["ann"] not in page.url


def test_an_asset_is_a_picture_by_key(
    dashboard, write_config, geosluice, serve, tmp_path, pictures
):
    origin, _ = pictures
    config = write_config({"catalog": {"location": "catalog"}})
    scenes = [
        scene(number, "open", 10) | {"assets": {key: {"href": f"{origin}/{key}.gif"}}}
        for number, key in enumerate(["thumbnail", "overview"])
    ]
    (tmp_path / "scenes.json").write_text(json.dumps(scenes))
    geosluice("catalog", "add", config, "scenes.json")
    provider = ("agency", "--collection", "open", "--quicklooks", origin)
    geosluice("catalog", "provider", "add", config, *provider)
    dashboard.open(serve(config), "catalog")
    expect(dashboard.page.locator(".card img")).to_have_count(2)


def test_tiles_come_from_the_configured_server(dashboard, write_config, serve, pictures):
    origin, asked = pictures
    tiles = {"url": origin + "/{z}/{x}/{y}.png", "credit": HOSTILE}
    server = serve(write_config({"catalog": {"location": "catalog"}, "server": {"tiles": tiles}}))
    dashboard.origins.append(origin)
    dashboard.open(server, "catalog")
    expect(dashboard.page.locator(".credit")).to_have_text(HOSTILE)
    server.process.wait_until(lambda: any(re.fullmatch(r"(/\d+){3}.png", path) for path in asked))
