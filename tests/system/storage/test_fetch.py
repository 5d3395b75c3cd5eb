"""Fetches and offset look-ups, on the engine and on Apache Kafka."""

import pytest

from harness.batches import Batch, Record, numbered, parse_batches
from harness.brokers import Engine
from harness.waiting import PATIENCE_S
from harness.wire import FETCH, LIST_OFFSETS, METADATA, decode, encode

REQUEST = "i32 i32 i32 i32 i8 i32 i32 [str [i32 i32 i64 i64 i32]] [str [i32]]"
RESPONSE = "i32 i16 i32 [str [i32 i16 i64 i64 i64 [i64 i64] bytes]]"
LONGER_THAN_ANY_TEST_MS = 10_000 * PATIENCE_S
MB = 1 << 20


def send_fetch(
    wire, topic, offsets, wait_ms=0, min_bytes=1, max_bytes=MB, session=(0, -1), forget=(), epoch=-1
):
    topics = (
        [(topic, [(index, epoch, offset, -1, MB) for index, offset in offsets.items()])] if offsets else []
    )
    forgotten = [(topic, list(forget))] if forget else []
    return wire.send(
        FETCH, 10, encode(REQUEST, -1, wait_ms, min_bytes, max_bytes, 0, *session, topics, forgotten)
    )


def receive_fetch(wire, sent):
    """(error, session id, {partition: its error, or else its batches' base offsets})."""
    _, error, session, topics = decode(RESPONSE, wire.receive(sent))
    answers = {
        answer[0]: answer[1] or [batch.base_offset for batch in parse_batches(answer[-1] or b"")]
        for _, partitions in topics
        for answer in partitions
    }
    return error, session, answers


def fetch(wire, *arguments, **options):
    return receive_fetch(wire, send_fetch(wire, *arguments, **options))


def test_a_long_poll_ends_when_enough_has_arrived(site, wire, name):
    site.create_topic(name, 2)
    assert fetch(wire, name, {0: 0}, wait_ms=20)[2] == {0: []}
    sent = send_fetch(wire, name, {0: 0, 1: 0}, LONGER_THAN_ANY_TEST_MS, min_bytes=1000)
    site.append(name, numbered(1), 1)
    site.append(name, numbered(1, size=1000), 1)
    assert receive_fetch(wire, sent)[2] == {0: [], 1: [0, 1]}


def test_a_long_poll_ends_with_its_topic(site, wire, name):
    site.create_topic(name)
    sent = send_fetch(wire, name, {0: 0}, LONGER_THAN_ANY_TEST_MS)
    site.delete_topic(name)
    assert receive_fetch(wire, sent)[2][0] in (3, 6)


def test_limits_and_errors(site, wire, name):
    site.create_topic(name, 2)
    for partition in (0, 0, 1):
        site.append(name, numbered(5, size=5000), partition)
    assert fetch(wire, name, {0: 3, 1: 0}, max_bytes=1)[2] == {0: [0], 1: []}
    assert fetch(wire, name, {0: 11, 1: 5, 2: 0}, LONGER_THAN_ANY_TEST_MS)[2] == {0: 1, 1: [], 2: 3}
    assert fetch(wire, name, {0: 0}, epoch=1)[2] == {0: 75}


def test_a_session_reports_only_what_changed_and_takes_turns(site, wire, name):
    site.create_topic(name, 3)
    _, session, answers = fetch(wire, name, {0: 0, 1: 0, 2: 0}, session=(0, 0))
    assert answers == {0: [], 1: [], 2: []}
    assert fetch(wire, name, {}, session=(session, 1)) == (0, session, {})

    for partition in range(3):
        site.append(name, numbered(1), partition)
    assert fetch(wire, name, {}, session=(session, 2), forget=[2], max_bytes=1)[2] == {0: [0], 1: []}
    assert fetch(wire, name, {}, session=(session, 3), max_bytes=1)[2] == {1: [0]}
    assert fetch(wire, name, {0: 1}, session=(session, 4))[2] == {1: [0]}

    assert fetch(wire, name, {}, session=(session, 4))[0] == 71
    assert fetch(wire, name, {}, session=(session, -1))[:2] == (0, 0)
    assert fetch(wire, name, {}, session=(session, 5))[0] == 70


