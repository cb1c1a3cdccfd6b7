"""Layer files in each format and CRS, and the normal form of their shapes."""

import csv
import json
import random
import sqlite3
import struct
import zipfile
from contextlib import closing

import pyproj
import pytest
import shapely
from support.events import START_MS, event, write_csv, write_zones


@pytest.fixture
def located(geosluice, write_config, read_table, tmp_path_factory):
    """Gives the table's columns for some places. `.log` is what the run said."""

    def run(layer, places):
        folder = tmp_path_factory.mktemp("run")
        events = ({"ts": START_MS, "n": n, "lon": x, "lat": y} for n, (x, y) in enumerate(places))
        settings = {
            "source": {"files": [write_csv(folder / "in.csv", events)]},
            "fields": {"keep_zero_position": True},
            "layers": {"area": layer},
            "table": {"location": folder / "events"},
        }
        run.log = geosluice("run", write_config(settings)).stderr
        return read_table(folder / "events").sort_by("n").to_pydict()

    return run


@pytest.fixture
def holds(located, tmp_path):
    """Says which of the places a shape holds."""

    def run(wkt, places):
        (tmp_path / "shape.csv").write_text(f'id,WKT\nA,"{wkt}"\n')
        ids = located({"file": "shape.csv", "id": "id"}, places)["area_id"]
        return [place for place, found in zip(places, ids, strict=True) if found]

    return run


@pytest.mark.parametrize(
    ("rings", "inside", "outside"),
    [
        (
            "(170 0, -170 0, -170 10, 170 10, 170 0), (179 4, -179 4, -179 6, 179 6, 179 4)",
            [(175, 5), (-175, 5), (180, 1), (-180, 1), (-170, 10), (180, 4), (-179, 5)],
            [(0, 5), (169, 5), (180, 5), (-180, 5), (-179.5, 5)],
        ),
        ("(170 0, 190 0, 190 10, 170 10, 170 0)", [(175, 5), (-175, 5)], [(0, 5), (-169, 5)]),
        ("(170 0, 180 0, 180 10, 170 10, 170 0)", [(180, 5), (-180, 5)], [(-179.999, 5)]),
        ("(-180 -60, 180 -60, 180 60, -180 60, -180 -60)", [(0, 0), (180, 60)], [(0, 61)]),
        ("(-179.995 0, 179.995 0, 179.995 9, -179.995 9, -179.995 0)", [(0, 5)], [(180, 5)]),
        ("(0 80, 120 80, -120 80, 0 80)", [(0, 90), (77, 90), (180, 85), (0, 80)], [(0, 79)]),
        ("(0 -70, 120 -70, -120 -70, 0 -70)", [(9, -90), (-180, -80)], [(0, -69), (0, 90)]),
        ("(0 0, 2 2, 2 0, 0 2, 0 0)", [(0.2, 1), (1.8, 1), (1, 1)], [(1, 0.2)]),
        ("(-100 -60, 120 -60, 120 60, -100 60, -100 -60)", [(1, 0), (10, 60)], [(170, 0)]),
        ("(135 0, -135 0, -135 9, 135 9, 135 0)", [(170, 5)], [(1, 5)]),
    ],
    ids=[
        "short-way",
        "past-180",
        "one-line",
        "world",
        "near-world",
        "north",
        "south",
        "bow-tie",
        "wide",
        "just-near",
    ],
)
def test_the_normal_form(holds, rings, inside, outside):
    assert holds(f"POLYGON ({rings})", inside + outside) == inside


def test_the_log_names_each_feature_that_crosses(located, tmp_path):
    boxes = {"fiji": shapely.box(177, -19, -179, -16), "wide": shapely.box(-100, 1, 120, 60)}
    features = [
        {"type": "Feature", "properties": {"id": name}, "geometry": box.__geo_interface__}
        for name, box in boxes.items()
    ]
    collection = {"type": "FeatureCollection", "features": features}
    (tmp_path / "a.geojson").write_text(json.dumps(collection))
    assert located({"file": "a.geojson", "id": "id"}, [(180, -17)])["area_id"] == ["fiji"]
    crossing = [line for line in located.log.splitlines() if "crossing the antimeridian" in line]
    assert crossing and all("fiji" in line for line in crossing)


