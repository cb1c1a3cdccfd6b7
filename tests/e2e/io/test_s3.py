"""Files and tables on S3, as MinIO serves it and as Arrow's own client sees it."""

import contextlib
import http.client
import io
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector, S3FileSystem
from support import fs
from support.events import assert_each_once, event, write_csv, write_zones
from support.fs import BAD_CONFIG, CONFLICT, FAILED
from support.metastores import Metastore
from support.services import Services


class Store:
    def __init__(self, services):
        self.services = services
        self.endpoint, self.secret = services["S3_ENDPOINT"], services["S3_SECRET_KEY"]
        keys = {"access_key": services["S3_ACCESS_KEY"], "secret_key": self.secret}
        self.settings = {"endpoint": self.endpoint} | keys
        self.env = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": keys["access_key"],
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": "",
        }
        self.arrow = S3FileSystem(
            endpoint_override=self.endpoint, region="us-east-1", allow_delayed_open=True, **keys
        )

    def new_location(self, scheme="s3"):
        return f"{scheme}://warehouse/{uuid.uuid4().hex[:8]}"

    def write(self, location, contents):
        with self.arrow.open_output_stream(location.split("://")[1]) as file:
            file.write(contents)

    def read(self, location):
        return self.arrow.open_input_stream(location.split("://")[1]).read()

    def list(self, location):
        found = self.arrow.get_file_info(FileSelector(location.split("://")[1]))
        return sorted(entry.base_name for entry in found)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with Services(tmp_path_factory.mktemp("services")).running("s3") as services:
            yield Store(services)


