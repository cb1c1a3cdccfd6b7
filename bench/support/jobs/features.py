"""The settings that switch features on."""

from support.jobs.inputs import Dataset
from support.table import Settings

HASH_KEY = "a key that hides nothing"
HASHING: Settings = {"privacy": {"hash": ["subscriber"], "key": HASH_KEY}}

# Some standard events are over 100 km from a site, and the check wants a cell for every event.
CELL_DISTANCE_M = 500_000


def inferred_cells(dataset: Dataset) -> Settings:
    """The events' own cell is not named, so each gets the serving cell from the list."""
    fields = {role: name for role, name in dataset.settings["fields"].items() if role != "cell"}
    cells = {"file": str(dataset.folder / "cells.csv"), "max_distance": CELL_DISTANCE_M}
    return {"fields": fields, "cells": cells}
