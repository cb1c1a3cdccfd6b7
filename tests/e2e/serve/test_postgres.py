"""PostgreSQL's protocol, through psycopg and bare messages."""

import datetime as dt
import json
import struct
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psycopg
import pytest
from psycopg import errors
from support.postgres import ENDLESS, PASSWORDS, BareClient, Postgres
from support.sql import DISTRICTS, World, numbers
from support.waiting import wait_until

CORK = DISTRICTS["IE-01"]
MANY = "select range, repeat('x', 100) from range(1000000000)"
NOON = dt.datetime(2025, 6, 1, 12, 0, 1, 250, dt.UTC)
VALUES = {
    "true": True,
    "-7::smallint": -7,
    "2147483647": 2**31 - 1,
    "-9223372036854775807": 1 - 2**63,
    "1.5::float": 1.5,
    "0.1e0 + 0.2e0": 0.1 + 0.2,
    "'-inf'::double": float("-inf"),
    "0.00": Decimal("0.00"),
    "-0.00001": Decimal("-0.00001"),
    "12345.678": Decimal("12345.678"),
    "100000000::hugeint": Decimal(10**8),
    f"{'9' * 37}.9": Decimal(f"{'9' * 37}.9"),
    "'it''s \\ $1 é; --'": "it's \\ $1 é; --",
    "''": "",
    "'\\x00\\xFF'::blob": b"\0\xff",
    "date '1969-12-31'": dt.date(1969, 12, 31),
    "time '10:00:00.5'": dt.time(10, 0, 0, 500_000),
    "timestamp '1960-01-01 23:59:50'": dt.datetime(1960, 1, 1, 23, 59, 50),
    f"timestamptz '{NOON}'": NOON,
    "[1, null, 3]": [1, None, 3],
    "[0.5, 10.0]": [Decimal("0.5"), Decimal("10.0")],
    f"[timestamptz '{NOON}']": [NOON],
}
RESULTS = VALUES | {
    "null": None,
    "[]::int[]": [],
    "['a,\"b\\', 'NULL', '', null]": ['a,"b\\', "NULL", "", None],
    "{a: [[1], []], b: map {'k': true}}": {"a": [[1], []], "b": {"k": True}},
    "interval 2 day": "2 days",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("postgres"), 3000)
    yield world
    world.geosluice.kill_all()


@pytest.fixture(scope="module")
def server(world):
    return Postgres(world, limits={"query_rows": 10, "query_time": "2m"})


@pytest.fixture(scope="module")
def open_server(world):
    return Postgres(world, tokens={}, limits={"body": "4kB"})


@pytest.fixture
def db(server):
    with server.login() as connection:
        yield connection


def one(db, sql, *parameters, **options):
    return db.execute(sql, parameters or None, **options).fetchone()[0]


@pytest.mark.parametrize("binary", [False, True])
def test_each_type_arrives_as_itself(db, binary):
    row = db.execute(f"select {', '.join(RESULTS)}", binary=binary).fetchone()
    assert dict(zip(RESULTS, row, strict=True)) == RESULTS
    assert [type(value) for value in row] == [type(value) for value in RESULTS.values()]


def test_times_past_pythons_range_have_postgresqls_text(db):
    sql = b"select 'infinity'::timestamp, '-infinity'::date, '0044-03-15 (BC)'::timestamptz"
    result = db.pgconn.exec_(sql)
    texts = [result.get_value(0, i) for i in range(3)]
    assert texts == [b"infinity", b"-infinity", b"0044-03-15 00:00:00+00 BC"]


@pytest.mark.parametrize("form", ["%t", "%b"])
def test_parameters_keep_their_values(db, form):
    values = [*VALUES.values(), None]
    assert (
        list(db.execute(f"select {', '.join([form] * len(values))}", values).fetchone()) == values
    )
    assert one(db, f"select {form} + {form}", NOON, dt.timedelta(1, 2)) == NOON + dt.timedelta(1, 2)
    key = uuid.UUID(int=2**127 + 5)
    assert one(db, f"select {form}", key) == str(key)
    names = ["IE-01", 'a,"b\\', None, "FJ-01"]
    assert one(db, f"select count(*) from district where id = any({form})", names) == 2


