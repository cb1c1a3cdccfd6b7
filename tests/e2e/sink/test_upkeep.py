"""Upkeep: by hand with `geosluice maintain`, and beside live workers."""

import os
import time
import uuid
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.events import HOUR_MS, START_MS, assert_each_once, event
from support.history import FileTable, instant
from support.tables import spark_name


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def plant(path, days_old=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def test_small_files_become_large_ones_sorted_across_the_hour(table):
    table.settings["table"]["batch_size"] = "512KB"
    table.settings["upkeep"]["file_size"] = "128KB"
    for first in range(6):
        table.add(map(event, range(first, 24_000, 6)))
    rows, small, untouched = table.rows(), len(table.files()), contents(table.folder / "events")

    assert f"would compact  {small} files" in table("maintain", "--dry-run").stdout
    table("maintain", "--dry-run", "--reclaim-now")
    assert contents(table.folder / "events") == untouched

    table("maintain")
    assert table.rows() == rows
    assert table.load().current_snapshot().summary.operation.value == "replace"
    geoids = sorted(pq.read_table(file.file_path)["geoid"].to_pylist() for file in table.files())
    assert len(geoids) > 1
    assert sum(geoids, []) == sorted(rows["geoid"].to_pylist())
    assert "compacted      0 files" in table("maintain").stdout
    assert set(untouched) <= set(contents(table.folder / "events"))


def test_orphan_cleanup_takes_what_is_unused_and_nothing_else(table):
    table.add([event(0), event(1, lat=999)])
    table.add([event(2)])
    root, name = table.folder / "events", uuid.uuid4()
    hour = next(root.glob("data/*"))
    unused = [
        plant(hour / f"{name}.parquet"),
        plant(hour / "00000-0-from-spark.parquet", days_old=4),
        plant(root / f"data/event_time_hour=2001-01-01-00/{name}.parquet"),
        plant(root / f"metadata/.{name}.tmp"),
        plant(root / f"metadata/manifests/files-{name}.avro"),
        plant(root / f"_geosluice/ledger/{name}.json"),
        plant(root / f"_geosluice/rejects/_{name}.parquet"),
    ]
    spared = [
        plant(hour / "00001-0-from-a-running-spark-job.parquet", days_old=2),
        plant(hour / "notes.txt", days_old=99),
        plant(root / f"_geosluice/reference/rows/{name}.parquet", days_old=99),
        plant(root / f"_geosluice/rollups/former/data/{name}.parquet", days_old=99),
    ]
    table("maintain")
    assert all(path.exists() for path in unused)

    table("maintain", "--reclaim-now")
    assert [path for path in unused + spared if path.exists()] == spared
    assert list(root.glob("data/*")) == [hour]
    assert len(list(hour.glob("????????-*.parquet"))) == len(table.load().snapshots()) == 1
    assert len(table("rejects", "--json").stdout.splitlines()) == 1
    table.add([event(4)])
    assert_each_once(table.rows(), [0, 2, 4])


def test_retention_is_off_until_set_and_rollups_outlive_it(table, read_table):
    now_ms = int(time.time() * 1000)
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}
    table.add([event(0), event(1), event(2, ts=now_ms - 24 * HOUR_MS), event(3, ts=now_ms)])
    table("maintain", "--reclaim-now")
    assert_each_once(table.rows(), range(4))

    table.settings["upkeep"]["retention"] = 2
    assert "needs a unit" in table("maintain", status=78).stderr
    table.settings["upkeep"]["retention"] = "2d"
    assert "would drop     1 files" in table("maintain", "--dry-run").stdout
    table("maintain", "--reclaim-now")
    assert_each_once(table.rows(), [2, 3])
    assert len(list(table.folder.glob("events/data/*/*"))) == 2

    table("replay", "--from", instant(START_MS), "--to", "2100-01-01")
    rollup = read_table(table.folder / "events/_geosluice/rollups/zones")
    assert sum(rollup["samples"].to_pylist()) == 4


def test_workers_keep_their_table_on_hdfs_as_they_write(geosluice, stream, hdfs, load_table):
    stream.settings["table"] |= hdfs.new_table()
    stream.settings["upkeep"] = {"interval": "300ms", "grace": "3s", "history": "1s"}
    config = stream.config
    workers = [geosluice.start("run", config) for _ in range(2)]
    for sent in range(100, 500, 100):
        stream.send(range(sent - 100, sent))
        workers[0].wait_until(lambda count=sent: stream.row_count() == count)

    folder = f"{stream.location}/data/event_time_hour={instant(START_MS)[:13].replace('T', '-')}"
    workers[0].wait_until(lambda: len(hdfs.list(folder)) == 1)
    for worker in workers:
        worker.stop()
        assert "upkeep:" not in worker.stderr
    stream.assert_holds(range(400))
    assert len(load_table(stream.location).snapshots()) == 1


def test_upkeep_and_replay_build_on_sparks_work(geosluice, stream, spark):
    def ingest(serials):
        stream.send(serials)
        geosluice("run", stream.config, "--until-end")

    def assert_all_read(serials):
        stream.assert_holds(serials)
        assert (
            sorted(row[0] for row in spark.sql(f"select serial from {name}").collect()) == serials
        )

    ingest(range(100))
    name = spark_name(spark, stream.location)
    catalog = name.split(".")[0]
    call, of_table = f"call {catalog}.system", f"table => '{name}'"
    spark.sql(f"delete from {name} where serial % 5 = 0")
    spark.sql(f"{call}.rewrite_data_files({of_table}, options => map('rewrite-all', 'true'))")
    spark.sql(f"{call}.expire_snapshots({of_table}, older_than => now(), retain_last => 1)")
    ingest(range(100, 200))
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    spark.sql(f"delete from {name} where serial % 7 = 0")
    left = [n for n in range(200) if n % 7 and (n % 5 or n >= 100)]

    geosluice(
        "replay", stream.config, "--from", "2000-01-01", "--to", "2100-01-01", "--source", "topic"
    )
    assert_all_read(left)

    ingest(range(200, 300))
    spark.sql(f"delete from {name} where serial % 11 = 0")
    assert "compacted      2 files" in geosluice("maintain", stream.config, "--reclaim-now").stdout
    assert_all_read([n for n in [*left, *range(200, 300)] if n % 11])


def test_the_catalogs_table_is_compacted_and_never_cut(
    geosluice, write_config, tmp_path, read_table
):
    config = write_config({"catalog": {"location": "catalog"}, "upkeep": {"retention": "1ms"}})
    for number in range(3):
        item = {
            "type": "Feature",
            "stac_version": "1.0.0",
            "id": f"scene-{number}",
            "collection": "scenes",
            "geometry": {"type": "Point", "coordinates": [10, 50]},
            "properties": {"datetime": "2020-01-01T00:00:00Z"},
        }
        geosluice("catalog", "add", config, write_config(item, "item.json"))
    before = read_table(tmp_path / "catalog").sort_by("revision")
    assert "compacted      0 files" not in geosluice("maintain", config, "--reclaim-now").stdout
    assert read_table(tmp_path / "catalog").sort_by("revision") == before
    assert before.num_rows >= 3
