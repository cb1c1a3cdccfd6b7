"""Shapely's STRtree and prepared polygons, asked in the curve's order; pyarrow for the rest."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from support.peers.job import LAYERS, ORDER, SPREADING, TICKS_A_DEGREE, Job, given_job
from support.peers.pieces import time_in_pieces


class Layer:
    def __init__(self, job: Job, name: str) -> None:
        features = pq.read_table(job.layer(name), use_threads=False)
        shapes = shapely.from_wkb(features["wkb"].to_numpy())
        largest_first = np.argsort(-shapely.area(shapes))
        self.codes = features["code"].combine_chunks().take(largest_first)
        self.shapes = shapes[largest_first]
        self.tree = shapely.STRtree(self.shapes)
        shapely.prepare(self.shapes)
        # GEOS builds a prepared polygon's index only when it is asked for the second time.
        middles = shapely.point_on_surface(self.shapes)
        for _ in range(2):
            shapely.intersects(self.shapes, middles)

    def codes_at(self, points: np.ndarray, lon: np.ndarray, lat: np.ndarray) -> pa.Array:
        point, shape = self.tree.query(points)
        inside = shapely.intersects_xy(self.shapes[shape], lon[point], lat[point])
        found = np.full(len(points), -1)
        np.maximum.at(found, point[inside], shape[inside])
        return self.codes.take(pa.array(found, mask=found < 0))


layers: dict[str, Layer] = {}


def spread_word(angle: np.ndarray) -> np.ndarray:
    seconds = (np.abs(angle) * TICKS_A_DEGREE + 1e-6).astype(np.int64) >> 11
    word = seconds + seconds // 60 * 4 + seconds // 3600 * 256 + (angle < 0) * (1 << 20)
    for shift, mask in SPREADING:
        word = (word | word << shift) & mask
    return word


def tag(events: pa.Table) -> pa.Table:
    lon, lat = events["lon"].to_numpy(), events["lat"].to_numpy()
    geoid = spread_word(lat) << 1 | spread_word(lon)
    order = np.argsort(geoid)
    lon, lat = lon[order], lat[order]
    points = shapely.points(lon, lat)
    events = events.take(order).append_column("geoid", pa.array(geoid[order]))
    for name, layer in layers.items():
        events = events.append_column(f"{name}_id", layer.codes_at(points, lon, lat))
    return events.sort_by([(column, "ascending") for column in ORDER])


if __name__ == "__main__":
    given = given_job()
    layers |= {name: Layer(given, name) for name in LAYERS}
    time_in_pieces(given, tag)
