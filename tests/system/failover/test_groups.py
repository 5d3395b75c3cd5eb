"""Where a switch puts groups: never past a record that they have not read."""

import os
import sys
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from harness.batches import numbered
from harness.mirror import IDENTITY
from harness.process import Process
from harness.waiting import PATIENCE_S

SYNCED = {"sync.group.offsets.enabled": True}
MEMBER = """
import sys
from confluent_kafka import Consumer
consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": sys.argv[2], "session.timeout.ms": 6000,
                     "heartbeat.interval.ms": 500, "enable.auto.commit": False})
consumer.subscribe([sys.argv[3]], on_assign=lambda *_: print("assigned", flush=True))
while True:
    consumer.poll(1)
"""


@pytest.mark.parametrize(("choice", "offset", "moved"), [("rewind", 6, True), ("keep", 9, False)])
def test_a_group_that_is_further_on_the_target_needs_a_choice(flow, choice, offset, moved):
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 6)
    flow.target.commit(group, flow.remote(topic), 9)
    assert "--ahead rewind" in flow.refusal("failover", *flow.options())
    [row] = flow.fail_over("--ahead", choice)["groups"]
    assert (row["to"], row["moved"], row["exact"]) == (offset, moved, moved)
    assert flow.target.committed(group, flow.remote(topic)) == offset


def test_groups_that_were_left_out_are_a_risk_until_they_are_moved(flow, policy):
    topic, first, second = flow.copying(policy | SYNCED), flow.group("first"), flow.group("second")
    for group in (first, second):
        flow.source.commit(group, topic, 2)
    assert f"not moved: {second}" in flow.fail_over("--groups", first)["summary"]
    assert [risk["name"] for risk in flow.risks("group not moved")] == [second]
    assert f"not moved: {second}" in flow.fail_over("--groups", "mistyped")["summary"]
    flow.source.commit(second, topic, 8)
    flow.fail_over("--groups", second)
    assert flow.target.committed(second, flow.remote(topic)) == 8

    flow.target.append(flow.local(topic), numbered(5, first=10))
    end = flow.target.end_offset(topic)
    flow.fail_back("--groups", first)
    assert [risk["name"] for risk in flow.risks("group not moved")] == [second]
    assert f"not moved: {second}" in flow.fail_back("--groups", "mistyped")["summary"]
    flow.target.commit(second, topic, end - 1)
    flow.fail_back("--groups", second)
    assert flow.source.committed(second, flow.home(topic)) == end - 1
    assert flow.risks("group not moved") == []


def test_members_that_are_only_timing_out_are_waited_for(flow, tmp_path):
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 4)
    with Process(
        [sys.executable, "-c", MEMBER, flow.source.bootstrap, group, topic], tmp_path / "member.log"
    ) as member:
        member.wait_for_log("assigned")
        assert "live consumers" in flow.refusal("failover", "--dry-run")
    assert flow.fail_over()["groups"][0]["to"] == 4


def test_a_consumer_that_comes_back_to_the_old_site_is_a_risk(flow, tmp_path):
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 4)
    flow.fail_over()
    with Process(
        [sys.executable, "-c", MEMBER, flow.source.bootstrap, group, topic], tmp_path / "member.log"
    ):
        assert [risk["name"] for risk in flow.wait_for_risk("stray consumers")] == [group]


def test_a_consumer_without_membership_that_reads_on_at_the_old_site_is_a_risk(flow, policy):
    topic, group = flow.copying(policy), flow.group()
    flow.source.commit(group, topic, 4)
    flow.fail_over()
    flow.target.commit(group, flow.remote(topic), 1)
    assert flow.risks("stray consumers") == []
    flow.source.commit(group, topic, 7)
    assert [risk["name"] for risk in flow.risks("stray consumers")] == [group]
    assert "has read on" in flow.refusal("retire", *flow.options(), "--topics", topic)
    flow.target.commit(group, flow.remote(topic), 7)
    assert flow.risks("stray consumers") == []


def test_a_failback_waits_for_a_member_that_went_with_the_source(engines, between, tmp_path):
    flow = between(*engines, IDENTITY)
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 4)
    with Process(
        [sys.executable, "-c", MEMBER, flow.source.bootstrap, group, topic], tmp_path / "member.log"
    ) as member:
        member.wait_for_log("assigned")
        flow.source.kill()
    flow.fail_over("--force")
    flow.target.commit(group, topic, 9)
    flow.source.start()
    flow.fail_back()
    assert flow.source.committed(group, topic) == 9


def test_offsets_in_an_open_transaction_hold_a_planned_switch_up(flow):
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 1)
    producer = flow.source.producer({"transactional.id": f"{flow.name}-application"})
    producer.init_transactions(PATIENCE_S)
    producer.begin_transaction()
    with closing(flow.source.consumer(group)) as consumer:
        offsets = [TopicPartition(topic, 0, 3)]
        producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata(), PATIENCE_S)
    assert f"with offsets of {group}" in flow.refusal("failover", *flow.options(), "--quiet-for", "0.5")
    producer.commit_transaction(PATIENCE_S)
    assert flow.fail_over()["groups"][0]["to"] == 3


def test_a_commit_past_a_lost_tail_is_lowered_and_the_tail_named_as_lost(engines, between):
    flow = between(*engines, IDENTITY)
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 10)
    flow.wait_for_checkpoint(group)
    flow.mirror.kill()
    [segment] = (flow.source.data / f"{topic}-0").glob("*.log")
    synced = segment.stat().st_size
    flow.source.append(topic, numbered(30, first=10))
    flow.source.commit(group, topic, 40)
    flow.source.kill()
    os.truncate(segment, synced)
    flow.fail_over("--force")
    flow.target.append(topic, gained := numbered(50, first=100))
    flow.target.commit(group, topic, 15)
    flow.source.start()
    report = flow.fail_back()
    assert [(row["first"], row["last"]) for row in report["lost"]] == [(10, 39)]
    assert list(flow.source.read(topic, offset=flow.source.committed(group, topic)).values()) == gained[5:]


def test_a_checkpoint_of_an_earlier_topic_moves_no_group(engines, between):
    flow = between(*engines)
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 9)
    flow.wait_for_checkpoint(group)
    flow.mirror.stop()
    flow.source.delete_topic(topic)
    flow.target.delete_topic(flow.remote(topic))
    flow.source.append(flow.topic(), numbered(20, first=100))
    flow.start()
    flow.wait_for_stored_progress(topic)
    assert [(row["to"], row["exact"]) for row in flow.fail_over("--force")["groups"]] == [(0, False)]
