"""The first page of a search by place, text and time, against PostgreSQL with PostGIS.

Both hold the same scenes, rank them alike (matches in the title first, then the newest), and must
give the same page. PostgreSQL stores and returns only their ids, and geosluice whole Items. They
are asked over sockets, in turns, and each search counts with its best time. The smallest size has
stores of its own, so that its catalog can take turns with the largest; the others grow from one
size to the next. At the smallest size, the same table is also searched through one OpenSearch node.

    CATALOG_SIZES=100000,1000000   chooses the sizes
    CATALOG_STORES=FOLDER          keeps the stores there, for a later run to time or grow
    CATALOG_LOAD_ONLY=1            times nothing
    CATALOG_OTHER_BUILD=PROGRAM    also times that geosluice, on its own SQLite index of that table
"""

import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from support.harness import GEOSLUICE, QUICK, ROOT, Result, run, say, service
from support.postgres import postgres

LOADER = ROOT / "build/bench/bench_catalog_load"
USUAL_SIZES = "10000,100000" if QUICK else "1000000,6000000,10000000"
SIZES = sorted(int(size) for size in os.environ.get("CATALOG_SIZES", USUAL_SIZES).split(","))
BYTES_A_RECORD = 2000
OTHER_BUILD = os.environ.get("CATALOG_OTHER_BUILD")
SEARCHES = 300 if QUICK else 600
SEARCHES_A_TURN = 30
ROUNDS = 3
PAGE = 10
SHAPES = ("city", "region", "world")

CONFIG = """catalog: {location: catalog, %s}
upkeep: {enabled: false}
server: {limits: {requests_per_second: 100000}}
"""
TABLE = """create extension if not exists postgis schema public;
    create schema if not exists {0}; set search_path = {0}, public;
    create unlogged table if not exists scenes (
        id text, start timestamptz, finish timestamptz, footprint geometry, words tsvector)"""
INDEXES = {"place": "gist (footprint)", "words": "gin (words)", "newest": "btree (start)"}

# A rank is searched only if those before it leave the page short, and can stop at the page's end.
# PostgreSQL is also told how long the longest scene lasts, so that its B-tree has both bounds.
RANK = f"""(select id from scenes
    where {{}} and st_intersects(footprint, st_setsrid(st_geomfromgeojson(%(shape)s), 0))
        and start between %(from)s::timestamptz - interval '192 hours' and %(to)s::timestamptz
        and finish >= %(from)s::timestamptz
    order by start desc limit {PAGE + 1})"""
IN_TITLE, ANYWHERE = "words @@ %(title)s::tsquery", "words @@ %(words)s::tsquery"
SEARCH = f"""{RANK.format(IN_TITLE)} union all {RANK.format(f"{ANYWHERE} and not {IN_TITLE}")}
    limit {PAGE + 1}"""
WORLD = {
    "type": "Polygon",
    "coordinates": [[[-180, -90], [180, -90], [180, 90], [-180, 90], [-180, -90]]],
}

Search = dict[str, Any]
# Gives the seconds that a search took, and the ids on its page.
Engine = Callable[[Search], tuple[float, list[str]]]


def size_of(store: Path) -> int:
    return int((store / "size").read_text()) if (store / "size").exists() else 0


def grow_catalog(store: Path, size: int) -> None:
    first = size_of(store)
    if first > size:
        sys.exit(f"{store} holds {first:,} records already; ask for as many, or delete the stores")
    if first < size:
        store.mkdir(exist_ok=True)
        (store / "catalog.yaml").write_text(CONFIG % "")
        usage = run(LOADER, first, size, store / "catalog.yaml")
        (store / "size").write_text(str(size))
        say(f"The catalog took {usage.cpu_s / (size - first) * 1e6:.0f} us of CPU a record")


def grow_postgres(database: psycopg.Connection, schema: str, size: int) -> None:
    """Also makes that schema's table the one that is searched."""
    database.execute(TABLE.format(schema))
    [(first,)] = database.execute("select count(*) from scenes")
    if first == size:
        return
    with (
        database.transaction(),
        subprocess.Popen([LOADER, str(first), str(size)], stdout=subprocess.PIPE) as loader,
    ):
        assert loader.stdout
        database.execute(f"drop index if exists {', '.join(INDEXES)}")
        with database.cursor().copy("copy scenes from stdin") as copy:
            while rows := loader.stdout.read(1 << 20):
                copy.write(rows)
        if loader.wait() != 0:
            sys.exit("the scenes could not be made")
        for name, definition in INDEXES.items():
            database.execute(f"create index {name} on scenes using {definition}")
    database.execute("vacuum analyze scenes")