def test_a_zipped_file_with_a_crs_of_the_users_and_parts_that_share_an_id(located, tmp_path):
    def feature(code, west):
        geometry = shapely.box(west, 570_000, west + 1000, 571_000).__geo_interface__
        return {"type": "Feature", "properties": {"code": code, "kind": 3}, "geometry": geometry}

    features = [feature("007", 560_000), feature("010", 562_000), feature("007", 564_000)]
    with zipfile.ZipFile(tmp_path / "areas.zip", "w") as archive:
        collection = {"type": "FeatureCollection", "features": features}
        archive.writestr("export/areas.geojson", json.dumps(collection))
    to_degrees = pyproj.Transformer.from_crs(2157, 4326, always_xy=True).transform
    places = [to_degrees(east, 570_500) for east in range(560_500, 565_000, 1000)]
    rows = located({"file": "areas.zip", "id": "code", "crs": "EPSG:2157", "copy": "kind"}, places)
    assert rows["area_id"] == ["007", None, "010", None, "007"]
    assert rows["area_kind"] == [3, None, 3, None, 3]


@pytest.mark.parametrize(
    ("row", "field", "words"),
    [
        ('A,"POLYGON ((0 0, 1 0, 1 1, 0 0))"', "code", "the fields are: id"),
        ('A,"POLYGON ((5e5 0, 6e5 0, 6e5 9, 5e5 0))"', "id", "their CRS must be given"),
        ('A,"POLYGON ((39 116, 40 116, 40 117, 39 116))"', "id", "swapped"),
        ('A,"POINT (1 1)"', "id", "a layer needs polygons"),
        (',"POLYGON ((0 0, 1 0, 1 1, 0 0))"', "id", "no value in the id field"),
    ],
    ids=["field", "projected", "swapped", "point", "id"],
)
def test_a_bad_file_is_explained(geosluice, tmp_path, row, field, words):
    (tmp_path / "bad.csv").write_text(f"id,WKT\n{row}\n")
    arguments = ["enrich", "-", f"--layer=area=bad.csv:{field}"]
    result = geosluice(*arguments, input="lon,lat\n1,1\n", status=None)
    assert result.returncode != 0 and words in result.stderr


def test_a_layer_is_found_in_a_file_by_its_name(geosluice, tmp_path):
    def zone(code):
        polygon = {"type": "Polygon", "arcs": [[0]], "properties": {"code": code}}
        return {"type": "GeometryCollection", "geometries": [polygon]}

    topology = {
        "type": "Topology",
        "objects": {"states": zone("s"), "counties": zone("c")},
        "arcs": [[[10, 50], [12, 50], [12, 51], [10, 51], [10, 50]]],
    }
    (tmp_path / "atlas.topojson").write_text(json.dumps(topology))
    write_csv(tmp_path / "a.csv", [event(0)])
    found = geosluice("enrich", "a.csv", "--layer", "counties=atlas.topojson:code")
    assert found.stdout.endswith(",c\n")
    refusal = geosluice("enrich", "a.csv", "--layer", "zone=atlas.topojson:code", status=78)
    assert 'states, counties; or use that name in place of "zone"' in refusal.stderr


def test_no_layer_may_be_called_cells(geosluice, write_config, tmp_path):
    settings = {
        "source": {"files": [write_csv(tmp_path / "in.csv", [event(0)])]},
        "layers": {"Cells": write_zones(tmp_path)["zone"]},
        "table": {"location": "events"},
    }
    assert "choose another" in geosluice("run", write_config(settings), status=78).stderr


# ---- Real files, read here without GDAL ----


def read_geojson(path, field):
    features = json.loads(path.read_text())["features"]
    return [(f["properties"][field], shapely.geometry.shape(f["geometry"])) for f in features]


