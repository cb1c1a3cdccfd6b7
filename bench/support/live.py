"""Workers that keep running, and a reader that follows their table."""

import getpass
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from confluent_kafka.admin import AdminClient

from support.harness import GEOSLUICE

POLL_S = 0.02
HDFS_POLL_S = 0.25
PATIENCE_S = 180


@contextmanager
def worker(config: Path) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([GEOSLUICE, "run", config], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(command: str, config: Path) -> Iterator[str]:
    log = config.with_suffix(".log")
    with log.open("w") as messages:
        process = subprocess.Popen(
            [GEOSLUICE, command, config, "--listen", "127.0.0.1:0"], stderr=messages
        )
    try:
        while not (found := re.search(r"listening on (\S+)\n", log.read_text())):
            if process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.05)
        yield found[1]
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait()


@contextmanager
def serving_postgres(config: Path) -> Iterator[str]:
    """Yields a connection string."""
    command = [str(GEOSLUICE), "serve", str(config)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.search(r"can connect to \S+:(\d+)", line) for line in server.stderr or [])
            yield f"host=127.0.0.1 port={next(filter(None, lines))[1]} user=bench"
        finally:
            server.terminate()


def await_members(brokers: str, group: str, count: int) -> None:
    admin, until_s = AdminClient({"bootstrap.servers": brokers}), time.monotonic() + PATIENCE_S
    while time.monotonic() < until_s:
        answer = admin.describe_consumer_groups([group])[group]
        members = [] if answer.exception() else answer.result().members
        if sum(bool(member.assignment.topic_partitions) for member in members) == count:
            return
        time.sleep(10 * POLL_S)
    sys.exit(f"the group did not reach {count} workers")


class Reader:
    """Notes when each snapshot was first named by the version hint."""

    def __init__(self, location: str, webhdfs: str | None = None) -> None:
        self.folder, self.webhdfs = f"{location}/metadata", webhdfs
        self.version = 0
        self.rows = 0
        self.seen_s: dict[int, float] = {}

    @property
    def metadata(self) -> str:
        return f"{self.folder}/v{self.version}.metadata.json"

    def read(self, path: str) -> bytes:
        if not self.webhdfs:
            return Path(path).read_bytes()
        query = f"op=OPEN&user.name={getpass.getuser()}"
        with urlopen(f"{self.webhdfs}/webhdfs/v1{path}?{query}") as reply:
            return bytes(reply.read())

    def look(self) -> None:
        try:
            version = int(self.read(f"{self.folder}/version-hint.text"))
        except (HTTPError, HTTPException):
            return  # the hint was replaced between the NameNode's answer and the DataNode's
        if version <= self.version:
            return
        self.version, now_s = version, time.time()
        for snapshot in json.loads(self.read(self.metadata)).get("snapshots", []):
            self.seen_s.setdefault(snapshot["snapshot-id"], now_s)
            self.rows = max(self.rows, int(snapshot["summary"]["total-records"]))

    def await_events(self, brokers: str, topic: str, events: int, *pace: object) -> float:
        """Sends them, and returns the seconds until the table had each, once."""
        command = [GEOSLUICE, "generate", "--brokers", brokers, "--topic", topic, "--rows", events]
        wanted, began_s = self.rows + events, time.monotonic()
        with subprocess.Popen([str(word) for word in [*command, *pace]], stderr=subprocess.DEVNULL):
            while self.rows < wanted and time.monotonic() - began_s < PATIENCE_S:
                time.sleep(HDFS_POLL_S if self.webhdfs else POLL_S)
                self.look()
        if self.rows != wanted:
            sys.exit(f"the table has {self.rows:,} rows for {wanted:,} events")
        return time.monotonic() - began_s
