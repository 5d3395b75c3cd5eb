"""Throttling, as a client that ignores the throttle time meets it."""

import os
import select
import time

import pytest

from harness.batches import Batch, Record
from harness.waiting import wait_until
from harness.wire import API_VERSIONS
from interop.engine.differential.session import Session, errors_in, served_versions

BATCH = bytes(Batch.of([Record(None, bytes(50_000))]))
PRODUCE = {"acks": -1, "topic_data": [{"name": "t", "partition_data": [{"records": BATCH}]}]}
FETCH = {"topics": [{"topic": "t", "partitions": [{"partition_max_bytes": 1 << 20}]}]}


@pytest.fixture
def session(engine):
    engine.append(engine.create_topic("t"), [Record(None, bytes(50_000))])
    with Session(engine, "", 0, served_versions(engine)) as session:
        yield session


def set_quota(session, key, value, client_id="harness"):
    entity = [{"entity_type": "client-id", "entity_name": client_id}]
    entries = [{"entity": entity, "ops": [{"key": key, "value": value}]}]
    assert not errors_in(session.look("AlterClientQuotas", entries=entries))


def throttle_time(session, api, request, connection=None):
    response = session.receive(session.send(api, 7, request, connection))
    assert not errors_in(response)
    return response["throttle_time_ms"]


@pytest.mark.parametrize(
    ("key", "api", "message"),
    [("producer_byte_rate", "Produce", PRODUCE), ("consumer_byte_rate", "Fetch", FETCH)],
)
def test_a_connection_past_its_quota_is_not_read_for_the_time_that_it_was_told(session, key, api, message):
    set_quota(session, key, 1, client_id="somebody-else")
    assert throttle_time(session, api, message) == 0
    set_quota(session, key, 4600)
    began = time.monotonic()
    told = throttle_time(session, api, message)
    assert told == pytest.approx(1000 * (len(BATCH) / 4600 - 10), abs=2)
    session.look("Metadata", topics=[])
    assert time.monotonic() - began >= told / 1000


def test_a_muted_client_holds_up_nobody_and_frees_its_socket_when_it_goes(engine, session):
    set_quota(session, "producer_byte_rate", 10)
    descriptors = set(os.listdir(f"/proc/{engine.pid}/fd"))
    with engine.connect() as muted:
        assert throttle_time(session, "Produce", PRODUCE, muted) > 3_600_000
        muted.send(API_VERSIONS, 0, b"")
        assert throttle_time(session, "Fetch", FETCH) == 0
        assert not select.select([muted.socket], [], [], 0)[0]
    wait_until(lambda: set(os.listdir(f"/proc/{engine.pid}/fd")) <= descriptors, "the socket to close")


def test_request_time_is_throttled_and_waiting_does_not_count(session):
    set_quota(session, "request_percentage", 0.5)  # 50 ms at once.
    at_the_end = {"topic": "t", "partitions": [{"fetch_offset": 1}]}
    assert throttle_time(session, "Fetch", {"max_wait_ms": 500, "min_bytes": 1, "topics": [at_the_end]}) == 0
    set_quota(session, "request_percentage", 0.001)
    assert wait_until(lambda: throttle_time(session, "Fetch", FETCH), "a throttle") <= 1000
