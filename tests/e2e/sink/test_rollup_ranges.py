"""Rollups that exceed memory, that queries see ahead of their table, and that workers share."""

import json
import threading
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.events import HOUR_MS
from support.proxy import relay
from support.rollup_site import CLOCKS_GO_BACK, RSRP, Site
from support.rollups import assert_is_group_by, measurement

SMALL = 10_000  # a rollup with fewer rows is published after every commit


def scattered(serial):
    """Half of the events crowd into a few squares, and the rest are spread over 20 km."""
    event = measurement(serial, CLOCKS_GO_BACK, 2 * HOUR_MS) | {"subscriber": serial % 1700}
    if serial % 2:
        event |= {"lon": 10.9 + serial * 7919 % 300 / 1000, "lat": 50.4 + serial * 31 % 20 / 100}
    return event


@pytest.fixture
def site(tmp_path, geosluice, write_config, load_table):
    site = Site(tmp_path, geosluice, write_config, load_table)
    site.settings["table"]["batch_size"] = "256kB"
    site.rollups["presence"] = {"every": "day", "by": ["subscriber", "zone_id"], "kpis": RSRP}
    return site


def query(site, sql, *options):
    site.geosluice("query", site.config, sql, "-o", "result.parquet", *options)
    return pq.read_table(site.folder / "result.parquet").to_pylist()


def test_a_period_is_many_files_and_late_events_rewrite_only_their_own(site):
    for serials in [range(300), range(300, 9000)]:
        site.write(map(scattered, serials))
        site.run()
    before = {name: site.files(name) for name in ["squares", "presence"]}
    assert min(map(len, before.values())) >= 4
    site.write([scattered(9001)])
    site.run()
    site.check()
    assert [len(files - site.files(name)) for name, files in before.items()] == [1, 1]

    # With less memory than the files were written for, they are cut again.
    site.settings["table"]["batch_size"] = "64kB"
    site.write(map(scattered, range(10_000, 10_200)))
    site.run()
    site.check()
    assert len(site.files("presence")) > 2 * len(before["presence"])


def test_a_key_whose_type_widens_keeps_its_groups(site):
    site.settings["source"]["files"] = ["[0-9].parquet"]
    for number, kind in enumerate([pa.int32(), pa.int64()]):
        events = pa.Table.from_pylist([scattered(1700 * number + n) for n in range(1700)])
        subscribers = events["subscriber"].cast(kind)
        events = events.drop("subscriber").append_column("subscriber", subscribers)
        pq.write_table(events, site.folder / f"{number}.parquet")
        site.run() if number == 0 else site.without_rollups("run")
    assert_is_group_by(query(site, "from presence"), site.rows(), site.rollups["presence"])
    site.run()
    site.check()


def test_queries_see_the_last_commit(site):
    site.write(map(scattered, range(4000)))
    site.run()
    published = site.table("squares").current_snapshot().snapshot_id
    site.write(map(scattered, range(4000, 6000)))
    site.write([scattered(6000) | {"ts": CLOCKS_GO_BACK + 50 * HOUR_MS, "lon": 11.9}])
    site.without_rollups("run")

    def check():
        events = site.rows()
        for name, rollup in site.rollups.items():
            assert_is_group_by(query(site, f"from {name}"), events, rollup)
        assert site.table("squares").current_snapshot().snapshot_id == published

    check()
    # A filter on a figure must not prune the stored rows that the backlog takes past it.
    everything = query(site, "from squares")
    most = max(row["samples"] for row in everything)
    filters = {
        f"samples >= {most}": lambda row: row["samples"] == most,
        "longitude between 10.95 and 11": lambda row: 10.95 <= row["longitude"] <= 11,
        "in_polygon('11.5 50, 12 50, 12 51, 11.5 51, 11.5 50')": lambda row: (
            row["longitude"] > 11.5
        ),
        "local_date > '2025-10-26'": lambda row: str(row["local_date"]) > "2025-10-26",
        "event_time = '2025-10-24 23:00:00Z'": lambda row: str(row["local_date"]) == "2025-10-25",
    }
    selects = (f"select {n} as n, samples from squares where {f}" for n, f in enumerate(filters))
    found = Counter((row["n"], row["samples"]) for row in query(site, " union all ".join(selects)))
    wanted = Counter(
        (n, row["samples"]) for n, f in enumerate(filters.values()) for row in everything if f(row)
    )
    assert found == wanted
    assert len({n for n, _ in wanted}) == len(filters)
    (one,) = query(site, "select sum(samples)::int as n from presence where subscriber = 900")
    assert one["n"] == 4

    zones = site.folder / "zones.geojson"
    zones.write_text(zones.read_text().replace("west", "left"))
    window = ["--from", "2025-10-25T18:00Z", "--to", "2025-10-25T19:00Z"]
    site.without_rollups("replay", *window, "--changed-always")
    assert "left" in {row["zone_id"] for row in site.rows()}
    check()


