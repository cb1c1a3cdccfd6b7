"""`run` from Parquet with each grid, against ClickHouse computing the same ids.

chdb is built without S2. The job with that grid is compared with ClickHouse's job without it, which
can only understate the ratio.
"""

from support.jobs.file_jobs import Addition, file_jobs
from support.jobs.inputs import PARQUET, standard_dataset

UTM = "geoToUTM(lon, lat)"
CLICKHOUSE_GRIDS = {
    "h3:9": "h3ToString(geoToH3(lat, lon, 9))",
    "square:50": f"""concat(toString({UTM}.3), if(lat < 0, 'S_E', 'N_E'),
        toString(toInt32({UTM}.1 / 50) * 50), '_N', toString(toInt32({UTM}.2 / 50) * 50))""",
    "geohash:7": "geohashEncode(lon, lat, 7)",
    "geosot:17": "bitShiftRight(geoid, 8)",
    "s2:16": None,
}


def main() -> None:
    with file_jobs(standard_dataset()) as jobs:
        for grid, sql in CLICKHOUSE_GRIDS.items():
            column = grid.partition(":")[0]
            more = Addition({"grids": [grid]}, [column])
            if sql:
                more.clickhouse_ids = {column: sql}
            else:
                more.remark = "ClickHouse lacks this grid, and leaves it out; "
            jobs.compare(f"run, Parquet, {grid}", PARQUET, 2, more)


if __name__ == "__main__":
    main()
