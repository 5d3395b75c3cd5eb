"""What the mirror says of lost records, lag, open transactions and distant sites, and its throttle."""

import time

from harness.batches import Batch, numbered
from harness.brokers import Engine
from harness.logs import Transactions
from harness.mirror import with_metrics
from harness.process import twinlog
from harness.proxy import Proxy
from harness.waiting import wait_for_value


def test_a_lost_range_is_in_the_log_the_metrics_and_the_stored_state(flow, guarantee):
    topic, records = flow.topic(), numbered(300)
    flow.source.append(topic, records[:100])
    mirror = flow.start(guarantee | with_metrics())
    flow.assert_copied(topic)
    assert mirror.stop() == 0
    flow.source.append(topic, records[100:])
    flow.source.delete_records(topic, before=250)

    mirror.start().wait_for_log("warning", f"{topic}-0", "100-249")
    flow.assert_copied(topic, records[:100] + records[250:])
    for restarts in (False, True):  # The second start knows of the range only from the stored state.
        if restarts:
            assert mirror.stop() == 0
            mirror.start()
        wait_for_value(lambda: mirror.metric("twinlog_link_lost_range", first=100, last=249), [150])
        assert mirror.metric("twinlog_link_lost_records_total", topic=topic) == [150]


def test_skipped_records_are_counted(flow, guarantee):
    topic = flow.topic()
    flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    small, large = numbered(2), numbered(2, first=2, size=20_000)
    flow.source.append(topic, [large[0], small[0], large[1], small[1]])
    flow.start(guarantee | with_metrics() | {"errors.tolerance": "all", "sync.topic.configs.enabled": False})
    flow.assert_copied(topic, small)
    wait_for_value(lambda: flow.mirror.metric("twinlog_link_skipped_records_total", topic=topic), [2])


def test_lag_counts_past_an_open_transaction_which_is_named(flow, name, lane):
    topic = flow.topic()
    flow.source.append(topic, numbered(5))
    transaction = Transactions(flow.source, name).begin(topic, numbered(10, first=5))
    flow.source.append(topic, numbered(20, first=15))
    producer = flow.source.batches(topic)[1].producer_id
    mirror = flow.start(with_metrics() | {"A->B.lane": lane})

    mirror.wait_for_log("warning", f"{topic}-0", "held back at offset 5", f"producer {producer}", " s old")
    wait_for_value(lambda: mirror.metric("twinlog_link_lag_records", topic=topic), [30])
    mirror.wait_until(lambda: mirror.metric("twinlog_link_open_transaction_age_seconds", producer=producer))
    transaction.commit()
    wait_for_value(lambda: mirror.metric("twinlog_link_lag_records", topic=topic), [0])
    mirror.wait_for_log("not held back")


def test_another_source_cluster_stalls_the_flow_until_it_is_accepted(kafka_b, flow_between, stack, tmp_path):
    old = stack.enter_context(Engine(tmp_path / "old"))
    flow = flow_between(old, kafka_b)
    topic, first, second = flow.topic(), numbered(5), numbered(20, first=100)
    old.append(topic, first)
    mirror = flow.start()
    flow.assert_copied(topic)
    assert old.stop() == 0

    flow.source = stack.enter_context(Engine(tmp_path / "new", port=old.port))
    flow.source.append(flow.topic(), second)
    stranger = flow.topic("stranger")
    flow.source.append(stranger, numbered(5))
    mirror.wait_for_log("warning", "flow is stalled", "twinlog reset")
    assert flow.target.records(flow.remote(topic)) == first
    assert flow.remote(stranger) not in flow.target.topics()

    twinlog("reset", flow.file, "--to-earliest", "--yes")
    flow.assert_copied(topic, first + second)
    flow.assert_copied(stranger)


def test_a_throttle_caps_the_flow_and_a_backlog_starves_no_other_topic(flow, lane):
    rate, backlog, quiet = 200_000, flow.topic("backlog", partitions=4), flow.topic("quiet")
    batch = Batch.of(numbered(10, size=2000))
    for partition in range(4):
        for _ in range(100):
            flow.source.append(backlog, batch, partition)

    def copied_bytes():
        return 2000 * sum(flow.target.end_offset(flow.remote(backlog), partition) for partition in range(4))

    began = time.monotonic()
    flow.start({"A->B.throttle.bytes.per.second": rate, "A->B.lane": lane})
    flow.wait_until(lambda: copied_bytes() > rate, "the backlog to move")
    flow.source.append(quiet, numbered(5))
    flow.assert_copied(quiet)
    assert copied_bytes() < 4_000_000, "half of the backlog went first"
    assert copied_bytes() <= rate * (time.monotonic() - began + 1)


def test_a_distant_sites_socket_buffer_is_named(flow, stack):
    proxy = stack.enter_context(Proxy(flow.target))
    proxy.delay_s = 0.03
    flow.topic()
    mirror = flow.start({"B.bootstrap.servers": proxy.bootstrap})
    mirror.wait_for_log("warning", flow.b, "socket.receive.buffer.bytes=102400")
    report = twinlog("check", flow.file, "--connect")
    assert "socket.receive.buffer.bytes=102400" in report.stdout + report.stderr
