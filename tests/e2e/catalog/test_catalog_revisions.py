"""Which revision of a record stands, and what a revision keeps of the one before."""

import json
import shutil

import pytest
from support.records import umm_granule
from support.scenes import ids, on_both_backends, scene

pytestmark = on_both_backends

ITEMS = "/stac/collections/optical/items"


def march(day, name="a"):
    return scene(name, title=f"{day} March", updated=f"2024-03-0{day}T00:00:00Z")


def titles(catalog):
    return {item["id"]: item["properties"].get("title") for item in catalog.search()}


@pytest.mark.parametrize("then", ["nothing", "reindex", "compaction", "restore"])
def test_an_older_revision_never_returns(make_catalog, geosluice, load_table, tmp_path, then):
    catalog = make_catalog({"index": "index"})
    catalog.add([march(5, "deleted"), march(5, "undated"), march(5, "both")])
    catalog.add([scene("undated", title="undated"), scene("both")])
    catalog("delete", "optical", "deleted", "both")
    if then == "compaction":
        for n in range(12):
            catalog.add([scene("undated", title=f"undated {n}")])
        catalog.add([scene("undated", title="undated")])
        before = len(list(load_table(catalog.location).scan().plan_files()))
        geosluice("maintain", catalog.config)
        assert len(list(load_table(catalog.location).scan().plan_files())) < before
    if then == "restore":
        catalog("backup", "backup")
        shutil.rmtree(catalog.location)
        (tmp_path / "index").unlink(missing_ok=True)
        catalog("restore", "backup")
    elif then != "nothing":
        catalog("reindex")

    names = ["deleted", "undated", "both"]
    assert "3 older" in catalog.add(march(2, name) for name in names)
    assert titles(catalog) == {"undated": "undated"}
    assert "2 added, 1 replaced" in catalog.add(march(5, name) for name in names)
    catalog("check")


def test_the_date_is_remembered_within_one_commit(make_catalog):
    catalog = make_catalog()
    report = catalog.add([march(5), scene("a", title="undated"), march(2)])
    assert "1 added, 1 replaced, 0 there already, 1 older" in report
    assert titles(catalog) == {"a": "undated"}


def test_over_http_a_deleted_record_returns_only_if_it_is_not_older(make_catalog, serve):
    server = serve(make_catalog().config)
    server.post("/api/records", march(5))
    server.request("DELETE", "/api/records/optical/a", status=204)
    assert server.post("/api/records", march(2)).json()["outdated"] == 1
    assert "deleted" in server.post(ITEMS, march(2), status=409).json()["description"]
    server.get(f"{ITEMS}/a", status=404)

    server.post(ITEMS, march(5), status=201)
    server.request("PUT", f"{ITEMS}/a", scene("a"), status=204)
    server.request("PUT", f"{ITEMS}/a", march(2), status=409)


def test_an_older_revision_can_be_added_on_purpose(make_catalog):
    catalog = make_catalog()
    catalog.add([march(9, "kept"), march(9, "deleted")])
    catalog("delete", "optical", "deleted")
    report = catalog.add([march(2, "kept"), march(2, "deleted")], "--allow-older")
    assert "1 added, 1 replaced" in report
    catalog("reindex")
    assert "1 replaced, 0 there already, 1 older" in catalog.add(
        [march(3, "kept"), march(1, "deleted")]
    )
    assert titles(catalog) == {"kept": "3 March", "deleted": "2 March"}


def test_a_patch_keeps_the_original_and_the_source(make_catalog, serve, read_table):
    catalog = make_catalog()
    catalog.add([umm_granule("g")], "--source", "nasa")
    (item,) = catalog.search()
    server = serve(catalog.config)
    path = f"/stac/collections/{item['collection']}/items/g"
    for title in ("once", "twice"):
        server.request("PATCH", path, {"properties": {"title": title}}, status=204)
        assert server.get(path).json()["properties"]["title"] == title
        assert server.get(f"{path}/original").json() == umm_granule("g")
    assert ids(server.get("/stac/search?sources=nasa").json()["features"]) == ["g"]
    assert read_table(catalog.location).sort_by("revision").to_pylist()[-1]["format"] == "umm-g"
    catalog("check")


def test_each_item_of_a_posted_list_has_its_original(make_catalog, serve):
    catalog = make_catalog()
    catalog.add([scene("a")])
    server = serve(catalog.config)
    items = [scene("b"), scene("c")]
    server.post(ITEMS, {"type": "FeatureCollection", "features": items}, status=201)
    assert [json.loads(server.get(f"{ITEMS}/{name}/original").body) for name in "bc"] == items
