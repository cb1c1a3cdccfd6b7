"""geosluice query --with: CSV files as people save them."""

import json

import pytest
import shapely
from pyproj import CRS


@pytest.fixture
def over_csv(geosluice, write_config, tmp_path):
    """Runs SQL over a file of that text, as the table `b`."""
    config = write_config({"catalog": {"location": "catalog"}})

    def run(text, sql="from b", **how):
        (tmp_path / "b.csv").write_text(text)
        return geosluice("query", config, sql, "--with", "b=b.csv", "--format", "jsonl", **how)

    return run


TRIANGLE = "POLYGON ((1 2, 3 2, 3 4, 1 2))"
TRIANGLE_HEX = shapely.to_wkb(
    shapely.set_srid(shapely.from_wkt(TRIANGLE), 4326), hex=True, include_srid=True
)
TRIANGLE_JSON = shapely.to_geojson(shapely.from_wkt(TRIANGLE))


@pytest.mark.parametrize(
    "text",
    [
        f'code,levels,height,WKT\n007, 9, 9.5,"{TRIANGLE}"\n,,,\n,-,-,\n8,10,,\n  ',
        f'Schools, tall, 2025, Cork\n\ncode,levels,height,WKT\n007,9,9.5,"{TRIANGLE}"\n8,10,NA,',
        f"\ufeffsep=;\r\ncode;levels;height;WKT\r\n007;9;9,5;{TRIANGLE}\r\n8;10;n/a;n/a\r\n",
        f"code\tlevels\theight\tgeom\n007\t9\t9.5\t{TRIANGLE_HEX}\n8\t10\t-\t\n",
        f"code|levels|height|Geometry\n007|9|9.5|{TRIANGLE_JSON}\n8|10|#N/A|\n",
        f'code,levels,height,polygon\n007,9,9.5,"SRID=4326;{TRIANGLE}"\n8,10,,\n',
    ],
)
def test_a_csv_file_however_it_was_saved(over_csv, text):
    result = over_csv(text)
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"code": "007", "levels": 9, "height": 9.5, "polygon": TRIANGLE},
        {"code": "8", "levels": 10, "height": None, "polygon": None},
    ]
    assert result.stderr == ""


@pytest.mark.parametrize(
    "text",
    [
        "Report:,Cells,\nDate:,Monday,\ncell,site,band\n9,Quay,800\n10,,\n",
        "cell;note\n9;new, tall, on a hill\n10;old, low, in a dip\n",
        "cell\n9\n10\n",
    ],
)
def test_the_header_of_a_csv_file_without_shapes_is_found(over_csv, text):
    assert json.loads(over_csv(text, "select sum(cell) as sum from b").stdout) == {"sum": 19}


@pytest.mark.parametrize(
    ("row", "status", "words"),
    [
        ("b\0,3,POINT (1 2)", 1, "line 4: it holds a NUL byte"),
        ("b,3,4,POINT (1 2)", 1, "line 4: 4 fields where the header has 3"),
        ("b,3,POINT (1", 1, 'line 4: "WKT": it is not well-formed WKT'),
        ("Total,3,", 0, 'the last row, "Total", looks like totals'),
        ("b,3", 0, "line 4: 2 fields where the header has 3; the rest are empty"),
        ("b,about 3,", 0, '"levels" is read as text, since "about 3" is no plain number'),
    ],
)
def test_a_fault_in_a_csv_file_is_named(over_csv, row, status, words):
    assert words in over_csv(f"name,levels,WKT\na,1,\na,2,\n{row}\n", status=status).stderr


def test_a_point_among_decimal_commas_is_not_guessed_at(over_csv):
    result = over_csv("band;power\n800;4,5\n900;4,5\n1.800;4,5\n", "from b offset 2")
    assert json.loads(result.stdout) == {"band": "1.800", "power": 4.5, "polygon": None}
    assert '"1.800" is no plain number' in result.stderr


def test_a_csv_file_may_have_a_projection_beside_it(over_csv, tmp_path):
    (tmp_path / "b.prj").write_text(CRS.from_epsg(3857).to_wkt("WKT1_ESRI"))
    sql = "select levels + 1 as n, ST_DWithin(polygon, ST_Point(1, 0), 1) as near from b"
    result = over_csv("levels,WKT\n9,POINT (111319.49 0)\n", sql)
    assert json.loads(result.stdout) == {"n": 10, "near": True}


def test_a_box_wider_than_half_the_globe_holds_its_inside(over_csv):
    sql = """
        select lon, ST_Contains(polygon, ST_Point(lon, 1)) as in_file,
               ST_Within(ST_Point(lon, 1), ST_MakeEnvelope(-100, -60, 120, 60)) as in_envelope
        from b, (values (10), (170)) places(lon) order by lon"""
    result = over_csv(f'id,WKT\n1,"{shapely.box(-100, -60, 120, 60)}"\n', sql)
    assert [list(json.loads(line).values()) for line in result.stdout.splitlines()] == [
        [10, True, True],
        [170, False, False],
    ]
