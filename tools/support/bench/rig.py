"""What the benchmarks share: data, brokers with Kafka's own settings, and readings of a process."""

import json
import os
import random
import re
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.figures import Figures
from harness.brokers import PROMPT_SETTINGS, Kafka, KafkaCluster
from harness.mirror import Flow
from harness.process import kafka_tool
from harness.site import Site

RECORD_BYTES = 1000
PRODUCTION_JVM = {"KAFKA_JVM": "production"}
BROKER_SETTINGS = dict.fromkeys(PROMPT_SETTINGS) | {
    "transaction.state.log.min.isr": 1,
    "log.segment.delete.delay.ms": 0,
}


@dataclass
class Rig:
    folder: Path
    runs: int
    scale: float
    figures: Figures

    @cached_property
    def events(self) -> list[str]:
        """Options that make producer-perf-test send JSON events."""
        write_events(file := self.folder / "events.json")
        return ["--payload-file", str(file)]

    def kafka(self, name: str) -> Kafka:
        return Kafka(self.folder / name, BROKER_SETTINGS, env=PRODUCTION_JVM)

    def kafka_cluster(self, name: str, settings: dict[str, object] | None = None) -> KafkaCluster:
        cluster = KafkaCluster(self.folder / name, 3, BROKER_SETTINGS | (settings or {}))
        for node in cluster.nodes.values():
            node.env |= PRODUCTION_JVM
        return cluster

    def flow(self, source: Site, target: Site, stack: ExitStack) -> Flow:
        """With aliases of its own, the default intervals, and heartbeats."""
        name = uuid.uuid4().hex[:8]
        flow = Flow(source, target, name, self.folder / name, stack)
        flow.settings |= default_intervals(flow) | {"emit.heartbeats.enabled": None}
        return flow


def write_events(file: Path) -> None:
    """Random ids and words from a small vocabulary, so that they compress as real events do."""
    chance = random.Random(1)
    words = [
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 10))) for _ in range(300)
    ]
    with file.open("w") as out:
        for _ in range(50_000):
            event = {key: str(uuid.UUID(int=chance.getrandbits(128))) for key in ("id", "user", "session")}
            event |= {"type": chance.choice(words[:12]), "text": ""}
            room = RECORD_BYTES - len(json.dumps(event))
            event["text"] = " ".join(chance.choices(words, k=room // 4 + 1))[:room]
            print(json.dumps(event), file=out)


def produce(site: Site, topic: str, records: int, payload: list[str], settings: list[str]) -> str:
    """`payload` holds options of producer-perf-test, and `settings` those of its producer."""
    what = ["--topic", topic, "--num-records", records, *payload]
    how = ["--throughput", -1, "--command-property", f"bootstrap.servers={site.bootstrap}", "linger.ms=50"]
    return str(kafka_tool("producer-perf-test", *what, *how, *settings, env=PRODUCTION_JVM, timeout=1800))


def load_backlog(
    source: Site, topic: str, partitions: int, records: int, payload: list[str], settings: list[str]
) -> None:
    if not source.partitions(topic):
        source.create_topic(topic, partitions)
    produce(source, topic, records, payload, settings)
    if sum(end_offsets(source, topic, partitions)) != records:
        sys.exit("The backlog was not loaded in full.")


def end_offsets(site: Site, topic: str, partitions: int) -> list[int]:
    return [site.end_offset(topic, partition) for partition in range(partitions)]


def checksums(site: Site, topic: str, counts: list[int]) -> list[bytes]:
    """Of the timestamps, keys and values of each partition's first records, as kcat reads them."""
    script = r'kcat -C -e -q -b "$0" -t "$1" -p "$2" -c "$3" -X fetch.wait.max.ms=10 -f "%T %k %s\n" | cksum'
    commands = [
        ["bash", "-o", "pipefail", "-c", script, site.bootstrap, topic, str(partition), str(count)]
        for partition, count in enumerate(counts)
        if count
    ]
    readers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    sums = [reader.communicate()[0] for reader in readers]
    if any(reader.returncode for reader in readers):
        sys.exit(f"kcat could not read {topic}.")
    return sums


def default_intervals(flow: Flow) -> dict[str, object]:
    """Settings that undo the short intervals of tests."""
    return {key: None for key in flow.settings if key.endswith(".interval.seconds")}


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # The id that clock_getcpuclockid(3) gives on Linux.


def machine_cpu_seconds() -> float:
    user, nice, system, _idle, _waiting, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, [user, nice, system, *interrupts])) / os.sysconf("SC_CLK_TCK")


def stolen_cpu_seconds() -> float:
    """The time for which a virtual machine's host has run something else."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def peak_resident_mb(pid: int) -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) * 1024 / 1e6


def report_goals(goals: dict[str, bool]) -> bool:
    for goal, met in goals.items():
        print(f"{'met' if met else 'MISSED'}: {goal}")
    return all(goals.values())
