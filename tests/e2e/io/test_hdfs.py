"""The file-system contract on real HDFS, in fair weather and foul."""

import base64
import math
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import fs
from support import proxy as faults
from support.fs import CONFLICT, FAILED, OK, UNAVAILABLE
from support.hdfs import Hdfs
from support.services import Services
from support.waiting import wait_until

LARGE = "0123456789abcdef" * 200_000


def fs_call(verb, path, urls, contents="", status=OK, patience_ms=60_000, user=""):
    env = {"WEBHDFS_URL": ",".join(urls), "HADOOP_USER_NAME": user}
    return fs.call(verb, path, env, contents, status, patience_ms)


def check_contract(hdfs, urls):
    folder = hdfs.new_location()
    fs.check_contract(folder, {"WEBHDFS_URL": ",".join(urls)})
    assert "a%20b" in hdfs.list(folder + "/odd +%41")


def test_the_contract_holds(hdfs):
    check_contract(hdfs, hdfs.webhdfs)


def test_the_contract_holds_through_httpfs(hdfs, services):
    with services.running("httpfs"):
        check_contract(hdfs, [services["HTTPFS_URL"]])


def test_the_contract_holds_when_one_request_in_six_fails(hdfs, proxy):
    dice = random.Random(os.environ.get("GS_TEST_SEED", "1"))
    choices = faults.OUTAGES + (faults.relay,) * 5 * len(faults.OUTAGES)
    rule = proxy.inject(lambda exchange: dice.choice(choices)(exchange), times=math.inf)
    check_contract(hdfs, [proxy.url])
    assert rule.hits > 200


@pytest.mark.parametrize("verb", ["write", "replace", "publish"])
@pytest.mark.parametrize("fault", [faults.cut_upload, faults.lose_reply])
def test_a_broken_upload_is_made_good(hdfs, proxy, verb, fault):
    path = hdfs.new_location()
    rule = proxy.inject(fault, op="CREATE", times=2)
    fs_call(verb, path, [proxy.url], LARGE)
    assert rule.hits == 2
    assert hdfs.read(path).decode() == LARGE


def test_an_upload_that_arrives_late_destroys_nothing(hdfs, proxy):
    path, delayed = hdfs.new_location(), []
    proxy.inject(delayed.append, op="CREATE")
    fs_call("write", path, [proxy.url], "committed")
    delayed[0].forward(sent_bytes=3)
    assert hdfs.read(path) == b"committed"


def test_a_publisher_that_won_knows_it_without_the_reply(hdfs, proxy):
    path = hdfs.new_location()
    rule = proxy.inject(faults.lose_reply, op="RENAME")
    fs_call("publish", path, [proxy.url], "mine")
    assert rule.hits == 1
    assert hdfs.list(os.path.dirname(path)) == ["events"]


def test_a_publisher_that_lost_knows_it_without_the_reply(hdfs, proxy):
    path = hdfs.new_location()
    proxy.inject(lambda _: hdfs.write(path, b"same"), op="RENAME")
    fs_call("publish", path, [proxy.url], "same", status=CONFLICT)
    assert hdfs.list(os.path.dirname(path)) == ["events"]


@pytest.mark.parametrize("successor", [None, b"theirs"])
def test_a_publisher_that_cannot_know_says_so(hdfs, proxy, successor):
    path = hdfs.new_location()

    def lose_reply_and_file(exchange):
        exchange.forward()
        hdfs.remove(path)
        if successor:
            hdfs.write(path, successor)

    proxy.inject(lose_reply_and_file, op="RENAME")
    assert "cannot tell" in fs_call("publish", path, [proxy.url], "mine", status=FAILED)


def test_replacing_takes_one_step(hdfs, proxy):
    path = hdfs.new_location()
    hdfs.write(path, b"1")
    removals = proxy.inject(faults.relay, op="DELETE")
    fs_call("replace", path, [proxy.url], "2")
    assert (hdfs.read(path), removals.hits) == (b"2", 0)


def test_a_server_without_paged_listings_is_asked_for_all(hdfs, proxy):
    path = hdfs.new_location()
    hdfs.write(f"{path}/file", b"")

    def rename_operation(exchange):
        exchange.target = exchange.target.replace("BATCH", "BATCH_UNHEARD_OF")
        faults.relay(exchange)

    rule = proxy.inject(rename_operation, op="LISTSTATUS_BATCH")
    assert (fs_call("list", path, [proxy.url]), rule.hits) == ("file\n", 1)


