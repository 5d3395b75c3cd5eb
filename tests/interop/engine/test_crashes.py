"""Kafka's own checking tools, with the engine killed while they run."""

import json

import pytest

from harness.batches import numbered
from harness.process import KAFKA, Process, write_properties

COUNT = 3000
SENT_AFTER_CLOSE = (
    "Cannot perform operation after producer has been closed",
    "Producer closed while send in progress",
)


def events(process, kind):
    """A verifiable tool prints one JSON object a line. The last line may be unfinished."""
    lines = process.log().split("\n")[:-1]
    return [event for line in lines if line[:1] == "{" and (event := json.loads(line)).get("name") == kind]


def crash(engine):
    engine.kill()
    engine.start()


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_acknowledged_records_and_commits_survive(engine, tmp_path, stack, protocol):
    engine.create_topic("numbers", 3)

    def tool(name, *arguments):
        command = [KAFKA, name, "--bootstrap-server", engine.bootstrap, "--topic", "numbers", *arguments]
        return stack.enter_context(Process(command, tmp_path / f"{name}.log"))

    idempotent = write_properties(
        tmp_path / "producer.properties", {"retries": 1000, "enable.idempotence": True}
    )
    # By default a client that reaches no broker empties its metadata, and a group's leader may then rejoin.
    steady = write_properties(tmp_path / "consumer.properties", {"metadata.recovery.strategy": "none"})
    member = ["--group-id", "readers", "--group-protocol", protocol, "--command-config", steady]
    consumer = tool("verifiable-consumer", *member, "--verbose")
    consumer.wait_until(lambda: events(consumer, "partitions_assigned"))
    producer = tool("verifiable-producer", "--throughput", 1000, "--command-config", idempotent)

    def commits():
        done = (event for event in events(consumer, "offsets_committed") if event["success"])
        return {entry["partition"]: entry["offset"] for event in done for entry in event["offsets"]}

    for share in (1, 2):
        consumer.wait_until(lambda share=share: sum(commits().values()) > share * COUNT / 3)
        engine.kill()
        promised = commits()
        engine.start()
        assert all(engine.committed("readers", "numbers", p) >= offset for p, offset in promised.items())
    sent_so_far = len(events(producer, "producer_send_success"))
    producer.wait_until(lambda: len(events(producer, "producer_send_success")) > sent_so_far + COUNT / 3)
    producer.stop()

    def places(kind, process):
        return sorted(
            (event["partition"], event["offset"], event["value"]) for event in events(process, kind)
        )

    acknowledged = places("producer_send_success", producer)
    stored = [(p, n, r.value.decode()) for p in range(3) for n, r in engine.read("numbers", p).items()]
    # The tool counts from 0, and its shutdown hook may close the producer under the very last send.
    assert sorted(int(value) for *_, value in acknowledged) == list(range(len(acknowledged)))
    refused = [(int(event["value"]), event["message"]) for event in events(producer, "producer_send_error")]
    assert refused in ([], *([(len(acknowledged), message)] for message in SENT_AFTER_CLOSE))
    assert stored == acknowledged
    consumer.wait_until(lambda: sum(commits().values()) == len(stored))
    assert places("record_data", consumer) == stored
    assert len(events(consumer, "partitions_revoked")) == 0, "the group did not outlive the engine"


@pytest.mark.parametrize("mode", [(), ("--group-mode", "--use-group-metadata")], ids=["alone", "in-a-group"])
def test_transactional_copier_copies_each_record_once(engine, tmp_path, stack, mode):
    records = numbered(COUNT)
    engine.create_topic("input")
    engine.create_topic("output")
    for first in range(0, COUNT, 20):
        engine.append("input", records[first : first + 20])
    command = [
        KAFKA,
        "transactional-copier",
        "--broker-list",
        engine.bootstrap,
        "--enable-random-aborts",
        *mode,
    ]
    command += ["--input-topic", "input", "--input-partition", 0, "--output-topic", "output"]
    command += ["--consumer-group", "copiers", "--transactional-id", "copier", "--transaction-size", 10]
    copier = stack.enter_context(Process(command, tmp_path / "copier.log"))

    def copied():
        return engine.committed("copiers", "input") or 0

    copier.wait_until(lambda: copied() > 0)
    crash(engine)
    after_first = copied()
    assert after_first < COUNT
    copier.wait_until(lambda: copied() > after_first)
    crash(engine)
    copier.wait_until(lambda: copied() == COUNT)
    assert [record.value for record in engine.records("output")] == [record.value for record in records]
