"""How long records take from a producer on the source to a consumer on the target."""

import statistics
import sys
import threading
import time
from contextlib import ExitStack, closing

from confluent_kafka import TopicPartition

from bench.figures import OURS, PEER
from bench.rig import PRODUCTION_JVM, Rig, stolen_cpu_seconds
from harness.batches import numbered
from harness.brokers import KafkaCluster
from harness.mirror import Flow, Mirror, MirrorMaker2, with_metrics
from harness.site import Site
from harness.wire import LATEST

CASES = ["delay", "delay-replicas"]
RECORDS_A_SECOND = 1000
RECORDS = 30_000
RECORD_BYTES = 200
WARM_UP_RECORDS = 120_000  # Brokers that have just started cannot keep up, whoever copies.


def send(source: Site, topic: str, records: int, rate: int) -> None:
    producer = source.producer({"linger.ms": 0, "socket.nagle.disable": True})
    began = time.monotonic()
    for number in range(records):
        time.sleep(max(began + number / rate - time.monotonic(), 0))
        producer.produce(topic, (b"%d %d" % (number, time.monotonic_ns())).ljust(RECORD_BYTES), partition=0)
        producer.poll(0)
    producer.flush()


def measure(
    rig: Rig, flow: Flow, program: str, records: int = RECORDS, rate: int = RECORDS_A_SECOND
) -> dict[str, float]:
    topic, records = flow.topic(), int(records * rig.scale)
    flow.source.append(topic, numbered(1))
    if isinstance(flow.target, KafkaCluster):
        flow.target.create_topic(flow.remote(topic), assignment=[list(flow.target.nodes)])
    began = time.monotonic()
    settings = with_metrics() if program == OURS else {"B.producer.linger.ms": 0}
    mirror = flow.start(settings, Mirror if program == OURS else MirrorMaker2, env=PRODUCTION_JVM)
    with flow.target.connect() as connection:
        while connection.list_offset(flow.remote(topic), 0, LATEST)[1] < 1:
            if not mirror.running or time.monotonic() > began + 300:
                sys.exit(f"The first record was not copied:\n{mirror.log()[-3000:]}")
            time.sleep(0.01)
    first_s = time.monotonic() - began

    numbers: list[int] = []
    delays_ms: list[float] = []
    began, stolen_s = time.monotonic(), stolen_cpu_seconds()
    with closing(flow.target.consumer("delay", {"socket.nagle.disable": True})) as consumer:
        consumer.assign([TopicPartition(flow.remote(topic), 0, 1)])
        sender = threading.Thread(target=send, args=(flow.source, topic, records, rate))
        sender.start()
        while len(numbers) < records and (message := consumer.poll(60)):
            number, sent_ns = map(int, message.value().split())
            delays_ms.append((time.monotonic_ns() - sent_ns) / 1e6)
            numbers.append(number)
        sender.join()
    stolen = (stolen_cpu_seconds() - stolen_s) / (time.monotonic() - began)
    mirror.stop()
    rig.figures.require("every copy matches its source", numbers == list(range(records)))
    percentiles = statistics.quantiles(delays_ms[-records // 3 :], n=100)
    return {
        "ms, median": percentiles[49],
        "ms, 99th percentile": percentiles[98],
        "s to the first record": first_s,
        "% of a core, taken by the host": 100 * stolen,
    }


def compare(rig: Rig, name: str, source: Site, target: Site) -> None:
    with ExitStack() as stack:
        measure(rig, rig.flow(source, target, stack), OURS, WARM_UP_RECORDS, 4 * RECORDS_A_SECOND)
    for _run in range(rig.runs):
        for program in (PEER, OURS):
            with ExitStack() as stack:
                rig.figures.add(name, program, measure(rig, rig.flow(source, target, stack), program))
    for unit in ("ms, median", "ms, 99th percentile"):
        rig.figures.times_less(name, unit, 1, "above")
    rig.figures.limit(name, "s to the first record", 0.5)


def run(rig: Rig, names: list[str]) -> None:
    with rig.kafka("delay-a") as source:
        for name in names:
            with rig.kafka("delay-b") if name == "delay" else rig.kafka_cluster(name) as target:
                compare(rig, name, source, target)
