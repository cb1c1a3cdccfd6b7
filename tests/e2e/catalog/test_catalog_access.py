"""Restrictions and grants, as an administrator manages them."""

import json

import pytest
from support.publisher import Publisher
from support.scenes import GUARDED, TOKENS, on_both_backends, scene
from support.waiting import wait_until

pytestmark = on_both_backends

ROOT, ANA = TOKENS["root"], TOKENS["ana"]
COLLECTION = "/stac/collections/optical"


@pytest.fixture
def catalog(make_catalog):
    catalog = make_catalog(server=GUARDED)
    catalog.add([scene("a")])
    catalog("restrict", "optical")
    return catalog


@pytest.mark.parametrize("path", ["/items/a", "/items/a/umm-g", ""])
def test_a_copy_without_links_is_refused_on_every_way_in(catalog, serve, tmp_path, path):
    server = serve(catalog.config)
    stored = [server.get(COLLECTION + each, token=ROOT).json() for each in ("", "/items/a")]
    copy = server.get(COLLECTION + path, token=ANA).json()
    reason = "the links have been taken"

    assert reason in catalog("add", "-", input=json.dumps(copy), status=1).stderr
    assert reason in server.post("/api/records", copy, token=ROOT, status=422).text
    if "umm-g" not in path:
        for method in ("PUT", "PATCH"):
            reply = server.request(method, COLLECTION + path, copy, token=ROOT, status=400)
            assert reason in reply.text
    server.process.stop()

    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "copy.json").write_text(json.dumps(copy))
    with Publisher() as mirror:
        mirror.pages["/search"] = {"features": [copy]}
        sources = {"folder": "drop", "stac-api": f"{mirror.url}/search"}
        for kind, address in sources.items():
            options = (kind, "--collection", "*", f"--{kind}", address)
            catalog.geosluice("catalog", "provider", "add", catalog.config, *options)
        catalog("pull", status=None)
    for kind in sources:
        assert reason in catalog("rejects", kind).stdout

    server = serve(catalog.config)
    for each, record in zip(("", "/items/a"), stored, strict=True):
        now = server.get(COLLECTION + each, token=ROOT).json()
        assert now | {"links": []} == record | {"links": []}


def test_a_misspelt_collection_or_user_is_refused(catalog, serve):
    server = serve(catalog.config)
    for lift in ([], ["--lift"]):
        assert 'no collection "optcal"' in catalog("restrict", "optcal", *lift, status=1).stderr
    for method in ("PUT", "DELETE"):
        server.request(method, "/stac/collections/optcal/restriction", token=ROOT, status=404)
    for deny in ([], ["--deny"]):
        assert 'no user "anna"' in catalog("grant", "optical", "anna", *deny, status=1).stderr
    for status in ("granted", "denied"):
        decision = {"status": status}
        server.request("PUT", "/stac/grants/optical/anna", decision, token=ROOT, status=404)
    assert catalog("grants").stdout == ""
    assert server.get("/stac/restrictions", token=ROOT).json() == {
        "restrictions": [{"collection": "optical"}]
    }


def test_what_outlasts_its_collection_or_token_can_be_withdrawn(catalog, make_catalog):
    catalog("grant", "optical", "ana")
    without_tokens = make_catalog()
    without_tokens("grant", "optical", "ana", "--deny")
    assert json.loads(catalog("grants").stdout)["status"] == "denied"
    without_tokens("grant", "optical", "ana", status=1)

    catalog("delete", "optical", "a")
    catalog("delete", "optical")
    catalog("restrict", "optical", "--lift")
    catalog("restrict", "optical", "--lift", status=1)


def test_the_revision_shows_that_something_has_changed(catalog, serve):
    server = serve(catalog.config)

    def revision():
        return server.get("/stac/revision", token=ANA).json()["revision"]

    server.get("/stac/revision", status=401)
    first = revision()
    catalog.add([scene("a")])
    assert revision() == first
    catalog.add([scene("b")])
    wait_until(lambda: revision() == first + 1, "the new revision")
    server.get(f"{COLLECTION}/items/b", token=ANA)

    server.request("DELETE", f"{COLLECTION}/restriction", token=ROOT, status=204)
    assert revision() == first + 2
    assert server.get("/stac/restrictions", token=ANA).json() == {"restrictions": []}
    described = server.get("/stac/api", token=ANA).json()["paths"]
    assert {"/stac/revision", "/stac/restrictions"} <= described.keys()
