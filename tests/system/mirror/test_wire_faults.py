"""The mirror seen through a proxy: what it sends, and how it bears a bad network."""

import itertools
import threading
import time
from dataclasses import replace

import pytest

from harness import wire
from harness.batches import CODECS, Batch, now_ms, numbered
from harness.brokers import Kafka
from harness.mirror import with_metrics
from harness.proxy import HangUp, Proxy
from harness.traffic import Traffic
from harness.waiting import wait_until

DESCRIBE_PRODUCERS = 61
OUT_OF_ORDER_SEQUENCE_NUMBER = 45


@pytest.fixture
def proxied(stack):
    def put_in_front(flow, alias):
        proxy = stack.enter_context(Proxy(flow.source if alias == "A" else flow.target))
        flow.settings[f"{alias}.bootstrap.servers"] = proxy.bootstrap
        return proxy

    return put_in_front


def append_in_batches(site, topic, records, size, partition=0):
    for number, first in enumerate(range(0, len(records), size)):
        site.append(topic, Batch.of(records[first : first + size], CODECS[number % len(CODECS)]), partition)


def hang_up_on_writes(proxy, topic, numbers, hook, beforehand=lambda: None):
    """Breaks the connection at some writes: "on_request" before they land, "on_response" after."""
    count, broken = itertools.count(), []

    def hang_up(request, body=None):
        if request.writes_to(topic) and next(count) in numbers:
            beforehand()
            broken.append(request)
            raise HangUp
        return body

    setattr(proxy, hook, hang_up)
    return broken


def known_producers(site, topic):
    layout = "i32 [str [i32 i16 str [i64 i32 i32 i64 i32 i64]]]"
    with site.connect() as connection:
        answer = connection.call(
            DESCRIBE_PRODUCERS, 0, "[str [i32]]", ([(topic, [0])],), layout, flexible=True
        )
    _, [(_, [(_, error, _, producers)])] = answer
    assert error == 0
    return producers


def hold_answers(proxy, topic, stack, first):
    """From write number `first` on, until the returned event is set."""
    count, released = itertools.count(), threading.Event()
    stack.callback(released.set)

    def hold(request, body):
        if request.writes_to(topic) and next(count) >= first:
            released.wait()
        return body

    proxy.on_response = hold
    return released


def test_answers_count_although_the_rest_of_a_deep_pipeline_is_silent(proxied, flow, stack):
    topic = flow.topic()
    append_in_batches(flow.source, topic, numbered(90), 1)
    released = hold_answers(proxied(flow, "B"), flow.remote(topic), stack, first=3)
    mirror = flow.start(with_metrics())
    flow.wait_until(lambda: mirror.metric("twinlog_link_records_total", topic=topic) == [3])
    released.set()
    flow.assert_copied(topic)


def test_tiny_batches_that_come_while_the_target_is_late_go_as_one(proxied, flow, stack):
    topic, records = flow.topic(), numbered(90)
    released = hold_answers(proxied(flow, "B"), flow.remote(topic), stack, first=1)
    flow.start()
    for number, record in enumerate(records):
        flow.source.append(topic, [record])
        if number < 2:
            flow.wait_for_end(topic, number + 1)
    released.set()
    flow.assert_copied(topic, records)
    assert len(flow.target.batches(flow.remote(topic))) < len(records) / 2


def test_a_request_holds_one_batch_for_each_partition(proxied, flow):
    proxy = proxied(flow, "B")
    # More links than the sixteen connections that a busy broker gets when it looks distant.
    links = list(itertools.product([flow.topic(name, partitions=17) for name in ("one", "two")], range(17)))
    for topic, partition in links:
        append_in_batches(flow.source, topic, numbered(30), 3, partition)
    flow.start()
    for topic, partition in links:
        flow.assert_copied(topic, partition=partition)

    requests = [request for request in proxy.requests if request.writes()]
    assert max(len(request.writes()) for request in requests) > 1
    for request in requests:
        places = [(topic, partition) for topic, partition, _ in request.writes()]
        assert len(places) == len(set(places))
        assert all([batch.base_offset for batch in batches] == [0] for *_, batches in request.writes())
        assert request.version >= 7  # The first that carries zstd.


def test_a_long_link_is_pipelined_deeper_than_five_requests(proxied, flow):
    proxy, topic = proxied(flow, "B"), flow.topic()
    flow.source.append(topic, numbered(1))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    append_in_batches(flow.source, topic, numbered(100, size=20_000), 1)

    def delay_from_the_first_write(request):
        if request.writes_to(flow.remote(topic)):
            proxy.delay_s = 0.3

    proxy.on_request = delay_from_the_first_write
    flow.mirror.start()
    flow.assert_copied(topic)
    proxy.on_request, proxy.delay_s = lambda request: None, 0
    assert proxy.deepest_pipeline > 5


@pytest.mark.parametrize("hook", ["on_request", "on_response"])
def test_a_broken_connection_neither_loses_nor_repeats(proxied, flow, hook):
    proxy, topic = proxied(flow, "B"), flow.topic()
    broken = hang_up_on_writes(proxy, flow.remote(topic), {0, 3, 12}, hook)
    with Traffic(flow.source, topic):
        flow.start()
        flow.wait_until(lambda: len(broken) == 3, "three broken connections")
    flow.assert_copied(topic)


