"""The tarball and the .deb, on a machine that has glibc and little else.

The ordinary build is packed for this machine's glibc. GS_TEST_LONG adds the packages that
scripts/package makes for glibc 2.28, for which the product is compiled again.
"""

import getpass
import json
import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.checkout import ROOT
from support.events import as_avro, assert_each_once, event, schema, write_zones
from support.program import Process
from support.server import Server

long = pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")

OLD_GLIBC = ROOT / ".deps/toolchain/x86_64-conda-linux-gnu/sysroot/lib64"
ENTER = """for path in proc dev; do mount --rbind /$path "$0/$path"; done
           exec env -i PATH=/bin HOME=/job "$(command -v chroot)" "$0" "$@" """


@dataclass
class Packages:
    folder: Path
    glibc: str


@pytest.fixture(scope="module", params=["this glibc", pytest.param("glibc 2.28", marks=long)])
def packages(request, tmp_path_factory):
    if request.param == "glibc 2.28":
        subprocess.run([ROOT / "scripts/package"], check=True)
        yield Packages(ROOT / "build/packages", "2.28")
        return
    folder = tmp_path_factory.mktemp("packages")
    cpack = ["cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder]
    # Compression would take most of the test's time.
    subprocess.run([*cpack, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"], check=True)
    yield Packages(folder, platform.libc_ver()[1])
    shutil.rmtree(folder)


def copy_this_glibc(root):
    for path in map(Path, subprocess.check_output(["dpkg", "-L", "libc6"], text=True).split()):
        if ".so" in path.suffixes and path.is_file() and "gconv" not in path.parts:
            # The loader is looked for in /lib64, wherever the package keeps it.
            folder = root / str(path.parent).removeprefix("/usr").lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)


@pytest.fixture
def machine(packages, tmp_path):
    """A root folder with the C library and a shell."""
    root = tmp_path / "root"
    for folder in ("bin", "dev", "etc", "opt", "proc", "tmp", "job"):
        (root / folder).mkdir(parents=True)
    if packages.glibc == "2.28":
        shutil.copytree(OLD_GLIBC, root / "lib64", symlinks=True)
    else:
        copy_this_glibc(root)
    shutil.copy("/etc/hosts", root / "etc")
    script = "source scripts/lib/deps.sh && need_unpacked busybox busybox-static"
    subprocess.run(["bash", "-ec", script], cwd=ROOT, check=True)
    busybox = next((ROOT / ".deps/busybox").glob("**/bin/busybox"))
    for command in ("sh", "dirname", "readlink"):
        shutil.copy(busybox, root / "bin" / command)
    yield root
    shutil.rmtree(root)


def unpack_tarball(packages, root):
    [tarball] = packages.folder.glob("*.tar.gz")
    subprocess.run(["tar", "-xzf", tarball, "-C", root / "opt", "--strip-components=1"], check=True)
    return "/opt/bin/geosluice"


def unpack_deb(packages, root):
    [deb] = packages.folder.glob("*.deb")
    fields = subprocess.check_output(["dpkg-deb", "-f", deb], text=True)
    assert f"libc6 (>= {packages.glibc})" in fields
    subprocess.run(["dpkg-deb", "-x", deb, root], check=True)
    return "/usr/bin/geosluice"


@pytest.mark.timeout(900)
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
