"""Records an alert each time that a subscriber enters an airport, from geosluice's feed.

    python airport_trigger.py BROKERS FEED_TOPIC STATE_FILE

It expects a layer named `airport`, and this section in the pipeline's config:

    feed: {topic: FEED_TOPIC, key: imsi, columns: [airport_id, event_time]}

The feed has no `where`, because the events outside the airport show that a subscriber has left it.
Alerts go to the table `alerts` of an SQLite file, in one transaction with the subscribers' places
and the position in the feed. So each is recorded once, whatever is killed.
It needs the package confluent-kafka.
"""

import json
import sqlite3
import sys
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

TABLES = """
create table if not exists places (subscriber text primary key, airport);
create table if not exists origins (subscriber text, source text, offset integer,
                                    primary key (subscriber, source));
create table if not exists positions (partition integer primary key, offset integer);
create table if not exists alerts (subscriber text, airport, event_time text);
"""


def is_repeat(state: sqlite3.Connection, subscriber: str, origin: str) -> bool:
    """A subscriber's events from one source partition come in order, so one offset tells."""
    source, _, offset = origin.rpartition(":")
    advanced = state.execute(
        """insert into origins values (?, ?, ?) on conflict do update
           set offset = excluded.offset where excluded.offset > offset""",
        (subscriber, source, int(offset)),
    )
    return advanced.rowcount == 0


def has_entered(state: sqlite3.Connection, subscriber: str, airport: object) -> bool:
    row = state.execute("select airport from places where subscriber = ?", (subscriber,)).fetchone()
    state.execute("replace into places values (?, ?)", (subscriber, airport))
    return airport is not None and row != (airport,)


def handle(state: sqlite3.Connection, message: Any) -> None:
    state.execute("replace into positions values (?, ?)", (message.partition(), message.offset()))
    if message.key() is None:
        return
    subscriber, event = message.key().decode(), json.loads(message.value())
    origin = dict(message.headers())["geosluice.origin"].decode()
    airport = event.get("airport_id")
    if not is_repeat(state, subscriber, origin) and has_entered(state, subscriber, airport):
        alert = (subscriber, airport, event["event_time"])
        state.execute("insert into alerts values (?, ?, ?)", alert)


def resume(brokers: str, topic: str, state: sqlite3.Connection) -> Consumer:
    consumer = Consumer(
        {"bootstrap.servers": brokers, "group.id": "airport-trigger", "enable.auto.commit": False}
    )
    starts = dict(state.execute("select partition, offset + 1 from positions"))
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, p, starts.get(p, OFFSET_BEGINNING)) for p in partitions])
    return consumer


def main(brokers: str, feed_topic: str, state_file: str) -> None:
    state = sqlite3.connect(state_file)
    state.executescript(TABLES)
    consumer = resume(brokers, feed_topic, state)
    while True:
        messages = consumer.consume(1000, timeout=0.1)
        with state:
            for message in messages:
                if message.error():
                    print(message.error(), file=sys.stderr)
                else:
                    handle(state, message)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
