"""The dashboard's Catalog view in a real browser."""

import json
import math
import re
import threading

import pytest
import shapely
from playwright.sync_api import expect
from shapely.affinity import translate
from support.dashboard import HOSTILE, PHONE, TOKENS
from support.events import write_zones
from support.publisher import Publisher
from support.scenes import box, instant, scene

PIXEL = b"GIF89a\1\0\1\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
USERS = {"ann": {"token": TOKENS["ann"]}, "root": {"token": TOKENS["root"], "rights": "admin"}}
CLOUD = "eo:cloud_cover"


def results_of(dashboard):
    return dashboard.page.get_by_role("region", name="Results")


def expect_listed(dashboard, titles):
    expect(results_of(dashboard).locator(".card strong")).to_have_text(titles)


def expect_open(dashboard, title):
    expect(dashboard.page.get_by_role("heading", level=1)).to_have_text(title)


def open_record(dashboard, server, name):
    dashboard.open(server, "catalog", record=json.dumps(["optical", name]))
    expect_open(dashboard, name)


def await_camera(dashboard):
    """The map's longitude, latitude and zoom, once it has moved to what the address names."""
    dashboard.page.wait_for_url(re.compile("[?&]at="))
    return [float(part) for part in dashboard.in_address("at").split(",")[:3]]


def expect_no_overflow(dashboard):
    assert dashboard.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_scenes_are_found_by_date_cloud_and_property(dashboard, make_catalog, serve):
    page = dashboard.page
    catalog = make_catalog()
    rows = [
        ("january", "2024-01-31T23:59:59Z", "sentinel-2a", 1, 47),
        ("first", "2024-02-01T00:00:00Z", "sentinel-2a", 9.6, "47"),
        ("overcast", "2024-02-10T00:00:00Z", "sentinel-2b", 10, 48),
        ("landsat", "2024-02-15T00:00:00Z", "landsat-8", 2, 47),
        ("last", "2024-02-29T23:59:59Z", "sentinel-2b", 9.96, 49),
        ("march", "2024-03-01T00:00:00Z", "sentinel-2a", 3, 50),
    ]
    catalog.add(
        scene(name, datetime=time, platform=platform, path=path, **{CLOUD: cloud})
        for name, time, platform, cloud, path in rows
    )
    server = serve(catalog.config)
    dashboard.open(server, "catalog", dock="By month")
    everything = [row[0] for row in reversed(rows)]
    expect_listed(dashboard, everything)

    chart = page.locator(".chart .u-over:visible")
    middle = chart.bounding_box()["width"] / 2
    chart.drag_to(
        chart,
        source_position={"x": middle - 5, "y": 20},
        target_position={"x": middle + 5, "y": 20},
    )
    expect_listed(dashboard, ["last", "landsat", "overcast", "first"])
    assert [dashboard.in_address(end) for end in ("from", "to")] == ["2024-02-01", "2024-02-29"]
    page.go_back()
    expect_listed(dashboard, everything)

    steps = page.evaluate("navigation.currentEntry.index")
    page.get_by_role("searchbox", name="Search").fill("Sentinel")
    page.keyboard.press("Enter")
    for label, keys in [("From", "02012024"), ("To", "03012024"), ("Cloud cover under, %", "10")]:
        field = page.get_by_label(label, exact=True)
        field.press_sequentially(keys)
        expect(field).to_be_focused()
        field.press("Enter")
    expect_listed(dashboard, ["march", "last", "first"])
    assert page.evaluate("navigation.currentEntry.index") == steps + 4
    expect(results_of(dashboard).locator("small")).to_contain_text(["3% ", "9.9% ", "9.6% "])
    dashboard.choose("Order", "Least cloud first")
    expect_listed(dashboard, ["march", "first", "last"])

    dashboard.open(server, "catalog", sort="id")
    page.get_by_text("Filter by a property").click()
    for name, comparison, value, found in [
        ("path", "is", "47", ["first", "january", "landsat"]),
        ("datetime", "is at least", "2024-02-01T00:00", ["first", "landsat"]),
        ("platform", "contains", "SAT-", ["landsat"]),
        (CLOUD, "is over", "2.5", []),
    ]:
        page.get_by_label("Property", exact=True).fill(name)
        dashboard.choose("Comparison", comparison)
        page.get_by_label("Value").fill(value)
        dashboard.click("Add filter")
        expect_listed(dashboard, found)
    expect(results_of(dashboard)).to_contain_text("No record matches.")
    page.get_by_role("button", name="platform contains SAT-").click()
    expect_listed(dashboard, ["first"])

    nonsense = {"from": "2024-02-31", "to": "x", "cloud": "x", "at": "x"}
    for junk in (
        '["..", ".."]',
        "{",
        '[["a", "b"], null]',
        '{"type": "Polygon"}',
        '["\\ud800", "a"]',
    ):
        shapes = dict.fromkeys(("area", "place", "record", "filters"), junk)
        dashboard.open(server, "catalog", **nonsense, **shapes)
        expect_listed(dashboard, everything)
        expect(page.get_by_role("alert")).to_have_count(0)
    for link, complaint in [
        ({"from": "2024-03-01", "to": "2024-02-01"}, "“From” is after"),
        ({"place": '{"layer": "nowhere", "id": 1}'}, "The search failed."),
    ]:
        dashboard.open(server, "catalog", **link)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
        dashboard.click("Clear the search")
        expect_listed(dashboard, everything)


