"""The server's routes, and its guards."""

import csv
import http.client
import io
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.checkout import ROOT
from support.events import event, write_csv, write_zones
from support.waiting import wait_until

SECRETS = {name: f"{name}-0123456789abcdef" for name in ("read", "push", "admin")}
TOKENS = {name: {"token": secret, "rights": [name]} for name, secret in SECRETS.items()}
ENDLESS = "select count(*) from range(1000000) a, range(1000000) b where a.range + b.range = 7"
UNSTOPPABLE = "select levenshtein(repeat('a', 500000), repeat('b', 500000))"


@pytest.fixture
def settings(tmp_path):
    write_csv(tmp_path / "events.csv", (event(serial, kpi=serial % 7) for serial in range(200)))
    return {
        "source": {"files": ["events.csv"]},
        "layers": write_zones(tmp_path),
        "table": {"location": "events"},
    }


@pytest.fixture
def start(settings, write_config, geosluice, serve):
    """Serves 200 events, with these keys in the section `server`."""

    def start_server(**section):
        config = write_config(settings | {"server": section})
        geosluice("run", config)
        return serve(config)

    return start_server


def metrics(server, **options):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(server.get("/metrics", **options).text)
        for sample in family.samples
    }


def refusal(server, sql):
    return server.query(sql, status=400)["description"]


def test_a_query_gives_json_csv_or_geojson(start):
    server = start()
    sql = "select zone_id, count(*) as n from events group by 1 order by 1"
    assert server.query(sql) == [{"zone_id": "east", "n": 100}, {"zone_id": "west", "n": 100}]
    assert server.query("select 1 where false") == []

    hostile = """select '=1+1' as "@name", 'a,"b' as text, -5 as number"""
    text = server.post("/api/query", {"sql": hostile, "format": "csv"}).text
    assert list(csv.reader(io.StringIO(text))) == [
        ["'@name", "text", "number"],
        ["'=1+1", 'a,"b', "-5"],
    ]

    sql = "select serial, longitude, latitude from events where serial = 0"
    [point] = server.post("/api/query", {"sql": sql, "format": "geojson"}).json()["features"]
    assert point["geometry"] == {"type": "Point", "coordinates": [10.1, 50.1]}
    assert point["properties"]["serial"] == 0
    server.process.stop()


def test_bad_requests_are_named(start):
    server = start()
    for body, cause in [
        (b"", "not JSON"),
        (b"\xff", "not JSON"),
        ([], "not a JSON object"),
        ({"query": "select 1"}, '"sql"'),
        ({"sql": "select 1", "format": "xls"}, "format is"),
        ({"sql": "select nothing from events"}, "nothing"),
    ]:
        assert cause in server.post("/api/query", body, status=400).json()["description"]
    assert server.get("/api/query", status=405).headers["Allow"] == "POST"
    server.get("/nowhere", status=404)
    server.get("/api/layers/nothing", status=404)
    server.get("/api/layers/zone?bbox=1,2,3", status=400)
    server.get("/api/places?q=%FF", status=400)
    server.get("/api/places?q=", status=400)
    assert server.request("HEAD", "/").body == b""


def test_sql_reaches_nothing_but_the_tables(start, tmp_path):
    server = start()
    for sql in [
        f"select * from read_text('{tmp_path}/pipeline.yaml')",
        f"select * from '{tmp_path}/events.csv'",
        f"copy (select 1) to '{tmp_path}/written.csv'",
        "select * from duckdb_settings()",
        "select current_setting('memory_limit')",
        "set memory_limit = '100GB'",
        "select 1; select 2",
        "drop view events",
    ]:
        refusal(server, sql)
    assert not (tmp_path / "written.csv").exists()
    assert server.query("select count(*) as n from events") == [{"n": 200}]


def test_sql_keeps_to_its_limits(start):
    server = start(limits={"query_rows": 200, "query_memory": "32MB"})
    assert len(server.query("from events")) == 200
    assert "more than 200 rows" in refusal(server, "from range(201)")
    greedy = "select count(distinct range::varchar) from range(100000000)"
    assert "memory" in refusal(server, greedy).lower()
    assert "time" in refusal(start(limits={"query_time": "200ms"}), ENDLESS)


def test_a_large_result_is_refused_and_not_cut_short(start):
    server = start()
    assert len(server.query("from range(100000)")) == 100_000
    assert "more than 100000 rows" in refusal(server, "from range(100001)")
    assert "more than 64 MB" in refusal(server, "select repeat('x', 1000) from range(70000)")


def workers_of(server):
    """The process ids of its children that have not ended."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if int(parent) == server.process.popen.pid and state != "Z":
                found.append(int(stat.parent.name))
    return found


def has_ended(process):
    """With all of its threads, whether or not its parent has noticed."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status


def test_one_call_of_a_function_cannot_outlast_the_limits(start):
    server = start(limits={"query_memory": "32MB", "query_time": "1h"})
    assert "memory" in refusal(server, "select length(repeat(repeat('x', 10000), 200000))")
    assert server.query("select count(*) as n from events") == [{"n": 200}]
    assert "time limit" in refusal(start(limits={"query_time": "200ms"}), UNSTOPPABLE)


