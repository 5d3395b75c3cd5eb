"""Partitions with several writers: foreign writes, fan-in, two-way flows and rings."""

import threading

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from harness import wire
from harness.batches import Record, numbered
from harness.internal_topics import checkpoints
from harness.logs import Transactions
from harness.mirror import EXACTLY_ONCE, IDENTITY, with_metrics
from harness.proxy import Proxy
from harness.site import result_of
from harness.waiting import wait_for_value

SYNC = {"sync.group.offsets.enabled": True}
BOTH_WAYS = IDENTITY | SYNC | {"B->A.enabled": True}
GUARANTEES = pytest.mark.parametrize("guarantee", [{}, EXACTLY_ONCE], ids=["once", "exactly-once"])


def named(prefix, first, count):
    return [Record(None, b"%s%d" % (prefix, n)) for n in range(first, first + count)]


def values(site, topic):
    return [record.value for record in site.records(topic)] if site.partitions(topic) else []


def offset_of(site, topic, value):
    return next(offset for offset, record in site.read(topic).items() if record.value == value)


def wait_for_count(flow, site, topic, count):
    flow.wait_until(lambda: len(values(site, topic)) >= count, f"{count} records in {topic}")


@GUARANTEES
def test_a_foreign_write_is_found_whether_or_not_copies_follow_it(flow, guarantee):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start(guarantee | with_metrics())
    flow.assert_copied(topic)
    Transactions(flow.target, f"{flow.name}-app").begin(flow.remote(topic), numbered(4)).abort()
    flow.wait_for_risks()

    flow.target.append(flow.remote(topic), named(b"stray", 0, 2))
    flow.mirror.wait_for_log("warning", flow.remote(topic), "2 records that no link wrote")
    flow.target.produce(flow.remote(topic), named(b"stray", 2, 1), settings={"enable.idempotence": True})
    flow.source.append(topic, numbered(10, first=10))
    flow.wait_until(lambda: flow.mirror.metric("twinlog_link_foreign_records_total", topic=topic) == [3])
    assert "3 records" in flow.wait_for_risks("foreign writes")["foreign writes"]["detail"]

    flow.target.delete_topic(flow.remote(topic))
    flow.assert_copied(topic)
    flow.wait_for_risks()


