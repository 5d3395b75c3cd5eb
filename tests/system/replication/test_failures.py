"""Three combined nodes, of which some die, freeze or lose what they had written."""

import shutil
import signal
from contextlib import closing

import pytest
from confluent_kafka import ElectionType, TopicPartition

from harness.batches import Batch, Record, numbered
from harness.clients import Clients
from harness.clusters import EngineCluster
from harness.http import Http
from harness.mirror import with_metrics
from harness.process import kafka_tool, run, twinlog
from harness.waiting import PATIENCE_S, wait_for_value, wait_until
from relay import Cut
from torture.mesh import Mesh

TIMED_OUT, NOT_ENOUGH_REPLICAS = 7, 19


def leader(site, topic, partition=0):
    return site.partitions(topic)[partition][0]


def in_sync(site, topic):
    return sorted(site.partitions(topic)[0][2])


def lose_tail(node, topic):
    """As if the machine had lost power before the last batch reached its disk."""
    [log] = (node.data / f"{topic}-0").glob("*.log")
    log.write_bytes(log.read_bytes()[:-10])
    note = node.data / "twinlog.run"
    note.write_text(note.read_text().replace("boot=", "boot=earlier"))


def test_each_node_is_killed_in_turn_while_it_leads(cluster):
    topic = cluster.create_topic("orders", 3, replicas=3)
    with Clients(cluster, topic) as clients:
        clients.wait_for_progress()
        for number, node in cluster.nodes.items():
            cluster.wait_until_in_sync()
            cluster.admin.elect_leaders(ElectionType.PREFERRED).result(PATIENCE_S)
            wait_until(lambda n=number: n in {each[0] for each in cluster.partitions(topic).values()})
            node.kill()
            clients.wait_for_progress()
            cluster.start(number)
        cluster.wait_until_in_sync()
    logs = {
        tuple(log.read_bytes() for log in sorted(node.data.glob("orders-*/*.log")))
        for node in cluster.nodes.values()
    }
    assert len(logs) == 1


def test_a_clean_stop_hands_over_and_leaves_no_etcd(cluster):
    topic = cluster.create_topic("orders", assignment=[[1, 2, 3]])
    etcd = int(run("pgrep", "-P", cluster.nodes[1].pid).stdout)
    assert cluster.nodes[1].stop() == 0
    assert cluster.nodes[1].log_lines("controlled shutdown")
    wait_for_value(lambda: (leader(cluster, topic), in_sync(cluster, topic)), (2, [2, 3]))
    assert not any(node.log_lines("no heartbeat") for node in cluster.nodes.values())
    assert run("kill", "-0", etcd, status=None).returncode != 0


def test_a_node_opens_only_its_listeners_and_its_etcd_dies_with_it(cluster):
    node = cluster.nodes[1]
    etcd = int(run("pgrep", "-P", node.pid).stdout)
    listening = run(
        "ss", "--no-header", "--listening", "--tcp", "--numeric", "--processes"
    ).stdout.splitlines()
    own = {line.split()[3] for line in listening if f"pid={node.pid}," in line or f"pid={etcd}," in line}
    assert own == {node.bootstrap, node.controller}
    assert (node.data / "quorum").stat().st_mode & 0o077 == 0
    run("kill", "-KILL", etcd)
    node.wait_for_log("the etcd member runs again")
    etcd = int(run("pgrep", "-P", node.pid).stdout)
    node.kill()
    wait_until(
        lambda: run("ps", "-o", "state=", "-p", etcd, status=None).stdout.strip() in ("", "Z"), "etcd to end"
    )


def test_a_leader_without_its_followers_and_controllers_commits_nothing(cluster):
    topic = cluster.create_topic("orders", assignment=[[1, 2, 3]])
    cluster.append(topic, numbered(3))
    for number in (2, 3):
        cluster.nodes[number].kill()
    with cluster.nodes[1].connect() as connection:
        batch = Batch.of(numbered(1, 100))
        assert connection.produce(topic, 0, batch, acks=1, timeout_ms=500) == (0, 3)
        assert connection.produce(topic, 0, batch, acks=-1, timeout_ms=500)[0] == TIMED_OUT
    assert cluster.nodes[1].end_offset(topic) == 3
    cluster.nodes[1].send_signal(signal.SIGSTOP)
    cluster.start(2, 3)
    others = cluster.nodes[2]
    wait_until(lambda: leader(others, topic) in (2, 3))
    others.append(topic, numbered(2, 3))
    cluster.nodes[1].send_signal(signal.SIGCONT)
    cluster.nodes[1].wait_for_log("orders-0 truncates offsets 3 to 4")
    wait_for_value(lambda: in_sync(others, topic), [1, 2, 3])
    assert [record.key for record in cluster.records(topic)] == [record.key for record in numbered(5)]
    assert (
        len({next((node.data / "orders-0").glob("*.log")).read_bytes() for node in cluster.nodes.values()})
        == 1
    )


