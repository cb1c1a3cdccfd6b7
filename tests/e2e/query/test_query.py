"""geosluice query: filters and joins against brute force, pruning, messages and outputs."""

import csv
import io
import json
import signal
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import shapely
from pyiceberg.table import StaticTable
from support.sql import DISTRICTS, EARTH, PLACES, START_US, World, numbers, write_features
from support.tables import add_equality_deletes, spark_name

WEST, EAST = DISTRICTS["IE-01"], DISTRICTS["IE-02"]
BLOCK = "POLYGON ((-8.48 51.89, -8.46 51.89, -8.46 51.91, -8.48 51.91, -8.48 51.89))"
YARD = (
    "POLYGON ((-8.49 51.88, -8.47 51.88, -8.47 51.9, -8.49 51.9, -8.49 51.88),"
    " (-8.485 51.885, -8.475 51.885, -8.48 51.895, -8.485 51.885))"
)
# Two overlap, two are the same, one is far from any event and one has no shape.
BUILDINGS = {
    "block": BLOCK,
    "yard": YARD,
    "twin": BLOCK,
    "desert": "POLYGON ((20 20, 21 20, 21 21, 20 20))",
    "unmapped": None,
}
WITH = ("--with", "buildings=buildings.geojson")
POINT = "ST_Point(longitude, latitude)"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    write_features(folder / "buildings.geojson", BUILDINGS)
    return World(folder, 300_000)


def check_filters(world, expected, *options):
    selects = [
        sql if sql.startswith(("select", "with")) else f"select n from events where {sql}"
        for sql in expected
    ]
    found = world.select_each(selects, *options)
    wrong = [
        (sql[:300], len(got), int(mask.sum()))
        for (sql, mask), got in zip(expected.items(), found, strict=True)
        if got != numbers(mask)
    ]
    assert wrong == []


def test_carbondata_rows(geosluice, write_config, shared_data, tmp_path):
    cases = json.loads((shared_data / "carbondata/expected.json").read_text())
    for name in {case["file"] for case in cases}:
        with (shared_data / "carbondata" / name).open() as given:
            lines = [
                f"{n},2020-01-01T00:00:00Z,{row['longitude']}e-6,{row['latitude']}e-6"
                for n, row in enumerate(csv.DictReader(given), 1)
            ]
        (tmp_path / name).write_text("\n".join(["n,ts,lon,lat", *lines]))
        fields = {"time": "ts", "longitude": "lon", "latitude": "lat"}
        table = {"location": f"{name}-table"}
        config = write_config({"source": {"files": [name]}, "fields": fields, "table": table})
        geosluice("run", config)
        for case in (case for case in cases if case["file"] == name):
            sql = f"select n from events where {case['where']} order by n"
            found = json.loads(geosluice("query", config, sql, "--format", "json").stdout)
            assert [row["n"] for row in found] == case["rows"], case["where"]


def random_ring(random, place, size):
    lon, lat, width, height = place
    corners = random.integers(3, 30)
    angles = (np.arange(corners) + random.uniform(0, 0.4, corners)) * 2 * np.pi / corners
    reach = size * random.uniform(0.5, 1, corners)
    lons, lats = (
        lon + min(width, 80) * reach * np.cos(angles),
        lat + height * reach * np.sin(angles),
    )
    return np.column_stack([lons, np.minimum(lats, 90)])


def random_polygon(random, place, size):
    lon, lat, width, height = place
    shift = random.uniform(-0.5, 0.5, 2) * (width, height)
    shell, hole = (random_ring(random, place, s) + shift for s in (size, size / 2))
    shape = shapely.Polygon(shell).difference(shapely.Polygon(hole))
    shape = shape.intersection(shapely.box(-360, -90, 360, 90))
    return shapely.to_wkt(shape if not shape.is_empty else shapely.Polygon(shell), -1)


def test_random_polygons_select_what_geos_does(world):
    random = np.random.default_rng(2)
    shapes = [
        random_polygon(random, place, size)
        for place in PLACES.values()
        for size in (0.8, 0.4, 0.2, 0.1, 0.05)
    ]
    shapes += [
        shapely.box(*corners).wkt
        for corners in [
            (-0.01, -0.01, 0, 0.01),
            (179.97, -17.02, 180, -17),
            (-180, -17.02, -179.97, -17),
            (-180, 89.95, 180, 90),
            (116.3, 39.9, 116.30001, 39.90001),
        ]
    ]
    expected = {f"in_polygon('{shape}')": world.inside(shape) for shape in shapes}
    assert sum(mask.any() for mask in expected.values()) >= 30
    check_filters(world, expected)


