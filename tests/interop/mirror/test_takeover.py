"""MirrorMaker 2 and Twinlog take turns on one file."""

from harness.batches import numbered
from harness.internal_topics import offset_syncs
from harness.mirror import Mirror, MirrorMaker2

JVM_PATIENCE_S = 240


def test_each_record_arrives_once_and_no_position_skips(flow):
    topic, written = flow.topic(partitions=2), []
    flow.settings |= {"sync.group.offsets.enabled": True, "offset.storage.partitions": 3}
    flow.settings["B.offset.flush.interval.ms"] = 1000
    # Offsets differ between the sites, so that a translation cannot be right by accident.
    for partition in range(2):
        flow.source.append(topic, numbered(1000), partition)
        flow.source.delete_records(topic, 1000, partition)

    def write_and_copy():
        records = numbered(50, first=len(written))
        written.extend(records)
        for partition in range(2):
            flow.source.append(topic, records, partition)
        for partition in range(2):
            flow.wait_for_end(topic, len(written), partition, JVM_PATIENCE_S)
            flow.assert_copied(topic, written, partition)

    def syncs():
        return offset_syncs(flow.source, f"mm2-offset-syncs.{flow.b}.internal", topic)

    def assert_position(source_offset, least):
        group = flow.group(source_offset)
        flow.source.commit(group, topic, source_offset)
        flow.wait_until(lambda: flow.target.committed(group, flow.remote(topic)) is not None, group)
        assert least <= flow.target.committed(group, flow.remote(topic)) <= source_offset - 1000

    flow.start(program=MirrorMaker2)
    write_and_copy()
    flow.wait_until(lambda: (1049, 49) in syncs(), "MirrorMaker 2's last offset sync")
    flow.mirror.stop()

    flow.start(program=Mirror)
    write_and_copy()
    assert_position(1025, least=0)  # Copied by MirrorMaker 2, so only as exact as its offset syncs.
    assert_position(1049, least=49)
    assert_position(1075, least=75)
    assert flow.mirror.stop() == 0
    assert syncs()[-1] == (1099, 99)

    peer = flow.start(program=MirrorMaker2)
    write_and_copy()

    # Twinlog waits while MirrorMaker 2 is live, and afterwards knows that its own map has a hole.
    flow.start(program=Mirror).wait_for_log("MirrorMaker 2")
    write_and_copy()
    peer.stop()
    write_and_copy()
    assert_position(1080, least=80)
    assert_position(1125, least=100)
    assert_position(1225, least=225)
