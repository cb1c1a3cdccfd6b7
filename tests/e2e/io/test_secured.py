"""HDFS, Kafka and the Metastore behind Kerberos, TLS and passwords: one real set of each."""

import csv
import io
import json
import os
import select
import socket
import socketserver
import subprocess
import threading
import uuid
from pathlib import Path

import pytest
from support import fs
from support.checkout import ROOT
from support.events import event, write_csv, write_zones
from support.fs import BAD_CONFIG, FAILED, UNAVAILABLE
from support.kafka import Kafka
from support.proxy import FaultProxy
from support.services import Services
from support.stream import Stream

KINIT = ROOT / ".deps" / "prefix" / "bin" / "kinit"
PASSWORD = "wonderland"  # scripts/services.d/kafka.sh
SCRAM = {
    "security.protocol": "SASL_SSL",
    "sasl.mechanism": "SCRAM-SHA-512",
    "sasl.username": "alice",
}
GSSAPI = {"security.protocol": "SASL_SSL", "sasl.mechanism": "GSSAPI"}
long = pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")


class Estate(Services):
    @property
    def stranger(self):
        """The environment of someone who knows the realm and the servers, and has no ticket."""
        return {
            "KRB5_CONFIG": self["KRB5_CONFIG"],
            "KRB5CCNAME": "MEMORY:",
            "SSL_CERT_FILE": self["CA_FILE"],
            "HADOOP_CONF_DIR": str(self.folder / "hdfs" / "conf"),
        }

    @property
    def alice(self):
        return self.stranger | {"KRB5_CLIENT_KTNAME": self["KEYTAB"]}

    def security(self, keytab="KEYTAB"):
        return {
            "keytab": self[keytab],
            "krb5_conf": self["KRB5_CONFIG"],
            "ca_file": self["CA_FILE"],
        }

    def new_location(self):
        return f"{self['HDFS_URL']}/{uuid.uuid4().hex[:8]}"

    def new_name(self, uri=None):
        """The keys of a config's `table` for a new name in the Metastore."""
        uri = uri or self["METASTORE_URI"].replace("127.0.0.1", "localhost")
        metastore = {"uri": uri, "principal": "hive/_HOST@GEOSLUICE.TEST"}
        return {"name": f"default.events_{uuid.uuid4().hex[:8]}", "metastore": metastore}

    def ask_namenode(self, target, method="GET"):
        """Through curl, as alice."""
        command = ["curl", "-sS", "--fail", "--noproxy", "*", "--negotiate", "--user", ":"]
        command += ["--cacert", self["CA_FILE"], "-X", method, self["WEBHDFS_URL"] + target]
        return json.loads(subprocess.check_output(command, env=os.environ | self.alice) or "null")

    def tokens_issued(self):
        """The bean FSNamesystem has the same count, but up to ten seconds old."""
        beans = self.ask_namenode("/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")[
            "beans"
        ]
        return beans[0]["CurrentTokensCount"]

    def logins(self, name):
        """Since the KDC last started."""
        lines = (self.folder / "kdc" / "server.log").read_text().splitlines()
        return sum("AS_REQ" in line and "ISSUE" in line and f" {name}@" in line for line in lines)


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    folder = os.environ.get("GS_TEST_SECURED_DIR") or tmp_path_factory.mktemp("services")
    with Estate(folder).running("kdc", "kafka", "hdfs", "metastore") as services:
        yield services


@pytest.fixture
def stream(estate, tmp_path, write_config, load_table):
    """The test uses the broker's plain port, and the product is told only of a secured one."""
    stream = Stream(Kafka(estate["KAFKA_BROKERS"]), tmp_path, write_config, load_table, 2)
    stream.source["brokers"] = estate["KAFKA_SASL_BROKERS"]
    stream.source["properties"] = {}
    stream.settings["security"] = estate.security()
    return stream


def column(output, name):
    return sorted(int(row[name]) for row in csv.DictReader(io.StringIO(output)))


# ---- Tickets ----


