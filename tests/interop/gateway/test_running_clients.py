"""Java's and librdkafka's clients, unchanged, run through the switches of a gateway."""

import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness.batches import now_ms
from harness.brokers import Engine, Kafka, KafkaCluster
from harness.clusters import EngineCluster
from harness.gateway import (
    READERS,
    Clients,
    Event,
    assert_exact,
    longest_pauses_s,
    places_by_client,
    read_log,
    start_with_gateway,
    wait_for_work,
)
from harness.process import KAFKA, Process, kafka_tool, run
from harness.waiting import PATIENCE_S, wait_for_value, wait_until

PARTITIONS = 3
WRITERS = ["java-idempotent", "java-transactional"]
COUNTERS = ["count-classic", "count-streams"]
FORCED_GAP = 2**32  # New records have offsets past this after a forced failover.
IS_FULL_SIZE = os.environ.get("TWINLOG_TEST_FULL_SIZE") == "1"


@pytest.fixture(scope="module")
def class_path(tmp_path_factory):
    folder, jars = tmp_path_factory.mktemp("classes"), kafka_tool("classpath").strip()
    source = Path(__file__).with_name("Clients.java")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", folder, source)
    return f"{jars}:{folder}"


class Load:
    def __init__(self, site, topic, folder, class_path, stack, counters=(), timeout_ms=None):
        self._folder = folder
        readers = [f"java-{name}" for name in READERS]
        command = [
            KAFKA,
            "-cp",
            class_path,
            "Clients",
            site.bootstrap,
            topic,
            PARTITIONS,
            folder,
            *WRITERS,
            *readers,
            *counters,
        ]
        env = {"ROCKSDB_SHAREDLIB_DIR": str(folder), "CLIENT_TIMEOUT_MS": timeout_ms and str(timeout_ms)}
        self._java = stack.enter_context(Process(command, folder / "java.log", env))
        self._others = stack.enter_context(Clients(site, topic, PARTITIONS, READERS, timeout_ms))
        self.names = WRITERS + readers + self._others.names
        self.readers = readers + [f"rd-{name}" for name in READERS]

    def events(self):
        rows = (line.split("\t") for line in self._java.log().split("\n")[:-1] if line.startswith("event\t"))
        java = [
            Event(kind, name, int(index), int(offset), value, int(ms))
            for _, kind, name, index, offset, value, ms in rows
        ]
        return java + self._others.events

    def wait_for_work(self):
        wait_for_work(self.events, self.names)

    def acknowledged(self):
        return {(e.partition, e.offset): e.value for e in self.events() if e.kind == "wrote"}

    def wait_until_read(self, places):
        def skipped():
            read = places_by_client(self.events(), "read")
            return {name: rest for name in self.readers if (rest := set(places) - set(read[name]))}

        wait_for_value(skipped, {})

    def stop_writing(self):
        (self._folder / "stop").touch()
        self._others.stop_writing()
        wait_until(
            lambda: sum(event.kind == "stopped" for event in self.events()) == len(WRITERS), "the writers"
        )


def make_site(kind, folder):
    if kind == "engine":
        return EngineCluster(folder, settings={"default.replication.factor": 3})
    return KafkaCluster(folder) if IS_FULL_SIZE else Kafka(folder)


@pytest.mark.parametrize("kind", ["kafka", "engine"])
def test_planned_switches_lose_and_repeat_nothing(kind, between, stack, tmp_path, class_path):
    flow = between(*(stack.enter_context(make_site(kind, tmp_path / site)) for site in "ab"))
    topic = flow.topic(partitions=PARTITIONS)
    outputs = [flow.topic(f"topic-{name}") for name in COUNTERS]
    gateway = start_with_gateway(flow)
    load = Load(gateway, topic, tmp_path, class_path, stack, COUNTERS)
    load.wait_for_work()
    wait_until(lambda: all(map(gateway.records, outputs)), "the first counts", 2 * PATIENCE_S)
    for switch in (flow.fail_over, flow.fail_back) * (10 if IS_FULL_SIZE else 1):
        assert [row for row in switch()["groups"] if not row["exact"]] == []
        load.wait_for_work()
    load.stop_writing()

    log = read_log(gateway, topic, PARTITIONS)
    assert_exact(load.events, log, load.readers)
    print("Longest pauses in seconds:", longest_pauses_s(load.events()))
    assert flow.source.end_offset(topic) != gateway.end_offset(topic)
    expected = Counter(value.split(":")[0] for value in log.values())
    for output in outputs:
        wait_for_value(
            lambda name=output: {each.key.decode(): int(each.value) for each in gateway.records(name)},
            expected,
            2 * PATIENCE_S,
        )


