"""`twinlog mirror-maker`, in place of kafka-mirror-maker.sh."""

import os
import signal

import pytest

from harness.batches import Record, now_ms, numbered
from harness.process import KAFKA, TWINLOG, Process, Twinlog, run, twinlog, write_properties
from harness.waiting import wait_for_value


@pytest.fixture
def files(tmp_path, name):
    """Writes the clients' files, and returns the flags that name them."""

    def write(sources, target, consumer=None, producer=None):
        flags = []
        for number, source in enumerate(sources):
            keys = {"bootstrap.servers": source.bootstrap, "group.id": name, "auto.offset.reset": "earliest"}
            keys |= {"heartbeat.interval.ms": 100} | (consumer or {})
            flags += ["--consumer.config", write_properties(tmp_path / f"source-{number}.properties", keys)]
        keys = {"bootstrap.servers": target.bootstrap} | (producer or {})
        return [*flags, "--producer.config", write_properties(tmp_path / "target.properties", keys)]

    return write


@pytest.fixture
def start(stack, tmp_path):
    return lambda *flags: stack.enter_context(
        Twinlog(["mirror-maker", *flags], tmp_path / "mirror-maker.log")
    )


def total(site, topic):
    return sum(site.end_offset(topic, partition) for partition in site.partitions(topic))


def placed(site, topic):
    return [
        (partition, record)
        for partition in site.partitions(topic)
        for record in site.records(topic, partition)
    ]


def test_two_clusters_merge_into_a_third(kafka_a, kafka_b, engine, name, files, start):
    def fill(site, topic, first):
        site.create_topic(topic, partitions=2)
        written = numbered(200, first)
        site.append(topic, written[:100], partition=0)
        site.append(topic, written[100:], partition=1)
        return written

    both = fill(kafka_a, name, 0) + fill(kafka_b, name, 1000)
    maker = start(*files([kafka_a, kafka_b], engine), "--num.streams", "2", "--whitelist='.*'")
    maker.wait_until(lambda: total(engine, name) >= len(both))
    late = fill(kafka_b, f"{name}-late", 0)
    maker.wait_until(lambda: total(engine, f"{name}-late") >= len(late))
    for source in (kafka_a, kafka_b):
        [group] = source.admin.describe_consumer_groups([name]).values()
        assert sorted(member.client_id for member in group.result().members) == [f"{name}-0", f"{name}-1"]
    assert maker.stop() == 0

    assert sorted(engine.records(name)) == sorted(both)
    assert sorted(engine.records(f"{name}-late")) == sorted(late)
    assert total(engine, "__consumer_offsets") == 0
    assert [site.committed(name, name, at) for site in (kafka_a, kafka_b) for at in (0, 1)] == [100] * 4


def test_it_resumes_from_the_old_tool_and_places_keys_as_java_does(
    kafka_a, kafka_b, name, files, start, tmp_path
):
    keys = [b"", *(os.urandom(size) for size in range(1, 60))]
    kafka_a.create_topic(name)
    kafka_b.create_topic(name, partitions=7)
    flags = [*files([kafka_a], kafka_b), "--whitelist", name]

    def write(value):
        records = [Record(key, value, (("h", None), ("h", b"")), now_ms() - 5000) for key in keys]
        kafka_a.append(name, records)
        return records

    written = write(b"by java")
    with Process(
        [KAFKA, "kafka.tools.MirrorMaker", *flags], tmp_path / "old.log", {"KAFKA_VERSION": "3.9.1"}
    ) as old:
        old.wait_until(lambda: total(kafka_b, name) == len(keys))
        old.stop()
    written += write(None)
    maker = start(*flags)
    maker.wait_until(lambda: total(kafka_b, name) >= len(written))
    assert maker.stop() == 0

    copies = placed(kafka_b, name)
    assert len(copies) == len(written)
    assert {record for _, record in copies} == set(written)
    assert len({(partition, record.key) for partition, record in copies}) == len(keys)


def test_old_keys_are_mapped_or_explained_and_a_blacklist_leaves_topics_out(
    kafka_a, kafka_b, name, files, start
):
    for suffix in ("kept", "left", "out"):
        kafka_a.append(kafka_a.create_topic(f"{name}-{suffix}"), numbered(50))
    consumer = {"zookeeper.connect": "127.0.0.1:2181", "auto.offset.reset": "smallest"}
    producer = {
        "bootstrap.servers": None,
        "metadata.broker.list": kafka_b.bootstrap,
        "request.required.acks": 0,
        "queue.enqueue.timeout.ms": -1,
        "compression.codec": 1,
    }
    maker = start(
        *files([kafka_a], kafka_b, consumer, producer), "--blacklist", f"(?!{name}).*, .*-left, .*-out"
    )
    maker.wait_until(lambda: total(kafka_b, f"{name}-kept") == 50)
    assert maker.stop() == 0
    assert {topic for topic in kafka_b.topics() if name in topic} == {f"{name}-kept"}
    assert "gzip" in {batch.codec for batch in kafka_b.batches(f"{name}-kept")}
    for key in ("zookeeper.connect", "request.required.acks", "queue.enqueue.timeout.ms"):
        assert maker.log_lines("warning", key)


