"""Brokers on loopback ports: Apache Kafka, alone or in a cluster, and Twinlog's engine.

Each is a Site and a context manager. `settings` are broker keys; None removes one of ours.
Change `.settings` before a start to restart with other ones. With listeners of your own, keep a
plain-text one at `.bootstrap`, or pass `port` and override `ready`.
"""

import base64
import os
import uuid
from contextlib import ExitStack
from pathlib import Path
from types import MappingProxyType

from harness.process import KAFKA, Process, Twinlog, free_port, kafka_tool, run, write_properties
from harness.site import Site

CURRENT_KAFKA = os.environ.get("KAFKA_VERSION", "4.3.1")

# Nothing here changes an answer; it makes a broker small and prompt.
PROMPT_SETTINGS = {
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.backoff.ms": 100,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
}


def _address(port):
    return f"127.0.0.1:{port}"


def _new_cluster_id():
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class _Broker(Site):
    """The part of a broker process that does not depend on who wrote it."""

    def __init__(self, folder, port):
        self.folder = folder
        self.port = port or free_port()
        self.data = folder / "data"
        self.file = folder / "server.properties"
        super().__init__(_address(self.port))

    def launch(self):
        write_properties(self.file, self.settings)
        super().launch()

    def ready(self):
        try:
            return bool(self.metadata([])[0])
        except ConnectionError:
            return False

    def close(self):
        self.disconnect()
        super().close()


class Engine(_Broker, Twinlog):
    def __init__(self, folder, settings=None, port=None, env=None):
        _Broker.__init__(self, folder, port)
        Twinlog.__init__(self, ["broker", self.file], folder / "engine.log", env)
        own = {"node.id": 1, "listeners": f"PLAINTEXT://{self.bootstrap}", "log.dirs": self.data}
        self.settings = own | (settings or {})


class Kafka(_Broker, Process):
    """One node: by default a cluster of one that is its own controller.

    To add listeners, extend `.settings["listeners"]` before the start. `format_options` go to
    `kafka-storage format`, and `env` may hold the variables of tools/kafka.
    """

    def __init__(self, folder, settings=None, port=None, env=None, version=CURRENT_KAFKA, format_options=()):
        _Broker.__init__(self, folder, port)
        command = [KAFKA, "server", self.file, *format_options]
        Process.__init__(self, command, folder / "kafka.log", {"KAFKA_VERSION": version} | (env or {}))
        self.controller = _address(free_port())
        own = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "log.dirs": self.data,
            "listeners": f"PLAINTEXT://{self.bootstrap},CONTROLLER://{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.controller}",
            "broker.heartbeat.interval.ms": 200,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
        }
        self.settings = own | PROMPT_SETTINGS | (settings or {})


class TieredKafka(Kafka):
    """A node whose remote storage is a directory, through the plugin in Kafka's own test jars."""

    # A topic with these soon has only its last segment on the broker's disk.
    TOPIC_SETTINGS = MappingProxyType(
        {"remote.storage.enable": "true", "segment.bytes": 1 << 20, "local.retention.ms": 1}
    )

    def __init__(self, folder, version=CURRENT_KAFKA):
        super().__init__(folder, version=version)
        jars = Path(kafka_tool("classpath", env=self.env, timeout=None).strip()).parents[1] / "test-jars"
        for name in ("kafka-storage", "kafka-clients"):
            if not (jars / f"{name}-{version}-test.jar").exists():
                artifact = f"-Dartifact=org.apache.kafka:{name}:{version}:jar:test"
                run(
                    "mvn",
                    "--batch-mode",
                    "dependency:copy",
                    artifact,
                    f"-DoutputDirectory={jars}",
                    timeout=None,
                )
        plugin = "org.apache.kafka.server.log.remote.storage.LocalTieredStorage"
        (folder / "remote").mkdir(parents=True)
        self.settings |= {
            "remote.log.storage.system.enable": True,
            "remote.log.storage.manager.class.name": plugin,
            "remote.log.storage.manager.class.path": f"{jars}/*",
            "rsm.config.dir": folder / "remote",
            "remote.log.metadata.manager.listener.name": "PLAINTEXT",
            "rlmm.config.remote.log.metadata.topic.replication.factor": 1,
            "rlmm.config.remote.log.metadata.topic.min.isr": 1,
            "rlmm.config.remote.log.metadata.topic.num.partitions": 1,
            "remote.log.manager.task.interval.ms": 200,
            "log.initial.task.delay.ms": 200,
            "log.retention.check.interval.ms": 200,
        }

    def wait_until_remote(self, topic, offset, partition=0):
        """Until the broker's own disk begins after the offset."""
        folder = self.data / f"{topic}-{partition}"
        self.wait_until(
            lambda: min((int(file.stem) for file in folder.glob("*.log")), default=0) > offset,
            f"{folder.name} to leave the disk",
        )


class _Group(Site):
    """Processes that start side by side and make one site."""

    def __init__(self, processes, brokers):
        super().__init__(",".join(broker.bootstrap for broker in brokers))
        self._processes = processes

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(self.disconnect)
            for process in self._processes:
                stack.callback(process.close)
                process.launch()
            for process in self._processes:
                process.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()


class KafkaCluster(_Group):
    """Brokers `.nodes[1]` to `.nodes[size]`. Node 1 is also the only controller, so stop the others."""

    def __init__(self, folder, size=3, settings=None, version=CURRENT_KAFKA):
        env = {"KAFKA_CLUSTER_ID": _new_cluster_id()}
        replicas = {
            "offsets.topic.replication.factor": size,
            "transaction.state.log.replication.factor": size,
        }
        self.nodes = {}
        for number in range(1, size + 1):
            node = Kafka(folder / f"node-{number}", replicas | (settings or {}), env=env, version=version)
            self.nodes[number] = node
            if number > 1:
                node.settings |= {
                    "node.id": number,
                    "process.roles": "broker",
                    "listeners": f"PLAINTEXT://{node.bootstrap}",
                    "controller.quorum.voters": f"1@{self.nodes[1].controller}",
                }
        super().__init__(self.nodes.values(), self.nodes.values())

    def __enter__(self):
        super().__enter__()
        for node in self.nodes.values():
            node.wait_until(lambda node=node: len(node.metadata([])[0]) == len(self.nodes), "every node")
        return self


class ZooKeeperKafka(_Group):
    """One broker of a release before 4.0, with its ZooKeeper."""

    def __init__(self, folder, version, settings=None):
        port = free_port()
        zookeeper_settings = {
            "dataDir": folder / "zookeeper",
            "clientPortAddress": "127.0.0.1",
            "clientPort": port,
            "admin.enableServer": False,
        }
        command = [KAFKA, "zookeeper", write_properties(folder / "zookeeper.properties", zookeeper_settings)]
        zookeeper = Process(command, folder / "zookeeper.log", {"KAFKA_VERSION": version})
        self.broker = Kafka(folder, version=version)
        kraft = ("node.id", "process.roles", "controller.listener.names", "controller.quorum.voters")
        self.broker.settings |= dict.fromkeys(kraft) | (settings or {})
        self.broker.settings |= {
            "broker.id": 1,
            "listeners": f"PLAINTEXT://{self.broker.bootstrap}",
            "zookeeper.connect": _address(port),
            "zookeeper.connection.timeout.ms": 120_000,
        }
        super().__init__([zookeeper, self.broker], [self.broker])
