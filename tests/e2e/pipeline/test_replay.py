"""`geosluice replay`, and the ranges that `status` names for it."""

import itertools
import json
import re
import signal
import threading
from collections import Counter

import pytest
from confluent_kafka import TopicPartition
from support.events import HOUR_MS, START_MS, as_json, event
from support.history import FileTable, in_order, instant, move_border, west_up_to

EVERYTHING = ["--from", "2000-01-01", "--to", "2100-01-01"]


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


def scattered(serials, hours):
    return [event(n, ts=START_MS + n * 7919 % (hours * 60) * 60_000) for n in serials]


def by_day(rows):
    days = {}
    for row in rows.select(["event_time", "serial", "zone_id"]).to_pylist():
        days.setdefault(row["event_time"].date(), []).append(row)
    return days


def stale_ranges(geosluice, config):
    """The options of each replay that `status` asks for."""
    found = re.findall(r"--from \S+ --to \S+", geosluice("status", config).stdout)
    return [options.split() for options in found]


def push_border(kafka, topic, from_ms, lon=11.25):
    push = west_up_to(lon) | {"layer": "zone", "id": "west", "valid_from": instant(from_ms)}
    kafka.produce(topic, [json.dumps(push).encode()])


def clean_run(geosluice, stream, write_config, read_table, tmp_path):
    config = write_config(stream.settings | {"table": {"location": "clean"}}, "clean.yaml")
    geosluice("run", config, "--until-end")
    return in_order(read_table(tmp_path / "clean"))


