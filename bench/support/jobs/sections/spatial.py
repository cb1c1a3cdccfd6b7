"""The five spatial queries at 100M rows, against a MergeTree table in `geoid` order.

Both engines are warm and run inside their client's process. ClickHouse's table is merged into one
part, and has min-max indexes on the position and the cell. geosluice's has a partition for each
hour, so it has 24 places to read where ClickHouse has one.

ClickHouse gets all the help that a careful user could work out from the shapes, before its clock
starts: a bounding box with its range of the primary key, the road's buffer as a polygon, and for
the buildings a table of the geoids that cover each one. geosluice covers its shapes anew each time.
Neither is told where the cells' events lie, since only a query could find that out.

Both tables are kept between runs, in build/bench-spatial-sql. geosluice's records its own path.
"""

import json
from pathlib import Path

import shapely
from chdb.session import Session

from support import query_data
from support.harness import QUICK, Usage, kept, say
from support.jobs.clickhouse import clickhouse, geoid_of
from support.jobs.thread_profile import ThreadProfile
from support.jobs.timing import in_turns, report_parallelism, report_speed_up
from support.jobs.workspace import workspace
from support.spatial_questions import (
    SUMS,
    Cost,
    Engine,
    Question,
    check_answer,
    questions,
    repeats_for,
    shape_tables,
    time_ours,
    time_peer,
)

ROWS = 2_000_000 if QUICK else 100_000_000
COLUMNS = {
    "geoid": "Int64",
    "longitude": "Float64",
    "latitude": "Float64",
    "cell_id": "Int64",
    "rsrp": "Float64",
}
INDEXED = ("longitude", "latitude", "cell_id")
POINT = "(longitude, latitude)"


def load_events(data: query_data.Data, folder: Path) -> None:
    """Only the columns that are asked about, since a column store never reads the others."""
    columns = [f"{name} {kind}" for name, kind in COLUMNS.items()]
    indexes = [f"index {name}_range {name} type minmax granularity 1" for name in INDEXED]
    with clickhouse(folder) as session:
        session.query("create database bench")
        session.query(
            f"""create table bench.events ({", ".join(columns + indexes)})
            engine = MergeTree order by geoid settings old_parts_lifetime = 0"""
        )
        for path in data.files:
            session.query(
                f"insert into bench.events select {', '.join(COLUMNS)} from file('{path}')"
            )
        session.query("optimize table bench.events final")


def rings_of(area: shapely.Geometry) -> list[list[tuple[float, ...]]]:
    return [list(ring.coords) for ring in shapely.get_rings(area)]


def load_cover(session: Session, name: str, shapes: list[shapely.Geometry]) -> None:
    """A row for each shape and each cell of one arc second that its box touches."""

    def middles(low: str, high: str) -> str:
        seconds = f"range(toInt32(floor({low} * 3600)), toInt32(floor({high} * 3600)) + 1)"
        return f"(arrayJoin({seconds}) + 0.5) / 3600"

    rows = ", ".join(str((n, *shape.bounds, rings_of(shape))) for n, shape in enumerate(shapes))
    structure = "number Int32, w Float64, s Float64, e Float64, n Float64, rings Polygon"
    session.query(f"create temporary table {name} ({structure})")
    session.query(f"insert into {name} values {rows}")
    session.query(
        f"""create temporary table {name}_cover as select number, rings,
            toInt64({geoid_of(middles("w", "e"), middles("s", "n"))}) as geoid from {name}"""
    )


def in_key_range(session: Session, box: tuple[float, ...]) -> str:
    """North of the equator and east of Greenwich, geoids grow with both coordinates."""
    west, south, east, north = map(str, box)
    corners = session.query(f"select {geoid_of(west, south)}, {geoid_of(east, north)}", "TSV")
    return "geoid between {} and {}".format(*corners.data().split())


def clickhouse_queries(session: Session, data: query_data.Data) -> list[list[str]]:
    """For each question in order, the ways to ask it, of which the fastest counts."""
    where = f"select {SUMS} from bench.events where"

    def inside(area: shapely.Geometry) -> list[str]:
        west, south, east, north = area.bounds
        box = f"longitude between {west} and {east} and latitude between {south} and {north}"
        # ClickHouse reads a cast string faster than an array of tuples.
        polygons = f"'{[rings_of(part) for part in shapely.get_parts(area)]}'::MultiPolygon"
        near = f"{where} {in_key_range(session, area.bounds)}"
        exact = f"pointInPolygon({POINT}, {polygons})"
        return [f"{near} and {exact}", f"{near} and {box} and {exact}"]

    def joined(cover: str) -> str:
        return f"""select {SUMS}
            from (select * from bench.events where geoid in (select geoid from {cover})) as near
            join {cover} using geoid where pointInPolygon({POINT}, rings)"""

    return [
        inside(data.district),
        [f"{where} cell_id in {tuple(data.cells)}"],
        [joined("united_cover")],
        inside(data.road_area),
        [f"{joined('buildings_cover')} group by number"],
    ]


def engine_of(session: Session) -> Engine:
    def ask(sql: str) -> list[tuple]:
        lines = session.query(sql, "JSONCompactEachRow").bytes().splitlines()
        return [(int(count), total) for count, total in map(json.loads, lines)]

    return ask


def compare(data: query_data.Data, question: Question, engine: Engine, ways: list[str]) -> None:
    say(f"  {question.name}")
    first = time_ours(data, question.ours, 1, 1)
    repeats = repeats_for(first.wall_s)
    warm_s = {sql: min(time_peer(engine, sql, 1, 1).wall_s for _ in range(3)) for sql in ways}
    fastest = min(ways, key=warm_s.__getitem__)

    def checked(cost: Cost, who: str) -> Usage:
        check_answer(question, first, cost, who)
        return Usage(cost.cpu_s, cost.wall_s, 0, "")

    profile = ThreadProfile()
    profiled_s = repeats * time_ours(data, question.ours, 1, repeats, profile.watch).wall_s
    ours, theirs = in_turns(
        lambda: checked(time_ours(data, question.ours, 1, repeats), "a later trial"),
        lambda: checked(time_peer(engine, fastest, 1, repeats_for(warm_s[fastest])), "ClickHouse"),
    )
    name = f"SQL, {question.name}"
    report_speed_up(name, ours, theirs, 3, f"{first.rows:,} of {ROWS:,} rows")
    report_parallelism(name, ours, profile.serial_percent(profiled_s))


def main() -> None:
    with workspace():
        data = query_data.load(ROWS)
        folder = kept(data.folder / "clickhouse", lambda path: load_events(data, path))
        with clickhouse(folder) as session:
            session.query("set validate_polygons = 0")
            for name, table in shape_tables(data).items():
                load_cover(session, name, list(shapely.from_wkb(table["wkb"].to_pylist())))
            theirs = clickhouse_queries(session, data)
            for question, ways in zip(questions(data), theirs, strict=True):
                compare(data, question, engine_of(session), ways)


if __name__ == "__main__":
    main()
