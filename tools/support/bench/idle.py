"""What many partitions and groups cost while nothing is written."""

import time
from contextlib import ExitStack

from bench.figures import OURS, PEER
from bench.rig import PRODUCTION_JVM, Rig, cpu_seconds, peak_resident_mb
from harness.batches import numbered
from harness.brokers import Kafka
from harness.mirror import Flow, Mirror, MirrorMaker2, with_metrics
from harness.process import Process
from harness.waiting import wait_until
from workspace import say

CASES = {"idle-1000": 1000, "idle-10000": 10_000}
PARTITIONS_OF_A_TOPIC = 100
GROUPS_FOR_A_PARTITION = 0.4
INTERVAL_S = 20  # Of checkpoints and group sync: a third of the default, which shortens the runs.
PEER_SETTLING_S = 60


def cpu_shares(processes: list[Process]) -> list[float]:
    """In percent of a core."""
    before, began = [cpu_seconds(process.pid) for process in processes], time.monotonic()
    time.sleep(INTERVAL_S)
    used = [cpu_seconds(process.pid) - earlier for process, earlier in zip(processes, before, strict=True)]
    return [100 * seconds / (time.monotonic() - began) for seconds in used]


def move_groups(flow: Flow, topic: str, groups: list[str], offset: int) -> float:
    """The longest time from a group's commit on the source until it is seen on the target."""
    committed = {}
    with flow.source.connect() as connection:
        for group in groups:
            assert connection.commit(group, topic, 0, offset, "")[0] == 0
            committed[group] = time.monotonic()
    longest, remote = 0.0, flow.remote(topic)
    with flow.target.connect() as connection:
        for group in groups:
            wait_until(lambda: connection.positions(group)[1].get((remote, 0)) == offset, group, 600)  # noqa: B023
            longest = max(longest, time.monotonic() - committed[group])
    return longest


def measure(rig: Rig, name: str, source: Kafka, target: Kafka, stack: ExitStack) -> None:
    flow = rig.flow(source, target, stack)
    flow.settings |= {
        "sync.group.offsets.enabled": True,
        "sync.group.offsets.interval.seconds": INTERVAL_S,
        "emit.checkpoints.interval.seconds": INTERVAL_S,
    }
    say(f"Creating {CASES[name]:,} partitions")
    count = CASES[name] // PARTITIONS_OF_A_TOPIC
    topics = [flow.topic(str(number), partitions=PARTITIONS_OF_A_TOPIC) for number in range(count)]
    for topic in topics:
        target.create_topic(flow.remote(topic), PARTITIONS_OF_A_TOPIC)
    groups = [flow.group(str(number)) for number in range(int(CASES[name] * GROUPS_FOR_A_PARTITION))]
    source.append(topics[0], numbered(100))
    for site in (source, target):
        site.commit("warm-up", topics[0] if site is source else flow.remote(topics[0]), 0)

    for program in (OURS, PEER):
        process = Mirror if program == OURS else MirrorMaker2
        mirror = flow.start(with_metrics(), process, env=PRODUCTION_JVM)
        if program == OURS:
            move_groups(flow, topics[0], groups, 1)
        else:
            time.sleep(PEER_SETTLING_S)
        for number in range(rig.runs):
            own, *brokers = cpu_shares([mirror, source, target])
            figures = {"% of a core": own, "% of a core, brokers": sum(brokers)}
            if program == OURS:
                figures["s to translate all groups"] = move_groups(flow, topics[0], groups, 2 + number)
                mirror.http.get("/metrics")
            rig.figures.add(name, program, figures | {"peak MB": peak_resident_mb(mirror.pid)})
        mirror.kill()
    rig.figures.add(name, PEER, {"% of a core, brokers with no mirror": sum(cpu_shares([source, target]))})
    rig.figures.limit(name, "% of a core", 5)
    rig.figures.limit(name, "peak MB", 200)
    rig.figures.limit(name, "s to translate all groups", 2 * INTERVAL_S)


def run(rig: Rig, names: list[str]) -> None:
    for name in names:
        with rig.kafka(f"{name}-a") as source, rig.kafka(f"{name}-b") as target, ExitStack() as stack:
            measure(rig, name, source, target, stack)