def test_buffers_are_metres_on_the_ellipsoid(world):
    random = np.random.default_rng(3)
    cases = []
    for number, (lon, lat, width, height) in enumerate(PLACES.values()):
        metres = round(EARTH.inv(lon, lat, lon, lat - height)[2] / 4, 1)
        path = (lon, lat) + random.uniform(-0.4, 0.4, (3, 2)) * (width, height)
        line, area = shapely.LineString(path).wkt, shapely.Polygon(path).wkt
        cases.append((number, line, metres, f"in_polyline_list('{line}', {metres})"))
        cases.append((number, area, metres / 2, f"in_polygon('{area}', {metres / 2})"))
    found = world.select_each(
        f"select n from events where {sql} and n % 101 = 0" for *_, sql in cases
    )
    for (place, shape, metres, sql), got in zip(cases, found, strict=True):
        sample = np.flatnonzero(world.located & (world.place == place))
        sample = sample[sample % 101 == 0]
        distances = np.where(world.inside(shape)[sample], 0, world.metres_from(shape, sample))
        surely, maybe = (set(sample[distances <= metres + slack]) for slack in (-0.01, 0.01))
        assert surely and surely <= set(got) <= maybe < set(sample), sql


def test_filters_in_any_spelling_and_place(world):
    west, east, block, yard = map(world.inside, (WEST, EAST, BLOCK, YARD))
    interior = world.inside(BLOCK, shapely.contains_xy)
    assert (block & ~interior).any()
    near = EARTH.inv(*np.broadcast_arrays(-8.47, 51.9, world.lon, world.lat))[2] <= 900
    first_ten = np.arange(len(west)) < 10
    a, b = f"in_polygon('{WEST}')", f"IN_POLYGON('{BLOCK.lower()}')"
    shape = f"ST_GeomFromText('{BLOCK}')"
    check_filters(
        world,
        {
            f"{a} and {b}": west & block,
            f"{a} or {b} or in_polygon('{EAST}')": west | block | east,
            f"{a} or n < 10": west | first_ten,
            f"not {a} and n % 50 = 0": ~west & world.located & (np.arange(len(west)) % 50 == 0),
            f"{a} and not ({b} or kpi < -95)": west & ~block & (world.kpi >= -95),
            f"{a} is null": ~world.located,
            "in_polygon('-8.48 51.89,-8.46 51.89,-8.46 51.91,-8.48 51.91,-8.48 51.8901')": block,
            f"In_Polygon_List('{WEST} , {YARD}', 'and')": west & yard,
            f"in_polygon_list('select ''{WEST}'' union select ''{EAST}''', 'OR')": west | east,
            "in_polygon_list('select polygon from district where false', 'AND')": west & False,
            "in_polygon_list((select polygon from buildings), 'OR')": block | yard,
            "in_polygon((select polygon from district where id = 'FJ-01'))": world.inside(
                DISTRICTS["FJ-01"].replace("-179.97", "180.03")
            ),
            f"ST_Contains({shape}, {POINT})": interior,
            f"st_within({POINT}, st_geomfromwkt('{BLOCK}'))": interior,
            f"ST_Intersects({POINT}, {shape})": block,
            f"ST_DWithin({POINT}, ST_Point(-8.47, 51.9), 900)": near,
            f"in_polygon(case when n < 1000 then '{WEST}' end)": west
            & (np.arange(len(west)) < 1000),
            f"{b} and in_polygon_range_list(ToRangeListAsString('{BLOCK}'), 'OR')": block,
            f"with w as (select '{WEST}' p), e as materialized (from events where {b}) "
            "select n from e where in_polygon_list('select p from w', 'OR')": west & block,
            f"with e as (from events) select n from e where {a} "
            f"union select n from e where {b}": west | block,
            f"with events as (select 3 n, -8.5 longitude, 51.9 latitude) select n from events "
            f"where {a}": np.arange(len(west)) == 3,
            f"select n from (from events order by n limit 10) where {a}": west & first_ten,
            "select n from (select n, longitude + 0.03 longitude, latitude, geoid from events) "
            f"where {b}": shapely.intersects_xy(
                shapely.from_wkt(BLOCK), world.lon + 0.03, world.lat
            ),
            f"n in (select n from events where {b}) and {a}": west & block,
            "select x.n from events x join events y on x.n + 1 = y.n where "
            f"in_polygon_join(x.geoid, '{WEST}') and in_polygon_join(y.geoid, '{EAST}')": west
            & np.append(east[1:], False),
            f"select n from events join district on district_id = id where {b} and 1e0 > 0": block,
        },
        *WITH,
    )


