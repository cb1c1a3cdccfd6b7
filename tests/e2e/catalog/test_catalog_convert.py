"""`catalog convert` on made-up documents."""

import json
import math

import pytest
import shapely
from pyproj import Geod, Proj
from shapely.geometry import Point, shape
from support.records import assert_valid_stac, stac_item, umm_granule

COLLECTION_1_MTL = """GROUP = L1_METADATA_FILE
  GROUP = METADATA_FILE_INFO
    LANDSAT_SCENE_ID = "LE70440342016001EDC00"
    LANDSAT_PRODUCT_ID = "LE07_L1TP_044034_20160101_20161016_01_T1"
    COLLECTION_NUMBER = 01
    FILE_DATE = 2016-10-16T01:02:03Z
  END_GROUP = METADATA_FILE_INFO
  GROUP = PRODUCT_METADATA
    DATA_TYPE = "L1TP"
    SPACECRAFT_ID = "LANDSAT_7"
    SENSOR_ID = "ETM"
    WRS_PATH = 044
    DATE_ACQUIRED = 2016-01-01
    SCENE_CENTER_TIME = "18:47:30.1234567Z"
    CORNER_UL_LAT_PRODUCT = 38.5
    CORNER_UL_LON_PRODUCT = -123.4
    CORNER_UR_LAT_PRODUCT = 38.4
    CORNER_UR_LON_PRODUCT = -120.6
    CORNER_LL_LAT_PRODUCT = 36.5
    CORNER_LL_LON_PRODUCT = -123.3
    CORNER_LR_LAT_PRODUCT = 36.4
    CORNER_LR_LON_PRODUCT = -120.7
    FILE_NAME_BAND_3 = "scene_B3.TIF"
  END_GROUP = PRODUCT_METADATA
  GROUP = IMAGE_ATTRIBUTES
    CLOUD_COVER = -1
    SUN_AZIMUTH = -20.5
  END_GROUP = IMAGE_ATTRIBUTES
END_GROUP = L1_METADATA_FILE
END
"""

ECHO10 = """<Granule><GranuleUR>{}</GranuleUR><Collection><DataSetId>Ice</DataSetId></Collection>
<Temporal><SingleDateTime>2020-01-01T00:00:00Z</SingleDateTime></Temporal></Granule>"""

MENDS_GRANULE = """<i:MI_Metadata xmlns:i="urn:i" xmlns="urn:m" xmlns:g="urn:g">
<fileIdentifier><CharacterString>swath-1</CharacterString></fileIdentifier>
<identificationInfo><MD_DataIdentification>
  <aggregationInfo><MD_AggregateInformation><aggregateDataSetIdentifier><MD_Identifier>
    <code><CharacterString>Winds</CharacterString></code>
    <codeSpace><CharacterString>gov.nasa.esdis.umm.entrytitle</CharacterString></codeSpace>
  </MD_Identifier></aggregateDataSetIdentifier></MD_AggregateInformation></aggregationInfo>
  <extent><EX_Extent>
    <geographicElement><EX_BoundingPolygon><polygon><g:Polygon><g:exterior><g:LinearRing>
      <g:posList>1 20 1 21 2 21 1 20</g:posList>
    </g:LinearRing></g:exterior></g:Polygon></polygon></EX_BoundingPolygon></geographicElement>
    <temporalElement><EX_TemporalExtent><extent><g:TimeInstant>
      <g:timePosition>2020-01-01T08:00:00+08:00</g:timePosition>
    </g:TimeInstant></extent></EX_TemporalExtent></temporalElement>
  </EX_Extent></extent>
</MD_DataIdentification></identificationInfo></i:MI_Metadata>"""


@pytest.fixture
def run_convert(geosluice, tmp_path):
    def run(document, *options, status=0):
        if not isinstance(document, str | bytes):
            document = json.dumps(document)
        (tmp_path / "in").write_bytes(document.encode() if isinstance(document, str) else document)
        return geosluice("catalog", "convert", "in", *options, status=status)

    return run


