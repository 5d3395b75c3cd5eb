"""The network among a cluster's nodes, which can be split while clients still reach every node."""

import re
from collections.abc import Collection
from contextlib import ExitStack

from harness.clusters import EngineCluster
from relay import Cut, Relay, add_listener


def _node_in(first_request: bytes) -> int:
    """A node's client id has its number."""
    found = re.search(rb"twinlog-node-(\d+)", first_request)
    return int(found[1]) if found else 0


class Mesh:
    """Make it before the cluster starts. Every connection from one node to another then crosses a relay."""

    def __init__(self, cluster: EngineCluster, stack: ExitStack) -> None:
        self._relay = stack.enter_context(Relay(0, _node_in))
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
