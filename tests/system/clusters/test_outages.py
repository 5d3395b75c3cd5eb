"""Sites of three Apache Kafka brokers, whose leaders move and whose brokers stop."""

import hashlib
import json
import os
import random

import pytest
from confluent_kafka import ElectionType, TopicPartition

from harness import wire
from harness.batches import Record, numbered
from harness.brokers import Kafka, KafkaCluster
from harness.mirror import Mirror
from harness.process import kafka_tool, twinlog
from harness.proxy import Proxy
from harness.traffic import Traffic
from harness.waiting import PATIENCE_S, wait_for_value, wait_until

FULL_SIZE = os.environ.get("TWINLOG_TEST_FULL_SIZE") == "1"
OFFSET_FOR_LEADER_EPOCH = 23

# The file of a deployment that copies very large records one way. Only the addresses are ours.
LARGE_RECORDS_FILE = """\
clusters = A, B
A.bootstrap.servers = {a}
B.bootstrap.servers = {b}
A->B.enabled = false
A->B.topics =
B->A.enabled = true
B->A.topics = east.*
replication.factor=2
A.producer.max.request.size=102400000
B.producer.max.request.size=102400000
checkpoints.topic.replication.factor=2
heartbeats.topic.replication.factor=2
offset-syncs.topic.replication.factor=2
offset.storage.replication.factor=2
status.storage.replication.factor=2
config.storage.replication.factor=2
"""


def cluster(tmp_path_factory):
    settings = {"message.max.bytes": 102_400_000, "replica.fetch.max.bytes": 102_400_000}
    with KafkaCluster(tmp_path_factory.mktemp("cluster"), 3, settings) as started:
        yield started


cluster_a = pytest.fixture(cluster, scope="module", name="cluster_a")
cluster_b = pytest.fixture(cluster, scope="module", name="cluster_b")


def leaders(site, topic):
    return {partition: leader for partition, (leader, *_) in site.partitions(topic).items()}


def bring_back(site, number):
    """Starts a node, and waits until it is in sync and leads the partitions that prefer it."""
    site.nodes[number].start()

    def partitions():
        return [(t, p, *state) for t, states in site.metadata()[1].items() for p, state in states.items()]

    wait_until(
        lambda: all(len(replicas) == len(in_sync) for *_, replicas, in_sync in partitions()), "replicas"
    )
    if astray := [
        TopicPartition(t, p) for t, p, leader, replicas, _ in partitions() if leader != replicas[0]
    ]:
        site.admin.elect_leaders(ElectionType.PREFERRED, astray).result(PATIENCE_S)


def digests(site, topic, partition):
    return [(r.key, hashlib.sha256(r.value).digest(), r.timestamp) for r in site.records(topic, partition)]


def test_large_records_match_after_a_source_broker_stops_midway(cluster_a, cluster_b, tmp_path):
    records_per_half = 50 if FULL_SIZE else 3
    topic = cluster_b.create_topic("east-scans", 3, assignment=[[1, 2], [2, 3], [3, 1]])
    cluster_b.create_topic("west-scans", 1)
    file = tmp_path / "mm2.properties"
    addresses = {
        alias: site.bootstrap.replace(",", ", ") for alias, site in [("a", cluster_a), ("b", cluster_b)]
    }
    file.write_text(LARGE_RECORDS_FILE.format(**addresses))
    noise = random.Random(1)

    def write_half():
        for number in range(records_per_half):
            cluster_b.append(topic, [Record(b"%d" % number, noise.randbytes(10_240_000))], number % 3)

    def total(site, name):
        return sum(site.end_offset(name, partition) for partition in range(3))

    write_half()
    with Mirror(file) as mirror:
        mirror.wait_until(lambda: total(cluster_a, f"B.{topic}") > 0, "the first record")
        cluster_b.nodes[2].stop()
        write_half()
        mirror.wait_until(lambda: total(cluster_a, f"B.{topic}") >= total(cluster_b, topic), timeout=600)
    for partition in range(3):
        assert digests(cluster_a, f"B.{topic}", partition) == digests(cluster_b, topic, partition)
    assert {len(replicas) for _, replicas, _ in cluster_a.partitions(f"B.{topic}").values()} == {2}
    assert "B.west-scans" not in cluster_a.topics()
    bring_back(cluster_b, 2)


