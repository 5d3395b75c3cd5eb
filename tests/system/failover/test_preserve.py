"""`A->B.offsets = preserve`."""

import pytest

from harness.batches import Batch, Record, numbered
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.mirror import IDENTITY
from harness.process import twinlog
from harness.traffic import Traffic

PRESERVE = IDENTITY | {"A->B.offsets": "preserve"}
POLICY_VIOLATION = 44


@pytest.fixture
def preserving(kafka_a, engine, between):
    return between(kafka_a, engine, PRESERVE)


def assert_same_offsets(flow, topic):
    flow.assert_copied(topic)
    assert flow.target.read(topic) == flow.source.read(topic)


def write_error(site, topic):
    with site.connect() as connection:
        return connection.produce(topic, 0, Batch.of(numbered(1, first=500)))[0]


def test_records_keep_their_offsets_across_gaps_and_crashes(preserving, name):
    flow = preserving
    plain, compacted = flow.topic(), flow.topic("compacted", config=EAGERLY_COMPACTED)
    flow.source.append(plain, numbered(10))
    flow.source.delete_records(plain, before=4)
    transactions = Transactions(flow.source, name)
    transactions.begin(plain, numbered(5, first=900)).abort()
    transactions.begin(plain, numbered(5, first=10)).commit()
    flow.source.append(compacted, [Record(b"k%d" % (n if n % 4 == 0 else -1), b"%d" % n) for n in range(30)])
    compact(flow.source, compacted)
    with Traffic(flow.source, plain):
        mirror = flow.start()
        for _ in range(3):
            flow.wait_for_progress(plain)
            mirror.kill()
            mirror.start()
    for topic in (plain, compacted):
        assert_same_offsets(flow, topic)
    assert flow.target.stop() == 0
    flow.target.start()
    assert_same_offsets(flow, compacted)
    flow.assert_verifies()


def test_other_writers_are_refused_until_the_failover_and_again_after_the_failback(preserving, name):
    flow, topic = preserving, preserving.topic()
    Transactions(flow.source, name).begin(topic, numbered(10)).commit()
    flow.start()
    assert_same_offsets(flow, topic)
    assert write_error(flow.target, topic) == POLICY_VIOLATION

    flow.fail_over()
    assert flow.target.append(topic, numbered(3, first=100)) == 11  # After the source's marker.
    flow.source.append(topic, numbered(5, first=200))
    assert [(row["first"], row["last"]) for row in flow.fail_back()["rescued"]] == [(11, 15)]
    assert write_error(flow.target, topic) == POLICY_VIOLATION
    offset = flow.source.append(topic, later := numbered(1, first=300))
    flow.wait_for_end(topic, offset + 1)
    assert (offset, flow.target.read(topic)[offset]) == (19, later[0])
    flow.assert_verifies()


def test_a_link_that_cannot_keep_offsets_stops_and_names_the_cure(preserving, name):
    flow, topic = preserving, preserving.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.fail_over()
    Transactions(flow.target, name).begin(topic, numbered(3, first=100)).commit()  # Its marker stays there.
    flow.fail_back()
    assert "delete that topic" in flow.wait_for_stall(topic, "cannot keep the offset 13")
    flow.target.delete_topic(topic)
    assert_same_offsets(flow, topic)


def test_on_apache_kafka_the_key_is_an_error_that_says_why(flow):
    topic = flow.topic()
    flow.write(PRESERVE)
    assert "next free offset" in twinlog("check", flow.file, "--connect", status=1).stdout
    flow.start().wait_for_log("warning", "needs Twinlog's engine")
    assert topic not in flow.target.topics()
