"""ACLs: every API that the engine advertises, in every version, as a user with no rights."""

import re

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from harness.batches import Batch, Record
from harness.brokers import Engine
from harness.site import result_of
from harness.waiting import PATIENCE_S
from interop.engine.differential.codec import Codec, definition
from interop.engine.differential.session import errors_in, served_versions, values_of

ON_TOPIC, ON_GROUP, ON_CLUSTER, ON_TRANSACTION = 29, 30, 31, 53
TOPIC, GROUP, TRANSACTION = "hidden-topic", "hidden-group", "hidden-transaction"
AUTHORIZER = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}

# These have nothing to protect.
OPEN_TO_ALL = {"ApiVersions", "SaslHandshake", "SaslAuthenticate", "DescribeCluster"}


def requests(topic_id):
    """{API: [(request, the refusal)]}. A request with no refusal must merely reveal nothing."""
    named = {"name": TOPIC}
    group = {"group_id": GROUP}
    producer = {"transactional_id": TRANSACTION, "producer_id": 0, "producer_epoch": 0}
    first = [{"partition_index": 0}]
    by_index = {"topics": [named | {"partitions": first}]}
    commit = {"topics": [named | {"partitions": [{"partition_index": 0, "committed_offset": 0}]}]}
    indexes = {"topics": [named | {"partition_indexes": [0]}]}
    data = {
        "acks": -1,
        "topic_data": [named | {"partition_data": [{"records": bytes(Batch.of([Record()]))}]}],
    }
    fetched = {"topic": TOPIC, "topic_id": topic_id, "partitions": [{"partition_max_bytes": 1000}]}
    topic = {"resource_type": 2, "resource_name": TOPIC}
    broker = {"resource_type": 4, "resource_name": "1"}
    topic_edit = {"resources": [topic | {"configs": [{"name": "retention.ms", "value": "1"}]}]}
    broker_edit = {"resources": [broker | {"configs": [{"name": "log.retention.ms", "value": "1"}]}]}
    acl = topic | {"principal": "User:ANONYMOUS", "host": "*", "operation": 2, "permission_type": 3}
    anything = dict.fromkeys(("resource_name_filter", "principal_filter", "host_filter"))
    anything |= dict.fromkeys(
        ("resource_type_filter", "pattern_type_filter", "operation", "permission_type"), 1
    )
    credential = {"name": "a", "mechanism": 1, "iterations": 4096, "salt": b"s", "salted_password": bytes(32)}
    join = {"session_timeout_ms": 10_000, "protocol_type": "consumer", "protocols": [{"name": "range"}]}
    reading = {"subtopology_id": "0", "source_topics": [TOPIC]}
    subscribe = {
        "member_id": "m",
        "rebalance_timeout_ms": 1,
        "subscribed_topic_names": [TOPIC],
        "topic_partitions": [],
    }
    added = {f"v3_and_below_{key}": value for key, value in producer.items()}
    return {
        "Produce": [(data, ON_TOPIC), (data | {"transactional_id": TRANSACTION}, ON_TOPIC)],
        "Fetch": [({"topics": [fetched]}, ON_TOPIC)],
        "ListOffsets": [(by_index | {"replica_id": -1}, ON_TOPIC)],
        "Metadata": [
            ({"topics": [named]}, ON_TOPIC),
            ({"topics": [{"name": "new"}]}, ON_TOPIC),
            ({"topics": None}, None),
        ],
        "DescribeTopicPartitions": [({"topics": [named]}, ON_TOPIC), ({}, None)],
        "CreateTopics": [
            ({"topics": [{"name": "new", "num_partitions": 1, "replication_factor": 1}]}, ON_TOPIC)
        ],
        "CreatePartitions": [({"topics": [named | {"count": 2, "assignments": None}]}, ON_TOPIC)],
        "DeleteTopics": [({"topics": [{"topic_id": topic_id}], "topic_names": [TOPIC]}, ON_TOPIC)],
        "DeleteRecords": [({"topics": [named | {"partitions": [{"offset": 1}]}]}, ON_TOPIC)],
        "OffsetForLeaderEpoch": [
            ({"topics": [{"topic": TOPIC, "partitions": [{"partition": 0}]}]}, ON_TOPIC)
        ],
        "DescribeProducers": [(indexes, ON_TOPIC)],
        "DescribeLogDirs": [({"topics": None}, lambda version: ON_CLUSTER if version >= 3 else None)],
        "AlterReplicaLogDirs": [
            ({"dirs": [{"path": "/", "topics": [named | {"partitions": [0]}]}]}, ON_CLUSTER)
        ],
        "ListPartitionReassignments": [({}, ON_CLUSTER)],
        "AlterPartitionReassignments": [
            ({"topics": [named | {"partitions": [{"replicas": [1]}]}]}, ON_CLUSTER)
        ],
        "ElectLeaders": [({"topic_partitions": [{"topic": TOPIC, "partitions": [0]}]}, ON_CLUSTER)],
        "UnregisterBroker": [({"broker_id": 1}, ON_CLUSTER)],
        "DescribeQuorum": [({}, ON_CLUSTER)],
        "RemoveRaftVoter": [({"voter_id": 1}, ON_CLUSTER)],
        "DescribeConfigs": [({"resources": [topic]}, ON_TOPIC), ({"resources": [broker]}, ON_CLUSTER)],
        "AlterConfigs": [(topic_edit, ON_TOPIC), (broker_edit, ON_CLUSTER)],
        "IncrementalAlterConfigs": [(topic_edit, ON_TOPIC), (broker_edit, ON_CLUSTER)],
        "ListConfigResources": [({}, ON_CLUSTER)],
        "DescribeClientQuotas": [({}, ON_CLUSTER)],
        "AlterClientQuotas": [
            ({"entries": [{"entity": [{"entity_type": "user", "entity_name": "a"}]}]}, ON_CLUSTER)
        ],
        "DescribeAcls": [(anything, ON_CLUSTER)],
        "CreateAcls": [({"creations": [acl]}, ON_CLUSTER)],
        "DeleteAcls": [({"filters": [anything]}, ON_CLUSTER)],
        "DescribeUserScramCredentials": [({}, ON_CLUSTER)],
        "AlterUserScramCredentials": [({"upsertions": [credential]}, ON_CLUSTER)],
        "FindCoordinator": [
            ({"key": GROUP, "coordinator_keys": [GROUP]}, ON_GROUP),
            (
                {"key": TRANSACTION, "coordinator_keys": [TRANSACTION], "key_type": 1},
                lambda version: ON_TRANSACTION if version >= 1 else ON_GROUP,
            ),
        ],
        "JoinGroup": [(group | join, ON_GROUP)],
        "SyncGroup": [(group | {"protocol_type": "consumer", "protocol_name": "range"}, ON_GROUP)],
        "Heartbeat": [(group, ON_GROUP)],
        "LeaveGroup": [(group | {"members": [{"member_id": "m"}]}, ON_GROUP)],
        "ConsumerGroupHeartbeat": [(group | subscribe, ON_GROUP)],
        "ConsumerGroupDescribe": [({"group_ids": [GROUP]}, ON_GROUP)],
        "StreamsGroupHeartbeat": [(group | {"topology": {"subtopologies": [reading]}}, ON_GROUP)],
        "StreamsGroupDescribe": [({"group_ids": [GROUP]}, ON_GROUP)],
        "DescribeGroups": [({"groups": [GROUP]}, ON_GROUP)],
        "ListGroups": [({}, None)],
        "DeleteGroups": [({"groups_names": [GROUP]}, ON_GROUP)],
        "OffsetCommit": [(group | commit, ON_GROUP)],
        "OffsetFetch": [(group | indexes | {"groups": [group | indexes]}, ON_GROUP)],
        "OffsetDelete": [(group | by_index, ON_GROUP)],
        "InitProducerId": [
            ({"transactional_id": None}, ON_CLUSTER),
            ({"transactional_id": TRANSACTION, "transaction_timeout_ms": 1000}, ON_TRANSACTION),
        ],
        "AddPartitionsToTxn": [
            (added | {"v3_and_below_topics": [named | {"partitions": [0]}]}, ON_TRANSACTION)
        ],
        "AddOffsetsToTxn": [(producer | group, ON_TRANSACTION)],
        "TxnOffsetCommit": [(producer | group | commit, ON_TRANSACTION)],
        "EndTxn": [(producer, ON_TRANSACTION)],
        "WriteTxnMarkers": [({"markers": [indexes]}, ON_CLUSTER)],
        "DescribeTransactions": [({"transactional_ids": [TRANSACTION]}, ON_TRANSACTION)],
        "ListTransactions": [({}, None)],
    }