def test_joins_of_every_kind(world):
    sample = np.arange(len(world.lon)) % 40 == 0
    masks = {code: world.inside(text) & sample for code, text in BUILDINGS.items() if text}
    pairs = [(n, code) for code, mask in masks.items() for n in numbers(mask)]
    even = [(n, code) for n, code in pairs if code in ("block", "twin")]
    late = [(n, code) for n, code in pairs if n > 9999 or code == "yard"]

    def unmatched(matched):
        return [(n, None) for n in set(numbers(sample)) - {n for n, _ in matched}]

    idle = [(None, "desert"), (None, "unmapped")]
    e, on = "(from events where n % 40 = 0) e", "in_polygon_join(e.geoid, b.polygon)"
    expected = {
        f"{e} join buildings b on {on}": pairs,
        f"buildings b, {e} where {on} and kind = 'even'": even,
        f"{e} join buildings b on ST_Intersects(ST_GeomFromText(polygon), {POINT})": pairs,
        f"{e} join buildings b on {on} or false": pairs,
        f"buildings b left join {e} on {on}": pairs + idle,
        f"buildings b left join {e} on {on} and kind = 'even'": [*even, *idle, (None, "yard")],
        f"{e} left join buildings b on {on}": pairs + unmatched(pairs),
        f"{e} left join buildings b on {on} and kind = 'even'": even + unmatched(even),
        f"{e} left join buildings b on {on} where kind is null": unmatched(pairs),
        f"{e} left join buildings b on {on} and (n > 9999 or code = 'yard')": late
        + unmatched(late),
        f"{e} full join buildings b on {on}": pairs + idle + unmatched(pairs),
        f"{e} anti join buildings b on {on}, (select null code)": unmatched(pairs),
        f"buildings b anti join {e} on {on}, (select null n)": idle,
        f"{e}, (select null code) where not exists (from buildings b where {on})": unmatched(pairs),
        f"{e} join (from buildings where false) b on {on}": [],
        f"{e} join (select code, polygon p, ToRangeList(p) r from buildings) b "
        "on in_polygon_join_range_list(geoid, r) and in_polygon_join(geoid, p)": pairs,
    }
    sql = " union all ".join(f"select {i}, n, code from {t}" for i, t in enumerate(expected))
    found = world.rows(sql, *WITH)
    for i, (tables, wanted) in enumerate(expected.items()):
        got = [row[1:] for row in found if row[0] == i]
        assert sorted(got, key=str) == sorted(wanted, key=str), tables

    def heading(sql):
        return world.query(f"{sql} limit 0", "--format", "csv", *WITH).stdout

    assert heading(f"select *, b.* from events e join buildings b on {on}") == heading(
        "select *, b.* from events e join buildings b on true"
    )


def test_plain_filters_prune_and_lose_nothing(world):
    half_hour = START_US + 1_800_000_000
    cells = (1, 2, 3, 5, 8, 13, 21, 334)
    west = world.inside(WEST) & ~world.inside(EAST)
    expected = {
        "event_time <= '2025-01-01 00:30:00' and cell_id = 7": (world.time_us <= half_hour)
        & (world.cell == 7),
        "date_trunc('hour', event_time) = '2025-01-01 01:00' and cell_id in (3, 4)": (
            (world.time_us >= START_US + 3_600_000_000) & np.isin(world.cell, (3, 4))
        ),
        "event_time::date > '2024-12-31' and event_time < now() and 9 = cell_id": world.cell == 9,
        f"cell_id in {cells} or n between 5 and 9": np.isin(world.cell, cells)
        | np.isin(np.arange(len(west)), range(5, 10)),
        f"cell_id not in {cells} and n < 99": ~np.isin(world.cell, cells)
        & (np.arange(len(west)) < 99),
        "district_id in (select id from district where kind = 'even' and id > 'G') "
        "and longitude < -8.47": west,
        "kpi between -70 and -60 and latitude <= 0": (np.abs(world.kpi + 65) <= 5)
        & (world.lat <= 0),
        "geoid is null": ~world.located,
    }
    check_filters(world, expected)

    def share(sql, what):
        read, total = world.explain(f"select sum(kpi) from {sql}", *WITH)[what]
        return read / total

    assert share("events", "rows") == share("events", "row groups") == 1
    assert share("events where event_time < '2025-01-01 01:00'", "files") <= 0.7
    assert share("events where in_polygon('20 20, 21 20, 21 21')", "rows") == 0
    for narrow in [
        f"(from events) where in_polygon('{BLOCK}') and event_time < now()",
        f"events where ST_DWithin({POINT}, ST_Point(-8.47, 51.9), 500)",
        f"events where cell_id in {cells}",
        "events where district_id = (select id from district where code = 'FJ-01')",
        "buildings b left join events e on in_polygon_join(e.geoid, b.polygon)",
    ]:
        assert share(narrow, "rows") < 0.06, narrow


