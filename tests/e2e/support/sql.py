"""A table of made-up events in awkward places, and brute-force answers to questions about it."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyproj import Geod

from support.program import Geosluice

EARTH = Geod(ellps="WGS84")
START_US = 1_735_689_600_000_000  # 2025-01-01

# A longitude and a latitude, and how far the events spread in each.
PLACES = {
    "cork": (-8.47, 51.9, 0.04, 0.03),
    "origin": (0, 0, 0.02, 0.02),
    "antimeridian": (180, -17, 0.05, 0.05),
    "svalbard": (15, 80, 0.5, 0.08),
    "pole": (0, 89.9, 180, 0.1),
    "one street": (116.3, 39.9, 0.0005, 0.0005),
}
DISTRICTS = {
    "IE-01": "POLYGON ((-8.51 51.87, -8.47 51.87, -8.47 51.93, -8.51 51.93, -8.51 51.87))",
    "IE-02": "POLYGON ((-8.47 51.87, -8.44 51.88, -8.43 51.93, -8.47 51.93, -8.47 51.87))",
    "FJ-01": "POLYGON ((179.98 -17.02, -179.97 -17.02, -179.97 -17, 179.98 -17, 179.98 -17.02))",
}


def wrapped(longitudes):
    return np.where(np.abs(longitudes) > 180, longitudes - 360 * np.sign(longitudes), longitudes)


def write_features(path, shapes):
    """`shapes` maps each feature's code to its WKT."""
    features = [
        {
            "type": "Feature",
            "properties": {"code": code, "kind": "odd" if number % 2 else "even"},
            "geometry": text and shapely.geometry.mapping(shapely.from_wkt(text)),
        }
        for number, (code, text) in enumerate(shapes.items())
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


class World:
    """Event `n` has the values at that index of each array. Some have no position."""

    def __init__(self, folder, rows, table=None):
        random = np.random.default_rng(1)
        self.place = random.integers(len(PLACES), size=rows)
        middles = np.array(list(PLACES.values()))[self.place]
        positions = middles[:, :2] + middles[:, 2:] * random.uniform(-1, 1, (rows, 2))
        # Round positions fall on the borders of cells and of shapes, on ±180 and on the pole.
        positions[::4] = np.round(positions[::4], 2)
        positions[::997] = np.nan
        self.lon, self.lat = wrapped(positions[:, 0]), positions[:, 1]
        self.lon[::8] = np.where(self.lon[::8] == 180, -180, self.lon[::8])
        self.located = ~np.isnan(self.lon)
        self.time_us = START_US + np.arange(rows) * (7_200_000_000 // rows)
        self.cell = 100 * self.place + (np.nan_to_num(self.lat) * 500).astype(int) % 40
        self.kpi = np.where(np.arange(rows) % 5 == 0, np.nan, random.normal(-95, 10, rows))
        columns = {
            "n": np.arange(rows),
            "ts": pa.array(self.time_us, pa.timestamp("us", "UTC")),
            "lon": pa.array(self.lon, from_pandas=True),
            "lat": pa.array(self.lat, from_pandas=True),
            "cell": self.cell,
            "height": np.arange(rows) % 12 - 2.0,
            "kpi": pa.array(self.kpi, from_pandas=True),
        }
        pq.write_table(pa.table(columns), folder / "events.parquet")
        write_features(folder / "districts.geojson", DISTRICTS)
        fields = {"time": "ts", "longitude": "lon", "latitude": "lat", "cell": "cell"}
        self.settings = {
            "source": {"files": ["events.parquet"]},
            "fields": fields | {"height": "height", "keep_zero_position": True},
            "layers": {"district": {"file": "districts.geojson", "id": "code"}},
            "table": table or {"location": "events"},
        }
        self.folder = folder
        self.config = folder / "pipeline.yaml"
        self.config.write_text(json.dumps(self.settings))
        self.geosluice = Geosluice(folder, folder)
        self.geosluice("run", self.config)

    def query(self, sql, *options, **how):
        return self.geosluice("query", self.config, "-", *options, input=sql, **how)

    def rows(self, sql, *options):
        found = json.loads(self.query(sql, "--format", "json", *options).stdout)
        return [tuple(row.values()) for row in found]

    def select_each(self, selects, *options):
        """Runs them in one go. Each selects `n`, and gives its values in order."""
        parts = (f"select {i}, list(n order by n) from ({sql})" for i, sql in enumerate(selects))
        return [
            numbers or [] for _, numbers in sorted(self.rows(" union all ".join(parts), *options))
        ]

    def explain(self, sql, *options):
        """What was read and the total, for "files", "row groups", "rows" and "bytes"."""
        told = self.query(sql, "--explain", *options).stderr.replace(",", "")
        found = re.findall(r"^([a-z ]+): +(\d+) of (\d+)", told, re.MULTILINE)
        return {name: (int(read), int(total)) for name, read, total in found}

    def inside(self, text, test=shapely.intersects_xy):
        """By GEOS, for a shape whose longitudes may go on past ±180."""
        shape = shapely.from_wkt(text)
        shapely.prepare(shape)
        west, south, east, north = shape.bounds
        found = np.zeros(len(self.lon), bool)
        for lap in (-360, 0, 360):
            lon = self.lon + lap
            near = (lon >= west) & (lon <= east) & (self.lat >= south) & (self.lat <= north)
            found[near] |= test(shape, lon[near], self.lat[near])
        return found

    def metres_from(self, text, numbers):
        """From those events to a shape's edges, by a golden-section search along each."""
        shape = shapely.segmentize(shapely.from_wkt(text), 20)
        lon, lat = self.lon[numbers], self.lat[numbers]
        nearest = np.full(len(numbers), np.inf)
        for line in shapely.get_parts(shape.boundary if shape.area else shape):
            for start, end in zip(line.coords, line.coords[1:], strict=False):

                def metres(t, start=start, end=end):
                    along = [a + t * (b - a) for a, b in zip(start, end, strict=True)]
                    return EARTH.inv(lon, lat, *along)[2]

                low, high = np.zeros(len(numbers)), np.ones(len(numbers))
                nearest = np.minimum(nearest, np.minimum(metres(low), metres(high)))
                for _ in range(18):
                    left, right = high - 0.618 * (high - low), low + 0.618 * (high - low)
                    is_left = metres(left) < metres(right)
                    low, high = np.where(is_left, low, left), np.where(is_left, right, high)
                nearest = np.minimum(nearest, metres((low + high) / 2))
        return nearest


def numbers(mask):
    return np.flatnonzero(mask).tolist()
