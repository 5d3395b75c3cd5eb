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


def read_two_partitions(flow, settings):
    """Returns a copied topic, and a group with checkpoints at the offsets 4 and 2 of its partitions."""
    topic, group = flow.topic(partitions=2), flow.group()
    flow.start(settings)
    for partition, offset in enumerate((4, 2)):
        flow.source.append(topic, numbered(6), partition)
        flow.source.commit(group, topic, offset, partition)
    flow.wait_for_stored_progress(topic)
    flow.wait_for_checkpoint(group)
    return topic, group


def recreate_with_one_partition(flow, topic):
    flow.source.delete_topic(topic)
    flow.topic()
    flow.source.append(topic, numbered(2, first=10))
    flow.wait_for_end(topic, 8)


def test_groups_go_on_in_the_partitions_that_a_recreated_topic_lacks(flow, policy):
    topic, group = read_two_partitions(flow, policy)
    recreate_with_one_partition(flow, topic)
    flow.command("restore", "--topics", topic, "--quiet-for", "0.5", "--yes")
    unread = [flow.source.read(topic, p, offset=flow.source.committed(group, topic, p)) for p in (0, 1)]
    assert [record.key for record in unread[0].values()] == [b"k4", b"k5", b"k10", b"k11"]
    assert [record.key for record in unread[1].values()] == [b"k2", b"k3", b"k4", b"k5"]


@pytest.mark.parametrize("mistake", ["deleted", "recreated"])
def test_a_planned_failover_moves_the_groups_whose_offsets_went_with_the_topic(flow, policy, mistake):
    topic, group = read_two_partitions(flow, policy)
    flow.copying(suffix="other")
    if mistake == "recreated":
        recreate_with_one_partition(flow, topic)
    else:
        flow.source.delete_topic(topic)
        assert "twinlog restore" in flow.refusal("failover", "--topics", topic, "--yes")
    flow.fail_over()
    assert [flow.target.committed(group, flow.remote(topic), partition) for partition in (0, 1)] == [4, 2]


@pytest.mark.parametrize("mistake", ["deleted", "emptied"])
def test_a_group_that_is_left_out_can_be_moved_later(flow, policy, mistake):
    records, group = numbered(10), flow.group()
    topic = flow.copying(policy, records=records)
    flow.source.commit(group, topic, 4)
    flow.wait_for_checkpoint(group)
    if mistake == "emptied":
        flow.source.delete_records(topic, 10)
    else:
        flow.source.delete_topic(topic)
    others = flow.group("other")
    result = flow.command("restore", "--topics", topic, "--groups", others, "--quiet-for", "0.5", "--yes")
    assert f"not moved: {group}" in result["summary"]
    assert [risk["name"] for risk in flow.risks("group not moved")] == [group]

    flow.fail_back("--groups", group)
    unread = flow.source.read(topic, offset=flow.source.committed(group, topic))
    assert list(unread.values()) == records[4:]