def ask(connection, api, version, request):
    """The answer, as bytes and as a message."""
    out, back = Codec(f"{api}Request", version), Codec(f"{api}Response", version)
    sent = connection.send(definition(f"{api}Request")["apiKey"], version, out.encode(request), out.flexible)
    answer = connection.receive(sent, back.flexible)
    return answer, back.decode(answer)


def restart(engine, super_users):
    engine.disconnect()
    assert engine.stop() == 0
    engine.settings["super.users"] = super_users
    engine.start()


def stored(engine):
    return {path: path.read_bytes() for path in engine.data.rglob("*.log")}


@pytest.fixture
def guarded(tmp_path):
    """Has a topic with a record and a group with a position. Until restart(), its clients may do all."""
    with Engine(tmp_path, AUTHORIZER | {"super.users": "User:ANONYMOUS"}) as engine:
        engine.append(engine.create_topic(TOPIC), [Record(None, b"hidden-value")])
        engine.commit(GROUP, TOPIC, 1, metadata="hidden-note")
        yield engine


def test_a_user_with_no_rights_is_refused_by_every_handler_and_learns_and_changes_nothing(guarded):
    with guarded.connect() as connection:
        [topic_id] = values_of(ask(connection, "Metadata", 12, {"topics": [{"name": TOPIC}]})[1], "topic_id")
    guarded.producer({"transactional.id": TRANSACTION}).init_transactions(PATIENCE_S)
    restart(guarded, "User:somebody-else")
    before, walk = stored(guarded), requests(topic_id)
    served = served_versions(guarded)
    assert set(served) - OPEN_TO_ALL == set(walk)

    wrong = []
    with guarded.connect() as connection:
        for api, cases in walk.items():
            for version in served[api][
                3 if api == "Produce" else 0 :
            ]:  # Produce lists three that it refuses.
                for request, refusal in cases:
                    raw, answer = ask(connection, api, version, request)
                    expected = {refusal(version) if callable(refusal) else refusal} - {None}
                    sent = Codec(f"{api}Request", version).encode(request)
                    revealed = [word for word in re.findall(rb"hidden-[a-z]{4}", raw) if word not in sent]
                    if errors_in(answer) != expected or revealed:
                        wrong.append((api, version, request, answer))
    assert wrong == []
    assert stored(guarded) == before