def test_a_long_list_of_ids_means_what_it_does_in_duckdb(world):
    n = np.arange(len(world.cell))
    ids = (334, -7, 2, 3, 3, 5, 8, 2**40, 13, 0)
    listed = np.isin(world.cell, ids)
    other = "select n, cell_id + 0.25 as cell_id from events"
    many = tuple(range(0, 300_000, 97))
    check_filters(
        world,
        {
            f"cell_id in {ids}": listed,
            f"n in {many} and source_partition in (4, 3, 2, 1, 0)": n % 97 == 0,
            "geoid in (1, 2, 3, 4, 5, 0) and geoid is null": n < 0,
            "cell_id in (0.1, 2.0, 3, 5, 8, 13)": np.isin(world.cell, (2, 3, 5, 8, 13)),
            "cell_id in (null, 2, 3, 5, 8, 13)": np.isin(world.cell, (2, 3, 5, 8, 13)),
            f"select n from ({other}) events where cell_id in {ids}": n < 0,
            f"with events as ({other}) select n from events where cell_id in {ids}": n < 0,
            "select e.n from events e join events f using (n)"
            f" where f.cell_id in {ids} and e.n < 999": listed & (n < 999),
        },
    )


def test_helpers_and_floors(world):
    [row] = world.rows(
        "select LatLngToGeoId(39.9, 116.3) id, latlngtogeoid(39900000, 116300000, 39.8, 50), "
        "ToUpperLayerGeoId(id), GeoIdToLatLng(id), GeoIdToGridXy(id), "
        "ToRangeList('116.3001 39.9001, 116.3002 39.9001, 116.3002 39.9002'), "
        "ST_Distance(ST_Point(0, 0), ST_Point(1, 0)), "
        f"ST_DWithin('{BLOCK}', 'LINESTRING (-8.5 51.92, -8.4 51.92)', 1113), "
        f"ST_DWithin('{BLOCK}', 'LINESTRING (-8.5 51.92, -8.4 51.92)', 1112), "
        "[to_floor(-0.5), to_floor(2.9), to_floor(3), to_floor(9, 4.5)], interval 90 minutes"
    )
    geoid, half = 125538844672, 0.5 / 3600
    assert row == (
        geoid,
        geoid,
        geoid // 4,
        pytest.approx([39.9 + half, 116.3 + half], abs=1e-9),
        [116 << 12 | 18 << 6, 39 << 12 | 54 << 6],
        [[geoid, geoid]],
        pytest.approx(111319.491),
        True,
        False,
        [-1, 0, 1, 2],
        "01:30:00",
    )
    inside = world.inside(BLOCK)
    grouped = f"select in_polygon('{BLOCK}'), count(*) from events group by in_polygon('{BLOCK}')"
    assert dict(world.rows(grouped))[True] == inside.sum()
    assert world.rows(
        "select count(*) from events where geoid != LatLngToGeoId(latitude, longitude)"
    ) == [(0,)]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("in_polygon('POLYGON ((1 2, 3 4, 5 x, 1 2))')", 'character 23, near "x, 1 2))": expected'),
        ("in_polygon_list('POLYGON ((1 2, 3 4, 5 1)', 'OR')", "character 25, its end"),
        ("in_polygon('1 2, 3 4')", "a ring needs three corners"),
        ("in_polygon('39 116, 40 116, 40 117')", "seem to be swapped"),
        ("in_polygon('170 0, -170 0, -170 9, 170 9')", "write 190 for -170"),
        ("in_polyline_list('LINESTRING (0 0, 1 1)', -5)", "a distance is from 0"),
        ("in_polygon_list('LINESTRING (0 0, 1 1)', 'OR')", "needs a buffer"),
        (f"in_polygon_list('LINESTRING (0 0, 1 1), {BLOCK}', 'OR')", "needs a buffer"),
        (f"in_polyline_list('{BLOCK}, LINESTRING (0 0, 1 1)', 5)", "no LINESTRING"),
        ("in_polygon_list('0 0, 1 1, 1 0', 'XOR')", "'OR' or 'AND'"),
        ("in_polygon_range_list('RANGELIST (9 3)', 'OR')", "lowest id"),
        ("in_polyline_list('LINESTRING (0 0, 1 1)')", "in_polyline_list(lines, metres)"),
        ("n in (select 1 from events a, events b where in_polygon('0 0, 1 1, 1 0'))", '"a" or'),
        ("n in (select n from evnts)", "the tables are district"),
        ("ST_Area('0 0, 1 1, 1 0') > 0", "the ST_ functions are ST_AsGeoJSON, ST_AsText"),
        ("ST_Nonsense(n)", "the ST_ functions are"),
        ("in_polygon(ST_MakeEnvelope(170, 0, -170, 9))", "write 190"),
        ("n = = 1", "character 32"),
    ],
)
def test_a_mistake_gets_its_place_and_cause(world, condition, words):
    failed = world.query(f"select n from events where {condition}", status=1)
    assert words in failed.stderr and failed.stdout == ""


