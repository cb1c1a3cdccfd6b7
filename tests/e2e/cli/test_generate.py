"""geosluice generate, read back by other programs."""

import datetime as dt
import io
import json

import fastavro
import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

FIELDS = ["ts", "subscriber", "lon", "lat", "cell", "rsrp", "sinr", "throughput"]


def events(geosluice, *options):
    geosluice("generate", "-o", "events.parquet", *options)
    return pq.read_table(geosluice.folder / "events.parquet")


def with_parsed_time(event):
    return event | {"ts": dt.datetime.fromisoformat(event["ts"])}


def test_a_seed_gives_the_same_events_in_every_format(geosluice, tmp_path):
    table = events(geosluice, "--rows", "9k")
    assert (table.column_names, table.num_rows) == (FIELDS, 9000)
    geosluice("generate", "--rows", "9k", "-o", "events.jsonl")
    lines = (tmp_path / "events.jsonl").read_text().splitlines()
    assert [with_parsed_time(json.loads(line)) for line in lines] == table.to_pylist()
    printed = geosluice("generate", "--rows", "9k", text=False).stdout
    assert pyarrow.csv.read_csv(io.BytesIO(printed)).cast(table.schema) == table
    assert events(geosluice, "--rows", "9k", "--seed", 2)["lon"] != table["lon"]


def test_times_advance_from_the_start(geosluice):
    table = events(geosluice, "--rows", "20k", "--start", "2030-05-01", "--per-second", 100)
    elapsed = table["ts"].to_numpy() - np.datetime64("2030-05-01")
    late_s = elapsed / np.timedelta64(1, "s") - np.arange(20_000) / 100
    assert -1e-6 < late_s.min() < 0.1 and 0.9 < late_s.max() < 1 + 1e-6


def test_events_fit_their_reference_data(geosluice, tmp_path):
    table = events(geosluice, "--rows", "5k", "--kpis", 5, "--reference", "ref", "--districts", 300)
    assert table.column_names == [*FIELDS, "kpi_4", "kpi_5"]
    layers = [
        "--layer",
        "region=ref/regions.fgb:code",
        "--layer",
        "district=ref/districts.fgb:code",
    ]
    geosluice("enrich", "events.parquet", *layers, "-o", "tagged.parquet")
    tagged = pq.read_table(tmp_path / "tagged.parquet", columns=["region_id", "district_id"])
    assert tagged.drop_null().num_rows == 5000

    cells = pyarrow.csv.read_csv(tmp_path / "ref/cells.csv")
    joined = table.join(cells, "cell", join_type="inner")
    lon, lat, site_lon, site_lat = (
        joined[name].to_numpy() for name in ("lon", "lat", "longitude", "latitude")
    )
    assert joined.num_rows == 5000
    assert np.median(np.hypot(lon - site_lon, lat - site_lat)) < 0.1


def test_inside_keeps_events_in_the_polygons(geosluice, tmp_path):
    shapes = [
        shapely.Point(10, 50).buffer(2) - shapely.Point(10, 50).buffer(1),
        shapely.Polygon([(179, -17), (180, -17), (180, -16)]),
        shapely.Point(0, 0),
    ]
    features = [{"type": "Feature", "geometry": shape.__geo_interface__} for shape in shapes]
    collection = {"type": "FeatureCollection", "features": features}
    (tmp_path / "areas.geojson").write_text(json.dumps(collection))
    table = events(geosluice, "--rows", "5k", "--inside", "areas.geojson")
    points = shapely.points(table["lon"].to_numpy(), table["lat"].to_numpy())
    counts = [shapely.covers(shape, points).sum() for shape in shapes[:2]]
    assert sum(counts) == 5000 and min(counts) > 500


def distance_m(lon, lat, other_lon, other_lat):
    ends = np.broadcast_arrays(lon, lat, other_lon, other_lat)
    return pyproj.Geod(ellps="WGS84").inv(*(np.array(end) for end in ends))[2]


