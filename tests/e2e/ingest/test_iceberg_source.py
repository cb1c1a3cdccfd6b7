"""Iceberg tables as a source: ours, PyIceberg's and Spark's."""

import csv
import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from support.events import assert_each_once, event, write_zones
from support.tables import spark_name


def events(serials):
    rows = [event(serial, tech=["LTE", "NR"][serial % 2]) for serial in serials]
    return pa.Table.from_pylist(rows)


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog(
        "lake", uri=f"sqlite:///{tmp_path}/lake.db", warehouse=f"file://{tmp_path}"
    )
    catalog.create_namespace("db")
    return catalog


@pytest.fixture
def follow(geosluice, tmp_path, write_config, read_table):
    """Runs from a source to the table "t", and checks which serials that then holds."""
    settings = {"layers": write_zones(tmp_path), "table": {"location": "t"}}

    def run(source, serials, *options, status=0):
        config = write_config(settings | {"source": {"iceberg": source}})
        result = geosluice("run", config, *options, status=status)
        assert_each_once(read_table(tmp_path / "t"), serials)
        return result.stderr

    return run


def expire_all_but_the_current(table):
    table.maintenance.expire_snapshots().older_than(datetime.datetime(2100, 1, 1)).commit()
    assert len(table.snapshots()) == 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_rerun_takes_only_the_rows_that_are_new(catalog, follow, version):
    table = catalog.create_table(
        "db.raw", events([0]).schema, properties={"format-version": version}
    )
    with table.update_spec() as spec:
        spec.add_identity("tech")
    table.append(events(range(6)))
    table.delete("serial = 5")
    follow(table.location(), range(5))
    follow(table.location(), range(5))

    # These deletes write the other rows of their files again.
    table.append(events(range(6, 10)))
    table.delete("serial in (0, 3, 9)")
    with table.update_schema() as schema:
        schema.rename_column("tech", "rat")
    follow({"location": table.location()}, [*range(5), 6, 7, 8])


def test_expired_snapshots_and_a_table_that_is_made_again(catalog, follow):
    table = catalog.create_table("db.raw", events([0]).schema)
    table.append(events(range(3)))
    follow(table.location(), range(3))
    table.append(events([3]))
    expire_all_but_the_current(table)
    follow(table.location(), range(4))

    table.append(events([4]))
    table.delete("serial = 0")
    expire_all_but_the_current(table)
    assert "new rows of 2 commits" in follow(table.location(), range(4), status=1)
    follow(table.location(), range(4), "--skip-gap")
    table.append(events([5]))
    follow(table.location(), [*range(4), 5])

    other = catalog.create_table("db.other", events([0]).schema)
    other.append(events([6]))
    assert "not the table that was read" in follow(other.location(), [*range(4), 5], status=1)
    follow(other.location(), [*range(4), 5, 6], "--skip-gap")


def test_a_run_goes_on_from_the_middle_of_a_snapshot(
    catalog, geosluice, write_config, tmp_path, read_table
):
    """A data file that is missing for a while ends a run between two commits."""
    table = catalog.create_table("db.raw", events([0]).schema)
    config = write_config({"source": {"iceberg": table.location()}, "table": {"location": "t"}})

    def run_without_the_last_file():
        files = (
            table.inspect.entries()
            .sort_by("sequence_number")
            .filter(pa.compute.field("status") < 2)
        )
        path = tmp_path / files["data_file"][-1]["file_path"].as_py().removeprefix("file://")
        hidden = path.rename(tmp_path / "hidden")
        assert path.name in geosluice("run", config, status=1).stderr
        hidden.rename(path)
        return sorted(read_table(tmp_path / "t")["serial"].to_pylist())

    table.append(events([0, 1, 1]))
    table.append(events([2]))
    assert run_without_the_last_file() == [0, 1, 1]
    table.append(events([3]))
    geosluice("run", config)

    # Of three equal rows, two are cancelled by those that they replace, wherever a run resumes.
    table.overwrite(events([1, 4]))
    table.append(events([1, 1, 5]))
    assert run_without_the_last_file() == [0, 1, 1, 2, 3, 4]
    geosluice("run", config)
    rows = read_table(tmp_path / "t")
    assert sorted(rows["serial"].to_pylist()) == [0, 1, 1, 1, 2, 3, 4, 5]
    assert sorted(rows["source_offset"].to_pylist()) == list(range(8))


