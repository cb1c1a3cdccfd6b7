"""The metadata topic and the catalog's push topic, when a broker damages or truncates them."""

import json
import signal

import pytest
from catalog.test_catalog_push import sign
from enrich.test_pushes import Network, push, strip
from ingest.test_topic_changes import own_broker  # noqa: F401
from support import segments
from support.kafka import Kafka
from support.publisher import Intake
from support.records import stac_item
from support.stream import Stream


def push_zones(network, *names):
    """Each is a batch of its own."""
    for name in names:
        network.push([push(name, strip(13, 14))], partition=0)


def pushed_zones(network):
    return sorted({line[0] for line in network.history()} - {"west", "east"})


class Provider:
    """Pushes Items to a catalog through Kafka."""

    def __init__(self, kafka, make_intake, folder):
        self.kafka, self.topic, self._folder = kafka, kafka.create_topic(), folder
        self.intake = make_intake(kafka={"brokers": kafka.brokers}, intake={"topic": self.topic})
        self._token = self.intake.register("acme", collection="scenes")

    def send(self, *names):
        for document in (json.dumps(stac_item(name)) for name in names):
            headers = sign(self._token, self._folder, "put", self.topic, "", document)
            self.kafka.produce(self.topic, [document], headers=headers)

    def take_in_until(self, name):
        worker = self.intake.geosluice.start("catalog", "pull", self.intake.config, "--follow")
        worker.wait_until(lambda: name in self.intake.ids(), timeout_s=30)
        worker.stop()

    def losses(self):
        return [reject["reason"] for reject in self.intake.lines("rejects")]


@pytest.fixture
def make_intake(geosluice, write_config, read_table):
    return lambda **catalog: Intake(geosluice, write_config, read_table, **catalog)


@pytest.mark.parametrize("after", [[], ["later"]], ids=["last", "inside"])
def test_a_damaged_push_is_a_gap(geosluice, stream, services, tmp_path, after):
    network = Network(stream, geosluice, tmp_path)
    push_zones(network, "early", "spoilt", *after)
    segments.overwrite(segments.segment_of(services, network.topic, 0), b"spoilt", b"spoiLt")

    said = network.run(status=1).stderr
    assert "offsets 1 to 1 are damaged" in said and "--skip-gap" in said
    assert pushed_zones(network) == ["early"]
    network.run("--skip-gap")
    network.run()
    assert pushed_zones(network) == ["early", *after]
    assert ["are damaged" in reject["reason"] for reject in stream.rejects(geosluice)] == [True]


def test_the_catalog_goes_on_after_a_damaged_push(kafka, services, make_intake, tmp_path):
    provider = Provider(kafka, make_intake, tmp_path)
    provider.send("early", "spoilt", "later")
    segments.overwrite(segments.segment_of(services, provider.topic, 0), b"spoilt", b"spoiLt")
    provider.take_in_until("later")
    assert provider.intake.ids() == ["early", "later"]
    assert ["offsets 1 to 1 of partition 0 are damaged" in r for r in provider.losses()] == [True]


def test_truncated_logs(
    geosluice,
    own_broker,  # noqa: F811
    make_intake,
    write_config,
    load_table,
    tmp_path,
):
    """One restart serves every case. Each log loses its second push, and then gets new ones."""
    kafka = Kafka(own_broker["KAFKA_BROKERS"])
    new_zones = {"longer": ["c", "d"], "as-long": ["c"], "running": ["c", "d"], "whole": ["c"]}
    networks = {}
    for name in new_zones:
        (tmp_path / name).mkdir()

        def write(settings, name=name):
            return write_config(settings, f"{name}/pipeline.yaml")

        stream = Stream(kafka, tmp_path / name, write, load_table, partitions=1)
        networks[name] = Network(stream, geosluice, tmp_path / name)
        push_zones(networks[name], "a", "b")
    running = geosluice.start("run", networks["running"].stream.config)
    for name in new_zones.keys() - {"running"}:
        networks[name].run()
    running.wait_until(lambda: pushed_zones(networks["running"]) == ["a", "b"])
    running.signal(signal.SIGSTOP)
    provider = Provider(kafka, make_intake, tmp_path)
    provider.send("a", "b")
    provider.take_in_until("b")

    topics = [provider.topic, *(networks[name].topic for name in new_zones if name != "whole")]
    logs = [segments.segment_of(own_broker, topic, 0) for topic in topics]
    segments.truncate(own_broker, {log: segments.batches_of(log)[1] for log in logs})
    for name, zones in new_zones.items():
        push_zones(networks[name], *zones)
    provider.send("c", "d")

    running.signal(signal.SIGCONT)
    running.wait(status=1)
    assert "the log was truncated" in running.stderr
    for name in ("longer", "as-long"):
        assert "--skip-gap to go on from offset 1" in networks[name].run(status=1).stderr
    for name, network in networks.items():
        network.run(*[] if name == "whole" else ["--skip-gap"])
        assert pushed_zones(network) == ["a", "b", *new_zones[name]]
        assert len(network.stream.rejects(geosluice)) == (name != "whole")

    provider.take_in_until("d")
    assert provider.intake.ids() == ["a", "b", "c", "d"]
    assert ["truncated from offset 2 to 1" in reason for reason in provider.losses()] == [True]
