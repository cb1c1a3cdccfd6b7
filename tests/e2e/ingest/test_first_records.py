"""A table whose first records are all rejects commits nothing, so that its config can be mended."""

import pytest
from support import segments
from support.events import as_json, event, write_csv


def send_bad(stream, serials):
    stream.kafka.produce(stream.topic, as_json(event(s, lat=99) for s in serials), partition=0)


@pytest.mark.parametrize("exchange", [False, True])
@pytest.mark.parametrize(("count", "options"), [(10, ["--until-end"]), (3000, [])])
def test_a_wrong_mapping_consumes_nothing(geosluice, stream, count, options, exchange):
    stream.send(range(count))
    stream.settings["balance"] = {"exchange": exchange, "partitions": 2}
    stream.settings["fields"] = {"time": "serial"}
    said = geosluice("run", stream.config, *options, status=1, timeout=30).stderr
    assert "were all rejected" in said and "Nothing was committed" in said
    assert stream.rejects(geosluice) == []

    stream.settings["fields"] = {"time": "ts"}
    geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(count))
    assert stream.rejects(geosluice) == []


def test_files_are_read_again_too(geosluice, tmp_path, write_config, load_table):
    write_csv(tmp_path / "in.csv", map(event, range(10)))
    settings = {"source": {"files": ["in.csv"]}, "table": {"location": "events"}}
    geosluice("run", write_config(settings | {"fields": {"scale": 10}}), status=1)
    assert load_table(tmp_path / "events").snapshots() == []
    geosluice("run", write_config(settings))
    assert load_table(tmp_path / "events").scan().to_arrow().num_rows == 10


def test_a_few_bad_records_wait_for_the_first_event(geosluice, stream):
    send_bad(stream, range(999))
    process = geosluice.start("run", stream.config)
    process.wait_until(lambda: "REJECTED" in process.stderr)
    stream.send([1000], partition=0)
    process.wait_until(lambda: stream.row_count() == 1)
    process.stop()
    assert len(stream.rejects(geosluice)) == 999


def test_a_table_in_use_takes_any_number_of_rejects(geosluice, stream):
    stream.send([0])
    geosluice("run", stream.config, "--until-end")
    send_bad(stream, range(3000))
    geosluice("run", stream.config, "--until-end")
    assert len(stream.rejects(geosluice)) == 3000


def test_records_that_really_are_bad_can_be_kept(geosluice, stream):
    send_bad(stream, range(10))
    geosluice("run", stream.config, "--until-end", "--keep-rejects")
    send_bad(stream, range(10))
    geosluice("run", stream.config, "--until-end")
    assert len(stream.rejects(geosluice)) == 20


def test_rejects_before_a_damaged_batch_are_no_endless_loop(geosluice, stream, services):
    send_bad(stream, range(10))
    stream.send([777], partition=0)
    segment = segments.segment_of(services, stream.topic, 0)
    segments.overwrite(segment, b'"serial": 777', b'"serial": 778')
    assert "--keep-rejects" in geosluice("run", stream.config, status=1, timeout=30).stderr
