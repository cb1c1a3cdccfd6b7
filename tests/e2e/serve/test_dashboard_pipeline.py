"""The Pipeline view must not look healthy when the pipeline is not."""

import re
import signal
import time

from playwright.sync_api import expect
from support.events import as_json, event
from support.kafka import Kafka
from support.services import Services
from support.stream import Stream

DAY_MS = 86_400_000


def test_a_stopped_worker_broker_and_server(
    dashboard, geosluice, serve, write_config, load_table, tmp_path
):
    alerts = dashboard.page.get_by_role("alert")
    with Services(tmp_path / "servers").running("kafka") as own:
        stream = Stream(Kafka(own["KAFKA_BROKERS"]), tmp_path, write_config, load_table, 2)
        server = serve(stream.config)
        dashboard.open(server, "pipeline", at="11,50.5,6")
        expect(dashboard.page.get_by_text("Nothing has been committed yet.")).to_be_visible()
        worker = geosluice.start("run", stream.config)
        stream.send(range(100))
        expect(dashboard.figure("Rows")).to_have_text("100")
        expect(dashboard.health).to_have_text("Live")

        worker.stop()
        stream.send(range(100, 1334))
        expect(dashboard.figure("Lag")).to_have_text("1,234")
        expect(dashboard.health).to_have_text("Stalled")
        expect(alerts).to_contain_text("with 1,234 records waiting. Check that a worker is running")

    expect(dashboard.figure("Lag")).to_have_text("Unknown")
    expect(alerts).to_have_text(f"Kafka cannot be reached at {stream.kafka.brokers}")
    expect(dashboard.health).to_have_text("Failing")

    server.process.signal(signal.SIGSTOP)
    expect(dashboard.health).to_have_text("No contact", timeout=40_000)
    expect(alerts.first).to_have_text("The server does not answer.")
    expect(dashboard.figure("Rows")).to_have_count(0)
    server.process.signal(signal.SIGCONT)
    expect(dashboard.figure("Rows")).to_have_text("100")


def test_the_lag_counts_what_waits_in_the_exchange(dashboard, stream, geosluice, serve):
    stream.settings["balance"] = {"exchange": True, "topic_prefix": stream.topic}
    stream.send(range(10))
    geosluice("run", stream.config, "--until-end")
    stream.settings["table"]["commit_interval"] = "1h"
    server = serve(stream.config)
    worker = geosluice.start("run", stream.config)
    stream.send(range(10, 9325))
    worker.wait_until(lambda: server.get("/api/pipeline").json().get("exchange_records") == 9315)
    worker.kill()

    dashboard.open(server, "pipeline", at="11,50.5,6")
    expect(dashboard.figure("Rows")).to_have_text("10")
    expect(dashboard.figure("Lag")).to_have_text("9,315")
    expect(dashboard.page.locator(".bar", has_text="The exchange")).to_contain_text("9,315")


def test_rejects_rate_and_freshness(dashboard, stream, serve):
    page = dashboard.page
    server = serve(stream.config, command="run")
    dashboard.open(server, "pipeline", at="11,50.5,6")
    expect(dashboard.figure("Rows")).to_have_text("0")

    now_ms = int(time.time() * 1000)
    stream.kafka.produce(
        stream.topic, as_json(event(i, ts=now_ms - DAY_MS // 8) for i in range(5999))
    )
    expect(dashboard.figure("Rows")).to_have_text("5,999")
    stream.kafka.produce(stream.topic, as_json([event(0, ts=now_ms + DAY_MS - 60_000)]))
    expect(dashboard.figure("Rows")).to_have_text("6,000")
    expect(dashboard.figure("Rate")).to_have_text("100")
    expect(dashboard.figure("Freshness")).to_have_text("3 h")

    stream.kafka.produce(stream.topic, [b"{broken"] * 3000)
    tab = page.get_by_role("tab", name="Rejects")
    expect(tab).to_have_text("Rejects3,000")
    tab.click()
    rejects = page.locator(".rejects .results")
    expect(rejects).to_contain_text("These are the latest 500 of 3,000.")
    rejects.evaluate("list => list.scrollTo(0, 2000)")
    before = dashboard.rows_of("Rejects")

    stream.kafka.produce(stream.topic, as_json(event(i, lat=95) for i in range(600)))
    truth = {"Malformed": 3000, "Position": 600}
    totals = page.get_by_role("region", name="Rejects by kind").get_by_role("button")
    expect(totals).to_have_text([f"{kind}{count:,}" for kind, count in truth.items()])
    by_sql = server.query("select kind, count(*) as n from rejects group by 1")
    assert {row["kind"].capitalize(): row["n"] for row in by_sql} == truth
    assert (rejects.evaluate("list => list.scrollTop"), dashboard.rows_of("Rejects")) == (
        2000,
        before,
    )

    rejects.evaluate("list => list.scrollTo(0, 0)")
    expect(rejects.locator("tbody tr").first).to_contain_text('"lat": 95')
    totals.first.click()
    expect(rejects.locator("tbody tr")).to_have_text([re.compile("{broken")] * 500)
