"""How long the map takes to follow a commit, and how the cost of a view grows with the table.

A view is what the page asks for after a move: the squares and the chart. Both tables span the same
day, are compacted, and have the config that `init` writes. The delay is
measured in headless Chromium on the larger table, from the time in the commit's snapshot until a
page that was already open counts the event.
"""

import json
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from confluent_kafka import Producer
from playwright.sync_api import Page, sync_playwright
from support.harness import QUICK, Result, kafka, scratch_folder
from support.live import serving
from support.map_table import FEW, MANY, ask, fed_by_kafka, table_of

BROKER_BYTES = 100_000_000
REPEATS = 7
COMMITS = 3 if QUICK else 5
REGION_DEG = 2.0
WIDTHS_DEG = {"country": None, "province": 15.0, "region": REGION_DEG, "city": 0.25, "block": 0.02}


def busiest_box(url: str, width: float) -> list[float]:
    """Of boxes twice as wide as tall, side by side, the one with the most events."""
    height = width / 2
    sql = f"""select floor(longitude / {width}) as x, floor(latitude / {height}) as y from events
              group by all order by count(*) desc, x, y limit 1"""
    [at] = ask(f"{url}/api/query", {"sql": sql})
    return [at["x"] * width, at["y"] * height, (at["x"] + 1) * width, (at["y"] + 1) * height]


def time_view(url: str, box: list[float]) -> tuple[float, str]:
    """The seconds, and what was shown."""
    seconds = []
    for repeat in range(REPEATS):
        # An equal request would be given the last one's answer.
        view = {"kpi": "rsrp", "bbox": box, "to": f"{2200 + repeat}-01-01T00:00:00Z"}
        start = time.perf_counter()
        squares = ask(f"{url}/api/coverage/map", view | {"across": 200})
        steps = ask(f"{url}/api/coverage/series", view | {"across": 24})
        seconds.append(time.perf_counter() - start)
    mapped, charted = (sum(row["samples"] for row in each["rows"]) for each in (squares, steps))
    if not 0 < mapped <= charted:
        sys.exit(f"the map has {mapped} events in {box}, and the chart {charted}")
    shown = f"{mapped:,} events in {len(squares['rows']):,} squares from {squares['table']}"
    return statistics.median(seconds), shown


def compare_views(small: str, large: str) -> None:
    for name, width in WIDTHS_DEG.items():
        box = busiest_box(small, width) if width else ask(f"{large}/api/events")["bbox"]
        (few_s, few_shown), (many_s, many_shown) = time_view(small, box), time_view(large, box)
        detail = (
            f"{many_s * 1e3:.0f} ms at {MANY:,} rows ({many_shown}), "
            f"{few_s * 1e3:.0f} ms at {FEW:,} ({few_shown})"
        )
        measure = f"Map of the busiest {name}" if width else "Map of the whole country"
        Result(f"{measure}, ten times the rows", many_s / few_s, at_most=2, detail=detail).report()


def time_commits(page: Page, url: str, send: Callable[[str], None]) -> list[float]:
    """Sends events to the middle of the map."""
    figure = page.get_by_role("group", name="Events on the map").locator("strong")
    counted = figure.filter(has_text=re.compile(r"\d"))
    shown = int(counted.inner_text(timeout=120_000).replace(",", ""))
    page.evaluate(WAIT_FOR_FIRST_PICTURE)
    delays = []
    for sent in range(1, COMMITS + 1):
        send(ask(f"{url}/api/events")["last"])
        shown_ms = page.evaluate(WAIT_FOR_COUNT, f"{shown + sent:,}")
        commits = ask(f"{url}/api/pipeline")["commits"]
        committed = next(each["time"] for each in commits if each["operation"] == "append")
        delays.append(shown_ms / 1e3 - datetime.fromisoformat(committed).timestamp())
    return delays


def follow_commits(table: Path, brokers: str, x: float, y: float) -> None:
    config, topic = fed_by_kafka(table, brokers)
    producer = Producer({"bootstrap.servers": brokers})

    def send(when: str) -> None:
        producer.produce(
            topic, json.dumps({"ts": when, "lon": x, "lat": y, "cell": 1, "rsrp": -90})
        )
        producer.flush()

    with serving("run", config) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--enable-unsafe-swiftshader"],
        )
        for name, at in {"country": "", "busiest region": f"{x},{y},8"}.items():
            with browser.new_page(viewport={"width": 1000, "height": 640}) as page:
                page.goto(f"{url}/#coverage?at={at}")
                delays = time_commits(page, url, send)
            median = statistics.median(delays)
            detail = f"the worst of {COMMITS}; median {median:.2f} s; {MANY:,} rows"
            measure = f"Seconds from a commit to the map of the {name}"
            Result(measure, max(delays), at_most=2, detail=detail).report()


# With no GPU, a page that has just opened spends seconds on compiling its shaders.
WAIT_FOR_FIRST_PICTURE = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    for (let smooth = 0, last = await frame(); smooth < 60; ) {
        const now = await frame();
        smooth = now - last < 200 ? smooth + 1 : 0;
        last = now;
    }
}"""

# The page sets the count as it hands the squares to the map, which draws them in the next frames.
WAIT_FOR_COUNT = """async (count) => {
    const frame = () => new Promise(requestAnimationFrame);
    const figure = () => document.querySelector('[aria-label="Events on the map"] strong');
    for (const deadline = Date.now() + 120000; figure()?.textContent !== count; await frame())
        if (Date.now() > deadline) throw new Error(`the map never showed ${count} events`);
    await frame();
    await frame();
    return Date.now();
}"""


def main() -> None:
    if not shutil.which("chromium"):
        sys.exit("this needs chromium on PATH")
    few, many = table_of(FEW), table_of(MANY)
    with serving("serve", few) as small, serving("serve", many) as large:
        compare_views(small, large)
        west, south, east, north = busiest_box(small, REGION_DEG)
    with scratch_folder(BROKER_BYTES) as folder, kafka(folder) as brokers:
        follow_commits(many, brokers, (west + east) / 2, (south + north) / 2)


if __name__ == "__main__":
    main()
