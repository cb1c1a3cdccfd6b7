"""The files of a table are not input: they can hold rows that were deleted or replaced."""

import pytest
from support.events import assert_each_once, event, write_csv, write_zones

LAYER = ("--layer", "zone=zones.geojson:code")


@pytest.fixture
def configure(tmp_path, write_config):
    (tmp_path / "in").mkdir()
    write_csv(tmp_path / "in/a.csv", map(event, range(10)))
    layers = write_zones(tmp_path)

    def write(files, location="new", **access):
        table = {"location": location} | access
        return write_config({"source": {"files": [files]}, "layers": layers, "table": table})

    return write


def test_an_iceberg_table_is_refused(geosluice, configure, tmp_path):
    geosluice("run", configure("in", "lake/old"))
    file = next(tmp_path.glob("lake/old/data/*/*.parquet"))
    (tmp_path / "link").symlink_to(file.parent)
    paths = ["lake", "lake/old", "lake/old/data", "link", file.parent, file]
    for pattern in [*paths, "lake/*/data/*/*.parquet", "lake/old/d*"]:
        assert "old is an Iceberg table" in geosluice("run", configure(pattern), status=78).stderr
    for path in paths:
        commands = [["enrich", path, "-o", "out/", *LAYER], ["init", path]]
        # enrich takes the table's own folder as a table.
        for command in commands[path == "lake/old" :]:
            assert "old is an Iceberg table" in geosluice(*command, status=1).stderr
    assert not (tmp_path / "new").exists() and not (tmp_path / "out").exists()


def test_an_iceberg_table_on_hdfs_is_refused(geosluice, configure, hdfs):
    old = hdfs.new_table()
    geosluice("run", configure("in", **old))
    data = f"{old['location']}/data"
    partition = f"{data}/{hdfs.list(data)[0]}"
    for pattern in (data, partition, f"{data}/*/*.parquet"):
        config = configure(pattern, webhdfs=hdfs.webhdfs)
        assert "events is an Iceberg table" in geosluice("run", config, status=78).stderr
    for command in (["enrich", partition, "-o", "out/", *LAYER], ["init", partition]):
        result = geosluice(*command, "--webhdfs", hdfs.webhdfs[0], status=1)
        assert "events is an Iceberg table" in result.stderr


@pytest.mark.parametrize(("log", "kind"), [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")])
def test_a_part_of_another_kind_of_table_is_refused(geosluice, configure, tmp_path, log, kind):
    (tmp_path / "lake" / log).mkdir(parents=True)
    (tmp_path / "in").rename(tmp_path / "lake/dt=1")
    for pattern in ("lake/dt=1", "lake/dt=*/*.csv"):
        assert kind in geosluice("run", configure(pattern), status=78).stderr


def test_folders_that_only_have_a_tables_names_are_read(geosluice, configure, tmp_path, read_table):
    (tmp_path / "in").rename(tmp_path / "data")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/notes.json").write_text("{}")
    geosluice("run", configure("data"))
    assert_each_once(read_table(tmp_path / "new"), range(10))


@pytest.mark.parametrize("pattern", ["in", "in/*", "{x,in}/[a-t]*", "link", "in/../in", "."])
def test_a_table_inside_its_input_is_refused(geosluice, configure, tmp_path, pattern):
    (tmp_path / "link").symlink_to("in")
    config = configure(pattern, "in/tables/events")
    for command in ("validate", "run"):
        assert "lies inside this input" in geosluice(command, config, status=78).stderr
    assert not (tmp_path / "in/tables").exists()


def test_a_table_inside_its_input_on_hdfs_is_refused(geosluice, configure, hdfs, tmp_path):
    folder = hdfs.new_location("in")
    hdfs.write(f"{folder}/a.csv", (tmp_path / "in/a.csv").read_bytes())
    config = configure(folder, f"{folder}/events", webhdfs=hdfs.webhdfs)
    assert "lies inside this input" in geosluice("run", config, status=78).stderr


@pytest.mark.parametrize(("pattern", "location"), [("in/*.csv", "in/t"), ("in", "in/_t")])
def test_a_table_that_the_pattern_passes_over_is_allowed(
    geosluice, configure, tmp_path, read_table, pattern, location
):
    for _ in range(2):
        geosluice("run", configure(pattern, location))
    assert_each_once(read_table(tmp_path / location), range(10))


def test_enrich_passes_over_a_link_to_one_of_its_files(geosluice, configure, tmp_path):
    (tmp_path / "in/latest.csv").symlink_to("a.csv")
    geosluice("enrich", "in", "-o", "out/", *LAYER)
    assert [path.name[0] for path in tmp_path.glob("out/*.parquet")] == ["a"]
