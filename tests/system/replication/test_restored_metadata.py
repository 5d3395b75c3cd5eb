"""The metadata is put back from a backup that is older than the brokers' logs."""

import re
import shutil

import pytest
from confluent_kafka import KafkaException

from harness.batches import numbered
from harness.brokers import Engine
from harness.clusters import EngineCluster
from harness.waiting import wait_for_value, wait_until

ADOPT = "twinlog.adopt.topic.id"


@pytest.fixture
def cluster(tmp_path):
    with EngineCluster(tmp_path, ["controller", "broker", "broker"]) as started:
        yield started


def back_up(node):
    return (node.data / "metadata.log").read_bytes()


def restore(cluster, backup, start=(1, 2, 3)):
    for number in (3, 2, 1):
        if cluster.nodes[number].running:
            cluster.nodes[number].stop()
    cluster.disconnect()
    (cluster.nodes[1].data / "metadata.log").write_bytes(backup)
    cluster.start(*start)


def directories(node, topic):
    return sorted(directory.name for directory in node.data.glob(f"{topic}-*"))


def stray_id(node, partition):
    return re.search(rf"{ADOPT}=(\w+)", node.log_lines(f"stray partition {partition}")[-1])[1]


def move(cluster, tmp_path, topic, replicas):
    plan = tmp_path / "plan.json"
    plan.write_text(f'{{"partitions": [{{"topic": "{topic}", "partition": 0, "replicas": {replicas}}}]}}')
    cluster.command("reassign", "--execute", "--reassignment-json-file", plan)
    cluster.wait_for_reassignments()


def test_a_newer_topic_is_set_aside_and_adopted_with_its_committed_offsets(cluster):
    cluster.commit("g", cluster.create_topic("old"), 0)
    backup = back_up(cluster.nodes[1])
    records = numbered(5)
    cluster.create_topic("newer", assignment=[[3]])
    cluster.nodes[3].stop()
    cluster.start(3)  # The log gets a later leader epoch than a new topic has.
    cluster.append("newer", records)
    cluster.commit("g", "newer", 4)
    restore(cluster, backup)
    assert directories(cluster.nodes[3], "newer") == ["newer-0.1-stray"]

    with pytest.raises(KafkaException, match="32 hexadecimal digits"):
        cluster.create_topic("newer", config={ADOPT: "newer"})
    # The preferred leader is the broker that has nothing.
    cluster.create_topic("newer", assignment=[[2, 3]], config={ADOPT: stray_id(cluster.nodes[3], "newer-0")})
    cluster.wait_until_in_sync()
    assert cluster.records("newer") == records
    assert cluster.append("newer", numbered(1)) == 5
    assert cluster.committed("g", "newer") == 4
    assert cluster.config("newer")["retention.ms"] == "-1"
    assert directories(cluster.nodes[3], "newer") == ["newer-0"]


def test_the_right_metadata_brings_strays_back_by_itself(cluster):
    backup = back_up(cluster.nodes[1])
    records = numbered(5)
    cluster.append(cluster.create_topic("newer", replicas=2), records)
    latest = back_up(cluster.nodes[1])
    restore(cluster, backup)
    cluster.append(cluster.create_topic("newer", replicas=2), numbered(1, 100))
    restore(cluster, latest)
    assert cluster.records("newer") == records
    assert directories(cluster.nodes[2], "newer") == ["newer-0", "newer-0.2-stray"]


def test_a_partition_that_moved_after_the_backup_is_adopted_under_another_name(cluster, tmp_path):
    records = numbered(5)
    cluster.append(cluster.create_topic("t", assignment=[[2]]), records)
    backup = back_up(cluster.nodes[1])
    move(cluster, tmp_path, "t", [3])
    wait_for_value(lambda: directories(cluster.nodes[2], "t"), [])
    restore(cluster, backup)
    cluster.create_topic("rescued", assignment=[[3]], config={ADOPT: stray_id(cluster.nodes[3], "t-0")})
    wait_until(lambda: cluster.nodes[3].log_lines("adopted"))
    cluster.wait_until_in_sync()
    assert cluster.records("rescued") == records


def test_an_isr_from_the_backup_does_not_truncate_later_records(cluster):
    records = numbered(5)
    cluster.append(cluster.create_topic("t", assignment=[[2, 3]]), records[:2])
    backup = back_up(cluster.nodes[1])
    cluster.nodes[2].kill()
    cluster.append("t", records[2:])
    restore(cluster, backup, start=(1, 2))  # It leads again, in the very epoch that broker 3 had.
    cluster.start(3)
    cluster.wait_until_in_sync()
    assert cluster.records("t") == records


def test_what_was_deleted_or_moved_while_a_broker_was_down_is_deleted(cluster, tmp_path):
    for topic in ("deleted", "again", "moved"):
        cluster.append(cluster.create_topic(topic, assignment=[[2, 3]]), numbered(1))
    node = cluster.nodes[3]
    node.stop()
    cluster.delete_topic("deleted")
    cluster.delete_topic("again")
    cluster.create_topic("again", assignment=[[2, 3]])
    move(cluster, tmp_path, "moved", [2])
    cluster.start(3)
    wait_for_value(lambda: directories(node, "*"), ["again-0"])


def test_a_running_broker_stops_when_the_metadata_goes_back(cluster):
    controller = cluster.nodes[1]
    backup = back_up(controller)
    cluster.append(cluster.create_topic("newer", assignment=[[2]]), numbered(1))
    controller.stop()
    (controller.data / "metadata.log").write_bytes(backup)
    cluster.start(1)
    assert cluster.nodes[2].wait() == 1
    assert cluster.nodes[2].log_lines("restored from an older copy")
    assert directories(cluster.nodes[2], "newer") == ["newer-0"]


def test_a_standalone_node_adopts_too_and_gives_no_producer_id_twice(tmp_path):
    idempotent = {"enable.idempotence": True}
    with Engine(tmp_path) as engine:
        engine.create_topic("old")
        shutil.copy(engine.data / "metadata.log", tmp_path / "backup")
        records = numbered(2)
        engine.produce("old", records[:1], settings=idempotent)
        engine.append(engine.create_topic("newer"), records)
        engine.stop()
        shutil.copy(tmp_path / "backup", engine.data / "metadata.log")
        engine.start()
        engine.produce("old", records[1:], settings=idempotent)
        engine.create_topic("newer", config={ADOPT: stray_id(engine, "newer-0")})
        assert engine.records("old") == engine.records("newer") == records


def test_a_restore_deletes_nothing_by_old_settings_and_an_adoption_must_fit(tmp_path):
    with Engine(tmp_path, {"log.retention.check.interval.ms": 10}) as engine:
        engine.create_topic("kept", config={"retention.ms": 1})
        backup = back_up(engine)
        engine.alter_config("kept", {"retention.ms": -1})
        engine.append("kept", numbered(3))
        engine.create_topic("newer", 3)
        engine.stop()
        (engine.data / "metadata.log").write_bytes(backup)
        engine.start()
        with pytest.raises(KafkaException, match="at least 3 partitions"):
            engine.create_topic("newer", config={ADOPT: stray_id(engine, "newer-0")})
        with pytest.raises(KafkaException, match="No stray partition"):
            engine.create_topic("newer", config={ADOPT: "1" * 32})
        engine.create_topic("newer", 3, config={ADOPT: stray_id(engine, "newer-0")})
        assert engine.log_lines("retention and compaction wait")
        assert len(engine.records("kept")) == 3
        engine.stop()
        engine.start()
        wait_for_value(lambda: engine.start_offset("kept"), 3)
