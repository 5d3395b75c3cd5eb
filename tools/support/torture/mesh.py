"""The network among a cluster's nodes, which can be split while clients still reach every node."""

import contextlib
import os
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from harness.clusters import EngineCluster
from relay import Cut, Relay, add_listener


class Mesh:
    """Make it before the cluster starts. Every connection from one node to another then crosses a relay."""

    def __init__(self, cluster: EngineCluster, stack: ExitStack) -> None:
        self._nodes = cluster.nodes
        self._relay = stack.enter_context(Relay(0, self._node_at))
        self._servers: dict[int, int] = {}  # By port.
        voters = []
        for number, node in cluster.nodes.items():
            routes = self._relay.route(), self._relay.route(int(node.controller.split(":")[1]))
            add_listener(node, "INNER", routes[0])
            voters.append(f"{number}@{routes[1].advertised}")
            self._servers |= {int(route.bound.split(":")[1]): number for route in routes}
        for node in cluster.nodes.values():
            node.settings |= {
                "inter.broker.listener.name": "INNER",
                "controller.quorum.voters": ",".join(voters),
            }

    def isolate(self, numbers: Collection[int], cut: Cut | None) -> None:
        """Each of these nodes from every other."""
        self._relay.cut(cut, lambda origin, port: origin in numbers or self._servers[port] in numbers)

    def _node_at(self, port: int) -> int:
        """The node whose connection has this local port, or 0."""
        sockets = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        names = {f"socket:[{fields[9]}]" for fields in sockets if fields[1].endswith(f":{port:04X}")}
        for number, node in self._nodes.items():
            with contextlib.suppress(OSError):
                for descriptor in os.scandir(f"/proc/{node.pid}/fd") if node.running else ():
                    with contextlib.suppress(OSError):
                        if os.readlink(descriptor) in names:
                            return int(number)
        return 0
