"""No table is made in a folder that holds another's data, as after a partial restore."""

import shutil

import pytest
from support.events import assert_each_once, event, write_csv
from support.history import FileTable
from support.proxy import relay

REFUSAL = "metadata is missing"


@pytest.fixture
def table(geosluice, tmp_path, write_config, load_table):
    return FileTable(geosluice, tmp_path, write_config, load_table)


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("lost", [["."], ["_geosluice/rollups/zones"], [".", "data"]])
def test_data_without_metadata_stops_the_run_until_it_is_restored(table, tmp_path, lost):
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}
    table.add(map(event, range(10)))
    root = tmp_path / "events"
    shutil.copytree(root, tmp_path / "backup")
    for folder in lost:
        shutil.rmtree(root / folder if folder == "data" else root / folder / "metadata")
    left = files_in(root)

    assert REFUSAL in table("run", status=78).stderr
    assert files_in(root) == left
    table("maintain", "--reclaim-now", status=None)
    assert {path for path in left if path.suffix == ".parquet"} <= files_in(root)

    shutil.copytree(tmp_path / "backup", root, dirs_exist_ok=True)
    table.add([event(10)])
    assert_each_once(table.rows(), range(11))


def test_empty_folders_are_no_data(table, tmp_path):
    (tmp_path / "events/data/event_time_hour=2025-01-01-00").mkdir(parents=True)
    table.add([event(0)])
    assert_each_once(table.rows(), [0])


def test_on_hdfs_too(table, hdfs):
    table.settings["table"] = hdfs.new_table()
    table.add([event(0)])
    hdfs.remove(table.settings["table"]["location"] + "/metadata")
    assert REFUSAL in table("run", status=78).stderr


def test_a_named_table_that_has_lost_its_metadata_is_not_made_anew(table, tmp_path, metastore):
    table.settings["table"] |= metastore.new_table()
    table.add([event(0)])
    shutil.rmtree(tmp_path / "events/metadata")
    left = files_in(tmp_path / "events")
    table.settings["table"] |= metastore.new_table()
    assert REFUSAL in table("run", status=78).stderr
    assert files_in(tmp_path / "events") == left


def test_the_catalog_is_not_made_anew_either(geosluice, write_config, tmp_path):
    config = write_config({"catalog": {"location": "catalog"}})
    item = {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": "scene",
        "collection": "scenes",
        "geometry": {"type": "Point", "coordinates": [10, 50]},
        "properties": {"datetime": "2020-01-01T00:00:00Z"},
    }
    add = ("catalog", "add", config, write_config(item, "item.json"))
    geosluice(*add)
    shutil.rmtree(tmp_path / "catalog/metadata")
    assert REFUSAL in geosluice(*add, status=78).stderr


def test_a_worker_that_is_late_to_make_the_table_joins_it(
    table, hdfs, proxy, geosluice, write_config
):
    """It finds no table, and by the time that it looks for data another worker has committed."""
    table.settings["table"] = hdfs.new_table()
    write_csv(table.folder / "0.csv", [event(0)])
    first = write_config(table.settings, "first.yaml")

    def let_the_other_commit(exchange):
        geosluice("run", first)
        relay(exchange)

    table.settings["table"]["webhdfs"] = [proxy.url]
    proxy.inject(let_the_other_commit, op="LISTSTATUS_BATCH", file="/events/data")
    log = table("run").stderr
    assert "made the table" not in log
    assert_each_once(table.rows(), [0])
