"""A table that is made once, with its index, and is empty again for each trial."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from support.harness import GEOSLUICE, Usage, run

Settings = dict[str, Any]


class Table:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.location, self.initial = folder / "table", folder / "initial-table"
        run(GEOSLUICE, "generate", "--rows", 0, "-o", folder / "none.parquet")
        self.making = run(GEOSLUICE, "run", self.config({"source": {"files": ["none.parquet"]}}))
        self.location.rename(self.initial)

    def config(self, more: Settings) -> Path:
        table = {"location": self.location.name} | more.get("table", {})
        path = self.folder / "pipeline.yaml"
        path.write_text(json.dumps(self.settings | more | {"table": table}))
        return path

    def remove(self) -> None:
        shutil.rmtree(self.location, ignore_errors=True)

    def keep(self) -> None:
        """From now on, each trial starts from the rows that the table has now."""
        shutil.rmtree(self.initial)
        shutil.copytree(self.location, self.initial)

    def reset(self) -> None:
        self.remove()
        shutil.copytree(self.initial, self.location)
        os.sync()

    def fill(self, more: Settings, *prefix: object) -> Usage:
        self.reset()
        return run(*prefix, GEOSLUICE, "run", self.config(more), "--until-end")
