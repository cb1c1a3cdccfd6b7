"""One table, saved in every way, read as events, as a layer, as cells and with --with."""

import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import random
import re
import struct
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

HEADER = ["id", "time", "lon", "lat", "name", "height", "bytes", "WKT"]
BOXES = [shapely.box(2, 48, 3, 49), shapely.box(3, 48, 4, 49)]
TIMES = [dt.datetime(2024, 3, 13, 10, 16, 30), dt.datetime(2024, 3, 14)]
ROWS = [
    [7, TIMES[0], 2.5, 48.1, "Café, Nord", -25.5, 1234, BOXES[0].wkt],
    [8, TIMES[1], 3.25, 48.5, 'Le "Sud"', None, 987.5, BOXES[1].wkt],
]
PLACES = "lon,lat\n2.5,48.1\n3.25,48.5\n"
LAMBERT = pyproj.Transformer.from_crs(4326, 2154, always_xy=True).transform


def as_csv(rows=ROWS, above=(), header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*above, header, *rows])
    return text.getvalue()


def with_columns(**columns):
    rows = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    return [list((r | {k: v[i] for k, v in columns.items()}).values()) for i, r in enumerate(rows)]


def as_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


def as_xlsx(sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def as_xls(sheets):
    book, data = xlwt.Workbook(), io.BytesIO()
    dates = xlwt.easyxf(num_format_str="M/D/YY h:mm")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                sheet.write(y, x, value, *[dates] * isinstance(value, dt.datetime))
    book.save(data)
    return data.getvalue()


def as_arrow(rows=ROWS):
    return pa.Table.from_pylist([dict(zip(HEADER, row, strict=True)) for row in rows])


def as_parquet(table, column=None, **geo):
    if column:
        metadata = {"version": "1.1.0", "primary_column": column, "columns": {column: geo}}
        table = table.replace_schema_metadata({"geo": json.dumps(metadata)})
    data = io.BytesIO()
    pq.write_table(table, data)
    return data.getvalue()


def as_geojson(geometries, properties):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": values}
        for shape, values in zip(geometries, properties, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def saved_files():
    """Each name's contents, which all say what ROWS does."""
    plain = as_csv().encode()
    sheets = {
        "Notes": [["Exported on Monday"]],
        "Data": [["Sites"], [], HEADER, ROWS[0], [], ROWS[1]],
    }
    german = with_columns(
        lon=["2,5", "3,25"],
        lat=["48,1", "48,5"],
        height=["\u221225,5", "-"],
        bytes=["1.234,0", "987,5"],
    )
    angles = with_columns(lon=["2°30'00\"E", "E 3° 15′"], lat=["48°06'00''N", "48°30.0'N"])
    return {
        "plain.csv": plain,
        "titled.txt": as_csv(above=[["Sites, 2024"], []], delimiter="\t").encode("utf-8-sig"),
        "german.csv": as_csv(german, delimiter=";").encode(),
        "thousands.csv": as_csv(with_columns(bytes=["1,234", "987.5"])).encode(),
        "angles.csv": as_csv(angles).encode(),
        "a.csv.gz": gzip.compress(plain),
        "a.csv.zst": pa.compress(plain, "zstd", asbytes=True),
        "a.csv.bz2": bz2.compress(plain[:50]) + bz2.compress(plain[50:]),
        "a.csv.xz": lzma.compress(plain),
        "parts.zip": as_zip(
            {"README.md": "Hello", "é/1.csv": as_csv(ROWS[:1]).strip(), "2.csv": as_csv(ROWS[1:])}
        ),
        "a.xlsx": as_xlsx(sheets),
        "a.xls": as_xls(sheets),
        "book.zip": as_zip({"a.xlsx": as_xlsx(sheets)}),
        "text.xls": as_csv(delimiter="\t").encode(),
        "a.parquet": as_parquet(as_arrow()),
        "a.jsonl": "\n".join(json.dumps(r, default=str) for r in as_arrow().to_pylist()).encode(),
    }


@pytest.fixture
def save(tmp_path):
    def write(files):
        for name, contents in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(
                contents.encode() if isinstance(contents, str) else contents
            )
        return list(files)

    return write


@pytest.fixture
def select(geosluice, write_config):
    """The rows of each of those files, in one run of the program."""
    config = write_config({"catalog": {"location": "catalog"}}, "sql.yaml")

    def run(columns, specs):
        tables = [f"--with=t{i}={spec}" for i, spec in enumerate(specs)]
        parts = [f"select {i} as file, {columns} from t{i}" for i in range(len(specs))]
        result = geosluice("query", config, " union all ".join(parts), "--format=jsonl", *tables)
        found = {spec: [] for spec in specs}
        for file, *values in (json.loads(line).values() for line in result.stdout.splitlines()):
            found[specs[file]].append(values)
        return {spec: sorted(rows) for spec, rows in found.items()}

    return run


@pytest.fixture
def load(geosluice, write_config, read_table, tmp_path):
    """Adds the events of those files to the table, and gives all its rows."""

    def run(files, more=(), **source):
        settings = {"source": {"files": files} | source, "table": {"location": "events"}}
        run.log = geosluice("run", write_config(settings | dict(more))).stderr
        order = [("source", "ascending"), ("source_offset", "ascending")]
        return read_table(tmp_path / "events").sort_by(order).to_pylist()

    return run


def enriched(geosluice, *arguments, **how):
    return list(csv.DictReader(geosluice("enrich", *arguments, **how).stdout.splitlines()))


def test_every_file_as_events(save, load):
    # The ledger would take equal contents for copies, unless their folders give them a column.
    names = save({f"n={i}/{name}": data for i, (name, data) in enumerate(saved_files().items())})
    rows = load(names, {"fields": {"types": {"height": "double"}}})
    wanted = [[row[1].replace(tzinfo=dt.UTC), *row[2:7]] for row in ROWS]
    columns = ["event_time", "longitude", "latitude", "name", "height_input", "bytes"]
    for name in names:
        assert [[r[c] for c in columns] for r in rows if r["source"] == name] == wanted, name


def test_archives_on_hdfs_are_read_once(hdfs, load):
    folder, files = hdfs.new_location("in"), saved_files()
    # Text that does not shrink takes the archive past the first ranges that are fetched.
    padded = {"notes.md": random.Random(1).randbytes(100_000), "a.csv": as_csv()}
    for name, contents in {"a.zip": as_zip(padded), "a.xlsx": files["a.xlsx"]}.items():
        hdfs.write(f"{folder}/{name}", contents)
    assert [row["id"] for row in load([folder], webhdfs=hdfs.webhdfs)] == [7, 8, 7, 8]
    hdfs.write(f"{folder}/copy.csv.zst", files["a.csv.zst"])
    assert len(load([folder], webhdfs=hdfs.webhdfs)) == 4


def test_every_file_in_sql(save, select):
    names = save(saved_files())
    # Arithmetic fails on text, which a union would hide.
    found = select("id + 0, lon + 0, lat + 0, name, height + 0, bytes + 0, polygon", names)
    assert found == {name: [[row[0], *row[2:]] for row in ROWS] for name in names}


def test_every_file_as_a_layer(save, load):
    names = save(saved_files())
    layers = {f"a{i}": {"file": n, "id": "id", "copy": ["bytes"]} for i, n in enumerate(names)}
    rows = load(["plain.csv"], {"layers": layers})
    for layer, name in zip(layers, names, strict=True):
        found = [(str(row[f"{layer}_id"]), row[f"{layer}_bytes"]) for row in rows]
        assert found == [("7", 1234), ("8", 987.5)], name


@pytest.mark.parametrize("name", ["german.csv", "angles.csv", "parts.zip", "a.xls", "a.parquet"])
def test_a_file_as_cells(save, load, name):
    save(saved_files() | {"in.csv": "time,cell\n2024-03-13,7\n2024-03-13,8\n"})
    cells = {"file": name, "copy": ["height"]}
    rows = load(["in.csv"], {"fields": {"cell": "cell"}, "cells": cells})
    found = [(row["longitude"], row["latitude"], row["cell_height"]) for row in rows]
    assert found == [(2.5, 48.1, -25.5), (3.25, 48.5, None)]


def test_only_a_first_row_is_taken_for_one_of_opencellid(save, select):
    row = "LTE,262,1,5,77,0,2.5,48.1,1000,3,1,0,0,0\n"
    save({"bare.csv": row, "own.csv": "tech,cell," + ",".join("abcdefghijkl") + "\n" + row})
    assert select("cell", ["bare.csv", "own.csv"]) == {"bare.csv": [[77]], "own.csv": [[262]]}


def projected(shape):
    return shapely.transform(shape, LAMBERT, interleaved=False)


class GeoArrowWkb(pa.ExtensionType):
    """In Lambert-93. pyarrow writes it as Parquet's own GEOMETRY, with no "geo" metadata."""

    def __init__(self):
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps({"crs": pyproj.CRS(2154).to_json_dict()}).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


def test_shapes_in_every_form(geosluice, save):
    def table(shapes, column="geom"):
        return as_csv(zip("ab", shapes, strict=True), header=["id", column])

    def geoparquet(shapes, **geo):
        return as_parquet(pa.table({"id": ["a", "b"], "zone": shapes}), "zone", **geo)

    lambert = [projected(box) for box in BOXES]
    with_srid = shapely.set_srid(shapely.force_3d(lambert), 2154)
    vertices = [[[[{"x": x, "y": y} for x, y in box.exterior.coords]]] for box in BOXES]
    files = {
        "ewkt.csv": table(f"SRID=2154;{shape.wkt}" for shape in lambert),
        "ewkb.csv": table(shapely.to_wkb(with_srid, hex=True, include_srid=True)),
        "big.csv": table(shapely.to_wkb(with_srid, hex=True, include_srid=True, byte_order=0)),
        "bytea.csv": table("\\x" + box.wkb.hex() for box in BOXES),
        "json.csv": table(shapely.to_geojson(BOXES), "st_asgeojson"),
        "qgis.csv": table(
            (b.wkt.replace("POLYGON ", "MultiPolygon (") + ")" for b in BOXES), "wkt_geom"
        ),
        "beside.csv": table(shape.wkt for shape in lambert),
        "told.csv": table(shape.wkt for shape in lambert),
        "wkb.parquet": geoparquet(
            shapely.to_wkb(lambert), encoding="WKB", crs=pyproj.CRS(2154).to_json_dict()
        ),
        "native.parquet": as_parquet(
            pa.table({"id": ["a", "b"], "zone": pa.array(shapely.to_wkb(lambert), GeoArrowWkb())})
        ),
        "arrow.parquet": geoparquet(vertices, encoding="multipolygon"),
        "a.geojson.xz": lzma.compress(as_geojson(BOXES, [{"id": "a"}, {"id": "b"}]).encode()),
    }
    save(files | {"beside.prj": pyproj.CRS(2154).to_wkt("WKT1_ESRI")})
    layers = [
        f"--layer=a{i}={n}:id" + ",crs=EPSG:2154" * (n == "told.csv") for i, n in enumerate(files)
    ]
    rows = enriched(geosluice, "-", *layers, input=PLACES)
    found = {name: [row[f"a{i}_id"] for row in rows] for i, name in enumerate(files)}
    assert found == {name: ["a", "b"] for name in files}


def test_projected_events_and_cells(save, load):
    east, north = LAMBERT(2.5, 48.1)
    save({"in.csv": f"time,x,y\n2024-03-13,{east},{north}\n2024-03-13,0,0\n2024-03-13,,\n"})
    save({"cells.csv": f"id;x;y\n1;{east:.2f};{north + 50:.2f}\n".replace(".", ",")})
    axes = {"longitude": "x", "latitude": "y"}
    cells = {"file": "cells.csv", "crs": "EPSG:2154", "max_distance": 60} | axes
    rows = load(["in.csv"], {"fields": axes, "cells": cells}, crs="EPSG:2154")
    assert [(row["longitude"], row["latitude"], row["cell_id"]) for row in rows] == [
        (pytest.approx(2.5), pytest.approx(48.1), 1),
        *[(None, None, None)] * 2,
    ]


GPX = """<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
<wpt lat="1" lon="1"><name>Home</name></wpt><trk><trkseg>
<trkpt lat="48.1" lon="2.5"><ele>35</ele><time>2024-03-13T11:16:30+01:00</time></trkpt>
</trkseg></trk></gpx>"""


def test_points_of_spatial_files_are_events(geosluice, save, load):
    point, time = shapely.Point(2.5, 48.1), {"time": "2024-03-13T10:16:30Z"}
    lambert = {"encoding": "WKB", "crs": pyproj.CRS(2154).to_json_dict()}
    spots = pa.Table.from_pylist([time | {"spot": projected(point).wkb}])
    beside = spots.append_column("lon", [[2.5]]).append_column("lat", [[48.1]])
    files = {
        "a.parquet": as_parquet(spots, "spot", **lambert),
        "b.csv": "time,lon,lat\n2024-03-13T10:16:30Z,2.5,48.1\n",
        "c.gpx": GPX,
        "d.json": as_geojson([point, BOXES[0]], [time | {"longitude": 9}, time]),
        "e.geojson.gz": gzip.compress(as_geojson([point], [time]).encode()),
        "f.parquet": as_parquet(beside, "spot", **lambert),
    }
    rows = load(save(files), {"fields": {"time_zone": "Asia/Tokyo"}})
    assert [
        (row["source"], row["event_time"], row["longitude"], row["latitude"]) for row in rows
    ] == [
        (name, TIMES[0].replace(tzinfo=dt.UTC), pytest.approx(2.5), pytest.approx(48.1))
        for name in files
    ]
    assert rows[2]["ele"] == 35 and "magvar" not in rows[2]
    assert "feature 2 is a POLYGON" in geosluice("rejects", "pipeline.yaml").stdout
    [home] = enriched(geosluice, "-", "--sheet=waypoints", input=GPX)
    assert (home["name"], home["longitude"]) == ("Home", "1")


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.orc.write_table])
def test_nanoseconds_are_cut_from_the_time_and_kept_elsewhere(load, tmp_path, write):
    def times(*values):
        return pa.array([1_710_324_990_000_000_000 + n for n in values], pa.timestamp("ns", "UTC"))

    columns = {"ts": times(1999, 0), "sent": times(0, 123), "whole": times(0, 5000)}
    write(pa.table(columns | {"lon": [1, 1], "lat": [1, 1]}), tmp_path / "in")
    rows = load(["in"])
    assert [row["event_time"].microsecond for row in rows] == [1, 0]
    assert [row["whole"].microsecond for row in rows] == [0, 5]
    assert rows[1]["sent"] == "2024-03-13T10:16:30.000000123Z"