def test_the_map_finds_what_is_pointed_at_or_drawn(dashboard, make_catalog, serve, tmp_path):
    page = dashboard.page
    islands = {"type": "Feature", "geometry": box(176, -3, -177, 3), "properties": {"id": "isles"}}
    (tmp_path / "isles.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [islands]})
    )
    catalog = make_catalog(layers={"isle": {"file": "isles.geojson", "id": "id"}})
    # The box round this swath is larger than the tile, and the swath itself is smaller.
    swath = shapely.LineString([(-30, 20), (60, 80)]).buffer(0.5, cap_style="flat")
    areas = {f"at {x}": (x, -1, x + 2, 1) for x in range(-165, 180, 30)} | {
        "across": (179, -1, -179, 1),
        "pole": (40, -90, 50, -88),
        "scene": (14.8, 49.9, 15.2, 50.1),
        "swath": shapely.geometry.mapping(swath),
        "tile": (5, 40, 25, 60),
        "globe": (-180, -90, 180, 90),
    }
    records = [
        scene(name, area=area, datetime=instant(days=day))
        for day, (name, area) in enumerate(areas.items())
    ]
    catalog.add(records)
    server = serve(catalog.config)

    dashboard.open(server, "catalog", at="15,50,4")
    for name, right, down in [("globe", 260, 0), ("tile", 100, 60), ("swath", 12, -12)]:
        dashboard.expect_under_pointer(f"{name}2024", right, down)
    dashboard.expect_under_pointer("scene2024")
    page.mouse.click(*dashboard.middle())
    expect_open(dashboard, "scene")
    dashboard.click("‹ Back to the results")
    assert await_camera(dashboard) == [15, 50, 4]

    pixels_per_degree = 512 / 360

    def pixels_down(latitude):
        return -math.degrees(math.asinh(math.tan(math.radians(latitude)))) * pixels_per_degree

    for centre, west, east in [(0, -130, 110), (270, 150, 390), (-180, -330, -210)]:
        dashboard.open(server, "catalog", at=f"{centre},0,0")
        expect(results_of(dashboard)).to_contain_text(f"{len(records)} records")
        corners = [(west, -10), (east, -10), (east, 10), (west, 10)]
        dashboard.draw(
            "Draw area", [((x - centre) * pixels_per_degree, pixels_down(y)) for x, y in corners]
        )
        copies = [translate(shapely.Polygon(corners), turn) for turn in (-360, 0, 360)]
        touching = [
            record["id"]
            for record in reversed(records)
            if shapely.intersects(shapely.geometry.shape(record["geometry"]), copies).any()
        ]
        assert 3 < len(touching) < len(records)
        expect_listed(dashboard, touching)

    page.get_by_label("Place").fill("isles")
    page.locator(".suggestions button").click()
    expect_listed(dashboard, ["globe", "across"])
    longitude, _, zoom = await_camera(dashboard)
    assert longitude % 360 == pytest.approx(179.5) and zoom > 4

    open_record(dashboard, server, "across")
    expect(page.get_by_text("1°S to 1°N, 179°E to 179°W")).to_be_visible()
    dashboard.expect_under_pointer("across2024", 10)
    open_record(dashboard, server, "globe")
    expect(page.get_by_text("90°S to 90°N, 180°W to 180°E")).to_be_visible()
    open_record(dashboard, server, "pole")
    expect(page.get_by_text("a dot there stands for the footprint")).to_be_visible()
    dashboard.open(server, "catalog", at="45,-84,4")
    dashboard.expect_under_pointer("pole2024")


