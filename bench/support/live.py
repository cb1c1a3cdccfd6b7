"""Workers that keep running, and a reader that follows their table."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka.admin import AdminClient

from support.harness import GEOSLUICE

POLL_S = 0.02
PATIENCE_S = 180


@contextmanager
def worker(config: Path) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([GEOSLUICE, "run", config], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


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

    def __init__(self, location: Path) -> None:
        self.folder = location / "metadata"
        self.version = 0
        self.rows = 0
        self.seen_s: dict[int, float] = {}

    @property
    def metadata(self) -> Path:
        return self.folder / f"v{self.version}.metadata.json"

    def look(self) -> None:
        version = int((self.folder / "version-hint.text").read_text())
        if version <= self.version:
            return
        self.version, now_s = version, time.time()
        for snapshot in json.loads(self.metadata.read_text()).get("snapshots", []):
            self.seen_s.setdefault(snapshot["snapshot-id"], now_s)
            self.rows = max(self.rows, int(snapshot["summary"]["total-records"]))

    def await_events(self, brokers: str, topic: str, events: int, *pace: object) -> float:
        """Sends them, and returns the seconds until the table had each, once."""
        command = [GEOSLUICE, "generate", "--brokers", brokers, "--topic", topic, "--rows", events]
        wanted, began_s = self.rows + events, time.monotonic()
        with subprocess.Popen([str(word) for word in [*command, *pace]], stderr=subprocess.DEVNULL):
            while self.rows < wanted and time.monotonic() - began_s < PATIENCE_S:
                time.sleep(POLL_S)
                self.look()
        if self.rows != wanted:
            sys.exit(f"the table has {self.rows:,} rows for {wanted:,} events")
        return time.monotonic() - began_s