class Exchange(BaseHTTPRequestHandler):
    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.behave(self)

    do_GET = do_HEAD = do_PUT = do_DELETE = handle_request

    def log_message(self, *_):
        pass

    def forward(self):
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as server:
            server.request(self.command, self.path, self.body, dict(self.headers))
            reply = server.getresponse()
            return reply.status, reply.getheaders(), reply.read()

    def answer(self, code, headers=(), body=b""):
        self.send_response_only(code)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def before(store, behave):
    """Gives the environment that leads through a proxy, which calls `behave` for each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.behave, server.upstream = behave, store.endpoint.removeprefix("http://")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield store.env | {"AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()


def test_the_contract_holds(store):
    folder = store.new_location("s3a")
    fs.check_contract(folder, store.env)
    assert store.read(f"{folder}/odd +%41/a%20b") == b"a%20b"
    assert store.list(f"{folder}/race/0") == ["metadata.json"]


def test_the_contract_holds_when_replies_are_lost_and_the_store_is_busy(store):
    tries = {}

    def fail_twice(exchange):
        request = (exchange.command, exchange.path, exchange.body[:9], exchange.headers["Range"])
        tries[request] = count = tries.get(request, 0) + 1
        # The test of conditional writes takes a new name at each try.
        if count > 2 or exchange.path.endswith(".tmp"):
            exchange.answer(*exchange.forward())
        elif count == 1:
            exchange.forward()
        else:
            exchange.answer(503, (), b"<Error><Code>SlowDown</Code></Error>")

    with before(store, fail_twice) as env:
        fs.check_contract(store.new_location(), env)
    assert len(tries) > 100


def test_a_listing_of_several_pages_is_whole(store):
    folder, names = store.new_location(), [f"{n:04} +&" for n in range(1003)]
    store.arrow.create_dir(f"{folder}/empty".removeprefix("s3://"))
    for name in names:
        store.write(f"{folder}/{name}", b"")
    assert fs.call("list", folder, store.env).splitlines() == [*names, "empty"]
    assert fs.call("list", f"{folder}/empty", store.env) == ""


def test_a_publisher_that_lost_knows_it_though_the_contents_are_equal(store):
    path = store.new_location()
    fs.call("publish", path, store.env, "same")
    fs.call("publish", path, store.env, "same", CONFLICT)


def test_a_store_that_ignores_conditions_is_refused_before_it_can_overwrite(store):
    path, written = store.new_location(), []

    def take_anything(exchange):
        written.append(exchange.path)
        exchange.answer(200)

    with before(store, take_anything) as env:
        assert "ignores If-None-Match" in fs.call("publish", path, env, "mine", FAILED)
    assert all(name.endswith(".tmp") for name in written)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "hush-hush"}, FAILED, "SignatureDoesNotMatch"),
        ({"AWS_SESSION_TOKEN": "hush-hush"}, FAILED, "oken"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, FAILED, "AWS_ACCESS_KEY_ID"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, BAD_CONFIG, "both an access key and its secret"),
        ({"AWS_SESSION_TOKEN": "hush\nHost: other"}, BAD_CONFIG, "line break"),
        ({"AWS_ENDPOINT_URL_S3": "http://me:hush@127.0.0.1"}, BAD_CONFIG, "endpoint"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(store, change, status, words):
    message = fs.call("read", store.new_location(), store.env | change, status=status)
    assert words in message
    assert "hush" not in message and store.secret not in message


def test_a_missing_bucket_is_not_taken_for_an_empty_folder(store):
    assert "NoSuchBucket" in fs.call("list", "s3://absent/x", store.env, status=FAILED)


def test_a_redirect_is_not_followed(store):
    heard = []
    with before(store, heard.append) as stranger:
        elsewhere = [("Location", stranger["AWS_ENDPOINT_URL_S3"])]
        with before(store, lambda exchange: exchange.answer(307, elsewhere)) as env:
            assert "region" in fs.call("read", store.new_location(), env, status=FAILED)
    assert not heard


def put_days(store, folder):
    for day in range(2):
        file = io.BytesIO()
        pq.write_table(pa.Table.from_pylist([event(50 * day + n) for n in range(50)]), file)
        store.write(f"{folder}/dt=2025-06-1{day}/part 0.parquet", file.getvalue())


def test_a_folder_is_enriched_into_another(store, geosluice, tmp_path):
    source, mirror = store.new_location("s3a"), store.new_location()
    put_days(store, source)
    write_zones(tmp_path)
    command = ["enrich", source, "--layer", "zone=zones.geojson:code", "-o", f"{mirror}/"]
    geosluice(*command, "--shard", "1/2", env=store.env)
    assert "done before: 1" in geosluice(*command, env=store.env).stderr
    assert store.list(mirror) == ["_SUCCESS", "dt=2025-06-10", "dt=2025-06-11"]
    rows = pq.read_table(mirror.removeprefix("s3://"), filesystem=store.arrow)
    assert_each_once(rows, range(100))


def test_input_files_are_ingested_once(store, geosluice, write_config, read_table, tmp_path):
    folder = store.new_location()
    put_days(store, folder)
    source = {"files": [f"{folder}/dt=*"], "s3": store.settings}
    table = {"location": tmp_path / "events"}
    config = write_config({"source": source, "layers": write_zones(tmp_path), "table": table})
    geosluice("run", config)
    geosluice("run", config)
    assert_each_once(read_table(table["location"]), range(100))


def test_a_table_needs_a_catalog(store, geosluice, write_config, tmp_path):
    source = {"files": [write_csv(tmp_path / "in.csv", [event(1)])]}
    table = {"location": store.new_location(), "s3": store.settings}
    config = write_config({"source": source, "table": table})
    assert "metastore" in geosluice("run", config, status=78).stderr


def test_a_table_in_a_catalog_is_written_kept_up_and_read(store, geosluice, write_config, tmp_path):
    inputs, location = store.new_location(), store.new_location()
    with store.services.running("rest"):
        rest = Metastore("rest", store.services)
        rest.catalog.properties |= {
            "s3.endpoint": store.endpoint,
            "s3.access-key-id": store.settings["access_key"],
            "s3.secret-access-key": store.secret,
            "s3.region": "us-east-1",
        }
        table = rest.new_table() | {"location": location, "s3": store.settings}
        settings = {
            "source": {"files": [inputs]},
            "layers": write_zones(tmp_path),
            "table": table,
            "rollups": {"zones": {"by": ["zone_id"], "kpis": ["serial"]}},
        }
        config = write_config(settings)
        for first in (0, 20, 40):
            records = [*map(event, range(first, first + 20)), event(-1, lat=99)]
            store.write(f"{inputs}/{first}.csv", write_csv(tmp_path / "in", records).read_bytes())
            geosluice("run", config)
        assert len(rest.load(table["name"]).scan().plan_files()) == 3
        geosluice("maintain", config)
        assert len(rest.load(table["name"]).scan().plan_files()) == 1
        assert_each_once(rest.rows(table["name"]), range(60))

        sql = "select sum(serial) as total from events where zone_id = 'west'"
        assert geosluice("query", config, sql, "--format", "csv").stdout.split() == ["total", "870"]
        assert len(geosluice("rejects", config, "--json").stdout.splitlines()) == 3
        assert store.secret not in rest.load(table["name"]).metadata.model_dump_json()


@pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")
def test_a_file_as_large_as_compaction_can_make_is_taken(store):
    path = store.new_location()
    fs.call("write", path, store.env, "x" * (1 << 30) + "end")
    with store.arrow.open_input_file(path.removeprefix("s3://")) as file:
        assert file.read_at(9, (1 << 30) - 1) == b"xend"
    store.arrow.delete_file(path.removeprefix("s3://"))
