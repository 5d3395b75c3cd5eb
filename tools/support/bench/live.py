"""Live traffic: small records over many busy partitions, so that nearly every batch has one record."""

import random
import threading
import time
from contextlib import ExitStack

from bench.backlog import TUNED
from bench.figures import OURS, PEER
from bench.rig import PRODUCTION_JVM, Rig, cpu_seconds
from harness.batches import numbered
from harness.mirror import Flow, Mirror, MirrorMaker2, with_metrics
from harness.process import run as run_program
from harness.site import Site
from harness.wire import LATEST

CASE = "small-records"
TOPICS, PARTITIONS = 20, 100
RECORDS_A_SECOND = 5000
RECORD_BYTES = 100
WARM_UP_S, MEASURED_S = 15, 15
OWN, BROKERS = "% of a core", "% of a core, brokers"


def send(source: Site, topics: list[str], stopping: threading.Event) -> None:
    """To partitions at random, as keys would, with the linger of Kafka's own producer."""
    producer, chance = source.producer({"linger.ms": 5}), random.Random(1)
    began, sent = time.monotonic(), 0
    while not stopping.wait(0.005):
        while sent < (time.monotonic() - began) * RECORDS_A_SECOND:
            value = chance.randbytes(RECORD_BYTES // 2).hex()
            producer.produce(chance.choice(topics), value, partition=chance.randrange(PARTITIONS))
            sent += 1
        producer.poll(0)
    producer.flush()


def measure(flow: Flow, topics: list[str], program: str, scale: float) -> dict[str, float]:
    def has_caught_up() -> bool:
        return all(ends(flow.target, flow.remote(topic)) == ends(flow.source, topic) for topic in topics)

    settings = with_metrics() if program == OURS else TUNED
    mirror = flow.start(settings, Mirror if program == OURS else MirrorMaker2, env=PRODUCTION_JVM)
    for topic in topics:
        flow.source.produce(topic, numbered(1))
    mirror.wait_until(has_caught_up, "the first records", 300)
    stopping = threading.Event()
    sender = threading.Thread(target=send, args=(flow.source, topics, stopping))
    sender.start()
    time.sleep(WARM_UP_S * scale)
    pids = [mirror.pid, flow.source.pid, flow.target.pid]
    before, began = [cpu_seconds(pid) for pid in pids], time.monotonic()
    time.sleep(MEASURED_S * scale)
    own, *brokers = (
        100 * (cpu_seconds(pid) - cpu_s) / (time.monotonic() - began)
        for pid, cpu_s in zip(pids, before, strict=True)
    )
    stopping.set()
    sender.join()
    began = time.monotonic()
    mirror.wait_until(has_caught_up, "the last records", 300)
    behind_s = time.monotonic() - began
    mirror.stop()
    return {OWN: own, BROKERS: sum(brokers), "s until it is seen to have caught up": behind_s}


def ends(site: Site, topic: str) -> list[int]:
    with site.connect() as connection:
        return [connection.list_offset(topic, partition, LATEST)[1] for partition in range(PARTITIONS)]


def contents(site: Site, topic: str) -> list[list[str]]:
    """The lines of each partition, in their order, as kcat reads them."""
    options = ["-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-f", "%p %T %k %s\\n"]
    lines = run_program("kcat", "-b", site.bootstrap, "-t", topic, *options).stdout.splitlines()
    return sorted((line.split(" ", 1) for line in lines), key=lambda line: line[0])


def run(rig: Rig, _: list[str]) -> None:
    with rig.kafka("a") as source, rig.kafka("b") as target, ExitStack() as stack:
        # Each program takes over where the other has stopped.
        flow = rig.flow(source, target, stack)
        topics = [flow.topic(str(number), partitions=PARTITIONS) for number in range(TOPICS)]
        for topic in topics:
            target.create_topic(flow.remote(topic), PARTITIONS)
        own_settings = dict(flow.settings)
        for _run in range(rig.runs):
            for program in (PEER, OURS):
                flow.settings = dict(own_settings)
                rig.figures.add(CASE, program, measure(flow, topics, program, rig.scale))
        is_intact = all(contents(target, flow.remote(topic)) == contents(source, topic) for topic in topics)
        rig.figures.require("every copy matches its source", is_intact)
    rig.figures.times_less(CASE, OWN, 10)
    rig.figures.times_less(CASE, BROKERS, 1)
