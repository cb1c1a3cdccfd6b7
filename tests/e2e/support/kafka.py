"""A Kafka broker, seen through confluent-kafka."""

import uuid

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from support.waiting import wait_until


class Kafka:
    def __init__(self, brokers):
        self.brokers = brokers
        self.settings = {"bootstrap.servers": brokers, "log_level": 2}
        self.admin = AdminClient(self.settings)
        self._topics = set()

    def create_topic(self, name=None, partitions=1, config=None):
        """Returns the topic's name, by default a fresh one, once it can be written to."""
        name = name or f"test-{uuid.uuid4().hex[:12]}"
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
        self._topics.add(name)
        wait_until(lambda: len(self.partitions(name)) == partitions, f"the topic {name}")
        return name

    def add_partition(self, topic):
        """Returns its number."""
        added = len(self.partitions(topic))
        self.admin.create_partitions([NewPartitions(topic, added + 1)])[topic].result()
        wait_until(lambda: added in self.partitions(topic), f"a new partition of {topic}")
        return added

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        self._topics.discard(name)
        wait_until(lambda: not self.partitions(name), f"the end of the topic {name}")

    def partitions(self, topic):
        # Asking for one topic by name would create it.
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return sorted(p.id for p in found.partitions.values() if p.leader >= 0) if found else []

    def produce(self, topic, values, partition=None, **options):
        """Deals `values` to the partitions in turn, unless one is named, and waits for them all.

        `options`, such as `key` and `headers`, go with every message.
        """
        targets = self.partitions(topic) if partition is None else [partition]
        errors = []
        producer = Producer(
            self.settings
            | {
                "enable.idempotence": True,
                "queue.buffering.max.messages": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: errors.append(error),
            }
        )
        for i, value in enumerate(values):
            producer.produce(topic, value, partition=targets[i % len(targets)], **options)
        assert producer.flush(60) == 0
        assert not errors, errors[0]

    def consume(self, topic):
        """Every committed message that the topic holds now."""
        unfinished = set(self.partitions(topic))
        consumer = Consumer(
            self.settings
            | {
                "group.id": "test-reader",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 10,
            }
        )
        consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in unfinished])
        messages = []
        try:
            while unfinished:
                message = consumer.poll(30)
                assert message is not None, f"no end to {topic}"
                if not message.error():
                    messages.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(message.error())
        finally:
            consumer.close()
        return messages

    def members(self, group):
        """The number of partitions that each member of a consumer group holds."""
        described = self.admin.describe_consumer_groups([group])[group]
        members = [] if described.exception() else described.result().members
        return [len(member.assignment.topic_partitions) for member in members]

    def wait_until_empty(self, group):
        """A member that ends in the middle of a rebalance may stay until its session times out."""

        def is_empty():
            described = self.admin.describe_consumer_groups([group])[group].result()
            return described.state == ConsumerGroupState.EMPTY

        wait_until(is_empty, f"the last member to leave {group}")

    def has_open_transaction(self, topic):
        asked = {TopicPartition(topic, p): OffsetSpec.latest() for p in self.partitions(topic)}

        def total(level):
            ends = self.admin.list_offsets(asked, isolation_level=level).values()
            return sum(end.result().offset for end in ends)

        # In this order, so that a transaction that comes and goes between the two does not count.
        return total(IsolationLevel.READ_UNCOMMITTED) > total(IsolationLevel.READ_COMMITTED)

    def delete_created_topics(self):
        if self._topics:
            for deletion in self.admin.delete_topics(list(self._topics)).values():
                deletion.exception()
        self._topics.clear()