def test_ingestion_runs_on_through_renewals_and_waits_out_a_dead_kdc(
    estate, stream, geosluice, write_config
):
    stream.source["properties"] = GSSAPI
    stream.settings["security"] = estate.security("BRIEF_KEYTAB")
    stream.settings["table"] |= {
        "location": estate.new_location(),
        "webhdfs": estate["WEBHDFS_URL"],
    }
    stream.settings["table"] |= estate.new_name()
    reader = write_config(stream.settings | {"security": estate.security()}, "reader.yaml")
    sent = 0

    def send_one():
        nonlocal sent
        stream.send([sent])
        sent += 1

    def stored():
        query = ["query", reader, "select serial from events", "--format", "csv"]
        return column(geosluice(*query, status=None).stdout, "serial")

    run = geosluice.start("run", stream.config, env={"PATH": ""})
    send_one()
    run.wait_until(lambda: stored() == [0])
    # A ticket lasts six seconds and is renewed after three, so the first is long dead by then.
    logins = estate.logins("brief")
    run.wait_until(lambda: send_one() or estate.logins("brief") >= logins + 3)
    run.wait_until(lambda: stored() == list(range(sent)))
    assert "the Kerberos ticket has expired" not in run.stderr

    estate("stop", "kdc")
    try:
        run.wait_until(lambda: send_one() or "the Kerberos ticket has expired" in run.stderr)
        assert "Cannot contact any KDC" in run.stderr
        send_one()
    finally:
        estate("start", "kdc")
    run.wait_until(lambda: stored() == list(range(sent)))
    run.stop()
    assert geosluice("rejects", reader, "--json").stdout == ""


@long
def test_kafka_alone_keeps_the_ticket_fresh(estate, stream, geosluice):
    stream.source["properties"] = GSSAPI
    stream.settings["security"] = estate.security("BRIEF_KEYTAB")
    logins = estate.logins("brief")
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: estate.logins("brief") >= logins + 4)
    stream.send(range(10))
    run.wait_until(lambda: stream.row_count() == 10)
    run.stop()
    assert "expired" not in run.stderr


def test_a_ticket_from_kinit_that_expires_stalls_until_the_next(
    estate, stream, geosluice, tmp_path
):
    env = estate.stranger | {"KRB5CCNAME": f"FILE:{tmp_path}/ticket"}

    def kinit(life):
        command = [KINIT, "-l", life, "-k", "-t", estate["KEYTAB"], "alice"]
        subprocess.run(command, env=os.environ | env, check=True)

    del stream.settings["security"]
    stream.source["properties"] = GSSAPI
    kinit("3s")
    run = geosluice.start("run", stream.config, env=env)
    run.wait_until(lambda: "the Kerberos ticket has expired; run kinit" in run.stderr)
    stream.send(range(10))
    kinit("1h")
    run.wait_until(lambda: stream.row_count() == 10)
    run.stop()
    stream.assert_holds(range(10))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"keytab": "absent.keytab"}, "absent.keytab"),
        ({"principal": "brief"}, "no suitable keys for brief@"),
        ({"keytab": "outdated.keytab"}, "keys may have been changed"),
        ({"keytab": None}, "No Kerberos credentials available"),
    ],
)
def test_a_login_that_cannot_work_stops_the_run(estate, stream, geosluice, tmp_path, change, words):
    keys = bytearray(Path(estate["KEYTAB"]).read_bytes())
    keys[-10] ^= 1
    (tmp_path / "outdated.keytab").write_bytes(keys)
    stream.source["properties"] = GSSAPI
    stream.settings["security"] = {k: v for k, v in (estate.security() | change).items() if v}
    assert words in geosluice("run", stream.config, env=estate.stranger, status=78).stderr


# ---- HDFS ----


def test_the_contract_holds_with_kerberos_and_the_namenode_is_spared_tokens(estate):
    before = estate.tokens_issued()
    fs.check_contract(estate.new_location(), estate.alice)
    assert estate.tokens_issued() == before + 1


@long
def test_the_contract_holds_through_httpfs_with_kerberos(estate):
    with estate.running("httpfs"):
        fs.check_contract(
            estate.new_location(), estate.alice | {"WEBHDFS_URL": estate["HTTPFS_URL"]}
        )


def test_swebhdfs_names_the_server_itself(estate):
    path = estate["WEBHDFS_URL"].replace("https", "swebhdfs") + f"/{uuid.uuid4().hex}"
    fs.call("write", path, estate.alice | {"HADOOP_CONF_DIR": ""}, "hello")
    found = estate.ask_namenode(f"/webhdfs/v1/{path.split('/')[-1]}?op=GETFILESTATUS")["FileStatus"]
    assert (found["owner"], found["length"]) == ("alice", 5)


def test_a_server_that_cannot_be_trusted_or_a_missing_ticket_is_named(estate):
    path = estate.new_location()
    by_number = estate["WEBHDFS_URL"].replace("localhost", "127.0.0.1")
    others = str(ROOT / ".deps" / "prefix" / "ssl" / "cacert.pem")
    for change in {"SSL_CERT_FILE": others}, {"WEBHDFS_URL": by_number}:
        assert "certificate" in fs.call("list", path, estate.alice | change, status=BAD_CONFIG)
    assert "run kinit" in fs.call("list", path, estate.stranger, status=BAD_CONFIG)


