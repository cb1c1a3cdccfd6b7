"""Folders as Hive and Spark leave them, on disk and on HDFS, through `enrich` and `run`."""

import csv
import datetime
import decimal
import gzip
import io
import runpy
import sys
import threading

import fastavro
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from support import proxy as faults
from support.checkout import PROGRAM, ROOT
from support.events import as_json, assert_each_once, event, schema, write_zones

LAYER = ("--layer", "zone=zones.geojson:code")

# A folder, the value that it stands for, and a file's name.
TABLE = [
    ("dt=2025-06-15", "2025-06-15", "part-0.snappy.parquet"),
    ("dt=2025-06-15", "2025-06-15", "part-0.zlib.orc"),
    ("dt=a%2Fb%3A 5%", "a/b: 5%", "part-1.avro"),
    ("dt=007", "007", "part-2.csv.gz"),
    ("dt=007", "007", "part-3.jsonl"),
    ("dt=__HIVE_DEFAULT_PARTITION__", None, "000000_0"),
]
LITTER = ["_SUCCESS", "_temporary/0/dt=1/part-0", "dt=007/.part-2.crc", "dt=007/a.csv._COPYING_"]


@pytest.fixture(autouse=True)
def zones(tmp_path):
    return write_zones(tmp_path)


def encode(name, rows, **options):
    out = io.BytesIO()
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), out)
    elif name.endswith(".avro"):
        fastavro.writer(out, schema(), rows)
    elif name.endswith(".jsonl"):
        return b"\n".join(as_json(rows))
    elif ".csv" in name:
        lines = [rows[0].keys(), *(row.values() for row in rows)]
        text = "".join(",".join(map(str, line)) + "\n" for line in lines).encode()
        return gzip.compress(text) if name.endswith(".gz") else text
    else:
        orc.write_table(pa.Table.from_pylist(rows), out, **options)
    return out.getvalue()


