import argparse
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import long_link
from bench.rig import (
    PRODUCTION_JVM,
    RECORD_BYTES,
    checksums,
    default_intervals,
    end_offsets,
    load_backlog,
    report_goals,
)
from harness.brokers import Kafka
from harness.mirror import Flow, Mirror, MirrorMaker2
from harness.process import Process
from long_link.networks import Namespaces, Network, Proxied
from relay import add_listener
from workspace import say, workspace

ROUND_TRIP_S = 0.1
GOAL_MB_PER_S = 50
WARM_UP_SHARE = 0.4  # Of a copy's time. It holds TCP's slow start and the JVM's warm-up.
FIRST_RECORD_S = 300

Samples = list[tuple[float, int]]  # When, and how many bytes had arrived.


@dataclass(frozen=True)
class Case:
    distant: str
    partitions: int

    @property
    def topic(self) -> str:
        return f"backlog-{self.partitions}"


CASES = {"target": Case("target", 1), "source": Case("source", 1), "source-12": Case("source", 12)}


@dataclass(frozen=True)
class Buffers:
    """The brokers' socket buffers, and the kernel's limits for receiving and sending."""

    broker_settings: dict[str, int]
    kernel_limits: tuple[int, int]


_KERNEL_SIZED = {"socket.receive.buffer.bytes": -1, "socket.send.buffer.bytes": -1}
_USUAL_LIMITS = (6 << 20, 4 << 20)
BUFFERS = {
    "default": Buffers({}, _USUAL_LIMITS),
    "broker": Buffers(_KERNEL_SIZED, _USUAL_LIMITS),
    "broker+kernel": Buffers(_KERNEL_SIZED, (32 << 20, 32 << 20)),
}


@dataclass(frozen=True)
class Program:
    title: str
    process: type[Mirror | MirrorMaker2]
    settings: dict[str, object] = field(default_factory=dict)


TWINLOG = Program("Twinlog", Mirror)
TUNED: dict[str, object] = {
    "tasks.max": 12,
    "offset.lag.max": 10_000,
    "B.producer.batch.size": 1_000_000,
    "B.producer.linger.ms": 10,
    "B.producer.buffer.memory": 64 << 20,
    "B.producer.max.request.size": 8 << 20,
    "B.producer.enable.idempotence": True,
    "B.producer.max.in.flight.requests.per.connection": 5,
    "B.producer.send.buffer.bytes": -1,
    "A.consumer.receive.buffer.bytes": -1,
    "A.consumer.max.partition.fetch.bytes": 16 << 20,
    "A.consumer.max.poll.records": 5000,
}
PEERS = [Program("MirrorMaker 2", MirrorMaker2), Program("MirrorMaker 2, tuned", MirrorMaker2, TUNED)]


@dataclass(frozen=True)
class Result:
    buffers: str
    case: str
    program: str
    mb_per_s: float
    intact: bool | None = None  # None if there is no copy to check.

    def __str__(self) -> str:
        copy = {None: "", True: "matches", False: "DIFFERS"}[self.intact]
        return f"{self.buffers:15}{self.case:11}{self.program:22}{self.mb_per_s:8.2f}  {copy}".rstrip()


def steady_rate(samples: Samples) -> float:
    """In MB/s, after the warm-up."""
    (start_s, _), (end_s, end_bytes) = samples[0], samples[-1]
    first_s, first_bytes = [s for s in samples if s[0] <= start_s + WARM_UP_SHARE * (end_s - start_s)][-1]
    if first_s == end_s:
        sys.exit("The copy was too short to measure: raise --records or --seconds.")
    return (end_bytes - first_bytes) / (end_s - first_s) / 1e6


def bare_tcp_rate(network: Network, length_s: float = 6) -> float:
    """What one connection carries to a distant reader that does nothing else."""
    route = network.route(distant=True)
    host, port = route.bound.split(":")
    # The pace of 400 MB/s at most keeps a relay, which takes all that it is offered, from filling memory.
    writer = [sys.executable, "-c", _ZEROS, *route.advertised.split(":")]
    samples, buffer = [(time.monotonic(), 0)], bytearray(1 << 20)
    with socket.create_server((host, int(port))) as server, subprocess.Popen(network.enter + writer) as child:
        try:
            server.settimeout(FIRST_RECORD_S)
            with server.accept()[0] as connection:
                while samples[-1][0] < samples[0][0] + length_s and (size := connection.recv_into(buffer)):
                    samples.append((time.monotonic(), samples[-1][1] + size))
                child.kill()
        finally:
            child.kill()
    return steady_rate(samples)


_ZEROS = """
import socket, sys, time
connection, zeros = socket.create_connection(sys.argv[1:]), bytes(4_000_000)
while True:
    connection.sendall(zeros)
    time.sleep(0.01)
"""


