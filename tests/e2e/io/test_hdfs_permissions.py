"""New files and folders follow the cluster's umask, which is 027 in the tests' HDFS."""

import json
import math

import pytest
from support import fs
from support.events import event, write_csv, write_zones


@pytest.fixture
def folder(hdfs):
    """Open to all, like /tmp, so that nothing below it is closed by inheritance."""
    location = hdfs.new_location("open")
    hdfs.call("PUT", location, "MKDIRS")
    hdfs.call("PUT", location, "SETPERMISSION", permission=777)
    return location


@pytest.fixture(scope="module", params=["namenode", "httpfs"])
def webhdfs(request, hdfs, services):
    if request.param == "namenode":
        yield hdfs.webhdfs
    else:
        with services.running("httpfs"):
            yield [services["HTTPFS_URL"]]


def modes_below(hdfs, folder):
    """Each kind of entry at any depth, with each permission that such an entry has."""
    found = set()
    for entry in json.loads(hdfs.call("GET", folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]:
        found.add((entry["type"], entry["permission"]))
        if entry["type"] == "DIRECTORY":
            found |= modes_below(hdfs, f"{folder}/{entry['pathSuffix']}")
    return found


def write(folder, url, status=fs.OK, **env):
    env |= {"WEBHDFS_URL": url}
    return fs.call("write", f"{folder}/a/b/file", env, "ids", status)


def conf_with_umask(folder, umask):
    setting = f"<property><name>fs.permissions.umask-mode</name><value>{umask}</value></property>"
    (folder / "core-site.xml").write_text(f"<configuration>{setting}</configuration>")
    return str(folder)


def test_all_of_a_table_follows_the_umask(geosluice, write_config, tmp_path, hdfs, webhdfs, folder):
    write_csv(tmp_path / "a.csv", [event(0), event(1, lat=99)])
    settings = {
        "source": {"files": ["a.csv"]},
        "layers": write_zones(tmp_path),
        "table": {"location": f"{folder}/geo/events", "webhdfs": webhdfs},
        "rollups": {"zones": {"by": ["zone_id"]}},
    }
    geosluice("run", write_config(settings))
    assert modes_below(hdfs, folder) == {("DIRECTORY", "750"), ("FILE", "640")}


def test_a_default_acl_takes_the_place_of_the_umask(hdfs, webhdfs, folder, tmp_path):
    acl = "default:user::rwx,default:user:ana:r-x,default:group::---,default:other::---"
    hdfs.call("PUT", folder, "MODIFYACLENTRIES", aclspec=acl)
    write(folder, webhdfs[0], HADOOP_CONF_DIR=conf_with_umask(tmp_path, "077"))
    assert modes_below(hdfs, folder) == {("DIRECTORY", "750"), ("FILE", "640")}

    # An earlier test's table may have made the home folder, under the umask.
    hdfs.call("PUT", hdfs.home, "SETPERMISSION", permission="755")
    path = f"{folder}/a/b/file"
    assert hdfs.call("GET", path, "OPEN", **{"user.name": "ana"}) == b"ids"
    with pytest.raises(OSError, match="Permission denied"):
        hdfs.call("GET", path, "OPEN", **{"user.name": "guest"})


@pytest.mark.parametrize(
    ("umask", "folders", "files"),
    [("077", "700", "600"), ("0002", "775", "664"), ("a=x, u=rwx,g=rx", "751", "640")],
)
def test_this_machines_umask_comes_first(hdfs, folder, tmp_path, umask, folders, files):
    write(folder, hdfs.webhdfs[0], HADOOP_CONF_DIR=conf_with_umask(tmp_path, umask))
    assert modes_below(hdfs, folder) == {("DIRECTORY", folders), ("FILE", files)}


@pytest.mark.parametrize("umask", ["77", "089", "1027", "strict", "u"])
def test_a_umask_that_makes_no_sense_is_refused(hdfs, folder, tmp_path, umask):
    conf = conf_with_umask(tmp_path, umask)
    assert "umask-mode" in write(folder, hdfs.webhdfs[0], fs.BAD_CONFIG, HADOOP_CONF_DIR=conf)
    assert hdfs.list(folder) == []


def test_an_outage_does_not_hide_the_umask(hdfs, proxy, folder):
    rule = proxy.inject(lambda exchange: exchange.answer(503, {}, b""), file="/conf", times=2)
    write(folder, proxy.url)
    assert rule.hits == 2
    assert modes_below(hdfs, folder) == {("DIRECTORY", "750"), ("FILE", "640")}


@pytest.mark.parametrize("code", [403, 404])
def test_a_server_that_hides_its_umask_gets_the_default(hdfs, proxy, folder, code):
    rule = proxy.inject(lambda call: call.answer(code, {}, b"<html>"), file="/conf", times=math.inf)
    write(folder, proxy.url)
    assert rule.hits == 1
    assert modes_below(hdfs, folder) == {("DIRECTORY", "755"), ("FILE", "644")}