def events(*bounds):
    return [event(serial) for serial in range(*bounds)]


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def fill(write, table=TABLE):
    """Returns the value of dt for each serial."""
    for number, (folder, _, name) in enumerate(table):
        write(f"{folder}/{name}", encode(name, events(10 * number, 10 * number + 10)))
    for name in LITTER:
        write(name, b"\xff litter")
    write("dt=007/empty.parquet", b"")
    return {serial: table[serial // 10][1] for serial in range(10 * len(table))}


@pytest.fixture
def days(tmp_path):
    return fill(lambda name, contents: put(tmp_path / "in" / name, contents))


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def hadoop_conf(folder, properties):
    folder.mkdir(exist_ok=True)
    items = "".join(
        f"<property><name>{name}</name><value>\n {value} </value></property>"
        for name, value in properties.items()
    )
    (folder / "included.xml").write_text(f"<configuration>{items}</configuration>")
    (folder / "hdfs-site.xml").write_text(
        '<configuration xmlns:xi="http://www.w3.org/2001/XInclude">'
        '<xi:include href="included.xml"/></configuration>'
    )
    return {"HADOOP_CONF_DIR": str(folder)}


def test_a_folder_becomes_one_file_with_its_partitions_as_columns(geosluice, tmp_path, days):
    put(tmp_path / "in/dt=z/late.parquet", encode(".parquet", [event(60, note="NA")]))
    rows = list(csv.DictReader(io.StringIO(geosluice("enrich", "in", *LAYER).stdout)))
    assert len(rows) == 61
    assert {int(row["serial"]): row["dt"] or None for row in rows} == days | {60: "z"}
    assert [row["note"] for row in rows] == [""] * 60 + ["NA"]
    assert all(row["zone_id"] == ("west", "east")[int(row["serial"]) % 2] for row in rows)


def test_files_that_disagree_on_a_type_lose_no_digit(geosluice, tmp_path):
    for name, value in [("a.parquet", 2**60 + 1), ("b.orc", 0.5), ("c.jsonl", 1.25)]:
        put(tmp_path / "in" / name, encode(name, [event(0, value=value)]))
    geosluice("enrich", "in", "-o", "out.parquet")
    values = pq.read_table(tmp_path / "out.parquet")["value"].to_pylist()
    assert values == [str(2**60 + 1), "0.5", "1.25"]


def test_orc_keeps_its_types(geosluice, tmp_path):
    more = {
        "price": decimal.Decimal("-1.50"),
        "day": datetime.date(2025, 6, 15),
        "seen": datetime.datetime(2025, 6, 15, 1, 2, 3, 456789),
        "tags": ["a", None],
        "radio": {"band": 3, "name": "n78"},
    }
    rows = [event(n, **(more if n % 3 < 2 else dict.fromkeys(more))) for n in range(20_000)]
    contents = encode(".orc", rows, stripe_size=1024, compression="zstd")
    assert orc.ORCFile(io.BytesIO(contents)).nstripes > 1
    geosluice("enrich", "-", "-o", "out.parquet", input=contents, text=False)
    assert pq.read_table(tmp_path / "out.parquet").drop_columns("geoid").to_pylist() == rows

    put(tmp_path / "cut.orc", contents[:-100])
    assert "damaged or is not ORC" in geosluice("enrich", "cut.orc", status=1).stderr
    assert "ORCID,lon" in geosluice("enrich", "-", input="ORCID,lon,lat\n1,2,3\n").stdout


def test_shards_fill_a_mirror_and_the_last_declares_success(geosluice, tmp_path, days):
    out = tmp_path / "out"
    for shard in ("3/3", "1/3", "1/3", "2/3"):
        assert not (out / "_SUCCESS").exists()
        geosluice("enrich", "in", *LAYER, "-o", "out/", "--shard", shard)
    files = snapshot(out)
    assert max(files.values()) == files.pop(out / "_SUCCESS")
    assert sorted(path.parent.name for path in files) == sorted(folder for folder, *_ in TABLE)
    serials = []
    for rows in (pq.ParquetFile(path).read().to_pydict() for path in files):
        assert list(rows) == ["ts", "lon", "lat", "serial", "geoid", "zone_id"]
        assert rows["geoid"] == sorted(rows["geoid"])
        serials += map(int, rows["serial"])
    assert sorted(serials) == list(days)

    put(tmp_path / "in/dt=new/a.orc", encode(".orc", events(60, 70)))
    geosluice("enrich", "in", *LAYER, "-o", "out/", "--shard", "1/2")
    assert "enriched: 0" in geosluice("enrich", "in", *LAYER, "-o", "out/").stderr
    assert {path.parent.name for path, _ in snapshot(out).items() - files.items()} == {
        "dt=new",
        "out",
    }


def test_success_is_withdrawn_while_a_file_is_missing(geosluice, tmp_path, days):
    geosluice("enrich", "in", "-o", "out/")
    put(tmp_path / "in/dt=new/a.orc", b"ORC\0 broken")
    assert "a.orc" in geosluice("enrich", "in", "-o", "out/", status=1).stderr
    assert not (tmp_path / "out/_SUCCESS").exists()


def test_a_large_file_is_cut_into_sorted_ones_and_resumed(geosluice, tmp_path):
    put(tmp_path / "in/dt=1/big.parquet", encode(".parquet", events(70_000)))
    command = ("enrich", "in/dt=1", *LAYER, "-o", "out/", "--sort-memory", "1")
    geosluice(*command)
    files = sorted((tmp_path / "out").glob("*.parquet"))
    assert len(files) > 3
    for path in files[1:]:
        path.unlink()
    for twin in [geosluice.start(*command) for _ in range(2)]:
        twin.wait()
    for path in files:
        geoids = pq.read_table(path)["geoid"].to_pylist()
        assert geoids == sorted(geoids)
    rows = ds.dataset(tmp_path / "out").to_table()
    assert_each_once(rows, range(70_000))
    assert set(rows["dt"].to_pylist()) == {"1"}, "no folder of the output holds it"


@pytest.mark.parametrize("change", ["renamed", "rewritten", "option", "layer", "stranger"])
def test_a_mirror_of_something_else_is_left_alone(geosluice, tmp_path, days, change):
    command = ["enrich", "in", *LAYER, "-o", "out/"]
    geosluice(*command)
    part, layer = tmp_path / "in/dt=007/part-3.jsonl", tmp_path / "zones.geojson"
    if change == "renamed":
        part.rename(part.with_name("part-9.jsonl"))
    elif change == "rewritten":
        part.write_bytes(encode(part.name, events(3)))
    elif change == "option":
        command += ["--geoid-level", "15"]
    elif change == "layer":
        layer.write_text(layer.read_text().replace("51]", "52]"))
    else:
        put(tmp_path / "out/dt=007/theirs.parquet", b"precious")
    before = snapshot(tmp_path / "out")
    assert "was not made from the input" in geosluice(*command, status=1).stderr
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in -o out/ --shard 0/3", "from 1 to N"),
        ("in -o out/ --shard 4/3", "from 1 to N"),
        ("in -o out.parquet --shard 1/3", "FOLDER/"),
        ("in -o in/", "is also the input"),
        ("in -o in/enriched/", "inside the input"),
        ("in -o out/zone_id=1/", "both a partition"),
        ("in/_temporary/0 -o in/_temporary/0/dt=1/part-0", "also an input"),
        ("delta -o out/", "Delta Lake"),
        ("acid -o out/", "transactional Hive"),
        ("delta/_delta_log -o out/", "holds no files"),
    ],
)
def test_refusals(geosluice, tmp_path, days, arguments, words):
    (tmp_path / "delta/_delta_log").mkdir(parents=True)
    (tmp_path / "acid/dt=1/delete_delta_0000002_0000002_0000").mkdir(parents=True)
    result = geosluice("enrich", *arguments.split(), *LAYER, status=None)
    assert result.returncode in (1, 2)
    assert words in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("pattern", ["in", "in/*", "in/dt={0,[2a]}*", "in/*/*"])
