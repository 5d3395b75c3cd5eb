"""What a failover says of Kafka Streams applications and transactions."""

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY


@pytest.fixture
def flow(stack, tmp_path, between):
    return between(*[stack.enter_context(Engine(tmp_path / site)) for site in "ab"])


def start_application(flow, settings):
    """Returns its group, which has read one topic and keeps a store."""
    group = flow.group("counter")
    flow.source.append(flow.source.create_topic(f"{group}-counts-changelog"), numbered(3))
    flow.source.commit(group, flow.copying(settings, suffix="input"), 5)
    flow.wait_for_checkpoint(group)
    return group


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({}, "IdentityReplicationPolicy"), (IDENTITY | {"topics.exclude": ".*-changelog"}, "-counter-.* to")],
    ids=["renamed", "not copied"],
)
def test_an_application_that_would_lose_its_state_is_a_risk_and_is_not_moved(flow, settings, cure):
    group = start_application(flow, settings)
    [risk] = flow.risks("streams topics")
    assert (risk["name"], cure in risk["cure"]) == (group, True)
    assert cure in flow.refusal("failover", "--yes", "--quiet-for", "0.5")
    assert group in flow.fail_over("--groups", "none")["summary"]
    assert cure in flow.refusal("failover", "--yes", "--groups", group)


def test_a_failover_of_some_topics_does_not_part_an_application_from_its_store(flow):
    group = start_application(flow, IDENTITY)
    assert f"add {group}-.* to --topics" in flow.refusal("failover", "--yes", "--topics", ".*-input")


def test_a_forced_failover_names_the_transactions_and_stores_that_it_may_have_cut(flow):
    group = start_application(flow, IDENTITY)
    paid = flow.copying(suffix="paid")
    producer = flow.source.producer({"transactional.id": "payer"})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(paid, b"paid", partition=0)
    producer.commit_transaction()
    flow.wait_until(lambda: flow.link(paid)["next_offset"] == 12, "the transaction's copy")
    assert flow.command("status")["risks"] == []
    flow.source.kill()

    warnings = flow.fail_over("--force")["warnings"]
    assert {paid, group} <= {warning.split(":")[0] for warning in warnings}
    assert [risk["name"] for risk in flow.risks("cut transactions")] == [paid]
    assert [risk["name"] for risk in flow.risks("streams state")] == [group]