def test_spatial_filters_take_parameters(world, db):
    sql = "select n from events where in_polygon(%s, %s) and n >= %s order by n limit %s"
    expected = [n for n in numbers(world.inside(CORK)) if n >= 100][:50]
    for prepare in (False, True, True):
        found = db.execute(sql, [CORK, 0, 100, 50], prepare=prepare)
        assert [n for (n,) in found] == expected
    assert one(db, "select count(*) as format_type from public.events") == 3000


def test_a_statement_is_described_without_being_run(db):
    sql = b"""select n, kpi + $3::float8 as kpi, 'a' as note, error('it ran') from events e
        join district d on in_polygon_join(e.geoid, d.polygon) where n > $1 and event_time < $2
        and ($1 is null or cell_id = any($4))"""
    db.pgconn.prepare(b"described", sql)
    told = db.pgconn.describe_prepared(b"described")
    assert [told.param_type(i) for i in range(told.nparams)] == [20, 1184, 701, 1016]
    assert [(told.fname(i), told.ftype(i)) for i in range(3)] == [
        (b"n", 20),
        (b"kpi", 701),
        (b"note", 25),
    ]
    db.pgconn.prepare(b"open", b"select $1 as note, n from events where in_polygon($2) limit $3")
    told = db.pgconn.describe_prepared(b"open")
    assert [told.param_type(i) for i in range(2)] == [25, 25]
    assert [told.ftype(i) for i in range(told.nfields)] == [25, 20]


def test_results_stream_past_the_limit_on_rows(server, db):
    assert db.execute("from range(200000)").fetchall() == [(n,) for n in range(200_000)]
    with db.transaction(), db.cursor("endless") as cursor:
        cursor.execute(MANY)
        assert [n for n, _ in cursor.fetchmany(3) + cursor.fetchmany(9000)] == list(range(9003))
        assert one(db, "select 1") == 1
    server.wait_for_queries(0)


def test_errors_have_postgresqls_codes_and_leave_the_connection_usable(db, world):
    for sql, error in [
        ("selec 1", errors.SyntaxError),
        ("from nowhere", errors.UndefinedTable),
        ("select nothing from events", errors.UndefinedColumn),
        ("select nothing(1)", errors.UndefinedFunction),
        ("select if(range < 500000, '1', 'x')::int from range(600000)", errors.DataError),
        ("delete from events", errors.ReadOnlySqlTransaction),
        ("create table mine as select 1", errors.ReadOnlySqlTransaction),
        ("copy events to 'stolen.csv'", errors.ReadOnlySqlTransaction),
        ("from read_text('pipeline.yaml')", errors.InsufficientPrivilege),
        ("from pg_class, read_text('pipeline.yaml')", errors.InsufficientPrivilege),
        ("from duckdb_settings()", errors.InsufficientPrivilege),
        ("select current_setting('memory_limit')", errors.InsufficientPrivilege),
        ("set memory_limit = '100GB'", errors.UndefinedObject),
        ("set time zone 'Europe/Dublin'", errors.FeatureNotSupported),
        ("fetch 1 from nothing", errors.InvalidCursorName),
    ]:
        with pytest.raises(error):
            db.execute(sql)
    assert not (world.folder / "stolen.csv").exists()
    assert one(db, "select count(*) from events") == 3000


