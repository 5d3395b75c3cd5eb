"""Topics, their settings, ACLs and credentials."""

from interop.engine.differential.codec import NO_UUID
from interop.engine.differential.session import (
    ALTER,
    ALTER_CONFIGS,
    DELETE,
    DESCRIBE,
    DESCRIBE_CONFIGS,
    TOPIC,
    values_of,
)

_BY_DEFAULT = 5  # As the source of a setting.
_INVALID_REQUEST = 42
_SETTINGS = {
    "cleanup.policy": ("compact", "delete", "compact,delete", "shred"),
    "compression.type": ("gzip", "producer", "uncompressed", "GZIP"),
    "max.message.bytes": ("2048", "4096", "-1", "3000000000"),
    "message.timestamp.type": ("LogAppendTime", "CreateTime", "now"),
    "min.cleanable.dirty.ratio": ("0.25", "1.5", "half"),
    "min.insync.replicas": ("1", "2", "0"),
    "preallocate": ("false", "true", "yes"),
    "retention.ms": ("86400000", "-1", "-2", "soon", "", None),
    "segment.bytes": ("1048576", "5"),
    "no.such.setting": ("1",),
}
_COMPARED_SETTINGS = sorted(_SETTINGS.keys() - {"min.insync.replicas"})


def _compared_settings(configs):
    return configs and [entry for entry in configs if entry["name"] in _COMPARED_SETTINGS]


