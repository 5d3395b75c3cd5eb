"""One seeded conversation with one broker, and its transcript in a form that brokers can share."""

import random
from contextlib import ExitStack
from dataclasses import dataclass

from harness.batches import parse_batches
from harness.waiting import wait_until
from interop.engine.differential.codec import NO_UUID, Codec, api_names, definition

TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID = 2, 3, 4, 5
ALL, READ, WRITE, CREATE, DELETE, ALTER, DESCRIBE, DESCRIBE_CONFIGS, ALTER_CONFIGS = (
    2,
    3,
    4,
    5,
    6,
    7,
    8,
    10,
    11,
)
_DENY, _ALLOW = 2, 3

# Kafka's passing states, which clients wait out: COORDINATOR_LOAD_IN_PROGRESS, CONCURRENT_TRANSACTIONS.
_PASSING_ERRORS = {14, 51}
# What two healthy brokers cannot agree on.
_UNCOMPARED = {
    *("error_message", "batch_index_error_message", "documentation", "throttle_time_ms"),
    *("cluster_id", "port", "log_dir", "total_bytes", "usable_bytes"),
}
# Made up by the broker. Only whether there is one, and which it is among those seen, is compared.
_IDENTITIES = {"topic_id", "producer_id", "member_id", "leader", "session_id"}
_MEANINGFUL_IN_A_REFUSAL = {
    *("error_code", "record_errors", "member_id", "group_id", "group_state", "transactional_id"),
    *("name", "resource_name", "user", "key", "index", "partition", "partition_index"),
}
_CLOCKS = {"log_append_time_ms", "transaction_start_time_ms", "last_timestamp"}


def served_versions(site):
    """{API name: range of versions}"""
    with site.connect() as connection:
        _, apis = connection.call(18, 0, "", (), "i16 [i16 i16 i16]")
    names = api_names()
    return {names[key]: range(first, last + 1) for key, first, last in apis}


def values_of(message, key):
    """Every value of that field, however deep."""
    if isinstance(message, list):
        return [value for item in message for value in values_of(item, key)]
    if not isinstance(message, dict):
        return []
    return ([message[key]] if key in message else []) + values_of(list(message.values()), key)


def errors_in(message):
    return {*values_of(message, "error_code"), *values_of(message, "partition_error_code")} - {0}


@dataclass
class Sent:
    api: str
    version: int
    request: dict
    connection: object
    correlation_id: int


