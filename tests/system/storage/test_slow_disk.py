"""A read that waits for the disk holds up nobody else."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.batches import Record, numbered
from harness.brokers import Engine
from harness.clusters import EngineCluster
from harness.slow_disk import SlowDisk
from harness.waiting import wait_until
from harness.wire import API_VERSIONS, Connection

OLD = [Record(None, os.urandom(5000), timestamp=1_000_000 + number) for number in range(300)]


def write_old_records(site):
    site.create_topic("old", config={"retention.ms": -1})
    for first in range(0, len(OLD), 5):
        site.append("old", OLD[first : first + 5])


def read_all(engine):
    return [record.value for record in engine.records("old")] == [record.value for record in OLD]


def find_by_time(engine):
    with engine.connect() as connection:
        return connection.list_offset("old", 0, OLD[200].timestamp) == (0, 200)


@pytest.mark.parametrize("has_wrong_index", [False, True])
@pytest.mark.parametrize("read", [read_all, find_by_time])
def test_other_clients_are_served_during_a_cold_read(tmp_path, read, has_wrong_index):
    disk = SlowDisk(tmp_path, "old")
    with Engine(tmp_path, env=disk.env) as engine, ThreadPoolExecutor() as pool:
        write_old_records(engine)
        engine.create_topic("new", config={"flush.messages": 1})
        assert engine.stop() == 0
        [index] = (engine.data / "old-0").glob("*.index")
        sound = index.read_bytes()
        if has_wrong_index:
            index.write_bytes(b"\0\0\0\1" * (len(sound) // 4))
        engine.start()

        disk.stall()
        try:
            result = pool.submit(read, engine)
            wait_until(disk.has_stalled_a_read, "a read to reach the disk")
            engine.append("new", numbered(3))
            assert len(engine.records("new")) == 3
            assert not result.done()
        finally:
            disk.resume()
        assert result.result()
        assert len(engine.log_lines("rebuilding it")) == has_wrong_index
        assert index.read_bytes() == sound


def test_a_controller_serves_while_its_broker_recovers_a_log(tmp_path):
    disk = SlowDisk(tmp_path, "old")
    with EngineCluster(tmp_path, roles=["broker,controller"]) as cluster:
        node = cluster.nodes[1]
        write_old_records(cluster)
        node.kill()
        node.env |= disk.env
        disk.stall()
        try:
            node.launch()
            wait_until(disk.has_stalled_a_read, "recovery to reach the disk")
            with Connection(node.controller) as connection:
                assert connection.call(API_VERSIONS, 0, "", (), "i16 [i16 i16 i16]")[0] == 0
            assert not node.ready()
        finally:
            disk.resume()
        node.start()
        assert read_all(cluster)