class Live:
    """Workers on a topic, with a rollup that has a row for each event."""

    def __init__(self, geosluice, stream, load_table):
        self.geosluice, self.stream, self.load_table = geosluice, stream, load_table
        self.rollup = {"by": ["serial"], "every": "day", "interval": "50ms"}
        stream.settings |= {"rollups": {"each": self.rollup}, "upkeep": {"interval": "50ms"}}

    def table(self):
        return self.load_table(f"{self.stream.location}/_geosluice/rollups/each")

    def published(self):
        try:
            snapshot = self.table().current_snapshot()
        except FileNotFoundError:
            return 0
        return int(snapshot.summary["total-records"]) if snapshot else 0

    def queried(self):
        sql = "select count(*) as n, sum(samples)::int as samples from each"
        (row,) = json.loads(
            self.geosluice("query", self.stream.config, sql, "--format", "json").stdout
        )
        assert row["n"] == row["samples"]
        return row["n"]


@pytest.fixture
def live(geosluice, stream, load_table):
    live = Live(geosluice, stream, load_table)
    stream.send(range(SMALL))
    geosluice("run", stream.config, "--until-end")
    return live


def test_a_large_rollup_waits_until_max_lag_and_its_events_are_not_compacted(live):
    stream = live.stream
    worker = live.geosluice.start("run", stream.config)
    for sent in range(SMALL, SMALL + 12):
        stream.send([sent])
        worker.wait_until(lambda sent=sent: stream.row_count() > sent)
    assert (live.published(), live.queried()) == (SMALL, SMALL + 12)
    worker.stop()

    def file_count():
        return len(list(live.load_table(stream.location).scan().plan_files()))

    assert file_count() > 12
    live.rollup["max_lag"] = "1s"
    worker = live.geosluice.start("run", stream.config)
    worker.wait_until(lambda: live.published() == SMALL + 12 and file_count() < 8)
    assert live.queried() == SMALL + 12


def test_workers_share_a_publication_and_finish_the_share_of_one_that_dies(
    geosluice, stream, hdfs, proxy, load_table
):
    table = {"webhdfs": [proxy.url], "commit_interval": "100ms", "batch_size": "64kB"}
    stream.settings["table"] = hdfs.new_table(**table)
    stream.source["group"] = stream.topic
    live = Live(geosluice, stream, load_table)
    stream.settings["upkeep"] = {"enabled": False}
    config = stream.config
    workers = [geosluice.start("run", config) for _ in range(2)]
    workers[0].wait_until(lambda: len(stream.kafka.members(stream.topic)) == 2)
    stream.send(range(1500))
    workers[0].wait_until(lambda: live.published() == 1500)

    released = threading.Event()

    def hold(exchange):
        released.wait(120)
        relay(exchange)

    def claims():
        announced = live.table().properties.get("geosluice.rollup-publication", '{"shares": []}')
        return [share.get("claims") for share in json.loads(announced)["shares"]]

    # A worker that is held in its share cannot claim the other.
    proxy.inject(hold, "CREATE", "-keys1_", times=float("inf"))
    stream.send(range(1500, 1900))
    workers[0].wait_until(lambda: claims() == [1, 1])
    workers[1].kill()
    released.set()
    workers[0].wait_until(lambda: live.published() == 1900)
    assert_is_group_by(
        live.table().scan().to_arrow().to_pylist(), stream.rows().to_pylist(), live.rollup
    )
    assert "error" not in workers[0].stderr
