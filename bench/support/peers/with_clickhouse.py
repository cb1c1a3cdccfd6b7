"""ClickHouse, in process through chdb: it tags and sorts the events, and then groups them.

Its squares are counted in degrees that are scaled to about 50 m, since it has no UTM projection.
It prints the seconds that the two statements took, after the layers were loaded and used once.
"""

import sys
import time
from pathlib import Path

from chdb.session import Session

from support.peers.job import LAYERS

DEFAULT_DEPTH = 5

TAG = """insert into function file('{tagged}', Parquet)
    select *, dictGet(region, 'id', (lon, lat)) as region_id,
        dictGet(district, 'id', (lon, lat)) as district_id,
        mortonEncode(toUInt32((lon + 180) * 3600), toUInt32((lat + 90) * 3600)) as z
    from file('{events}', Parquet) {limit} order by z"""

GROUP = """insert into function file('{rollup}', Parquet)
    select toStartOfHour(ts) as hour, district_id, cell,
        toInt32(floor(lon * 1277)) as x, toInt32(floor(lat * 2226)) as y,
        (x + 0.5) / 1277 as longitude, (y + 0.5) / 2226 as latitude,
        concat('E', toString(x * 50), '_N', toString(y * 50)) as square,
        count() as samples, min(ts), max(ts),
        count(rsrp), sum(rsrp), min(rsrp), max(rsrp), avg(rsrp),
        sum(exp10(rsrp / 10)) as power, 10 * log10(power / count(rsrp)),
        countIf(rsrp > -105) as above, above / count(rsrp),
        quantilesExact(0.05, 0.5, 0.95)(floor(rsrp)), sumMap([toInt16(floor(rsrp))], [1]),
        count(sinr), sum(sinr), min(sinr), max(sinr), avg(sinr)
    from file('{tagged}', Parquet) group by hour, district_id, cell, x, y"""


def load_layer(
    session: Session, name: str, path: Path, id_type: str = "String", depth: int = DEFAULT_DEPTH
) -> None:
    """`path` is CSV with the columns `id` and `polygon`, which is WKT."""
    session.query(
        f"""create table {name}_shapes engine = Memory as select id, readWKTMultiPolygon(
            replaceRegexpOne(polygon, '^POLYGON ?(.*)', 'MULTIPOLYGON(\\\\1)')) as shape
        from file('{path}', CSVWithNames, 'id {id_type}, polygon String')"""
    )
    session.query(
        f"""create dictionary {name}
            (shape Array(Array(Array(Tuple(Float64, Float64)))), id {id_type})
        primary key shape source(clickhouse(table '{name}_shapes')) lifetime(0)
        layout(polygon_index_cell(max_depth {depth}))"""
    )


def main() -> None:
    folder, events, trials = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    paths = {name: folder / f"clickhouse-{name}.parquet" for name in ("tagged", "rollup")}
    with Session() as session:
        session.query("set engine_file_truncate_on_insert = 1")
        session.query("set output_format_parquet_compression_method = 'snappy'")
        for name in LAYERS:
            load_layer(session, name, folder / f"{name}.csv")
        session.query(TAG.format(events=events, limit="where rand() % 100 = 0", **paths))
        for _ in range(trials):
            start = time.monotonic()
            session.query(TAG.format(events=events, limit="", **paths))
            session.query(GROUP.format(**paths))
            print(time.monotonic() - start)


if __name__ == "__main__":
    main()
