"""Providers, and what they push over HTTP and through Kafka."""

import base64
import hashlib
import json
from functools import partial

import pytest
from confluent_kafka import TopicPartition
from support.publisher import Intake, sign
from support.records import stac_item, umm_granule
from support.scenes import GUARDED, TOKENS


@pytest.fixture
def make_intake(geosluice, write_config, read_table):
    return partial(Intake, geosluice, write_config, read_table)


@pytest.fixture
def intake(make_intake):
    return make_intake()


def test_managing_providers(intake):
    token = intake.register("acme", "--id", "A*", "--format", "stac")
    files = [path for path in intake.location.rglob("*") if path.is_file()]
    assert token.startswith("acme.") and not any(
        token[5:].encode() in f.read_bytes() for f in files
    )
    stored = json.loads(intake.journal("provider")[0]["document"])
    assert stored["token_sha256"] == hashlib.sha256(token.encode()).hexdigest()

    intake("provider set", "acme", "--id", "", "--folder", ".", "--every", "2m")
    (provider,) = intake.lines("provider list")
    assert provider["formats"] == ["stac"] and provider["pull"]["every_s"] == 120
    assert not {"ids", "token_sha256"} & provider.keys()

    for arguments, status, reason in [
        (["acme", "--collection", "*"], 1, "already"),
        (["other"], 2, "--collection"),
        (["a b", "--collection", "*"], 2, "letters"),
        (["other", "--collection", "*", "--format", "csv"], 2, "not a format"),
        (["other", "--collection", "*", "--static", "http://u:p@127.0.0.1:1/"], 2, "--auth-env"),
    ]:
        assert reason in intake("provider add", *arguments, status=status).stderr
    intake("provider remove", "acme")
    assert intake.lines("provider list") == []


def test_a_push_over_http(intake, serve):
    rules = ["--id", "A*", "--format", "stac", "--data-file", "*.tif"]
    token = intake.register("acme", *rules, collection="acme-*")
    rival = intake.register("rival", "--file", "*.json", collection="rival")
    server = serve(intake.config)
    push = partial(server.post, "/api/records", token=token)

    def item(day, name="A1", **more):
        return stac_item(name, "acme-1", updated=f"2024-06-0{day}T00:00:00Z", **more)

    for day, outcome in [(2, "added"), (2, "unchanged"), (1, "outdated"), (3, "replaced")]:
        assert push(item(day)).json()[outcome] == 1
    assert [row["provider"] for row in intake.journal()] == ["acme", "acme"]
    assert json.loads(intake.journal()[-1]["original"]) == item(3)

    program = {"x": {"href": "run.exe", "roles": ["data"]}}
    mixed = [
        item(1, "A2"),
        item(1, "B"),
        stac_item("A3"),
        umm_granule("A4"),
        item(4, assets=program),
    ]
    reply = push(mixed, status=422).json()
    assert (reply["added"], reply["rejected"]) == (1, 4)
    rules = ["ids", "collections", "formats", "data_files"]
    for reject, rule in zip(reply["rejects"], rules, strict=True):
        assert f"is not among the {rule} allowed to acme" in reject["reason"]

    listed = server.get("/api/records/rejects", token=token).json()["rejects"]
    assert listed == reply["rejects"]
    first = f"/api/records/rejects/{listed[0]['id']}"
    assert server.get(first, token=token).json() == item(1, "B")
    server.get(first, token=rival, params={"provider": "acme"}, status=404)
    server.request("DELETE", "/api/records/rejects", token=token, status=204)
    assert intake.lines("rejects") == []

    body = json.dumps(item(1, "A5")).encode()
    digest = base64.b64encode(hashlib.sha256(body).digest()).decode()
    push(body + b" ", headers={"Content-Digest": f"sha-256=:{digest}:"}, status=422)
    push(body, headers={"Content-Digest": f"sha-256=:{digest}:"})
    push(stac_item("r", "rival"), token=rival, params={"name": "r.txt"}, status=422)
    push(stac_item("r", "rival"), token=rival, params={"name": "r.json"})

    transaction = partial(server.post, "/stac/collections/acme-1/items", item(1, "A6"))
    transaction(token=rival, status=403)
    transaction(token=token, status=201)

    server.request("DELETE", "/api/records/acme-1/A1", token=rival, status=403)
    server.request("DELETE", "/api/records/acme-1/A1", token=token, status=204)
    server.get("/stac/collections/acme-1/items/A1/umm-g", status=404)
    assert server.get("/stac/collections/acme-1/items/A2/umm-g").json()["GranuleUR"] == "A2"
    server.get("/api/providers", token=token, status=403)

    renewed = intake("provider token", "acme").stdout.strip()
    server.process.wait_until(lambda: push(item(1), token=renewed, status=None).status == 200)
    push(item(1), status=401)
    server.process.stop()


