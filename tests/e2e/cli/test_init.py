"""`init` writes a config that runs."""

import json
import re

import pytest
from support.events import as_avro, as_json, assert_each_once, event, schema, write_csv, write_zones
from support.registry import Registry

LAYER = ("--layer", "zone=zones.geojson:code")


@pytest.fixture(autouse=True)
def zones(tmp_path):
    write_zones(tmp_path)


@pytest.mark.parametrize("config", ["p.yaml", "elsewhere/p.yaml"])
def test_from_a_file(geosluice, tmp_path, read_table, config):
    (tmp_path / "elsewhere").mkdir()
    write_csv(tmp_path / "a.csv", map(event, range(10)))
    geosluice("init", "a.csv", *LAYER, "-o", config)
    assert (
        "2025-06-15T15:00:00Z at longitude 10.1, latitude 50.1" in (tmp_path / config).read_text()
    )
    geosluice("run", config)
    assert_each_once(read_table((tmp_path / config).parent / "warehouse/events"), range(10))
    assert "exists already" in geosluice("init", "a.csv", "-o", config, status=2).stderr


@pytest.mark.parametrize("avro", [False, True])
def test_from_a_topic(geosluice, kafka, tmp_path, read_table, avro):
    topic, events = kafka.create_topic(partitions=3), map(event, range(10))
    kafka.produce(topic, as_avro(schema(), events) if avro else as_json(events), partition=2)
    (tmp_path / "e.avsc").write_text(json.dumps(schema()))
    source = ["--brokers", kafka.brokers, "--topic", topic] + ["--schema", "e.avsc"] * avro
    (tmp_path / "p.yaml").write_text(geosluice("init", *source, *LAYER).stdout)
    geosluice("run", "p.yaml", "--until-end")
    assert_each_once(read_table(tmp_path / "warehouse/events"), range(10))


def test_the_registrys_password_stays_out(geosluice, kafka, tmp_path, read_table):
    topic = kafka.create_topic()
    with Registry(credentials="ann:opensesame") as registry:
        schema_id = registry.register("v", schema())
        kafka.produce(topic, [registry.encode(schema_id, event(n)) for n in range(10)])
        source = ["--brokers", kafka.brokers, "--topic", topic, "--registry", registry.url]
        geosluice("init", *source, *LAYER, "-o", "p.yaml")
        assert "opensesame" not in (tmp_path / "p.yaml").read_text()
        geosluice("run", "p.yaml", "--until-end", env={"REGISTRY_URL": registry.url})
    assert_each_once(read_table(tmp_path / "warehouse/events"), range(10))


@pytest.mark.parametrize("login", ["", "ann:opensesame@"])
def test_from_a_folder_on_hdfs(geosluice, hdfs, tmp_path, read_table, login):
    folder = hdfs.new_location("logs")
    for day in range(2):
        part = write_csv(tmp_path / "a.csv", map(event, range(5 * day, 5 * day + 5)))
        hdfs.write(f"{folder}/dt={day}/part.csv", part.read_bytes())
    url = hdfs.webhdfs[0].replace("//", f"//{login}")
    geosluice("init", folder, "--webhdfs", url, *LAYER, "-o", "p.yaml")
    assert "opensesame" not in (tmp_path / "p.yaml").read_text()
    geosluice("run", "p.yaml", env={"WEBHDFS_URL_1": url} if login else {})
    assert_each_once(read_table(tmp_path / "warehouse/events"), range(10))
    assert "no file matches" in geosluice("init", f"{folder}/x*", "--webhdfs", url, status=1).stderr


def test_names_stay_text(geosluice, tmp_path, read_table):
    names = ['x"\\ ${HOME}', "y\nthreads: 0", "a\u2028threads: 0", "b\x85threads: 0"]
    record = {"ts": "2025-01-01T00:00:00Z"} | dict.fromkeys(names, 7)
    (tmp_path / "${A} [1].jsonl").write_text(json.dumps(record))
    position = ("--longitude", names[0], "--latitude", names[1])
    geosluice("init", "${A} [1].jsonl", *position, "-o", "p.yaml")
    geosluice("run", "p.yaml")
    assert read_table(tmp_path / "warehouse/events")["latitude"].to_pylist() == [7]


def test_its_rollups_run_whatever_the_layers_and_kpis_are_named(geosluice, tmp_path):
    kpis = dict.fromkeys(["rsrp_power", "RSRP", "sinr", "sinr_power", "rsrq ${HOME}"], -90)
    write_csv(tmp_path / "a.csv", [{"ts": "2025-01-01T00:00:00Z", "lon": 10.5, "lat": 50.5} | kpis])
    names = ["Zone", "by_zone", "map_far", "post-code", "post_code"]
    layers = [f"--layer={name}=zones.geojson:code" for name in names]
    geosluice("init", "a.csv", *layers, "-o", "p.yaml")
    geosluice("run", "p.yaml")
    sql = 'select "post-code_id" as code, sinr_count from by_post_code'
    rows = json.loads(geosluice("query", "p.yaml", sql, "--format", "json").stdout)
    assert rows == [{"code": "west", "sinr_count": 1}]


def test_a_sample_with_no_event_says_why(geosluice, tmp_path):
    write_csv(tmp_path / "a.csv", [event(0, lat=95)])
    assert '"95"' in geosluice("init", "a.csv", "-o", "p.yaml", status=1).stderr
    assert not (tmp_path / "p.yaml").exists()


def test_init_and_validate_say_what_a_run_stores(geosluice, tmp_path, read_table):
    (tmp_path / "logs/day").mkdir(parents=True)
    common = {"ci": 3, "site_id": 8, "code": "1", "count": 65535}
    write_csv(
        tmp_path / "logs/a.csv",
        [event(0, rsrp=2**31 - 1, **common), event(1, rsrp=-95, **common | {"count": 60000})],
    )
    write_csv(tmp_path / "logs/day/b.csv", [event(2, rsrp=-90, **common | {"code": "007"})])
    write_csv(tmp_path / "c.csv", [{"eci": 3, "lng": 10, "lat": 50, "bearing": 90}])
    zones = json.loads((tmp_path / "zones.geojson").read_text())
    for feature in zones["features"]:
        feature["properties"] |= {"filename": "z.shp", "NAME_EN": "Somewhere"}
    (tmp_path / "zones.geojson").write_text(json.dumps(zones))

    geosluice("init", "logs", *LAYER, "--cells", "c.csv", "--cell", "ci", "-o", "p.yaml")
    config = (tmp_path / "p.yaml").read_text()
    assert 'time_format: "ms"' in config
    geosluice("run", "p.yaml")
    rows = read_table(tmp_path / "warehouse/events")
    assert_each_once(rows, range(3))
    assert rows["zone_name"].to_pylist() == ["Somewhere"] * 3
    assert [str(rows[name].type) for name in ("rsrp", "site_id")] == ["double", "int64"]
    assert "007" in rows["code"].to_pylist()

    for said in (config, geosluice("validate", "p.yaml").stdout):
        entries = set(re.findall(r'^#? +(\w+) +"(\w+)"', said, re.MULTILINE))
        assert entries >= {("time", "ts"), ("longitude", "lon"), ("cell", "ci")}
        assert entries >= {("double", "rsrp"), ("long", "site_id"), ("string", "code")}
        assert entries >= {("id", "code"), ("name", "NAME_EN")}
        assert entries >= {("key", "eci"), ("longitude", "lng"), ("azimuth", "bearing")}
        assert re.findall(r'"(\w+)"; if (\d+) means no value', said) == [("rsrp", "2147483647")]