def test_reassign_and_quorum_work_on_apache_kafka(cluster_a, tmp_path):
    at = ["--bootstrap-server", cluster_a.bootstrap]
    topic = cluster_a.create_topic("moved", 2, assignment=[[1], [1]])
    cluster_a.append(topic, numbered(5))
    (topics := tmp_path / "topics.json").write_text('{"version":1,"topics":[{"topic":"moved"}]}')
    wish = ["--topics-to-move-json-file", topics, "--broker-list", "2,3", "--replication-factor", 2]
    (file := tmp_path / "plan.json").write_text(
        twinlog("reassign", *at, "--generate", *wish).stdout.split()[-1]
    )
    plan = ["--reassignment-json-file", file]
    twinlog("reassign", *at, "--execute", *plan, "--throttle", "50M")
    wait_for_value(lambda: sorted(each[1] for each in cluster_a.partitions(topic).values()), [[2, 3], [3, 2]])
    assert (
        kafka_tool("reassign-partitions", *at, "--verify", "--preserve-throttles", *plan).count(
            "is completed"
        )
        == 2
    )
    assert cluster_a.config(topic)["leader.replication.throttled.replicas"] == "0:1,1:1"
    assert twinlog("reassign", *at, "--verify", *plan).stdout.count("is completed") == 2
    wait_for_value(lambda: cluster_a.config(topic)["leader.replication.throttled.replicas"] or "", "")
    cluster_a.delete_topic(topic)

    for where in (at, ["--bootstrap-controller", cluster_a.nodes[1].controller]):
        [quorum] = json.loads(twinlog("quorum", *where, "--json").stdout)["quorum"]
        assert (quorum["leader"], quorum["voters"], sorted(quorum["observers"].split(","))) == (
            1,
            "1",
            ["2", "3"],
        )


def test_the_copy_goes_on_while_brokers_restart_and_leaders_move(cluster_a, cluster_b, flow_between):
    replicas = ["", "offset.storage.", "checkpoints.topic.", "offset-syncs.topic."]
    flow = flow_between(cluster_a, cluster_b, {f"{kind}replication.factor": 3 for kind in replicas})
    topic = flow.topic(partitions=3, assignment=[[1, 2, 3], [2, 3, 1], [3, 1, 2]])

    def wait_for_every_link():
        for partition in range(3):
            flow.wait_for_end(topic, flow.source.end_offset(topic, partition) + 1, partition)

    with Traffic(flow.source, topic, partitions=3):
        flow.start()
        wait_for_every_link()
        assert 3 in leaders(cluster_b, flow.remote(topic)).values()
        cluster_a.nodes[2].stop()
        cluster_b.nodes[3].stop()
        wait_for_every_link()
        cluster_b.nodes[3].launch()
        bring_back(cluster_a, 2)
        bring_back(cluster_b, 3)
        wait_for_every_link()
    for partition in range(3):
        flow.assert_copied(topic, partition=partition)


@pytest.mark.parametrize("alias", ["A", "B"])
def test_a_deposed_leaders_short_log_is_not_taken_for_a_loss(
    cluster_a, cluster_b, flow_between, stack, alias
):
    flow = flow_between(cluster_a, cluster_b)
    topic = flow.topic(assignment=[[2, 1]])
    cluster_b.create_topic(flow.remote(topic), assignment=[[2, 1]])
    cluster_a.append(topic, numbered(10))
    first_run = flow.start()
    flow.assert_copied(topic)
    first_run.stop()

    site, name = (cluster_a, topic) if alias == "A" else (cluster_b, flow.remote(topic))
    proxy = stack.enter_context(Proxy(site.nodes[1]))
    flow.settings[f"{alias}.bootstrap.servers"] = proxy.bootstrap
    real, stale = (wire.encode("i32 i32 [i32]", leader, 0, [2, 1], flexible=True)[:-1] for leader in (2, 1))
    short_answers, false_claims = [], []

    def answer_as_leader(request, body):
        if request.api == wire.LIST_OFFSETS and name.encode() in request.rest:
            short_answers.append(request)
            empty = [(name, [(0, 0, -1, 0, 0)])]
            return b"\0" + wire.encode("i32 [str [i32 i16 i64 i64 i32]]", 0, empty, flexible=True)
        if request.api == OFFSET_FOR_LEADER_EPOCH and name.encode() in request.rest:
            unknown = [(name, [(0, 0, -1, -1)])]
            return b"\0" + wire.encode("i32 [str [i16 i32 i32 i64]]", 0, unknown, flexible=True)
        if request.api == wire.METADATA and real in body:
            false_claims.append(request)
            return body.replace(real, stale)
        return body

    proxy.on_response = answer_as_leader
    mirror = flow.start()
    cluster_a.append(topic, numbered(10, 10))

    def has_met_the_claim():
        """Both brokers name the same epoch, so the link may try either one."""
        is_copied = cluster_b.end_offset(flow.remote(topic)) >= 20
        return len(short_answers) >= 8 or (false_claims and is_copied)

    mirror.wait_until(has_met_the_claim, "several tries, or a copy by way of the real leader")
    proxy.on_response = lambda request, body: body
    cluster_a.append(topic, numbered(10, 20))
    flow.assert_copied(topic)
    assert not mirror.log_lines("warning", "again from")


def test_a_site_that_is_down_is_awaited_and_reported_once(cluster_a, stack, flow_between, tmp_path):
    late = Kafka(tmp_path / "late")
    stack.callback(late.close)
    flow = flow_between(cluster_a, late)
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    mirror = flow.start()
    mirror.wait_for_log("warning", flow.b, "unreachable")
    late.start()
    flow.assert_copied(topic)
    assert len(mirror.log_lines("warning", "unreachable")) == 1

    with Traffic(flow.source, topic):
        flow.wait_for_progress(topic)
        late.kill()
        late.start()
        flow.wait_for_progress(topic)
    flow.assert_copied(topic)
