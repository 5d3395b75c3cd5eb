"""`twinlog verify`."""

import dataclasses
import itertools
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness.batches import CODECS, Batch, Record, now_ms, numbered, parse_batches
from harness.brokers import Engine, Kafka
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.mirror import EXACTLY_ONCE, IDENTITY
from harness.process import twinlog
from harness.traffic import Traffic
from harness.waiting import wait_until

CONNECT = "org.apache.kafka.connect.transforms"


def differences(flow, *arguments):
    report = flow.command("verify", *arguments, status=1)
    return [(row["kind"], row["first"], row["last"]) for row in report["differences"]]


def wait_for_two_links(flow, offset):
    def have_come():
        reached = [link["next_offset"] for link in flow.command("status")["links"]]
        return len(reached) == 2 and None not in reached and min(reached) >= offset

    flow.wait_until(have_come, f"both links to reach {offset}")


def unfinished(flow, *arguments):
    [link] = flow.command("verify", *arguments, status=2)["links"]
    return link["lag"], link["failure"]


def test_identical_batches_are_not_unpacked_and_lag_is_unfinished(flow):
    topic = flow.topic()
    for number, codec in enumerate(CODECS):
        flow.source.append(topic, Batch.of(numbered(10, 10 * number), codec))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.assert_verifies()
    flow.source.append(topic, numbered(7, first=50))
    report = flow.command("verify", status=2)
    [link] = report["links"]
    assert (link["identical"], link["unopened"], link["lag"], report["differences"]) == (50, 50, 7, [])
    assert "from offset 50 on are not copied: no worker" in link["failure"]


