"""Drive-test logs from Cork and Dakar, as their authors published them."""

import csv
import zipfile
from collections import Counter

import pytest
from support.events import as_json

ROWS_BY_AREA = {
    "cork city south east": 80_386,
    "cobh": 39_924,
    "cork city north central": 26_068,
    "cork city south west": 22_547,
    "cork city south central": 15_181,
    "cork city north east": 1_899,
    "cork city north west": 1_850,
    "ballincollig-carrigaline": 856,
}


@pytest.fixture(scope="module")
def cork_logs(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cork")
    zipfile.ZipFile(shared_data / "events/cork-5g/5G-production-dataset.zip").extractall(folder)
    logs = sorted(folder.rglob("*.csv"))
    assert len(logs) == 83
    return logs


@pytest.fixture
def cork(shared_data):
    areas = {
        "file": shared_data / "boundaries/ireland/lea_137.geojson",
        "id": "LE_ID",
        "name": "LEA",
    }
    return {
        "fields": {"cell": "RAWCELLID", "valid": {"RSRP": [-156, -30], "NRxRSRQ": [-50, 30]}},
        "layers": {"area": areas},
    }


def assert_is_cork(rows):
    assert Counter(name.lower() for name in rows["area_name"].to_pylist()) == ROWS_BY_AREA
    assert len(set(rows["cell_id"].to_pylist())) == 296
    assert rows["RSRP"].null_count == 73
    assert max(rows["NRxRSRQ"].drop_null().to_pylist()) <= 30


def test_cork_from_files_to_a_local_table(
    geosluice, write_config, cork, cork_logs, read_table, tmp_path
):
    result = geosluice(
        "run",
        write_config(cork | {"source": {"files": cork_logs}, "table": {"location": "events"}}),
    )
    raw = [row for log in cork_logs for row in csv.DictReader(log.open())]
    impossible = sum(
        row["NRxRSRQ"] != "-" and not -50 <= float(row["NRxRSRQ"]) <= 30 for row in raw
    )
    assert "RSRP: 73 values outside" in result.stderr
    assert f"NRxRSRQ: {impossible} values outside" in result.stderr
    rows = read_table(tmp_path / "events")
    assert_is_cork(rows)
    assert not [name for name in rows.column_names if name.endswith("_text")]

    written = Counter(row["NODEHEX"] for row in raw)
    assert Counter(value or "-" for value in rows["NODEHEX"].to_pylist()) == written


def test_cork_through_kafka_to_hdfs(
    geosluice, write_config, cork, cork_logs, kafka, hdfs, read_table, spark
):
    topic = kafka.create_topic(partitions=4)
    kafka.produce(topic, as_json(row for log in cork_logs for row in csv.DictReader(log.open())))
    table = hdfs.new_table()
    source = {"kafka": {"brokers": kafka.brokers, "topics": [topic]}, "format": "json"}
    geosluice("run", write_config(cork | {"source": source, "table": table}), "--until-end")

    assert_is_cork(read_table(table["location"]))
    counts = spark.read.format("iceberg").load(table["location"]).groupBy("area_name").count()
    assert {name.lower(): count for name, count in counts.collect()} == ROWS_BY_AREA


def test_dakar_loads_as_it_is(geosluice, write_config, shared_data, read_table, tmp_path):
    logs = shared_data / "events/dakar-gnettrack/*_log.txt"
    result = geosluice(
        "run", write_config({"source": {"files": [logs]}, "table": {"location": "events"}})
    )
    assert "rejected 0" in result.stderr
    rows = read_table(tmp_path / "events")
    assert rows.num_rows == 8_299
    assert {time.date().isoformat() for time in rows["event_time"].to_pylist()} == {"2025-07-18"}
    assert min(rows["Level"].drop_null().to_pylist()) == -340
