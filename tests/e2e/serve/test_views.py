"""Views, min_group, and tokens that are limited to some tables."""

import json
from collections import Counter

import numpy as np
import pytest
from support.server import Server
from support.sql import DISTRICTS, World

CORK = DISTRICTS["IE-01"]
VIEWS = {
    # It comes before the view that it reads.
    "busy": {"sql": "from per_cell where subscribers > 100;"},
    "per_cell": {
        "sql": "select cell_id, count(distinct n) as subscribers from events group by 1 -- all",
        "min_group": {"subscribers": 40},
    },
    "fifths": {"sql": "select n, geoid, longitude, latitude from events where n % 5 = 0"},
    "spots": {
        "sql": "select geoid, longitude, latitude, count(*) as samples from events group by all",
        "min_group": {"samples": 3},
    },
    "by_district": {
        "sql": """with events as (from events where kpi is not null), by_district as (
            select d.id, count(*) as samples
            from events e join district d on in_polygon_join(e.geoid, d.polygon) group by all
        ) from by_district"""
    },
    "hourly": {"sql": "select sum(samples)::int as samples from hours"},
    "broken": {"sql": "select secret_column from events"},
    "loop": {"sql": "from pool"},
    "pool": {"sql": "from loop"},
}
CITY, PLANNER = "city-0123456789abcdef", "planner-0123456789abcdef"
GRANT = ["per_cell", "FIFTHS", "by_district", "hourly", "broken", "district"]
TOKENS = {"city": {"token": CITY, "tables": GRANT}, "planner": {"token": PLANNER}}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("views"), 12_000)
    more = {"rollups": {"hours": {"by": ["cell_id"]}}, "views": VIEWS, "server": {"tokens": TOKENS}}
    world.config.write_text(json.dumps(world.settings | more))
    world.geosluice("run", world.config)
    return world


@pytest.fixture(scope="module")
def server(world):
    yield Server(world.geosluice.start("serve", world.config, "--listen", "127.0.0.1:0"))
    world.geosluice.kill_all()


def rows(server, sql, token=CITY):
    return [tuple(row.values()) for row in server.query(sql, token=token)]


def refusal(server, sql, token=CITY):
    return server.query(sql, token=token, status=400)["description"]


def test_a_view_is_a_table_with_its_small_groups_left_out(world, server):
    counts = Counter(world.cell.tolist())
    shown = sorted(pair for pair in counts.items() if pair[1] >= 40)
    assert 0 < len(shown) < len(counts)
    assert world.rows("from per_cell order by 1") == shown
    assert rows(server, "from per_cell order by 1") == shown
    assert rows(server, "from busy order by 1", PLANNER) == [p for p in shown if p[1] > 100]
    world.query("copy per_cell to 'cells.csv'")
    assert len((world.folder / "cells.csv").read_text().splitlines()) == len(shown) + 1


def test_a_view_may_hold_spatial_joins_and_ctes(world, server):
    expected = np.sum(world.inside(CORK) & ~np.isnan(world.kpi))
    sql = "select a.samples from by_district a join by_district b using (id) where id = 'IE-01'"
    assert rows(server, sql) == [(expected,)]


def test_a_view_reads_a_rollup_on_its_readers_behalf(server):
    assert rows(server, "with hours as (select 1 as samples) from hourly") == [(12_000,)]


def test_spatial_filters_prune_through_views(world, server):
    inside = world.inside(CORK)
    where = f"where in_polygon('{CORK}')"
    assert rows(server, f"select count(*) from fifths {where}") == [(inside[::5].sum(),)]
    spots = Counter(zip(world.lon[inside], world.lat[inside], strict=True))
    expected = sum(count for count in spots.values() if count >= 3)
    assert rows(server, f"select sum(samples) from spots {where}", PLANNER) == [(expected,)]
    for view in ("fifths", "spots"):
        read, total = world.explain(f"select count(*) from {view} {where}")["rows"]
        assert inside.sum() <= read < total / 5


