"""The source's producers and consumer groups. They reach the brokers directly, past every relay."""

import contextlib
import itertools
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

from confluent_kafka import (
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)

from harness.batches import Record, now_ms
from harness.site import Site
from harness.waiting import PATIENCE_S
from torture.checker import Position, Written

PARTITIONS = 3
Partition = tuple[str, int]  # Named as on the source.

_BURST_INTERVAL_S = 0.05
_BURST_RECORDS = (1, 8)
_HOT_KEYS = 40
_QUIET = {"log_level": 0}


@dataclass(frozen=True)
class Topic:
    name: str
    codec: str
    transactional: bool = False
    source_compacts: bool = False
    target_compacts: bool = False


PLAIN = Topic("plain", "lz4")
TRANSACTIONAL = Topic("transactional", "zstd", transactional=True)
TOPICS = (
    PLAIN,
    TRANSACTIONAL,
    Topic("compacted", "none", source_compacts=True),
    Topic("compacted-twice", "gzip", source_compacts=True, target_compacts=True),
)
ALL_PARTITIONS = [(topic.name, index) for topic in TOPICS for index in range(PARTITIONS)]


@dataclass(frozen=True)
class Group:
    """Every `interval_s` it commits the position after `share` of the records that it has read."""

    name: str
    share: float
    interval_s: float


LAGGING = Group("lagging", 0.5, 5)
GROUPS = (Group("prompt", 1, 0.5), Group("stepping", 1, 9), LAGGING)


def create_topics(source: Site, target: Site, remote: Callable[[str], str], replicas: int) -> None:
    compacted = {
        "cleanup.policy": "compact",
        "min.cleanable.dirty.ratio": 0.01,
        "segment.ms": 2000,
    }
    for topic in TOPICS:
        source.create_topic(topic.name, PARTITIONS, compacted if topic.source_compacts else {}, replicas)
        if topic.source_compacts and not topic.target_compacts:
            # The target's cleaner would hide duplicates.
            spared = compacted | {"min.compaction.lag.ms": 7 * 86_400_000}
            target.create_topic(remote(topic.name), PARTITIONS, spared, replicas)


class _Writer:
    """One topic's producer."""

    def __init__(self, site: Site, topic: Topic, seed: int, written: dict[Partition, Written]) -> None:
        self._site, self._topic, self._written = site, topic, written
        self._chance = random.Random(f"{seed} {topic.name}")
        self._numbers = itertools.count()
        self._delivered: list[tuple[Written, Record, int | None]] = []

    def run(self, stopping: threading.Event) -> None:
        (self._write_transactions if self._topic.transactional else self._write_steadily)(stopping)

    def _connect(self, settings: dict[str, Any]) -> Producer:
        common = {"enable.idempotence": True, "compression.type": self._topic.codec}
        producer: Producer = self._site.producer(_QUIET | common | settings)
        return producer

    def _write_steadily(self, stopping: threading.Event) -> None:
        producer = self._connect({"message.timeout.ms": 0})
        while not stopping.wait(_BURST_INTERVAL_S):
            self._send_burst(producer)
            self._settle(committed=True)
        if unsent := producer.flush(2 * PATIENCE_S):
            raise RuntimeError(f"the source did not take the last {unsent} records of {self._topic.name}")
        self._settle(committed=True)

    def _write_transactions(self, stopping: threading.Event) -> None:
        """After any error a new producer takes over, which ends the open transaction one way or the other."""
        deadline = float("inf")
        while time.monotonic() < deadline:
            self._delivered = []
            with contextlib.suppress(KafkaException):
                producer = self._connect({"transactional.id": self._topic.name})
                producer.init_transactions(PATIENCE_S / 4)
                while not stopping.is_set():
                    self._transact(producer, commit=self._chance.random() < 0.7)
                return
            if stopping.wait(_BURST_INTERVAL_S):
                deadline = min(deadline, time.monotonic() + PATIENCE_S)
        raise RuntimeError("the source did not end the last transaction")

    def _transact(self, producer: Producer, commit: bool) -> None:
        producer.begin_transaction()
        for _ in range(self._chance.randint(1, 10)):
            self._send_burst(producer)
            time.sleep(_BURST_INTERVAL_S)
        producer.flush(PATIENCE_S / 4)  # Or an abort would discard records before they reach the log.
        (producer.commit_transaction if commit else producer.abort_transaction)(PATIENCE_S / 4)
        self._settle(commit)

    def _send_burst(self, producer: Producer) -> None:
        index = self._chance.randrange(PARTITIONS)
        for _ in range(self._chance.randint(*_BURST_RECORDS)):
            self._send(producer, index, self._next_record())
        producer.poll(0)

    def _send(self, producer: Producer, index: int, record: Record) -> None:
        written, delivered = self._written[self._topic.name, index], self._delivered

        def on_delivery(error: KafkaError | None, message: Message) -> None:
            if not error:
                offset = message.offset()
                delivered.append((written, record, offset if offset is not None and offset >= 0 else None))

        written.sent.add(record)
        producer.produce(
            self._topic.name,
            record.value,
            record.key,
            index,
            on_delivery=on_delivery,
            timestamp=record.timestamp or 0,
            headers=list(record.headers),
        )

    def _next_record(self) -> Record:
        """Most keys come back soon and a few never do, so that the cleaner leaves gaps inside batches."""
        number, chance = next(self._numbers), self._chance
        key = b"once-%d" % number if chance.random() < 0.2 else b"hot-%d" % chance.randrange(_HOT_KEYS)
        value = None if chance.random() < 0.02 else chance.randbytes(chance.randrange(100))
        return Record(key, value, (("number", b"%d" % number),), now_ms())

    def _settle(self, committed: bool) -> None:
        for written, record, offset in self._delivered:
            if committed:
                written.acknowledged[record] = offset
            else:
                written.aborted.add(record)
        self._delivered.clear()