def test_a_reader_that_finds_no_free_session_is_served_without_one(tmp_path):
    with (
        Engine(tmp_path, {"max.incremental.fetch.session.cache.slots": 1}) as engine,
        engine.connect() as wire,
    ):
        engine.append(engine.create_topic("t"), numbered(1))
        _, session, _ = fetch(wire, "t", {0: 0}, session=(0, 0))
        assert fetch(wire, "t", {0: 0}, session=(0, 0)) == (0, 0, {0: [0]})
        assert fetch(wire, "t", {}, session=(session, 1)) == (0, session, {0: [0]})


@pytest.mark.parametrize(("topic", "partitions"), [("t", 200_001), ("t" * 256, 1)], ids=["count", "name"])
def test_a_request_past_the_limits_closes_its_connection(engine, topic, partitions):
    with engine.connect() as wire, pytest.raises(ConnectionError):
        fetch(wire, topic, dict.fromkeys(range(partitions), 0))
    engine.wait_for_log("200000 partitions")


def test_a_topic_id_names_one_life_of_a_topic(site, wire, name):
    def topic_id():
        layout = "i32 [i32 str i32 str] str i32 [i16 str uuid bool [i16 i32 i32 i32 [i32] [i32] [i32]] i32]"
        request = ([(bytes(16), name)], False, False)
        return wire.call(METADATA, 12, "[uuid str] bool bool", request, layout, True)[-1][0][2]

    def error_and_end(wanted):
        layout = "i32 i32 i32 i32 i8 i32 i32 [uuid [i32 i32 i64 i32 i64 i32]] [uuid [i32]] str"
        request = (-1, 0, 0, MB, 0, 0, -1, [(wanted, [(0, -1, 0, -1, -1, MB)])], [], "")
        response = "i32 i16 i32 [uuid [i32 i16 i64 i64 i64 [i64 i64] i32 bytes]]"
        *_, [(_, [answer])] = wire.call(FETCH, 13, layout, request, response, True)
        return answer[1:3]

    site.append(site.create_topic(name), numbered(2))
    first = topic_id()
    assert error_and_end(first) == (0, 2)
    site.delete_topic(name)
    site.create_topic(name)
    assert (error_and_end(first), error_and_end(topic_id())) == ((100, -1), (0, 0))


def test_offsets_by_time(site, wire, name):
    def look_up(time):
        request = (-1, 0, [(name, [(0, -1, time)])])
        layouts = "i32 i8 [str [i32 i32 i64]]", "i32 [str [i32 i16 i64 i64 i32]]"
        _, [(_, [answer])] = wire.call(LIST_OFFSETS, 7, layouts[0], request, layouts[1], True)
        return answer[1:]

    site.create_topic(name, config={"index.interval.bytes": 1, "retention.ms": -1})
    assert [look_up(time) for time in (-1, -2, -3)] == [(0, -1, 0, 0), (0, -1, 0, 0), (0, -1, -1, -1)]
    for times in ([100, 300, 200], [150], [500, 900, 900], [400]):
        site.append(name, Batch.of([Record(timestamp=time) for time in times], "lz4"))
    assert {time: look_up(time) for time in (0, 150, 301, 900, 901, -3, -4)} == {
        0: (0, 100, 0, 0),
        150: (0, 300, 1, 0),
        301: (0, 500, 4, 0),
        900: (0, 900, 5, 0),
        901: (0, -1, -1, -1),
        -3: (0, 900, 5, 0),
        -4: (35, -1, -1, -1),
    }
    site.delete_records(name, 2)
    assert (look_up(-2), look_up(0)) == ((0, -1, 2, 0), (0, 200, 2, 0))
    assert fetch(wire, name, {0: 1})[2] == {0: 1}


def test_the_end_of_a_leader_epoch(site, wire, name):
    site.append(site.create_topic(name), numbered(4))
    for epoch, expected in {0: (0, 0, 0, 4), 1: (0, 0, -1, -1)}.items():
        request = ([(name, [(0, -1, epoch)])],)
        _, [(_, [answer])] = wire.call(23, 2, "[str [i32 i32 i32]]", request, "i32 [str [i16 i32 i32 i64]]")
        assert answer == expected
