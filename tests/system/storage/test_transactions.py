"""Transactions of both protocol versions, on the engine and on Apache Kafka."""

import pytest
from confluent_kafka import KafkaError, KafkaException

from harness.batches import TRANSACTIONAL, Batch, Record
from harness.process import kafka_tool
from harness.waiting import PATIENCE_S, wait_for_value, wait_until
from harness.wire import INIT_PRODUCER_ID, PRODUCE

FIND_COORDINATOR, ADD_PARTITIONS, END_TXN, DESCRIBE_TRANSACTIONS = 10, 24, 26, 65
COMMIT, ABORT = True, False
BUSY = {14, 15, 16, 19, 51}  # The coordinator is loading, or still writing markers.


class Client:
    """Sends single requests for one transactional id, which is also its topic's name."""

    def __init__(self, site, name):
        self.site, self.name = site, name

    def _ask(self, api, version, layout, request, response_layout, pick):
        def attempt():
            with self.site.connect() as wire:
                wire.call(FIND_COORDINATOR, 1, "str i8", (self.name, 1), "i32 i16 str i32 str i32")
                answer = pick(wire.call(api, version, layout, request, response_layout, flexible=True))
            return None if answer[0] in BUSY else answer

        return wait_until(attempt, "the coordinator")

    def init(self, held=(-1, -1), timeout_ms=60_000):
        """(error, (id, epoch))"""
        request = (self.name, timeout_ms, *held)
        return self._ask(
            INIT_PRODUCER_ID, 4, "str i32 i64 i16", request, "i32 i16 i64 i16", lambda r: (r[1], r[2:])
        )

    def add(self, producer, partitions=(0,)):
        request = (self.name, *producer, [(self.name, list(partitions))])
        layouts = "str i64 i16 [str [i32]]", "i32 [str [i32 i16]]"
        return self._ask(
            ADD_PARTITIONS, 3, layouts[0], request, layouts[1], lambda r: [e for _, e in sorted(r[1][0][1])]
        )

    def produce(self, version, producer, sequence, value):
        id, epoch = producer
        batch = Batch.of(
            [Record(None, value)],
            flags=TRANSACTIONAL,
            producer_id=id,
            producer_epoch=epoch,
            base_sequence=sequence,
        )
        request = (self.name, -1, 5000, [(self.name, [(0, bytes(batch))])])
        layouts = "str i16 i32 [str [i32 bytes]]", "[str [i32 i16 i64 i64 i64 [i32 str] str]] i32"
        return self._ask(PRODUCE, version, layouts[0], request, layouts[1], lambda r: r[0][0][1][0][1:])[0]

    def end(self, producer, commit):
        return self._ask(
            END_TXN, 3, "str i64 i16 bool", (self.name, *producer, commit), "i32 i16", lambda r: r[1:]
        )[0]

    def end_and_bump(self, producer, commit):
        request = (self.name, *producer, commit)
        return self._ask(END_TXN, 5, "str i64 i16 bool", request, "i32 i16 i64 i16", lambda r: (r[1], r[2:]))

    def state(self):
        layout = "i32 [i16 str str i32 i64 i64 i16 [str [i32]]]"
        return self._ask(DESCRIBE_TRANSACTIONS, 0, "[str]", ([self.name],), layout, lambda r: r[1][0])[2]

    def values(self):
        return [record.value for record in self.site.records(self.name)]


@pytest.fixture
def client(site, name):
    return Client(site, site.create_topic(name))


def test_one_epoch_for_many_transactions(client):
    assert client.init(timeout_ms=10**8)[0] == 50
    _, producer = client.init()
    assert [client.produce(version, producer, 0, b"early") for version in (9, 11)] == [48, 120]
    assert client.end(producer, COMMIT) == 48
    assert client.add(producer, (0, 5)) == [55, 3]
    assert client.add((producer[0] + 10**6, 0)) == [49]

    for sequence, (value, outcome) in enumerate([(b"aborted", ABORT), (b"committed", COMMIT)]):
        assert (client.add(producer), client.produce(9, producer, sequence, value)) == ([0], 0)
        assert (client.state(), client.values()) == ("Ongoing", [])
        assert [client.end(producer, each) for each in (outcome, outcome, not outcome)] == [0, 0, 48]
    assert client.produce(9, producer, 2, b"late") == 48
    assert (client.state(), client.values()) == ("CompleteCommit", [b"committed"])


