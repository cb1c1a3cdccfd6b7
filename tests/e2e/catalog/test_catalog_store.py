"""The catalog's table, its index and its backups."""

import json
import shutil
import sqlite3

from support.scenes import GUARDED, ids, instant, on_both_backends, scene, walk
from support.waiting import wait_until


@on_both_backends
def test_revisions_are_appended_and_repeats_are_not(make_catalog, geosluice, read_table):
    catalog = make_catalog()
    first, second = (scene("a", title=f"v{n}", updated=instant(days=n)) for n in (1, 2))
    assert "2 added, 0 replaced, 1 there already" in catalog.add([first, scene("b"), first])
    assert "1 replaced, 0 there already, 1 older" in catalog.add([second, first])
    catalog("delete", "optical", "b")
    assert "has items" in catalog("delete", "optical", status=1).stderr
    assert [item["properties"]["title"] for item in catalog.search()] == ["v2"]

    rows = read_table(catalog.location).sort_by("revision").to_pylist()
    assert [(row["revision"], row["id"], row["title"], row["deleted"]) for row in rows] == [
        (1, "a", "v1", False),
        (2, "b", None, False),
        (3, "optical", None, False),
        (4, "a", "v2", False),
        (5, "b", None, True),
    ]
    assert json.loads(rows[0]["original"]) == first
    sql = "select id, title from catalog where ST_Intersects(footprint, 'POINT (10.5 40.5)')"
    assert geosluice("query", catalog.config, sql, "--format", "csv").stdout.split() == [
        "id,title",
        "a,v2",
    ]


def test_a_bad_record_does_not_hold_up_the_others(make_catalog):
    catalog = make_catalog()
    lines = "\n".join(json.dumps(item) for item in [scene("x" * 2000), scene("good")])
    result = catalog("add", "absent.json", "-", input=lines, status=1)
    assert "record 1" in result.stderr and "absent.json" in result.stderr
    assert ids(catalog.search()) == ["good"]


@on_both_backends
def test_every_sample_is_found_by_its_own_place_and_time(make_catalog, serve, shared_data):
    catalog = make_catalog()
    catalog("add", *(path for path in (shared_data / "catalog").rglob("*") if path.is_file()))
    server = serve(catalog.config)
    items = list(walk(server, {"limit": 50}))
    assert len(items) > 90
    for item in items:
        properties = item["properties"]
        time = properties.get("end_datetime") or properties["datetime"]
        search = {"intersects": item["geometry"], "datetime": time, "q": f'"{item["id"]}"'}
        assert item["id"] in ids(walk(server, search))


@on_both_backends
def test_racing_writers_store_each_record_once(make_catalog, geosluice, tmp_path, read_table):
    catalogs = [make_catalog({"index": f"index{n % 2}"}, f"{n}.yaml") for n in range(4)]
    for n in range(4):
        lines = (json.dumps(scene(f"n{k}")) for k in range(n * 50, n * 50 + 100))
        (tmp_path / f"{n}.json").write_text("\n".join(lines))
    for writer in [geosluice.start("catalog", "add", f"{n}.yaml", f"{n}.json") for n in range(4)]:
        writer.wait()
    assert sorted(read_table(catalogs[0].location)["revision"].to_pylist()) == list(range(1, 252))
    assert ids(catalogs[0].search()) == ids(catalogs[1].search())
    catalogs[1]("check")


def test_the_index_is_rebuilt_from_the_table(make_catalog, geosluice, tmp_path):
    catalog = make_catalog({"index": "index"})
    for n in range(3):
        catalog.add([scene("a", title=f"take{n}"), scene(f"b{n}")])
    catalog("delete", "optical", "b1")
    before = catalog.search()
    geosluice("maintain", catalog.config)

    with sqlite3.connect(tmp_path / "index") as index:
        index.execute("update documents set document = replace(document, 'take2', 'take0')")
    index.close()
    assert "catalog reindex" in catalog("check", status=1).stderr
    catalog("reindex")
    assert catalog.search() == before

    (tmp_path / "index").write_bytes(b"damaged" * 9999)
    assert "catalog reindex" in catalog("search", status=78).stderr
    catalog("reindex")
    assert catalog.search() == before
    catalog("check")


@on_both_backends
def test_a_lost_catalog_is_restored(make_catalog, tmp_path, read_table):
    catalog = make_catalog({"index": "index"}, server=GUARDED)
    catalog.add(scene(f"n{n}") for n in range(20))
    catalog("backup", "backup")
    catalog("restrict", "optical")
    catalog("grant", "optical", "ana")
    catalog("delete", "optical", "n3")
    assert "24 revisions, 3 of them new" in catalog("backup", "backup").stderr
    items, rows = catalog.search(), read_table(catalog.location).sort_by("revision")
    catalog.add([scene("after the backup")])
    catalog.search()
    (tmp_path / "backup").rename(tmp_path / "moved")
    assert "move it away" in catalog("restore", "moved", status=1).stderr

    largest = max(catalog.location.rglob("*.parquet"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes().replace(b"vault", b"fault"))
    assert "restore a backup" in catalog("check", status=1).stderr
    assert "checksum" in catalog("backup", "other", status=1).stderr
    shutil.rmtree(catalog.location)

    shutil.copytree(tmp_path / "moved", tmp_path / "rotten")
    next((tmp_path / "rotten").glob("*.parquet")).write_bytes(b"PAR1")
    assert "is damaged" in catalog("restore", "rotten", status=1).stderr
    catalog("restore", "moved")
    catalog("check")
    assert catalog.search() == items
    assert read_table(catalog.location).sort_by("revision") == rows
    assert json.loads(catalog("grants").stdout)["status"] == "granted"

    catalog.add([scene("later")])
    assert "1 of them new" in catalog("backup", "moved").stderr
    stranger = make_catalog({"location": "stranger"}, "stranger.yaml")
    stranger.add(scene(f"n{n}") for n in range(30))
    assert "another catalog" in stranger("backup", "moved", status=1).stderr


def test_a_server_backs_up_and_checks_on_schedule(make_catalog, serve, tmp_path):
    schedule = {"backup": {"location": "backup", "every": "200ms"}, "check": {"every": "200ms"}}
    catalog = make_catalog(schedule)
    server = serve(catalog.config)
    catalog.add([scene("a")])
    listing = tmp_path / "backup/backup.json"
    wait_until(
        lambda: listing.exists() and json.loads(listing.read_text())["revision"] == 2, "a backup"
    )
    next(catalog.location.rglob("*.parquet")).unlink()
    wait_until(lambda: 'failing{task="check"} 1' in server.get("/metrics").text, "a failed check")
    server.process.stop()


def test_the_catalog_and_its_backup_can_be_on_hdfs(make_catalog, hdfs):
    first, second = (
        make_catalog(
            {"location": f"{hdfs.url}{hdfs.home}/{name}", "webhdfs": hdfs.webhdfs, "index": name},
            f"{name}.yaml",
        )
        for name in ("catalog", "restored")
    )
    first.add([scene("a")])
    first("backup", f"{hdfs.url}{hdfs.home}/backup")
    second("restore", f"{hdfs.url}{hdfs.home}/backup")
    assert ids(second.search()) == ["a"]
