"""A proxy in front of one plain-text broker, through which a test watches and disturbs the mirror."""

import contextlib
import itertools
import queue
import socket
import threading
import time
from dataclasses import dataclass

from harness import wire
from harness.batches import parse_batches
from harness.process import free_port
from harness.site import Site

_PRODUCE_REQUEST = "str i16 i32 [str [i32 bytes]]"
_FLEXIBLE_PRODUCE = 9
_CREATE_TOPICS, _POLICY_VIOLATION = 19, 44


@dataclass
class Request:
    api: int
    version: int
    correlation_id: bytes
    rest: bytes  # What follows the client id: in flexible versions, the header's tags come first.
    answer: bytes | None = None  # If `on_request` sets this, the broker never sees the request.
    connection: int = 0  # Counts the proxy's connections from 1.

    @classmethod
    def parse(cls, frame):
        client_id_size = max(int.from_bytes(frame[8:10], signed=True), 0)
        return cls(*wire.decode("i16 i16", frame[:4]), frame[4:8], frame[10 + client_id_size :])

    def writes(self):
        """[(topic, partition, [Batch])] of a Produce request; empty for any other."""
        if self.api != wire.PRODUCE:
            return []
        flexible = self.version >= _FLEXIBLE_PRODUCE
        *_, topics = wire.decode(_PRODUCE_REQUEST, self.rest[flexible:], flexible)
        return [(topic, index, parse_batches(data)) for topic, parts in topics for index, data in parts]

    def writes_to(self, topic):
        return any(written == topic for written, _, _ in self.writes())


class HangUp(Exception):
    """Raised by a hook to break the connection."""


def _frames(connection):
    with connection.makefile("rb") as stream:
        while size := int.from_bytes(stream.read(4)):
            frame = stream.read(size)
            if len(frame) < size:
                return
            yield frame


class Proxy:
    """Give the mirror `.bootstrap`; the broker's own address is replaced by it in every response.

    `on_request(request)` runs before a request is passed on. `on_response(request, body)` returns
    the body to deliver. Responses are held back by `delay_s`, without holding up later requests.
    """

    def __init__(self, site):
        host, port = site.bootstrap.split(":")
        self._broker = (host, int(port))
        self._port = free_port()
        self.bootstrap = f"127.0.0.1:{self._port}"
        self.on_request = lambda request: None
        self.on_response = lambda request, body: body
        self.delay_s = 0
        self.trickle_bytes = None  # If set, a response goes in pieces of this size, ten a second.
        self.stall_after_bytes = None  # If set, a longer response stops there for good.
        self.has_stalled = False
        self.requests = []
        self.deepest_pipeline = 0  # The most requests that awaited their answer on one connection.
        self._sockets = []
        self._dropped = set()
        self._highest = {}

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", self._port))
        self._sockets.append(listener)
        self._spawn(self._accept, [listener])
        return self

    def drop_silently(self):
        """Nothing more passes on the connections that are open now, and the mirror is not told."""
        self._dropped.update(self._sockets)

    def offer_at_most(self, api, version):
        """Makes the broker look older, by its ApiVersions responses. Hooks do not see the change."""
        self._highest[api] = version

    def _with_lower_versions(self, body):
        edited = bytearray(body)
        for start in range(3, 7 * body[2] - 4, 7):  # The entries of version 3.
            api, _, highest = wire.decode("i16 i16 i16", body[start : start + 6])
            edited[start + 4 : start + 6] = min(highest, self._highest.get(api, highest)).to_bytes(
                2, signed=True
            )
        return bytes(edited)

    def refuse_topics(self, reason_against):
        """Refuses to create a topic if `reason_against(replicas, settings)` gives a reason."""

        def judge(request):
            if request.api != _CREATE_TOPICS:
                return
            topics, *_ = wire.decode("[str i32 i16 [i32 [i32]] [str str]] i32 bool", request.rest[1:], True)
            [(name, _, replicas, _, settings)] = topics
            if reason := reason_against(replicas, dict(settings)):
                refusal = (name, bytes(16), _POLICY_VIOLATION, reason, -1, -1, [])
                layout = "i32 [str uuid i16 str i32 i16 [str]]"
                request.answer = b"\0" + wire.encode(layout, 0, [refusal], flexible=True)

        self.on_request = judge

    def __exit__(self, *_):
        self._shut(self._sockets)
        for connection in self._sockets:
            connection.close()

    @staticmethod
    def _shut(sockets):
        for connection in sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _spawn(self, job, sockets, *arguments):
        def run():
            with contextlib.suppress(OSError, HangUp):
                job(*sockets, *arguments)
            self._shut(sockets)

        threading.Thread(target=run, daemon=True).start()

    def _accept(self, listener):
        for number in itertools.count(1):
            client = listener.accept()[0]
            try:
                pair = [client, socket.create_connection(self._broker)]
            except ConnectionError:  # The broker is down, or has not started yet.
                client.close()
                continue
            self._sockets += pair
            for connection in pair:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            unanswered = queue.SimpleQueue()
            self._spawn(self._pass_requests, pair, unanswered, number)
            self._spawn(self._pass_responses, pair, unanswered)

    def _pass_requests(self, client, broker, unanswered, number):
        for frame in _frames(client):
            if client in self._dropped:
                continue
            request = Request.parse(frame)
            request.connection = number
            self.requests.append(request)
            self.on_request(request)
            if request.answer is not None:  # A harmless request keeps its place in the order of answers.
                frame = wire.encode("i16 i16 i32 str", wire.API_VERSIONS, 0, 0, None)
            unanswered.put((request, time.monotonic() + self.delay_s))
            self.deepest_pipeline = max(self.deepest_pipeline, unanswered.qsize())
            broker.sendall(wire.encode("bytes", frame))

    def _pass_responses(self, client, broker, unanswered):
        real, own = (b"127.0.0.1" + port.to_bytes(4) for port in (self._broker[1], self._port))
        for frame in _frames(broker):
            request, due = unanswered.get()
            time.sleep(max(due - time.monotonic(), 0))
            if client in self._dropped:
                continue
            body = frame[4:] if request.api == wire.FETCH else frame[4:].replace(real, own)
            if (request.api, request.version) == (wire.API_VERSIONS, 3) and self._highest:
                body = self._with_lower_versions(body)
            body = body if request.answer is None else request.answer
            self._deliver(
                client, wire.encode("bytes", request.correlation_id + self.on_response(request, body))
            )

    def _deliver(self, client, response):
        if self.stall_after_bytes and len(response) > self.stall_after_bytes:
            client.sendall(response[: self.stall_after_bytes])
            self._dropped.add(client)
            self.has_stalled = True
            return
        step = self.trickle_bytes or len(response)
        for start in range(0, len(response), step):
            if start:
                time.sleep(0.1)
            client.sendall(response[start : start + step])


class Relay(Proxy):
    """Passes bytes to an address unread. While `is_cut`, it drops them, and neither side is told."""

    def __init__(self, address):
        super().__init__(Site(address))
        self.is_cut = False

    def _pass_requests(self, client, broker, *_):
        while data := client.recv(1 << 16):
            if self.is_cut:
                self._dropped.add(client)
            if client not in self._dropped:
                broker.sendall(data)
            elif not self.is_cut:
                return

    def _pass_responses(self, client, broker, unanswered):
        self._pass_requests(broker, client, unanswered)