def test_outputs(world, tmp_path):
    sql = "select n, longitude, latitude, '=1+北' note from events where n in (0, 1) order by n"
    lon, lat = float(world.lon[1]), float(world.lat[1])
    assert world.query("select 'Cork' 北京, 1.5 x union all select null, 10 order by x").stdout == (
        "北京     x\n----  ----\nCork   1.5\nNULL  10.0\n"
    )
    assert list(csv.reader(io.StringIO(world.query(sql, "--format", "csv").stdout)))[1:] == [
        ["0", "", "", "'=1+北"],
        ["1", repr(lon), repr(lat), "'=1+北"],
    ]
    features = json.loads(world.query(sql, "--format", "geojson").stdout)["features"]
    assert [f["geometry"] for f in features] == [None, {"type": "Point", "coordinates": [lon, lat]}]
    assert world.rows("from events where false") == []

    for name in ("b.geojson", "b.parquet"):
        world.query("select code, polygon from buildings", *WITH, "-o", tmp_path / name)
    yard = json.loads((tmp_path / "b.geojson").read_text())["features"][1]
    assert yard["properties"] == {"code": "yard"}
    assert shapely.geometry.shape(yard["geometry"]).equals(shapely.from_wkt(YARD))
    table = pq.read_table(tmp_path / "b.parquet")
    geo = json.loads(pq.read_metadata(tmp_path / "b.parquet").metadata[b"geo"])
    assert geo["columns"][geo["primary_column"]]["encoding"] == "WKB"
    shapes = shapely.from_wkb(table["polygon"].to_pylist())
    assert shapes[1].equals(shapely.from_wkt(YARD)) and shapes[4] is None


def test_a_large_export_keeps_its_order(world, tmp_path):
    rows = 100_000
    sql = f"select range n, ST_Point(n / 1000, 0) place, repeat('x', 900) pad from range({rows})"
    for name in ("all.csv", "all.parquet"):
        world.query(sql, "-o", tmp_path / name)
    assert pyarrow.csv.read_csv(tmp_path / "all.csv")["n"].to_pylist() == list(range(rows))
    assert pq.read_metadata(tmp_path / "all.parquet").num_row_groups > 2
    table = pq.read_table(tmp_path / "all.parquet")
    assert table["n"].to_pylist() == list(range(rows))
    places = shapely.from_wkb(table["place"].to_pylist())
    assert (shapely.get_x(places) == np.arange(rows) / 1000).all()


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_export_that_fails_late_says_why_and_leaves_nothing(world, tmp_path, form):
    sql = "select repeat('x', 900), if(range < {}, range, error('too far')) from range(200000)"
    failed = world.query(sql.format(150_000), "-o", tmp_path / f"all.{form}", status=1)
    assert "too far" in failed.stderr and not list(tmp_path.iterdir())
    failed = world.query(sql.format(200_000), "--format", form, "-o", "/dev/full", status=1)
    assert "No space left on device" in failed.stderr


