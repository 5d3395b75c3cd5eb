"""A backlog on a distant source is read over many connections."""

import itertools
import random

import pytest

from harness import wire
from harness.batches import CODECS, Batch, Record, now_ms
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.proxy import HangUp, Proxy

SMALL_FETCHES = {"A.consumer.max.partition.fetch.bytes": 60_000}


@pytest.fixture
def proxy(flow, stack):
    distant = stack.enter_context(Proxy(flow.source))
    distant.delay_s = 0.02
    flow.settings |= {"A.bootstrap.servers": distant.bootstrap} | SMALL_FETCHES
    return distant


def noise(chance, count, size, keys=None):
    def key():
        return b"k%d" % chance.randrange(keys) if keys else None

    return [Record(key(), chance.randbytes(size), (), now_ms()) for _ in range(count)]


def fill_unevenly(site, topic):
    chance = random.Random(1)
    for size, count, batches in ((200, 20, 300), (9000, 3, 60), (20, 1, 400), (150_000, 2, 5), (500, 8, 300)):
        for codec in itertools.islice(itertools.cycle(CODECS), batches):
            site.append(topic, Batch.of(noise(chance, chance.randint(1, count), size), codec))


def fetching_connections(proxy, topic_id):
    fetches = [request for request in proxy.requests if request.api == wire.FETCH]
    return len({request.connection for request in fetches if topic_id in request.rest})


def id_of(site, topic):
    with site.connect() as connection:
        layout = "i32 [i32 str i32 str] str i32 [i16 str uuid bool [i16 i32 i32 i32 [i32] [i32] [i32]] i32]"
        request = ([(bytes(16), topic)], False, False)
        answer = connection.call(wire.METADATA, 12, "[uuid str] bool bool", request, layout, flexible=True)
    return answer[-1][0][2]


@pytest.mark.parametrize("limit", [0, 6])
def test_one_partition_is_copied_exactly_within_the_limit_on_connections(flow, proxy, limit):
    topic = flow.topic()
    fill_unevenly(flow.source, topic)
    flow.start({"A->B.read.ahead.max.connections": limit})
    flow.assert_copied(topic)
    used = fetching_connections(proxy, id_of(flow.source, topic))
    assert limit < used <= limit + 2  # The link's fetcher, and the one that dates its lag.


def test_aborted_and_compacted_records_stay_out(flow, proxy):
    chance = random.Random(2)
    topic, table = flow.topic(), flow.topic("table", config=EAGERLY_COMPACTED)
    writers = [Transactions(flow.source, flow.group(name), {"batch.size": 4000}) for name in "xy"]
    for _ in range(6):
        for writer in writers:
            writer.begin(topic, noise(chance, 200, 500))
        for writer in writers:
            (writer.commit if chance.random() < 0.5 else writer.abort)()
    for _ in range(400):
        flow.source.append(table, noise(chance, 10, 500, keys=2000))
    compact(flow.source, table)
    flow.target.create_topic(flow.remote(table))
    flow.start({"sync.topic.configs.enabled": False})
    for name in (topic, table):
        flow.assert_copied(name)
        assert fetching_connections(proxy, id_of(flow.source, name)) > 4


def test_broken_connections_neither_lose_nor_repeat(flow, proxy):
    topic, count = flow.topic(), itertools.count()
    fill_unevenly(flow.source, topic)
    broken = []

    def hang_up(request, body):
        if request.api == wire.FETCH and len(body) > 20_000 and next(count) in (5, 30):
            broken.append(request)
            raise HangUp
        return body

    proxy.on_response = hang_up
    flow.start()
    flow.assert_copied(topic)
    assert len(broken) == 2


def test_a_broker_that_limits_connections_is_still_read(flow, proxy):
    topic = flow.topic()
    fill_unevenly(flow.source, topic)

    def refuse_many(request):
        if request.connection > 12:
            raise HangUp

    proxy.on_request = refuse_many
    flow.start()
    flow.assert_copied(topic)
    assert any(request.connection > 12 for request in proxy.requests)
    assert not flow.mirror.log_lines("does not respond")