def test_a_lost_answer_repeats_nothing_after_the_target_forgot_the_producer(
    kafka_a, stack, proxied, flow_between, tmp_path
):
    forgetful = stack.enter_context(Kafka(tmp_path, {"producer.id.expiration.check.interval.ms": 10}))
    flow = flow_between(kafka_a, forgetful)
    proxy, topic = proxied(flow, "B"), flow.topic()
    # Producer state expires by record time, after one day.
    records = [record._replace(timestamp=now_ms() - 2 * 86_400_000) for record in numbered(60)]
    append_in_batches(flow.source, topic, records, 3)

    def wait_until_forgotten():
        wait_until(lambda: not known_producers(forgetful, flow.remote(topic)), "the producer to expire")

    broken = hang_up_on_writes(proxy, flow.remote(topic), {0, 1}, "on_response", wait_until_forgotten)
    flow.start()
    flow.assert_copied(topic, records)
    assert len(broken) == 2


def damaged_in_transit(proxied, flow, damage):
    """Copies three batches; the second is replaced by damage(batch) until the returned call."""
    proxy, topic = proxied(flow, "A"), flow.topic()
    batches = [Batch.of(numbered(5, first, size=300), "gzip") for first in (0, 5, 10)]
    for batch in batches:
        flow.source.append(topic, batch)
    crc_start = 17
    good, bad = bytes(batches[1])[crc_start:], damage(batches[1])[crc_start:]
    proxy.on_response = lambda request, body: body.replace(good, bad)
    flow.start()
    return topic, lambda: setattr(proxy, "on_response", lambda request, body: body)


def with_a_wrong_crc(batch):
    return bytes(batch)[:-1] + b"\xff"


def with_a_payload_that_does_not_decompress(batch):
    return bytes(replace(batch, payload=bytes(len(batch.payload))))


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        (with_a_wrong_crc, "CORRUPT_MESSAGE"),
        (with_a_payload_that_does_not_decompress, "UNKNOWN_SERVER_ERROR"),
    ],
    ids=["wrong CRC", "undecodable payload"],
)
def test_a_damaged_batch_stalls_its_link(proxied, flow, damage, error):
    topic, heal = damaged_in_transit(proxied, flow, damage)
    flow.wait_for_stall(topic, error)
    assert flow.target.records(flow.remote(topic)) == flow.source.records(topic)[:5]
    heal()
    flow.assert_copied(topic)


@pytest.mark.parametrize("policy", ["delete", "compact"])
def test_a_write_that_awaits_replication_is_not_sent_again(proxied, flow, policy):
    """The target hides one write for longer than a link bears a wrong sequence."""
    proxy = proxied(flow, "B")
    topic = flow.topic(config={"cleanup.policy": policy})
    copy = flow.remote(topic)
    flow.source.append(topic, numbered(10))
    hidden = []

    def refuse_other_boundaries(request):
        epochs = [batch.producer_epoch for name, _, [batch] in request.writes() if name == copy]
        if hidden and epochs == [0]:
            refusal = [(copy, [(0, OUT_OF_ORDER_SEQUENCE_NUMBER, -1, -1, -1, [], None)])]
            layout = "[str [i32 i16 i64 i64 i64 [i32 str] str]] i32"
            request.answer = b"\0" + wire.encode(layout, refusal, 0, flexible=True)

    def hide_first_write(request, body):
        if request.writes_to(copy) and not hidden:
            hidden.append(request)
            raise HangUp
        if request.api == wire.LIST_OFFSETS and copy.encode() in request.rest:
            empty = [(copy, [(0, 0, -1, 0, 0)])]
            return b"\0" + wire.encode("i32 [str [i32 i16 i64 i64 i32]]", 0, empty, flexible=True)
        return body

    proxy.on_request, proxy.on_response = refuse_other_boundaries, hide_first_write
    flow.start().wait_until(lambda: hidden, "the first write")
    time.sleep(9)
    proxy.on_request, proxy.on_response = lambda request: None, lambda request, body: body
    flow.source.append(topic, numbered(10, 10))
    flow.assert_copied(topic)


def test_a_large_answer_on_a_slow_line_is_not_taken_for_silence(flow, proxied):
    topic = flow.topic()
    flow.source.append(topic, numbered(1, size=300_000))
    proxied(flow, "A").trickle_bytes = 3000  # The answer takes 10 s.
    flow.start({"A.request.timeout.ms": 4000})
    flow.assert_copied(topic)


def test_groups_share_the_requests_for_their_positions(flow, proxied):
    topic, groups = flow.topic(), [flow.group(str(number)) for number in range(40)]
    flow.source.append(topic, numbered(len(groups)))
    for offset, group in enumerate(groups):
        flow.source.commit(group, topic, offset)
    proxy = proxied(flow, "A")
    flow.start({"sync.group.offsets.enabled": True})
    for offset, group in enumerate(groups):
        flow.wait_for_position(group, topic, offset)

    def is_for_all(request):
        return request.api == wire.OFFSET_FETCH and request.rest.count(flow.name.encode()) == len(groups)

    flow.wait_until(lambda: any(map(is_for_all, proxy.requests)), "one request for all groups")
