"""`geosluice erase`, and upkeep's rewriting of rows that another engine has deleted."""

import hashlib
import hmac
import json
import time
from pathlib import Path

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import HOUR_MS, as_avro, as_json, event, schema
from support.history import FileTable
from support.rollups import assert_is_group_by
from support.tables import add_equality_deletes, spark_name

KEY = "the key of these tests"
PEOPLE = 10
# The least and the greatest, which manifests have as bounds.
FIRST, LAST = 272010000000000, 272010000000000 + PEOPLE - 1
ROLLUPS = {"zones": {"by": ["zone_id"]}, "presence": {"every": "day", "by": ["imsi", "zone_id"]}}


def hashed(imsi):
    return hmac.new(KEY.encode(), str(imsi).encode(), hashlib.sha256).hexdigest()[:32]


def of_person(serial, **more):
    return event(serial, imsi=FIRST + serial % PEOPLE) | more


def others(serials, *erased):
    return [serial for serial in serials if FIRST + serial % PEOPLE not in erased]


def decoded(path):
    if path.suffix == ".parquet":
        columns = pq.ParquetFile(path).read().columns
        return repr([each.to_pylist() for each in columns if not pa.types.is_timestamp(each.type)])
    if path.suffix == ".avro":
        with path.open("rb") as file:
            return repr(list(fastavro.reader(file)))
    return repr(path.read_bytes())


def files_with(location, imsi):
    """By the id as text, as a bound of a number, or by as much of its hash as a bound has."""
    traces = [str(imsi), repr(imsi.to_bytes(8, "little"))[2:-1], hashed(imsi)[:16]]
    found = []
    for path in Path(location).rglob("*"):
        try:
            text = decoded(path) if path.is_file() else ""
        except (FileNotFoundError, pa.ArrowInvalid, ValueError, EOFError):
            continue  # a worker is writing it, or has deleted it
        found += [path] if any(trace in text for trace in traces) else []
    return found


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


def serials_of(table):
    return sorted(table.load().scan().to_arrow()["serial"].to_pylist())


def rollup_rows(load_table, location, name):
    return load_table(f"{location}/_geosluice/rollups/{name}").scan().to_arrow().to_pylist()


def assert_rollups_equal_events(load_table, location):
    events = load_table(location).scan().to_arrow().to_pylist()
    for name, rollup in ROLLUPS.items():
        assert_is_group_by(rollup_rows(load_table, location, name), events, rollup)


@pytest.mark.parametrize("is_hashed", [False, True], ids=["clear", "hashed"])
def test_no_file_holds_the_id_and_it_does_not_come_back(table, load_table, is_hashed):
    table.settings["rollups"] = ROLLUPS
    if is_hashed:
        table.settings["privacy"] = {"hash": ["imsi"], "key": KEY}
    location = table.settings["table"]["location"]
    table.add([*map(of_person, range(100)), of_person(-10, lat=99), of_person(-9, lat=99)])
    table.add(of_person(n, ts=event(n)["ts"] + HOUR_MS) for n in range(100, 200))
    table("maintain")
    assert files_with(location, FIRST)

    report = table("erase", "--id", f"IMSI={FIRST}", "--id", f"imsi= {LAST}.0").stdout
    assert "events         40 removed" in report
    assert f"rejects        {0 if is_hashed else 1} redacted" in report
    assert "not reached    the input" in report
    assert serials_of(table) == others(range(200), FIRST, LAST)
    assert files_with(location, FIRST) + files_with(location, LAST) == []
    assert files_with(location, FIRST + 1)
    assert_rollups_equal_events(load_table, location)
    rejects = table("rejects").stdout
    assert rejects.count("lat") == 2
    assert (str(FIRST + 1) in rejects) != is_hashed

    table.add([*map(of_person, range(200, 300)), of_person(-20, lat=99)])
    table("rejects", "--retry")
    table("replay", "--from", "2000-01-01", "--to", "2100-01-01")
    table("check")
    assert serials_of(table) == others(range(300), FIRST, LAST)
    assert files_with(location, FIRST) == []
    assert json.loads(table("status", "--json").stdout)["skipped"]["erased"] == 20


