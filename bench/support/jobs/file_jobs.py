"""`geosluice run` from a file to a committed table, against ClickHouse from it to Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from chdb.session import Session

from support.jobs.checks import differing_ids
from support.jobs.clickhouse import IDS, clickhouse, load_layers, tagging
from support.jobs.inputs import Dataset, Format
from support.jobs.timing import FEW, MANY, Job, measure, report_speed_up
from support.jobs.workspace import files_source, run_job, workspace
from support.table import Settings, Table


@dataclass
class Addition:
    """What a job does besides the layers and the geoid."""

    settings: Settings = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # that every row must then have
    clickhouse_ids: dict[str, str] = field(default_factory=dict)  # the SQL for each column
    remark: str = ""


@dataclass
class FileJobs:
    dataset: Dataset
    table: Table
    session: Session

    def job(self, name: str, form: Format, rows: int, more: Addition) -> Job:
        settings = files_source(self.dataset.events(rows, form)) | more.settings
        return run_job(name, self.table, settings, rows, self.dataset.filled_columns + more.columns)

    def compare(
        self, name: str, form: Format, target: float | None, more: Addition | None = None
    ) -> None:
        """With few rows there is no comparison, since ClickHouse's clock leaves out its start."""
        more = more or Addition()
        measure(self.job(name, form, FEW, more))
        if not form.clickhouse_name:
            return
        output, ids = self.table.folder / "clickhouse.parquet", IDS | more.clickhouse_ids
        peer = tagging(self.session, self.dataset.events(MANY, form), form, output, ids)
        ours, theirs = measure(self.job(name, form, MANY, more), peer)
        differing = differing_ids(self.table.location / "data/**/*.parquet", output, MANY, [*ids])
        report_speed_up(name, ours, theirs, target, more.remark + differing)


@contextmanager
def file_jobs(dataset: Dataset) -> Iterator[FileJobs]:
    with workspace() as folder, clickhouse(folder / "clickhouse") as session:
        table = Table(folder, dataset.settings)
        load_layers(session, dataset, table)
        yield FileJobs(dataset, table, session)
