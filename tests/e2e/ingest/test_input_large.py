"""Input files that are large enough to be read ahead, and to be hashed during their survey."""

import bz2
import gzip
import io
import json
import zipfile

import pytest
from ingest.test_input_growth import avro, csv, jsonl, logs  # noqa: F401

ROWS = 80_000


def zipped(contents):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", contents)
    return out.getvalue()


def stored_gzip(contents):
    return gzip.compress(contents, compresslevel=0)


def marked(contents):
    return b"\xef\xbb\xbf" + contents


def ledger(logs):  # noqa: F811
    ledgers = logs.folder.parent.glob("t/_geosluice/ledger/*")
    return json.loads(max(ledgers, key=lambda p: p.stat().st_mtime_ns).read_text())["files"]


@pytest.mark.parametrize(
    ("name", "encode", "pack"),
    [
        ("a.csv", csv, marked),
        ("a.jsonl", jsonl, bytes),
        ("a.csv.gz", csv, stored_gzip),
        ("a.zip", csv, zipped),
        ("a.avro", avro, bytes),
    ],
)
def test_a_copy_has_the_hash_of_its_original(logs, name, encode, pack):  # noqa: F811
    contents = pack(encode(range(ROWS)))
    assert len(contents) > 1 << 20
    logs.write(name, contents)
    logs.run(range(ROWS))
    logs.write(f"copy-{name}", contents)
    assert "has the same contents as" in logs.run(range(ROWS))


def test_the_hash_is_of_the_text_before_it_is_converted(logs):  # noqa: F811
    logs.settings["source"]["encoding"] = "UTF-16"
    contents = csv(range(ROWS)).decode().encode("utf-16")
    logs.write("a.csv", contents)
    logs.run(range(ROWS))
    assert ledger(logs)["logs/a.csv"]["size"] == len(contents)
    logs.write("a.csv.bz2", bz2.compress(contents, 1))
    logs.run(range(ROWS))


@pytest.mark.parametrize("copied", [5, 40_000, ROWS])
def test_copies_among_the_new_files_are_found(logs, copied):  # noqa: F811
    logs.write("a.csv", csv(range(copied)))
    logs.write("b.csv", csv(range(ROWS)))
    logs.write("c.csv", csv(range(ROWS, 2 * ROWS)))
    logs.run(range(2 * ROWS))
    logs.write("d.csv", csv(range(ROWS, 2 * ROWS + 5)))
    logs.run(range(2 * ROWS + 5))


def test_damaged_gzip_is_named_as_the_cause_of_garbled_text(logs):  # noqa: F811
    packed = bytearray(stored_gzip(csv(range(ROWS))))
    packed[packed.index(b",-105", len(packed) * 3 // 4)] = 0xFF
    logs.write("a.csv.gz", packed)
    assert "the gzip data is damaged" in logs.geosluice("run", logs.config(), status=1).stderr


def test_hdfs(logs, hdfs):  # noqa: F811
    folder = hdfs.new_location("logs")
    logs.settings["source"] = {"files": [folder], "webhdfs": hdfs.webhdfs}
    hdfs.write(f"{folder}/a.csv", csv(range(ROWS)))
    logs.run(range(ROWS))
    hdfs.write(f"{folder}/longer.csv", csv(range(ROWS + 5)))
    logs.run(range(ROWS + 5))
