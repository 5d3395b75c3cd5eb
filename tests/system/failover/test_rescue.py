"""What becomes of the records that only the old site has."""

import signal

from harness.batches import Batch, Record, numbered
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.mirror import IDENTITY
from harness.process import Twinlog, twinlog
from harness.waiting import wait_until

TRANSFORMS = "org.apache.kafka.connect.transforms"
INVALID_PRODUCER_EPOCH = 47


def values(records):
    return [record.value for record in records]


def table(site, topic):
    return {
        key: value
        for key, value in {r.key: r.value for r in site.records(topic)}.items()
        if value is not None
    }


def strand(flow, topic, records):
    """Fails over by force, after the source has taken records that no worker copies."""
    flow.mirror.stop()
    for start in range(0, len(records), 500):
        flow.source.append(topic, records[start : start + 500])
    flow.fail_over("--force", "--no-fence")


def test_a_failback_waits_for_a_transaction_that_was_open_at_the_failover(flow):
    topic = flow.copying()
    flow.mirror.stop()
    application = Transactions(flow.source, flow.group("app"), {"transaction.timeout.ms": 600_000})
    application.begin(topic, numbered(3, 50))
    strand(flow, topic, later := numbered(2, first=100))
    failback = ["failback", flow.file, "--from", flow.b, "--to", flow.a, "--quiet-for", "0.5"]
    assert "hides" in twinlog(*failback, "--dry-run", status=1).stderr
    with Twinlog([*failback, "--yes"], flow.file.with_name("failback.log")) as command:
        command.wait_for_log("waiting for an open transaction", topic)
        application.abort()
        assert command.wait() == 0
    assert values(flow.target.records(f"rescued.{topic}")) == values(later)


def test_a_rescue_obeys_the_filters_and_transforms(flow):
    private, public = (
        Record(b"k", b"private", (("secret", b"1"),)),
        Record(b"k", b"public", (("card", b"4111"),)),
    )
    topic = flow.copying(
        {
            "A->B.transforms": "drop,strip",
            "A->B.transforms.drop.type": f"{TRANSFORMS}.Filter",
            "A->B.transforms.drop.predicate": "secret",
            "A->B.transforms.strip.type": f"{TRANSFORMS}.DropHeaders",
            "A->B.transforms.strip.headers": "card",
            "A->B.predicates": "secret",
            "A->B.predicates.secret.type": f"{TRANSFORMS}.predicates.HasHeaderKey",
            "A->B.predicates.secret.name": "secret",
        }
    )
    strand(flow, topic, [private, public])
    assert flow.reverse()["rescued"][0]["records"] == 1
    [rescued] = flow.target.records(f"rescued.{topic}")
    assert rescued.value == b"public"
    assert "card" not in dict(rescued.headers)


def test_what_the_source_has_deleted_meanwhile_is_named_as_lost(flow):
    topic = flow.copying()
    strand(flow, topic, stranded := numbered(10, first=10))
    flow.source.delete_records(topic, 14)
    report = flow.fail_back()
    assert [(row["first"], row["last"]) for row in report["lost"]] == [(10, 13)]
    assert values(flow.target.records(f"rescued.{topic}")) == values(stranded[4:])
    assert "offsets 10-13" in flow.command("history")["history"][-1]["detail"]


def test_a_topic_that_was_deleted_on_purpose_does_not_come_back(flow, policy):
    kept, deleted = flow.copying(policy), flow.copying(suffix="deleted")
    flow.source.delete_topic(deleted)
    flow.fail_over("--force")
    assert [warning for warning in flow.fail_back()["warnings"] if deleted in warning]
    flow.source.append(kept, numbered(1, first=10))
    flow.assert_copied(kept)
    assert not [topic for topic in flow.source.topics() if deleted in topic]


def test_a_compacted_topic_gives_one_table_on_both_sites(flow):
    topic = flow.copying(
        IDENTITY,
        records=[Record(key, b"old") for key in (b"a", b"b", b"c", b"d")],
        config={"cleanup.policy": "compact"},
    )
    strand(flow, topic, [Record(b"a", b"from A"), Record(b"b", b"from A"), Record(b"c", None)])
    flow.target.append(topic, [Record(b"b", b"from B"), Record(b"d", b"from B")])
    flow.start()
    flow.reverse()
    flow.wait_until(lambda: flow.source.end_offset(topic) == 9, "the reverse flow")
    flow.source.append(topic, [Record(b"d", b"stray")])
    assert [row["state"] for row in flow.fail_back()["rescued"]] == ["merged"]
    right = {b"a": b"from A", b"b": b"from B", b"d": b"from B"}
    assert table(flow.source, topic) == right
    flow.wait_for_stored_progress(topic)
    assert table(flow.target, topic) == right
    flow.assert_verifies()


def test_a_compacted_topic_that_is_copied_both_ways_gives_one_table_too(flow):
    both_ways = IDENTITY | {"B->A.enabled": True}
    topic = flow.copying(both_ways, records=[Record(b"a", b"old")], config={"cleanup.policy": "compact"})
    strand(flow, topic, [Record(b"a", b"from A"), Record(b"b", b"from A")])
    flow.target.append(topic, [Record(b"b", b"from B")])
    flow.start()
    flow.fail_back()
    flow.wait_for_stored_progress(topic)
    assert table(flow.source, topic) == table(flow.target, topic) == {b"a": b"from A", b"b": b"from B"}


