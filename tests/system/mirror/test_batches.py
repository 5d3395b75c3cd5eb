"""How the mirror forwards each kind of batch, and what it does when Apache Kafka refuses one."""

import random

import pytest

from harness.batches import (
    CODECS,
    CONTROL,
    DELETE_HORIZON,
    LOG_APPEND_TIME,
    TRANSACTIONAL,
    Batch,
    Record,
    now_ms,
    numbered,
)
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.process import kafka_tool
from harness.waiting import wait_until

OWN_TARGET_SETTINGS = {"config.properties.exclude": ".*"}


def payloads(site, topic):
    return [(batch.codec, batch.payload) for batch in site.batches(topic)]


def copy_into(flow, topic, target_config, settings=None):
    """Starts the flow with a remote topic that has settings of its own."""
    remote = flow.target.create_topic(flow.remote(topic), config=target_config)
    flow.start(OWN_TARGET_SETTINGS | (settings or {}))
    return remote


def write_with_librdkafka(site, topic, codec):
    settings = {"compression.type": codec, "enable.idempotence": True, "batch.num.messages": 100}
    site.produce(topic, numbered(300, size=200), settings=settings | {"linger.ms": 1000})


def write_with_java(site, topic, codec):
    lines = "".join(f"{number:.<200}\n" for number in range(300))
    where = ["--bootstrap-server", site.bootstrap, "--topic", topic]
    kafka_tool("console-producer", *where, "--compression-codec", codec, input=lines)


@pytest.mark.parametrize("write", [write_with_librdkafka, write_with_java])
def test_payloads_arrive_byte_for_byte_in_every_codec(flow, write):
    topic = flow.topic()
    for codec in CODECS:
        write(flow.source, topic, codec)
    assert {codec for codec, _ in payloads(flow.source, topic)} == set(CODECS)
    flow.start()
    flow.assert_copied(topic)
    assert payloads(flow.target, flow.remote(topic)) == payloads(flow.source, topic)
    assert flow.target.config(flow.remote(topic))["compression.type"] == "producer"


@pytest.mark.parametrize("write", [write_with_librdkafka, write_with_java])
def test_both_forms_of_snappy_are_decoded(flow, write):
    topic = flow.topic()
    write(flow.source, topic, "snappy")
    flow.source.delete_records(topic, before=1)
    flow.start()
    flow.assert_copied(topic)


def test_batches_get_a_producer_id_and_sequence_of_their_own(flow):
    topic = flow.topic()
    for producer_id in (7_000_001, 7_000_002):
        stamp = {"producer_id": producer_id, "producer_epoch": 3, "base_sequence": 0}
        flow.source.append(topic, Batch.of(numbered(4, size=2000), **stamp))
    flow.start()
    flow.assert_copied(topic)
    first, second = flow.target.batches(flow.remote(topic))
    assert first.producer_id == second.producer_id not in (-1, 7_000_001, 7_000_002)
    assert second.base_sequence == first.base_sequence + 4


