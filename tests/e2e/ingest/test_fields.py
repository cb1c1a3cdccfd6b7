"""What `geosluice run` makes of the names, types and spellings of its input's fields."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import START_MS, as_json, event, write_csv


@pytest.fixture
def ingest(geosluice, tmp_path, write_config, read_table):
    def run(name, **fields):
        settings = {"source": {"files": [name]}, "table": {"location": "events"}}
        geosluice("run", write_config(settings | ({"fields": fields} if fields else {})))
        return read_table(tmp_path / "events").sort_by("source_offset")

    return run


def test_each_json_message_is_read_by_its_own_names(geosluice, stream):
    records = [
        {"ts": START_MS, "lon": 10.5, "lat": 50.5},
        {"timestamp": "2025-01-01T00:00:00Z", "longitude": 11.5, "latitude": 50.25},
        {"time": START_MS, "position": {"lng": 10.25, "lat": 50.75}},
        {"ts": START_MS, "time": 12},
        {"timestamp": START_MS, "@timestamp": START_MS + 1, "lon": 10.5, "lat": 50.5},
        {"ts": None, "date": "2025-01-01", "lon": 10.5, "lat": 50.5},
    ]
    stream.kafka.produce(stream.topic, as_json(records), partition=0)
    geosluice("run", stream.config, "--until-end")
    rows = stream.rows().sort_by("source_offset").to_pydict()
    assert rows["longitude"] == [10.5, 11.5, 10.25, None]
    assert rows["latitude"] == [50.5, 50.25, 50.75, None]
    times_ms = [time.timestamp() * 1000 for time in rows["event_time"]]
    assert times_ms == [START_MS, 1735689600000, START_MS, START_MS]
    assert rows["time"] == [None, None, None, 12]
    assert not {"lon", "lat", "ts", "timestamp"} & rows.keys()
    ambiguous, timeless = (reject["reason"] for reject in stream.rejects(geosluice))
    assert "could be the time" in ambiguous
    assert "no value" in timeless


def test_json_strings_stay_strings(ingest, tmp_path):
    records = [
        event(0, code="12", imsi="272011234567890", flag="true", rsrp="-", snr="3"),
        event(1, code="1.50", imsi="272011234567891", flag="false", rsrp=-95, snr=4.5),
    ]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(records)))
    assert ingest("a.jsonl").select(["code", "imsi", "flag", "rsrp", "snr"]).to_pydict() == {
        "code": ["12", "1.50"],
        "imsi": ["272011234567890", "272011234567891"],
        "flag": ["true", "false"],
        "rsrp": [None, -95],
        "snr": [3, 4.5],
    }


def test_a_version_stays_text_though_every_number_is_quoted(ingest, tmp_path):
    records = [event(0, os="1.10", rsrp=-95.5), event(1, os="1.1", rsrp="-80.50")]
    quoted = [{key: str(value) for key, value in record.items()} for record in records]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(quoted)))
    assert ingest("a.jsonl").select(["os", "rsrp"]).to_pydict() == {
        "os": ["1.10", "1.1"],
        "rsrp": [-95.5, -80.5],
    }


def test_markers_for_all_columns_and_for_one(ingest, tmp_path):
    write_csv(tmp_path / "a.csv", [event(0, sinr=-1, gain=-1, note="void", lon=999, lat=999)])
    missing = ["void", {"sinr": [-1], "lon": 999, "lat": 999}]
    (row,) = ingest("a.csv", missing=missing).to_pylist()
    assert [row[name] for name in ("sinr", "gain", "note", "latitude")] == [None, -1, None, None]


def test_rules_reach_members_of_json(geosluice, write_config, read_table, tmp_path):
    records = [event(0, radio={"rsrp": -95, "imsi": 272}), event(1, radio={"rsrp": 255})]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(records)))
    types = {"radio.rsrp": "int", "radio.imsi": "string"}
    settings = {
        "source": {"files": ["a.jsonl"]},
        "fields": {"valid": {"radio.rsrp": [-156, -31]}, "types": types},
        "privacy": {"hash": ["radio.imsi"], "key": "0123456789abcdef"},
        "table": {"location": "events"},
    }
    geosluice("run", write_config(settings))
    rows = read_table(tmp_path / "events").sort_by("serial")
    assert rows["radio.rsrp"].to_pylist() == [-95, None]
    assert rows["radio.rsrp"].type == pa.int32()
    assert rows["radio.imsi"][0].as_py() == json.loads(rows["radio"][0].as_py())["imsi"] != "272"


def test_rules_reach_structs_in_arrays(ingest, tmp_path):
    near = [{"rsrp": -95, "pci": 7}, {"rsrp": 255, "pci": -1}]
    pq.write_table(pa.Table.from_pylist([event(0, near=near)]), tmp_path / "a.parquet")
    rules = {"valid": {"near.rsrp": [-156, -31]}, "missing": {"near.pci": -1}}
    (row,) = ingest("a.parquet", types={"near.pci": "string"}, **rules).to_pylist()
    assert row["near"] == [{"rsrp": -95, "pci": "7"}, {"rsrp": None, "pci": None}]


@pytest.mark.parametrize(
    "source",
    [{"files": ["a.csv"]}, {"kafka": {"brokers": "127.0.0.1:1", "topics": "t"}, "format": "json"}],
)
def test_a_rule_that_could_do_nothing_is_refused(geosluice, write_config, tmp_path, source):
    write_csv(tmp_path / "a.csv", [event(0)])
    for fields, words in [
        ({"valid": {"ts": [0, 1]}}, "time_range"),
        ({"types": {"ts": "string"}}, "time_format"),
        ({"types": {"lon": "float"}}, "always a double"),
    ]:
        config = write_config({"source": source, "fields": fields, "table": {"location": "t"}})
        assert words in geosluice("validate", config, status=78).stderr


def test_the_names_of_icebergs_metadata_columns_are_left_free(ingest, tmp_path):
    write_csv(tmp_path / "a.csv", [event(0, _deleted="no", _pos="x", _other="y")])
    assert ingest("a.csv").column_names[-3:] == ["_deleted_input", "_pos_input", "_other"]


@pytest.mark.parametrize(
    ("time_format", "time"), [("epoch_ms", 1500), ("iso8601", "1970-01-01T01:00:01.5+01:00")]
)
def test_time_formats_by_their_long_names(ingest, tmp_path, time_format, time):
    write_csv(tmp_path / "a.csv", [event(0, ts=time)])
    assert (
        ingest("a.csv", time_format=time_format, time_range={"from": "1970-01-01"})["event_time"][
            0
        ].value
        == 1_500_000
    )


def test_a_date_with_its_hour_beside_it_is_doubted(geosluice, tmp_path, write_config):
    (tmp_path / "a.csv").write_text("Date,Hour,lon,lat\n2024-02-01,10:16,1,2\n")
    config = write_config({"source": {"files": ["a.csv"]}, "table": {"location": "events"}})
    assert geosluice("run", config).stderr.count('if "Hour" is its time of day') == 1


@pytest.mark.parametrize("scale", [0.000001, 1000000])
def test_a_scale_may_be_given_either_way_up(ingest, tmp_path, scale):
    write_csv(tmp_path / "a.csv", [event(0, lon=-8471200, lat=51898500)])
    (row,) = ingest("a.csv", scale=scale).to_pylist()
    assert (row["longitude"], row["latitude"]) == (-8.4712, 51.8985)


@pytest.mark.parametrize(("mark", "thousand"), [(".", "1234.5"), (",", "1\u00a0234,5")])
def test_typeset_numbers(ingest, tmp_path, mark, thousand):
    minus = "\u2212"
    lines = [
        "ts;lon;lat;rsrp;rate;note",
        f"{START_MS};{minus}8{mark}5;51{mark}25;{minus}95{mark}5;{thousand};{minus}1",
        f"{START_MS};8;51;-;7;a {minus} b",
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    assert ingest("a.csv").select(["longitude", "rsrp", "rate", "note"]).to_pydict() == {
        "longitude": [-8.5, 8],
        "rsrp": [-95.5, None],
        "rate": [1234.5, 7],
        "note": [f"{minus}1", f"a {minus} b"],
    }
