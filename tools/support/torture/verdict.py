"""Waits for the copy to drain, reads both sites with librdkafka, and hands them to the checker."""

import time
from collections import Counter
from dataclasses import dataclass, field

from harness.batches import Record
from harness.mirror import Flow
from harness.site import Site
from harness.waiting import PATIENCE_S
from torture.checker import Evidence, Findings, Flaw, Log, Position, Terms, check
from torture.load import ALL_PARTITIONS, PARTITIONS, TOPICS, Load, Partition, Topic
from torture.rig import Setup

_DRAIN_S = 2 * PATIENCE_S


@dataclass
class Verdict:
    """On one topic."""

    topic: Topic
    terms: Terms
    sizes: Counter[str] = field(default_factory=Counter)  # How much there was to judge.
    findings: Findings = field(default_factory=dict)

    @property
    def violations(self) -> list[Flaw]:
        return [flaw for flaw in self.findings if not self.terms.tolerates(flaw)]


def terms_of(topic: Topic, setup: Setup) -> Terms:
    """The guarantees of docs/guarantees.md."""
    may_repeat = not setup.exactly_once and topic.source_compacts
    return Terms(topic.source_compacts, topic.target_compacts, may_repeat)


def read_uncommitted(source: Site, partition: Partition, committed: Log) -> set[Record]:
    everything = source.read(*partition, settings={"isolation.level": "read_uncommitted"})
    return {record for offset, record in everything.items() if offset not in committed}


def wait_for_records(flow: Flow) -> list[str]:
    """Until each partition's last committed record is on the target. Returns what did not drain."""
    last = {partition: flow.source.records(*partition)[-1] for partition in ALL_PARTITIONS}
    read_up_to = dict.fromkeys(last, 0)
    deadline = time.monotonic() + _DRAIN_S
    while last and time.monotonic() < deadline:
        for topic, index in list(last):
            offset = read_up_to[topic, index]
            news = flow.target.read(flow.remote(topic), index, offset)
            read_up_to[topic, index] = max(news, default=offset - 1) + 1
            if last[topic, index] in news.values():
                del last[topic, index]
        time.sleep(0.5)
    return [f"{topic}-{index} did not drain in {_DRAIN_S} s" for topic, index in last]


def wait_for_groups(flow: Flow, load: Load) -> list[str]:
    """Until a whole round of group sync has passed on every link. Returns what it left out.

    New groups mark the rounds: the one that syncs the second began after this call, and the third ends it.
    """
    for marker in ("marker-1", "marker-2", "marker-3"):
        for topic, index in ALL_PARTITIONS:
            flow.source.commit(marker, topic, 0, index)
        waiting, deadline = ALL_PARTITIONS, time.monotonic() + PATIENCE_S
        while waiting := [
            (t, i) for t, i in waiting if flow.target.committed(marker, flow.remote(t), i) is None
        ]:
            if time.monotonic() > deadline:
                return [f"no group is synced on {topic}-{index}" for topic, index in waiting]
            time.sleep(0.2)
    return [
        f"group {position.group} has no position on the copy of {topic}-{index}"
        for (topic, index), positions in load.positions().items()
        for position in positions
        if position.target is None
    ]


def judge(flow: Flow, load: Load, setup: Setup) -> list[Verdict]:
    positions = load.positions()
    verdicts = [Verdict(topic, terms_of(topic, setup)) for topic in TOPICS]
    for verdict in verdicts:
        for index in range(PARTITIONS):
            partition = (verdict.topic.name, index)
            evidence = _gather(flow, load, verdict.topic, index, positions[partition])
            verdict.sizes.update(
                committed=len(evidence.written.acknowledged),
                withheld=len(evidence.uncommitted),
                copied=len(evidence.target),
                positions=len({*evidence.sampled_positions, *evidence.final_positions}),
            )
            for flaw, cases in check(evidence, verdict.terms).items():
                verdict.findings.setdefault(flaw, []).extend(f"partition {index}: {case}" for case in cases)
    return verdicts


def _gather(flow: Flow, load: Load, topic: Topic, index: int, positions: list[Position]) -> Evidence:
    partition, remote = (topic.name, index), flow.remote(topic.name)
    source = flow.source.read(*partition)
    return Evidence(
        load.written[partition],
        source,
        read_uncommitted(flow.source, partition, source) if topic.transactional else (),
        flow.target.read(remote, index),
        flow.target.end_offset(remote, index),
        load.sampled_positions[partition],
        positions,
    )
