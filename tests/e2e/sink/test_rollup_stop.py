"""The first Ctrl-C ends a rollup's catch-up, whichever command is making it."""

import signal
import threading

import pytest
from support.events import HOUR_MS, START_MS, event
from support.history import FileTable
from support.proxy import relay

HOURS = 6


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["run"], 0),
        (["maintain"], 1),
        (["replay", "--from", "2001-01-01", "--to", "2001-01-02"], 1),
    ],
)
def test_it_stops_at_once_and_goes_on_later(
    geosluice, tmp_path, write_config, load_table, read_table, hdfs, proxy, command, status
):
    table = FileTable(geosluice, tmp_path, write_config, load_table)
    table.settings["table"] = hdfs.new_table(webhdfs=[proxy.url])
    table.add(event(n, ts=START_MS + n * HOUR_MS) for n in range(HOURS))
    table.settings["rollups"] = {"zones": {"by": ["zone_id"]}}

    reading, interrupted, opened = threading.Event(), threading.Event(), set()

    def pause(exchange):
        opened.add(exchange.file)
        reading.set()
        interrupted.wait(60)
        relay(exchange)

    proxy.inject(pause, "OPEN", "/events/data/", times=float("inf"))
    process = geosluice.start(command[0], table.config, *command[1:])
    process.wait_until(reading.is_set)
    process.signal(signal.SIGINT)
    interrupted.set()
    process.wait(status)
    assert len(opened) <= 2

    table("maintain")
    rollup = read_table(table.settings["table"]["location"] + "/_geosluice/rollups/zones")
    assert sum(rollup["samples"].to_pylist()) == HOURS
