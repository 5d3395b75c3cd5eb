"""TCP relays on loopback that delay and cut connections, and broker listeners that send clients to them."""

import asyncio
import contextlib
import enum
import socket
import struct
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from harness.brokers import Engine, Kafka
from harness.process import free_port

_CHUNK_BYTES = 1 << 20
_NO_LINGER = struct.pack("ii", 1, 0)  # Makes a close send a reset.


class Route(NamedTuple):
    """A server listens at `bound`, and its clients connect to `advertised`."""

    bound: str
    advertised: str


def add_listener(broker: Engine | Kafka, name: str, route: Route) -> None:
    """Call before the broker starts. Clients of this listener learn no address but `route.advertised`."""
    additions = {
        "listeners": ("", f"{name}://{route.bound}"),
        "advertised.listeners": (f"PLAINTEXT://{broker.bootstrap}", f"{name}://{route.advertised}"),
        "listener.security.protocol.map": ("PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT", f"{name}:PLAINTEXT"),
    }
    for key, (initial, entry) in additions.items():
        broker.settings[key] = f"{broker.settings.get(key, initial)},{entry}"


class Cut(enum.Enum):
    HOLD = enum.auto()  # Nothing passes, and all of it arrives when the cut ends.
    DROP = enum.auto()  # Connections go silent for good, as behind a firewall that forgot them.
    DROP_ANSWERS = enum.auto()  # The same, but requests still arrive.
    RESET = enum.auto()


Crosses = Callable[[int, int], bool]  # Whether a cut lies between an origin and a server's port.


def _always(_origin: int, _port: int) -> bool:
    return True


@dataclass(eq=False)
class _Connection:
    ends: list[asyncio.StreamWriter]  # The client's, then the server's.
    server_port: int
    origin: int | None = None  # Until the client has spoken.
    deaf: set[asyncio.StreamWriter] = field(default_factory=set)
    passing: asyncio.Event = field(default_factory=asyncio.Event)

    def suffer(self, cut: Cut | None) -> None:
        (self.passing.clear if cut is Cut.HOLD else self.passing.set)()
        if cut is Cut.DROP:
            self.deaf.update(self.ends)
        elif cut is Cut.DROP_ANSWERS:
            self.deaf.add(self.ends[0])
        elif cut is Cut.RESET:
            for end in self.ends:
                with contextlib.suppress(OSError):
                    end.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
                end.transport.abort()


class Relay:
    """One stretch of network, which any number of routes cross. It passes bytes and knows no protocol.

    It takes all that a sender offers, so TCP's windows do not limit the rate as on a real link.
    `round_trip_s` may be changed at any time, and the methods may be called from any thread.
    `origin_of` tells who a client is, from the first bytes that it sends.
    """

    def __init__(self, round_trip_s: float, origin_of: Callable[[bytes], int] = lambda _: 0) -> None:
        self.round_trip_s = round_trip_s
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._servers: list[asyncio.Server] = []
        self._connections: dict[_Connection, asyncio.Task[Any] | None] = {}
        self._cut: Cut | None = None
        self._crosses: Crosses = _always
        self._origin_of = origin_of

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def route(self, bound: int = 0) -> Route:
        """A port for a server, by default a free one, and another that reaches it through the relay."""
        bound, advertised = bound or free_port(), free_port()
        self._run(self._listen(advertised, bound))
        return Route(f"127.0.0.1:{bound}", f"127.0.0.1:{advertised}")

    def cut(self, cut: Cut | None, crosses: Crosses = _always) -> None:
        """Applies to open connections and to new ones, until it is called with None."""
        self._run(self._apply(cut, crosses))

    def _run(self, job: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _apply(self, cut: Cut | None, crosses: Crosses = _always) -> None:
        self._cut, self._crosses = cut, crosses
        for connection in self._connections:
            self._afflict(connection)

    def _afflict(self, connection: _Connection) -> None:
        connection.suffer(
            self._cut if self._crosses(connection.origin or 0, connection.server_port) else None
        )

    async def _close(self) -> None:
        for server in self._servers:
            server.close()
        await self._apply(Cut.RESET)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _listen(self, port: int, server_port: int) -> None:
        async def serve(from_client: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
            with contextlib.closing(client), contextlib.suppress(OSError):
                from_server, server = await asyncio.open_connection(
                    "127.0.0.1", server_port, limit=_CHUNK_BYTES
                )
                connection = _Connection([client, server], server_port)
                self._connections[connection] = asyncio.current_task()  # The loop holds tasks weakly.
                self._afflict(connection)
                with contextlib.closing(server):
                    await asyncio.gather(
                        self._carry(connection, from_client, server),
                        self._carry(connection, from_server, client),
                    )
                del self._connections[connection]

        self._servers.append(await asyncio.start_server(serve, "127.0.0.1", port, limit=_CHUNK_BYTES))

    async def _carry(
        self, connection: _Connection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """One direction. What was sent before a close still arrives, however late."""
        on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def take() -> None:
            with contextlib.suppress(OSError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    if connection.origin is None:
                        connection.origin = self._origin_of(chunk)
                        self._afflict(connection)
                    on_the_way.put_nowait((self._loop.time() + self.round_trip_s / 2, chunk))
            on_the_way.put_nowait((0, b""))

        async def deliver() -> None:
            while True:
                due, chunk = await on_the_way.get()
                if (wait_s := due - self._loop.time()) > 0:
                    await asyncio.sleep(wait_s)
                await connection.passing.wait()
                if not chunk:
                    break
                if writer not in connection.deaf and not writer.is_closing():
                    writer.write(chunk)
                    with contextlib.suppress(OSError):
                        await writer.drain()
            # The server is always told, so that forgotten connections do not pile up.
            if writer is connection.ends[1] or writer not in connection.deaf:
                writer.close()

        await asyncio.gather(take(), deliver())
