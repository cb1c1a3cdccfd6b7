"""Made-up keys take no column from a real field, and columns that rows lack are not written."""

import json
from itertools import repeat
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.events import HOUR_MS, START_MS, as_json, event
from table.test_upgrade import released, released_program  # noqa: F401

ORDINARY_WIDTH = 20


@pytest.fixture
def table(tmp_path):
    return tmp_path / "events"


@pytest.fixture
def config(write_config):
    return write_config({"source": {"files": ["*.jsonl"]}, "table": {"location": "events"}})


@pytest.fixture
def add(geosluice, config, tmp_path):
    def run(records, program=geosluice):
        path = tmp_path / f"{len(list(tmp_path.glob('*.jsonl')))}.jsonl"
        path.write_bytes(b"\n".join(as_json(records)))
        program("run", config)

    return run


def inventing(serials):
    return [event(serial, **{f"k{serial}": serial}) for serial in serials]


def assert_invented_values_are_kept(rows, serials):
    found = {}
    for name in rows.column_names:
        if name.startswith("k"):
            found |= dict(zip(repeat(name), rows[name].drop_null().to_pylist()))
        elif name == "other_fields":
            for text in rows[name].drop_null().to_pylist():
                found |= json.loads(text)
    assert found == {f"k{serial}": serial for serial in serials}


def rows_in_narrow_files(load_table, table):
    paths = [task.file.file_path for task in load_table(table).scan().plan_files()]
    footers = [pq.read_metadata(Path(path.removeprefix("file://"))) for path in paths]
    return sum(footer.num_rows for footer in footers if footer.num_columns <= ORDINARY_WIDTH)


@pytest.mark.parametrize("exchange", [False, True])
def test_real_fields_get_columns_after_made_up_keys(geosluice, stream, exchange):
    stream.settings["balance"] = {
        "exchange": exchange,
        "partitions": 2,
        "topic_prefix": stream.topic,
    }
    optional = [event(4000 + i, **({"handover": i} if i % 500 == 0 else {})) for i in range(1000)]
    ordinary = [event(3000 + i, rsrp=-i) for i in range(1000)]
    for records in (inventing(range(3000)), ordinary + optional):
        stream.kafka.produce(stream.topic, as_json(records), partition=0)
        geosluice("run", stream.config, "--until-end")

    rows = stream.rows()
    assert rows.num_columns < 400
    assert len(rows["rsrp"].drop_null()) == 1000
    assert_invented_values_are_kept(rows.filter(rows["serial"].to_numpy() < 3000), range(3000))
    # Its first value has no column yet, unless the two come in one batch.
    early = [text for text in rows["other_fields"].drop_null().to_pylist() if "handover" in text]
    assert (len(early), len(rows["handover"].drop_null())) in [(0, 2), (1, 1)]


def test_a_file_may_have_any_number_of_keys(geosluice, config, add, table, read_table):
    add(inventing(range(2500)))
    assert_invented_values_are_kept(read_table(table), range(2500))
    sql = "select other_fields ->> 'k2499' as value from events where serial = 2499"
    assert "2499" in geosluice("query", config, sql).stdout


def test_a_header_declares_columns_however_rare(geosluice, write_config, tmp_path, read_table):
    lines = [",".join([*event(0), *(f"k{i}" for i in range(600))])]
    for i in range(600):
        lines.append(",".join(map(str, [*event(i).values(), *[""] * i, i, *[""] * (599 - i)])))
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
    geosluice("run", write_config({"source": {"files": ["a.csv"]}, "table": {"location": "t"}}))
    rows = read_table(tmp_path / "t")
    assert "other_fields" not in rows.column_names
    assert_invented_values_are_kept(rows, range(600))


def test_fields_that_come_and_go_share_a_file(geosluice, write_config, tmp_path, load_table):
    """The rows are spread over so many hours that they are set aside on disk on the way."""
    records = [
        event(i, ts=START_MS + i % 20 * HOUR_MS, **{f"f{i // 9000}": i}) for i in range(45_000)
    ]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(records)))
    table = {"location": "t", "batch_size": "1MB", "commit_interval": "1m"}
    geosluice("run", write_config({"source": {"files": ["a.jsonl"]}, "table": table}))
    scan = load_table(tmp_path / "t").scan()
    assert len(list(scan.plan_files())) == 20
    rows = scan.to_arrow().sort_by("serial")
    for field in range(5):
        assert rows[f"f{field}"].to_pylist() == [
            i if i // 9000 == field else None for i in range(45_000)
        ]


def test_a_table_that_the_release_filled(
    geosluice,
    released,  # noqa: F811
    config,
    add,
    table,
    load_table,
    read_table,
    spark,
):
    for first in (0, 1100):
        add(inventing(range(first, first + 1100)), released)
    add(map(event, range(3000, 4000)), released)
    assert len(load_table(table).schema().fields) == 2001

    add(event(serial, rsrp=-90) for serial in range(4000, 5000))
    assert rows_in_narrow_files(load_table, table) == 1000
    add(event(5000 + i, **({f"k{i}": i} if i % 20 == 0 else {})) for i in range(1900))
    assert rows_in_narrow_files(load_table, table) == 1000 + 1900 - 95

    # The first round makes a sparse file, which the second merges with the one from ingestion.
    reports = [geosluice("maintain", config).stdout for _ in range(3)]
    assert "compacted      0 files" in reports[-1]
    # The keys that found no column are in other_fields, which is not sparse.
    assert rows_in_narrow_files(load_table, table) >= 1000 + 1000 + 1900 - 95
    rows = read_table(table)
    assert_invented_values_are_kept(rows, range(2200))
    assert (rows.num_rows, len(rows["k40"].drop_null())) == (6100, 2)
    in_spark = spark.read.format("iceberg").load(str(table)).selectExpr("count(rsrp)", "sum(k40)")
    assert tuple(in_spark.first()) == (1000, 80)


def test_a_rare_key_that_a_rollup_names_gets_its_column(geosluice, write_config, tmp_path):
    lines = [",".join([*event(0), *(f"k{i}" for i in range(1000))])]
    lines.append(",".join(map(str, [*event(0).values(), *range(1000)])))
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
    (tmp_path / "b.jsonl").write_bytes(b"\n".join(as_json(event(i, sinr=5) for i in range(1, 4))))
    settings = {"table": {"location": "t"}, "rollups": {"radio": {"kpis": ["sinr"]}}}
    config = write_config(settings | {"source": {"files": ["a.csv", "b.jsonl"]}})
    geosluice("run", config)
    result = geosluice("query", config, "select sum(sinr_count) from radio", "--format", "csv")
    assert result.stdout.split()[-1] == "3"
