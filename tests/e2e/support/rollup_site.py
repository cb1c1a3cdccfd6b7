"""A table with rollups that is fed with files."""

import datetime as dt
import json
from itertools import count

from support.events import HOUR_MS, write_zones
from support.rollups import assert_is_group_by, measurement

RSRP = {"rsrp": {"mean": "power", "above": -105, "percentiles": [0, 5, 50, 100], "bin": 2}}
SQUARES = {"every": "day", "time_zone": "Europe/Dublin", "grid": "square:50", "kpis": RSRP}
HOURS = {"time_zone": "Asia/Kolkata", "by": ["zone_id", "tech"], "kpis": RSRP}


def ms(text):
    return int(dt.datetime.fromisoformat(text).timestamp() * 1000)


CLOCKS_GO_BACK = ms("2025-10-25T18:00Z")


class Site:
    """A table that is fed with files, and its rollups."""

    def __init__(self, folder, geosluice, write_config, load_table):
        self.folder, self.geosluice, self.load_table = folder, geosluice, load_table
        self._write_config = write_config
        self._files, self._serials = count(), count()
        self.rollups = {"squares": dict(SQUARES), "hours": dict(HOURS)}
        self.settings = {
            "source": {"files": ["*.jsonl"]},
            "layers": write_zones(folder),
            "grids": ["square:50"],
            "table": {"location": str(folder / "events")},
            "upkeep": {"enabled": False},
            "rollups": self.rollups,
        }

    @property
    def config(self):
        return self._write_config(self.settings)

    @property
    def location(self):
        return self.settings["table"]["location"]

    def write(self, records):
        path = self.folder / f"{next(self._files)}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

    def add(self, rows=600, start_ms=CLOCKS_GO_BACK, span_ms=9 * HOUR_MS):
        self.write(measurement(next(self._serials), start_ms, span_ms) for _ in range(rows))

    def run(self, **options):
        return self.geosluice("run", self.config, **options)

    def without_rollups(self, command, *options):
        settings = {key: value for key, value in self.settings.items() if key != "rollups"}
        if command == "run":
            options += ("--confirm-changes",)
        return self.geosluice(command, self._write_config(settings, "bare.yaml"), *options)

    def table(self, rollup=None):
        return self.load_table(self.location + (f"/_geosluice/rollups/{rollup}" if rollup else ""))

    def rows(self, rollup=None):
        return self.table(rollup).scan().to_arrow().to_pylist()

    def files(self, rollup=None):
        return {task.file.file_path for task in self.table(rollup).scan().plan_files()}

    def check(self, events=None):
        events = self.rows() if events is None else events
        snapshot = str(self.table().current_snapshot().snapshot_id)
        for name, rollup in self.rollups.items():
            assert_is_group_by(self.rows(name), events, rollup)
            summary = self.table(name).current_snapshot().summary
            assert summary["geosluice.events-snapshot"] == snapshot
