"""One verdict for a flow, and the risks behind it."""

import pytest

from harness.batches import numbered
from harness.mirror import EXACTLY_ONCE, with_metrics
from harness.process import twinlog
from harness.proxy import HangUp, Proxy
from harness.traffic import Traffic


def copied_topic(flow, count=10, settings=None, **options):
    topic = flow.topic(**options)
    flow.source.append(topic, numbered(count))
    flow.start(settings)
    flow.assert_copied(topic)
    flow.wait_for_risks()
    return topic


def test_ready_needs_a_worker_and_what_the_file_leaves_out_does_not_count(flow):
    left_out = flow.source.create_topic(f"other-{flow.name}")
    topic = copied_topic(flow, settings={"groups.exclude": flow.group()} | with_metrics())
    flow.source.commit(flow.group(), topic, 5)
    assert flow.check(status=0) == "ready"
    summary = {row["kind"]: row["names"] for row in flow.status("--topics", f".*{flow.name}.*")["left_out"]}
    assert summary == {"topics": left_out, "groups": flow.group()}
    flow.wait_until(lambda: flow.mirror.metric("twinlog_flow_verdict", verdict="ready") == [1])

    assert flow.mirror.stop() == 0
    assert flow.check(status=1) == "at risk"
    assert set(flow.risks()) == {"no worker"}


def test_a_site_that_does_not_answer_makes_it_unknown(new_engine, between):
    flow = between(new_engine("a"), new_engine("b"))
    copied_topic(flow)
    flow.source.kill()
    assert flow.check(status=2) == "unknown"
    flow.target.kill()
    assert flow.check(status=2) == "unknown"
    flow.source.start(), flow.target.start()
    flow.wait_for_risks()


def test_topics_that_differ_are_risks_until_they_are_cured(flow):
    topic = copied_topic(flow)
    flow.target.grow_topic(flow.remote(topic), 2)
    flow.wait_for_risks("partitions differ")
    flow.source.grow_topic(topic, 2)
    flow.wait_for_risks()

    flow.source.delete_topic(topic)
    flow.wait_for_risks("topic deleted", "not checked")
    flow.topic(partitions=2)
    flow.source.append(topic, numbered(3, first=100))
    flow.wait_for_end(topic, 13)
    flow.wait_for_risks("source lost records")
    flow.target.delete_topic(flow.remote(topic))
    flow.wait_for_risks()
    flow.assert_copied(topic)


def test_records_that_only_the_target_has_deleted_are_a_risk(flow):
    topic = copied_topic(flow)
    flow.target.delete_records(flow.remote(topic), 4)
    assert "offsets 0-3" in flow.wait_for_risks("target dropped records")["target dropped records"]["detail"]
    flow.command("verify", status=1)
    flow.wait_for_risks("target dropped records", "verify failed")
    flow.source.delete_records(topic, 4)
    flow.command("verify")
    flow.wait_for_risks()


def test_a_topic_that_cannot_be_created_is_a_risk(flow):
    flow.source.append(flow.topic(), numbered(1))
    flow.start({"replication.factor": 3}).wait_for_log("INVALID_REPLICATION_FACTOR")
    assert "topic not copied" in flow.risks()


def test_max_lag_judges_how_long_a_record_has_waited(flow):
    topic = copied_topic(flow)
    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(5, first=10))
    assert set(flow.risks()) == {"paused"}
    flow.wait_until(lambda: set(flow.risks("--max-lag", "1s")) == {"paused", "lag"})
    flow.command("resume", "--yes")
    flow.wait_for_risks()


@pytest.mark.parametrize("filtered", [False, True])
def test_lag_leaves_out_what_is_copied_but_not_yet_stored(kafka_a, new_engine, between, stack, filtered):
    flow = between(kafka_a, new_engine("b"))
    proxy = stack.enter_context(Proxy(flow.target))
    settings = {"B.bootstrap.servers": proxy.bootstrap, "B.session.timeout.ms": 60000}
    if filtered:
        settings |= {
            "A->B.transforms": "drop",
            "A->B.transforms.drop.type": "org.apache.kafka.connect.transforms.Filter",
            "A->B.transforms.drop.predicate": "gone",
            "A->B.predicates": "gone",
            "A->B.predicates.gone.type": "org.apache.kafka.connect.transforms.predicates.RecordIsTombstone",
        }
    topic = copied_topic(flow, settings=settings)
    flow.wait_until(lambda: flow.status()["links"][0]["next_offset"] == 10)

    def keep_progress_from_being_stored(request):
        if request.writes_to(flow.state_topic):
            raise HangUp

    proxy.on_request = keep_progress_from_being_stored
    records = numbered(500, first=10)
    records[7] = records[7]._replace(value=None)
    flow.source.append(topic, records)
    flow.wait_for_end(topic, 510 - filtered)
    flow.mirror.kill()
    flow.source.append(topic, numbered(30, first=510))
    [link] = flow.status()["links"]
    assert (link["next_offset"], link["lag_records"]) == (10, 30)


