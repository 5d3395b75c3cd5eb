"""Live traffic: small records over many busy partitions, so that nearly every batch has one record."""

import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from bench.backlog import TUNED
from bench.figures import OURS, PEER
from bench.rig import PRODUCTION_JVM, Rig, cpu_seconds
from harness.batches import Batch, Record, numbered
from harness.mirror import Flow, Mirror, MirrorMaker2, with_metrics
from harness.process import run as run_program
from harness.site import Site
from harness.waiting import wait_until
from harness.wire import LATEST, LIST_OFFSETS, PRODUCE

CASE = "small-records"
TOPICS, PARTITIONS = 20, 100
RECORDS_A_SECOND = 5000
RECORD_BYTES = 100
WARM_UP_S, MEASURED_S = 15, 15
OWN, BROKERS = "% of a core", "% of a core, brokers"


def send(source: Site, topics: list[str], stopping: threading.Event) -> None:
    """As Kafka's own producer sends records with keys: a request every 5 ms, for partitions at random."""
    chance, linger_s = random.Random(1), 0.005
    places = [(topic, partition) for topic in topics for partition in range(PARTITIONS)]
    due = time.monotonic()
    with source.connect() as connection:
        while not stopping.wait(max(due - time.monotonic(), 0)):
            rounds = int((time.monotonic() - due) / linger_s) + 1  # A late request has more.
            due += rounds * linger_s
            writes = defaultdict(list)
            count = min(int(rounds * linger_s * RECORDS_A_SECOND), len(places))
            for topic, partition in chance.sample(places, count):
                value = chance.randbytes(RECORD_BYTES // 2).hex().encode()
                writes[topic].append((partition, bytes(Batch.of([Record(None, value)]))))
            request = (None, -1, 60_000, list(writes.items()))
            results, _ = connection.call(
                PRODUCE, 7, "str i16 i32 [str [i32 bytes]]", request, "[str [i32 i16 i64 i64 i64]] i32"
            )
            if any(error for _, partitions in results for _, error, *_ in partitions):
                raise SystemExit("The source refused a record.")


def measure(flow: Flow, topics: list[str], program: str, scale: float) -> dict[str, float]:
    def has_caught_up() -> bool:
        time.sleep(0.5)
        return all(ends(flow.target, flow.remote(topic)) == ends(flow.source, topic) for topic in topics)

    settings = with_metrics() if program == OURS else TUNED
    mirror = flow.start(settings, Mirror if program == OURS else MirrorMaker2, env=PRODUCTION_JVM)
    for topic in topics:
        flow.source.append(topic, numbered(1))
    mirror.wait_until(has_caught_up, "the first records", 300)
    stopping, pids = threading.Event(), [mirror.pid, flow.source.pid, flow.target.pid]
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send, flow.source, topics, stopping)
        try:
            time.sleep(WARM_UP_S * scale)
            before, began = [cpu_seconds(pid) for pid in pids], time.monotonic()
            time.sleep(MEASURED_S * scale)
            used = [cpu_seconds(pid) - cpu_s for pid, cpu_s in zip(pids, before, strict=True)]
            own, *brokers = (100 * cpu_s / (time.monotonic() - began) for cpu_s in used)
        finally:
            stopping.set()
        sending.result()
    began = time.monotonic()
    mirror.wait_until(has_caught_up, "the last records", 300)
    behind_s = time.monotonic() - began
    mirror.stop()
    return {OWN: own, BROKERS: sum(brokers), "s until it is seen to have caught up": behind_s}


def ends(site: Site, topic: str) -> list[int]:
    request = (-1, [(topic, [(partition, LATEST) for partition in range(PARTITIONS)])])
    with site.connect() as connection:
        [(_, listed)] = connection.call(
            LIST_OFFSETS, 1, "i32 [str [i32 i64]]", request, "[str [i32 i16 i64 i64]]"
        )[0]
    return [offset for *_, offset in sorted(listed)]


def contents(site: Site, topic: str) -> list[list[str]]:
    """The lines of each partition, in their order, as kcat reads them."""
    options = ["-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-f", "%p %T %k %s\\n"]
    lines = run_program("kcat", "-b", site.bootstrap, "-t", topic, *options).stdout.splitlines()
    return sorted((line.split(" ", 1) for line in lines), key=lambda line: line[0])


def run(rig: Rig, _: list[str]) -> None:
    with rig.kafka("a") as source, rig.kafka("b") as target, ExitStack() as stack:
        # Each program takes over where the other has stopped.
        flow = rig.flow(source, target, stack)
        topics = [f"{flow.name}-{number}" for number in range(TOPICS)]
        source.create_large_topics(topics, PARTITIONS)
        target.create_large_topics(map(flow.remote, topics), PARTITIONS)
        wait_until(lambda: all(min(ends(source, topic)) == 0 for topic in topics), "every partition", 300)
        own_settings = dict(flow.settings)
        for _run in range(rig.runs):
            for program in (PEER, OURS):
                flow.settings = dict(own_settings)
                rig.figures.add(CASE, program, measure(flow, topics, program, rig.scale))
        is_intact = all(contents(target, flow.remote(topic)) == contents(source, topic) for topic in topics)
        rig.figures.require("every copy matches its source", is_intact)
    rig.figures.times_less(CASE, OWN, 10)
    rig.figures.times_less(CASE, BROKERS, 1)
