"""Input files that are still being written, and their copies and links."""

import getpass
import gzip
import http.client
import io
import json
import os
import shutil
import signal
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import assert_each_once, event, schema, write_zones
from support.hdfs import exchange
from support.waiting import wait_until
from table.test_upgrade import released, released_program  # noqa: F401


def csv(serials):
    lines = [",".join(map(str, event(n).values())) + ",-105\n" for n in serials]
    return ("ts,lon,lat,serial,rsrp\n" + "".join(lines)).encode()


def jsonl(serials):
    return "".join(json.dumps(event(n, rsrp=-105)) + "\n" for n in serials).encode()


def avro(serials):
    out = io.BytesIO()
    records = (event(n, rsrp=-105) for n in serials)
    fastavro.writer(out, schema({"name": "rsrp", "type": "int"}), records, sync_interval=200)
    return out.getvalue()


def parquet(serials):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([event(n, rsrp=-105) for n in serials]), out)
    return out.getvalue()


class Logs:
    """A folder of input, and the table that it feeds."""

    def __init__(self, geosluice, write_config, read_table, root):
        self.folder = root / "logs"
        self.folder.mkdir()
        self.settings = {
            "source": {"files": ["logs"]},
            "layers": write_zones(root),
            "table": {"location": "t"},
        }
        self.geosluice = geosluice
        self.config = lambda: write_config(self.settings)
        self.rows = lambda: read_table(root / "t")

    def write(self, name, contents, age_s=60):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents)
        os.utime(path, (time.time() - age_s,) * 2)
        return path

    def run(self, serials, rejects=0):
        """Expects the table to hold those events afterwards, whole."""
        log = self.geosluice("run", self.config()).stderr
        assert f"rejected {rejects}" in log
        self.assert_holds(serials)
        return log

    def assert_holds(self, serials):
        rows = self.rows()
        assert_each_once(rows, serials)
        assert not serials or set(rows["rsrp"].to_pylist()) == {-105}


@pytest.fixture
def logs(geosluice, write_config, read_table, tmp_path):
    return Logs(geosluice, write_config, read_table, tmp_path)


@pytest.mark.parametrize(
    ("name", "whole", "cut", "taken"),
    [
        ("a.csv", csv(range(10)), -3, 9),
        ("a.csv", csv(range(10)), 9, 0),
        ("a.csv", csv(range(10))[:-5] + b'"-105"\n', -4, 9),
        ("a.jsonl", jsonl(range(10)), -4, 9),
        ("a.json", json.dumps([event(n, rsrp=-105) for n in range(10)]).encode(), -4, 0),
        ("a.csv.gz", gzip.compress(csv(range(10))), -12, 0),
        ("a.avro", avro(range(10)), -20, 0),
        ("a.parquet", parquet(range(10)), -20, 0),
    ],
    ids=["value", "header", "quote", "jsonl", "array", "gzip", "avro", "parquet"],
)
def test_a_writer_that_pauses_within_a_record(logs, name, whole, cut, taken):
    logs.write("other.csv", csv([100]))
    with logs.write(name, whole[:cut], age_s=86400).open("ab") as writer:
        assert f"{name} is still being written" in logs.run([100, *range(taken)])
        writer.write(whole[cut:])
    logs.run([100, *range(10)])


def test_a_long_avro_file_is_read_as_it_grows(logs):
    whole = avro(range(10_000))
    with logs.write("a.avro", whole[:-20]).open("ab") as writer:
        logs.run(range(8192))
        writer.write(whole[-20:])
    logs.run(range(10_000))


def test_a_writer_that_closes_the_file_between_appends(logs):
    whole = csv(range(10))
    path = logs.write("a.csv", whole[:-3], age_s=-3600)
    run = logs.geosluice.start("run", logs.config())
    # The run sleeps with the file open while it watches for growth.
    metadata = logs.folder.parent / "t/metadata"
    run.wait_until(lambda: metadata.exists() and str(path) in run.open_files())
    with path.open("ab") as writer:
        writer.write(whole[-3:])
    run.wait()
    logs.run(range(10))