def test_run_reads_a_local_table(geosluice, write_config, read_table, tmp_path, zones, pattern):
    days = fill(lambda name, contents: put(tmp_path / "in" / name, contents), TABLE[:4])
    if pattern == "in/*/*":
        (tmp_path / "in/dt=007/empty.parquet").unlink()
    settings = {"source": {"files": [pattern]}, "layers": zones, "table": {"location": "t"}}
    geosluice("run", write_config(settings | {"fields": {"types": {"serial": "long"}}}))
    rows = read_table(tmp_path / "t")
    assert_each_once(rows, days)
    assert dict(zip(rows["serial"].to_pylist(), rows["dt"].to_pylist(), strict=True)) == days


def test_a_log_that_is_packed_is_not_read_again(
    geosluice, write_config, read_table, tmp_path, zones
):
    config = write_config({"source": {"files": "in"}, "layers": zones, "table": {"location": "t"}})
    for name, count in [("a.csv", 10), ("a.csv.gz", 10), ("a.csv", 10), ("a.csv.gz", 15)]:
        for old in tmp_path.glob("in/*"):
            old.unlink()
        put(tmp_path / "in" / name, encode(name, events(count)))
        geosluice("run", config)
        assert_each_once(read_table(tmp_path / "t"), range(count))
    put(tmp_path / "in/b.csv", encode(".csv", events(15)))
    assert "in/b.csv has the same contents as in/a.csv.gz" in geosluice("run", config).stderr


def test_run_reads_hdfs_once(geosluice, write_config, read_table, hdfs, proxy, tmp_path, zones):
    folder = hdfs.new_location("in")
    days = fill(lambda name, contents: hdfs.write(f"{folder}/{name}", contents))
    settings = {
        "source": {"files": [f"{folder}/dt=*"], "webhdfs": [proxy.url]},
        "fields": {"types": {"serial": "long"}},
        "layers": zones,
        "table": {"location": "t"},
    }
    config = write_config(settings)
    proxy.inject(faults.cut_reply, "OPEN", times=2)
    geosluice("run", config)
    rows = read_table(tmp_path / "t")
    assert_each_once(rows, days)
    assert dict(zip(rows["serial"].to_pylist(), rows["dt"].to_pylist(), strict=True)) == days

    old_reads = proxy.inject(faults.relay, "OPEN", "part-", times=100)
    hdfs.write(f"{folder}/dt=new/log.csv", encode(".csv", events(60, 20_000)))
    geosluice("run", config)
    assert old_reads.hits == 0

    hdfs.call(
        "PUT", f"{folder}/dt=007", "RENAME", destination=f"{folder}/dt=7".removeprefix(hdfs.url)
    )
    hdfs.write(f"{folder}/dt=new/log.csv", encode(".csv", events(60, 20_010)))
    geosluice("run", config)
    settings["source"]["files"] = [folder.replace(hdfs.url, "hdfs://")]
    geosluice("run", write_config(settings))
    assert_each_once(read_table(tmp_path / "t"), range(20_010))

    hdfs.write(f"{folder}/dt=7/part-3.jsonl", encode(".jsonl", events(3)))
    assert "part-3.jsonl has changed" in geosluice("run", config, status=1).stderr


