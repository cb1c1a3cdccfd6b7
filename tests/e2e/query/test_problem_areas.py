"""problem_areas, against connected components that SciPy finds in the events themselves."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer
from scipy import ndimage
from support.events import HOUR_MS, START_MS

CRS, SIDE_M = "EPSG:32632", 50
ORIGIN_M = np.array([600_000, 5_600_000])
TO_DEGREES = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True)
KPIS = {"rsrp": {"mean": "power"}, "ping": {}}


def make_events(rows=30_000, squares=60):
    """Smooth hills of signal with noise, so that areas of all sizes touch at edges and corners."""
    dice = np.random.default_rng(1)
    x, y = dice.integers(squares, size=(2, rows))
    hills = ndimage.gaussian_filter(dice.normal(size=(squares, squares)), 1.5)[x, y] * 50
    east, north = ORIGIN_M[:, None] + SIDE_M * (
        np.array([x, y]) + dice.uniform(0.1, 0.9, (2, rows))
    )
    lon, lat = TO_DEGREES.transform(east, north)
    rsrp = np.round(-108 + hills + dice.normal(0, 5, rows), 1)
    columns = {
        "ts": START_MS + dice.integers(6 * HOUR_MS, size=rows),
        "lon": lon,
        "lat": lat,
        "cell": x // 7 * 10 + dice.integers(4, size=rows),
        "tech": dice.choice(["LTE", "NR"], rows),
        "rsrp": np.where(dice.random(rows) < 0.1, np.nan, rsrp),
        "ping": np.round(60 - hills + dice.normal(0, 9, rows), 2),
    }
    return pd.DataFrame(columns | {"x": x, "y": y})


EVENTS = make_events()


def mean_of(kpi, values):
    return 10 * np.log10((10 ** (values / 10)).mean()) if kpi == "rsrp" else values.mean()


def by_scipy(events, kpi, is_bad, min_samples=1, min_squares=1):
    events = events.dropna(subset=kpi)
    bad = np.zeros((events.x.max() + 1, events.y.max() + 1), bool)
    for square, values in events.groupby(["x", "y"])[kpi]:
        bad[square] = len(values) >= min_samples and is_bad(round(mean_of(kpi, values), 9))
    labels, _ = ndimage.label(bad, structure=np.ones((3, 3)))
    areas = {}
    for label, rows in events.groupby(labels[events.x, events.y]):
        squares = frozenset(zip(rows.x, rows.y, strict=True))
        if label and len(squares) >= min_squares:
            counts = rows.cell.astype(str).value_counts().items()
            cells = [cell for cell, _ in sorted(counts, key=lambda each: (-each[1], each[0]))[:3]]
            areas[squares] = (len(rows), pytest.approx(mean_of(kpi, rows[kpi])), cells)
    return areas


def squares_in(polygon):
    squares = np.array(sorted(set(zip(EVENTS.x, EVENTS.y, strict=True))))
    centres = TO_DEGREES.transform(*(ORIGIN_M + SIDE_M * (squares + 0.5)).T)
    assert polygon.is_valid
    return frozenset(map(tuple, squares[shapely.contains_xy(polygon, *centres)]))


@pytest.fixture
def config(tmp_path, write_config, geosluice):
    EVENTS.drop(columns=["x", "y"]).to_csv(tmp_path / "events.csv", index=False)
    rollups = {
        "coverage": {"grid": f"square:{SIDE_M}:{CRS}", "by": ["cell_id", "tech"], "kpis": KPIS},
        "hexagons": {"grid": "h3:10", "kpis": KPIS},
        "flat": {"by": ["tech"], "kpis": KPIS},
    }
    settings = {"source": {"files": ["events.csv"]}, "fields": {"cell": "cell"}, "rollups": rollups}
    path = write_config(settings | {"table": {"location": "events"}})
    geosluice("run", path)
    return path


def test_areas_equal_scipys(config, geosluice):
    def query(sql):
        return json.loads(geosluice("query", config, sql, "--format", "json").stdout)

    early = pd.Timestamp(START_MS + 3 * HOUR_MS, unit="ms", tz="UTC")
    for arguments, expected in [
        ("'rsrp', below := -110", by_scipy(EVENTS, "rsrp", lambda mean: mean < -110)),
        (
            "'rsrp', below := -110, min_samples := 5, min_squares := 3",
            by_scipy(EVENTS, "rsrp", lambda mean: mean < -110, 5, 3),
        ),
        (
            f"'ping', above := 70, filter := 'tech = ''NR'' and event_time < ''{early}'''",
            by_scipy(
                EVENTS[(EVENTS.tech == "NR") & (EVENTS.ts < early.timestamp() * 1000)],
                "ping",
                lambda mean: mean > 70,
            ),
        ),
    ]:
        rows = query(f"select * from problem_areas('coverage', {arguments})")
        assert len(expected) > 10
        assert [row["rank"] for row in rows] == list(range(1, len(expected) + 1))
        assert sorted(rows, key=lambda row: -row["samples"]) == rows
        for row in rows:
            squares = squares_in(shapely.from_wkt(row["polygon"]))
            assert row["squares"] == len(squares)
            assert (row["samples"], row["mean"], row["cells"]) == expected[squares]

    assert query("from problem_areas('coverage', 'rsrp', below := -300)") == []
    [whole] = query("from problem_areas('hexagons', 'ping', above := -300)")
    assert (whole["samples"], "cells" in whole) == (len(EVENTS), False)
    joined = query(
        """select any_value(samples) as samples, count(rsrp) as found from events e
           join problem_areas('coverage', 'rsrp', below := -110) a
             on in_polygon_join(e.geoid, a.polygon) group by rank"""
    )
    assert len(joined) > 10
    assert all(row["samples"] == row["found"] for row in joined)


def test_a_dot_in_a_kpi_names_a_column_or_a_member(tmp_path, write_config, geosluice):
    event = {"ts": START_MS, "lon": 10, "lat": 50, "lte.rsrp": -120, "nr": {"rsrp": -115}}
    (tmp_path / "events.jsonl").write_text(json.dumps(event))
    rollups = {"coverage": {"grid": "square:50", "kpis": ["lte.rsrp", "nr.rsrp"]}}
    settings = {"source": {"files": ["events.jsonl"]}, "table": {"location": "events"}}
    config = write_config(settings | {"rollups": rollups})
    geosluice("run", config)
    for kpi, mean in [("lte.rsrp", -120), ("nr.rsrp", -115)]:
        sql = f"select mean from problem_areas('coverage', '{kpi}', below := -110)"
        rows = json.loads(geosluice("query", config, sql, "--format", "json").stdout)
        assert rows == [{"mean": mean}]


def test_a_server_exports_them_and_names_a_wrong_call(config, serve, tmp_path):
    server = serve(config)
    expected = by_scipy(EVENTS[EVENTS.tech == "LTE"], "rsrp", lambda mean: mean < -110, 2)
    view = {"kpi": "rsrp", "filters": [{"column": "tech", "values": ["LTE"]}]}
    problems = {"rollup": "coverage", "below": -110, "min_samples": 2}
    exported = server.post(
        "/api/coverage/problems", view | {"problems": problems | {"format": "gpkg"}}
    )
    (tmp_path / "areas.gpkg").write_bytes(exported.body)
    with sqlite3.connect(tmp_path / "areas.gpkg") as package:
        [(table, column)] = package.execute(
            "select table_name, column_name from gpkg_geometry_columns"
        )
        rows = package.execute(f'select "{column}", samples from "{table}"').fetchall()
    # A header of eight bytes and a box of four doubles come before the WKB.
    found = {squares_in(shapely.from_wkb(blob[40:])): samples for blob, samples in rows}
    assert found == {squares: area[0] for squares, area in expected.items()}

    for arguments, cause in [
        ("'coverage', 'rsrp'", "one of below and above"),
        ("'coverage', 'rsrp', below := 1, above := 2", "one of below and above"),
        ("'coverage', 'rsrp', under := 1", "each once and by name"),
        ("'coverage', 'sinr', below := 1", 'no KPI "sinr"'),
        ("'flat', 'rsrp', below := 1", "not a rollup with a grid"),
        ("'coverage', 'rsrp', below := 1, filter := 'true) from events --'", "its filter"),
        (
            "'coverage', 'rsrp', below := 1, filter := 'exists (from duckdb_settings())'",
            "its filter",
        ),
    ]:
        reply = server.query(f"from problem_areas({arguments})", status=400)
        assert cause in reply["description"]
    wrong = {"kpi": "rsrp", "filters": [{"column": "ping", "min": 1}], "problems": problems}
    assert (
        'not grouped by "ping"'
        in server.post("/api/coverage/problems", wrong, status=400).json()["description"]
    )