def test_a_worker_is_kept_and_replaced_and_ends_with_its_server(start):
    server = start(limits={"query_time": "1h"})
    for _ in range(3):
        server.query("select 1")
    (worker,) = workers_of(server)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: has_ended(worker), "the worker to end")
    assert server.query("select 1 as n") == [{"n": 1}]

    (worker,) = workers_of(server)
    client = server.connect()
    client.request("POST", "/api/query", json.dumps({"sql": UNSTOPPABLE}))
    wait_until(lambda: metrics(server)["gs_queries_running",] == 1, "the query to start")
    server.process.popen.kill()
    wait_until(lambda: has_ended(worker), "the worker to follow its server")
    client.close()


def test_a_query_ends_when_its_client_leaves(start):
    server = start(limits={"queries": 1, "query_time": "1h"})
    client = server.connect()
    client.request("POST", "/api/query", json.dumps({"sql": ENDLESS}))
    wait_until(lambda: metrics(server)["gs_queries_running",] == 1, "the query to start")
    client.close()
    assert server.query("select 1 as n") == [{"n": 1}]


def test_ingestion_goes_on_beside_heavy_queries(stream, serve):
    stream.settings["server"] = {"limits": {"queries": 2, "query_time": "1h"}}
    server = serve(stream.config, command="run")
    with ThreadPoolExecutor() as clients:
        for _ in range(2):
            clients.submit(server.query, ENDLESS, status=None)
        wait_until(lambda: metrics(server)["gs_queries_running",] == 2, "the queries to start")
        stream.send(range(1000))
        server.process.wait_until(lambda: metrics(server)["gs_rows_committed_total",] == 1000)
        server.process.wait_until(lambda: metrics(server)["gs_table_rows",] == 1000)
        assert metrics(server)["gs_queries_running",] == 2

        wait_until(lambda: len(workers_of(server)) == 2, "the workers to start")
        assert min(map(niceness, workers_of(server))) > niceness(server.process.popen.pid)
        server.process.stop()
    stream.assert_holds(range(1000))


def niceness(process):
    return os.getpriority(os.PRIO_PROCESS, process)


def test_lag_is_measured_with_no_run_going(stream, serve, geosluice):
    stream.send(range(10), partition=0)
    geosluice("run", stream.config, "--until-end")
    stream.send(range(10, 17), partition=2)
    found = metrics(serve(stream.config))
    lags = [found["gs_source_lag_records", stream.topic, str(number)] for number in range(4)]
    assert lags == [0, 0, 7, 0]
    assert found["gs_kafka_up",] == 1


def test_a_run_on_files_keeps_serving(settings, write_config, serve):
    server = serve(write_config(settings), command="run")
    server.process.wait_until(lambda: "written 200" in server.process.stderr)
    assert server.query("select count(*) as n from events") == [{"n": 200}]
    server.process.stop()


def test_it_serves_before_the_table_exists(settings, write_config, geosluice, serve, tmp_path):
    config = write_config(settings)
    server = serve(config)
    server.get("/readyz")
    server.query("from events", status=404)
    server.post("/api/coverage/map", {}, status=404)
    assert server.get("/api/rejects").json() == []
    assert len(server.get("/api/layers/zone").json()["features"]) == 2

    geosluice("run", config)
    server.process.wait_until(lambda: server.get("/api/events").json()["rows"] == 200)
    assert server.query("select count(*) as n from events") == [{"n": 200}]

    newest = max(int(path.name[1:].split(".")[0]) for path in tmp_path.glob("events/*/v*.json"))
    damaged = tmp_path / f"events/metadata/v{newest + 1}.metadata.json"
    damaged.write_text("{")
    server.process.wait_until(lambda: server.get("/readyz", status=None).status == 503)
    server.get("/healthz")
    assert metrics(server)["gs_table_up",] == 0
    damaged.unlink()
    server.process.wait_until(lambda: server.get("/readyz", status=None).status == 200)


def test_a_catalog_alone_has_no_events(write_config, serve, tmp_path):
    server = serve(write_config({"catalog": {"location": "c"}, "layers": write_zones(tmp_path)}))
    assert server.get("/api/overview").json()["events"] is None
    assert "no table" in refusal(server, "from events")
    assert "no table" in refusal(server, "from zone")
    assert len(server.get("/api/layers/zone").json()["features"]) == 2
    for path in ("/api/events", "/api/pipeline", "/api/rejects"):
        server.get(path, status=404)
    server.post("/api/coverage/map", {}, status=404)
    server.get("/metrics")
    server.get("/readyz")
    server.process.stop()


