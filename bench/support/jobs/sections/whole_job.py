"""The operator's whole job, against the bare job on the last release.

The whole job is `run` and then `maintain`: Avro messages from Kafka, a transform, hashing, two
layers, inferred cells, the 50 m rollup and compaction, to a table on HDFS. The bare job reads the
same topic of dense events and writes to the same HDFS, with only the two layers. It runs on the
release and on this checkout. The CPU time of Kafka and HDFS is counted on neither side.
"""

import getpass
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

from support.harness import GEOSLUICE, ROOT, create_topic, kafka, run, say, service
from support.jobs.checks import check_compacted, check_rollup, check_table, first_row
from support.jobs.features import HASHING, inferred_cells
from support.jobs.inputs import Dataset, standard_dataset
from support.jobs.timing import FEW, MANY, Job, Trials, measure, ratios, report_median
from support.jobs.topics import fill_topic
from support.jobs.workspace import workspace
from support.live import Reader
from support.paired_jobs import EMPTY_TOPIC, TRANSFORM
from support.rollup_data import COVERAGE, generator_options
from support.table import Settings

TABLE = "/events"
# Dense events have only a few cells, so a condition on the cell would keep them all or lose many.
WHERE = "subscriber % 100 <> 0"


@dataclass
class Cluster:
    folder: Path
    dataset: Dataset
    hdfs: str
    webhdfs: str

    @property
    def config(self) -> Path:
        return self.folder / "pipeline.yaml"

    def make_table(self, program: Path, settings: Settings) -> None:
        """A table's first run indexes the layers, so it is given an empty topic and not timed."""
        query = f"op=DELETE&recursive=true&user.name={getpass.getuser()}"
        urlopen(Request(f"{self.webhdfs}/webhdfs/v1{TABLE}?{query}", method="DELETE")).close()
        shutil.rmtree(self.folder / "cache", ignore_errors=True)
        table = {"location": f"{self.hdfs}{TABLE}", "webhdfs": [self.webhdfs]}
        settings = self.dataset.settings | settings | {"table": table}
        source = settings["source"]
        empty = source | {"kafka": source["kafka"] | {"topics": [EMPTY_TOPIC]}}
        self.config.write_text(json.dumps(settings | {"source": empty}))
        run(program, "run", self.config, "--until-end")
        self.config.write_text(json.dumps(settings))

    def bare_job(self, program: Path, settings: Settings, rows: int) -> Job:
        return Job(
            "run, Kafka to HDFS",
            rows,
            [[program, "run", self.config, "--until-end"]],
            prepare=lambda: self.make_table(program, settings),
            check=lambda: check_table(self.config, rows, self.dataset.filled_columns),
        )

    def whole_job(self, source: Settings, rows: int) -> Job:
        features = {"transform": TRANSFORM | {"where": WHERE}, "rollups": {"coverage": COVERAGE}}
        settings = source | features | HASHING | inferred_cells(self.dataset)
        bare = self.bare_job(GEOSLUICE, source, rows)
        bare.trial()
        [stored] = first_row(self.config, f"select count(*) from events where {WHERE}")

        def check() -> None:
            hashed = "case when length(subscriber) = 32 then 1 end"
            added = ["inferred", hashed, *TRANSFORM["set"]]
            check_table(self.config, stored, self.dataset.filled_columns + added)
            check_rollup(self.config, "coverage", stored)
            check_compacted(Reader(TABLE, self.webhdfs))

        return replace(
            self.bare_job(GEOSLUICE, settings, rows),
            name="The whole job",
            commands=[*bare.commands, [GEOSLUICE, "maintain", self.config]],
            check=check,
        )


def report_against_release(name: str, ours: Trials, release: Trials, at_most: float | None) -> None:
    our_ns, their_ns = (median(side.cpu_s) / MANY * 1e9 for side in (ours, release))
    report_median(
        f"{name}: CPU against the release's bare job",
        ratios(ours.cpu_s, release.cpu_s),
        f"{our_ns:,.0f} against {their_ns:,.0f} ns an event",
        at_most=at_most,
    )


def compare(cluster: Cluster, source: Settings, released: str) -> None:
    programs = [GEOSLUICE, Path(released)] if released else []
    job = cluster.whole_job(source, MANY)
    whole, *bare = measure(job, *(cluster.bare_job(each, source, MANY).trial for each in programs))
    report_median(f"{job.name}: million events a second", [MANY / 1e6 / s for s in whole.wall_s])
    peaks_gb = [usage.peak_bytes / 1e9 for usage in whole.usages]
    report_median(f"{job.name}: peak memory, GB", peaks_gb, at_most=1.5)
    if released:
        current, release = bare
        report_against_release(job.name, whole, release, at_most=2)
        report_against_release("The bare job", current, release, at_most=None)
    else:
        say("  Skipping the comparison with the release, which git's history lacks")


def main() -> None:
    dataset = standard_dataset()
    released = run(ROOT / "scripts/build-released", "--optimised").output.strip()
    with (
        workspace() as folder,
        kafka(folder / "kafka") as brokers,
        service(folder / "hdfs", "hdfs") as addresses,
    ):
        create_topic(brokers, EMPTY_TOPIC, 1)
        cluster = Cluster(folder, dataset, addresses["HDFS_URL"], addresses["WEBHDFS_URL"])
        few, many = (
            fill_topic(brokers, dataset, "avro", rows, generator_options("dense", folder, rows))
            for rows in (FEW, MANY)
        )
        measure(cluster.whole_job(few, FEW))
        compare(cluster, many, released)


if __name__ == "__main__":
    main()