class Session(ExitStack):
    """Names hold `prefix`. `versions` are those that both brokers serve."""

    def __init__(self, site, prefix, seed, versions):
        super().__init__()
        self.site, self.prefix, self.versions = site, prefix, versions
        self.random = random.Random(seed)
        self.transcript = []  # Of (request, comparable response, error messages).
        self.connection = self.connect()
        self._aliases = {}
        self._barriers = 0

    def allow_everything(self):
        """So that ACLs for others, which scripts add, do not shut us out."""
        self._add_acl(CLUSTER, "kafka-cluster", ALL, _ALLOW)
        for kind in (TOPIC, GROUP, TRANSACTIONAL_ID):
            self._add_acl(kind, "*", ALL, _ALLOW)

    def connect(self):
        return self.enter_context(self.site.connect())

    def pick(self, *choices):
        return self.random.choice(choices)

    def usually(self, normal, *odd):
        return self.pick(*odd) if self.random.random() < 0.15 else normal

    def some(self, choices, most=3):
        return self.random.sample(choices, self.random.randint(1, min(most, len(choices))))

    def version(self, api, first=0, last=99):
        return self.pick(*(version for version in self.versions[api] if first <= version <= last))

    def play(self, actions, count):
        """`actions` is {function: weight}."""
        for action in self.random.choices(list(actions), list(actions.values()), k=count):
            action()

    def send(self, api, version, request, connection=None):
        connection = connection or self.connection
        codec = Codec(f"{api}Request", version)
        key = definition(f"{api}Request")["apiKey"]
        number = connection.send(key, version, codec.encode(request), codec.flexible)
        return Sent(api, version, request, connection, number)

    def receive(self, sent):
        codec = Codec(f"{sent.api}Response", sent.version)
        return codec.decode(sent.connection.receive(sent.correlation_id, codec.flexible))

    def look(self, api, **request):
        """Asks in the newest version, outside the transcript."""
        return self.receive(self.send(api, self.versions[api][-1], request))

    def ask(self, api, version=None, blur=None, **request):
        """Asks in any version, and adds the answer to the transcript. Returns {} if the broker hangs up."""
        version = self.version(api) if version is None else version

        def attempt():
            sent = self.send(api, version, request)
            try:
                response = self.receive(sent)
            except ConnectionError:
                self.connection = self.connect()
                return sent, {}
            return None if errors_in(response) & _PASSING_ERRORS else (sent, response)

        return self.note(*wait_until(attempt, f"a lasting answer to {api}"), blur)

    def note(self, sent, response, blur=None):
        """`blur` maps field names to functions that take out what may rightly differ."""
        request = f"{sent.api} v{sent.version} {sent.request}"
        messages = [text for text in values_of(response, "error_message") if text]
        self.transcript.append((request, self._comparable(None, response, blur or {}), messages))
        return response

    def remark(self, text):
        """Explains the last request to whoever reads a failure."""
        request, *rest = self.transcript.pop()
        self.transcript.append((f"{request} ({text})", *rest))

    def alias(self, key, value):
        if value in (None, "", NO_UUID) or value == (0 if key == "session_id" else -1):
            return value
        kind = "member_id" if key == "leader" else key
        return self._aliases.setdefault((kind, value), f"{kind}#{len(self._aliases)}")

    def _comparable(self, key, value, blur):
        if key in blur:
            value = blur[key](value)
        if key in _IDENTITIES:
            return self.alias(key, value)
        if key in _CLOCKS:
            return value > 0
        if key == "records":
            return [self._comparable_batch(batch) for batch in parse_batches(value or b"")]
        if isinstance(value, dict):
            if value.get("error_code"):
                value = {k: item for k, item in value.items() if k in _MEANINGFUL_IN_A_REFUSAL}
            return {k: self._comparable(k, item, blur) for k, item in value.items() if k not in _UNCOMPARED}
        if isinstance(value, list):  # Kafka's order is often a hash table's.
            return sorted((self._comparable(None, item, blur) for item in value), key=repr)
        return value

    def _comparable_batch(self, batch):
        producer = self.alias("producer_id", batch.producer_id), batch.producer_epoch, batch.base_sequence
        stamped_by_broker = batch.attributes & 0x28
        records = {n: r[:3] if stamped_by_broker else tuple(r) for n, r in batch.records().items()}
        return batch.base_offset, batch.end_offset, batch.attributes, batch.leader_epoch, producer, records

    def create_topic(self, name, partitions, settings=None):
        """Returns its id. Call settle() before using it."""
        configs = [{"name": key, "value": value} for key, value in (settings or {}).items()]
        topic = {"name": name, "num_partitions": partitions, "replication_factor": 1, "configs": configs}
        [created] = self.look("CreateTopics", topics=[topic])["topics"]
        assert created["error_code"] == 0, created
        self.alias("topic_id", created["topic_id"])
        return created["topic_id"]

    def _add_acl(self, kind, name, operation, permission, principal="User:ANONYMOUS"):
        acl = {"resource_type": kind, "resource_name": name, "principal": principal, "host": "*"}
        acl |= {"operation": operation, "permission_type": permission}
        assert not errors_in(self.look("CreateAcls", creations=[acl]))

    def perhaps_deny(self, kind, name, *operations):
        """Takes one of these rights away, or none. Call settle() afterwards."""
        if operation := self.pick(None, ALL, *operations):
            self._add_acl(kind, name, operation, _DENY)

    def settle(self):
        """Waits until the broker has caught up with its controller, which Kafka's does after answering."""
        self._barriers += 1
        name, principal = f"{self.prefix}-barrier", f"User:{self._barriers}"
        self._add_acl(GROUP, name, READ, _ALLOW, principal)
        anything = {"resource_type_filter": 1, "host_filter": None, "operation": 1, "permission_type": 1}
        query = anything | {"resource_name_filter": name, "principal_filter": principal}
        wait_until(lambda: self.look("DescribeAcls", **query)["resources"], "the broker to catch up")

    def find_coordinators(self):
        for key_type in (0, 1):
            request = {"key_type": key_type, "coordinator_keys": [self.prefix]}
            wait_until(lambda r=request: not errors_in(self.look("FindCoordinator", **r)), "a coordinator")
        self.settle()
        wait_until(lambda: not errors_in(self.look("OffsetFetch", groups=[{"group_id": self.prefix}])))
