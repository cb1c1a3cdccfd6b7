"""Topics that change under a table: partitions added, logs truncated or damaged, ids replaced."""

import signal

import pytest
from confluent_kafka import TopicPartition
from support import segments
from support.events import as_json, event
from support.kafka import Kafka
from support.services import Services
from support.stream import Stream
from support.waiting import wait_until


@pytest.fixture(params=["direct", "exchange"])
def mode(request):
    return {"balance": {"exchange": request.param == "exchange", "partitions": 2}}


@pytest.mark.parametrize("start", ["latest", 10])
def test_a_partition_that_is_added_is_read_from_its_beginning(geosluice, stream, mode, start):
    stream.settings |= mode
    stream.source["start"] = start
    stream.send(range(40))
    geosluice("run", stream.config, "--until-end")
    stream.kafka.add_partition(stream.topic)
    stream.send(range(40, 140))
    assert f"{stream.topic}[4] 20, at offset 0" in geosluice("status", stream.config).stdout
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(40, 140))


def test_a_running_worker_notices_a_new_partition(geosluice, stream):
    stream.send(range(4))
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: stream.row_count() == 4)
    stream.send(range(4, 10), partition=stream.kafka.add_partition(stream.topic))
    process.wait_until(lambda: stream.row_count() == 10, timeout_s=30)
    stream.assert_holds(range(10))


def test_records_deleted_from_a_new_partition_are_a_gap(geosluice, stream):
    geosluice("run", stream.config, "--until-end")
    added = stream.kafka.add_partition(stream.topic)
    stream.send(range(10), partition=added)
    [trim] = stream.kafka.admin.delete_records([TopicPartition(stream.topic, added, 7)]).values()
    trim.result()
    assert "a gap of 7 records" in geosluice("run", stream.config, "--until-end", status=1).stderr


def test_the_start_outlasts_a_kill_before_the_first_commit(geosluice, stream):
    stream.send(range(40))
    stream.source["start"] = "latest"
    stream.settings["table"]["commit_interval"] = "1h"
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: "starts" in stream.properties().get("geosluice.checkpoint", ""), 20)
    process.kill()
    stream.send(range(40, 60))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(40, 60))


def test_latest_skips_nothing_of_a_topic_that_the_run_waited_for(geosluice, stream):
    stream.kafka.delete_topic(stream.topic)
    stream.source["start"] = "latest"
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: "does not exist" in process.stderr)
    process.signal(signal.SIGSTOP)
    stream.kafka.create_topic(stream.topic, partitions=4)
    stream.send(range(20))
    process.signal(signal.SIGCONT)
    process.wait_until(lambda: stream.row_count() == 20, timeout_s=30)


def test_a_migrated_topic_can_keep_its_offsets(geosluice, stream, mode):
    stream.settings |= mode
    stream.send(range(100))
    geosluice("run", stream.config, "--until-end")
    stream.kafka.delete_topic(stream.topic)
    stream.kafka.create_topic(stream.topic, partitions=4)
    stream.send(range(160))
    assert "--keep-offsets" in geosluice("run", stream.config, "--until-end", status=1).stderr
    geosluice("run", stream.config, "--until-end", "--keep-offsets")
    stream.send(range(160, 200))
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(200))


@pytest.mark.parametrize("after", [range(0), range(300, 400)], ids=["last", "inside"])
def test_a_changed_byte_on_the_broker_is_a_gap(geosluice, stream, services, after):
    stream.send(range(100), partition=1)
    stream.kafka.produce(stream.topic, as_json(event(i, lat=i / 10) for i in range(100, 300)), 1)
    stream.send(after, partition=1)
    segment = segments.segment_of(services, stream.topic, 1)
    segments.overwrite(segment, b'"lat": 15.1,', b'"lat": 75.1,')
    [lost] = [batch.offsets for batch in segments.batches_of(segment) if 151 in batch.offsets]

    said = geosluice("run", stream.config, "--until-end", status=1).stderr
    assert f"[1]: a gap of {len(lost)} records: offsets {lost[0]} to {lost[-1]} are damaged" in said
    assert sorted(stream.rows()["serial"].to_pylist()) == list(range(lost[0]))
    geosluice("run", stream.config, "--until-end", "--skip-gap")
    kept = [serial for serial in [*range(300), *after] if serial not in lost]
    assert sorted(stream.rows()["serial"].to_pylist()) == kept


@pytest.fixture
def own_broker(tmp_path_factory):
    with Services(tmp_path_factory.mktemp("servers")).running("kafka") as services:
        yield services


