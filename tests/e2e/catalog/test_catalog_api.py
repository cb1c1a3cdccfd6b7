"""The STAC API, as outside clients see it."""

import json
import socket
from types import SimpleNamespace

import pystac
import pytest
from pystac_client import Client
from stac_api_validator import validations
from support.scenes import GUARDED, TOKENS, box, ids, instant, on_both_backends, scene, walk
from support.waiting import wait_until

pytestmark = on_both_backends

ITEMS = "/stac/collections/optical/items"


def scenes(count):
    return [
        scene(
            f"n{n}",
            area=(n, 0, n + 1, 1),
            datetime=instant(days=n),
            title=f"Flood {n}",
            **{"eo:cloud_cover": n % 100},
        )
        for n in range(count)
    ]


@pytest.fixture
def outside_hosts(monkeypatch):
    """Refuses, and lists, every host but this one that Python is asked to reach."""
    asked, look_up = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            asked.append(host)
            raise OSError(f"{host} is not this machine")
        return look_up(host, *arguments, **options)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    return asked


def test_pystac_client_drives_the_server(make_catalog, serve, outside_hosts):
    catalog = make_catalog()
    catalog.add([*scenes(30), scene("a/b c?", "odd/name", description="Glaciers")])
    client = Client.open(f"{serve(catalog.config).url}/stac")
    as_json = {"op": "<", "args": [{"property": "eo:cloud_cover"}, 20]}
    for method, condition, language in [
        ("GET", "eo:cloud_cover < 20", "cql2-text"),
        ("POST", as_json, "cql2-json"),
    ]:
        search = client.search(
            method=method,
            collections=["optical"],
            intersects=box(4.5, 0, 40, 0.5),
            datetime="2024-01",
            filter=condition,
            filter_lang=language,
            sortby="-properties.eo:cloud_cover",
            limit=3,
        )
        assert [item.id for item in search.items()] == [f"n{n}" for n in range(19, 3, -1)]
    part = client.search(ids=["n2"], fields=["id", "properties.title"]).items_as_dicts()
    assert list(part) == [{"id": "n2", "properties": {"title": "Flood 2"}}]
    assert [collection.id for collection in client.get_collections()] == ["odd/name", "optical"]
    assert [found.id for found in client.collection_search(q="optical").collections()] == [
        "optical"
    ]
    assert client.get_collection("optical").extent.spatial.bboxes == [[0, 0, 30, 1]]
    assert len(list(client.get_collection("optical").get_items())) == 30
    odd = next(client.search(collections=["odd/name"]).items())
    assert pystac.Item.from_file(odd.get_self_href()).id == "a/b c?"
    assert not outside_hosts


def test_the_validator_accepts_every_class(make_catalog, serve, monkeypatch, outside_hosts):
    # These three fetch JSON schemas from the internet, and the first two open every asset too.
    passing = SimpleNamespace(validate_dict=lambda _: True)
    monkeypatch.setattr(validations, "StacValidate", lambda **_: passing)
    monkeypatch.setattr(validations, "stac_check", lambda *_: None)
    monkeypatch.setattr(pystac.STACObject, "validate", lambda _: [])
    # It gives writes time to show, which ours do at once.
    monkeypatch.setattr(validations, "time", SimpleNamespace(sleep=lambda _: None))
    catalog = make_catalog()
    catalog.add([*scenes(120), scene("other", "radar")])
    _, errors = validations.validate_api(
        root_url=f"{serve(catalog.config).url}/stac",
        ccs_to_validate=[
            *("core", "collections", "features", "features#filter", "transaction", "filter"),
            *("item-search", "item-search#sort", "item-search#fields", "item-search#filter"),
        ],
        collection="optical",
        geometry=json.dumps(box(0, 0, 120, 1)),
        auth_bearer_token=None,
        auth_query_parameter=None,
        fields_nested_property="properties.eo:cloud_cover",
        validate_pagination=True,
        query_config=validations.QueryConfig(*[None] * 13),
        transaction_collection="radar",
        headers={},
        open_assets_urls=False,
    )
    assert not errors, "\n".join(errors)
    assert not outside_hosts


def test_transactions_refuse_what_does_not_fit(make_catalog, serve):
    catalog = make_catalog()
    catalog.add([scene("a", updated=instant(days=2))])
    server = serve(catalog.config)
    server.post(ITEMS, scene("a"), status=409)
    server.post(ITEMS, scene("b", "radar"), status=400)
    server.post(ITEMS, scene("b", datetime="soon"), status=400)
    server.post("/stac/collections/radar/items", scene("b", "radar"), status=404)
    server.request("PUT", f"{ITEMS}/b", scene("b"), status=404)
    server.request("PUT", f"{ITEMS}/a", scene("a", updated=instant(days=1)), status=409)
    server.request("PATCH", f"{ITEMS}/a", {"id": "b"}, status=400)
    server.request("DELETE", "/stac/collections/optical", status=409)

    described = server.get("/stac/collections/optical").json() | {"title": "Optical"}
    del described["geosluice:implied"]
    server.post("/stac/collections", described, status=201)
    server.post("/stac/collections", described, status=409)
    created = server.post(ITEMS, scene("far", area=(-70, -9, -69, -8)), status=201)
    assert created.headers["Location"] == f"{server.url}{ITEMS}/far"
    assert server.get("/stac/collections/optical").json()["extent"] == described["extent"]
    for path in (f"{ITEMS}/a", f"{ITEMS}/far", "/stac/collections/optical"):
        server.request("DELETE", path, status=204)
        server.get(path, status=404)


