"""docker-compose.yml, as far as it can be checked without a container engine."""

import json
import shutil
import subprocess

import pytest
from support.checkout import ROOT


@pytest.fixture(scope="module")
def containers():
    script = """
        source scripts/lib/deps.sh
        need_conda compose docker-compose=5
        "$(find "$deps/compose/" -name docker-compose -type f)" --profile "*" config --format json
    """
    return json.loads(subprocess.check_output(["bash", "-ec", script], cwd=ROOT))["services"]


def test_ports_are_published_on_loopback_only(containers):
    ports = [port for container in containers.values() for port in container.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_opensearch_starts_only_when_asked_for(containers):
    optional = {name: each["profiles"] for name, each in containers.items() if "profiles" in each}
    assert optional == {"opensearch": ["opensearch"]}


def test_the_commands_and_the_config_work_together(containers, geosluice, kafka, hdfs, read_table):
    settings, location = containers["geosluice"]["environment"], hdfs.new_location()
    here = {
        settings["KAFKA_BROKERS"]: kafka.brokers,
        settings["KAFKA_TOPIC"]: kafka.create_topic(),
        settings["WEBHDFS_URL"]: hdfs.webhdfs[0],
        settings["TABLE_LOCATION"]: location,
        settings["HADOOP_USER_NAME"]: "",
    }

    def run(container, *more):
        command = [here.get(word, word) for word in containers[container]["command"]]
        geosluice(*command, *more, env={name: here[value] for name, value in settings.items()})

    shutil.copy(ROOT / "configs" / "compose.yaml", geosluice.folder / "pipeline.yaml")
    run("reference", "--districts", 200)
    run("feed", "--rows", 1000)
    run("geosluice", "--until-end")
    rows = read_table(location)
    assert (rows.num_rows, rows["district_id"].null_count) == (1000, 0)
