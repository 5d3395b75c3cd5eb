"""A flow's gateway, and clients that run through its switches."""

import threading
import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import count, pairwise
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from harness.mirror import IDENTITY
from harness.process import Twinlog, free_port, write_properties
from harness.site import Site
from harness.waiting import PATIENCE_S, wait_for_value, wait_until

BROKER_PORTS = 4
READERS = ("classic", "consumer", "classic-manual", "consumer-manual", "sticky", "sticky-manual", "assign")


def gateway_keys(protocol="PLAINTEXT"):
    """Returns them with the gateway's address."""
    address = f"127.0.0.1:{free_port(1 + BROKER_PORTS)}"
    keys = {"A->B.gateway.listeners": f"{protocol}://{address}", "A->B.gateway.broker.ports": BROKER_PORTS}
    return IDENTITY | keys, address


def start_with_gateway(flow, settings=None):
    """Starts a worker, and returns its gateway as a site."""
    keys, address = gateway_keys()
    flow.start(keys | (settings or {}))
    wait_for_gateways(flow)
    return Site(address)


def add_gateway(flow, stack):
    """Starts `twinlog gateway` on other ports, and returns it and its site."""
    keys, address = gateway_keys()
    lines = dict(line.split("=", 1) for line in flow.file.read_text().splitlines())
    lines[f"{flow}.gateway.listeners"] = keys["A->B.gateway.listeners"]
    file = write_properties(flow.file.with_name(f"gateway-{address[-5:]}.properties"), lines)
    gateway = stack.enter_context(Twinlog(["gateway", file], file.with_suffix(".log")))
    wait_until(lambda: any(row["gateway"].endswith(address) for row in serving_gateways(flow)), "the gateway")
    return gateway, Site(address)


def serving_gateways(flow):
    return [row for row in flow.command("status")["gateways"] if row["state"] == "serving"]


def wait_for_gateways(flow):
    flow.wait_until(lambda: serving_gateways(flow), "the gateway")


class Event(NamedTuple):
    """`kind` is wrote, read, aborted or died."""

    kind: str
    client: str
    partition: int
    offset: int
    value: str
    time_ms: int


class Clients:
    """Two producers and READERS of librdkafka's, each on a thread.

    `timeout_ms` replaces the default for transactions and for classic members' sessions.
    """

    def __init__(self, site, topic, partitions, readers=READERS, timeout_ms=None):
        self.events = []
        self._timeout_ms = timeout_ms
        self._site, self._topic, self._partitions = site, topic, partitions
        self._stops_writing, self._stops = threading.Event(), threading.Event()
        jobs = {"idempotent": self._write, "transactional": self._write_in_transactions}
        self._writers = [self._thread(job, f"rd-{name}") for name, job in jobs.items()]
        self._readers = [self._thread(self._read, f"rd-{name}") for name in readers]
        self.names = [thread.name for thread in self._writers + self._readers]

    def __enter__(self):
        for thread in self._writers + self._readers:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stops_writing.set()
        self._stops.set()
        for thread in self._writers + self._readers:
            thread.join(2 * PATIENCE_S)

    def stop_writing(self):
        self._stops_writing.set()
        for thread in self._writers:
            thread.join(2 * PATIENCE_S)

    def _thread(self, job, name):
        def run():
            try:
                job(name)
            except Exception as error:  # Whatever it is, an application would have ended.
                self._note("died", name, value=repr(error))

        return threading.Thread(target=run, name=name, daemon=True)

    def _note(self, kind, client, partition=-1, offset=-1, value=""):
        self.events.append(Event(kind, client, partition, offset, value, int(1000 * time.time())))

    def _note_message(self, kind, client, message):
        self._note(kind, client, message.partition(), message.offset(), message.value().decode())

    def _write(self, name):
        def delivered(error, message):
            if error:
                self._note("died", name, value=str(error))
            else:
                self._note_message("wrote", name, message)

        producer = self._site.producer(
            {"enable.idempotence": True, "client.id": name, "on_delivery": delivered}
        )
        for number in count():
            producer.produce(self._topic, f"{name}:{number}", partition=number % self._partitions)
            producer.poll(0)
            if self._stops_writing.wait(0.02):
                break
        assert producer.flush(PATIENCE_S) == 0

    def _write_in_transactions(self, name):
        sent = []
        keys = {"transactional.id": f"{self._topic}-{name}", "client.id": name}
        keys |= {"transaction.timeout.ms": self._timeout_ms} if self._timeout_ms else {}
        producer = self._site.producer(keys | {"on_delivery": lambda _, message: sent.append(message)})
        producer.init_transactions()
        for number in count():
            producer.begin_transaction()
            sent.clear()
            try:
                for partition in range(self._partitions):
                    producer.produce(self._topic, f"{name}:{number}", partition=partition)
                if number % 4 == 3:
                    producer.flush()
                    producer.abort_transaction()
                    continue
                producer.commit_transaction()
            except KafkaException as error:
                if error.args[0].fatal():
                    raise
                self._note("aborted", name, value=str(error))
                producer.abort_transaction()
                continue
            for message in sent:
                self._note_message("wrote", name, message)
            if self._stops_writing.wait(0.05):
                break

    def _read(self, name):
        is_manual = name.endswith("-manual")
        keys = {
            "client.id": name,
            "enable.auto.commit": not is_manual,
            "fetch.wait.max.ms": 200,
            "check.crcs": True,
        }
        if "consumer" in name:
            keys["group.protocol"] = "consumer"
        elif self._timeout_ms:
            keys["session.timeout.ms"] = self._timeout_ms
        if "sticky" in name:
            keys["partition.assignment.strategy"] = "cooperative-sticky"
        read = {}

        def commit(consumer, partitions):
            offsets = [
                TopicPartition(self._topic, each.partition, read.pop(each.partition))
                for each in partitions
                if each.partition in read
            ]
            try:
                if offsets and is_manual:
                    consumer.commit(offsets=offsets, asynchronous=False)
            except KafkaException as error:
                self._note("aborted", name, value=str(error))

        with closing(self._site.consumer(f"{self._topic}-{name}", keys)) as consumer:
            if name.endswith("assign"):
                consumer.assign(
                    [
                        TopicPartition(self._topic, index, OFFSET_BEGINNING)
                        for index in range(self._partitions)
                    ]
                )
            else:
                consumer.subscribe([self._topic], on_revoke=commit, on_lost=commit)
            while not self._stops.is_set():
                message = consumer.poll(0.1)
                if message is not None and not message.error():
                    self._note_message("read", name, message)
                    read[message.partition()] = message.offset() + 1
                elif message is not None and message.error().fatal():
                    raise KafkaException(message.error())


