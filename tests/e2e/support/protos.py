"""Protobuf messages, as protoc and Confluent's own serializer make them."""

import subprocess

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.checkout import ROOT

PROTOC = ROOT / ".deps/prefix/bin/protoc"


def compile_proto(root, name, output):
    """Writes the descriptor set of `root`/`name`, and returns a function from a message's full
    name to its class. The files that the serializer's module has loaded can be imported too."""
    known = descriptor_pb2.FileDescriptorSet()
    for imported in (
        *(f"google/protobuf/{stem}" for stem in ("descriptor", "timestamp", "wrappers", "struct")),
        *("google/type/latlng", "google/type/date", "confluent/meta", "confluent/type/decimal"),
    ):
        descriptor_pool.Default().FindFileByName(f"{imported}.proto").CopyToProto(known.file.add())
    output.write_bytes(known.SerializeToString())
    options = [f"--descriptor_set_in={output}", "--include_imports", f"-o{output}", f"-I{root}"]
    subprocess.run([PROTOC, *options, name], check=True)
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file:
        pool.Add(file)
    return lambda message: message_factory.GetMessageClass(pool.FindMessageTypeByName(message))


def serializer(registry, topic, message_class, headers=None, **settings):
    """A function that frames a message, and registers its schema on the first call."""
    client = SchemaRegistryClient({"url": registry.url})
    frame = ProtobufSerializer(message_class, client, settings)
    return lambda message: frame(message, SerializationContext(topic, MessageField.VALUE, headers))


def serialize(registry, topic, messages, headers=None, **settings):
    """The same for a list of messages of one class."""
    return list(map(serializer(registry, topic, type(messages[0]), headers, **settings), messages))
