"""A private field is hashed under every spelling that geosluice's renaming or matching gives it."""

import json

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ingest.test_privacy import FIRST_ID, KEY, assert_no_id_in, hashed, write_json
from support.events import event, schema

ID = str(FIRST_ID)


@pytest.fixture
def ingest(geosluice, write_config, tmp_path, read_table):
    """Gives the first row, once no id has been found in the table or the log."""

    def run(file, *fields, **settings):
        settings |= {
            "source": {"files": [file]},
            "table": {"location": "events"},
            "privacy": {"hash": fields, "key": KEY},
        }
        result = geosluice("run", write_config(settings))
        assert_no_id_in(tmp_path / "events", result.stderr)
        return read_table(tmp_path / "events").sort_by("serial").to_pylist()[0]

    return run


def text_field(name):
    return {"name": name, "type": "string"}


def record(name, *fields):
    return {"type": "record", "name": name, "fields": fields}


def write_avro(path, fields, **values):
    with path.open("wb") as file:
        fastavro.writer(file, schema(*fields), [event(0, **values)])


def test_avro_fields_that_were_numbered_or_lie_in_a_union(ingest, tmp_path):
    phone = record("Phone", text_field("imei"), text_field("IMEI"))
    modem = record("Modem", text_field("imei"), text_field("port"))
    write_avro(
        tmp_path / "a.avro",
        [
            *map(text_field, ["imsi", "IMSI", "imsi_1"]),
            {"name": "device", "type": ["null", phone, modem]},
        ],
        imsi=ID,
        IMSI=ID,
        imsi_1="not named",
        device={"imei": ID, "IMEI": ID},
    )
    row = ingest("a.avro", "imsi", "device.imei", "IMSI_6")
    assert (row["imsi"], row["IMSI_6"], row["imsi_1"]) == (hashed(ID), hashed(ID), "not named")
    assert row["device"]["Phone"] == {"imei": hashed(ID), "IMEI_2": hashed(ID)}


def test_what_a_declared_type_leaves_as_text(ingest, tmp_path):
    device = {"name": "device", "type": record("Phone", text_field("imei"), text_field("IMEI"))}
    fields = [text_field("imsi"), text_field("IMSI"), device]
    write_avro(tmp_path / "a.avro", fields, imsi=ID, IMSI=ID, device={"imei": ID, "IMEI": ID})
    types = {"IMSI_6": "int", "device": "string"}
    row = ingest("a.avro", "imsi", "device.imei", fields={"types": types})
    assert row["IMSI_6_text"] == json.loads(row["device"])["IMEI_2"] == hashed(ID)


def test_json_keys(ingest, tmp_path):
    spellings = ["imsi ", "\tIMSI", "\ufeffimsi", "imsi\u00a0", "@imsi", "imsi.0", "GRÖßE"]
    spellings += ["device_imei", "Device. IMEI"]
    others = {"imsi_count": "few", "imsi_2": "none", "device": {" IMEI": ID, "model": "x"}}
    write_json(tmp_path / "a.jsonl", [event(0, **dict.fromkeys(spellings, ID), **others)])
    row = ingest("a.jsonl", "imsi", "device.imei", "größe")
    assert list(row.values()).count(hashed(ID)) == len(spellings)
    assert (row["imsi_count"], row["imsi_2"]) == ("few", "none")
    assert json.loads(row["device"]) == {" IMEI": hashed(ID), "model": "x"}


@pytest.mark.parametrize("file", ["a.csv", "a.parquet"])
def test_a_column_that_comes_many_times(ingest, tmp_path, file):
    names, values = [*event(0), "imsi", "IMSI", "Imsi", "imsi"], [*event(0).values(), *[ID] * 4]
    (tmp_path / "a.csv").write_text(f"{','.join(names)}\n{','.join(map(str, values))}\n")
    pq.write_table(pa.table([[value] for value in values], names), tmp_path / "a.parquet")
    assert list(ingest(file, "imsi").values()).count(hashed(ID)) == 4


def test_a_column_of_ours_is_never_taken_for_a_private_one(ingest, tmp_path):
    write_json(tmp_path / "a.jsonl", [event(0, sourceOffset=ID)])
    row = ingest("a.jsonl", "sourceOffset")
    assert (row["sourceOffset"], row["source_offset"]) == (hashed(ID), 0)