def test_periods_that_outlived_their_events_lose_the_subscribers_rows(table, load_table):
    table.settings["rollups"] = ROLLUPS | {"former": {"by": ["imsi"]}}
    location = table.settings["table"]["location"]
    now_ms = int(time.time() * 1000) - HOUR_MS
    table.add([*map(of_person, range(100)), *(of_person(n, ts=now_ms) for n in range(100, 200))])
    table.settings["rollups"] = ROLLUPS
    table.settings["upkeep"]["retention"] = "5d"
    table("run", "--confirm-changes")
    table("maintain")

    assert "3 rows removed" in table("erase", "--id", f"imsi={FIRST}").stdout
    assert files_with(location, FIRST) == []
    presence = rollup_rows(load_table, location, "presence")
    assert sum(row["samples"] for row in presence) == 180
    assert sum(row["samples"] for row in rollup_rows(load_table, location, "zones")) == 190

    table.add(map(of_person, range(200, 220)))
    assert sum(row["samples"] for row in rollup_rows(load_table, location, "presence")) == 198


def test_members_of_nested_records_are_found(geosluice, write_config, tmp_path, read_table):
    def device(n):
        return {"imei": str(FIRST + n % PEOPLE)}

    (tmp_path / "a.jsonl").write_bytes(
        b"\n".join(as_json(event(n, device=device(n), sims=[device(n + 1)]) for n in range(20)))
    )
    rows = [event(n, phone=device(n), cards=[device(n + 1)]) for n in range(20, 40)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "b.parquet")
    files = {"files": ["a.jsonl", "b.parquet"]}
    config = write_config({"source": files, "table": {"location": "events"}})
    geosluice("run", config)
    fields = ["device.imei", "sims.imei", "phone.imei", "cards.imei"]
    geosluice("erase", config, *(f"--id={field}={LAST}" for field in fields))
    left = sorted(read_table(tmp_path / "events")["serial"].to_pylist())
    assert left == others(range(40), LAST, LAST - 1)
    assert files_with(tmp_path / "events", LAST) == []


@pytest.fixture
def load_json(geosluice, write_config, tmp_path):
    def load(events, **settings):
        (tmp_path / "a.jsonl").write_bytes(b"\n".join(as_json(events)))
        basics = {"source": {"files": ["a.jsonl"]}, "table": {"location": "events"}}
        config = write_config(basics | settings)
        geosluice("run", config)
        return config

    return load


def with_device(serial, **more):
    return event(serial, device={"imei": str(FIRST + serial % PEOPLE)} | more)


def test_a_hashed_member_is_found_by_its_flat_name(geosluice, load_json, tmp_path, read_table):
    privacy = {"hash": ["device.imei"], "key": KEY}
    rollups = {"devices": {"by": ["device.imei"]}}
    config = load_json(map(with_device, range(20)), privacy=privacy, rollups=rollups)
    geosluice("erase", config, f"--id=device_imei={LAST}")
    assert sorted(read_table(tmp_path / "events")["serial"].to_pylist()) == others(range(20), LAST)
    assert files_with(tmp_path / "events", LAST) == []


@pytest.mark.parametrize(
    "hashed_field, field, message",
    [
        (None, "device.imie", 'no field "device.imie"'),
        (None, "device_imei", 'no field "device_imei"'),
        ("device.imei", "device", 'holds the hashed field "device.imei"'),
        ("device", "device.imei", '"device" is hashed whole'),
    ],
)
def test_a_field_that_leads_to_no_id_is_refused(geosluice, load_json, hashed_field, field, message):
    privacy = {"privacy": {"hash": [hashed_field], "key": KEY}} if hashed_field else {}
    config = load_json(map(with_device, range(20)), **privacy)
    assert message in geosluice("erase", config, f"--id={field}={LAST}", status=2).stderr


@pytest.mark.parametrize("is_hashed", [False, True])
def test_an_integer_beyond_64_bits_hides_no_id(
    geosluice, load_json, tmp_path, read_table, is_hashed
):
    iccid, note = 89353012345678901234, 'a "99999999999999999999" \\'
    privacy = {"privacy": {"hash": ["device.imei"], "key": KEY}} if is_hashed else {}
    config = load_json((with_device(n, note=note, iccid=iccid + n) for n in range(20)), **privacy)
    geosluice("erase", config, f"--id=device.imei={LAST}", f"--id=device.iccid={iccid}")
    rows = read_table(tmp_path / "events").to_pylist()
    devices = {row["serial"]: json.loads(row["device"]) for row in rows}
    assert {n: (int(each["iccid"]), each["note"]) for n, each in devices.items()} == {
        n: (iccid + n, note) for n in others(range(1, 20), LAST)
    }