def grant(engine, kind, name, pattern, operation, permission=AclPermissionType.ALLOW):
    acl = AclBinding(kind, name, pattern, "User:ANONYMOUS", "127.0.0.1", operation, permission)
    result_of(engine.admin.create_acls([acl]))


def test_acls_open_what_they_name_and_outlast_a_restart(guarded):
    guarded.create_topic("hidden-too")
    grant(guarded, ResourceType.TOPIC, "hidden-", ResourcePatternType.PREFIXED, AclOperation.READ)
    grant(
        guarded,
        ResourceType.TOPIC,
        "hidden-too",
        ResourcePatternType.LITERAL,
        AclOperation.ALL,
        AclPermissionType.DENY,
    )
    grant(guarded, ResourceType.GROUP, GROUP, ResourcePatternType.LITERAL, AclOperation.READ)
    grant(guarded, ResourceType.BROKER, "kafka-cluster", ResourcePatternType.LITERAL, AclOperation.ALTER)
    restart(guarded, None)

    assert guarded.topics() == {TOPIC}
    assert guarded.committed(GROUP, TOPIC) == 1
    with guarded.connect() as connection:
        assert b"hidden-value" in connection.fetch(TOPIC, 0, 0)[2]
        assert connection.fetch("hidden-too", 0, 0)[0] == ON_TOPIC
        assert connection.produce(TOPIC, 0, Batch.of([Record()]))[0] == ON_TOPIC

        # A change reaches connections that are already open.
        covering = AclBindingFilter(
            ResourceType.TOPIC,
            TOPIC,
            ResourcePatternType.MATCH,
            None,
            None,
            AclOperation.ANY,
            AclPermissionType.ANY,
        )
        assert [acl.name for acl in result_of(guarded.admin.delete_acls([covering]))] == ["hidden-"]
        assert connection.fetch(TOPIC, 0, 0)[0] == ON_TOPIC


def test_acls_on_a_group_give_none_on_its_topics(guarded):
    grant(guarded, ResourceType.GROUP, GROUP, ResourcePatternType.LITERAL, AclOperation.ALL)
    grant(guarded, ResourceType.TRANSACTIONAL_ID, TRANSACTION, ResourcePatternType.LITERAL, AclOperation.ALL)
    guarded.producer({"transactional.id": TRANSACTION}).init_transactions(PATIENCE_S)
    restart(guarded, None)
    served, walk = served_versions(guarded), requests(bytes(16))
    with guarded.connect() as connection:
        for api in (
            "OffsetCommit",
            "OffsetFetch",
            "OffsetDelete",
            "TxnOffsetCommit",
            "AddPartitionsToTxn",
            "ConsumerGroupHeartbeat",
            "StreamsGroupHeartbeat",
        ):
            [(request, _)] = walk[api]
            assert errors_in(ask(connection, api, served[api][-1], request)[1]) == {ON_TOPIC}, api
        everything = {"groups": [{"group_id": GROUP, "topics": None}]}
        assert b"hidden-topic" not in ask(connection, "OffsetFetch", 8, everything)[0]


def test_without_an_authorizer_acls_are_refused_rather_than_ignored(engine):
    with pytest.raises(KafkaException, match="SECURITY_DISABLED"):
        grant(engine, ResourceType.TOPIC, "t", ResourcePatternType.LITERAL, AclOperation.READ)
