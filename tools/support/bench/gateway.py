"""The gateway beside HAProxy and a direct connection, before and after a failover."""

import resource
import time
from contextlib import ExitStack
from statistics import median

from bench.broker import LOADS, RECORDS, write_and_read
from bench.figures import CPU, OURS, PEER
from bench.rig import Rig, peak_resident_mb
from harness.batches import Batch, numbered
from harness.brokers import Kafka
from harness.gateway import gateway_keys
from harness.process import Process, Twinlog, free_port
from harness.site import Site
from harness.wire import Connection
from relay import Route, add_listener

CASE = "gateway"
CLIENTS = 1000
ROUND_TRIP = "ms for a write, median"
RATES = ("MB/s written", "MB/s read")


def with_haproxy(broker: Kafka, stack: ExitStack) -> tuple[Site, Process]:
    route = Route(f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}")
    add_listener(broker, "PROXIED", route)
    stack.enter_context(broker)
    file = broker.folder / "haproxy.cfg"
    timeouts = "".join(f"  timeout {kind} 10m\n" for kind in ("connect", "client", "server"))
    file.write_text(
        f"listen kafka\n  mode tcp\n{timeouts}  bind {route.advertised}\n  server one {route.bound}\n"
    )
    return Site(route.advertised), stack.enter_context(
        Process(["haproxy", "-db", "-f", file], file.with_suffix(".log"))
    )


def round_trip_ms(site: Site) -> float:
    topic, batch = site.create_topic(f"load-{time.time_ns()}"), bytes(Batch.of(numbered(1)))
    times = []
    with Connection(site.bootstrap) as connection:
        for _ in range(5000):
            began = time.perf_counter()
            assert connection.produce(topic, 0, batch)[0] == 0
            times.append(1000 * (time.perf_counter() - began))
    return median(times)


def memory_with_clients(site: Site, pid: int) -> float:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    topic, batch = site.create_topic(f"load-{time.time_ns()}"), bytes(Batch.of(numbered(100)))
    with ExitStack() as stack:
        for connection in [stack.enter_context(Connection(site.bootstrap)) for _ in range(CLIENTS)]:
            assert connection.fetch(topic, 0, connection.produce(topic, 0, batch)[1])[0] == 0
        return peak_resident_mb(pid)


def compare(rig: Rig, name: str, broker: Kafka, ways: dict[str, tuple[Site, Process]]) -> None:
    def measure(site: Site, pids: list[int]) -> dict[str, float]:
        figures = write_and_read(rig, site, pids, LOADS["broker-none"], int(RECORDS * rig.scale))
        return figures | {ROUND_TRIP: round_trip_ms(site)}

    figures, direct = rig.figures, f"{name}, direct"
    measure(broker, [])  # Warms up the JVM.
    for _ in range(rig.runs):
        alone = measure(broker, [])
        figures.add(direct, PEER, {unit: alone[unit] for unit in (*RATES, ROUND_TRIP)})
        for program, (site, process) in ways.items():
            figures.add(name, program, measure(site, [process.pid]))
    figures.limit(name, CPU, 1)
    for unit in RATES:
        share = figures.of(name, unit) / figures.of(direct, unit, PEER)
        figures.judge(f"{name}, share of the direct {unit}", [share], "at least", 0.9)
    added = figures.of(name, ROUND_TRIP) - figures.of(direct, ROUND_TRIP, PEER)
    figures.judge(f"{name}, ms added to the median", [added], "at most", 0.3)


def run(rig: Rig, _: list[str]) -> None:
    with ExitStack() as stack:
        source, target = rig.kafka("a"), rig.kafka("b")
        proxies = [with_haproxy(broker, stack) for broker in (source, target)]
        flow = rig.flow(source, target, stack)
        keys, address = gateway_keys()
        file = flow.write(keys | {"topics": "load-.*"})
        gateway = Site(address), stack.enter_context(Twinlog(["gateway", file], rig.folder / "gateway.log"))
        gateway[1].wait_for_log("gateway: serves")
        compare(rig, CASE, source, {PEER: proxies[0], OURS: gateway})
        flow.command("failover", "--yes")
        compare(rig, f"{CASE}-switched", target, {PEER: proxies[1], OURS: gateway})
        unit = f"peak MB with {CLIENTS:,} clients"
        rig.figures.add(CASE, OURS, {unit: memory_with_clients(gateway[0], gateway[1].pid)})
        rig.figures.limit(CASE, unit, 100)