def test_a_killed_workers_write_cannot_change_a_table_after_the_failback(flow):
    topic = flow.copying(IDENTITY, records=[Record(b"key", b"first")], config={"cleanup.policy": "compact"})
    flow.mirror.kill()
    [copy] = flow.target.batches(topic)
    cut_off = [Record(b"key", b"cut off")]
    flow.source.append(topic, cut_off)
    flow.source.append(topic, [Record(b"key", b"last")])
    flow.fail_over("--force", "--no-fence")
    flow.fail_back("--no-fence")

    late = Batch.of(
        cut_off, producer_id=copy.producer_id, producer_epoch=copy.producer_epoch, base_sequence=1
    )
    with flow.target.connect() as connection:
        assert connection.produce(topic, 0, late)[0] == INVALID_PRODUCER_EPOCH
    flow.start()
    flow.source.append(topic, [Record(b"next", b"first")])
    right = {b"key": b"last", b"next": b"first"}
    flow.wait_until(lambda: table(flow.target, topic) == right, "the next copy")
    flow.assert_verifies()


def test_copies_that_a_killed_worker_had_not_stored_do_not_go_home_after_compaction(engines, between):
    a, b = engines
    a.stop()
    a.settings["log.cleaner.backoff.ms"] = 100
    flow = between(a.start(), b, IDENTITY)
    topic = flow.copying(records=[Record(b"first", b"")], config=EAGERLY_COMPACTED)

    def is_killed_before_it_stores():
        flow.mirror.start()
        end = b.end_offset(topic)
        a.append(topic, [Record(b"key", b"old")])
        flow.wait_for_end(topic, end + 1)
        flow.mirror.kill()
        return flow.fail_over("--force", "--dry-run")["links"][0]["unplaced"]

    wait_until(is_killed_before_it_stores, "a kill between two stores")
    a.append(topic, [Record(b"key", b"new")])
    compact(a, topic)
    flow.fail_over("--force")
    flow.fail_back()
    assert table(a, topic)[b"key"] == table(b, topic)[b"key"] == b"new"


def test_unread_records_are_a_risk_until_they_are_replayed_once(flow, policy, tmp_path):
    topic, behind, reader = flow.copying(policy), flow.group("behind"), flow.group("reader")
    for group in (behind, reader):
        flow.source.commit(group, topic, 10)
        flow.wait_for_checkpoint(group)
    strand(flow, topic, stranded := numbered(20_000, first=10, size=1000))
    flow.source.commit(reader, topic, 15)
    flow.fail_back()
    [row] = flow.command("rescued", "--list")["rescued"]
    assert (row["records"], row["state"], row["read_by"]) == (20_000, "unread", reader)
    assert behind in flow.risks("unread rescued records")[0]["detail"]

    end = flow.source.end_offset(topic)
    with Twinlog(["rescued", flow.file, "--replay", "--yes"], tmp_path / "replay.log") as killed:
        wait_until(lambda: flow.source.end_offset(topic) > end, "the replay to begin")
        killed.stop(signal.SIGKILL)
    flow.command("rescued", "--replay", "--yes")
    assert "nothing to replay" in flow.command("rescued", "--replay", "--yes")["summary"]
    assert values(flow.source.read(topic, offset=flow.source.committed(behind, topic)).values()) == values(
        stranded
    )
    assert flow.risks("unread rescued records") == []


def test_a_replay_names_groups_that_would_read_twice_and_can_be_dismissed(flow):
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 10)
    flow.wait_for_checkpoint(group)
    strand(flow, topic, numbered(5, first=10))
    flow.source.commit(group, topic, 12)
    flow.reverse()
    assert [
        w for w in flow.command("rescued", "--replay", "--dry-run")["warnings"] if "twice" in w and group in w
    ]
    flow.command("rescued", "--dismiss", "--yes")
    flow.fail_back()
    assert flow.risks("unread rescued records") == []
    assert flow.source.end_offset(topic) == 15


def test_a_replay_needs_only_the_live_site(engines, between):
    a, b = engines
    flow = between(a, b, IDENTITY)
    topic, group = flow.copying(), flow.group()
    a.commit(group, topic, 10)
    flow.wait_for_checkpoint(group)
    strand(flow, topic, stranded := numbered(5, first=10))
    flow.fail_back()
    a.stop()
    assert f"{topic} is live there" in flow.refusal("rescued", "--replay", "--yes")

    flow.fail_over("--force")
    flow.command("rescued", "--replay", "--yes")
    assert values(b.read(topic, offset=b.committed(group, topic)).values()) == values(stranded)
    a.start()
    flow.fail_back()
    assert "nothing to replay" in flow.command("rescued", "--replay", "--yes")["summary"]
    assert values(a.records(topic)) == values(numbered(10) + stranded + stranded)
