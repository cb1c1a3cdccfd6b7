"""docs/reference/columns.md agrees with the tables of a pipeline that has every kind of column."""

import json
import re

import pyarrow.parquet as pq
import pytest
from support.manual import read_page, sections, table_rows
from support.program import Geosluice
from support.tables import load_table

SECTIONS = sections(read_page("reference/columns.md"))

CONFIG = {
    "source": {"files": "events.jsonl"},
    "fields": {"cell": "cell", "height": "altitude", "types": {"rsrp": "double"}},
    "layers": {"zone": {"file": "zones.csv", "id": "code", "name": "title", "copy": ["owner"]}},
    "cells": {"file": "cells.csv", "copy": ["owner"]},
    "grids": ["geosot:17", "geohash", "s2", "h3:9", "square", "h3:7"],
    "table": {"location": "events"},
    "rollups": {
        "coverage": {
            "grid": "square:50",
            "by": ["floor", "zone_id"],
            "kpis": {"rsrp": {"mean": "power", "above": -105, "percentiles": [50]}},
        }
    },
}

# What the page's words in capitals stand for in this pipeline.
PLACEHOLDERS = {
    "LAYER": "zone",
    "ATTRIBUTE": "owner",
    "GRID_LEVEL": "h3_7",
    "GRID": "square",
    "FIELD": "rsrp",
    "RESERVED": "source",
    "BY": "zone_id",
    "KPI": "rsrp",
    "N": "50",
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The location of the table of events."""
    folder = tmp_path_factory.mktemp("columns")
    event = {"time": "2025-01-01T00:00:00Z", "lon": 10, "lat": 50, "cell": 1, "altitude": 4}
    records = [event | {"rsrp": -100, "source": "x"}, event | {"rsrp": "weak"}, {"lat": 500}]
    # Keys that occur only once overflow into other_fields when the table is wide.
    records += [event | {f"rare_{i}": 1} for i in range(400)]
    (folder / "events.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    shape = "POLYGON ((9 49, 11 49, 11 51, 9 49))"
    (folder / "zones.csv").write_text(f'code,title,owner,WKT\na,Centre,city,"{shape}"\n')
    (folder / "cells.csv").write_text("id,lon,lat,owner\n1,10,50,acme\n")
    (folder / "pipeline.yaml").write_text(json.dumps(CONFIG))
    Geosluice(folder, folder)("run", "pipeline.yaml")
    return folder / "events"


def column_types(location):
    return {field.name: str(field.field_type) for field in load_table(location).schema().fields}


def assert_documented(heading, actual):
    """The page must have each column. Where it names a type, the column must have that type."""
    documented = {}
    for name, kind, *_ in table_rows(SECTIONS[heading], "Column"):
        name = re.sub("|".join(PLACEHOLDERS), lambda word: PLACEHOLDERS[word[0]], name.strip("`"))
        documented[name] = re.findall("`(.*?)`", kind) if kind.startswith("`") else None
    assert set(documented) == {name for name in actual if not name.startswith("rare_")}
    for name, types in documented.items():
        assert types is None or actual[name] in types, name


def test_events(table):
    assert_documented("The events table", column_types(table))
    required = {field.name for field in load_table(table).schema().fields if field.required}
    assert required == {"event_time", "source", "source_partition", "source_offset"}


def test_rollups(table):
    assert_documented("Rollup tables", column_types(table / "_geosluice/rollups/coverage"))


def test_rejects(table):
    [file] = table.glob("_geosluice/rejects/*.parquet")
    in_iceberg = {"int32": "int", "int64": "long", "timestamp[us, tz=UTC]": "timestamptz"}
    types = {field.name: str(field.type) for field in pq.read_schema(file)}
    assert_documented("Rejects", {name: in_iceberg.get(each, each) for name, each in types.items()})
