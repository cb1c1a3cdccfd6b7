import collections
import csv
import gzip
import io
import json
import os
import random
import zipfile

import fastavro
import h3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

BOXES = {"01": shapely.box(-10, 50, -8, 52), "02": shapely.box(-7, 50, -5, 52)}
LAYER = ("--layer", "area=areas.geojson:code")
ROWS = [
    {"name": "Cork", "lon": -8.47, "lat": 51.9},
    {"name": "at sea", "lon": -20.0, "lat": 51.0},
    {"name": 'a "b",\nc', "lon": -6.0, "lat": 51.5},
]


@pytest.fixture(autouse=True)
def areas(tmp_path):
    features = [
        {"type": "Feature", "properties": {"code": code}, "geometry": box.__geo_interface__}
        for code, box in BOXES.items()
    ]
    collection = {"type": "FeatureCollection", "features": features}
    (tmp_path / "areas.geojson").write_text(json.dumps(collection))


def parse(text):
    return list(csv.DictReader(io.StringIO(text)))


def encode(rows, kind):
    out = io.BytesIO()
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), out)
    elif kind == "avro":
        types = {"name": "string", "lon": "double", "lat": "double"}
        fields = [{"name": name, "type": avro_type} for name, avro_type in types.items()]
        fastavro.writer(out, {"type": "record", "name": "Row", "fields": fields}, rows)
    elif kind == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    elif kind == "json":
        return json.dumps(rows, indent=2).encode()
    else:
        text = io.StringIO()
        writer = csv.DictWriter(text, rows[0], delimiter="\t" if kind == "tsv" else ",")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue().encode()
    return out.getvalue()


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "json", "parquet", "avro"])
@pytest.mark.parametrize("way", ["file", "gzip", "pipe"])
def test_reads_every_format(geosluice, tmp_path, kind, way):
    data = encode(ROWS, kind)
    name = {"file": f"in.{kind}", "gzip": f"in.{kind}.gz", "pipe": "-"}[way]
    if way == "gzip":
        data = gzip.compress(data[:20]) + gzip.compress(data[20:])
    (tmp_path / name).write_bytes(data)
    piped = data if way == "pipe" else b""
    rows = parse(geosluice("enrich", name, *LAYER, input=piped, text=False).stdout.decode())
    assert list(rows[0]) == ["name", "lon", "lat", "geoid", "area_id"]
    assert [(row["name"], row["area_id"]) for row in rows] == [
        (row["name"], code) for row, code in zip(ROWS, ["01", "", "02"], strict=True)
    ]


def test_many_rows_keep_their_order_and_match_the_oracles(geosluice, tmp_path):
    chance = random.Random(1)
    points = [(chance.uniform(-11, -4), chance.uniform(49, 53)) for _ in range(20_000)]
    rows = [{"n": n, "x": x, "y": y if n % 1000 else 91.0} for n, (x, y) in enumerate(points)]
    (tmp_path / "in.parquet").write_bytes(encode(rows, "parquet"))
    columns = ("--longitude", "x", "--latitude", "y")
    result = geosluice("enrich", "in.parquet", *LAYER, *columns, "--grid=h3:9", "-o", "out.parquet")

    written = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [{name: row[name] for name in "nxy"} for row in written] == rows
    for row in written:
        if row["y"] > 90:
            assert row["geoid"] is row["area_id"] is row["h3"] is None
            continue
        inside = (c for c, box in BOXES.items() if shapely.intersects_xy(box, row["x"], row["y"]))
        assert row["area_id"] == next(inside, None)
        cell = h3.latlng_to_cell(row["y"], row["x"], 9)
        assert row["h3"] in (cell, h3.str_to_int(cell))
    assert "empty ids: 20" in result.stderr


def test_text_stays_as_written_and_formulas_stay_text(geosluice):
    kept = ["007", "1.50", "53E22", "-", "NA", "-5", "-1e-3", "-8,5", "地名"]
    formulas = ["=1+2", "@home", "-2+3", "+cmd|x"]
    rows = [{"GEOID": text, "lon": "116.30", "lat": "39.9"} for text in kept + formulas]
    written = parse(geosluice("enrich", "-", input=encode(rows, "csv").decode()).stdout)
    assert [row["GEOID_input"] for row in written] == kept + ["'" + text for text in formulas]
    assert {(row["lon"], row["geoid"]) for row in written} == {("116.30", "125538844672")}


def test_json_keeps_its_values_and_late_keys(geosluice, tmp_path):
    rows = [{"id": 2**62 + n, "at": {"lon": -9, "lat": 51}, "tags": []} for n in range(9000)]
    rows.append({"id": 1, "at": {"lon": -6.5, "lat": 51}, "tags": ["x"], "late": True})
    geosluice("enrich", "-", *LAYER, "-o", "out.jsonl", input=encode(rows, "jsonl").decode())
    written = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row.pop("area_id") for row in written] == ["01"] * 9000 + ["02"]
    assert all(row.pop("geoid") for row in written)
    for row in written:
        row |= {name: json.loads(row[name]) for name in ("at", "tags")}
    assert written == [{"late": None} | row for row in rows]