def ask_postgres(database: psycopg.Connection, search: Search) -> tuple[float, list[str]]:
    words = search["q"].split()
    values = dict(zip(["from", "to"], search["datetime"].split("/"), strict=True)) | {
        "shape": json.dumps(search.get("intersects", WORLD)),
        "words": " & ".join(words),
        "title": " & ".join(f"{word}:A" for word in words),
    }
    start = time.perf_counter()
    # A plan that is made without the values is far worse for some of them.
    rows = database.execute(SEARCH, values, prepare=False).fetchall()
    return time.perf_counter() - start, [row[0] for row in rows[:PAGE]]


@contextmanager
def geosluice(config: Path, program: Path | str = GEOSLUICE) -> Iterator[Engine]:
    command = [str(program), "serve", str(config), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr or [] if "listening on" in line)
            port = int(line.rpartition(":")[2])
            # The server would close a connection that lay idle while other indexes are built.
            connection = cache(lambda: socket.create_connection(("127.0.0.1", port)))
            yield lambda search: ask_geosluice(connection(), port, search)
        finally:
            server.terminate()


def reindexed(store: Path, name: str, setting: str, program: Path | str = GEOSLUICE) -> Path:
    """Builds another index of the store's table, and gives its config."""
    config = store / f"{name}.yaml"
    config.write_text(CONFIG % setting)
    usage = run(program, "catalog", "reindex", config)
    say(f"The index of {name} took {usage.wall_s / size_of(store) * 1e6:.0f} us a record to build")
    return config


def more_engines(store: Path, stack: ExitStack) -> dict[str, Engine]:
    """Those that search the store's table through an index of their own."""
    os.environ.setdefault("OPENSEARCH_HEAP", "2g")
    url = stack.enter_context(service(store / "services", "opensearch"))["OPENSEARCH_URL"]
    config = reindexed(store, "opensearch", f'opensearch: "{url}"')
    # As with SQLite, the segments are merged before the searches.
    run("curl", "--fail", "--noproxy", "*", "-XPOST", f"{url}/_forcemerge?max_num_segments=1")
    engines = {"OpenSearch": stack.enter_context(geosluice(config))}
    if OTHER_BUILD:
        config = reindexed(store, "other", "index: other.sqlite", OTHER_BUILD)
        engines["other build"] = stack.enter_context(geosluice(config, OTHER_BUILD))
    return engines


