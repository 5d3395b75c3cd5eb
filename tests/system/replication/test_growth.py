"""Clusters that gain and lose nodes and replicas while clients write and read."""

import json
import re
import shutil

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from harness.clients import Clients
from harness.clusters import BOTH, EngineCluster
from harness.process import free_port, kafka_tool, twinlog
from harness.site import Site
from harness.waiting import wait_for_value, wait_until


def replicas_of(site, topic):
    return [replicas for _, (_, replicas, _) in sorted(site.partitions(topic).items())]


def write_plan(folder, topic, lists):
    entries = [{"topic": topic, "partition": index, "replicas": each} for index, each in enumerate(lists)]
    (file := folder / "plan.json").write_text(json.dumps({"version": 1, "partitions": entries}))
    return ["--reassignment-json-file", file]


def add_inner_listener(node):
    node.inner = f"127.0.0.1:{free_port()}"
    node.settings["listeners"] += f",INNER://{node.inner}"
    node.settings["listener.security.protocol.map"] = (
        "PLAINTEXT:PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT"
    )
    node.settings["inter.broker.listener.name"] = "INNER"
    return node


def test_a_cluster_from_variables_grows_under_kafkas_tools(tmp_path):
    roles = ["controller"] * 3 + ["broker"] * 3
    cluster = EngineCluster(tmp_path, roles, {"cluster.id": "MkU3OEVBNTcwNTJENDM2Qg"}, from_variables=True)
    for node in cluster.having("broker"):
        add_inner_listener(node)
    with cluster, Clients(cluster, cluster.create_topic("orders", 3)) as clients:
        at = ["--bootstrap-server", cluster.bootstrap]
        clients.wait_for_progress()
        add_inner_listener(cluster.add("broker")).start()
        inner = {node.number: node.inner for node in cluster.having("broker")}
        wait_for_value(lambda: Site(inner[4]).metadata([])[0], inner)

        plan = write_plan(tmp_path, "orders", [[4, 5], [5, 6], [6, 4]])
        kafka_tool("reassign-partitions", *at, "--execute", *plan, "--throttle", 1_000_000)
        cluster.wait_for_reassignments()
        assert kafka_tool("reassign-partitions", *at, "--verify", *plan).count("is completed") == 3
        clients.wait_for_progress()

        (topics := tmp_path / "topics.json").write_text('{"version":1,"topics":[{"topic":"orders"}]}')
        wish = ["--topics-to-move-json-file", topics, "--broker-list", "6,7"]
        plan[1].write_text(kafka_tool("reassign-partitions", *at, "--generate", *wish).split()[-1])
        kafka_tool("reassign-partitions", *at, "--execute", *plan)
        wait_for_value(lambda: [sorted(each) for each in replicas_of(cluster, "orders")], [[6, 7]] * 3)
        kafka_tool("leader-election", *at, "--election-type", "preferred", "--all-topic-partitions")
        wait_until(
            lambda: all(leader == replicas[0] for leader, replicas, _ in cluster.placements().values())
        )

        cluster.grow_topic("orders", 10)
        clients.partitions = 10
        clients.wait_for_progress()

        fourth = cluster.add("controller").start()
        cluster.wait_for_voters(1, 2, 3, 8)
        status = kafka_tool("metadata-quorum", *at, "describe", "--status")
        assert "MkU3OEVBNTcwNTJENDM2Qg" in status
        assert re.findall(r'"id": (\d)', status) == list("12384567")
        table = kafka_tool(
            "metadata-quorum", "--bootstrap-controller", fourth.controller, "describe", "--replication"
        )
        assert (
            sorted(line.split()[-1] for line in table.splitlines()[1:])
            == ["Follower"] * 3 + ["Leader"] + ["Observer"] * 4
        )

        cluster.nodes[2].settings["controller.quorum.voters"] = cluster.voters()
        for number in (1, 2, 4):
            assert cluster.nodes[number].stop() == 0
            cluster.start(number)
            clients.wait_for_progress()
        cluster.nodes[3].kill()
        cluster.create_topic("needs-the-fourth", replicas=3)


def test_a_standalone_folder_becomes_the_first_node(tmp_path):
    cluster = EngineCluster(tmp_path, [BOTH])
    with Engine(cluster.nodes[1].folder) as alone:
        alone.append(alone.create_topic("earlier"), numbered(7))
        alone.commit("archivers", "earlier", 5)
    with cluster, Clients(cluster, cluster.create_topic("orders", 2)) as clients:
        clients.wait_for_progress()
        for _ in range(2):
            cluster.add(BOTH).start()
        cluster.wait_for_voters(1, 2, 3)
        cluster.command(
            "reassign", "--execute", "--additional", "--topic", "earlier,orders", "--replication-factor", 3
        )
        wait_until(
            lambda: all(len(synced) == 3 for *_, synced in cluster.placements().values()),
            "three replicas of all",
        )
        cluster.nodes[1].kill()
        clients.wait_for_progress()
        assert (len(cluster.records("earlier")), cluster.committed("archivers", "earlier")) == (7, 5)
        cluster.start(1)  # Its voters list names only itself.
        cluster.nodes[2].kill()
        clients.wait_for_progress()
    cluster.nodes[1].settings |= {"controller.quorum.voters": None}
    cluster.nodes[1].launch()
    assert cluster.nodes[1].wait() == 1
    assert "needs its controller.quorum.voters" in cluster.nodes[1].log()


def test_a_controller_that_lost_its_disk_rejoins(cluster):
    with Clients(cluster, cluster.create_topic("orders", 3, replicas=3)) as clients:
        clients.wait_for_progress()
        cluster.nodes[1].kill()
        shutil.rmtree(cluster.nodes[1].data)
        cluster.start(1)
        cluster.wait_for_voters(1, 2, 3)
        cluster.wait_until_in_sync()
        cluster.nodes[2].kill()
        clients.wait_for_progress()


