"""Three replicas with acks=all, on three combined nodes of the engine and of Apache Kafka."""

import time
from pathlib import Path

from bench.broker import LOADS, RECORDS, write_and_read
from bench.figures import CPU, OURS, PEER
from bench.rig import Rig
from harness.brokers import KafkaCluster
from harness.clients import Clients
from harness.clusters import EngineCluster

CASES = {"replicas-none": LOADS["broker-none"], "replicas-lz4": LOADS["broker-lz4"]}
DEFAULT_REFRESH = {"topic.metadata.refresh.interval.ms": 300_000}


def cluster_of(rig: Rig, program: str) -> KafkaCluster | EngineCluster:
    if program == OURS:
        return EngineCluster(rig.folder / program)
    cluster = rig.kafka_cluster(program, {"broker.heartbeat.interval.ms": None})
    voters = ",".join(f"{number}@{node.controller}" for number, node in cluster.nodes.items())
    for node in cluster.nodes.values():
        node.settings |= {
            "process.roles": "broker,controller",
            "listeners": f"PLAINTEXT://{node.bootstrap},CONTROLLER://{node.controller}",
            "controller.quorum.voters": voters,
        }
    return cluster


def with_children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for each in lists for child in each.read_text().split())]


def run(rig: Rig, names: list[str]) -> None:
    records = int(RECORDS * rig.scale / 2)
    for program in (PEER, OURS):
        with cluster_of(rig, program) as cluster:
            pids = [pid for node in cluster.nodes.values() for pid in with_children(node.pid)]
            for name in names:
                settings = [*CASES[name], "acks=all"]
                write_and_read(rig, cluster, pids, settings, records // 2, 3)  # Warms up the JVMs.
                for _ in range(rig.runs):
                    rig.figures.add(name, program, write_and_read(rig, cluster, pids, settings, records, 3))
    for name in names:
        rig.figures.times_less(name, CPU, 2)


def run_kills(rig: Rig, _: list[str]) -> None:
    """Each node is killed in turn while it leads, so the active controller is among them."""
    for program in (PEER, OURS):
        with cluster_of(rig, program) as cluster:
            for number, node in cluster.nodes.items():
                order = [number, *(other for other in cluster.nodes if other != number)]
                with Clients(
                    cluster,
                    cluster.create_topic(f"led-by-{number}", assignment=[order]),
                    f"readers-{number}",
                    DEFAULT_REFRESH,
                ) as clients:
                    clients.wait_for_progress()
                    killed = time.monotonic()
                    node.kill()
                    clients.wait_for_progress()
                    rig.figures.add("leader-kill", program, {"s": clients.longest_pause_s(killed)})
                    node.start()
                cluster.wait_until_in_sync()
    rig.figures.limit("leader-kill", "s", 5)
