"""What the mirror promises, between two Apache Kafka brokers."""

import signal

import pytest

from harness.batches import CODECS, Batch, Record, now_ms, numbered
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.traffic import Traffic


def test_every_part_of_a_record_is_kept(flow, lane):
    flow.settings["A->B.lane"] = lane
    now = now_ms()
    records = [
        Record(None, None, (), now),
        Record(b"", b"", (), now - 1),
        Record(None, b"", (), now + 1),
        Record(b"tombstone", None, (), now),
        Record(bytes(range(256)), bytes(range(256))[::-1], (), now - 86_400_000),
        Record(b"headers", b"x", (("z", b"1"), ("a", None), ("z", b""), ("", b"2"), ("größe", b"\xff")), now),
    ]
    topic = flow.topic()
    for codec in CODECS:
        flow.source.append(topic, Batch.of(records, codec))
    flow.start()
    flow.assert_copied(topic, records * len(CODECS))


def test_partition_and_order_are_kept(flow):
    topic = flow.topic(partitions=4)
    written = {partition: numbered(300, first=1000 * partition) for partition in (0, 1, 3)}
    for partition, records in written.items():
        flow.source.produce(topic, records, partition, {"batch.num.messages": 7})
    flow.start()
    for partition, records in written.items():
        flow.assert_copied(topic, records, partition)
    assert len(flow.target.partitions(flow.remote(topic))) == 4
    assert flow.target.end_offset(flow.remote(topic), 2) == 0


def test_new_records_topics_and_partitions_are_found_while_running(flow):
    first = flow.topic("first")
    flow.source.append(first, numbered(3))
    flow.start()
    flow.assert_copied(first)

    second = flow.topic("second")
    flow.source.grow_topic(first, 2)
    links = [(first, 0), (first, 1), (second, 0)]
    for topic, partition in links:
        flow.source.append(topic, numbered(3, first=10), partition)
    for topic, partition in links:
        flow.assert_copied(topic, partition=partition)


def test_only_committed_transactions_are_copied(flow, name):
    topic = flow.topic()
    first, aborted, second, plain, late = (numbered(5, first=n) for n in range(0, 50, 10))
    producer = Transactions(flow.source, name)
    producer.begin(topic, first).commit()
    producer.begin(topic, aborted).abort()
    producer.begin(topic, second).commit()
    producer.begin(topic, numbered(5, first=90))
    flow.source.append(topic, plain)
    flow.start()
    flow.assert_copied(topic, first + second)

    producer.abort()
    producer.begin(topic, late).commit()
    flow.assert_copied(topic, first + second + plain + late)


def test_read_uncommitted_copies_aborted_records_but_no_markers(flow, name):
    topic, records = flow.topic(), numbered(5)
    Transactions(flow.source, name).begin(topic, records).abort()
    flow.source.append(topic, records)
    flow.start({"A.consumer.isolation.level": "read_uncommitted"})
    flow.assert_copied(topic, records + records)


def test_a_compacted_log_is_copied_without_its_gaps(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED)
    records = numbered(20)
    flow.source.append(topic, records)
    flow.source.append(topic, records[::3])
    compact(flow.source, topic)
    flow.start()
    flow.assert_copied(topic)
    assert flow.target.end_offset(flow.remote(topic)) == 21


def test_append_time_is_delivered_as_the_record_time(flow):
    topic = flow.topic(config={"message.timestamp.type": "LogAppendTime"})
    flow.source.append(topic, [Record(b"k", b"v", (), 1000 + n) for n in range(3)])
    assert all(record.timestamp > 2000 for record in flow.source.records(topic))
    flow.start()
    flow.assert_copied(topic)


def test_record_size_is_limited_by_the_target_alone(flow):
    topic = flow.topic(config={"max.message.bytes": 8_000_000})
    records = numbered(1) + numbered(1, size=6_000_000) + numbered(1)
    for record in records:
        flow.source.append(topic, [record])
    flow.start()
    flow.assert_copied(topic, records)


def test_a_refused_record_stalls_its_own_link_until_the_cure(flow):
    topic = flow.topic(partitions=2)
    remote = flow.target.create_topic(flow.remote(topic), 2, {"max.message.bytes": 5000})
    before, large, after = numbered(3), numbered(1, first=3, size=20_000), numbered(3, first=4)
    for records in (before, large, after):
        flow.source.append(topic, records)
    flow.start({"sync.topic.configs.enabled": False})
    flow.wait_for_stall(topic, "MESSAGE_TOO_LARGE")

    flow.source.append(topic, numbered(5), partition=1)
    flow.assert_copied(topic, partition=1)
    assert flow.target.records(remote) == before

    flow.target.alter_config(remote, {"max.message.bytes": 50_000})
    flow.assert_copied(topic, before + large + after)
    assert len(flow.mirror.log_lines("warning", "stalled")) == 1


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_a_clean_restart_repeats_nothing(flow, how):
    topic = flow.topic(partitions=2)
    with Traffic(flow.source, topic, partitions=2):
        mirror = flow.start()
        for _ in range(2):
            flow.wait_for_progress(topic)
            assert mirror.stop(how) == 0
            mirror.start()
    for partition in range(2):
        flow.assert_copied(topic, partition=partition)


def test_a_crash_neither_loses_nor_repeats(flow, lane):
    flow.settings["A->B.lane"] = lane
    topic = flow.topic()
    with Traffic(flow.source, topic):
        mirror = flow.start()
        for _ in range(5):
            flow.wait_for_progress(topic)
            flow.wait_for_progress(topic)
            mirror.kill()
            mirror.start()
    flow.assert_copied(topic)


def test_records_deleted_before_they_were_copied_are_reported(flow):
    topic, records = flow.topic(), numbered(30)
    flow.source.append(topic, records[:10])
    mirror = flow.start()
    flow.assert_copied(topic)
    assert mirror.stop() == 0

    flow.source.append(topic, records[10:])
    flow.source.delete_records(topic, before=25)
    mirror.start()
    flow.assert_copied(topic, records[:10] + records[25:])
    mirror.wait_for_log("warning", f"{topic}-0")


def test_a_recreated_source_topic_is_copied_from_its_start(flow):
    topic, old, new = flow.topic(), numbered(5), numbered(20, first=100)
    flow.source.append(topic, old)
    mirror = flow.start()
    flow.assert_copied(topic)
    assert mirror.stop() == 0

    flow.source.delete_topic(topic)
    flow.source.append(flow.topic(), new)
    mirror.start()
    flow.assert_copied(topic, old + new)