@pytest.mark.parametrize("source", ["table", "topic"])
def test_a_replay_during_live_load_equals_a_clean_run(
    geosluice, stream, write_config, read_table, tmp_path, source
):
    pushes = stream.kafka.create_topic()
    stream.settings |= {"metadata": {"topic": pushes}, "upkeep": {"interval": "200ms"}}
    config, sent, done = stream.config, [0], threading.Event()

    def send_late_events():
        for first in itertools.count(0, 200):
            stream.kafka.produce(stream.topic, as_json(scattered(range(first, first + 200), 3)))
            sent[0] = first + 200
            if done.wait(0.05):
                return

    worker = geosluice.start("run", config)
    sender = threading.Thread(target=send_late_events)
    sender.start()
    try:
        worker.wait_until(lambda: stream.row_count() > 1000)
        assert not stale_ranges(geosluice, config)
        push_border(stream.kafka, pushes, START_MS + HOUR_MS * 3 // 2)
        (stale,) = worker.wait_until(lambda: stale_ranges(geosluice, config))
        assert stale[1] == instant(START_MS + HOUR_MS * 3 // 2)
        geosluice("replay", config, *stale, "--source", source)
    finally:
        done.set()
        sender.join()
    worker.wait_until(lambda: stream.row_count() == sent[0])
    worker.stop()
    # Rows that were enriched before the push may, on a busy machine, be committed after the replay.
    for stale in stale_ranges(geosluice, config):
        geosluice("replay", config, *stale, "--source", source)

    assert not stale_ranges(geosluice, config)
    rows = in_order(stream.rows())
    assert rows == clean_run(geosluice, stream, write_config, read_table, tmp_path)
    assert any(row["serial"] % 2 and row["zone_id"] == "west" for row in rows.to_pylist())


def test_a_replay_on_hdfs_with_the_exchange_on(
    geosluice, stream, hdfs, write_config, read_table, tmp_path
):
    pushes = stream.kafka.create_topic()
    stream.settings |= {
        "metadata": {"topic": pushes},
        "table": hdfs.new_table(commit_interval="100ms"),
    }
    stream.settings["balance"] = {"exchange": True, "partitions": 2, "topic_prefix": stream.topic}
    stream.kafka.produce(stream.topic, as_json(scattered(range(600), 3)))
    try:
        geosluice("run", stream.config, "--until-end")
        for source, lon in ("table", 11.25), ("topic", 11.4):
            before = in_order(stream.rows())
            push_border(stream.kafka, pushes, START_MS, lon)
            geosluice("replay", stream.config, *EVERYTHING, "--source", source)
            assert in_order(stream.rows()) != before
        geosluice("run", stream.config, "--until-end")
        assert not stale_ranges(geosluice, stream.config)
    finally:
        for topic in stream.kafka.admin.list_topics(timeout=30).topics:
            if topic.startswith(f"{stream.topic}-"):
                stream.kafka.delete_topic(topic)
    del stream.settings["balance"]
    clean = clean_run(geosluice, stream, write_config, read_table, tmp_path)
    assert in_order(stream.rows()) == clean


def test_pushes_that_are_dated_ahead_make_nothing_stale(geosluice, stream, load_table):
    pushes = stream.kafka.create_topic()
    stream.settings |= {"metadata": {"topic": pushes}, "upkeep": {"enabled": False}}
    config = stream.config
    worker = geosluice.start("run", config)

    def vintages():
        properties = load_table(stream.location).properties
        return json.loads(properties["geosluice.vintages"])["vintages"]

    sent = 0
    while sent == 0 or len(vintages()) < 10:
        stream.send(range(sent, sent + 4))
        sent += 4
        worker.wait_until(lambda count=sent: stream.row_count() == count)
        push_border(stream.kafka, pushes, START_MS + HOUR_MS + sent, 11.1 + sent / 10_000)
    worker.stop()
    assert not stale_ranges(geosluice, config)
    geosluice("maintain", config)
    assert len(vintages()) == 1

    push_border(stream.kafka, pushes, START_MS)
    geosluice("run", config, "--until-end")
    (stale,) = stale_ranges(geosluice, config)
    assert stale[1] == instant(START_MS)


def test_only_the_range_changes_and_the_rest_stays_stale(geosluice, table, read_table):
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}
    table.add(scattered(range(600), 4))
    before = table.rows().to_pylist()
    move_border(table.folder)
    first, end = START_MS + 90 * 60_000, START_MS + 150 * 60_000
    middle = ["--from", instant(first), "--to", instant(end)]
    assert "--changed-always" in table("replay", *middle, status=78).stderr
    table("replay", *middle, "--changed-always")

    clean = table.clean_rows()
    assert table.rows().to_pylist() == [
        new if first <= new["event_time"].timestamp() * 1000 < end else old
        for old, new in zip(before, clean.to_pylist(), strict=True)
    ]
    early, late = stale_ranges(geosluice, table.config)
    assert (early[3], late[1]) == (instant(first), instant(end))
    table("replay", *early)
    table("replay", *late)
    assert table.rows() == clean
    assert not stale_ranges(geosluice, table.config)
    rollup = read_table(table.folder / "events/_geosluice/rollups/zones").to_pylist()
    assert {(row["event_time"].hour, row["zone_id"]): row["samples"] for row in rollup} == Counter(
        (row["event_time"].hour, row["zone_id"]) for row in clean.to_pylist()
    )


def test_a_replay_fills_new_columns_and_infers_cells_afresh(table):
    cells = table.folder / "cells.txt"
    cells.write_text("cell,lon,lat\n1,10.5,50.5\n2,11.5,50.5\n")
    table.settings |= {"cells": {"file": cells.name}, "fields": {"cell": "cell"}}
    table.add(
        event(n, cell=n % 2 + 1 if n % 3 else "") | ({"lon": "", "lat": ""} if n % 3 == 1 else {})
        for n in range(300)
    )
    before = table.rows()
    cells.write_text("cell,lon,lat\n1,11.6,50.2\n2,10.4,50.7\n")
    table.settings["grids"] = ["h3:7"]
    table("replay", *EVERYTHING, "--changed-always")
    rows = table.rows()
    assert rows == table.clean_rows()
    assert rows["h3"].null_count == 0
    assert rows["longitude"] != before["longitude"]


def test_months_out_of_order_make_a_file_a_day_and_survive_a_kill(geosluice, table):
    table.settings["table"] |= {"partition": "day", "batch_size": "128KB"}
    table.settings["upkeep"]["file_size"] = "48KB"
    table.add(scattered(range(12_000), 60 * 24))
    assert len(table.files()) == 61
    before = table.rows()

    move_border(table.folder)
    snapshot = table.load().current_snapshot()
    replay = geosluice.start("replay", table.config, *EVERYTHING, "--changed-always")
    replay.wait_until(lambda: table.load().current_snapshot() != snapshot)
    replay.signal(signal.SIGKILL)
    replay.wait(status=None)
    clean = table.clean_rows()
    killed, old, new = by_day(table.rows()), by_day(before), by_day(clean)
    assert all(killed[day] in (old[day], new[day]) for day in old)
    assert killed != old

    assert "replayed 12,000 rows" in table("replay", *EVERYTHING).stderr
    assert table.rows() == clean != before
    assert len(table.files()) == 61


def test_the_topic_gives_fields_their_new_meaning(geosluice, stream):
    stream.kafka.produce(stream.topic, as_json(event(n, east=11.5) for n in range(100)) + [b"{"])
    geosluice("run", stream.config, "--until-end")
    stream.settings["fields"] = {"longitude": "east"}
    replay = ["replay", stream.config, *EVERYTHING, "--source", "topic"]
    assert "--confirm-changes" in geosluice(*replay, status=78).stderr
    geosluice(*replay, "--confirm-changes")
    assert stream.rows()["zone_id"].to_pylist() == ["east"] * 100
    assert len(stream.rejects(geosluice)) == 1


@pytest.mark.parametrize("source", ["table", "topic"])
def test_ids_stay_hashed_once(geosluice, stream, source):
    stream.settings["privacy"] = {"hash": ["imsi"], "key": "k" * 32}
    stream.kafka.produce(stream.topic, as_json(event(n, imsi=f"id-{n}") for n in range(20)))
    geosluice("run", stream.config, "--until-end")
    rows = in_order(stream.rows())
    geosluice("replay", stream.config, *EVERYTHING, "--source", source)
    assert in_order(stream.rows()) == rows
    assert "id-0" not in rows["imsi"].to_pylist()


def test_rows_that_the_topic_has_lost_are_not_replaced(geosluice, stream, load_table):
    # Several commits' worth, with the rows that will be lost in the last.
    stream.settings["upkeep"] = {"file_size": "16KB"}
    late_first = (event(n, ts=START_MS - n // 1000 * HOUR_MS) for n in range(20_000))
    stream.kafka.produce(stream.topic, as_json(late_first))
    geosluice("run", stream.config, "--until-end")
    snapshot = load_table(stream.location).current_snapshot()

    def refusal():
        return geosluice("replay", stream.config, *EVERYTHING, "--source", "topic", status=1).stderr

    for deletion in stream.kafka.admin.delete_records(
        [TopicPartition(stream.topic, 2, 5)]
    ).values():
        deletion.result()
    assert f"{stream.topic}[2] at offset" in refusal()

    stream.kafka.delete_topic(stream.topic)
    stream.kafka.create_topic(stream.topic, partitions=4)
    stream.send(range(20_000))
    assert "created again" in refusal()
    assert load_table(stream.location).current_snapshot() == snapshot

    geosluice("replay", stream.config, *EVERYTHING)
    stream.assert_holds(range(20_000))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--from", "2025-01-01"], "give --from and --to"),
        (["--from", "2025-01-02", "--to", "2025-01-02"], "--to must be after --from"),
        ([*EVERYTHING, "--source", "topic"], "not Kafka"),
    ],
)
def test_bad_usage(table, arguments, words):
    table.add([event(0)])
    assert words in table("replay", *arguments, status=2).stderr
