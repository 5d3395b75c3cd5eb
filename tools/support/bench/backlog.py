"""Catching up on a backlog, between Apache Kafka brokers."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import cast

from bench import floors
from bench.figures import CPU, OURS, PEER, Figures
from bench.rig import (
    PRODUCTION_JVM,
    RECORD_BYTES,
    Rig,
    checksums,
    cpu_seconds,
    end_offsets,
    load_backlog,
    machine_cpu_seconds,
    peak_resident_mb,
)
from harness.authorities import Certificates
from harness.batches import parse_batches
from harness.brokers import Engine, Kafka, KafkaCluster
from harness.mirror import Flow, Mirror, MirrorMaker2, with_metrics
from harness.process import Process, free_port
from harness.site import Site
from harness.wire import LATEST
from workspace import say

PARTITIONS = 12
LARGE_BYTES = 10_240_000
ALL_CPU = f"{CPU}, with both brokers"
FLOOR = f"{CPU}, codec or cipher alone"
ENGINES = "engines"  # The lz4 case between two engines, which takes its peer's figures from that case.

# For MirrorMaker 2 alone, with the source's codec. Twinlog keeps its defaults.
TUNED = {
    "tasks.max": 2,
    "offset.lag.max": 10_000,
    "B.producer.batch.size": 262_144,
    "B.producer.linger.ms": 10,
    "B.producer.buffer.memory": 134_217_728,
    "B.producer.max.request.size": 8_388_608,
    "B.producer.send.buffer.bytes": -1,
    "A.consumer.receive.buffer.bytes": -1,
    "A.consumer.max.poll.records": 5000,
}
INSERT_HEADER: dict[str, object] = {
    # MirrorMaker 2's default converter refuses a header that is text.
    "A->B.header.converter": "org.apache.kafka.connect.storage.StringConverter",
    "A->B.transforms": "mark",
    "A->B.transforms.mark.type": "org.apache.kafka.connect.transforms.InsertHeader",
    "A->B.transforms.mark.header": "origin",
    "A->B.transforms.mark.value.literal": "east",
}
TO_GZIP: dict[str, object] = {"B.producer.compression.type": "gzip"}


@dataclass(frozen=True)
class Case:
    """The goals are how many times less CPU, and how many times the rate. With neither, no peer runs."""

    less_cpu: float | None
    more_rate: float | None
    codec: str = "lz4"
    batch_bytes: int = 262_144
    records: int = 4_000_000
    most_mb: float | None = 100
    settings: dict[str, object] = field(default_factory=dict)
    record_bytes: int = RECORD_BYTES
    least_cores: float | None = None

    @property
    def topic(self) -> str:
        return f"{self.codec}-{self.batch_bytes}-{self.records}"


CASES = {
    "lz4": Case(25, 3),
    "tls": Case(12, None, most_mb=None),
    "transform": Case(3, 1, most_mb=None, settings=INSERT_HEADER),
    "lz4-tenth": Case(None, None, records=400_000),
    "lz4-to-gzip": Case(None, None, records=400_000, most_mb=None, settings=TO_GZIP, least_cores=1.5),
    "zstd": Case(70, 3, "zstd"),
    "gzip": Case(170, 3, "gzip", records=1_500_000),
    "none": Case(10, 2, "none"),
    "lz4-16k": Case(18, 2, batch_bytes=16_384),
    "one-record": Case(3, 1, "none", batch_bytes=0, records=1_500_000, most_mb=None),
}
LARGE_SETTINGS: dict[str, object] = {"replication.factor": 2, "B.producer.max.request.size": 102_400_000}
LARGE = Case(None, 1, "none", records=200, most_mb=300, settings=LARGE_SETTINGS, record_bytes=LARGE_BYTES)


@dataclass(frozen=True)
class Sample:
    records: int
    wall_s: float
    cpu_s: float
    machine_cpu_s: float
    brokers_cpu_s: float


def nodes_of(site: Site) -> list[Process]:
    return list(site.nodes.values()) if isinstance(site, KafkaCluster) else [cast(Process, site)]


def follow(mirror: Process, source: Site, target: Site, topic: str, records: int) -> list[Sample]:
    """Samples the copy until it is complete."""
    samples = [Sample(0, time.monotonic(), 0, 0, 0)]
    nodes = [*nodes_of(source), *nodes_of(target)]
    mirror.wait_until(lambda: target.partitions(topic), topic, timeout=300)
    with target.connect() as connection:

        def count() -> int:
            if isinstance(target, KafkaCluster):
                return sum(end_offsets(target, topic, PARTITIONS))
            return sum(max(connection.list_offset(topic, p, LATEST)[1], 0) for p in range(PARTITIONS))

        while samples[-1].records < records:
            if (copied := count()) > samples[-1].records:
                own, *brokers = (cpu_seconds(process.pid) for process in (mirror, *nodes))
                samples.append(Sample(copied, time.monotonic(), own, machine_cpu_seconds(), sum(brokers)))
            elif not mirror.running or time.monotonic() > samples[-1].wall_s + 300:
                sys.exit(f"The copy stopped at {copied} records:\n{mirror.log()[-3000:]}")
            time.sleep(0.05)
    return samples


def measured_shares(scale: float) -> tuple[float, float]:
    """Of the backlog. The start is left out for the JVM's warm-up, which does not shrink with the scale."""
    return min(0.40 / min(scale, 1), 0.65), 0.95


