"""What a produced batch is answered, by the engine and by Apache Kafka."""

import zlib
from dataclasses import replace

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
from harness.wire import PRODUCE, encode

REQUEST = "str i16 i32 [str [i32 bytes]]"
THREE = numbered(3)


def patched(codec):
    """A compacted batch whose header alone was made to look whole."""
    return Batch.of(THREE, codec, deltas=[0, 2, 5], last_offset_delta=2)


def joined(codec):
    one = Batch.of(THREE, codec)
    return replace(one, payload=one.payload * 2, count=6, last_offset_delta=5)


def with_wrong_crc():
    data = bytes(Batch.of(THREE))
    return data[:43] + b"\0" + data[44:]


def stamped(epoch, sequence, count=1):
    return Batch.of(numbered(count), producer_id=77, producer_epoch=epoch, base_sequence=sequence)


ANSWERS = {
    "two batches": (bytes(Batch.of(THREE)) * 2, 87),
    "no batch": (b"", 87),
    "cut short": (bytes(Batch.of(THREE))[:-1], 87),
    "magic 1": (Batch.of(THREE, magic=1), 87),
    "base offset": (Batch.of(THREE, base_offset=5), 87),
    "wrong CRC": (with_wrong_crc(), 2),
    "gaps": (Batch.of(THREE, deltas=[0, 2, 5]), 87),
    "patched gzip": (patched("gzip"), -1),
    "patched lz4": (patched("lz4"), -1),
    "patched plain": (patched("none"), 0),
    "joined gzip": (joined("gzip"), -1),
    "joined zstd": (joined("zstd"), -1),
    "joined lz4": (joined("lz4"), 87),
    "joined plain": (joined("none"), 0),
    "empty": (Batch(), 87),
    "too few records": (Batch.of(THREE, count=4, last_offset_delta=3), 87),
    "control": (Batch.of(THREE, flags=CONTROL), 87),
    "transactional": (replace(stamped(0, 0), attributes=TRANSACTIONAL), 53),
    "no sequence": (stamped(0, -1), 87),
    "delete horizon": (Batch.of(THREE, flags=DELETE_HORIZON), 0),
    "not gzip": (replace(Batch.of(THREE, "gzip"), payload=b"x" * 40), -1),
    "two hours ahead": (Batch.of([Record(timestamp=now_ms() + 7_200_000)]), 32),
    "too large": (Batch.of(numbered(1, size=1 << 20)), 10),
}


def test_answers_to_odd_batches(site, wire, name):
    site.create_topic(name)
    answers = {case: wire.produce(name, 0, batch)[0] for case, (batch, _) in ANSWERS.items()}
    assert answers == {case: error for case, (_, error) in ANSWERS.items()}


def test_answers_to_odd_requests(site, wire, name):
    site.create_topic(name)

    def answers(version, acks, topic, *batches):
        request = (None, acks, 5000, [(topic, [(0, bytes(batch)) for batch in batches])])
        [(_, partitions)], _ = wire.call(
            PRODUCE, version, REQUEST, request, "[str [i32 i16 i64 i64 i64]] i32"
        )
        return [partition[1] for partition in partitions]

    assert answers(6, 1, name, Batch.of(THREE, "zstd")) == [76]
    assert answers(7, 2, name, Batch.of(THREE)) == [21]
    assert answers(7, 1, name + "-absent", Batch.of(THREE)) == [3]
    assert answers(7, 1, name, Batch.of(numbered(1)), Batch.of(THREE)) == [0]
    assert site.records(name) == THREE


def test_without_acks_nothing_is_answered_and_a_refusal_hangs_up(site, wire, name):
    site.create_topic(name)
    wire.send(PRODUCE, 7, encode(REQUEST, None, 0, 5000, [(name, [(0, bytes(Batch.of(THREE)))])]))
    assert wire.produce(name, 0, Batch.of(THREE)) == (0, 3)
    sent = wire.send(PRODUCE, 7, encode(REQUEST, None, 0, 5000, [(name, [(0, with_wrong_crc())])]))
    with pytest.raises(ConnectionError):
        wire.receive(sent)


