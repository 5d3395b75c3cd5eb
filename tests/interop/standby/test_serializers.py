"""Confluent's serializers write on one site, and its deserializers read on the other."""

import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness.batches import Record
from harness.mirror import IDENTITY
from harness.registries import ImportingRegistry, OtherRegistry

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def message_class(field):
    """An order with that field, in a message of another file."""
    pool = descriptor_pool.DescriptorPool()
    part = descriptor_pb2.FileDescriptorProto(name=f"{field}.proto", package="shop", syntax="proto3")
    part.message_type.add(name="Part").field.add(
        name=field, number=1, type="TYPE_STRING", label="LABEL_OPTIONAL"
    )
    order = descriptor_pb2.FileDescriptorProto(
        name="order.proto", package="shop", syntax="proto3", dependency=[part.name]
    )
    order.message_type.add(name="Order").field.add(
        name="part", number=1, type="TYPE_MESSAGE", type_name=".shop.Part", label="LABEL_OPTIONAL"
    )
    pool.Add(part)
    pool.Add(order)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))


def serialize(kind, registry, topic, field):
    """A value whose schema has the field, which holds its own name."""
    client, context = (
        SchemaRegistryClient({"url": registry.url}),
        SerializationContext(topic, MessageField.VALUE),
    )
    if kind == "protobuf":
        order = message_class(field)
        return ProtobufSerializer(order, client, BY_TOPIC)(order(part={field: field}), context)
    if kind == "avro":
        schema = {
            "type": "record",
            "name": "Order",
            "fields": [{"name": field, "type": "string", "default": ""}],
        }
        return AvroSerializer(client, json.dumps(schema), conf=BY_TOPIC)({field: field}, context)
    schema = {
        "title": "Order",
        "type": "object",
        "properties": {field: {"type": "string"}},
        "required": [field],
    }
    return JSONSerializer(json.dumps(schema), client, conf=BY_TOPIC)({field: field}, context)


def deserialize(kind, registry, topic, value):
    """The text of its one field."""
    client, context = (
        SchemaRegistryClient({"url": registry.url}),
        SerializationContext(topic, MessageField.VALUE),
    )
    if kind == "protobuf":
        return ProtobufDeserializer(message_class("any"), BY_TOPIC, client)(value, context).part.any
    reader = (
        AvroDeserializer(client, conf=BY_TOPIC)
        if kind == "avro"
        else JSONDeserializer(None, schema_registry_client=client, conf=BY_TOPIC)
    )
    [(field, text)] = reader(value, context).items()
    assert field == text
    return text


@pytest.mark.parametrize("failover", [(), ("--force",)], ids=["planned", "forced"])
@pytest.mark.parametrize("ids", ["keep", "translate"])
def test_records_are_read_on_the_target_and_again_after_the_failback(
    kafka_a, kafka_b, between, stack, tmp_path, ids, failover
):
    # franz-go's registry cannot import, which keeping ids needs on both sites once there is a failback.
    source, target = (
        stack.enter_context(ImportingRegistry() if ids == "keep" else OtherRegistry(tmp_path)) for _ in "ab"
    )
    for registry in (source, target):
        registry.ask("PUT", "/config", {"compatibility": "NONE"})
    if ids == "translate":
        target.register("local-value", '"string"')
    keys = {"A.schema.registry.url": source.url, "B.schema.registry.url": target.url, "schemas.ids": ids}
    flow = between(kafka_a, kafka_b, IDENTITY | keys | {"sync.schemas.interval.seconds": 1})
    topics = {kind: flow.topic(kind) for kind in ("avro", "protobuf", "json")}

    def write(site, registry, field):
        for kind, topic in topics.items():
            site.append(topic, [Record(value=serialize(kind, registry, topic, field))])

    def assert_reads(site, registry, fields):
        for kind, topic in topics.items():
            assert [deserialize(kind, registry, topic, each.value) for each in site.records(topic)] == fields

    write(flow.source, source, "first")
    flow.start()
    write(flow.source, source, "second")
    if failover:
        for topic in topics.values():
            flow.wait_for_stored_progress(topic)
        flow.wait_until(lambda: not flow.risks("schemas not copied"), "the schemas")
    flow.fail_over(*failover)
    write(flow.target, target, "third")
    assert_reads(flow.target, target, ["first", "second", "third"])
    flow.fail_back()
    assert_reads(flow.source, source, ["first", "second", "third"])
    flow.assert_verifies()


def test_ids_are_kept_from_a_registry_that_others_wrote(kafka_a, kafka_b, between, stack, tmp_path):
    source, target = stack.enter_context(OtherRegistry(tmp_path)), stack.enter_context(ImportingRegistry())
    flow = between(
        kafka_a, kafka_b, {"A.schema.registry.url": source.url, "B.schema.registry.url": target.url}
    )
    topics = {kind: flow.topic(kind) for kind in ("avro", "protobuf", "json")}
    for kind, topic in topics.items():
        flow.source.append(topic, [Record(value=serialize(kind, source, topic, "first"))])
    flow.start()
    flow.wait_until(lambda: not flow.risks("schemas not copied"), "the schemas")
    for kind, topic in topics.items():
        flow.assert_copied(topic)
        [record] = flow.target.records(flow.remote(topic))
        assert deserialize(kind, target, flow.remote(topic), record.value) == "first"
