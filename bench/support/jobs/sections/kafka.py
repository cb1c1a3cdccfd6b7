"""`run` from a backlog of Avro or JSON messages to a local table, with both standard layers.

ClickHouse's Kafka engine cannot read bare Avro, so it is compared on JSON. chdb has no threads for
feeding a materialised view, so the view's INSERT is repeated until a MergeTree table in `geoid`
order has every row. A server would overlap those inserts, so only CPU time is compared. The broker
runs on the same processors.
"""

import sys
import time
from uuid import uuid4

from chdb.session import Session

from support.harness import Usage, kafka
from support.jobs.checks import differing_ids
from support.jobs.clickhouse import IDS, STRUCTURE, select_list, timed
from support.jobs.file_jobs import FileJobs, file_jobs
from support.jobs.inputs import standard_dataset
from support.jobs.timing import FEW, MANY, SIZES, Job, measure, ratios, report_median
from support.jobs.topics import ENCODINGS, fill_topic, topic_name
from support.jobs.workspace import run_job
from support.live import PATIENCE_S

# Each INSERT polls once, and ClickHouse advises large inserts.
POLL_MESSAGES = 1024 * 1024


def consume(session: Session, brokers: str) -> Usage:
    """With one consumer, since two that poll only during an INSERT stall in their rebalance."""
    tagged = f"select {select_list(IDS)} from queue"
    session.query("set stream_like_engine_allow_direct_select = 1")
    session.query("drop table if exists tagged sync")
    session.query(
        f"""create table queue ({STRUCTURE})
        engine = Kafka('{brokers}', '{topic_name("json", MANY)}', '{uuid4()}', JSONEachRow)
        settings kafka_commit_on_select = 1, kafka_poll_max_batch_size = {POLL_MESSAGES}"""
    )
    session.query(f"create table tagged engine = MergeTree order by geoid empty as {tagged}")

    def stream() -> None:
        until_s = time.monotonic() + PATIENCE_S
        while (rows := int(session.query("select count() from tagged").bytes())) < MANY:
            if time.monotonic() > until_s:
                errors = session.query("select exceptions.text from system.kafka_consumers")
                sys.exit(f"ClickHouse stored {rows:,} of {MANY:,} messages; its errors: {errors}")
            session.query(f"insert into tagged {tagged} order by geoid")

    usage = timed(stream)
    # Merges would go on into geosluice's turn.
    session.query("system stop merges tagged")
    session.query("drop table queue sync")
    return usage


def topic_job(jobs: FileJobs, brokers: str, encoding: str, rows: int) -> Job:
    source = fill_topic(brokers, jobs.dataset, encoding, rows)
    name = f"run, Kafka, {ENCODINGS[encoding]}"
    return run_job(name, jobs.table, source, rows, jobs.dataset.filled_columns)


def main() -> None:
    with file_jobs(standard_dataset()) as jobs, kafka(jobs.table.folder / "kafka") as brokers:
        for rows in SIZES:
            measure(topic_job(jobs, brokers, "avro", rows))
        measure(topic_job(jobs, brokers, "json", FEW))
        job = topic_job(jobs, brokers, "json", MANY)
        ours, theirs = measure(job, lambda: consume(jobs.session, brokers))
        output = jobs.table.folder / "clickhouse.parquet"
        jobs.session.query(f"insert into function file('{output}', Parquet) select * from tagged")
        differing = differing_ids(jobs.table.location / "data/**/*.parquet", output, MANY, [*IDS])
        report_median(
            f"{job.name}: ClickHouse's CPU against geosluice's",
            ratios(theirs.cpu_s, ours.cpu_s),
            f"{ours} against {theirs}; {differing}",
        )


if __name__ == "__main__":
    main()
