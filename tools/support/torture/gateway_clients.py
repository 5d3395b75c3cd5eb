"""Clients that run through the workers' gateways, and are never stopped for a switch."""

import itertools
import threading
from collections import defaultdict
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message, TopicPartition

from harness.site import Site
from harness.waiting import PATIENCE_S, wait_until
from torture.load import PARTITIONS

Place = tuple[int, int]  # A partition, and the clients' offset in it.


class GatewayClients:
    """An idempotent producer, and a reader with `assign`. Each method of theirs runs on a thread."""

    def __init__(self, gateways: Site, topic: str) -> None:
        self.acknowledged: dict[bytes, Place] = {}
        self.read: list[Place] = []
        self.named: defaultdict[Place, set[bytes]] = defaultdict(set)
        self.failures: list[str] = []
        self.stops_writing, self.stops_reading = threading.Event(), threading.Event()
        self._gateways, self._topic = gateways, topic

    def _note(self, message: Message) -> Place:
        place = (message.partition() or 0, message.offset() or 0)
        self.named[place].add(message.value() or b"")
        return place

    def write(self) -> None:
        def note(error: KafkaError | None, message: Message) -> None:
            if error is not None:
                self.failures.append(str(error))
            elif message.offset() is not None:
                self.acknowledged[message.value() or b""] = self._note(message)

        producer = self._gateways.producer(
            {"enable.idempotence": True, "message.timeout.ms": 0, "log_level": 0}
        )
        for number in itertools.count():
            producer.produce(self._topic, b"%d" % number, partition=number % PARTITIONS, on_delivery=note)
            producer.poll(0)
            if self.stops_writing.wait(0.01):
                break
        if unsent := producer.flush(2 * PATIENCE_S):
            self.failures.append(f"the last {unsent} records were not taken")

    def consume(self) -> None:
        with closing(
            self._gateways.consumer("reader", {"log_level": 0, "auto.offset.reset": "error"})
        ) as consumer:
            consumer.assign(
                [TopicPartition(self._topic, index, OFFSET_BEGINNING) for index in range(PARTITIONS)]
            )
            while not self.stops_reading.is_set():
                message = consumer.poll(0.1)
                if message is not None and not message.error():
                    self.read.append(self._note(message))

    def judge(self, rescued: set[bytes | None]) -> dict[str, int]:
        """Call it once the writer has ended. The reader may have passed what was rescued."""
        log = {
            (index, offset): record.value
            for index in range(PARTITIONS)
            for offset, record in self._gateways.read(self._topic, index).items()
        }
        ends = {max(place for place in log if place[0] == index) for index in range(PARTITIONS)}
        wait_until(lambda: ends <= set(self.read), "the gateways' reader")
        for place, value in log.items():
            self.named[place].add(value)
        return {
            "writes that failed": len(self.failures),
            "offsets that named two records": sum(len(values) > 1 for values in self.named.values()),
            "not at the acknowledged offset": sum(
                log.get(place) != value and value not in rescued for value, place in self.acknowledged.items()
            ),
            "skipped by the reader": sum(log[place] not in rescued for place in log.keys() - set(self.read)),
            "offsets read twice": len(self.read) - len(set(self.read)),
        }
