"""Spatial SQL against DuckDB spatial and SedonaDB, and against a table sorted by latitude.

Every engine is warm, with the files in the page cache and all processors to use. The peers get
every help that a careful user would give them: cached footers, a bounding-box filter, which prunes
these files well, a spatial join for many shapes, and the road's buffer as a ready polygon. SedonaDB
runs with and without filters in its scan, since either may win. Each ratio is against the best of
those three for that question. geosluice parses and covers its shapes anew each time.

The buildings lie all over the country, so the peers scan every row for them. To save some
minutes, only the peer that wins on a few files runs on all, and with five users it is credited
with the most that its CPU time allows.
"""

import json
import os
import re
import subprocess
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa
import sedonadb
from support import hdfs_copy, query_data
from support.harness import GEOSLUICE, QUICK, Result, say, scratch_folder, service
from support.spatial_questions import (
    SECONDS_A_TRIAL,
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

ROWS = 10_000_000 if QUICK else 100_000_000
USERS = 5


def duckdb_over(paths: list[str], data: query_data.Data) -> Engine:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    [extension] = Path(str(files("duckdb_extension_spatial"))).rglob("*.duckdb_extension")
    database.execute(f"load '{extension}'; set global parquet_metadata_cache = true")
    database.execute(f"create view events as from read_parquet({paths}, hive_partitioning=false)")
    for name, table in shape_tables(data).items():
        database.register("given", table)
        database.execute(
            f"create table {name} as select number, ST_GeomFromWKB(wkb) shape from given"
        )
    return lambda sql: database.cursor().execute(sql).fetchall()


def sedonadb_over(paths: list[str], data: query_data.Data, filters_in_scan: bool) -> Engine:
    database = sedonadb.connect()
    database.sql(f"set datafusion.execution.parquet.pushdown_filters = {filters_in_scan}").execute()
    database.sql("set datafusion.runtime.metadata_cache_limit = '1G'").execute()
    database.read_parquet(paths).to_view("events")
    for name, table in shape_tables(data).items():
        database.create_data_frame(table).to_view("given", overwrite=True)
        shapes = database.sql("select number, ST_GeomFromWKB(wkb) as shape from given")
        shapes.to_memtable().to_view(name)
    return lambda sql: [tuple(row.values()) for row in pa.table(database.sql(sql)).to_pylist()]


def peers_over(paths: list[str], data: query_data.Data) -> dict[str, Engine]:
    return {
        "DuckDB spatial": duckdb_over(paths, data),
        "SedonaDB": sedonadb_over(paths, data, False),
        "SedonaDB, filtering scan": sedonadb_over(paths, data, True),
    }


def time_warm_peer(engine: Engine, sql: str) -> Cost:
    """A first run that takes long has nothing left to warm that would matter."""
    first = time_peer(engine, sql, 1, 1)
    is_long = first.wall_s > SECONDS_A_TRIAL
    return first if is_long else time_peer(engine, sql, 1, max(3, repeats_for(first.wall_s)))


class Peers:
    def __init__(self, paths: list[str], data: query_data.Data) -> None:
        self.engines = peers_over(paths, data)
        self.rehearsals = peers_over(paths[::16], data)
        # This brings the columns that are asked about into the page cache.
        self.engines["DuckDB spatial"](
            "select sum(longitude + latitude + rsrp + cell_id) from events"
        )

    def time(self, question: Question, ours: Cost) -> dict[str, Cost]:
        def rehearse(who: str) -> float:
            return time_peer(self.rehearsals[who], question.theirs, 1, 1).cpu_s

        chosen = [min(self.engines, key=rehearse)] if question.is_scattered else list(self.engines)
        costs = {who: time_warm_peer(self.engines[who], question.theirs) for who in chosen}
        for who, cost in costs.items():
            check_answer(question, ours, cost, who)
        return costs


def in_words(costs: dict[str, Cost]) -> str:
    return "; ".join(
        f"{who} {cost.wall_s * 1e3:,.1f} ms ({cost.cpu_s * 1e3:,.1f} of CPU)"
        for who, cost in costs.items()
    )


def compare_engines(peers: Peers, question: Question, ours: Cost) -> None:
    costs = peers.time(question, ours)
    Result(
        f"SQL, {question.name}: against the faster peer",
        min(cost.wall_s for cost in costs.values()) / ours.wall_s,
        at_least=5,
        detail=f"{ours.rows:,} of {ROWS:,} rows; {in_words({'geosluice': ours} | costs)}",
    ).report()


def compare_orders(
    data: query_data.Data, by_latitude: Peers, question: Question, ours: Cost
) -> None:
    costs = by_latitude.time(question, ours)
    best = min(costs, key=lambda who: costs[who].cpu_s)
    Result(
        f"SQL, {question.name}: CPU, as a share of sorting by latitude",
        ours.cpu_s / costs[best].cpu_s,
        at_most=0.2,
        detail=in_words({"geosluice": ours} | costs),
    ).report()
    ours = time_ours(data, question.ours, USERS, repeats_for(USERS * ours.wall_s))
    if question.is_scattered:
        rate, how = len(os.sched_getaffinity(0)) / costs[best].cpu_s, "at most"
    else:
        repeats = repeats_for(USERS * costs[best].wall_s)
        plain = time_peer(by_latitude.engines[best], question.theirs, USERS, repeats)
        rate, how = 1 / plain.wall_s, f"keeping {plain.cpu_s / plain.wall_s:.1f} processors busy"
    Result(
        f"SQL, {question.name}: five users, against sorting by latitude",
        1 / ours.wall_s / rate,
        at_least=3,
        detail=f"{1 / ours.wall_s:.3g} queries a second against {rate:.3g} by {best}, {how}",
    ).report()


def compare(data: query_data.Data, asked: list[Question]) -> None:
    peers, by_latitude = Peers(data.files, data), Peers(query_data.by_latitude(data), data)
    for question in asked:
        say(f"  {question.name}")
        repeats = repeats_for(time_ours(data, question.ours, 1, 1).wall_s)
        ours = time_ours(data, question.ours, 1, max(3, repeats))
        if question.has_shape:
            compare_engines(peers, question, ours)
        compare_orders(data, by_latitude, question, ours)


def count_bytes(config: Path, question: Question, metadata_bytes: int) -> None:
    command = [str(GEOSLUICE), "query", str(config), question.ours, "--explain"]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    [(read, total)] = re.findall(r"bytes: +(\d+) of (\d+)", told.replace(",", ""))
    fetched = int(read) + metadata_bytes
    Result(
        f"SQL, {question.name}: % of the table fetched over WebHDFS",
        100 * fetched / int(total),
        at_most=5,
        detail=f"{fetched / 1e6:,.1f} of {int(total) / 1e6:,.0f} MB, with all the metadata",
    ).report()


def count_hdfs_bytes(data: query_data.Data, asked: list[Question]) -> None:
    """The whole table, in an HDFS of its own. Each query starts cold."""
    say("  over WebHDFS")
    with scratch_folder(80 * ROWS) as folder, service(folder / "hdfs", "hdfs") as found:
        webhdfs, location = found["WEBHDFS_URL"], f"{found['HDFS_URL']}/events"
        metadata_bytes = hdfs_copy.copy_table(data.folder / "events", webhdfs, location)
        config = folder / "pipeline.yaml"
        config.write_text(json.dumps({"table": {"location": location, "webhdfs": [webhdfs]}}))
        for question in asked:
            count_bytes(config, question, metadata_bytes)


def main() -> None:
    data = query_data.load(ROWS)
    asked = questions(data)
    compare(data, asked)
    count_hdfs_bytes(data, asked[:2])


if __name__ == "__main__":
    main()
