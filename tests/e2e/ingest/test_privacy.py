"""Subscribers' ids reach nothing that geosluice writes, and their hashes still count people."""

import hmac
import json

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import as_json, event, schema, write_csv

KEY = "not much of a secret"
PREFIX = "2720112345"
FIRST_ID = int(PREFIX) * 100_000


def hashed(value):
    return hmac.digest(KEY.encode(), str(value).encode(), "sha256").hex()[:32]


def assert_no_id_in(folder, *texts):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            columns = pq.ParquetFile(path).read().columns
            values = [c.to_pylist() for c in columns if not pa.types.is_timestamp(c.type)]
            content = str(values).encode()
        texts += (content.decode(errors="replace"),)
    for text in texts:
        assert PREFIX not in text
        assert KEY not in text


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "in").mkdir()
    return {
        "source": {"files": ["in"]},
        "table": {"location": "events"},
        "privacy": {"hash": ["imsi"], "key": KEY},
    }


def write_json(path, records):
    path.write_bytes(b"\n".join(as_json(records)))


def take_exchanged(stream):
    """The messages of the exchange's topics, which it deletes."""
    kafka, messages = stream.kafka, []
    for topic in kafka.admin.list_topics(timeout=30).topics:
        if topic.startswith(f"{stream.topic}-"):
            messages += [message.value() for message in kafka.consume(topic)]
            kafka.delete_topic(topic)
    return str(messages)


@pytest.mark.parametrize("exchange", [False, True])
def test_no_id_is_stored_sent_or_logged(geosluice, stream, tmp_path, exchange):
    feed = stream.kafka.create_topic()
    stream.settings["balance"] = {
        "exchange": exchange,
        "partitions": 2,
        "topic_prefix": stream.topic,
    }
    stream.settings |= {"privacy": {"hash": ["imsi"], "key": "${KEY}"}, "feed": {"topic": feed}}
    good = [event(serial, imsi=FIRST_ID + serial) for serial in range(100)]
    bad = [
        event(100, imsi=FIRST_ID, lat=99),
        event(101, lon=FIRST_ID),
        event(102, ts=f'say "{FIRST_ID}" twice'),
    ]
    cut = [f'{{"imsi": {FIRST_ID}, "lon'.encode(), f'{{"{FIRST_ID}": tru}}'.encode()]
    stream.kafka.produce(stream.topic, as_json(good + bad) + cut)
    log = geosluice("run", stream.config, "--until-end", env={"KEY": KEY}).stderr

    rows = stream.rows().to_pylist()
    assert {r["serial"]: r["imsi"] for r in rows} == {e["serial"]: hashed(e["imsi"]) for e in good}
    listed = geosluice("rejects", stream.config, "--json", env={"KEY": KEY}).stdout
    rejects = [json.loads(line) for line in listed.splitlines()]
    assert [(r["source"], r["bytes"]) for r in rejects] == [(stream.topic, None)] * 5
    assert "lon: (withheld) is not between -180 and 180" in listed
    for_people = geosluice("rejects", stream.config, env={"KEY": KEY}).stdout
    fed = str([message.value() for message in stream.kafka.consume(feed)])
    assert hashed(FIRST_ID) in fed
    exchanged = take_exchanged(stream)
    assert (hashed(FIRST_ID) in exchanged) == exchange
    assert_no_id_in(tmp_path / "events", log, listed, for_people, fed, exchanged)


def test_an_id_has_one_hash_however_it_comes(
    geosluice, settings, write_config, read_table, tmp_path
):
    number = FIRST_ID
    settings["privacy"]["hash_if_present"] = ["calls.peer", "user.msisdn", "absent"]
    write_csv(tmp_path / "in/a.csv", [event(0, IMSI=f" {number}.0", imsi=number)])
    write_json(
        tmp_path / "in/b.jsonl",
        [
            event(1, imsi=str(number), user={"MSISDN": number, "age": 0.1}),
            event(2, imsi=number, user=[{"msisdn": str(number)}]),
            event(3, imsi="", user=f'{{"msisdn": {number}'),
        ],
    )
    call = {"type": "record", "name": "Call", "fields": [{"name": "peer", "type": "long"}]}
    for serial, kind in [(4, "long"), (5, "double")]:
        fields = [
            {"name": "imsi", "type": kind},
            {"name": "calls", "type": {"type": "array", "items": call}},
        ]
        with (tmp_path / f"in/{kind}.avro").open("wb") as out:
            record = event(serial, imsi=number, calls=[{"peer": number}] * 2)
            fastavro.writer(out, schema(*fields), [record])
    log = geosluice("run", write_config(settings)).stderr

    rows = read_table(tmp_path / "events").sort_by("serial").to_pylist()
    name = hashed(number)
    assert [row["IMSI"] for row in rows] == [name, name, name, None, name, name]
    assert json.loads(rows[1]["user"]) == {"MSISDN": name, "age": 0.1}
    assert json.loads(rows[2]["user"]) == [{"msisdn": name}]
    assert rows[4]["calls"] == [{"peer": name}] * 2
    assert_no_id_in(tmp_path / "events", log)


def test_a_misspelt_name_stores_nothing(geosluice, settings, write_config, read_table, tmp_path):
    write_csv(tmp_path / "in/a.csv", [event(0, imsi=FIRST_ID)])
    settings["privacy"]["hash"] = ["imis"]
    log = geosluice("run", write_config(settings), status=78).stderr
    assert 'have no "imis"' in log
    assert_no_id_in(tmp_path / "events", log)

    settings["privacy"]["hash"] = ["imsi"]
    geosluice("run", write_config(settings))
    assert read_table(tmp_path / "events")["imsi"].to_pylist() == [hashed(FIRST_ID)]


def test_a_config_must_agree_with_the_table(geosluice, settings, write_config, tmp_path):
    write_csv(tmp_path / "in/a.csv", [event(0, imsi=FIRST_ID, imei=1)])
    geosluice("run", write_config(settings))
    privacy = settings.pop("privacy")
    for change, problem in [
        (None, '"imsi" as hashes'),
        ({"key": KEY + "!"}, "is not the key"),
        ({"hash": ["imsi", "imei"]}, '"imei" as it came'),
        ({"key": "hunter2"}, "16 characters"),
        ({"hash": ["imsi", "longitude"]}, "cannot be hashed"),
        ({"hash": []}, "name the fields"),
    ]:
        config = write_config(settings | ({"privacy": privacy | change} if change else {}))
        log = geosluice("run", config, status=78).stderr
        assert problem in log
        assert KEY not in log
        assert "hunter2" not in log