def test_a_truncated_log_is_a_gap(geosluice, own_broker, tmp_path, write_config, load_table):
    """One restart serves every case. Each log loses 50 records, and then gets some new ones."""
    kafka = Kafka(own_broker["KAFKA_BROKERS"])
    new_records = {"regrown": 80, "shorter": 20, "exchange": 80, "running": 80, "whole": 80}
    streams = {}
    for name in new_records:
        (tmp_path / name).mkdir()

        def write(settings, name=name):
            return write_config(settings, f"{name}/pipeline.yaml")

        stream = streams[name] = Stream(kafka, tmp_path / name, write, load_table, partitions=1)
        stream.settings["balance"] = {"exchange": name == "exchange", "partitions": 2}
        stream.send(range(50))
        stream.send(range(50, 100))
        geosluice("run", stream.config, "--until-end")
    streams["running"].send([100])
    running = geosluice.start("run", streams["running"].config)
    running.wait_until(lambda: streams["running"].row_count() == 101)
    running.signal(signal.SIGSTOP)

    cuts = {}
    for name in new_records.keys() - {"whole"}:
        segment = segments.segment_of(own_broker, streams[name].topic, 0)
        [cuts[segment]] = [b for b in segments.batches_of(segment) if b.offsets[0] == 50]
    segments.truncate(own_broker, cuts)
    for name, count in new_records.items():
        streams[name].send(range(1000, 1000 + count), partition=0)

    running.signal(signal.SIGCONT)
    running.wait(status=1)
    assert "have lost 51 records that the table has" in running.stderr
    for name in ("regrown", "exchange"):
        said = geosluice("run", streams[name].config, "--until-end", status=1).stderr
        assert "have lost 50 records" in said and "--skip-gap to go on from offset 50" in said
    geosluice("run", streams["whole"].config, "--until-end")
    runs = [geosluice.start("run", s.config, "--until-end", "--skip-gap") for s in streams.values()]
    for run, (name, count) in zip(runs, new_records.items(), strict=True):
        run.wait()
        streams[name].assert_holds([*range(100 + (name == "running")), *range(1000, 1000 + count)])


def test_a_second_table_is_refused_in_a_group(geosluice, stream, mode, write_config, read_table):
    stream.settings |= mode
    stream.source["group"] = f"group-{stream.topic}"
    other = write_config(stream.settings | {"table": {"location": "other"}}, "other.yaml")
    stream.send(range(100))
    first = geosluice.start("run", stream.config)
    first.wait_until(lambda: stream.row_count() == 100)
    said = geosluice("run", other, "--until-end", status=78, timeout=30).stderr
    assert "source.kafka.group" in said and stream.location in said

    stream.send(range(100, 200))
    geosluice("run", stream.config, "--until-end")
    first.stop()
    stream.assert_holds(range(200))
    stream.kafka.wait_until_empty(stream.source["group"])
    geosluice("run", other, "--until-end")
    assert read_table(other.parent / "other").num_rows == 200


@pytest.mark.parametrize(("static", "left"), [(False, 1), (True, 2)], ids=["dynamic", "static"])
def test_a_worker_without_partitions_leaves_its_group_unless_static(
    geosluice, kafka, tmp_path, write_config, load_table, static, left
):
    stream = Stream(kafka, tmp_path, write_config, load_table, partitions=1)
    stream.source["group"] = group = f"group-{stream.topic}"
    stream.source["properties"]["session.timeout.ms"] = 120_000
    workers = []
    for name, shares in [("a", [1]), ("b", [0, 1])]:
        if static:
            stream.source["properties"]["group.instance.id"] = name
        workers.append(geosluice.start("run", write_config(stream.settings, f"{name}.yaml")))
        workers[-1].wait_until(lambda shares=shares: sorted(kafka.members(group)) == shares)
    workers[1].stop()
    assert len(kafka.members(group)) == left


def test_of_two_tables_that_start_together_one_keeps_the_group(geosluice, stream, write_config):
    stream.source["group"] = f"group-{stream.topic}"
    stream.send(range(100))
    locations = [f"{stream.location}-{number}" for number in range(2)]
    configs = [
        write_config(stream.settings | {"table": {"location": at}}, f"{number}.yaml")
        for number, at in enumerate(locations)
    ]
    runs = {at: geosluice.start("run", c) for at, c in zip(locations, configs, strict=True)}
    wait_until(lambda: any(run.popen.poll() == 78 for run in runs.values()), "a refusal", 30)
    [(location, survivor)] = [item for item in runs.items() if item[1].popen.poll() is None]
    stream.settings["table"]["location"] = location
    survivor.wait_until(lambda: stream.row_count() == 100)
    stream.assert_holds(range(100))


def test_workers_that_spell_the_location_differently_share_their_group(geosluice, stream, hdfs):
    stream.source["group"] = f"group-{stream.topic}"
    stream.settings["table"] |= hdfs.new_table()
    stream.send(range(10))
    first = geosluice.start("run", stream.config)
    first.wait_until(lambda: stream.row_count() == 10)
    stream.settings["table"]["location"] = "hdfs:///" + stream.location.split("/", 3)[3]
    geosluice("run", stream.config, "--until-end")


def test_a_topic_that_has_gone_is_named_in_a_chosen_group_too(geosluice, stream):
    stream.source["group"] = f"group-{stream.topic}"
    geosluice("run", stream.config, "--until-end")
    stream.kafka.delete_topic(stream.topic)
    said = geosluice("run", stream.config, "--until-end", status=78, timeout=30).stderr
    assert "it does not exist" in said