@pytest.fixture
def convert(run_convert):
    def valid_records(document, *options):
        records = [json.loads(line) for line in run_convert(document, *options).stdout.splitlines()]
        for record in records:
            assert_valid_stac(record)
        return records

    return valid_records


def polygon(*corners):
    points = [{"Longitude": lon, "Latitude": lat} for lon, lat in corners]
    return {"GPolygons": [{"Boundary": {"Points": points}}]}


def rectangle(*sides):
    names = [f"{side}BoundingCoordinate" for side in ("West", "South", "East", "North")]
    return {"BoundingRectangles": [dict(zip(names, sides, strict=True))]}


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_landsat_collection_1(convert, line_end):
    (item,) = convert("\ufeff" + COLLECTION_1_MTL.replace("\n", line_end))
    assert item["id"] == "LE07_L1TP_044034_20160101_20161016_01_T1"
    assert item["collection"] == "landsat-c1-l1"
    assert item["bbox"] == [-123.4, 36.4, -120.6, 38.5]
    assert item["assets"]["B3"]["eo:bands"] == [{"name": "B3", "common_name": "red"}]
    properties = item["properties"]
    assert properties["datetime"] == "2016-01-01T18:47:30.123456Z"
    assert (properties["platform"], properties["view:sun_azimuth"]) == ("landsat-7", 339.5)
    assert "eo:cloud_cover" not in properties


def framed_mtl(corners, **more):
    """Landsat 8 over the equator, in the UTM frame that holds these corners."""
    utm = Proj("EPSG:32631")
    west, south, east, north = shapely.MultiPoint([utm(*corner) for corner in corners]).bounds
    keys = {"SPACECRAFT_ID": "LANDSAT_8", "SENSOR_ID": "OLI_TIRS", "LANDSAT_PRODUCT_ID": "a"}
    keys |= {"DATE_ACQUIRED": "2020-01-01", "SCENE_CENTER_TIME": "10:00:00Z"} | more
    for name, x, y in [
        ("UL", west, north),
        ("UR", east, north),
        ("LL", west, south),
        ("LR", east, south),
    ]:
        lon, lat = utm(x, y, inverse=True)
        keys |= {f"CORNER_{name}_LON_PRODUCT": lon, f"CORNER_{name}_LAT_PRODUCT": lat}
    return {"LANDSAT_METADATA_FILE": {"PRODUCT_CONTENTS": keys}}


@pytest.mark.parametrize(("row", "heading"), [(60, 192.1), (184, -12.1)], ids=["day", "night"])
def test_a_landsat_scene_leans_as_its_track_does(convert, row, heading):
    corners = [
        Geod(ellps="WGS84").fwd(3, 0, heading + turn, 135e3)[:2] for turn in (45, 135, 225, 315)
    ]
    scene = shapely.Polygon(corners)
    usual, *others = convert(
        [
            framed_mtl(corners, WRS_ROW=row),
            framed_mtl(corners, WRS_ROW=row, ROLL_ANGLE=-12.5),
            framed_mtl([*corners, (4.5, 0)], WRS_ROW=row),
        ]
    )
    assert shape(usual["geometry"]).hausdorff_distance(scene) < 0.03
    for item in others:
        frame = shape(item["geometry"])
        assert frame.buffer(0.001).contains(scene) and frame.area > 1.3 * scene.area


def test_the_modis_tiles_divide_the_globe(run_convert):
    def granule(tile_id):
        box = {"WestBoundingCoordinate": 1, "EastBoundingCoordinate": 2}
        box |= {"SouthBoundingCoordinate": 3, "NorthBoundingCoordinate": 4}
        return umm_granule(tile_id, BoundingRectangles=[box]) | {
            "AdditionalAttributes": [{"Name": "TileID", "Values": [tile_id]}],
            "Platforms": [{"ShortName": "Terra"}, {"ShortName": "Aqua"}],
        }

    ids = [f"51{column:03}{row:03}" for column in range(36) for row in range(18)]
    granules = [granule(tile_id) for tile_id in [*ids, "31009009", "51036000", "51000018"]]
    items = [json.loads(line) for line in run_convert(granules).stdout.splitlines()]
    assert items[0]["properties"]["platform"] == "terra,aqua"
    tiles = {item["id"]: shape(item["geometry"]) for item in items if item["bbox"] != [1, 3, 2, 4]}
    assert sum(tile.area for tile in tiles.values()) == pytest.approx(360 * 180, rel=1e-3)
    assert len(tiles) == 460 and all(tile.is_valid for tile in tiles.values())
    assert shapely.union_all(list(tiles.values())).area == pytest.approx(360 * 180, rel=1e-3)
    sinusoidal, side = Proj(proj="sinu", R=1), math.radians(10)
    for tile_id, tile in tiles.items():
        x, y = sinusoidal(*tile.point_on_surface().coords[0])
        assert f"51{18 + math.floor(x / side):03}{8 - math.floor(y / side):03}" == tile_id