def test_a_rare_key_is_found_and_a_second_run_warns(geosluice, load_json, tmp_path, read_table):
    events = [event(n, **{f"key_{n}": n}) for n in range(3000)]
    events[2900]["msisdn"] = str(LAST)
    config = load_json(events)
    assert "msisdn" not in read_table(tmp_path / "events").column_names
    assert "nothing had" not in geosluice("erase", config, f"--id=msisdn={LAST}").stderr
    assert read_table(tmp_path / "events").num_rows == 2999
    assert files_with(tmp_path / "events", LAST) == []
    assert "nothing had these ids" in geosluice("erase", config, f"--id=msisdn={LAST}").stderr


def test_a_binary_reject_is_redacted(stream, kafka, geosluice, tmp_path):
    writer = schema({"name": "imsi", "type": "long"})
    (tmp_path / "event.avsc").write_text(json.dumps(writer))
    stream.settings["source"] |= {"format": "avro", "schema": "event.avsc"}
    records = [*map(of_person, range(20)), of_person(20, lat=99), of_person(21, lat=99)]
    kafka.produce(stream.topic, as_avro(writer, records), partition=0)
    geosluice("run", stream.config, "--until-end")
    geosluice("erase", stream.config, "--id", f"imsi={FIRST}")
    kept = {reject["source_offset"]: bool(reject["bytes"]) for reject in stream.rejects(geosluice)}
    assert kept == {20: False, 21: True}
    geosluice("replay", stream.config, "--from=2000-01-01", "--to=2100-01-01", "--source=topic")
    stream.assert_holds(others(range(20), FIRST))


@pytest.mark.parametrize("exchange", [False, True], ids=["direct", "exchange"])
def test_beside_workers_and_after_a_kill(stream, kafka, geosluice, load_table, exchange):
    stream.settings |= {"rollups": ROLLUPS, "privacy": {"hash": ["imsi"], "key": KEY}}
    stream.settings["upkeep"] = {"interval": "1s"}
    if exchange:
        stream.settings["balance"] = {"exchange": True, "topic_prefix": stream.topic}
    config, sent = stream.config, 0

    def send():
        nonlocal sent
        kafka.produce(stream.topic, as_json(map(of_person, range(sent, sent + 50))))
        sent += 50

    workers = [geosluice.start("run", config) for _ in range(2)]
    workers[0].wait_until(lambda: send() or stream.row_count() >= 500)
    killed = geosluice.start("erase", config, "--id", f"imsi={FIRST}")
    workers[0].wait_until(lambda: send() or "geosluice.erasure" in stream.properties())
    killed.kill()
    erase = geosluice.start("erase", config, "--id", f"imsi={FIRST}")
    workers[0].wait_until(lambda: send() or erase.popen.poll() is not None, timeout_s=180)
    erase.wait()
    send()
    workers[0].wait_until(lambda: stream.row_count() == len(others(range(sent), FIRST)))
    for worker in workers:
        worker.stop()
    geosluice("maintain", config)
    stream.assert_holds(others(range(sent), FIRST))
    assert files_with(stream.location, FIRST) == []
    assert_rollups_equal_events(load_table, stream.location)


def test_events_that_a_worker_holds_are_not_committed(stream, kafka, geosluice):
    kafka.produce(stream.topic, as_json(map(of_person, range(20))))
    geosluice("run", stream.config, "--until-end")
    stream.settings["table"]["commit_interval"] = "1h"
    stream.settings["feed"] = {"topic": kafka.create_topic(partitions=1)}
    kafka.produce(stream.topic, as_json(map(of_person, range(20, 40))))
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: len(kafka.consume(stream.settings["feed"]["topic"])) == 20)
    geosluice("erase", stream.config, "--id", f"imsi={FIRST}")
    run.stop()
    assert files_with(stream.location, FIRST) == []
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(others(range(40), FIRST))


LISTS = {
    "bare.txt": f"{FIRST}\n{LAST}",
    "windows.txt": f"\ufeff{FIRST}\r\n\r\n {LAST} \r\n",
    "named.csv": f"IMSI\n{FIRST}\n{LAST}.0\n",
    "titled.csv": f"Requests of May;\n\nName;IMSI\nAna;{FIRST}\nBo;\nCy;{LAST}\n",
    "lines.jsonl": f'{{"imsi": {FIRST}, "name": "Ana"}}\n{{"imsi": "{LAST}"}}\n',
}


