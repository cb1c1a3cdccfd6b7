"""Partitioning by cell, in one process and through the exchange between workers."""

import json
import random
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise

import pyarrow.parquet as pq
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from support.events import as_json, event


def status_of(geosluice, config):
    """Empty while there is no table."""
    return json.loads(geosluice("status", config, "--json", status=None).stdout or "{}")


def data_files(folder):
    return [pq.read_table(path) for path in (folder / "events/data").rglob("*.parquet")]


def run_generated(geosluice, write_config, rows, **more):
    geosluice(
        "generate", "--rows", rows, "-o", "in.parquet", "--reference", ".", "--districts", 100
    )
    settings = {
        "source": {"files": ["in.parquet"]},
        "fields": {"time": "ts", "longitude": "lon", "latitude": "lat", "cell": "cell"},
        "table": {"location": "events", "commit_interval": "1h", "partition": "day"},
    }
    config = write_config(settings | more)
    geosluice("run", config)
    return config


def test_one_process_writes_files_of_neighbouring_places(geosluice, write_config, tmp_path):
    config = run_generated(geosluice, write_config, 400_000)
    files = [sorted(file["geoid"].to_pylist()) for file in data_files(tmp_path)]
    assert sum(map(len, files)) == 400_000
    assert len(files) >= 4
    assert min(map(len, files)) > 30_000
    # The plan settles as the first rows pass, so a few of them may stray.
    cores = sorted((geoids[len(geoids) // 50], geoids[-len(geoids) // 50]) for geoids in files)
    assert all(before[1] < after[0] for before, after in pairwise(cores))

    plan = status_of(geosluice, config)["plan"]
    assert sorted(part["partition"] for part in plan["ranges"]) == list(range(16))
    assert plan["busiest"] < 1.15
    assert geosluice("status", config).stdout.count("\npartition ") == 16


def test_by_site_a_cells_events_stay_together(geosluice, write_config, tmp_path):
    by_site = {"cells": {"file": "cells.csv", "key": "cell"}, "balance": {"by": "site"}}
    config = run_generated(geosluice, write_config, 300_000, **by_site)
    # The second run begins with the first one's plan, and keeps it.
    for path in (tmp_path / "events/data").rglob("*.parquet"):
        path.rename(path.with_suffix(".old"))
    geosluice("generate", "--rows", 300_001, "-o", "more.parquet")
    settings = json.loads(config.read_text())
    settings["source"]["files"] = ["more.parquet"]
    settings["balance"]["interval"] = "1h"
    geosluice("run", write_config(settings))
    files = [set(file["cell_id"].to_pylist()) for file in data_files(tmp_path)]
    assert len(files) >= 3
    assert sum(map(len, files)) == len(set().union(*files))


def test_few_rows_make_one_file(geosluice, write_config, tmp_path):
    run_generated(geosluice, write_config, 20_000)
    assert len(data_files(tmp_path)) == 1


def test_the_exchange_needs_kafka(geosluice, write_config):
    settings = {"source": {"files": ["a.csv"]}, "table": {"location": "events"}}
    config = write_config(settings | {"balance": {"exchange": True}})
    assert "share a Kafka source" in geosluice("run", config, status=78).stderr


def exchange_topics(stream):
    topics = stream.kafka.admin.list_topics(timeout=30).topics
    return sorted(name for name in topics if name.startswith(f"{stream.topic}-"))


@pytest.fixture
def exchange(stream, geosluice):
    stream.settings["balance"] = {"exchange": True, "partitions": 6, "topic_prefix": stream.topic}
    stream.source["properties"]["transaction.timeout.ms"] = 3000
    yield stream
    geosluice.kill_all()
    for topic in exchange_topics(stream):
        stream.kafka.delete_topic(topic)


@contextmanager
def trickle(stream):
    """Sends events all the while. Yields the list of their serials."""
    serials, done = [], threading.Event()
    producer = Producer(stream.kafka.settings | {"enable.idempotence": True})

    def send():
        while not done.wait(0.02):
            for serial in range(len(serials), len(serials) + 20):
                producer.produce(stream.topic, *as_json([event(serial)]), partition=serial % 4)
                serials.append(serial)
            producer.poll(0)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield serials
    finally:
        done.set()
        thread.join()
    assert producer.flush(60) == 0


def wait_for_more_rows(stream, worker):
    before = stream.row_count()
    worker.wait_until(lambda: stream.row_count() > before)


def test_rows_rejects_and_new_columns_cross_the_exchange(geosluice, exchange):
    exchange.send(range(5000))
    later = [event(n, radio={"band": n, "tags": ["a", None]}) for n in range(5000, 6000)]
    later += [event(n, note="x" * 600_000) for n in (6000, 6001, 6002)]
    exchange.kafka.produce(exchange.topic, [*as_json(later), b"not json"], partition=1)
    geosluice("run", exchange.config, "--until-end")

    exchange.assert_holds(range(6003))
    rows = {row["serial"]: row for row in exchange.rows().to_pylist()}
    assert {row["source"] for row in rows.values()} == {exchange.topic}
    assert rows[0]["radio"] is None
    assert "5999" in str(rows[5999]["radio"])
    assert [len(rows[n]["note"]) for n in (6000, 6001, 6002)] == [600_000] * 3
    (reject,) = exchange.rejects(geosluice)
    assert (reject["source"], reject["source_offset"]) == (exchange.topic, 1250 + 1003)

    exchange.send(range(7000, 7008))
    status = status_of(geosluice, exchange.config)
    assert status["mode"] == "exchange"
    assert [part["lag"] for part in status["lag"]] == [2] * 4
    assert len(status["plan"]["ranges"]) == len(status["exchange_lag"]) == 6


def test_workers_share_one_plan_of_all_their_loads(geosluice, exchange):
    """Each partition of the source has a place to itself, so no worker sees the whole."""
    exchange.settings["balance"] |= {"partitions": 2, "interval": "1s"}
    exchange.source["group"] = exchange.topic
    config = exchange.config
    workers = [geosluice.start("run", config) for _ in range(2)]
    workers[0].wait_until(lambda: exchange.kafka.members(exchange.topic) == [2, 2])
    sent = []

    def plan_has_more_places_than_a_worker_sees():
        for partition in range(4):
            events = [event(n, lon=10.1 + partition / 5, lat=50.5) for n in range(2500)]
            exchange.kafka.produce(exchange.topic, as_json(events), partition=partition)
            sent.append(len(events))
        workers[1].wait_until(lambda: exchange.row_count() == sum(sent))
        ranges = status_of(geosluice, config)["plan"]["ranges"]
        edges = {round(lon, 1) for part in ranges for lon in part.get("bbox", [])[::2]}
        assert edges <= {10.1, 10.3, 10.5, 10.7}
        # A balanced plan may cut through a place, which is then an edge of both ranges.
        return len(edges) > 2

    workers[0].wait_until(plan_has_more_places_than_a_worker_sees, timeout_s=120)


def test_workers_die_join_and_leave(geosluice, exchange):
    chance = random.Random(5)
    with trickle(exchange) as serials:
        workers = [geosluice.start("run", exchange.config) for _ in range(3)]
        for ending in ["kill", "stop", "kill", "kill", "stop"]:
            wait_for_more_rows(exchange, workers[-1])
            time.sleep(chance.random() / 2)
            getattr(workers.pop(0), ending)()
            workers.append(geosluice.start("run", exchange.config))
        wait_for_more_rows(exchange, workers[-1])
    geosluice("run", exchange.config, "--until-end")
    exchange.assert_holds(serials)
    assert len(exchange_topics(exchange)) == 2


def test_a_frozen_sender_is_fenced(geosluice, exchange, write_config):
    slow = exchange.settings | {"table": exchange.settings["table"] | {"commit_interval": "2s"}}
    with trickle(exchange) as serials:
        frozen = geosluice.start("run", write_config(slow, "slow.yaml"))
        wait_for_more_rows(exchange, frozen)
        rows_topic = exchange_topics(exchange)[0]

        def freeze_in_a_transaction():
            frozen.signal(signal.SIGCONT)
            frozen.wait_until(lambda: exchange.kafka.has_open_transaction(rows_topic))
            frozen.signal(signal.SIGSTOP)
            return exchange.kafka.has_open_transaction(rows_topic)

        frozen.wait_until(freeze_in_a_transaction)
        geosluice("run", exchange.config, "--until-end")
        frozen.signal(signal.SIGCONT)
    frozen.wait_until(lambda: exchange.row_count() >= len(serials))
    frozen.stop()
    geosluice("run", exchange.config, "--until-end")
    exchange.assert_holds(serials)


def test_a_change_of_mode_drains_the_exchange_first(geosluice, exchange):
    balance, table = exchange.settings["balance"], exchange.settings["table"]

    def strand(serials):
        """Leaves them in the exchange, and not in the table."""
        exchange.send(serials)
        table["commit_interval"] = "1h"
        config = exchange.config
        worker = geosluice.start("run", config)

        def has_sent_all():
            status = status_of(geosluice, config)
            return status.get("mode") == "exchange" and not any(p["lag"] for p in status["lag"])

        worker.wait_until(has_sent_all)
        worker.kill()
        table["commit_interval"] = "100ms"

    balance["exchange"] = False
    exchange.send(range(1000))
    geosluice("run", exchange.config, "--until-end")

    balance["exchange"] = True
    strand(range(1000, 2000))
    first = exchange_topics(exchange)
    balance["partitions"] = 3
    strand(range(2000, 3000))
    assert 2000 <= exchange.row_count() < 3000
    assert not set(first) & set(exchange_topics(exchange))

    balance["exchange"] = False
    exchange.send(range(3000, 4000))
    geosluice("run", exchange.config, "--until-end")
    exchange.assert_holds(range(4000))
    assert status_of(geosluice, exchange.config)["mode"] == "direct"
    assert exchange_topics(exchange) == []


def test_a_change_of_mode_stops_the_workers_of_the_old_one(geosluice, exchange, write_config):
    direct = write_config(exchange.settings | {"balance": {}}, "direct.yaml")
    with trickle(exchange) as serials:
        worker = geosluice.start("run", direct)
        for config in [exchange.config, direct]:
            wait_for_more_rows(exchange, worker)
            old, worker = worker, geosluice.start("run", config)
            old.wait(status=1)
            assert "a worker with another config" in old.stderr
        wait_for_more_rows(exchange, worker)
    geosluice("run", direct, "--until-end")
    exchange.assert_holds(serials)


def test_the_exchange_drops_only_what_the_table_has(geosluice, exchange):
    exchange.settings["balance"] |= {"partitions": 1, "keep": "1ms"}
    exchange.send(range(1000))
    geosluice("run", exchange.config, "--until-end")
    rows_topic = exchange_topics(exchange)[0]
    consumer = Consumer(exchange.kafka.settings | {"group.id": "watermarks"})
    first, _ = consumer.get_watermark_offsets(TopicPartition(rows_topic, 0), timeout=30)
    consumer.close()
    assert first > 0

    exchange.kafka.produce(rows_topic, [b"meant for another topic"])
    exchange.send(range(1000, 2000))
    geosluice("run", exchange.config, "--until-end")
    exchange.assert_holds(range(2000))
    assert Counter(reject["source"] for reject in exchange.rejects(geosluice)) == {rows_topic: 1}