def ask_for_kerberos(then):
    def behave(exchange):
        if exchange.headers["Authorization"]:
            then(exchange)
        else:
            exchange.answer(401, {"WWW-Authenticate": "Negotiate"}, b"")

    return behave


def test_a_ticket_follows_a_redirect_to_the_same_server_only(estate):
    heard = []

    def listen(exchange):
        heard.append(exchange.headers["Authorization"] is not None)
        exchange.answer(200, {}, b"")

    with FaultProxy("") as gateway, FaultProxy("") as stranger:
        env = estate.alice | {"WEBHDFS_URL": f"http://localhost:{gateway.server_port}"}
        for server in gateway, stranger:
            to = {"Location": f"http://localhost:{server.server_port}/second-step"}
            redirect = ask_for_kerberos(lambda exchange, to=to: exchange.answer(307, to, b""))
            server.inject(listen, file="second-step")
            gateway.inject(redirect, file="first", times=2)
            fs.call("read", "hdfs://cluster/first", env)
    assert heard == [True, False]


def test_a_server_that_the_kdc_does_not_know_or_that_refuses_the_ticket_is_named(estate):
    with FaultProxy("") as server:
        server.inject(ask_for_kerberos(lambda exchange: exchange.answer(403, {}, b"")), times=9)
        env = estate.alice | {"WEBHDFS_URL": server.url}
        message = fs.call("read", "hdfs://cluster/x", env, status=UNAVAILABLE, patience_ms=0)
        assert "HTTP/127.0.0.1" in message and "not found in Kerberos database" in message
        env["WEBHDFS_URL"] = server.url.replace("127.0.0.1", "localhost")
        message = fs.call("read", "hdfs://cluster/x", env, status=UNAVAILABLE, patience_ms=0)
        assert "refuses our Kerberos ticket" in message


def test_a_shard_needs_only_the_token_of_its_container(estate, geosluice, tmp_path):
    source, mirror, tokens = estate.new_location(), estate.new_location(), tmp_path / "tokens"
    lines = "".join(json.dumps(event(n)) + "\n" for n in range(20))
    fs.call("write", f"{source}/dt=1/a.jsonl", estate.alice, lines)
    write_zones(tmp_path)
    estate("token", tokens)
    container = estate.stranger | {"HADOOP_TOKEN_FILE_LOCATION": str(tokens)}
    enrich = ["enrich", "--layer", "zone=zones.geojson:code"]
    geosluice(*enrich, source, "-o", f"{mirror}/", "--shard", "1/1", env=container)
    read_back = ["enrich", mirror, "--keytab", estate["KEYTAB"]]
    assert column(geosluice(*read_back, env=estate.stranger).stdout, "serial") == list(range(20))

    heard = []
    with FaultProxy("") as other:
        other.inject(
            lambda exchange: (heard.append(exchange.target), exchange.answer(200, {}, b""))
        )
        fs.call("read", "hdfs://127.0.0.1:1/x", container | {"WEBHDFS_URL": other.url})
    assert len(heard) == 1 and "delegation" not in heard[0]

    whole = tokens.read_bytes()
    at = whole.index(b"HDFS_DELEGATION_TOKEN") - 2  # the end of its password
    tokens.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    assert "HADOOP_TOKEN_FILE_LOCATION" in fs.call("list", source, container, status=FAILED)
    tokens.write_bytes(whole[:at])
    assert "cut short" in fs.call("list", source, container, status=BAD_CONFIG)


# ---- Kafka ----


@pytest.mark.parametrize(
    "login", [SCRAM | {"sasl.password": "${PASSWORD}"}, pytest.param(GSSAPI, marks=long)]
)
def test_every_client_logs_in(estate, stream, geosluice, tmp_path, login):
    kafka, env = stream.kafka, {"PASSWORD": PASSWORD}
    feed, pushes, intake = (kafka.create_topic() for _ in range(3))
    stream.source["properties"] = login
    stream.settings |= {
        "metadata": {"topic": pushes},
        "feed": {"topic": feed},
        "balance": {"exchange": True, "partitions": 2, "topic_prefix": stream.topic},
    }
    stream.send(range(40))
    said = geosluice("run", stream.config, "--until-end", env=env).stderr
    stream.assert_holds(range(40))
    assert len(kafka.consume(feed)) == 40

    moved = (tmp_path / "zones.geojson").read_text().replace("[12,", "[13,")
    (tmp_path / "moved.geojson").write_text(moved)
    push = ["--layer", "zone", "--push", "moved.geojson", "--from", "2030-01-01"]
    geosluice("layers", stream.config, *push, env=env)
    assert [json.loads(message.value())["id"] for message in kafka.consume(pushes)] == ["east"]

    status = geosluice("status", stream.config, env=env)
    assert "Kafka" not in status.stderr and stream.topic in status.stdout
    assert PASSWORD not in said + status.stdout

    stream.settings["catalog"] = {"location": "catalog", "intake": {"topic": intake}}
    kafka.produce(intake, [b"unsigned"])
    worker = geosluice.start("catalog", "pull", stream.config, "--follow", env=env)
    rejects = ["catalog", "rejects", stream.config]
    worker.wait_until(lambda: "signature" in geosluice(*rejects, env=env, status=None).stdout)
    worker.stop()


