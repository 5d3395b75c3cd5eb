"""A site that comes back without its last records, as after a loss of power or an unclean election."""

import pytest

from harness.batches import numbered
from harness.brokers import Kafka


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
