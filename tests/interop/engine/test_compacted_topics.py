"""kafka-go and KafkaJS, which never get past a response that ends in a batch without records."""

from pathlib import Path

import pytest

from harness.batches import Batch, Record
from harness.brokers import Engine
from harness.process import run, set_up
from harness.waiting import wait_for_value


@pytest.fixture(scope="module")
def clients():
    built = Path(set_up("need_other_clients"))
    return {"kafka-go": [built / "kafka-go"], "KafkaJS": ["node", built / "main.js"]}


@pytest.mark.parametrize("idempotent", [False, True])
@pytest.mark.parametrize("client", ["kafka-go", "KafkaJS"])
def test_a_compacted_topic_is_read_to_its_end(tmp_path, clients, client, idempotent):
    """With `idempotent`, each batch is a live producer's last, so the cleaner keeps its header."""
    settings = {"log.cleaner.backoff.ms": 50, "group.initial.rebalance.delay.ms": 0}
    with Engine(tmp_path, settings) as engine:
        engine.create_topic("t", config={"segment.bytes": 1 << 20})
        for number in range(45):
            record = Record(b"%d" % number if number % 20 == 0 else b"same", bytes(100_000))
            producer = {"producer_id": number, "producer_epoch": 0, "base_sequence": 0} if idempotent else {}
            engine.append("t", Batch.of([record], **producer))
        engine.alter_config("t", {"cleanup.policy": "compact", "max.compaction.lag.ms": 1})
        offsets = [0, 20, 40, 44]
        wait_for_value(lambda: sorted(engine.read("t")), offsets)
        printed = run(*clients[client], engine.bootstrap, "t", len(offsets)).stdout
        assert [int(line) for line in printed.split()] == offsets
