"""A target that refuses things, as managed services do."""

import os
import time

import pytest

from harness import wire
from harness.batches import CODECS, Batch, Record, numbered
from harness.process import twinlog
from harness.proxy import HangUp, Proxy

DESCRIBE_PRODUCERS = 61
CLUSTER_AUTHORIZATION_FAILED, UNSUPPORTED_FOR_MESSAGE_FORMAT = 31, 43
UNSUPPORTED_COMPRESSION_TYPE, MESSAGE_TOO_LARGE, POLICY_VIOLATION = 76, 10, 44
INCREMENTAL_ALTER_CONFIGS = 44
PRODUCE_RESPONSE = "[str [i32 i16 i64 i64 i64 [i32 str] str]] i32"


@pytest.fixture
def proxy(flow, stack):
    proxy = stack.enter_context(Proxy(flow.target))
    flow.settings["B.bootstrap.servers"] = proxy.bootstrap
    return proxy


def flexible(layout, *values):
    return b"\0" + wire.encode(layout, *values, flexible=True)


def refuse_batches(proxy, error, is_refused):
    def judge(request):
        writes = request.writes()
        if any(is_refused(batch) for *_, batches in writes for batch in batches):
            topics = [(topic, [(index, error, -1, -1, -1, [], None)]) for topic, index, _ in writes]
            request.answer = flexible(PRODUCE_RESPONSE, topics, 0)

    proxy.on_request = judge


def fill(flow, codec="none", **options):
    topic = flow.topic(**options)
    for first in range(0, 30, 3):
        flow.source.append(topic, Batch.of(numbered(3, first), codec))
    return topic


def codec_of(batch):
    return CODECS[batch.attributes & 7]


@pytest.mark.parametrize("error", [UNSUPPORTED_COMPRESSION_TYPE, UNSUPPORTED_FOR_MESSAGE_FORMAT])
def test_a_refused_codec_is_replaced(flow, proxy, error):
    topic = fill(flow, "zstd")
    refuse_batches(proxy, error, lambda batch: codec_of(batch) == "zstd")
    flow.start().wait_for_log("refuses the codec zstd", "gzip")
    flow.assert_copied(topic)
    assert {codec_of(batch) for batch in flow.target.batches(flow.remote(topic))} == {"gzip"}
    assert all(batch.producer_id >= 0 for batch in flow.target.batches(flow.remote(topic)))


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, 1_046_528),
        ({"A->B.lane": "record", "B.producer.batch.size": 100_000}, 101_000),
        ({"B.producer.max.request.size": 100_000}, 100_000),
    ],
)
def test_requests_stay_within_a_limit(flow, proxy, settings, limit):
    topic = flow.topic(partitions=4)
    for partition in [0, 1, 2, 3] * 2:
        flow.source.append(topic, numbered(20, size=30_000), partition)
    flow.start(settings)
    for partition in range(4):
        flow.assert_copied(topic, partition=partition)
    assert max(len(request.rest) for request in proxy.requests) < limit


def test_a_target_that_hangs_up_on_large_requests_and_takes_only_gzip(flow, proxy):
    topic = flow.topic(config={"max.message.bytes": 5_000_000})
    flow.source.append(topic, Batch.of([Record(b"key", os.urandom(100_000)) for _ in range(25)], "lz4"))
    refuse_batches(
        proxy, UNSUPPORTED_FOR_MESSAGE_FORMAT, lambda batch: codec_of(batch) not in ("none", "gzip")
    )
    judge_codec = proxy.on_request

    def judge(request):
        if len(request.rest) > 1_046_528:
            raise HangUp
        judge_codec(request)

    proxy.on_request = judge
    flow.start().wait_for_log("now stay within", "max.request.size")
    flow.assert_copied(topic)
    assert all(
        codec_of(batch) == "gzip" and batch.producer_id >= 0
        for batch in flow.target.batches(flow.remote(topic))
    )


@pytest.mark.parametrize("error", [POLICY_VIOLATION, MESSAGE_TOO_LARGE])
def test_overload_or_a_refused_request_costs_no_record(flow, proxy, error):
    topic, refusals = flow.topic(partitions=4), []
    for first in range(3):
        for partition in range(4):
            flow.source.append(topic, numbered(1, first), partition)

    def judge(request):
        writes = request.writes() if request.writes_to(flow.remote(topic)) else []
        if len(writes) > 1 if error == MESSAGE_TOO_LARGE else writes and len(refusals) < 5:
            refusals.append(request)
            results = [(index, error, -1, -1, -1, [], None) for _, index, _ in writes]
            request.answer = flexible(PRODUCE_RESPONSE, [(flow.remote(topic), results)], 0)

    proxy.on_request = judge
    flow.start({"errors.tolerance": "all"})
    for partition in range(4):
        flow.assert_copied(topic, partition=partition)
    assert refusals and not flow.mirror.log_lines("skipped")


