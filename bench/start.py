"""A start with a built index against one that must build it.

Both are `geosluice run`, as a whole process, on a table that has the standard layers and a file
with no rows. They take turns: one finds the local store empty and fills it, and the other uses it.
"""

import os
import shutil
from statistics import median

from support.harness import GEOSLUICE, QUICK, STANDARD_CONFIG, Result, run, scratch_folder
from support.table import Table

DISTRICTS = 5000 if QUICK else 100_000
TURNS = 5
DISK_BYTES_PER_DISTRICT = 20_000


def main() -> None:
    with scratch_folder(DISTRICTS * DISK_BYTES_PER_DISTRICT) as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", DISTRICTS)
        table, settings = Table(folder, STANDARD_CONFIG), {"source": {"files": ["none.parquet"]}}
        building_s, restoring_s = [], []
        for _ in range(TURNS):
            shutil.rmtree(folder / "cache")
            building_s.append(table.fill(settings).wall_s)
            restoring_s.append(table.fill(settings).wall_s)
    Result(
        "A whole start with a built index against one that builds it",
        median(building_s) / median(restoring_s),
        at_least=10,
        detail=f"{median(restoring_s):.2f} s against {median(building_s):.2f} s, the medians of "
        f"{TURNS}; the slowest with a built index took {max(restoring_s):.2f} s",
    ).report()


if __name__ == "__main__":
    main()
