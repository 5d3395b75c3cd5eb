"""`twinlog restore` brings back a topic that the source has lost by mistake."""

import pytest

from harness.batches import numbered
from harness.internal_topics import checkpoints


@pytest.mark.parametrize("mistake", ["deleted", "recreated", "emptied"])
def test_it_brings_back_the_records_in_order_and_the_groups_go_on(flow, policy, mistake):
    records, group = numbered(10), flow.group()
    topic, other = (
        flow.copying(policy | {"sync.group.offsets.enabled": True}, records=records),
        flow.copying(suffix="other"),
    )
    assert "nothing to restore" in flow.refusal("restore", "--topics", topic, "--yes")
    flow.source.commit(group, topic, 4)
    flow.wait_for_position(group, topic, 4)
    if mistake == "emptied":
        flow.source.delete_records(topic, 10)
    else:
        flow.source.delete_topic(topic)
    if mistake == "recreated":
        flow.topic()
    if mistake != "deleted":
        flow.source.append(topic, since := numbered(3, first=10))
        records += since
        flow.wait_for_end(topic, 13)

    flow.command("restore", "--topics", topic, "--quiet-for", "0.5", "--yes")
    assert flow.source.records(topic) == records
    assert list(flow.source.read(topic, offset=flow.source.committed(group, topic)).values()) == records[4:]
    for each in (topic, other):
        flow.source.append(each, numbered(1, first=20))
        flow.assert_copied(each)
    flow.assert_verifies()


@pytest.mark.parametrize("reads_on", [False, True])
def test_a_group_returns_to_its_last_checkpoint_in_a_topic_that_was_recreated(flow, reads_on):
    records, group = numbered(6), flow.group()
    topic = flow.copying(records=records)
    flow.source.commit(group, topic, 4)
    flow.wait_for_checkpoint(group)
    flow.source.delete_topic(topic)
    flow.topic()
    flow.source.append(topic, since := numbered(2, first=10))
    flow.wait_for_end(topic, 8)
    if reads_on:
        flow.source.commit(group, topic, 1)
        flow.wait_until(lambda: checkpoints(flow, group, topic)[-1].downstream == 7, "its next checkpoint")

    flow.command("restore", "--topics", topic, "--quiet-for", "0.5", "--yes")
    unread = flow.source.read(topic, offset=flow.source.committed(group, topic))
    assert list(unread.values()) == records[4:] + since
