"""Spark with Sedona, which broadcasts an index of each layer. Each task sorts its own rows.

Given brokers and a topic after the folder, it streams that topic into an Iceberg table instead. The
whole backlog is one micro-batch, so that the indexes are built and broadcast only once.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.avro.functions import from_avro
from pyspark.sql.functions import col

from support.harness import ROOT
from support.peers.job import LAYERS, ORDER, Job, given_job, tagging_sql


def start(job: Job) -> SparkSession:
    script = """source scripts/lib/java.sh
        need_java && need_jars iceberg && need_jars sedona && type -P java"""
    *jars, java = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True).splitlines()
    os.environ["JAVA_HOME"] = str(Path(java).resolve().parents[1])
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": f"local[{len(os.sched_getaffinity(0))}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraClassPath": ":".join(f"{folder}/*" for folder in jars),
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(job.folder / "spark"),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.sedona.core.serde.SedonaKryoRegistrator",
        "spark.kryoserializer.buffer.max": "2000m",
        "spark.sql.extensions": "org.apache.sedona.sql.SedonaSqlExtensions",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": str(job.output),
    }
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    for name in LAYERS:
        features = spark.read.parquet(str(job.layer(name)))
        shapes = features.selectExpr("code", "ST_GeomFromWKB(wkb) as shape").cache()
        shapes.count()
        shapes.createGlobalTempView(name)
    return spark


def tagged(events: DataFrame) -> DataFrame:
    spark = events.sparkSession  # each micro-batch has a session of its own
    for name in LAYERS:
        spark.table(f"global_temp.{name}").createOrReplaceTempView(name)
    events.createOrReplaceTempView("source")
    hint = f"/*+ broadcast({', '.join(LAYERS)}) */"
    return spark.sql(tagging_sql("source", events.columns, "div", hint)).sortWithinPartitions(
        *ORDER
    )


def time_stream(spark: SparkSession, job: Job, brokers: str, topic: str) -> None:
    sample = tagged(spark.read.parquet(str(job.sample)))
    for table, rows in ("warm_up", sample), ("events", sample.limit(0)):
        writer = rows.writeTo(f"lake.{table}")
        writer.tableProperty("write.parquet.compression-codec", "snappy").create()
    messages = spark.readStream.format("kafka").options(
        **{"kafka.bootstrap.servers": brokers, "kafka.max.poll.records": "10000"},
        subscribe=topic,
        startingOffsets="earliest",
    )
    schema = (job.folder / "event.avsc").read_text()
    events = messages.load().select(from_avro(col("value"), schema).alias("e")).select("e.*")
    stream = (
        events.writeStream.foreachBatch(
            lambda rows, _: tagged(rows).writeTo("lake.events").append()
        )
        .option("checkpointLocation", str(job.folder / "spark/checkpoint"))
        .trigger(availableNow=True)
    )
    began = time.monotonic()
    stream.start().awaitTermination()
    print(time.monotonic() - began)


def main() -> None:
    job = given_job()
    spark = start(job)
    if sys.argv[2:]:
        time_stream(spark, job, *sys.argv[2:])
    else:
        job.time(lambda source, to: tagged(spark.read.parquet(str(source))).write.parquet(str(to)))
    spark.stop()


if __name__ == "__main__":
    main()