def test_subscribers_commute_and_travel(geosluice):
    week = ["--subscribers", 500, "--per-day", 12, "--rows", "42k", "--start", "2025-01-06"]
    rows = events(geosluice, *week).to_pandas()
    assert rows.subscriber.nunique() == 500 and rows.ts.max().day_name() in ("Sunday", "Monday")
    nights = rows[rows.ts.dt.hour < 8]
    homes = nights.groupby("subscriber")[["lon", "lat"]].median()
    rows = rows.join(homes.add_suffix("_home"), "subscriber")
    away_m = distance_m(rows.lon, rows.lat, rows.lon_home, rows.lat_home)
    is_office_time = rows.ts.dt.hour.between(8, 16) & (rows.ts.dt.day_of_week < 5)
    is_at_work = (away_m > 500) & (away_m < 50_000)
    assert 0.55 < is_at_work[is_office_time].mean() < 0.75
    assert is_at_work[~is_office_time].mean() < 0.01
    assert 0.12 < rows.subscriber[away_m > 50_000].nunique() / 500 < 0.35


def test_the_signal_fades_with_distance_and_in_weak_spots(geosluice, tmp_path):
    people = ["--subscribers", "20k", "--rows", "20k", "--reference", ".", "--districts", 2]
    rows = events(geosluice, *people).to_pandas().merge(pd.read_csv(tmp_path / "cells.csv"))
    spots = pd.read_csv(tmp_path / "weak_spots.csv").itertuples()
    gap_m = np.min([distance_m(rows.lon, rows.lat, s[1], s[2]) - s.radius_m for s in spots], axis=0)
    decades = np.log10(distance_m(rows.lon, rows.lat, rows.longitude, rows.latitude) + 1)
    is_clear = gap_m > 20
    assert np.corrcoef(decades[is_clear], rows.rsrp[is_clear])[0, 1] < -0.9
    expected = np.polyval(np.polyfit(decades[is_clear], rows.rsrp[is_clear], 1), decades)
    assert (rows.rsrp - expected)[gap_m < -20].mean() == pytest.approx(-25, abs=2)


def test_messages_hold_the_same_events(geosluice, kafka, tmp_path):
    expected = events(geosluice, "--rows", 500, "--reference", ".", "--districts", 10).to_pylist()
    schema = fastavro.parse_schema(json.loads((tmp_path / "event.avsc").read_text()))
    decoders = {
        "avro": lambda value: fastavro.schemaless_reader(io.BytesIO(value), schema),
        "json": lambda value: with_parsed_time(json.loads(value)),
    }
    for name, decode in decoders.items():
        topic = kafka.create_topic()
        destination = ["--brokers", kafka.brokers, "--topic", topic, "--format", name]
        geosluice("generate", "--rows", 500, *destination)
        assert [decode(message.value()) for message in kafka.consume(topic)] == expected


def test_a_rate_follows_the_clock(geosluice, kafka):
    topic = kafka.create_topic()
    destination = ["--brokers", kafka.brokers, "--topic", topic, "--format", "json"]
    before = dt.datetime.now(dt.UTC)
    geosluice("generate", "--rows", 101, "--rate", 200, *destination)
    after = dt.datetime.now(dt.UTC)
    times = [with_parsed_time(json.loads(m.value()))["ts"] for m in kafka.consume(topic)]
    assert before <= times[0] and times[-1] <= after
    assert times[-1] - times[0] == dt.timedelta(seconds=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "say what to make"),
        (["--rows", 1, "--topic", "events"], "--topic needs --brokers"),
        (["--rows", 1, "--kpis", "2k"], "--kpis must be from 0 to 1000"),
        (["--reference", "ref", "--districts", 0], "--districts must be from 2 to"),
        (["--rows", 1, "--per-day", 5], "--per-day needs --subscribers"),
        (["-o", "events.xls"], "events.xls"),
    ],
)
def test_wrong_options_are_refused(geosluice, options, message):
    assert message in geosluice("generate", *options, status=2).stderr