def test_statements_that_are_no_select(world):
    sql = f"""set TimeZone = 'Asia/Tokyo'; -- a comment; with a semicolon
        create table kept as select * from events where in_polygon('{BLOCK}');
        pivot (select event_time::date d, hour(event_time) h from kept) on h using count(*);"""
    [(day, *counts)] = world.rows(sql)
    assert (day, len(counts), sum(counts)) == ("2025-01-01", 2, world.inside(BLOCK).sum())


def test_limits_and_interruption(world):
    endless = "select max(a.range * b.range) from range(1000000) a, range(1000000) b"
    assert "time limit" in world.query(endless, "--timeout", "100ms", status=1).stderr
    greedy = "select len(list(range)) from range(100000000)"
    assert "more than its 20 MB" in world.query(greedy, "--memory", "20MB", status=1).stderr
    process = world.geosluice.start(
        "query", world.config, "from range(1e12::bigint)", "--format", "csv"
    )
    try:
        process.wait_until(lambda: process.stdout)
        process.signal(signal.SIGINT)
        process.wait(status=1)
    finally:
        process.kill()
    assert "interrupted" in process.stderr


def test_every_type_and_a_column_added_later(geosluice, write_config, tmp_path):
    values = {
        "flag": pa.array([True, None, False]),
        "small": pa.array([1, None, 3], pa.int32()),
        "price": pa.array([Decimal("-1.25"), None, Decimal("7.00")], pa.decimal128(6, 2)),
        "words": pa.array(["a text of more than twelve bytes", None, ""]),
        "tags": pa.array([["a", None], None, []]),
        "bins": pa.array([[(1.5, 2)], None, []], pa.map_(pa.float64(), pa.int64())),
        "radio": pa.array([{"band": 3, "name": "x"}, None, {"band": None, "name": "y"}]),
    }
    fields = {"time": "ts", "longitude": "lon", "latitude": "lat"}
    config = write_config(
        {"source": {"files": ["*.in.parquet"]}, "fields": fields, "table": {"location": "t"}}
    )
    for first, more in ((0, {}), (3, values)):
        base = {"n": range(first, first + 3), "ts": [datetime(2025, 1, 1, tzinfo=UTC)] * 3}
        table = pa.table(base | {"lon": [1.0] * 3, "lat": [2.0] * 3} | more)
        pq.write_table(table, tmp_path / f"{first}.in.parquet")
        geosluice("run", config)
    for names in (["flag", "small", "words"], list(values)):
        sql = f"select {', '.join(names)} from events where n < 5 or small in (1, 3) order by n"
        geosluice("query", config, sql, "-o", "out.parquet")
        found = pq.read_table(tmp_path / "out.parquet")
        for name in names:
            assert found[name].to_pylist() == [None] * 3 + values[name].to_pylist()


def test_layers_and_cells_are_loaded_only_when_named(geosluice, write_config, tmp_path):
    (tmp_path / "cells.csv").write_text("cell,lon,lat,band\n7,-8.47,51.9,3\n8,-8.4,51.9,20\n")
    (tmp_path / "e.csv").write_text("ts,lon,lat\n2025-01-01T00:00:00Z,-8.4701,51.9\n")
    settings = {
        "source": {"files": ["e.csv"]},
        "fields": {"time": "ts", "longitude": "lon", "latitude": "lat"},
        "cells": {"file": "cells.csv"},
        "table": {"location": "t"},
    }
    geosluice("run", write_config(settings))
    config = write_config(settings | {"layers": {"lost": {"file": "absent.shp", "id": "code"}}})
    sql = (
        "select c.id, c.longitude from cells c join events e on "
        "ST_DWithin(ST_Point(c.longitude, c.latitude), ST_Point(e.longitude, e.latitude), 10)"
    )
    assert geosluice("query", config, sql, "--format", "csv").stdout == "id,longitude\n7,-8.47\n"
    assert "absent.shp" in geosluice("query", config, "from lost", status=None).stderr


