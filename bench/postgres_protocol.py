"""A million rows over PostgreSQL's protocol, against PostgreSQL itself with the same rows."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psycopg
from support.harness import GEOSLUICE, QUICK, Result, run, scratch_folder
from support.live import serving_postgres
from support.postgres import postgres

ROWS = 100_000 if QUICK else 1_000_000
RUNS = 5
DISK_BYTES_PER_ROW = 500
COLUMNS = {
    "event_time": "timestamptz",
    "longitude": "float8",
    "latitude": "float8",
    "geoid": "int8",
    "cell_id": "int8",
    "subscriber": "text",
    "rsrp": "float8",
}
SELECT = f"select {', '.join(f'{name}::{kind}' for name, kind in COLUMNS.items())} from events"
CONFIG = {
    "source": {"files": ["events.parquet"]},
    "fields": {"cell": "cell"},
    "table": {"location": "table"},
    "server": {"listen": "127.0.0.1:0", "postgres": "127.0.0.1:0"},
}


def copy_events(config: Path, theirs: psycopg.Connection) -> None:
    rows = config.with_name("events.csv")
    run(GEOSLUICE, "query", config, SELECT, "-o", rows)
    theirs.execute(f"create table events ({', '.join(map(' '.join, COLUMNS.items()))})")
    with theirs.cursor().copy("copy events from stdin (format csv, header)") as copy:
        copy.write(rows.read_bytes())
    theirs.execute("vacuum analyze events")


def seconds_to_fetch(db: psycopg.Connection, binary: bool) -> float:
    """Until libpq holds every row. Making Python's objects would cost both sides the same."""
    start = time.monotonic()
    count = db.execute(f"select {', '.join(COLUMNS)} from events", binary=binary).rowcount
    elapsed_s = time.monotonic() - start
    if count != ROWS:
        sys.exit(f"{db.info.dsn} gave {count} rows")
    return elapsed_s


def compare(ours: psycopg.Connection, theirs: psycopg.Connection) -> None:
    for form, binary in (("text", False), ("binary", True)):
        pairs = [[seconds_to_fetch(db, binary) for db in (ours, theirs)] for _ in range(RUNS)]
        our_s, their_s = (statistics.median(times) for times in zip(*pairs, strict=True))
        detail = f"{our_s:.2f} against {their_s:.2f} s for {ROWS:,} rows, median of {RUNS}"
        measure = f"Time to fetch rows as {form}, against PostgreSQL"
        Result(measure, our_s / their_s, at_most=2, detail=detail).report()


def main() -> None:
    # PostgreSQL's own user must be able to reach its folder, which build/ may not allow.
    with (
        scratch_folder(ROWS * DISK_BYTES_PER_ROW) as folder,
        tempfile.TemporaryDirectory() as other,
    ):
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        os.chmod(other, 0o755)
        config = folder / "pipeline.yaml"
        config.write_text(json.dumps(CONFIG))
        run(GEOSLUICE, "generate", "--rows", ROWS, "-o", folder / "events.parquet")
        run(GEOSLUICE, "run", config)
        with (
            serving_postgres(config) as our_address,
            postgres(Path(other, "postgres")) as their_address,
            psycopg.connect(our_address, autocommit=True) as ours,
            psycopg.connect(their_address, autocommit=True) as theirs,
        ):
            copy_events(config, theirs)
            compare(ours, theirs)


if __name__ == "__main__":
    main()
