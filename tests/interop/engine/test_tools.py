"""Kafka's command-line tools."""

import json
import re
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from harness.batches import Batch, Record, numbered
from harness.brokers import Engine
from harness.waiting import PATIENCE_S, wait_until

PROTOCOLS = ["classic", "consumer"]


@pytest.fixture
def tool(engine, java):
    """tool("topics --list")"""

    def call(line, **options):
        name, *words = line.split()
        subcommand = [words.pop(0)] if name == "cluster" else []
        return java(name, *subcommand, "--bootstrap-server", engine.bootstrap, *words, **options)

    return call


def rows(table):
    return [line.split() for line in table.splitlines() if line.strip()]


def test_topics(tool):
    tool("topics --create --topic orders --partitions 2 --config retention.ms=5000")
    assert "already exists" in tool("topics --create --topic orders", status=1)
    tool("topics --create --topic wide --replication-factor 2", status=1)
    tool("topics --alter --topic orders --partitions 3")
    described = tool("topics --describe --topic orders")
    assert re.search(r"PartitionCount: 3\s+ReplicationFactor: 1\s+Configs: .*retention.ms=5000", described)
    assert len(re.findall(r"Leader: 1\s+Replicas: 1\s+Isr: 1", described)) == 3
    assert tool("topics --describe --under-replicated-partitions") == ""
    assert tool("topics --list").split() == ["orders"]
    tool("topics --delete --topic orders")
    assert tool("topics --list").split() == []


def test_configs(engine, tool):
    engine.create_topic("orders")
    tool("configs --alter --topic orders --add-config cleanup.policy=[compact,delete],retention.ms=5000")
    tool("configs --alter --topic orders --delete-config retention.ms")
    assert re.findall(r"^ +(\S+)", tool("configs --describe --topic orders"), re.M) == [
        "cleanup.policy=compact,delete"
    ]
    tool("configs --alter --topic orders --add-config retention.ms=soon", status=1)

    tool("configs --alter --entity-type brokers --entity-default --add-config log.retention.ms=7000")
    tool("configs --alter --broker 1 --add-config message.max.bytes=9000")
    assert "log.retention.ms=7000" in tool("configs --describe --entity-type brokers --entity-default")
    assert "message.max.bytes=9000" in tool("configs --describe --broker 1 --all")
    effective = tool("configs --describe --topic orders --all")
    assert "retention.ms=7000" in effective
    assert "max.message.bytes=9000" in effective


def test_configs_for_groups(tool):
    tool("configs --alter --group readers --add-config consumer.session.timeout.ms=50000")
    assert "consumer.session.timeout.ms=50000" in tool("configs --describe --entity-type groups")
    assert "consumer.heartbeat.interval.ms=100" in tool("configs --describe --group readers --all")
    tool("configs --alter --group readers --add-config consumer.heartbeat.interval.ms=50000", status=1)


def test_configs_for_scram_users(engine, tool):
    """The tool cannot describe a user without asking for quotas, which the engine leaves out."""

    def iterations():
        users = engine.admin.describe_user_scram_credentials().result(PATIENCE_S)
        return {
            name: [each.iterations for each in user.scram_credential_infos] for name, user in users.items()
        }

    tool("configs --alter --user ann --add-config SCRAM-SHA-512=[iterations=8192,password=secret]")
    assert iterations() == {"ann": [8192]}
    tool("configs --alter --user ann --delete-config SCRAM-SHA-512")
    assert iterations() == {}