def test_the_rejects_of_every_sender_are_listed(make_intake, serve):
    intake = make_intake(server=GUARDED)
    root, acme = TOKENS["root"], intake.register("acme")
    assert intake.lines("rejects", "root") == []
    assert "no provider" in intake("rejects", "rot", status=1).stderr
    server = serve(intake.config)
    server.post("/api/records", b"from root", token=root, status=422)
    server.post("/api/records", b"from acme", token=acme, status=422)

    rejects = intake.lines("rejects")
    assert [each["provider"] for each in rejects] == ["root", "acme"]
    assert intake.lines("rejects", "root") == rejects[:1]
    assert intake("rejects", "--show", rejects[0]["id"]).stdout == "from root"

    path, everyone = "/api/records/rejects", {"provider": "*"}
    assert server.get(path, token=root, params=everyone).json()["rejects"] == rejects
    assert server.get(path, token=acme, params=everyone).json()["rejects"] == rejects[1:]
    assert server.get(f"{path}/{rejects[1]['id']}", token=root, params=everyone).text == "from acme"
    server.get(f"{path}/{rejects[0]['id']}", token=acme, params=everyone, status=404)
    (provider,) = server.get("/api/providers", token=root).json()["providers"]
    assert provider["status"]["rejects"] == 1

    server.request("DELETE", path, token=acme, params=everyone, status=204)
    assert intake.lines("rejects") == rejects[:1]
    intake("rejects", "--clear")
    assert intake.lines("rejects") == []


def test_a_push_through_kafka(make_intake, geosluice, kafka, tmp_path):
    topic = kafka.create_topic()
    intake = make_intake(kafka={"brokers": kafka.brokers}, intake={"topic": topic})
    token = intake.register("acme", collection="scenes")
    signed = partial(sign, token, tmp_path)

    def send(*names, **headers):
        for document in (json.dumps(stac_item(name)) for name in names):
            kafka.produce(topic, [document], headers=signed("put", topic, "", document) | headers)

    def work_until(offset):
        def offsets():
            return [json.loads(row["document"])["next"] for row in intake.journal("push-offset")]

        worker = geosluice.start("catalog", "pull", intake.config, "--follow")
        worker.wait_until(lambda: offset in offsets())
        worker.stop()

    send("a", "b", "a")
    send("altered", **signed("put", topic, "", json.dumps(stac_item("a"))))
    send("renamed", name="other.json")
    send("with a token", signature="", token=token)
    send("damaged", checksum="md5:" + "0" * 32)
    deletion = signed("delete", topic, "scenes", "a") | {"collection": "scenes"}
    for key in "ba":
        kafka.produce(topic, [None], key=key, headers=deletion)
    work_until(9)
    rejects = intake.lines("rejects")
    assert ["signature" in each["reason"] for each in rejects if not each["provider"]] == [True] * 4
    assert ["checksum" in each["reason"] for each in rejects if each["provider"]] == [True]

    send("expired", "c")
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 10)]).values():
        deletion.result()
    work_until(11)
    changes = [(row["id"], row["deleted"]) for row in intake.journal()]
    assert changes == [("a", False), ("b", False), ("a", True), ("c", False)]
    assert "offsets 9 to 9 of partition 0 expired" in intake("rejects").stdout

    copy = json.dumps(stac_item("b", **{"geosluice:restricted": True}))
    kafka.produce(topic, [copy], headers=signed("put", topic, "", copy))
    work_until(12)
    assert "the links have been taken" in intake("rejects", "acme").stdout
    assert len(intake.journal()) == len(changes)
