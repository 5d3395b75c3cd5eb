"""The engine beside Apache Kafka, under Kafka's own load tools."""

import random
import re
import shutil
import time

from bench.figures import CPU, OURS, PEER
from bench.rig import PRODUCTION_JVM, RECORD_BYTES, Rig, cpu_seconds, peak_resident_mb, produce
from harness.batches import Batch, Record, now_ms
from harness.brokers import Engine, Kafka
from harness.mirror import with_metrics
from harness.process import Process, kafka_tool
from harness.site import Site
from harness.wire import LATEST

LOADS = {
    "broker-none": ["compression.type=none", "batch.size=16384"],
    "broker-lz4": ["compression.type=lz4", "batch.size=262144"],
}
CASES = [*LOADS, "broker-latency"]
PARTITIONS = 12
RECORDS = 2_000_000
RESTART_PARTITIONS = 1000
RESTART_BATCHES = 10  # Of 1 MB, in each partition.


def broker_of(rig: Rig, program: str, name: str) -> Kafka | Engine:
    return rig.kafka(name) if program == PEER else Engine(rig.folder / name, with_metrics())


def write_and_read(
    rig: Rig, broker: Site, pids: list[int], settings: list[str], records: int, replicas: int = 1
) -> dict[str, float]:
    topic = broker.create_topic(f"load-{time.time_ns()}", PARTITIONS, replicas=replicas)
    began = sum(map(cpu_seconds, pids))
    written = produce(broker, topic, records, rig.events, settings).splitlines()[-1]
    options = [
        "--bootstrap-server",
        broker.bootstrap,
        "--topic",
        topic,
        "--num-records",
        records,
        "--timeout",
        60_000,
    ]
    titles, values = kafka_tool(
        "consumer-perf-test", *options, env=PRODUCTION_JVM, timeout=1800
    ).splitlines()[-2:]
    cpu_s = sum(map(cpu_seconds, pids)) - began
    read = dict(zip(titles.split(", "), values.split(", "), strict=True))
    rig.figures.require("every record written was read", int(read["data.consumed.in.nMsg"]) == records)
    broker.delete_topic(topic)
    [rate] = re.findall(r"([\d.]+) records/sec", written)
    return {
        CPU: cpu_s / (records * RECORD_BYTES / 1e9),
        "MB/s written": float(rate) * RECORD_BYTES / 1e6,
        "MB/s read": float(read["fetch.nMsg.sec"]) * RECORD_BYTES / 1e6,
        "peak MB": sum(map(peak_resident_mb, pids)),
    }


def latency(broker: Site) -> dict[str, float]:
    topic = broker.create_topic(f"latency-{time.time_ns()}")
    options = ["--bootstrap-server", broker.bootstrap, "--topic", topic, "--num-records", 20_000]
    output = kafka_tool(
        "e2e-latency",
        *options,
        "--producer-acks",
        "all",
        "--record-size",
        200,
        env=PRODUCTION_JVM,
        timeout=600,
    )
    [(mean, median, tail)] = re.findall(
        r"Avg latency: ([\d.]+) ms\s+Percentiles: 50th = (\d+), 99th = (\d+)", output
    )
    return {
        "ms, mean": float(mean),
        "whole ms, median": float(median),
        "whole ms, 99th percentile": float(tail),
    }


def measure(rig: Rig, name: str, broker: Kafka | Engine, share: float = 1) -> dict[str, float]:
    if name not in LOADS:
        return latency(broker)
    return write_and_read(rig, broker, [broker.pid], LOADS[name], int(RECORDS * rig.scale * share))


def run(rig: Rig, names: list[str]) -> None:
    with broker_of(rig, PEER, "broker-peer") as peer, broker_of(rig, OURS, "broker-ours") as ours:
        for name in names:
            for broker in (peer, ours):
                measure(rig, name, broker, 0.5)  # Warms up the JVM.
            for _ in range(rig.runs):
                for program, broker in ((PEER, peer), (OURS, ours)):
                    rig.figures.add(name, program, measure(rig, name, broker))
    for name in names:
        if name in LOADS:
            rig.figures.times_less(name, CPU, 3)
            rig.figures.times_more(name, "MB/s written", 1, "above")
            rig.figures.times_more(name, "MB/s read", 1, "above")
            rig.figures.limit(name, "peak MB", 100)
            continue
        rig.figures.times_less(name, "ms, mean", 1, "above")
        for unit in ("whole ms, median", "whole ms, 99th percentile"):  # The tool rounds these down.
            rig.figures.judge(
                f"{name}, {unit}", [rig.figures.of(name, unit)], "at most", rig.figures.of(name, unit, PEER)
            )


def restart(rig: Rig, broker: Site, process: Process) -> float:
    """The time from a start after kill -9 until every partition has all its records."""
    noise, batches = random.Random(1), max(round(RESTART_BATCHES * rig.scale), 1)
    batch = bytes(Batch.of([Record(None, noise.randbytes(RECORD_BYTES), (), now_ms()) for _ in range(1000)]))
    topic = broker.create_topic("restart", RESTART_PARTITIONS)
    with broker.connect() as connection:
        for number in range(RESTART_PARTITIONS * batches):
            assert connection.produce(topic, number % RESTART_PARTITIONS, batch)[0] == 0

    def is_whole() -> bool:
        with broker.connect() as connection:
            return all(
                connection.list_offset(topic, p, LATEST)[1] == 1000 * batches
                for p in range(RESTART_PARTITIONS)
            )

    process.kill()
    began = time.monotonic()
    process.start().wait_until(is_whole, "every partition", 600)
    return time.monotonic() - began


def run_restart(rig: Rig, _: list[str]) -> None:
    for _run in range(rig.runs):
        for program in (PEER, OURS):
            with broker_of(rig, program, "restart") as broker:
                rig.figures.add("broker-restart", program, {"s": restart(rig, broker, broker)})
                broker.kill()
            shutil.rmtree(broker.folder)
    rig.figures.times_less("broker-restart", "s", 1, "above")
