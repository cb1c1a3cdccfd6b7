"""A run outlives a broker that, on its way down, says that the cluster has no brokers."""

import socket
import struct

import pytest
from support.kafka import Kafka
from support.services import Services
from support.stream import Stream

UNREGISTER_BROKER_API = 64
BROKER_ID = 1


def unregister(broker):
    """Makes that state last, where a real shutdown passes through it in a few milliseconds."""
    header = struct.pack(">hhihb", UNREGISTER_BROKER_API, 0, 0, 0, 0)
    request = header + struct.pack(">ib", BROKER_ID, 0)
    with socket.create_connection(broker.split(":")) as link, link.makefile("rb") as reply:
        link.sendall(struct.pack(">i", len(request)) + request)
        *_, error = struct.unpack(">iibih", reply.read(15))
    assert error == 0


@pytest.fixture
def own_services(tmp_path):
    with Services(tmp_path / "servers").running("kafka") as services:
        yield services


def test_every_client_finds_the_broker_again(
    geosluice, own_services, tmp_path, write_config, load_table
):
    brokers = own_services["KAFKA_BROKERS"]
    stream = Stream(Kafka(brokers), tmp_path, write_config, load_table, partitions=4)
    stream.settings["balance"] = {"exchange": True, "partitions": 2}
    stream.source["properties"]["topic.metadata.refresh.interval.ms"] = 100
    # Otherwise librdkafka stays without brokers only if it loses a race with the closing socket.
    stream.source["properties"]["metadata.recovery.strategy"] = "none"
    stream.send(range(100))
    worker = geosluice.start("run", stream.config)
    worker.wait_until(lambda: stream.row_count() == 100)

    def sockets():
        return {name for name in worker.open_files() if name.startswith("socket:")}

    connections = sockets()
    unregister(brokers)
    # A client that hears of no brokers hangs up. Only the links to coordinators stay open.
    worker.wait_until(lambda: len(connections & sockets()) <= len(connections) / 2)
    own_services("restart", "kafka")
    stream.kafka = Kafka(brokers)  # the test's own client has the same weakness
    stream.send(range(100, 200))
    worker.wait_until(lambda: stream.row_count() == 200, timeout_s=90)
    stream.assert_holds(range(200))