def test_the_list_keeps_its_place_through_errors_and_changes(dashboard, make_catalog, serve):
    page = dashboard.page
    catalog = make_catalog()
    server = serve(catalog.config)
    dashboard.open(server, "catalog")
    expect(results_of(dashboard)).to_contain_text("The catalog is empty.")

    def add(days, **properties):
        records = [scene(f"day {n}", datetime=instant(days=n), **properties) for n in days]
        server.post("/api/records", records)

    def newest(first, count):
        return [f"day {n}" for n in range(first, first - count, -1)]

    add(range(90))
    expect_listed(dashboard, newest(89, 25))
    for status in (400, 503):
        page.route("**/stac/search", lambda route, _, status=status: route.fulfill(status=status))
        dashboard.click("Show more")
        expect(page.get_by_role("alert")).to_contain_text(f"HTTP {status}")
        expect_listed(dashboard, newest(89, 25))
        page.unroute("**/stac/search")
    expect_listed(dashboard, newest(89, 50))
    expect(page.get_by_role("alert")).to_have_count(0)

    card = results_of(dashboard).locator(".card", has_text="day 42")
    card.scroll_into_view_if_needed()
    place = pytest.approx(card.bounding_box()["y"], abs=1)
    add(range(90, 115))
    expect_listed(dashboard, newest(114, 75))
    expect(results_of(dashboard)).to_contain_text("115 records")
    assert card.bounding_box()["y"] == place

    card.click()
    expect_open(dashboard, "day 42")
    add([42, 115], description="Processed again")
    expect(page.get_by_text("Processed again")).to_be_visible()
    expect(page.locator(".card", has_text="day 115")).to_be_attached()
    dashboard.click("Pipeline", "link")
    page.go_back()
    page.go_back()
    assert card.bounding_box()["y"] == place

    card.click()
    expect_open(dashboard, "day 42")
    server.request("DELETE", "/api/records/optical/day%2042", status=204)
    expect(page.get_by_role("alert")).to_contain_text("It may have been deleted.")
    page.get_by_role("region", name="Collection").get_by_role("button").click()
    expect(page.get_by_role("searchbox", name="Search")).to_be_in_viewport()

    server.process.stop()
    expect(page.get_by_text("What you see may be out of date.")).to_be_visible()


DESCRIPTION = f"""## Bands
**Red** &amp; `nir`, in [the manual](https://data.example/manual) and [a trap](javascript:alert(1)).

- ![a chart](https://data.example/chart.png)

{HOSTILE}
"""