def as_shapefile(name):
    """One box, with a language driver that says Latin-1, as old tools leave it."""
    ring = BOXES[0].exterior.reverse().coords
    shape = struct.pack("<i4d3i10d", 5, *BOXES[0].bounds, 1, 5, 0, *(n for xy in ring for n in xy))

    def part(body):
        sizes = struct.pack(">7i", 9994, 0, 0, 0, 0, 0, (100 + len(body)) // 2)
        return sizes + struct.pack("<2i8d", 1000, 5, *BOXES[0].bounds, 0, 0, 0, 0) + body

    header = struct.pack("<4BI2H17xB2x", 3, 124, 1, 1, 1, 65, 21, 87)
    return {
        "a.shp": part(struct.pack(">2i", 1, len(shape) // 2) + shape),
        "a.shx": part(struct.pack(">2i", 50, len(shape) // 2)),
        "a.dbf": header + struct.pack("<11sc4xB15x", b"name", b"C", 20) + b"\r " + name.ljust(20),
    }


def test_encodings(save, select, load):
    text = as_csv([["2024-03-13", 1, 1, "朝阳区"]], header=["time", "lon", "lat", "name"])
    shapefile = as_shapefile("朝阳区".encode("gbk"))
    files = {
        "a.csv.gz": gzip.compress(text.encode("gbk")),
        "a.geojson": as_geojson(BOXES[:1], [{"name": "朝阳区"}]).encode("gbk"),
        "a.zip": as_zip(shapefile),
    }
    save(files | shapefile | {"wide.txt": text.encode("utf-16")})
    specs = [f"{name},encoding=GBK" for name in [*files, "a.shp"]] + ["wide.txt,encoding=UTF-16"]
    assert select("name", specs) == {spec: [["朝阳区"]] for spec in specs}

    # Characters of two bytes straddle the ends of the blocks in which the file is read.
    save(
        {
            "long.csv": (text + f"2024-03-13,2.5,48.5,x{'朝' * 150_000}y{'阳' * 150_000}\n").encode(
                "gbk"
            )
        }
    )
    layers = {"zone": {"file": "a.shp", "id": "name", "encoding": "GBK"}}
    rows = load(["long.csv"], {"layers": layers}, encoding="GBK")
    assert [row["name"] for row in rows] == ["朝阳区", f"x{'朝' * 150_000}y{'阳' * 150_000}"]
    assert rows[1]["zone_id"] == "朝阳区"


@pytest.mark.parametrize(
    ("last", "source", "words"),
    [
        ("МТС".encode("cp1251"), {}, "source.encoding"),
        (b"\x81 ", {"encoding": "GBK"}, "line 20002: the text is not GBK"),
    ],
)
def test_nothing_is_stored_of_a_file_in_another_encoding(
    geosluice, save, write_config, tmp_path, last, source, words
):
    save(
        {
            "in.csv": b"time,lon,lat,op\n"
            + b"2024-03-13,1,1,a\n" * 20_000
            + b"2024-03-13,1,1,"
            + last
            + b"\n"
        }
    )
    config = write_config(
        {"source": {"files": ["in.csv"]} | source, "table": {"location": "events"}}
    )
    assert words in geosluice("run", config, status=78).stderr
    assert not list(tmp_path.glob("events/**/*.parquet"))


def test_a_sheet_or_a_member_is_chosen_by_name(geosluice, save, select):
    sheets = {"Old": [HEADER, ROWS[0]], "T1": [HEADER, ROWS[1]]}
    members = {"old.csv": "id,a\n7,x\n", "new.csv": "a,id\nx,8\n"}
    save({"a.xlsx": as_xlsx(sheets), "a.xls": as_xls(sheets), "a.zip": as_zip(members)})
    found = select("id", ["a.xlsx,sheet=old", "a.xls", "a.zip,sublayer=new"])
    assert list(found.values()) == [[[7]], [[8]], [[8]]]
    piped = geosluice("enrich", "-", "--sheet=T1", input=as_xlsx(sheets), text=False).stdout
    assert b"\n8," in piped and b"\n7," not in piped


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_the_cells_of_a_sheet_keep_their_whole_values(geosluice, tmp_path, epoch):
    instant = dt.datetime(2024, 3, 13, 10, 16, 30, 250_000)
    cells = [
        (instant, "dd.mm.yyyy", "2024-03-13 10:16:30.250"),
        (instant.date(), "mm-dd-yy", "2024-03-13"),
        (instant.time(), "h:mm", "10:16:30.250"),
        (-95.5, '[Red]0\\ "dBm"', "-95.5"),
        (262010000000000, "0.00E+00", "262010000000000"),
        (True, "General", "true"),
        (CellRichText("0", TextBlock(InlineFont(b=True), "07")), "@", "007"),
    ]
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append([None, "lon", "lat", "value"])
    for row, (value, shown_as, _) in enumerate(cells, 2):
        book.active.append([None, 1, 1, value])
        book.active.cell(row, 4).number_format = shown_as
    book.save(tmp_path / "a.xlsx")
    assert [row["value"] for row in enriched(geosluice, "a.xlsx")] == [cell[2] for cell in cells]


ONE_BOX = as_geojson(BOXES[:1], [{"id": "a", "type": "Feature"}])


@pytest.mark.parametrize(
    ("spec", "contents", "words"),
    [
        (
            "a.xlsx:id",
            as_xlsx({"A": [HEADER], "B": [HEADER]}),
            'name one as the "sheet": Sheet, A, B',
        ),
        ("a.xlsx:id,sheet=C", as_xlsx({"A": [HEADER]}), 'no sheet "C"'),
        ("a.xls:id", as_xls({"A": [HEADER, *ROWS]})[:1500], "damaged"),
        ("a.csv:id,sheet=C", as_csv(), 'file named "C"'),
        ("a.zip:id,sublayer=C", as_zip({"a.csv": as_csv()}), 'file named "C"'),
        ("a.csv:id,encoding=Klingon", as_csv(), 'unknown encoding "Klingon"'),
        ("a.csv:id,encoding=latin1", as_csv().encode("utf-8-sig"), "marked as UTF-8"),
        ("a.parquet:id,encoding=GBK", as_parquet(as_arrow()), "its own encoding"),
        ("a.csv.xz:id", lzma.compress(as_csv().encode())[:-30], "cut short"),
        ("a.zip:id", as_zip({"a.csv": as_csv(), "b.csv": "id\n1\n"}), "a.csv and b.csv"),
        ("a.geojson:id", ONE_BOX.replace('"Feature"', '"feature"', 1), "feature 1 lacks"),
        ("a.json:id", ONE_BOX.replace('"type": "Feature", ', "", 1), "feature 1 lacks"),
    ],
    ids=range(12),
)
def test_a_file_is_refused_with_the_cause(geosluice, save, spec, contents, words):
    save({spec.split(":")[0]: contents})
    result = geosluice("enrich", "-", f"--layer=zone={spec}", input=PLACES, status=None)
    assert result.returncode in (1, 78) and words in result.stderr


def test_a_layer_does_without_its_points_and_lines(geosluice, save):
    shapes = [BOXES[0], shapely.Point(2.5, 48.1), shapely.LineString(BOXES[1].exterior)]
    save({"a.geojson": as_geojson(shapes, [{"id": "a"}, {"id": "label"}, {}])})
    result = geosluice("enrich", "-", "--layer=zone=a.geojson:id", input=PLACES)
    assert [row["zone_id"] for row in csv.DictReader(result.stdout.splitlines())] == ["a", ""]
    assert 'left out: 2, the first of them the feature with id "label"' in result.stderr


def test_a_layer_whose_values_only_gain_types_is_unchanged(geosluice, save, load):
    texts = [{"id": "a", "people": "12"}, {"id": "b", "people": "-"}]
    table = as_csv(
        [["a", 12, BOXES[0].wkt], ["b", "", BOXES[1].wkt]], header=["id", "people", "WKT"]
    )
    save({"a.geojson": as_geojson(BOXES, texts), "a.csv": table, "in.csv": as_csv()})
    for name in ["a.geojson", "a.csv"]:
        rows = load(
            ["in.csv"], {"layers": {"zone": {"file": name, "id": "id", "copy": ["people"]}}}
        )
    assert [row["zone_people"] for row in rows] == ["12", "-"]
    save({"a.csv": table.replace("12", "13")})
    assert "differs" in geosluice("run", "pipeline.yaml", status=78).stderr


def test_numbers_that_stay_text_are_reported(save, load):
    values = [["1,234", "(95)", "#DIV/0!", "1F"], [5, 3, 3, 12], [6, 3, 3, 13]]
    header = ["time", "lon", "lat", "bytes", "rsrp", "sinr", "node"]
    save({"in.csv": as_csv([["2024-03-13", 1, 1, *row] for row in values], header=header)})
    assert [row["bytes"] for row in load(["in.csv"])] == ["1,234", "5", "6"]
    assert re.findall(r'"(\w+)" is read as text', load.log) == ["bytes", "rsrp", "sinr"]
