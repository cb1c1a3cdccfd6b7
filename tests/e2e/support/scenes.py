"""Made-up STAC Items, and a catalog to put them in."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import shapely

START = datetime(2024, 1, 1, tzinfo=UTC)
UNLIMITED = {"limits": {"requests_per_second": 100000}}
TOKENS = {name: name * 12 for name in ("root", "ana", "bob")}
RIGHTS = {"root": "admin", "ana": "read", "bob": "read"}
GUARDED = UNLIMITED | {
    "tokens": {name: {"token": TOKENS[name], "rights": RIGHTS[name]} for name in TOKENS}
}

# Runs a test, or as `pytestmark` all those of a file, once with each back end of the search index.
on_both_backends = pytest.mark.parametrize("backend", ["sqlite", "opensearch"])


def instant(**after_start):
    return (START + timedelta(**after_start)).isoformat().replace("+00:00", "Z")


def box(west, south, east, north):
    """As GeoJSON. It is cut in two if it crosses the antimeridian."""
    parts = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    shape = shapely.union_all([shapely.box(w, south, e, north) for w, e in parts])
    return json.loads(shapely.to_geojson(shape))


def scene(name, collection="optical", area=(10, 40, 11, 41), **properties):
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "geometry": box(*area) if isinstance(area, tuple) else area,
        "properties": {"datetime": instant()} | properties,
        "links": [],
        "assets": {"data": {"href": f"s3://vault/{name}.tif"}},
    }


def ids(records):
    return [record["id"] for record in records]


def walk(server, search, **options):
    """The Items of every page."""
    while search:
        page = server.post("/stac/search", search, **options).json()
        yield from page["features"]
        search = next((link["body"] for link in page["links"] if link["rel"] == "next"), None)


class Catalog:
    """Runs `geosluice catalog COMMAND CONFIG ...` when called."""

    def __init__(self, geosluice, config):
        self.geosluice, self.config = geosluice, config
        self.location = config.parent / "catalog"

    def __call__(self, command, *arguments, **options):
        return self.geosluice("catalog", command, self.config, *arguments, **options)

    def add(self, records, *arguments):
        lines = "".join(json.dumps(record) + "\n" for record in records)
        return self("add", "-", *arguments, input=lines).stderr

    def search(self, *arguments):
        lines = self("search", "--limit", "1M", *arguments).stdout.splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def make_catalog(geosluice, write_config, backend, request):
    """`catalog` adds to the section of that name, and the other keywords are sections.

    Configs that name different SQLite files all share one index in OpenSearch.
    """
    node = request.getfixturevalue("opensearch") if backend == "opensearch" else None

    def make(catalog=None, name="pipeline.yaml", **sections):
        section = {"location": "catalog"} | (catalog or {})
        if node:
            section.pop("index", None)
            section["opensearch"] = node.settings(shards=2)
        return Catalog(
            geosluice, write_config({"catalog": section, "server": UNLIMITED} | sections, name)
        )

    return make