class Topics:
    def __init__(self, session):
        self.s = session
        self.good = [f"{session.prefix}-{letter}" for letter in ("a", "b", "c.d")]
        self.bad = [f"{session.prefix}-c_d", f"{session.prefix} x", "", "..", session.prefix + "x" * 250]
        self.ids = {}

    def play(self):
        changes = {self.create: 6, self.grow: 2, self.delete: 2, self.alter: 4, self.replace_settings: 1}
        views = {
            self.metadata: 3,
            self.describe_partitions: 1,
            self.describe_settings: 3,
            self.cluster: 1,
            self.move: 1,
        }
        self.s.play(changes | views, 30)
        self.s.perhaps_deny(TOPIC, self.good[0], ALTER, ALTER_CONFIGS, DELETE, DESCRIBE, DESCRIBE_CONFIGS)
        self.s.settle()
        self.s.play(changes | views, 30)

    def name(self):
        return self.s.usually(self.s.pick(*self.good), *self.bad)

    def names(self):
        return [self.name() for _ in range(self.s.usually(1, 0, 2))]

    def settings(self):
        keys = self.s.random.sample(sorted(_SETTINGS), self.s.pick(0, 1, 1, 2))
        return [{"name": key, "value": self.s.pick(_SETTINGS[key][0], *_SETTINGS[key])} for key in keys]

    def change(self, api, version=None, **request):
        response = self.s.ask(api, version, {"configs": _compared_settings}, **request)
        if 0 in values_of(response, "error_code"):
            self.s.settle()
            for topic in self.s.look("Metadata", topics=None)["topics"]:
                self.ids[topic["name"]] = topic["topic_id"]

    def create(self):
        def topic(name):
            if self.s.usually(True, False):
                size = {"num_partitions": self.s.usually(2, -1, 0, -2)}
                size["replication_factor"] = self.s.usually(1, -1, 0, 2)
            else:
                size = {"num_partitions": self.s.usually(-1, 1), "replication_factor": -1}
                indexes = self.s.pick([0], [0, 1], [1], [0, 0])
                nodes = self.s.pick([1], [1], [], [2], [1, 1])
                size["assignments"] = [{"partition_index": n, "broker_ids": nodes} for n in indexes]
            return {"name": name, "configs": self.settings()} | size

        self.change("CreateTopics", topics=list(map(topic, self.names())), validate_only=self.rarely())

    def rarely(self):
        return self.s.usually(False, True)

    def grow(self):
        placed = self.s.usually(None, [], [{"broker_ids": [1]}], [{"broker_ids": [2]}])
        topics = [{"name": n, "count": self.s.pick(-1, 2, 3, 4), "assignments": placed} for n in self.names()]
        self.change("CreatePartitions", topics=topics, timeout_ms=60_000, validate_only=self.rarely())

    def reference(self, name):
        topic_id = self.ids.get(name, b"no such topic id")
        return self.s.pick({"name": name}, {"name": name}, {"name": None, "topic_id": topic_id})

    def delete(self):
        names = self.names()
        odd = {"name": None, "topic_id": NO_UUID}, {"name": self.good[0], "topic_id": b"name and id both"}
        topics = [self.s.usually(self.reference(name), *odd) for name in names]
        self.change("DeleteTopics", topic_names=names, topics=topics, timeout_ms=60_000)

    def resources(self, **fields):
        names = dict.fromkeys(self.names())  # Kafka never answers an AlterConfigs that names one twice.
        return [{"resource_type": TOPIC, "resource_name": name} | fields for name in names]

    def alter(self):
        configs = [entry | {"config_operation": self.s.pick(0, 0, 0, 1, 2, 3)} for entry in self.settings()]
        resources = self.resources(configs=configs)
        for resource in resources:
            if resource["resource_name"] in self.bad:
                resource["configs"] = []  # Of several faults, each broker names another.
        self.change("IncrementalAlterConfigs", resources=resources, validate_only=self.rarely())

    def replace_settings(self):
        resources = self.resources(configs=self.settings())
        self.change("AlterConfigs", resources=resources, validate_only=self.rarely())

    def describe_settings(self):
        resources = self.resources(configuration_keys=self.s.some(_COMPARED_SETTINGS, 9))
        blur = {"synonyms": lambda synonyms: [each for each in synonyms if each["source"] != _BY_DEFAULT]}
        self.s.ask(
            "DescribeConfigs", None, blur, resources=resources, include_synonyms=self.s.pick(False, True)
        )

    def metadata(self):
        version = self.s.version("Metadata", first=4)
        name = self.name()
        self.s.ask(
            "Metadata",
            version,
            topics=[self.reference(name) if version >= 12 else {"name": name}],
            allow_auto_topic_creation=False,
            include_cluster_authorized_operations=self.rarely(),
            include_topic_authorized_operations=self.rarely(),
        )

    def describe_partitions(self):
        names = self.s.some(self.good)
        cursor = self.s.usually(None, {"topic_name": self.s.pick(*self.good), "partition_index": 1})
        limit = self.s.pick(1, 3, 2000)
        topics = [{"name": name} for name in names]
        self.s.ask("DescribeTopicPartitions", topics=topics, response_partition_limit=limit, cursor=cursor)

    def move(self):
        [directory] = self.s.look("DescribeLogDirs", topics=[])["results"]
        topics = [{"name": self.s.pick(*self.good), "partitions": self.s.some([0, 1, 7])}]
        self.s.ask(
            "AlterReplicaLogDirs",
            dirs=[{"path": self.s.usually(directory["log_dir"], "/none"), "topics": topics}],
        )

    def cluster(self):
        kind = self.s.usually(1, 0, 2)
        self.s.ask("DescribeCluster", include_cluster_authorized_operations=True, endpoint_type=kind)
        self.s.ask("ListPartitionReassignments", topics=[{"name": self.name(), "partition_indexes": [0]}])
        key, key_type = self.s.usually(self.s.prefix, ""), self.s.usually(self.s.pick(0, 1), 2)
        self.s.find_coordinators()
        self.s.ask("FindCoordinator", key=key, key_type=key_type, coordinator_keys=[key])


