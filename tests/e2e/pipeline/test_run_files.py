"""`geosluice run` from files to a local table."""

import gzip
import json
import os
import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from support.events import (
    HOUR_MS,
    START_MS,
    as_json,
    assert_each_once,
    event,
    write_csv,
    write_zones,
)
from support.program import PROGRAM
from support.waiting import wait_until


@pytest.fixture
def table(tmp_path):
    return tmp_path / "warehouse/events"


@pytest.fixture
def configure(tmp_path, write_config, table):
    def write(files="logs/*", table_settings=None, **more):
        settings = {
            "source": {"files": [files]},
            "layers": write_zones(tmp_path),
            "table": {"location": "warehouse/events"} | (table_settings or {}),
        }
        return write_config(settings | more)

    return write


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def write_lines(path, records):
    path.write_bytes(b"\n".join(as_json(records)) + b"\n")


@pytest.mark.parametrize("sort", [["event_time"], ["source"]])
def test_rows_keep_their_source_through_the_sort(geosluice, configure, logs, table, sort):
    names = ["z.csv", "a-much-longer-name.csv", "m.csv"]
    for first, name in enumerate(names):
        write_csv(logs / name, (event(n, lon=10.5, lat=50.5) for n in range(first, 3000, 3)))
    geosluice(
        "run",
        configure(
            table_settings={"sort": sort}, source={"files": [f"logs/{name}" for name in names]}
        ),
    )
    [path] = table.glob("data/*/*.parquet")
    rows = pq.read_table(path).to_pylist()
    assert sorted(row["serial"] for row in rows) == list(range(3000))
    assert all(row["source"].endswith(f"/{names[int(row['serial']) % 3]}") for row in rows)
    assert rows == sorted(rows, key=lambda row: row[sort[0]])


