"""Transforms, loops, and sites and patterns that have nothing to give."""

import socket

import pytest

from harness import wire
from harness.batches import Record, now_ms, numbered
from harness.mirror import Flow
from harness.proxy import Proxy
from harness.waiting import wait_until

TRANSFORMS = "org.apache.kafka.connect.transforms"


def test_translation_is_exact_across_filtered_records(flow, lane):
    topic, time_ms = flow.topic(), now_ms()
    headers = [(("secret", b"x"), ("kept", b"y")), (("audit", None),), ()]
    records = [Record(b"k%d" % n, None if n == 5 else b"v", headers[n % 3], time_ms) for n in range(8)]
    flow.source.append(topic, records)
    settings = {
        "lane": lane,
        "transforms": "audits, tombstones, strip, mark, route",
        "predicates": "audit, tombstone, ours",
        "predicates.audit.type": f"{TRANSFORMS}.predicates.HasHeaderKey",
        "predicates.audit.name": "audit",
        "predicates.tombstone.type": f"{TRANSFORMS}.predicates.RecordIsTombstone",
        "predicates.ours.type": f"{TRANSFORMS}.predicates.TopicNameMatches",
        "predicates.ours.pattern": ".*-topic",
        "transforms.audits.type": f"{TRANSFORMS}.Filter",
        "transforms.audits.predicate": "audit",
        "transforms.tombstones.type": f"{TRANSFORMS}.Filter",
        "transforms.tombstones.predicate": "tombstone",
        "transforms.strip.type": f"{TRANSFORMS}.DropHeaders",
        "transforms.strip.headers": "secret",
        "transforms.mark.type": f"{TRANSFORMS}.InsertHeader",
        "transforms.mark.header": "site",
        "transforms.mark.value.literal": "east",
        "transforms.mark.predicate": "ours",
        "transforms.route.type": f"{TRANSFORMS}.RegexRouter",
        "transforms.route.regex": "(.*)-topic",
        "transforms.route.replacement": "$1-routed",
    }
    flow.start(
        {f"A->B.{key}": value for key, value in settings.items()} | {"sync.group.offsets.enabled": True}
    )

    routed, mark = f"{flow.name}-routed", ("site", b"east")
    kept = [records[n]._replace(headers=(*headers[n % 3][1:], mark)) for n in (0, 2, 3, 6)]
    flow.assert_copied(routed, kept)
    for offset, expected in ((1, 1), (4, 3), (6, 3), (8, 4)):
        flow.source.commit(flow.group(offset), topic, offset)
        flow.wait_for_position(flow.group(offset), routed, expected)


def test_two_topics_routed_into_one_both_arrive(flow):
    first, second = flow.topic("1"), flow.topic("2")
    for batch in range(20):
        flow.source.append(first, numbered(2, first=2 * batch))
        flow.source.append(second, numbered(2, first=100 + 2 * batch))
    route = {"type": f"{TRANSFORMS}.RegexRouter", "regex": "(.*)-[12]", "replacement": "$1-both"}
    flow.start({"A->B.transforms": "r"} | {f"A->B.transforms.r.{key}": value for key, value in route.items()})
    flow.wait_for_end(f"{flow.name}-both", 80)
    numbers = [int(record.key[1:]) for record in flow.target.records(flow.remote(f"{flow.name}-both"))]
    assert sorted(numbers, key=lambda number: number >= 100) == [*range(40), *range(100, 140)]


@pytest.mark.parametrize("policy", ["Default", "Identity"])
def test_two_aliases_for_one_cluster_never_copy_a_copy(kafka_a, flow_between, policy):
    flow = flow_between(kafka_a, kafka_a)
    flow.settings["topics"] = f".*{flow.name}-.*"
    flow.settings["replication.policy.class"] = f"org.apache.kafka.connect.mirror.{policy}ReplicationPolicy"
    topic, records = flow.topic(), numbered(5)
    flow.source.append(topic, records)
    flow.start().wait_for_log("leaves out", flow.a, flow.b, "two aliases for one cluster")
    flow.assert_copied(topic, records)
    assert {name for name in kafka_a.topics() if name.endswith(topic)} == {topic, flow.remote(topic)}


def test_sites_that_call_each_other_by_one_alias_never_send_a_topic_back(flow, tmp_path, stack):
    (tmp_path / "back").mkdir()
    back = Flow(flow.target, flow.source, flow.name, tmp_path / "back", stack)
    ours, theirs = flow.topic("ours"), back.topic("theirs")
    for each, topic in ((flow, ours), (back, theirs)):
        each.source.append(topic, numbered(5))
        each.start({"topics": f".*{flow.name}-.*"})
    for each, topic in ((flow, ours), (back, theirs)):
        each.assert_copied(topic)
        each.mirror.wait_for_log("leaves out", f"under the alias {flow.a}")
    for site in (flow.source, flow.target):
        assert not [name for name in site.topics() if name.startswith(f"{flow.a}.{flow.a}.")]
    assert back.mirror.stop() == 0


def test_a_pattern_with_no_topic_is_named_and_an_unneeded_site_is_left_alone(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(5))
    with socket.create_server(("127.0.0.1", 0)) as third:
        flow.settings |= {
            "clusters": f"{flow.a}, {flow.b}, C",
            "C.bootstrap.servers": f"127.0.0.1:{third.getsockname()[1]}",
            "topics": f"{topic}, misspelt.*",
            "emit.heartbeats.enabled": True,
        }
        flow.start(arguments=["--clusters", flow.b]).wait_for_log("warning", "misspelt.*", "matches no topic")
        flow.assert_copied(topic)
        assert flow.mirror.stop() == 0
        third.setblocking(False)
        with pytest.raises(BlockingIOError):
            third.accept()


def test_the_consumers_fetch_keys_reach_the_source(flow, lane, stack):
    topic, proxy = flow.topic(), stack.enter_context(Proxy(flow.source))
    flow.source.append(topic, numbered(5))
    wanted = {"fetch.max.wait.ms": 123, "fetch.min.bytes": 7, "fetch.max.bytes": 3_000_001}
    keys = {f"A.consumer.{key}": value for key, value in wanted.items()}
    flow.start(keys | {"A->B.lane": lane, "A.bootstrap.servers": proxy.bootstrap})
    flow.assert_copied(topic)
    in_wire_order = wire.encode("i32 i32 i32", *wanted.values())
    # A broker that is slow at first counts as distant for a moment, and is asked for less.
    wait_until(
        lambda: any(sent.api == wire.FETCH and in_wire_order in sent.rest for sent in proxy.requests),
        "a fetch with those values",
    )