def test_it_says_why_records_are_not_copied(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.write({"sync.topic.configs.enabled": False})
    assert unfinished(flow) == (
        10,
        "the records from offset 0 on are not copied: no worker copies the link; start `twinlog mirror`",
    )
    assert not [name for name in flow.target.topics() if flow.name in name]

    flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.command("pause", "--yes")
    flow.assert_verifies()
    flow.source.append(topic, numbered(1, first=10, size=20_000))
    assert "is paused" in unfinished(flow)[1]
    assert "is paused" in unfinished(flow, "--since", "1ms")[1]
    flow.command("resume", "--yes")
    assert "max.message.bytes" in unfinished(flow)[1]
    flow.command("failover", *flow.options(), "--force")
    flow.target.append(flow.remote(topic), numbered(3, first=900))
    lag, failure = unfinished(flow)
    assert lag == 1 and "is promoted" in failure


def test_it_waits_no_longer_than_it_may(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start({"B.session.timeout.ms": 60_000})
    flow.wait_for_stored_progress(topic)
    flow.mirror.send_signal(signal.SIGSTOP)
    try:
        flow.source.append(topic, numbered(5, first=10))
        lag, failure = unfinished(flow, "--wait", "1s")
        assert lag == 5 and "a longer --wait" in failure
    finally:
        flow.mirror.send_signal(signal.SIGCONT)
    assert flow.assert_verifies()["links"][0]["identical"] == 15


def test_aborted_records_and_those_behind_an_open_transaction_are_rightly_absent(flow, name):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.wait_for_stored_progress(topic)
    assert flow.mirror.stop() == 0
    transactions = Transactions(flow.source, name)
    transactions.begin(topic, numbered(2, first=900)).abort()
    transactions.begin(topic, numbered(2, first=10))
    flow.source.append(topic, numbered(3, first=12))
    assert flow.assert_verifies()["links"][0]["lag"] == 5
    transactions.commit()
    assert "from offset 13 on" in unfinished(flow)[1]


@pytest.mark.parametrize("start", ["latest", "earliest"])
def test_an_archives_history_and_a_late_start_are_accounted_for(flow, start):
    topic = flow.topic()
    flow.target.append(flow.target.create_topic(flow.remote(topic)), numbered(4, first=900))
    flow.source.append(topic, numbered(10))
    flow.start({"A.consumer.auto.offset.reset": start})
    flow.wait_until(lambda: flow.link(topic).get("state") == "copying")
    flow.source.append(topic, numbered(5, first=10))
    [link] = flow.assert_verifies()["links"]
    assert (link["identical"], link["accounted_for"]) == ((5, 14) if start == "latest" else (15, 4))


def test_what_the_target_has_deleted_differs_unless_a_retention_explains_it(engines, between):
    for engine in engines:
        engine.stop()
        engine.settings["log.retention.check.interval.ms"] = 3_600_000
        engine.start()
    flow = between(*engines)
    configs = {
        "plain": {},
        "chosen": {},
        "aged": {"retention.ms": 600_000},
        "sized": {"retention.bytes": 3000},
    }
    topics = {kind: flow.topic(kind, config=config) for kind, config in configs.items()}
    flow.target.create_topic(flow.remote(topics["chosen"]), config={"retention.ms": 7_200_000})
    for topic in topics.values():
        flow.source.append(
            topic, [record._replace(timestamp=now_ms() - 3_600_000) for record in numbered(5, size=1000)]
        )
        flow.source.append(topic, numbered(5, first=5, size=1000))
        flow.source.append(topic, numbered(1, first=10))
    flow.start()
    for topic in topics.values():
        flow.wait_for_stored_progress(topic)

    def after_deleting(before):
        for topic in topics.values():
            flow.target.delete_records(flow.remote(topic), before)
        rows = flow.command("verify", status=1)["differences"]
        assert {(row["kind"], row["note"]) for row in rows} == {("missing", "the target has deleted it")}
        return {row["topic"].rpartition("-")[2]: (row["first"], row["last"]) for row in rows}

    assert after_deleting(5) == {"plain": (0, 4)}
    flow.source.delete_records(topics["plain"], 3)
    assert after_deleting(10) == {"plain": (3, 9), "aged": (5, 9), "sized": (0, 9)}


def test_it_names_the_keys_whose_tombstones_were_lost_until_they_are_deleted_again(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED | {"delete.retention.ms": 1})
    keys = [b"gone\xff\n", b"kept", b"gone", b"back"]
    flow.source.append(topic, [Record(key, b"v") for key in keys])
    flow.start()
    flow.wait_for_stored_progress(topic)
    assert flow.mirror.stop() == 0
    flow.source.append(topic, [Record(key, None) for key in keys if key != b"kept"])

    def tombstones_are_cleaned():
        compact(flow.source, topic)
        return all(record.value is not None for record in flow.source.records(topic))

    wait_until(tombstones_are_cleaned, "the tombstones to be cleaned away")
    flow.source.append(topic, [Record(b"back", b"again")])
    flow.mirror.start()
    flow.wait_for_stored_progress(topic)
    report = flow.command("verify", status=1)
    assert {row["kind"] for row in report["differences"]} == {"not deleted"}
    assert [(row["offset"], row["key"]) for row in report["undeleted_keys"]] == [
        (0, r"gone\xff\x0a"),
        (2, "gone"),
    ]
    flow.source.append(topic, [Record(key, None) for key in keys if key.startswith(b"gone")])
    flow.assert_verifies()


def test_it_passes_while_both_cleaners_run(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED | {"delete.retention.ms": 3_600_000})
    flow.start()
    began = now_ms() - 3_600_000
    with ThreadPoolExecutor(1) as pool:
        runs = None
        for turn in itertools.count():
            # Each batch is late enough to roll a segment.
            values = [(b"k%d" % (n * turn % 50), None if n % 5 == 0 else b"%d" % turn) for n in range(20)]
            flow.source.append(topic, [Record(key, value, (), began + 1100 * turn) for key, value in values])
            if runs is None and turn >= 20:
                flow.wait_for_stored_progress(topic)
                runs = pool.submit(lambda: [flow.assert_verifies() for _ in range(3)])
            if runs and wait([runs], timeout=0.1).done:
                break
        runs.result()
    assert len(flow.source.records(topic)) < flow.source.end_offset(topic)


@pytest.mark.parametrize("settings", [{}, EXACTLY_ONCE], ids=["plain", "exactly-once"])
def test_topics_routed_into_one_partition_verify_and_a_foreign_write_does_not(flow, settings):
    topics = [flow.topic("one"), flow.topic("two")]
    merged = f"{flow.name}.merged"
    router = {"type": f"{CONNECT}.RegexRouter", "regex": ".*", "replacement": merged}
    flow.start(
        settings
        | {"A->B.transforms": "t"}
        | {f"A->B.transforms.t.{key}": value for key, value in router.items()}
    )
    wait_for_two_links(flow, offset=0)
    with Traffic(flow.source, topics[0]), Traffic(flow.source, topics[1]):
        wait_for_two_links(flow, offset=1)
        flow.assert_verifies()
    flow.assert_verifies()
    offset = flow.target.append(merged, numbered(1, first=10**6))
    assert differences(flow) == [("extra", offset, offset)] * 2


@pytest.mark.parametrize("guarantee", ["plain", "exactly-once"])
def test_several_flows_into_one_partition_verify_and_a_foreign_write_does_not(
    engines, between, stack, tmp_path, guarantee
):
    flow, third = between(*engines), stack.enter_context(Engine(tmp_path / "c"))
    topic = third.create_topic(flow.topic())
    settings = {
        "clusters": f"{flow.a}, {flow.b}, C",
        "C.bootstrap.servers": third.bootstrap,
        "C->B.enabled": True,
    }
    flow.start(IDENTITY | settings | (EXACTLY_ONCE if guarantee == "exactly-once" else {}))
    wait_for_two_links(flow, offset=0)
    with Traffic(flow.source, topic), Traffic(third, topic):
        wait_for_two_links(flow, offset=1)
        assert [link["accounted_for"] > 0 for link in flow.assert_verifies()["links"]] == [True, True]
    flow.assert_verifies()
    offset = flow.target.append(topic, numbered(1, first=10**6))
    assert differences(flow, "--from", "C") == [("extra", offset, offset)]


@pytest.mark.parametrize("guarantee", ["plain", "exactly-once"])
def test_two_way_flows_under_one_name_verify_and_a_missing_record_does_not(flow, guarantee):
    topic = flow.target.create_topic(flow.topic())
    both = EXACTLY_ONCE | {"A.exactly.once.source.support": "enabled"} if guarantee == "exactly-once" else {}
    flow.start(IDENTITY | both | {"B->A.enabled": True})
    wait_for_two_links(flow, offset=0)
    with Traffic(flow.source, topic), Traffic(flow.target, topic):
        wait_for_two_links(flow, offset=1)
        flow.assert_verifies()
    assert [link["accounted_for"] > 0 for link in flow.assert_verifies()["links"]] == [True, True]

    flow.command("pause", *flow.options())
    offset = flow.source.append(topic, numbered(2, first=10**6))
    flow.command("reset", *flow.options(), "--to-offset", offset + 1)
    flow.command("resume", *flow.options())
    assert differences(flow) == [("missing", offset, offset)]


def test_more_history_and_repeats_than_fit_in_memory_are_compared_in_passes(engines, between):
    flow = between(*engines)
    topic = flow.topic()
    copy = flow.target.create_topic(flow.remote(topic))
    history, repeated, last = (numbered(10_000, first) for first in (10**6, 0, 10_000))
    for records in (repeated, last):
        flow.source.append(topic, records)
    for records, times in ((history, 30), (repeated, 52), (last[:7] + last[8:], 1)):
        batch = Batch.of(records, "zstd")
        for _ in range(times):
            flow.target.append(copy, batch)
    flow.write()
    flow.command("reset", "--to-latest", "--yes")
    flow.start()
    flow.wait_for_stored_progress(topic)
    report = flow.command("verify", status=1)
    assert [(row["kind"], row["first"], row["last"]) for row in report["differences"]] == [
        ("missing", 10_007, 10_007)
    ]
    assert [(link["identical"], link["accounted_for"]) for link in report["links"]] == [(19_999, 810_000)]


def test_a_difference_is_a_risk_until_a_whole_run_finds_none(flow):
    topic = flow.topic()
    flow.source.append(topic, [record._replace(timestamp=now_ms() - 3_600_000) for record in numbered(10)])
    flow.source.append(topic, numbered(5, first=10))
    flow.start()
    flow.wait_for_stored_progress(topic)

    def is_a_risk():
        return any("verify" in risk["kind"] + risk["detail"] for risk in flow.command("status")["risks"])

    flow.target.delete_records(flow.remote(topic), before=3)
    assert differences(flow) == [("missing", 0, 2)]
    assert is_a_risk()
    flow.command("verify", "--since", "10m")
    assert is_a_risk()
    flow.source.delete_records(topic, before=3)
    flow.assert_verifies()
    assert not is_a_risk()


def test_a_result_that_cannot_be_stored_is_a_warning(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.wait_for_stored_progress(topic)
    assert flow.mirror.stop() == 0
    state = f"mm2-twinlog.{flow.a}.internal"
    flow.target.alter_config(state, {"max.message.bytes": 1})
    [warning] = wait_until(lambda: flow.assert_verifies()["warnings"], "the setting to apply")
    assert "the result is not stored" in warning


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
    flow.source.delete_records(plain, before=flow.source.end_offset(plain) - 4)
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


@pytest.mark.parametrize("crashes", [1, 2])
def test_copies_by_a_mirror_maker_that_never_stored_a_position_are_taken_over(flow, crashes):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.wait_for_stored_progress(topic)
    assert flow.mirror.stop() == 0
    flow.source.append(topic, later := numbered(10, first=10))
    for copied in range(11 - crashes, 11):
        flow.target.append(flow.remote(topic), later[:copied])
    flow.assert_verifies()

    end = flow.target.end_offset(flow.remote(topic))
    flow.source.append(topic, numbered(5, first=20))
    flow.mirror.start()
    flow.wait_for_stored_progress(topic)
    assert flow.target.end_offset(flow.remote(topic)) == end + 5
    flow.assert_verifies()
    assert flow.command("status")["risks"] == []


def test_since_finds_a_foreign_write_before_the_first_recent_copy(flow):
    topic = flow.topic()
    flow.source.append(topic, [record._replace(timestamp=now_ms() - 3_600_000) for record in numbered(10)])
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.target.append(flow.remote(topic), numbered(2, first=900))
    flow.source.append(topic, numbered(5, first=10))
    assert differences(flow, "--since", "10m") == [("extra", 10, 11)]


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
