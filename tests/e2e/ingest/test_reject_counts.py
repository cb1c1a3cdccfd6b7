"""Each reject has a kind, and the table counts them by kind."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.events import as_json, event, schema
from support.registry import Registry
from support.tables import spark_name

KEY = "geosluice.reject-counts"
ONE_OF_EACH = {"malformed": 1, "tombstone": 1, "time": 1, "position": 1}


@pytest.fixture
def reject_one_of_each(geosluice, stream):
    def run():
        records = [event(0), event(1, ts="soon"), event(2, lat=95)]
        stream.kafka.produce(stream.topic, [*as_json(records), b"not json", None], partition=0)
        geosluice("run", stream.config, "--until-end")

    return run


@pytest.fixture
def counts(stream, load_table):
    return lambda: json.loads(load_table(stream.location).properties[KEY])["counts"]


def times(factor):
    return dict.fromkeys(ONE_OF_EACH, factor)


def files_of_rejects(stream):
    return list(Path(stream.location, "_geosluice/rejects").iterdir())


@pytest.mark.parametrize("exchange", [False, True])
def test_counts_outlast_the_files(geosluice, stream, reject_one_of_each, counts, exchange):
    stream.settings["balance"] = {"exchange": exchange, "partitions": 2}
    if exchange:
        stream.settings["balance"]["topic_prefix"] = stream.topic
    reject_one_of_each()
    kinds = {reject["source_offset"]: reject["kind"] for reject in stream.rejects(geosluice)}
    assert kinds == {1: "time", 2: "position", 3: "malformed", 4: "tombstone"}
    assert counts() == ONE_OF_EACH

    for path in files_of_rejects(stream):
        path.unlink()
    reject_one_of_each()
    assert counts() == times(2)


def test_an_unknown_schema_is_a_kind_of_its_own(geosluice, stream, counts):
    with Registry() as registry:
        good = registry.encode(registry.register("v", schema()), event(0))
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        unknown_id = b"\0\0\0\7\7" + good[5:]
        stream.kafka.produce(stream.topic, [good, unknown_id, good[:-3], b"bare"], partition=0)
        geosluice("run", stream.config, "--until-end")
    assert counts() == {"schema": 1, "malformed": 2}


def test_rejects_from_before_kinds_count_as_unknown(stream, reject_one_of_each, counts, spark):
    reject_one_of_each()
    for path in files_of_rejects(stream):
        pq.write_table(pq.read_table(path).drop_columns("kind"), path)
    spark.sql(f"alter table {spark_name(spark, stream.location)} unset tblproperties ('{KEY}')")
    reject_one_of_each()
    assert counts() == ONE_OF_EACH | {"unknown": 4}


def test_counts_follow_rollbacks(geosluice, stream, reject_one_of_each, counts, spark, load_table):
    catalog, table = spark_name(spark, stream.location).split(".")

    def current_snapshot():
        return load_table(stream.location).current_snapshot().snapshot_id

    def roll_back(snapshot, choice):
        spark.sql(f"call {catalog}.system.rollback_to_snapshot('{table}', {snapshot})").collect()
        geosluice("run", stream.config, "--until-end", "--after-rollback", choice)

    reject_one_of_each()
    for rounds, choice in enumerate(["reingest", "skip", "reingest"], start=2):
        snapshot = current_snapshot()
        reject_one_of_each()
        roll_back(snapshot, choice)
        assert counts() == times(rounds)
        assert len(stream.rejects(geosluice)) == 4 * rounds
