"""What ordinary events cost in a table of 2,000 columns against one that has only theirs.

Records with made-up keys fill the wide table first. Both tables then take the same events, in
several runs, and are compacted. A last pair of runs has a made-up key in one event of a hundred.
"""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.harness import GEOSLUICE, QUICK, Result, run, scratch_folder

ROWS = 100_000 if QUICK else 500_000
RUNS = 4
TURNS = 1 if QUICK else 3
START_MS = 1_750_003_200_000
DISK_BYTES_PER_ROW = 3000

Extras = Callable[[int], dict[str, int]]


@dataclass
class Cost:
    cpu_s: float
    size: int


def write_events(path: Path, serials: Iterable[int], extras: Extras = lambda _: {}) -> Path:
    with path.open("w") as file:
        for serial in serials:
            event = {
                "ts": START_MS + serial,
                "lon": 10 + serial * 7919 % 100_003 / 1e5,
                "lat": 50 + serial * 104_729 % 100_019 / 1e5,
                "imsi": 272_010_000_000_000 + serial * 31 % 50_021,
                "rsrp": -60 - serial * 13 % 67,
                "tech": "NR" if serial % 3 else "LTE",
            }
            print(json.dumps(event | extras(serial)), file=file)
    return path


def many_keys(serial: int) -> dict[str, int]:
    return {f"k{serial * 900 + i}": i for i in range(900)}


class Table:
    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.folder = folder

    def command(self, name: str, files: list[Path]) -> Cost:
        config, before = self.folder / "pipeline.yaml", self.data_bytes()
        source = {"files": [str(path) for path in files]}
        config.write_text(json.dumps({"source": source, "table": {"location": "events"}}))
        return Cost(run(GEOSLUICE, name, config).cpu_s, self.data_bytes() - before)

    def data_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob("events/data/*/*"))


def measure(table: Table, first: list[Path], ordinary: list[Path], mixed: Path) -> list[Cost]:
    table.command("run", first)
    runs = [table.command("run", [path]) for path in ordinary]
    ingestion = Cost(sum(cost.cpu_s for cost in runs), sum(cost.size for cost in runs))
    return [ingestion, table.command("maintain", ordinary), table.command("run", [mixed])]


def report(what: str, wide: list[Cost], clean: list[Cost], at_most: float | None) -> None:
    wide_s, clean_s = (median(cost.cpu_s for cost in costs) for costs in (wide, clean))
    detail = f"{wide_s:.2f} s against {clean_s:.2f} s, the medians of {TURNS}"
    name = f"{what}, 2,000 columns against a clean table"
    Result(f"CPU of {name}", wide_s / clean_s, at_most=at_most, detail=detail).report()
    detail = f"{wide[0].size / 1e6:.1f} MB against {clean[0].size / 1e6:.1f} MB"
    Result(
        f"Bytes of {name}", wide[0].size / clean[0].size, at_most=at_most, detail=detail
    ).report()


def main() -> None:
    with scratch_folder(ROWS * RUNS * DISK_BYTES_PER_ROW) as folder:
        # Records of 900 keys are so wide that the table takes every key, up to its 2,000 columns.
        wide_start = [write_events(folder / f"wide-{n}.jsonl", [n], many_keys) for n in range(3)]
        clean_start = [write_events(folder / f"clean-{n}.jsonl", [n]) for n in range(3)]
        ordinary = [
            write_events(folder / f"{i}.jsonl", range(i * ROWS, (i + 1) * ROWS))
            for i in range(RUNS)
        ]
        mixed = write_events(
            folder / "mixed.jsonl",
            range(RUNS * ROWS, (RUNS + 1) * ROWS),
            lambda n: {} if n % 100 else {f"k{n // 100 % 1900}": n},
        )
        unmixed = write_events(folder / "unmixed.jsonl", range(RUNS * ROWS, (RUNS + 1) * ROWS))
        wide, clean = [], []
        for _ in range(TURNS):
            wide.append(measure(Table(folder / "table"), wide_start, ordinary, mixed))
            clean.append(measure(Table(folder / "table"), clean_start, ordinary, unmixed))
    steps = [("ordinary events", 1.3), ("their compaction", 1.3), ("1% with rare keys", None)]
    for i, (what, at_most) in enumerate(steps):
        report(what, [costs[i] for costs in wide], [costs[i] for costs in clean], at_most)


if __name__ == "__main__":
    main()