def test_files_are_sorted_and_hold_one_hour(geosluice, configure, logs, table, load_table):
    serials = list(range(0, 300_000, 3))
    random.Random(1).shuffle(serials)
    write_csv(logs / "a.csv", map(event, serials))
    result = geosluice("run", configure())
    assert "written 100,000" in result.stderr

    scan = load_table(table).scan()
    assert_each_once(scan.to_arrow(), serials)
    hours = []
    for task in scan.plan_files():
        rows = pq.read_table(task.file.file_path.removeprefix("file://"), partitioning=None)
        keys = list(
            zip(*(rows[c].to_pylist() for c in ("geoid", "zone_id", "event_time")), strict=True)
        )
        assert keys == sorted(keys)
        assert {int(time.timestamp()) // 3600 for _, _, time in keys} == {task.file.partition[0]}
        hours.append(task.file.partition[0])
    assert set(hours) == {START_MS // HOUR_MS + i for i in range(5)}


def test_a_rerun_adds_only_what_is_new(geosluice, configure, logs, table, read_table):
    config = configure()
    write_csv(logs / "a.csv", map(event, range(10)))
    geosluice("run", config)
    os.utime(logs / "a.csv")
    assert "written 0" in geosluice("run", config).stderr

    (logs / "b.jsonl.gz").write_bytes(gzip.compress(b"\n".join(as_json(map(event, range(10, 20))))))
    write_csv(logs / "a.csv", map(event, [*range(10), 20, 21]))
    geosluice("run", config)
    rows = read_table(table)
    assert_each_once(rows, range(22))
    assert Counter(rows["source"].to_pylist()) == {"logs/a.csv": 12, "logs/b.jsonl.gz": 10}


@pytest.mark.parametrize("grown_to", [10, 15])
def test_a_rotated_log_is_not_read_twice(geosluice, configure, logs, table, read_table, grown_to):
    config = configure()
    write_csv(logs / "now.csv", map(event, range(10)))
    geosluice("run", config)
    write_csv(logs / "old.csv", map(event, range(grown_to)))
    write_csv(logs / "now.csv", map(event, range(grown_to, 30)))
    for _ in range(2):
        geosluice("run", config)
        assert_each_once(read_table(table), range(30))


def test_a_changed_file_stops_the_run(geosluice, configure, logs, table, read_table):
    config = configure()
    path = write_csv(logs / "a.csv", map(event, range(10)))
    geosluice("run", config)
    before = path.stat()
    path.write_text(path.read_text().replace(",9\n", ",8\n"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    write_csv(logs / "b.csv", map(event, range(10, 20)))

    assert "logs/a.csv has changed" in geosluice("run", config, status=1).stderr
    assert_each_once(read_table(table), range(10))
    assert "leaving it out" in geosluice("run", config, "--skip-changed-files").stderr
    assert_each_once(read_table(table), range(20))


def test_two_runs_over_the_same_files_add_them_once(geosluice, configure, logs, table, read_table):
    for i in range(8):
        write_csv(logs / f"{i}.csv", map(event, range(i * 20_000, (i + 1) * 20_000)))
    config = configure(table_settings={"batch_size": "256kB"})
    for process in [geosluice.start("run", config) for _ in range(2)]:
        process.wait()
    assert_each_once(read_table(table), range(160_000))


def test_a_killed_run_resumes_inside_a_file(geosluice, configure, logs, table, read_table):
    write_csv(logs / "a.csv", map(event, range(400_000)))
    config = configure(table_settings={"batch_size": "64kB"})
    process = geosluice.start("run", config)
    process.wait_until(lambda: len(list(table.glob("data/**/*.parquet"))) > 3)
    process.kill()
    assert 0 < read_table(table).num_rows < 400_000
    geosluice("run", config)
    assert_each_once(read_table(table), range(400_000))


@pytest.mark.parametrize(("batch_size", "is_backfill"), [("256kB", True), ("128MB", False)])
def test_only_a_backfill_skips_the_page_cache(configure, logs, tmp_path, batch_size, is_backfill):
    write_csv(logs / "a.csv", map(event, range(40_000)))
    config, trace = configure(table_settings={"batch_size": batch_size}), tmp_path / "trace"
    tracer = ["strace", "-f", "-y", "-e", "trace=fcntl", "-o", trace]
    subprocess.run([*tracer, PROGRAM, "run", config], check=True, capture_output=True)
    flags = [line for line in trace.read_text().splitlines() if "F_SETFL" in line]
    assert any("/events/data/" in line and "O_DIRECT" in line for line in flags) == is_backfill


def test_standard_input(geosluice, configure, tmp_path, table, read_table):
    text = write_csv(tmp_path / "a.csv", map(event, range(100))).read_text()
    geosluice("run", configure(source={"files": "-", "format": "csv"}), input=text)
    assert_each_once(read_table(table), range(100))


def test_a_steady_trickle_does_not_wait_for_a_full_batch(configure, tmp_path, table, read_table):
    burst, batch_rows = 3 * 8192, 8192
    text = write_csv(tmp_path / "a.csv", map(event, range(burst + batch_rows - 1))).read_text()
    lines = text.splitlines(keepends=True)
    config = configure(source={"files": "-"}, table_settings={"commit_interval": "100ms"})

    def rows():
        return read_table(table).num_rows if list(table.glob("metadata/*.text")) else 0

    with subprocess.Popen([PROGRAM, "run", config], stdin=subprocess.PIPE, text=True) as run:
        run.stdin.writelines(lines[: 1 + burst])

        def trickle():
            for line in lines[1 + burst :]:
                if done.is_set():
                    return
                run.stdin.write(line)
                run.stdin.flush()
                time.sleep(0.01)

        done = threading.Event()
        with ThreadPoolExecutor() as pool:
            sender = pool.submit(trickle)
            wait_until(lambda: rows() > burst, "a row of the trickle")
            assert not sender.done()
            done.set()
    assert run.returncode == 0


@pytest.mark.parametrize("order", ["abc", "cba", "bca"])
def test_the_order_of_files_does_not_change_a_type(
    geosluice, configure, logs, table, read_table, order
):
    values = {"a": "", "b": "7", "c": "7.25"}
    for name in order:
        write_csv(logs / f"{name}.csv", [event(ord(name), level=values[name], never="")])
        geosluice("run", configure())
    rows = read_table(table).sort_by("serial")
    assert rows["level"].to_pylist() == [None, 7, 7.25]
    assert rows["never"].to_pylist() == [None] * 3


def test_a_value_that_does_not_fit_its_column_is_kept(
    geosluice, configure, logs, table, read_table
):
    write_lines(logs / "a.jsonl", [event(0, level=1.5)])
    geosluice("run", configure())
    write_lines(
        logs / "b.jsonl", [event(1, level="weak"), event(2, level=2**53 + 1), event(3, level=3)]
    )
    assert "level_text" in geosluice("run", configure()).stderr
    rows = read_table(table).sort_by("serial")
    assert rows["level"].to_pylist() == [1.5, None, None, 3]
    assert rows["level_text"].to_pylist() == [None, "weak", str(2**53 + 1), None]


def test_fields_past_the_limit_on_columns_are_kept(geosluice, configure, logs, table, read_table):
    for serial in range(3):
        write_lines(
            logs / f"{serial}.jsonl", [event(serial, **{f"k{serial}_{i}": i for i in range(800)})]
        )
        geosluice("run", configure())
    rows = read_table(table).sort_by("serial")
    assert rows.num_columns == 2001
    row = rows.to_pylist()[2]
    row |= json.loads(row["other_fields"])
    assert [row[f"k2_{i}"] for i in range(800)] == list(range(800))


def test_rejects_keep_their_bytes_origin_and_reason(geosluice, configure, logs, table, read_table):
    path = write_csv(logs / "a.csv", [event(0), event(1, lat=95), event(2, ts="soon"), event(3)])
    config = configure()
    assert "rejected 2" in geosluice("run", config).stderr
    geosluice("run", config)
    assert_each_once(read_table(table), [0, 3])

    rejects = [
        json.loads(line) for line in geosluice("rejects", config, "--json").stdout.splitlines()
    ]
    assert [(r["source"], r["source_offset"]) for r in rejects] == [
        ("logs/a.csv", 1),
        ("logs/a.csv", 2),
    ]
    assert [bytes.fromhex(r["bytes"]).decode() for r in rejects] == path.read_text().splitlines()[
        2:4
    ]
    assert "lat" in rejects[0]["reason"] and "95" in rejects[0]["reason"]
    assert "soon" in geosluice("rejects", config).stdout


def test_a_run_of_nothing_but_rejects_says_so(geosluice, configure, logs):
    write_csv(logs / "a.csv", (event(i, lat=500) for i in range(5)))
    assert "EVERY RECORD IS BEING REJECTED" in geosluice("run", configure(), status=1).stderr


def test_swapped_axes_are_noticed(geosluice, configure, logs):
    write_csv(logs / "a.csv", map(event, range(2000)))
    config = configure(fields={"longitude": "lat", "latitude": "lon"})
    assert "swapped" in geosluice("run", config).stderr.lower()


def test_months_in_random_order_make_one_file_an_hour(
    geosluice, configure, logs, table, load_table
):
    generator = random.Random(2)
    hours = 60 * 24
    write_csv(
        logs / "a.csv",
        (event(i, ts=START_MS + generator.randrange(hours * HOUR_MS)) for i in range(150_000)),
    )
    geosluice("run", configure(table_settings={"batch_size": "1MB", "commit_interval": "50ms"}))
    scan = load_table(table).scan(selected_fields=("serial", "zone_id"))
    assert len(list(scan.plan_files())) == hours
    assert_each_once(scan.to_arrow(), range(150_000))


@pytest.mark.parametrize("change", [{"geoid_level": 15}, {"table_settings": {"partition": "day"}}])
def test_a_config_that_disagrees_with_the_table_is_refused(geosluice, configure, logs, change):
    write_csv(logs / "a.csv", [event(0)])
    geosluice("run", configure())
    assert "use a new table" in geosluice("run", configure(**change), status=78).stderr
