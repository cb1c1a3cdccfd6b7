"""Grid ids against other implementations, and a user's own grid."""

import csv
import io
import math
import random
import subprocess
from fractions import Fraction

import h3
import pygeohash
import pyproj
import pytest
import s2sphere
from support.checkout import ROOT
from support.events import event, write_csv


def points():
    """Anywhere, on round numbers, and on the edges of the world."""
    rng = random.Random(1)
    found = [(rng.uniform(-180, 180), rng.uniform(-90, 90)) for _ in range(1500)]
    found += [(round(lon, 2), round(lat, 2)) for lon, lat in found[:500] if lon > -179.99]
    return found + [(lon, lat) for lon in (-135, -6, 0, 45, 180) for lat in (-90, -45, 0, 45, 90)]


@pytest.fixture
def ids_of(geosluice, tmp_path):
    """Gives a list of ids, one for each place, for each of the grids."""

    def run(places, *grids):
        path = write_csv(tmp_path / "in.csv", ({"lon": lon, "lat": lat} for lon, lat in places))
        result = geosluice("enrich", path, *(f"--grid={grid}" for grid in grids))
        rows = list(csv.reader(io.StringIO(result.stdout)))[1:]
        return [list(column) for column in zip(*rows, strict=True)][-len(grids) :]

    return run


def s2_token(lon, lat, level):
    leaf = s2sphere.CellId.from_lat_lng(s2sphere.LatLng.from_degrees(lat, lon))
    return leaf.parent(level).to_token()


def geosot_id(lon, lat, level):
    def word(degrees):
        seconds, ticks = divmod(int(abs(Fraction(str(degrees))) * 3600 * 2048), 2048)
        sign = int(degrees < 0)
        return f"{sign}{seconds // 3600:08b}{seconds // 60 % 60:06b}{seconds % 60:06b}{ticks:011b}"

    bits = "".join(y + x for y, x in zip(word(lat), word(lon), strict=True))
    return str(int(bits[: 2 * level], 2))


@pytest.mark.parametrize(
    ("grid", "levels", "expected"),
    [
        ("h3", [0, 5, 9, 15], lambda lon, lat, level: h3.latlng_to_cell(lat, lon, level)),
        ("s2", [0, 1, 13, 16, 30], s2_token),
        ("geohash", [1, 6, 7, 12], lambda lon, lat, level: pygeohash.encode(lat, lon, level)),
        ("geosot", [1, 9, 15, 21, 31, 32], geosot_id),
    ],
)
def test_ids_equal_another_implementation(ids_of, grid, levels, expected):
    places = points()
    columns = ids_of(places, *(f"{grid}:{level}" for level in levels))
    for level, ids in zip(levels, columns, strict=True):
        assert ids == [expected(lon, lat, level) for lon, lat in places]


def square(transformer, lon, lat, size, unit_m=1):
    x, y = (math.floor(axis * unit_m / size) * size for axis in transformer.transform(lon, lat))
    return f"E{x}_N{y}"


def test_squares_count_from_the_origin_of_the_utm_zone(ids_of):
    rng = random.Random(2)
    places, expected = [], []
    for zone, side in [(1, "N"), (29, "N"), (31, "S"), (50, "N"), (60, "S")]:
        crs = (32600 if side == "N" else 32700) + zone
        transformer = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
        for _ in range(200):
            lon = rng.uniform(0, 6) + zone * 6 - 186
            lat = rng.uniform(0, 84) * (1 if side == "N" else -1)
            places.append((lon, lat))
            expected.append(f"{zone:02}{side}_{square(transformer, lon, lat, 50)}")
    assert ids_of(places, "square") == [expected]


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "unit_m"),
    [(2157, -8.5, 52, 1), (3035, 10, 52, 1), (3857, 0, 0, 1), (2263, -74, 40.7, 1200 / 3937)],
    ids=["irish", "northing-first", "about-its-origin", "in-feet"],
)
def test_squares_in_a_chosen_crs(ids_of, crs, lon, lat, unit_m):
    rng = random.Random(3)
    places = [(lon + rng.uniform(-0.2, 0.2), lat + rng.uniform(-0.2, 0.2)) for _ in range(200)]
    transformer = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    expected = [square(transformer, *place, 100, unit_m) for place in places]
    assert ids_of(places, f"square:100:EPSG:{crs}") == [expected]


def build_plugin(source, library):
    command = ["cc", "-shared", "-fPIC", "-I", ROOT, source, "-o", library]
    subprocess.run(command, check=True)


def test_the_example_plugin(geosluice, ids_of, write_config, read_table, tmp_path):
    build_plugin(ROOT / "examples/maidenhead.c", tmp_path / "libmaidenhead.so")
    newington, munich, montevideo = (-72.727260, 41.714775), (11.60833, 48.14666), (-56.21, -34.91)
    assert ids_of([newington, munich, montevideo], "./libmaidenhead.so") == [
        ["FN31pr", "JN58td", "GF15vc"]
    ]

    write_csv(tmp_path / "events.csv", [event(0, lon=munich[0], lat=munich[1])])
    settings = {
        "source": {"files": ["events.csv"]},
        "grids": [{"library": "libmaidenhead.so", "parameter": 2}, "h3:9", "h3:5"],
        "table": {"location": "events"},
    }
    geosluice("run", write_config(settings), cwd="/")
    [row] = read_table(tmp_path / "events").to_pylist()
    assert (row["maidenhead"], row["h3_5"]) == ("JN58", h3.latlng_to_cell(*munich[::-1], 5))

    settings["grids"] = ["./libmaidenhead.so:9"]
    assert "1 to 4 pairs" in geosluice("validate", write_config(settings), status=78).stderr


def test_a_plugin_for_another_interface_is_refused(geosluice, tmp_path):
    (tmp_path / "newer.c").write_text("const unsigned geosluice_grid = 2;")
    build_plugin(tmp_path / "newer.c", tmp_path / "newer.so")
    path = write_csv(tmp_path / "in.csv", [event(0)])
    assert "version 2" in geosluice("enrich", path, "--grid=./newer.so", status=78).stderr
