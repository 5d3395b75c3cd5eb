"""Whatever one client sends, or fails to send, concerns its own connection only."""

import random
import re
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from harness.batches import Record
from harness.brokers import Engine
from harness.waiting import wait_until
from harness.wire import API_VERSIONS, METADATA, decode, encode


def request(api, version, body=b""):
    return encode("bytes", encode("i16 i16 i32 str", api, version, 1, "test") + body)


def is_closed_without_an_answer(connection):
    with suppress(ConnectionResetError):
        return connection.socket.recv(1) == b""
    return True


def served(engine):
    """[(key, first version, last version)]"""
    with engine.connect() as connection:
        return connection.call(API_VERSIONS, 0, "", (), "i16 [i16 i16 i16]")[1]


def peak_megabytes(engine):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{engine.pid}/status").read_text())[1]) >> 10


BAD_FRAMES = {
    "empty": (encode("bytes", b""), "closed a connection"),
    "negative size": (struct.pack(">i", -1), "socket.request.max.bytes"),
    "above the limit": (struct.pack(">i", (100 << 20) + 1), "socket.request.max.bytes"),
    "http": (b"GET / HTTP/1.1\r\n\r\n", "TLS or HTTP"),
    "unknown api": (request(999, 0), "API key 999"),
    "unknown version": (request(METADATA, 99), "Metadata in version 99"),
    "cut short": (request(METADATA, 4, b"\0\0"), "closed a connection"),
    "long array": (request(METADATA, 1, encode("i32", 1_000_001) + bytes(2_000_002)), "limit of 1000000"),
    "endless array": (request(METADATA, 1, struct.pack(">i", 2**31 - 1)), "closed a connection"),
}


@pytest.mark.parametrize("kind", BAD_FRAMES)
def test_a_malformed_frame_closes_its_own_connection_and_says_why(engine, kind):
    frame, words = BAD_FRAMES[kind]
    with engine.connect() as bystander, engine.connect() as offender:
        offender.socket.sendall(frame)
        assert is_closed_without_an_answer(offender)
        assert bystander.metadata()[0]
    engine.wait_for_log(words)


def test_random_bodies_for_every_api_and_version_leave_the_engine_serving(engine):
    chance = random.Random(1)
    for key, first, last in served(engine):
        for version in range(first, last + 1):
            for _ in range(4):
                body = bytes(chance.choices([0, 0, 0, 0, 1, 1, 2, 3, 97, 255], k=chance.randrange(80)))
                with engine.connect() as connection:
                    connection.socket.sendall(request(key, version, body))
    assert engine.metadata()[0]


def test_pipelined_requests_are_answered_in_order(engine):
    with engine.connect() as connection:
        # Creating a topic waits for the disk, and the requests between those do not.
        bodies = [encode("[str] bool", [f"t{number // 2}"], True) for number in range(100)]
        for sent in [connection.send(METADATA, 4, body) for body in bodies]:
            assert f"t{(sent - 1) // 2}".encode() in connection.receive(sent)


def test_a_client_from_the_future_is_told_the_versions_and_keeps_its_connection(engine):
    with engine.connect() as connection:
        answer = connection.receive(connection.send(API_VERSIONS, 99, b"anything", flexible=True))
        assert decode("i16 [i16 i16 i16]", answer) == (35, [(API_VERSIONS, 0, 4)])
        assert connection.metadata()[0]


def test_clients_that_announce_large_requests_and_fall_silent_cost_nothing(engine, stack):
    before = peak_megabytes(engine)
    for _ in range(50):
        stack.enter_context(engine.connect()).socket.sendall(struct.pack(">i", 100 << 20) + b"x")
    with engine.connect() as connection:
        assert connection.receive(connection.send(API_VERSIONS, 0, bytes(4 << 20)))
    assert peak_megabytes(engine) - before < 200  # They announced 5,000.


def test_a_client_that_reads_no_answers_holds_up_nobody(engine):
    engine.create_topic("wide", 100)
    with engine.connect() as deaf:
        deaf.socket.settimeout(0.2)
        with pytest.raises(TimeoutError):
            while True:
                deaf.socket.sendall(request(METADATA, 1, encode("[str]", None)) * 1000)
        assert engine.topics() == {"wide"}


def test_the_oldest_unfinished_request_gives_way_when_the_budget_is_full(tmp_path):
    with Engine(tmp_path, {"queued.max.request.bytes": 1 << 20}) as engine, engine.connect() as stalled:
        stalled.socket.sendall(struct.pack(">i", 2 << 20) + bytes(1000))
        assert engine.metadata()[0]
        with engine.connect() as connection:
            assert connection.receive(connection.send(API_VERSIONS, 0, bytes(4 << 20)))
        assert is_closed_without_an_answer(stalled)
        engine.wait_for_log("queued.max.request.bytes")


@pytest.mark.parametrize("limit", ["max.connections", "max.connections.per.ip"])
def test_a_connection_past_the_limit_is_refused_until_another_ends(tmp_path, stack, limit):
    engine = stack.enter_context(Engine(tmp_path, {limit: 2}))

    def admitted():
        connection = stack.enter_context(engine.connect())
        with suppress(ConnectionError):
            return connection.metadata() and connection

    first, _ = wait_until(admitted), wait_until(admitted)
    assert not admitted()
    engine.wait_for_log(f"{limit} has been reached")
    first.close()
    wait_until(admitted)


def test_an_engine_at_rest_stays_below_30_mb(engine):
    engine.append(engine.create_topic("t"), [Record(None, b"value")])
    engine.commit("group", "t", 1)
    assert peak_megabytes(engine) < 30


def test_an_idle_connection_is_closed(tmp_path):
    with Engine(tmp_path, {"connections.max.idle.ms": 200}) as engine, engine.connect() as idle:
        assert is_closed_without_an_answer(idle)
