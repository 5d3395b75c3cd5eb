"""The target is lost while applications run on it."""

from harness.access import takes_a_write
from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY


def give_up_target(flow):
    return flow.command("failback", *flow.options(home=True), "--force")


def run_on_target(flow, topic):
    flow.fail_over()
    flow.reverse()
    flow.target.append(flow.local(topic), numbered(2, first=10))
    home = flow.home(topic)
    flow.wait_until(
        lambda: home in flow.source.topics() and flow.source.end_offset(home) in (2, 12), "copies"
    )


def last_keys(site, topic, count):
    return [record.key for record in site.records(topic)[-count:]]


def test_kafka_gets_its_source_back_and_what_only_the_target_took(flow, policy):
    topic = flow.copying(policy)
    run_on_target(flow, topic)
    flow.mirror.stop()
    flow.target.append(topic, numbered(3, first=12))
    assert give_up_target(flow)["forced"]
    flow.source.append(topic, numbered(1, first=20))

    flow.mirror.start()
    assert [(row["records"], row["state"]) for row in flow.fail_back()["rescued"]] == [(3, "unread")]
    flow.command("rescued", *flow.options(), "--replay")
    assert last_keys(flow.source, topic, 4) == [b"k20", b"k12", b"k13", b"k14"]
    assert flow.command("verify")["result"] == "identical"
    commands = [row["command"] for row in flow.command("history")["history"]]
    assert commands[-3:-1] == ["failback --force", "failback"]

    flow.fail_over()
    flow.fail_back()
    assert [record.key for record in flow.source.records(flow.home(topic))].count(b"k12") == (
        flow.home(topic) == topic
    )


def test_the_source_takes_writes_for_good_though_the_flow_was_never_reversed(engines, between):
    flow = between(*engines, IDENTITY)
    topic = flow.copying()
    flow.fail_over()
    flow.target.kill()
    assert "--force" in flow.refusal("failback", *flow.options(home=True))
    assert "no topic is reversed" in " ".join(give_up_target(flow)["warnings"])
    assert takes_a_write(flow.source, topic)

    flow.target.start()
    assert "forced failback" in flow.refusal("failover", *flow.options())
    assert "forced failback" in flow.risks("no second copy")[0]["detail"]
    flow.fail_back()
    assert (takes_a_write(flow.source, topic), takes_a_write(flow.target, topic)) == (True, False)
    flow.assert_copied(topic)


def test_a_rebuilt_target_is_filled_and_can_be_failed_over_to_again(
    engines, between, policy, stack, tmp_path
):
    flow = between(*engines, policy)
    topic = flow.copying()
    run_on_target(flow, topic)
    flow.target.kill()
    give_up_target(flow)
    flow.mirror.stop()

    flow.target = stack.enter_context(Engine(tmp_path / "rebuilt"))
    flow.start({"B.bootstrap.servers": flow.target.bootstrap})
    flow.assert_copied(topic)
    flow.fail_over()
    flow.target.append(flow.local(topic), numbered(1, first=12))
    flow.fail_back()
    assert last_keys(flow.source, flow.home(topic), 3) == [b"k10", b"k11", b"k12"]
    assert flow.command("verify")["result"] == "identical"
