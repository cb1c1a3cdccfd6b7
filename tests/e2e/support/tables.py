"""Iceberg tables, as two readers that are not ours see them."""

import functools
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io import FileIO, InputFile
from pyiceberg.table import StaticTable

from support.checkout import ROOT
from support.hdfs import Hdfs


@functools.lru_cache(maxsize=200)
def read_immutable(url, webhdfs, location):
    """PyIceberg reads the same manifests for every scan."""
    return Hdfs(url, webhdfs).read(location)


class WebHdfsFile(InputFile):
    def __init__(self, hdfs, location):
        super().__init__(location)
        self.hdfs = hdfs

    def __len__(self):
        return self.hdfs.size(self.location)

    def exists(self):
        try:
            return len(self) >= 0
        except FileNotFoundError:
            return False

    def open(self, seekable=True):
        if self.location.endswith(".avro"):
            servers = ",".join(self.hdfs.webhdfs)
            return pa.BufferReader(read_immutable(self.hdfs.url, servers, self.location))
        return pa.BufferReader(self.hdfs.read(self.location))


class WebHdfsFileIO(FileIO):
    """PyIceberg's own way to HDFS needs libhdfs, which only a Hadoop installation has."""

    def new_input(self, location):
        return WebHdfsFile(Hdfs(self.properties["hdfs"], self.properties["webhdfs"]), location)

    def new_output(self, location):
        raise PermissionError("tests only read through PyIceberg")

    def delete(self, location):
        raise PermissionError("tests only read through PyIceberg")


def webhdfs_properties(hdfs):
    return {
        "py-io-impl": f"{__name__}.{WebHdfsFileIO.__name__}",
        "hdfs": hdfs.url,
        "webhdfs": ",".join(hdfs.webhdfs),
    }


def load_table(location, hdfs=None):
    """The PyIceberg table that the version hint names. `hdfs` is needed for hdfs:// only."""
    on_hdfs = str(location).startswith("hdfs://")
    return StaticTable.from_metadata(str(location), webhdfs_properties(hdfs) if on_hdfs else {})


def start_spark(folder):
    from pyspark.sql import SparkSession  # slow, and most runs do without it

    script = "source scripts/lib/java.sh && need_java && need_jars iceberg && type -P java"
    found = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True)
    jars, java = found.splitlines()
    os.environ["JAVA_HOME"] = str(Path(java).resolve().parents[1])
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(folder),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": f"{jars}/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.hadoop.dfs.replication": "1",
    } | catalog_settings("default_iceberg", folder / "warehouse")
    return SparkSession.builder.config(map=settings).getOrCreate()


def catalog_settings(name, warehouse):
    key = f"spark.sql.catalog.{name}"
    return {
        key: "org.apache.iceberg.spark.SparkCatalog",
        f"{key}.type": "hadoop",
        f"{key}.warehouse": str(warehouse),
        f"{key}.cache-enabled": "false",
    }


def spark_name(spark, location):
    """A name, CATALOG.TABLE, by which Spark's SQL can read, change or create that table."""
    warehouse, table = str(location).rsplit("/", 1)
    catalog = f"catalog_{uuid.uuid4().hex[:8]}"
    for key, value in catalog_settings(catalog, warehouse).items():
        spark.conf.set(key, value)
    return f"{catalog}.`{table}`"


def add_equality_deletes(spark, table, rows, ids):
    """Spark's SQL never writes these, so they go through Iceberg's own library. They apply
    to one partition, whose value is returned."""
    path = Path(table.location.removeprefix("file://")) / "data" / f"{uuid.uuid4()}.parquet"
    tags = [{"PARQUET:field_id": str(number)} for number in ids]
    fields = [field.with_metadata(tag) for field, tag in zip(rows.schema, tags, strict=True)]
    pq.write_table(rows.cast(pa.schema(fields)), path)

    iceberg, gateway = spark._jvm.org.apache.iceberg, spark.sparkContext._gateway
    java_ids = gateway.new_array(gateway.jvm.int, len(ids))
    for i, number in enumerate(ids):
        java_ids[i] = number
    java_table = iceberg.hadoop.HadoopTables().load(table.location)
    partition = next(java_table.newScan().planFiles().iterator()).file().partition()
    deletes = (
        iceberg.FileMetadata.deleteFileBuilder(java_table.spec())
        .ofEqualityDeletes(java_ids)
        .withPath(str(path))
        .withPartition(partition)
        .withFileSizeInBytes(path.stat().st_size)
        .withRecordCount(len(rows))
    )
    java_table.newRowDelta().addDeletes(deletes.build()).commit()
    return partition.get(0)
