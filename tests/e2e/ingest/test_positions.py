"""Positions: points in one column, 0,0, and events that have only a cell."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from support.events import START_MS, as_json, event, write_csv

POINT = shapely.Point(-8.4712, 51.8985)
RAISED = shapely.force_3d(POINT, 12)


@pytest.fixture
def run(geosluice, write_config):
    def run_with(name, status=0, cells=None, **fields):
        settings = {"source": {"files": [name]}, "table": {"location": "events"}, "fields": fields}
        config = write_config(settings | ({"cells": cells} if cells else {}))
        return geosluice("run", config, status=status)

    return run_with


def positions(rows):
    return [(row["longitude"], row["latitude"]) for row in rows.to_pylist()]


def test_every_text_form_of_a_point_on_a_topic(geosluice, stream):
    flat = [
        POINT.wkt,
        f" srid=4326;point({POINT.x} {POINT.y}) ",
        POINT.wkt.replace(" ", "\u00a0"),
        POINT.wkb_hex,
        "\\x" + shapely.to_wkb(POINT, hex=True, byte_order=0).lower(),
        shapely.to_wkb(shapely.set_srid(POINT, 4326), hex=True, include_srid=True),
        POINT.__geo_interface__,
        shapely.to_geojson(POINT),
        [POINT.x, POINT.y],
        {"x": POINT.x, "y": POINT.y},
    ]
    richer = [
        RAISED.wkt,
        RAISED.wkb_hex,
        shapely.to_wkb(RAISED, hex=True, flavor="iso"),
        {"type": "Feature", "properties": {"a": "\n"}, "geometry": POINT.__geo_interface__},
    ]
    empty = [None, "", "POINT EMPTY", shapely.Point().wkb_hex, "POINT (0 0)", []]
    wrong = {
        "LINESTRING (0 0, 1 1)": "is not a point",
        "POINT (1 2) and more": "is not a point",
        "POINT (1)": "is not a point",
        POINT.wkb_hex[:-2]: "is not a point",
        '{"type": "Polygon", "coordinates": [[[1, 2]]]}': "is not a point",
        "SRID=3857;POINT (10 50)": "SRID is 3857",
        "POINT (51.9 120)": "is not between -90 and 90",
    }
    records = [{"ts": START_MS, "geom": value} for value in [*flat, *richer, *empty, *wrong]]
    records.append({"ts": START_MS, "lon": 1, "lat": 2, "geom": "kept"})
    stream.kafka.produce(stream.topic, as_json(records), partition=0)
    geosluice("run", stream.config, "--until-end")

    rows = stream.rows().sort_by("source_offset")
    found = len(flat) + len(richer)
    assert positions(rows) == [(POINT.x, POINT.y)] * found + [(None, None)] * len(empty) + [(1, 2)]
    kept = [value is not None for value in rows["geom"].to_pylist()]
    assert kept == [False] * len(flat) + [True] * len(richer) + [False] * len(empty) + [True]
    for reject, words in zip(stream.rejects(geosluice), wrong.values(), strict=True):
        assert words in reject["reason"]


@pytest.mark.parametrize(
    "points",
    [
        pa.array([POINT.wkb, None]),
        pa.array([{"x": POINT.x, "y": POINT.y}, None]),
        pa.array([[POINT.x, POINT.y], [float("nan")] * 2], pa.list_(pa.float64(), 2)),
        pa.array([POINT.__geo_interface__, None]),
        pa.array([{"wkb": POINT.wkb, "srid": 4326}, None]),
    ],
    ids=["wkb", "separated", "interleaved", "geojson", "debezium"],
)
def test_points_in_parquet(run, read_table, tmp_path, points):
    pq.write_table(pa.table({"ts": [START_MS] * 2, "fix": points}), tmp_path / "a.parquet")
    run("a.parquet", position="fix")
    rows = read_table(tmp_path / "events").sort_by("source_offset")
    assert positions(rows) == [(POINT.x, POINT.y), (None, None)]
    assert "fix" not in rows.column_names


def test_enrich_reads_points_as_it_reads_two_columns(geosluice, tmp_path):
    write_csv(tmp_path / "a.csv", [{"place": POINT.wkt}])
    write_csv(tmp_path / "b.csv", [{"lon": POINT.x, "lat": POINT.y}])
    (one,) = csv.DictReader(geosluice("enrich", "a.csv", "--position", "place").stdout.splitlines())
    (two,) = csv.DictReader(geosluice("enrich", "b.csv").stdout.splitlines())
    assert one == {"place": POINT.wkt, "geoid": two["geoid"]}
    assert "set position" in geosluice("enrich", "a.csv", status=78).stderr


@pytest.mark.parametrize(("keep", "wanted"), [(False, (20, 40)), (True, (0, 0))])
def test_zero_zero_is_no_fix(run, read_table, tmp_path, keep, wanted):
    places = [(0, "-0.0"), (0, 51), (9, 0)]
    write_csv(tmp_path / "a.csv", [event(0, lon=x, lat=y, ci=3, sinr=0) for x, y in places])
    write_csv(tmp_path / "c.csv", [{"id": 3, "lon": 20, "lat": 40}])
    run("a.csv", cells={"file": "c.csv"}, cell="ci", keep_zero_position=keep)
    rows = read_table(tmp_path / "events").sort_by("source_offset")
    assert positions(rows) == [wanted, (0, 51), (9, 0)]
    assert rows["sinr"].to_pylist() == [0, 0, 0]


def test_a_cell_does_not_hide_a_position(run, read_table, tmp_path):
    write_csv(tmp_path / "odd.csv", [{"ts": START_MS, "ci": 3, "fix_lon": 1, "fix_lat": 2}])
    assert '"fix_lon" and "fix_lat" look like' in run("odd.csv", 78, cell="ci").stderr
    write_csv(tmp_path / "none.csv", [{"ts": START_MS, "ci": 3}])
    assert "no event would have a position" in run("none.csv", 78, cell="ci").stderr
    write_csv(tmp_path / "a.csv", [{"ts": START_MS, "ci": 3, "UE Longitude": 1, "UE Latitude": 2}])
    run("a.csv", cell="ci")
    run("odd.csv", cell="ci", position="none")
    assert positions(read_table(tmp_path / "events").sort_by("source")) == [(1, 2), (None, None)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_tie_names_whole_paths(run, tmp_path, name):
    record = {"ts": START_MS, "from": {"lon": 1, "lat": 2}, "to": {"lon": 3, "lat": 4}}
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    pq.write_table(pa.Table.from_pylist([record]), tmp_path / "a.parquet")
    assert 'both "from.lon" and "to.lon" could be the longitude' in run(name, None).stderr