def _through_an_outage() -> contextlib.suppress:
    """On a busy machine, a coordinator can be away for longer than the harness waits."""
    return contextlib.suppress(AssertionError, TimeoutError)


class Load:
    """Runs while it is entered. Read its results after that."""

    def __init__(self, source: Site, target: Site, remote: Callable[[str], str], seed: int) -> None:
        self.written = {partition: Written() for partition in ALL_PARTITIONS}
        self.sampled_positions: dict[Partition, set[Position]] = defaultdict(set)
        # Raised before each commit is sent, so that no position on the source is ever further.
        self.furthest = {group.name: dict.fromkeys(ALL_PARTITIONS, 0) for group in GROUPS}
        self._source, self._target, self._seed = source, target, seed
        self._remote_names = {partition: remote(partition[0]) for partition in ALL_PARTITIONS}
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(len(TOPICS) + len(GROUPS) + 1)
        self._jobs: list[Future[None]] = []

    def __enter__(self) -> Self:
        writers = [_Writer(self._source, topic, self._seed, self.written) for topic in TOPICS]
        self._jobs += [self._threads.submit(writer.run, self._stopping) for writer in writers]
        self._jobs += [self._threads.submit(self._consume, group) for group in GROUPS]
        self._jobs.append(self._threads.submit(self._sample))
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._threads.shutdown()
        for job in self._jobs:
            job.result()

    def positions(self) -> dict[Partition, list[Position]]:
        """Where each group is on the target now."""
        found = defaultdict(list)
        for group, furthest in self.furthest.items():
            offsets = self._target.positions(group)
            for partition, name in self._remote_names.items():
                found[partition].append(
                    Position(group, furthest[partition], offsets.get((name, partition[1])))
                )
        return found

    def _sample(self) -> None:
        while not self._stopping.wait(0.5):
            with _through_an_outage():
                for partition, positions in self.positions().items():
                    self.sampled_positions[partition].update(p for p in positions if p.target is not None)

    def _consume(self, group: Group) -> None:
        read: dict[Partition, list[int]] = defaultdict(list)
        furthest = self.furthest[group.name]
        unhurried = {"fetch.min.bytes": 1 << 20, "fetch.wait.max.ms": 400, "socket.timeout.ms": 10_000}
        with contextlib.closing(self._source.consumer(group.name, _QUIET | unhurried)) as consumer:
            consumer.assign([TopicPartition(*partition, 0) for partition in ALL_PARTITIONS])
            while not self._stopping.wait(group.interval_s):
                for message in consumer.consume(100_000, 0):
                    if not message.error():
                        read[message.topic(), message.partition()].append(message.offset())
                # Not through librdkafka, whose commit can wait for ever after its coordinator was killed.
                for (topic, index), offsets in read.items():
                    position = offsets[int(group.share * (len(offsets) - 1))] + 1
                    if position > furthest[topic, index]:
                        furthest[topic, index] = position
                        with _through_an_outage():
                            self._source.commit(group.name, topic, position, index)
        for (topic, index), position in furthest.items():  # The last commit may have failed.
            self._source.commit(group.name, topic, position, index)