def test_transactions_and_variables_behave_as_drivers_expect(server):
    with server.login(autocommit=False, application_name="mine") as db:
        assert one(db, "show application_name") == "mine"
        with pytest.raises(errors.UndefinedTable), db.transaction():
            db.execute("from nowhere")
        db.execute("set local application_name to 'it''s'; set timezone = 'Etc/UTC'")
        assert one(db, "select current_setting('application_name')") == "it's"
        with pytest.raises(errors.UndefinedTable):
            db.execute("from nowhere")
        with pytest.raises(errors.InFailedSqlTransaction):
            db.execute("select 1")
        db.rollback()
        cursor = db.execute("select current_user, current_setting('application_name'), version()")
        assert [column.name for column in cursor.description][::2] == ["current_user", "version"]
        assert cursor.fetchone()[:2] == ("planner", "mine")
        with db.pipeline():
            cursors = [db.execute("select %s + 1", [n]) for n in range(3)]
        assert [cursor.fetchone() for cursor in cursors] == [(1,), (2,), (3,)]


def test_a_query_ends_by_a_cancel_a_timeout_or_its_clients_leaving(server, db):
    with ThreadPoolExecutor() as background:
        running = background.submit(db.execute, ENDLESS)
        server.wait_for_queries(1)
        with BareClient(server, struct.pack("!3i", 80877102, db.info.backend_pid, 0)):
            assert not running.done()
        db.cancel_safe()
        assert isinstance(running.exception(), errors.QueryCanceled)
    db.cancel_safe()
    assert one(db, "select 1") == 1
    with pytest.raises(errors.QueryCanceled):
        db.execute(f"set statement_timeout = '50ms'; {ENDLESS}")
    db.pgconn.send_query(f"reset statement_timeout; {ENDLESS}".encode())
    server.wait_for_queries(1)
    db.close()
    server.wait_for_queries(0)


def test_a_login_needs_a_tokens_name_its_secret_and_the_read_right(server):
    for user, password, cause in [
        ("planner", "wrong", "authentication failed"),
        ("planner", PASSWORDS["city"], "authentication failed"),
        ("nobody", PASSWORDS["planner"], "authentication failed"),
        ("pusher", PASSWORDS["pusher"], "read right"),
    ]:
        with pytest.raises(psycopg.OperationalError, match=cause):
            psycopg.connect(server.uri(), user=user, password=password)
    server.login(require_auth="scram-sha-256", max_protocol_version="latest").close()


def test_a_limited_token_sees_only_its_tables(server, db):
    listings = [
        "select relname from pg_catalog.pg_class",
        "select distinct table_name from information_schema.columns",
        "select table_name from information_schema.tables",
        "select tablename from pg_tables",
        "show tables",
    ]
    columns = "select count(*) from pg_attribute where attrelid = 'events'::regclass"
    with server.login("city") as city:
        assert one(city, "select sum(samples) from per_cell") == 3000
        for sql in listings:
            assert ("events",) in db.execute(sql).fetchall()
            assert city.execute(sql).fetchall() == [("per_cell",)]
        assert one(db, columns) > one(city, columns) == 0
        for sql in [
            "from events",
            "from public.events",
            "from events, pg_class",
            "declare mine cursor with hold for from events; fetch mine",
        ]:
            with pytest.raises(errors.UndefinedTable, match='no table "events"'):
                city.execute(sql)
        city.pgconn.prepare(b"", b"from events")
        assert b"no table" in city.pgconn.describe_prepared(b"").error_message


def test_tls_is_required_once_it_is_set_and_connections_are_limited(world):
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
    )
    subprocess.run(make.split(), cwd=world.folder, check=True, capture_output=True)
    tls = {"certificate": "cert.pem", "key": "key.pem"}
    server = Postgres(world, tls=tls, limits={"connections": 4})
    secure = {"sslmode": "verify-full", "sslrootcert": str(world.folder / "cert.pem")}
    connections = [server.login(**secure) for _ in range(4)]
    assert len(connections[0].execute(f"{MANY} limit 50000").fetchall()) == 50_000
    with pytest.raises(psycopg.OperationalError, match="too many connections"):
        server.login(**secure)
    with pytest.raises(psycopg.OperationalError, match="needs TLS"):
        server.login(sslmode="disable")
    connections[0].pgconn.send_query(ENDLESS.encode())
    server.process.stop()
    for connection in connections:
        connection.close()


