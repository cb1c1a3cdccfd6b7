"""A config is checked whole, and each problem is named with its line."""

import pytest
from support.events import event, write_csv, write_zones

GOOD = """\
source:
  files: [a.csv]
fields:
  time: ts
  longitude: lon
  latitude: lat
layers:
  zone:
    file: zones.geojson
    id: code
table:
  location: events
"""


@pytest.fixture
def problems(geosluice, tmp_path):
    write_zones(tmp_path)
    write_csv(tmp_path / "a.csv", [event(0)])

    def check(text, status=78, env=None):
        (tmp_path / "p.yaml").write_text(text)
        checked = geosluice("validate", "p.yaml", status=status, env=env)
        assert not (tmp_path / "events").exists()
        if status != 0:
            assert geosluice("run", "p.yaml", status=status, env=env).stderr == checked.stderr
            assert not (tmp_path / "events").exists()
        return checked.stderr.splitlines()

    return check


def test_a_good_config_has_none(problems):
    assert problems(GOOD, status=0) == []


def test_all_are_listed_at_once(problems):
    text = (
        GOOD.replace("time:", "tyme:") + "  commit_interval: soon\n  partition: week\nthreads: 0\n"
    )
    assert problems(text) == [
        'error: p.yaml:4: fields: unknown key "tyme"; did you mean "time"?',
        "error: p.yaml:13: table.commit_interval: "
        "expected a duration such as 500ms, 5s, 10m, 2h or 30d",
        'error: p.yaml:14: table.partition: expected hour or day, not "week"',
        "error: p.yaml:15: threads: expected a whole number from 1 to 1024",
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("latitude: lat", "latitude: north", 6, "north"),
        ("id: code", "id: ISO", 10, "ISO"),
        ("zones.geojson", "absent.geojson", 9, "absent.geojson"),
        ("[a.csv]", "[b*.csv]", 2, "no file matches"),
        ("    id: code\n", "", 8, '"id" is missing'),
        ("time: ts", "time: ts\n  time: ts", 5, "already set on line 4"),
        ("location: events", "location: ${NOWHERE}", 12, "NOWHERE is not set"),
        ("location: events", "location: hdfs://cluster/events", 12, "webhdfs"),
        ("[a.csv]", "[a.csv", 3, "not valid YAML"),
    ],
)
def test_a_problem_is_named_with_its_line(problems, old, new, line, words):
    [problem] = problems(GOOD.replace(old, new))
    assert f"p.yaml:{line}:" in problem and words in problem


def test_problems_of_files_are_listed_with_the_others(problems):
    text = GOOD.replace("latitude: lat", "latitude: north").replace("id: code", "id: ISO")
    found = problems(text + "  partishun: day\n")
    assert [problem.split(":")[2] for problem in found] == ["6", "10", "13"]


def test_the_environment_cannot_add_settings(problems):
    [problem] = problems(GOOD.replace("id: code", "id: ${ID}"), env={"ID": "code\nthreads: 0"})
    assert "p.yaml:10:" in problem


def test_kafka_properties_are_checked_without_showing_their_values(problems):
    properties = "{sasl.pasword: hunter2, security.protocol: hunter2, auto.offset.reset: latest}"
    found = problems(
        GOOD.replace(
            "files: [a.csv]",
            f"kafka: {{brokers: '127.0.0.1:1', topics: t, properties: {properties}}}",
        )
    )
    assert len(found) == 3
    assert not any("hunter2" in problem for problem in found)


def test_aliases_cannot_blow_up(problems):
    levels = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 10)}]" for i in range(1, 12)]
    [problem] = problems("\n".join(["l0: &l0 x", *levels]))
    assert "more than 100000 values" in problem
