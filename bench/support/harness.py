"""What the Python benchmarks share: running programs, a broker, and reporting."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

ROOT = Path(__file__).resolve().parents[2]
GEOSLUICE = ROOT / "build/geosluice"
QUICK = "--quick" in sys.argv

# For the events and layers of `geosluice generate --reference`.
STANDARD_CONFIG: dict[str, Any] = {
    "fields": {"time": "ts", "longitude": "lon", "latitude": "lat", "cell": "cell"},
    "layers": {name: {"file": f"{name}s.fgb", "id": "code"} for name in ("region", "district")},
}


@dataclass
class Result:
    measure: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    def report(self) -> None:
        print(json.dumps(asdict(self)), flush=True)


@dataclass
class Usage:
    """What a program cost, on all its threads, and what it printed."""

    cpu_s: float
    wall_s: float
    peak_bytes: int
    output: str


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: object, watch: Callable[[int], None] | None = None) -> Usage:
    """Runs a program to its end. Its messages are shown only if it fails.

    `watch` is called with the process id once the program has started.
    """
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.monotonic()
        process = subprocess.Popen(words, stdout=output, stderr=messages)
        if watch:
            watch(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} ended with {process.returncode}:\n{messages.read()}")
        return Usage(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss * 1024, output.read())


def run_peer(program: str, *arguments: object) -> Usage:
    module = f"support.peers.with_{program}"
    return run("env", "-C", ROOT / "bench", sys.executable, "-m", module, *arguments)


@contextmanager
def scratch_folder(needs_bytes: float) -> Iterator[Path]:
    """A folder under build/, since /tmp may be held in memory."""
    if shutil.disk_usage(ROOT / "build").free < needs_bytes:
        sys.exit(f"this needs {needs_bytes / 1e9:.0f} GB free under {ROOT}/build; try --quick")
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="bench-") as folder:
        yield Path(folder)


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """A file or folder that stays between runs. It gets its name only once `make` has ended."""
    if not path.exists():
        say(f"  Making {path.relative_to(ROOT)}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as unfinished:
            make(Path(unfinished, path.name))
            Path(unfinished, path.name).rename(path)
    return path


@contextmanager
def service(folder: Path, name: str) -> Iterator[dict[str, str]]:
    """Servers of its own, with their data in `folder`. Yields their addresses."""
    services = ["env", f"GEOSLUICE_SERVICES_DIR={folder}", ROOT / "scripts/services"]
    try:
        run(*services, "start", name)
        yield dict(line.split("=", 1) for line in (folder / "env").read_text().splitlines())
    finally:
        run(*services, "stop")


@contextmanager
def kafka(folder: Path) -> Iterator[str]:
    with service(folder, "kafka") as addresses:
        yield addresses["KAFKA_BROKERS"]


def create_topic(brokers: str, topic: str, partitions: int) -> None:
    admin = AdminClient({"bootstrap.servers": brokers})
    admin.create_topics([NewTopic(topic, partitions)])[topic].result()


def delete_topics(brokers: str, prefix: str) -> None:
    admin = AdminClient({"bootstrap.servers": brokers})
    for topic in admin.list_topics().topics:
        if topic.startswith(prefix):
            admin.delete_topics([topic])[topic].result()