def test_a_mends_granule(convert):
    (item,) = convert(MENDS_GRANULE.encode("utf-16"))
    assert (item["id"], item["collection"], item["bbox"]) == ("swath-1", "Winds", [20, 1, 21, 2])
    assert item["properties"]["datetime"] == "2020-01-01T00:00:00Z"


def test_old_stac_is_upgraded(convert):
    old = stac_item("old", datetime="2018-03-04", **{"eo:platform": "LANDSAT_8", "c:id": "l8"})
    del old["stac_version"], old["collection"]
    old["properties"]["eo:bands"] = [{"name": "B1"}, {"name": "B2"}]
    old["assets"] = {"blue": {"href": "b2.tif", "eo:bands": [1]}}
    old["links"] = {"license": {"href": "terms.html"}}
    (item,) = convert(old)
    assert (item["stac_version"], item["collection"]) == ("1.0.0", "l8")
    assert item["properties"]["platform"] == "landsat-8"
    assert item["properties"]["end_datetime"] == "2018-03-04T23:59:59.999999Z"
    assert item["assets"]["blue"]["eo:bands"] == [{"name": "B2"}]


@pytest.mark.parametrize(
    ("geometry", "bbox", "inside", "outside"),
    [
        (rectangle(170, -5, -170, 5), [170, -5, -170, 5], (-175, 0), (0, 0)),
        (rectangle(-170, -5, 170, 5), [-170, -5, 170, 5], (0, 0), (175, 0)),
        (rectangle(20, -5, 10, 5), [20, -5, 10, 5], (-90, 0), (15, 0)),
        (rectangle(-180, -90, 180, 90), [-180, -90, 180, 90], (0, 0), (0, 91)),
        (rectangle(3, 4, 3, 4), [3, 4, 3, 4], (3, 4), (3, 5)),
        (
            polygon((179, 1), (-179, 1), (-179, 2), (179, 2)),
            [179, 1, -179, 2],
            (180, 1.5),
            (0, 1.5),
        ),
        (polygon((0, 80), (120, 80), (-120, 80)), [-180, 80, 180, 90], (60, 89), (60, 79)),
        (polygon((10, -80), (130, -80), (-110, -80)), [-180, -90, 180, -80], (0, -89), (0, 0)),
    ],
)
def test_footprints_over_the_antimeridian_and_the_poles(convert, geometry, bbox, inside, outside):
    (item,) = convert(umm_granule("g", **geometry))
    assert item["bbox"] == bbox
    footprint = shape(item["geometry"])
    assert footprint.covers(Point(inside)) and not footprint.covers(Point(outside))
    assert convert(item) == [item]


@pytest.mark.parametrize(
    ("ring", "bbox"),
    [
        (
            [(174, 48), (-179, 48), (-179, 56), (-180, 56), (180, 56), (174, 56)],
            [174, 48, -179, 56],
        ),
        ([(-179, 8), (-179.995, 2), (180, 1), (-180, 8)], [-180, 1, -179, 8]),
        ([(-180, 0), (180, 0), (180, 8), (-180, 8)], [-180, 0, 180, 8]),
        ([(-180, 70), (0, 75), (180, 70), (180, 90), (-180, 90)], [-180, 70, 180, 90]),
    ],
)
def test_a_bad_cut_at_the_antimeridian_is_mended_and_a_good_one_kept(convert, ring, bbox):
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    (item,) = convert(stac_item("tile") | {"geometry": geometry})
    assert item["bbox"] == bbox


