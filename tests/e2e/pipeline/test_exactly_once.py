"""Crashes, competing workers and other engines: afterwards, each event is there once."""

import random
import signal
import time

import pytest
from confluent_kafka import TopicPartition
from support.events import event, schema
from support.proxy import drop_request
from support.registry import Registry
from support.tables import spark_name


@pytest.mark.parametrize("on_hdfs", [False, True])
def test_kills_at_random_moments_while_the_schema_changes(geosluice, stream, request, on_hdfs):
    generator = random.Random(3)
    rounds, per_round = 12, 5000
    if on_hdfs:
        stream.settings["table"] |= request.getfixturevalue("hdfs").new_table()
    stream.settings["table"] |= {"batch_size": "64kB", "commit_interval": "20ms"}
    # A static member gets its partitions back at once, so the kills fall on work, not on waiting.
    stream.source["properties"] |= {
        "group.instance.id": "worker",
        "max.partition.fetch.bytes": 4096,
    }

    with Registry() as registry:
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        extra = [
            {"name": f"kpi{i}", "type": ["null", "long"], "default": None} for i in range(rounds)
        ]
        versions = [registry.register("v", schema(*extra[:i])) for i in range(rounds)]
        version_of = {}
        for number in range(rounds):
            messages = []
            for serial in range(number * per_round, (number + 1) * per_round):
                version_of[serial] = generator.randint(max(number - 1, 0), number)
                record = event(serial, **{f"kpi{i}": serial for i in range(version_of[serial])})
                messages.append(
                    registry.encode(
                        versions[version_of[serial]],
                        record | ({"lat": 99} if serial % 500 == 0 else {}),
                    )
                )
            stream.kafka.produce(stream.topic, messages)

            asked = len(registry.requests)
            process = geosluice.start("run", stream.config)
            process.wait_until(lambda asked=asked: len(registry.requests) > asked)
            time.sleep(generator.random() ** 2 * (1.0 if on_hdfs else 0.15))
            process.kill()
        geosluice("run", stream.config, "--until-end")

    stream.assert_holds([serial for serial in version_of if serial % 500])
    for row in stream.rows().to_pylist():
        wanted = [
            row["serial"] if i < version_of[row["serial"]] else None for i in range(rounds - 1)
        ]
        assert [row[f"kpi{i}"] for i in range(rounds - 1)] == wanted
    assert sorted(
        r["source_offset"] * 4 + r["source_partition"] for r in stream.rejects(geosluice)
    ) == list(range(0, rounds * per_round, 500))


def test_workers_join_and_leave_under_load(geosluice, stream):
    workers = []
    for number in range(6):
        workers.append(geosluice.start("run", stream.config))
        stream.send(range(number * 10_000, (number + 1) * 10_000))
        workers[-1].wait_until(lambda number=number: stream.row_count() > number * 10_000)
        if len(workers) == 3:
            workers.pop(0).stop()
    workers[-1].wait_until(lambda: stream.row_count() >= 60_000)
    for worker in workers:
        worker.stop()
    stream.assert_holds(range(60_000))


def test_two_workers_until_the_end_leave_nothing_behind(geosluice, stream):
    stream.send(range(100_000))
    for process in [geosluice.start("run", stream.config, "--until-end") for _ in range(2)]:
        process.wait()
        assert stream.row_count() == 100_000
    stream.assert_holds(range(100_000))


def test_a_frozen_worker_is_fenced(geosluice, stream, write_config):
    feed = stream.kafka.create_topic()
    slow = stream.settings | {
        "table": stream.settings["table"] | {"commit_interval": "1h"},
        "feed": {"topic": feed},
    }
    stream.send(range(1000))
    frozen = geosluice.start("run", write_config(slow, "slow.yaml"))
    frozen.wait_until(lambda: len(stream.kafka.consume(feed)) == 1000)
    frozen.signal(signal.SIGSTOP)
    geosluice("run", stream.config, "--until-end")

    frozen.signal(signal.SIGCONT)
    frozen.wait_until(lambda: "another worker has moved" in frozen.stderr)
    stream.send(range(1000, 2000))
    frozen.wait_until(lambda: len(stream.kafka.consume(feed)) >= 2000)
    frozen.stop()
    stream.assert_holds(range(2000))


