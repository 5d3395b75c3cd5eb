"""The engine within a small limit on file descriptors."""

from pathlib import Path

from harness.batches import Batch, numbered
from harness.brokers import Engine
from harness.waiting import wait_for_value
from harness.wire import FETCH, METADATA, encode

FETCH_REQUEST = "i32 i32 i32 i32 i8 [str [i32 i64 i32]]"
FETCH_RESPONSE = "i32 [str [i32 i16 i64 i64 [i64 i64] bytes]]"


def fetch_request(partitions, wait_ms=0):
    return -1, wait_ms, 1, 50 << 20, 0, [("t", [(index, 0, 1 << 20) for index in range(partitions)])]


def sockets(engine):
    return sum(link.is_socket() for link in Path(f"/proc/{engine.pid}/fd").iterdir())


def test_more_partitions_than_descriptors_are_written_and_read_in_one_fetch(tmp_path):
    engine = Engine(tmp_path)
    engine.command = ["prlimit", "--nofile=128:128", *engine.command]
    with engine:
        engine.create_topic("t", 300)
        batch = Batch.of(numbered(1, size=10_000))
        with engine.connect() as wire:
            assert {wire.produce("t", index, batch) for index in range(300)} == {(0, 0)}
            _, [(_, partitions)] = wire.call(FETCH, 4, FETCH_REQUEST, fetch_request(300), FETCH_RESPONSE)
        assert [(each[1], len(each[-1])) for each in partitions] == [(0, len(bytes(batch)))] * 300
        assert engine.stop() == 0
        engine.start()
        assert len(engine.records("t", 299)) == 1


def test_a_client_that_leaves_during_a_long_fetch_frees_its_socket(engine):
    engine.create_topic("t")
    engine.disconnect()
    engine.stop()
    engine.start()
    with engine.connect() as staying:
        staying.metadata([])
        before = sockets(engine)
        leaving = [engine.connect() for _ in range(20)]
        for wire in leaving:
            wire.metadata([])
            wire.send(FETCH, 4, encode(FETCH_REQUEST, *fetch_request(1, wait_ms=3_600_000)))
        waiting = staying.send(FETCH, 4, encode(FETCH_REQUEST, *fetch_request(1, wait_ms=3_600_000)))
        behind = staying.send(METADATA, 1, encode("[str]", []))
        for wire in leaving:
            wire.close()
        wait_for_value(lambda: sockets(engine) <= before, True)

        engine.append("t", numbered(1))
        assert staying.receive(waiting)
        assert staying.receive(behind)
