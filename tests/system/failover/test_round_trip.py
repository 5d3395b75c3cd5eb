"""A source dies, applications work on the target, and everything comes home."""

import shutil
import signal
from contextlib import closing

import pytest

from harness.batches import numbered
from harness.brokers import Kafka
from harness.logs import Transactions
from harness.mirror import EXACTLY_ONCE, IDENTITY
from harness.process import Twinlog
from harness.site import record_of
from harness.waiting import PATIENCE_S, wait_for_value, wait_until


def consume(site, group, topics, count):
    """As an application does: it joins the group, reads from its position, commits and leaves."""
    records = []
    with closing(site.consumer(group)) as consumer:
        consumer.subscribe(list(set(topics)))
        while len(records) < count:
            message = consumer.poll(PATIENCE_S)
            assert message is not None, f"only {len(records)} of {count} records came"
            assert not message.error()
            records.append(record_of(message))
            consumer.commit(message, asynchronous=False)
    return records


def without_headers(records):
    return [record._replace(headers=()) for record in records]


def lose_the_source(flow, topic, copied, stranded):
    """Leaves the group at 60 of `copied`, the worker and the source killed, and the flow failed over."""
    flow.source.append(topic, copied)
    flow.source.commit(flow.group(), topic, 60)
    flow.start()
    flow.assert_copied(topic)
    flow.wait_for_checkpoint(flow.group())
    flow.mirror.kill()
    flow.source.append(topic, stranded)
    flow.source.kill()
    return flow.fail_over("--force")


@pytest.mark.parametrize("sites", ["kafka", "engine"])
def test_a_forced_failover_and_a_failback(request, sites, policy, between, stack, tmp_path):
    if sites == "kafka":
        source, target = stack.enter_context(Kafka(tmp_path / "a")), request.getfixturevalue("kafka_b")
    else:
        source, target = request.getfixturevalue("engines")
    flow = between(source, target, policy)
    topic, group = flow.topic(), flow.group()
    copied, stranded, gained, later = (
        numbered(n, first) for n, first in ((100, 0), (50, 100), (30, 200), (5, 300))
    )

    [link] = lose_the_source(flow, topic, copied, stranded)["links"]
    assert (link["last_copied"], link["may_be_lost"]) == (99, "all from offset 100")
    assert consume(target, group, [flow.remote(topic)], 40) == copied[60:]
    target.append(flow.local(topic), gained)
    assert consume(target, group, [topic], 10) == gained[:10]

    source.start()
    flow.start().wait_for_log("warning", "has taken writes", "50 offsets")
    assert flow.link(topic)["state"] == "promoted"
    report = flow.fail_back()
    assert [(row["first"], row["last"], row["saved_to"]) for row in report["rescued"]] == [
        (100, 149, f"rescued.{topic}")
    ]
    rescued = target.records(f"rescued.{topic}")
    assert without_headers(rescued) == stranded
    assert dict(rescued[0].headers)["twinlog.origin.offset"] == b"100"

    assert consume(source, group, [topic, flow.home(topic)], 20) == gained[10:]
    source.append(topic, later)
    assert consume(source, group, [topic, flow.home(topic)], 5) == later
    returned = gained if policy else []
    flow.assert_copied(topic, copied + returned + later)
    assert source.records(topic) == copied + stranded + returned + later
    assert not [name for name in source.topics() if "rescued" in name]
    flow.assert_verifies()


@pytest.mark.parametrize(
    "settings",
    [{}, {"lane": "record"}, EXACTLY_ONCE | {"A.exactly.once.source.support": "enabled"}],
    ids=["batch", "record", "exactly-once"],
)
def test_it_can_be_repeated_with_no_worker_and_across_markers(flow, policy, name, settings):
    flow.write(policy | settings)
    topic, group, number = flow.topic(), flow.group(), 0
    sides = [
        (flow.source, [topic, flow.home(topic)], flow.fail_over),
        (flow.target, [topic, flow.remote(topic)], flow.fail_back),
    ]
    unread = []
    for site, topics, move in sides * 2:
        records, number = numbered(10, number), number + 10
        if topic not in site.topics():
            site.create_topic(topic)
        assert consume(site, group, [t for t in topics if t in site.topics()], len(unread)) == unread
        Transactions(site, name).begin(topic, records).commit()
        assert consume(site, group, [topic], 6) == records[:6]
        unread = records[6:]
        move()
    assert consume(flow.source, group, [topic, flow.home(topic)], 4) == unread
    for site, topics, _ in sides:
        assert len([record for t in set(topics) for record in site.records(t)]) == 40
    assert not [t for t in flow.target.topics() if t.startswith(f"rescued.{name}")]
    flow.assert_verifies()


