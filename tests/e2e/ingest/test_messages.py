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
