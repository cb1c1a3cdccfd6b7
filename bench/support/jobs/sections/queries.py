"""The same SQL through `query`, HTTP and PostgreSQL's protocol, on a table of standard events.

`query` is timed as a whole process. The servers are warm, and their clock runs until the client
holds the whole reply. A fetch asks for as many rows as a server's default limit allows.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from urllib.request import urlopen

import psycopg

from support.harness import GEOSLUICE, run, say
from support.jobs.checks import check_files, expect
from support.jobs.inputs import standard_dataset
from support.jobs.timing import SIZES, Job, measure, report_median
from support.jobs.workspace import files_source, workspace
from support.live import serving, serving_postgres
from support.table import Table

TRIALS = 7
MOST_FETCHED = 100_000
SERVER = {"server": {"listen": "127.0.0.1:0", "postgres": "127.0.0.1:0"}}
# The first column of each adds up to the number of events that it covers.
AGGREGATE = "select count(*) as n, region_id, avg(rsrp) as rsrp from events group by region_id"
FETCH = f"""select 1 as n, event_time, longitude, latitude, district_id, subscriber, rsrp
    from events limit {MOST_FETCHED}"""

# Sends SQL and waits for the reply. What it returns decodes the first column, off the clock.
Client = Callable[[str], Callable[[], list[int]]]


def column_in_json(reply: str | bytes) -> Callable[[], list[int]]:
    return lambda: [row["n"] for row in json.loads(reply)]


def command_line(config: Path) -> Client:
    return lambda sql: column_in_json(run(GEOSLUICE, "query", config, sql, "--format=json").output)


def http(url: str) -> Client:
    def ask(sql: str) -> Callable[[], list[int]]:
        with urlopen(f"{url.rstrip('/')}/api/query", json.dumps({"sql": sql}).encode()) as reply:
            return column_in_json(reply.read())

    return ask


def postgres(connection: psycopg.Connection) -> Client:
    def ask(sql: str) -> Callable[[], list[int]]:
        cursor = connection.execute(sql)
        return lambda: [row[0] for row in cursor]

    return ask


def milliseconds(client: Client, sql: str, events: int) -> float:
    start = time.monotonic()
    first_column = client(sql)
    elapsed_s = time.monotonic() - start
    expect(f"events in the answer to {sql}", sum(first_column()), events)
    return elapsed_s * 1e3


def measure_client(name: str, client: Client, rows: int) -> None:
    say(f"  {name}, {rows:,} rows")
    fetched = min(rows, MOST_FETCHED)
    for what, sql, events in ("to group", AGGREGATE, rows), ("to fetch", FETCH, fetched):
        milliseconds(client, sql, events)
        times_ms = [milliseconds(client, sql, events) for _ in range(TRIALS)]
        report_median(f"{name}: ms {what} {events:,} rows", times_ms)


def measure_export(config: Path, rows: int, filled: list[str]) -> None:
    output = config.with_name("export.parquet")
    command = [GEOSLUICE, "query", config, "from events", "-o", output]
    job = Job(
        "query, export to Parquet",
        rows,
        [command],
        prepare=lambda: output.unlink(missing_ok=True),
        check=lambda: check_files(output, rows, filled),
    )
    measure(job)


def main() -> None:
    dataset = standard_dataset()
    with workspace() as folder:
        table = Table(folder, dataset.settings)
        for rows in SIZES:
            table.fill(files_source(dataset.events(rows)))
            # A server would otherwise compact the table during the trials.
            config = table.config(SERVER | {"upkeep": {"enabled": False}})
            measure_client("query", command_line(config), rows)
            measure_export(config, rows, dataset.filled_columns)
            with serving("serve", config) as url:
                measure_client("HTTP", http(url), rows)
            with serving_postgres(config) as address, psycopg.connect(address) as connection:
                connection.autocommit = True
                measure_client("PostgreSQL's protocol", postgres(connection), rows)


if __name__ == "__main__":
    main()
