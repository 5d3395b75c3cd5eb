"""The gateway beside the rest of a switch: other gateways, restarts, lost sites and refusals."""

import signal
from contextlib import closing

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicCollection

from harness.batches import Batch, numbered
from harness.brokers import Engine
from harness.gateway import (
    Clients,
    add_gateway,
    assert_exact,
    read_log,
    serving_gateways,
    start_with_gateway,
    wait_for_work,
)
from harness.logs import Transactions
from harness.mirror import EXACTLY_ONCE, IDENTITY, with_metrics
from harness.process import twinlog
from harness.waiting import PATIENCE_S, wait_for_value

ADD_PARTITIONS_TO_TXN = 24


@pytest.fixture
def flow(stack, tmp_path, between):
    return between(*(stack.enter_context(Engine(tmp_path / site)) for site in "ab"))


def wait_for_era(process, site, era):
    """A new era ends every connection, and admin clients and raw ones do not send a request again."""
    process.wait_for_log("gateway: serves", f"in era {era}")
    site.disconnect()


def with_gaps(flow, site, topic, first):
    """Records that have other offsets in a copy."""
    writer = Transactions(site, f"{flow.name}-writer")
    for number, end in enumerate((writer.commit, writer.abort, writer.commit)):
        writer.begin(topic, numbered(3, first=first + 3 * number))
        end()


@pytest.mark.parametrize("guarantee", [{}, EXACTLY_ONCE], ids=["plain", "exactly-once"])
def test_offsets_and_ids_outlast_switches_and_restarts(flow, guarantee):
    topic, group = flow.topic(), flow.group()
    gateway = start_with_gateway(flow, guarantee)
    with_gaps(flow, gateway, topic, 0)
    assert gateway.read(topic) == flow.source.read(topic)
    identity = gateway.admin.describe_cluster().result().cluster_id, topic_id(gateway, topic)
    for turn, switch in enumerate((flow.fail_over, flow.fail_back) * 2, 1):
        before, end = gateway.read(topic), gateway.end_offset(topic)
        middle = sorted(before)[-2]
        gateway.commit(group, topic, middle)
        switch()
        assert (gateway.read(topic), gateway.committed(group, topic)) == (before, middle)
        end += bool(guarantee) and switch == flow.fail_over  # The marker of the mirror's last transaction.
        assert gateway.end_offset(topic) == end
        assert list(gateway.read(topic, offset=middle)) == sorted(before)[-2:]
        with_gaps(flow, gateway, topic, 10 * turn)
        after = gateway.read(topic)
        assert (len(after), min(after.keys() - before.keys())) == (6 * (turn + 1), end)
        flow.mirror.stop()
        flow.mirror.start().wait_for_log("gateway: serves")
        assert gateway.read(topic) == after
    gateway.disconnect()
    assert (gateway.admin.describe_cluster().result().cluster_id, topic_id(gateway, topic)) == identity
    gateway.delete_records(topic, middle)
    assert min(gateway.read(topic)) == middle


def topic_id(site, topic):
    return str(site.admin.describe_topics(TopicCollection([topic]))[topic].result(PATIENCE_S).topic_id)


def test_two_gateways_switch_together_and_an_undone_switch_harms_no_client(flow, stack):
    topic = flow.topic(partitions=2)
    first = start_with_gateway(flow)
    _, second = add_gateway(flow, stack)
    clients = stack.enter_context(Clients(second, topic, 2))
    wait_for_work(lambda: clients.events, clients.names)
    open_one = Transactions(flow.source, f"{flow.name}-direct")
    open_one.begin(topic, numbered(1))
    assert "open transaction" in flow.refusal("failover", "--yes")
    open_one.abort()
    wait_for_work(lambda: clients.events, clients.names)
    flow.fail_over()
    wait_for_work(lambda: clients.events, clients.names)
    clients.stop_writing()
    assert_exact(lambda: clients.events, read_log(first, topic, 2), clients.names[2:])
    assert [row["site"] for row in serving_gateways(flow)] == [flow.b, flow.b]


