"""Applications that fail over with Kafka's RemoteClusterUtils work unchanged."""

from pathlib import Path

from harness.batches import numbered
from harness.internal_topics import checkpoints, stored_records
from harness.process import kafka_tool


def test_java_reads_heartbeats_and_translates_offsets(flow):
    topic, group = flow.topic(), flow.group()
    flow.source.append(topic, numbered(100))
    flow.source.delete_records(topic, before=30)
    flow.source.commit(group, topic, 75, metadata="note")
    flow.start({"emit.heartbeats.enabled": None, "heartbeats.replication.enabled": None})
    flow.wait_for_end("heartbeats", 1)
    flow.wait_until(
        lambda: [c for c in checkpoints(flow, group, topic) if c.downstream == 45], "the checkpoint"
    )

    answers = kafka_tool(
        Path(__file__).with_name("AskMirrorClient.java"), flow.target.bootstrap, flow.a, group
    )
    assert answers.splitlines() == [
        "upstream true",
        "hops 1",
        "checkpoints true",
        f"{flow.remote(topic)}-0 45 note",
    ]


def test_java_still_translates_after_a_deleted_groups_checkpoints_are_removed(flow):
    topic, group, ended = flow.topic(), flow.group(), flow.group("ended")
    flow.source.append(topic, numbered(10))
    for name in (group, ended):
        flow.source.commit(name, topic, 7)
    flow.start()
    flow.wait_until(
        lambda: checkpoints(flow, group, topic) and checkpoints(flow, ended, topic), "checkpoints"
    )
    flow.source.forget(ended)
    flow.mirror.wait_for_log("0 topics and 1 groups that are gone")
    assert all(
        ended.encode() not in r.key for r in stored_records(flow.target, f"{flow.a}.checkpoints.internal")
    )

    answers = kafka_tool(
        Path(__file__).with_name("AskMirrorClient.java"), flow.target.bootstrap, flow.a, group
    )
    assert answers.splitlines()[-1].strip() == f"{flow.remote(topic)}-0 7"
