"""A large table for the dashboard, under the config that `init` writes. It is kept between runs."""

import json
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import yaml

from support.harness import GEOSLUICE, QUICK, ROOT, create_topic, run, say

FEW, MANY = (300_000, 3_000_000) if QUICK else (10_000_000, 100_000_000)
LAYERS = ("region", "district")
SECONDS_SPANNED = 86_400
DISK_BYTES_PER_EVENT = 140


def ingest(folder: Path, rows: int) -> None:
    say(f"Making {rows:,} rows in {folder}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if shutil.disk_usage(folder).free < rows * DISK_BYTES_PER_EVENT:
        sys.exit(f"this needs {rows * DISK_BYTES_PER_EVENT / 1e9:.0f} GB free; try --quick")
    events, config = folder / "events.parquet", folder / "pipeline.yaml"
    start = (datetime.now(UTC) - timedelta(seconds=SECONDS_SPANNED)).isoformat(timespec="seconds")
    times = ("--start", start, "--per-second", rows // SECONDS_SPANNED + 1)
    run(GEOSLUICE, "generate", "--rows", rows, *times, "-o", events, "--reference", folder)
    layers = [f"--layer={name}={folder}/{name}s.fgb:code" for name in LAYERS]
    run(GEOSLUICE, "init", events, "--cell", "cell", *layers, "-o", config)
    run(GEOSLUICE, "run", config)
    events.unlink()
    (folder / "complete").touch()


def table_of(rows: int) -> Path:
    """Its config."""
    folder = ROOT / f"build/bench-map-table/{rows}"
    if not (folder / "complete").exists():
        ingest(folder, rows)
    run(GEOSLUICE, "maintain", folder / "pipeline.yaml", "--reclaim-now")
    return folder / "pipeline.yaml"


def fed_by_kafka(config: Path, brokers: str, **source: object) -> tuple[Path, str]:
    """The same config with a new topic as its source, and that topic."""
    # The table has the offsets of earlier runs' topics.
    topic = f"live-{time.time_ns()}"
    create_topic(brokers, topic, 1)
    settings = yaml.safe_load(config.read_text())
    settings["source"] = {"kafka": {"brokers": brokers, "topics": [topic]}} | source
    live = config.with_name("live.yaml")
    live.write_text(json.dumps(settings))
    return live, topic


def ask(url: str, body: object = None) -> Any:
    with urlopen(url, None if body is None else json.dumps(body).encode()) as reply:
        return json.load(reply)
