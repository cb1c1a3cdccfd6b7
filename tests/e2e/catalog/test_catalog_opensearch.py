"""The index in OpenSearch, under faults. The other files run their tests on both back ends."""

import base64
import hashlib
import itertools
import json
import os
import random
import signal
import ssl
import subprocess
import threading
from dataclasses import replace
from functools import partial

import pytest
import shapely
from support.events import event, write_csv, write_zones
from support.opensearch import Gateway
from support.publisher import Intake, sign
from support.scenes import GUARDED, TOKENS, box, ids, instant, scene, walk
from support.waiting import wait_until

BUSY = {"type": "rejected_execution_exception", "reason": "the queue is full"}


def scenes(count, name="n", **properties):
    return [scene(f"{name}{n}", datetime=instant(seconds=n), **properties) for n in range(count)]


def write_lines(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def total(catalog):
    return json.loads(catalog("search", "--count").stdout)["total"]


@pytest.fixture
def gateway(opensearch):
    with Gateway(opensearch) as proxy:
        yield proxy


@pytest.fixture
def catalog_at(make_catalog, opensearch):
    """Configs of one catalog, which differ in the keys of `opensearch`."""

    def make(name="pipeline.yaml", **keys):
        return make_catalog({"opensearch": opensearch.settings(**keys)}, name)

    return make


# ---- The same answers as SQLite's ----

NUMBERS = [0, -0.0, 1, 1.5, -2, 2**53 + 1, 1e300, True, False]
TEXTS = [
    "",
    "a",
    "A",
    "ab",
    "a*",
    "a%",
    "é",
    "ß",
    "SS",
    "😀",
    "～",
    "5",
    "x" * 300,
    "x" * 300 + "y",
]
TIMES = ["2024-01-01", "2024-01-02T03:00:00+03:00", "1969-12-31T23:59:59Z"]
ODDITIES = [None, [], {"a": 1}, [None], [["a"]], "s3://vault/a", ["a", "s3://vault/b"]]
PATTERNS = ["%", "a%", "_", "a*", "a\\%", "%x", "n1_", "s3%", "%a%_%_%_%", "a\\", "2024%"]
SHAPES = [box(0, 0, 6, 6), box(175, -5, -175, 5), box(-180, -90, 180, 90)] + [
    json.loads(shapely.to_geojson(shapely.from_wkt(text)))
    for text in [
        "POLYGON ((-9 -9, 9 -9, 0 9, -9 -9), (-1 -1, 1 -1, 0 1, -1 -1))",
        "POLYGON ((0 0, 8 8, 8 0, 0 8, 0 0))",
        "POLYGON ((3.000000001 -9, 4 -9, 4 9, 3.000000001 9, 3.000000001 -9))",
        "LINESTRING (-180 0, 3 3)",
        "POINT (3 3)",
    ]
]


def odd_scene(rng, number):
    def value():
        scalars = NUMBERS + TEXTS + TIMES
        return rng.choice(
            [rng.choice(scalars)] * 3 + [rng.sample(scalars, 2), rng.choice(ODDITIES)]
        )

    west, south = rng.choice([rng.randint(-9, 9), 179, -180]), rng.randint(-9, 9)
    properties = {name: value() for name in "pqr" if rng.random() < 0.9}
    if rng.random() < 0.7:
        properties |= {"eo:cloud_cover": rng.choice([0, 1, 1.5, 50]), "created": rng.choice(TIMES)}
    return scene(
        f"n{number % 150}",
        ["open", "closed"][number // 150],
        (west, south, west + 1, south + 1) if rng.random() < 0.9 else None,
        datetime=instant(days=rng.randrange(3)),
        **properties,
    )


def odd_condition(rng, depth=0):
    def call(op, *arguments):
        return {"op": op, "args": list(arguments)}

    if depth < 3 and rng.random() < 0.4:
        op = rng.choice(["not", "and", "or"])
        return call(op, *(odd_condition(rng, depth + 1) for _ in range(1 + (op != "not"))))
    name = rng.choice([*"pqrpqr", "id", "collection", "eo:cloud_cover", "created", "datetime"])
    subject, times = {"property": name}, [{"timestamp": time} for time in TIMES]
    if name in ("created", "datetime"):
        return rng.choice(
            [
                call(rng.choice(["<", ">=", "<>"]), subject, rng.choice(times)),
                call("isNull", subject),
            ]
        )
    a, b = rng.sample(rng.choice([NUMBERS, [*TEXTS, "n7", "open"], times, [1, "a"]]), 2)
    order = rng.choice(["=", "<>", "<", "<=", ">", ">="])
    return rng.choice(
        [
            call(order, subject, a),
            call(order, a, subject),
            call(order, subject, {"property": "q"}),
            call(order, call("casei", subject), call("casei", rng.choice(TEXTS))),
            call("between", subject, a, b),
            call("in", subject, [a, b]),
            call("like", subject, rng.choice(PATTERNS)),
            call("isNull", subject),
            call("s_intersects", {"property": "geometry"}, rng.choice(SHAPES)),
        ]
    )


def test_odd_filters_and_orders_give_what_sqlite_gives(make_catalog, opensearch, serve):
    rng = random.Random(22)
    local = make_catalog(server=GUARDED)
    local.add(odd_scene(rng, number) for number in range(300))
    local("restrict", "closed")
    remote = make_catalog({"opensearch": opensearch.settings(shards=3)}, "b.yaml", server=GUARDED)
    servers, selective = [serve(local.config), serve(remote.config)], 0
    long_filters = [
        {"op": op, "args": [odd_condition(rng, 3) for _ in range(400)]} for op in ("and", "or")
    ]
    for condition in [*long_filters, *(odd_condition(rng) for _ in range(200))]:
        keys = rng.sample(["p", "q", "created", "eo:cloud_cover", "id", "collection"], 2)
        search = {
            "filter": condition,
            "sortby": [{"field": key, "direction": rng.choice(["asc", "desc"])} for key in keys],
            "fields": {"include": ["id", "collection"]},
            "limit": 90,
        }
        token = TOKENS[rng.choice(["root", "ana"])]
        expected, found = (list(walk(server, search, token=token)) for server in servers)
        assert found == expected, search
        counts = [server.post("/stac/counts", search, token=token).json() for server in servers]
        assert counts[0] == counts[1], search
        selective += 0 < len(found) < 300
    assert selective > 120


def test_no_record_is_too_large_or_too_odd_for_the_index(catalog_at, tmp_path):
    catalog = catalog_at()
    records = [
        scene("é" * 512, "c" * 1024),
        scene("long", description="lake " * 100_000 + "shore", platform="p" * 40_000),
        scene("wide", **{f"p{n}": str(n) for n in range(9000)}),
        scene("early", datetime="0001-01-01T00:00:00Z", **{"": 1, "a.b": {"": []}}),
    ]
    catalog.add(records)
    assert "4 there already" in catalog.add(records)
    [found] = catalog.search("shore", "--bbox", "10,40,10,40")
    assert found["properties"]["description"] == records[1]["properties"]["description"]
    assert ids(catalog.search("--filter", "p999 = '999'")) == ["wide"]
    counts = json.loads(catalog("search", "--count").stdout)
    assert counts["total"] == 4 and counts["platform"] == {"p" * 40_000: 1}
    catalog("check")
    assert not list(tmp_path.rglob("*.sqlite"))


def test_a_record_of_countless_platforms_makes_a_small_document(catalog_at, gateway):
    requests, without_words = [], str.maketrans("0123456789", "!#$%&()*+.")
    gateway.intercept = requests.append
    names = ",".join(map(str, range(100_000))).translate(without_words)
    catalog = catalog_at(url=gateway.url)
    catalog.add([scene("a", platform=f"terra,{names}")])
    assert max(len(request.body) for request in requests) < 100_000
    assert ids(catalog.search("--platform", "terra")) == ["a"]


def test_a_value_that_may_be_text_or_a_number_narrows_a_search(catalog_at, gateway):
    """The dashboard sends a typed value in both forms."""

    def note_hits(request):
        status, reply = gateway.forward(request)
        hits.extend(json.loads(reply).get("hits", {}).get("hits", []))
        return status, reply

    catalog, hits = catalog_at(url=gateway.url), []
    catalog.add(scene(str(n), **{"eo:cloud_cover": n}) for n in range(50))
    gateway.intercept = note_hits
    for name in ("eo:cloud_cover", "id"):
        assert ids(catalog.search("--filter", f"{name} = '7' OR {name} = 7")) == ["7"]
    assert len(hits) == 2


def test_a_search_of_too_many_words_is_refused(catalog_at):
    catalog = catalog_at()
    catalog.add([scene("a", title="7")])
    assert ids(catalog.search(",".join(map(str, range(240))))) == ["a"]
    assert "more words" in catalog("search", ",".join(map(str, range(500))), status=2).stderr


# ---- Following the table ----


def test_items_that_meet_a_full_queue_are_sent_again(catalog_at, gateway):
    sizes = []

    def take_every_other(request):
        documents = request.documents()
        if len(documents) < 2:
            return None
        sizes.append(len(documents))
        if len(sizes) == 1:
            return 429, {"error": BUSY}
        _, reply = gateway.forward(replace(request, body=b"".join(documents[::2])))
        items = [{"index": {"status": 429, "error": BUSY}}] * len(documents)
        items[::2] = json.loads(reply)["items"]
        return 200, {"errors": True, "items": items}

    gateway.intercept = take_every_other
    catalog = catalog_at(url=gateway.url)
    catalog.add(scenes(15))
    assert sizes == [16, 16, 8, 4, 2]
    assert total(catalog) == 15


def test_an_item_that_is_refused_is_an_error_until_it_is_indexed(catalog_at, gateway, tmp_path):
    def refuse_the_first(request):
        if documents := request.documents():
            _, reply = gateway.forward(replace(request, body=b"".join(documents[1:])))
            refusal = {"status": 400, "error": {"type": "illegal_argument", "reason": "not today"}}
            return 200, {"items": [{"index": refusal}, *json.loads(reply)["items"]]}

    gateway.intercept = refuse_the_first
    catalog = catalog_at(url=gateway.url)
    assert "not today" in catalog("add", write_lines(tmp_path / "a", scenes(5)), status=1).stderr
    assert "not today" in catalog("search", status=1).stderr
    assert total(catalog_at()) == 5


def test_requests_that_come_again_or_late_change_nothing(catalog_at, gateway):
    requests = []
    gateway.intercept = requests.append
    catalog = catalog_at(url=gateway.url)
    catalog.add([scene("kept", title="first"), scene("deleted")])
    catalog.add([scene("kept", title="second")])
    catalog("delete", "optical", "deleted")
    bulks = [request for request in requests if request.documents()]
    assert len(bulks) == 6
    for request in reversed(bulks):
        gateway.forward(request)
    requests.clear()
    assert [item["properties"]["title"] for item in catalog.search()] == ["second"]
    assert not any(request.documents() for request in requests)
    catalog("check")


def test_a_crash_within_a_bulk_request_is_made_good(
    catalog_at, gateway, opensearch, geosluice, tmp_path
):
    def crash_half_way(request):
        if documents := request.documents():
            gateway.forward(replace(request, body=b"".join(documents[::2])))
            writer.kill()
            return 503, b""

    gateway.intercept = crash_half_way
    config = catalog_at(url=gateway.url).config
    writer = geosluice.start("catalog", "add", config, write_lines(tmp_path / "a", scenes(200)))
    writer.wait(-signal.SIGKILL)
    catalog = catalog_at()
    for follower in [geosluice.start("catalog", "check", catalog.config) for _ in range(3)]:
        follower.wait()
    assert total(catalog) == 200

    writer = geosluice.start("catalog", "reindex", catalog_at("b.yaml", url=gateway.url).config)
    writer.wait(-signal.SIGKILL)
    assert total(catalog) == 200 and len(opensearch.indexes()) == 2
    catalog("reindex")
    assert total(catalog) == 200 and len(opensearch.indexes()) == 1


def test_a_server_leaves_a_load_to_its_writer_to_index(catalog_at, gateway, opensearch, serve):
    def dawdle(request):
        if len(request.documents()) > 1:
            asked = len(polls)
            wait_until(lambda: len(polls) > asked + 4, "the server's look at the index")

    polls, gateway.intercept = [], dawdle
    with Gateway(opensearch) as servers_gateway:
        servers_gateway.intercept = polls.append
        server = serve(catalog_at("server.yaml", url=servers_gateway.url).config)
        catalog_at(url=gateway.url).add(scenes(300))
        assert server.get("/stac/counts").json()["total"] == 300
        assert not any(request.documents() for request in polls)


def test_searches_and_writes_go_on_while_the_index_is_rebuilt(catalog_at, opensearch, serve):
    catalog = catalog_at()
    catalog.add(scenes(2000))
    server, before, added = serve(catalog.config), opensearch.indexes(), 0
    resharded = catalog_at("resharded.yaml", shards=2)
    assert "catalog reindex" in resharded("search").stderr
    rebuilds = threading.Thread(target=lambda: [resharded("reindex") for _ in range(2)])
    rebuilds.start()
    while rebuilds.is_alive():
        added += 1
        server.post("/stac/collections/optical/items", scene(f"new{added}"), status=201)
        assert server.get("/stac/counts").json()["total"] == 2000 + added
    [index] = opensearch.indexes()
    assert added > 2 and index == f"{before[0][:-1]}3"
    assert len(opensearch("GET", f"/{index}/_search_shards")["shards"]) == 2
    catalog("check")

    opensearch.delete_indexes()
    wait_until(
        lambda: server.get("/stac/counts", status=None).json().get("total") == 2000 + added,
        "the server's own rebuild",
    )


def test_an_index_that_differs_from_the_table_is_noticed(catalog_at, opensearch):
    catalog = catalog_at()
    catalog.add(scenes(3))

    def change(endpoint, body):
        [index] = opensearch.indexes()
        opensearch("POST", f"/{index}/{endpoint}", body)

    for endpoint, body, cause in [
        ("_delete_by_query?refresh", {"query": {"term": {"id": "n1"}}}, "differs"),
        ("_doc?refresh", {"kind": "item", "revision": 2}, "differs"),
        ("_doc/progress", {"stored": {"revision": 1}}, "is damaged"),
        ("_doc/progress", {"stored": {"revision": 9}}, "that the table lacks"),
    ]:
        change(endpoint, body)
        assert cause in catalog("check", status=1).stderr
        catalog("reindex")
        catalog("check")

    [index] = opensearch.indexes()
    meta = opensearch("GET", f"/{index}/_mapping")[index]["mappings"]["_meta"]
    change("_mapping", {"_meta": meta | {"layout": 99}})
    assert "a newer geosluice" in catalog("search", status=1).stderr


# ---- Intake, when the index fails it ----


@pytest.fixture
def make_intake(geosluice, write_config, read_table, opensearch, gateway):
    settings = opensearch.settings(url=gateway.url)
    return partial(Intake, geosluice, write_config, read_table, opensearch=settings)


def fail_a_lookup(gateway, kind, name, number=1):
    """Fails that look-up of the entry, with an error that is not waited out."""
    wanted, lookups = (
        hashlib.sha256(f"{kind}\0\0{name}\0".encode()).hexdigest()[:32],
        itertools.count(1),
    )

    def intercept(request):
        if "_mget" in request.path and wanted.encode() in request.body and next(lookups) == number:
            return 400, {"error": {"type": "illegal_state", "reason": "not today"}}

    gateway.intercept = intercept


def test_a_message_is_not_rejected_because_its_signer_cannot_be_read(
    make_intake, gateway, geosluice, kafka, tmp_path
):
    topic, document = kafka.create_topic(), json.dumps(scene("a"))
    intake = make_intake(kafka={"brokers": kafka.brokers}, intake={"topic": topic})
    headers = sign(intake.register("acme"), tmp_path, "put", topic, "", document)
    kafka.produce(topic, [document], headers=headers)
    fail_a_lookup(gateway, "provider", "acme")
    worker = geosluice.start("catalog", "pull", intake.config, "--follow")
    worker.wait_until(lambda: intake.journal("push-offset"))
    worker.stop()
    assert intake.ids() == ["a"] and "not today" in worker.stderr


def test_a_provider_is_not_refused_because_its_rules_cannot_be_read(make_intake, gateway, serve):
    intake = make_intake()
    token, server = intake.register("acme"), serve(intake.config)
    server.post("/api/records", scene("a"), token=token)
    fail_a_lookup(gateway, "provider", "acme", number=2)
    for status in (503, 201):
        server.post("/stac/collections/optical/items", scene("b"), token=token, status=status)


def test_a_pipelines_server_answers_503_in_an_outage(
    make_catalog, opensearch, gateway, serve, tmp_path
):
    write_csv(tmp_path / "events.csv", [event(1)])
    catalog = make_catalog(
        {"opensearch": opensearch.settings(url=gateway.url)},
        source={"files": ["events.csv"]},
        layers=write_zones(tmp_path),
        table={"location": "events"},
    )
    server = serve(catalog.config, command="run")
    gateway.intercept = lambda _: (503, {})
    server.get("/stac/search", status=503)
    server.post("/api/records", b"", token="acme.secret", status=503)


def test_a_deleted_item_and_its_quicklook_stay_deleted(make_intake, gateway, tmp_path):
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "look.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(64))
    item = scene("a") | {"assets": {"thumbnail": {"href": "look.png"}}}
    write_lines(tmp_path / "drop" / "a.json", [item])
    intake = make_intake()
    intake.register("acme", "--folder", "drop")
    intake("pull")
    [picture] = intake.location.glob("_geosluice/quicklooks/kept/*/*")

    gateway.intercept = lambda request: (400, {}) if request.documents() else None
    intake("delete", "optical", "a", status=1)
    assert not picture.exists()

    fail_a_lookup(gateway, "pulled:acme", "a.json")
    assert "not today" in intake("pull", status=1).stderr
    intake("pull")
    assert intake("search").stdout == ""


# ---- Two nodes ----


def test_a_lost_node_loses_no_record_and_shortens_no_page(
    catalog_at, make_catalog, opensearch, services, geosluice, serve, tmp_path
):
    with services.running("opensearch-data"):
        nodes = [services["OPENSEARCH_DATA_URL"], opensearch.url]
        bare = make_catalog(
            {"location": "bare", "opensearch": opensearch.settings(shards=4, replicas=0)}, "b.yaml"
        )
        bare.add(scenes(40))
        server = serve(bare.config)
        catalog = catalog_at(url=nodes, shards=4)
        catalog.add([scene("first")])
        opensearch("GET", "/_cluster/health?wait_for_status=green&timeout=80s")
        shards = opensearch("GET", f"/_cat/shards/{opensearch.prefix}-*?format=json")
        assert sum(s["node"] == "opensearch-data" and s["prirep"] == "p" for s in shards) > 2

        def indexed():
            return opensearch("GET", f"/{opensearch.prefix}-*/_count")["count"]

        load = write_lines(tmp_path / "load", scenes(15_000))
        writer = geosluice.start("catalog", "add", catalog.config, load)
        writer.wait_until(lambda: indexed() > 1000)
        os.kill(int((services.folder / "opensearch-data/node.pid").read_text()), signal.SIGKILL)
        assert indexed() < 15_000
        writer.wait()
        assert sorted(ids(catalog.search("--fields", "id"))) == sorted(
            ["first", *ids(scenes(15_000))]
        )
        catalog("check")

        assert "shard" in server.get("/stac/search", status=503).json()["description"]
        services("start", "opensearch-data")
        wait_until(lambda: server.get("/stac/search", status=None).status == 200, "the shards")
        assert len(list(walk(server, {"limit": 15}))) == 40
        geosluice.kill_all()
        opensearch.delete_indexes()


# ---- Settings ----


def test_credentials_and_certificates_are_presented(make_catalog, opensearch, tmp_path):
    command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem"""
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "own.pem")
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    accepted = [f"Basic {base64.b64encode(b'ana:hush@1').decode()}", "ApiKey hushkey"]

    def check_login(request):
        login = request.headers["Authorization"]
        return None if login in accepted else (401, {"error": {"reason": f"who is {login}?"}})

    with Gateway(opensearch, tls) as gateway:
        gateway.intercept = check_login
        own = {"url": gateway.url, "tls": {"certificate": "own.pem", "key": "key.pem"}}

        def catalog(trusts=True, **keys):
            security = {"ca_file": "own.pem"} if trusts else {}
            return make_catalog(
                {"opensearch": opensearch.settings(**own | keys)}, security=security
            )

        catalog(user="ana", password="hush@1").add([scene("a")])
        assert ids(catalog(api_key="hushkey").search()) == ["a"]
        assert ids(catalog(url=gateway.url.replace("//", "//ana:hush%401@")).search()) == ["a"]
        for keys, cause in [
            ({"api_key": "hushed"}, "refuses the credentials"),
            ({"url": gateway.url.replace("//", "//ana:hush@")}, "refuses the credentials"),
            ({"api_key": "hushkey", "trusts": False}, "security.ca_file"),
            ({"tls": {"certificate": "key.pem", "key": "own.pem"}}, "cannot be used"),
        ]:
            said = catalog(**keys)("search", status=78).stderr
            assert cause in said and "hush" not in said


def test_catalogs_that_name_only_a_url_have_an_index_each(make_catalog, opensearch, load_table):
    catalogs = [
        make_catalog({"location": name, "opensearch": opensearch.url}, f"{name}.yaml")
        for name in "ab"
    ]
    for name, catalog in zip("ab", catalogs, strict=True):
        catalog.add([scene(name)])
    assert [ids(catalog.search()) for catalog in catalogs] == [["a"], ["b"]]
    for name in "ab":
        table = load_table(catalogs[0].config.parent / name).metadata.table_uuid
        [index] = opensearch("GET", f"/geosluice-{table}/_alias")
        opensearch("DELETE", f"/{index}")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"opensearch": "ftp://ana:hush@node"}, "malformed"),
        ({"opensearch": "http://node", "index": "file"}, "SQLite file"),
        ({"opensearch": {"shards": 2}}, '"url"'),
        ({"opensearch": {"url": "http://node", "password": "hush"}}, "together"),
        ({"opensearch": {"url": "http://ana:hush@node", "api_key": "hush"}}, "not both"),
        ({"opensearch": {"url": "http://node", "index_prefix": "My/*"}}, "small letters"),
        ({"opensearch": {"url": "http://node", "tls": {"certificate": "a", "key": "b"}}}, "https"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(make_catalog, geosluice, keys, cause):
    said = geosluice("validate", make_catalog(keys).config, status=78).stderr
    assert cause in said and "hush" not in said
