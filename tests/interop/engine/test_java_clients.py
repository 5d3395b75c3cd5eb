"""Kafka's Java clients, Kafka Streams and MirrorMaker 2."""

from collections import Counter

import pytest

from harness.batches import CONTROL, TRANSACTIONAL, Record, numbered
from harness.process import KAFKA, Process, free_port, twinlog, write_properties
from harness.waiting import wait_for_value

CLASSIC, CONSUMER = "group.protocol=classic", "group.protocol=consumer"
STRATEGY = "partition.assignment.strategy=org.apache.kafka.clients.consumer."


@pytest.mark.parametrize(
    ("settings", "revoked"),
    [
        pytest.param((CLASSIC, STRATEGY + "RangeAssignor"), 6, id="eager"),
        pytest.param((CLASSIC, STRATEGY + "CooperativeStickyAssignor"), 3, id="cooperative"),
        pytest.param((CONSUMER, "group.remote.assignor=uniform"), 3, id="uniform"),
        pytest.param((CONSUMER, "group.remote.assignor=range"), 3, id="range"),
    ],
)
def test_members_share_partitions_and_read_each_record_once(engine, java, name, settings, revoked):
    assert java("Groups", engine.bootstrap, name, "rebalance", *settings) == f"revoked {revoked}\n"
    assert [engine.committed(name, name, partition) for partition in range(6)] == [30] * 6


@pytest.mark.parametrize("protocol", [CLASSIC, CONSUMER])
def test_static_member_restarts_without_a_rebalance(engine, java, name, protocol):
    java("Groups", engine.bootstrap, name, "staticRestart", protocol)
    assert engine.committed(name, name) == 20


@pytest.mark.parametrize("protocol", [CLASSIC, CONSUMER])
def test_only_committed_transactions_show_their_records_and_offsets(engine, java, name, protocol):
    java("Groups", engine.bootstrap, name, "transactions", protocol)
    assert [record.value for record in engine.records(name)] == [b"turn 0", b"turn 2", b"heir"]


@pytest.mark.parametrize("protocol", [CLASSIC, CONSUMER])
def test_groups_and_transactions_work_across_a_clusters_nodes(cluster, java, protocol):
    java("Groups", cluster.bootstrap, "moved", "transactions", protocol)
    assert [record.value for record in cluster.records("moved")] == [b"turn 0", b"turn 2", b"heir"]
    java("Groups", cluster.bootstrap, "shared", "rebalance", protocol)
    assert [cluster.committed("shared", "shared", partition) for partition in range(6)] == [30] * 6


def test_pattern_subscription_finds_new_topics(engine, java, name):
    java("Groups", engine.bootstrap, name, "pattern", CONSUMER)
    assert (engine.committed(name, f"{name}-1"), engine.committed(name, f"{name}-x")) == (0, None)


def test_running_group_moves_to_the_consumer_protocol_and_back(engine, java, name):
    java("Groups", engine.bootstrap, name, "migrate")
    assert engine.committed(name, name) == 40


@pytest.mark.parametrize(
    ("kind", "protocol"), [("engine", "classic"), ("cluster", "classic"), ("cluster", "streams")]
)
def test_streams_word_count_is_exact_across_crashes(request, kind, protocol, java_command, java, tmp_path):
    engine = request.getfixturevalue(kind)
    stack = request.getfixturevalue("stack")  # So that the applications end first.
    nodes = list(engine.nodes.values()) if kind == "cluster" else [engine]
    engine.create_topic("lines", 2, replicas=len(nodes))
    engine.create_topic("counts", replicas=len(nodes))
    expected = Counter()

    def write_lines(first):
        lines = [b"all w%d x%d" % (n % 7, n % 50) for n in range(first, first + 500)]
        expected.update(word for line in lines for word in line.split())
        for partition in (0, 1):
            engine.append("lines", [Record(value=line) for line in lines[partition::2]], partition)

    def counts():
        return {record.key: int(record.value) for record in engine.records("counts")}

    def application(state):
        command = [*java_command, "WordCount", engine.bootstrap, tmp_path / state, protocol]
        # RocksDB unpacks itself there, and a killed JVM leaves that behind.
        return stack.enter_context(
            Process(command, tmp_path / "streams.log", {"ROCKSDB_SHAREDLIB_DIR": str(tmp_path)})
        )

    first = application("state")
    write_lines(0)
    wait_for_value(counts, expected)
    write_lines(500)
    for node in nodes:
        node.kill()
        node.start()
    wait_for_value(counts, expected)
    write_lines(1000)
    if protocol == "streams":
        group = ["--bootstrap-server", engine.bootstrap, "--group", "word-count"]
        assert "ACTIVE: " in java("streams-groups", *group, "--describe", "--members")
        assert "lines" in twinlog("groups", *group, "--describe").stdout
        java("configs", *group, "--alter", "--add-config", "streams.session.timeout.ms=6000")
        write_lines(1500)
        wait_for_value(counts, expected)
        write_lines(2000)
    first.kill()
    application("state-restored-from-the-changelog")
    wait_for_value(counts, expected)
    assert all(batch.attributes & TRANSACTIONAL for batch in engine.batches("counts"))


def test_mirror_maker_2_copies_exactly_once_into_the_engine(kafka, engine, name, tmp_path, stack):
    records = numbered(4000)
    kafka.create_topic(name)
    kafka.append(name, records[:2000])
    kafka.commit(name, name, 2000)
    internal = ("checkpoints.topic", "heartbeats.topic", "offset-syncs.topic")
    internal += ("offset.storage", "status.storage", "config.storage")
    settings = {f"{kind}.replication.factor": 1 for kind in internal} | {
        "clusters": "A, B",
        "A.bootstrap.servers": kafka.bootstrap,
        "B.bootstrap.servers": engine.bootstrap,
        "A->B.enabled": True,
        "A->B.topics": name,
        "A->B.groups": name,
        "replication.factor": 1,
        "B.exactly.once.source.support": "enabled",
        "dedicated.mode.enable.internal.rest": True,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "sync.group.offsets.enabled": True,
        "sync.group.offsets.interval.seconds": 1,
        "emit.checkpoints.interval.seconds": 1,
        "offset.lag.max": 0,
    }
    file = write_properties(tmp_path / "mm2.properties", settings)
    mirror = stack.enter_context(
        Process([KAFKA, "mirror-maker", file, "--clusters", "B"], tmp_path / "mm2.log")
    )
    copy = f"A.{name}"
    mirror.wait_until(lambda: engine.end_offset(copy) > 0, "the first records", timeout=180)
    engine.kill()
    kafka.append(name, records[2000:])
    engine.start()

    wait_for_value(lambda: engine.records(copy), records)
    assert {batch.attributes & (TRANSACTIONAL | CONTROL) for batch in engine.batches(copy)} == {
        TRANSACTIONAL,
        TRANSACTIONAL | CONTROL,
    }
    mirror.wait_until(lambda: engine.committed(name, copy), "the group's translated position")
