"""The five spatial queries, and how an engine's answer to one is timed and checked."""

import json
import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import shapely

from support import query_data
from support.harness import QUICK, ROOT, run

SECONDS_A_TRIAL = 0.5 if QUICK else 2
SUMS = "count(*) as n, sum(rsrp) as total"

Engine = Callable[[str], list[tuple]]


@dataclass
class Question:
    name: str
    ours: str
    theirs: str
    has_shape: bool = True
    is_scattered: bool = False
    tolerance: float = 0  # of the number of rows


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    rows: int
    total: float


def in_box(box: tuple[float, ...]) -> str:
    west, south, east, north = (f"cast('{edge!r}' as double)" for edge in map(float, box))
    return f"longitude between {west} and {east} and latitude between {south} and {north}"


def questions(data: query_data.Data) -> list[Question]:
    point = "ST_Point(longitude, latitude)"

    def inside(area: shapely.Geometry) -> str:
        exact = f"ST_Intersects(ST_GeomFromText('{area.wkt}'), {point})"
        return f"select {SUMS} from events where {in_box(area.bounds)} and {exact}"

    def joined(table: str) -> str:
        box = in_box(shapely.total_bounds(data.buildings))
        return f"from events join {table} on ST_Intersects(shape, {point}) where {box}"

    ours = f"select {SUMS} from events where"
    cells = f"cell_id in {tuple(data.cells)}"
    buildings = ", ".join(shape.wkt for shape in data.buildings)
    return [
        Question("a district", f"{ours} in_polygon('{data.district.wkt}')", inside(data.district)),
        Question(
            "30 cells",
            f"{ours} {cells}",
            f"{ours} {cells} and {in_box(data.cells_box)}",
            has_shape=False,
        ),
        Question(
            "1,000 buildings",
            f"{ours} in_polygon_list('{buildings}', 'OR')",
            f"select {SUMS} {joined('united')}",
            is_scattered=True,
        ),
        Question(
            "a 50 km road",
            f"{ours} in_polyline_list('{data.road.wkt}', {query_data.ROAD_BUFFER_M})",
            inside(data.road_area),
            tolerance=0.002,
        ),
        Question(
            "a join with 1,000 polygons",
            f"select {SUMS} from events e join buildings b"
            " on in_polygon_join(e.geoid, b.polygon) group by number",
            f"select {SUMS} {joined('buildings')} group by number",
            is_scattered=True,
        ),
    ]


def shape_tables(data: query_data.Data) -> dict[str, pa.Table]:
    """A row must count once however many buildings hold it, so `united` has none that overlap."""
    united = shapely.get_parts(shapely.union_all(data.buildings))
    return {
        name: pa.table({"number": range(len(shapes)), "wkb": shapely.to_wkb(shapes)})
        for name, shapes in (("buildings", data.buildings), ("united", united))
    }


def cost_of(rows: list[tuple], cpu_s: float, wall_s: float, queries: int) -> Cost:
    sums = sum(row[0] for row in rows), sum(row[1] or 0 for row in rows)
    return Cost(cpu_s / queries, wall_s / queries, *sums)


def repeats_for(wall_s: float) -> int:
    return max(1, int(SECONDS_A_TRIAL / wall_s))


def time_peer(engine: Engine, sql: str, users: int, repeats: int) -> Cost:
    cpu_s, wall_s = time.process_time(), time.monotonic()
    with ThreadPoolExecutor(users) as pool:
        results = list(pool.map(engine, [sql] * users * repeats))
    cpu_s, wall_s = time.process_time() - cpu_s, time.monotonic() - wall_s
    return cost_of(results[0], cpu_s, wall_s, users * repeats)


def time_ours(
    data: query_data.Data,
    sql: str,
    users: int,
    repeats: int,
    watch: Callable[[int], None] | None = None,
) -> Cost:
    folder = data.folder
    (folder / "query.sql").write_text(sql)
    client = ROOT / "build/bench/bench_query_client"
    inputs = [folder / name for name in ("pipeline.yaml", "buildings.csv", "query.sql")]
    *lines, times = run(client, *inputs, users, repeats, watch=watch).output.splitlines()
    rows = [tuple(json.loads(line).values()) for line in lines]
    cpu_s, wall_s = map(float, times.split())
    return cost_of(rows, cpu_s, wall_s, users * repeats)


def check_answer(question: Question, ours: Cost, theirs: Cost, who: str) -> None:
    if not (
        ours.rows > 0
        and math.isclose(ours.rows, theirs.rows, rel_tol=question.tolerance)
        and math.isclose(ours.total, theirs.total, rel_tol=question.tolerance + 1e-9)
    ):
        sys.exit(f"{question.name}: geosluice has {ours}, and {who} has {theirs}")
