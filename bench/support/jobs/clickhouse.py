"""ClickHouse, in this process through chdb, doing geosluice's work.

Its clock starts once its layers are loaded and it has run the job once, and it does not wait for
the disk. As its manual advises, it is told the columns' types, none is Nullable, and ids are
integers. Each layer is a polygon dictionary, at the fastest of three depths. It writes snappy, as
geosluice does, which costs it less than its default.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chdb.session import Session

from support.harness import GEOSLUICE, QUICK, Usage, kept, run
from support.jobs.inputs import PARQUET, Dataset, Format
from support.jobs.thread_profile import PROCESSORS
from support.jobs.timing import MANY, Trial
from support.peers.job import LAYERS, TICKS_A_DEGREE
from support.peers.with_clickhouse import DEFAULT_DEPTH, load_layer
from support.table import Table

# Deep dictionaries take many seconds to build, which a quick run spares itself.
DEPTHS = [DEFAULT_DEPTH + step for step in ((-1,) if QUICK else (-1, 0, 1))]
TUNING_ROWS = MANY // 5
STRUCTURE = (
    "ts DateTime64(6), subscriber Int64, lon Float64, lat Float64, cell Int64,"
    " rsrp Float64, sinr Float64, throughput Float64"
)
SETTINGS = {
    "session_timezone": "'UTC'",
    "engine_file_truncate_on_insert": 1,
    "output_format_parquet_compression_method": "'snappy'",
    "max_insert_threads": PROCESSORS,
    # A repeated query would otherwise skip the granules in which it last found nothing.
    "use_query_condition_cache": 0,
}


def geoid_of(lon: str, lat: str) -> str:
    """GeoSOT at level 21, in which a minute and a degree each have 64 parts."""

    def word(angle: str) -> str:
        seconds = f"bitShiftRight(toUInt32(abs({angle}) * {TICKS_A_DEGREE} + 1e-6), 11)"
        skipped = f"intDiv({seconds}, 60) * 4 + intDiv({seconds}, 3600) * 256"
        return f"toUInt32({seconds} + {skipped} + ({angle} < 0) * {1 << 20})"

    return f"mortonEncode({word(lon)}, {word(lat)})"


def look_up(layer: str) -> dict[str, str]:
    return {f"{layer}_id": f"dictGet({layer}, 'id', (lon, lat))"}


GEOID = {"geoid": geoid_of("lon", "lat")}
IDS = GEOID | {name: value for layer in LAYERS for name, value in look_up(layer).items()}


def select_list(ids: dict[str, str]) -> str:
    """An id may take the place of a field, as a hash does."""
    fields = [column.split()[0] for column in STRUCTURE.split(", ")]
    kept_fields = [name for name in fields if name not in ids]
    return ", ".join(kept_fields + [f"{value} as {name}" for name, value in ids.items()])


def timed(work: Callable[[], object]) -> Usage:
    """Work that this process does, on any of its threads. Its memory is not measured."""
    cpu_s, wall_s = time.process_time(), time.monotonic()
    work()
    return Usage(time.process_time() - cpu_s, time.monotonic() - wall_s, 0, "")


@contextmanager
def clickhouse(folder: Path) -> Iterator[Session]:
    with Session(str(folder)) as session:
        for name, value in SETTINGS.items():
            session.query(f"set {name} = {value}")
        yield session


def tagging(
    session: Session,
    events: Path,
    form: Format,
    output: Path,
    ids: dict[str, str],
    is_sorted: bool = True,
) -> Trial:
    """The job from a file to Parquet, already run once."""
    sql = f"""insert into function file('{output}', Parquet) select {select_list(ids)}
        from file('{events}', {form.clickhouse_name}, '{STRUCTURE}')
        {"order by geoid" if is_sorted else ""}"""
    session.query(sql)
    return lambda: timed(lambda: session.query(sql))


def replace_layer(session: Session, name: str, shapes: Path, depth: int) -> None:
    session.query(f"drop dictionary if exists {name}")
    session.query(f"drop table if exists {name}_shapes")
    load_layer(session, name, shapes, "Int64", depth)


def load_layers(session: Session, dataset: Dataset, table: Table) -> None:
    """`table` has the dataset's layers. The search for a layer's depth is kept between runs."""

    def load(name: str) -> None:
        def export(path: Path) -> None:
            run(GEOSLUICE, "query", table.config({}), f"select id, polygon from {name}", "-o", path)

        def seconds_at(depth: int) -> float:
            replace_layer(session, name, shapes, depth)
            output, ids = table.folder / "clickhouse.parquet", GEOID | look_up(name)
            trial = tagging(session, dataset.events(TUNING_ROWS), PARQUET, output, ids)
            return min(trial().cpu_s for _ in range(2))

        shapes = kept(dataset.folder / f"{name}.csv", export)
        fastest = kept(
            dataset.folder / f"{MANY}/clickhouse-depth-of-{name}",
            lambda path: path.write_text(str(min(DEPTHS, key=seconds_at))),
        )
        replace_layer(session, name, shapes, int(fastest.read_text()))

    for layer in LAYERS:
        load(layer)