def test_lists_as_people_save_them(table, tmp_path):
    table.add(map(of_person, range(20)))
    (tmp_path / "lists").mkdir()
    for name, text in LISTS.items():
        (tmp_path / "lists" / name).write_text(text)
    book = openpyxl.Workbook()
    for row in (["imsi", "name"], [FIRST, "Ana"], [str(LAST), "Cy"]):
        book.active.append(row)
    book.save(tmp_path / "lists/book.xlsx")

    table("erase", "--ids", "imsi=lists/bare.txt")
    assert serials_of(table) == others(range(20), FIRST, LAST)
    listed = json.loads(next((tmp_path / "events/_geosluice/erasure").iterdir()).read_text())
    for path in (tmp_path / "lists").iterdir():
        assert "ids            2\n" in table("erase", "--ids", f"imsi={path}").stdout, path
        (now,) = (tmp_path / "events/_geosluice/erasure").iterdir()
        assert json.loads(now.read_text()) == listed, path


def test_mistakes_change_nothing(table, tmp_path):
    table.settings["privacy"] = {"hash": ["imsi"], "key": KEY}
    table.add(map(of_person, range(20)))
    (tmp_path / "rounded.txt").write_text("imsi\n2.7201E+14\n")
    (tmp_path / "commas.txt").write_text(f'imsi\n"{FIRST:,}"\n')
    (tmp_path / "spaces.txt").write_text(f"imsi\n{FIRST:,}\n".replace(",", "\u202f"))
    (tmp_path / "wide.txt").write_text("imsi\n\uff12\uff17\uff12\n")
    (tmp_path / "names.txt").write_text("ana@example.org\nbo@example.org\n")
    (tmp_path / "phones.txt").write_text(f"msisdn\n{FIRST}\n")
    (tmp_path / "other.txt").write_text("name,number\nAna,5\n")
    for arguments, status, message in [
        ([], 2, "name the subscribers"),
        (["--id", FIRST], 2, "--id is FIELD=VALUE"),
        (["--id", f"imsy={FIRST}"], 2, 'no field "imsy"'),
        (["--ids", "imsi=rounded.txt"], 1, "has lost digits"),
        (["--ids", "imsi=commas.txt"], 1, "thousands separators"),
        (["--ids", "imsi=spaces.txt"], 1, "thousands separators"),
        (["--ids", "imsi=wide.txt"], 1, "full-width digits"),
        (["--ids", "imsi=names.txt"], 1, 'head the list with "imsi"'),
        (["--ids", "imsi=phones.txt"], 1, 'head the list with "imsi"'),
        (["--ids", "imsi=other.txt"], 1, 'no column "imsi"'),
    ]:
        stderr = table("erase", *arguments, status=status).stderr
        assert message in stderr
        assert str(FIRST) not in stderr
    table.settings["privacy"]["key"] = "another key of enough length"
    assert "not the key" in table("erase", "--id", f"imsi={FIRST}", status=78).stderr
    assert "geosluice.erasure" not in table.load().properties


def delete_in_both_ways(table, spark):
    """Hides the events of FIRST by position, and those of LAST by equality."""
    location = table.settings["table"]["location"]
    name = spark_name(spark, location)
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = 'merge-on-read')")
    spark.sql(f"delete from {name} where imsi = {FIRST}")
    loaded = table.load()
    field_id = loaded.schema().find_field("imsi").field_id
    add_equality_deletes(spark, loaded.metadata, pa.table({"imsi": [LAST]}), [field_id])
    return name


def test_upkeep_rewrites_files_under_delete_files(table, spark, load_table):
    table.settings["rollups"] = ROLLUPS
    table.add(map(of_person, range(100)))
    name = delete_in_both_ways(table, spark)
    assert "would rewrite  1 files" in table("maintain", "--dry-run").stdout
    assert "rewrote        1 files" in table("maintain", "--reclaim-now").stdout
    assert "rewrote" not in table("maintain").stdout
    assert serials_of(table) == others(range(100), FIRST, LAST)
    assert spark.sql(f"select * from {name}.delete_files").count() == 0
    assert table.load().current_snapshot().summary["total-delete-files"] == "0"
    location = Path(table.settings["table"]["location"])
    assert files_with(location / "data", FIRST) == []
    assert_rollups_equal_events(load_table, location)


def test_another_engines_files_go_and_a_tag_is_reported(table, spark):
    table.add(map(of_person, range(100)))
    name = delete_in_both_ways(table, spark)
    spark.sql(f"alter table {name} create tag audit")
    ids = ["--id", f"imsi={FIRST}", "--id", f"imsi={LAST}"]
    assert "a tag or a branch keeps it" in table("erase", *ids, status=1).stderr
    spark.sql(f"alter table {name} drop tag audit")
    table("erase", *ids)
    location = table.settings["table"]["location"]
    assert files_with(location, FIRST) + files_with(location, LAST) == []
    assert spark.table(name).count() == 80
