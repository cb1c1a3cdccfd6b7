"""Checksums, and `geosluice check`. Files are damaged from outside, and PyIceberg reads back."""

import itertools
import shutil
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from confluent_kafka import TopicPartition
from support.events import (
    HOUR_MS,
    START_MS,
    as_json,
    assert_each_once,
    event,
    write_csv,
    write_zones,
)
from support.tables import spark_name
from table.test_upgrade import released, released_program  # noqa: F401

HOURS = 3
ROLLUP = {"hourly": {"every": "hour", "by": ["zone_id"], "kpis": ["rsrp"]}}


def scattered(serials):
    """Every commit, and every stretch of offsets, has rows of every hour."""
    return [
        event(n, ts=START_MS + n * 7 % HOURS * HOUR_MS + n, rsrp=-80 - n / 1000, imsi=f"26201{n}")
        for n in serials
    ]


def flip(contents, at):
    return contents[:at] + bytes([contents[at] ^ 4]) + contents[at + 1 :]


def flip_in(column):
    def damage(contents):
        group = pq.read_metadata(pa.BufferReader(contents)).row_group(0)
        chunks = map(group.column, range(group.num_columns))
        chunk = next(chunk for chunk in chunks if chunk.path_in_schema == column)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        return flip(contents, start + chunk.total_compressed_size - 2)

    return damage