def test_hdfs_is_read_by_range(hdfs, proxy, tmp_path):
    world = World(tmp_path, 200_000, hdfs.new_table(webhdfs=[proxy.url], encoding="compact"))
    fetched = []

    def count(exchange):
        code, headers, body = exchange.forward()
        fetched.append(len(body))
        exchange.answer(code, headers, body)

    proxy.inject(count, "OPEN", "/data/", times=np.inf)
    sql = f"select n from events where in_polygon('{BLOCK}')"
    read, total = world.explain(sql)["bytes"]
    assert sum(fetched) == read < total / 4
    assert world.select_each([sql]) == [numbers(world.inside(BLOCK))]


def test_spark_returns_the_same_rows(world, spark):
    spark.read.format("iceberg").load(str(world.folder / "events")).createOrReplaceTempView(
        "events"
    )
    across = "POLYGON ((179.98 -17.02, 180.02 -17.02, 180.02 -17, 179.98 -17, 179.98 -17.02))"
    filters = [
        f"in_polygon('{YARD}') and not ST_Contains(ST_GeomFromText('{BLOCK}'), {POINT})",
        f"in_polygon('{across}', 300) or in_polygon_list('{WEST}, {BLOCK}', 'AND')",
        "in_polyline_list('LINESTRING (14.7 79.98, 15.2 80.03)', 1000)",
        "in_polygon_list('select polygon from district where id = ''IE-02''', 'OR')",
        f"in_polygon_range_list(ToRangeListAsString('{BLOCK}'), 'OR')",
    ]
    parts = [f"select '{i}\\' as part, \"n\" from e where {sql}" for i, sql in enumerate(filters)]
    parts.append(
        "select code, n from e join (select * from buildings where kind = 'odd') b "
        "on in_polygon_join(e.geoid, b.polygon)"
    )
    sql = "with e as (select * from events where n % 23 = 0) " + " union all ".join(parts)
    emitted = world.query(sql, "--emit", "spark", *WITH).stdout
    assert emitted.count("geoid BETWEEN") > len(parts)
    ours = sorted(world.rows(sql, *WITH))
    assert len({part for part, _ in ours}) == len(parts)
    assert sorted(map(tuple, spark.sql(emitted).collect())) == ours
    refused = world.query("select GeoIdToLatLng(geoid) from events", "--emit", "spark", status=1)
    assert "Spark has no GeoIdToLatLng" in refused.stderr


@pytest.mark.parametrize(
    ("start", "before_layer", "after_layer"),
    [
        ("with recursive r(i)", "WITH RECURSIVE", "r(i)"),
        ("WITH /* deep */ Recursive r", "WITH RECURSIVE", "r"),
        ("with r", "WITH", "r"),
        ("with recursive", "WITH", "recursive"),
        ("with recursive (i)", "WITH", "recursive (i)"),
    ],
)
def test_a_written_layer_comes_after_recursive(world, start, before_layer, after_layer):
    rest = "as (select 1) select id from district"
    first, second = world.query(f"{start} {rest}", "--emit", "spark").stdout.splitlines()
    assert first.startswith(f"{before_layer} `district` AS (") and first.endswith("),")
    assert second.strip() == f"{after_layer} {rest}"


def test_rows_that_spark_deleted_are_gone(spark, tmp_path):
    world = World(tmp_path, 6000)
    location, n = str(tmp_path / "events"), np.arange(6000)
    name = spark_name(spark, location)
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    spark.sql(f"delete from {name} where n % 7 = 0")
    table = StaticTable.from_metadata(location)
    assert int(table.current_snapshot().summary["total-position-deletes"]) == 858

    # It applies to one hour, by a column that the queries below do not all read.
    heights = pa.table({"height": [3.0, 4.0]})
    hour = add_equality_deletes(
        spark, table.metadata, heights, [table.schema().find_field("height").field_id]
    )
    in_hour = world.time_us // 3_600_000_000 == hour
    live = (n % 7 != 0) & ~(in_hour & np.isin(n % 12 - 2, [3, 4]))
    check_filters(
        world,
        {
            "true": live,
            f"in_polygon('{WEST}')": live & world.inside(WEST),
            "cell_id in (0, 5, 30) or height = 3": live
            & (np.isin(world.cell, [0, 5, 30]) | (n % 12 == 5)),
            "select n from events e join district d on in_polygon_join(e.geoid, d.polygon)"
            " where id = 'IE-02'": live & world.inside(EAST),
        },
    )
    assert world.rows("select count(*) from events") == [(live.sum(),)]