def test_other_sites_cannot_reach_it(start):
    server = start()
    for host in ["localhost", f"127.0.0.1:{server.port}", "[::1]:1"]:
        server.get("/api/overview", headers={"Host": host})
    server.query("select 1", headers={"Origin": server.url})
    for headers in [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ]:
        server.get("/api/overview", headers=headers, status=403)
        server.query("select 1", headers=headers, status=403)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    policy = server.get("/", headers=link).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_other_machines_need_tokens(settings, write_config, geosluice):
    result = geosluice("serve", write_config(settings), "--listen", "0.0.0.0:0", status=78)
    assert "needs server.tokens" in result.stderr
    for section, cause in [
        ({"listen": "[::]:0"}, "needs server.tokens"),
        ({"listen": "8470"}, "an address and a port"),
        ({"url": "https://maps.example"}, "needs server.tokens"),
        ({"tokens": {"a": {"token": "hunter2"}}}, "at least 16"),
        ({"tokens": {"a": "hunter2"}}, "write it as"),
        ({"tokens": "hunter2"}, "tokens"),
        ({"tokens": {"a": {"token": ["hunter2"]}}}, "token"),
    ]:
        result = geosluice("serve", write_config(settings | {"server": section}), status=78)
        assert cause in result.stderr
        assert "hunter2" not in result.stderr


def test_every_route_but_a_few_needs_a_token(start):
    server = start(tokens=TOKENS)
    for path, methods in server.get("/api/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            call = (method.upper(), path.replace("{layer}", "zone"))
            if "tags" in operation:
                continue
            if operation.get("security") == []:
                server.request(*call)
                continue
            server.request(*call, status=401)
            server.request(*call, token=SECRETS["read"][:-1], status=401)
            server.request(*call, token=SECRETS["push"], status=403)
            for name in ("read", "admin"):
                assert server.request(*call, token=SECRETS[name], status=None).status in (200, 400)
    assert server.get("/api/overview", token=SECRETS["admin"]).json()["is_admin"]
    server.process.stop()
    assert "0123456789" not in server.process.stderr


def test_tls(start, tmp_path):
    subprocess.run(
        [shutil.which("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=t"]
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    server = start(tls={"certificate": "cert.pem", "key": "key.pem"})
    assert server.url.startswith("https://")
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        server.get("/healthz")
    server.tls = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    assert server.query("select 1 as n", headers={"Origin": server.url}) == [{"n": 1}]


def test_a_bad_key_or_a_busy_port_is_named(start, settings, write_config, geosluice):
    taken = f"127.0.0.1:{start().port}"
    assert "in use" in geosluice("serve", "pipeline.yaml", "--listen", taken, status=1).stderr
    tls = {"certificate": "events.csv", "key": "events.csv"}
    config = write_config(settings | {"server": {"tls": tls, "listen": "127.0.0.1:0"}})
    assert "PEM" in geosluice("serve", config, status=78).stderr


def test_a_table_made_with_another_geoid_level_is_refused(start, settings, write_config, geosluice):
    start()
    config = write_config(settings | {"geoid_level": 15})
    assert "geoid_level" in geosluice("serve", config, "--listen", "127.0.0.1:0", status=78).stderr


def test_large_bodies_are_refused_unread(start):
    server = start(limits={"body": "1kB"})
    server.query("select 1".ljust(1000))
    server.request("POST", "/api/query", headers={"Content-Length": "1025"}, status=413)
    with pytest.raises(ConnectionError):
        server.post("/api/query", iter([b" " * 600] * 2))


def test_a_caller_who_asks_too_often_holds_up_no_other(start):
    server = start(tokens=TOKENS, limits={"requests_per_second": 1})
    replies = [server.get("/api/overview", token=SECRETS["read"], status=None) for _ in range(60)]
    assert [reply.status for reply in replies[:5]] == [200] * 5
    assert any(reply.status == 429 and reply.headers["Retry-After"] for reply in replies)
    server.get("/api/overview", token=SECRETS["admin"])


def test_a_connection_too_many_is_closed_at_once(start):
    server = start(limits={"connections": 4})
    clients = [server.connect() for _ in range(4)]
    for client in clients:
        client.request("GET", "/healthz")
        client.getresponse().read()
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as extra:
        assert extra.recv(1) == b""


def test_the_description_matches_the_routes_and_their_replies(start, settings):
    settings["rollups"] = {"squares": {"grid": "geosot:12", "kpis": ["kpi"]}}
    server = start()
    view = {"kpi": "kpi", "column": "zone_id", "problems": {"rollup": "squares", "above": -1000}}
    description = server.get("/api/openapi.json").json()
    described = {
        (method.upper(), path): operation
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
    }
    routes = {
        route
        for source in (ROOT / "serve").glob("**/*.c")
        for route in re.findall(r'\{"([A-Z]+)", "(/(?!stac|assets)[^"]+)"', source.read_text())
    }
    assert set(described) == routes

    for (method, path), operation in described.items():
        is_plain = method == "GET" and "{" not in path and "tags" not in operation
        if is_plain or path.startswith("/api/coverage"):
            body = view if method == "POST" else None
            reply = server.request(method, path, body, params={"q": "e"})
            kind = reply.headers.get_content_type()
            schema = operation["responses"]["200"]["content"][kind]["schema"]
            content = reply.json() if kind.endswith("json") else reply.text
            jsonschema.validate(content, schema | {"components": description["components"]})
