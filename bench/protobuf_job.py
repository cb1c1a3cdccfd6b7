"""The CPU time of the job from Protobuf messages to a committed table, against that from Avro.

The job is that of `main_job`. Two topics hold the same events: `geosluice generate` writes the Avro
one, and Google's runtime for Python the other, with the time as a google.protobuf.Timestamp. They
are read in turns, each time into a new table. CPU time is the whole process's, start-up included.
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq
from confluent_kafka import Producer
from google.protobuf import descriptor_pb2, message_factory
from support.harness import GEOSLUICE, ROOT, create_topic, kafka, run, say, scratch_folder
from support.paired_jobs import EVENTS, PARTITIONS, Job, compare, write_standard_topic

SCHEMA = """syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Event {
  google.protobuf.Timestamp ts = 1;
  int64 subscriber = 2;
  double lon = 3;
  double lat = 4;
  int64 cell = 5;
  double rsrp = 6;
  double sinr = 7;
  double throughput = 8;
}
"""
TOPIC = "protobuf"
RUN_LENGTH = 10_000  # messages to one partition, so that Kafka's batches are full


def write_protobuf_topic(folder: Path, brokers: str) -> None:
    (folder / "event.proto").write_text(SCHEMA)
    protoc, descriptors = ROOT / ".deps/prefix/bin/protoc", folder / "event.desc"
    run(protoc, f"-I{folder}", "--include_imports", f"-o{descriptors}", "event.proto")
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file
    event = message_factory.GetMessages(files)["Event"]

    run(GEOSLUICE, "generate", "--rows", EVENTS, "-o", folder / "events.parquet")
    create_topic(brokers, TOPIC, PARTITIONS)
    producer = Producer({"bootstrap.servers": brokers, "linger.ms": 100})
    for number, rows in enumerate(
        pq.ParquetFile(folder / "events.parquet").iter_batches(RUN_LENGTH)
    ):
        for row in rows.set_column(0, "ts", rows["ts"].cast("int64")).to_pylist():
            seconds, micros = divmod(row.pop("ts"), 1_000_000)
            message = event(ts={"seconds": seconds, "nanos": micros * 1000}, **row)
            producer.produce(TOPIC, message.SerializeToString(), partition=number % PARTITIONS)
        if producer.flush(60):
            sys.exit(f"the broker did not take the messages of {TOPIC}")


def main() -> None:
    with scratch_folder(EVENTS * 400) as folder, kafka(folder / "kafka") as brokers:
        avro = write_standard_topic(folder, brokers)
        say("  encoding the events as Protobuf")
        write_protobuf_topic(folder, brokers)
        protobuf = Job(folder, brokers, TOPIC, "event.proto")
        compare("Kafka to table: CPU for Protobuf against Avro", protobuf, avro, 1.5).report()


if __name__ == "__main__":
    main()
