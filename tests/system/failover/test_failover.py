"""What `twinlog failover` waits for, refuses and undoes."""

import signal
from contextlib import ExitStack, closing

from harness.batches import numbered
from harness.logs import Transactions
from harness.mirror import IDENTITY
from harness.process import twinlog
from harness.traffic import Traffic
from harness.waiting import PATIENCE_S


def assert_still_mirrors(flow, topic):
    flow.source.append(topic, numbered(1, first=777))
    flow.assert_copied(topic)


def test_it_commits_exact_positions_with_group_sync_off_and_ends_all_syncing(flow, name):
    topic, other = flow.copying(), flow.topic("other")
    Transactions(flow.source, name).begin(topic, numbered(5, first=10)).commit()
    flow.source.append(topic, numbered(5, first=15))
    flow.source.commit(flow.group(), topic, 18)
    report = flow.fail_over("--topics", topic)
    assert [(row["from"], row["to"], row["exact"]) for row in report["groups"]] == [(18, 17, True)]
    assert flow.target.committed(flow.group(), flow.remote(topic)) == 17
    assert "already" in flow.fail_over("--topics", topic)["summary"]

    assert flow.mirror.stop() == 0
    flow.source.append(topic, numbered(5, first=20))
    flow.source.commit(flow.group(), topic, 2)
    for each in (topic, other):
        flow.source.alter_config(each, {"retention.ms": 12345678})
    flow.start({"sync.group.offsets.enabled": True, "sync.shrink.delay.seconds": 0})
    assert_still_mirrors(flow, other)
    flow.wait_for_group_sync(other)
    flow.wait_until(lambda: flow.target.config(flow.remote(other))["retention.ms"] == "12345678")
    assert flow.target.config(flow.remote(topic))["retention.ms"] != "12345678"
    assert flow.target.end_offset(flow.remote(topic)) == 20
    assert flow.target.committed(flow.group(), flow.remote(topic)) == 17
    assert [
        risk["name"]
        for risk in flow.command("status", "--topics", topic)["risks"]
        if risk["kind"] == "stray writes"
    ] == [f"{topic}-0"]


def test_a_dry_run_and_a_missing_yes_change_nothing(flow):
    topic = flow.copying()
    flow.source.commit(flow.group(), topic, 4)
    report = flow.command("failover", "--dry-run")
    assert (report["applied"], report["groups"][0]["to"]) == (False, 4)
    assert "--yes" in flow.refusal("failover")
    assert flow.target.committed(flow.group(), flow.remote(topic)) is None
    assert_still_mirrors(flow, topic)


def test_it_refuses_live_consumers_open_transactions_writers_and_paused_links(flow, name):
    topic = flow.copying()
    quickly = ["--yes", "--quiet-for", "1s", "--timeout", "3s"]
    with closing(flow.source.consumer(flow.group())) as consumer:
        consumer.subscribe([topic])
        assert consumer.poll(PATIENCE_S)
        assert f"live consumers in {flow.group()}" in flow.refusal("failover", *quickly)
    transaction = Transactions(flow.source, name).begin(topic, numbered(1, first=10))
    assert "open transaction" in flow.refusal("failover", *quickly)
    transaction.commit()
    with Traffic(flow.source, topic):
        assert "time ran out" in flow.refusal("failover", *quickly)
    flow.command("pause", "--yes")
    assert "is paused" in flow.refusal("failover", *quickly)
    flow.command("resume", "--yes")
    assert_still_mirrors(flow, topic)


def test_it_warns_of_a_group_with_members_on_the_target(flow):
    topic = flow.copying()
    flow.source.commit(flow.group(), topic, 4)
    with closing(flow.target.consumer(flow.group())) as consumer:
        consumer.subscribe([flow.remote(topic)])
        assert consumer.poll(PATIENCE_S)
        report = flow.fail_over()
    assert [w for w in report["warnings"] if flow.group() in w and "live members" in w]
    assert [(row["moved"], row["exact"]) for row in report["groups"]] == [(False, False)]
    assert f"not moved: {flow.group()}" in report["summary"]


def test_it_can_be_undone_until_the_target_takes_writes(flow, policy):
    topic = flow.copying(policy)
    flow.fail_over()
    flow.source.append(topic, numbered(3, first=10))
    flow.command("failover", "--undo", "--yes")
    flow.assert_copied(topic)

    flow.fail_over()
    flow.target.append(topic if policy else flow.target.create_topic(topic), numbered(1))
    assert "has taken writes" in flow.refusal("failover", "--undo", "--yes")


def test_force_needs_neither_the_source_nor_its_secrets_and_stops_a_frozen_worker(engines, between):
    flow = between(*engines, IDENTITY)
    topic = flow.copying()
    with ExitStack() as thaw:
        for process in (flow.mirror, flow.source):
            process.send_signal(signal.SIGSTOP)
            thaw.callback(process.send_signal, signal.SIGCONT)
        flow.write(
            {
                "config.providers": "file",
                "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
                "A.ssl.key.password": "${file:/no/such/file:password}",
            }
        )
        assert flow.fail_over("--force", "--no-fence")["applied"]
    flow.source.append(topic, numbered(5, first=10))
    flow.mirror.wait_for_log("warning", "has taken writes")
    assert flow.target.end_offset(topic) == 10


def test_a_source_that_is_gone_suggests_force_and_an_embedded_site_its_command(engines, between, tmp_path):
    flow = between(*engines)
    flow.copying()
    assert flow.mirror.stop() == 0
    assert flow.source.stop() == 0
    assert "--force" in flow.refusal("failover", "--yes")
    assert flow.target.stop() == 0
    flow.write({"B.engine.enabled": True, "B.engine.log.dirs": flow.target.data})
    assert f"twinlog broker {flow.file} --site {flow.b}" in twinlog("status", flow.file, status=1).stderr

    flow.target.command[1:] = ["broker", str(flow.file), "--site", flow.b]
    flow.target.start()
    assert flow.fail_over("--force")["links"][0]["last_copied"] == 9
