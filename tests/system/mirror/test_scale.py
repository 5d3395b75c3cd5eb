"""What the mirror does differently for many links, and for a long backlog of tiny batches."""

import random

import pytest

from harness.batches import Batch, Record, now_ms, numbered
from harness.brokers import Engine


@pytest.fixture(params=["kafka", "engine"])
def flow(request, kafka_a, kafka_b, stack, tmp_path, flow_between):
    source = kafka_a if request.param == "kafka" else stack.enter_context(Engine(tmp_path / "source"))
    return flow_between(source, kafka_b)


def test_links_in_a_fetch_session_come_go_and_fill_their_windows(flow):
    wide, noise = flow.topic("wide", partitions=110), random.Random(1)
    flow.source.append(wide, numbered(1), partition=109)
    flow.start()
    flow.assert_copied(wide, partition=109)

    for _ in range(12):
        for partition in range(4):
            flow.source.append(wide, [Record(b"k", noise.randbytes(900_000), (), now_ms())], partition)
    late = flow.topic("late")
    flow.source.append(late, numbered(3))
    flow.assert_copied(late)
    flow.source.delete_topic(late)
    for partition in (0, 1, 2, 3, 50, 109):
        flow.source.append(wide, numbered(2, first=1), partition)
        flow.assert_copied(wide, partition=partition)


def test_a_backlog_of_tiny_batches_is_joined_and_translated_exactly(flow):
    topic, records = flow.topic(), numbered(1500, size=100)
    with flow.source.connect() as connection:
        for record in records:
            assert connection.produce(topic, 0, Batch.of([record], "lz4"))[0] == 0
    flow.source.commit(flow.group(), topic, 777)
    flow.start({"sync.group.offsets.enabled": True})
    flow.assert_copied(topic, records)
    batches = flow.target.batches(flow.remote(topic))
    assert len(batches) < 10 and {batch.codec for batch in batches} == {"lz4"}
    flow.wait_for_position(flow.group(), topic, 777)
