"""What bare connections carry across a network: the floor of the cases."""

import selectors
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

from long_link.networks import Network

KAFKA_BUFFER_BYTES = 102_400
WARM_UP_S, MEASURED_S = 2, 3

# The pace of 400 MB/s at most keeps a relay, which takes all that it is offered, from filling memory.
_WRITER = """
import socket, sys, threading, time
def write():
    connection, zeros = socket.create_connection(sys.argv[1:3]), bytes(4_000_000)
    while True:
        connection.sendall(zeros)
        time.sleep(0.01)
for _ in range(int(sys.argv[3])):
    threading.Thread(target=write).start()
"""


def bare_tcp_rate(network: Network, connections: int, has_default_buffer: bool) -> float:
    """In MB/s, to a distant reader that does nothing else."""
    route, buffer = network.route(distant=True), bytearray(1 << 20)
    host, port = route.bound.split(":")
    with ExitStack() as stack:
        server = stack.enter_context(socket.socket())
        if has_default_buffer:
            server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, KAFKA_BUFFER_BYTES)
        server.bind((host, int(port)))
        server.listen()
        server.settimeout(60)
        command = [sys.executable, "-c", _WRITER, *route.advertised.split(":"), str(connections)]
        writer = stack.enter_context(subprocess.Popen(network.enter + command, stderr=subprocess.DEVNULL))
        stack.callback(writer.kill)
        selector = stack.enter_context(selectors.DefaultSelector())
        for _ in range(connections):
            accepted = stack.enter_context(server.accept()[0])
            selector.register(accepted, selectors.EVENT_READ, accepted)

        def read_for(seconds: float) -> int:
            size, until = 0, time.monotonic() + seconds
            while time.monotonic() < until:
                size += sum(key.data.recv_into(buffer) for key, _ in selector.select(0.01))
            return size

        read_for(WARM_UP_S)
        return read_for(MEASURED_S) / MEASURED_S / 1e6