@pytest.mark.parametrize("losers", [(1,), (1, 2)])
def test_a_replica_that_lost_its_tail_is_not_elected_over_one_that_has_it(cluster, losers):
    topic = cluster.create_topic("orders", assignment=[[1, 2, 3]])
    for first in (0, 5):
        cluster.append(topic, numbered(5, first))
    for node in cluster.nodes.values():
        node.kill()
    for number in losers:
        lose_tail(cluster.nodes[number], topic)
    cluster.start(1, 2)
    if len(losers) == 2:
        wait_for_value(lambda: leader(cluster, topic), -1)
        cluster.start(3)
    assert len(cluster.records(topic)) == 10
    wait_until(lambda: 1 in in_sync(cluster, topic))


def test_too_few_replicas_in_sync_refuse_writes(tmp_path):
    with EngineCluster(tmp_path, ["controller", "broker", "broker"]) as cluster:
        topic = cluster.create_topic("orders", assignment=[[2, 3]], config={"min.insync.replicas": 2})
        cluster.nodes[3].stop()
        wait_for_value(lambda: in_sync(cluster, topic), [2])
        with cluster.nodes[2].connect() as connection:
            assert connection.produce(topic, 0, Batch.of(numbered(1)))[0] == NOT_ENOUGH_REPLICAS
        cluster.start(3)
        cluster.wait_until_in_sync()
        assert cluster.append(topic, numbered(1)) == 0
        cluster.nodes[3].stop()
        cluster.alter_config(topic, {"min.insync.replicas": 1})
        assert cluster.append(topic, numbered(1)) == 1


def test_a_replica_whose_log_starts_past_an_unclean_leaders_end_copies_afresh(tmp_path):
    with EngineCluster(tmp_path, ["controller", "broker", "broker"]) as cluster:
        config = {"unclean.leader.election.enable": True, "segment.bytes": 1 << 20}
        topic = cluster.create_topic("orders", assignment=[[2, 3]], config=config)
        cluster.append(topic, numbered(2))
        cluster.nodes[3].stop()
        for _ in range(3):
            cluster.append(topic, numbered(1, size=600_000))
        cluster.delete_records(topic, 4)
        cluster.nodes[2].kill()
        cluster.start(3)
        wait_for_value(lambda: leader(cluster, topic), 3)
        cluster.start(2)
        cluster.wait_until_in_sync()
        cluster.nodes[3].stop()
        assert [record.key for record in cluster.records(topic)] == [record.key for record in numbered(2)]


def test_a_stale_replica_leads_only_when_asked_to(tmp_path):
    with EngineCluster(tmp_path, ["controller", "broker", "broker"]) as cluster:
        topic = cluster.create_topic("orders", assignment=[[2, 3]])
        cluster.append(topic, numbered(2))
        cluster.nodes[3].stop()
        cluster.append(topic, numbered(2, 2))
        cluster.nodes[2].kill()
        cluster.start(3)
        cluster.nodes[1].wait_for_log("fenced broker 2")
        cluster.create_topic("later", assignment=[[3]])
        assert leader(cluster, topic) == -1
        at = ["--bootstrap-server", cluster.nodes[3].bootstrap]
        kafka_tool("leader-election", *at, "--election-type", "unclean", "--all-topic-partitions")
        assert len(cluster.records(topic)) == 2
        cluster.start(2)
        cluster.nodes[2].wait_for_log("orders-0 truncates offsets 2 to 3")


def test_the_cure_for_one_replica_of_the_offsets_lets_consumers_survive_any_broker(tmp_path):
    settings = {"offsets.topic.replication.factor": 1, "offsets.topic.num.partitions": 50}
    cluster = EngineCluster(tmp_path, settings=settings)
    first = cluster.nodes[1]
    first.settings |= with_metrics()
    http = Http(first.settings["http.listen"])
    with cluster, Clients(cluster, cluster.create_topic("orders", 3, replicas=3)) as clients:
        cure = first.wait_for_log("warning", "__consumer_offsets has 1 replica").partition("Run: twinlog ")[2]
        assert http.metric("twinlog_cluster_thin_internal_topics") == [1]
        assert cure in http.get("/api/site", site="local").json["warnings"][0]
        twinlog(*cure.split())
        cluster.wait_for_reassignments()
        first.wait_for_log("__consumer_offsets has its replicas")
        assert http.metric("twinlog_cluster_thin_internal_topics") == [0]
        assert [len(replicas) for _, replicas, _ in cluster.partitions("__consumer_offsets").values()] == [
            3
        ] * 50
        for number, node in cluster.nodes.items():
            cluster.wait_until_in_sync()
            node.kill()
            clients.wait_for_progress()
            end = cluster.end_offset("orders")
            wait_until(lambda end=end: (cluster.committed("readers", "orders") or 0) >= end, "a commit")
            cluster.start(number)