def copy(flow: Flow, program: str, case: Case, records: int, scale: float) -> dict[str, float]:
    own = with_metrics() if program == OURS else TUNED | {"B.producer.compression.type": case.codec}
    settings = own | {"topics": case.topic} | case.settings
    mirror = flow.start(settings, Mirror if program == OURS else MirrorMaker2, env=PRODUCTION_JVM)
    samples = follow(mirror, flow.source, flow.target, flow.remote(case.topic), records)
    resident_mb = peak_resident_mb(mirror.pid)
    mirror.stop()

    shares = measured_shares(scale)
    first, last = (next(s for s in samples if s.records >= share * records) for share in shares)
    if first == last:
        sys.exit("The copy was too quick to measure: raise --scale.")
    megabytes = (last.records - first.records) * case.record_bytes / 1e6
    seconds, cpu_s = last.wall_s - first.wall_s, last.cpu_s - first.cpu_s
    return {
        CPU: 1000 * cpu_s / megabytes,
        ALL_CPU: 1000 * (cpu_s + last.brokers_cpu_s - first.brokers_cpu_s) / megabytes,
        "MB/s": megabytes / seconds,
        "peak MB": resident_mb,
        "cores": cpu_s / seconds,
        "cores, all else": (last.machine_cpu_s - first.machine_cpu_s - cpu_s) / seconds,
    }


def stored_share(source: Site, topic: str) -> float:
    with source.connect() as connection:
        batches = parse_batches(connection.fetch(topic, 0, 0)[2])
    return sum(len(bytes(batch)) for batch in batches) / sum(
        len(batch.records()) * RECORD_BYTES for batch in batches
    )


