"""Cell lists, from the file to the table. tests/unit/index/cell/ tries the search itself."""

import csv
import gzip
import json
import random
import re

import numpy as np
import pyproj
import pytest
from support.events import START_MS, write_csv, write_zones

EARTH = pyproj.Geod(ellps="WGS84")
OPENCELLID = "radio,mcc,net,area,cell,unit,lon,lat,range,samples"

CELLS = """\
id,name,tech,lon,lat,azimuth
10,North,LTE,10.5,50.5,0
9,South,LTE,10.5,50.5,180
7,Old,GSM,11.5,50.5,
"""


@pytest.fixture
def enriched(geosluice, write_config, read_table, tmp_path):
    """Runs events through a table with that `cells` section. `.log` is what the run said."""

    def run(cells, events, **more):
        lines = (json.dumps({"ts": START_MS, "serial": i} | e) for i, e in enumerate(events))
        (tmp_path / "events.jsonl").write_text("\n".join(lines))
        settings = {"source": {"files": ["events.jsonl"]}, "table": {"location": "events"}}
        run.log = geosluice("run", write_config(settings | {"cells": cells} | more)).stderr
        return read_table(tmp_path / "events").sort_by("serial").to_pydict()

    return run


def test_what_an_event_lacks_is_inferred_and_labelled(enriched, tmp_path):
    (tmp_path / "cells.csv").write_text(CELLS)
    events = [
        {"cell": 7},
        {"lon": 10.5, "lat": 50.51, "network": "LTE"},
        {"lon": 10.5, "lat": 50.49, "network": "LTE"},
        {"lon": 10.5, "lat": 50.5, "network": "LTE"},
        {"lon": 10.5, "lat": 50.51, "network": "GSM"},
        {"lon": 10.51, "lat": 50.5, "network": "LTE"},
        {"cell": 9, "lon": 11.2, "lat": 50.2},
        {"cell": 404},
    ]
    rows = enriched(
        {"file": "cells.csv", "match": {"network": "tech"}, "copy": ["name"]},
        events,
        fields={"cell": "cell"},
        layers=write_zones(tmp_path),
    )
    assert rows["cell_id"] == [7, 10, 9, 9, None, None, 9, 404]
    assert rows["cell_name"] == ["Old", "North", "South", "South", None, None, "South", None]
    assert rows["inferred"] == ["position", "cell", "cell", "cell", None, None, None, None]
    assert rows["longitude"] == [11.5, 10.5, 10.5, 10.5, 10.5, 10.51, 11.2, None]
    assert rows["zone_id"] == ["east", *["west"] * 5, "east", None]
    assert "1 events named an unknown cell" in enriched.log


def test_a_coverage_polygon_comes_before_a_nearer_site(enriched, tmp_path):
    (tmp_path / "cells.csv").write_text(
        'id,lon,lat,WKT\nA,10,50,\nB,10.3,50,"POLYGON ((10 50, 11 50, 11 51, 10 51, 10 50))"\n'
    )
    events = [{"lon": 10.001, "lat": 50.001}, {"lon": 9.999, "lat": 50}, {"cell": "B"}]
    rows = enriched({"file": "cells.csv"}, events, fields={"cell": "cell"})
    assert (rows["cell_id"], rows["longitude"][2]) == (["B", "A", "B"], 10.3)


def as_geojson(text):
    features = [
        {
            "type": "Feature",
            "properties": {"id": int(row["id"]), "azimuth": row["azimuth"]},
            "geometry": {"type": "Point", "coordinates": [float(row["lon"]), float(row["lat"])]},
        }
        for row in csv.DictReader(text.splitlines())
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("cells.csv", ("\ufeff" + CELLS.replace("\n", "\r\n")).encode()),
        ("cells.csv", CELLS.replace(",", ";").replace(".", ",").encode()),
        ("cells.TXT", ("Site plan\n\n" + CELLS.upper().replace(",", "\t") + "\t\t\n").encode()),
        ("cells.csv", re.sub(r"\n(\d+)", r"\n\1.0", CELLS).encode()),
        ("cells.csv.gz", gzip.compress(CELLS.encode())),
        ("cells.geojson", as_geojson(CELLS).encode()),
    ],
    ids=["windows", "decimal-comma", "title-and-tabs", "ids-as-doubles", "gzip", "geojson"],
)
def test_a_list_as_people_save_it(geosluice, tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    events = "lon,lat\n10.5,50.51\n10.5,50.49\n11.51,50.5\n"
    lines = geosluice("enrich", "-", "--cells", name, input=events).stdout.splitlines()
    assert [row["cell_id"] for row in csv.DictReader(lines)] == ["10", "9", "7"]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (CELLS + "9,Twin,LTE,12,50,0\n", "cell 9: two different cells have this key"),
        (CELLS + "8,Lost,LTE,12,500,0\n", 'cell 8: lat is "500'),
        (CELLS + "8,Bent,LTE,12,50,NNE\n", 'cell 8: azimuth is "NNE"'),
        (CELLS + "8,Owed,LTE,(12),50,0\n", 'cell 8: lon is "(12)"'),
        (CELLS + "8,Cut,LTE,12,50\0,90\n", "line 5: it holds a NUL byte"),
        (CELLS.replace("lon,lat", "a,b"), "name the columns in cells.longitude"),
    ],
    ids=["key", "position", "azimuth", "brackets", "zero-byte", "header"],
)
def test_a_bad_list_is_explained(geosluice, tmp_path, contents, words):
    (tmp_path / "cells.csv").write_text(contents)
    events = write_csv(tmp_path / "in.csv", [{"lon": 10, "lat": 50}])
    result = geosluice("enrich", events, "--cells", "cells.csv", status=None)
    assert result.returncode != 0 and words in result.stderr


