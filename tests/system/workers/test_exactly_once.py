"""Copying in transactions, on both lanes."""

import pytest

from harness.batches import TRANSACTIONAL, Record, numbered
from harness.internal_topics import position_key
from harness.logs import Transactions
from harness.mirror import EXACTLY_ONCE
from harness.proxy import HangUp, Proxy
from harness.traffic import Traffic

END_TXN = 26


@pytest.fixture
def flow(kafka_a, kafka_b, flow_between, lane):
    return flow_between(kafka_a, kafka_b, EXACTLY_ONCE | {"A->B.lane": lane})


def test_crashes_leave_each_record_once_even_on_a_compacted_topic(kafka_a, target, flow_between, lane):
    flow = flow_between(kafka_a, target, EXACTLY_ONCE | {"A->B.lane": lane})
    topic = flow.topic(config={"cleanup.policy": "compact"})
    with Traffic(flow.source, topic):
        mirror = flow.start()
        for _ in range(5):
            flow.wait_for_progress(topic)
            flow.wait_for_progress(topic)
            mirror.kill()
            mirror.start()
    flow.assert_copied(topic)
    assert all(batch.attributes & TRANSACTIONAL for batch in flow.target.batches(flow.remote(topic)))


@pytest.mark.parametrize("hook", ["on_request", "on_response"])
def test_a_commit_whose_outcome_is_unknown_neither_loses_nor_repeats(flow, stack, hook):
    proxy, topic, broken = stack.enter_context(Proxy(flow.target)), flow.topic(), []

    def hang_up_on_commits(request, body=None):
        if (
            request.api == END_TXN
            and len(broken) < 3
            and any(r.writes_to(flow.remote(topic)) for r in proxy.requests)
        ):
            proxy.requests.clear()
            broken.append(request)
            raise HangUp
        return body

    setattr(proxy, hook, hang_up_on_commits)
    with Traffic(flow.source, topic):
        flow.start({"B.bootstrap.servers": proxy.bootstrap})
        flow.wait_until(lambda: len(broken) == 3, "three broken commits")
    flow.assert_copied(topic)


def test_translation_is_exact_across_the_markers_of_both_sites(flow, name):
    topic, transactions = flow.topic(), Transactions(flow.source, name)
    flow.start({"sync.group.offsets.enabled": True})
    for first in range(0, 30, 10):
        transactions.begin(topic, numbered(3, first=900)).abort()
        transactions.begin(topic, numbered(10, first)).commit()
        flow.wait_until(lambda n=first: len(flow.source.records(topic)) == n + 10)
        flow.assert_copied(topic)
    originals, copies = list(flow.source.read(topic)), list(flow.target.read(flow.remote(topic)))
    assert copies[-1] > 29
    for index in (0, 9, 10, 20, 29):
        flow.source.commit(flow.group(index), topic, originals[index])
    for index in (0, 9, 10, 20, 29):
        flow.wait_for_position(flow.group(index), topic, copies[index])


def test_a_refused_record_stalls_only_its_link_and_the_target_does_not_grow(flow):
    topic = flow.topic(partitions=2)
    remote = flow.target.create_topic(flow.remote(topic), 2, {"max.message.bytes": 5000})
    before, large, after = numbered(3), numbered(1, first=3, size=20_000), numbered(3, first=4)
    flow.source.append(topic, before + large + after)
    flow.start({"sync.topic.configs.enabled": False})
    assert "offset 3" in flow.wait_for_stall(topic, "max.message.bytes")

    ends = []
    for first in range(0, 50, 5):
        flow.source.append(topic, numbered(5, first), partition=1)
        flow.assert_copied(topic, partition=1)
        ends.append(flow.target.end_offset(remote))
    assert flow.target.records(remote) == before
    assert len(set(ends[1:])) == 1

    flow.target.alter_config(remote, {"max.message.bytes": 50_000})
    flow.assert_copied(topic, before + large + after)


def test_it_can_be_switched_on_and_off_after_a_crash(flow):
    topic = flow.topic()
    with Traffic(flow.source, topic):
        for support in ("disabled", "enabled", "disabled", "enabled"):
            mirror = flow.start({"B.exactly.once.source.support": support})
            flow.wait_for_end(topic, flow.target.end_offset(flow.remote(topic)) + 100)
            mirror.kill()
        flow.start()
    flow.assert_copied(topic)


def test_a_stored_offset_of_0_resumes_at_1_and_a_cleared_one_copies_everything_again(flow):
    topic, records = flow.topic(), numbered(10)
    flow.source.append(topic, records)
    mirror = flow.start()
    flow.assert_copied(topic)
    expected = list(records)
    for value, copied in ((b'{"offset":0}', records[1:]), (None, records)):
        assert mirror.stop() == 0
        flow.target.append(f"mm2-offsets.{flow.a}.internal", [Record(position_key(flow, topic), value)])
        mirror.start()
        expected += copied
        flow.assert_copied(topic, expected)
