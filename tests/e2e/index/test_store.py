"""The indexes of layer files in the local store: when one is reused, and when it must not be."""

import fcntl
import os
import shutil
import struct
import time

import pyproj
import pytest
import shapely
from support.checkout import PROGRAM
from support.program import Process

# Large enough for its index to be saved.
DISC = shapely.Point(10, 50).buffer(1, quad_segs=5000)
BOW_TIE = "POLYGON ((20 50, 21 51, 21 50, 20 51, 20 50))"


@pytest.fixture(autouse=True)
def stores(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "in.csv").write_text("time,lon,lat\n2025-01-01T00:00:00Z,10,50\n")
    write_csv(tmp_path / "areas.csv")
    return tmp_path / "cache/geosluice/layer-files"


@pytest.fixture
def area(geosluice):
    """Gives the id of the one row. `.log` is what the command said."""

    def enrich(layer="areas.csv:code", **options):
        result = geosluice("enrich", "in.csv", "--layer", f"area={layer}", **options)
        enrich.log = result.stderr
        return result.stdout.splitlines()[1].split(",")[-1]

    return enrich


def write_csv(path, code="a"):
    path.write_text(f'code,other,WKT\n{code},x,"{DISC.wkt}"\ntie,y,"{BOW_TIE}"\n')


