"""Fetching from followers."""

from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from harness.batches import Record, numbered
from harness.clusters import EngineCluster
from harness.http import Http
from harness.process import free_port
from harness.waiting import PATIENCE_S, wait_until
from interop.engine.differential.session import Session

NOT_LEADER_OR_FOLLOWER = 6


@pytest.fixture
def racks(tmp_path):
    """Node N is in the rack rN. Node 1 leads "t", and node 2 follows. A replica fetch outlasts any test."""
    settings = {
        "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
        "replica.fetch.wait.max.ms": 60_000,
    }
    cluster = EngineCluster(tmp_path, ["broker,controller", "broker"], settings)
    for number, node in cluster.nodes.items():
        node.settings |= {"broker.rack": f"r{number}", "http.listen": f"127.0.0.1:{free_port()}"}
    with cluster:
        cluster.append(cluster.create_topic("t", assignment=[[1, 2]]), numbered(5))
        yield cluster


def bytes_out(cluster):
    brokers = (Http(node.settings["http.listen"]) for node in cluster.nodes.values())
    return [sum(broker.metric("twinlog_broker_bytes_out_total", topic="t")) for broker in brokers]


def test_kafkas_consumer_reads_from_its_rack(racks, java):
    where = ["--bootstrap-server", racks.bootstrap, "--topic", "t", "--partition", 0, "--offset", 0]
    output = java("console-consumer", *where, "--max-messages", 5, "--command-property", "client.rack=r2")
    assert len(output.splitlines()) == 5
    from_leader, from_follower = bytes_out(racks)
    assert from_leader == 0 < from_follower


def test_librdkafka_reads_from_its_rack_and_goes_back_when_that_broker_dies(racks):
    with closing(racks.consumer("g", {"client.rack": "r2", "log_level": 0})) as consumer:
        consumer.assign([TopicPartition("t", 0, 0)])
        assert [consumer.poll(PATIENCE_S).offset() for _ in range(5)] == list(range(5))
        racks.append("t", [Record(None, b"new")])
        assert consumer.poll(20).value() == b"new"  # The leader would hold a replica fetch for 30 s.
        assert bytes_out(racks)[0] == 0
        racks.nodes[2].kill()
        racks.append("t", [Record(None, b"later")])
        wait_until(lambda: (message := consumer.poll(1)) and message.value() == b"later", "the next record")


def test_what_is_in_doubt_is_left_to_the_leader(racks):
    def fetch(number, rack, offset):
        node = racks.nodes[number]
        topics = [{"topic": "t", "partitions": [{"fetch_offset": offset, "partition_max_bytes": 1000}]}]
        with Session(node, "", 0, {}) as session:
            response = session.receive(session.send("Fetch", 12, {"topics": topics, "rack_id": rack}))
        [result] = response["responses"][0]["partitions"]
        return result["error_code"], result["preferred_read_replica"], bool(result["records"])

    assert fetch(1, "r2", 0) == (0, 2, False)
    assert fetch(1, "r1", 0) == fetch(1, "elsewhere", 0) == fetch(1, "", 0) == (0, -1, True)
    wait_until(lambda: fetch(2, "r2", 0) == (0, -1, True), "the follower to learn the high watermark")
    assert fetch(2, "r2", 6) == fetch(2, "", 0) == (NOT_LEADER_OR_FOLLOWER, -1, False)
