"""configs/examples/visitor-statistics.yaml against pandas, and the SQL function hash_id."""

import hashlib
import hmac
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from support.checkout import ROOT
from support.program import Geosluice

KEY = "the key of these tests"
SECRETS = {"GEOSLUICE_HASH_KEY": KEY, "CITY_TOKEN": "the token of the city"}
CONFIG = "visitor-statistics.yaml"


def write_strips(path, count):
    """Cuts the square from 10, 50 to 11, 51 into strips from west to east, numbered from 0."""
    features = [
        {
            "type": "Feature",
            "properties": {"code": i},
            "geometry": shapely.box(10 + i / count, 50, 10 + (i + 1) / count, 51).__geo_interface__,
        }
        for i in range(count)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example, on eight days around the end of a month, in four regions of two districts."""
    folder = tmp_path_factory.mktemp("visitors")
    program = Geosluice(folder, folder)
    write_strips(folder / "regions.geojson", 4)
    write_strips(folder / "districts.geojson", 8)
    text = (ROOT / "configs/examples" / CONFIG).read_text()
    (folder / CONFIG).write_text(text.replace(".fgb", ".geojson"))
    people = ["--subscribers", "2k", "--per-day", 4, "--rows", "64k", "--start", "2025-01-28"]
    program("generate", "--inside", "regions.geojson", *people, "-o", "events.parquet")
    program("run", CONFIG, env=SECRETS)
    return program


def in_tens(counts, name):
    return (counts[counts >= 10] // 10 * 10).rename(name).reset_index()


def statistics_of(events):
    # A point on a border belongs to the strip with the lower number.
    district = np.maximum(np.ceil((events.lon - 10) * 8).astype(int) - 1, 0)
    events = events.assign(
        district_id=district,
        region=district // 2,
        day=events.ts.dt.strftime("%Y-%m-%d"),
        month=events.ts.dt.strftime("%Y-%m-01"),
    )
    nights = events.sort_values("ts").groupby(["subscriber", "day"]).tail(1)
    tally = nights.groupby(["subscriber", "month", "region"]).size().rename("n").reset_index()
    homes = (
        tally.sort_values(["n", "region"], ascending=[False, True])
        .drop_duplicates(["subscriber", "month"])
        .rename(columns={"region": "home_region"})
    )
    visits = events.merge(homes).query("region != home_region")
    stays = nights.merge(homes).query("region != home_region").groupby(["month", "district_id"])
    before = nights.groupby("subscriber")[["ts", "region"]].shift()
    is_next_day = nights.ts.dt.normalize() - before.ts.dt.normalize() == pd.Timedelta(days=1)
    moves = nights.assign(origin=before.region, destination=nights.region)[
        is_next_day & (before.region != nights.region)
    ]
    counts = {
        "residents": homes.groupby(["month", "home_region"]).size(),
        "visitors": visits.groupby(["day", "district_id", "home_region"]).subscriber.nunique(),
        "travellers": moves.groupby(["day", "origin", "destination"]).size(),
    }
    assert counts["visitors"].min() < 10 and counts["travellers"].min() < 10
    return {
        "residents": in_tens(counts["residents"], "residents"),
        "visitors": in_tens(counts["visitors"], "visitors"),
        "nights_stayed": in_tens(stays.subscriber.nunique(), "guests").merge(
            in_tens(stays.size(), "nights")
        ),
        "flows": in_tens(counts["travellers"], "travellers"),
    }


def query(program, sql, *options, env=SECRETS, config=CONFIG):
    output = program("query", config, sql, "--format", "csv", *options, env=env).stdout
    return pd.read_csv(io.StringIO(output))


def test_the_statistics_equal_those_of_pandas_once_the_events_are_gone(example, tmp_path):
    shutil.copytree(example.folder, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["warehouse"])
    program = Geosluice(tmp_path, tmp_path)
    with (tmp_path / CONFIG).open("a") as config:
        config.write("upkeep: {retention: 1d}\n")
    program("run", CONFIG, env=SECRETS)
    program("maintain", CONFIG, env=SECRETS)
    assert query(program, "select count(*) as n from events").n[0] == 0

    for view, expected in statistics_of(pd.read_parquet(tmp_path / "events.parquet")).items():
        found = query(program, f"from {view} order by all")
        assert len(found) > 3
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, obj=view)


def test_hash_id_joins_an_outside_list(example):
    events = pd.read_parquet(example.folder / "events.parquet")
    customers = events.subscriber.drop_duplicates()[:50]
    customers.to_csv(example.folder / "crm.csv", index=False)
    sql = "select count(*) as n from crm join events e on e.subscriber = hash_id(crm.subscriber)"
    found = query(example, sql, "--with", "crm=crm.csv")
    assert found.n[0] == events.subscriber.isin(customers).sum()

    spellings = "select hash_id(12), hash_id(' 12'), hash_id(12::double), hash_id('') is null"
    digest = hmac.new(KEY.encode(), b"12", hashlib.sha256).hexdigest()[:32]
    assert query(example, spellings).iloc[0].tolist() == [digest, digest, digest, True]


@pytest.mark.parametrize("key", ["", "the key of another table"])
def test_hash_id_needs_the_key_of_the_table(example, key):
    env = SECRETS | {"GEOSLUICE_HASH_KEY": key}
    result = example("query", CONFIG, "select hash_id(12)", env=env, status=1)
    assert "only if privacy.key is the key of the table's hashes" in result.stderr
