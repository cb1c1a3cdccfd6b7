"""`history.expire.max-snapshot-age-ms` holds in commits, in upkeep and in orphan cleanup."""

import json
from pathlib import Path

import pytest
from support.events import HOUR_MS, assert_each_once, event
from support.history import FileTable

MAX_AGE = "history.expire.max-snapshot-age-ms"
MIN_COUNT = "history.expire.min-snapshots-to-keep"
WEEK_MS = 7 * 24 * HOUR_MS


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    table.add([event(0)])
    return table


def edit_metadata(table, change):
    path = Path(table.load().metadata_location.removeprefix("file://"))
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))


def set_properties(table, properties):
    edit_metadata(table, lambda metadata: metadata["properties"].update(properties))


def commit_and_reclaim(table, serials):
    for serial in serials:
        table.add([event(serial)])
    table("maintain", "--reclaim-now")


def assert_travels_to(loaded, snapshot, serials):
    found = loaded.snapshot_as_of_timestamp(snapshot.timestamp_ms)
    assert_each_once(loaded.scan(snapshot_id=found.snapshot_id).to_arrow(), serials)


@pytest.mark.parametrize("holder", ["table", "branch"])
def test_a_snapshot_stays_until_it_is_past_the_age(table, holder):
    set_properties(table, {MIN_COUNT: "2"} | ({MAX_AGE: str(WEEK_MS)} if holder == "table" else {}))
    if holder == "branch":
        edit_metadata(table, lambda m: m["refs"]["main"].update({"max-snapshot-age-ms": WEEK_MS}))
    first = table.load().current_snapshot()
    commit_and_reclaim(table, range(1, 5))
    assert len(table.files()) == 1
    assert_travels_to(table.load(), first, [0])

    def age_the_first_two(metadata):
        for entry in metadata["snapshots"][:2] + metadata["snapshot-log"][:2]:
            entry["timestamp-ms"] -= WEEK_MS

    edit_metadata(table, age_the_first_two)
    third = table.load().snapshots()[2]
    table.add([event(5)])
    assert table.load().snapshots()[0] == third
    assert_travels_to(table.load(), third, range(3))


def test_an_age_that_is_no_number_keeps_everything_and_is_reported(table):
    set_properties(table, {MIN_COUNT: "1", MAX_AGE: "7d"})
    table.add([event(1)])
    assert f'{MAX_AGE} is "7d"' in table("maintain", "--reclaim-now", status=1).stderr
    assert len(table.load().snapshots()) == 3


def test_the_age_that_another_engine_sets_in_a_metastore_holds(
    geosluice, tmp_path, write_config, load_table, metastore
):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    table.settings["table"] |= metastore.new_table()
    name = table.settings["table"]["name"]
    table.add([event(0)])
    first = metastore.load(name).current_snapshot()
    with metastore.load(name).transaction() as change:
        change.set_properties({MIN_COUNT: "1", MAX_AGE: str(WEEK_MS)})
    commit_and_reclaim(table, [1, 2])
    assert_travels_to(metastore.load(name), first, [0])
