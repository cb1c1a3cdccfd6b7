"""A month of configs/examples/visitor-statistics.yaml, on its rollup and on the raw events."""

import json
import os
import sys
from pathlib import Path

import yaml
from support.harness import GEOSLUICE, QUICK, ROOT, Result, Usage, run, scratch_folder

SUBSCRIBERS = 10_000 if QUICK else 100_000
EVENTS = SUBSCRIBERS * 30 * 31
DISK_BYTES_PER_EVENT = 150
VIEWS = ("residents", "visitors", "nights_stayed", "flows")
PRESENCE = """select subscriber, district_id, region_id, event_time::date as local_date,
    max(event_time) as last_event_time from events group by all"""


def statistics(config: Path) -> list[Usage]:
    return [
        run(GEOSLUICE, "query", config, f"from {view} order by all", "--format", "csv")
        for view in VIEWS
    ]


def main() -> None:
    settings = yaml.safe_load((ROOT / "configs/examples/visitor-statistics.yaml").read_text())
    del settings["server"]
    with scratch_folder(EVENTS * DISK_BYTES_PER_EVENT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        os.environ["GEOSLUICE_HASH_KEY"] = "a key for a benchmark"
        country = ["--reference", folder, "--districts", "2k", "--subscribers", SUBSCRIBERS]
        run(GEOSLUICE, "generate", *country, "--rows", EVENTS, "-o", folder / "events.parquet")
        rolled_up, raw = folder / "rolled-up.yaml", folder / "raw.yaml"
        rolled_up.write_text(json.dumps(settings))
        del settings["rollups"]
        settings["views"]["presence"] = {"sql": PRESENCE}
        raw.write_text(json.dumps(settings))
        run(GEOSLUICE, "run", rolled_up)
        fast, slow = statistics(rolled_up), statistics(raw)

    if [usage.output for usage in fast] != [usage.output for usage in slow]:
        sys.exit("the rollup and the events give different statistics")
    fast_s, slow_s = (sum(usage.cpu_s for usage in usages) for usages in (fast, slow))
    rows = sum(usage.output.count("\n") - 1 for usage in fast)
    Result(
        "A month's visitor statistics against the same SQL on the events",
        slow_s / fast_s,
        at_least=5,
        detail=f"{fast_s:.1f} against {slow_s:.1f} s of CPU for {rows:,} rows, "
        f"from {EVENTS:,} events of {SUBSCRIBERS:,} subscribers",
    ).report()


if __name__ == "__main__":
    main()
