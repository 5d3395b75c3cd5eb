"""The target's ACLs follow the source's, and never allow more."""

import pytest

from harness.access import Acl, EngineWithAcls
from harness.batches import numbered
from harness.mirror import IDENTITY
from harness.process import twinlog
from harness.waiting import wait_for_value


@pytest.fixture
def flow(stack, tmp_path, between):
    sites = [stack.enter_context(EngineWithAcls(tmp_path / site)) for site in "ab"]
    return between(*sites, {"sync.topic.acls.interval.seconds": 1, "sync.quotas.interval.seconds": 1})


def rights(site, name):
    return {(acl.user, acl.permission, acl.operation) for acl in site.acls(name)}


def test_patterns_and_denials_become_literal_and_what_is_revoked_goes(flow, policy):
    source, target, group = flow.source, flow.target, flow.group()
    source.add_acl("*", "TOPIC", "*", "READ")
    source.add_acl("banned", "TOPIC", flow.name, "READ", "DENY", "PREFIXED")
    source.add_acl("writer", "TOPIC", flow.name, "WRITE", pattern="PREFIXED")
    source.add_acl("writer", "GROUP", flow.name, "ALL", pattern="PREFIXED")
    topic = flow.copying(policy)
    source.commit(group, topic, 1)
    copy = flow.remote(topic)
    expected = {("*", "ALLOW", "READ"), ("banned", "DENY", "READ"), ("writer", "ALLOW", "DESCRIBE")}
    wait_for_value(lambda: rights(target, copy), expected)
    reading = {("writer", "ALLOW", operation) for operation in ("READ", "DESCRIBE", "DESCRIBE_CONFIGS")}
    wait_for_value(lambda: rights(target, group), reading)
    assert {acl.pattern for acl in target.acls()} == {"LITERAL"}
    assert flow.risks("missing right") == flow.risks("extra right") == []

    target.add_acl("local", "TOPIC", copy, "WRITE")
    source.revoke("writer")
    source.revoke("*")
    wait_for_value(lambda: rights(target, copy), {("banned", "DENY", "READ"), ("local", "ALLOW", "WRITE")})
    wait_for_value(lambda: rights(target, group), set())
    assert [risk["name"] for risk in flow.risks("extra right")] == ["User:local"]
    assert [warning for warning in flow.command("verify")["warnings"] if "User:local" in warning]


def test_a_forced_failover_grants_what_was_withheld_and_the_failback_withdraws_it(flow, policy):
    source, target = flow.source, flow.target
    ids = Acl("app", "TRANSACTIONAL_ID", "pay-", "WRITE", pattern="PREFIXED")
    source.add_acl(*ids)
    source.add_acl("other", "TRANSACTIONAL_ID", "other", "WRITE")
    source.add_acl("app", "TOPIC", flow.name, "WRITE", pattern="PREFIXED")
    own = target.create_topic(f"{flow.name}-own")
    topic = flow.copying(policy)
    standby = {Acl("app", "TOPIC", flow.remote(topic), "DESCRIBE")}
    wait_for_value(target.acls, standby)
    flow.mirror.stop()
    source.kill()

    granted = {ids, Acl("app", "TOPIC", topic, "WRITE"), Acl("app", "TOPIC", flow.remote(topic), "WRITE")}
    plan = flow.fail_over("--force", "--dry-run")
    assert {row["resource"] for row in plan["acls"] if row["change"] == "added"} == {
        acl.name for acl in granted
    }
    assert target.acls() == standby
    flow.fail_over("--force")
    assert target.acls() == granted
    assert target.acls(own) == set()

    target.append(flow.local(topic), numbered(1, first=10))
    source.start()
    flow.fail_back()
    assert target.acls() == standby
    flow.fail_over()
    assert target.acls() == granted


def test_a_grant_that_is_revoked_on_the_live_site_stays_revoked(flow, policy):
    flow.source.add_acl("app", "TOPIC", flow.name, "WRITE", pattern="PREFIXED")
    flow.source.add_acl("app", "TRANSACTIONAL_ID", "pay", "WRITE")
    topic = flow.copying(policy)
    flow.fail_over()
    assert ("app", "ALLOW", "WRITE") in rights(flow.target, topic)
    flow.target.revoke("app")
    wait_for_value(flow.target.acls, set())
    flow.fail_over()
    assert flow.target.acls() == set()


def test_a_failback_leaves_the_originals_acls_and_brings_those_of_a_gained_topic(flow):
    for site in (flow.source, flow.target):
        site.add_acl("app", "TOPIC", f"{flow.name}-topic", "WRITE", pattern="PREFIXED")
    flow.copying(IDENTITY)
    own = flow.source.acls()
    flow.fail_over()
    gained = flow.target.create_topic(f"{flow.name}-gained")
    flow.target.add_acl("app", "TOPIC", gained, "WRITE")
    flow.target.append(gained, numbered(1))
    flow.reverse()
    wait_for_value(flow.source.acls, own | {Acl("app", "TOPIC", gained, "DESCRIBE")})
    for _ in range(2):
        flow.fail_back()
        assert flow.source.acls() == own | {Acl("app", "TOPIC", gained, "WRITE")}
        flow.wait_for_stored_progress(gained)
        flow.fail_over()