def test_a_new_group_starts_at_the_end_and_remembers_where_that_was(kafka_a, kafka_b, name, files, start):
    kafka_a.append(kafka_a.create_topic(name), numbered(5))
    flags = files([kafka_a], kafka_b, {"auto.offset.reset": None})
    maker = start(*flags, "--include", name, "--offset.commit.interval.ms", "50")
    wait_for_value(lambda: kafka_a.committed(name, name), 5)
    assert maker.stop() == 0
    kafka_a.append(name, later := numbered(5, first=5))
    maker.start().wait_until(lambda: total(kafka_b, name) >= 5)
    assert kafka_b.records(name) == later


def test_a_refused_record_aborts_unless_it_may_be_dropped(kafka_a, kafka_b, name, files, start):
    before, after = numbered(30), numbered(30, first=31)
    kafka_a.append(
        kafka_a.create_topic(name), [*before, Record(b"big", os.urandom(50_000), (), now_ms()), *after]
    )
    kafka_b.create_topic(name, config={"max.message.bytes": 20_000})
    flags = [*files([kafka_a], kafka_b), "--include", name]

    assert f"offset 30 of {name}-0" in twinlog("mirror-maker", *flags, status=255).stderr
    assert kafka_b.records(name) == before
    assert kafka_a.committed(name, name) == 30

    maker = start(*flags, "--abort.on.send.failure", "false")
    maker.wait_until(lambda: total(kafka_b, name) >= 60)
    assert kafka_b.records(name) == before + after
    assert len(maker.log_lines("offset 30", "dropped")) == 1


def test_nothing_is_committed_that_the_target_has_not_acknowledged(kafka_a, engine, name, files, start):
    kafka_a.append(kafka_a.create_topic(name), numbered(10))
    maker = start(*files([kafka_a], engine), "--include", name, "--offset.commit.interval.ms", "50")
    wait_for_value(lambda: kafka_a.committed(name, name), 10)
    engine.stop()
    kafka_a.append(name, numbered(10, first=10))
    maker.wait_for_log("target.properties", engine.bootstrap)
    assert maker.stop(signal.SIGINT) == 0
    assert kafka_a.committed(name, name) == 10
    engine.start()
    maker.start().wait_until(lambda: total(engine, name) >= 20)
    assert engine.records(name) == kafka_a.records(name)


def test_it_waits_for_a_source_and_can_stop_while_that_is_away(engine, kafka_b, name, files, start):
    engine.append(engine.create_topic(name), numbered(10))
    engine.stop()
    maker = start(*files([engine], kafka_b), "--include", name)
    maker.wait_for_log("source-0.properties", engine.bootstrap)
    engine.start()
    maker.wait_until(lambda: total(kafka_b, name) == 10)
    engine.stop()
    assert maker.stop() == 0


def test_it_refuses_to_copy_a_cluster_onto_itself(kafka_a, name, files):
    assert (
        "same brokers"
        in twinlog("mirror-maker", *files([kafka_a], kafka_a), "--include", name, status=255).stderr
    )


@pytest.mark.parametrize(
    "flags, consumer, words",
    [
        ([], {}, "--include"),
        (["--include", "("], {}, "("),
        (["--include", "t", "--num.streams", "0"], {}, "--num.streams"),
        (["--include", "t", "--message.handler", "com.example.Rename"], {}, "com.example.Rename"),
        (["--include", "t"], {"group.id": None}, "group.id"),
        (["--include", "t"], {"fetch.min.bytes": "many"}, "source-0.properties:5: error: fetch.min.bytes"),
        (["--include", "t"], {"security.protocol": "SASL_SSL"}, "sasl.jaas.config"),
        (
            ["--include", "t"],
            {"bootstrap.servers": None, "zookeeper.connect": "127.0.0.1:2181"},
            "add bootstrap.servers",
        ),
    ],
)
def test_wrong_input_gets_its_cause_and_status_1(flags, consumer, words, kafka_a, files):
    assert words in twinlog("mirror-maker", *files([kafka_a], kafka_a, consumer), *flags, status=1).stderr


@pytest.mark.parametrize("script", ["kafka-mirror-maker", "kafka-mirror-maker.sh"])
def test_it_answers_to_the_old_scripts_names(script):
    assert "--consumer.config" in run(TWINLOG.with_name(script), status=1).stderr
