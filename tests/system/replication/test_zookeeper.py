"""Clusters on ZooKeeper, set up with the keys of an old Kafka."""

from harness.batches import numbered
from harness.brokers import Engine
from harness.clients import Clients
from harness.clusters import EngineCluster, Ensemble
from harness.process import run


def on_zookeeper(folder, connect, brokers):
    cluster = EngineCluster(folder, ["broker"] * brokers)
    for number, node in cluster.nodes.items():
        node.settings |= dict.fromkeys(["node.id", "process.roles", "listeners", "controller.listener.names"])
        node.settings |= {
            "broker.id": number,
            "host.name": "127.0.0.1",
            "port": node.port,
            "zookeeper.connect": connect,
        }
    return cluster


def shell(ensemble, *words):
    main = ["-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.ZooKeeperMain"]
    return run("java", *main, "-server", ensemble.connect, *words).stdout


def test_three_brokers_survive_the_loss_of_a_broker_and_of_zookeepers_leader(stack, tmp_path):
    ensemble = stack.enter_context(Ensemble(tmp_path))
    cluster = stack.enter_context(on_zookeeper(tmp_path, ensemble.connect + "/sites/east", 3))
    with Clients(cluster, cluster.create_topic("orders", 3, replicas=3)) as clients:
        clients.wait_for_progress()
        active = cluster.quorum()["leader"]
        cluster.nodes[active].kill()
        clients.wait_for_progress()
        ensemble.leader().kill()
        clients.wait_for_progress()
        cluster.start(active)
        cluster.wait_until_in_sync()
        cluster.nodes[active % 3 + 1].kill()
        clients.wait_for_progress()


def test_kafkas_own_state_is_refused_untouched_and_a_standalone_folder_moves_in(stack, tmp_path):
    ensemble = stack.enter_context(Ensemble(tmp_path, 1))
    shell(ensemble, "create", "/brokers")
    refused = on_zookeeper(tmp_path / "refused", ensemble.connect, 1).nodes[1]
    stack.callback(refused.close)
    refused.launch()
    assert refused.wait() == 1
    assert "holds Apache Kafka's state at /brokers" in refused.log()
    assert "[brokers, zookeeper]" in shell(ensemble, "ls", "/")

    cluster = on_zookeeper(tmp_path, ensemble.connect + "/twinlog", 2)
    with Engine(cluster.nodes[1].folder) as alone:
        alone.append(alone.create_topic("earlier"), numbered(7))
    stack.enter_context(cluster.nodes[1])
    stack.enter_context(cluster.nodes[2])
    assert len(cluster.nodes[2].records("earlier")) == 7

    other = on_zookeeper(tmp_path / "other", ensemble.connect + "/other", 1).nodes[1]
    stack.enter_context(other)
    moved = cluster.nodes[2]
    assert moved.stop() == 0
    moved.settings["zookeeper.connect"] = other.settings["zookeeper.connect"]
    moved.launch()
    assert moved.wait() == 1
    assert "belongs to cluster" in moved.log()
