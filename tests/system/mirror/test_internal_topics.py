"""MirrorMaker 2's internal topics: their names, places and bytes."""

import struct

from confluent_kafka import murmur2

from harness.batches import now_ms, numbered
from harness.internal_topics import offset_syncs, position_key, stored_records
from harness.waiting import wait_for_value


def sized(text):
    return struct.pack(">h", len(text)) + text.encode()


def shifted_copy(flow, settings=None):
    """Copies source offsets 20 to 29 of partition 2 to target offsets 0 to 9."""
    topic = flow.topic(partitions=3)
    flow.source.append(topic, numbered(30), partition=2)
    flow.source.delete_records(topic, before=20, partition=2)
    flow.start(settings)
    flow.assert_copied(topic, partition=2)
    return topic


def assert_compacted(site, topic, partitions):
    assert len(site.partitions(topic)) == partitions
    assert site.config(topic)["cleanup.policy"] == "compact"


def test_heartbeats(flow):
    started = now_ms()
    flow.start({"A->B.emit.heartbeats.enabled": True})

    def beats():
        return [
            r for r in stored_records(flow.target, "heartbeats") if r.key == sized(flow.a) + sized(flow.b)
        ]

    flow.wait_until(lambda: len(beats()) >= 2, "two heartbeats")
    for beat in beats():
        version, time_ms = struct.unpack(">hq", beat.value)
        assert (version, beat.headers) == (0, ())
        assert started <= time_ms <= beat.timestamp <= now_ms()
    assert_compacted(flow.target, "heartbeats", 1)


def test_checkpoints_are_written_once_for_each_position(flow):
    topic, group = shifted_copy(flow), flow.group()
    checkpoints = f"{flow.a}.checkpoints.internal"

    def written():
        return [
            (record.key, record.value, record.headers) for record in stored_records(flow.target, checkpoints)
        ]

    def checkpoint(group, upstream, downstream, metadata):
        key = sized(group) + sized(flow.remote(topic)) + struct.pack(">i", 2)
        return key, struct.pack(">hqq", 0, upstream, downstream) + sized(metadata), ()

    flow.source.commit(group, topic, 27, partition=2, metadata="note")
    wait_for_value(written, [checkpoint(group, 27, 7, "note")])
    flow.source.commit(flow.group("later"), topic, 30, partition=2)
    wait_for_value(written, [checkpoint(group, 27, 7, "note"), checkpoint(flow.group("later"), 30, 10, "")])
    assert_compacted(flow.target, checkpoints, 1)
    assert flow.target.committed(group, flow.remote(topic), 2) is None  # Syncing is off by default.


def test_offset_syncs(flow):
    topic, syncs = shifted_copy(flow), f"mm2-offset-syncs.{flow.b}.internal"
    assert flow.mirror.stop() == 0
    pairs = offset_syncs(flow.source, syncs, topic, 2)
    assert pairs[-1] == (29, 9)
    assert {upstream - downstream for upstream, downstream in pairs} == {20}
    assert_compacted(flow.source, syncs, 1)


def test_positions_are_where_kafka_connect_looks_for_them(flow):
    topic = shifted_copy(flow, {"offset.storage.partitions": None})
    assert flow.mirror.stop() == 0
    positions, key = f"mm2-offsets.{flow.a}.internal", position_key(flow, topic, 2)
    records = stored_records(flow.target, positions, murmur2(key, 25))
    assert [record.value for record in records if record.key == key][-1] == b'{"offset":29}'
    assert_compacted(flow.target, positions, 25)


def test_progress_lives_in_the_state_topic_on_the_target(flow):
    topic = shifted_copy(flow)
    assert flow.mirror.stop() == 0
    assert_compacted(flow.target, f"mm2-twinlog.{flow.a}.internal", 1)
    flow.target.delete_topic(f"mm2-offsets.{flow.a}.internal")
    flow.source.delete_topic(f"mm2-offset-syncs.{flow.b}.internal")
    flow.source.append(topic, numbered(5, first=30), partition=2)
    flow.mirror.start()
    flow.assert_copied(topic, partition=2)


def test_the_separator_renames_topics_checkpoints_and_syncs_only(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(3))
    flow.source.commit(flow.group(), topic, 2)
    flow.start({"replication.policy.separator": "_"})

    def own(site):
        return {name for name in site.topics() if flow.name in name}

    renamed = {f"{flow.a}_{topic}", f"{flow.a}_checkpoints_internal"}
    unchanged = {f"mm2-offsets.{flow.a}.internal", f"mm2-twinlog.{flow.a}.internal"}
    wait_for_value(lambda: own(flow.target), renamed | unchanged)
    wait_for_value(lambda: own(flow.source), {topic, f"mm2-offset-syncs_{flow.b}_internal"})