@pytest.mark.parametrize("contents", ["small", LARGE], ids=["small", "large"])
def test_a_missing_permission_is_no_outage(hdfs, contents):
    message = fs_call("write", hdfs.new_location(), hdfs.webhdfs, contents, FAILED, user="guest")
    assert "Permission denied: user=guest" in message
    assert "HADOOP_USER_NAME" in message


@pytest.mark.parametrize("quota", [{"namespacequota": 1}, {"storagespacequota": 1}])
def test_a_full_quota_is_an_outage(hdfs, quota):
    folder = hdfs.new_location()
    hdfs.call("PUT", folder, "MKDIRS")
    hdfs.call("PUT", folder, "SETQUOTA", **quota)
    # The DataNode hangs up while the body is still coming, and the reset can overtake its answer.
    messages = (
        fs_call("write", f"{folder}/{attempt}", hdfs.webhdfs, LARGE, UNAVAILABLE, patience_ms=0)
        for attempt in range(10)
    )
    assert any("quota" in message.lower() for message in messages)


def test_a_web_page_is_not_taken_for_a_missing_file(hdfs):
    urls = [f"{hdfs.webhdfs[0]}/wrong"]
    assert "check that" in fs_call("list", hdfs.url, urls, status=UNAVAILABLE, patience_ms=0)


def test_secrets_reach_the_gateway_and_no_message(hdfs, proxy):
    url = proxy.url.replace("//", "//me:hush@") + "/webhdfs/v1/?delegation=hidden"
    heard = []

    def repeat_secrets(exchange):
        heard.append((exchange.headers["Authorization"], exchange.target))
        faults.refuse("InvalidToken", f"bad request {exchange.target}")(exchange)

    proxy.inject(repeat_secrets)
    message = fs_call("read", hdfs.new_location(), [url], status=FAILED)
    assert "InvalidToken" in message
    assert "hush" not in message and "hidden" not in message
    [(authorization, target)] = heard
    assert base64.b64decode(authorization.split()[1]) == b"me:hush"
    assert target.endswith("?op=OPEN&delegation=hidden")


def test_a_password_follows_a_redirect_to_the_same_server_only(hdfs, proxy):
    heard = []

    def listen(exchange):
        heard.append(exchange.headers["Authorization"] is not None)
        exchange.answer(200, {}, b"")

    with faults.FaultProxy(hdfs.webhdfs[0]) as stranger:
        for server in proxy, stranger:
            location = {"Location": f"{server.url}/second-step"}
            server.inject(listen, file="second-step")
            proxy.inject(lambda exchange, to=location: exchange.answer(307, to, b""), file="first")
            fs_call("read", f"{hdfs.url}/first", [proxy.url.replace("//", "//me:hush@")])
    assert heard == [True, False]


@pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")
def test_writes_outlast_failover_safe_mode_restart_and_a_crash(tmp_path):
    with Services(tmp_path).running("hdfs-ha") as services, ThreadPoolExecutor() as pool:
        pair = Hdfs(services["HDFS_URL"], services["WEBHDFS_URL"])
        folder, published, done = pair.new_location(), [], []

        def keep_publishing():
            while not done:
                name = f"v{len(published)}"
                fs_call("publish", f"{folder}/{name}", pair.webhdfs, name, patience_ms=120_000)
                published.append(name)

        writer = pool.submit(keep_publishing)
        try:
            services("failover")
            services("safemode", "on")
            message = fs_call("write", folder + "2", pair.webhdfs, "", UNAVAILABLE, patience_ms=0)
            assert "safe mode" in message
            services("safemode", "off")
            services("restart", "namenode")
            os.kill(int((tmp_path / "hdfs-ha" / "nn2.pid").read_text()), signal.SIGKILL)
            services("failover")
            so_far = len(published)
            wait_until(lambda: len(published) > so_far or writer.done(), "one more file")
        finally:
            done.append(True)
        writer.result()
        assert {name for name in pair.list(folder) if name[0] != "."} == set(published)
        assert all(pair.read(f"{folder}/{name}").decode() == name for name in published)
