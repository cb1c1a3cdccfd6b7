"""No name of a field can spoil a table for Spark or stop a commit to a metastore."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import event

LONG = "ü" * 50 + "n" * 800
FLAT = {
    "radio.rsrp": 1,
    "Größe": 2,
    f"{LONG}a": 3,
    "level": 4,
    "CELLS.id": 5,
    "tags.element": 6,
    " ": 7,
    "late.rsrp": None,
}
CLASHING = {
    "radio": {"rsrp": 11, "É": 12, "é": 13, LONG: 14},
    "GRÖßE": 15,
    f"{LONG}b": 16,
    " level ": 17,
    "cells": [{"id": 18}],
    "tags": [19],
    "late": {"rsrp": 20},
}
ORDERS = {"together": [FLAT | CLASHING], "flat first": [FLAT, CLASHING], "last": [CLASHING, FLAT]}


def leaves(value, path=()):
    """Each number that a row holds, with the names that lead to it."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif value is not None:
        yield value, path


def places_of_values(rows):
    """Where each value of the inputs is, in every row that has it."""
    ours = {"event_time", "longitude", "latitude", "geoid", "serial"}
    places = {}
    for row in rows:
        for value, path in leaves(row):
            if path[0] not in ours and not path[0].startswith("source"):
                places.setdefault(value, []).append(path)
    return places


@pytest.mark.parametrize("order", ORDERS)
def test_spark_reads_every_value_through_hive(
    geosluice, write_config, tmp_path, metastores, spark, order
):
    hive = metastores["hive"]
    table = hive.new_table() | {"location": str(tmp_path / "events")}
    config = write_config({"source": {"files": ["*.parquet"]}, "table": table})
    # Each comes twice, in runs of its own, and must find its columns again.
    for serial, fields in enumerate(ORDERS[order] * 2):
        pq.write_table(
            pa.Table.from_pylist([event(serial, **fields)]), tmp_path / f"{serial}.parquet"
        )
        geosluice("run", config, timeout=30)

    rows = spark.table(f"{hive.in_spark(spark)}.{table['name']}")
    places = places_of_values(row.asDict(recursive=True) for row in rows.collect())
    assert places.keys() == {value for value, _ in leaves(FLAT | CLASHING)}
    assert all(len(paths) == 2 and paths[0] == paths[1] for paths in places.values())
    assert rows.where("SERIAL >= 0").count() == 2 * len(ORDERS[order])


def test_an_alias_depends_on_the_name_alone(geosluice, write_config, tmp_path, read_table):
    config = write_config({"source": {"files": ["*.jsonl"]}, "table": {"location": "events"}})
    inputs = [{"Größe": 1, "GRÖßE": None}, {"grÖße": 2}, {"GRÖßE": "tall"}]
    for serial, fields in enumerate(inputs):
        (tmp_path / f"{serial}.jsonl").write_text(json.dumps(event(serial, **fields)))
        geosluice("run", config)
    rows = read_table(tmp_path / "events").sort_by("serial")
    assert rows.select(rows.column_names[-3:]).to_pydict() == {
        "Größe": [1, None, None],
        "GRÖßE_5702e2f7": [None, 2, None],
        "GRÖßE_5702e2f7_text": [None, None, "tall"],
    }
