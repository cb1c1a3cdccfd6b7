"""SedonaDB's spatial join, with the layers in memory and their polygons prepared."""

from pathlib import Path

import pyarrow.parquet as pq
import sedonadb

from support.peers.job import LAYERS, ORDER, given_job, tagging_sql


def main() -> None:
    job, database = given_job(), sedonadb.connect()
    database.sql("set sedona.spatial_join.execution_mode = 'prepare_build'").execute()
    for name in LAYERS:
        shapes = f"select code, ST_GeomFromWKB(wkb) as shape from '{job.layer(name)}'"
        database.sql(shapes).to_memtable().to_view(name)

    def tag(source: Path, target: Path) -> None:
        database.read_parquet(source).to_view("source", overwrite=True)
        rows = tagging_sql("source", pq.read_schema(source).names, "/")
        database.sql(f"{rows} order by {', '.join(ORDER)}").to_parquet(target, compression="snappy")

    job.time(tag)


if __name__ == "__main__":
    main()
