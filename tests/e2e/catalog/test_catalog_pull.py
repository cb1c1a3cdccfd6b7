"""Pulls from folders, and from servers that the tests run."""

import hashlib
import json
import threading
from functools import partial

import pytest
from support.publisher import Intake, Publisher
from support.records import stac_item, umm_granule


@pytest.fixture
def publisher():
    with Publisher() as server:
        yield server


@pytest.fixture
def elsewhere():
    """Another origin, which nothing may reach."""
    with Publisher() as server:
        yield server
        assert not server.requests


@pytest.fixture
def make_intake(geosluice, write_config, read_table):
    return partial(Intake, geosluice, write_config, read_table)


@pytest.fixture
def intake(make_intake):
    return make_intake()


def catalog_of(*hrefs, rel="item"):
    links = [{"rel": rel, "href": href} for href in hrefs]
    return {"type": "Catalog", "stac_version": "1.0.0", "id": "c", "links": links}


def page_of(items, **following):
    links = [{"rel": "next"} | following] if following else []
    return {"type": "FeatureCollection", "features": items, "links": links}


def paged(items):
    """A search that gives two Items a page."""

    def search(request):
        at = int(request.query.get("at", 0))
        following = {"href": f"search?at={at + 2}"} if at + 2 < len(items) else {}
        return page_of(items[at : at + 2], **following)

    return search


