"""Debian's PostgreSQL with PostGIS, on a socket of its own and no port."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.harness import ROOT, run

# For a machine that is PostgreSQL's alone, with data that need not survive a crash.
TUNING = """
listen_addresses = ''
shared_buffers = 2GB
effective_cache_size = 16GB
maintenance_work_mem = 1GB
work_mem = 64MB
random_page_cost = 1.1
default_statistics_target = 500
jit = off
fsync = off
autovacuum = off
"""


@contextmanager
def postgres(folder: Path) -> Iterator[str]:
    """Runs the database in `folder`, which is made if need be. Yields a connection string."""
    run(
        "bash",
        "-c",
        '. "$0" && need_apt postgresql postgresql-postgis',
        ROOT / "scripts/lib/deps.sh",
    )
    extension = max(Path("/usr/share/postgresql").glob("*/extension/postgis.control"))
    programs = Path("/usr/lib/postgresql") / extension.parents[1].name / "bin"
    # It refuses to run as root, so its own user must be able to reach the folder.
    as_owner = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
    data = folder / "data"
    if not data.exists():
        folder.mkdir(exist_ok=True)
        if as_owner:
            shutil.chown(folder, "postgres")
        run(*as_owner, programs / "initdb", "--no-sync", "--locale=C", "-EUTF8", "-Ubench", data)
        with (data / "postgresql.conf").open("a") as config:
            config.write(f"{TUNING}unix_socket_directories = '{folder}'\n")
    control = [*as_owner, programs / "pg_ctl", "-D", data, "--timeout=600"]
    run(*control, "-l", data / "log", "start")
    try:
        yield f"host={folder} user=bench dbname=postgres"
    finally:
        run(*control, "stop")
