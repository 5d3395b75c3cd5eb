"""Clusters of engine nodes on loopback ports, and a ZooKeeper ensemble for them."""

import json
import socket
from contextlib import ExitStack

from harness.brokers import Engine
from harness.process import Process, free_port, twinlog, write_properties
from harness.site import Site
from harness.waiting import wait_until

BOTH = "broker,controller"


class Node(Engine):
    """It is ready once it has joined its cluster. `.controller` is its address as a controller."""

    def __init__(self, folder, number, roles, from_variables=False):
        super().__init__(folder)
        self.number, self.roles = number, roles
        self.controller = f"127.0.0.1:{free_port()}"
        self._from_variables = from_variables
        listeners = {
            "broker": f"PLAINTEXT://{self.bootstrap}",
            "controller": f"CONTROLLER://{self.controller}",
        }
        self.settings |= {
            "node.id": number,
            "process.roles": roles,
            "listeners": ",".join(listeners[role] for role in roles.split(",")),
            "controller.listener.names": "CONTROLLER",
        }
        if from_variables:
            self.command.pop()

    def launch(self):
        if self._from_variables:
            self.env |= {
                "CLUSTER_ID" if key == "cluster.id" else "KAFKA_" + key.upper().replace(".", "_"): str(value)
                for key, value in self.settings.items()
                if value is not None
            }
        super().launch()

    def ready(self):
        return bool(self.log_lines("is serving on"))


class EngineCluster(Site):
    """`roles` has one entry for each of `.nodes`, which are numbered from 1. `settings` go to all."""

    def __init__(self, folder, roles=(BOTH,) * 3, settings=None, from_variables=False):
        super().__init__("")
        self.nodes = {}
        self._folder, self._from_variables = folder, from_variables
        self._settings = {"group.initial.rebalance.delay.ms": 0} | (settings or {})
        self._stack = ExitStack()
        for each in roles:
            self.add(each)
        for node in self.nodes.values():
            node.settings["controller.quorum.voters"] = self.voters()

    def add(self, roles):
        """A node that is not started yet. Only its own voters list names it."""
        number = len(self.nodes) + 1
        node = self.nodes[number] = Node(self._folder / f"node-{number}", number, roles, self._from_variables)
        node.settings |= {"controller.quorum.voters": self.voters()} | self._settings
        self.bootstrap = ",".join(broker.bootstrap for broker in self.having("broker"))
        self._stack.callback(node.close)
        return node

    def having(self, role):
        return [node for node in self.nodes.values() if role in node.roles]

    def voters(self):
        return ",".join(f"{node.number}@{node.controller}" for node in self.having("controller")) or None

    def __enter__(self):
        try:
            self.start(*self.nodes)
            for node in self.having("broker"):
                node.wait_until(
                    lambda node=node: len(node.metadata([])[0]) == len(self.having("broker")), "every broker"
                )
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._stack.close()

    def start(self, *numbers):
        """Side by side, because each may need the others."""
        for number in numbers:
            self.nodes[number].launch()
        for number in numbers:
            self.nodes[number].start()

    def command(self, name, *arguments, status=0):
        """Runs `twinlog NAME ARGUMENTS --json` on the cluster, and returns what it printed."""
        result = twinlog(name, "--bootstrap-server", self.bootstrap, *arguments, "--json", status=status)
        return json.loads(result.stdout) if result.stdout else None

    def quorum(self):
        """The row of `twinlog quorum --status`, once there is an active controller."""
        return wait_until(lambda: self.command("quorum", status=None), "a quorum")["quorum"][0]

    def wait_for_voters(self, *numbers):
        wanted = ",".join(map(str, numbers))
        wait_until(lambda: self.quorum()["voters"] == wanted, f"the voters to be {wanted}")

    def wait_for_reassignments(self):
        wait_until(
            lambda: not self.command("reassign", "--list")["reassignments"], "the reassignments to end"
        )


class ZooKeeper(Process):
    """One server of Debian's ZooKeeper."""

    def __init__(self, folder, number, servers):
        self.port = free_port()
        settings = {
            "dataDir": folder,
            "clientPortAddress": "127.0.0.1",
            "clientPort": self.port,
            "admin.enableServer": False,
            "tickTime": 500,
            "initLimit": 40,
            "syncLimit": 10,
        }
        file = write_properties(folder / "zoo.cfg", settings | servers)
        (folder / "myid").write_text(f"{number}\n")
        java = ["java", "-Xmx128M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        main = ["-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.quorum.QuorumPeerMain"]
        super().__init__([*java, *main, file], folder / "zookeeper.log")

    def mode(self):
        """ "leader", "follower" or "standalone"; None while it does not serve."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
                connection.sendall(b"srvr")
                answer = connection.makefile().read()
        except OSError:
            return None
        return answer.partition("Mode: ")[2].partition("\n")[0] or None

    def ready(self):
        return self.mode()


class Ensemble:
    def __init__(self, folder, size=3):
        numbers = range(1, size + 1)
        servers = {f"server.{n}": f"127.0.0.1:{free_port()}:{free_port()}" for n in numbers if size > 1}
        self.servers = [ZooKeeper(folder / f"zookeeper-{number}", number, servers) for number in numbers]
        self.connect = ",".join(f"127.0.0.1:{server.port}" for server in self.servers)

    def __enter__(self):
        with ExitStack() as stack:
            for server in self.servers:
                stack.callback(server.close)
                server.launch()
            for server in self.servers:
                server.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def leader(self):
        return wait_until(
            lambda: next((each for each in self.servers if each.mode() == "leader"), None), "a leader"
        )
