"""The alert rules and the Grafana dashboard in configs/ ask for what a server really reports."""

import json
import re
import shutil
import socket
import subprocess
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml
from confluent_kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families
from support.checkout import ROOT
from support.program import Process

ADDED_BY_PROMETHEUS = {"job", "instance"}
RULES = ROOT / "configs/alerts.yaml"
DASHBOARD = json.loads((ROOT / "configs/grafana.json").read_text())


def uses():
    """Each expression, with the text in which its labels are shown."""
    for group in yaml.safe_load(RULES.read_text())["groups"]:
        for rule in group["rules"]:
            yield rule["expr"], rule["annotations"]["summary"]
    for variable in DASHBOARD["templating"]["list"]:
        yield variable["query"], ""
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            yield target["expr"], target["legendFormat"]


def labels_in(expression, text):
    grouped = re.findall(r"\w+", " ".join(re.findall(r"\bby \((.*?)\)", expression)))
    matched = re.findall(r'(\w+)[=!]~?"', expression)
    shown = re.findall(r"{{ *(?:\$labels\.)?(\w+) *}}", text)
    return {*grouped, *matched, *shown}


def labels_by_metric(server):
    families = text_string_to_metric_families(server.get("/metrics").text)
    return {sample.name: set(sample.labels) for family in families for sample in family.samples}


def test_every_metric_and_label_is_one_that_the_server_reports(stream, serve):
    stream.settings["catalog"] = {"location": "catalog"}
    stream.send(range(1000), partition=0)
    worker = serve(stream.config, command="run")
    worker.process.wait_until(lambda: "gs_plan_busiest_ratio" in labels_by_metric(worker))
    worker.process.wait_until(
        lambda: "gs_newest_event_timestamp_seconds" in labels_by_metric(worker)
    )
    reported = labels_by_metric(worker)
    worker.process.stop()

    stream.send(range(1000, 1010), partition=0)
    (deletion,) = stream.kafka.admin.delete_records(
        [TopicPartition(stream.topic, 0, 1005)]
    ).values()
    deletion.result()
    reported |= labels_by_metric(serve(stream.config))

    # Prometheus would rename a label of ours that is also one of its own.
    assert not any(labels & ADDED_BY_PROMETHEUS for labels in reported.values())
    for expression, text in uses():
        names = re.findall(r"\bgs_\w+", expression)
        assert set(names) <= reported.keys(), expression
        known = ADDED_BY_PROMETHEUS.union(*(reported[name] for name in names))
        assert labels_in(expression, text) <= known, expression


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Prometheus:
    """Scrapes one server five times a second, with the rules loaded."""

    def __init__(self, folder, server):
        job = {
            "job_name": "geosluice",
            "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
        }
        often = {"scrape_interval": "200ms", "evaluation_interval": "200ms"}
        config = {"global": often, "rule_files": [str(RULES)], "scrape_configs": [job]}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        self.address = f"127.0.0.1:{free_port()}"
        command = ["prometheus", f"--web.listen-address={self.address}"]
        self.process = Process(command, folder / "prometheus", cwd=folder)

    def query(self, expression):
        try:
            with urlopen(
                f"http://{self.address}/api/v1/query?{urlencode({'query': expression})}"
            ) as reply:
                return json.load(reply)["data"]["result"]
        except URLError as error:
            assert getattr(error, "code", None) != 400, expression
            return []


def test_prometheus_fills_every_panel_and_raises_an_alert(stream, serve, tmp_path):
    stream.send(range(1000))
    worker = serve(stream.config, command="run")
    prometheus = Prometheus(tmp_path, worker)
    try:
        for target in (target for panel in DASHBOARD["panels"] for target in panel["targets"]):
            expression = target["expr"].replace("$job", "geosluice")
            expression = expression.replace("$__rate_interval", "1m")
            prometheus.process.wait_until(lambda asked=expression: prometheus.query(asked))
        stream.kafka.produce(stream.topic, [b"no event"] * 1000)
        alerts = 'ALERTS{alertname="GeosluiceRejecting"}'
        prometheus.process.wait_until(lambda: prometheus.query(alerts))
    finally:
        prometheus.process.kill()


def test_each_alert_fires_when_it_should_and_not_before():
    assert shutil.which("promtool"), "install promtool, as scripts/test does"
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/alerts.yaml"], check=True)
