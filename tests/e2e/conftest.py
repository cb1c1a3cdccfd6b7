"""The fixtures of the end-to-end tests. docs/internals/services.md shows them in use."""

import json
import os

import pytest
from support import tables
from support.checkout import SHARED_DATA
from support.dashboard import browser, dashboard, ingested  # noqa: F401
from support.hdfs import Hdfs
from support.kafka import Kafka
from support.metastores import Metastore
from support.opensearch import OpenSearch
from support.program import Geosluice
from support.proxy import FaultProxy
from support.s3 import Store
from support.scenes import backend, make_catalog  # noqa: F401
from support.server import serve  # noqa: F401
from support.services import Services
from support.stream import Stream

# A parallel run hands out these groups first, longest first, so that it does not end with one
# process at work and the others idle. scripts/test prints the longest tests.
LONG_GROUPS = """test_faults opensearch spark test_exactly_once test_metastore test_secured
    test_topic_changes test_check test_lost_exchange test_dashboard_pipeline test_dashboard_catalog
    test_dashboard test_dashboard_planner test_dashboard_controls test_push_topic_gaps test_package
    test_pushes test_cluster test_operations test_outages test_upgrade test_races
    test_metastore_errors test_tutorial test_broker_restart test_upkeep test_serve test_replay
    test_large_rows test_real_logs test_rollups test_run_files""".split()  # noqa: SIM905


def group_of(item):
    """The tests of OpenSearch take turns, since one of them adds a node and kills it."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "opensearch" in item.fixturenames or parameters.get("backend") == "opensearch":
        return "opensearch"
    # Both files start and stop the one HttpFS of the shared cluster.
    if item.path.stem == "test_hdfs_permissions" and "spark" not in item.fixturenames:
        return "test_hdfs"
    return "spark" if "spark" in item.fixturenames else item.path.stem


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In a parallel run, Spark starts once, and so does each file's own set of fixtures."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    if hasattr(config, "workerinput"):
        ranks = {group: rank for rank, group in enumerate(LONG_GROUPS)}
        items.sort(key=lambda item: ranks.get(group_of(item), len(ranks)))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the workers' index stores out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_aws_identity():
    """Keeps AWS's credential chain from this machine's keys and from its metadata services."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        yield


@pytest.fixture
def geosluice(tmp_path, tmp_path_factory):
    """`geosluice(*arguments)` runs it to its end, `geosluice.start(...)` in the background."""
    program = Geosluice(tmp_path, tmp_path_factory.mktemp("output"))
    yield program
    program.kill_all()


@pytest.fixture
def write_config(tmp_path):
    """Writes a dict as a config in the test's folder, and returns its path."""

    def write(settings, name="pipeline.yaml"):
        path = tmp_path / name
        # JSON is YAML.
        path.write_text(json.dumps(settings, indent=2, default=str, ensure_ascii=False))
        return path

    return write


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def services():
    return Services()


@pytest.fixture(scope="session")
def kafka(services):
    with services.running("kafka"):
        broker = Kafka(services["KAFKA_BROKERS"])
        yield broker
        broker.delete_created_topics()


@pytest.fixture(scope="session")
def hdfs(services):
    with services.running("hdfs"):
        cluster = Hdfs(services["HDFS_URL"], services["WEBHDFS_URL"])
        yield cluster
        cluster.remove(cluster.home)


@pytest.fixture(scope="session")
def metastores(services):
    """Both kinds, under the keys "hive" and "rest"."""
    with services.running("metastore", "rest"):
        yield {kind: Metastore(kind, services) for kind in Metastore.SERVICES}


@pytest.fixture(params=Metastore.SERVICES)
def metastore(request, metastores):
    return metastores[request.param]


@pytest.fixture(scope="session")
def opensearch_url(services):
    with services.running("opensearch"):
        yield services["OPENSEARCH_URL"]


@pytest.fixture
def opensearch(opensearch_url, geosluice):
    node = OpenSearch(opensearch_url)
    yield node
    geosluice.kill_all()  # a server would build its index again
    node.delete_indexes()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """MinIO, in a set of servers of its own."""
    with Services(tmp_path_factory.mktemp("services")).running("s3") as services:
        yield Store(services)


@pytest.fixture
def proxy(hdfs):
    with FaultProxy(hdfs.webhdfs[0]) as server:
        yield server


@pytest.fixture
def load_table(request):
    """Gives the PyIceberg table at a local or an hdfs:// location."""

    def load(location):
        on_hdfs = str(location).startswith("hdfs://")
        return tables.load_table(location, request.getfixturevalue("hdfs") if on_hdfs else None)

    return load


@pytest.fixture
def read_table(load_table):
    """Gives a table's rows, as PyIceberg reads them, in a pyarrow table."""
    return lambda location: load_table(location).scan().to_arrow()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Reads a local or an hdfs:// table with `spark.read.format("iceberg").load(location)`."""
    session = tables.start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture
def stream(kafka, tmp_path, write_config, load_table):
    """JSON events in a new topic of four partitions, bound for a local table."""
    return Stream(kafka, tmp_path, write_config, load_table, partitions=4)