def test_settings_are_synced_without_incremental_changes(flow, proxy):
    proxy.offer_at_most(INCREMENTAL_ALTER_CONFIGS, -1)
    topic = fill(flow)
    flow.target.create_topic(flow.remote(topic), config={"unclean.leader.election.enable": "true"})
    flow.start()
    flow.source.alter_config(topic, {"segment.ms": 123_456_789})
    flow.wait_until(lambda: flow.target.config(flow.remote(topic)).get("segment.ms") == "123456789")
    at = ["--bootstrap-server", proxy.bootstrap, "--topic", flow.remote(topic)]
    twinlog("configs", *at, "--alter", "--add-config", "flush.ms=777")
    assert flow.target.config(flow.remote(topic))["unclean.leader.election.enable"] == "true"
    assert INCREMENTAL_ALTER_CONFIGS not in {request.api for request in proxy.requests}


def test_the_record_lane_encodes_every_batch_afresh_and_uncompressed(flow):
    topic, records = flow.topic(), [record._replace(timestamp=0) for record in numbered(3)]
    flow.source.append(topic, Batch.of(records, "lz4"))
    tuning = {"linger.ms": 5, "send.buffer.bytes": -1, "reconnect.backoff.ms": 10, "batch.size": 16384}
    flow.start({"A->B.lane": "record"} | {f"B.producer.{key}": value for key, value in tuning.items()})
    flow.wait_for_end(topic, 3)
    [batch] = flow.target.batches(flow.remote(topic))
    assert (batch.codec, list(batch.records().values())) == ("none", records)


@pytest.mark.parametrize("refused", ["ids", "batches"])
def test_without_idempotence_the_copy_is_at_least_once(flow, proxy, refused):
    def refuse_ids(request):
        if request.api == wire.INIT_PRODUCER_ID:
            request.answer = flexible("i32 i16 i64 i16", 0, CLUSTER_AUTHORIZATION_FAILED, -1, -1)

    topic, proxy.on_request = fill(flow), refuse_ids
    if refused == "batches":
        refuse_batches(proxy, UNSUPPORTED_FOR_MESSAGE_FORMAT, lambda batch: batch.producer_id >= 0)
    flow.start().wait_for_log("refuses idempotent writes", "at-least-once")
    flow.assert_copied(topic)
    assert {batch.producer_id for batch in flow.target.batches(flow.remote(topic))} == {-1}


def test_recovery_does_not_need_describe_producers(flow, proxy):
    def refuse(request):
        if request.api == DESCRIBE_PRODUCERS:
            request.answer = b""

    topic, proxy.on_request = fill(flow), refuse
    flow.start()
    flow.assert_copied(topic)
    flow.mirror.kill()
    flow.source.append(topic, numbered(3, first=30))
    flow.start()
    flow.assert_copied(topic)
    assert DESCRIBE_PRODUCERS not in {request.api for request in proxy.requests}


def test_a_refused_setting_is_named_and_the_others_are_kept(flow, proxy):
    topic = fill(flow, config={"segment.bytes": 5_000_000, "retention.ms": 123_456_789})
    proxy.refuse_topics(lambda _, settings: "segment.bytes" in settings and "fixed by the service")
    flow.start({"sync.topic.configs.enabled": False})
    flow.mirror.wait_for_log("refuses the setting segment.bytes", flow.remote(topic), "still copied")
    flow.assert_copied(topic)
    assert flow.target.config(flow.remote(topic))["retention.ms"] == "123456789"


def test_a_refused_replication_factor_names_its_key(flow, proxy):
    topic = fill(flow)
    proxy.refuse_topics(lambda replicas, _: replicas == 2 and "the factor must be 1")
    flow.start({"replication.factor": 2})
    flow.mirror.wait_for_log(flow.remote(topic), "the factor must be 1", "(replication.factor)")
    assert flow.remote(topic) not in flow.target.topics()


def test_a_throttle_time_is_obeyed(flow, proxy):
    topic, throttle_ms, times = fill(flow), 700, []

    def note(request):
        if request.writes_to(flow.remote(topic)):
            times.append(time.monotonic())

    def throttle_once(request, body):
        if len(times) != 1 or not request.writes_to(flow.remote(topic)):
            return body
        topics, _ = wire.decode(PRODUCE_RESPONSE, body[1:], True)
        return flexible(PRODUCE_RESPONSE, topics, throttle_ms)

    proxy.on_request, proxy.on_response = note, throttle_once
    flow.start()
    flow.assert_copied(topic)
    assert times[1] - times[0] >= throttle_ms / 1000