def test_a_record_on_a_phone_while_its_picture_hangs(dashboard, make_catalog, geosluice, serve):
    page = dashboard.page
    page.set_viewport_size(PHONE)
    page.add_init_script("delete Navigator.prototype.clipboard")
    unfinished, counts, asked = set(), [], set()

    def note_start(request):
        if request.url.endswith("/quicklook"):
            asked.add(request.url)
            unfinished.add(request)
            counts.append(len(unfinished))

    page.on("request", note_start)
    for event in ("requestfinished", "requestfailed"):
        page.on(event, lambda request: unfinished.discard(request))

    addresses = ["s3://vault/a  b.tif", "hdfs://prod/a.tif", "../a.tif", "javascript:alert(1)"]
    released = threading.Event()
    with Publisher() as host:
        host.pages["/look"] = lambda _: released.wait(60) and PIXEL
        assets = {"thumbnail": {"href": f"{host.url}/look"}}
        assets |= {f"file {i}": {"href": href} for i, href in enumerate(addresses)}
        catalog = make_catalog()
        catalog.add(
            scene(f"day {n}", area=None, datetime=instant(days=n), description=DESCRIPTION)
            | {"assets": assets}
            for n in range(25)
        )
        provider = ("agency", "--collection", "optical", "--quicklooks", host.url)
        geosluice("catalog", "provider", "add", catalog.config, *provider)
        dashboard.open(serve(catalog.config), "catalog")
        card = results_of(dashboard).locator(".card", has_text="day 20")
        expect(card).to_contain_text("no footprint")
        expect_no_overflow(dashboard)
        with page.expect_response(lambda response: response.status == 503):
            card.click()
        expect_open(dashboard, "day 20")
        record = page.locator(".record")
        expect(record).to_contain_text("The record has no footprint")
        expect(record).to_contain_text("Waiting for the quick-look")
        released.set()
        record.locator(".look").scroll_into_view_if_needed()
        expect(record.get_by_role("img", name="Quick-look")).to_be_visible()
    assert max(counts) <= 3
    assert len(asked) < 15

    text = record.locator(".markdown")
    expect(text.get_by_role("heading")).to_have_text("Bands")
    expect(text.locator("strong")).to_have_text("Red")
    expect(text).to_contain_text("Red & nir, in the manual and a trap.")
    expect(text).to_contain_text(HOSTILE)
    expect(text.get_by_role("link")).to_have_text(["the manual", "a chart"])
    expect(text.locator("img")).to_have_count(0)

    files = page.get_by_role("region", name="Files")
    expect(files.get_by_role("link")).to_have_text(["thumbnail"])
    expect(files.locator("code")).to_have_text(addresses)
    assert json.loads(dashboard.download("STAC Item"))["id"] == "day 20"
    files.get_by_role("button", name="Copy").first.click()
    expect_no_overflow(dashboard)
    dashboard.click("‹ Back to the results")
    words = page.get_by_role("searchbox", name="Search")
    words.press("Control+V")
    expect(words).to_have_value(addresses[0])


def test_an_administrator_decides_and_inspects(dashboard, make_catalog, geosluice, serve, tmp_path):
    page = dashboard.page
    page.set_viewport_size(PHONE)
    catalog = make_catalog(server={"tokens": USERS})
    catalog.add([scene("secret", "a/b")])
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "broken.json").write_text("{")
    provider = ("agency", "--collection", "open-*", "--folder", "drop")
    geosluice("catalog", "provider", "add", catalog.config, *provider)
    catalog("restrict", "a/b")
    server = serve(catalog.config)
    server.post("/stac/grants", {"collection": "a/b", "reason": HOSTILE}, token=TOKENS["ann"])
    server.post("/api/records", b"<what/>", token=TOKENS["root"], status=422)

    def ann_sees_files():
        item = server.get("/stac/collections/a%2Fb/items/secret", token=TOKENS["ann"]).json()
        return bool(item.get("assets"))

    dashboard.open(server, "catalog")
    page.get_by_label("Token").fill(TOKENS["root"])
    dashboard.click("Sign in")
    page.get_by_role("button", name=re.compile("Administration.*1 request")).click()
    request = page.get_by_role("article", name="ann for a/b")
    expect(request).to_contain_text(HOSTILE)
    for button, status in [("Deny", "Denied"), ("Grant", "Granted"), ("Withdraw", "Denied")]:
        dashboard.click(button)
        expect(request).to_contain_text(status)
        assert ann_sees_files() == (status == "Granted")

    restrictions = page.get_by_role("region", name="Restrictions")
    dashboard.click("Lift the restriction")
    expect(restrictions).to_contain_text("No collection is restricted.")
    assert ann_sees_files()
    page.get_by_label("Collection to restrict").fill("unheard-of")
    dashboard.click("Restrict")
    expect(restrictions.get_by_role("alert")).to_contain_text("unheard-of")
    page.get_by_label("Collection to restrict").fill("a/b")
    dashboard.click("Restrict")
    expect(restrictions.get_by_role("article")).to_contain_text("a/b")
    assert not ann_sees_files()

    agency = page.get_by_role("article", name="agency", exact=True)
    expect(agency).to_contain_text(re.compile("The last pull finished.*Collections: open-"))
    rejects = page.get_by_role("region", name="Rejects").get_by_role("article")
    expect(rejects).to_have_count(2)
    dashboard.click("1 reject")
    expect(rejects).to_have_text([re.compile("broken.json.*malformed JSON")])
    assert dashboard.download("Download") == "{"
    expect_no_overflow(dashboard)