def test_nothing_late_reaches_the_next_transaction(client):
    _, first = client.init()
    second, third = (first[0], 1), (first[0], 2)
    assert client.produce(12, first, 5, b"not the first sequence") == 45
    assert client.produce(12, first, 0, b"aborted") == 0
    assert [client.end_and_bump(first, ABORT) for _ in range(2)] == [(0, second)] * 2
    assert client.end_and_bump(first, COMMIT)[0] == 48
    assert client.produce(12, first, 1, b"late") == 47

    assert client.produce(12, second, 0, b"committed") == 0
    assert client.produce(12, first, 1, b"late") == 47
    assert client.end_and_bump(first, ABORT)[0] == 90
    assert client.end_and_bump(second, COMMIT) == (0, third)
    assert client.end_and_bump(third, ABORT) == (0, (first[0], 3))
    wait_for_value(client.values, [b"committed"])


def test_a_new_owner_fences_the_old(client):
    _, old = client.init()
    assert client.produce(12, old, 0, b"aborted") == 0
    error, new = client.init()
    assert (error, new) == (0, (old[0], 2))
    assert (client.produce(9, old, 1, b"zombie"), client.add(old), client.end(old, COMMIT)) == (47, [90], 90)
    assert client.init(old)[0] == 90
    assert [client.init(new) for _ in range(2)] == [(0, (old[0], 3))] * 2
    assert client.values() == []


def test_a_timeout_aborts_and_frees_readers(engine):
    client = Client(engine, engine.create_topic("t"))
    _, producer = client.init(timeout_ms=200)
    client.produce(12, producer, 0, b"abandoned")
    engine.append("t", [Record(None, b"plain")])
    wait_for_value(client.values, [b"plain"])
    assert client.end(producer, COMMIT) == 90


def test_outcomes_and_open_transactions_survive_kills(engine):
    client = Client(engine, engine.create_topic("t"))
    _, producer = client.init()
    for value, outcome in [(b"one", COMMIT), (b"two", ABORT), (b"three", COMMIT)]:
        assert client.produce(12, producer, 0, value) == 0
        engine.kill()
        engine.start()
        assert client.state() == "Ongoing"
        answer = client.end_and_bump(producer, outcome)
        engine.kill()
        engine.start()
        assert client.end_and_bump(producer, outcome) == answer
        producer = answer[1]
    assert client.values() == [b"one", b"three"]


def test_a_commit_that_a_crash_left_without_markers_is_finished(engine):
    client = Client(engine, engine.create_topic("t"))
    _, producer = client.init()
    client.produce(12, producer, 0, b"committed")
    client.end_and_bump(producer, COMMIT)
    last_batches = {topic: engine.batches(topic)[-1] for topic in ("t", "__transaction_state")}
    engine.kill()
    for topic, batch in last_batches.items():  # The marker, and the record of completion.
        file = engine.data / f"{topic}-0" / f"{0:020}.log"
        file.write_bytes(file.read_bytes()[: -len(bytes(batch))])
    engine.start()
    wait_for_value(client.values, [b"committed"])


def test_a_transaction_whose_state_was_lost_is_aborted(engine):
    client = Client(engine, engine.create_topic("t"))
    client.produce(12, client.init()[1], 0, b"orphan")
    engine.append("t", [Record(None, b"plain")])
    engine.kill()
    (engine.data / "__transaction_state-0" / f"{0:020}.log").write_bytes(b"")
    engine.start()
    assert client.values() == [b"plain"]
    assert engine.log_lines("its state was lost")


def test_librdkafka_commits_aborts_and_is_fenced(engine):
    engine.create_topic("t", 2)
    producer = engine.producer({"transactional.id": "id"})
    producer.init_transactions(PATIENCE_S)
    for value, end in [(b"no", producer.abort_transaction), (b"yes", producer.commit_transaction)]:
        producer.begin_transaction()
        for partition in range(2):
            producer.produce("t", value, partition=partition)
        producer.flush(PATIENCE_S)
        end(PATIENCE_S)
    assert [[record.value for record in engine.records("t", index)] for index in range(2)] == [[b"yes"]] * 2

    producer.begin_transaction()
    engine.producer({"transactional.id": "id"}).init_transactions(PATIENCE_S)
    producer.produce("t", b"zombie")
    with pytest.raises(KafkaException) as failure:
        producer.commit_transaction(PATIENCE_S)
    assert failure.value.args[0].code() == KafkaError._FENCED


def test_kafkas_tools_decode_the_state_and_abort_by_hand(engine):
    client = Client(engine, engine.create_topic("t"))
    client.produce(12, client.init()[1], 0, b"hanging")
    engine.append("t", [Record(None, b"plain")])
    where = ["--topic", "t", "--partition", 0, "--start-offset", 0]
    kafka_tool("transactions", "--bootstrap-server", engine.bootstrap, "abort", *where)
    assert client.values() == [b"plain"]
    file = engine.data / "__transaction_state-0" / f"{0:020}.log"
    output = kafka_tool("dump-log", "--transaction-log-decoder", "--files", file)
    assert '"topic":"t","partitionIds":[0]' in output
