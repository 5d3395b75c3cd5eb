"""A site that comes back without its last records, as after a loss of power or an unclean election."""

from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from harness.batches import numbered
from harness.brokers import Kafka
from harness.waiting import PATIENCE_S


@pytest.fixture
def fragile(stack, tmp_path):
    return stack.enter_context(Kafka(tmp_path / "kafka"))


def log_of(site, topic):
    return site.data / f"{topic}-0" / f"{0:020}.log"


def restart_with_only(site, topic, size):
    site.disconnect()
    site.kill()
    with log_of(site, topic).open("r+b") as log:
        log.truncate(size)
    site.start()


def test_records_written_where_a_source_lost_others_are_copied(fragile, kafka_b, flow_between):
    flow = flow_between(fragile, kafka_b, {"sync.group.offsets.enabled": True})
    topic, kept, lost, new = flow.topic(), numbered(10), numbered(10, 10), numbered(15, 100)
    fragile.append(topic, kept)
    size = log_of(fragile, topic).stat().st_size
    fragile.append(topic, lost)
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    restart_with_only(fragile, topic, size)
    fragile.append(topic, new)
    flow.start().wait_for_log("warning", f"{topic}-0", "lost its offsets 10-19")
    flow.assert_copied(topic, kept + lost + new)
    fragile.commit(flow.group(), topic, 12)
    flow.wait_for_position(flow.group(), topic, 22)


def test_a_group_that_read_lost_records_does_not_skip_those_in_their_place(fragile, kafka_b, flow_between):
    flow = flow_between(fragile, kafka_b, {"sync.group.offsets.enabled": True})
    topic, kept, new = flow.topic(), numbered(10), numbered(15, 100)
    fragile.append(topic, kept)
    size = log_of(fragile, topic).stat().st_size
    fragile.append(topic, numbered(10, 10))
    with closing(fragile.consumer(flow.group())) as consumer:
        consumer.assign([TopicPartition(topic, 0, 19)])
        consumer.commit(consumer.poll(PATIENCE_S), asynchronous=False)

    restart_with_only(fragile, topic, size)
    fragile.append(topic, new)
    flow.start()
    flow.assert_copied(topic, kept + new)
    flow.wait_for_group_sync(topic)
    assert fragile.committed(flow.group(), topic) == 20
    assert kafka_b.committed(flow.group(), flow.remote(topic)) == 10


def test_a_quiet_link_copies_again_what_its_target_lost(kafka_a, fragile, flow_between):
    flow = flow_between(kafka_a, fragile)
    topic = flow.topic()
    kafka_a.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    size = log_of(fragile, flow.remote(topic)).stat().st_size
    kafka_a.append(topic, numbered(10, 10))
    flow.assert_copied(topic)

    restart_with_only(fragile, flow.remote(topic), size)
    flow.mirror.wait_for_log("warning", f"{topic}-0", "target has lost its offsets 10-19")
    flow.assert_copied(topic)
