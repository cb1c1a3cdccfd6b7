"""A table keeps the settings that give its rows their meaning, and refuses other configs."""

import pytest
from support.events import event, write_csv, write_zones


@pytest.fixture
def settings(geosluice, tmp_path, write_config):
    """Those of a table with ten rows, whose input has ten more."""
    (tmp_path / "in").mkdir()
    write_csv(tmp_path / "in" / "1.csv", map(event, range(10)))
    settings = {
        "source": {"files": ["in"]},
        "fields": {"valid": {"serial": [0, 100]}},
        "layers": write_zones(tmp_path),
        "grids": ["h3:7"],
        "rollups": {"zones": {"by": ["serial"]}},
        "table": {"location": "events"},
    }
    geosluice("run", write_config(settings))
    write_csv(tmp_path / "in" / "2.csv", map(event, range(10, 20)))
    return settings


VALID = {"valid": {"serial": [0, 100]}}
CHANGES = {
    "layers.zone.id is missing": {"layers": {}},
    "fields.longitude is lat, and was the default": {
        "fields": VALID | {"longitude": "lat", "latitude": "lon"}
    },
    "fields.time_zone is Europe/Dublin, and was UTC": {
        "fields": VALID | {"time_zone": "Europe/Dublin"}
    },
    "fields.valid.serial is [0, 5], and was [0, 100]": {"fields": {"valid": {"serial": [0, 5]}}},
    "h3:7 in grids is missing": {"grids": ["h3:8"]},
    "rollups.zones is missing": {"rollups": {}},
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_change_must_be_confirmed(
    geosluice, settings, write_config, read_table, tmp_path, message
):
    changed = write_config(settings | CHANGES[message], "changed.yaml")
    for command in (["run"], ["validate", "--connect"]):
        said = geosluice(*command, changed, status=78).stderr
        assert message in said and "--confirm-changes" in said
    assert read_table(tmp_path / "events").num_rows == 10

    geosluice("run", changed, "--confirm-changes")
    geosluice("run", changed)
    assert read_table(tmp_path / "events").num_rows == 20


def test_retention_needs_the_rollups(geosluice, settings, write_config, read_table, tmp_path):
    other = write_config(settings | {"rollups": {}, "upkeep": {"retention": "1d"}}, "other.yaml")
    assert "rollups.zones is missing" in geosluice("maintain", other, status=78).stderr
    assert read_table(tmp_path / "events").num_rows == 10


def test_a_replay_needs_the_layers(geosluice, settings, write_config):
    other = write_config(settings | {"layers": {}}, "other.yaml")
    period = ["--from", "2025-01-01", "--to", "2026-01-01"]
    assert "layers.zone.id is missing" in geosluice("replay", other, *period, status=78).stderr


def test_readers_need_no_more_than_the_table(geosluice, settings, write_config):
    bare = write_config({"source": settings["source"], "table": settings["table"]}, "bare.yaml")
    assert "10" in geosluice("query", bare, "select count(*) from events").stdout
    geosluice("status", bare)


def test_adding_is_easy(geosluice, settings, write_config, read_table, tmp_path):
    before = write_config(settings, "before.yaml")
    settings["layers"]["area"] = settings["layers"]["zone"]
    settings["grids"].append("geohash:5")
    settings["rollups"]["areas"] = {"by": ["area_id"]}
    settings["fields"] |= {"missing": ["none"], "time_zone": "UTC"}
    geosluice("run", write_config(settings))
    assert read_table(tmp_path / "events")["area_id"].null_count == 10
    assert "layers.area.id is missing" in geosluice("run", before, status=78).stderr


def test_a_running_worker_stops_rather_than_write_rows_without_a_new_layer(
    geosluice, stream, write_config
):
    stream.send(range(10))
    old = geosluice.start("run", write_config(stream.settings, "old.yaml"))
    old.wait_until(lambda: stream.row_count() == 10)
    stream.settings["layers"]["area"] = stream.settings["layers"]["zone"]
    geosluice("run", stream.config, "--until-end")
    stream.send(range(10, 20))
    old.wait(status=1, timeout_s=30)
    assert "must be restarted with that config" in old.stderr
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(20))
    assert stream.rows()["area_id"].null_count == 10


def test_a_config_that_cannot_read_its_input_binds_no_other(geosluice, settings, write_config):
    mistaken = write_config(settings | {"fields": VALID | {"cell": "typo"}}, "mistaken.yaml")
    assert "typo" in geosluice("run", mistaken, status=78).stderr
    geosluice("run", write_config(settings))


def test_the_case_of_a_time_pattern_matters(geosluice, tmp_path, write_config):
    (tmp_path / "a.csv").write_text("time,lon,lat\n2025-06-15 11:10,10,50\n")
    settings = {"source": {"files": ["a.csv"]}, "table": {"location": "events"}}
    geosluice("run", write_config(settings | {"fields": {"time_format": "%Y-%m-%d %H:%M"}}))
    changed = write_config(settings | {"fields": {"time_format": "%y-%m-%d %H:%M"}})
    assert "fields.time_format is %y" in geosluice("run", changed, status=78).stderr
