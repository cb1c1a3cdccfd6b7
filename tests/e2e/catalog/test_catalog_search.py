"""What searches find, and in which order."""

import json
import random
from collections import Counter
from datetime import datetime
from functools import cache

import shapely
from shapely.geometry import shape
from support.scenes import box, ids, instant, on_both_backends, scene, walk

pytestmark = on_both_backends

WORDS = ["amber", "birch", "cobalt", "delta", "ember", "fjord", "洪水", "степь"]
HOT_SPOTS = [(0, 0), (180, 65), (116, 40), (-64, -32), (16, 88)]
DAY_S = 86400


def random_area(rng):
    lon, lat = rng.choice(HOT_SPOTS)
    size = rng.choice([0.01, 0.25, 1, 4, 20, 150])
    # On a lattice, so that borders often meet each other and those of the cells.
    west = lon + size * rng.randint(-4, 3) / 2
    south = min(max(lat + size * rng.randint(-4, 3) / 2, -90), 89.5)
    west, east = ((x + 180) % 360 - 180 for x in (west, west + size))
    return west, south, 180 if east == -180 else east, min(south + size, 90)


def random_shape(rng):
    west, south, east, north = area = random_area(rng)
    kind = rng.choice(["box", "box", "Point", "LineString", "Polygon"])
    if kind == "box" or west > east:
        return box(*area)
    corners = [[west, south], [east, north], [west, north], [west, south]]
    coordinates = {"Point": corners[0], "LineString": corners[:2], "Polygon": [corners]}
    return {"type": kind, "coordinates": coordinates[kind]}


def random_second(rng):
    return rng.randrange(60) * DAY_S + rng.choice([0, 0, 0, 59, 130, rng.randrange(DAY_S)])


