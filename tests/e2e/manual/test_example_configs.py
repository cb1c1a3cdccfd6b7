"""The pipelines in configs/examples are valid, given the files and variables that they ask for."""

import re
import shutil
import socket

import pytest
from support.checkout import ROOT
from support.program import Geosluice

EXAMPLES = sorted((ROOT / "configs/examples").glob("*.yaml"))
AREAS = """{"type": "FeatureCollection", "features": [{"type": "Feature",
    "properties": {"code": "C", "name": "Cork"},
    "geometry": {"type": "Polygon", "coordinates": [[[-9, 51], [-8, 51], [-8, 53], [-9, 51]]]}}]}"""
LOG = """Timestamp,Longitude,Latitude,RSRP
2019-07-14 10:16:30,-8.4,51.8,-100
2019-07-14 10:16:31,-8.4,51.8,2147483647
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the examples, and the files that their comments ask for."""
    folder = tmp_path_factory.mktemp("examples")
    country = ["--reference", ".", "--districts", 200]
    Geosluice(folder, folder)("generate", *country, "--rows", 10, "-o", "events.parquet")
    (folder / "areas.geojson").write_text(AREAS)
    (folder / "logs").mkdir()
    (folder / "logs/drive.csv").write_text(LOG)
    for example in EXAMPLES:
        shutil.copy(example, folder)
    return folder


@pytest.fixture
def variables(folder):
    """Every server's address is a port of ours that refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        secrets = (
            "GEOSLUICE_HASH_KEY",
            "METRICS_TOKEN",
            "ANALYST_TOKEN",
            "CITY_TOKEN",
            "ADMIN_TOKEN",
        )
        yield {name: f"the-secret-in-{name}" for name in secrets} | {
            "KAFKA_BROKERS": address,
            "KAFKA_SASL_BROKERS": address,
            "REGISTRY_URL": f"http://{address}",
            "HDFS_URL": f"hdfs://{address}",
            "WEBHDFS_URL": f"http://{address}",
            "METASTORE_URI": f"thrift://{address}",
            "KEYTAB": str(folder / "service.keytab"),
            "CA_FILE": str(folder / "ca.pem"),
        }


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_is_valid_with_the_variables_that_it_explains(geosluice, folder, variables, example):
    opening_comment = example.read_text().partition("\n\n")[0]
    explained = {name: variables[name] for name in variables if name in opening_comment}
    assert set(re.findall(r"\$\{(\w+)\}", example.read_text())) == set(explained)
    result = geosluice("validate", folder / example.name, env=explained)
    assert result.stdout.endswith(f"{folder / example.name} is valid\n")
    assert result.stderr == ""


def test_the_csv_example_runs(geosluice, folder):
    config = folder / "csv-to-local-table.yaml"
    geosluice("run", config)
    sql = "select area_name, min(event_time), avg(RSRP), count(*) from events group by all"
    result = geosluice("query", config, sql, "--format", "csv").stdout
    assert result.splitlines()[1:] == ["Cork,2019-07-14T09:16:30Z,-100,2"]
