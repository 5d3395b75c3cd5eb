"""The network among a cluster's nodes, which can be split while clients still reach every node."""

import contextlib
import os
import socket
import struct
from collections.abc import Collection
from contextlib import ExitStack

from harness.clusters import EngineCluster
from relay import Cut, Relay, add_listener

# From sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_INODE_AT = 84


def _inode_of(own_port: int, peer_port: int) -> int:
    """Of a TCP socket on loopback, or 0. Reading /proc/net/tcp would stall the relay for tens of ms."""
    loopback = socket.inet_aton("127.0.0.1")
    question = struct.pack("=BBxxi", socket.AF_INET, socket.IPPROTO_TCP, -1)
    question += struct.pack("!HH16s16sIq", own_port, peer_port, loopback, loopback, 0, -1)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(question), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0) + question)
        answer = kernel.recv(4096)
    is_found = struct.unpack_from("=H", answer, 4)[0] == _SOCK_DIAG_BY_FAMILY
    return struct.unpack_from("=I", answer, _INODE_AT)[0] if is_found else 0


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

    def _node_at(self, own_port: int, peer_port: int) -> int:
        """The node that holds this connection, or 0."""
        name = f"socket:[{_inode_of(own_port, peer_port)}]"
        for number, node in self._nodes.items():
            with contextlib.suppress(OSError):
                for descriptor in os.scandir(f"/proc/{node.pid}/fd") if node.running else ():
                    with contextlib.suppress(OSError):
                        if os.readlink(descriptor) == name:
                            return int(number)
        return 0
