"""A switch keeps applications from writing to the site that it leaves."""

import pytest

from harness.access import KafkaWithUsers, login_keys, takes_a_write
from harness.batches import numbered
from harness.mirror import IDENTITY, with_metrics


def test_the_engine_refuses_writers_on_whichever_site_is_inactive(engines, between, policy):
    flow = between(*engines, policy)
    topic = flow.copying()
    plan = flow.fail_over("--dry-run")
    assert [(row["site"], row["topic"], row["fenced"]) for row in plan["fences"]] == [(flow.a, topic, True)]
    assert takes_a_write(flow.source, topic)

    for _ in range(2):
        flow.fail_over()
        assert (takes_a_write(flow.source, topic), takes_a_write(flow.target, flow.local(topic))) == (
            False,
            True,
        )
        flow.fail_back()
        assert (takes_a_write(flow.source, topic), takes_a_write(flow.target, topic)) == (True, False)
        flow.assert_copied(topic)
    assert "twinlog.fenced" not in flow.source.config(flow.home(topic))

    flow.fail_over()
    flow.command("failover", "--undo", "--yes")
    assert takes_a_write(flow.source, topic)
    flow.fail_over("--no-fence")
    assert takes_a_write(flow.source, topic)


def test_the_workers_fence_the_source_of_a_forced_failover_when_it_is_back(engines, between):
    flow = between(*engines)
    topic = flow.copying()
    flow.source.kill()
    flow.fail_over("--force")
    flow.source.start()
    flow.wait_until(lambda: flow.source.config(topic).get("twinlog.fenced"), "the fence")


@pytest.mark.parametrize("options", [[], ["--no-fence"]])
def test_a_reversal_fences_a_topic_that_a_forced_failover_did_not_know_of(engines, between, policy, options):
    flow = between(*engines, policy)
    topic = flow.copying()
    flow.fail_over("--force", *options)
    unknown = flow.topic("unknown")
    is_fenced = not options
    plan = flow.reverse("--dry-run")
    assert [row["topic"] for row in plan.get("fences", [])] == ([topic, unknown] if is_fenced else [])
    flow.reverse()
    assert takes_a_write(flow.source, unknown) != is_fenced
    flow.fail_back()
    assert takes_a_write(flow.source, unknown)
    flow.assert_copied(unknown)


def test_a_restore_leaves_the_copy_fenced_and_names_a_short_retention(engines, between):
    flow = between(*engines, IDENTITY)
    topic = flow.copying()
    flow.fail_over()
    flow.fail_back()
    flow.source.delete_records(topic, 10)
    flow.source.alter_config(topic, {"retention.bytes": "1000000"})
    report = flow.command("restore", "--topics", topic, "--quiet-for", "0.5", "--yes")
    assert "retention.bytes=1000000" in " ".join(report["warnings"])
    assert not takes_a_write(flow.target, topic)


def test_a_topic_that_is_active_on_both_sites_is_not_fenced(engines, between):
    flow = between(*engines, IDENTITY | {"B->A.enabled": True})
    topic = flow.copying()
    assert flow.fail_over()["fences"] == []
    assert takes_a_write(flow.source, topic)


def test_kafka_gets_denials_that_spare_the_mirror_are_not_synced_and_are_removed_exactly(
    stack, tmp_path, between, name
):
    source, target = KafkaWithUsers.pair(tmp_path, stack)
    flow = between(source, target, IDENTITY | login_keys(source, target))
    for site in (source, target):
        for user in ("app", "banned"):
            site.add_acl(user, "TOPIC", name, "WRITE", pattern="PREFIXED")
        site.add_acl("banned", "TOPIC", f"{name}-topic", "WRITE", "DENY")
    topic = flow.copying()
    flow.wait_until(lambda: target.acls(topic) > source.acls(topic), "the ACLs to be synced")
    before = source.acls(), target.acls()

    [fence] = flow.command("failover", "--yes", "--quiet-for", "2s")["fences"]
    assert (fence["fenced"], fence["denied"]) == (True, "User:app")
    assert (source.takes_a_write_by("app", topic), target.takes_a_write_by("app", topic)) == (False, True)
    assert {acl for acl in target.acls() - before[1] if acl.permission == "DENY"} == set()
    flow.fail_back()
    assert (source.takes_a_write_by("app", topic), target.takes_a_write_by("app", topic)) == (True, False)
    flow.assert_copied(topic)
    assert source.acls() == before[0]
    flow.fail_over("--no-fence")
    assert source.acls() == before[0]
    assert {acl for acl in target.acls() - before[1] if acl.permission == "DENY"} == set()


