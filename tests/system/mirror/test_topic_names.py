"""A user's topic is copied however its name looks, and no real copy goes back."""

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY


@pytest.fixture
def flow(tmp_path, flow_between, stack):
    source, target = (stack.enter_context(Engine(tmp_path / site)) for site in "ab")
    return flow_between(source, target, {"topics": ".*"})


def fill(site, *topics, first=0):
    for topic in topics:
        site.append(site.create_topic(topic), numbered(3, first=first))
    return topics


def copied_by_check(flow):
    flow.write()
    previews = [each for each in flow.command("check", "--connect")["flows"] if each["source"] == flow.a]
    return {topic["source"]: topic["target"] for topic in previews[0]["topics"]}


def copied_by_status(flow):
    return {link["topic"] for link in flow.command("status")["links"]}


@pytest.mark.parametrize("policy", [{}, IDENTITY], ids=["prefixed", "identity"])
def test_no_name_keeps_a_users_topic_from_being_copied(flow, policy):
    a, b = flow.a, flow.b
    flow.settings |= policy | {"topics": ".*, db.replica, __audit"}
    fill(flow.target, "jobs", first=100)
    topics = fill(
        flow.source,
        *(f"{b}.jobs", f"db.{b}.events", f"{a}.{a}.{a}.t", "app-heartbeats", f"{b}.app-heartbeats"),
        *(".hidden", "mm2-orders", "db.replica", "__audit"),
    )
    assert copied_by_check(flow) == {topic: flow.remote(topic) for topic in topics}
    flow.start()
    for topic in topics:
        flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.source.stop()
    assert copied_by_status(flow) >= set(topics)


@pytest.mark.parametrize("policy", [{}, IDENTITY], ids=["prefixed", "identity"])
def test_records_tell_a_users_topic_from_heartbeats_and_checkpoints(flow, policy):
    topics = fill(flow.source, "app.heartbeats", f"{flow.b}.heartbeats", "job.checkpoints.internal")
    fill(flow.source, "private.heartbeats")
    flow.start(policy | {"topics": ", ".join(topics), "heartbeats.replication.enabled": True})
    for topic in topics:
        flow.assert_copied(topic)
    assert not [topic for topic in flow.target.topics() if "private" in topic]


def test_a_copy_that_exists_under_mirror_makers_name_keeps_it(flow):
    (topic,) = fill(flow.source, "app-heartbeats")
    old = flow.target.create_topic(f"{flow.a}.{topic}")
    flow.start(IDENTITY)
    flow.wait_until(lambda: flow.target.end_offset(old) == 3, "the copy")
    assert copied_by_check(flow)[topic] == old
    assert topic not in flow.target.topics()


def test_a_copy_by_a_mirror_that_leaves_no_trace_is_known_by_its_records(flow):
    records = numbered(3)
    flow.target.append(flow.target.create_topic("orders"), records)
    flow.source.append(flow.source.create_topic(f"{flow.b}.orders"), records)
    assert copied_by_check(flow) == {}


def test_two_way_flows_copy_a_users_topic_and_not_a_copy_whose_original_is_gone(flow):
    (own,) = fill(flow.source, f"{flow.b}.jobs")
    fill(flow.target, "orders")
    flow.start({"B->A.enabled": True})
    flow.assert_copied(own)
    flow.wait_until(lambda: flow.source.end_offset(f"{flow.b}.orders") == 3, "the opposite copy")
    assert flow.mirror.stop() == 0
    flow.target.delete_topic("orders")
    (later,) = fill(flow.source, f"{flow.b}.later")
    assert set(copied_by_check(flow)) - {"heartbeats"} == {own, later}
    flow.start()
    flow.assert_copied(later)
    assert flow.remote(f"{flow.b}.orders") not in flow.target.topics()
    assert not [topic for topic in flow.source.topics() if topic.startswith(f"{flow.b}.{flow.a}.")]


def test_a_topic_that_cannot_be_told_from_a_copy_is_a_risk_until_it_is_named(flow):
    (topic,) = fill(flow.source, f"{flow.b}.jobs")
    flow.source.create_topic(f"{flow.b}.checkpoints.internal")
    flow.start().wait_for_log("warning", topic, "whole name in `topics`")
    assert topic in [
        risk["name"] for risk in flow.command("status")["risks"] if risk["kind"] == "possible loop"
    ]
    assert topic not in [risk["name"] for risk in flow.command("status", "--topics", "other")["risks"]]
    assert flow.mirror.stop() == 0
    flow.start({"topics": f".*, {topic}"})
    flow.assert_copied(topic)


def test_a_renamed_topic_takes_its_groups_along_and_verifies(flow):
    fill(flow.source, "orders")
    flow.source.commit(flow.group(), "orders", 2)
    flow.start({"A->B.topics.rename": "orders:orders-eu", "sync.group.offsets.enabled": True})
    flow.wait_until(
        lambda: "orders-eu" in flow.target.topics() and flow.target.committed(flow.group(), "orders-eu") == 2
    )
    assert flow.target.records("orders-eu") == flow.source.records("orders")
    assert flow.remote("orders") not in flow.target.topics()
    assert [link["identical"] for link in flow.command("verify")["links"]] == [3]
