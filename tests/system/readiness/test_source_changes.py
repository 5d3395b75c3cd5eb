"""Sources that change behind a link's back, and where links start."""

import os
import shutil

import pytest

from harness.batches import Record, numbered
from harness.brokers import Kafka
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.mirror import EXACTLY_ONCE, IDENTITY
from harness.waiting import wait_for_value, wait_until

MARKER_BYTES = 78
LATEST = {"A.consumer.auto.offset.reset": "latest"}


def back_up(site, folder):
    site.stop()
    shutil.copytree(site.data, folder)
    site.start()


def restore(site, folder):
    site.stop()
    shutil.rmtree(site.data)
    shutil.copytree(folder, site.data)
    site.start()


@pytest.mark.parametrize(
    ("kind", "restarts", "grown"),
    [("kafka", 0, 300), ("kafka", 1, 300), ("engine", 0, 100), ("engine", 1, 20)],
)
def test_a_source_restored_from_a_backup_is_copied_from_where_it_differs(
    kind, restarts, grown, new_engine, between, stack, tmp_path
):
    """With no restart in between, the restored log has the same leader epochs as the lost one."""
    source = stack.enter_context(Kafka(tmp_path / "a")) if kind == "kafka" else new_engine("a")
    flow = between(source, new_engine("b"))
    topic = flow.topic()
    kept, lost = numbered(100), numbered(100, first=100)
    source.append(topic, kept)
    back_up(source, tmp_path / "backup")
    for _ in range(restarts):
        source.stop(), source.start()
    source.append(topic, lost)
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    restore(source, tmp_path / "backup")
    source.append(topic, new := numbered(grown, first=1000))
    assert flow.status()["links"][0]["lag_records"] == grown
    assert set(flow.risks()) == {"no worker", "source lost records"}
    flow.mirror.start()
    flow.assert_copied(topic, kept + lost + new)
    flow.mirror.wait_for_log("warning", "has lost its offsets 100-199")
    flow.wait_for_risks("source lost records")


def test_a_restored_source_loses_no_record_in_the_place_of_a_marker(new_engine, between, tmp_path):
    flow = between(new_engine("a"), new_engine("b"))
    topic = flow.topic()
    kept, new = numbered(10), numbered(5, first=100)
    back_up(flow.source, tmp_path / "backup")
    Transactions(flow.source, "app").begin(topic, kept).commit()
    flow.start()
    flow.wait_until(lambda: [link["next_offset"] for link in flow.status()["links"]] == [11])
    assert flow.mirror.stop() == 0

    # The last copied record is unchanged, so only the offset after it can tell.
    restore(flow.source, tmp_path / "backup")
    flow.source.append(topic, kept + new)
    flow.mirror.start()
    flow.assert_copied(topic, kept + new)


def test_a_restored_source_is_noticed_although_the_last_copies_are_gone(new_engine, between, tmp_path):
    flow = between(new_engine("a"), new_engine("b"))
    topic = flow.topic()
    back_up(flow.source, tmp_path / "backup")
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    flow.target.delete_records(flow.remote(topic), 10)
    restore(flow.source, tmp_path / "backup")
    flow.source.append(topic, new := numbered(15, first=100))
    flow.mirror.start()
    wait_for_value(lambda: flow.target.records(flow.remote(topic)), new)


def test_records_whose_commit_marker_the_target_has_lost_are_copied_again(new_engine, between):
    flow = between(new_engine("a"), new_engine("b"), EXACTLY_ONCE)
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    flow.target.kill()
    [segment] = (flow.target.data / f"{flow.remote(topic)}-0").glob("*.log")
    os.truncate(segment, segment.stat().st_size - MARKER_BYTES)
    flow.target.start()
    flow.wait_until(lambda: flow.status()["links"][0]["lag_records"] == 10)
    assert "target lost records" in flow.risks()
    flow.source.append(topic, numbered(5, first=10))
    flow.mirror.start()
    flow.mirror.wait_for_log("warning", "the target has lost its offsets 0-9")
    flow.assert_copied(topic)
    flow.command("verify")


def test_a_failback_to_a_restored_source_brings_back_what_it_lost(new_engine, between, tmp_path):
    flow = between(new_engine("a"), new_engine("b"), IDENTITY)
    topic = flow.topic()
    kept, lost, new = numbered(10), numbered(10, first=10), numbered(15, first=100)
    flow.source.append(topic, kept)
    back_up(flow.source, tmp_path / "backup")
    flow.source.append(topic, lost)
    flow.start()
    flow.assert_copied(topic)
    flow.command("failover", "--force", "--yes")
    restore(flow.source, tmp_path / "backup")
    flow.source.append(topic, new)

    back = flow.command("failback", "--from", flow.b, "--to", flow.a, "--yes", "--quiet-for", "0.2")
    assert [row["records"] for row in back["rescued"]] == [15]
    assert flow.source.records(topic) == kept + new + lost


def test_latest_leaves_behind_only_what_was_there_at_the_first_start(flow):
    old, unlisted = flow.topic("old"), flow.source.create_topic(f"unlisted-{flow.name}")
    for topic in (old, unlisted):
        flow.source.append(topic, numbered(10))
    flow.start(LATEST)
    flow.wait_until(lambda: [link["state"] for link in flow.status()["links"]] == ["copying"])
    assert flow.mirror.stop() == 0

    new, later = flow.topic("new"), numbered(5, first=10)
    flow.source.grow_topic(old, 2)
    for topic, partition in (old, 0), (old, 1), (new, 0):
        flow.source.append(topic, later, partition)
    flow.start({"topics": f".*{flow.name}.*"})
    for topic, partition in (old, 0), (old, 1), (new, 0):
        flow.assert_copied(topic, later, partition)
    flow.wait_for_risks()
    flow.wait_until(lambda: {link["state"] for link in flow.status()["links"]} == {"copying"})
    flow.source.append(unlisted, later)
    flow.assert_copied(unlisted, later)
    flow.command("verify")


def test_tombstones_that_an_outage_may_have_hidden_are_a_risk_until_verified(flow):
    topic = flow.topic(config=EAGERLY_COMPACTED | {"delete.retention.ms": 1000})
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    flow.wait_for_risks()
    assert flow.mirror.stop() == 0

    flow.source.append(topic, [Record(b"k3", None)])

    def is_cleaned_away():
        compact(flow.source, topic)
        return all(record.key != b"k3" for record in flow.source.records(topic))

    wait_until(is_cleaned_away, "the tombstone to go")
    flow.mirror.start()
    flow.mirror.wait_for_log("warning", f"{topic}-0", "tombstones")
    flow.wait_for_risks("lost tombstones")
    flow.command("verify", status=1)
    assert set(flow.risks()) == {"lost tombstones", "verify failed"}
    flow.source.append(topic, [Record(b"k3", None)])
    flow.command("verify")
    flow.wait_for_risks()


def test_lost_records_are_a_risk_until_the_link_is_verified(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)
    flow.command("verify")
    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(10, first=10))
    flow.source.delete_records(topic, 15)
    flow.command("resume", "--yes")
    assert "10-14" in flow.wait_for_risks("lost records")["lost records"]["detail"]
    flow.command("verify")
    flow.wait_for_risks()
