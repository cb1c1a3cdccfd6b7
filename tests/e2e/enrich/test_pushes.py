"""Layers and cells that change: pushes through Kafka, changed files, and the local store."""

import json
import random
import shutil
from datetime import UTC, datetime

import pytest
import shapely
from confluent_kafka import TopicPartition
from support.events import START_MS, as_json, event

MOVE_MS = START_MS + 60_000


def iso(time_ms):
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat()


def strip(west, east):
    return shapely.box(west, 50, east, 51).__geo_interface__


def push(id, geometry, from_ms=MOVE_MS, layer="zone", **properties):
    return {
        "type": "Feature",
        "layer": layer,
        "id": id,
        "valid_from": iso(from_ms),
        "geometry": geometry,
        "properties": properties,
    }


def border_at(lon, from_ms=MOVE_MS):
    return [push("west", strip(10, lon), from_ms), push("east", strip(lon, 12), from_ms)]


def write_layer(path, **shapes):
    features = [
        {"type": "Feature", "properties": {"code": code}, "geometry": shape}
        for code, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


class Network:
    """A stream with a metadata topic. Its zones begin with their border at 11 degrees east."""

    def __init__(self, stream, geosluice, folder):
        self.stream, self.geosluice, self.folder = stream, geosluice, folder
        self.topic = stream.kafka.create_topic(partitions=2)
        self.store = folder / "store"
        stream.settings |= {"metadata": {"topic": self.topic}, "store": self.store}
        self.sent = 0

    def push(self, pushes, **options):
        self.stream.kafka.produce(self.topic, as_json(pushes), **options)

    def send(self, events):
        """Returns their serials."""
        serials = range(self.sent, self.sent + len(events))
        records = [event(n, **e) for n, e in zip(serials, events, strict=True)]
        self.stream.kafka.produce(self.stream.topic, as_json(records))
        self.sent = serials.stop
        return serials

    def run(self, *options, **more):
        return self.geosluice("run", self.stream.config, "--until-end", *options, **more)

    def column(self, name, serials):
        rows = self.stream.rows().sort_by("serial")
        assert rows["serial"].to_pylist() == list(range(self.sent))
        return rows[name].to_pylist()[serials.start : serials.stop]

    def zones(self, *probes, options=()):
        """Of events that a new run reads, each at a longitude and a time."""
        serials = self.send([{"lon": lon, "ts": time_ms} for lon, time_ms in probes])
        self.log = self.run(*options).stderr
        return self.column("zone_id", serials)

    def layers(self, *options, **more):
        return self.geosluice("layers", self.stream.config, *options, **more)

    def history(self, *options):
        lines = self.layers("--layer", "zone", *options).stdout.splitlines()
        return [line.split()[:2] for line in lines]


@pytest.fixture
def network(stream, geosluice, tmp_path):
    return Network(stream, geosluice, tmp_path)


AROUND_THE_MOVE = [(11.2, MOVE_MS - 1), (11.2, MOVE_MS)]


def test_a_border_moves_mid_stream_and_events_come_in_any_order(network, stream, geosluice):
    rng = random.Random(1)
    earlier = network.send([{"lon": 11.2, "ts": START_MS + i} for i in range(200)])
    run = geosluice.start("run", stream.config)
    run.wait_until(lambda: stream.row_count() == network.sent)

    network.push(border_at(11.5), partition=0)
    run.wait_until(lambda: len(network.history()) == 4)
    # A worker shows one entry before it writes the next.
    network.push([{}], partition=0)
    run.wait_until(lambda: "offset 2" in run.stderr)

    times = [MOVE_MS + offset for offset in [-1, 0, *rng.sample(range(-50_000, 50_000), 500)]]
    mixed = network.send([{"lon": 11.2, "ts": time_ms} for time_ms in times])
    run.wait_until(lambda: stream.row_count() == network.sent)
    run.stop()
    assert set(network.column("zone_id", earlier)) == {"east"}
    assert network.column("zone_id", mixed) == ["east" if t < MOVE_MS else "west" for t in times]


def test_pushes_out_of_order_twice_and_corrected(network):
    pushes = [
        *border_at(11.5),
        *border_at(10.5, MOVE_MS + 1000),
        push("east", None, MOVE_MS + 2000),
        push("isle", strip(11.1, 11.3), MOVE_MS + 3000),
    ] * 2
    random.Random(1).shuffle(pushes)
    network.push(pushes)
    probes = [(11.2, MOVE_MS + offset) for offset in (-1, 0, 999, 1000, 2000, 3000)]
    assert network.zones(*probes) == ["east", "west", "west", "east", None, "isle"]
    assert len(network.history()) == 2 + 6

    network.push([*pushes, push("west", strip(10, 11.1))], partition=1)
    assert network.zones(*probes) == ["east", None, None, "east", None, "isle"]
    assert len(network.history()) == 2 + 6


def test_bad_pushes_are_rejects_and_change_nothing(network, stream, geosluice):
    good = push("west", strip(10, 12))
    bad = {
        "Feature": good | {"type": "FeatureCollection"},
        'no layer "zones"': good | {"layer": "zones"},
        "needs quotes": good | {"id": 7},
        "with its zone": good | {"valid_from": "2025-06-01T00:00:00"},
        "null to retire": {name: good[name] for name in good if name != "geometry"},
        "a Polygon or": good | {"geometry": {"type": "Point", "coordinates": [11, 50]}},
        "not a longitude": good | {"geometry": strip(10, 5e5)},
        "not a GeoJSON": good | {"geometry": {"type": "Polygon", "coordinates": [[["a"]]]}},
        "is empty": good | {"geometry": {"type": "Polygon", "coordinates": []}},
    }
    messages = [*as_json(bad.values()), b"\xff{", None]
    stream.kafka.produce(network.topic, messages, partition=0)
    network.push([push("isle", strip(13, 14))], partition=0)
    assert network.zones((11.2, MOVE_MS), (13.5, MOVE_MS)) == ["east", "isle"]
    network.run()

    rejects = stream.rejects(geosluice)
    assert [reject["source_offset"] for reject in rejects] == list(range(len(messages)))
    for reject, words in zip(rejects, [*bad, "not JSON", "not JSON"], strict=True):
        assert words in reject["reason"]


def test_cells_open_move_and_close(network, stream, geosluice, tmp_path):
    def cell(id, lon, from_ms, **properties):
        site = lon and {"type": "Point", "coordinates": [lon, 50.5]}
        return push(id, site, from_ms, "cells", **properties)

    (tmp_path / "cells.csv").write_text("id,name,lon,lat,azimuth\n1,Mill,10.5,50.5,90\n")
    stream.settings |= {"cells": {"file": "cells.csv", "copy": "name"}, "fields": {"cell": "cell"}}
    network.push(
        [
            cell(1, None, MOVE_MS + 1000),
            cell(1, 11.5, MOVE_MS, name="Moved"),
            cell(2, 10.5, MOVE_MS, name="New", azimuth=90.5),
            cell(3, 10.6, MOVE_MS, azimuth=400),
        ]
    )
    times = [MOVE_MS - 1, MOVE_MS, MOVE_MS + 1000]
    named = network.send([{"cell": 1, "lon": None, "lat": None, "ts": t} for t in times])
    placed = network.send([{"lon": 10.59, "lat": 50.5, "ts": t} for t in times])
    network.run()
    assert network.column("zone_id", named) == ["west", "east", None]
    assert network.column("cell_name", named) == ["Mill", "Moved", None]
    assert network.column("cell_id", placed) == [1, 2, 2]
    assert ["azimuth" in reject["reason"] for reject in stream.rejects(geosluice)] == [True]
    assert network.layers("--point", "11.5,50.5", "--at", iso(MOVE_MS)).stdout.split()[-1] == "1"

    (tmp_path / "plan.csv").write_text("id,name,lon,lat,azimuth\n2,New,10.5,50.5,90.5\n4,,9,50,\n")
    options = ["--layer", "cells", "--push", "plan.csv", "--from", iso(MOVE_MS + 500)]
    assert network.layers(*options).stdout.split()[:2] == ["retire", "1"]
    network.run()
    assert network.layers(*options).stdout == ""


def test_a_push_keeps_the_spelling_of_a_known_cell(network, stream, tmp_path):
    (tmp_path / "cells.csv").write_text("id,lon,lat\n272-1,10.5,50.5\n")
    stream.settings |= {"cells": {"file": "cells.csv"}, "fields": {"cell": "cell"}}
    network.push([push("272-01", {"type": "Point", "coordinates": [11.5, 50.5]}, layer="cells")])
    unplaced = {"cell": "272-001", "lon": None, "lat": None}
    sent = network.send([unplaced | {"ts": ts} for ts in (MOVE_MS - 1, MOVE_MS)])
    network.run()
    assert network.column("longitude", sent) == [10.5, 11.5]
    assert network.column("cell_id", sent) == ["272-1", "272-1"]


@pytest.mark.parametrize("ids", [(7, 8), ("A7", "B8")])
def test_cells_may_come_from_pushes_alone(network, stream, geosluice, ids):
    def cell(id, lon, **properties):
        site = {"type": "Point", "coordinates": [lon, 50.5]}
        return push(id, site, START_MS, "cells", **properties)

    def is_stale():
        return "--from" in geosluice("status", stream.config).stdout

    stream.settings["fields"] = {"cell": "cell"}
    unplaced = {"cell": ids[0], "lon": None, "lat": None}
    early = network.send([unplaced, {"lon": 10.5, "lat": 50.5}])
    network.run()
    assert network.column("cell_id", early) == [ids[0], None]

    cells = [cell(ids[0], 10.51), cell(ids[1], 10.48, azimuth=90)]
    network.push(cells)
    later = network.send([unplaced, {"lon": 10.49, "lat": 50.5}, {"lon": 10.47, "lat": 50.5}])
    network.run()
    assert network.column("longitude", later) == [10.51, 10.49, 10.47]
    assert network.column("cell_id", later) == [ids[0], ids[1], ids[0]]
    assert is_stale()
    geosluice("replay", stream.config, "--from", "2000-01-01", "--to", "2100-01-01")
    assert network.column("longitude", early) == [10.51, 10.5]

    network.push(cells)
    network.run()
    assert not is_stale()
    network.push([cell(ids[1], 10.48, azimuth=91)])
    network.run()
    assert is_stale()


def test_the_history_outlives_the_disk_the_store_and_the_topic(network, kafka):
    network.push(border_at(11.5))
    assert network.zones(*AROUND_THE_MOVE) == ["east", "west"]
    saved = {path: path.stat().st_mtime_ns for path in network.store.glob("*/*.index")}
    assert network.zones(*AROUND_THE_MOVE) == ["east", "west"]
    assert saved and saved == {p: p.stat().st_mtime_ns for p in network.store.glob("*/*.index")}

    for path in saved:
        path.write_bytes(bytes(path.stat().st_size))
    assert network.zones(*AROUND_THE_MOVE) == ["east", "west"]
    assert "emptying the local store" in network.log

    shutil.rmtree(network.store)
    kafka.delete_topic(network.topic)
    kafka.create_topic(network.topic)
    network.push([push("isle", strip(13, 14))])
    assert network.zones(*AROUND_THE_MOVE, (13.5, MOVE_MS)) == ["east", "west", "isle"]


def test_pushes_that_retention_took_stop_the_run(network, kafka):
    network.run()
    network.push(border_at(11.5), partition=0)
    [deletion] = kafka.admin.delete_records([TopicPartition(network.topic, 0, 2)]).values()
    deletion.result(60)
    assert "2 pushes, from offset 0, were deleted" in network.run(status=1).stderr
    assert network.zones(*AROUND_THE_MOVE, options=["--skip-gap"]) == ["east", "east"]


def test_a_changed_file_must_be_explained(network, tmp_path):
    network.push([push("isle", strip(13, 14))])
    network.run()
    write_layer(tmp_path / "zones.geojson", east=strip(11.5, 12), west=strip(10, 11.5))
    refusal = network.run(status=78).stderr
    assert "differs in 2" in refusal and "--changed-always" in refusal
    assert "\\x0a" not in refusal
    assert network.zones(*AROUND_THE_MOVE, options=["--changed-from", iso(MOVE_MS)]) == [
        "east",
        "west",
    ]

    write_layer(tmp_path / "zones.geojson", west=strip(10, 11.5), east=strip(11.5, 12))
    assert network.zones(*AROUND_THE_MOVE) == ["east", "west"]

    write_layer(tmp_path / "zones.geojson", whole=strip(10, 12))
    probes = [*AROUND_THE_MOVE, (13.5, MOVE_MS)]
    assert network.zones(*probes, options=["--changed-always"]) == ["whole", "whole", "isle"]


def test_workers_that_share_a_config_agree(network, stream, geosluice):
    config = stream.config
    runs = [geosluice.start("run", config) for _ in range(2)]
    for step in range(3, 7):
        network.push(border_at(10.05 + step / 10, MOVE_MS + step))
    network.push([{}])
    runs[0].wait_until(lambda: any("Feature" in run.stderr for run in runs))
    runs[0].wait_until(lambda: len(network.history()) == 10)
    for run in runs:
        run.stop()
        assert "local store" not in run.stderr
    assert len(stream.rejects(geosluice)) == 1
    assert network.zones((10.5, MOVE_MS + 4), (10.5, MOVE_MS + 5)) == ["east", "west"]


def test_the_layers_command(network, stream, hdfs, tmp_path):
    stream.settings["table"] = hdfs.new_table()
    assert "not on record" in network.layers().stdout
    network.run()
    write_layer(tmp_path / "new.geojson", west=strip(10, 11), isle=strip(11.1, 11 + 1 / 3))
    options = ["--layer", "zone", "--push", "new.geojson", "--from", iso(MOVE_MS)]
    plan = ["retire", "east", "set", "isle"]
    assert network.layers(*options, "--dry-run").stdout.split() == plan
    assert not stream.kafka.consume(network.topic)
    assert network.layers(*options).stdout.split() == plan

    assert network.zones(*AROUND_THE_MOVE) == ["east", "isle"]
    assert network.layers(*options).stdout == ""
    assert network.layers().stdout.splitlines()[-1].split()[:3] == ["zone", "2", "2"]
    assert network.history("--id", "east") == [
        ["east", "baseline"],
        ["east", "2025-06-15T15:01:00Z"],
    ]
    for time_ms, zone in [(MOVE_MS - 1, "east"), (MOVE_MS, "isle")]:
        found = network.layers("--point", "11.2,50.5", "--at", iso(time_ms)).stdout
        assert found.split()[:2] == ["zone", zone]
    assert "--push needs --from" in network.layers(*options[:4], status=2).stderr
