"""psql, SQLAlchemy, pandas, JDBC and pgx each list the tables, filter spatially and cancel."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from support.checkout import ROOT
from support.postgres import ENDLESS, PASSWORDS, Postgres
from support.sql import DISTRICTS, START_US, World, numbers

CORK = DISTRICTS["IE-01"]
CLIENTS = Path(__file__).with_name("postgres_clients")
SOME_TABLES = {"district", "events", "per_cell"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("clients"), 3000)
    yield world
    world.geosluice.kill_all()


@pytest.fixture(scope="module")
def server(world):
    return Postgres(world, limits={"query_time": "2m"})


@pytest.fixture(scope="module")
def columns(world):
    return [row[0] for row in world.rows("describe events")]


def psql(server, *commands, user="planner"):
    words = ["psql", "-XAt", server.uri(user), *(f"-c{command}" for command in commands)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.split("|") for line in done.stdout.splitlines()]


def test_psql(world, server, columns):
    assert {name for _, name, *_ in psql(server, r"\dt")} > SOME_TABLES
    assert psql(server, r"\dt", user="city") == [["public", "per_cell", "table", "geosluice"]]
    assert [row[1] for row in psql(server, r"\dt+ public.ev*")] == ["events"]
    for command in (r"\d events", r"\d+ events"):
        types = {name: kind for name, kind, *_ in psql(server, command)}
        assert list(types) == columns
        assert (types["event_time"], types["n"]) == ("timestamp with time zone", "bigint")
    assert [row[0] for row in psql(server, r"\l", r"\dn")] == [
        "geosluice",
        "public",
    ]

    sql = f"select n from events where in_polygon('{CORK}') order by n"
    expected = [[str(n)] for n in numbers(world.inside(CORK))]
    assert psql(server, sql) == psql(server, r"\set FETCH_COUNT 40", sql) == expected

    words = ["psql", "-X", server.uri(), "-c", ENDLESS]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as endless:
        server.wait_for_queries(1)
        endless.send_signal(signal.SIGINT)
        assert "interrupted" in endless.stderr.read()


# Superset uses psycopg2.
@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_sqlalchemy_and_pandas(world, server, columns, driver):
    engine = sa.create_engine(server.uri(scheme=f"postgresql+{driver}"), pool_pre_ping=True)
    inspector = sa.inspect(engine)
    assert inspector.get_schema_names() == ["information_schema", "public"]
    assert set(inspector.get_table_names("public")) > SOME_TABLES
    assert inspector.get_view_names("public") == inspector.get_foreign_table_names("public") == []
    assert inspector.has_table("events")
    assert not inspector.has_table("absent")
    events = sa.Table("events", sa.MetaData(), schema="public", autoload_with=engine)
    assert events.columns.keys() == columns
    assert events.c.event_time.type.timezone
    assert isinstance(events.c.kpi.type, sa.Double)

    inside = sa.select(events).where(sa.func.in_polygon(CORK)).order_by(events.c.n)
    frame = pd.read_sql(inside, engine)
    assert frame.n.tolist() == numbers(world.inside(CORK))
    assert frame.longitude.tolist() == world.lon[frame.n].tolist()
    assert frame.event_time.dt.as_unit("us").astype(int).tolist() == world.time_us[frame.n].tolist()
    with engine.connect().execution_options(stream_results=True) as connection:
        parts = pd.read_sql(sa.text("select n from events"), connection, chunksize=1000)
        assert [len(part) for part in parts] == [1000] * 3
    assert pd.read_sql_table("per_cell", engine).samples.sum() == 3000

    with engine.connect() as connection, ThreadPoolExecutor() as background:
        running = background.submit(connection.exec_driver_sql, ENDLESS)
        server.wait_for_queries(1)
        connection.connection.cancel()
        assert "interrupted" in str(running.exception())
    engine.dispose()


def report_of(script, server):
    """Runs a client that prints NAME=VALUE lines, and cancels its last query on a line of input."""
    variables = {"PORT": str(server.sql_port), "PASSWORD": PASSWORDS["planner"], "SHAPE": CORK}
    with subprocess.Popen(
        ["bash", "-ec", f"source scripts/lib/java.sh; {script}"],
        cwd=ROOT,
        env=os.environ | variables | {"ENDLESS": ENDLESS},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as client:
        lines = []
        for line in client.stdout:
            if line == "endless\n":
                server.wait_for_queries(1)
                client.stdin.close()
            else:
                lines.append(line.rstrip("\n").split("=", 1))
    assert client.returncode == 0
    return dict(lines)


def test_jdbc(world, server, columns):
    java = "java -XX:TieredStopAtLevel=1 -Duser.timezone=Asia/Kolkata"
    told = report_of(
        f'need_java; exec {java} -cp "$(need_jars jdbc)/*" {CLIENTS}/Jdbc.java', server
    )
    assert set(told["tables"].split()) > SOME_TABLES
    assert told["columns"].split() == columns
    assert (told["schemas"], told["keys"]) == ("information_schema pg_catalog public", "")
    inside = numbers(world.inside(CORK) & (world.time_us >= START_US + 600_000_000))
    assert told["inside"].split() == [str(n) for n in inside]
    assert told["streamed"] == "0 1 2"
    assert told["values"].split() == ["2025-01-01T00:00:00Z", "12.50", "2025-06-01", "[1,2]"] * 7
    assert told["cancelled"] == "57014"


@pytest.mark.skipif("GS_TEST_LONG" not in os.environ, reason="slow; set GS_TEST_LONG=1")
def test_pgx_with_grafanas_queries(world, server, columns):
    told = report_of(f"need_command go go; cd {CLIENTS}; exec go run .", server)
    told = {name: json.loads(value) for name, value in told.items()}
    assert (told["version"], told["timescale"]) == ([[1600]], [])
    assert {name for (name,) in told["tables"]} > SOME_TABLES
    assert [name for name, _ in told["columns"]] == columns
    assert ["kpi", "double precision"] in told["columns"]
    assert told["series"] == [[START_US // 10**6, 1500], [START_US // 10**6 + 3600, 1500]]
    assert told["inside"] == [[n] for n in numbers(world.inside(CORK)) if n >= 100][:50]
    assert told["cancelled"] == "57014"
