"""An operator is told what is wrong: by `status`, the metrics, /readyz and the API."""

import json
import shutil

from prometheus_client.parser import text_string_to_metric_families
from support.events import as_json, event, schema
from support.hdfs import Hdfs
from support.proxy import drop_request
from support.registry import Registry
from support.services import Services


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)


def readiness(server):
    return server.get("/readyz", status=None)


def wait_for_outage(worker, cause):
    worker.process.wait_until(lambda: readiness(worker).status == 503)
    assert cause in readiness(worker).text
    assert metric(worker, "gs_wait_seconds", cause=cause) >= 3
    outage = worker.get("/api/pipeline").json()["outage"]
    assert outage["cause"] == cause
    assert outage["waited_seconds"] >= 3
    return outage["message"]


def wait_for_recovery(worker, cause):
    worker.process.wait_until(lambda: readiness(worker).status == 200, timeout_s=30)
    worker.process.wait_until(
        lambda: metric(worker, "gs_wait_seconds", cause=cause) == 0, timeout_s=30
    )


def test_safe_mode_is_named_while_it_lasts(geosluice, stream, serve, tmp_path):
    with Services(tmp_path / "servers").running("hdfs") as own:
        stream.settings["table"] |= Hdfs(own["HDFS_URL"], own["WEBHDFS_URL"]).new_table()
        stream.send(range(10))
        worker = serve(stream.config, command="run")
        worker.process.wait_until(lambda: metric(worker, "gs_table_rows") == 10)
        assert readiness(worker).status == 200
        assert "outage" not in geosluice("status", stream.config).stdout

        own("safemode", "on")
        stream.send(range(10, 20))
        assert "safe mode" in wait_for_outage(worker, "safe_mode")
        assert metric(worker, "gs_table_unwritable", cause="safe_mode") == 1
        assert "outage       safe_mode: " in geosluice("status", stream.config).stdout
        worker.process.wait_until(lambda: metric(worker, "gs_stalled_seconds") > 0)

        own("safemode", "off")
        wait_for_recovery(worker, "safe_mode")
        worker.process.wait_until(lambda: metric(worker, "gs_table_rows") == 20)
        worker.process.wait_until(lambda: metric(worker, "gs_stalled_seconds") == 0)
        assert metric(worker, "gs_table_unwritable", cause="safe_mode") == 0
        worker.process.stop()


def test_a_worker_whose_file_system_is_gone_still_answers(stream, serve, hdfs, proxy):
    stream.settings["table"] |= hdfs.new_table(webhdfs=[proxy.url])
    worker = serve(stream.config, command="run")
    outage = proxy.inject(drop_request, times=float("inf"))
    assert stream.location in wait_for_outage(worker, "storage")
    outage.times = 0
    wait_for_recovery(worker, "storage")


def test_a_registry_that_is_down_is_named(stream, serve):
    with Registry() as registry:
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        message = registry.encode(registry.register("v", schema()), event(0))
        stream.kafka.produce(stream.topic, [message])
        registry.down = True
        worker = serve(stream.config, command="run")
        assert "HTTP 503" in wait_for_outage(worker, "registry")
        registry.down = False
        wait_for_recovery(worker, "registry")


def test_a_table_whose_folder_has_vanished_is_down(geosluice, stream, serve):
    server = serve(stream.config)
    assert metric(server, "gs_table_up") == 1
    stream.send(range(10))
    geosluice("run", stream.config, "--until-end")
    server.process.wait_until(lambda: metric(server, "gs_table_rows") == 10)

    shutil.move(stream.location, stream.location + "-away")
    server.process.wait_until(lambda: "vanished" in readiness(server).text, timeout_s=10)
    assert readiness(server).status == 503
    assert metric(server, "gs_table_up") == 0
    server.process.wait_until(lambda: "vanished" in server.get("/api/pipeline").text)

    shutil.move(stream.location + "-away", stream.location)
    server.process.wait_until(lambda: readiness(server).status == 200)


def test_status_names_a_topic_that_left_the_config_with_records_unread(geosluice, stream, kafka):
    unread, finished, deleted = (kafka.create_topic(partitions=2) for _ in range(3))
    stream.source["topics"] += [unread, finished, deleted]
    for topic in stream.source["topics"]:
        kafka.produce(topic, as_json([event(0)]), partition=1)
    geosluice("run", stream.config, "--until-end")
    kafka.produce(unread, as_json(map(event, range(7))))
    kafka.admin.delete_topics([deleted])[deleted].result()

    stream.source["topics"] = [stream.topic]
    report = json.loads(geosluice("status", stream.config, "--json").stdout)
    assert report["removed_topics"] == [{"topic": unread, "unread": 7}]
    text = geosluice("status", stream.config).stdout
    assert f"{unread} has left the config with 7 records unread" in text


def test_any_server_counts_the_rejects_by_kind(geosluice, stream, serve):
    records = as_json([event(0), event(1, lat=999), event(2, lat=999)])
    stream.kafka.produce(stream.topic, [*records, b"{"])
    geosluice("run", stream.config, "--until-end")

    assert "rejects      1 malformed, 2 position\n" in geosluice("status", stream.config).stdout
    server = serve(stream.config)
    assert server.get("/api/pipeline").json()["rejects"]["position"] == 2
    assert metric(server, "gs_table_rejects_total", kind="malformed") == 1
    assert metric(server, "gs_table_rejects_total", kind="time") == 0


def test_upkeep_that_fails_is_counted(stream, serve, tmp_path):
    (tmp_path / "events/_geosluice").mkdir(parents=True)
    (tmp_path / "events/_geosluice/upkeep").write_text("a file where a folder should be")
    worker = serve(stream.config, command="run")
    worker.process.wait_until(lambda: metric(worker, "gs_upkeep_failures_total") == 1)
