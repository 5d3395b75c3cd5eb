"""Clusters of engine nodes as a mirror's sites."""

import os
import random
import time

from harness.batches import Record, numbered
from harness.clusters import EngineCluster
from harness.mirror import IDENTITY
from harness.waiting import wait_for_value

FULL_SIZE = os.environ.get("TWINLOG_TEST_FULL_SIZE") == "1"
RECORD_BYTES = 10_240_000


def replicated(flow, replicas):
    return dict.fromkeys((key for key in flow.settings if key.endswith("replication.factor")), replicas)


def test_large_records_pass_verify_after_a_source_broker_is_killed(stack, tmp_path, flow_between):
    records = 3000 if FULL_SIZE else 12
    # At full size, the writer stays near the mirror, and retention takes what is further behind than this.
    kept_records = 100
    settings = {
        "message.max.bytes": 102_400_000,
        "log.segment.bytes": 10 * RECORD_BYTES,
        "log.retention.bytes": kept_records * RECORD_BYTES,
        "log.retention.check.interval.ms": 1000,
    }
    source, target = (stack.enter_context(EngineCluster(tmp_path / name, settings=settings)) for name in "ab")
    flow = flow_between(source, target)
    topic = flow.topic(partitions=3, replicas=2)
    flow.start(replicated(flow, 2))
    noise = random.Random(1).randbytes(RECORD_BYTES)
    began = time.monotonic()
    for number in range(records):
        if number == records // 2:
            source.nodes[source.partitions(topic)[0][0]].kill()
        flow.wait_for_end(topic, number // 3 - kept_records // 4, number % 3)
        source.append(topic, [Record(b"%d" % number, noise)], number % 3)
    for partition in range(3):
        flow.wait_for_end(topic, records // 3, partition)
    print(f"{records * RECORD_BYTES / 1e6 / (time.monotonic() - began):.0f} MB/s")
    flow.command("verify")
    assert [target.end_offset(flow.remote(topic), partition) for partition in range(3)] == [records // 3] * 3
    assert {len(replicas) for _, replicas, _ in target.partitions(flow.remote(topic)).values()} == {2}
    assert flow.mirror.stop() == 0


def test_offsets_are_preserved_into_a_cluster_with_an_embedded_node(stack, tmp_path, engine, flow_between):
    cluster = EngineCluster(tmp_path / "b")
    flow = flow_between(engine, cluster)
    topic = flow.topic()
    engine.append(topic, numbered(50))
    engine.delete_records(topic, 20)
    embedded = {f"B.engine.{key}": value for key, value in cluster.nodes[1].settings.items()}
    flow.start(
        replicated(flow, 3) | IDENTITY | embedded | {"B.engine.enabled": True, "A->B.offsets": "preserve"}
    )
    for number in (2, 3):
        stack.callback(cluster.nodes[number].close)
    cluster.start(2, 3)
    flow.wait_for_end(topic, 50)
    for number in (2, 3):
        cluster.wait_until_in_sync()
        cluster.nodes[number].kill()
        flow.wait_for_end(topic, engine.append(topic, numbered(5)) + 5)
        cluster.start(number)
    cluster.wait_until_in_sync()
    assert flow.mirror.stop() == 0
    wait_for_value(lambda: cluster.read(topic), engine.read(topic))
