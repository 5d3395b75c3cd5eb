"""`twinlog verify`."""

import dataclasses
import time

import pytest

from harness.batches import CODECS, Batch, Record, now_ms, numbered, parse_batches
from harness.brokers import Engine, Kafka
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.process import twinlog
from harness.traffic import Traffic

CONNECT = "org.apache.kafka.connect.transforms"


def differences(flow, *arguments):
    report = flow.command("verify", *arguments, status=1)
    return [(row["kind"], row["first"], row["last"]) for row in report["differences"]]


def test_identical_batches_are_not_unpacked_and_lag_is_no_difference(flow):
    topic = flow.topic()
    for number, codec in enumerate(CODECS):
        flow.source.append(topic, Batch.of(numbered(10, 10 * number), codec))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.source.append(topic, numbered(7, first=50))
    [link] = flow.assert_verifies()["links"]
    assert (link["identical"], link["unopened"], link["lag"]) == (50, 50, 7)


def test_it_passes_while_the_mirror_copies(flow, lane):
    topic = flow.topic(partitions=3)
    with Traffic(flow.source, topic, 3):
        flow.start({"A->B.lane": lane})
        flow.wait_until(lambda: flow.link(topic).get("state") == "copying")
        for _ in range(5):
            flow.wait_for_progress(topic)
            flow.assert_verifies()


def test_it_accounts_for_retention_compaction_aborts_and_transforms(flow, name):
    plain, compacted = flow.topic(), flow.topic("compacted", config=EAGERLY_COMPACTED)
    flow.target.create_topic(flow.remote(compacted), config=EAGERLY_COMPACTED)
    transactions = Transactions(flow.source, name)
    transactions.begin(plain, numbered(5)).commit()
    transactions.begin(plain, numbered(5, first=900)).abort()
    flow.source.append(plain, [*numbered(5, first=5), Record(b"dropped", None)])
    flow.source.append(compacted, [Record(b"k%d" % (n % 3), b"%d" % n) for n in range(30)])
    flow.start(
        {
            "A->B.transforms": "mark,drop",
            "A->B.transforms.mark.type": f"{CONNECT}.InsertHeader",
            "A->B.transforms.mark.header": "origin",
            "A->B.transforms.mark.value.literal": "a",
            "A->B.transforms.drop.type": f"{CONNECT}.Filter",
            "A->B.transforms.drop.predicate": "tombstone",
            "A->B.predicates": "tombstone",
            "A->B.predicates.tombstone.type": f"{CONNECT}.predicates.RecordIsTombstone",
        }
    )
    flow.wait_for_end(plain, 10)
    flow.wait_for_end(compacted, 30)
    flow.wait_for_stored_progress(plain)
    compact(flow.source, compacted)
    flow.source.delete_records(plain, before=2)
    flow.assert_verifies()
    flow.target.delete_records(flow.remote(plain), before=7)
    flow.wait_until(lambda: len(flow.target.records(flow.remote(compacted))) == 4, "the copy to be compacted")
    flow.assert_verifies()


def test_it_names_extra_and_repeated_records_and_since_limits_it(flow):
    topic = flow.topic()
    old = [record._replace(timestamp=now_ms() - 3_600_000) for record in numbered(10)]
    flow.source.append(topic, old)
    flow.start()
    for first, intruders in ((10, old[2:5]), (20, numbered(2, first=900))):
        flow.wait_for_stored_progress(topic)
        flow.target.append(flow.remote(topic), intruders)
        flow.source.append(topic, numbered(10, first))
    flow.wait_for_stored_progress(topic)
    assert differences(flow) == [("repeated", 10, 12), ("extra", 23, 24)]
    assert differences(flow, "--since", "10m") == [("extra", 23, 24)]


def test_it_names_records_that_a_reset_left_out(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(10, first=10))
    flow.command("reset", "--to-offset", 15, "--yes")
    flow.command("resume", "--yes")
    flow.wait_for_stored_progress(topic)
    assert differences(flow) == [("missing", 10, 14)]


@pytest.mark.parametrize("broker", [Kafka, Engine])
def test_one_changed_byte_is_found_with_and_without_a_mended_crc(kafka_a, between, stack, tmp_path, broker):
    flow = between(kafka_a, stack.enter_context(broker(tmp_path / "b")))
    topic = flow.topic()
    for first in (0, 10, 20):
        flow.source.append(topic, numbered(10, first))
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.assert_verifies()

    log = next((flow.target.data / f"{flow.remote(topic)}-0").glob("*.log"))
    first, middle, _ = parse_batches(log.read_bytes())
    mended = dataclasses.replace(middle, payload=middle.payload.replace(b"v14", b"v1X"))
    for damaged, expected in (
        (bytes(middle).replace(b"v14", b"v1X"), ("damaged", 10, 19)),
        (bytes(mended), ("changed", 14, 14)),
    ):
        with log.open("r+b") as file:
            file.seek(len(bytes(first)))
            file.write(damaged)
        assert differences(flow) == [expected]


def test_max_rate_caps_the_load(flow):
    topic = flow.topic()
    for first in range(0, 200, 10):
        flow.source.append(topic, numbered(10, first, size=1000))
    flow.start()
    flow.wait_for_stored_progress(topic)
    began = time.monotonic()
    flow.command("verify", "--max-rate", "100K")
    assert time.monotonic() - began > 3  # It reads 400 KB.


def test_what_cannot_be_finished_is_status_2(engines, between):
    flow = between(*engines)
    flow.write()
    twinlog("verify", flow.file, status=2)
    assert "--max-rate" in twinlog("verify", flow.file, "--max-rate", "fast", status=2).stderr
    twinlog("verify", flow.file, "--no-such-flag", status=2)
    flow.source.kill()
    assert "unreachable" in twinlog("verify", flow.file, status=2).stderr