def test_a_transaction_with_offsets_outlives_each_node(cluster):
    topic = cluster.create_topic("orders", 3, replicas=3)
    producer = cluster.producer({"transactional.id": "mover", "log_level": 0})
    producer.init_transactions(PATIENCE_S)
    with closing(cluster.consumer("movers")) as consumer:
        for number, node in cluster.nodes.items():
            producer.begin_transaction()
            for partition in range(3):
                producer.produce(topic, b"%d" % number, partition=partition)
            producer.send_offsets_to_transaction(
                [TopicPartition(topic, 0, number)], consumer.consumer_group_metadata(), PATIENCE_S
            )
            assert producer.flush(PATIENCE_S) == 0
            cluster.wait_until_in_sync()
            node.kill()
            (producer.abort_transaction if number == 3 else producer.commit_transaction)(PATIENCE_S)
            cluster.start(number)
    for partition in range(3):
        assert [record.value for record in cluster.records(topic, partition)] == [b"1", b"2"]
    wait_for_value(lambda: cluster.committed("movers", topic), 2)


def test_the_controllers_find_each_other_after_the_network_forgets_their_connections(stack, tmp_path):
    cluster = EngineCluster(tmp_path)
    mesh = Mesh(cluster, stack)
    with cluster:
        cluster.wait_for_voters(1, 2, 3)
        mesh.isolate(cluster.nodes, Cut.DROP)
        mesh.isolate([], None)
        cluster.append(cluster.create_topic("orders", replicas=3), numbered(1))


def test_a_lost_majority_shows_in_a_metric_and_names_its_cure(tmp_path):
    cluster = EngineCluster(tmp_path)
    survivor = cluster.nodes[1]
    survivor.settings |= with_metrics()
    http = Http(survivor.settings["http.listen"])
    with cluster:
        assert http.metric("twinlog_cluster_metadata_reachable") == [1]
        for number in (2, 3):
            cluster.nodes[number].kill()
        wait_for_value(lambda: http.metric("twinlog_cluster_metadata_reachable"), [0])
        assert "--recover" in twinlog("quorum", "--bootstrap-server", survivor.bootstrap, status=1).stderr
        cluster.start(2)
        wait_for_value(lambda: http.metric("twinlog_cluster_metadata_reachable"), [1])


def test_a_lost_majority_is_recovered_from_the_survivor(cluster):
    topic = cluster.create_topic("orders", 3, replicas=3)
    for partition in range(3):
        cluster.append(topic, numbered(5), partition)
    cluster.commit("readers", topic, 4)
    cluster.wait_until_in_sync()
    cluster_id = cluster.quorum()["cluster_id"]
    survivor = cluster.nodes[2]
    assert "in use" in twinlog("broker", survivor.file, "--recover", status=1).stderr
    cluster.create_topic("last-change", assignment=[[2]])  # The survivor serves it, and so knows it.
    for number in (2, 1, 3):
        cluster.nodes[number].kill()
    for number in (1, 3):
        shutil.rmtree(cluster.nodes[number].data)
    assert "knows 3 topic" in twinlog("broker", survivor.file, "--recover").stdout
    cluster.start(2)
    cluster.start(1, 3)
    cluster.wait_for_voters(1, 2, 3)
    cluster.wait_until_in_sync()
    assert cluster.quorum()["cluster_id"] == cluster_id
    survivor.kill()
    assert [len(cluster.records(topic, partition)) for partition in range(3)] == [5, 5, 5]
    assert cluster.committed("readers", topic) == 4


def test_a_transaction_whose_state_was_lost_is_aborted_and_a_known_one_is_not(tmp_path):
    settings = {
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
        "transaction.state.log.num.partitions": 4,
    }
    with EngineCluster(tmp_path, ["controller", "broker", "broker"], settings) as cluster:

        def begin(name):
            cluster.create_topic(name, replicas=2)
            producer = cluster.producer({"transactional.id": name, "transaction.timeout.ms": 600_000})
            producer.init_transactions(PATIENCE_S)
            producer.begin_transaction()
            producer.produce(name, b"in the transaction")
            assert producer.flush(PATIENCE_S) == 0
            cluster.append(name, [Record(None, b"plain")])
            return producer

        def values(topic):
            return [record.value for record in cluster.records(topic)]

        begin("lost")
        for number in (2, 3):
            cluster.nodes[number].kill()
        for log in tmp_path.glob("node-*/data/__transaction_state-*/*.log"):
            log.write_bytes(b"")
        for node in cluster.having("broker"):
            (node.data / "twinlog.run").unlink()
        cluster.start(2, 3)
        known = begin("known")
        wait_for_value(lambda: values("lost"), [b"plain"])
        known.commit_transaction(PATIENCE_S)
        assert values("known") == [b"in the transaction", b"plain"]
        assert sum(len(node.log_lines("hanging transaction")) for node in cluster.having("broker")) == 1


def test_a_large_partition_of_offsets_is_served_by_its_next_leader(tmp_path):
    with EngineCluster(tmp_path, ["controller", "broker", "broker"]) as cluster:
        topic = cluster.create_topic("orders", replicas=2)
        for offset in range(50):
            cluster.commit("g", topic, offset, metadata="m" * 4000)
        for number in (2, 3):
            cluster.wait_until_in_sync()
            cluster.nodes[number].stop()
            assert cluster.committed("g", topic) == 49
            cluster.start(number)