def test_the_edges_of_nasa_polygons_are_great_circles(convert):
    (item,) = convert(umm_granule("g", **polygon((-50, 60), (10, 58), (20, 75))))
    outline = shape(item["geometry"]).exterior
    arc = Geod(ellps="sphere").npts(-50, 60, 10, 58, 20)
    assert max(outline.distance(Point(point)) for point in arc) < 0.06


def test_bad_records_are_named_and_the_rest_converted(run_convert):
    lines = [
        json.dumps(stac_item("first")),
        '{"type": "Feature", ',
        json.dumps(stac_item("timeless", datetime=None)),
        json.dumps(stac_item("cloudy", **{"eo:cloud_cover": "thick"})),
        json.dumps(umm_granule("swapped", **polygon((1, 120), (2, 120), (2, 121)))),
        json.dumps(stac_item("future") | {"stac_version": "2.0.0"}),
        json.dumps(stac_item("odd", assets={"a": {"href": "a.tif", "roles": "data"}})),
        json.dumps(stac_item("last")),
    ]
    result = run_convert("\n".join(lines), status=1)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["first", "last"]
    for reason in (
        "record 2: malformed JSON",
        "timeless: it has no time",
        "cloudy: its eo:cloud_cover must be a number",
        "swapped: its footprint",
        "STAC 2.0.0 is newer",
        'odd: the asset "a": its roles must be a list',
    ):
        assert reason in result.stderr


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ("", "it is empty"),
        ("<html/>", "no format that is known"),
        (ECHO10[:-5], "malformed XML at line 2"),
        (COLLECTION_1_MTL[:400], "cut short"),
    ],
)
def test_unreadable_documents(run_convert, document, reason):
    assert reason in run_convert(document, status=1).stderr


def test_xml_loads_no_entity_and_no_dtd(run_convert, convert, tmp_path):
    (tmp_path / "private").write_text("confidential")
    (tmp_path / "names.dtd").write_text('<!ENTITY x "confidential">')
    declared = f'<!DOCTYPE Granule [<!ENTITY x SYSTEM "{tmp_path}/private">]>'
    result = run_convert(declared + ECHO10.format("&x;"), status=1)
    assert "declares XML entities" in result.stderr and not result.stdout

    (item,) = convert(f'<!DOCTYPE Granule SYSTEM "{tmp_path}/names.dtd">' + ECHO10.format("a&x;"))
    assert item["id"] == "a"


def test_a_providers_own_json_and_xml(convert, write_config):
    mappings = {
        "list": {
            "when": "scenes/scene_no",
            "records": "scenes",
            "time_format": "%Y%m%d %H%M %z",
            "fields": {
                "id": "scene_no",
                "collection": "'gf-1'",
                "datetime": "concat(taken, ' +0800')",
                "platform": "卫星",
                "eo:cloud_cover": ["cloud", "../usual_cloud"],
                "keywords": "tags",
                "gf:passes": "passes",
            },
            "footprint": {"geojson": "outline"},
            "assets": {"each": "files", "href": "url", "checksum": "md5", "algorithm": "'MD5'"},
        },
        "sheet": {
            "when": "/Sheet",
            "fields": {"id": "@name", "start_datetime": "From", "end_datetime": "To"},
            "footprint": [{"wkt": "Area"}, {"lat_lon": "Corners"}],
        },
    }
    config = write_config({"catalog": {"location": "catalog", "mappings": mappings}})
    scene = {
        "scene no": 17,
        "taken": "20240601 0800",
        "卫星": "GF-1",
        "tags": ["长江洪水监测"],
        "passes": 3,
        "outline": {"type": "Point", "coordinates": [114.3, 30.6]},
        "files": [{"url": "a.tif", "md5": "AB" * 16}],
    }
    first, second = convert(
        {"usual_cloud": "5", "scenes": [scene, scene | {"scene no": 18, "cloud": 1.5}]},
        "--config",
        config,
    )
    assert (first["id"], first["collection"]) == ("17", "gf-1")
    assert first["properties"] == {
        "datetime": "2024-06-01T00:00:00Z",
        "platform": "GF-1",
        "eo:cloud_cover": 5,
        "keywords": ["长江洪水监测"],
        "gf:passes": 3,
        "geosluice:themes": ["disasters", "floods"],
    }
    assert first["assets"]["a.tif"]["file:checksum"] == "d50110" + "ab" * 16
    assert second["properties"]["eo:cloud_cover"] == 1.5

    (item,) = convert(
        '<Sheet name="s"><From>2020-01-01</From><To>2020-01-02</To><Corners>0,5 0,6 1,6</Corners>'
        "<Area>POLYGON ((0 0, 1 0, 1 1, 0 0))</Area></Sheet>",
        "--config",
        config,
    )
    assert shape(item["geometry"]).area == 1 and item["bbox"] == [0, 0, 6, 1]


