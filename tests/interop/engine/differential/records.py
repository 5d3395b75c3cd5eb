"""Writing and reading records, with and without idempotence and transactions."""

from dataclasses import dataclass, field, replace

from harness.batches import CODECS, CONTROL, TRANSACTIONAL, Batch, Record, now_ms, parse_batches
from harness.waiting import wait_until
from interop.engine.differential.session import (
    DELETE,
    DESCRIBE,
    READ,
    TOPIC,
    TRANSACTIONAL_ID,
    WRITE,
    errors_in,
    values_of,
)

_NO_SUCH_TRANSACTION = 105
_START_MS = now_ms() - 60_000
_TOPICS = {
    "plain": {"max.message.bytes": "2000"},
    "compacted": {"cleanup.policy": "compact", "message.timestamp.after.max.ms": "600000"},
    "recoded": {"compression.type": "gzip"},
}


def _without_later_aborts(fetched):
    """Kafka may list aborted transactions that begin after the records that it sends."""
    end = max((batch.end_offset for batch in parse_batches(fetched["records"] or b"")), default=0)
    aborted = fetched["aborted_transactions"]
    return fetched | {
        "aborted_transactions": aborted and [each for each in aborted if each["first_offset"] < end]
    }


@dataclass
class Producer:
    id: int = -1
    epoch: int = -1
    sequences: dict = field(default_factory=dict)


class _Log:
    def __init__(self, session, topics):
        self.s = session
        self.ids = {}
        for suffix, settings in topics.items():
            name = f"{session.prefix}-{suffix}"
            self.ids[name] = session.create_topic(name, 2, settings)
        self.missing = f"{session.prefix}-missing"
        session.perhaps_deny(TOPIC, self.missing, READ, WRITE, DESCRIBE, DELETE)
        session.perhaps_deny(TRANSACTIONAL_ID, f"{session.prefix}-unknown", WRITE, DESCRIBE)
        session.find_coordinators()

    def place(self):
        return self.s.usually(
            (self.s.pick(*self.ids), 0), (self.missing, 0), *((t, 1) for t in self.ids), (min(self.ids), 2)
        )

    def records(self):
        def record():
            number = self.s.random.randrange(100)
            value = self.s.usually(b"v%d" % number, None, b"")
            return Record(b"k%d" % number, value, self.s.usually((), (("h", None),)), _START_MS + number)

        return [record() for _ in range(self.s.pick(1, 2, 5))]

    def produce(self, place, data, version=None, **fields):
        topic = {"name": place[0], "partition_data": [{"index": place[1], "records": data}]}
        return self.s.ask(
            "Produce", version, **{"acks": -1, "timeout_ms": 60_000, "topic_data": [topic]} | fields
        )

    def produce_in_sequence(self, producer, place, flags=0, version=None, **fields):
        records, expected = self.records(), producer.sequences.get(place, 0)
        # In a transaction, Kafka holds the sequence of a refused batch against later ones.
        wrong = (expected + bool(expected),) if flags & TRANSACTIONAL else (0, expected + 1)
        sequence = self.s.usually(expected, *wrong)
        epoch = self.s.usually(producer.epoch, max(producer.epoch - 1, 0))
        batch = Batch.of(
            records, flags=flags, producer_id=producer.id, producer_epoch=epoch, base_sequence=sequence
        )
        for _ in range(self.s.usually(1, 2)):
            if not errors_in(self.produce(place, bytes(batch), version, **fields)) and sequence >= expected:
                producer.sequences[place] = sequence + len(records)
            self.s.remark(f"epoch {epoch} of {producer.epoch}, sequence {sequence} of {expected}")

    def fetch(self):
        topic, index = self.place()
        partition = {
            "partition": index,
            "fetch_offset": self.s.usually(self.s.pick(0, 0, 1, 4), -1, 1000),
            "current_leader_epoch": self.s.usually(-1, 0, 1),
            "partition_max_bytes": self.s.usually(1 << 20, 0, 1),
        }
        wanted = {
            "topic": topic,
            "topic_id": self.ids.get(topic, b"no such topic id"),
            "partitions": [partition],
        }
        session_id, epoch = self.s.usually((0, -1), (12345, 1))
        self.s.ask(
            "Fetch",
            blur={"partitions": lambda partitions: list(map(_without_later_aborts, partitions))},
            max_bytes=self.s.usually(1 << 20, 1),
            isolation_level=self.s.pick(0, 1),
            session_id=session_id,
            session_epoch=epoch,
            topics=[wanted],
        )

    def list_offsets(self, times=(-1, -2)):
        topic, index = self.place()
        partition = {"partition_index": index, "timestamp": self.s.pick(*times)}
        partition["current_leader_epoch"] = self.s.usually(-1, 0, 1)
        topics = [{"name": topic, "partitions": [partition]}]
        self.s.ask(
            "ListOffsets", replica_id=-1, isolation_level=self.s.pick(0, 1), topics=topics, timeout_ms=60_000
        )

    def describe_producers(self):
        topic, index = self.place()
        self.s.ask("DescribeProducers", topics=[{"name": topic, "partition_indexes": [index]}])


