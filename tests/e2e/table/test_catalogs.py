"""Tables on S3 in the REST catalogs that people run: a real Nessie, and support/catalogs.py."""

import contextlib
import os
import uuid

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import PyArrowFileIO
from support.catalogs import Lakekeeper, Polaris
from support.events import assert_each_once, event, write_csv, write_zones
from support.s3 import serving
from support.server import Server

long = pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")
COUNTS = "select (select count(*) from events) a, (select sum(samples)::int from zones) b"


class Pipeline:
    """Files on the local disk, bound for a table in a new database of the catalog at `url`."""

    def __init__(self, geosluice, write_config, store, url):
        self._geosluice, self._write_config, self._store = geosluice, write_config, store
        self.catalog = load_catalog("lake", type="rest", uri=url)
        self.database = f"db_{uuid.uuid4().hex[:8]}"
        self.catalog.create_namespace(self.database)
        self.table = {"name": f"{self.database}.events", "metastore": url}
        self.env, self.added = {}, 0

    @property
    def config(self):
        settings = {
            "source": {"files": ["*.csv"]},
            "layers": write_zones(self._geosluice.folder),
            "table": self.table,
            "rollups": {"zones": {"by": ["zone_id"], "kpis": ["serial"]}},
        }
        return self._write_config(settings, f"{uuid.uuid4()}.yaml")

    def __call__(self, command, *arguments, **options):
        return self._geosluice(command, self.config, *arguments, env=self.env, **options)

    def add_input(self, **more):
        records = [event(serial, **more) for serial in range(self.added, self.added + 20)]
        write_csv(
            self._geosluice.folder / f"{self.added}.csv", [*records, event(-1, lat=99, **more)]
        )
        self.added += 20

    def load(self, suffix=""):
        """As PyIceberg sees it with the store's own keys."""
        table = self.catalog.load_table(self.table["name"] + suffix)
        table.io = PyArrowFileIO(self._store.iceberg_properties)
        return table

    def data_files(self):
        return self._store.list(f"{self.load().location()}/data", recursive=True)


@pytest.fixture(scope="module")
def servlet(store):
    with store.services.running("rest"):
        yield store.services["ICEBERG_REST_URL"]


@pytest.fixture
def behind(geosluice, write_config, store, servlet):
    """`behind(Polaris)` gives a Pipeline that has no keys of its own, and the stand-in."""
    with contextlib.ExitStack() as servers:

        def start(kind):
            stand_in, pipeline = kind(store), Pipeline(geosluice, write_config, store, servlet)
            url = servers.enter_context(serving(stand_in, servlet.removeprefix("http://")))
            pipeline.table["metastore"] = {"uri": url, "warehouse": "lake"} | kind.LOGIN
            # Were the catalog's endpoint lost, requests would otherwise leave this machine.
            pipeline.env = {"https_proxy": url, "HTTPS_PROXY": url}
            return pipeline, stand_in

        yield start


def check_a_tables_life(pipeline, serve):
    for columns in ({}, {}, {"band": 7}):
        pipeline.add_input(**columns)
        pipeline("validate", "--connect")
        pipeline("run")
    assert len(pipeline.load().scan().plan_files()) == 3
    pipeline("maintain", "--reclaim-now")
    assert len(pipeline.load().scan().plan_files()) == 1

    rows = pipeline.load().scan().to_arrow()
    assert_each_once(rows, range(60))
    assert rows["band"].to_pylist().count(7) == 20
    assert sum(pipeline.load("_zones").scan().to_arrow()["samples"].to_pylist()) == 60
    assert pipeline("query", COUNTS, "--format", "csv").stdout.split() == ["a,b", "60,60"]
    assert serve(pipeline.config, env=pipeline.env).query(COUNTS) == [{"a": 60, "b": 60}]
    assert len(pipeline("rejects", "--json").stdout.splitlines()) == 3
    pipeline("check")


def test_lakekeeper_takes_a_location_that_is_given(behind, serve, store):
    pipeline, lakekeeper = behind(Lakekeeper)
    location = pipeline.table["location"] = f"{lakekeeper.base}/events"
    check_a_tables_life(pipeline, serve)
    assert sorted(lakekeeper.locations.values()) == [location, f"{location}_zones"]
    assert len(pipeline.data_files()) == 1

    pipeline.table |= {"name": f"{pipeline.database}.other", "location": f"{location}/inside"}
    assert "already taken" in pipeline("run", status=1).stderr


def test_polaris_chooses_the_locations(behind, serve):
    pipeline, polaris = behind(Polaris)
    check_a_tables_life(pipeline, serve)
    assert len(pipeline.data_files()) == 1

    # It would give a new table the same folder, whose files that table's upkeep would delete.
    pipeline.catalog.drop_table(pipeline.table["name"])
    del polaris.locations[pipeline.database, "events"]
    assert "holds the files of one" in pipeline("run", status=78).stderr


