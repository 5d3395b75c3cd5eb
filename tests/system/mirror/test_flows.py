"""Which topics go where: filters, names, cycles, several sites and --clusters."""

from harness.batches import numbered
from harness.waiting import wait_for_value


def data_topics(site, flow):
    return {topic for topic in site.topics() if flow.name in topic and not topic.startswith("mm2-")} - {
        f"{alias}{flow.name}.checkpoints.internal" for alias in "ABC"
    }


def wait_for_refresh(flow, suffix="marker"):
    """Returns once the mirror has looked for topics since this call, and gives the topic that showed it."""
    marker = flow.topic(suffix)
    flow.source.append(marker, numbered(1))
    flow.assert_copied(marker)
    return marker


def test_filters_match_whole_names_and_internal_topics_stay_behind(flow, name):
    copied = [flow.topic("orders"), flow.topic("billing.internal")]
    for suffix in ("orders-old", "orders.secret", "x.checkpoints.internal"):
        flow.topic(suffix)
    patterns = rf"{name}-orders, {name}-.*\\.(secret|internal), {name}-marker"
    flow.start({"topics": patterns, "topics.exclude": ".*secret"})
    copied.append(wait_for_refresh(flow))
    assert data_topics(flow.target, flow) == {flow.remote(topic) for topic in copied}


def test_a_remote_topic_gets_the_sources_partitions_and_settings(flow):
    copied = {"retention.ms": "123456789", "cleanup.policy": "compact,delete", "max.message.bytes": "2000000"}
    topic = flow.topic(partitions=5, config=copied | {"message.timestamp.type": "LogAppendTime"})
    flow.source.append(topic, numbered(1), partition=4)
    flow.start({"sync.topic.configs.enabled": False})
    flow.assert_copied(topic, partition=4)
    config = flow.target.config(flow.remote(topic))
    assert {key: config[key] for key in copied} == copied
    assert config["message.timestamp.type"] == "CreateTime"
    assert len(flow.target.partitions(flow.remote(topic))) == 5


def test_a_two_way_flow_never_sends_a_topic_back(flow, name):
    topic, from_a, from_b = flow.topic(), numbered(3), numbered(3, first=10)
    flow.source.append(topic, from_a)
    flow.target.append(flow.target.create_topic(topic), from_b)
    flow.start({"B->A.enabled": True, "topics": f".*{name}-.*"})
    flow.assert_copied(topic, from_a)
    flow.wait_until(lambda: flow.source.end_offset(f"{flow.b}.{topic}") == 3)
    assert flow.source.records(f"{flow.b}.{topic}") == from_b

    marker = wait_for_refresh(flow)
    flow.target.create_topic(marker)
    wait_for_value(
        lambda: data_topics(flow.source, flow), {p + t for p in ("", f"{flow.b}.") for t in (topic, marker)}
    )
    assert data_topics(flow.target, flow) == {p + t for p in ("", f"{flow.a}.") for t in (topic, marker)}


def test_prefixes_pile_up_around_a_ring_and_stop_at_the_origin(engine, flow, name):
    a, b, c = flow.a, flow.b, f"C{name}"
    topic, records = flow.topic(), numbered(5)
    flow.source.append(topic, records)
    ring = {f"{b}->{c}.enabled": True, f"{c}->{a}.enabled": True, f"{c}.bootstrap.servers": engine.bootstrap}
    flow.start(ring | {"clusters": f"{a}, {b}, {c}", "topics": f".*{name}-.*"})
    flow.wait_until(lambda: engine.end_offset(f"{b}.{a}.{topic}") == 5)
    assert engine.records(f"{b}.{a}.{topic}") == records

    marker = engine.create_topic(f"{name}-marker")
    wait_for_value(lambda: data_topics(flow.source, flow), {topic, f"{c}.{marker}"})


def test_clusters_keeps_only_the_flows_into_the_named_sites(flow):
    flow.target.append(flow.target.create_topic(f"{flow.name}-on-b"), numbered(1))
    flow.start({"B->A.enabled": True}, arguments=["--clusters", flow.b])
    markers = {wait_for_refresh(flow, "first"), wait_for_refresh(flow, "second")}
    assert data_topics(flow.source, flow) == markers


def test_a_replication_factor_that_cannot_be_met_is_explained_and_never_lowered(flow):
    topic = flow.topic()
    flow.start({"replication.factor": 2})
    flow.mirror.wait_for_log("warning", flow.remote(topic), "replication.factor")
    assert flow.remote(topic) not in flow.target.topics()
