"""The Hive Metastore and the REST catalog, through PyIceberg, and proxies that break calls."""

import contextlib
import socket
import socketserver
import threading
import uuid
from urllib.parse import urlsplit

from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import NoSuchTableError
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TTransportBase

from support import proxy
from support.tables import webhdfs_properties


class ThriftMessage(TTransportBase):
    """The next one on a stream, with its bytes as they came."""

    def __init__(self, stream):
        self._stream, self.raw = stream, bytearray()
        wire = TBinaryProtocol(self)
        self.method = wire.readMessageBegin()[0]
        wire.skip(TType.STRUCT)

    def read(self, size):
        part = self._stream.read(size)
        self.raw += part
        return part


class ThriftExchange(socketserver.StreamRequestHandler):
    """As proxy.Exchange, for each call in turn. `op` is the method, and `file` the whole call."""

    redirected = False
    disable_nagle_algorithm = True

    def handle(self):
        with (
            contextlib.suppress(OSError, EOFError),
            socket.create_connection(self.server.upstream) as self.upstream,
            self.upstream.makefile("rb") as self.replies,
        ):
            self.answered = True
            while self.answered:
                self.call, self.answered = ThriftMessage(self.rfile), False
                self.op, self.file = self.call.method, self.call.raw.decode("latin-1")
                (self.server.fault_for(self) or proxy.relay)(self)

    def forward(self):
        self.upstream.sendall(self.call.raw)
        return [ThriftMessage(self.replies).raw]

    def answer(self, reply):
        self.wfile.write(reply)
        self.answered = True

    def is_for_standby(self):
        return False


class ThriftProxy(proxy.Faults, socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_uri):
        super().__init__(ThriftExchange)
        self.url = f"thrift://127.0.0.1:{self.server_address[1]}"
        self.upstream = (urlsplit(server_uri).hostname, urlsplit(server_uri).port)


class RestProxy(proxy.FaultProxy):
    """`op` is the method, and `file` the path."""

    def fault_for(self, exchange):
        exchange.op = exchange.command
        return super().fault_for(exchange)


class Metastore:
    """`kind` is "hive" or "rest"."""

    SERVICES = {"hive": ("metastore", "METASTORE_URI"), "rest": ("rest", "ICEBERG_REST_URL")}

    def __init__(self, kind, services, hdfs=None):
        self.kind, self.uri = kind, services[self.SERVICES[kind][1]]
        properties = {"type": kind, "uri": self.uri, "hive.hive2-compatible": "true"}
        self.catalog = load_catalog(kind, **properties | (webhdfs_properties(hdfs) if hdfs else {}))
        # The call that swaps, as `inject` takes it.
        self.commit = (
            {"op": "alter_table_with_environment_context", "file": "previous_metadata_location"}
            if kind == "hive"
            else {"op": "POST", "file": "/tables/"}
        )

    def new_table(self):
        """The keys of a config's `table` for the name "events" in a new database."""
        database = f"db_{uuid.uuid4().hex[:8]}"
        self.catalog.create_namespace(database)
        return {"name": f"{database}.events", "metastore": self.uri}

    def load(self, name):
        try:
            return self.catalog.load_table(name)
        except NoSuchTableError as missing:
            raise FileNotFoundError(name) from missing

    def rows(self, name):
        return self.load(name).scan().to_arrow()

    def row_count(self, name):
        """Of the last commit. Safe to call while the table is being made."""
        with contextlib.suppress(FileNotFoundError):
            if snapshot := self.load(name).current_snapshot():
                return int(snapshot.summary["total-records"])
        return 0

    def proxy(self):
        return (ThriftProxy if self.kind == "hive" else RestProxy)(self.uri)

    def in_spark(self, spark):
        """Its name as a catalog of Spark's."""
        key = f"spark.sql.catalog.{self.kind}"
        spark.conf.set(key, "org.apache.iceberg.spark.SparkCatalog")
        for name, value in {"type": self.kind, "uri": self.uri, "cache-enabled": "false"}.items():
            spark.conf.set(f"{key}.{name}", value)
        return self.kind


class Hold:
    """A fault that keeps a call from the server, or with `after` its reply, until `release`."""

    def __init__(self, after=False):
        self.caught, self._released, self._after = threading.Event(), threading.Event(), after

    def __call__(self, exchange):
        reply = exchange.forward() if self._after else None
        self.caught.set()
        self._released.wait(120)
        if self._is_answered:
            exchange.answer(*reply or exchange.forward())

    def release(self, answer=True):
        self._is_answered = answer
        self._released.set()
