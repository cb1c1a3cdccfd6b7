"""Event times: their unit, their range and their date. A unit test has the formats."""

import json
import time

import pytest
from support.events import HOUR_MS, START_MS, as_json, event, write_csv

# Twenty days after a millisecond clock was reset. As seconds, it would be June 2025.
STUCK_MS = START_MS // 1000


@pytest.fixture
def run(geosluice, write_config, tmp_path):
    def run_with(times, status=0, **fields):
        write_csv(tmp_path / "a.csv", [event(0, ts=ts, day="13.03.2024") for ts in times])
        settings = {"source": {"files": ["a.csv"]}, "table": {"location": "events"}}
        return geosluice("run", write_config(settings | {"fields": fields}), status=status).stderr

    return run_with


@pytest.fixture
def stored(read_table, tmp_path):
    def times():
        rows = read_table(tmp_path / "events").sort_by("source_offset")
        return [each.strftime("%F %T") for each in rows["event_time"].to_pylist()]

    return times


def test_the_table_keeps_the_unit_of_each_field(geosluice, stream):
    in_seconds = {"time": START_MS // 1000, "lon": 11.5, "lat": 50.5, "serial": 1}
    stream.kafka.produce(stream.topic, as_json([event(0), in_seconds]), partition=0)
    geosluice("run", stream.config, "--until-end")
    units = json.loads(stream.properties()["geosluice.time-units"])
    assert units == {"version": 1, "fields": {"ts": "ms", "time": "s"}}

    stream.kafka.produce(stream.topic, as_json([event(2, ts=STUCK_MS)]), partition=0)
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds([0, 1])
    (reject,) = stream.rejects(geosluice)
    assert "unit, ms, is before 1981-01-01" in reject["reason"]


def test_a_worker_yields_to_the_unit_that_another_settled(geosluice, stream, tmp_path):
    worker = geosluice.start("run", stream.config)
    worker.wait_until(lambda: "geosluice.config" in stream.properties())
    write_csv(tmp_path / "a.csv", [event(0)])
    (tmp_path / "other.yaml").write_text(
        json.dumps(stream.settings | {"source": {"files": ["a.csv"]}})
    )
    geosluice("run", "other.yaml")

    stream.kafka.produce(stream.topic, as_json([event(1, ts=STUCK_MS)]), partition=0)
    counts = "geosluice.reject-counts"
    worker.wait_until(
        lambda: "time" in stream.properties().get(counts, "") or stream.row_count() > 1
    )
    worker.stop()
    stream.assert_holds([0])
    assert len(stream.rejects(geosluice)) == 1


def test_ahead_counts_from_the_messages_timestamp(geosluice, stream):
    sent_ms = int(time.time() * 1000) - 72 * HOUR_MS
    records = [event(n, ts=sent_ms + hours * HOUR_MS) for n, hours in enumerate([-99, 23, 25])]
    stream.kafka.produce(stream.topic, as_json(records), partition=0, timestamp=sent_ms)
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds([0, 1])
    (reject,) = stream.rejects(geosluice)
    assert (reject["kind"], "further ahead" in reject["reason"]) == ("time", True)


@pytest.mark.parametrize(
    ("fields", "years"),
    [
        ({}, ["1981", "2024"]),
        ({"time_range": {"from": "2000-01-01", "ahead": "36500d"}}, ["2024", "2099"]),
    ],
)
def test_wrong_clocks_are_rejects(run, stored, fields, years):
    run(["1970-01-01", "1980-01-06", "1981-01-01", "2024-03-13", "2099-01-01"], **fields)
    assert [each[:4] for each in stored()] == years


@pytest.mark.parametrize(
    ("value", "offer", "fields"),
    [
        ("45364.428125", "time_format spreadsheet", {"time_format": "spreadsheet"}),
        ("240313101630", "time_format %y%m%d%H%M%S", {"time_format": ["iso", "%y%m%d%H%M%S"]}),
        ("10:16:30", "set date", {"date": "2024-03-13"}),
        ("10:16:30", "set date", {"date": "day"}),
    ],
)
def test_a_time_that_needs_a_setting_is_a_question(run, stored, tmp_path, value, offer, fields):
    assert offer in run([value], status=78)
    assert not (tmp_path / "events").exists()
    run([value], **fields)
    assert stored() == ["2024-03-13 10:16:30"]


def test_a_number_that_fits_two_readings_is_a_question(run, stored):
    question = run([2024031310], status=78, time_range={"ahead": "36500d"})
    assert "with time_format s, or" in question and "with time_format compact" in question
    run([2024031310], time_range={"ahead": "36500d"}, time_format="compact")
    assert stored() == ["2024-03-13 10:00:00"]


def test_times_of_day_that_pass_midnight_are_doubted(run):
    assert "pass midnight" in run(["23:59:59", "00:00:01"], date="2024-03-13")
