"""A metastore's error ends the run if waiting cannot cure it, and otherwise stalls it."""

import contextlib
import json
import math
import sqlite3
import time
from pathlib import Path

import pytest
from hive_metastore import ThriftHiveMetastore as hive
from support import proxy
from support.events import assert_each_once, write_csv
from support.metastores import Metastore
from support.services import Services
from table.test_metastore import NamedTable, events
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TMessageType
from thrift.transport.TTransport import TMemoryBuffer

REFUSAL_AFTER_S = 8  # table/metastore/server_errors.c
REFUSAL = "waiting will not help"


@pytest.fixture
def new_table(geosluice, tmp_path, write_config):
    """Each case has a table and a run of its own, so that they can wait side by side."""

    def make(metastore):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()

        def write(settings, name="pipeline.yaml"):
            return write_config(settings, folder / name)

        table = NamedTable(geosluice, folder, write, metastore)
        table.add(events(0, 10))
        write_csv(folder / "more.csv", events(10, 20))
        return table

    return make


@pytest.fixture
def through_proxy(geosluice, new_table):
    """Starts a run whose calls meet `fault`, and returns the table, the run and the rule."""
    with contextlib.ExitStack() as proxies:

        def start(metastore, fault, **call):
            table, relay = new_table(metastore), proxies.enter_context(metastore.proxy())
            rule = relay.inject(fault, times=math.inf, **call)
            return table, geosluice.start("run", table.config_with(metastore=relay.url)), rule

        yield start


def thrift_answer(kind, body):
    def fault(exchange):
        out = TMemoryBuffer()
        wire = TBinaryProtocol(out)
        wire.writeMessageBegin(exchange.op, kind, 0)
        body(exchange.op).write(wire)
        exchange.answer(out.getvalue())

    return fault


def meta_exception(message):
    def result(method):
        reply = getattr(hive, f"{method}_result")()
        (field,) = (f for f in reply.thrift_spec if f and f[3][0] is hive.MetaException)
        setattr(reply, field[2], hive.MetaException(message))
        return reply

    return thrift_answer(TMessageType.REPLY, result)


undeclared_exception = thrift_answer(
    TMessageType.EXCEPTION,
    lambda method: TApplicationException(
        TApplicationException.INTERNAL_ERROR, f"Internal error processing {method}"
    ),
)


def http_error(code, *stack):
    error = {"message": "Unknown failure", "type": "RuntimeException", "code": code, "stack": stack}
    return lambda exchange: exchange.answer(code, {}, json.dumps({"error": error}).encode())


def after_granting(fault):
    def grant_and_fail(exchange):
        exchange.forward()
        fault(exchange)

    return grant_and_fail


@pytest.fixture(scope="module")
def own_rest(tmp_path_factory):
    """A REST catalog whose database a test may spoil."""
    with Services(tmp_path_factory.mktemp("services")).running("rest") as services:
        yield services


def rest_database(services):
    path = services.folder / "rest/catalog.sqlite"
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def change_rest_database(services, statement):
    """The server never lets go of its lock for reading."""
    services("stop", "rest")
    with rest_database(services) as database:
        database.execute(statement)
    services("start", "rest")


def with_column(metadata_text, name):
    metadata = json.loads(metadata_text)
    metadata["last-column-id"] += 1
    column = {"id": metadata["last-column-id"], "name": name, "required": False, "type": "string"}
    for schema in metadata["schemas"]:
        schema["fields"].append(column)
    return json.dumps(metadata)


def test_a_refusal_ends_the_run(geosluice, own_rest, metastores, new_table, through_proxy):
    in_hive, in_rest = new_table(metastores["hive"]), new_table(Metastore("rest", own_rest))
    # Hive's database has room for 767 characters of a column's name.
    version = Path(in_hive.load().metadata_location.removeprefix("file://"))
    sound = version.read_text()
    version.write_text(with_column(sound, "x" * 800))
    trigger = "before update on iceberg_tables begin select raise(abort, 'frozen'); end"
    change_rest_database(own_rest, f"create trigger freeze {trigger}")
    runs = {
        "COLUMN_NAME": geosluice.start("run", in_hive.config),
        "frozen": geosluice.start("run", in_rest.config),
    }
    # So answers a Metastore that lacks its transaction tables.
    unlockable, runs["processing lock"], _ = through_proxy(
        metastores["hive"], undeclared_exception, op="lock"
    )
    # Its commit is granted, which no answer ever says.
    rest = metastores["rest"]
    granted, winner, _ = through_proxy(rest, after_granting(http_error(500)), **rest.commit)

    winner.wait()
    for cause, run in runs.items():
        run.wait(status=1, timeout_s=60)
        last_words = run.stderr.rpartition("error: ")[2]
        assert cause in last_words and REFUSAL in last_words

    version.write_text(sound)
    change_rest_database(own_rest, "drop trigger freeze")
    for table in (in_hive, in_rest, unlockable, granted):
        table("run")
        assert_each_once(table.rows(), range(20))


def test_an_outage_is_waited_out(geosluice, own_rest, metastores, new_table, through_proxy):
    hive_server, rest_server = metastores["hive"], metastores["rest"]
    cases = [
        # The error names the outage, though all else works.
        (hive_server, meta_exception("Communications link failure"), hive_server.commit),
        (rest_server, http_error(500, "Caused by: java.net.ConnectException"), rest_server.commit),
        (rest_server, http_error(503), rest_server.commit),
        # It does not, but the server can read nothing.
        (hive_server, meta_exception("Exception thrown when executing query"), {"file": "db_"}),
        (rest_server, http_error(500), {"file": "/namespaces/"}),
    ]
    started = [through_proxy(server, fault, **call) for server, fault, call in cases]
    locked = new_table(Metastore("rest", own_rest))
    with rest_database(own_rest) as database, Metastore("rest", own_rest).proxy() as relay:
        database.execute("begin immediate")
        rule = relay.inject(proxy.relay, times=math.inf, **rest_server.commit)
        started.append(
            (locked, geosluice.start("run", locked.config_with(metastore=relay.url)), rule)
        )
        for _, run, rule in started:
            run.wait_until(lambda rule=rule: rule.hits)
        due = time.monotonic() + REFUSAL_AFTER_S
        run.wait_until(lambda: time.monotonic() > due)

        # The second attempt from now on shows that the first was not taken for a refusal.
        for (_, run, rule), hits in [(case, case[2].hits) for case in started]:
            run.wait_until(lambda rule=rule, hits=hits: rule.hits >= hits + 2)
            rule.times = 0
        database.execute("rollback")
        for table, run, _ in started:
            run.wait()
            assert "waiting, and losing nothing" in run.stderr
            assert_each_once(table.rows(), range(20))


def test_hive_fails_after_granting_a_commit(metastores, through_proxy):
    server = metastores["hive"]
    fault = after_granting(meta_exception("it broke"))
    table, run, rule = through_proxy(server, fault, **server.commit)
    run.wait()
    assert rule.hits > 0
    assert_each_once(table.rows(), range(20))
