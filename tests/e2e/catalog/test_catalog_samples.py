"""Real metadata in every format, against the Items that others made of the same scenes."""

import json
import subprocess
from datetime import datetime

import pytest
import shapely
from pyproj import Proj
from shapely.geometry import shape
from support.checkout import PROGRAM
from support.records import assert_valid_stac


def convert(*arguments, **options):
    result = subprocess.run(
        [PROGRAM, "catalog", "convert", *arguments], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def samples(shared_data):
    return shared_data / "catalog"


@pytest.fixture(scope="module")
def records(samples):
    return convert(*sorted(path for path in samples.rglob("*") if path.is_file()))


def pairs(samples, ours, theirs, name_of):
    """Our Item for each file, and the published one as it was written."""
    paths = sorted(samples.glob(ours))
    assert paths
    for path, item in zip(paths, convert(*paths), strict=True):
        (published,) = samples.glob(f"stac-items/{theirs}/{name_of(path)}*")
        yield item, json.loads(published.read_text())


def instant(item, key):
    return datetime.fromisoformat(item["properties"][key])


def unrolled(item):
    """The footprint in one piece, with longitudes from 0 to 360 if it is by the antimeridian."""
    footprint = shape(item["geometry"])
    if footprint.bounds[2] - footprint.bounds[0] > 180:
        footprint = shapely.transform(footprint, lambda x, y: (x % 360, y), interleaved=False)
    return shapely.union_all([shapely.make_valid(part) for part in shapely.get_parts(footprint)])


def test_every_sample_becomes_valid_stac(records):
    assert len(records) == 123
    for record in records:
        assert_valid_stac(record)


def test_converting_again_changes_nothing(records):
    again = convert("-", input="\n".join(map(json.dumps, records)))
    assert again == records


def test_landsat_agrees_with_usgs(samples):
    by_id = {}
    for item, usgs in pairs(samples, "landsat-mtl/*", "landsat", lambda p: p.name[:40]):
        assert by_id.setdefault(item["id"], item) == item, "text, JSON and XML differ"
        assert usgs["id"].startswith(item["id"])
        assert item["properties"]["datetime"].startswith(usgs["properties"]["datetime"][:22])
        assert item["properties"]["eo:cloud_cover"] == usgs["properties"]["eo:cloud_cover"]
        ours, theirs = unrolled(item), unrolled(usgs)
        in_km = Proj(proj="aeqd", lon_0=ours.centroid.x, lat_0=ours.centroid.y, units="km")
        ours, theirs = (shapely.transform(s, in_km, interleaved=False) for s in (ours, theirs))
        if "084024" in item["id"]:
            # USGS's ring crosses itself: for its west and east corners it has points beside the
            # antimeridian. Its north and south corners are sound.
            for corner in usgs["geometry"]["coordinates"][0][0:4:2]:
                assert (
                    shapely.extract_unique_points(ours).distance(shapely.Point(in_km(*corner))) < 4
                )
            assert ours.buffer(4).contains(theirs)
        else:
            assert ours.hausdorff_distance(theirs) < 4, item["id"]


def test_sentinel_2_agrees(samples):
    for item, other in pairs(samples, "sentinel2-mtd/*/*", "sentinel2", lambda p: p.parent.name):
        assert instant(item, "datetime") == instant(other, "datetime")
        assert item["bbox"] == pytest.approx(other["bbox"], abs=1e-4)
        assert unrolled(item).hausdorff_distance(unrolled(other)) < 0.01
        assert {"name": "B04", "common_name": "red"} in item["properties"]["eo:bands"]


def test_sentinel_1_agrees(samples):
    found = pairs(samples, "sentinel1-manifest/*/*", "sentinel1", lambda p: p.parent.name[:-5])
    for item, other in found:
        for key in ("datetime", "start_datetime", "end_datetime"):
            assert abs(instant(item, key) - instant(other, key)).total_seconds() <= 1e-6
        assert shape(item["geometry"]).equals(shape(other["geometry"]))
        assert item["id"] == other["id"] or "_SL1_" in other["id"]


def test_modis_agrees(samples):
    for item, other in pairs(samples, "modis-hdf-xml/*", "modis", lambda p: p.name[:-22]):
        assert item["id"] == other["id"]
        for key in ("start_datetime", "end_datetime"):
            assert instant(item, key) == instant(other, key)
        assert item["properties"]["platform"] == other["properties"]["platform"]
        assert shape(item["geometry"]).hausdorff_distance(shape(other["geometry"])) < 0.02


def test_land_cover_tiles_stay_in_their_zone(samples):
    tiles = convert(samples / "stac-items/arrays/io-lulc-annual-v02-pc.json")
    assert [[round(side) for side in tile["bbox"]] for tile in tiles] == [
        [173, 64, -179, 72],
        [173, 56, -179, 64],
        [173, 48, -179, 56],
        [174, 0, -180, 8],
    ]


def test_what_has_only_an_orbit_is_kept_without_a_footprint(samples):
    names = ["echo10/OMSO2*", "echo10/GLAH06*", "umm-g/*/atl03*", "iso19115/*granule-ATL06*"]
    items = convert(*(next(samples.glob(name)) for name in names))
    assert len(items) >= 4
    assert all(item["geometry"] is None and "bbox" not in item for item in items)


def test_iso_collections_and_granules_find_each_other(samples):
    *collections, atl04, _, granule = convert(*sorted(samples.glob("iso19115/*")))
    assert [record["type"] for record in collections] == ["Collection"] * 5
    assert atl04["collection"] == "ATL04_000"
    assert granule["collection"].split("_")[0] == collections[-1]["id"].split("_")[0] == "SPL3SMP"
    assert "soil" in collections[-1]["geosluice:themes"]
    assert collections[2]["extent"] == {
        "spatial": {"bbox": [[-50, -59.5, -1.14, -45.49]]},
        "temporal": {"interval": [["1992-10-02T00:00:00Z", "1992-11-25T23:59:59.999999Z"]]},
    }


def test_umm_g_gives_back_what_was_exported(records):
    items = [record for record in records if record["type"] == "Feature"]
    granules = convert("-", "--to", "umm-g", input="\n".join(map(json.dumps, items)))
    again = convert("-", input="\n".join(map(json.dumps, granules)))
    for item, back in zip(items, again, strict=True):
        assert (back["id"], back["collection"]) == (item["id"], item["collection"])
        for key in ("start_datetime", "end_datetime", "eo:cloud_cover"):
            assert back["properties"].get(key) == item["properties"].get(key)
        assert {a["href"] for a in back["assets"].values()} == {
            a["href"] for a in item["assets"].values()
        }
        if item["geometry"]:
            before, after = shape(item["geometry"]), shape(back["geometry"])
            assert before.symmetric_difference(after).area < 1e-3 * before.area, item["id"]
