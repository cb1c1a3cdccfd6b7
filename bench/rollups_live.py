"""The 50 m rollup under 20 minutes of a steady stream, all in one period, with default settings.

The standard and the dense stream run side by side, each with a worker and a server of its own. A
client asks the server for the whole rollup's newest event every few seconds, and each event's delay
ends with the first answer that includes it.
"""

import datetime as dt
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
from support.harness import (
    GEOSLUICE,
    QUICK,
    STANDARD_CONFIG,
    Result,
    create_topic,
    kafka,
    run,
    scratch_folder,
)
from support.live import Reader, serving, worker
from support.rollup_data import COVERAGE, KINDS, generator_options, parquet_bytes
from support.table import Table

SECONDS = 60 if QUICK else 1200
RATE = 4000
COMMIT_INTERVAL_S = 5
PAUSE_S = 1
SQL = "select epoch(max(last_event_time)) as newest, sum(samples)::bigint as events from coverage"


@dataclass
class Sample:
    at_s: float
    query_s: float
    cpu_s: float  # the worker's so far
    memory_bytes: int  # its peak since the sample before
    newest_s: float
    events: int


def take_sample(url: str, pid: int) -> Sample:
    asked_s = time.time()
    body = json.dumps({"sql": SQL, "format": "json"}).encode()
    with urlopen(Request(f"{url}/api/query", body, {"Content-Type": "application/json"})) as reply:
        (row,) = json.load(reply)
    process = Path(f"/proc/{pid}")
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    peak_kb = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
    (process / "clear_refs").write_text("5")  # resets that peak
    cpu_s = ticks / os.sysconf("SC_CLK_TCK")
    now_s = time.time()
    return Sample(now_s, now_s - asked_s, cpu_s, peak_kb * 1024, row["newest"], row["events"])


def follow_stream(table: Table, config: Path, brokers: str, kind: str) -> list[Sample]:
    options = generator_options(kind, table.folder, SECONDS * RATE)
    sending = [
        GEOSLUICE,
        "generate",
        "--brokers",
        brokers,
        "--topic",
        kind,
        "--rate",
        RATE,
        *options,
    ]
    with worker(config) as process, serving("serve", config) as url:
        Reader(str(table.location)).await_events(brokers, kind, 1, "--rate", 1)
        samples = [take_sample(url, process.pid)]
        with subprocess.Popen(list(map(str, sending)), stderr=subprocess.DEVNULL):
            while samples[-1].events <= SECONDS * RATE:
                if samples[-1].at_s - samples[0].at_s > 2 * SECONDS:
                    sys.exit(f"the rollup has only {samples[-1].events:,} events")
                time.sleep(PAUSE_S)
                samples.append(take_sample(url, process.pid))
    return samples


def quarter(samples: list[Sample], number: int) -> tuple[float, float]:
    """The CPU time of an event, and the peak memory."""
    own = samples[len(samples) * (number - 1) // 4 : len(samples) * number // 4]
    cpu_s = (own[-1].cpu_s - own[0].cpu_s) / (own[-1].events - own[0].events)
    return cpu_s, max(sample.memory_bytes for sample in own)


def delays_s(samples: list[Sample]) -> np.ndarray:
    """Events come evenly, so one in each hundredth of a second stands for the rest."""
    pairs = zip(samples[1:], samples[2:], strict=False)
    started = [(a, b) for a, b in pairs if a.events > 1]
    return np.concatenate([b.at_s - np.arange(a.newest_s, b.newest_s, 0.01) for a, b in started])


def measure(folder: Path, brokers: str, kind: str) -> list[Result]:
    folder.mkdir()
    run(GEOSLUICE, "generate", "--reference", folder, "--districts", 2000 if QUICK else 100_000)
    create_topic(brokers, kind, partitions=4)
    table = Table(folder, STANDARD_CONFIG)
    table.reset()
    at_noon = f"{12 - dt.datetime.now(dt.UTC).hour:+03d}:00"
    source = {"kafka": {"brokers": brokers, "topics": [kind]}, "schema": "event.avsc"}
    rollup = COVERAGE | {"every": "day", "time_zone": at_noon}
    config = table.config({"source": source, "rollups": {"coverage": rollup}})
    samples = follow_stream(table, config, brokers, kind)

    files = table.location / "_geosluice/rollups/coverage"
    run(GEOSLUICE, "maintain", config)
    written = parquet_bytes(files)
    run(GEOSLUICE, "maintain", config, "--reclaim-now")
    groups = run(GEOSLUICE, "query", config, "select count(*) from coverage", "--format", "csv")
    (cpu_before, memory_before), (cpu_after, memory_after) = (
        quarter(samples, 2),
        quarter(samples, 4),
    )
    queries_s = [sample.query_s for sample in samples]
    median_s, p99_s = np.percentile(delays_s(samples), [50, 99])
    return [
        Result(
            f"CPU an event, last quarter against second, {kind}",
            cpu_after / cpu_before,
            at_most=1.3,
            detail=f"{cpu_after * 1e6:.2f} against {cpu_before * 1e6:.2f} µs",
        ),
        Result(
            f"Memory, last quarter against second, {kind}",
            memory_after / memory_before,
            at_most=1.3,
            detail=f"{memory_after / 1e6:.0f} against {memory_before / 1e6:.0f} MB",
        ),
        Result(
            f"Bytes written against the period's size, live, {kind}",
            written / parquet_bytes(files),
            at_most=4,
            detail=f"{SECONDS * RATE:,} events in {int(groups.output.split()[-1]):,} groups",
        ),
        Result(
            f"Event to a query of the rollup, p99, seconds, {kind}",
            float(p99_s),
            at_most=2 * COMMIT_INTERVAL_S + 1,
            detail=f"the median was {median_s:.1f} s; a query took {np.median(queries_s):.2f} s at "
            f"the median and {max(queries_s):.2f} s at most",
        ),
    ]


def main() -> None:
    with scratch_folder(SECONDS * RATE * 1500) as folder, kafka(folder / "kafka") as brokers:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        with ThreadPoolExecutor() as pool:
            for results in pool.map(lambda kind: measure(folder / kind, brokers, kind), KINDS):
                for result in results:
                    result.report()


if __name__ == "__main__":
    main()
