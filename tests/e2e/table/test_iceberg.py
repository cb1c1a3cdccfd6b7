"""The table layer beside PyIceberg and Spark: each reads, and builds on, what the other wrote."""

import datetime as dt
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from support.checkout import PROGRAM
from support.tables import add_equality_deletes, spark_name

TABLE_CALL = PROGRAM.parent / "tests" / "table_call"
CONFLICT = 5  # core/status.h
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)

COLUMNS = {
    "n": (pa.int32(), lambda n: n),
    "big": (pa.int64(), lambda n: -n * 10**15),
    "flag": (pa.bool_(), lambda n: n % 2 == 0),
    "single": (pa.float32(), lambda n: n / 4 - 1),
    "real": (pa.float64(), lambda n: n / 3 - 1),
    "price": (pa.decimal128(9, 2), lambda n: Decimal(n * 32 - 129) / 100),
    "huge": (pa.decimal128(38, 0), lambda n: Decimal((n - 2) * 10**25)),
    "day": (pa.date32(), lambda n: dt.date(1969, 12, 30) + dt.timedelta(n)),
    "local": (pa.timestamp("us"), lambda n: dt.datetime(2020, 1, 1, microsecond=n)),
    "odd name.é": (pa.string(), lambda n: f"Zone {n}"),
    "text": (pa.string(), lambda n: f"{n % 4}: Санкт-Петербург"),
    "raw": (pa.binary(), lambda n: bytes([n % 256, 255])),
    "list": (pa.list_(pa.int32()), lambda n: [n] * (n % 3)),
    "map": (pa.map_(pa.string(), pa.float64()), lambda n: [("k", n / 2)]),
    "struct": (pa.struct({"x": pa.int64(), "y": pa.string()}), lambda n: {"x": n, "y": None}),
}


def rows_of(numbers, hour=0):
    """Every column but n is null in each fifth row."""
    times = [EPOCH + dt.timedelta(hours=hour, microseconds=n) for n in numbers]
    columns = {"event_time": pa.array(times, pa.timestamp("us", "UTC"))}
    for name, (kind, value) in COLUMNS.items():
        values = [value(n) if name == "n" or n % 5 else None for n in numbers]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)


def in_order(rows):
    return sorted(rows.to_pylist(), key=lambda row: row["n"])


class OurTable:
    def __init__(self, location, folder, partitioning="hour", webhdfs=()):
        self.location, self.scratch = str(location), folder / "rows.parquet"
        self.env = os.environ | ({"WEBHDFS_URL": ",".join(webhdfs)} if webhdfs else {})
        pq.write_table(rows_of([]), self.scratch)
        self.call(partitioning, self.scratch)

    def start(self, verb, *arguments):
        command = [TABLE_CALL, verb, self.location, *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=self.env, text=True, **pipes)

    def call(self, verb, *arguments):
        process = self.start(verb, *arguments)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    def append(self, rows):
        pq.write_table(rows, self.scratch)
        self.call("append", self.scratch)
        return rows

    def read(self):
        self.call("dump", self.scratch)
        return pq.read_table(self.scratch)


@pytest.fixture
def table(tmp_path):
    return OurTable(tmp_path / "events", tmp_path)


def fill(table, files, hours_apart):
    """Ten rows a file, with the first two files before 1970."""
    batches = [rows_of(range(10 * i, 10 * i + 10), hours_apart * (i - 2)) for i in range(files)]
    return pa.concat_tables(table.append(rows) for rows in batches)


def assert_spark_agrees(spark, table, numbers):
    ours = in_order(table.read())
    assert [row["n"] for row in ours] == sorted(numbers)
    assert in_order(spark.read.format("iceberg").load(table.location).toArrow()) == ours


@pytest.mark.parametrize(("partitioning", "hours"), [("hour", 1), ("day", 24)])
def test_other_engines_read_and_prune(tmp_path, load_table, spark, partitioning, hours):
    table = OurTable(tmp_path / "events", tmp_path, partitioning)
    written = in_order(fill(table, 10, hours))
    theirs = load_table(table.location)
    assert in_order(theirs.scan().to_arrow()) == written == in_order(table.read())
    assert_spark_agrees(spark, table, range(100))

    frame = spark.read.format("iceberg").load(table.location)
    for condition, files, rows in [
        ("event_time < '1970-01-01T00:00:00+00:00'", 2, 20),
        ("n >= 35 and n < 45", 2, 10),
        ("real > 30", 1, 5),
        ("text > '4'", 0, 0),
        ("text == '3: Санкт-Петербург'", 10, 20),
    ]:
        scan = theirs.scan(condition)
        assert (len(list(scan.plan_files())), len(scan.to_arrow())) == (files, rows)
        assert frame.where(condition).count() == rows


