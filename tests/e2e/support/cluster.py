"""Three workers on one topic and one HDFS table, and a record of what that table must hold."""

import contextlib
import json
import re
import shutil
import signal
import time
from pathlib import Path
from random import Random

from confluent_kafka import Producer
from pyiceberg.expressions import GreaterThanOrEqual

from support.events import HOUR_MS, START_MS, assert_each_once, event, write_zones
from support.hdfs import Hdfs
from support.kafka import Kafka
from support.metastores import Metastore
from support.proxy import FaultProxy
from support.tables import load_table, read_immutable
from support.waiting import wait_until

WORKERS = 3
PARTITIONS = 6
BURST_EVENTS = 60
BURST_EVERY_S = 1
EVENTS_AN_HOUR = 3000
SESSION_MS = 1500
# In so little memory, the workers share each publication of the rollup with a row for each event.
BATCH_SIZE = "64kB"
ROLLUPS = {
    "zones": {"by": ["zone_id"], "kpis": ["serial"], "interval": "20s"},
    "serials": {"by": ["serial"], "interval": "10s"},
}


class Worker:
    """It reaches each server through a proxy of its own, so that a fault knows whom it hit."""

    def __init__(self, cluster, name):
        self._geosluice = cluster.geosluice
        self.proxies = [
            cluster.resources.enter_context(FaultProxy(u)) for u in cluster.hdfs.webhdfs
        ]
        self.store = cluster.geosluice.folder / f"{name}-store"
        self.config = cluster.geosluice.folder / f"{name}.yaml"
        table = cluster.settings["table"] | {"webhdfs": [proxy.url for proxy in self.proxies]}
        if cluster.metastore:
            self.proxies.append(cluster.resources.enter_context(cluster.metastore.proxy()))
            table["metastore"] = self.proxies[-1].url
        self.config.write_text(
            json.dumps(cluster.settings | {"table": table, "store": str(self.store)})
        )
        self.start()

    def start(self, *options):
        self.process = self._geosluice.start("run", self.config, *options)

    def stop(self):
        """A worker that has only just been started may not have its signal handler yet."""

        def catches_sigterm():
            status = Path(f"/proc/{self.process.popen.pid}/status").read_text()
            return int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16) >> (signal.SIGTERM - 1) & 1

        self.process.wait_until(catches_sigterm)
        self.process.stop()

    def inject(self, fault, **where):
        return [proxy.inject(fault, **where) for proxy in self.proxies]

    def heal(self):
        for proxy in self.proxies:
            proxy.rules = []


