"""The program's threads at work under ThreadSanitizer. Any report fails the test."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from enrich.test_pushes import Network, border_at
from pipeline.test_cluster import exchange  # noqa: F401
from support.checkout import ROOT
from support.events import HOUR_MS, START_MS
from support.program import Geosluice

SUPPRESSIONS = Path(__file__).with_name("suppressions.txt")
ROLLUPS = {"zones": {"by": ["zone_id"], "kpis": ["serial"]}}


@pytest.fixture(scope="module")
def sanitized_program():
    subprocess.run([ROOT / "scripts/build", "--sanitize", "thread"], check=True)
    return ROOT / "build/thread/geosluice"


@pytest.fixture
def geosluice(sanitized_program, tmp_path, tmp_path_factory, monkeypatch):
    """Reports go to files, so that those of child processes and of killed runs count too."""
    output = tmp_path_factory.mktemp("output")
    options = f"log_path={output}/race suppressions={SUPPRESSIONS} exitcode=0"
    monkeypatch.setenv("TSAN_OPTIONS", options)
    program = Geosluice(tmp_path, output, sanitized_program)
    yield program
    program.kill_all()
    if reports := [path.read_text() for path in output.glob("race.*")]:
        pytest.fail("\n".join(reports), pytrace=False)


def send_in_rounds(stream, worker, rounds=4, rows=500):
    """Waits for each round's commit, and returns the serials."""
    for sent in range(rows, rows * rounds + 1, rows):
        stream.send(range(sent - rows, sent))
        worker.wait_until(lambda sent=sent: stream.row_count() == sent, timeout_s=120)
    return range(rows * rounds)


@pytest.fixture(autouse=True)
def long_sessions(stream):
    """No worker is killed here, and a sanitized one is slow."""
    stream.source["properties"]["session.timeout.ms"] = 30_000


def test_a_run_from_kafka_with_a_rollup_a_feed_upkeep_and_pushes(
    geosluice, stream, kafka, tmp_path, load_table, read_table
):
    network = Network(stream, geosluice, tmp_path)
    feed = kafka.create_topic(partitions=2)
    stream.settings |= {"rollups": ROLLUPS, "feed": {"topic": feed}}
    stream.settings["upkeep"] = {"interval": "300ms"}
    worker = geosluice.start("run", stream.config)
    kafka.produce(stream.topic, [b"no event"])
    network.push(border_at(11.5, from_ms=START_MS + HOUR_MS))
    serials = send_in_rounds(stream, worker)

    def is_compacted():
        return len(load_table(stream.location).scan().plan_files()) == 1

    worker.wait_until(is_compacted, timeout_s=120)
    worker.stop()
    rollup = read_table(f"{stream.location}/_geosluice/rollups/zones")
    assert sum(rollup["samples"].to_pylist()) == len(serials)
    stream.assert_holds(serials)
    assert len({message.key() for message in kafka.consume(feed)}) == len(serials)


def test_two_workers_and_the_exchange(geosluice, exchange):  # noqa: F811
    exchange.source["properties"]["transaction.timeout.ms"] = 60_000
    exchange.settings["balance"] |= {"partitions": 2, "interval": "1s"}
    workers = [geosluice.start("run", config) for config in [exchange.config] * 2]
    serials = send_in_rounds(exchange, workers[0])
    for worker in workers:
        worker.stop()
    exchange.assert_holds(serials)


def test_the_server_answers_side_by_side_while_it_ingests(stream, serve):
    stream.settings |= {"rollups": ROLLUPS, "catalog": {"location": "catalog"}}
    stream.settings["server"] = {"limits": {"query_time": "2m", "queries": 2}}
    stream.send([10_000])
    server = serve(stream.config, command="run")
    server.process.wait_until(lambda: server.get("/api/events", status=None).json().get("rows"))
    paths = ["/metrics", "/healthz", "/api/overview", "/api/events", "/api/pipeline"]
    paths += ["/api/rejects", "/api/layers/zone", "/api/places?q=west", "/stac/search"]

    def count():
        return server.query("select count(*) as n from events")[0]["n"]

    def browse(_):
        for path in paths:
            server.get(path)
        server.post("/api/coverage/summary", {"kpi": "serial"})
        return count()

    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(browse, range(4))
        for first in range(0, 1000, 250):
            stream.send(range(first, first + 250))
        assert all(1 <= n <= 1001 for n in counts)
    server.process.wait_until(lambda: count() == 1001, timeout_s=120)
    server.process.stop()


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out/"])
def test_enrich_on_all_cores(geosluice, output):
    geosluice("generate", "--reference", ".", "--districts", 500, "--rows", "60k", "-o", "in.csv")
    ids = ("--layer", "district=districts.fgb:code", "--grid", "square:50", "--cells", "cells.csv")
    # Wide rows, so that a row group or a file is stored while the next one fills.
    added = ("--set", "loss=-rsrp", "--set", "pad=repeat('x', 700)")
    parts = ("--sort-memory", 16) if output.endswith("/") else ()
    run = geosluice("enrich", "in.csv", *ids, *added, *parts, "-o", output)
    assert "rows written: 60000" in run.stderr