def test_a_node_is_retired(tmp_path):
    with (
        EngineCluster(tmp_path, [BOTH] * 4) as cluster,
        Clients(cluster, cluster.create_topic("orders", 4, replicas=3)) as clients,
    ):
        clients.wait_for_progress()
        cluster.wait_for_voters(1, 2, 3, 4)
        number = cluster.quorum()["leader"]
        staying = sorted(set(cluster.nodes) - {number})
        at = ["--bootstrap-server", cluster.nodes[staying[0]].bootstrap]
        assert (
            "still holds replicas" in twinlog("quorum", *at, "--unregister-broker", number, status=1).stderr
        )
        cluster.command(
            "reassign",
            "--execute",
            "--topic",
            "orders,__consumer_offsets",
            "--broker-list",
            ",".join(map(str, staying)),
        )
        cluster.wait_for_reassignments()
        wait_for_value(lambda: list(cluster.nodes[number].data.glob("orders-*")), [])
        twinlog("quorum", *at, "--remove-controller", number)
        cluster.nodes[number].wait_for_log("has been removed from the quorum")
        assert "stop it first" in twinlog("quorum", *at, "--unregister-broker", number, status=1).stderr
        assert cluster.nodes[number].stop() == 0
        twinlog("quorum", *at, "--unregister-broker", number)
        cluster.wait_for_voters(*staying)
        wait_for_value(lambda: cluster.quorum()["observers"], "")
        active = cluster.quorum()["leader"]
        cluster.nodes[min(set(staying) - {active})].kill()
        at = ["--bootstrap-controller", cluster.nodes[active].controller]
        assert "Only 1 of the 2" in twinlog("quorum", *at, "--remove-controller", active, status=1).stderr
        clients.wait_for_progress()


def test_a_throttled_move_can_be_cancelled_or_sped_up(cluster, tmp_path):
    topic = cluster.create_topic("orders", assignment=[[1]])
    for _ in range(8):
        cluster.append(topic, numbered(9, size=100_000))
    plan = write_plan(tmp_path, topic, [[2]])
    copy = cluster.nodes[2].data / "orders-0"

    def start_slowly():
        cluster.command("reassign", "--execute", *plan, "--throttle", 1000)
        wait_until(lambda: sum(log.stat().st_size for log in copy.glob("*.log")), "a first batch")
        cluster.append(topic, numbered(1))
        assert cluster.command("reassign", "--verify", *plan)["partitions"][0]["state"] == "still in progress"
        assert sum(log.stat().st_size for log in copy.glob("*.log")) < 2_000_000

    (wrong := tmp_path / "wrong").mkdir()
    at = ["--bootstrap-server", cluster.bootstrap]
    refusal = twinlog(
        "reassign", *at, "--execute", *write_plan(wrong, topic, [[9]]), "--throttle", 1, status=1
    )
    assert "broker 9, which is not running" in refusal.stderr
    assert not cluster.config(topic)["leader.replication.throttled.replicas"]

    start_slowly()
    [move] = cluster.command("reassign", "--list")["reassignments"]
    assert (move["adding"], move["removing"]) == ("2", "1")
    assert (
        "--additional"
        in twinlog("reassign", "--bootstrap-server", cluster.bootstrap, "--execute", *plan, status=1).stderr
    )
    cluster.command("reassign", "--cancel", *plan)
    wait_until(lambda: not copy.exists(), "the copy to go")
    assert (
        cluster.command("reassign", "--verify", *plan, status=1)["partitions"][0]["state"] == "not as planned"
    )

    start_slowly()
    cluster.command("reassign", "--execute", "--additional", "--topic", topic, "--throttle", "100M")
    cluster.wait_for_reassignments()
    assert cluster.command("reassign", "--verify", *plan)["partitions"][0]["state"] == "completed"
    wait_for_value(lambda: cluster.config(topic)["leader.replication.throttled.replicas"] or "", "")
    assert (replicas_of(cluster, topic), len(cluster.records(topic))) == ([[2]], 74)


def test_replicas_are_placed_on_different_racks(tmp_path):
    cluster = EngineCluster(tmp_path, [BOTH, "broker", "broker", "broker"])
    for number, node in cluster.nodes.items():
        node.settings["broker.rack"] = "east" if number <= 2 else "west"
    with cluster:
        lists = replicas_of(cluster, cluster.create_topic("orders", 8, replicas=2))
    assert all(min(each) <= 2 < max(each) for each in lists)
    assert sorted(each[0] for each in lists) == [1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("roles", ["broker", BOTH])
def test_a_node_of_another_cluster_or_with_a_taken_id_is_refused(cluster, roles):
    cluster.wait_for_voters(1, 2, 3)
    stranger = cluster.add(roles)
    stranger.settings["cluster.id"] = "another"
    stranger.launch()
    assert stranger.wait() == 1
    assert f"belongs to cluster another, not {cluster.quorum()['cluster_id']}" in stranger.log()

    stranger.settings["cluster.id"] = None
    cluster.start(4)
    twin = cluster.add(roles)
    voters = stranger.settings["controller.quorum.voters"].replace(stranger.controller, twin.controller)
    twin.settings |= {"node.id": 4, "controller.quorum.voters": voters}
    twin.launch()
    assert twin.wait() == 1
    assert "node.id 4 is in use" in twin.log()
    assert cluster.metadata([])[0][4] == stranger.bootstrap
    assert stranger.running
    cluster.wait_for_voters(*range(1, 5 if roles == BOTH else 4))
    assert not stranger.log_lines("etcd member has ended")