def wait_for_work(events, names):
    """Until each client has written or read more. `events` is a function."""

    def counts():
        assert [event for event in events() if event.kind == "died"] == []
        return Counter(event.client for event in events() if event.kind in ("wrote", "read"))

    before = counts()
    since_ms = int(1000 * time.time())

    def idle_clients():
        now = counts()
        fresh = {(e.partition, e.offset) for e in events() if e.kind == "wrote" and e.time_ms > since_ms}
        current = {e.client for e in events() if (e.partition, e.offset) in fresh}
        return [name for name in names if now[name] <= before[name] + 5 or name not in current]

    wait_for_value(idle_clients, [])


def read_log(site, topic, partitions):
    """{(partition, offset): value}"""
    return {
        (index, offset): record.value.decode()
        for index in range(partitions)
        for offset, record in site.read(topic, index).items()
    }


def places_by_client(events, kind):
    places = defaultdict(list)
    for event in events:
        if event.kind == kind:
            places[event.client].append((event.partition, event.offset))
    return places


def assert_exact(events, log, readers):
    """Every acknowledged record is in the log once and in order, and each reader has read all once."""
    wait_until(
        lambda: all(set(places_by_client(events(), "read")[name]) >= set(log) for name in readers),
        "the readers",
    )
    assert [event for event in events() if event.kind == "died"] == []
    assert {(e.partition, e.offset): e.value for e in events() if e.kind == "wrote"} == log
    assert [e for e in events() if e.kind == "read" and log.get((e.partition, e.offset)) != e.value] == []
    numbers = defaultdict(list)
    for (partition, _), value in sorted(log.items()):
        writer, number = value.split(":")
        numbers[partition, writer].append(int(number))
    assert all(each == sorted(set(each)) for each in numbers.values())
    for name, places in places_by_client(events(), "read").items():
        assert sorted(places, key=lambda place: place[0]) == sorted(log), name


def longest_pauses_s(events):
    times = defaultdict(list)
    for event in events:
        if event.kind in ("wrote", "read"):
            times[event.client].append(event.time_ms)
    return {name: max(b - a for a, b in pairwise(each)) / 1000 for name, each in sorted(times.items())}