def near(cells, count):
    rng = random.Random(1)
    for cell in rng.choices(cells, k=count):
        lon, lat, _ = EARTH.fwd(*cell["at"], rng.uniform(0, 360), 10 ** rng.uniform(0, 4.3))
        yield cell, {"lon": lon, "lat": lat}


def serving(cells, event):
    """The key of the cell that serves it, by trying them all."""
    lons, lats = np.array([cell["at"] for cell in cells]).T
    ones = np.ones(len(cells))
    bearings, _, distances = EARTH.inv(lons, lats, ones * event["lon"], ones * event["lat"])
    facing = [
        (distances[i], cells[i]["key"])
        for i in np.flatnonzero(distances <= 10_000)
        if "Azimuth" not in cells[i]
        or abs((bearings[i] - float(cells[i]["Azimuth"]) + 180) % 360 - 180) <= 60
    ]
    return min(facing)[1] if facing else None


@pytest.mark.parametrize("name", ["ireland-272", "san-francisco"])
def test_opencellid_lists(enriched, shared_data, name):
    path, key = shared_data / f"cells/opencellid-{name}.csv", ["mcc", "net", "area", "cell"]
    rows = csv.DictReader(path.read_text().splitlines(), OPENCELLID.split(","))
    by_key = {}
    for row in (row for row in rows if row["radio"] != "radio"):
        row |= {"key": tuple(int(row[part]) for part in key)}
        row |= {"at": (float(row["lon"]), float(row["lat"]))}
        if int(row["samples"]) > int(by_key.get(row["key"], {"samples": -1})["samples"]):
            by_key[row["key"]] = row
    cells = list(by_key.values())

    placed = [event | {"radio": cell["radio"]} for cell, event in near(cells, 100)]
    named = [dict(zip(key, cell["key"], strict=True)) for cell in cells]
    table = enriched(
        {"file": path, "match": {"radio": "radio"}}, placed + named, fields={"cell": key}
    )
    expected = [serving([c for c in cells if c["radio"] == e["radio"]], e) for e in placed]
    expected += by_key
    assert table["cell_id"] == [key and "-".join(map(str, key)) for key in expected]
    sites = list(zip(table["longitude"], table["latitude"], strict=True))[len(placed) :]
    assert sites == [cell["at"] for cell in cells]


def test_a_list_with_azimuths(enriched, shared_data):
    path = shared_data / "cells/nsg-germany-azimuths.csv"
    cells = [
        row | {"key": int(row["ECellID"]), "at": (float(row["Longitude"]), float(row["Latitude"]))}
        for row in csv.DictReader(path.read_text().splitlines())
    ]
    events = [event for _, event in near(cells, 1000)]
    table = enriched({"file": path, "copy": ["PCI"]}, events)
    assert table["cell_id"] == [serving(cells, event) for event in events]
    assert "091" in table["cell_PCI"]


def test_cells_on_one_site_need_their_azimuths(geosluice, write_config, tmp_path):
    (tmp_path / "in.csv").write_text(f"ts,lon,lat\n{START_MS},20.001,40\n")

    def serving(column, *options, status=0):
        (tmp_path / "c.csv").write_text(f"id,lon,lat,{column}\n5,20,40,270\n6,20,40,90\n")
        result = geosluice("enrich", "in.csv", "--cells", "c.csv", *options, status=status)
        return next(csv.DictReader(result.stdout.splitlines()), {}).get("cell_id", result.stderr)

    assert serving("Azimuth Angle") == "6"
    assert serving("facing", "--cells-azimuth", "facing") == "6"
    assert serving("facing", "--cells-azimuth", "none") == "5"
    assert "one of id, lon, lat, facing" in serving("facing", status=78)
    settings = {"source": {"files": ["in.csv"]}, "cells": {"file": "c.csv"}}
    config = write_config(settings | {"table": {"location": "events"}})
    assert "share a site" in geosluice("validate", config, status=78).stderr


def test_a_cell_has_the_lists_spelling_in_every_row(geosluice, write_config, read_table, tmp_path):
    write_csv(
        tmp_path / "in.csv",
        [
            {"ts": START_MS, "lon": 20, "lat": 40, "mcc": 272, "mnc": mnc, "eci": eci}
            for mnc, eci in [("03", 8), ("3", "008"), ("", ""), ("03", 404)]
        ],
    )
    (tmp_path / "c.csv").write_text("mcc,mnc,eci,lon,lat\n272,3,8,20,40\n")
    key = ["mcc", "mnc", "eci"]
    settings = {"source": {"files": ["in.csv"]}, "fields": {"cell": key}}
    settings |= {"table": {"location": "events"}}

    def stored():
        return read_table(tmp_path / "events").sort_by("source_offset")["cell_id"].to_pylist()

    geosluice("run", write_config(settings))
    assert stored() == ["272-03-8", "272-3-008", None, "272-03-404"]
    config = write_config(settings | {"cells": {"file": "c.csv", "key": key}})
    geosluice("replay", config, "--from", "2025-01-01", "--to", "2026-01-01")
    assert stored() == ["272-3-8", "272-3-8", "272-3-8", "272-03-404"]