def leaks(server, token):
    """The routes by which the holder of `token` learns anything of the secret scene's links."""
    paths = [
        "",
        "/a",
        "/a/original",
        "/b/similar",
        "?fields=assets,links,properties",
        "?sortby=mirror&limit=1",
    ]
    found = [
        path for path in paths if "vault" in server.get(ITEMS + path, token=token, status=None).text
    ]
    for probe in [
        {"q": "vault"},
        {"filter": "mirror LIKE '%vault%'"},
        {"filter": "spares LIKE '%vault%'"},
        {"filter": "description LIKE '%vault%'"},
    ]:
        found += [probe] * bool(server.post("/stac/search", probe, token=token).json()["features"])
    return found


def test_links_appear_on_every_server_once_access_is_granted(make_catalog, serve):
    catalog = make_catalog(server=GUARDED)
    url = "s3://vault/a.tif"
    hiding_places = {"mirror": url, "spares": [url], "nested": {"at": [url]}}
    secret = scene("a", title="Harbour", description=f"见{url}", **hiding_places)
    catalog.add([secret | {"links": [{"rel": "via", "href": url}]}, scene("b")])
    first = serve(catalog.config)
    second = serve(make_catalog({"index": "second"}, "second.yaml", server=GUARDED).config)
    root, ana, bob = TOKENS.values()
    everything = leaks(first, ana)
    assert len(everything) == 9

    first.request("PUT", "/stac/collections/optical/restriction", token=ana, status=403)
    first.request("PUT", "/stac/collections/optical/restriction", token=root, status=204)
    assert leaks(first, ana) == []
    wait_until(lambda: leaks(second, ana) == [], "the restriction")
    [listed] = walk(second, {"q": "harbour"}, token=ana)
    assert listed["properties"]["geosluice:restricted"] and listed["assets"] == {}
    first.request("PUT", f"{ITEMS}/a", listed, token=root, status=400)
    rows = json.dumps(first.query("from catalog", token=ana))
    assert "Harbour" in rows and "vault" not in rows
    first.query("from gs_catalog_journal", token=ana, status=400)
    assert "vault" not in first.get(f"{ITEMS}/a/umm-g", token=ana).text

    second.post("/stac/grants", {"collection": "optical", "reason": "a thesis"}, token=ana)
    assert leaks(second, ana) == []
    assert second.get("/stac/grants", token=bob).json() == {"grants": []}
    second.request("PUT", "/stac/grants/optical/ana", {"status": "granted"}, token=ana, status=403)
    grant = first.request("PUT", "/stac/grants/optical/ana", {"status": "granted"}, token=root)
    assert grant.json()["reason"] == "a thesis"
    wait_until(lambda: leaks(second, ana) == everything, "the grant")
    assert leaks(second, bob) == []

    catalog("grant", "optical", "ana", "--deny")
    wait_until(lambda: leaks(second, ana) == [], "the end of the grant")


def test_a_saved_search_publishes_new_matches(make_catalog, serve, kafka):
    topic = kafka.create_topic()
    publishing = {"kafka": {"brokers": kafka.brokers}, "matches_topic": topic}
    catalog = make_catalog(publishing)
    catalog.add([scene("before", title="Flood")])
    catalog("restrict", "optical")
    servers = [
        serve(catalog.config),
        serve(make_catalog(publishing | {"index": "b"}, "b.yaml").config),
    ]
    servers[0].request("PUT", "/stac/searches/wet", {"bbox": [1]}, status=400)
    # Read the short way round, this polygon would lie over the Pacific.
    search = {"q": "flood", "intersects": box(-130, -60, 110, 70)}
    servers[0].request("PUT", "/stac/searches/wet", search, status=204)
    assert servers[0].get("/stac/searches").json()["searches"] == [
        {"name": "wet", "user": "local", "search": search}
    ]

    def matches(count):
        wait_until(lambda: len(kafka.consume(topic)) >= count, f"{count} matches")
        return [json.loads(message.value()) for message in kafka.consume(topic)]

    pacific = scene("pacific", area=(170, 0, 171, 1), title="Flood")
    catalog.add([scene("first", title="Floods"), pacific, scene("dry", title="Drought")])
    matches(1)
    for server in servers:
        server.process.stop()
    catalog.add([scene("while stopped", title="Flooding")])
    serve(catalog.config)
    found = matches(2)
    assert ids(match["item"] for match in found) == ["first", "while stopped"]
    assert found[0]["search"] == "wet" and found[0]["item"]["assets"] == {}