def test_bounds_are_those_of_the_rows(table, load_table):
    rows = table.append(rows_of(range(1, 10)))
    theirs = load_table(table.location)
    (task,) = theirs.scan().plan_files()
    assert task.file.sort_order_id == theirs.sort_order().order_id == 1
    for field in theirs.schema().fields:
        if not field.field_type.is_primitive or field.name == "text":
            continue
        column = rows[field.name]
        assert task.file.null_value_counts[field.field_id] == column.null_count
        if pa.types.is_temporal(column.type):
            column = column.cast(f"int{column.type.bit_width}")
        values = column.drop_null().to_pylist()
        for bounds, pick in [(task.file.lower_bounds, min), (task.file.upper_bounds, max)]:
            assert from_bytes(field.field_type, bounds[field.field_id]) == pick(values), field


def merge_on_read(spark, table):
    name = spark_name(spark, table.location)
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    return name


def call_procedure(spark, name, procedure, arguments):
    catalog = name.split(".")[0]
    return spark.sql(f"call {catalog}.system.{procedure}(table => '{name}', {arguments})").collect()


def test_we_build_on_sparks_upkeep(table, spark):
    fill(table, 4, 0)
    name = merge_on_read(spark, table)
    spark.sql(f"alter table {name} set tblproperties ('write.metadata.compression-codec' = 'gzip')")
    call_procedure(spark, name, "rewrite_data_files", "options => map('rewrite-all', 'true')")
    spark.sql(f"delete from {name} where n % 7 = 0")
    call_procedure(spark, name, "compute_table_stats", "columns => array('n')")
    call_procedure(spark, name, "expire_snapshots", "older_than => now(), retain_last => 1")
    left = [n for n in range(40) if n % 7]

    # Enough commits to merge Spark's manifests with ours.
    for n in range(40, 50):
        table.append(rows_of([n]))
    assert_spark_agrees(spark, table, [*left, *range(40, 50)])
    table.call("compact")
    assert_spark_agrees(spark, table, [*left, *range(40, 50)])

    in_use = {Path(path).name for path in table.call("references").split()}
    query = f"""select file_path from {name}.all_files union select path from {name}.all_manifests
                union select manifest_list from {name}.snapshots"""
    statistics = {path.name for path in Path(table.location).glob("metadata/*.stats")}
    assert statistics
    assert in_use == {Path(row[0]).name for row in spark.sql(query).collect()} | statistics


def test_equality_deletes_apply_to_older_rows_only(table, spark):
    fill(table, 2, 0)
    add_equality_deletes(spark, table, rows_of([3, 12, 21]).select(["n"]), [2])
    spark.sql(f"alter table {spark_name(spark, table.location)} alter column n type bigint")
    add_equality_deletes(spark, table, rows_of([0, 2]).select(["flag", "text"]), [4, 12])
    table.append(rows_of(range(20, 23)))
    assert_spark_agrees(spark, table, [1, 4, 7, 8, 9, 11, 13, 16, 17, 19, 20, 21, 22])


@pytest.mark.parametrize(("deleted", "status"), [(3, CONFLICT), (13, 0)])
def test_a_compaction_brings_back_no_deleted_row(table, spark, deleted, status):
    fill(table, 2, 1)
    name = merge_on_read(spark, table)
    with table.start("compact") as compaction:
        assert compaction.stdout.readline() == "read\n"
        spark.sql(f"delete from {name} where n = {deleted}")
        errors = compaction.communicate()[1]
    assert compaction.returncode == status, errors
    assert_spark_agrees(spark, table, set(range(20)) - {deleted})


def test_a_table_on_hdfs_is_shared_with_spark(hdfs, spark, tmp_path):
    table = OurTable(hdfs.new_location(), tmp_path, webhdfs=hdfs.webhdfs)
    fill(table, 2, 0)
    spark.sql(f"delete from {merge_on_read(spark, table)} where n = 4")
    table.append(rows_of([20]))
    table.call("compact")
    assert_spark_agrees(spark, table, set(range(21)) - {4})
