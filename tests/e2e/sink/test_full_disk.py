"""Upkeep frees space where there is none, and never waits for it."""

import errno
import json
import shutil
import subprocess
import uuid

import pytest
from support.events import HOUR_MS, START_MS, assert_each_once, event
from support.history import FileTable


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    mounting = subprocess.run(command, capture_output=True, text=True)
    if mounting.returncode != 0:
        pytest.skip(f"cannot mount a tmpfs: {mounting.stderr}")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    (disk / "ballast").unlink(missing_ok=True)
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    if not leaving:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            (disk / "ballast").open("ab", buffering=0).write(b"x")


def add_files(table, count, rows=2000, hours=1):
    """That many commits, each with a file in each hour. Returns their serials."""
    serials = range(count * rows)
    for first in range(count):
        table.add(
            event(n, ts=START_MS + n // count % hours * HOUR_MS, noise=uuid.uuid4().hex)
            for n in serials[first::count]
        )
    return serials


def reclaim(table, **options):
    return table("maintain", "--reclaim-now", timeout=30, **options)


def assert_no_file_is_unused(table, root):
    assert len(list(root.glob("data/*/*"))) == len(table.files())


def test_a_disk_with_no_free_byte_is_freed_and_then_compacted(table, small_disk):
    table.settings["table"]["location"] = str(small_disk / "events")
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}
    serials = add_files(table, 4)
    # Each replay leaves a copy of the rows behind, in a snapshot that is no longer current.
    for _ in range(2):
        table("replay", "--from", "2025-01-01", "--to", "2026-01-01")
    table.add(event(n, noise=uuid.uuid4().hex) for n in range(8000, 16000))
    fill(small_disk)

    assert "skipped" not in reclaim(table).stdout
    assert len(table.files()) == 1
    assert_no_file_is_unused(table, small_disk / "events")
    assert_each_once(table.rows(), range(2 * len(serials)))


def test_a_merge_with_no_room_is_skipped_and_leaves_nothing(table, small_disk):
    table.settings["table"]["location"] = str(small_disk / "events")
    table.settings["upkeep"]["file_size"] = "256KB"
    table.settings["table"]["batch_size"] = "512KB"
    serials = add_files(table, 8, rows=4000)
    fill(small_disk, leaving=500_000)

    result = reclaim(table)
    assert "skipped        8 files" in result.stdout
    assert "No space left" in result.stderr
    assert shutil.disk_usage(small_disk).free >= 500_000
    assert_each_once(table.rows(), serials)


def test_room_for_one_hour_is_enough_to_compact_them_all(table, small_disk):
    table.settings["table"]["location"] = str(small_disk / "events")
    serials = add_files(table, 3, rows=12_000, hours=4)
    fill(small_disk, leaving=sum(file.file_size_in_bytes for file in table.files()) // 3)

    assert "skipped" not in reclaim(table).stdout
    assert len(table.files()) == 4
    assert_each_once(table.rows(), serials)


def test_a_full_tmpdir_holds_up_only_the_merge(table, small_disk):
    table.settings["table"]["batch_size"] = "512KB"
    serials = add_files(table, 4, rows=4000)
    fill(small_disk)

    result = reclaim(table, env={"TMPDIR": str(small_disk)})
    assert "skipped" in result.stdout
    assert "TMPDIR" in result.stderr
    assert len(table.load().snapshots()) == 1
    assert_each_once(table.rows(), serials)


def test_a_quota_that_has_stopped_the_workers_leaves_room_for_upkeep(table, hdfs):
    table.settings["table"] = hdfs.new_table()
    location = table.settings["table"]["location"]
    serials = add_files(table, 3)

    def used():
        summary = json.loads(hdfs.call("GET", location, "GETCONTENTSUMMARY"))
        return summary["ContentSummary"]["spaceConsumed"]

    def set_quota(size):
        hdfs.call("PUT", location, "SETQUOTA", storagespacequota=size)

    before = used()
    set_quota(before)
    assert "raise the quota" in reclaim(table, status=1).stderr

    # HDFS takes a file only if a whole block would fit, so this is how a quota runs out.
    set_quota(before + (4 << 20))
    with pytest.raises(OSError, match="Quota"):
        hdfs.write(f"{location}/one-more", b"x")
    reclaim(table)
    assert used() < before
    assert len(table.files()) == len(table.load().snapshots()) == 1
    assert_each_once(table.rows(), serials)
