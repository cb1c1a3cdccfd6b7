"""The page in a real browser. What it shows is checked against SQL."""

import csv
import io
import json
import random

import shapely
from playwright.sync_api import expect
from support.dashboard import HOSTILE, shown
from support.events import START_MS, as_json, event, write_csv, write_zones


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
    cells = server.one("select count(distinct cell_id) as n from events")["n"]
    expect(dashboard.figure("Cells")).to_have_text(str(cells))

    dashboard.draw("Polygon", [(-90, -60), (60, -60), (60, 40), (-90, 40)])
    drawn = shapely.from_geojson(dashboard.in_address("area"))
    dashboard.expect_selection(server, "RSRP", f"in_polygon_list('{drawn.wkt}', 'OR')")
    dashboard.draw("Road", [(-100, 0), (100, 10)])
    page.get_by_label("Buffer").fill("750")
    page.keyboard.press("Tab")
    drawn = shapely.from_geojson(dashboard.in_address("area"))
    dashboard.expect_selection(server, "RSRP", f"in_polyline_list('{drawn.wkt}', 750)")
    page.reload()
    dashboard.expect_selection(server, "RSRP", f"in_polyline_list('{drawn.wkt}', 750)")
    expect(dashboard.figure("Cells")).to_have_text(str(cells))

    road = (shared_data / "features/ireland/cork_ring_road.geojson").read_text()
    dashboard.drop(road)
    lines = ", ".join(line.wkt for line in shapely.from_geojson(road).geoms)
    dashboard.expect_selection(server, "RSRP", f"in_polyline_list('{lines}', 750)")

    december = {"from": "2019-12-14T00:00Z", "to": "2019-12-17T00:00Z"}
    dashboard.open(
        server, "coverage", by="area", statistic="power_mean", at="-8.43,51.885,11", **december
    )
    truth = server.one(
        """select area_name, count(*) as n, 10 * log10(avg(10 ^ (RSRP / 10))) as mean
           from events join area on area.id = area_id
           where ST_Contains(polygon, 'POINT (-8.43 51.885)')
             and event_time >= '{from}'::timestamp and event_time < '{to}'::timestamp
           group by 1""".format_map({key: value[:10] for key, value in december.items()}),
    )
    dashboard.expect_under_pointer(
        f"{truth['area_name']}RSRP, power mean: {shown(truth['mean'])}Values: {truth['n']:,}"
    )

    chart = page.locator(".chart .u-over")
    chart.hover(position={"x": 1, "y": 20})
    expect(page.locator(".u-legend")).to_contain_text("2019-12-14")
    chart.drag_to(chart, source_position={"x": 1, "y": 20}, target_position={"x": 150, "y": 20})
    assert dashboard.in_address("to") < december["to"]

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
    expect(dashboard.figure("Events in the selection")).to_have_text("2")
    page.get_by_label("Buffer").fill("15")
    page.keyboard.press("Tab")
    expect(dashboard.figure("Events in the selection")).to_have_text("3")
    assert dashboard.in_address("region") == "zone:west"
    page.reload()
    expect(dashboard.figure("Events in the selection")).to_have_text("3")
    dashboard.click("Clear")
    expect(dashboard.figure("Events in the selection")).to_have_count(0)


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
    truth = server.one(
        "select count(building_id) as n, count(distinct building_id) as b from events"
    )
    expect(dashboard.figure("Events on the map")).to_have_text(f"{truth['n']:,}")
    expect(dashboard.figure("By building")).to_have_text(str(truth["b"]))

    spot = max(buildings, key=lambda each: each.is_valid * each.area).representative_point()
    at = f"{spot.x},{spot.y},18"
    here = f"building_id = (from events select any_value(building_id) where longitude = {spot.x})"
    measures = "select any_value(building_id) as id, avg(rsrp) as mean, count(*) as n from events"
    dashboard.open(server, "coverage", by="building", at=at)
    truth = server.one(f"{measures} where {here}")
    dashboard.expect_under_pointer(
        f"{shown(truth['mean'])}Values: {truth['n']:,}Events: {truth['n']}"
    )
    dashboard.open(server, "coverage", by="building", at=at, floors=1)
    top = server.one(f"{measures} where {here} and height >= 6")
    dashboard.expect_under_pointer(
        f"{top['id']}, floor 2rsrp, arithmetic mean: {shown(top['mean'])}Values: {top['n']}"
    )


def test_an_event_sent_to_kafka_reaches_the_map(dashboard, stream, serve, geosluice):
    page = dashboard.page
    server = serve(stream.config, command="run")
    dashboard.open(server, "coverage", at="10.505,50.505,6")
    expect(page.get_by_text("Waiting for the first events")).to_be_visible()

    stream.kafka.produce(stream.topic, as_json([event(0, lon=10.505, lat=50.505, rsrp=-80)]))
    dashboard.expect_under_pointer("rsrp, arithmetic mean: -80Values: 1")
    stream.kafka.produce(stream.topic, as_json([event(2, lon=10.505, lat=50.505, rsrp=-90)]))
    dashboard.expect_under_pointer("rsrp, arithmetic mean: -85Values: 2")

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
    expect(dashboard.health).to_have_text("No contact")
    expect(page.get_by_role("alert").first).to_have_text("The server does not answer.")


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
    dashboard.expect_under_pointer(f"Töölö {HOSTILE}{HOSTILE}, arithmetic mean: 7Values: 5")
    page.get_by_label("Place").fill("TOOLO")
    page.get_by_role("button", name="Töölö").click()
    expect(dashboard.figure("Events in the selection")).to_have_text("5")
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