def test_many_tiny_batches_keep_consecutive_offsets(flow):
    topic, records = flow.topic(), numbered(100 * len(CODECS))
    with flow.source.connect() as connection:
        for number, record in enumerate(records):
            assert connection.produce(topic, 0, Batch.of([record], CODECS[number // 100]))[0] == 0
    flow.start()
    flow.assert_copied(topic, records)
    copied = flow.target.batches(flow.remote(topic))
    assert [offset for batch in copied for offset in batch.records()] == list(range(len(records)))


def test_batches_with_gaps_are_renumbered(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED)
    for number, codec in enumerate(CODECS):
        records = numbered(10, first=10 * number)
        flow.source.append(topic, Batch.of(records, codec))
        flow.source.append(topic, [records[0], records[4], records[9]])
    compact(flow.source, topic)
    gapped = [batch for batch in flow.source.batches(topic) if batch.count <= batch.last_offset_delta]
    assert [batch.codec for batch in gapped] == list(CODECS)

    remote = copy_into(flow, topic, {})
    flow.assert_copied(topic)
    assert list(flow.target.read(remote)) == list(range(51))
    assert {batch.codec for batch in flow.target.batches(remote)} == set(CODECS)


def test_an_empty_batch_is_passed_over(flow):
    topic, records = flow.topic(config=EAGERLY_COMPACTED), numbered(3)
    # The cleaner keeps the header of a live producer's last batch.
    flow.source.append(topic, Batch.of(records, producer_id=7_000_003, producer_epoch=0, base_sequence=0))
    flow.source.append(topic, records)
    compact(flow.source, topic)
    assert flow.source.batches(topic)[0].count == 0
    flow.start()
    flow.assert_copied(topic)


def test_markers_are_dropped_and_the_transactional_bit_is_cleared(flow, name):
    topic, records = flow.topic(), numbered(10, size=200)
    producer = Transactions(flow.source, name, {"compression.type": "zstd", "linger.ms": 1000})
    producer.begin(topic, records[:5]).commit()
    producer.begin(topic, records[5:]).commit()
    flow.start()
    flow.assert_copied(topic, records)
    data = [batch for batch in flow.source.batches(topic) if not batch.attributes & CONTROL]
    copied = flow.target.batches(flow.remote(topic))
    assert [batch.payload for batch in copied] == [batch.payload for batch in data]
    assert {batch.attributes & TRANSACTIONAL for batch in data} == {TRANSACTIONAL}
    assert {batch.attributes & (TRANSACTIONAL | CONTROL) for batch in copied} == {0}


def test_the_delete_horizon_is_cleared_and_record_times_stay_right(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED)
    records = [Record(b"kept", b"v", (), now_ms() - 50), Record(b"gone", None, (), now_ms())]
    flow.source.append(topic, Batch.of(records, "lz4"))
    compact(flow.source, topic)
    wait_until(lambda: flow.source.batches(topic)[0].attributes & DELETE_HORIZON, "the delete horizon")

    remote = copy_into(flow, topic, {})
    flow.assert_copied(topic)
    assert flow.target.records(remote)[:2] == records
    assert not flow.target.batches(remote)[0].attributes & DELETE_HORIZON


def test_append_time_batches_enter_an_append_time_topic(flow):
    append_time = {"message.timestamp.type": "LogAppendTime"}
    topic = flow.topic(config=append_time)
    flow.source.append(topic, Batch.of(numbered(5), "gzip"))
    assert flow.source.batches(topic)[0].attributes & LOG_APPEND_TIME
    remote = copy_into(flow, topic, append_time)
    flow.wait_for_end(topic, 5)
    assert payloads(flow.target, remote) == payloads(flow.source, topic)


def test_a_target_topic_with_another_codec_recompresses(flow):
    topic = flow.topic()
    flow.source.append(topic, Batch.of(numbered(50), "lz4"))
    remote = copy_into(flow, topic, {"compression.type": "gzip"})
    flow.assert_copied(topic)
    assert [batch.codec for batch in flow.target.batches(remote)] == ["gzip"]


def test_the_producers_codec_replaces_the_sources(flow):
    topic = flow.topic()
    for codec in CODECS:
        flow.source.append(topic, Batch.of(numbered(50), codec))
    flow.start({"B.producer.compression.type": "zstd"})
    flow.assert_copied(topic)
    assert {batch.codec for batch in flow.target.batches(flow.remote(topic))} == {"zstd"}


@pytest.mark.parametrize(
    ("codec", "size", "limits"),
    [
        ("none", 1000, {"max.message.bytes": 5000}),
        ("zstd", 1000, {"max.message.bytes": 5000, "compression.type": "uncompressed"}),
        ("none", 60_000, {"max.message.bytes": 8_000_000, "segment.bytes": 1 << 20}),
    ],
    ids=["as it is", "after recompression", "for a segment"],
)
def test_a_batch_that_is_too_large_is_split(flow, codec, size, limits):
    topic = flow.topic(config={"max.message.bytes": 8_000_000})
    for first in (0, 40):
        flow.source.append(topic, Batch.of(numbered(40, first, size), codec))
    copy_into(flow, topic, limits)
    flow.assert_copied(topic)


def keyless(record):
    return record._replace(key=None)


def two_hours_ahead(record):
    return record._replace(timestamp=now_ms() + 7_200_000)


REFUSALS = pytest.mark.parametrize(
    ("spoil", "target_config", "error", "cure"),
    [
        (keyless, {"cleanup.policy": "compact"}, "INVALID_RECORD", {"cleanup.policy": "delete"}),
        (
            two_hours_ahead,
            {"message.timestamp.after.max.ms": 3_600_000},
            "INVALID_TIMESTAMP",
            {"message.timestamp.after.max.ms": 86_400_000},
        ),
    ],
    ids=["no key", "timestamp ahead"],
)


def write_with_one_spoilt(flow, spoil, position):
    """Many batches follow the spoilt record, so a pipeline that ran ahead would leave a hole."""
    topic = flow.topic(config={"message.timestamp.after.max.ms": 86_400_000})
    records = numbered(100)
    records[position] = spoil(records[position])
    for first in range(0, 100, 5):
        flow.source.append(topic, Batch.of(records[first : first + 5], "lz4"))
    return topic, records


@REFUSALS
@pytest.mark.parametrize("position", [0, 12])
def test_nothing_passes_a_refused_record(flow, spoil, target_config, error, cure, position):
    topic, records = write_with_one_spoilt(flow, spoil, position)
    remote = copy_into(flow, topic, target_config)
    flow.wait_for_stall(topic, error)
    assert flow.target.records(remote) == records[:position]
    flow.target.alter_config(remote, cure)
    flow.assert_copied(topic, records)


@REFUSALS
def test_errors_tolerance_all_skips_only_the_refused_record(flow, spoil, target_config, error, cure):
    topic, records = write_with_one_spoilt(flow, spoil, 12)
    copy_into(flow, topic, target_config, {"errors.tolerance": "all"})
    flow.assert_copied(topic, records[:12] + records[13:])
    flow.mirror.wait_for_log("warning", f"{topic}-0", error)


def test_a_batch_that_begins_before_the_wanted_offset_is_trimmed(flow):
    topics = {codec: flow.topic(codec) for codec in CODECS}
    records = numbered(10)
    for codec, topic in topics.items():
        flow.source.append(topic, Batch.of(records, codec))
        flow.source.delete_records(topic, before=4)
    flow.start()
    for topic in topics.values():
        flow.assert_copied(topic, records[4:])


def test_a_batch_cut_short_by_the_fetch_limit_is_fetched_again(flow):
    topic, noise = flow.topic(), random.Random(1)
    for _ in range(40):
        flow.source.append(topic, [Record(b"k", noise.randbytes(300_001))])
    flow.start()
    flow.wait_for_end(topic, 40)
    assert payloads(flow.target, flow.remote(topic)) == payloads(flow.source, topic)
