"""What only a real broker can show of messages. tests/unit/ingest/ tries the decoders."""

from support.events import as_avro, event, schema
from support.registry import Registry


def test_a_header_can_name_the_schema(geosluice, stream):
    with Registry() as registry:
        header = registry.guid_header(registry.register("v", schema()))
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        messages = as_avro(schema(), map(event, range(20)))
        stream.kafka.produce(stream.topic, messages, headers=[header])
        geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(20))


def test_each_topic_has_the_ids_of_its_own_context(geosluice, stream):
    """In both contexts the id 1 is a type called Kind, and the id 2 refers to it."""
    topics = {"": stream.topic, ":.lab:": stream.kafka.create_topic()}
    with Registry() as registry:
        for serial, (context, topic) in enumerate(topics.items()):
            kind = {"type": "enum", "name": "Kind", "symbols": [f"kind_{serial}"]}
            fields = schema()["fields"][:: -1 if context else 1]
            registry.register(f"{context}kind", kind)
            registry.register(
                f"{context}{topic}-value",
                schema() | {"fields": [*fields, {"name": "kind", "type": "Kind"}]},
                [("kind", 1)],
            )
            (record,) = as_avro(schema() | {"fields": fields}, [event(serial)])
            stream.kafka.produce(topic, [b"\0\0\0\0\2" + record + b"\0"])
        stream.source["topics"] = list(topics.values())
        stream.settings["source"] |= {"format": "avro", "registry": registry.url}
        geosluice("run", stream.config, "--until-end")
    stream.assert_holds(range(2))
    assert stream.rows().sort_by("serial")["kind"].to_pylist() == ["kind_0", "kind_1"]