def contents(log):
    """The records without their offsets, which differ between the sites."""
    return {(partition, value) for (partition, _), value in log.items()}


def seconds_to_work_again(load, since_ms):
    """Until each client first wrote or read a record of the site that a forced failover made live."""
    new = [event for event in load.events() if event.offset >= FORCED_GAP]
    return {name: (min(e.time_ms for e in new if e.client == name) - since_ms) / 1000 for name in load.names}


def read_rescued(site, topic):
    """{(partition, offset on the source): value}"""
    return {
        (index, int(dict(record.headers)["twinlog.origin.offset"])): record.value.decode()
        for index in range(PARTITIONS)
        for record in site.records(f"rescued.{topic}", index)
    }


@pytest.mark.parametrize("broker", [Kafka, Engine], ids=["kafka", "engine"])
def test_after_a_forced_failover_only_uncopied_records_are_missing(
    broker, kafka_b, between, stack, tmp_path, class_path
):
    """The engine is killed. Kafka is frozen, since its restart can leave a hanging transaction."""
    # The failback waits until the transactions and members that were left on the source have timed out.
    timeout_ms = 15_000
    settings = {
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
        "broker.session.timeout.ms": 600_000,
        "group.consumer.min.session.timeout.ms": timeout_ms,
        "group.consumer.session.timeout.ms": timeout_ms,
    }
    flow = between(stack.enter_context(broker(tmp_path / "a", settings)), kafka_b)
    topic = flow.topic(partitions=PARTITIONS)
    gateway = start_with_gateway(flow)
    load = Load(gateway, topic, tmp_path, class_path, stack, timeout_ms=timeout_ms)
    load.wait_for_work()
    early = contents(load.acknowledged())
    wait_until(lambda: early <= contents(read_log(flow.target, topic, PARTITIONS)), "the first copies")
    flow.command("pause", "--yes")
    load.wait_for_work()
    flow.source.send_signal(signal.SIGSTOP) if broker is Kafka else flow.source.kill()
    copied = contents(read_log(flow.target, topic, PARTITIONS))
    flow.fail_over("--force")
    ended_ms = now_ms()
    flow.command("resume", "--yes")
    load.wait_for_work()
    delays = seconds_to_work_again(load, ended_ms)
    print("Seconds from the command's end:", delays)
    print("Longest pauses in seconds:", longest_pauses_s(load.events()))
    assert {name: delay for name, delay in delays.items() if delay > 5} == {}

    on_target = read_log(gateway, topic, PARTITIONS)
    on_source = {place: value for place, value in load.acknowledged().items() if place[1] < FORCED_GAP}
    missing = dict(on_source.items() - on_target.items())
    assert missing
    assert contents(missing) == contents(on_source) - copied
    load.wait_until_read(on_target)

    flow.source.send_signal(signal.SIGCONT) if broker is Kafka else flow.source.start()
    flow.fail_back()
    rescued = read_rescued(flow.target, topic)
    assert missing.items() <= rescued.items()
    assert not contents(rescued) & copied
    load.wait_for_work()
    load.stop_writing()
    log = read_log(gateway, topic, PARTITIONS)
    assert on_target.items() <= log.items()
    assert load.acknowledged().items() <= log.items()
    load.wait_until_read(log.keys() - rescued.keys())
    assert [e for e in load.events() if e.kind == "died"] == []
    assert [
        e for e in load.events() if e.kind == "read" and log.get((e.partition, e.offset)) != e.value
    ] == []
