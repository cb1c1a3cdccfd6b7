"""Forty users of the dashboard against one, while events arrive.

Each user makes the page's requests: the map, the chart and the layers' outlines after every move,
the map and the chart again after commits, and the pipeline's report every five seconds. A move
goes to the place of a random event, at one of five widths, so hardly any two views are equal. A
view's time runs from its first request until both the map and the chart have come.
"""

import math
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from json import dumps
from urllib.error import URLError
from urllib.request import urlopen

from support.harness import GEOSLUICE, QUICK, Result, kafka, scratch_folder
from support.live import serving
from support.map_table import LAYERS, MANY, ask, fed_by_kafka, table_of

USERS = 40
SECONDS = 20 if QUICK else 120
MEAN_SECONDS_BETWEEN_MOVES = 15
REPORT_INTERVAL_S = 5
POLL_S = 0.1
SPREAD = 4
EVENTS_PER_SECOND = 10_000
BROKER_BYTES = 1_000_000_000
WIDTHS_DEG = (60.0, 15.0, 2.0, 0.25, 0.02)

Place = dict[str, float]


@dataclass
class Tally:
    views_s: list[float] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def p95_s(self) -> float:
        return statistics.quantiles(self.views_s, n=20)[-1]


class User:
    def __init__(self, url: str, places: list[Place], seed: int, tally: Tally) -> None:
        self.url, self.places, self.tally = url, places, tally
        self.dice = random.Random(seed)
        self.box = self.next_box()
        self.requests = ThreadPoolExecutor(6)
        self.has_left = threading.Event()
        self.events = ask(f"{url}/api/events")
        self.last_view = (self.events["version"], 0.0, math.inf)

    def next_box(self) -> list[float]:
        place, width = self.dice.choice(self.places), self.dice.choice(WIDTHS_DEG)
        x, y = place["longitude"], place["latitude"]
        return [x - width / 2, y - width / 4, x + width / 2, y + width / 4]

    def fetch(self, path: str, body: object = None) -> None:
        try:
            with urlopen(self.url + path, None if body is None else dumps(body).encode()) as reply:
                reply.read()
        except (URLError, OSError) as error:
            self.tally.refusals.append(f"{path}: {error}")

    def view(self) -> None:
        version, view = self.events["version"], {"kpi": "rsrp", "bbox": self.box}
        start = time.perf_counter()
        self.last_view = (version, start, math.inf)
        chart = self.requests.submit(self.fetch, "/api/coverage/series", view | {"across": 24})
        self.fetch("/api/coverage/map", view | {"across": 200})
        chart.result()
        self.tally.views_s.append(time.perf_counter() - start)
        self.last_view = (version, start, self.tally.views_s[-1])

    def move(self, mean_pause_s: float) -> None:
        while not self.has_left.wait(self.dice.expovariate(1 / mean_pause_s)):
            self.box = self.next_box()
            bbox = ",".join(map(str, self.box))
            for layer in LAYERS:
                self.requests.submit(self.fetch, f"/api/layers/{layer}?bbox={bbox}")
            self.view()

    def follow_commits(self) -> None:
        while not self.has_left.is_set():
            self.events = ask(f"{self.url}/api/events?version={self.events['version']}")

    def refresh(self) -> None:
        """As useAnswer does, in serve/web/src/hooks.ts."""
        while not self.has_left.wait(POLL_S):
            version, start, took_s = self.last_view
            if version == self.events["version"] or time.perf_counter() < start + 2 * took_s:
                continue
            spread_s = SPREAD * (self.events["viewers"] - 1) * took_s
            if (
                not self.has_left.wait(self.dice.uniform(0, spread_s))
                and self.last_view[1] == start
            ):
                self.view()

    def follow_report(self) -> None:
        while not self.has_left.wait(REPORT_INTERVAL_S):
            self.fetch("/api/pipeline")


def visit(url: str, places: list[Place], count: int, mean_pause_s: float) -> Tally:
    tally = Tally()
    users = [User(url, places, seed, tally) for seed in range(count)]
    with ThreadPoolExecutor(4 * count) as threads:
        jobs = [threads.submit(user.move, mean_pause_s) for user in users]
        loops: list[Callable[[User], None]] = [
            User.follow_commits,
            User.refresh,
            User.follow_report,
        ]
        jobs += [threads.submit(loop, user) for user in users for loop in loops]
        time.sleep(SECONDS)
        for user in users:
            user.has_left.set()
    for job in jobs:
        job.result()
    return tally


def compare(url: str) -> None:
    sample = (
        "select longitude, latitude from events using sample reservoir(500 rows) repeatable (1)"
    )
    places = ask(f"{url}/api/query", {"sql": sample})
    rows = ask(f"{url}/api/events")["rows"]
    # The lone user moves often, or there would be too few views for a percentile.
    one = visit(url, places, 1, mean_pause_s=0.5)
    many = visit(url, places, USERS, MEAN_SECONDS_BETWEEN_MOVES)
    arrived = ask(f"{url}/api/events")["rows"] - rows

    refusals = one.refusals + many.refusals
    detail = f"{rows:,} rows, and {arrived:,} more came meanwhile; {refusals[:1] or 'none'}"
    Result(
        f"Requests refused, with {USERS} users", len(refusals), at_most=0, detail=detail
    ).report()
    detail = (
        f"{many.p95_s * 1e3:.0f} ms of {len(many.views_s):,} views, against "
        f"{one.p95_s * 1e3:.0f} ms of {len(one.views_s):,}; medians "
        f"{statistics.median(many.views_s) * 1e3:.0f} and "
        f"{statistics.median(one.views_s) * 1e3:.0f} ms; each map was drawn every "
        f"{SECONDS * USERS / len(many.views_s):.1f} s"
    )
    measure = f"95th percentile of a view's time, {USERS} users against one"
    Result(measure, many.p95_s / one.p95_s, at_most=5, detail=detail).report()


def produce(brokers: str, topic: str) -> subprocess.Popen[bytes]:
    command = [GEOSLUICE, "generate", "--brokers", brokers, "--topic", topic, "--rate"]
    return subprocess.Popen([*map(str, command), str(EVENTS_PER_SECOND)], stderr=subprocess.DEVNULL)


def main() -> None:
    table = table_of(MANY)
    with scratch_folder(BROKER_BYTES) as folder, kafka(folder) as brokers:
        config, topic = fed_by_kafka(table, brokers, format="avro", schema="event.avsc")
        with serving("run", config) as url, produce(brokers, topic) as producer:
            try:
                compare(url)
            finally:
                producer.terminate()


if __name__ == "__main__":
    main()
