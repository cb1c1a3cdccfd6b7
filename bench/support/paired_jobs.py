"""Two variants of the job of `main_job`, run in turns, so that the machine's drift cancels."""

import json
import os
import shutil
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.harness import GEOSLUICE, QUICK, STANDARD_CONFIG, Result, create_topic, run, say

EVENTS = 3_000_000 if QUICK else 10_000_000
ROUNDS = 3 if QUICK else 5
PARTITIONS = 4
EMPTY_TOPIC = "empty"
TRANSFORM = {
    "set": {"rsrp_index": "rsrp + 141", "enodeb": "cell // 256", "sector": "cell % 256"},
    "where": "(enodeb + sector) % 100 <> 0",
}


@dataclass
class Job:
    folder: Path
    brokers: str
    topic: str
    schema: str
    more: dict[str, Any] = field(default_factory=dict)  # sections of the config

    def write_config(self, topic: str) -> Path:
        source = {"kafka": {"brokers": self.brokers, "topics": [topic]}, "schema": self.schema}
        config = self.folder / "pipeline.yaml"
        settings = STANDARD_CONFIG | {"source": source, "table": {"location": "table"}}
        config.write_text(json.dumps(settings | self.more))
        return config

    def measure(self) -> float:
        """The CPU seconds that it takes to fill an empty table."""
        # A table's first run indexes the layers, which would swell both sides of the ratio.
        run(GEOSLUICE, "run", self.write_config(EMPTY_TOPIC), "--until-end")
        config = self.write_config(self.topic)
        usage = run(GEOSLUICE, "run", config, "--until-end")
        status = json.loads(run(GEOSLUICE, "status", config, "--json").output)
        rows, filtered = status["table"]["rows"], status["skipped"]["filtered"]
        filters = "transform" in self.more
        if rows + filtered != EVENTS or bool(filtered) != filters or filtered > EVENTS / 50:
            sys.exit(f"{rows} rows and {filtered} filtered records, for {EVENTS} events")
        shutil.rmtree(self.folder / "table")
        return usage.cpu_s


def write_standard_topic(folder: Path, brokers: str) -> Job:
    """Writes the standard layers and Avro messages, and returns the job that reads them."""
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    job = Job(folder, brokers, "events", "event.avsc")
    run(GEOSLUICE, "generate", "--reference", folder)
    create_topic(brokers, job.topic, PARTITIONS)
    run(GEOSLUICE, "generate", "--rows", EVENTS, "--brokers", brokers, "--topic", job.topic)
    create_topic(brokers, EMPTY_TOPIC, 1)
    return job


def compare(measure: str, variant: Job, plain: Job, at_most: float) -> Result:
    pairs = []
    for _ in range(ROUNDS):
        pairs.append((plain.measure(), variant.measure()))
        say(f"  {pairs[-1][1]:.2f} s against {pairs[-1][0]:.2f} s")
    ratios = [variant_s / plain_s for plain_s, variant_s in pairs]
    plain_ns = statistics.median(plain_s for plain_s, _ in pairs) / EVENTS * 1e9
    return Result(
        measure,
        statistics.median(ratios),
        at_most=at_most,
        detail=f"median of {ROUNDS} pairs, {min(ratios):.2f} to {max(ratios):.2f}; the plain Avro "
        f"job takes {plain_ns:.0f} ns an event over {EVENTS:,} events",
    )