def test_status_finds_a_foreign_write_with_no_worker(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.target.append(flow.remote(topic), named(b"stray", 0, 1))
    assert set(flow.risks()) == {"no worker", "foreign writes"}


@GUARANTEES
def test_groups_skip_nothing_where_two_sites_feed_one_partition(kafka_a, kafka_b, engine, between, guarantee):
    flow = between(kafka_a, kafka_b, IDENTITY | SYNC | guarantee)
    c = flow.third_site(engine)
    topic, hub, group = flow.topic(), flow.target, flow.group()
    engine.create_topic(topic)
    flow.start({f"{c}->B.enabled": True})
    for turn in range(3):
        flow.source.append(topic, named(b"a", turn * 10, 10))
        wait_for_count(flow, hub, topic, turn * 20 + 10)
        engine.append(topic, named(b"c", turn * 10, 10))
        wait_for_count(flow, hub, topic, turn * 20 + 20)

    def assert_placed_at(value):
        expected = offset_of(hub, topic, value)
        wait_for_value(lambda: hub.committed(group, topic), expected)
        wait_for_value(lambda: [each.downstream for each in checkpoints(flow, group, topic)[-1:]], [expected])

    flow.source.commit(group, topic, 25)
    assert_placed_at(b"c0")  # It has read nothing on the other site.
    engine.commit(group, topic, 15)
    assert_placed_at(b"c15")
    engine.commit(group, topic, 30)
    assert_placed_at(b"a25")
    engine.commit(group, topic, 3)
    assert_placed_at(b"c3")
    flow.wait_until(lambda: flow.command("status")["verdict"] == "ready")
    flow.command("verify")

    forced = flow.command("failover", "--from", flow.a, "--to", flow.b, "--force", "--yes")
    assert [move["to"] for move in forced["groups"]] == [offset_of(hub, topic, b"c3")]


def test_groups_skip_nothing_where_two_topics_feed_one_partition(flow):
    one, two, merged = flow.topic("one"), flow.topic("two"), f"merged-{flow.name}"
    router = {"type": "org.apache.kafka.connect.transforms.RegexRouter", "regex": ".*", "replacement": merged}
    flow.start(
        SYNC | {"A->B.transforms": "r"} | {f"A->B.transforms.r.{key}": value for key, value in router.items()}
    )
    for turn, (topic, prefix, first) in enumerate([(one, b"x", 0), (two, b"y", 0), (one, b"x", 5)]):
        flow.source.append(topic, named(prefix, first, 5))
        wait_for_count(flow, flow.target, merged, turn * 5 + 5)
    flow.source.commit(flow.group(), two, 2)
    flow.source.commit(flow.group(), one, 10)
    wait_for_value(lambda: flow.target.committed(flow.group(), merged), 7)
    flow.source.commit(flow.group(), two, 5)
    wait_for_value(lambda: flow.target.committed(flow.group(), merged), 15)
    flow.wait_for_risks()

    flow.source.commit(flow.group(), two, 1)
    flow.command("failover", "--yes", "--quiet-for", "0.2")
    assert flow.target.committed(flow.group(), merged) == 6


def test_a_two_way_flow_moves_no_group_past_records_that_latest_left_behind(flow):
    a, b, topic, group = flow.source, flow.target, flow.topic(), flow.group()
    b.create_topic(topic)
    b.append(topic, named(b"old", 0, 10))
    b.commit(group, topic, 4)
    flow.start(BOTH_WAYS | {f"{site}.consumer.auto.offset.reset": "latest" for site in "AB"})
    flow.mirror.wait_for_log(f"{flow.b}->{flow.a}", "copying", topic)
    flow.mirror.wait_for_log(str(flow), "copying", topic)
    a.append(topic, named(b"a", 0, 5))
    wait_for_count(flow, b, topic, 15)
    b.append(topic, named(b"b", 0, 5))
    wait_for_count(flow, a, topic, 10)
    a.commit(group, topic, 10)
    flow.wait_for_group_sync(topic)
    assert b.committed(group, topic) == 4

    b.commit(group, topic, 10)
    wait_for_value(lambda: b.committed(group, topic), 20)


@pytest.mark.parametrize("exactly_once", [False, True])
def test_two_way_flows_under_one_name_copy_each_record_once(flow, exactly_once):
    a, b, topic, group = flow.source, flow.target, flow.topic(), flow.group()
    both = EXACTLY_ONCE | {"A.exactly.once.source.support": "enabled"} if exactly_once else {}
    a.append(topic, named(b"a", 0, 10))
    flow.start(BOTH_WAYS | both)
    wait_for_count(flow, b, topic, 10)
    b.append(topic, named(b"b", 0, 10))
    wait_for_count(flow, a, topic, 20)
    flow.mirror.kill()
    a.produce(topic, named(b"a", 10, 10), settings={"enable.idempotence": True})
    Transactions(b, f"{flow.name}-app").begin(topic, numbered(10)).commit()
    flow.mirror.start()
    expected = sorted(r.value for r in named(b"a", 0, 21) + named(b"b", 0, 11) + numbered(10))
    for site, other, prefix, number in (a, b, b"a", 20), (b, a, b"b", 10):
        wait_for_count(flow, site, topic, 40)
        # Once this has crossed, so has any echo of what came before it.
        site.append(topic, named(prefix, number, 1))
        flow.wait_until(lambda o=other, v=b"%s%d" % (prefix, number): v in values(o, topic))
    assert sorted(values(a, topic)) == sorted(values(b, topic)) == expected

    # On A the group has read a10 to a19, which on B lie after records that it has not read.
    a.commit(group, topic, offset_of(a, topic, b"v0"))
    wait_for_value(lambda: b.committed(group, topic), offset_of(b, topic, b"v0"))
    a.commit(group, topic, a.end_offset(topic))
    flow.wait_until(lambda: b.committed(group, topic) > offset_of(b, topic, b"b10"))
    assert a.committed(group, topic) == a.end_offset(topic)
    flow.wait_until(lambda: flow.command("status")["verdict"] == "ready")
    flow.command("verify")


def test_an_offset_that_the_opposite_flow_commits_during_a_round_does_not_come_back(flow, stack):
    a, b, topic, group = flow.source, flow.target, flow.topic(), flow.group()
    proxy = stack.enter_context(Proxy(a))
    a.append(topic, named(b"a", 0, 5))
    opposite = flow.start(BOTH_WAYS, arguments=("--clusters", flow.a))
    flow.file = flow.file.with_name("through-the-proxy.properties")
    settings = {"A.bootstrap.servers": proxy.bootstrap, "A->B.emit.checkpoints.enabled": False}
    flow.start(settings, arguments=("--clusters", flow.b))
    wait_for_count(flow, b, topic, 5)
    b.append(topic, named(b"b", 0, 5))
    wait_for_count(flow, a, topic, 10)
    a.delete_records(topic, 5)
    a.commit(group, a.create_topic(f"other-{flow.name}"), 0)
    flow.wait_for_group_sync(topic)

    is_held, may_go = threading.Event(), threading.Event()

    def hold(request):
        if request.api == wire.OFFSET_FETCH and group.encode() in request.rest:
            is_held.set()
            may_go.wait()

    stack.callback(may_go.set)
    proxy.on_request = hold
    flow.wait_until(is_held.is_set)
    # On A the group passes a2 to a4, which only B still has.
    b.commit(group, topic, 2)
    opposite.wait_until(lambda: a.committed(group, topic) == 5, "the opposite flow's commit")
    may_go.set()
    flow.wait_for_group_sync(topic)
    assert b.committed(group, topic) == 2


def test_a_two_way_topic_fails_over_and_back_with_each_record_once(flow):
    a, b, topic = flow.source, flow.target, flow.topic()
    a.append(topic, named(b"a", 0, 5))
    flow.start(BOTH_WAYS)
    wait_for_count(flow, b, topic, 5)
    b.append(topic, named(b"b", 0, 5))
    wait_for_count(flow, a, topic, 10)
    flow.command("failover", "--from", flow.a, "--to", flow.b, "--force", "--yes")
    a.append(topic, named(b"a", 5, 5))
    b.append(topic, named(b"b", 5, 5))
    back = flow.command("failback", "--from", flow.b, "--to", flow.a, "--yes", "--quiet-for", "0.2")
    assert back["rescued"] == []
    wait_for_count(flow, b, topic, 20)
    flow.command("verify")
    expected = sorted(record.value for record in named(b"a", 0, 10) + named(b"b", 0, 10))
    assert sorted(values(a, topic)) == sorted(values(b, topic)) == expected


def test_a_chain_passes_records_on_and_a_ring_stalls_before_it_echoes(kafka_a, kafka_b, engine, between):
    flow = between(kafka_a, kafka_b, IDENTITY)
    c, topic = flow.third_site(engine), flow.topic()
    flow.source.append(topic, named(b"a", 0, 3))
    flow.start({f"B->{c}.enabled": True, f"{c}->A.enabled": True})
    flow.mirror.wait_for_log("warning", f"{c}->{flow.a}", "is stalled", "ring")
    assert [len(values(site, topic)) for site in (kafka_a, kafka_b, engine)] == [3, 3, 3]
    flow.wait_until(lambda: any("ring" in risk["detail"] for risk in flow.command("status")["risks"]))


def test_a_deleted_side_of_a_two_way_topic_is_filled_again_with_each_record_once(flow):
    a, b = flow.source, flow.target
    topics = [flow.topic(f"t{number}") for number in range(6)]
    flow.start(BOTH_WAYS)
    for topic in topics:
        a.append(topic, named(b"a", 0, 5))
    for topic in topics:
        wait_for_count(flow, b, topic, 5)
        b.append(topic, named(b"b", 0, 2))
    for topic in topics:
        wait_for_count(flow, a, topic, 7)

    # One after another, so that the two links notice in different orders.
    for topic in topics:
        b.delete_topic(topic)
        flow.mirror.wait_for_log(f"{topic}-0", "topic was recreated")
    for topic in topics:
        wait_for_count(flow, b, topic, 7)
        b.append(topic, named(b"b", 2, 1))
    expected = [record.value for record in named(b"a", 0, 5) + named(b"b", 0, 3)]
    for topic in topics:
        flow.wait_until(lambda t=topic: b"b2" in values(a, t))
        assert values(a, topic) == values(b, topic) == expected
    flow.wait_until(lambda: flow.command("status")["verdict"] == "ready")
    flow.command("verify")


def test_a_failback_brings_no_third_sites_records_home(kafka_a, kafka_b, engine, between):
    flow = between(kafka_a, kafka_b, IDENTITY)
    c, topic, hub = flow.third_site(engine), flow.topic(), flow.target
    engine.create_topic(topic)
    flow.start({f"{c}->B.enabled": True})
    for turn, (site, prefix) in enumerate([(engine, b"c"), (kafka_a, b"a")] * 2 + [(engine, b"c")]):
        site.append(topic, named(prefix, turn * 5, 5))
        wait_for_count(flow, hub, topic, turn * 5 + 5)
    at_home = values(kafka_a, topic)

    flow.command("failover", "--from", flow.a, "--to", flow.b, "--yes", "--quiet-for", "0.2")
    hub.append(topic, named(b"b", 0, 1))
    flow.command("failback", "--from", flow.b, "--to", flow.a, "--yes", "--quiet-for", "0.2")
    assert values(kafka_a, topic) == [*at_home, b"b0"]
    flow.command("verify", "--from", flow.a, "--to", flow.b)
    # An application was right to write on the hub while the other flow was failed over.
    flow.command("verify", "--from", c, "--to", flow.b)


def test_a_third_sites_unreadable_state_is_no_difference_and_stalls_the_reverse_flow(new_engine, between):
    acls = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": True,
    }
    flow, third = between(new_engine("a"), new_engine("b", acls), IDENTITY), new_engine("c")
    c, topic, hub = flow.third_site(third), flow.topic(), flow.target
    third.create_topic(topic)
    flow.start({f"{c}->B.enabled": True})
    for turn, (site, prefix) in enumerate([(flow.source, b"a"), (third, b"c")] * 2):
        site.append(topic, named(prefix, turn * 5, 5))
        wait_for_count(flow, hub, topic, turn * 5 + 5)
    assert flow.mirror.stop() == 0
    at_home, state = values(flow.source, topic), f"mm2-twinlog.{c}.internal"

    def allow(operation):
        rule = (ResourcePatternType.LITERAL, "User:ANONYMOUS", "*", operation, AclPermissionType.ALLOW)
        result_of(hub.admin.create_acls([AclBinding(ResourceType.TOPIC, state, *rule)]))

    allow(AclOperation.DESCRIBE)
    flow.start({f"{c}->B.enabled": False})
    report = flow.command("verify", status=2)
    assert f"grant READ on {state}" in report["links"][0]["failure"]
    assert report["differences"] == []
    assert "foreign writes" not in flow.risks()

    flow.command("failover", "--from", flow.a, "--to", flow.b, "--yes", "--quiet-for", "0.2")
    hub.append(topic, named(b"b", 0, 1))
    flow.command("reverse", "--from", flow.b, "--to", flow.a, "--yes")
    flow.mirror.wait_for_log("is stalled", f"grant READ on {state}")
    assert values(flow.source, topic) == at_home
    allow(AclOperation.READ)
    wait_for_value(lambda: values(flow.source, topic), [*at_home, b"b0"])