def test_an_outage_of_the_table_pauses_the_consumer(geosluice, stream, hdfs, proxy):
    stream.settings["table"] |= hdfs.new_table(webhdfs=[proxy.url], batch_size="64kB")
    stream.source["properties"] |= {
        "max.poll.interval.ms": 5000,
        "max.partition.fetch.bytes": 65536,
    }
    stream.send(range(10))
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: stream.row_count() == 10)

    outage = proxy.inject(drop_request, times=float("inf"))
    stream.send(range(10, 40_000))  # about twice what the worker's queues hold
    process.wait_until(lambda: "waiting, and losing nothing" in process.stderr)
    time.sleep(7)  # the outage must last longer than max.poll.interval.ms
    assert "maximum poll interval" not in process.stderr
    assert stream.row_count() == 10
    outage.times = 0
    process.wait_until(lambda: stream.row_count() >= 40_000, timeout_s=120)
    process.stop()
    stream.assert_holds(range(40_000))


def test_a_gap_stops_the_run_with_its_size(geosluice, stream):
    stream.send(range(10), partition=1)
    geosluice("run", stream.config, "--until-end")
    stream.send(range(10, 50), partition=1)
    for deletion in stream.kafka.admin.delete_records(
        [TopicPartition(stream.topic, 1, 35)]
    ).values():
        deletion.result()

    stopped = geosluice("run", stream.config, "--until-end", status=1).stderr
    assert f"{stream.topic}[1]: a gap of 25 records" in stopped and "--skip-gap" in stopped
    geosluice("run", stream.config, "--until-end", "--skip-gap")
    stream.assert_holds([*range(10), *range(35, 50)])


@pytest.mark.parametrize("while_running", [False, True])
def test_a_topic_created_again_stops_the_run(geosluice, stream, while_running):
    stream.send(range(40))
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: stream.row_count() == 40)
    if not while_running:
        process.stop()
    stream.kafka.delete_topic(stream.topic)
    stream.kafka.create_topic(stream.topic, partitions=4)
    stream.send(range(40, 400))

    process = process if while_running else geosluice.start("run", stream.config)
    process.wait(status=1)
    assert "deleted and created again" in process.stderr
    stream.assert_holds(range(40))
    geosluice("run", stream.config, "--until-end", "--skip-gap")
    stream.assert_holds(range(400))


def call(spark, stream, procedure, arguments):
    catalog, table = spark_name(spark, stream.location).split(".")
    spark.sql(f"call {catalog}.system.{procedure}(table => '{table}', {arguments})").collect()


def test_another_engines_compaction_and_expiry_keep_the_resume_point(geosluice, stream, spark):
    for serials in (range(100), range(100, 200)):
        stream.send(serials)
        geosluice("run", stream.config, "--until-end")
    call(spark, stream, "rewrite_data_files", "options => map('rewrite-all', 'true')")
    call(
        spark, stream, "expire_snapshots", "older_than => timestamp '2100-01-01', retain_last => 1"
    )
    stream.send(range(200, 300))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(300))


@pytest.mark.parametrize(("choice", "kept"), [("reingest", range(200)), ("skip", range(100))])
def test_a_rollback_stops_the_run(geosluice, stream, spark, load_table, choice, kept):
    snapshots = []
    for serials in (range(100), range(100, 200)):
        stream.send(serials)
        stream.kafka.produce(stream.topic, [b"not an event"])
        geosluice("run", stream.config, "--until-end")
        snapshots.append(load_table(stream.location).current_snapshot().snapshot_id)
    call(spark, stream, "rollback_to_snapshot", f"snapshot_id => {snapshots[0]}")

    assert "--after-rollback" in geosluice("run", stream.config, "--until-end", status=1).stderr
    stream.send(range(200, 300))
    geosluice("run", stream.config, "--until-end", "--after-rollback", choice)
    stream.assert_holds([*kept, *range(200, 300)])
    assert len(stream.rejects(geosluice)) == 2