class Rights:
    def __init__(self, session):
        self.s = session
        self.principal = f"User:{session.prefix}"
        self.names = ["orders", "ord", "*"]

    def play(self):
        acls = {self.create: 4, self.describe: 4, self.delete: 1}
        self.s.play(acls | {self.alter_credentials: 2, self.describe_credentials: 1}, 50)

    def create(self):
        acl = {
            "resource_type": self.s.usually(self.s.pick(2, 3), 1, 4, 5),
            "resource_name": self.s.usually(self.s.pick(*self.names), "", "kafka-cluster"),
            "resource_pattern_type": self.s.usually(self.s.pick(3, 4), 1, 2),
            "principal": self.s.usually(self.principal, "no-colon", ""),
            "host": self.s.pick("*", "127.0.0.9"),
            "operation": self.s.usually(self.s.pick(2, 3, 4), 1),
            "permission_type": self.s.usually(3, 1, 2),
        }
        # Kafka answers a wildcard that belongs in a filter with UNKNOWN_SERVER_ERROR.
        blur = {"error_code": lambda code: _INVALID_REQUEST if code == -1 else code}
        self.s.ask("CreateAcls", None, blur, creations=[acl])
        self.s.settle()

    def filter(self):
        return {
            "resource_type_filter": self.s.pick(1, 1, 2, 3),
            "resource_name_filter": self.s.pick(None, *self.names),
            "pattern_type_filter": self.s.pick(1, 2, 2, 3, 4),
            "principal_filter": self.principal,
            "host_filter": self.s.usually(None, "*", "127.0.0.9"),
            "operation": self.s.usually(1, 2, 3),
            "permission_type": self.s.usually(1, 2, 3),
        }

    def describe(self):
        self.s.ask("DescribeAcls", **self.filter())

    def delete(self):
        self.s.ask("DeleteAcls", filters=[self.filter()])
        self.s.settle()

    def user(self):
        return self.s.usually(self.s.prefix, self.s.prefix + "-2", "")

    def alter_credentials(self):
        changes = {"deletions": [], "upsertions": []}
        for user in dict.fromkeys((self.user(), self.user())):
            credential = {"name": user, "mechanism": self.s.usually(self.s.pick(1, 2), 0, 3)}
            if self.s.pick(True, False, False):
                changes["deletions"].append(credential)
            else:
                secret = {"salt": b"salt", "salted_password": b"p" * 32 * credential["mechanism"]}
                changes["upsertions"].append(
                    credential | secret | {"iterations": self.s.usually(4096, 4095, 16385)}
                )
        self.s.ask("AlterUserScramCredentials", **changes)
        self.s.settle()

    def describe_credentials(self):
        users = [{"name": self.user()} for _ in range(self.s.pick(1, 2))]
        self.s.ask("DescribeUserScramCredentials", users=users)


class Quotas:
    """Every entity has this session's user, or its client id, so none throttles anybody."""

    def __init__(self, session):
        self.s = session
        self.user = {"entity_type": "user", "entity_name": session.prefix}
        self.client = {"entity_type": "client-id", "entity_name": session.prefix}

    def play(self):
        self.s.play({self.alter: 1, self.describe: 1}, 50)

    def alter(self):
        default = {"entity_name": None}
        good = (
            [self.user],
            [self.client],
            [self.user, self.client | default],
            [self.user | default, self.client],
        )
        bad = [], [self.user | {"entity_name": ""}], [self.user | {"entity_type": "team"}]
        keys = self.s.some(["producer_byte_rate", "consumer_byte_rate", "request_percentage"])
        ops = [
            {
                "key": self.s.usually(key, "speed"),
                "value": self.s.usually(self.s.pick(1000, 2000), 0, -1, 1.5),
                "remove": self.s.usually(False, True),
            }
            for key in keys
        ]
        # Kafka refuses an entity for one wrong key, yet may store its other keys. So each goes by itself.
        entity = self.s.usually(self.s.pick(*good), *bad)
        for op in ops:
            entries = [{"entity": entity, "ops": [op]}]
            self.s.ask("AlterClientQuotas", entries=entries, validate_only=self.s.usually(False, True))
        self.s.settle()

    def describe(self):
        own, other = self.s.random.sample(["user", "client-id"], 2)
        components = [{"entity_type": own, "match_type": 0, "match": self.s.prefix}]
        if self.s.pick(False, True):
            kind = self.s.usually(other, own, "ip", "team")
            match_type, match = self.s.usually(
                self.s.pick((1, None), (2, None)), (0, None), (1, "a"), (3, None)
            )
            components.append({"entity_type": kind, "match_type": match_type, "match": match})
        self.s.ask("DescribeClientQuotas", components=components, strict=self.s.pick(False, True))