def read_wkt(path, field):
    csv.field_size_limit(1 << 30)
    rows = csv.DictReader(path.read_text().splitlines())
    return [(row[field], shapely.from_wkt(row["WKT"])) for row in rows]


def read_topojson(path, field):
    return read_wkt(path.with_name("prefectures-wkt.csv"), field)


def read_geopackage(path, field):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        [(table, column)] = database.execute(
            "SELECT table_name, column_name FROM gpkg_geometry_columns"
        )
        rows = database.execute(f'SELECT "{field}", "{column}" FROM "{table}"').fetchall()
    envelope_sizes = [0, 32, 48, 48, 64]
    return [(id, shapely.from_wkb(b[8 + envelope_sizes[b[3] >> 1 & 7] :])) for id, b in rows]


def read_dbf(path, field):
    data = path.read_bytes()
    count, first, size = struct.unpack_from("<IHH", data, 4)
    encoding, start = "cp1251" if path.with_suffix(".cpg").exists() else "cp1252", 1
    for at in range(32, first - 1, 32):
        if data[at : at + 11].split(b"\0")[0].decode() == field:
            starts = range(first + start, first + count * size, size)
            return [data[i : i + data[at + 16]].decode(encoding).strip() for i in starts]
        start += data[at + 16]
    raise KeyError(field)


def read_shapefile(path, field):
    data, at, features = path.read_bytes(), 100, []
    for id in read_dbf(path.with_suffix(".dbf"), field):
        ring_count, count = struct.unpack_from("<ii", data, at + 44)
        starts = struct.unpack_from(f"<{ring_count}i", data, at + 52)
        xy = list(struct.iter_unpack("<dd", data[at + 52 + 4 * ring_count :][: 16 * count]))
        rings = [xy[a:b] for a, b in zip(starts, [*starts[1:], count], strict=True)]
        features.append((id, shapely.build_area(shapely.MultiLineString(rings))))
        at += 8 + 2 * struct.unpack_from(">i", data, at + 4)[0]
    return features


@pytest.mark.parametrize(
    ("name", "field", "crs", "read"),
    [
        ("russia/regions.shp", "region", 4326, read_shapefile),
        ("russia/districts/chukotka.geojson", "district", 4326, read_geojson),
        ("china/provinces.geojson", "区划码", 4326, read_geojson),
        ("china/prefectures-wkt.csv", "id", 4326, read_wkt),
        ("china/cn-atlas.topojson", "id", 4326, read_topojson),
        ("ireland/counties_itm.gpkg", "COUNTY", 2157, read_geopackage),
        ("ireland/cork_city_boundary.gpkg", "fid", 29902, read_geopackage),
        ("montpellier/VilleMTP_MTP_SousQuartiers.shp", "LIBSQUART", 2154, read_shapefile),
    ],
    ids=lambda value: value if "/" in str(value) else "",
)
def test_real_files(located, shared_data, name, field, crs, read):
    """Points by the borders; in a projected file, a few metres clear of them."""
    path, rng = shared_data / "boundaries" / name, random.Random(1)
    features = read(path, field)
    shapes = shapely.make_valid([shape for _, shape in features], method="structure")
    vertices, tree = shapely.get_coordinates(shapes), shapely.STRtree(shapes)
    reach = 0.01 if crs == 4326 else 40
    points = shapely.points(
        [[axis + rng.uniform(-reach, reach) for axis in v] for v in rng.choices(vertices, k=500)]
    )
    if crs == 4326:
        points = points[abs(shapely.get_x(points)) < 180]
    else:
        points = points[shapely.distance(points, shapely.union_all(shapely.boundary(shapes))) > 3]
    expected = []
    for point in points:
        around = tree.query(point, "intersects")
        expected.append(
            min(((shapes[i].area, features[i][0]) for i in around), default=[0, None])[1]
        )

    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    layer = {"file": path, "id": field} | ({"sublayer": "prefectures"} if "topo" in name else {})
    assert located(layer, [to_degrees(p.x, p.y) for p in points])["area_id"] == expected
    assert sum(id is not None for id in expected) > 100
    assert ("repaired" in located.log) == name.startswith("china")
