"""The memory budget: it is kept, it comes back, and no broker holds it against the others."""

import re
import signal
from pathlib import Path

import pytest

from harness.batches import Batch, Record, now_ms, numbered
from harness.brokers import Engine
from harness.clusters import BOTH, EngineCluster
from harness.process import free_port
from harness.proxy import Proxy

LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
# Longer than a test waits, so that no timeout frees the memory.
NO_TIMEOUTS = {"A.request.timeout.ms": 600_000, "B.request.timeout.ms": 600_000}


def append_megabytes(site, topic, count, partition=0):
    batch = bytes(Batch.of(numbered(10, size=100_000)))
    for _ in range(count):
        site.append(topic, batch, partition)


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) >> 10


def test_logging_in_again_leaks_nothing(stack, flow_between, tmp_path):
    sites, keys = [], {"throttle.bytes.per.second": 12_000_000}
    for alias in "AB":
        site, secured = Engine(tmp_path / alias), f"127.0.0.1:{free_port()}"
        site.settings["listeners"] += f",SASL_PLAINTEXT://{secured}"
        site.settings |= {
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.jaas.config": f'{LOGIN} user_mirror="word";',
            "connections.max.reauth.ms": 2000,
        }
        sites.append(stack.enter_context(site))
        keys |= {
            f"{alias}.bootstrap.servers": secured,
            f"{alias}.security.protocol": "SASL_PLAINTEXT",
            f"{alias}.sasl.mechanism": "PLAIN",
            f"{alias}.sasl.jaas.config": f'{LOGIN} username="mirror" password="word";',
        }
    flow = flow_between(*sites, keys)
    topic = flow.topic()
    append_megabytes(flow.source, topic, 150)
    flow.start()
    flow.wait_for_end(topic, 1500)


def test_frozen_target_brokers_leave_the_others_their_memory(engine, stack, flow_between, tmp_path):
    target = stack.enter_context(EngineCluster(tmp_path, [BOTH], {"broker.session.timeout.ms": 600_000}))
    flow = flow_between(engine, target.nodes[1], NO_TIMEOUTS)
    flow.source.append(flow.topic("first"), numbered(1))
    flow.start()
    flow.assert_copied(f"{flow.name}-first")  # The mirror's own topics are now on the first broker.
    others = [target.add("broker") for _ in range(3)]
    target.start(2, 3, 4)
    leaders = [1] + [2, 3, 4] * 4
    topic = f"{flow.name}-topic"
    target.create_topic(flow.remote(topic), len(leaders), assignment=[[leader] for leader in leaders])
    flow.topic(partitions=len(leaders))
    for partition in range(len(leaders)):
        flow.source.append(topic, numbered(1), partition)
    for partition in range(len(leaders)):
        flow.wait_for_end(topic, 1, partition)

    for node in others:
        node.send_signal(signal.SIGSTOP)
        stack.callback(node.send_signal, signal.SIGCONT)
    for partition in range(1, len(leaders)):
        append_megabytes(flow.source, topic, 12, partition)
    append_megabytes(flow.source, topic, 60)
    flow.wait_for_end(topic, 601)
    assert peak_megabytes(flow.mirror) < 140

    for node in others:
        node.send_signal(signal.SIGCONT)
    for partition in range(1, len(leaders)):
        flow.wait_for_end(topic, 121, partition)
        assert target.end_offset(flow.remote(topic), partition) == 121


def test_a_source_broker_that_stops_inside_a_response_holds_up_no_other(
    engine, stack, flow_between, tmp_path
):
    large = {"message.max.bytes": 50_000_000}
    source = EngineCluster(tmp_path, [BOTH, "broker"], large)
    proxy = stack.enter_context(Proxy(source.nodes[2]))
    source.nodes[2].settings["advertised.listeners"] = f"PLAINTEXT://{proxy.bootstrap}"
    stack.enter_context(source)
    flow = flow_between(source, engine, NO_TIMEOUTS)
    topic = flow.topic(partitions=2, assignment=[[1], [2]])
    source.append(topic, numbered(1, size=40_000_000), 1)  # More than the whole budget.
    proxy.stall_after_bytes = 100_000
    flow.start()
    flow.wait_until(lambda: proxy.has_stalled, "the response to begin")
    append_megabytes(source, topic, 5)
    flow.wait_for_end(topic, 50)


@pytest.mark.parametrize(
    ("batches", "settings"),
    [
        (30, {"B.producer.compression.type": "none"}),
        (1, {"B.producer.compression.type": "none"}),
        (1, {"A->B.lane": "record", "B.producer.compression.type": "zstd"}),
    ],
    ids=["many batches", "one batch", "one batch, same codec"],
)
def test_unpacked_records_stay_within_the_budget(batches, settings, engine, stack, flow_between, tmp_path):
    """Each batch is a few kilobytes of zstd, and together they hold 300 MB."""
    source = stack.enter_context(Engine(tmp_path / "source", {"message.max.bytes": 400_000_000}))
    flow, count = flow_between(source, engine, settings), 600
    topic, record = flow.topic(), Record(b"key", bytes(500_000), (), now_ms())
    batch = bytes(Batch.of([record] * (count // batches), "zstd"))
    for _ in range(batches):
        source.append(topic, batch)
    flow.start()
    flow.wait_for_end(topic, count)
    assert peak_megabytes(flow.mirror) < 140
    assert list(engine.read(flow.remote(topic), offset=count - 2).values()) == [record] * 2
