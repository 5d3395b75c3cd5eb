"""A group resumes on the target at exactly its first unread record."""

from contextlib import closing

import pytest

from harness.batches import Batch, numbered
from harness.internal_topics import checkpoints
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.site import record_of
from harness.waiting import PATIENCE_S


@pytest.fixture
def flow(flow):
    flow.settings["sync.group.offsets.enabled"] = True
    return flow


def assert_every_position_is_exact(flow, topic, positions, first_target_offset=0):
    """A group at each source position must have read as many records on the target as on the source."""
    offsets = list(flow.source.read(topic))
    for position in positions:
        flow.source.commit(flow.group(f"at-{position}"), topic, position)
    for position in positions:
        already_read = sum(offset < position for offset in offsets)
        flow.wait_for_position(flow.group(f"at-{position}"), topic, first_target_offset + already_read)


def copied_topic(flow, count):
    topic = flow.topic()
    flow.source.append(topic, numbered(count))
    flow.start()
    flow.assert_copied(topic)
    return topic


def test_lagging_groups_read_no_record_again(flow):
    topic, records = flow.topic(), numbered(200_000)
    flow.source.produce(topic, records, settings={"compression.type": "lz4"})
    flow.start()
    flow.wait_for_end(topic, len(records))
    positions = (1_000, 100_000, 199_990)
    for position in positions:
        flow.source.commit(flow.group(position), topic, position)
    for position in positions:
        flow.wait_for_position(flow.group(position), topic, position)
        with closing(flow.target.consumer(flow.group(position))) as consumer:
            consumer.subscribe([flow.remote(topic)])
            assert record_of(consumer.poll(PATIENCE_S)) == records[position]


def test_positions_across_compaction_gaps(flow):
    topic, records = flow.topic(config=EAGERLY_COMPACTED), numbered(12)
    flow.source.append(topic, Batch.of(records[:8], "lz4"))
    flow.source.append(topic, records[8:])
    flow.source.append(topic, [records[n] for n in (0, 3, 4, 7, 8, 9, 10, 11)])
    compact(flow.source, topic)
    flow.start()
    assert_every_position_is_exact(flow, topic, range(22))


def test_positions_across_markers_and_aborted_records(flow, name):
    topic, producer = flow.topic(), Transactions(flow.source, name)
    for end in (producer.commit, producer.abort, producer.commit, producer.abort):
        producer.begin(topic, numbered(3))
        end()
    flow.start()
    assert_every_position_is_exact(flow, topic, range(17))


def test_positions_when_source_and_target_begin_at_other_offsets(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(30))
    flow.source.delete_records(topic, before=20)
    flow.target.append(flow.target.create_topic(flow.remote(topic)), numbered(7, first=500))
    flow.start()
    assert_every_position_is_exact(flow, topic, [20, 21, 29, 30], first_target_offset=7)


def test_positions_around_another_writer_on_the_target(flow):
    topic = copied_topic(flow, 10)
    flow.target.append(flow.remote(topic), numbered(5, first=500))
    flow.source.append(topic, numbered(10, first=10))
    for position, expected in {9: 9, 11: 16, 20: 25}.items():
        flow.source.commit(flow.group(position), topic, position)
        flow.wait_for_position(flow.group(position), topic, expected)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_quiet_topic_is_translated_after_a_restart(flow, name, end):
    topic, producer = flow.topic(), Transactions(flow.source, name)
    for _ in range(3):
        producer.begin(topic, numbered(4)).commit()
    mirror = flow.start()
    flow.assert_copied(topic)
    getattr(mirror, end)()
    mirror.start()
    assert_every_position_is_exact(flow, topic, [0, 2, 5, 7, 13, 15])


def test_a_rewind_on_the_source_reaches_the_target(flow):
    topic, group = copied_topic(flow, 100), flow.group()
    for position in (80, 30, 90):
        flow.source.commit(group, topic, position)
        flow.wait_for_position(group, topic, position)
    assert flow.mirror.stop() == 0
    flow.source.commit(group, topic, 10)
    flow.mirror.start()
    flow.wait_for_position(group, topic, 10)


def test_progress_made_on_the_target_is_never_undone(flow):
    topic, group = copied_topic(flow, 100), flow.group()
    flow.source.commit(group, topic, 40)
    flow.wait_for_position(group, topic, 40)
    flow.target.commit(group, flow.remote(topic), 70)
    for position in (50, 10):
        flow.source.commit(group, topic, position)
        flow.wait_for_group_sync(topic)
        assert flow.target.committed(group, flow.remote(topic)) == 70
    flow.source.commit(group, topic, 90)
    flow.wait_for_position(group, topic, 90)


def test_a_position_never_passes_an_uncopied_record(flow):
    topic, group = flow.topic(), flow.group()
    remote = flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    for records in (numbered(10), numbered(1, size=20_000), numbered(10)):
        flow.source.append(topic, records)
    flow.source.commit(group, topic, 18)
    flow.start({"sync.topic.configs.enabled": False})
    flow.wait_for_stall(topic, "MESSAGE_TOO_LARGE")
    flow.wait_for_group_sync(topic)
    assert flow.target.committed(group, remote) == 10
    assert max(checkpoint.downstream for checkpoint in checkpoints(flow, group, topic)) == 10

    flow.target.alter_config(remote, {"max.message.bytes": 50_000})
    flow.wait_for_position(group, topic, 18)


def test_a_position_beyond_the_source_log_stops_at_the_target_end(flow):
    topic = copied_topic(flow, 10)
    flow.source.commit(flow.group(), topic, 5000)
    flow.wait_for_position(flow.group(), topic, 10)


def test_a_group_with_members_on_the_target_is_left_alone_until_they_leave(flow):
    topic, group = copied_topic(flow, 10), flow.group()
    with closing(flow.target.consumer(group)) as consumer:
        consumer.subscribe([flow.remote(topic)])
        assert consumer.poll(PATIENCE_S).offset() == 0
        flow.source.commit(group, topic, 8)
        flow.wait_for_group_sync(topic)
        assert flow.target.committed(group, flow.remote(topic)) is None
    flow.wait_for_position(group, topic, 8)


def test_groups_that_the_filter_leaves_out_are_not_synced(flow):
    flow.settings["groups.exclude"] = ".*-private"
    topic = copied_topic(flow, 10)
    left_out = [flow.group("private"), f"other-{flow.name}"]
    for group in left_out:
        flow.source.commit(group, topic, 5)
    flow.wait_for_group_sync(topic)
    for group in left_out:
        assert flow.target.committed(group, flow.remote(topic)) is None
        assert checkpoints(flow, group, topic) == []