def compare(rig: Rig, name: str, case: Case, source: Site, target: Site, settings: dict[str, object]) -> None:
    counts = end_offsets(source, case.topic, PARTITIONS)
    expected = checksums(source, case.topic, counts)
    for _ in range(rig.runs):
        for program in (PEER, OURS) if case.more_rate or case.less_cpu else (OURS,):
            with ExitStack() as stack:
                flow = rig.flow(source, target, stack)
                flow.settings |= settings
                rig.figures.add(name, program, copy(flow, program, case, sum(counts), rig.scale))
            remote = flow.remote(case.topic)
            is_intact = checksums(target, remote, end_offsets(target, remote, PARTITIONS)) == expected
            rig.figures.require("every copy matches its source", is_intact)
            target.delete_topic(remote)
        if name == "transform":
            rig.figures.add(name, OURS, {FLOOR: floors.lz4_alone(rig.folder / "events.json")})
        if name == "tls":
            rig.figures.add(name, OURS, {FLOOR: floors.cipher_alone(stored_share(source, case.topic))})
    if case.less_cpu:
        rig.figures.times_less(name, CPU, case.less_cpu)
    if case.more_rate:
        rig.figures.times_more(name, "MB/s", case.more_rate)
    if case.most_mb:
        rig.figures.limit(name, "peak MB", case.most_mb)
    if case.least_cores:
        rig.figures.judge(f"{name}, cores", [rig.figures.of(name, "cores")], "at least", case.least_cores)


def add_tls_listener(broker: Engine | Kafka, alias: str, certificates: Certificates) -> dict[str, object]:
    """Returns the mirror's keys for it."""
    address = f"127.0.0.1:{free_port()}"
    broker.settings |= {
        "listeners": f"{broker.settings['listeners']},SSL://{address}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "broker.pem",
    }
    keys = {
        "bootstrap.servers": address,
        "security.protocol": "SSL",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "root.crt",
    }
    return {f"{alias}.{key}": value for key, value in keys.items()}


def load(rig: Rig, source: Site, case: Case) -> None:
    batches = [f"compression.type={case.codec}", f"batch.size={case.batch_bytes}"]
    load_backlog(source, case.topic, PARTITIONS, int(case.records * rig.scale), rig.events, batches)


def judge_by_floors(figures: Figures, names: list[str]) -> None:
    if "transform" in names:
        share = figures.of("transform", CPU) / figures.of("transform", FLOOR)
        figures.judge("transform, times the codec alone", [share], "at most", 1.25)
    if "tls" in names:
        share = figures.of("tls", CPU) / (figures.of("tls", FLOOR) + figures.of("lz4", CPU))
        figures.judge("tls, times the cipher and the plain case", [share], "at most", 1.3)


def run(rig: Rig, names: list[str]) -> None:
    source, target = rig.kafka("a"), rig.kafka("b")
    certificates = Certificates(rig.folder)
    tls = add_tls_listener(source, "A", certificates) | add_tls_listener(target, "B", certificates)
    with source, target:
        loaded = None
        for name in names:
            case = CASES[name]
            if loaded != case.topic:
                if loaded:
                    source.delete_topic(loaded)
                say(f"Loading {case.topic}")
                load(rig, source, case)
                loaded = case.topic
            compare(rig, name, case, source, target, tls if name == "tls" else {})
    judge_by_floors(rig.figures, names)


def run_engines(rig: Rig, _: list[str]) -> None:
    case, figures = replace(CASES["lz4"], less_cpu=None, more_rate=None), rig.figures
    with (
        Engine(rig.folder / "a", with_metrics()) as source,
        Engine(rig.folder / "b", with_metrics()) as target,
    ):
        load(rig, source, case)
        compare(rig, ENGINES, case, source, target, {})
    for unit in (ALL_CPU, "MB/s"):
        figures.values[ENGINES, unit, PEER] = figures.values["lz4", unit, PEER]
    figures.times_less(ENGINES, ALL_CPU, 12)
    figures.times_more(ENGINES, "MB/s", 5)


def run_large(rig: Rig, _: list[str]) -> None:
    source, target = (rig.kafka_cluster(f"large-{site}", {"message.max.bytes": 102_400_000}) for site in "ab")
    with source, target:
        source.create_topic(LARGE.topic, PARTITIONS, replicas=2)
        producer = ["max.request.size=102400000", "buffer.memory=134217728"]
        records = int(LARGE.records * rig.scale)
        load_backlog(source, LARGE.topic, PARTITIONS, records, ["--record-size", str(LARGE_BYTES)], producer)
        compare(rig, "large", LARGE, source, target, {})
