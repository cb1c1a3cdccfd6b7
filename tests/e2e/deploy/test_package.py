"""The packages of scripts/package, on a machine that has glibc 2.28 and little else."""

import getpass
import json
import os
import shutil
import subprocess

import pytest
from support.checkout import ROOT
from support.events import as_avro, assert_each_once, event, schema, write_zones
from support.program import Process
from support.server import Server

pytestmark = pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")

OLD_GLIBC = ROOT / ".deps/toolchain/x86_64-conda-linux-gnu/sysroot/lib64"
ENTER = """for path in proc dev; do mount --rbind /$path "$0/$path"; done
           exec env -i PATH=/bin HOME=/job "$(command -v chroot)" "$0" "$@" """


@pytest.fixture(scope="module")
def packages():
    subprocess.run([ROOT / "scripts/package"], check=True)
    return ROOT / "build/packages"


@pytest.fixture
def machine(tmp_path):
    """A root folder with the C library and a shell."""
    root = tmp_path / "root"
    for folder in ("bin", "dev", "etc", "opt", "proc", "tmp", "job"):
        (root / folder).mkdir(parents=True)
    shutil.copytree(OLD_GLIBC, root / "lib64", symlinks=True)
    shutil.copy("/etc/hosts", root / "etc")
    assert shutil.which("busybox"), "install busybox-static"
    for command in ("sh", "dirname", "readlink"):
        shutil.copy(shutil.which("busybox"), root / "bin" / command)
    yield root
    shutil.rmtree(root)


def unpack_tarball(packages, root):
    [tarball] = packages.glob("*.tar.gz")
    subprocess.run(["tar", "-xzf", tarball, "-C", root / "opt", "--strip-components=1"], check=True)
    return "/opt/bin/geosluice"


def unpack_deb(packages, root):
    [deb] = packages.glob("*.deb")
    assert "libc6 (>= 2.28)" in subprocess.check_output(["dpkg-deb", "-f", deb], text=True)
    subprocess.run(["dpkg-deb", "-x", deb, root], check=True)
    return "/usr/bin/geosluice"


@pytest.mark.parametrize("unpack", [unpack_tarball, unpack_deb])
def test_from_kafka_to_hdfs(packages, machine, unpack, kafka, hdfs, read_table, tmp_path):
    program = unpack(packages, machine)
    topic, table = kafka.create_topic(partitions=2), hdfs.new_table(user=getpass.getuser())
    kafka.produce(topic, as_avro(schema(), map(event, range(1000))))
    (machine / "job/event.avsc").write_text(json.dumps(schema()))
    layers = write_zones(machine / "job")
    layers["zone"]["crs"] = "EPSG:4258"  # which PROJ must look up
    source = {"kafka": {"brokers": kafka.brokers, "topics": [topic]}, "schema": "event.avsc"}
    settings = {"source": source, "layers": layers, "table": table}
    (machine / "job/p.yaml").write_text(json.dumps(settings))

    inside = ["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, machine, program]
    subprocess.run([*inside, "run", "/job/p.yaml", "--until-end"], check=True)
    assert_each_once(read_table(table["location"]), range(1000))

    process = Process([*inside, "serve", "/job/p.yaml", "--listen", "127.0.0.1:0"], tmp_path / "s")
    try:
        sql = (
            "select count(*) as n from events where in_polygon('10 50, 11 50, 11 51, 10 51, 10 50')"
        )
        assert Server(process).query(sql) == [{"n": 500}]
    finally:
        process.stop()