class Records(_Log):
    def __init__(self, session):
        super().__init__(session, _TOPICS)
        self.deleted_any = False
        answer = session.ask("InitProducerId", transactional_id=None)
        self.producer = Producer(answer["producer_id"], answer["producer_epoch"])

    def play(self):
        writes = {self.write: 6, self.write_wrongly: 4, self.write_idempotently: 4}
        reads = {self.fetch: 6, self.find_time: 5, self.epoch_end: 1, self.describe_producers: 1}
        self.s.play(writes | reads, 100)
        self.s.play(writes | reads | {self.delete_records: 3}, 60)

    def write(self):
        batch = Batch.of(self.records(), self.s.pick(*CODECS))
        self.produce(self.place(), bytes(batch), acks=self.s.usually(-1, 1, 1, 2))

    def write_wrongly(self):
        records = self.records()
        good = Batch.of(records, self.s.pick("none", "gzip"))
        faults = {
            "a wrong CRC": bytes(good)[:-1] + b"\xaa",
            "a missing byte": bytes(good)[:-1],
            "a part of a header": bytes(good)[:20],
            "two batches": bytes(good) * 2,
            "no batch": b"",
            "magic 3": replace(good, magic=3),
            "a count of 0": replace(good, count=0),
            "a missing record": replace(good, count=good.count + 1, last_offset_delta=good.count),
            "a gap": replace(good, last_offset_delta=good.count),
            "a base offset": replace(good, base_offset=7),
            "a wrong newest time": replace(good, max_timestamp=1),
            "the control flag": replace(good, attributes=good.attributes | CONTROL),
            "no sequence": replace(good, producer_id=self.producer.id, producer_epoch=0),
            "no key": Batch.of([Record(None, b"v", (), _START_MS)]),
            "a large record": Batch.of([Record(b"k", b"." * 3000, (), _START_MS)]),
            "a future time": Batch.of([Record(b"k", b"", (), _START_MS + 1_800_000)]),
            "no time": Batch.of([Record(b"k", b"", (), -1)]),
        }
        fault = self.s.pick(*faults)
        self.produce((self.s.pick(*self.ids), 0), bytes(faults[fault]))
        self.s.remark(f"{good.codec}, with {fault}")

    def write_idempotently(self):
        if self.s.usually(False, False, True):
            self.producer = Producer(self.producer.id, self.producer.epoch + 1)
        self.produce_in_sequence(self.producer, self.place())

    def find_time(self):
        # Kafka may find the newest time among deleted records.
        newest = -1 if self.deleted_any else -3
        self.list_offsets((-1, -2, newest, -4, -5, -9, 0, _START_MS + 50, _START_MS + 95, _START_MS * 2))

    def delete_records(self):
        self.deleted_any = True
        topic, index = self.place()
        partition = {"partition_index": index, "offset": self.s.pick(0, 1, 3, -1, -2, 1000)}
        self.s.ask("DeleteRecords", topics=[{"name": topic, "partitions": [partition]}], timeout_ms=60_000)

    def epoch_end(self):
        topic, index = self.place()
        partition = {"partition": index, "leader_epoch": self.s.pick(-1, 0, 0, 1)}
        partition["current_leader_epoch"] = self.s.usually(-1, 0, 1)
        self.s.ask("OffsetForLeaderEpoch", topics=[{"topic": topic, "partitions": [partition]}])


