"""`twinlog status`, `offsets`, `pause`, `resume` and `skip`."""

from harness.batches import Record, now_ms, numbered
from harness.logs import Transactions
from harness.process import Twinlog, twinlog


def test_status_counts_what_a_failover_would_miss_with_and_without_a_worker(flow):
    topic, excluded = flow.topic(), flow.group("excluded")
    flow.source.append(topic, numbered(10))
    for group in (flow.group(), excluded):
        flow.source.commit(group, topic, 3)
    flow.start({"groups.exclude": excluded})
    flow.wait_for_checkpoint(flow.group())
    flow.wait_for_stored_progress(topic)
    assert flow.link(topic) | {"state": "copying", "lag_seconds": 0, "guarantee": "once"} == flow.link(topic)

    assert flow.mirror.stop() == 0
    flow.source.append(topic, [Record(b"k", b"v", (), now_ms() - 90_000)] * 500)
    flow.source.commit(flow.group(), topic, 8)
    flow.source.commit(flow.group("new"), topic, 2)
    status = flow.command("status", "--topics", topic)
    [whole] = status["flows"]
    assert (whole["state"], whole["workers"], whole["lag_records"], whole["read_again"]) == (
        "no worker",
        0,
        500,
        7,
    )
    assert whole["lag_seconds"] >= 90
    assert {(risk["kind"], risk["name"]) for risk in status["risks"]} == {
        ("no worker", f"{flow.a}->{flow.b}"),
        ("lag", f"{topic}-0"),
        ("no checkpoint", flow.group("new")),
    }
    assert [row["names"] for row in status["left_out"] if row["kind"] == "groups"] == [excluded]
    assert "would miss 500 records" in twinlog("status", flow.file).stdout


def test_status_names_lost_ranges_and_works_without_the_source(engines, between):
    flow = between(*engines)
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(20, first=10))
    flow.source.delete_records(topic, before=25)
    flow.command("resume", "--yes")
    flow.wait_for_stored_progress(topic)
    flow.source.kill()
    link = flow.link(topic)
    assert (link["lost_ranges"], link["lag_records"], link["state"]) == ("10-24", None, "stalled")


def test_watch_refreshes_and_names_stay_text(flow, tmp_path):
    topic = flow.topic()
    flow.source.append(topic, numbered(3))
    flow.source.commit(flow.group("a\x1b[31mb"), topic, 1)
    flow.start()
    with Twinlog(["status", flow.file, "--watch"], tmp_path / "watch.log") as watch:
        watch.wait_for_log("a\\x1b[31mb")
        flow.command("pause", "--yes")
        watch.wait_for_log(topic, "paused")
        watch.kill()
        assert "\x1b" not in watch.log()


def test_offsets_translates_both_ways_and_marks_what_is_inexact(flow, name):
    topic, group = flow.topic(), flow.group()
    Transactions(flow.source, name).begin(topic, numbered(5)).commit()
    flow.source.append(topic, numbered(5, first=5))
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.source.commit(group, topic, 8)
    flow.target.commit(group, flow.remote(topic), 6)

    def row():
        [row] = flow.command("offsets", "--group", group)["positions"]
        return [row[key] for key in ("to_target", "to_target_exact", "to_source", "to_source_exact")]

    assert row() == [7, True, 7, True]
    assert flow.mirror.stop() == 0
    flow.source.append(topic, numbered(5, first=10))
    flow.source.commit(group, topic, 14)
    assert row() == [10, False, 7, True]
    assert "no such group" in flow.refusal("offsets", "--group", "nobody")


def test_a_pause_stops_only_its_topics_and_outlasts_the_worker(flow):
    paused, other = flow.topic("paused"), flow.topic("other")
    flow.start()
    flow.wait_for_stored_progress(paused)
    flow.command("pause", "--topics", paused, "--yes")
    for first in (0, 5):
        for topic in (paused, other):
            flow.source.append(topic, numbered(5, first))
        flow.assert_copied(other)
        flow.wait_for_stored_progress(other)
        assert (flow.link(paused)["state"], flow.target.end_offset(flow.remote(paused))) == ("paused", 0)
        flow.mirror.kill()
        flow.mirror.start()
    flow.command("resume", "--yes")
    flow.assert_copied(paused)


def test_skip_leaves_out_exactly_the_stalled_record_and_records_it(flow):
    topic = flow.topic()
    flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    before, large, after = numbered(3), numbered(2, first=3, size=20_000), numbered(3, first=5)
    flow.source.append(topic, before + large + after)
    flow.start({"sync.topic.configs.enabled": False})
    flow.wait_until(lambda: "offset 3" in flow.link(topic).get("reason", ""))
    assert "max.message.bytes" in flow.link(topic)["reason"]
    assert "is stalled" in flow.refusal("failover", "--yes")
    assert "no such link" in flow.refusal("skip", "--offset", 4, "--yes")

    assert flow.mirror.stop() == 0
    assert flow.command("skip", "--yes")["records"][0]["offset"] == 3
    flow.mirror.start()
    flow.wait_until(lambda: "offset 4" in flow.link(topic)["reason"])
    assert "already" in flow.command("skip", "--offset", 3, "--yes")["summary"]
    assert flow.target.records(flow.remote(topic)) == before
    flow.command("skip", "--offset", 4, "--yes")
    flow.assert_copied(topic, before + after)
    flow.wait_until(lambda: flow.link(topic)["state"] == "copying")
    assert flow.link(topic)["skipped"] == 2
    [difference] = flow.command("verify", status=1)["differences"]
    assert (difference["first"], difference["last"], difference["note"]) == (3, 4, "skipped by order")