@pytest.mark.parametrize(("name", "encode"), [("a.csv", csv), ("a.jsonl", jsonl)])
def test_a_broken_last_line_is_a_reject_only_once_it_is_old(logs, name, encode):
    logs.write(name, encode(range(10))[:-20], age_s=600)
    logs.run(range(9))
    logs.write(name, encode(range(10))[:-20], age_s=7200)
    logs.run(range(9), rejects=1)


def test_a_log_that_ends_its_lines_is_trusted_to_end_the_last(logs):
    logs.write("a.csv", csv(range(5)))
    logs.run(range(5))
    logs.write("a.csv", csv(range(10))[:-3], age_s=600)
    for _ in range(2):
        logs.run(range(9))
    logs.write("a.csv", csv(range(10)))
    logs.run(range(10))


def test_finished_files_need_no_final_line_break(logs):
    logs.write("a.csv", csv(range(10))[:-1], age_s=0)
    with logs.write("b.jsonl", jsonl(range(10, 20))[:-1], age_s=0).open("ab"):
        logs.run(range(20))
    logs.write("a.csv", csv([*range(10), 20]))
    logs.run(range(21))


def test_a_last_row_is_taken_once_its_writer_has_gone(logs):
    with logs.write("a.csv", csv(range(10))[:-1]).open("ab"):
        logs.run(range(9))
    logs.run(range(10))


def test_a_last_row_that_grows_after_all_stops_the_run(logs):
    logs.write("a.csv", csv(range(10))[:-3])
    logs.geosluice("run", logs.config())
    logs.write("a.csv", csv(range(10)))
    assert "the last of them has grown" in logs.geosluice("run", logs.config(), status=1).stderr


def test_a_log_that_grows_all_through_a_run(logs):
    whole, start = csv(range(100_000)), len(csv(range(60_000)))
    with logs.write("a.csv", whole[:start]).open("ab", buffering=0) as writer:
        run = logs.geosluice.start("run", logs.config())
        while run.popen.poll() is None:
            start += writer.write(whole[start : start + 37])
            time.sleep(0.001)
        run.wait()
        assert logs.rows().num_rows >= 60_000
        writer.write(whole[start:])
    logs.run(range(100_000))


@contextmanager
def appending(hdfs, path, rest):
    """Keeps the file under construction, and then adds `rest`."""
    query = f"/webhdfs/v1{path.removeprefix(hdfs.url)}?op=APPEND&user.name={getpass.getuser()}"
    replies = (exchange("POST", server + query) for server in hdfs.webhdfs)
    node = urlsplit(next(redirect for _, redirect, _ in replies if redirect))
    upload = http.client.HTTPConnection(node.netloc, timeout=60)
    upload.request("POST", f"{node.path}?{node.query}", headers={"Content-Length": len(rest)})
    wait_until(
        lambda: b'"isUnderConstruction":true' in hdfs.call("GET", path, "GET_BLOCK_LOCATIONS"),
        "the append to begin",
    )
    yield
    upload.send(rest)
    assert upload.getresponse().status == 200
    upload.close()


def test_hdfs(logs, hdfs):
    folder = hdfs.new_location("logs")
    logs.settings["source"] = {"files": [folder], "webhdfs": hdfs.webhdfs}
    whole = csv(range(10))
    hdfs.write(f"{folder}/a.csv", whole[:-3])
    hdfs.write(f"{folder}/finished.csv", csv([100])[:-1])
    with appending(hdfs, f"{folder}/a.csv", whole[-3:]):
        logs.run([100, *range(9)])
    hdfs.write(f"{folder}/shorter.csv", csv(range(5)))
    logs.run([100, *range(10)])
    hdfs.write(f"{folder}/longer.csv", csv(range(15)))
    logs.run([100, *range(15)])


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize(
    ("extension", "encode", "sizes"),
    [
        ("csv", csv, (200, 1, 20, 199, 200, 300)),
        ("jsonl", jsonl, (20, 1, 5, 20, 21)),
        ("csv.gz", lambda serials: gzip.compress(csv(serials)), (10, 5, 10, 15)),
        ("parquet", parquet, (10, 10)),
    ],
    ids=["csv", "jsonl", "gzip", "parquet"],
)
def test_copies_add_only_what_is_new(logs, extension, encode, sizes, later):
    for number, size in enumerate(sizes):
        logs.write(f"{9 - number}.{extension}", encode(range(size)))
        if later and number in (0, len(sizes) - 2):
            logs.run(range(sizes[0]))
    logs.run(range(max(sizes)))
    ledger = max(
        logs.folder.parent.glob("t/_geosluice/ledger/*"), key=lambda p: p.stat().st_mtime_ns
    )
    entries = json.loads(ledger.read_text())["files"].values()
    assert sum(entry["records"] - entry.get("copied", 0) for entry in entries) == max(sizes)