def write_shapefile(path, code):
    """The disc, with a .dbf that names Windows-1252 as its encoding."""
    ring = shapely.get_coordinates(DISC)
    shape = struct.pack("<i4d3i", 5, *DISC.bounds, 1, len(ring), 0) + ring.tobytes()

    def with_header(body):
        size = struct.pack(">i20xi", 9994, 50 + len(body) // 2)
        return size + struct.pack("<2i4d32x", 1000, 5, *DISC.bounds) + body

    path.write_bytes(with_header(struct.pack(">2i", 1, len(shape) // 2) + shape))
    path.with_suffix(".shx").write_bytes(with_header(struct.pack(">2i", 50, len(shape) // 2)))
    header = struct.pack("<4BIHH17xB2x", 3, 125, 1, 1, 1, 65, 1 + len(code), 3)
    field = struct.pack("<11sc4xB15x", b"code", b"C", len(code))
    path.with_suffix(".dbf").write_bytes(header + field + b"\r " + code)


def damage(stores, pattern="*.index"):
    files = list(stores.glob(f"*/{pattern}"))
    assert files
    for path in files:
        path.write_bytes(bytes(path.stat().st_size))


def test_a_copy_of_the_file_finds_the_index_and_repeats_the_warnings(area, stores, tmp_path):
    assert area() == "a"
    first = area.log
    assert 'areas.csv: repaired the feature with id "tie"' in first
    assert (area(), area.log) == ("a", first)
    (tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / "areas.csv", tmp_path / "copy")
    assert area("copy/areas.csv:code") == "a"
    assert area.log == first.replace("areas.csv", "copy/areas.csv")
    assert len(list(stores.iterdir())) == 1


@pytest.mark.parametrize("pattern", ["*.index", "*.sst"])
def test_a_damaged_index_is_built_again(area, stores, pattern):
    area()
    damage(stores, pattern)
    assert area() == "a" and "emptying the local store" in area.log
    assert area() == "a" and "local store" not in area.log


def test_a_missing_index_is_built_again(area, stores):
    area()
    [image] = stores.glob("*/*.index")
    image.unlink()
    assert area() == "a" and image.exists()


def test_a_change_anywhere_in_a_large_file_is_noticed(area, stores, tmp_path):
    path = tmp_path / "areas.csv"
    rows = [f'{code},x,"{DISC.wkt}"\n' for code in "bcdefghijklm"]
    for last in "az":
        path.write_text("".join(["code,other,WKT\n", *rows, f'{last},x,"{DISC.wkt}"\n']))
        assert path.stat().st_size > 8 << 20
        assert area() == min(last, "b")


def test_a_new_table_uses_the_same_index(geosluice, area, stores, write_config, read_table):
    def run(name):
        location = geosluice.folder / name
        layers = {"area": {"file": "areas.csv", "id": "code"}}
        settings = {"source": {"files": ["in.csv"]}, "table": {"location": location}}
        log = geosluice("run", write_config(settings | {"layers": layers})).stderr
        assert read_table(str(location))["area_id"].to_pylist() == ["a"]
        assert "repaired the feature" in log
        return log

    area()
    assert "local store" not in run("first")
    damage(stores)
    assert "emptying the local store" in run("second")
    assert len(list(stores.iterdir())) == 1


def test_other_bytes_of_the_same_size_and_time_are_noticed(area, tmp_path):
    path = tmp_path / "areas.csv"
    assert area() == "a"
    time_ns = path.stat().st_mtime_ns
    write_csv(path, code="b")
    os.utime(path, ns=(time_ns, time_ns))
    assert area() == "b"


def test_other_settings_and_a_new_prj_are_noticed(area, tmp_path):
    mercator = pyproj.CRS(3857).to_wkt("WKT1_ESRI")
    assert area() == "a"
    assert area("areas.csv:other") == "x"
    assert area("areas.csv:code,crs=EPSG:3857") == ""
    (tmp_path / "areas.prj").write_text(mercator)
    assert area() == ""


def test_a_new_datum_grid_is_noticed(area, stores, tmp_path):
    grids = tmp_path / "data/proj"
    grids.mkdir(parents=True)
    for name, indexes in [("a.tif", 1), ("a.tif", 1), ("b.tif", 2)]:
        if not (grids / name).exists():
            (grids / name).touch()
        assert area(env={"XDG_DATA_HOME": str(grids.parent)}) == "a"
        assert len(list(stores.iterdir())) == indexes


def test_every_file_of_a_shapefile_counts(area, tmp_path):
    layer = "areas.shp:code"
    write_shapefile(tmp_path / "areas.shp", b"a")
    assert area(layer) == "a"
    write_shapefile(tmp_path / "areas.shp", b"\xe4")
    assert area(layer) == "ä"
    assert area(f"{layer},encoding=CP1253") == "δ"
    assert area(layer, env={"SHAPE_ENCODING": "CP1253"}) == "δ"
    (tmp_path / "areas.cpg").write_text("1251")
    assert area(layer) == "д"


def test_a_layer_from_a_pipe_is_read_once_and_not_saved(area, stores, tmp_path):
    assert area("/dev/stdin:code", input=(tmp_path / "areas.csv").read_text()) == "a"
    assert not stores.exists()


def test_a_cache_that_cannot_be_made_is_done_without(area, tmp_path):
    (tmp_path / "cache").write_text("")
    assert area() == "a"
    assert area.log.count("going on without the local store") == 1


def test_a_store_is_closed_to_other_users(area, stores):
    area()
    [store] = stores.iterdir()
    assert store.stat().st_mode & 0o777 == 0o700
    store.chmod(0o755)
    area()
    assert store.stat().st_mode & 0o777 == 0o700


def test_processes_that_start_together_share_one_index(geosluice, stores, tmp_path):
    command = ("enrich", "in.csv", "--layer", "area=areas.csv:code", "-o")
    runs = [geosluice.start(*command, f"{number}.csv") for number in range(4)]
    for number, run in enumerate(runs):
        run.wait()
        assert (tmp_path / f"{number}.csv").read_text().endswith(",a\n")
        assert "local store" not in run.stderr
    assert len(list(stores.iterdir())) == 1


def test_an_index_on_nfs_may_vanish_while_it_is_in_use(area, stores, tmp_path):
    """strace makes the disk report NFS's type, and cutting the file short takes its pages away."""
    area()
    output, trace = tmp_path / "out.csv", tmp_path / "trace"
    os.mkfifo(output)
    trace.touch()
    as_nfs = ["-e", "trace=fstatfs,openat", "-e", "inject=fstatfs:poke_exit=@arg2=69690000"]
    enrich = [PROGRAM, "enrich", "in.csv", "--layer", "area=areas.csv:code", "-o", output]
    run = Process(["strace", "-f", "-o", trace, *as_nfs, *enrich], tmp_path / "run", cwd=tmp_path)
    # It loads its layers, and then waits for a reader of its output.
    run.wait_until(lambda: 'out.csv", O_WRONLY' in trace.read_text())
    [index] = stores.glob("*/*.index")
    os.truncate(index, 0)
    assert output.read_text().endswith(",a\n")
    run.wait()


def test_the_least_recently_used_indexes_make_room(area, stores):
    for hours, name in enumerate(["recent", "old", "locked"], 1):
        folder = stores / f"store-v3-{name}"
        folder.mkdir(parents=True)
        with (folder / "1.sst").open("wb") as sparse:
            sparse.truncate(1500 << 20)
        os.utime(folder, (time.time() - hours * 3600,) * 2)
    lock = os.open(stores / "store-v3-locked", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    area()
    os.close(lock)
    left = {path.name.removeprefix("store-v3-") for path in stores.iterdir()}
    assert len(left) == 3 and {"recent", "locked"} < left and "old" not in left