def in_turn(*replies):
    """Gives each reply once, and the last from then on."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def test_a_folder_is_read_once_and_again_where_it_changes(intake, tmp_path):
    folder = tmp_path / "drop"
    (folder / "june").mkdir(parents=True)
    (folder / "june" / "a.json").write_text(json.dumps(stac_item("a")))
    (folder / "half.json").write_text(json.dumps(stac_item("half"))[:50])
    (folder / "image.tif").write_text("not metadata")
    (tmp_path / "outside.json").write_text(json.dumps(stac_item("outside")))
    (folder / "link.json").symlink_to(tmp_path / "outside.json")
    intake.register("drop", "--folder", "drop")

    assert "1 added, 0 replaced, 0 unchanged, 1 rejected" in intake("pull").stderr
    (reject,) = intake.lines("rejects")
    assert reject["from"] == "half.json" and "malformed JSON" in reject["reason"]
    assert intake("rejects", "--show", reject["id"]).stdout == (folder / "half.json").read_text()
    assert "0 added, 0 replaced, 0 unchanged, 0 rejected" in intake("pull").stderr

    (folder / "half.json").write_text(json.dumps(stac_item("half")))
    assert "1 added, 0 replaced, 0 unchanged" in intake("pull").stderr
    assert intake.lines("rejects") == []
    assert "2 unchanged" in intake("pull", "--all").stderr
    assert intake.ids() == ["a", "half"]


def test_a_file_waits_for_its_checksums_and_is_rejected_in_the_end(make_intake, tmp_path):
    intake = make_intake(intake={"retry": {"attempts": 3}})
    folder = tmp_path / "drop"
    folder.mkdir()
    checksum = "1220" + hashlib.sha256(b"whole").hexdigest()
    item = stac_item("a", assets={"data": {"href": "a.tif", "file:checksum": checksum}})
    (folder / "a.json").write_text(json.dumps(item))
    (folder / "a.tif").write_text("who")
    (folder / "b.json").write_text(json.dumps(stac_item("b")))
    (folder / "b.json.md5").write_text("0" * 32 + "  b.json\n")
    intake.register("drop", "--folder", folder)

    assert "0 added, 0 replaced, 0 unchanged, 0 rejected, 2 to retry" in intake("pull").stderr
    (folder / "a.tif").write_text("whole")
    assert "1 added, 0 replaced, 0 unchanged, 0 rejected, 1 to retry" in intake("pull").stderr
    assert "1 rejected, 0 to retry" in intake("pull").stderr
    (reject,) = intake.lines("rejects", "drop")
    assert reject["reason"].startswith("given up after 3 attempts: its checksum is md5:")
    assert intake.ids() == ["a"]


def test_a_killed_pull_resumes_at_its_page(intake, geosluice, publisher):
    search = paged([stac_item(f"s{i}") for i in range(9)])
    reached, released = threading.Event(), threading.Event()

    def hanging(request):
        if request.query.get("at") == "4" and not reached.is_set():
            reached.set()
            released.wait(120)
        return search(request)

    publisher.pages = {"/": catalog_of("search", rel="search"), "/search": hanging}
    intake.register("api", "--stac-api", publisher.url)
    first = geosluice.start("catalog", "pull", intake.config)
    first.wait_until(reached.is_set)
    first.kill()
    released.set()
    assert len(intake.ids()) == 4

    intake("pull")
    asked = [request.query.get("at") for request in publisher.asked("/search")]
    assert asked == [None, "2", "4", "4", "6", "8"]
    assert intake.ids() == [f"s{i}" for i in range(9)]


def test_a_stac_api_is_asked_for_what_is_new_if_it_can_tell(intake, publisher):
    old = stac_item("a", updated="2024-06-02T12:00:00Z", assets={"x": {"href": "../x.tif"}})
    link = {"href": "/v1/more?k=a%2Bb%3D", "method": "POST", "body": {"token": "t"}}
    publisher.pages = {"/v1/search": page_of([old], **link), "/v1/more": page_of([stac_item("b")])}
    intake.register("api", "--stac-api", f"{publisher.url}/v1/search?ids=a,b", "--auth-env", "KEY")
    pull = partial(intake, "pull", env={"KEY": "Bearer letmein"})
    pull()
    first, second = publisher.requests
    assert first.query == {"ids": "a,b", "limit": "100"} and second.body == {"token": "t"}
    assert second.query == {"k": "a+b="}
    assert second.headers["Authorization"] == "Bearer letmein"
    stored = json.loads(intake.journal()[0]["document"])
    assert stored["assets"]["x"]["href"] == f"{publisher.url}/x.tif"

    pull()
    assert "updated >= TIMESTAMP('2024-06-02T11:50:00Z')" in publisher.requests[2].query["filter"]

    everything = page_of([old, stac_item("c")])
    publisher.pages["/v1/search"] = lambda request: 400 if "filter" in request.query else everything
    pull()
    assert intake.ids() == ["a", "b", "c"]


def test_one_catalog_pulls_another(intake, write_config, serve):
    upstream = serve(write_config({"catalog": {"location": "upstream"}}, "upstream.yaml"))
    items = [stac_item(f"s{i:03}", updated=f"{1800 + i}-01-01T00:00:00Z") for i in range(220)]
    upstream.post("/api/records", items)
    intake.register("mirror", "--stac-api", f"{upstream.url}/stac")
    assert "220 added" in intake("pull").stderr
    upstream.post(
        "/api/records", [stac_item("new", updated="2024-01-01T00:00:00Z"), stac_item("x")]
    )
    assert "2 added, 0 replaced, 1 unchanged" in intake("pull").stderr


def test_cmr_is_paged_by_its_header_and_asked_for_revisions(intake, publisher):
    revised = {f"g{i}": f"2024-06-0{i + 1}T00:00:00Z" for i in range(5)}

    def search(request):
        after = request.headers.get("CMR-Search-After", request.query.get("updated_since", ""))
        names = sorted((n for n in revised if revised[n] > after), key=revised.get)[:2]
        items = [{"meta": {"revision-date": revised[n]}, "umm": umm_granule(n)} for n in names]
        headers = {"CMR-Search-After": revised[names[-1]]} if names else {}
        return 200, headers, {"hits": len(revised), "items": items}

    publisher.pages["/granules.umm_json"] = search
    intake.register("cmr", "--cmr", f"{publisher.url}/granules.umm_json?short_name=RAIN")
    assert "5 added" in intake("pull").stderr
    revised["g1"] = "2024-07-01T00:00:00Z"
    assert "0 added, 1 replaced, 1 unchanged" in intake("pull").stderr


def test_a_page_that_cmr_cut_short_is_asked_for_again(intake, publisher):
    def page(*names, **headers):
        return 200, headers, {"items": [{"umm": umm_granule(name)} for name in names]}

    partial_page = page("g2", **{"CMR-Timed-Out": "true"})
    publisher.pages["/granules.umm_json"] = in_turn(partial_page, page("g1", "g2"))
    intake.register("cmr", "--cmr", f"{publisher.url}/granules.umm_json?short_name=RAIN")
    assert "CMR timed out" in intake("pull", status=1).stderr
    assert "2 added" in intake("pull").stderr
    assert publisher.requests[0].query == publisher.requests[1].query


def test_retry_after_is_honoured_within_a_run_and_across_runs(intake, publisher):
    busy, closed = (429, {"Retry-After": 1}, b""), (429, {"Retry-After": 3600}, b"")
    publisher.pages["/search"] = in_turn(busy, page_of([stac_item("a")]), closed)
    intake.register("api", "--stac-api", f"{publisher.url}/search")
    intake("pull")
    assert publisher.requests[1].time - publisher.requests[0].time >= 1

    assert "answered 429" in intake("pull", status=1).stderr
    assert "asked us to wait until" in intake("pull", "--all", status=1).stderr
    assert len(publisher.requests) == 3
    assert "429" in intake.lines("provider list")[0]["status"]["error"]


def test_a_static_catalog_is_walked_without_leaving_its_origin(intake, publisher, elsewhere):
    def tagged(request):
        unchanged = request.headers["If-None-Match"] == '"1"'
        return 304 if unchanged else (200, {"ETag": '"1"'}, stac_item("a"))

    publisher.pages = {
        "/catalog.json": catalog_of("./2024/catalog.json", "catalog.json", rel="child"),
        "/2024/catalog.json": catalog_of("a.json", "moved", "away", f"{elsewhere.url}/x.json"),
        "/2024/a.json": tagged,
        "/2024/moved": (302, {"Location": "/b.json"}, b""),
        "/b.json": stac_item("b"),
        "/2024/away": (302, {"Location": f"{elsewhere.url}/y.json"}, b""),
    }
    intake.register("static", "--static", f"{publisher.url}/catalog.json")
    assert "2 added" in intake("pull").stderr
    assert "0 added, 0 replaced, 1 unchanged" in intake("pull").stderr
    reasons = [reject["reason"] for reject in intake.lines("rejects")]
    assert reasons == [f"it leads to {elsewhere.url}, outside the provider's registered origin"] * 2


def test_a_static_walk_resumes_where_it_was_stopped(intake, geosluice, publisher):
    publisher.pages = {f"/{name}": stac_item(name) for name in "abd"} | {
        "/": catalog_of("one", "two", rel="child"),
        "/one": catalog_of("a"),
        "/two": catalog_of("b", "c", "d"),
    }
    intake.register("static", "--static", publisher.url)
    released = threading.Event()
    publisher.pages["/c"] = lambda _: released.wait(120) and stac_item("c")
    first = geosluice.start("catalog", "pull", intake.config)
    first.wait_until(lambda: publisher.asked("/c"))
    first.stop()
    released.set()

    publisher.requests.clear()
    intake("pull")
    assert [request.path for request in publisher.requests] == ["/", "/two", "/c", "/d"]
    assert intake.ids() == list("abcd")


@pytest.mark.parametrize("following", ["away", "circle"])
def test_pages_lead_neither_away_nor_in_a_circle(intake, publisher, elsewhere, following):
    href = f"{elsewhere.url}/search" if following == "away" else "/search?again"
    publisher.pages["/search"] = page_of([stac_item("a")], href=href)
    intake.register("api", "--stac-api", f"{publisher.url}/search")
    reason = "registered origin" if following == "away" else "circle"
    assert reason in intake("pull", status=1).stderr
    assert intake.ids() == ["a"]


def test_a_retry_outlives_its_process_and_backs_off(make_intake, geosluice, publisher):
    intake = make_intake(intake={"retry": {"first_wait": "700ms"}})
    publisher.pages = {"/": catalog_of("a", "b"), "/a": in_turn(500, 500, stac_item("a"))}
    publisher.pages["/b"] = stac_item("b")
    intake.register("static", "--static", publisher.url)
    assert "1 added, 0 replaced, 0 unchanged, 0 rejected, 1 to retry" in intake("pull").stderr

    worker = geosluice.start("catalog", "pull", intake.config, "--follow")
    worker.wait_until(lambda: "1 added" in worker.stderr)
    worker.stop()
    first, second, third = (request.time for request in publisher.asked("/a"))
    assert second - first >= 0.7 and third - second >= 1.4
    assert len(publisher.asked("/")) == 1
    assert intake.ids() == ["a", "b"]


def test_workers_share_the_pulls_and_take_over(make_intake, geosluice, publisher, kafka):
    topic = kafka.create_topic(partitions=4)
    intake = make_intake(kafka={"brokers": kafka.brokers}, intake={"topic": topic})
    names = ["p0", "p1", "p2", "p3", "p4", "p5", "p6"]
    for name in names:
        publisher.pages[f"/{name}"] = page_of([])
        address = f"{publisher.url}/{name}"
        intake.register(name, "--stac-api", address, "--every", "1s", "--auth-env", "WHO")
    one, two = (
        geosluice.start("catalog", "pull", intake.config, "--follow", env={"WHO": who})
        for who in ("one", "two")
    )

    def latest_pullers(name):
        return {request.headers["Authorization"] for request in publisher.asked(f"/{name}")[-2:]}

    def pullers():
        return {"+".join(latest_pullers(name)) for name in names}

    one.wait_until(lambda: pullers() == {"one", "two"})
    two.stop()
    one.wait_until(lambda: pullers() == {"one"})
    one.stop()
