"""A source whose older segments are in tiered storage, which answers a late read with no records."""

import pytest

from harness.batches import numbered
from harness.brokers import TieredKafka
from harness.mirror import IDENTITY


def fill(site, topic, first, partition=0):
    """Three segments' worth, of which the first two leave the broker's disk."""
    records = numbered(30, first, size=100_000)
    for start in range(0, len(records), 5):
        site.append(topic, records[start : start + 5], partition)
    return records


# 3.7 gives a remote read the fetch's own wait. Later releases have a limit of their own.
@pytest.mark.parametrize("version", ["3.7.2", "4.3.1"])
def test_remote_segments_are_copied_verified_and_rescued(version, engine, stack, flow_between, tmp_path):
    source = stack.enter_context(TieredKafka(tmp_path / "kafka", version))
    settings = {"A.consumer.fetch.max.wait.ms": 1, "A.session.timeout.ms": 6000, "B.session.timeout.ms": 6000}
    flow = flow_between(source, engine, IDENTITY | settings | {"sync.topic.configs.enabled": False})
    topic = flow.topic(partitions=3, config=TieredKafka.TOPIC_SETTINGS)
    engine.create_topic(topic, partitions=3)
    written = [fill(source, topic, 0, partition) for partition in range(3)]
    for partition in range(3):
        source.wait_until_remote(topic, 15, partition)

    flow.start()
    for partition in range(3):
        flow.assert_copied(topic, written[partition], partition)
    assert flow.mirror.stop() == 0
    assert [link["identical"] for link in flow.command("verify")["links"]] == [30] * 3

    stranded = fill(source, topic, 30)
    source.wait_until_remote(topic, 45)
    flow.command("failover", "--from", flow.a, "--to", flow.b, "--yes", "--force")
    flow.command("failback", "--from", flow.b, "--to", flow.a, "--yes", "--quiet-for", "0.5")
    assert [record._replace(headers=()) for record in engine.records(f"rescued.{topic}")] == stranded