def test_a_transaction_that_stays_open_is_aborted_and_a_zombie_stays_fenced(flow):
    topic = flow.topic()
    gateway = start_with_gateway(flow)
    zombie, owner = (gateway.producer({"transactional.id": f"{flow.name}-writer"}) for _ in range(2))

    def begin(producer, value):
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush(PATIENCE_S)

    zombie.init_transactions(PATIENCE_S)
    owner.init_transactions(PATIENCE_S)
    begin(owner, b"cut")
    flow.fail_over()
    with pytest.raises(KafkaException) as refusal:
        owner.commit_transaction(PATIENCE_S)
    assert refusal.value.args[0].txn_requires_abort()
    owner.abort_transaction(PATIENCE_S)
    with pytest.raises(KafkaException, match="(?i)fenced"):
        begin(zombie, b"zombie")
        zombie.abort_transaction(PATIENCE_S)
    begin(owner, b"again")
    owner.commit_transaction(PATIENCE_S)
    assert [record.value for record in gateway.records(topic)] == [b"again"]


def test_a_producer_that_does_not_abort_a_refused_transaction_is_woken_by_a_disconnection(flow):
    topic = flow.topic()
    gateway = start_with_gateway(flow)
    flow.fail_over()
    wait_for_era(flow.mirror, gateway, 1)
    with gateway.connect() as connection:
        request = ("writer", 0, 0, [(topic, [0])])  # A producer id from before the switch.
        _, results = connection.call(
            ADD_PARTITIONS_TO_TXN, 0, "str i64 i16 [str [i32]]", request, "i32 [str [i32 i16]]"
        )
        assert results == [(topic, [(0, KafkaError.UNKNOWN_PRODUCER_ID)])]
        assert connection.socket.recv(1) == b""


def test_a_gateway_starts_without_the_standby_and_gives_a_rebuilt_one_its_era(flow, stack, tmp_path):
    topic = flow.topic()
    gateway = start_with_gateway(flow)
    with_gaps(flow, gateway, topic, 0)
    flow.fail_over()
    with_gaps(flow, gateway, topic, 10)
    flow.fail_back()
    records = gateway.read(topic)
    assert records != flow.source.read(topic)
    flow.target.stop()
    assert gateway.read(topic) == records
    flow.mirror.kill()
    flow.mirror.start().wait_for_log("gateway: serves")
    assert gateway.read(topic) == records

    stack.enter_context(Engine(tmp_path / "rebuilt", port=flow.target.port))
    flow.wait_until(lambda: serving_gateways(flow), "the gateway")
    flow.wait_for_stored_progress(topic)
    flow.fail_over()
    assert gateway.read(topic) == records


def test_a_silent_gateway_is_waited_out_only_if_the_source_is_fenced(kafka_a, engine, between, stack):
    flow = between(kafka_a, engine)
    topic = flow.topic()
    start_with_gateway(flow).append(topic, numbered(3))
    silent, site = add_gateway(flow, stack)
    silent.send_signal(signal.SIGSTOP)
    stack.callback(silent.send_signal, signal.SIGCONT)
    assert "cannot be fenced" in flow.refusal("failover", "--yes")
    assert "did not respond" in " ".join(flow.fail_over("--no-fence")["warnings"])
    silent.send_signal(signal.SIGCONT)
    silent.wait_for_log(f"serves {flow.b}")
    site.append(topic, numbered(1, first=3))
    assert (kafka_a.end_offset(topic), engine.end_offset(topic)) == (3, 4)


def test_a_fence_is_a_retriable_error_while_the_gateway_may_have_missed_a_switch(flow):
    topic = flow.topic()
    gateway = start_with_gateway(flow)
    fence = ["--alter", "--topic", topic, "--add-config", "twinlog.fenced=true"]
    twinlog("configs", "--bootstrap-server", flow.source.bootstrap, *fence)

    def error():
        with gateway.connect() as connection:
            return connection.produce(topic, 0, Batch.of(numbered(1)))[0]

    wait_for_value(error, KafkaError.POLICY_VIOLATION)
    flow.target.kill()
    wait_for_value(error, KafkaError.NOT_ENOUGH_REPLICAS)