class Cluster:
    """`settings` adds sections to the workers' config, and `table` keys to that section."""

    def __init__(self, geosluice, services, seed, settings=None, table=None, metastore=None):
        """`metastore` is the kind that the table is in, if any."""
        self.geosluice, self.services, self.random = geosluice, services, Random(seed)
        self.resources = contextlib.ExitStack()
        self.kafka = Kafka(services["KAFKA_BROKERS"])
        self.hdfs = Hdfs(services["HDFS_URL"], services["WEBHDFS_URL"])
        self.metastore = metastore and Metastore(metastore, services, self.hdfs)
        table = (table or {}) | (self.metastore.new_table() if metastore else {})
        self.topic = self.kafka.create_topic(partitions=PARTITIONS)
        self.partitions = PARTITIONS
        self.start_producer()
        self.sent = self.checked = 0
        self._rows_by_hint = {}
        properties = {
            "session.timeout.ms": SESSION_MS,
            "heartbeat.interval.ms": 200,
            "transaction.timeout.ms": 2 * SESSION_MS,
        }
        source = {"brokers": self.kafka.brokers, "topics": [self.topic], "properties": properties}
        self.settings = {
            "source": {"kafka": source, "format": "json"},
            "layers": write_zones(geosluice.folder),
            "table": self.hdfs.new_table(commit_interval="100ms", batch_size=BATCH_SIZE) | table,
            "upkeep": {"interval": "30s", "grace": "3m"},
            "rollups": ROLLUPS,
        } | (settings or {})
        self.location = self.settings["table"]["location"]
        self.workers = [Worker(self, f"worker{number}") for number in range(WORKERS)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.geosluice.kill_all()
        self.resources.close()
        for worker in self.workers:
            shutil.rmtree(worker.store, ignore_errors=True)

    def start_producer(self):
        self.producer = Producer(self.kafka.settings | {"enable.idempotence": True, "log_level": 0})

    def send(self, partitions=None):
        """A burst for two partitions. Its first record has an impossible position."""
        partitions = partitions or self.random.sample(range(self.partitions), 2)
        for serial in range(self.sent, self.sent + BURST_EVENTS):
            record = event(serial, ts=time_ms(serial))
            record |= {"lat": 99} if is_rejected(serial) else {}
            partition = partitions[serial // 2 % 2]
            self.producer.produce(self.topic, json.dumps(record).encode(), partition=partition)
        self.sent += BURST_EVENTS

    def wait_until(self, condition, what, timeout_s=120):
        def check():
            for worker in self.workers:
                process = worker.process
                assert process.popen.poll() in (None, -9, 0), f"a worker died:\n{process.stderr}"
            return condition()

        def describe():
            logs = (worker.process.stderr[-1500:] for worker in self.workers)
            return "\n--- a worker said:\n".join([what, *logs])

        return wait_until(check, describe, timeout_s, pause_s=0.15)

    def send_until(self, condition, what):
        due = 0

        def check():
            nonlocal due
            met = condition()
            if not met and time.monotonic() >= due:
                due = time.monotonic() + BURST_EVERY_S
                self.send()
            return met

        return self.wait_until(check, what)

    def load(self, rollup=None):
        if self.metastore:
            name = self.settings["table"]["name"]
            return self.metastore.load(f"{name}_{rollup}" if rollup else name)
        below = f"/_geosluice/rollups/{rollup}" if rollup else ""
        return load_table(self.location + below, self.hdfs)

    def committed_rows(self):
        if self.metastore:
            return self.metastore.row_count(self.settings["table"]["name"])
        # Far cheaper to poll than a table in PyIceberg.
        hint = f"{self.location}/metadata/version-hint.text"
        stamp = self.hdfs.call("GET", hint, "GETFILESTATUS")
        if stamp not in self._rows_by_hint:
            version = int(self.hdfs.read(hint))
            table = json.loads(self.hdfs.read(f"{self.location}/metadata/v{version}.metadata.json"))
            current = [
                s for s in table["snapshots"] if s["snapshot-id"] == table["current-snapshot-id"]
            ]
            self._rows_by_hint = {stamp: sum(int(s["summary"]["total-records"]) for s in current)}
        return self._rows_by_hint[stamp]

    def check(self, from_start=False):
        """Waits for all that was sent, and finds each event since the last check exactly once."""
        assert self.producer.flush(120) == 0
        expected = self.sent - self.sent // BURST_EVENTS
        first = 0 if from_start else self.checked
        if from_start:
            read_immutable.cache_clear()

        def read_when_complete():
            # The table is not there at first, and an old version may go while it is being read.
            with contextlib.suppress(FileNotFoundError):
                total = self.committed_rows()
                assert total <= expected
                if total == expected:
                    recent = GreaterThanOrEqual("event_time", time_ms(first) * 1000)
                    return [self.load().scan(recent).to_arrow()]

        [rows] = self.wait_until(read_when_complete, f"{expected} rows")
        assert_each_once(rows, [s for s in range(first, self.sent) if not is_rejected(s)])
        self.checked = self.sent

    def finish(self):
        """Stops the workers, and checks every row, every reject and the rollup."""
        self.check(from_start=True)
        for worker in self.workers:
            worker.stop()
        config = self.workers[0].config
        self.geosluice("run", config, "--until-end")
        lines = self.geosluice("rejects", config, "--json").stdout.splitlines()
        rejected = [json.loads(bytes.fromhex(r["bytes"]))["serial"] for r in map(json.loads, lines)]
        assert sorted(rejected) == list(filter(is_rejected, range(self.sent)))

        rollup = self.load("zones").scan().to_arrow()
        serials = [serial for serial in range(self.sent) if not is_rejected(serial)]
        assert sum(rollup["samples"].to_pylist()) == len(serials)
        assert sum(rollup["serial_sum"].to_pylist()) == sum(serials)
        by_serial = self.load("serials").scan().to_arrow()
        assert sorted(by_serial["serial"].to_pylist()) == sorted(serials)
        assert set(by_serial["samples"].to_pylist()) == {1}


def time_ms(serial):
    return START_MS + serial * HOUR_MS // EVENTS_AN_HOUR


def is_rejected(serial):
    return serial % BURST_EVENTS == 0