def test_two_way_verify_gives_the_lag_of_the_flow_that_is_behind(flow):
    a, b, topic = flow.source, flow.target, flow.topic()
    a.append(topic, named(b"a", 0, 5))
    flow.start(BOTH_WAYS)
    wait_for_count(flow, b, topic, 5)
    flow.command("pause", "--from", flow.a, "--to", flow.b, "--yes")
    a.append(topic, named(b"a", 5, 3))
    b.append(topic, named(b"b", 0, 4))
    wait_for_count(flow, a, topic, 12)
    report = flow.command("verify", status=2)
    assert report["differences"] == []
    [behind] = [link for link in report["links"] if link["failure"]]
    assert behind["source"] == flow.a
    assert "from offset 5 on are not copied" in behind["failure"]


def test_records_in_a_recreated_copy_are_foreign_writes(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.target.delete_topic(flow.remote(topic))
    flow.target.create_topic(flow.remote(topic))
    flow.target.append(flow.remote(topic), named(b"stray", 0, 15))
    flow.mirror.start()
    wait_for_count(flow, flow.target, flow.remote(topic), 25)
    assert "15 records" in flow.wait_for_risks("foreign writes")["foreign writes"]["detail"]
    [extra] = flow.command("verify", status=1)["differences"]
    assert (extra["kind"], extra["first"], extra["last"]) == ("extra", 0, 14)