def ask_geosluice(connection: socket.socket, port: int, search: Search) -> tuple[float, list[str]]:
    """Python's own HTTP client would take as long as the search."""
    body = json.dumps({name: value for name, value in search.items() if name != "shape"})
    request = (
        f"POST /stac/search HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    start = time.perf_counter()
    connection.sendall(request)
    head, _, reply = connection.recv(1 << 16).partition(b"\r\n\r\n")
    size = int(re.findall(rb"Content-Length: (\d+)", head)[0])
    while len(reply) < size:
        reply += connection.recv(1 << 16)
    return time.perf_counter() - start, [item["id"] for item in json.loads(reply)["features"]]


@dataclass
class Answer:
    shape: str
    best_ms: float = float("inf")
    page: list[str] | None = None


def measure(engines: list[Engine], searches: list[Search]) -> list[list[Answer]]:
    """The first round also warms each engine."""
    answers = [[Answer(search["shape"]) for search in searches] for _ in engines]
    for first in [*range(0, len(searches), SEARCHES_A_TURN)] * ROUNDS:
        turn = slice(first, first + SEARCHES_A_TURN)
        for engine, own in zip(engines, answers, strict=True):
            for search, answer in zip(searches[turn], own[turn], strict=True):
                seconds, answer.page = engine(search)
                answer.best_ms = min(answer.best_ms, seconds * 1000)
    return answers


def p95(answers: list[Answer], shapes: tuple[str, ...] = SHAPES) -> float:
    times_ms = [answer.best_ms for answer in answers if answer.shape in shapes]
    return statistics.quantiles(times_ms, n=20)[-1]


def side_by_side(one: list[Answer], other: list[Answer]) -> str:
    parts = [f"p95 {p95(one):.2f} ms against {p95(other):.2f} ms"]
    parts += [
        f"{name} {p95(one, (name,)):.2f} against {p95(other, (name,)):.2f}" for name in SHAPES
    ]
    return "; ".join(parts)


def measure_all(database: psycopg.Connection, stores: list[Path]) -> dict[str, list[Answer]]:
    searches = [json.loads(line) for line in run(LOADER, SEARCHES).output.splitlines()]
    with ExitStack() as stack:
        engines: dict[str, Engine] = {"PostGIS": lambda search: ask_postgres(database, search)}
        for name, store in zip(["SQLite", "smallest"], stores, strict=False):
            engines[name] = stack.enter_context(geosluice(store / "catalog.yaml"))
        if size_of(stores[0]) == SIZES[0]:
            engines |= more_engines(stores[0], stack)
        answers = dict(zip(engines, measure(list(engines.values()), searches), strict=True))
    for name in answers.keys() - {"PostGIS", "smallest"}:
        for search, our, their in zip(searches, answers[name], answers["PostGIS"], strict=True):
            if our.page != their.page:
                sys.exit(f"{search} gave {our.page} on {name}, and PostgreSQL {their.page}")
    return answers


def compare(database: psycopg.Connection, stores: list[Path]) -> None:
    """The first store against PostgreSQL, and against any smaller one."""
    answers, size = measure_all(database, stores), size_of(stores[0])
    ours, theirs = answers["SQLite"], answers["PostGIS"]
    full = sum(len(answer.page or []) == PAGE for answer in ours) / len(ours)
    for name, target in [("SQLite", 5), ("OpenSearch", None)]:
        if name in answers:
            Result(
                f"Catalog search on {name} against PostGIS, {size:,} records",
                p95(theirs) / p95(answers[name]),
                at_least=target,
                detail=f"{side_by_side(answers[name], theirs)}; {full:.0%} of the pages are full",
            ).report()
    if other := answers.get("other build"):
        Result(
            f"Its p95 on SQLite over the other build's, {size:,} records",
            p95(ours) / p95(other),
            detail=side_by_side(ours, other),
        ).report()
    if smallest := answers.get("smallest"):
        Result(
            f"Growth of its p95 on SQLite from {size_of(stores[1]):,} to {size:,} records",
            p95(ours) / p95(smallest),
            at_most=2,
            detail=side_by_side(ours, smallest),
        ).report()


@contextmanager
def stores_folder() -> Iterator[Path]:
    """Not under build/, which PostgreSQL's user may be unable to reach."""
    if kept := os.environ.get("CATALOG_STORES"):
        Path(kept).mkdir(exist_ok=True)
        yield Path(kept).resolve()
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="geosluice-bench-") as folder:
        os.chmod(folder, 0o711)
        yield Path(folder)


def main() -> None:
    with (
        stores_folder() as folder,
        postgres(folder / "postgres") as address,
        psycopg.connect(address, autocommit=True) as database,
    ):
        growing, smallest = folder / "growing", folder / "smallest"
        # The smallest size counts once more, for its other indexes.
        records = sum({SIZES[0], SIZES[-1]}) + SIZES[0] - size_of(growing) - size_of(smallest)
        needed = records * BYTES_A_RECORD
        if shutil.disk_usage(folder).free < needed:
            sys.exit(f"this needs {needed / 1e9:.0f} GB free under {folder}; try --quick")
        for size in SIZES:
            say(f"Loading {size:,} records")
            store = smallest if size_of(smallest) in (0, size) else growing
            with ThreadPoolExecutor() as pool:
                grown = pool.submit(grow_catalog, store, size)
                grow_postgres(database, store.name, size)
                grown.result()
            if not os.environ.get("CATALOG_LOAD_ONLY"):
                is_largest = size == SIZES[-1] and store == growing
                compare(database, [store, smallest] if is_largest else [store])


if __name__ == "__main__":
    main()
