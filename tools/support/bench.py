"""Copies one backlog with tuned MirrorMaker 2 and with Twinlog. Exits with 1 if Twinlog misses a goal."""

import argparse
import json
import random
import re
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.brokers import Kafka
from harness.mirror import Flow, Mirror, MirrorMaker2
from harness.process import Process, kafka_tool
from harness.site import Site
from harness.wire import LATEST
from workspace import say, workspace

LEAST_CPU_RATIO = 15
MOST_RESIDENT_MB = 100

TOPIC = "events"
PARTITIONS = 12
RECORD_BYTES = 1000
MEASURED_SHARE = (0.40, 0.95)  # Of the backlog; the start is left out for the sake of the JVM's warm-up.
PRODUCTION_JVM = {"KAFKA_JVM": "production"}

# Both programs run from these settings.
TUNED = {
    "topics": TOPIC,
    "tasks.max": 2,
    "offset.lag.max": 10_000,
    "B.producer.compression.type": "lz4",
    "B.producer.batch.size": 262_144,
    "B.producer.linger.ms": 10,
    "B.producer.buffer.memory": 134_217_728,
    "B.producer.max.request.size": 8_388_608,
    "B.producer.send.buffer.bytes": -1,
    "A.consumer.receive.buffer.bytes": -1,
    "A.consumer.max.poll.records": 5000,
}


@dataclass(frozen=True)
class Sample:
    records: int
    wall_s: float
    cpu_s: float


@dataclass(frozen=True)
class Result:
    mb_per_s: float
    cpu_s_per_gb: float
    resident_mb: float
    intact: bool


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


def load_backlog(
    source: Site, topic: str, partitions: int, records: int, payload: list[str], settings: list[str]
) -> None:
    """`payload` holds options of producer-perf-test, and `settings` those of its producer."""
    source.create_topic(topic, partitions)
    what = ["--topic", topic, "--num-records", records, *payload]
    how = ["--throughput", -1, "--command-property", f"bootstrap.servers={source.bootstrap}", "linger.ms=50"]
    kafka_tool("producer-perf-test", *what, *how, *settings, env=PRODUCTION_JVM, timeout=1800)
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


def peak_resident_mb(pid: int) -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) * 1024 / 1e6


def follow(mirror: Process, target: Site, topic: str, records: int) -> list[Sample]:
    """Samples the copy until it is complete."""
    samples = [Sample(0, time.monotonic(), 0)]
    mirror.wait_until(lambda: target.partitions(topic), topic, timeout=300)
    with target.connect() as connection:
        while samples[-1].records < records:
            copied = sum(max(connection.list_offset(topic, p, LATEST)[1], 0) for p in range(PARTITIONS))
            if copied > samples[-1].records:
                samples.append(Sample(copied, time.monotonic(), cpu_seconds(mirror.pid)))
            elif not mirror.running or time.monotonic() > samples[-1].wall_s + 300:
                sys.exit(f"The copy stopped at {copied} records:\n{mirror.log()[-3000:]}")
            time.sleep(0.05)
    return samples


def measure(flow: Flow, program: type[Process], records: int, expected: list[bytes]) -> Result:
    mirror = flow.start(TUNED | default_intervals(flow), program, env=PRODUCTION_JVM)
    remote = flow.remote(TOPIC)
    samples = follow(mirror, flow.target, remote, records)
    resident_mb = peak_resident_mb(mirror.pid)
    mirror.stop()

    first, last = (next(s for s in samples if s.records >= share * records) for share in MEASURED_SHARE)
    if first == last:
        sys.exit("The copy was too quick to measure: raise --records.")
    megabytes = (last.records - first.records) * RECORD_BYTES / 1e6
    intact = checksums(flow.target, remote, end_offsets(flow.target, remote, PARTITIONS)) == expected
    flow.target.delete_topic(remote)
    rate, cost = megabytes / (last.wall_s - first.wall_s), 1000 * (last.cpu_s - first.cpu_s) / megabytes
    return Result(rate, cost, resident_mb, intact)


def compare(records: int, folder: Path) -> dict[str, Result]:
    with ExitStack() as stack:
        say("Starting two Apache Kafka brokers")
        quick_deletes = {"log.segment.delete.delay.ms": 0}
        source, target = (
            stack.enter_context(Kafka(folder / s, quick_deletes, env=PRODUCTION_JVM)) for s in "ab"
        )
        say(f"Loading {records:,} records")
        write_events(events := folder / "events.json")
        batches = ["compression.type=lz4", "batch.size=262144"]
        load_backlog(source, TOPIC, PARTITIONS, records, ["--payload-file", str(events)], batches)
        expected = checksums(source, TOPIC, end_offsets(source, TOPIC, PARTITIONS))
        results = {}
        for title, program in {"MirrorMaker 2, tuned": MirrorMaker2, "Twinlog": Mirror}.items():
            say(f"Copying with {title}")
            flow = Flow(source, target, program.__name__, folder, stack)
            results[title] = measure(flow, program, records, expected)
        return results


def report(results: dict[str, Result]) -> bool:
    print(f"{'':22}{'MB/s':>8}{'CPU-s/GB':>10}{'Peak MB':>9}  Copy")
    for title, result in results.items():
        figures = f"{result.mb_per_s:8.0f}{result.cpu_s_per_gb:10.2f}{result.resident_mb:9.0f}"
        print(f"{title:22}{figures}  {'matches' if result.intact else 'DIFFERS'}")
    peer, ours = results.values()
    ratio = peer.cpu_s_per_gb / ours.cpu_s_per_gb
    goals = {
        "both copies match the source": peer.intact and ours.intact,
        f"{ratio:.1f} times less CPU, at least {LEAST_CPU_RATIO}": ratio >= LEAST_CPU_RATIO,
        f"{ours.resident_mb:.0f} MB resident, at most {MOST_RESIDENT_MB}": ours.resident_mb
        <= MOST_RESIDENT_MB,
    }
    return report_goals(goals)


def report_goals(goals: dict[str, bool]) -> bool:
    for goal, met in goals.items():
        print(f"{'met' if met else 'MISSED'}: {goal}")
    return all(goals.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("--records", type=int, default=4_000_000, help="of 1,000 bytes each (%(default)s)")
    records = parser.parse_args().records
    with workspace("bench") as space:
        results = compare(records, space.folder)
    return 0 if report(results) else 1


if __name__ == "__main__":
    sys.exit(main())