def test_a_rejected_row_can_be_retried(catalog, geosluice, write_config, tmp_path, read_table):
    rows = pa.Table.from_pylist([event(0), event(1, lat=150.5)])
    table = catalog.create_table("db.raw", rows.schema)
    table.append(rows)
    settings = {"source": {"iceberg": table.location()}, "table": {"location": "t"}}
    geosluice("run", write_config(settings))
    geosluice(
        "rejects", write_config(settings | {"transform": {"set": {"lat": "lat - 100"}}}), "--retry"
    )
    stored = read_table(tmp_path / "t").sort_by("serial")
    assert stored["latitude"].to_pylist() == [event(0)["lat"], 50.5]


def load_ours(geosluice, tmp_path, write_config, serials, **more):
    lines = [json.dumps(event(serial)) + "\n" for serial in serials]
    (tmp_path / f"{serials[0]}.jsonl").write_text("".join(lines))
    settings = {"source": {"files": ["*.jsonl"]}, "table": {"location": "raw"}} | more
    geosluice("run", write_config(settings, "raw.yaml"), "--confirm-changes")


def test_our_own_table_through_a_compaction_and_a_replay(
    geosluice, tmp_path, write_config, follow, load_table
):
    for first in (0, 5):
        load_ours(geosluice, tmp_path, write_config, range(first, first + 5))
    follow("raw", range(10))
    load_ours(geosluice, tmp_path, write_config, range(10, 15), grids=["h3:9"])
    geosluice("maintain", "raw.yaml")
    geosluice("replay", "raw.yaml", "--from", "2000-01-01", "--to", "2100-01-01")
    assert load_table(tmp_path / "raw").scan().to_arrow()["h3"].null_count == 0
    follow("raw", range(15))
    assert "its own rows" in follow("t", range(15), status=78)


def test_sparks_delete_files_apply(geosluice, tmp_path, write_config, follow, spark):
    load_ours(geosluice, tmp_path, write_config, range(5))
    name = spark_name(spark, tmp_path / "raw")
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    spark.sql(f"delete from {name} where serial = 1")
    follow("raw", [0, 2, 3, 4])
    rows = csv.DictReader(io.StringIO(geosluice("enrich", "raw").stdout))
    assert sorted(float(row["serial"]) for row in rows) == [0, 2, 3, 4]


def test_enrich_mirrors_a_table_and_then_what_is_appended(catalog, geosluice, tmp_path):
    table = catalog.create_table("db.raw", events([0]).schema)
    with table.update_spec() as spec:
        spec.add_identity("tech")
    for first, report in [(0, "enriched: 2; done before: 0"), (4, "enriched: 2; done before: 2")]:
        table.append(events(range(first, first + 4)))
        assert report in geosluice("enrich", table.location(), "-o", "out/").stderr
    rows = pq.read_table(tmp_path / "out").sort_by("serial")
    assert (
        rows.select(["serial", "tech"]).to_pylist()
        == events(range(8)).select(["serial", "tech"]).to_pylist()
    )
    assert rows["geoid"].null_count == 0


@pytest.mark.parametrize(
    "source, words",
    [
        ("absent", "there is no Iceberg table at"),
        ({"name": "db.raw"}, 'a name needs "metastore"'),
        ({}, 'needs either "location"'),
    ],
)
def test_validate_names_what_is_wrong(geosluice, write_config, source, words):
    config = write_config({"source": {"iceberg": source}, "table": {"location": "t"}})
    assert words in geosluice("validate", config, status=78).stderr