def test_a_client_that_stops_reading_loses_its_slot_at_the_time_limit(world):
    server = Postgres(world, tokens={}, limits={"query_time": "1s"})
    with BareClient(server) as client:
        client.send(b"Q", MANY.encode() + b"\0")
        wait_until(lambda: "\ngs_queries_total 1\n" in server.get("/metrics").text, "its end")
        (_, error), ready = client.answers()[-2:]
    assert b"57014" in error
    assert ready == ("Z", b"I")


def test_a_portal_is_suspended_and_an_error_skips_to_the_next_sync(open_server):
    parse, bind = (b"P", b"\0from range(3)\0\0\0"), (b"B", bytes(8))
    fetch_two, sync = (b"E", b"\0\0\0\0\2"), (b"S", b"")
    with BareClient(open_server) as client:
        for messages, kinds in [
            ([parse, bind, fetch_two, fetch_two, sync], "12DDsDCZ"),
            ([fetch_two, parse, bind, sync], "EZ"),
            ([(b"P", b"\0select $1\0\0\0"), bind, sync], "1EZ"),
            ([(b"P", b"\0select 1; select 2\0\0\0"), sync], "EZ"),
            ([(b"Q", b"-- ping\0")], "IZ"),
            ([(b"Q", b"select '\xff'\0")], "EZ"),
            ([(b"Q", b"begin; select 1; from nowhere; select 2\0")], "CTDCEZ"),
        ]:
            for message in messages:
                client.send(*message)
            assert client.kinds() == kinds


def test_a_prepared_statement_notices_that_its_table_has_gained_a_column(
    tmp_path, geosluice, write_config
):
    world = World(tmp_path, 10)
    try:
        with BareClient(Postgres(world, tokens={})) as client:
            run = [(b"B", b"\0all\0" + bytes(6)), (b"E", bytes(5)), (b"S", b"")]
            for message in [(b"P", b"all\0from events limit 1\0\0\0"), (b"D", b"Sall\0"), *run]:
                client.send(*message)
            assert client.kinds() == "1tT2DCZ"
            later = {
                "ts": "2025-01-01T00:00:00Z",
                "lon": 1,
                "lat": 2,
                "cell": 3,
                "height": 4,
                "new": 5,
            }
            (tmp_path / "later.json").write_text(json.dumps(later))
            geosluice("run", write_config(world.settings | {"source": {"files": ["later.json"]}}))
            for message in run:
                client.send(*message)
            assert b"must not change result type" in client.answers()[1][1]
    finally:
        world.geosluice.kill_all()


def test_what_is_not_the_protocol_is_refused_with_its_cause(open_server):
    for startup, cause in [
        (b"\0\2\0\0", b"version 3"),
        (b"\0\3\0\0\0", b"name a user"),
        (bytes(20_000), b"10000 bytes"),
    ]:
        with BareClient(open_server, startup) as client:
            assert cause in client.greeting[0][1]
    for message, cause in [
        ((b"Q", b"no end"), b"malformed"),
        ((b"B", b"\0\0\0\0\xff\xff"), b"malformed"),
        ((b"F", b""), b"of a type"),
        ((b"Q", bytes(5000)), b"4096 bytes"),
    ]:
        with BareClient(open_server) as client:
            client.send(*message)
            [(_, error)] = client.answers()
            assert cause in error


def test_an_address_that_other_machines_reach_needs_tokens(world, geosluice, write_config):
    config = write_config(world.settings | {"server": {"postgres": "0.0.0.0:5433"}})
    assert "server.postgres: other machines" in geosluice("validate", config, status=78).stderr
