"""Files and tables on S3, as MinIO serves it and as Arrow's own client sees it."""

import base64
import hashlib
import io
import json
import os
import ssl
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import fs
from support.events import assert_each_once, event, write_csv, write_zones
from support.fs import BAD_CONFIG, CONFLICT, FAILED
from support.s3 import before, serving

long = pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")
LARGE = "".join(f"{n:07}\n" for n in range(1000)) * 2200  # three parts, of which no two are equal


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


def test_a_large_file_goes_in_parts_and_still_has_one_publisher(store):
    path, heard = store.new_location(), []

    def lose_first_completion(exchange):
        heard.append((exchange.command, exchange.path.partition("?")[2]))
        reply = exchange.forward()
        completions = [query for method, query in heard if method == "POST" and "uploadId" in query]
        if exchange.command != "POST" or len(completions) != 1:
            exchange.answer(*reply)

    with before(store, lose_first_completion) as env:
        fs.call("publish", path, env, LARGE)
    assert {query[:12] for _, query in heard} >= {f"partNumber={n}" for n in (1, 2, 3)}
    fs.call("publish", path, store.env, LARGE[::-1], CONFLICT)
    assert store.read(path) == LARGE.encode()


def test_a_bucket_with_object_lock_takes_uploads(store):
    rule = b"<DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention>"
    lock = b"<ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule>%s</Rule>" % rule
    bucket = store.new_location().split("/")[-1]
    store.request("PUT", f"/{bucket}", headers={"x-amz-bucket-object-lock-enabled": "true"})
    body = b"<ObjectLockConfiguration>%s</ObjectLockConfiguration>" % lock
    store.request("PUT", f"/{bucket}", "object-lock=", body)

    def demand_checksum(exchange):
        """As Amazon does for such a bucket, and MinIO does not."""
        digest = base64.b64encode(hashlib.md5(exchange.body).digest()).decode()
        if exchange.command == "PUT" and exchange.headers["Content-MD5"] != digest:
            exchange.answer(400, (), b"<Error><Code>InvalidRequest</Code></Error>")
        else:
            exchange.answer(*exchange.forward())

    with before(store, demand_checksum) as env:
        for name, contents in {"empty": "", "small": "text", "large": LARGE}.items():
            fs.call("publish", f"s3://{bucket}/{name}", env, contents)
            assert store.read(f"s3://{bucket}/{name}") == contents.encode()
    assert b"GOVERNANCE" in store.request("GET", f"/{bucket}/large", "retention=")


@pytest.fixture
def secured(store, tmp_path):
    """The environment that leads to the store by TLS, with the certificate `authority`."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=store -keyout key -out authority"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command.split() + names, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "authority", tmp_path / "key")
    with before(store, lambda exchange: exchange.answer(*exchange.forward()), tls) as env:
        yield env


def test_a_private_authority_is_trusted_if_it_is_named(store, secured, tmp_path):
    path = store.new_location()
    fs.call("write", path, secured | {"SSL_CERT_FILE": str(tmp_path / "authority")}, "text")
    assert store.read(path) == b"text"


@long
def test_an_unknown_authority_is_refused(store, secured):
    """AWS's TLS library pauses for up to 30 seconds after a handshake fails."""
    assert "security.ca_file" in fs.call("write", store.new_location(), secured, "", BAD_CONFIG)


# ---- AWS's credential chain. Its services are mocks on loopback, and the keys are MinIO's. ----


@pytest.fixture
def role(store):
    """A file, and temporary keys that can read it."""
    folder = store.new_location()
    store.write(f"{folder}/file", b"text")
    return f"{folder}/file", store.temporary_keys(folder)


def as_served(keys):
    return json.dumps(keys | {"Token": keys["SessionToken"], "Code": "Success"}).encode()


def test_a_profile_gives_keys_and_a_region(store, role, tmp_path):
    (path, keys), heard = role, []
    (tmp_path / "config").write_text("[profile work]\nregion = eu-north-1\n")
    (tmp_path / "credentials").write_text(
        f"[work]\naws_access_key_id = {keys['AccessKeyId']}\n"
        f"aws_secret_access_key = {keys['SecretAccessKey']}\n"
        f"aws_session_token = {keys['SessionToken']}\n"
    )

    def listen(exchange):
        heard.append(exchange.headers["Authorization"])
        exchange.answer(*exchange.forward())

    with serving(listen, store.host) as url:
        env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_PROFILE": "work",
            "AWS_CONFIG_FILE": str(tmp_path / "config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        }
        assert fs.call("read", path, env) == "text"
    assert "/eu-north-1/s3/" in heard[0]


def test_a_container_gives_keys(store, role):
    path, keys = role

    def serve_keys(exchange):
        is_known = exchange.headers["Authorization"] == "pod"
        exchange.answer(200 if is_known else 403, (), as_served(keys) if is_known else b"")

    with serving(serve_keys) as url:
        env = {
            "AWS_ENDPOINT_URL": store.endpoint,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{url}/keys",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": "pod",
        }
        assert fs.call("read", path, env) == "text"


def test_an_instance_gives_keys_unless_that_is_disabled(store, role):
    (path, keys), heard = role, []
    roles = "/latest/meta-data/iam/security-credentials/"
    answers = {"/latest/api/token": b"session", roles: b"role", f"{roles}role": as_served(keys)}

    def serve_metadata(exchange):
        heard.append(exchange.path)
        exchange.answer(200, (), answers[exchange.path])

    with serving(serve_metadata) as url:
        env = {"AWS_ENDPOINT_URL": store.endpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT": url}
        assert "AccessDenied" in fs.call("read", path, env, status=FAILED)
        assert not heard
        assert fs.call("read", path, env | {"AWS_EC2_METADATA_DISABLED": "false"}) == "text"


# ---- Commands ----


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


@long
def test_a_file_as_large_as_compaction_can_make_is_taken(store):
    path = store.new_location()
    fs.call("write", path, store.env, "x" * (1 << 30) + "end")
    with store.arrow.open_input_file(path.removeprefix("s3://")) as file:
        assert file.read_at(9, (1 << 30) - 1) == b"xend"
    store.arrow.delete_file(path.removeprefix("s3://"))
