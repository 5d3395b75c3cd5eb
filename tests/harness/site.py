"""A cluster as its clients see it, through librdkafka and the raw wire client."""

import functools
from contextlib import closing

from confluent_kafka import (
    Consumer,
    KafkaError,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

from harness.batches import Batch, Record, parse_batches
from harness.waiting import PATIENCE_S, wait_until
from harness.wire import EARLIEST, LATEST, Connection

# UNKNOWN_TOPIC_OR_PARTITION, LEADER_NOT_AVAILABLE, NOT_LEADER_OR_FOLLOWER, OFFSET_NOT_AVAILABLE.
_LEADER_IS_MOVING = {3, 5, 6, 78}
# COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR.
_COORDINATOR_IS_MOVING = {14, 15, 16}


def _ask(find_broker, retriable_errors, request, *arguments):
    """Repeats a Connection's request until the right broker answers, and returns what follows the error."""

    def attempt():
        try:
            if not (address := find_broker()):
                return None
            with Connection(address) as connection:
                answer = request(connection, *arguments)
        except ConnectionError:
            return None
        return None if answer[0] in retriable_errors else answer

    what = f"{request.__name__}{arguments[:2]}"
    error, *answer = wait_until(attempt, f"a broker to answer {what}")
    assert error == 0, f"{what} gave error {error}"
    return answer


def result_of(futures):
    """The result of an admin call on one resource."""
    [future] = futures.values()
    return future.result(PATIENCE_S)


def record_of(message):
    return Record(message.key(), message.value(), tuple(message.headers() or ()), message.timestamp()[1])


class Site:
    """`bootstrap` is a list of plain-text addresses, separated by commas."""

    def __init__(self, bootstrap):
        self.bootstrap = bootstrap

    def client_settings(self, settings=None):
        quick = {"reconnect.backoff.ms": 20, "reconnect.backoff.max.ms": 200, "retry.backoff.ms": 20}
        return {"bootstrap.servers": self.bootstrap, "log_level": 2} | quick | (settings or {})

    @functools.cached_property
    def admin(self):
        return AdminClient(self.client_settings())

    def disconnect(self):
        self.__dict__.pop("admin", None)

    def producer(self, settings=None):
        return Producer(self.client_settings(settings))

    def consumer(self, group, settings=None):
        """Close it, for example with contextlib.closing."""
        defaults = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return Consumer(self.client_settings({"group.id": group} | defaults | (settings or {})))

    def connect(self):
        """A raw connection to the first broker that accepts one."""
        *others, last = self.bootstrap.split(",")
        for address in others:
            try:
                return Connection(address)
            except ConnectionError:
                continue
        return Connection(last)

    def metadata(self, topics=None):
        with self.connect() as connection:
            return connection.metadata(topics)

    # Topics.

    def topics(self):
        return set(self.metadata()[1])

    def partitions(self, topic):
        """{partition: (leader, replicas, in-sync replicas)}; empty if there is no such topic."""
        return self.metadata([topic])[1].get(topic, {})

    def placements(self):
        """{(topic, partition): (leader, replicas, in-sync replicas)}"""
        return {(t, p): state for t, states in self.metadata()[1].items() for p, state in states.items()}

    def wait_until_in_sync(self):
        def in_sync():
            return all(
                sorted(replicas) == sorted(synced) for _, replicas, synced in self.placements().values()
            )

        wait_until(in_sync, "every replica to be in sync")

    def create_topic(self, topic, partitions=1, config=None, replicas=1, assignment=None):
        """Returns the name, once every partition is served. `assignment` lists each partition's nodes."""
        placement = {"replica_assignment": assignment} if assignment else {"replication_factor": replicas}
        config = {key: str(value) for key, value in (config or {}).items()}
        result_of(self.admin.create_topics([NewTopic(topic, partitions, config=config, **placement)]))
        self._wait_for_leaders(topic, partitions)
        return topic

    def create_large_topics(self, topics, partitions):
        """Does not wait until they are served."""
        for topic in topics:
            result_of(self.admin.create_topics([NewTopic(topic, partitions, 1)]))

    def grow_topic(self, topic, partitions):
        result_of(self.admin.create_partitions([NewPartitions(topic, partitions)]))
        self._wait_for_leaders(topic, partitions)

    def _wait_for_leaders(self, topic, partitions):
        for partition in range(partitions):
            self._ask_leader(Connection.list_offset, topic, partition, LATEST)

    def delete_topic(self, topic):
        result_of(self.admin.delete_topics([topic]))
        wait_until(lambda: not self.partitions(topic), f"{topic} to go")

    def delete_records(self, topic, before, partition=0):
        result_of(self.admin.delete_records([TopicPartition(topic, partition, before)]))

    def config(self, topic):
        """Every setting's effective value."""
        entries = result_of(self.admin.describe_configs([ConfigResource("topic", topic)]))
        return {key: entry.value for key, entry in entries.items()}

    def alter_config(self, topic, changes):
        """None removes an override. Returns once the change can be seen."""
        before = self.config(topic)
        entries = [
            ConfigEntry(key, None, incremental_operation=AlterConfigOpType.DELETE)
            if value is None
            else ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in changes.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        result_of(self.admin.incremental_alter_configs([resource]))
        if any(before[key] != str(value) for key, value in changes.items() if value is not None):
            wait_until(lambda: self.config(topic) != before, f"{topic} to change")

    # Records, through librdkafka.

    def produce(self, topic, records, partition=0, settings=None):
        """Writes Records and waits until all are acknowledged."""
        errors = []
        exact = {"queue.buffering.max.messages": 0, "max.in.flight": 1, "delivery.report.only.error": True}
        producer = self.producer(
            exact | {"on_delivery": lambda error, _: errors.append(error)} | (settings or {})
        )
        for key, value, headers, timestamp in records:
            producer.produce(topic, value, key, partition, timestamp=timestamp or 0, headers=list(headers))
        assert (producer.flush(2 * PATIENCE_S), errors) == (0, [])

    def read(self, topic, partition=0, offset=None, settings=None):
        """{offset: Record} up to the partition's end, as a read_committed consumer sees it."""
        records = {}
        to_the_end = {"enable.partition.eof": True, "check.crcs": True, "fetch.queue.backoff.ms": 5}
        with closing(self.consumer("harness-reader", to_the_end | (settings or {}))) as consumer:
            # Knowing the leader and the offset beforehand saves librdkafka's half-second retry.
            offset = self.start_offset(topic, partition) if offset is None else offset
            consumer.list_topics(topic, PATIENCE_S)
            self.end_offset(topic, partition)  # Until a new leader tells it, its fetches show an early end.
            consumer.assign([TopicPartition(topic, partition, offset)])
            while True:
                message = consumer.poll(PATIENCE_S)
                assert message is not None, f"{topic}-{partition} did not reach its end"
                if error := message.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    return records
                records[message.offset()] = record_of(message)

    def records(self, topic, partition=0):
        return list(self.read(topic, partition).values())

    # Batches and offsets, through the raw client.

    def _ask_leader(self, request, topic, partition, *arguments):
        def find_leader():
            brokers, topics = self.metadata([topic])
            leader, *_ = topics.get(topic, {}).get(partition, [None])
            return brokers.get(leader)

        return _ask(find_leader, _LEADER_IS_MOVING, request, topic, partition, *arguments)

    def append(self, topic, batch, partition=0):
        """Writes a Batch, or a list of Records as one batch, and returns its base offset."""
        batch = Batch.of(batch) if isinstance(batch, list) else batch
        return self._ask_leader(Connection.produce, topic, partition, batch)[0]

    def batches(self, topic, partition=0):
        """Every stored Batch, including markers and aborted ones."""
        batches, offset = [], self.start_offset(topic, partition)
        while fetched := parse_batches(self._ask_leader(Connection.fetch, topic, partition, offset)[1]):
            batches += fetched
            offset = fetched[-1].end_offset
        return batches

    def start_offset(self, topic, partition=0):
        return self._ask_leader(Connection.list_offset, topic, partition, EARLIEST)[0]

    def end_offset(self, topic, partition=0):
        """The high watermark; 0 while the partition does not exist."""
        if partition not in self.partitions(topic):
            return 0
        return self._ask_leader(Connection.list_offset, topic, partition, LATEST)[0]

    # Groups.

    def _ask_coordinator(self, request, group, *arguments):
        def find_coordinator():
            with self.connect() as connection:
                return connection.coordinator(group)

        return _ask(find_coordinator, _COORDINATOR_IS_MOVING, request, group, *arguments)[0]

    def commit(self, group, topic, offset, partition=0, metadata=""):
        """Sets the position of a group that has no members."""
        self._ask_coordinator(Connection.commit, group, topic, partition, offset, metadata)

    def committed(self, group, topic, partition=0):
        """The group's position, or None."""
        return self.positions(group).get((topic, partition))

    def positions(self, group):
        """{(topic, partition): offset}"""
        return self._ask_coordinator(Connection.positions, group)

    def groups(self):
        return {group.group_id for group in self.admin.list_consumer_groups().result(PATIENCE_S).valid}

    def forget(self, word):
        """Starts deleting the topics and groups whose names hold `word`."""
        if topics := [topic for topic in self.topics() if word in topic]:
            self.admin.delete_topics(topics)
        if groups := [group for group in self.groups() if word in group]:
            self.admin.delete_consumer_groups(groups)
