"""What a transform adds to the CPU time of the job from Avro messages to a committed table.

The job is that of `main_job`. Both configs read the same topic, in turns, each time into a new
table. The transform sets three fields and has a `where` that reads one of them and leaves out one
record in a hundred, so that every batch is copied and almost no later work is saved. CPU time is
the whole process's, start-up included.
"""

import json
import os
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

from support.harness import (
    GEOSLUICE,
    QUICK,
    STANDARD_CONFIG,
    Result,
    create_topic,
    kafka,
    run,
    say,
    scratch_folder,
)

EVENTS = 3_000_000 if QUICK else 10_000_000
ROUNDS = 3 if QUICK else 5
TOPIC = "events"
TRANSFORM = {
    "set": {"rsrp_index": "rsrp + 141", "enodeb": "cell // 256", "sector": "cell % 256"},
    "where": "(enodeb + sector) % 100 <> 0",
}


def measure(folder: Path, brokers: str, more: dict[str, Any]) -> float:
    """The job's CPU seconds."""
    source = {"kafka": {"brokers": brokers, "topics": [TOPIC]}, "schema": "event.avsc"}
    config = folder / "pipeline.yaml"
    config.write_text(
        json.dumps(STANDARD_CONFIG | {"source": source, "table": {"location": "table"}} | more)
    )
    usage = run(GEOSLUICE, "run", config, "--until-end")
    status = json.loads(run(GEOSLUICE, "status", config, "--json").output)
    rows, filtered = status["table"]["rows"], status["skipped"]["filtered"]
    if rows + filtered != EVENTS or bool(filtered) != bool(more) or filtered > EVENTS / 50:
        sys.exit(f"{rows} rows and {filtered} filtered records, for {EVENTS} events")
    shutil.rmtree(folder / "table")
    return usage.cpu_s


def compare(folder: Path, brokers: str) -> Result:
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    run(GEOSLUICE, "generate", "--reference", folder)
    create_topic(brokers, TOPIC, 4)
    run(GEOSLUICE, "generate", "--rows", EVENTS, "--brokers", brokers, "--topic", TOPIC)
    measure(folder, brokers, {})  # fills the index store
    pairs = []
    for _ in range(ROUNDS):
        pairs.append([measure(folder, brokers, more) for more in ({}, {"transform": TRANSFORM})])
        say(f"  {pairs[-1][0]:.2f} s without the transform, {pairs[-1][1]:.2f} s with it")
    ratios = [transformed / plain for plain, transformed in pairs]
    plain_ns = statistics.median(plain for plain, _ in pairs) / EVENTS * 1e9
    return Result(
        "Kafka to table: CPU with three set expressions and a where, against none",
        statistics.median(ratios),
        at_most=1.2,
        detail=f"median of {ROUNDS} pairs, {min(ratios):.2f} to {max(ratios):.2f}; without them, "
        f"{plain_ns:.0f} ns an event over {EVENTS:,} events",
    )


def main() -> None:
    with scratch_folder(EVENTS * 200) as folder, kafka(folder / "kafka") as brokers:
        compare(folder, brokers).report()


if __name__ == "__main__":
    main()
