"""How long a commit takes on HDFS, which limits the workers that one table can have.

One worker commits a trickle of events as often as it can, to a NameNode and a DataNode on this
machine. The gap between two snapshots includes writing one small data file.
"""

import json
import subprocess
from itertools import pairwise
from statistics import median

from support.harness import GEOSLUICE, QUICK, STANDARD_CONFIG, Result, scratch_folder, service
from support.live import Reader

EVENTS_A_SECOND = 1000
SECONDS = 5 if QUICK else 30


def main() -> None:
    with scratch_folder(1e9) as folder, service(folder / "hdfs", "hdfs") as addresses:
        url, config = addresses["WEBHDFS_URL"], folder / "pipeline.yaml"
        table = {"location": f"{addresses['HDFS_URL']}/events", "webhdfs": [url]}
        settings = {
            "source": {"files": ["-"]},
            "fields": STANDARD_CONFIG["fields"],
            "table": table | {"commit_interval": "10ms"},
        }
        config.write_text(json.dumps(settings))
        pace = ["--rate", str(EVENTS_A_SECOND), "--rows", str(EVENTS_A_SECOND * SECONDS)]
        with subprocess.Popen([str(GEOSLUICE), "generate", *pace], stdout=subprocess.PIPE) as feed:
            subprocess.run([GEOSLUICE, "run", config], stdin=feed.stdout, check=True)
        reader = Reader("/events", url)
        reader.look()
        metadata = json.loads(reader.read(reader.metadata))
    times_ms = sorted(snapshot["timestamp-ms"] for snapshot in metadata["snapshots"])
    gaps_ms = [later - earlier for earlier, later in pairwise(times_ms)]
    Result(
        "One commit on HDFS, with its data file, in ms",
        median(gaps_ms),
        detail=f"the median of the last {len(gaps_ms)}; the longest took {max(gaps_ms)} ms",
    ).report()


if __name__ == "__main__":
    main()