def test_reverse_keeps_a_second_copy_of_new_topics_and_partitions_too(flow, policy):
    topic, bystander = flow.topic(), flow.target.create_topic(f"{flow.name}-bystander")
    first, gained = numbered(10), numbered(5, first=10)
    flow.source.append(topic, first)
    flow.target.append(bystander, numbered(3))
    flow.start(policy)
    flow.fail_over()
    flow.reverse()

    flow.target.grow_topic(flow.local(topic), 2)
    new = flow.target.create_topic(f"{flow.name}-new")
    for name, partition in ((topic, 0), (topic, 1), (new, 0)):
        flow.target.append(name, gained, partition)
        expected = first + gained if policy and (name, partition) == (topic, 0) else gained
        flow.wait_until(
            lambda n=name, p=partition, e=expected: flow.source.end_offset(flow.home(n), p) >= len(e)
        )
        assert flow.source.records(flow.home(name), partition) == expected
    assert len(flow.command("status")["flows"]) == 2
    flow.assert_verifies()
    assert "reversed" in flow.refusal("failover", *flow.options(), "--undo")

    flow.fail_back()
    assert flow.home(bystander) not in flow.source.topics()
    later = numbered(2, first=50)
    for name, partition in ((topic, 1), (new, 0)) if policy else ((topic, 0),):
        flow.source.append(name, later, partition)
        flow.assert_copied(name, partition=partition)
    flow.assert_verifies()
    assert len(flow.command("status")["flows"]) == 1


def test_rescued_records_can_be_appended_and_do_not_come_back(engines, between, policy):
    flow = between(*engines, policy)
    topic = flow.topic()
    copied, stranded, gained, later = numbered(100), numbered(50, 100), numbered(5, 200), numbered(1, 300)
    lose_the_source(flow, topic, copied, stranded)
    flow.target.append(flow.remote(topic), gained)
    flow.source.start()
    flow.fail_back("--rescue", "append")
    flow.start()
    flow.source.append(topic, later)
    flow.wait_for_end(topic, 156)
    assert without_headers(flow.target.records(flow.remote(topic))) == copied + gained + stranded + later
    assert flow.source.records(topic) == copied + stranded + gained + later
    assert f"rescued.{topic}" not in flow.target.topics()
    flow.assert_verifies()


def test_a_source_that_was_rebuilt_empty_is_filled(engines, between, policy):
    flow = between(*engines, policy)
    topic, copied, later = flow.topic(), numbered(100), numbered(5, 300)
    lose_the_source(flow, topic, copied, numbered(50, 100))
    shutil.rmtree(flow.source.data)
    flow.source.start()
    flow.start()
    flow.fail_back()
    assert flow.source.records(topic) == copied
    assert flow.source.committed(flow.group(), topic) == 60
    flow.source.append(topic, later)
    flow.assert_copied(topic, copied + later)
    flow.assert_verifies()


def test_records_copied_after_the_last_stored_progress_are_resolved_by_the_failback(engines, between):
    flow = between(*engines, IDENTITY)
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    mirror = flow.start()
    flow.wait_for_stored_progress(topic)

    def is_killed_with_progress_unsaved():
        mirror.start()
        flow.source.append(topic, numbered(10, first=flow.source.end_offset(topic)))
        flow.wait_for_end(topic, flow.source.end_offset(topic))
        mirror.kill()
        return flow.fail_over("--force", "--dry-run")["links"][0]["unplaced"] > 0

    wait_until(is_killed_with_progress_unsaved, "a kill between two stores")
    copied = flow.source.records(topic)
    flow.source.append(topic, stranded := numbered(3, first=5000))
    assert flow.fail_over("--force")["links"][0]["unplaced"] > 0
    flow.fail_back()
    assert without_headers(flow.target.records(f"rescued.{topic}")) == stranded
    assert flow.source.records(topic) == copied + stranded
    flow.assert_verifies()


@pytest.mark.parametrize("words", ["saving", "waiting for"])
def test_a_failback_that_was_killed_can_be_run_again(engines, between, tmp_path, words):
    flow = between(*engines, IDENTITY)
    topic, copied, gained = flow.topic(), numbered(100), numbered(5, 9000)
    stranded = numbered(900, 100, size=1000)
    lose_the_source(flow, topic, copied, stranded)
    flow.target.append(topic, gained)
    flow.source.start()
    with Twinlog(["failback", flow.file, *flow.options(home=True)], tmp_path / "failback.log") as killed:
        killed.wait_for_log(words)
        killed.stop(signal.SIGKILL)
    flow.fail_back()
    assert "nothing to fail back" in flow.fail_back()["summary"]
    assert without_headers(flow.target.records(f"rescued.{topic}")) == stranded
    assert flow.source.records(topic) == copied + stranded + gained
    flow.assert_verifies()


def test_with_two_way_flows_progress_on_the_copy_is_carried_back(flow):
    topic, group = flow.topic(), flow.group()
    flow.source.append(topic, numbered(1000))
    flow.source.commit(group, topic, 300)
    flow.start({"B->A.enabled": True, "sync.group.offsets.enabled": True})
    flow.wait_for_position(group, topic, 300)
    flow.target.commit(group, flow.remote(topic), 800)
    wait_for_value(lambda: flow.source.committed(group, topic), 800)
    flow.wait_for_group_sync(topic)
    flow.source.commit(group, topic, 100)
    flow.wait_for_position(group, topic, 100)
    assert flow.source.committed(group, topic) == 100