def test_acls(tool):
    tool("acls --add --allow-principal User:ann --consumer --topic orders --group readers")
    tool(
        "acls --add --deny-principal User:bob --operation Write --topic ord --resource-pattern-type prefixed"
    )
    matching = tool("acls --list --topic orders --resource-pattern-type match")
    assert sorted(re.findall(r"User:(\w+), host=\*, operation=(\w+), permissionType=(\w+)", matching)) == [
        ("ann", "DESCRIBE", "ALLOW"),
        ("ann", "READ", "ALLOW"),
        ("bob", "WRITE", "DENY"),
    ]
    tool("acls --remove --force --topic orders --resource-pattern-type match")
    assert re.findall(r"name=(\w+)", tool("acls --list")) == ["readers"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_console_tools_and_consumer_groups(engine, tool, protocol):
    tool("console-producer --topic orders", input="".join(f"order {n}\n" for n in range(10)))
    read = "console-consumer --topic orders --group g --from-beginning"
    read += f" --command-property group.protocol={protocol}"
    assert tool(f"{read} --max-messages 4").splitlines() == [f"order {n}" for n in range(4)]
    assert rows(tool("consumer-groups --describe --group g"))[-1][:6] == ["g", "orders", "0", "4", "10", "6"]
    tool("consumer-groups --reset-offsets --group g --all-topics --shift-by 3 --execute")
    assert tool(f"{read} --max-messages 1") == "order 7\n"

    with closing(engine.consumer("g", {"group.protocol": protocol, "client.id": "reader"})) as consumer:
        consumer.subscribe(["orders"])
        assert consumer.poll(PATIENCE_S).value() == b"order 8"
        assert rows(tool("consumer-groups --list --state stable --type"))[1:] == [
            ["g", protocol.title(), "Stable"]
        ]
        assert rows(tool("consumer-groups --describe --group g --state"))[-1][-2:] == ["Stable", "1"]
        member = rows(tool("consumer-groups --describe --group g --members --verbose"))[-1]
        assert {"/127.0.0.1", "reader", "orders:0"} <= set(member)
        assert "GroupNotEmptyException" in tool("consumer-groups --delete --group g")
        assert "subscribed" in tool("consumer-groups --delete-offsets --group g --topic orders")

    assert "Successful" in tool("consumer-groups --delete-offsets --group g --topic orders")
    assert engine.committed("g", "orders") is None
    assert "successful" in tool("consumer-groups --delete --group g")
    assert tool("consumer-groups --list") == ""


def test_get_offsets_and_delete_records(engine, tool, tmp_path):
    engine.create_topic("orders", config={"retention.ms": -1})
    engine.append("orders", [Record(value=b"v", timestamp=time) for time in (1000, 2000, 9000, 3000)])
    file = tmp_path / "offsets.json"
    file.write_text(
        json.dumps({"version": 1, "partitions": [{"topic": "orders", "partition": 0, "offset": 1}]})
    )
    assert "low_watermark: 1" in tool(f"delete-records --offset-json-file {file}")
    for time, offset in {
        "earliest": 1,
        "latest": 4,
        "max-timestamp": 2,
        2500: 2,
        "earliest-local": 1,
    }.items():
        assert tool(f"get-offsets --topic orders --time {time}") == f"orders:0:{offset}\n"


def test_log_dirs(engine, tool):
    engine.create_topic("orders")
    engine.append("orders", numbered(10))
    [broker] = json.loads(tool("log-dirs --describe --topic-list orders").splitlines()[-1])["brokers"]
    [folder] = broker["logDirs"]
    size = (engine.data / "orders-0" / f"{0:020}.log").stat().st_size
    assert folder["logDir"] == str(engine.data)
    assert [(each["partition"], each["size"]) for each in folder["partitions"]] == [("orders-0", size)]


def test_transactions(engine, tool):
    engine.create_topic("orders")
    producer = engine.producer({"transactional.id": "writer"})
    producer.init_transactions(PATIENCE_S)
    producer.begin_transaction()
    producer.produce("orders", b"undecided")
    producer.flush(PATIENCE_S)

    [_, (name, coordinator, producer_id, state)] = rows(tool("transactions list"))
    assert (name, coordinator, state) == ("writer", "1", "Ongoing")
    assert rows(tool("transactions describe --transactional-id writer"))[1][-1] == "orders-0"
    [_, active] = rows(tool("transactions describe-producers --topic orders --partition 0"))
    assert (active[0], active[-1]) == (producer_id, "0")
    assert len(rows(tool("transactions find-hanging --broker-id 1 --max-transaction-timeout 0"))) == 1
    tool("transactions abort --topic orders --partition 0 --start-offset 0")
    assert rows(tool("transactions describe-producers --topic orders --partition 0"))[1][-1] == "None"
    tool("transactions forceTerminateTransaction --transactionalId writer")
    assert rows(tool("transactions list"))[1][-1] == "Empty"
    assert engine.records("orders") == []


def test_cluster_and_api_versions(engine, tool):
    assert (
        tool("cluster cluster-id")
        == f"Cluster ID: {engine.admin.list_topics(timeout=PATIENCE_S).cluster_id}\n"
    )
    assert rows(tool("cluster list-endpoints"))[1][:3] == ["1", "127.0.0.1", str(engine.port)]
    versions = tool("broker-api-versions")
    assert "ConsumerGroupHeartbeat(68): 0 to 1 [usable: 1]" in versions
    assert "AlterClientQuotas(49): 0 to 1 [usable: 1]" in versions
    for left_out in (
        "ShareGroupHeartbeat",
        "CreateDelegationToken",
    ):
        assert re.search(rf"{left_out}\(\d+\): UNSUPPORTED", versions)


def test_dump_log_decodes_the_records_of_groups(engine, java):
    engine.create_topic("orders")
    for protocol in PROTOCOLS:
        with closing(engine.consumer(protocol, {"group.protocol": protocol})) as consumer:
            consumer.subscribe(["^ord.*"])
            wait_until(lambda consumer=consumer: consumer.poll(0.05) or consumer.assignment())
            consumer.commit(offsets=[TopicPartition("orders", 0, 7, "note")], asynchronous=False)

    segment = engine.data / "__consumer_offsets-0" / f"{0:020}.log"
    dump = java("dump-log", "--offsets-decoder", "--files", segment)
    stored = {}
    for key, value in re.findall(r"key: (\{.*\}) payload: (\{.*\})", dump):
        stored.setdefault(int(json.loads(key)["type"]), json.loads(value)["data"])
    assert sorted(stored) == [1, 2, 3, 5, 6, 7, 8, 16]
    assert (stored[1]["offset"], stored[1]["metadata"].rstrip("\0")) == (7, "note")  # The client adds a NUL.
    assert stored[2]["members"][0]["assignment"]["assignedPartitions"] == [
        {"topic": "orders", "partitions": [0]}
    ]
    assert stored[5]["subscribedTopicRegex"] == "(^ord.*)"
    assert stored[8]["assignedPartitions"] == [
        {"topicId": stored[1]["topicId"], "partitions": [0], "assignmentEpochs": [stored[8]["memberEpoch"]]}
    ]
    assert stored[16]["topics"] == ["orders"]


def test_features(tool):
    levels = dict(re.findall(r"Feature: (\S+).*FinalizedVersionLevel: (\d+)", tool("features describe")))
    assert (levels["transaction.version"], levels["group.version"], levels["streams.version"]) == (
        "2",
        "1",
        "1",
    )


def test_a_partition_moves_between_log_directories_while_it_is_written(tmp_path, java):
    old, new = tmp_path / "old", tmp_path / "new"
    with Engine(tmp_path, {"log.dirs": f"{old},{new}"}) as engine:
        at = ["--bootstrap-server", engine.bootstrap]
        written = [Record(None, b"%05d" % number * 2000) for number in range(50)]
        engine.create_topic("t", config={"segment.bytes": 100_000})
        for record in written:
            engine.append("t", [record])
        plan = {"partitions": [{"topic": "t", "partition": 0, "replicas": [1], "log_dirs": [str(new)]}]}
        (tmp_path / "plan").write_text(json.dumps(plan))
        reassign = ["reassign-partitions", *at, "--reassignment-json-file", tmp_path / "plan"]
        java(*reassign, "--execute", "--replica-alter-log-dirs-throttle", 10)
        [broker] = json.loads(java("log-dirs", *at, "--describe").splitlines()[-1])["brokers"]
        shown = {each["logDir"]: [p["isFuture"] for p in each["partitions"]] for each in broker["logDirs"]}
        assert shown == {str(old): [False], str(new): [True]}
        assert "still in progress" in java(*reassign, "--verify")

        java(*reassign, "--execute", "--additional", "--replica-alter-log-dirs-throttle", 400_000)

        def write_and_look():
            written.append(Record(None, b"%d" % len(written)))
            with engine.connect() as connection:
                assert connection.produce("t", 0, Batch.of(written[-1:])) == (0, len(written) - 1)
            return engine.log_lines("moved t-0")

        wait_until(write_and_look, "the move to end")
        assert "completed successfully" in java(*reassign, "--verify")
        wait_until(lambda: not list(old.glob("t-0*")), "the old directory to go")
        engine.kill()
        engine.start()
        assert [record.value for record in engine.records("t")] == [record.value for record in written]


def test_quotas_are_stored_described_and_obeyed_by_kafkas_clients(tool, engine):
    tool("configs --alter --entity-type users --entity-name shop --add-config request_percentage=12.5")
    rates = "producer_byte_rate=20000,consumer_byte_rate=20000"
    tool(f"configs --alter --entity-type clients --entity-default --add-config {rates}")
    engine.kill()
    engine.start()
    assert re.search(r"'shop' are request_percentage=12.5", tool("configs --describe --entity-type users"))
    assert "producer_byte_rate=20000" in tool("configs --describe --entity-type clients")

    engine.create_topic("t")
    load = "--topic t --num-records 26 --record-size 10000 --throughput -1 --print-metrics"
    [longest] = re.findall(
        r"producer-metrics:produce-throttle-time-max\S+ +: (\S+)", tool(f"producer-perf-test {load}")
    )
    assert float(longest) > 0
    assert engine.end_offset("t") == 26