class Transactions(_Log):
    """A client from before KIP-890, which names each partition before it writes to it."""

    new_protocol = False

    def __init__(self, session):
        super().__init__(session, {"plain": {}})
        self.id = self.group = session.prefix
        wait_until(
            lambda: (
                errors_in(session.look("DescribeTransactions", transactional_ids=[self.id]))
                == {_NO_SUCH_TRANSACTION}
            )
        )
        self.producer = Producer()
        self.initialise(60_000)

    def play(self):
        steps = {self.write: 8, self.commit_offset: 3, self.end: 4, self.restart: 1}
        views = {self.fetch: 3, self.list_offsets: 2, self.describe: 2, self.describe_producers: 1}
        self.s.play(steps | views | {self.fetch_offset: 2}, 80)

    def version(self, api, first_new):
        return (
            self.s.version(api, first=first_new)
            if self.new_protocol
            else self.s.version(api, last=first_new - 1)
        )

    def identity(self, honest=False):
        right = {
            "transactional_id": self.id,
            "producer_id": self.producer.id,
            "producer_epoch": self.producer.epoch,
        }
        wrong = (
            {"transactional_id": self.id + "-unknown"},
            {"producer_id": self.producer.id + 1_000_000},
            {"producer_epoch": self.producer.epoch - 1},
            {"producer_epoch": self.producer.epoch + 1},
        )
        return right if honest else right | self.s.usually({}, *wrong)

    def adopt(self, answer):
        if not errors_in(answer) and "producer_epoch" in answer:
            self.producer = Producer(answer["producer_id"], answer["producer_epoch"])

    def initialise(self, timeout_ms, **fields):
        request = {"transactional_id": self.id, "transaction_timeout_ms": timeout_ms} | fields
        self.adopt(self.s.ask("InitProducerId", **request))

    def restart(self):
        # Kafka aborts an open transaction before it checks who asks.
        identity = self.identity(honest=self.state() == "Ongoing")
        known = self.s.pick({}, identity | {"transactional_id": self.s.usually(self.id, "")})
        self.initialise(self.s.usually(60_000, 0, 1 << 30), **known)

    def write(self):
        place = self.place()
        if not self.new_protocol and self.s.usually(True, False):
            request = self.identity() | {"topics": [{"name": place[0], "partitions": [place[1]]}]}
            old_names = {f"v3_and_below_{key}": value for key, value in request.items()}
            self.s.ask("AddPartitionsToTxn", self.s.version("AddPartitionsToTxn", last=3), **old_names)
        version = self.version("Produce", first_new=12)
        self.produce_in_sequence(self.producer, place, TRANSACTIONAL, version, transactional_id=self.id)

    def commit_offset(self):
        if not self.new_protocol and self.s.usually(True, False):
            self.s.ask("AddOffsetsToTxn", group_id=self.group, **self.identity())
        topic, index = self.place()
        partition = {"partition_index": index, "committed_offset": self.s.random.randrange(100)}
        topics = [{"name": topic, "partitions": [partition]}]
        version = self.version("TxnOffsetCommit", first_new=5)
        # Kafka checks the transactional id only at a transaction's first write to a partition.
        identity = self.identity() | {"transactional_id": self.id}
        generation = self.s.usually(-1, 3)
        self.s.ask(
            "TxnOffsetCommit",
            version,
            group_id=self.group,
            generation_id=generation,
            topics=topics,
            **identity,
        )

    def end(self):
        request = self.identity() | {"committed": self.s.pick(True, False)}
        for _ in range(self.s.usually(1, 2)):
            self.adopt(self.s.ask("EndTxn", self.version("EndTxn", first_new=5), **request))
            wait_until(lambda: not self.state().startswith("Prepare"), "the transaction to end")

    def state(self):
        return values_of(
            self.s.look("DescribeTransactions", transactional_ids=[self.id]), "transaction_state"
        )[0]

    def describe(self):
        self.s.ask(
            "DescribeTransactions", transactional_ids=[self.s.usually(self.id, self.id + "-unknown", "")]
        )
        states = self.s.usually([], ["Ongoing"], ["Empty", "CompleteCommit", "Sleeping"])
        self.s.ask("ListTransactions", state_filters=states, producer_id_filters=[self.producer.id])

    def fetch_offset(self):
        wanted = {"group_id": self.group, "topics": [{"name": min(self.ids), "partition_indexes": [0, 1]}]}
        self.s.ask("OffsetFetch", groups=[wanted], require_stable=self.s.pick(True, False), **wanted)


class NewTransactions(Transactions):
    """A client of KIP-890, whose epoch rises with each transaction."""

    new_protocol = True