class Bench:
    """Two brokers, each with a near and a far listener for the mirror."""

    def __init__(
        self, network: Network, records: int, limit_s: float, folder: Path, stack: ExitStack
    ) -> None:
        self._network, self._records, self._limit_s, self._folder = network, records, limit_s, folder
        self._brokers: dict[str, Kafka] = {}
        self._addresses: dict[tuple[str, bool], str] = {}
        self._copies = 0
        for site in ("source", "target"):
            broker = Kafka(folder / site, {"log.segment.delete.delay.ms": 0}, env=PRODUCTION_JVM)
            self._brokers[site] = broker
            stack.callback(broker.close)
            for name, distant in (("NEAR", False), ("FAR", True)):
                route = network.route(distant)
                add_listener(broker, name, route)
                self._addresses[site, distant] = route.advertised

    def restart(self, buffers: Buffers) -> None:
        if isinstance(self._network, Namespaces):
            self._network.limit_tcp_buffers(*buffers.kernel_limits)
        for broker in self._brokers.values():
            if broker.running:
                broker.stop()
            broker.settings |= dict.fromkeys(_KERNEL_SIZED) | buffers.broker_settings
            broker.launch()
        for broker in self._brokers.values():
            broker.start()

    def measure(self, case: Case, program: Program) -> tuple[float, bool]:
        """The rate, and whether the copy matches the source as far as it got."""
        source, target = self._brokers.values()
        if not source.partitions(case.topic):
            say(f"Loading {self._records:,} records into {case.topic}")
            payload = ["--record-size", str(RECORD_BYTES)]
            load_backlog(source, case.topic, case.partitions, self._records, payload, ["batch.size=16384"])
        self._copies += 1
        with ExitStack() as stack:
            flow = Flow(source, target, str(self._copies), self._folder / f"copy-{self._copies}", stack)
            sites = {
                f"{alias}.bootstrap.servers": self._addresses[site, site == case.distant]
                for alias, site in zip("AB", self._brokers, strict=True)
            }
            file = flow.write(default_intervals(flow) | sites | {"topics": case.topic} | program.settings)
            mirror = program.process(file, env=PRODUCTION_JVM)
            mirror.command[:0] = self._network.enter
            remote = flow.remote(case.topic)
            samples = self._follow(stack.enter_context(mirror), remote, case.partitions)
        # A killed mirror's last writes may still be landing, so both sides are read to the same counts.
        counts = end_offsets(target, remote, case.partitions)
        intact = checksums(target, remote, counts) == checksums(source, case.topic, counts)
        target.delete_topic(remote)
        return steady_rate(samples), intact

    def _follow(self, mirror: Process, topic: str, partitions: int) -> Samples:
        """Samples from the first record until the copy is complete or its time is up."""

        def arrived() -> int:
            return RECORD_BYTES * sum(end_offsets(self._brokers["target"], topic, partitions))

        first = mirror.wait_until(arrived, "the first record", FIRST_RECORD_S)
        samples = [(time.monotonic(), first)]
        deadline = time.monotonic() + self._limit_s
        while samples[-1][1] < RECORD_BYTES * self._records:
            time.sleep(0.1)
            size, now = arrived(), time.monotonic()
            if size > samples[-1][1] or now > deadline:
                samples.append((now, size))
            if now > deadline:
                break
        return samples


def measure_all(arguments: argparse.Namespace, folder: Path) -> Iterator[Result]:
    with ExitStack() as stack:
        network = (Namespaces if arguments.namespaces else Proxied)(ROUND_TRIP_S, stack)
        bench = Bench(network, arguments.records, arguments.seconds, folder, stack)
        for buffers in arguments.buffers or (BUFFERS if arguments.namespaces else ["default"]):
            say(f"Starting two Apache Kafka brokers, with buffers: {buffers}")
            bench.restart(BUFFERS[buffers])
            yield Result(buffers, "", "bare TCP", bare_tcp_rate(network))
            for case in arguments.case or CASES:
                for program in [TWINLOG, *(PEERS if arguments.peer else [])]:
                    yield Result(buffers, case, program.title, *bench.measure(CASES[case], program))


def report(results: list[Result], namespaces: bool) -> bool:
    print(f"{'Buffers':15}{'Distant':11}{'':22}{'MB/s':>8}  Copy", *results, sep="\n")
    goals = {"every copy matches the source": all(result.intact is not False for result in results)}
    for result in results:
        # With smaller buffers TCP itself cannot carry the goal.
        possible = not namespaces or result.buffers == "broker+kernel"
        if possible and (result.case, result.program) == ("target", TWINLOG.title):
            goal = f"{result.mb_per_s:.0f} MB/s into a distant target, at least {GOAL_MB_PER_S}"
            goals[goal] = result.mb_per_s >= GOAL_MB_PER_S
    return report_goals(goals)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench long-link", description=long_link.__doc__)
    parser.add_argument("--namespaces", action="store_true", help="delay packets, not a proxy; needs root")
    parser.add_argument("--peer", action="store_true", help="also measure MirrorMaker 2, default and tuned")
    parser.add_argument("--case", action="append", choices=CASES, help="which site is distant (each in turn)")
    parser.add_argument("--buffers", action="append", choices=BUFFERS, help="what is tuned (see the docs)")
    parser.add_argument("--records", type=int, default=1_000_000, help="of 1,000 bytes each (%(default)s)")
    parser.add_argument("--seconds", type=float, default=20, help="the longest a copy runs (%(default)s)")
    parser.add_argument("--keep", action="store_true", help="keep logs and data")
    arguments = parser.parse_args()
    results = []
    with workspace("long-link") as space:
        space.keep = arguments.keep
        for result in measure_all(arguments, space.folder):
            say(str(result))
            results.append(result)
    return 0 if report(results, arguments.namespaces) else 1


if __name__ == "__main__":
    sys.exit(main())