def test_a_topic_that_the_target_had_before_keeps_its_acls_and_the_difference_is_a_risk(flow):
    flow.source.add_acl("app", "TOPIC", flow.name, "READ", pattern="PREFIXED")
    flow.target.append(flow.target.create_topic(f"{flow.name}-shared"), numbered(3, first=100))
    shared, plain = flow.copying(IDENTITY, suffix="shared"), flow.copying()
    wait_for_value(flow.target.acls, {Acl("app", "TOPIC", plain, "READ")})
    [risk] = flow.risks("missing right")
    assert (risk["name"], shared in risk["detail"], plain in risk["detail"]) == ("User:app", True, False)


def test_a_grant_that_is_revoked_does_not_come_back_by_the_opposite_flow(flow):
    flow.source.add_acl("app", "GROUP", flow.group(), "READ")
    flow.source.add_acl("marker", "TOPIC", flow.name, "READ", pattern="PREFIXED")
    topic = flow.copying({"B->A.enabled": True, "sync.group.offsets.enabled": True})
    flow.source.commit(flow.group(), topic, 1)
    flow.wait_for_position(flow.group(), topic, 1)
    flow.wait_until(lambda: flow.target.acls(flow.group()), "the grant")
    flow.source.revoke("app")
    wait_for_value(lambda: flow.target.acls(flow.group()), set())
    later = flow.copying(suffix="later")
    flow.wait_until(lambda: flow.target.acls(flow.remote(later)), "another sync")
    assert flow.source.acls(flow.group()) == flow.target.acls(flow.group()) == set()


def configs(site, *arguments):
    return twinlog("configs", "--bootstrap-server", site.bootstrap, "--entity-type", "users", *arguments)


def test_quotas_are_copied_except_defaults_the_mirrors_and_the_targets_own(flow):
    def set_rate(site, rate, *who):
        configs(site, *who, "--alter", "--add-config", f"producer_byte_rate={rate}")

    def rates():
        lines = [line.split() for line in configs(flow.target, "--describe").stdout.splitlines()]
        return {line[0]: float(line[-1]) for line in lines if "producer_byte_rate" in line}

    for user in ("app", "local", "ANONYMOUS"):
        set_rate(flow.source, 1_000_000, "--entity-name", user)
    set_rate(flow.source, 9_000_000, "--entity-default")
    set_rate(flow.target, 5000, "--entity-name", "local")
    flow.copying({"sync.quotas.enabled": True})
    wait_for_value(rates, {"app": 1_000_000, "local": 5000})
    flow.mirror.stop()
    set_rate(flow.source, 2_000_000, "--entity-name", "app")
    assert "app: their quotas are not synced" in twinlog("check", flow.file, "--connect", "--json").stdout
    flow.mirror.start()
    wait_for_value(rates, {"app": 2_000_000, "local": 5000})
    for user in ("app", "local"):
        configs(flow.source, "--entity-name", user, "--alter", "--delete-config", "producer_byte_rate")
    wait_for_value(rates, {"local": 5000})


def test_a_quota_of_a_user_and_a_client_id_is_copied(flow):
    pair = ["--entity-name", "shop", "--entity-type", "clients", "--entity-name", "till"]
    configs(flow.source, *pair, "--alter", "--add-config", "producer_byte_rate=777")
    flow.copying({"sync.quotas.enabled": True})
    flow.wait_until(lambda: "777" in configs(flow.target, *pair, "--describe").stdout, "the quota")
    assert "till" in configs(flow.target, "--entity-type", "clients", "--describe").stdout


def test_a_scram_user_that_the_target_lacks_is_a_risk(flow):
    user = ["--entity-name", "app", "--alter", "--add-config", "SCRAM-SHA-256=[password=made-up]"]
    configs(flow.source, *user)
    flow.copying()
    assert [risk["name"] for risk in flow.risks("missing user")] == ["app"]
    configs(flow.target, *user[:-1], "SCRAM-SHA-512=[password=made-up]")
    assert [risk["name"] for risk in flow.risks("missing user")] == ["app"]
    assert "lacks SCRAM" in twinlog("check", flow.file, "--connect", "--json").stdout
    assert "lacks SCRAM" in " ".join(flow.command("failover", "--dry-run")["warnings"])
    configs(flow.target, *user)
    assert flow.risks("missing user") == []


def test_a_group_that_has_never_committed_gets_its_acls(flow):
    flow.source.add_acl("app", "GROUP", flow.group(), "READ")
    flow.copying()
    wait_for_value(lambda: rights(flow.target, flow.group()), {("app", "ALLOW", "READ")})


@pytest.mark.parametrize(("open_site", "kind"), [("a", "missing right"), ("b", "extra right")])
def test_sites_that_treat_a_topic_without_acls_differently_are_a_risk(
    stack, tmp_path, between, open_site, kind
):
    def start(site):
        return stack.enter_context(
            EngineWithAcls(tmp_path / site, {"allow.everyone.if.no.acl.found": site == open_site})
        )

    flow = between(start("a"), start("b"))
    topic = flow.copying()
    [risk] = flow.risks(kind)
    assert (risk["name"], topic in risk["detail"]) == ("User:*", True)
