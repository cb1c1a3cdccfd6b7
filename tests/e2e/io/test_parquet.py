"""Files that pyarrow writes pass through our Parquet reader and writer, and pyarrow reads them."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 20_000


@pytest.fixture
def pass_through(geosluice, tmp_path):
    triangle = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [0, 9], [0, 0]]]}
    feature = {"type": "Feature", "geometry": triangle, "properties": {"code": 1}}
    (tmp_path / "area.geojson").write_text(json.dumps(feature))

    def run(columns, status=0, **options):
        ones = np.ones(len(next(iter(columns.values()))))
        table = pa.table({"longitude": ones, "latitude": ones} | columns)
        pq.write_table(table, tmp_path / "in.parquet", **{"row_group_size": 9000} | options)
        layer = ["--layer", "area=area.geojson:code"]
        done = geosluice("enrich", "in.parquet", *layer, "-o", "out.parquet", status=status)
        return done.stderr if status else pq.read_table(tmp_path / "out.parquet")

    return run


def awkward_columns():
    random = np.random.default_rng(1)
    nulls = random.random(ROWS) < 0.2
    seconds = random.integers(-2 * 10**9, 4 * 10**9, ROWS)
    words = [f"é{i % 300}" * (i % 5) for i in range(ROWS)]
    amounts = [Decimal(int(count) // 10) / 100 for count in seconds]
    nested = pa.map_(pa.string(), pa.struct([("x", pa.large_list(pa.int8()))]))
    columns = {
        name: pa.array(
            random.integers(np.iinfo(name).min, np.iinfo(name).max, ROWS, name, endpoint=True),
            mask=nulls,
        )
        for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
    }
    return columns | {
        "half": pa.array(random.normal(size=ROWS).astype("float16"), mask=nulls),
        "flag": pa.array(seconds % 2 == 0, mask=nulls),
        "large": pa.array(words, pa.large_string()),
        "view": pa.array(words, pa.string_view()),
        "coded": pa.array(words, mask=nulls).dictionary_encode(),
        "long_text": pa.array([f"{i:5000}" if i < 1000 else None for i in range(ROWS)]),
        "in_seconds": pa.array(seconds, pa.timestamp("s")),
        "in_tokyo": pa.array(seconds, pa.timestamp("ms", "Asia/Tokyo")),
        "in_nanoseconds": pa.array(seconds * 1000, pa.timestamp("ns")),
        "of_day": pa.array((seconds % 86400).astype("int32"), pa.time32("s")),
        "key": pa.array([uuid.UUID(int=i * 7919).bytes for i in range(ROWS)], pa.uuid()),
        "decimal9": pa.array(amounts, pa.decimal32(9, 2)),
        "decimal19": pa.array(amounts, pa.decimal128(19, 2)),
        "decimal38": pa.array(amounts, pa.decimal256(38, 2)),
        "pair": pa.array([[i, -i] for i in range(ROWS)], pa.list_(pa.int32(), 2)),
        "nested": pa.array(
            [[("a", {"x": [1, None][: i % 3]}), ("b", None)][: i % 4] for i in range(ROWS)], nested
        ),
    }


def test_values_and_statistics_agree_with_pyarrow(pass_through, tmp_path):
    columns = awkward_columns()
    table = pass_through(columns)
    for name, column in columns.items():
        assert table[name].to_pylist() == column.to_pylist(), name

    ours = pq.read_metadata(tmp_path / "out.parquet").row_group(0)
    options = {"row_group_size": ours.num_rows, "store_decimal_as_integer": True}
    pq.write_table(table, tmp_path / "theirs.parquet", **options)
    theirs = pq.read_metadata(tmp_path / "theirs.parquet").row_group(0)
    for i in range(theirs.num_columns):
        assert ours.column(i).has_offset_index
        assert ours.column(i).statistics.to_dict() == theirs.column(i).statistics.to_dict()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_page_size": 1000},
        {"dictionary_pagesize_limit": 50_000, "write_page_checksum": True},
        {"use_dictionary": False, "max_rows_per_page": 10**6},
        {"use_dictionary": False, "use_byte_stream_split": ["real"]},
        {"version": "1.0"},
        {"compression": "zstd"},
    ],
    ids=str,
)
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_numbers_in_large_row_groups_come_through_any_pages(pass_through, version, options):
    random, rows = np.random.default_rng(2), 150_001
    nulls = random.random(rows) < 0.2
    columns = {
        "real": pa.array(random.normal(size=rows)),
        "single": pa.array(random.normal(size=rows).astype("float32"), mask=nulls),
        "words": pa.array([f"w{i % 9}" for i in range(rows)]),
        "rising": pa.array(np.cumsum(random.integers(0, 999, rows)), mask=np.arange(rows) < 30_000),
        "few": pa.array(random.integers(-3, 3, rows, "int8"), mask=nulls),
        "one": pa.array(np.full(rows, 7, "int32"), pa.date32()),
        "none": pa.nulls(rows, pa.int64()),
        "unsigned": pa.array(random.integers(0, 2**32, rows, "uint32")),
        "micros": pa.array(random.integers(0, 10**15, rows), pa.timestamp("us", "UTC")),
        "millis": pa.array(random.integers(0, 10**12, rows), pa.timestamp("ms", "UTC")),
    }
    table = pass_through(columns, row_group_size=70_000, data_page_version=version, **options)
    for name, column in columns.items():
        assert table[name].combine_chunks().equals(column.cast(table[name].type)), name


def test_nanoseconds_keep_their_digits(pass_through):
    stamps = pa.array([[-1, None], None], pa.list_(pa.timestamp("ns")))
    table = pass_through({"stamps": stamps, "clock": pa.array([1, None], pa.time64("ns"))})
    assert table["stamps"].to_pylist() == [["1969-12-31T23:59:59.999999999", None], None]
    assert table["clock"].to_pylist() == ["00:00:00.000000001", None]


def test_int96_reaches_every_year(pass_through):
    times = [dt.datetime(year, 2, 3, 4, 5, 6, 7, dt.UTC) for year in (1, 2025, 9999)]
    table = pass_through({"seen": pa.array(times)}, use_deprecated_int96_timestamps=True)
    assert table["seen"].to_pylist() == times


@pytest.mark.parametrize(
    ("column", "int96", "cause"),
    [
        (pa.array([1001], pa.timestamp("ns")), True, "past the microsecond"),
        (pa.array([1], pa.decimal256(50, 0)), False, "50 digits"),
        (pa.array([b"\xff"]).view(pa.string()), False, "UTF8"),
    ],
)
def test_what_would_change_is_refused_by_name(pass_through, column, int96, cause):
    message = pass_through({"odd": column}, status=1, use_deprecated_int96_timestamps=int96)
    assert 'column "odd"' in message and cause in message
