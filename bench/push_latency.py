"""How long a push takes to reach events, on the standard districts and a real broker.

Events at one place flow through a run and out of its feed. Each push gives that place a new id, and
the clock runs from sending the push to sending the first event that comes out with that id.
"""

import json
import statistics
import sys
import time
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from support.harness import GEOSLUICE, QUICK, Result, create_topic, kafka, run, scratch_folder
from support.live import worker

DISTRICTS, PUSHES = (2_000, 5) if QUICK else (100_000, 30)
LON, LAT, SIDE = 80.0, 60.0, 1e-4

CONFIG = """\
source: {{kafka: {{brokers: "{brokers}", topics: [events]}}}}
layers: {{district: {{file: districts.fgb, id: code}}}}
metadata: {{topic: pushes}}
feed: {{topic: feed}}
table: {{location: table}}
store: store
"""


def push(number: int) -> str:
    """Its id is lower than the last one's, so it wins."""
    ring = [[LON, LAT], [LON + SIDE, LAT], [LON, LAT + SIDE], [LON, LAT]]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    members = {"layer": "district", "id": -number, "valid_from": "2020-01-01T00:00:00Z"}
    return json.dumps(feature | members)


def delay_s(producer: Producer, feed: Consumer, number: int) -> float:
    start = time.monotonic()
    producer.produce("pushes", push(number))
    while time.monotonic() - start < 120:
        event = {"ts": "2025-01-01T00:00:00Z", "lon": LON, "lat": LAT, "sent": time.monotonic()}
        producer.produce("events", json.dumps(event))
        for message in feed.consume(1000, 0.01):
            row = json.loads(message.value() or "")
            if row["district_id"] == -number:
                return max(row["sent"] - start, 0)
    sys.exit("the push never took effect")


def main() -> None:
    with scratch_folder(2e9) as folder, kafka(folder / "services") as brokers:
        settings = {"bootstrap.servers": brokers, "log_level": "2"}
        for topic in ("events", "pushes", "feed"):
            create_topic(brokers, topic, partitions=1)
        run(GEOSLUICE, "generate", "--reference", folder, "--districts", DISTRICTS)
        config = folder / "pipeline.yaml"
        config.write_text(CONFIG.format(brokers=brokers))

        producer = Producer({**settings, "linger.ms": 0})
        feed = Consumer({**settings, "group.id": "bench"})
        feed.assign([TopicPartition("feed", 0, OFFSET_BEGINNING)])
        with closing(feed), worker(config):
            # The first waits for the run to start.
            delays = [delay_s(producer, feed, number) for number in range(1, PUSHES + 2)][1:]
    median_s = statistics.median(delays)
    detail = f"the slowest of {PUSHES} on {DISTRICTS:,} polygons; the median is {median_s:.2f} s"
    Result("Seconds until a push takes effect", max(delays), at_most=1, detail=detail).report()


if __name__ == "__main__":
    main()
