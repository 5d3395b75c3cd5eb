"""Schemas, and messages in Avro and Protobuf. Other libraries encode what the console decodes."""

import base64
import io
import json
import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import api_pb2, descriptor_pb2, type_pb2

from harness.batches import Record, encode_unsigned, now_ms
from harness.mirror import with_metrics
from harness.process import free_port
from harness.registries import ImportingRegistry
from harness.waiting import wait_for_value


def record(name, /, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": each} for key, each in fields.items()],
    }


def in_avro(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def framed(schema_id, payload):
    return struct.pack(">bi", 0, schema_id) + payload


@pytest.fixture
def decode(start_broker, browser):
    """Runs a decoder in the browser, and gives its value or the reason for its refusal."""
    browser.visit(start_broker().http)
    script = """const [format, texts, data, done] = arguments;
        const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
        import(`./${format}.js`)
            .then((module) => module[`${format}Decoder`](texts)(bytes))
            .then(done, (failure) => done(JSON.stringify(`refused: ${failure.message}`)))"""

    def run(kind, schema, data):
        texts = [schema if kind == "protobuf" else json.dumps(schema)]
        return json.loads(browser.execute_async_script(script, kind, texts, base64.b64encode(data).decode()))

    return run


def test_avro_is_decoded_exactly_and_within_limits(decode):
    schema = {"namespace": "shop"} | record(
        "Order",
        id="long",
        paid="boolean",
        ratio="float",
        weight="double",
        state={"type": "enum", "name": "State", "symbols": ["NEW", "SENT"]},
        earlier={"type": "array", "items": "shop.State"},
        notes={"type": "map", "values": ["null", "string"]},
        hash={"type": "fixed", "name": "Hash", "size": 2},
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        at={"type": "long", "logicalType": "timestamp-millis"},
        day={"type": "int", "logicalType": "date"},
        parent=["null", "Order"],
    )
    plain = {"id": -(2**63), "paid": True, "ratio": 0.1, "weight": 1e300, "state": "SENT", "earlier": ["NEW"]}
    plain |= {"notes": {"__proto__": 'é"', "none": None}, "parent": None}
    given = plain | {"hash": b"\0\xff", "price": Decimal("-0.05")}
    given |= {"at": datetime(2024, 2, 29, 12, tzinfo=UTC), "day": date(2024, 2, 29)}
    shown = plain | {"hash": "0x00ff", "price": -0.05, "at": "2024-02-29T12:00:00.000Z", "day": "2024-02-29"}
    data = in_avro(schema, given | {"parent": given})
    assert decode("avro", schema, data) == shown | {"parent": shown}

    for schema_given, data_given, reason in (
        (schema, data[:-1], "a length does not fit"),
        (schema, data + b"\0", "left over"),
        ({"type": "array", "items": "null"}, encode_unsigned(2**62), "more than 1 MiB"),
        (record("Loop", next="Loop"), b"", "nested more than 64"),
        ("string", encode_unsigned(2**62), "a length does not fit"),
        ("string", b"\x01", "a length does not fit"),
        ("long", b"\xff" * 11, "longer than 10 bytes"),
        (["null"], b"\x02", "no choice 1"),
        (record("Open", part="Missing"), b"", "Missing is not defined"),
    ):
        assert reason in decode("avro", schema_given, data_given)


PROTO = """syntax = "proto3"; package a.b; // message Commented {
    import "google/protobuf/timestamp.proto";
    option java_package = "x;{";
    message Other { message Inner { string name = 1; } }
    /* The numbers are those of descriptor.proto's UninterpretedOption and SourceCodeInfo.Location. */
    message Option {
      option (custom) = { nested: { x: 1 } };
      reserved 9, 10 to 12;
      enum Kind { option allow_alias = true; NONE = 0; MINUS = -1 [deprecated = true]; }
      repeated Other.Inner parts = 2 [(check) = { among: [1, 2] }];
      oneof value { uint64 positive = 4; Kind negative = 5; double real = 6; bytes raw = 7; }
    }
    message Location { repeated int32 path = 1; repeated sint32 span = 2; map<int32, string> names = 3;
      google.protobuf.Timestamp at = 4; Location parent = 5; }"""


def test_protobuf_is_decoded_exactly_and_within_limits(decode):
    option = descriptor_pb2.UninterpretedOption(
        name=[{"name_part": "é", "is_extension": True}],
        positive_int_value=2**64 - 1,
        negative_int_value=-1,
        double_value=2.5,
        string_value=b"\0\xff",
    )
    assert decode("protobuf", PROTO, b"\2\2" + option.SerializeToString()) == {
        "parts": [{"name": "é", "2": 1}],
        "positive": 2**64 - 1,
        "negative": "MINUS",
        "real": 2.5,
        "raw": "0x00ff",
    }
    location = descriptor_pb2.SourceCodeInfo.Location(
        path=[1, -2], span=[3], leading_comments="\x08\x07\x12\x01x", trailing_comments="\x08\x05"
    )
    assert decode("protobuf", PROTO, b"\2\4" + location.SerializeToString()) == {
        "path": [1, -2],
        "span": [-2],
        "names": [{"key": 7, "value": "x"}],
        "at": {"seconds": 5},
    }
    assert decode("protobuf", PROTO, b"\4\0\0\x0a\1n") == {"name": "n"}

    nested = b""
    for _ in range(100):
        nested = b"\x2a" + encode_unsigned(len(nested)) + nested
    for schema, data, reason in (
        (PROTO, b"\2\4" + nested, "nested more than 64"),
        (PROTO, b"\2\x10", "a message that the schema lacks"),
        (PROTO, b"\2\4\x0a" + encode_unsigned(2**60), "a length does not fit"),
        (PROTO, b"\2\4\x28\1", "another type"),
        ("message M {" * 10_000, b"\0", "nested more than 64"),
        (
            f"message M {{ repeated M m = 1; int32 {'n' * 50_000} = 2; }}",
            b"\0" + b"\x0a\2\x10\1" * 99,
            "1 MiB",
        ),
    ):
        assert reason in decode("protobuf", schema, data)


def test_messages_are_decoded_by_their_sites_registry(stack, engine, flow_between, browser, users):
    secret = base64.b64encode(b"ada:hunter2").decode()
    registry = stack.enter_context(ImportingRegistry(authorization=f"Basic {secret}"))
    login = {"A.basic.auth.credentials.source": "USER_INFO", "A.basic.auth.user.info": "ada:hunter2"}
    keys = {"A.schema.registry.url": registry.url, "B.bootstrap.servers": f"127.0.0.1:{free_port()}"}
    flow = flow_between(engine, engine, keys | login | with_metrics() | {"http.users": users.file})
    topic = flow.topic()

    customer = record("Customer", name="string")
    registry.register("customer", json.dumps(customer))
    references = [{"name": "Customer", "subject": "customer", "version": 1}]
    avro = registry.register("orders", json.dumps(record("Order", by="Customer")), references=references)
    plain = registry.register("notes", "{}", schemaType="JSON")
    client = SchemaRegistryClient({"url": registry.url, "basic.auth.user.info": "ada:hunter2"})
    method = api_pb2.Method(name="Pay", syntax=type_pb2.SYNTAX_PROTO3)
    serializer = ProtobufSerializer(api_pb2.Method, client, {"skip.known.types": False})
    values = [
        framed(999, b"?"),
        framed(avro, b"\x7f"),
        framed(plain, b'{"a":1}'),
        serializer(method, SerializationContext(topic, MessageField.VALUE)),
        framed(avro, in_avro(record("Order", by=customer), {"by": {"name": "Ada"}})),
    ]
    engine.append(topic, [Record(None, value, (), now_ms()) for value in values])
    mirror = flow.start()
    mirror.wait_until(lambda: mirror.http.status("/healthz") == 200)
    browser.visit(mirror.http, f"topic?site={flow.a}&topic={topic}")
    browser.log_in("viewer", users.password)

    wait_for_value(lambda: browser.texts(".message .badge"), ["Avro", "Protobuf", "JSON", "binary", "binary"])
    assert [json.loads(text) for text in browser.texts(".message .value")[:3]] == [
        {"by": {"name": "Ada"}},
        {"name": "Pay", "syntax": "SYNTAX_PROTO3"},
        {"a": 1},
    ]
    for summary in browser.find_elements("css selector", "summary"):
        summary.click()
    browser.see("a length does not fit the data")
    browser.see("has no schema with the id 999")
    browser.picture("decoded")

    browser.press("Schemas")
    browser.see_row("orders", {"Type": "Avro", "Versions": "1", "Its id": str(avro)})
    browser.picture("schemas")
    browser.press("orders")
    browser.see("Refers to Customer")
    browser.picture("subject")
    registry.is_down = True
    browser.back()
    browser.see("does not respond", "main .note.bad")
    assert "hunter2" not in browser.page_source and secret not in browser.page_source