def test_copies_that_go_their_own_ways(logs):
    logs.write("a.csv", csv(range(10)))
    logs.write("short.csv", csv(range(5)))
    logs.write("cut.csv", csv(range(8))[:-3])
    logs.run(range(10))
    logs.write("b.csv", csv([*range(10), 20]))
    logs.write("a.csv", csv([*range(10), 30]))
    logs.write("short.csv", csv([*range(5), 40]))
    logs.run([*range(10), 20, 30, 40])
    for name in ("a.csv", "b.csv"):
        (logs.folder / name).unlink()
    logs.run([*range(10), 20, 30, 40])


def test_a_copy_of_a_file_that_is_half_written(logs):
    whole = csv(range(10))
    with logs.write("a.csv", whole[:-3]).open("ab") as writer:
        logs.write("backup.csv", whole[:-3])
        logs.run(range(9))
        logs.run(range(9))
        writer.write(whole[-3:])
    logs.run(range(10))


@pytest.mark.parametrize("make", [os.symlink, os.link, shutil.copy])
def test_latest_follows_the_newest_log(logs, make):
    latest = logs.folder / "_latest.csv"
    logs.settings["source"]["files"] += ["logs/_latest.csv"]
    for day, serials in [(1, range(5)), (1, range(10)), (2, range(10, 20))]:
        latest.unlink(missing_ok=True)
        make(logs.write(f"day={day}/a.csv", csv(serials)), latest)
        logs.run(range(serials.stop))
    assert sorted(logs.rows()["day"].to_pylist()) == ["1"] * 10 + ["2"] * 10


def test_a_link_alone_may_be_turned_to_another_file(logs):
    logs.settings["source"]["files"] = ["logs/latest.csv"]
    for day in range(2):
        (logs.folder / "latest.csv").unlink(missing_ok=True)
        target = logs.write(f"{day}.csv", csv(range(10 * day, 10 * day + 10)))
        (logs.folder / "latest.csv").symlink_to(target)
        logs.run(range(10 * day + 10))
    logs.settings["source"]["files"] = ["logs"]
    logs.run(range(20))


def test_a_chain_of_rotations(logs):
    for turn in range(4):
        for older, newer in [("2.csv", "1.csv"), ("1.csv", "0.csv")]:
            if (logs.folder / newer).exists():
                (logs.folder / newer).rename(logs.folder / older)
        if turn:
            logs.write("1.csv", csv(range(10 * turn - 10, 10 * turn)))
        logs.write("0.csv", csv(range(10 * turn, 10 * turn + 5)))
        logs.run(range(10 * turn + 5))


def test_equal_files_in_two_partitions_are_both_read(logs):
    for day in range(3):
        logs.write(f"day={day}/a.csv", csv(range(5)))
        if day:
            logs.run([*range(5)] * (day + 1))


def test_copies_of_what_the_first_release_read(logs, released):  # noqa: F811
    logs.write("a.csv", csv(range(10)))
    logs.write("b.csv", csv(range(100, 110)))
    released("run", logs.config())
    logs.write("a-shorter.csv", csv(range(5)))
    logs.write("b-longer.csv", csv(range(100, 115)))
    logs.run([*range(10), *range(100, 115)])


def test_a_stop_does_not_wait_for_a_file_to_be_hashed(logs):
    logs.write("a.csv", csv(range(10)))
    logs.run(range(10))
    path = logs.write("huge.csv", b"")
    os.truncate(path, 1 << 40)
    run = logs.geosluice.start("run", logs.config())
    run.wait_until(lambda: str(path) in run.open_files())
    run.signal(signal.SIGTERM)
    run.wait(timeout_s=20)
    path.unlink()
