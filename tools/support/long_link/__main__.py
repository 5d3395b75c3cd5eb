import argparse
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import long_link
from bench.figures import OURS, PEER, Figures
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
from long_link.bare_tcp import bare_tcp_rate
from long_link.networks import Namespaces, Network, Proxied
from relay import add_listener
from workspace import say, workspace

ROUND_TRIP_S = 0.1
WARM_UP_SHARE = 0.4  # Of a copy's time. It holds TCP's slow start and the JVM's warm-up.
FIRST_RECORD_S = 300
RATE, FLOOR = "MB/s", "MB/s of a bare connection for each partition"

Samples = list[tuple[float, int]]  # When, and how many bytes had arrived.


@dataclass(frozen=True)
class Case:
    distant: str
    partitions: int
    least_mb_per_s: float | None = None
    is_cold: bool = False  # From the first byte, on brokers that have just started.

    @property
    def topic(self) -> str:
        return f"backlog-{self.partitions}"


CASES = {
    "source": Case("source", 1, 40),
    "source-12": Case("source", 12, 80),
    "target": Case("target", 1),
    "target-12": Case("target", 12),
    "target-cold": Case("target", 1, is_cold=True),
}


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


def rate_of(samples: Samples, left_out: float) -> float:
    """In MB/s, without that share of the time at the start."""
    (start_s, _), (end_s, end_bytes) = samples[0], samples[-1]
    first_s, first_bytes = [s for s in samples if s[0] <= start_s + left_out * (end_s - start_s)][-1]
    if first_s == end_s:
        sys.exit("The copy was too short to measure: raise --records or --seconds.")
    return (end_bytes - first_bytes) / (end_s - first_s) / 1e6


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

    def measure(self, case: Case, program: str, buffers: Buffers) -> tuple[float, bool]:
        """The rate, and whether the copy matches the source as far as it got."""
        source, target = self._brokers.values()
        if not source.partitions(case.topic):
            say(f"Loading {self._records:,} records into {case.topic}")
            payload = ["--record-size", str(RECORD_BYTES)]
            load_backlog(source, case.topic, case.partitions, self._records, payload, ["batch.size=16384"])
        if case.is_cold:
            self.restart(buffers)
        self._copies += 1
        with ExitStack() as stack:
            flow = Flow(source, target, str(self._copies), self._folder / f"copy-{self._copies}", stack)
            sites = {
                f"{alias}.bootstrap.servers": self._addresses[site, site == case.distant]
                for alias, site in zip("AB", self._brokers, strict=True)
            }
            settings = (
                default_intervals(flow) | sites | {"topics": case.topic} | (TUNED if program == PEER else {})
            )
            mirror = (MirrorMaker2 if program == PEER else Mirror)(flow.write(settings), env=PRODUCTION_JVM)
            mirror.command[:0] = self._network.enter
            remote = flow.remote(case.topic)
            samples = self._follow(stack.enter_context(mirror), remote, case.partitions)
        # A killed mirror's last writes may still be landing, so both sides are read to the same counts.
        counts = end_offsets(target, remote, case.partitions)
        intact = checksums(target, remote, counts) == checksums(source, case.topic, counts)
        target.delete_topic(remote)
        return rate_of(samples, 0 if case.is_cold else WARM_UP_SHARE), intact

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


def judge(figures: Figures, name: str) -> None:
    case = CASES[name]
    if case.least_mb_per_s:
        figures.judge(f"{name}, {RATE}", figures.values[name, RATE, OURS], "at least", case.least_mb_per_s)
    elif case.is_cold:
        figures.times_more(name, RATE, 2)
    else:
        share = figures.of(name, RATE) / figures.of(name, FLOOR)
        figures.judge(f"{name}, share of the bare connections' rate", [share], "at least", 0.9)


def measure_all(arguments: argparse.Namespace, figures: Figures, folder: Path) -> None:
    buffers = BUFFERS[arguments.buffers]
    has_default_buffer = arguments.namespaces and not buffers.broker_settings
    # The goals are for cold brokers behind a proxy, and otherwise for real TCP.
    with_goals = [name for name, case in CASES.items() if case.is_cold != arguments.namespaces]
    with ExitStack() as stack:
        network = (Namespaces if arguments.namespaces else Proxied)(ROUND_TRIP_S, stack)
        bench = Bench(network, arguments.records, arguments.seconds, folder, stack)
        bench.restart(buffers)
        for name in arguments.case or with_goals:
            case = CASES[name]
            for _ in range(arguments.runs):
                figures.add(name, OURS, {FLOOR: bare_tcp_rate(network, case.partitions, has_default_buffer)})
                for program in (OURS, PEER) if arguments.peer or case.is_cold else (OURS,):
                    rate, is_intact = bench.measure(case, program, buffers)
                    figures.add(name, program, {RATE: rate})
                    figures.require("every copy matches its source", is_intact)
            if name in with_goals:
                judge(figures, name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench long-link", description=long_link.__doc__)
    parser.add_argument("--namespaces", action="store_true", help="delay packets, not a proxy; needs root")
    parser.add_argument("--peer", action="store_true", help="also measure a tuned MirrorMaker 2")
    parser.add_argument("--case", action="append", choices=CASES, help="which site is distant (see the docs)")
    parser.add_argument("--buffers", choices=BUFFERS, default="default", help="what is tuned (see the docs)")
    parser.add_argument("--runs", type=int, default=3, help="of each case (%(default)s)")
    parser.add_argument("--records", type=int, default=1_000_000, help="of 1,000 bytes each (%(default)s)")
    parser.add_argument("--seconds", type=float, default=15, help="the longest a copy runs (%(default)s)")
    parser.add_argument("--keep", action="store_true", help="keep logs and data")
    arguments = parser.parse_args()
    figures = Figures()
    with workspace("long-link") as space:
        space.keep = arguments.keep
        measure_all(arguments, figures, space.folder)
    print(figures.table())
    return 0 if report_goals(figures.goals) else 1


if __name__ == "__main__":
    sys.exit(main())