def test_a_creation_that_failed_is_repeated_but_anothers_empty_table_is_respected(behind, store):
    pipeline, polaris = behind(Polaris)
    first = (
        f"{polaris.default_location(pipeline.database, 'events')}/metadata/00000-a.metadata.json"
    )
    pipeline.add_input()
    store.write(first, b'{"properties": {}}')
    assert "belongs to a metastore" in pipeline("run", status=78).stderr
    store.write(first, b'{"properties": {"geosluice.geoid-level": "26"}}')
    pipeline("run")
    assert_each_once(pipeline.load().scan().to_arrow(), range(20))


def test_racing_workers_and_an_early_server_agree_on_a_random_location(behind, geosluice):
    pipeline, lakekeeper = behind(Lakekeeper)
    pipeline.add_input()
    server = geosluice.start("serve", pipeline.config, "--listen", "127.0.0.1:0", env=pipeline.env)
    server.wait_until(lambda: "waiting for" in server.stderr)
    assert "no table" in pipeline("query", "from events", status=None).stderr
    assert pipeline("query", "select count(*) n from zone", "--format", "csv").stdout == "n\n2\n"
    config = pipeline.config
    for worker in [geosluice.start("run", config, env=pipeline.env) for _ in range(2)]:
        worker.wait()
    assert_each_once(pipeline.load().scan().to_arrow(), range(20))
    assert len(lakekeeper.store.list(lakekeeper.base)) == 2
    assert Server(server).query(COUNTS) == [{"a": 20, "b": 20}]


def test_vended_keys_that_the_store_refuses_are_renewed(behind):
    pipeline, polaris = behind(Polaris)
    vend, spoiled = polaris.vend, set()

    def vend_revoked_keys_first(location):
        answer = vend(location)
        if location not in spoiled:
            spoiled.add(location)
            answer["storage-credentials"][0]["config"]["s3.secret-access-key"] = "revoked"
        return answer

    pipeline.add_input()
    pipeline("run")
    polaris.vend = vend_revoked_keys_first
    assert pipeline("query", COUNTS, "--format", "csv").stdout.split() == ["a,b", "20,20"]
    assert len(spoiled) == 2


def test_a_catalog_that_cannot_vend_leaves_the_keys_to_the_environment(behind, store):
    pipeline, polaris = behind(Polaris)
    polaris.has_sts = False
    pipeline.add_input()
    assert "AWS_ACCESS_KEY_ID" in pipeline("run", status=1).stderr
    pipeline.env |= store.env
    pipeline("run")
    assert_each_once(pipeline.load().scan().to_arrow(), range(20))
    assert store.secret not in pipeline.load().metadata.model_dump_json()


def test_a_strangers_table_is_not_taken_for_a_rollup(behind):
    pipeline, polaris = behind(Polaris)
    name, location = f"{pipeline.table['name']}_zones", f"{polaris.base}/elsewhere"
    pipeline.catalog.properties |= polaris.store.iceberg_properties
    pipeline.catalog.create_table(name, pa.schema([("n", pa.int64())]), location)
    pipeline.add_input()
    assert "is not a rollup" in pipeline("run", status=78).stderr


def test_the_configs_keys_come_before_the_catalogs(behind, store):
    pipeline, polaris = behind(Polaris)
    pipeline.table["s3"] = store.settings | {"secret_key": "wrong"}
    pipeline.add_input()
    assert "SignatureDoesNotMatch" in pipeline("run", status=1).stderr
    pipeline.table["s3"] = store.settings
    pipeline("run")
    assert_each_once(pipeline.load().scan().to_arrow(), range(20))


@long
def test_nessie(geosluice, write_config, store, serve):
    with store.services.running("nessie"):
        pipeline = Pipeline(geosluice, write_config, store, store.services["NESSIE_URL"])
        pipeline.env = store.env
        pipeline.table["location"] = store.new_location()
        pipeline.add_input()
        assert "leave table.location out" in pipeline("run", status=78).stderr
        del pipeline.table["location"]
        pipeline.added = 0
        check_a_tables_life(pipeline, serve)

        # Its branches may share files, so it forbids their deletion until it is told otherwise.
        assert len(pipeline.data_files()) == 4
        pipeline.load().transaction().set_properties({"gc.enabled": "true"}).commit_transaction()
        pipeline("maintain", "--reclaim-now")
        assert len(pipeline.data_files()) == 1

        for _ in range(5):
            pipeline.add_input()
        config = pipeline.config
        for worker in [geosluice.start("run", config, env=store.env) for _ in range(3)]:
            worker.wait()
        assert_each_once(pipeline.load().scan().to_arrow(), range(160))
        assert pipeline("query", COUNTS, "--format", "csv").stdout.split() == ["a,b", "160,160"]
