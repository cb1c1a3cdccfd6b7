"""Input files that begin with the whole of another: a cut copy, a rotated log, or two forks."""

import gzip
import json

import pytest
from ingest.test_input_growth import csv, logs  # noqa: F401
from support.events import assert_each_once

CUT = csv(range(10))[:-3]


@pytest.mark.parametrize(
    "files",
    [
        {"log.csv": csv(range(15))},
        {"log.1.csv": csv(range(15))},
        {"old.csv.gz": gzip.compress(csv(range(12))), "log.csv": csv(range(12, 15))},
        {"log.csv": CUT, "whole.csv": csv(range(15))},
        {"log.csv": csv(range(15)), "backup.csv": CUT},
    ],
    ids=["in place", "renamed", "rotated", "copied", "backed up"],
)
def test_a_last_record_that_grew_stops_the_run_under_any_name(logs, files):  # noqa: F811
    path = logs.write("log.csv", CUT)
    logs.geosluice("run", logs.config())
    path.unlink()
    for name, contents in files.items():
        logs.write(name, contents)

    message = logs.geosluice("run", logs.config(), status=1).stderr
    assert "the last of them has grown" in message and "--skip-changed-files" in message
    assert_each_once(logs.rows(), range(10))

    logs.geosluice("run", logs.config(), "--skip-changed-files")
    assert_each_once(logs.rows(), range(15))
    logs.write("shorter.csv", csv(range(11)))
    logs.write("longer.csv", csv([*range(12), 15] if "old.csv.gz" in files else range(16)))
    assert "has grown" not in logs.geosluice("run", logs.config()).stderr
    assert_each_once(logs.rows(), range(16))


@pytest.mark.parametrize("names", ["abc", "bac", "cab"])
@pytest.mark.parametrize("end", [None, -1], ids=["line break", "none"])
def test_two_files_that_continue_a_third(logs, names, end):  # noqa: F811
    logs.write(f"{names[0]}.csv", csv(range(10))[:end])
    logs.write(f"{names[1]}.csv", csv(range(15)))
    logs.write(f"{names[2]}.csv", csv([*range(10), 20]))
    logs.run([*range(15), 20])
    logs.write(f"{names[0]}.csv", csv([*range(10), 30]))
    logs.run([*range(15), 20, 30])


@pytest.mark.parametrize("names", ["abcdefg", "gfedcba", "dagbfce"])
@pytest.mark.parametrize("is_one_read", [False, True])
def test_forks_of_forks(logs, names, is_one_read):  # noqa: F811
    trunk, branch = [0, 1, 2], [0, 1, 2, 3, 4]
    files = [trunk, branch, [*trunk, 5], [*branch, 6], [*branch, 7], [*branch, 7, 8], trunk]
    if is_one_read:
        logs.write(f"{names[3]}.csv", csv(files[3]))
        logs.run(files[3])
    for name, serials in zip(names, files, strict=True):
        logs.write(f"{name}.csv", csv(serials))
    logs.run(range(9))
    ledgers = logs.folder.parent.glob("t/_geosluice/ledger/*")
    entries = json.loads(max(ledgers, key=lambda p: p.stat().st_mtime_ns).read_text())["files"]
    assert sum(entry["records"] - entry.get("copied", 0) for entry in entries.values()) == 9


def test_forks_in_two_partitions_are_both_read_in_full(logs):  # noqa: F811
    logs.write("a.csv", csv(range(5)))
    logs.write("day=1/a.csv", csv(range(6)))
    logs.write("day=2/a.csv", csv(range(7)))
    logs.run([*range(6), *range(7)])
