"""A topic, a table and the config that joins them."""

import json

from support.events import as_json, assert_each_once, event, write_zones


class Stream:
    def __init__(self, kafka, folder, write_config, load_table, partitions):
        self.kafka = kafka
        self.topic = kafka.create_topic(partitions=partitions)
        self._write_config = write_config
        self._load_table = load_table
        self.source = {
            "brokers": kafka.brokers,
            "topics": [self.topic],
            # A killed worker holds its partitions for this long.
            "properties": {"session.timeout.ms": 1500, "heartbeat.interval.ms": 200},
        }
        self.settings = {
            "source": {"kafka": self.source, "format": "json"},
            "layers": write_zones(folder),
            "table": {"location": str(folder / "events"), "commit_interval": "100ms"},
        }

    @property
    def config(self):
        return self._write_config(self.settings)

    @property
    def location(self):
        return self.settings["table"]["location"]

    def send(self, serials, **options):
        self.kafka.produce(self.topic, as_json(map(event, serials)), **options)

    def rows(self):
        return self._load_table(self.location).scan().to_arrow()

    def row_count(self):
        """Of the last commit. Safe to call while the table is being made."""
        try:
            snapshot = self._load_table(self.location).current_snapshot()
        except FileNotFoundError:
            return 0
        return int(snapshot.summary["total-records"]) if snapshot else 0

    def properties(self):
        """Safe to call while the table is being made."""
        try:
            return self._load_table(self.location).properties
        except FileNotFoundError:
            return {}

    def rejects(self, geosluice):
        lines = geosluice("rejects", self.config, "--json").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def assert_holds(self, serials):
        assert_each_once(self.rows(), serials)