def random_scene(rng, number):
    start = random_second(rng)
    length = rng.choice([0, 0, 0, 50, 300, DAY_S, 20 * DAY_S, 4000 * DAY_S])
    times = {"datetime": instant(seconds=start + rng.choice([0, length // 2, length]))}
    if length:
        times |= {"start_datetime": instant(seconds=start)}
        times |= {"end_datetime": instant(seconds=start + length)}
        times["datetime"] = rng.choice([None, times["datetime"]])
    clouds = {"eo:cloud_cover": rng.randrange(20) / 2} if rng.random() < 0.8 else {}
    return scene(
        f"n{number}",
        ["optical", "radar", "relief"][number % 3],
        random_shape(rng) if rng.random() < 0.95 else None,
        title=" ".join(rng.sample(WORDS, 2)),
        description=" ".join(rng.sample(WORDS, 3)),
        platform=rng.choice(["sat-1", "sat-2"]),
        **times | clouds,
    )


def times_of(item):
    properties = item["properties"]
    own = properties["datetime"] or properties["start_datetime"]
    texts = properties.get("start_datetime", own), own, properties.get("end_datetime", own)
    return [datetime.fromisoformat(text) for text in texts]


def random_text(rng):
    """A query, and the rank that it gives a title and a whole text; None for no match."""
    a, b, c = rng.sample(WORDS, 3)
    query, strict, loose = rng.choice(
        [
            (a, lambda t, _: a in t, None),
            (f"{a} {b}", lambda t, _: a in t and b in t, None),
            (f'"{a} {b}"', lambda t, _: f"{a} {b}" in t, None),
            (f"{a} -{b}", lambda t, whole: a in t and b not in whole, None),
            (f"-{b}", lambda _, whole: b not in whole, None),
            (f"{a},{b}", lambda t, _: a in t and b in t, lambda t, _: a in t or b in t),
            (
                f"{c} AND ({a} OR {b})",
                lambda t, _: c in t and a in t and b in t,
                lambda t, _: c in t and (a in t or b in t),
            ),
        ]
    )

    def rank(title, whole):
        met = [test(text, whole) for test in (strict, loose or strict) for text in (title, whole)]
        return met.index(True) if any(met) else None

    return query, rank


def random_filter(rng):
    level, moment = rng.randrange(10), instant(seconds=random_second(rng))
    then = datetime.fromisoformat(moment)

    def clouds(item):
        return item["properties"].get("eo:cloud_cover", float("nan"))

    return rng.choice(
        [
            (f"eo:cloud_cover < {level}", lambda i: clouds(i) < level),
            (
                f"NOT (eo:cloud_cover BETWEEN 2 AND {level})",
                lambda i: clouds(i) < 2 or clouds(i) > level,
            ),
            (
                "eo:cloud_cover IS NULL or id like 'n1_'",
                lambda i: (
                    "eo:cloud_cover" not in i["properties"]
                    or (i["id"][:2] == "n1" and len(i["id"]) == 3)
                ),
            ),
            (
                f"datetime >= TIMESTAMP('{moment}') AND platform = 'sat-1'",
                lambda i: times_of(i)[1] >= then and i["properties"]["platform"] == "sat-1",
            ),
            (
                f"datetime < TIMESTAMP('{moment}') OR collection IN ('radar')",
                lambda i: times_of(i)[1] < then or i["collection"] == "radar",
            ),
            (
                {"op": "<=", "args": [{"property": "datetime"}, {"timestamp": moment}]},
                lambda i: times_of(i)[1] <= then,
            ),
            ("CASEI(platform) = CASEI('SAT-2')", lambda i: i["properties"]["platform"] == "sat-2"),
        ]
    )


def random_search(rng, footprint_of):
    """The parameters, the tests that a match passes, and its place in the order."""
    search, tests, rank = {"limit": rng.choice([15, 100, 1000])}, [], lambda *_: 0
    if rng.random() < 0.75:
        area, geometry = random_area(rng), random_shape(rng)
        wkt = shape(geometry).wkt
        search |= rng.choice(
            [{"bbox": area}, {"intersects": geometry}, {"filter": f"S_INTERSECTS(geometry, {wkt})"}]
        )
        place = shape(box(*area) if "bbox" in search else geometry)
        place = shapely.from_wkt(wkt) if "filter" in search else place
        tests.append(lambda i: shapely.intersects(place, footprint_of(i["id"])))
    if rng.random() < 0.6:
        first, last = (instant(seconds=s) for s in sorted([random_second(rng), random_second(rng)]))
        first, last = rng.choice([(first, last), (first, first), ("..", last), (first, "..")])
        search["datetime"] = first if first == last else f"{first}/{last}"
        tests.append(lambda i: first == ".." or times_of(i)[2] >= datetime.fromisoformat(first))
        tests.append(lambda i: last == ".." or times_of(i)[0] <= datetime.fromisoformat(last))
    if rng.random() < 0.3:
        search["collections"] = ["optical", "relief"]
        tests.append(lambda i: i["collection"] != "radar")
    if "filter" not in search and rng.random() < 0.4:
        search["filter"], test = random_filter(rng)
        tests.append(test)
    if rng.random() < 0.6:
        search["q"], rank = random_text(rng)

    def rank_of(item):
        title = item["properties"]["title"]
        return rank(title, f"{title}. {item['properties']['description']}")

    tests.append(lambda i: rank_of(i) is not None)
    sortby, order = rng.choice(
        [(None, lambda i: (rank_of(i), -times_of(i)[1].timestamp()))] * 3
        + [
            ([{"field": "properties.datetime", "direction": "asc"}], lambda i: times_of(i)[1]),
            (
                [{"field": "eo:cloud_cover", "direction": "desc"}, {"field": "platform"}],
                lambda i: (-i["properties"].get("eo:cloud_cover", -1), i["properties"]["platform"]),
            ),
        ]
    )
    return search | {"sortby": sortby, "fields": {"include": ["id"]}}, tests, order


def test_random_searches_equal_brute_force(make_catalog, serve):
    rng, catalog = random.Random(6), make_catalog()
    revisions = [random_scene(rng, n) for n in [*range(900), *rng.choices(range(900), k=200)]]
    for part in (revisions[:500], revisions[500:1000], revisions[1000:]):
        catalog.add(part)
    items = {item["id"]: item for item in revisions}
    catalog("delete", "optical", *(items.pop(f"n{n}")["id"] for n in range(0, 150, 3)))
    footprint_of = cache(lambda name: items[name]["geometry"] and shape(items[name]["geometry"]))

    server, found_any = serve(catalog.config), 0
    for _ in range(300):
        search, tests, order = random_search(rng, footprint_of)
        expected = [item for item in items.values() if all(test(item) for test in tests)]
        found = ids(walk(server, search))
        expected.sort(key=lambda i: (order(i), -times_of(i)[1].timestamp(), i["id"]))
        assert found == ids(expected), search
        counts = server.post("/stac/counts", search).json()
        assert counts["month"] == Counter(f"{times_of(item)[1]:%Y-%m}" for item in expected), search
        found_any += bool(found)
    assert found_any > 180

    counts = server.get("/stac/counts").json()
    assert counts["source"] == {"local": len(items)}
    assert counts["collection"] == Counter(item["collection"] for item in items.values())
    assert counts["platform"] == Counter(item["properties"]["platform"] for item in items.values())
    catalog("check")


def test_words_are_found_in_any_form(make_catalog, serve):
    catalog = make_catalog()
    titles = {
        "zh": "长江中游洪水监测",
        "zh-apart": "洪湖水位",
        "ru": "Наводнения на реке Амур, ёлки",
        "en": "FLOODING near Orléans (Sentinel-2)",
    }
    catalog.add(scene(name, title=title) for name, title in titles.items())
    server = serve(catalog.config)
    for query, expected in {
        "洪水": ["zh"],
        "长江 监测": ["zh"],
        "洪": ["zh", "zh-apart"],
        "наводнение амура": ["ru"],
        "ЕЛКА": ["ru"],
        "floods orleans": ["en"],
        "ｓｅｎｔｉｎｅｌ-2": ["en"],
        "sentinel-1": [],
        "near) OR (\"'": ["en"],
    }.items():
        assert sorted(ids(walk(server, {"q": query}))) == expected, query


def test_a_name_is_found_however_its_letters_and_digits_are_joined(make_catalog, serve):
    catalog = make_catalog()
    platforms = ["Sentinel-1", "sentinel-1a", "SENTINEL-1B", "Sentinel-2", "Sentinel-10"]
    catalog.add(
        [scene(f"p{n}", platform=platform) for n, platform in enumerate(platforms)]
        + [scene("grd", "sentinel1-grd"), scene("Landsat-10"), scene("LANDSAT_1_scene")]
    )
    server = serve(catalog.config)
    for query, expected in {
        "Sentinel-1": ["grd", "p0", "p1", "p2"],
        "sentinel1": ["grd", "p0", "p1", "p2"],
        "Sentinel-1B": ["p2"],
        "sentinel -sentinel1": ["p3", "p4"],
        "Landsat-1": ["LANDSAT_1_scene"],
        "landsat10": ["Landsat-10"],
    }.items():
        assert sorted(ids(walk(server, {"q": query}))) == expected, query


def test_a_record_is_found_by_any_start_of_its_id(make_catalog, serve):
    catalog = make_catalog()
    names = [
        "MOD11A1.A2022041.h19v02.061",
        "MOD10A1.A2022040.h11v05.061",
        "S2A_MSIL2A_20230821T221941_N0509_R029_T01KAB",
        "S2A_MSIL2A_20230625T234621_N0509_R073_T01WCS",
        "S2A_MSIL1C_20230821T221941_N0509_R029_T01KAB",
        "Ресурс_П1_съёмка_0042",
    ]
    catalog.add(scene(name) for name in names)
    server = serve(catalog.config)
    for name in names:
        for start in (name[:size] for size in range(len("MOD11"), len(name) + 1)):
            expected = sorted(other for other in names if other.startswith(start))
            if start != "Ресур":
                assert ids(walk(server, {"q": start, "bbox": [10, 40, 11, 41]})) == expected, start
    for query in ["Ресур", "MOD1", '"S2A_MSI"', "MSIL2A_2023", "S2A_MSI -s2a-ms"]:
        assert ids(walk(server, {"q": query})) == [], query


def test_the_samples_are_found_by_mission_and_by_the_start_of_an_id(make_catalog, shared_data):
    catalog = make_catalog()
    catalog("add", *(path for path in (shared_data / "catalog").rglob("*") if path.is_file()))
    names = ids(catalog.search())
    for query, start, count in [
        ("Sentinel-1", "S1", 12),
        ("S2A_MSIL2A_20230821", "S2A_MSIL2A_20230821", 1),
        ("MOD11", "MOD11", 2),
    ]:
        expected = sorted(name for name in names if name.startswith(start))
        assert sorted(ids(catalog.search(query))) == expected and len(expected) == count


def test_a_wide_polygon_has_straight_edges(make_catalog, serve):
    catalog = make_catalog()
    longitudes = [-179, -140, -120, 0, 100, 120, 178]
    catalog.add(scene(str(lon), area=(lon, 0, lon + 1, 1)) for lon in longitudes)
    server = serve(catalog.config)
    wide = shapely.box(-130, -60, 110, 70)
    geojson = json.loads(shapely.to_geojson(wide))
    for search in [
        {"intersects": geojson},
        {"intersects": json.loads(shapely.to_geojson(wide.reverse()))},
        {"filter": f"S_INTERSECTS(geometry, {wide.wkt})"},
        {"filter": {"op": "s_intersects", "args": [{"property": "geometry"}, geojson]}},
    ]:
        assert ids(walk(server, search)) == ["-120", "0", "100"], search
        assert server.post("/stac/counts", search).json()["total"] == 3


def test_thousands_of_records_of_one_instant_are_in_order(make_catalog, serve):
    catalog, rng = make_catalog(), random.Random(1)
    offsets_us = [0] * 4000 + [*range(-200, 200), *range(-2_000_000, 2_000_000, 10_000)]
    rng.shuffle(offsets_us)
    times = {f"n{n}": offset for n, offset in enumerate(offsets_us)}
    catalog.add(scene(name, datetime=instant(microseconds=at)) for name, at in times.items())
    server, page = serve(catalog.config), {"limit": 170, "fields": {"include": ["id"]}}
    for field, direction, sign in [
        ("datetime", "desc", -1),
        ("datetime", "asc", 1),
        ("eo:cloud_cover", "asc", -1),
    ]:
        found = ids(walk(server, page | {"sortby": [{"field": field, "direction": direction}]}))
        assert found == sorted(times, key=lambda name: (sign * times[name], name))


def test_pages_are_stable_while_records_of_the_same_time_arrive(make_catalog, serve):
    catalog = make_catalog()
    catalog.add(scene(f"old{n}") for n in range(60))
    server, seen = serve(catalog.config), []
    for n, item in enumerate(walk(server, {"limit": 10})):
        seen.append(item["id"])
        if n % 10 == 9:
            arrivals = [scene(f"new{n}-{k}", datetime=instant(days=k % 2)) for k in range(6)]
            server.post("/stac/collections/optical/items", {"features": arrivals}, status=201)
            path = f"/stac/collections/optical/items/old{n % 60}"
            server.request("PATCH", path, {"properties": {"title": f"revised {n}"}}, status=204)
    assert len(seen) == len(set(seen))
    assert {f"old{n}" for n in range(60)} <= set(seen)


def test_the_shell_finds_by_region_date_and_likeness(make_catalog, tmp_path, read_table):
    districts = [
        {"type": "Feature", "properties": {"code": code}, "geometry": box(*area)}
        for code, area in {"007": (10, 40, 12, 42), "008": (179, 60, -179, 62)}.items()
    ]
    (tmp_path / "d.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": districts})
    )
    catalog = make_catalog(layers={"district": {"file": "d.geojson", "id": "code"}})
    catalog.add(
        [
            scene("model", area=(10.2, 40.2, 10.8, 40.8), keywords=["flood"]),
            scene(
                "twin",
                area=(10.2, 40.2, 10.8, 40.8),
                keywords=["flood"],
                datetime=instant(days=2, hours=23),
            ),
            scene("unlike", area=(10.2, 40.2, 10.8, 40.8), datetime=instant(days=-2)),
            scene("edge", area=(10.7, 40.7, 13, 43), datetime=instant(days=300)),
            scene("east", area=(-179.5, 61, -178, 63)),
        ]
    )
    assert ids(catalog.search("--region", "district:008")) == ["east"]
    assert ids(
        catalog.search("floods", "--region", "district:007", "--datetime", "2024-01-03")
    ) == ["twin"]
    for west, east, found in [(-100, 120, 4), (-179, 179, 5), (179, 181, 1)]:
        area = shapely.to_geojson(shapely.box(west, 30, east, 70))
        assert len(catalog.search("--intersects", area)) == found
    assert ids(catalog.search("--like", "optical/model")) == ["twin", "unlike", "edge"]
    assert ids(catalog.search("--list-collections", "--bbox=-179,61,-170,62")) == ["optical"]
    assert ids(catalog.search("--list-collections", "--datetime", "2026-01-01/..")) == []
    assert "LAYER:ID" in catalog("search", "--region", "district:7", status=2).stderr
    counts = json.loads(catalog("search", "--count", "--theme", "disasters").stdout)
    assert counts["total"] == counts["theme"]["disasters"] == 2

    rows = {row["id"]: row for row in read_table(catalog.location).to_pylist()}
    assert rows["east"]["regions"] == ["district:008"]
    assert rows["model"]["geoid_level"] == 9
    assert rows["model"]["geoids"] == [0b1000_1100_0100]  # 40 N and 10 E, bit by bit


def test_a_platform_is_one_however_it_is_spelt(make_catalog):
    catalog = make_catalog()
    spellings = ["LANDSAT_5", "Landsat 5", "landsat-5"]
    catalog.add([scene(name, platform=name) for name in [*spellings, "landsat-7"]])
    assert sorted(ids(catalog.search("--platform", "Landsat-5"))) == spellings
    assert ids(catalog.search("--filter", "platform = 'LANDSAT_5'")) == ["LANDSAT_5"]
    counts = json.loads(catalog("search", "--count").stdout)
    assert counts["platform"] == {"landsat-5": 3, "landsat-7": 1}


def test_a_product_of_two_platforms_is_found_by_each(make_catalog):
    catalog = make_catalog()
    catalog.add([scene(name, platform=name) for name in ["terra,aqua", "Terra, Aqua", "terra"]])
    assert sorted(ids(catalog.search("--platform", "aqua"))) == ["Terra, Aqua", "terra,aqua"]
    assert ids(catalog.search("--filter", "platform = 'terra,aqua'")) == ["terra,aqua"]
    assert json.loads(catalog("search", "--count").stdout)["platform"] == {"terra": 3, "aqua": 2}


def test_a_filter_on_a_list_looks_at_its_items(make_catalog, serve):
    catalog = make_catalog()
    catalog.add(
        [
            scene("one", instruments=["msi"], angles=[5, 50]),
            scene("two", instruments=["oli", "tirs"], angles=20),
            scene("none", instruments=[], angles={"sun": 20}),
            scene("absent"),
        ]
    )
    server = serve(catalog.config)
    for condition, expected in {
        "instruments = 'msi'": ["one"],
        "'tirs' = instruments": ["two"],
        "instruments <> 'oli'": ["one"],
        "NOT instruments = 'oli'": ["one"],
        "instruments IN ('tirs', 'msi')": ["one", "two"],
        "CASEI(instruments) LIKE CASEI('TI%')": ["two"],
        "instruments LIKE '%,%'": [],
        "instruments IS NULL": ["absent"],
        "angles BETWEEN 10 AND 30": ["two"],
        "angles > 30": ["one"],
    }.items():
        assert sorted(ids(walk(server, {"filter": condition}))) == expected, condition


def test_no_record_is_nested_too_deeply_for_a_filter(make_catalog):
    catalog = make_catalog()
    catalog.add([scene("plain", p=1), scene("nested", p=2, q=json.loads("[" * 90 + "]" * 90))])
    endless = json.dumps(scene("endless", q="Q")).replace('"Q"', "[" * 1500 + "]" * 1500)
    assert "levels deep" in catalog("add", "-", input=endless, status=1).stderr
    assert ids(catalog.search("--filter", "p > 0", "--sortby", "p")) == ["plain", "nested"]


def test_a_wrong_search_is_refused_with_its_cause(make_catalog, serve):
    server = serve(make_catalog().config)
    nested = "a -b, c (" * 8 + "d" + " e,f" * 400
    server.post(
        "/stac/search", {"q": nested, "ids": [f"n{n}" for n in range(1000)], "bbox": [0, 0, 1, 1]}
    )
    for parameters, cause in [
        ({"colections": "a"}, 'did you mean "collections"'),
        ({"bbox": "0,5,1,4"}, "south no greater"),
        ({"datetime": "2024-01-02T00:00:00Z/2024-01-01T00:00:00Z"}, "ends before"),
        ({"filter": "a = "}, "expected a value"),
        ({"filter": "a = 'b"}, "expected '"),
        ({"filter": "(" * 500}, "fewer brackets"),
        ({"filter": "t_after(a, b)"}, "not supported"),
        ({"filter": "datetime > 5"}, "expected a time"),
        ({"q": "(" * 50 + "a"}, "deep"),
        ({"q": "?!"}, "no word"),
        ({"token": "[0]"}, "token"),
        ({"token": '[0,"soon","a","b"]'}, "token"),
        ({"sortby": "assets"}, "cannot be searched"),
        ({"intersects": '{"type": "Polygon"}'}, "intersects"),
    ]:
        assert (
            cause in server.get("/stac/search", params=parameters, status=400).json()["description"]
        )
    endless = {"wkt": "GEOMETRYCOLLECTION(" * 200_000}
    assert "too deeply" in server.post("/stac/search", {"intersects": endless}, status=400).text