DAMAGE = {
    "value": flip_in("rsrp"),
    "origin": flip_in("source_offset"),
    "footer": lambda contents: flip(contents, len(contents) - 60),
    "truncated": lambda contents: contents[: len(contents) // 2],
    "missing": None,
}


def damage(uri, how, hdfs=None):
    how = DAMAGE[how] if isinstance(how, str) else how
    path = Path(str(uri).removeprefix("file:"))
    if hdfs:
        hdfs.write(uri, how(hdfs.read(uri))) if how else hdfs.remove(uri)
    else:
        path.write_bytes(how(path.read_bytes())) if how else path.unlink()
    return path.name


def data_files(table):
    """By hour, and then oldest first."""
    entries = [
        entry
        for manifest in table.current_snapshot().manifests(table.io)
        for entry in manifest.fetch_manifest_entry(table.io)
        if entry.data_file.content == 0
    ]
    entries.sort(key=lambda entry: (entry.data_file.partition[0], entry.sequence_number))
    return [entry.data_file.file_path for entry in entries]


def findings(result, label):
    return [line for line in result.stdout.splitlines() if line.startswith(label)]


class FileTable:
    """A table that is filled from CSV files, one commit each."""

    def __init__(self, geosluice, folder, write_config, load_table):
        self.geosluice, self.folder, self._load = geosluice, folder, load_table
        self._write_config = write_config
        self.location = folder / "events"
        self.count = 0
        self.settings = {
            "source": {"files": ["in-*.csv"]},
            "layers": write_zones(folder),
            "table": {"location": "events"},
            "upkeep": {"enabled": False},
        }

    def __call__(self, command, *arguments, **options):
        return self.geosluice(command, self._write_config(self.settings), *arguments, **options)

    def add(self, commits=1, rows=300):
        for _ in range(commits):
            records = scattered(range(self.count, self.count + rows))
            write_csv(self.folder / f"in-{self.count:07}.csv", records)
            self.count += rows
            self("run")

    def load(self):
        return self._load(self.location)

    def files(self):
        return data_files(self.load())

    def rows(self):
        return self.load().scan().to_arrow().sort_by("serial")


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


@pytest.fixture
def fill(geosluice, stream):
    stream.settings["upkeep"] = {"enabled": False}

    def send_and_run(serials):
        stream.kafka.produce(stream.topic, as_json(scattered(serials)))
        geosluice("run", stream.config, "--until-end")

    return send_and_run


# ---- Checksums ----


def test_no_reader_takes_a_flipped_bit(table):
    table.add(commits=2)
    path = table.files()[0]
    pq.read_table(path, page_checksum_verification=True)
    name = damage(path, "value")

    with pytest.raises(OSError, match="CRC"):
        pq.read_table(path, page_checksum_verification=True)
    for command in [
        ("query", "select avg(rsrp) from events"),
        ("query", "select count(*) from events where rsrp < -80.1"),
        ("replay", "--from", "2000-01-01", "--to", "2100-01-01"),
        ("maintain",),
    ]:
        message = table(*command, status=1).stderr
        assert name in message and "geosluice check" in message, command
    table.settings["rollups"] = ROLLUP
    assert name in table("run", status=1).stderr


def test_parquet_for_java_verifies_the_checksums(table, spark):
    table.add()
    path = table.files()[0]
    reader = spark.read.option("parquet.page.verify-checksum.enabled", "true")
    assert len(reader.parquet(path).collect()) == 100
    damage(path, "value")
    with pytest.raises(Exception, match="CRC"):
        reader.parquet(path).collect()


@pytest.mark.parametrize("how", ["value", "missing"])
def test_a_damaged_file_holds_up_nothing_else(table, how):
    table.add(commits=3)
    damaged = table.files()[2]
    name = damage(damaged, how)
    table.add()

    assert name in table("maintain", status=1).stderr
    assert damaged in table.files()
    assert len(table.files()) == HOURS + 1


def test_a_damaged_manifest_does_not_stop_commits(table):
    table.add()
    (manifest,) = table.load().current_snapshot().manifests(table.load().io)
    name = damage(manifest.manifest_path, lambda contents: flip(contents, len(contents) - 40))
    table.add(commits=10, rows=3)

    assert len(table.load().current_snapshot().manifests(table.load().io)) < 8
    message = table("query", "select count(*) from events", status=1).stderr
    assert name in message and "geosluice check" in message
    table("check", "--repair")
    assert_each_once(table.rows(), range(table.count))


def test_the_released_files_are_decoded_and_can_be_repaired(table, geosluice, released):  # noqa: F811
    table.geosluice = released
    table.add(commits=2)
    table.geosluice = geosluice
    before = table.rows()
    assert "no checksums   7 files" in table("check").stdout  # one holds the layer

    name = damage(table.files()[0], lambda contents: contents[:4] + bytes(200) + contents[204:])
    assert name in table("check", status=1).stdout
    table("check", "--repair")
    assert table.rows() == before


# ---- Events ----


@pytest.mark.parametrize("place", ["local", "hdfs"])
def test_every_kind_of_damage_is_repaired_from_kafka(
    geosluice, stream, fill, load_table, request, monkeypatch, place
):
    hdfs = request.getfixturevalue("hdfs") if place == "hdfs" else None
    if hdfs:
        stream.settings["table"] = hdfs.new_table()
    monkeypatch.setenv("ID_KEY", "0123456789abcdef0123456789abcdef")
    stream.settings["privacy"] = {"hash": ["imsi"], "key": "${ID_KEY}"}
    # A compacted file's offsets enclose those of files beside it and of a reject.
    stream.kafka.produce(stream.topic, [b"no event"])
    fill(range(50))
    fill(range(50, 600))
    stream.kafka.produce(stream.topic, as_json(scattered(range(600, 900))), partition=0)
    fill(range(900, 1200))
    geosluice("maintain", stream.config)
    fill(range(1200, 1500))
    before = stream.rows().sort_by("serial")
    assert not findings(geosluice("check", stream.config), ("damaged", "no checksums"))

    files = data_files(load_table(stream.location))
    names = [damage(path, how, hdfs) for path, how in zip(files[::-1], DAMAGE, strict=False)]
    found = findings(geosluice("check", stream.config, status=1), "damaged")
    assert len(found) == len(names) and all(name in "".join(found) for name in names)

    geosluice("check", stream.config, "--repair")
    assert stream.rows().sort_by("serial") == before
    assert len(stream.rejects(geosluice)) == 1
    geosluice("check", stream.config)


def test_a_repair_beside_a_run_gives_each_event_once(geosluice, stream, fill, load_table):
    # Partition 0 runs ahead, so the lost files' bounds cover the others' offsets to come.
    stream.kafka.produce(stream.topic, as_json(scattered(range(3000))), partition=0)
    fill(range(3000, 3300))
    files = data_files(load_table(stream.location))
    for path in files:
        damage(path, "missing")
    sent, done = [3300], threading.Event()

    def send():
        for first in itertools.count(3300, 60):
            late = [event(n, ts=START_MS + 1500) for n in range(first, first + 60)]
            stream.kafka.produce(stream.topic, as_json(late))
            sent[0] = first + 60
            if done.wait(0.02):
                return

    stream.settings["upkeep"] = {"interval": "200ms"}
    worker = geosluice.start("run", stream.config)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        worker.wait_until(lambda: stream.row_count() > 3400)
        geosluice("check", stream.config, "--repair")
    finally:
        done.set()
        sender.join()
    worker.wait_until(lambda: stream.row_count() >= sent[0])
    worker.stop()
    stream.assert_holds(range(sent[0]))


def test_what_kafka_has_dropped_is_named_and_can_be_given_up(geosluice, stream, fill, load_table):
    fill(range(1200))
    cut = [TopicPartition(stream.topic, 0, 30)]
    for deletion in stream.kafka.admin.delete_records(cut).values():
        deletion.result(30)
    first_hour = data_files(load_table(stream.location))[0]
    serials = pq.read_table(first_hour)["serial"].to_pylist()
    gone = {n for n in serials if n % 4 == 0 and n < 120}
    damage(first_hour, "missing")

    (refusal,) = findings(geosluice("check", stream.config, "--repair", status=1), "cannot restore")
    assert f"{len(serials)} rows are lost, and {len(gone)} of them" in refusal
    assert first_hour in data_files(load_table(stream.location))

    assert findings(geosluice("check", stream.config, "--repair", "--accept-loss"), "dropped")
    stream.assert_holds(set(range(1200)) - gone)


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_deleted_rows_stay_deleted(table, spark, mode):
    table.add()
    name = spark_name(spark, table.location)
    spark.sql(f"alter table {name} set tblproperties ('write.delete.mode' = '{mode}')")
    spark.sql(f"delete from {name} where serial between 100 and 120")
    before = table.rows()
    first, second, _ = table.files()

    damage(first, "value")
    table("check", "--repair")
    assert table.rows() == before

    damage(second, "missing")
    assert "deleted" in findings(table("check", "--repair", status=1), "cannot restore")[0]
    table("check", "--repair", "--accept-loss")
    assert_each_once(table.rows(), [n for n in before["serial"].to_pylist() if n * 7 % HOURS != 1])


def test_input_files_are_read_again_only_if_unchanged(table):
    table.add(commits=3)
    table("maintain")
    before = table.rows()
    damage(table.files()[0], "missing")
    table("check", "--repair")
    assert table.rows() == before

    changed = table.folder / "in-0000300.csv"
    changed.write_text(changed.read_text().replace("-80.", "-90."))
    damage(table.files()[1], "value")
    result = table("check", "--repair", status=1)
    assert "300 rows are lost, and 100 of them" in result.stdout
    assert changed.name in result.stderr


def test_a_copy_of_an_input_file_does_not_confuse_the_repair(table):
    table.add(commits=2)
    shutil.copy(table.folder / "in-0000000.csv", table.folder / "in-0000001.csv")
    table("run")
    table("maintain")
    damage(table.files()[0], "missing")
    table("check", "--repair")
    assert_each_once(table.rows(), range(table.count))


def rotate_log(table, generations):
    """Each generation of log.csv is read under that name, from offset 0, in the same hour."""
    table.settings["source"] = {"files": ["log*.csv"]}
    log = table.folder / "log.csv"
    for number, rows in enumerate(generations):
        if log.exists():
            log.rename(table.folder / f"log.{number}.csv")
        serials = range(table.count, table.count + rows)
        # The generations' times interleave, so that bounds do not tell them apart.
        times = (START_MS + 10 * i + number for i in range(rows))
        write_csv(log, (event(n, ts=ts, rsrp=n / 7) for n, ts in zip(serials, times, strict=True)))
        table.count += rows
        table("run")


@pytest.mark.parametrize("how", ["value", "missing"])
def test_a_rotated_log_is_told_from_its_predecessor(table, how):
    rotate_log(table, [100, 50])
    before = table.rows()
    damage(table.files()[1], how)
    table("check", "--repair")
    assert table.rows() == before


def test_a_rebuild_keeps_the_rows_of_a_rotated_log(table):
    rotate_log(table, [100, 50])
    table("maintain")
    before = table.rows()
    damage(table.load().current_snapshot().manifest_list, "missing")
    table("check", "--repair")
    assert table.rows() == before


def test_accepting_a_loss_drops_no_readable_file(table):
    rotate_log(table, [100, 50, 20])
    files = table.files()
    damage(table.load().current_snapshot().manifest_list, "missing")
    damage(files[1], "missing")
    assert findings(table("check", "--repair", "--accept-loss"), "dropped")
    assert_each_once(table.rows(), [*range(100), *range(150, 170)])


def test_a_rebuild_leaves_out_a_file_that_was_never_committed(table):
    table.add()
    committed, kept = table.files(), table.folder / "kept"
    shutil.copytree(table.location / "metadata", kept)
    with (table.folder / "in-0000000.csv").open("a") as grown:
        grown.write(",".join(map(str, scattered([300])[0].values())) + "\n")
    table("run")
    shutil.rmtree(table.location / "metadata")
    kept.rename(table.location / "metadata")

    damage(table.load().current_snapshot().manifest_list, "missing")
    table("check", "--repair")
    assert table.files() == committed


def test_whole_row_groups_need_no_source(table):
    table.count = 300_000
    write_csv(
        table.folder / "in-all.csv", (event(n, ts=START_MS, rsrp=n / 7) for n in range(table.count))
    )
    table("run")
    table("maintain")
    (path,) = table.files()
    lost = pq.ParquetFile(path).read_row_group(0)["serial"].to_pylist()
    damage(path, "value")
    (table.folder / "in-all.csv").unlink()

    table("check", "--repair", "--accept-loss")
    assert 0 < len(lost) < table.count
    assert_each_once(table.rows(), set(range(table.count)) - set(lost))


# ---- Manifests, rollups and rejects ----


def flip_in_header(contents):
    """Nothing but the checksum notices this."""
    return flip(contents, contents.index(b"serial"))


def header_only(contents):
    marker = contents[-16:]
    return contents[: contents.index(marker) + len(marker)]


@pytest.mark.parametrize(
    ("part", "how"), [("list", header_only), ("manifest", None), ("manifest", flip_in_header)]
)
def test_manifests_are_rebuilt_from_the_data_files(table, read_table, part, how):
    table.settings["rollups"] = ROLLUP
    table.add(commits=2)
    table("maintain")  # which leaves the replaced files in the folder
    table.add()
    before, files = table.rows(), table.files()
    snapshot = table.load().current_snapshot()
    manifests = [m.manifest_path for m in snapshot.manifests(table.load().io)]
    name = damage(snapshot.manifest_list if part == "list" else manifests[0], how)

    assert name in table("check", status=1).stdout
    table("check", "--repair")
    assert table.rows() == before and sorted(table.files()) == sorted(files)
    assert table.load().current_snapshot().summary["total-records"] == "900"

    table.add()
    table("maintain", "--reclaim-now")
    table("check")
    assert_each_once(table.rows(), range(table.count))
    total = table("query", "select sum(samples) as n from hourly", "--format", "csv").stdout
    assert total.split() == ["n", str(table.count)]


def test_damaged_history_is_forgotten(table):
    table.add(commits=2)
    name = damage(table.load().snapshots()[0].manifest_list, "truncated")
    assert name in table("check", status=1).stdout
    table("check", "--repair")
    assert len(table.load().snapshots()) == 1
    assert_each_once(table.rows(), range(table.count))


def test_a_rollup_is_computed_again(table, load_table, read_table):
    table.settings["rollups"] = ROLLUP
    table.add()
    location = table.location / "_geosluice/rollups/hourly"
    order = [("event_time", "ascending"), ("zone_id", "ascending")]
    before = read_table(location).sort_by(order)
    first, second, _ = data_files(load_table(location))
    damage(first, "missing")
    damage(second, flip_in("zone_id"))

    assert len(findings(table("check", status=1), "damaged")) == 2
    table("check", "--repair")
    assert read_table(location).sort_by(order) == before


def test_damaged_rejects_are_named(table):
    write_csv(table.folder / "in-bad.csv", [event(0), event(1, lat=95)])
    table("run")
    (path,) = (table.location / "_geosluice/rejects").iterdir()
    damage(path, flip_in("reason"))

    assert path.name in table("rejects", status=1).stderr
    assert path.name in findings(table("check", "--repair", status=1), "cannot restore")[0]
    table("check", "--repair", "--accept-loss")
    table("check")