@pytest.fixture
def pictures():
    """A server that has a picture at each path that a test gives it."""
    with Publisher() as host:
        yield host


def numbered(number, collection, west, **properties):
    area, time = (west + 0.2, 50.2, west + 0.8, 50.8), f"2024-06-{number + 1:02}T10:00:00Z"
    assets = {
        "data": {"href": "https://data.example/scene.tif", "title": "The scene"},
        "trap": {"href": "javascript:alert(1)", "title": "A trap"},
    }
    return scene(f"scene/{number}", collection, area, datetime=time, **properties) | {
        "assets": assets
    }


def test_the_catalog_behind_a_token(dashboard, write_config, geosluice, serve, tmp_path, pictures):
    page = dashboard.page
    origin, pictures.pages = pictures.url, {"/look.png": PIXEL}
    config = write_config(
        {
            "catalog": {"location": "catalog"},
            "layers": write_zones(tmp_path),
            "server": {"tokens": USERS},
        }
    )
    scenes = [numbered(number, "open", 10, platform="sat-a") for number in range(27)]
    scenes += [numbered(number, "closed", 11, title=f"Flood {HOSTILE}") for number in (27, 28)]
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
    expect(page.get_by_text("Administration")).to_have_count(0)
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
    origin, pictures.pages = pictures.url, {"/thumbnail.gif": PIXEL, "/overview.gif": PIXEL}
    config = write_config({"catalog": {"location": "catalog"}})
    scenes = [
        numbered(number, "open", 10) | {"assets": {key: {"href": f"{origin}/{key}.gif"}}}
        for number, key in enumerate(["thumbnail", "overview"])
    ]
    (tmp_path / "scenes.json").write_text(json.dumps(scenes))
    geosluice("catalog", "add", config, "scenes.json")
    provider = ("agency", "--collection", "open", "--quicklooks", origin)
    geosluice("catalog", "provider", "add", config, *provider)
    dashboard.open(serve(config), "catalog")
    results_of(dashboard).locator(".card").last.scroll_into_view_if_needed()
    expect(dashboard.page.locator(".card img")).to_have_count(2)


def test_tiles_come_from_the_configured_server(pictures, dashboard, write_config, serve):
    """`pictures` comes first so that it outlasts the page, which would log each tile it lost."""
    origin, tile = pictures.url, (200, {"Access-Control-Allow-Origin": "*"}, PIXEL)
    pictures.pages = {
        f"/{z}/{x}/{y}.png": tile for z in range(4) for x in range(8) for y in range(8)
    }
    tiles = {"url": origin + "/{z}/{x}/{y}.png", "credit": HOSTILE}
    server = serve(write_config({"catalog": {"location": "catalog"}, "server": {"tiles": tiles}}))
    dashboard.origins.append(origin)
    dashboard.open(server, "catalog")
    expect(dashboard.page.locator(".credit")).to_have_text(HOSTILE)
    server.process.wait_until(
        lambda: any(each.path in pictures.pages for each in pictures.requests)
    )
