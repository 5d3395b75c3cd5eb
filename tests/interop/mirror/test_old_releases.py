"""Copying from and to other releases of Apache Kafka."""

import pytest

from harness import wire
from harness.batches import CODECS, Batch, numbered
from harness.brokers import Kafka, ZooKeeperKafka
from harness.logs import Transactions
from harness.proxy import Proxy
from harness.waiting import wait_until


@pytest.fixture(scope="module")
def kafka_3(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka-3"), version="3.9.1") as kafka:
        yield kafka


@pytest.fixture(scope="module")
def kafka_2(tmp_path_factory):
    with ZooKeeperKafka(tmp_path_factory.mktemp("kafka-2"), "2.8.2") as kafka:
        yield kafka


@pytest.fixture(scope="module")
def kafka_4_4(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka-4-4"), version="4.4.0") as kafka:
        yield kafka


@pytest.fixture(
    params=[
        "kafka_4_4 to kafka_b",
        "kafka_a to kafka_4_4",
        "kafka_3 to kafka_b",
        "kafka_a to kafka_3",
        "kafka_2 to kafka_b",
    ]
)
def sites(request):
    return [request.getfixturevalue(site) for site in request.param.split(" to ")]


def test_records_settings_and_positions_are_copied(sites, flow_between, name):
    flow = flow_between(*sites, {"sync.group.offsets.enabled": True})
    topic = flow.topic(config={"retention.ms": 123_456_789})
    Transactions(flow.source, name).begin(topic, numbered(4)).abort()
    for codec in CODECS:
        flow.source.append(topic, Batch.of(numbered(10), codec))
    flow.source.commit(flow.group(), topic, 30)
    mirror = flow.start()
    flow.assert_copied(topic)
    flow.wait_for_position(flow.group(), topic, 25)
    assert flow.target.config(flow.remote(topic))["retention.ms"] == "123456789"

    assert mirror.stop() == 0
    flow.source.append(topic, numbered(10, first=10))
    mirror.start()
    flow.assert_copied(topic)


@pytest.mark.parametrize(("message_format", "magic"), [("0.9.0", 0), ("0.10.2", 1)])
def test_messages_from_before_0_11_are_copied(kafka_2, kafka_b, flow_between, message_format, magic):
    flow = flow_between(kafka_2, kafka_b, {"sync.group.offsets.enabled": True})
    topic = flow.topic(partitions=2, config={"message.format.version": message_format})
    records = numbered(50)
    for number, codec in enumerate(["none", "gzip", "snappy", "lz4"]):
        kafka_2.append(topic, Batch.of(records[10 * number : 10 * number + 10], codec))
    with kafka_2.connect() as connection:
        assert connection.fetch(topic, 0, 0)[2][16] == magic
    kafka_2.alter_config(topic, {"message.format.version": "2.8"})

    def writes_the_new_format():  # The broker shows a setting before its logs obey it.
        with kafka_2.connect() as connection:
            return connection.fetch(topic, 1, kafka_2.append(topic, numbered(1), partition=1))[2][16] == 2

    wait_until(writes_the_new_format, "the new format")
    kafka_2.append(topic, records[40:])
    kafka_2.commit(flow.group(), topic, 15)

    flow.start()
    flow.wait_for_end(topic, 50)
    if magic == 0:  # The first format has no timestamps.
        records[:40] = [record._replace(timestamp=-1) for record in records[:40]]
    assert kafka_b.records(flow.remote(topic)) == records
    flow.wait_for_position(flow.group(), topic, 15)
    assert flow.mirror.stop() == 0
    assert sorted(link["identical"] for link in flow.command("verify")["links"])[-1] == 50


def test_a_source_with_the_fetch_of_0_10_is_copied(kafka_2, engine, stack, flow_between):
    proxy = stack.enter_context(Proxy(kafka_2))
    for api, version in {wire.FETCH: 3, wire.LIST_OFFSETS: 1, wire.METADATA: 2}.items():
        proxy.offer_at_most(api, version)
    flow = flow_between(kafka_2, engine, {"A.bootstrap.servers": proxy.bootstrap, "A->B.lane": "record"})
    config = {"message.format.version": "0.10.2", "message.timestamp.type": "LogAppendTime"}
    topic = flow.topic(config=config)
    kafka_2.append(topic, Batch.of(numbered(10), "snappy"))
    flow.start({"sync.topic.configs.enabled": False})
    flow.wait_for_end(topic, 10)
    flow.mirror.kill()
    kafka_2.append(topic, numbered(10, first=10))
    flow.mirror.start()
    flow.assert_copied(topic)
    assert {request.version for request in proxy.requests if request.api == wire.FETCH} == {3}


@pytest.mark.parametrize(("lane", "codec"), [("batch", "lz4"), ("record", "zstd")])
def test_a_target_topic_in_an_old_format_is_written(engine, kafka_2, flow_between, lane, codec):
    flow = flow_between(engine, kafka_2, {"A->B.lane": lane, "sync.topic.configs.enabled": False})
    topic = flow.topic()
    kafka_2.create_topic(flow.remote(topic), config={"message.format.version": "0.10.2"})
    engine.append(topic, Batch.of(numbered(10), codec))
    flow.start()
    flow.assert_copied(topic)
    flow.mirror.kill()
    engine.append(topic, Batch.of(numbered(10, first=10), codec))
    flow.mirror.start()
    flow.assert_copied(topic)
