"""Two ways to put a broker far from the mirror. This process and the brokers stay close together."""

import collections
import ctypes
import fcntl
import os
import select
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol

from harness.process import free_port, run
from harness.waiting import wait_until
from relay import Relay, Route

_CLONE_NEWNET = 0x40000000
_TUNSETIFF, _TUNSETOFFLOAD = 0x400454CA, 0x400454D0
_IFF_TUN, _IFF_NO_PI, _IFF_VNET_HDR = 0x1, 0x1000, 0x4000
_TUN_F_CSUM, _TUN_F_TSO4 = 0x1, 0x2
_LARGEST_PACKET = 1 << 17


class Network(Protocol):
    enter: list[str]  # Put before a command, runs it where the mirror lives.

    def route(self, distant: bool) -> Route: ...


class Proxied:
    """Loopback, with a relay that holds bytes back. TCP's windows do not count."""

    def __init__(self, round_trip_s: float, stack: ExitStack) -> None:
        self.enter: list[str] = []
        self._relay = stack.enter_context(Relay(round_trip_s))

    def route(self, distant: bool) -> Route:
        if distant:
            return self._relay.route()
        address = f"127.0.0.1:{free_port()}"
        return Route(address, address)


class Namespaces:
    """Moves the calling thread, and all that it starts later, into a new network namespace.

    The mirror gets a second one. A veth pair joins them without delay, and two TUN devices with it, so
    TCP runs end to end across the delay. Both namespaces go with their last process. Needs root.
    """

    def __init__(self, round_trip_s: float, stack: ExitStack) -> None:
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET) != 0:
            raise SystemExit(f"Cannot make a network namespace: {os.strerror(ctypes.get_errno())}.")
        holder = stack.enter_context(subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE))
        ours, theirs = Path("/proc/thread-self/ns/net"), Path(f"/proc/{holder.pid}/ns/net")
        wait_until(lambda: theirs.readlink() != ours.readlink(), "the mirror's namespace")
        self.enter = ["nsenter", f"--net={theirs}"]

        run("ip", "link", "add", "name", "near1", "type", "veth", "peer", "name", "near2")
        devices = [_open_tun(name, stack) for name in ("far1", "far2")]
        for subnet, link in enumerate(("near", "far")):
            run("ip", "link", "set", "dev", f"{link}2", "netns", holder.pid)
            for host, enter in ((1, []), (2, self.enter)):
                run(*enter, "ip", "address", "add", f"10.0.{subnet}.{host}/24", "dev", f"{link}{host}")
                run(*enter, "ip", "link", "set", "dev", f"{link}{host}", "up", "txqueuelen", 30_000)
                run(*enter, "ip", "link", "set", "dev", "lo", "up")

        stopping = threading.Event()
        line = threading.Thread(target=_delay_packets, args=(*devices, round_trip_s / 2, stopping))
        line.start()
        stack.callback(line.join)
        stack.callback(stopping.set)

    def route(self, distant: bool) -> Route:
        address = f"10.0.{int(distant)}.1:{free_port()}"
        return Route(address, address)

    def limit_tcp_buffers(self, receive_bytes: int, send_bytes: int) -> None:
        """How far the kernel may grow a socket's buffers, in both namespaces and nowhere else."""
        limits = (
            f"net.ipv4.tcp_rmem=4096 131072 {receive_bytes}",
            f"net.ipv4.tcp_wmem=4096 16384 {send_bytes}",
        )
        for enter in ([], self.enter):
            run(*enter, "sysctl", "--write", *limits)


def _open_tun(name: str, stack: ExitStack) -> int:
    """With segmentation offload, like a network card: one read carries up to 64 KB of small packets."""
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    stack.callback(os.close, device)
    fcntl.ioctl(
        device, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TUN | _IFF_NO_PI | _IFF_VNET_HDR)
    )
    fcntl.ioctl(device, _TUNSETOFFLOAD, _TUN_F_CSUM | _TUN_F_TSO4)
    return device


def _delay_packets(one: int, other: int, delay_s: float, stopping: threading.Event) -> None:
    """Does the job of netem, which not every kernel has. Loses and reorders nothing."""
    peers = {one: other, other: one}
    on_the_way: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while not stopping.is_set():
        wait_s = max(on_the_way[0][0] - time.monotonic(), 0) if on_the_way else delay_s
        for device in select.select(list(peers), [], [], wait_s)[0]:
            with suppress(BlockingIOError):
                for _ in range(64):
                    packet = os.read(device, _LARGEST_PACKET)
                    on_the_way.append((time.monotonic() + delay_s, peers[device], packet))
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _, device, packet = on_the_way.popleft()
            os.write(device, packet)