def test_hadoops_configuration_leads_to_the_active_namenode(
    geosluice, write_config, hdfs, proxy, tmp_path, zones
):
    standby = proxy.inject(faults.refuse("StandbyException"), times=1000)
    env = hadoop_conf(
        tmp_path / "conf",
        {
            "fs.defaultFS": "hdfs://prod",
            "dfs.ha.namenodes.prod": "a, b",
            "dfs.namenode.http-address.prod.a": proxy.url.removeprefix("http://"),
            "dfs.namenode.rpc-address.prod.b": "${address}",
            "dfs.namenode.http-address.prod.b": f"0.0.0.0:{hdfs.webhdfs[0].split(':')[-1]}",
            "address": hdfs.url.removeprefix("hdfs://"),
        },
    )
    path = hdfs.new_location("work").removeprefix(hdfs.url)
    hdfs.write(f"{path}/in/dt=1/a.orc", encode(".orc", events(10)))
    for cluster in ("hdfs://prod", "hdfs://", hdfs.url):
        assert geosluice("enrich", f"{cluster}{path}/in", env=env).stdout.count("\n") == 11
    assert standby.hits == 2

    source, table = {"files": f"hdfs://prod{path}/in"}, {"location": f"hdfs://prod{path}/t"}
    config = write_config({"source": source, "layers": zones, "table": table})
    geosluice("run", config, env=env)
    count = geosluice("query", config, "select count(*) from events", "--format=csv", env=env)
    assert count.stdout.split()[-1] == "10"

    assert "name no NameNode" in geosluice("enrich", "hdfs://other/x", env=env, status=78).stderr
    (tmp_path / "conf/core-site.xml").write_text("<configuration>")
    assert "core-site.xml" in geosluice("enrich", "hdfs://prod/x", env=env, status=78).stderr


def test_sparks_table_in_three_shards_of_which_one_is_killed(
    geosluice, spark, hdfs, proxy, services, tmp_path, monkeypatch, capsys
):
    source, mirror = hdfs.new_location("logs"), hdfs.new_location("enriched")
    rows = spark.range(0, 30_000, numPartitions=3).selectExpr(
        "id as serial",
        "timestamp_micros(1750000000000000 + id * 1001) as ts",
        "10.1 + id % 2 + id * 7919 % 800 / 1e3 as lon",
        "50.1 + id * 104729 % 800 / 1e3 as lat",
        "array('2025-06-15', 'a/b: 5%', null)[cast(id % 3 as int)] as dt",
    )
    rows.write.partitionBy("dt").parquet(source)
    layer = f"zone={tmp_path}/zones.geojson:code"
    command = ["enrich", source, "--layer", layer, "-o", f"{mirror}/"]
    conf = str(services.folder / "hdfs" / "conf")

    # Its first file is in place, and its second uploaded but not yet named, when it dies.
    caught, killed = threading.Event(), threading.Event()
    proxy.inject(lambda _: (caught.set(), killed.wait(60)), "RENAME", "dt=__HIVE")
    victim = geosluice.start(*command, "--shard", "2/3", "--webhdfs", proxy.url)
    for shard in ("1/3", "3/3"):
        geosluice(*command, "--shard", shard, env={"HADOOP_CONF_DIR": conf})
    victim.wait_until(caught.is_set)
    victim.kill()
    killed.set()
    assert "_SUCCESS" not in hdfs.list(mirror)

    on_executor = ["env", f"HADOOP_CONF_DIR={conf}", str(PROGRAM), *command]
    monkeypatch.setattr(sys, "argv", ["enrich_on_spark.py", "3", *on_executor])
    runpy.run_path(str(ROOT / "examples" / "enrich_on_spark.py"), run_name="__main__")
    assert "files enriched: 2; done before: 1" in capsys.readouterr().out
    assert sorted(hdfs.list(mirror)) == sorted(hdfs.list(source))
    assert len(hdfs.list(f"{mirror}/dt=__HIVE_DEFAULT_PARTITION__")) == 3

    expected = rows.selectExpr("*", "if(serial % 2 = 0, 'west', 'east') as zone_id")
    found = spark.read.parquet(mirror).select(expected.columns).collect()
    assert len(found) == 30_000
    assert set(found) == set(expected.collect())

    in_orc = hdfs.new_location("orc")
    rows.write.partitionBy("dt").orc(in_orc)
    geosluice("enrich", in_orc, *LAYER, "-o", "from-orc/", env={"HADOOP_CONF_DIR": conf})
    columns = ["serial", "lon", "lat", "dt", "zone_id"]
    from_orc = spark.read.parquet(str(tmp_path / "from-orc")).select(columns).collect()
    assert sorted(from_orc) == sorted(expected.select(columns).collect())
