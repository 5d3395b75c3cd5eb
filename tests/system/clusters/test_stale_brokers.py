"""Two Apache Kafka brokers in two racks. The second can be cut off from the controller, or frozen."""

import signal
from contextlib import contextmanager

import pytest

from harness import wire
from harness.batches import numbered
from harness.brokers import KafkaCluster
from harness.mirror import Flow
from harness.process import twinlog
from harness.proxy import HangUp, Proxy, Relay
from harness.waiting import wait_until

SETTINGS = {
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    "broker.session.timeout.ms": 4000,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The second broker's clients pass `.proxy`, and its requests to the controller pass `.relay`."""
    cluster = KafkaCluster(tmp_path_factory.mktemp("racks"), 2, SETTINGS)
    first, second = cluster.nodes.values()
    with Relay(first.controller) as cluster.relay, Proxy(second) as cluster.proxy:
        first.settings |= {
            "broker.rack": "east",
            "advertised.listeners": f"PLAINTEXT://{first.bootstrap},CONTROLLER://{cluster.relay.bootstrap}",
        }
        second.settings |= {
            "broker.rack": "west",
            "controller.quorum.voters": f"1@{cluster.relay.bootstrap}",
            "advertised.listeners": f"PLAINTEXT://{cluster.proxy.bootstrap}",
        }
        with cluster:
            yield cluster


@contextmanager
def second_broker_fenced(cluster, is_frozen=False):
    first, second = cluster.nodes.values()
    cluster.wait_until_in_sync()
    cluster.relay.is_cut = True
    if is_frozen:
        second.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: list(first.metadata([])[0]) == [1], "the second broker to be fenced")
        yield
    finally:
        second.send_signal(signal.SIGCONT)
        cluster.relay.is_cut = False
        wait_until(lambda: len(first.metadata([])[0]) == 2, "the second broker to return")


def fetched_bytes(proxy):
    """A list that gains the size of each fetch response to a client."""
    sizes = []

    def note(request, body):
        if request.api == wire.FETCH:
            sizes.append(len(body))
        return body

    proxy.on_response = note
    return sizes


def test_links_and_commands_leave_a_deposed_leader(cluster, engine, name, stack, tmp_path):
    first, second = cluster.nodes.values()
    through_second = cluster.proxy.bootstrap
    replicated = {f"{kind}replication.factor": 2 for kind in ("", "offset.storage.", "checkpoints.topic.")}
    out = Flow(first, engine, name, tmp_path / "out", stack, {"A.bootstrap.servers": through_second})
    into = Flow(engine, first, f"in{name}", tmp_path / "in", stack, {"B.bootstrap.servers": through_second})
    topic, incoming = out.topic(assignment=[[2, 1]]), into.topic()
    first.create_topic(into.remote(incoming), assignment=[[2, 1]])
    for flow, each in ((out, topic), (into, incoming)):
        flow.source.append(each, numbered(10))
        flow.start(replicated if flow is into else {})
        flow.wait_for_end(each, 10)

    with second_broker_fenced(cluster):
        assert second.partitions(topic)[0][0] == 2  # It still takes itself for the leader.
        first.append(topic, numbered(10, first=10))
        engine.append(incoming, numbered(10, first=10))
        later = f"{name}-later"
        twinlog("topics", "--bootstrap-server", through_second, "--create", "--topic", later)
        first.append(later, numbered(5))
        out.wait_for_end(topic, 20)
        out.wait_for_end(later, 5)
        into.wait_for_end(incoming, 20)
        assert first.end_offset(into.remote(incoming)) == 20

        assert out.mirror.stop() == 0
        assert sorted(link["identical"] for link in out.command("verify")["links"]) == [5, 20]
        first.append(topic, numbered(7, first=20))
        lags = {link["topic"]: link["lag_records"] for link in out.command("status", status=None)["links"]}
        assert lags == {topic: 7, later: 0}

        first.commit(out.group(), topic, 25)
        described = twinlog(
            "groups", "--bootstrap-server", through_second, "--describe", "--group", out.group()
        )
        assert "25" in described.stdout.split()
        out.command("failover", "--from", out.a, "--to", out.b, "--yes", "--quiet-for", "0.5")
        assert engine.end_offset(out.remote(topic)) == 27
        assert engine.committed(out.group(), out.remote(topic)) == 25
        assert into.mirror.stop() == 0


def test_a_frozen_broker_holds_up_no_description(cluster, name, tmp_path):
    first = cluster.nodes[1]
    topic = first.create_topic(name, assignment=[[1]])
    patient = tmp_path / "client.properties"
    patient.write_text("request.timeout.ms=600000\nsocket.connection.setup.timeout.ms=600000\n")
    servers = f"{cluster.proxy.bootstrap},{first.bootstrap}"
    with second_broker_fenced(cluster, is_frozen=True):
        listed = twinlog("topics", "--bootstrap-server", servers, "--command-config", patient, "--list")
    assert topic in listed.stdout.split()


def test_a_rack_is_read_from_its_replica_while_that_serves(cluster, engine, flow_between):
    first = cluster.nodes[1]
    flow = flow_between(
        first, engine, {"A.consumer.client.rack": "west", "A.consumer.metadata.max.age.ms": 8000}
    )
    topic = flow.topic(assignment=[[1, 2]])
    sizes = fetched_bytes(cluster.proxy)

    def copy_a_large_record():
        """Returns whether it came from the second broker."""
        sizes.clear()
        flow.wait_for_end(topic, first.append(topic, numbered(1, size=50_000)) + 1)
        return max(sizes, default=0) > 50_000

    flow.start()
    flow.wait_until(copy_a_large_record, "a read from the replica")

    def refuse(request):
        if request.api == wire.FETCH:
            raise HangUp

    cluster.proxy.on_request = refuse
    assert not copy_a_large_record()
    cluster.proxy.on_request = lambda request: None
    flow.wait_until(copy_a_large_record, "a return to the replica")
    flow.assert_copied(topic)


def test_a_replica_that_falls_behind_is_left(cluster, engine, flow_between):
    first = cluster.nodes[1]
    flow = flow_between(first, engine, {"A.consumer.client.rack": "west", "A.request.timeout.ms": 600_000})
    topic = flow.topic(assignment=[[1, 2]])
    sizes = fetched_bytes(cluster.proxy)
    flow.start()
    flow.wait_until(lambda: first.append(topic, numbered(1, size=5000)) and max(sizes, default=0) > 5000)
    cluster.proxy.drop_silently()
    first.append(topic, numbered(10))
    flow.assert_copied(topic)
    assert flow.mirror.log_lines(topic, "fallen behind")