def test_endlessly_nested_wkt_is_refused(run_convert, write_config):
    mapping = {"when": "area", "fields": {"id": "name"}, "footprint": {"wkt": "area"}}
    config = write_config({"catalog": {"location": "catalog", "mappings": {"m": mapping}}})
    document = {"area": "GEOMETRYCOLLECTION(" * 100_000}
    assert "is not WKT" in run_convert(document, "--config", config, status=1).stderr


def test_a_wrong_mapping_is_reported_with_its_line(run_convert, write_config):
    mapping = {"when": "a[", "fields": {"title": "t"}}
    config = write_config({"catalog": {"location": "catalog", "mappings": {"m": mapping}}})
    problems = run_convert("{}", "--config", config, status=78).stderr
    assert "pipeline.yaml:6" in problems and "XPath" in problems and 'a path for "id"' in problems


def test_themes(convert, write_config):
    items = [
        stac_item("russian", title="НАВОДНЕНИЕ в Сибири"),
        stac_item("inside-words", title="Rice service demo", keywords=["land", "cover"]),
        stac_item("by-collection", "MOD14A1_061"),
    ]

    def themes(*options):
        return [item["properties"]["geosluice:themes"] for item in convert(items, *options)]

    assert themes() == [["disasters", "floods"], [], ["fires"]]
    own = {"paddies": {"keywords": ["rice"]}, "disasters": {"collections": ["mod14*"]}, "fires": {}}
    config = write_config({"catalog": {"location": "catalog", "themes": own}})
    assert themes("--config", config) == [["floods"], ["paddies"], ["disasters"]]


@pytest.mark.parametrize(
    "identifier",
    [
        "{}",
        "<CharacterString>{}</CharacterString>",
        "<MD_Identifier><code>{}</code></MD_Identifier>",
    ],
)
def test_an_iso_identifier_may_be_plain_text(convert, identifier):
    acquisition = f"""<acquisitionInformation><MI_AcquisitionInformation><platform><MI_Platform>
        <identifier>{identifier.format("Sentinel-2A")}</identifier>
        <instrument><MI_Instrument><identifier>{identifier.format("MSI")}</identifier>
        </MI_Instrument></instrument>
        </MI_Platform></platform></MI_AcquisitionInformation></acquisitionInformation>"""
    (item,) = convert(MENDS_GRANULE.replace("</i:MI_Metadata>", acquisition + "</i:MI_Metadata>"))
    assert item["properties"]["platform"] == "sentinel-2a"
    assert item["properties"]["instruments"] == ["msi"]


def test_a_folder_stands_for_its_files(geosluice, write_config, tmp_path):
    (tmp_path / "scenes/2020").mkdir(parents=True)
    (tmp_path / "scenes/_SUCCESS").write_text("done")
    for path in ("a", "2020/b"):
        (tmp_path / f"scenes/{path}.xml").write_text(ECHO10.format(path[-1]))
    lines = geosluice("catalog", "convert", "scenes").stdout.splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == ["a", "b"]
    config = write_config({"catalog": {"location": "catalog"}})
    assert "2 added" in geosluice("catalog", "add", config, "scenes").stderr