def test_generate_and_init_take_a_file_of_properties(estate, stream, geosluice, tmp_path):
    properties = SCRAM | {"sasl.password": PASSWORD, "ssl.ca.location": estate["CA_FILE"]}
    lines = ["\ufeff# as kcat reads it", "", *(f"{k} = {v}" for k, v in properties.items())]
    (tmp_path / "client.properties").write_text("\r\n".join(lines))
    topic = ["--brokers", estate["KAFKA_SASL_BROKERS"], "--topic", stream.topic]
    topic += ["--kafka-properties", "client.properties"]
    geosluice("generate", *topic, "--rows", 30, "--format", "json")
    geosluice("init", *topic, "-o", "draft.yaml")
    assert PASSWORD not in (tmp_path / "draft.yaml").read_text()
    env = {"KAFKA_SASL_PASSWORD": PASSWORD}
    geosluice("run", "draft.yaml", "--until-end", env=env)
    count = ["query", "draft.yaml", "select count(*) as n from events", "--format", "csv"]
    assert column(geosluice(*count, env=env).stdout, "n") == [30]


def test_a_client_certificate_is_found_beside_the_config(estate, stream, geosluice, tmp_path):
    (tmp_path / "keys").symlink_to(estate.folder / "kdc")
    stream.source["brokers"] = estate["KAFKA_TLS_BROKERS"]
    stream.source["properties"] = {
        "security.protocol": "SSL",
        "ssl.certificate.location": "keys/certificate.pem",
        "ssl.key.location": "keys/key.pem",
    }
    stream.send(range(10))
    geosluice("run", stream.config, "--until-end", cwd="/")
    stream.assert_holds(range(10))


@pytest.mark.parametrize(
    ("password", "trusts", "words"),
    [("hush-hush", True, "invalid credentials"), (PASSWORD, False, "certificate verify failed")],
)
def test_a_refused_password_or_broker_stalls_and_says_so(
    stream, geosluice, password, trusts, words
):
    stream.source["properties"] = SCRAM | {"sasl.password": password}
    if not trusts:
        del stream.settings["security"]["ca_file"]
    stream.send(range(10))
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: words in run.stderr)
    assert password not in run.stderr and stream.row_count() == 0


# ---- The Metastore ----


class Tap(socketserver.BaseRequestHandler):
    """Passes bytes both ways, and keeps them."""

    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream:
            other = {self.request: upstream, upstream: self.request}
            while part := (side := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                self.server.heard += part
                other[side].sendall(part)


@pytest.mark.parametrize("level", ["authentication", "integrity", "privacy", ""])
def test_the_metastore_is_reached_at_each_level(estate, geosluice, write_config, tmp_path, level):
    setting = f"<property><name>hadoop.rpc.protection</name><value>{level}</value></property>"
    (tmp_path / "core-site.xml").write_text(f"<configuration>{setting}</configuration>")
    source = {"files": [write_csv(tmp_path / "in.csv", map(event, range(5)))]}
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tap) as tap:
        tap.upstream, tap.heard = ("127.0.0.1", estate["METASTORE_URI"].split(":")[-1]), bytearray()
        threading.Thread(target=tap.serve_forever, args=(0.02,), daemon=True).start()
        table = estate.new_name(f"thrift://localhost:{tap.server_address[1]}") | {"location": "t"}
        config = write_config({"source": source, "table": table, "security": estate.security()})
        geosluice("run", config, env={"HADOOP_CONF_DIR": str(tmp_path)})
        tap.shutdown()
    assert (b"get_table" in tap.heard) == (level in ("authentication", "integrity"))
    signed_only = b"\x05\x04\x00\xff"  # how RFC 4121 begins such a message from a client
    calls = tap.heard.count(b"get_table") // 2
    assert (tap.heard.count(signed_only) > calls > 0) == (level == "integrity")