def test_what_clients_could_not_follow_is_refused(flow):
    topic = flow.topic()
    start_with_gateway(flow).append(topic, numbered(1))
    assert "switch the whole flow" in flow.refusal("failover", "--yes", "--topics", topic)
    with closing(flow.source.consumer(flow.group(), {"client.id": "direct"})) as consumer:
        consumer.subscribe([topic])
        assert consumer.poll(PATIENCE_S)
        assert "direct at" in " ".join(flow.fail_over("--dry-run")["warnings"])
        assert "direct at" in flow.refusal("failover", "--yes", "--timeout", "1s")
    flow.fail_over()
    assert "twinlog failback" in flow.refusal("failover", "--undo", "--yes")
    assert "has a gateway" in flow.refusal("retire", "--yes", "--topics", topic)


def test_an_uncopied_topic_is_a_risk_and_then_an_error(flow):
    flow.topic()
    gateway = start_with_gateway(flow, with_metrics())
    gateway.append(gateway.create_topic("local"), numbered(1))
    assert [risk["name"] for risk in flow.wait_for_risk("uncopied topic")] == ["local"]
    flow.fail_over()
    wait_for_era(flow.mirror, gateway, 1)
    error = gateway.producer().list_topics("local", PATIENCE_S).topics["local"].error
    assert (error.code(), "local" in flow.target.topics()) == (KafkaError.TOPIC_EXCEPTION, False)
    flow.fail_back()
    assert len(gateway.records("local")) == 1
    wait_for_value(lambda: flow.mirror.metric("twinlog_gateway_era"), [2])


def test_a_topic_that_is_made_anew_has_its_own_offsets(flow):
    topic = flow.topic()
    gateway = start_with_gateway(flow)
    with_gaps(flow, gateway, topic, 0)
    flow.fail_over()
    wait_for_era(flow.mirror, gateway, 1)
    gateway.delete_topic(topic)
    gateway.create_topic(topic)
    gateway.produce(topic, numbered(2))
    assert list(gateway.read(topic)) == [0, 1]


def test_a_partition_that_the_target_never_had_reuses_no_offset(flow, stack):
    known = flow.topic("known")
    start_with_gateway(flow).append(known, numbered(1))
    flow.wait_for_stored_progress(known)
    process, gateway = add_gateway(flow, stack)
    flow.mirror.stop()
    topic = gateway.create_topic(f"{flow.name}-late")
    gateway.produce(topic, numbered(3))
    on_source = gateway.read(topic)
    flow.source.kill()
    flow.fail_over("--force")
    wait_for_era(process, gateway, 1)
    assert topic not in gateway.topics()
    gateway.create_topic(topic)
    gateway.produce(topic, numbered(2, first=3))
    on_target = gateway.read(topic)
    assert (list(on_source), list(on_target)) == ([0, 1, 2], [2**32, 2**32 + 1])

    flow.source.start()
    flow.mirror.start()
    flow.reverse()
    assert flow.risks("gateway") == []
    flow.fail_back()
    assert gateway.read(topic) == on_source | on_target
    assert "rescued records" in flow.refusal("failover", "--yes")
    flow.command("rescued", "--dismiss", "--yes")
    gateway.produce(topic, numbered(1, first=5))
    gateway.commit(flow.group(), topic, 2**32 + 3)
    assert [row["exact"] for row in flow.fail_over()["groups"]] == [True]
    assert gateway.committed(flow.group(), topic) == 2**32 + 3


def test_a_gateway_that_is_added_after_a_failover_serves_the_live_site(flow):
    topic = flow.copying(IDENTITY)
    flow.fail_over()
    flow.mirror.stop()
    gateway = start_with_gateway(flow)
    gateway.append(topic, numbered(1, first=10))
    records = flow.target.read(topic)
    assert gateway.read(topic) == records
    flow.fail_back()
    assert gateway.read(topic) == records