def test_no_filter_of_the_readers_sees_a_row_that_is_left_out(world, server):
    small = [cell for cell, count in Counter(world.cell.tolist()).items() if count < 40]
    probe = f"case when cell_id in {tuple(small)} then error('seen ' || cell_id) else true end"
    assert "seen" in refusal(server, f"from events where {probe}", PLANNER)
    for token in (CITY, PLANNER):
        for sql in [
            f"from per_cell where {probe}",
            f"with mine as (from per_cell) from mine join mine b using (cell_id) where {probe}",
            f"from range(1) join per_cell on {probe}",
        ]:
            assert rows(server, f"select count(*) > 0 from ({sql})", token) == [(True,)]
    probe = "if(n % 5 = 0, '1', 'seen')::int = 1"
    assert rows(server, f"select count(*) from fifths where {probe}") == [(2400,)]


def test_a_readers_cte_cannot_stand_in_for_a_table_of_a_view(server):
    fakes = """with events as (select 1 as cell_id, range as n from range(50)),
        district_history as (select 'fake' as id, null::date valid_from, null::date valid_until)"""
    for view in ("per_cell", "district"):
        sql = f"select count(*) from {view}"
        assert rows(server, f"{fakes} {sql}") == rows(server, sql) != [(1,)]
    assert rows(server, f"{fakes} select count(*) from events") == [(50,)]
    assert "not allowed" in refusal(server, "with gs_internal_events as (select 1) from per_cell")


def test_a_limited_token_reaches_no_other_table_by_sql(server):
    names = sorted(name.lower() for name in GRANT)
    assert sorted(name for (name,) in rows(server, "show tables")) == names
    for sql in [
        "from {}",
        "from per_cell, {}",
        "with {0} as (from {0}) from {0}",
        "select (select count(*) from {}) from fifths",
        "from fifths where in_polygon_list('select polygon from {}', 'OR')",
        "describe {}",
        "summarize {}",
        "from main.{}",
        "from query_table('{}')",
        "from gs_scan(0, '{}'), fifths",
    ]:
        absent = refusal(server, sql.format("absent"))
        for table in ("events", "spots", "district_history", "rejects", "hours"):
            assert refusal(server, sql.format(table)) == absent.replace("absent", table)
        assert "events" not in absent
    assert "not allowed" in refusal(server, "from gs_internal_events")


def test_a_limited_token_reaches_no_other_route(server):
    paths = server.get("/api/openapi.json").json()["paths"]
    always_open = {"/", "/healthz", "/readyz", "/api/openapi.json", "/api/query"}
    statuses = {
        path: server.request(method.upper(), path, token=CITY, status=None).status
        for path, methods in paths.items()
        for method in methods.keys() & {"get", "post"}
        if path not in always_open
    }
    assert set(statuses.values()) <= {403, 404}
    for path in ("/api/coverage/map", "/api/rejects", "/api/overview", "/metrics"):
        assert statuses[path] == 403


def test_a_faulty_view_is_explained_to_its_owner_alone(world, server):
    assert "secret_column" in refusal(server, "from broken", PLANNER)
    assert "secret_column" not in refusal(server, "from broken")
    assert "made from itself" in refusal(server, "from loop", PLANNER)
    told = world.geosluice("validate", world.config, "--connect", status=78).stderr
    assert 'the view "broken"' in told


@pytest.mark.parametrize(
    ("views", "token", "causes"),
    [
        (
            {
                "events": {"sql": "select 1"},
                "pg_mine": {"sql": "select 1"},
                "typo": {"sql": "selec 1"},
                "write": {"sql": "drop table events"},
                "file": {"sql": "from read_text('pipeline.yaml')"},
            },
            {"tables": ["evnts"]},
            ["already", "the engine's", "syntax error", "one SELECT", "read_text", '"evnts"'],
        ),
        (
            {
                "Bad": {"sql": "select 1"},
                "none": {},
                "open": {"sql": "select 1", "min_group": None},
            },
            {"tables": None},
            ["lower-case", "{sql:", "{COLUMN: 10}", "at least one table"],
        ),
        (
            {"open": {"sql": "select 1 n", "min_group": {"n": None}}},
            {"tables": ["events"], "rights": ["admin"]},
            ["min_group.n", "not admin"],
        ),
    ],
)
def test_mistakes_in_the_config_are_named(world, geosluice, write_config, views, token, causes):
    more = {"views": views, "server": {"tokens": {"city": {"token": CITY} | token}}}
    told = geosluice("query", write_config(world.settings | more), "select 1", status=78).stderr
    assert [cause for cause in causes if cause not in told] == []
