"""The state topic outlasts foreign, damaged and late records and wrong settings, and stays small."""

from harness.batches import Batch, Record, numbered
from harness.internal_topics import position_key, stored_records
from harness.mirror import IDENTITY
from harness.waiting import wait_for_value

PROGRESS, PAUSE = 2, 8


def of_kind(flow, kind):
    return [record for record in stored_records(flow.target, flow.state_topic) if record.key[2] == kind]


def live_keys(site, topic):
    return {
        key
        for key, value in {r.key: r.value for r in stored_records(site, topic)}.items()
        if value is not None
    }


def running(flow, settings=None):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start(settings)
    flow.assert_copied(topic)
    return topic


def test_foreign_records_block_nothing(flow):
    topic = running(flow)
    strangers = [Record(b"test", b"hello"), Record(b"\0\2ab", b"x"), Record(b"\0\1", None), Record(b"", b"")]
    flow.target.append(flow.state_topic, strangers)
    flow.mirror.wait_for_log("warning", flow.state_topic, "did not write")
    flow.mirror.kill(), flow.mirror.start()
    flow.source.append(topic, numbered(10, first=10))
    flow.assert_copied(topic)
    flow.wait_for_risks()
    assert flow.command("failover", "--force", "--yes")["applied"]


def test_damaged_progress_is_recovered_and_repeats_nothing(flow):
    topic = running(flow)
    assert flow.mirror.stop() == 0
    older = of_kind(flow, PROGRESS)[-1]
    flow.mirror.start()
    flow.source.append(topic, numbered(10, first=10))
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    # What is left when the newest progress cannot be read.
    key = of_kind(flow, PROGRESS)[-1].key
    flow.target.append(flow.state_topic, [Record(key, older.value), Record(key, b"\xff" * 9)])
    assert "damaged state" in flow.risks()

    flow.mirror.start()
    flow.source.append(topic, numbered(10, first=20))
    flow.assert_copied(topic)
    flow.command("verify")
    flow.wait_for_risks()


def test_a_late_write_undoes_nothing_and_does_not_outlive_compaction(flow):
    topic = running(flow)
    flow.command("pause", "--yes")
    [pause] = of_kind(flow, PAUSE)
    flow.command("resume", "--yes")
    resume = of_kind(flow, PAUSE)[-1]

    flow.target.append(flow.state_topic, Batch.of([pause]))
    assert flow.status()["links"][0]["state"] != "paused"
    wait_for_value(lambda: [r.value for r in of_kind(flow, PAUSE)][-2:], [pause.value, resume.value])
    flow.source.append(topic, numbered(10, first=10))
    flow.assert_copied(topic)


def test_a_reset_that_lands_twice_is_obeyed_once(flow):
    topic = running(flow)
    flow.command("reset", "--to-offset", "5", "--yes")
    flow.wait_for_end(topic, 15)
    flow.target.append(flow.state_topic, Batch.of(of_kind(flow, 6)))
    flow.mirror.stop(), flow.mirror.start()
    last = numbered(1, first=10)
    flow.source.append(topic, last)
    records = flow.source.records(topic)
    flow.assert_copied(topic, records[:10] + records[5:])


def test_a_setting_that_would_lose_the_state_is_a_risk_and_is_mended(flow):
    running(flow)
    assert flow.mirror.stop() == 0
    flow.target.alter_config(flow.state_topic, {"cleanup.policy": "delete"})
    assert "cleanup.policy=delete" in flow.risks()["internal topic"]["detail"]
    flow.mirror.start()
    flow.mirror.wait_for_log("warning", "cleanup.policy=delete")
    flow.wait_for_risks()
    assert flow.target.config(flow.state_topic)["cleanup.policy"] == "compact"


def test_a_state_that_has_lost_its_start_does_not_copy_into_a_promoted_topic(flow):
    topic = running(flow, IDENTITY)
    flow.command("failover", "--force", "--yes")
    assert flow.mirror.stop() == 0
    flow.target.alter_config(flow.state_topic, {"cleanup.policy": "delete"})
    flow.target.delete_records(flow.state_topic, flow.target.end_offset(flow.state_topic))
    flow.source.append(topic, numbered(5, first=10))
    flow.mirror.start()
    flow.mirror.wait_for_log("warning", "has lost its first records")
    assert flow.target.end_offset(topic) == 10


def test_what_is_gone_from_both_sites_is_removed_and_nothing_else(flow):
    kept, gone, half_gone = (
        running(flow, {"sync.group.offsets.enabled": True}),
        flow.topic("gone"),
        flow.topic("half"),
    )
    for topic in (gone, half_gone):
        flow.source.append(topic, numbered(10))
    readers = {"kept": [kept, gone, half_gone], "ended": [kept]}
    for group, topics in readers.items():
        for topic in topics:
            flow.source.commit(flow.group(group), topic, 5)
            flow.wait_for_position(flow.group(group), topic, 5)
    offsets = f"mm2-offsets.{flow.a}.internal"
    internal = [
        (flow.target, flow.state_topic),
        (flow.target, f"{flow.a}.checkpoints.internal"),
        (flow.target, offsets),
        (flow.source, f"mm2-offset-syncs.{flow.b}.internal"),
    ]

    def holders(name):
        return [any(name.encode() in key for key in live_keys(*topic)) for topic in internal]

    wait_for_value(lambda: holders(gone) + holders(half_gone), [True] * 8)
    flow.source.delete_topic(half_gone)
    flow.source.delete_topic(gone)
    flow.source.forget(flow.group("ended"))
    flow.wait_until(lambda: flow.group("ended") not in flow.source.groups())
    flow.wait_for_group_sync(kept)
    flow.target.forget(flow.group("ended"))
    flow.target.delete_topic(flow.remote(gone))

    for removed in ("1 topics and", "1 groups that are gone"):
        flow.mirror.wait_for_log("removed what was stored", removed)
    assert holders(gone) + holders(flow.group("ended")) == [False] * 8
    assert holders(half_gone) == holders(kept) == [True] * 4
    assert position_key(flow, gone) not in live_keys(flow.target, offsets)
    # Kafka's own readers of these two fail on a tombstone.
    assert all(r.value is not None for topic in internal[1::2] for r in stored_records(*topic))

    flow.source.append(flow.topic("gone"), numbered(3))
    flow.assert_copied(gone)