def test_a_refused_record_is_named(site, wire, name):
    site.create_topic(name, config={"cleanup.policy": "compact"})
    request = (None, 1, 5000, [(name, [(0, bytes(Batch.of([Record(b"k"), Record(None)])))])])
    layout = "[str [i32 i16 i64 i64 i64 [i32 str] str]] i32"
    [(_, [answer])], _ = wire.call(PRODUCE, 8, REQUEST, request, layout)
    assert (answer[1], [index for index, _ in answer[5]]) == (87, [1])


def test_payloads_are_stored_byte_for_byte(site, name):
    site.create_topic(name)
    sent = [Batch.of(numbered(200, size=500), codec) for codec in CODECS]
    for batch in sent:
        site.append(name, replace(batch, max_timestamp=1))
    assert site.batches(name) == [
        replace(batch, base_offset=200 * place, leader_epoch=0) for place, batch in enumerate(sent)
    ]


def test_a_topics_codec_and_size_limit_hold_after_recompression(site, wire, name):
    site.create_topic(name, config={"compression.type": "snappy", "max.message.bytes": 3000})
    site.append(name, Batch.of(THREE, "gzip"))
    assert ([batch.codec for batch in site.batches(name)], site.records(name)) == (["snappy"], THREE)
    assert wire.produce(name, 0, Batch.of(numbered(1, size=500_000), "zstd"))[0] == 10


def test_timestamp_types(site, wire, name):
    appending = site.create_topic(name + "-append", config={"message.timestamp.type": "LogAppendTime"})
    old = [Record(b"k", b"v", (), 1000), Record(b"k", b"v", (), 2000)]
    marked = Batch.of(old, flags=LOG_APPEND_TIME)
    assert wire.produce(appending, 0, marked)[0] == 32
    before = now_ms()
    site.append(appending, old)
    assert [before <= record.timestamp <= now_ms() for record in site.records(appending)] == [True, True]

    site.append(site.create_topic(name, config={"retention.ms": -1}), marked)
    assert site.records(name) == old


def test_sequences(site, wire, name):
    site.create_topic(name)
    last = 2**31 - 1
    steps = [
        (stamped(3, last - 1, 3), (0, 0)),  # Any start passes, and sequences wrap.
        (stamped(3, 2), (45, -1)),
        *((stamped(3, sequence), (0, 2 + sequence)) for sequence in range(1, 6)),
        (stamped(3, 1), (0, 3)),
        (stamped(3, last - 1, 3), (45, -1)),  # The sixth-last.
        (stamped(3, 4, 2), (45, -1)),
        (stamped(2, 6), (47, -1)),
        (stamped(4, 6), (45, -1)),
        (stamped(4, 0), (0, 8)),
    ]
    assert [wire.produce(name, 0, batch) for batch, _ in steps] == [answer for _, answer in steps]


def test_the_engine_renumbers_plain_records(engine):
    engine.append(engine.create_topic("t"), patched("none"))
    assert engine.read("t") == dict(enumerate(THREE))


def test_the_engine_limits_what_a_batch_unpacks_to(engine):
    engine.create_topic("t")
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(bytes(1 << 20)) for _ in range(129)) + packer.flush()
    request = (None, 1, 5000, [("t", [(0, bytes(replace(Batch.of(THREE, "gzip"), payload=bomb)))])])
    with engine.connect() as wire:
        [(_, [answer])], _ = wire.call(
            PRODUCE, 8, REQUEST, request, "[str [i32 i16 i64 i64 i64 [i32 str] str]] i32"
        )
    assert answer[1] == -1
    assert "limit of 134217728 bytes" in answer[6]
    assert engine.append("t", Batch.of(numbered(1, size=20 << 20), "zstd")) == 0


def test_the_engine_limits_a_records_headers(engine):
    engine.create_topic("t")
    with engine.connect() as wire:
        assert wire.produce("t", 0, Batch.of([Record(headers=(("", None),) * 1_000_001)], "zstd"))[0] == 87
