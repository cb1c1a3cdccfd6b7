"""Rollups in SQL, and as maps."""

import json
import math
import re
import sqlite3
import statistics
import subprocess
from contextlib import closing

import pytest
import shapely
from support.checkout import ROOT
from support.events import HOUR_MS, START_MS, as_json
from support.program import Geosluice
from support.rollups import measurement

GDAL = ROOT / ".deps/prefix/bin"
EVENTS = [
    {"RSRP": e.pop("rsrp"), "NetworkMode": e.pop("tech")} | e
    for e in (measurement(serial, START_MS, 30 * HOUR_MS) for serial in range(2000))
] + [{"ts": START_MS + 99 * HOUR_MS, "lon": -8.45, "lat": 51.885, "RSRP": r} for r in [-110, -80]]
NEAR_ZONES = "in_polygon('10 50, 12 50, 12 51, 10 51, 10 50')"


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rollups")
    (folder / "events.jsonl").write_bytes(b"\n".join(as_json(EVENTS)))
    kpis = {"RSRP": {"mean": "power", "above": -105, "percentiles": [50]}}
    settings = {
        "source": {"files": ["events.jsonl"]},
        "table": {"location": "events"},
        "rollups": {
            "coverage": {"every": "day", "grid": "square:50", "by": ["NetworkMode"], "kpis": kpis},
            "thrice": {"every": "day", "grid": "square:150"},
            "europe": {"every": "day", "grid": "square:40:EPSG:3035"},
        },
    }
    (folder / "pipeline.yaml").write_text(json.dumps(settings))
    geosluice = Geosluice(folder, folder)
    geosluice("run", "pipeline.yaml")
    return lambda *words, **options: geosluice("query", "pipeline.yaml", *words, **options)


def rows_of(query, sql):
    return json.loads(query(sql, "--format", "json").stdout)


def gdal(tool, *arguments, **options):
    return subprocess.check_output([GDAL / tool, *arguments], text=True, **options)


def test_the_manuals_queries(query):
    manual = (ROOT / "docs/guides/rollups.md").read_text()
    along_a_road, medians = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    (day,) = rows_of(query, along_a_road)
    assert day["rsrp_by_power"] == pytest.approx(10 * math.log10((1e-11 + 1e-8) / 2))
    assert day["covered"] == 0.5

    values = {mode: [] for mode in ["LTE", "5G", None]}
    for event in EVENTS:
        if event["RSRP"] is not None:
            values[event.get("NetworkMode")].append(math.floor(event["RSRP"]))
    assert {row["NetworkMode"]: row["median"] for row in rows_of(query, medians)} == {
        mode: statistics.median_low(found) for mode, found in values.items()
    }


def test_shapes_prune_a_grid_rollup(query):
    sql = "select sum(samples) from coverage where in_polygon('-9 51, -8 51, -8 52, -9 52, -9 51')"
    result = query(sql, "--format", "csv", "--explain")
    assert result.stdout.splitlines()[1] == "2"
    assert re.search(r"files\D+1\D+3\b", result.stderr)


@pytest.mark.parametrize(
    ("rollup", "area", "side", "crs"),
    [
        ("coverage", NEAR_ZONES, 50, 32632),
        ("thrice", NEAR_ZONES, 150, 32632),
        ("europe", "true", 40, 3035),
    ],
)
def test_a_geotiff_has_each_square_in_its_place(query, tmp_path, rollup, area, side, crs):
    sql = f"""select longitude, latitude, sum(samples) as n, nullif(n % 2, 0) as odd, 'a' as word
              from {rollup} where {area} group by longitude, latitude"""
    path = tmp_path / "map.tif"
    query(sql, "-o", path)
    info = json.loads(gdal("gdalinfo", "-json", path))
    assert [band["description"] for band in info["bands"]] == ["n", "odd"]
    assert info["stac"]["proj:epsg"] == crs
    west, width, _, north, _, height = info["geoTransform"]
    assert (west % side, north % side, width, height) == (0, 0, side, -side)

    rows = rows_of(query, sql)
    centres = "".join(f"{row['longitude']} {row['latitude']}\n" for row in rows)
    found = gdal("gdallocationinfo", "-valonly", "-wgs84", path, input=centres).split()
    assert found == [str(row[band] or "nan") for row in rows for band in ["n", "odd"]]


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        (f"select * from coverage where {NEAR_ZONES}", "has several rows"),
        ("select longitude, latitude, count(*) from coverage group by all", "several UTM zones"),
        ("select longitude, latitude, RSRP from events limit 1", "of a rollup with a square grid"),
        ("select samples from coverage", "select longitude, latitude"),
        ("select * from coverage where false", "no rows"),
    ],
)
def test_what_is_no_raster(query, tmp_path, sql, problem):
    assert problem in query(sql, "-o", tmp_path / "map.tif", status=1).stderr
    assert not list(tmp_path.iterdir())


def features_of(path):
    """With SQLite alone. A geometry is WKB after a header of 8 bytes and, unless a point, a box."""
    with closing(sqlite3.connect(path)) as package:
        package.row_factory = sqlite3.Row
        layer = package.execute("select column_name, srs_id from gpkg_geometry_columns").fetchone()
        rows = [dict(row) for row in package.execute("select * from result")]
    name, crs = layer
    assert crs == 4326
    for row in rows:
        blob = row.pop(name)
        row["shape"] = blob and shapely.from_wkb(blob[40 if blob[3] & 2 else 8 :])
    return rows


def test_a_geopackage_of_points_or_of_shapes(query, tmp_path):
    path = tmp_path / "map.gpkg"
    query("select * from coverage where longitude < 0", "-o", path)
    (row,) = features_of(path)
    assert row["shape"] == shapely.Point(row["longitude"], row["latitude"])
    assert (row["samples"], row["RSRP_mean"], row["NetworkMode"]) == (2, -95, None)
    assert (row["event_time"], row["local_date"]) == ("2025-06-19T00:00:00Z", "2025-06-19")

    triangle = "POLYGON ((0 0, 1 0, 1 1, 0 0))"
    query(
        f"""select 7 as fid, polygon, sum(9007199254740993) as exact, true as yes, 'Cóbh' as town
            from (values ('{triangle}'), (null)) as t(polygon) group by all order by polygon""",
        "-o",
        path,
    )
    fields = {"fid": 7, "exact": 9007199254740993, "yes": 1, "town": "Cóbh"}
    assert features_of(path) == [
        fields | {"fid_": 1, "shape": shapely.from_wkt(triangle)},
        fields | {"fid_": 2, "shape": None},
    ]