def test_bad_rows_stay_and_are_reported(geosluice):
    text = "n,lon,lat\n1,-9,95\n2,,\n\n3,west,51\n4,-9\n5,-9,51,extra\n6,-9,51\n"
    result = geosluice("enrich", "-", *LAYER, input=text)
    assert [(row["n"], row["area_id"]) for row in parse(result.stdout)] == [
        *((n, "") for n in "12345"),
        ("6", "01"),
    ]
    for words in ['line 2: lat: "95"', 'line 5: lon: "west"', "line 6: 2 fields", "empty ids: 4"]:
        assert words in result.stderr


def test_scale_and_cells(geosluice, tmp_path):
    (tmp_path / "cells.csv").write_text("cell,lon,lat\n7,-9,51\n8,-6,51\n")
    text = "ci,lon,lat\n8,,\n,-9000001,51000000\n"
    cells = ("--cells", "cells.csv", "--cells-key", "cell", "--cell", "ci")
    rows = parse(geosluice("enrich", "-", *LAYER, *cells, "--scale", "1e-6", input=text).stdout)
    assert [(row["cell_id"], row["area_id"]) for row in rows] == [("8", "02"), ("7", "01")]


def test_a_failure_leaves_the_output_as_it_was(geosluice, tmp_path):
    packed = gzip.compress(encode([ROWS[0] | {"name": n} for n in range(50_000)], "csv"))
    (tmp_path / "in.csv.gz").write_bytes(packed[:-4])
    (tmp_path / "out.csv").write_text("precious")
    before = set(tmp_path.iterdir())
    result = geosluice("enrich", "in.csv.gz", *LAYER, "-o", "out.csv", status=1)
    assert "in.csv.gz: the gzip data is cut short" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert set(tmp_path.iterdir()) == before


def test_will_not_write_over_its_input(geosluice, tmp_path):
    (tmp_path / "in.csv").write_bytes(encode(ROWS, "csv"))
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert "also an input" in geosluice("enrich", "in.csv", "-o", "link.csv", status=2).stderr
    assert (tmp_path / "in.csv").read_bytes() == encode(ROWS, "csv")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "set longitude to one of a, b"),
        ("lon,lat\n1,2\n".encode("utf-16"), "UTF-16"),
        (b"lon,lat,name\n1,2,caf\xe9\n", "line 2: the text is not UTF-8"),
        (b'{"lon":1,"lat":2}\n{"lon":1,\n', "line 2"),
        (b'[{"lon":1,"lat":2},', "never ends"),
        (b"lon,lat" + b",x" * 2000 + b"\n", "the limit is 2000"),
        (b"lon,lat\n1," + b"2" * 40_000_000, "limit of 16 MB"),
    ],
    ids=range(8),
)
def test_refuses_with_the_cause(geosluice, tmp_path, data, words):
    (tmp_path / "input").write_bytes(data)
    result = geosluice("enrich", "input", status=None)
    assert result.returncode in (1, 78)
    assert words in result.stderr


def test_the_cork_logs_fall_in_their_areas(geosluice, shared_data):
    with zipfile.ZipFile(shared_data / "events/cork-5g/5G-production-dataset.zip") as archive:
        logs = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".csv")]
    layer = f"area={shared_data}/boundaries/ireland/lea_137.geojson:LE_ID"
    result = geosluice("enrich", "-", "--layer", layer, "--time=Timestamp", input="\n".join(logs))
    counts = collections.Counter(row["area_id"] for row in parse(result.stdout))
    assert sorted(counts.values()) == [856, 1850, 1899, 15181, 22547, 26068, 39924, 80386]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_many_batches_come_out_as_they_do_on_one_core(geosluice, tmp_path, kind):
    def line(n):
        latitude = 99 if n % 7000 == 0 else 51
        return f"{n},{n % 5 or ''},{-10 + n % 500 / 100},{latitude}\n"

    def use_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    (tmp_path / "in.csv").write_text("n,kind,lon,lat\n" + "".join(map(line, range(100_000))))
    command = ("enrich", "in.csv", *LAYER, "--where", "n not between 20000 and 39999", "-o")
    alone = geosluice(*command, f"alone.{kind}", preexec_fn=use_one_core)
    together = geosluice(*command, f"together.{kind}")
    assert (tmp_path / f"together.{kind}").read_bytes() == (tmp_path / f"alone.{kind}").read_bytes()
    assert together.stderr == alone.stderr
    assert together.stderr.count("in.csv: line") == 10
    assert "rows written: 80000; bad, and so with empty ids: 12" in together.stderr
