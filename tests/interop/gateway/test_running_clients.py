"""Java's and librdkafka's clients, unchanged, run through the switches of a gateway."""

import os
from collections import Counter
from pathlib import Path

import pytest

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
IS_FULL_SIZE = os.environ.get("TWINLOG_TEST_FULL_SIZE") == "1"


@pytest.fixture(scope="module")
def class_path(tmp_path_factory):
    folder, jars = tmp_path_factory.mktemp("classes"), kafka_tool("classpath").strip()
    source = Path(__file__).with_name("Clients.java")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", folder, source)
    return f"{jars}:{folder}"


class Load:
    def __init__(self, site, topic, folder, class_path, stack, counters=()):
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
        self._java = stack.enter_context(
            Process(command, folder / "java.log", {"ROCKSDB_SHAREDLIB_DIR": str(folder)})
        )
        self._others = stack.enter_context(Clients(site, topic, PARTITIONS))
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


def test_after_a_forced_failover_only_uncopied_records_are_missing(
    kafka_b, between, stack, tmp_path, class_path
):
    flow = between(stack.enter_context(Engine(tmp_path / "a")), kafka_b)
    topic = flow.topic(partitions=PARTITIONS)
    gateway = start_with_gateway(flow)
    load = Load(gateway, topic, tmp_path, class_path, stack)
    load.wait_for_work()
    flow.command("pause", "--yes")
    load.wait_for_work()
    flow.source.kill()
    flow.fail_over("--force")
    flow.command("resume", "--yes")
    load.wait_for_work()
    print("Longest pauses in seconds:", longest_pauses_s(load.events()))
    on_target = read_log(gateway, topic, PARTITIONS)
    wrote = {(e.partition, e.offset): e.value for e in load.events() if e.kind == "wrote"}
    uncopied = {place for place in wrote if place[1] < 2**32} - set(on_target)
    assert uncopied

    flow.source.start()
    flow.fail_back()
    load.wait_for_work()
    load.stop_writing()
    log = read_log(gateway, topic, PARTITIONS)
    assert on_target.items() <= log.items()
    assert {
        (e.partition, e.offset): e.value for e in load.events() if e.kind == "wrote"
    }.items() <= log.items()
    wanted = {place for place in log if place in on_target or place[1] >= 2**32}
    wait_until(
        lambda: all(set(places_by_client(load.events(), "read")[name]) >= wanted for name in load.readers),
        "the readers",
    )
    assert [
        e for e in load.events() if e.kind == "read" and log.get((e.partition, e.offset)) != e.value
    ] == []
