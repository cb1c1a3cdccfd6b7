"""Items' preview pictures: where they come from, how long they stay, and hosts that hang."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from support.publisher import Intake, Publisher
from support.records import stac_item
from support.waiting import wait_until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(64))
ITEMS = "/stac/collections/scenes/items"


@pytest.fixture
def make_intake(geosluice, write_config, read_table):
    return partial(Intake, geosluice, write_config, read_table)


@pytest.fixture
def intake(make_intake):
    return make_intake()


def item(name, href, **properties):
    return stac_item(name, assets={"thumbnail": {"href": href}}, **properties)


def test_quicklooks_come_once_and_only_from_a_registered_origin(intake, serve, tmp_path):
    def item(name, href):
        return stac_item(name, assets={"small": {"href": href, "roles": ["thumbnail"]}})

    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "look.png").write_bytes(PNG)
    (tmp_path / "private.png").write_bytes(PNG)
    local = [item("beside", "look.png"), item("above", "../private.png")]
    (tmp_path / "drop" / "items.json").write_text(json.dumps(local))

    with Publisher() as home, Publisher() as elsewhere:
        home.pages = {
            "/good": PNG,
            "/script": b"<svg onload='alert(1)'/>",
            "/away": (302, {"Location": f"{elsewhere.url}/good"}, b""),
        }
        intake.register("acme", "--quicklooks", home.url, "--folder", "drop", collection="scenes")
        intake.register("other", "--quicklooks", elsewhere.url, collection="others")
        intake("pull")
        server = serve(intake.config)
        items = [item(path[1:], home.url + path) for path in home.pages]
        server.post("/api/records", [*items, item("foreign", f"{elsewhere.url}/good")])
        assert not home.requests

        def look(name, status):
            return server.get(f"/stac/collections/scenes/items/{name}/quicklook", status=status)

        for name in ("good", "good", "beside"):
            reply = look(name, 200)
            assert (reply.body, reply.headers["Content-Type"]) == (PNG, "image/png")
        for name in ("script", "away", "foreign", "above"):
            look(name, 404)
        assert len(home.asked("/good")) == 1 and not elsewhere.requests


def test_the_oldest_quicklooks_make_room_but_those_from_folders_stay(make_intake, serve, tmp_path):
    intake = make_intake(intake={"quicklook_cache": "16KB"})
    picture = PNG.ljust(1000, b"\0")
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "look.png").write_bytes(picture)
    (tmp_path / "drop" / "item.json").write_text(json.dumps(item("beside", "look.png")))
    with Publisher() as home:
        names = [f"n{n}" for n in range(40)]
        home.pages = {f"/{name}": picture for name in names}
        intake.register("acme", "--quicklooks", home.url, "--folder", "drop", collection="scenes")
        intake("pull")
        server = serve(intake.config)
        server.post("/api/records", [item(name, f"{home.url}/{name}") for name in names])
        for name in [*names, names[-1], "beside"]:
            assert server.get(f"/stac/collections/scenes/items/{name}/quicklook").body == picture
        assert len(home.requests) == len(names)
    cached = list(intake.location.glob("_geosluice/quicklooks/cached/*/*"))
    assert 0 < sum(path.stat().st_size for path in cached) <= 16 * 1024


def test_a_quicklook_goes_with_its_item(intake, serve, tmp_path):
    def files():
        return len(list(intake.location.glob("_geosluice/quicklooks/*/*/*")))

    def drop(href, **properties):
        (tmp_path / "drop" / href).write_bytes(PNG + href.encode())
        (tmp_path / "drop" / "item.json").write_text(json.dumps(item("local", href, **properties)))
        intake("pull")

    (tmp_path / "drop").mkdir()
    with Publisher() as home:
        intake.register("acme", "--quicklooks", home.url, "--folder", "drop", collection="scenes")
        drop("first.png")
        drop("second.png")
        drop("second.png", updated="2024-03-05T00:00:00Z")
        for href in ("first.png", "second.png"):
            drop(href, updated="2024-03-02T00:00:00Z")
        server = serve(intake.config)
        assert server.get(f"{ITEMS}/local/quicklook").body == PNG + b"second.png"
        for day in "12":
            home.pages["/look"] = PNG + day.encode()
            for name in "abc":
                revision = item(name, f"{home.url}/look", updated=f"2024-06-0{day}T00:00:00Z")
                server.post("/api/records", revision)
                assert server.get(f"{ITEMS}/{name}/quicklook").body == home.pages["/look"]
    assert files() == 4
    server.request("DELETE", f"{ITEMS}/a", status=204)
    server.request("DELETE", "/api/records/scenes/b", status=204)
    server.post("/api/records", stac_item("c"))
    assert files() == 1
    intake("delete", "scenes", "local")
    assert files() == 0
    drop("second.png", updated="2024-03-01T00:00:00Z")
    assert files() == 0


@pytest.mark.parametrize("cache", ["1GB", "1KB"])
def test_a_host_that_hangs_holds_up_no_other_request(make_intake, serve, cache):
    intake = make_intake(intake={"quicklook_cache": cache})
    names, answers = [f"n{n}" for n in range(24)], threading.Event()
    with Publisher() as hung, Publisher() as sound, ThreadPoolExecutor(6) as browser:
        hung.pages = {f"/{name}": lambda _: answers.wait(60) and PNG for name in names}
        sound.pages = {"/look": PNG}
        intake.register("acme", "--quicklooks", hung.url, "--quicklooks", sound.url)
        server = serve(intake.config)
        items = [item(name, f"{hung.url}/{name}") for name in names]
        server.post("/api/records", [*items, item("sound", f"{sound.url}/look")])

        def look(name, status=None):
            return server.get(f"{ITEMS}/{name}/quicklook", status=status)

        # A browser has six connections, so the record's request queues behind the pictures'.
        started = time.monotonic()
        pictures = [browser.submit(look, name, 503) for name in names]
        browser.submit(server.get, f"{ITEMS}/n0").result()
        assert time.monotonic() - started < 6
        assert all(picture.result().headers["Retry-After"] for picture in pictures)
        assert look("sound", 200).body == PNG
        look("n0", 503)
        assert len(hung.requests) <= 8

        answers.set()
        for name in names:
            wait_until(lambda name=name: look(name).body == PNG, "the late picture")
        assert len(hung.asked("/n0")) == 1
        server.process.stop()