def test_a_healthy_flow_under_traffic_stays_ready(flow):
    topic = copied_topic(flow, settings=EXACTLY_ONCE, partitions=3)
    with Traffic(flow.source, topic, 3):
        for _ in range(8):
            flow.wait_for_progress(topic)
            assert flow.status()["risks"] == []


def test_the_last_known_lag_outlives_the_source(new_engine, between):
    flow = between(new_engine("a"), new_engine("b"))
    topic = copied_topic(flow)
    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(777, first=10))
    unreachable = flow.file.with_name("gone.properties")
    unreachable.write_text(flow.file.read_text().replace(flow.source.bootstrap, "127.0.0.1:1"))
    flow.file = unreachable
    flow.wait_until(lambda: flow.status()["flows"][0]["last_known_lag"] == 777)
    flow.source.kill()
    assert flow.mirror.stop() == 0

    status = flow.status()
    [whole] = status["flows"]
    assert (whole["lag_records"], whole["last_known_lag"], status["verdict"]) == (None, 777, "at risk")
    assert f"at least 777 records, as last seen at {whole['lag_seen_at']}" in status["summary"]


def test_an_idle_topic_does_not_hide_the_last_known_lag_while_the_worker_goes_on(new_engine, between):
    flow = between(new_engine("a"), new_engine("b"))
    idle = flow.topic("idle")
    flow.source.append(idle, numbered(1))
    topic = copied_topic(flow)
    flow.command("pause", "--topics", topic, "--yes")
    flow.source.append(topic, numbered(777, first=10))
    unreachable = flow.file.with_name("gone.properties")
    unreachable.write_text(flow.file.read_text().replace(flow.source.bootstrap, "127.0.0.1:1"))
    flow.file = unreachable

    def last_known():
        return {link["topic"]: link["last_known_lag"] for link in flow.status()["links"]}

    flow.wait_until(lambda: last_known() == {idle: 0, topic: 777})
    flow.source.kill()
    flow.mirror.wait_for_log(f"{idle}-0 is stalled")
    assert last_known() == {idle: 0, topic: 777}
    plan = flow.command("failover", "--force", "--dry-run")
    assert f"about 777 records had not been copied when {flow.a} was last seen" in plan["warnings"]


def test_a_flow_back_is_the_second_copy_of_a_topic_that_is_failed_over(flow):
    flow.settings["B->A.enabled"] = True
    copied_topic(flow)
    flow.command("failover", "--from", flow.a, "--to", flow.b, "--force", "--yes")
    assert "no second copy" not in {risk["kind"] for risk in flow.command("status")["risks"]}


def test_a_skipped_record_is_no_reason_for_a_stall_any_more(flow):
    topic = flow.topic()
    flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    for records in numbered(3), numbered(1, first=3, size=20_000), numbered(3, first=4):
        flow.source.append(topic, records)
    flow.start({"sync.topic.configs.enabled": False})
    flow.wait_until(lambda: "stalled" in flow.risks())
    assert flow.mirror.stop() == 0
    flow.command("skip", "--topics", topic, "--yes")
    assert "stalled" not in flow.risks()
    assert "no worker" in flow.command("verify", status=2)["links"][0]["failure"]

    flow.mirror.start()
    [link] = flow.command("verify", status=1)["links"]
    assert (link["identical"], link["different"], link["failure"]) == (6, 1, "")
    flow.wait_until(lambda: flow.status()["links"][0]["state"] == "copying")
    assert flow.status()["links"][0]["reason"] == ""


def test_records_that_a_reset_passes_are_a_risk_until_they_are_copied(flow):
    topic = copied_topic(flow)
    assert flow.mirror.stop() == 0
    flow.source.append(topic, numbered(10, first=10))
    flow.command("reset", "--to-latest", "--yes")
    flow.mirror.start()
    assert "10-19" in flow.wait_for_risks("skipped records")["skipped records"]["detail"]
    flow.command("reset", "--to-offset", "10", "--yes")
    flow.assert_copied(topic)
    flow.wait_for_risks()


def test_rescued_records_are_no_stray_writes(flow):
    topic = copied_topic(flow)
    flow.command("failover", "--force", "--yes")
    flow.source.append(topic, numbered(5, first=10))
    assert "stray writes" in flow.risks()
    flow.command("reverse", "--from", flow.b, "--to", flow.a, "--yes")
    assert "stray writes" not in flow.risks()

    def flows_with_strays():
        return [risk["source"] for risk in flow.command("status")["risks"] if risk["kind"] == "stray writes"]

    assert flows_with_strays() == []
    flow.source.append(topic, numbered(1, first=15))
    flow.wait_until(lambda: flows_with_strays() == [flow.b], "a risk of the reverse flow")


def test_a_request_that_cannot_be_met_is_neither_good_nor_bad_news(flow):
    topic = copied_topic(flow)
    assert flow.command("verify", "--topics", f"{topic},typo", status=2)["result"] == "unfinished"
    assert "to come" in twinlog("verify", flow.file, "--since", "2999-01-01T00:00:00Z", status=2).stderr
    assert "--bogus" in twinlog("status", flow.file, "--check", "--bogus", status=2).stderr