@pytest.mark.parametrize("stage", ["promoted", "reversed", "failed back"])
def test_on_a_site_that_cannot_be_fenced_stray_writes_are_a_risk_and_are_rescued(flow, policy, stage):
    topic, group = flow.copying(policy | with_metrics()), flow.group()
    flow.source.commit(group, topic, 10)
    report = flow.fail_over()
    assert [(row["fenced"], row["note"]) for row in report["fences"]] == [
        (False, "the site has no authorizer")
    ]
    assert [warning for warning in report["warnings"] if "cannot be fenced" in warning]
    flow.target.append(flow.local(topic), gained := numbered(2, first=10))
    if stage == "reversed":
        flow.reverse()
        flow.wait_until(
            lambda: (
                len(flow.source.partitions(flow.home(topic)))
                and flow.source.records(flow.home(topic))[-2:] == gained
            )
        )
    if stage == "failed back":
        flow.fail_back()
    (flow.target if stage == "failed back" else flow.source).append(topic, stray := numbered(1, first=666))
    kind = "foreign writes" if policy and stage == "failed back" else "stray writes"
    flow.wait_for_risk(kind)
    if stage == "promoted":
        flow.wait_until(lambda: flow.mirror.metric("twinlog_flow_risks", kind="stray_writes"), "the metric")

    flow.fail_back()
    flow.command("rescued", "--replay", "--yes")
    unread = flow.source.read(topic, offset=flow.source.committed(group, topic)).values()
    assert [record.value for record in unread].count(stray[0].value) == 1
    assert flow.risks("stray writes") == flow.risks("unread rescued records") == []


@pytest.mark.parametrize("is_made_before", [False, True])
def test_a_local_topic_that_an_undo_has_left_has_stray_writes_after_a_later_failback_too(
    flow, is_made_before
):
    topic = flow.copying()
    if is_made_before:
        flow.local(topic)
    flow.fail_over()
    flow.local(topic)
    flow.command("failover", *flow.options(), "--undo")
    flow.target.append(topic, numbered(2, first=10))
    assert [risk["name"] for risk in flow.risks("stray writes")] == [f"{topic}-0"]
    flow.command("rescued", "--dismiss", "--yes")

    flow.fail_over()
    flow.fail_back("--no-fence")
    assert flow.risks("stray writes") == []
    flow.target.append(topic, numbered(1, first=12))
    assert [risk["name"] for risk in flow.risks("stray writes")] == [f"{topic}-0"]


def test_reports_tell_what_became_of_each_stray_write_to_a_local_topic(engines, between):
    flow = between(*engines)
    topic, group = flow.copying(), flow.group()
    flow.source.commit(group, topic, 10)
    flow.fail_over()
    flow.local(topic)
    flow.command("failover", *flow.options(), "--undo")
    for offset, ending in enumerate(["--replay", "--dismiss", "--replay"]):
        flow.target.append(topic, numbered(1, first=10 + offset))
        flow.command("rescued", ending, "--yes")
    [row] = flow.command("rescued", "--list")["rescued"]
    assert row["of_which"] == "2 replayed, 1 dismissed"

    [warning] = flow.fail_over()["warnings"]
    assert "up to offset 2" in warning and warning.endswith(group)
    flow.target.commit(group, topic, 3)
    flow.target.append(topic, numbered(1, first=13))
    [link] = [link for link in flow.fail_back()["links"] if link["topic"] == topic]
    assert (link["from"], link["offsets"]) == (3, 1)
    assert flow.fail_over()["warnings"] == []


def test_a_failback_names_records_that_an_earlier_one_rescued_while_they_are_unread(engines, between):
    flow = between(*engines)
    topic = flow.copying()
    flow.fail_over("--no-fence")
    flow.source.append(topic, numbered(2, first=10))
    flow.fail_back()
    flow.fail_over()
    assert [(row["records"], row["state"]) for row in flow.fail_back()["rescued"]] == [(2, "unread")]
