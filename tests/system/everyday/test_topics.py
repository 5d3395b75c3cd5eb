"""twinlog topics, and twinlog configs."""

import pytest
from confluent_kafka import TopicCollection
from confluent_kafka.admin import ConfigResource

from harness.brokers import Engine
from harness.site import result_of
from harness.waiting import wait_for_value


def test_a_topic_is_created_described_grown_and_deleted(site, tools, name):
    create = ["topics", "--create", "--topic", name, "--partitions", 3, "--replication-factor", 1]
    settings = ["--config", "cleanup.policy=compact,delete", "--config", "retention.ms=60000"]
    assert tools(*create, *settings).stdout == f"Created topic {name}.\n"
    assert len(site.partitions(name)) == 3
    assert site.config(name)["cleanup.policy"] == "compact,delete"
    assert "--if-not-exists" in tools.refusal(*create)
    assert tools.json(*create, "--if-not-exists")["created"] is False

    described = tools.json("topics", "--describe", "--topic", name)
    topic_id = str(result_of(site.admin.describe_topics(TopicCollection([name]))).topic_id)
    assert described["topics"] == [
        {
            "topic": name,
            "topic_id": topic_id.replace("+", "-").replace("/", "_"),
            "partitions": 3,
            "replication_factor": 1,
            "configs": "cleanup.policy=compact,delete retention.ms=60000",
        }
    ]
    assert described["partitions"] == [
        {"topic": name, "partition": index, "leader": 1, "replicas": "1", "isr": "1"} for index in range(3)
    ]
    assert tools.json("topics", "--describe", "--topic-id", described["topics"][0]["topic_id"]) == described

    tools("topics", "--alter", "--topic", name, "--partitions", 5)
    assert len(site.partitions(name)) == 5
    assert "INVALID_PARTITIONS" in tools.refusal("topics", "--alter", "--topic", name, "--partitions", 2)

    tools("topics", "--delete", "--topic", name)
    assert name not in site.topics()
    assert f"has no topic {name}" in tools.refusal("topics", "--delete", "--topic", name)
    tools("topics", "--delete", "--topic", name, "--if-exists")


def test_defaults_and_assignments_reach_the_broker(site, tools, name):
    tools("topics", "--create", "--topic", f"{name}-default")
    assert len(site.partitions(f"{name}-default")) == 1
    tools("topics", "--create", "--topic", name, "--replica-assignment", "1,1")
    tools("topics", "--alter", "--topic", name, "--partitions", 3, "--replica-assignment", "1,1,1")
    assert len(site.partitions(name)) == 3
    refusal = tools.refusal("topics", "--create", "--topic", f"{name}-far", "--replica-assignment", "7")
    assert "INVALID_REPLICA_ASSIGNMENT" in refusal


def test_a_name_is_never_a_pattern(site, tools, name):
    for topic in (f"{name}.a", f"{name}-b", f"{name}-c"):
        site.create_topic(topic)
    assert tools("topics", "--list", "--topic", f"{name}.*").stdout == f"{name}-b\n{name}-c\n{name}.a\n"
    assert "has no topic" in tools.refusal("topics", "--delete", "--topic", f"{name}.b")
    tools("topics", "--delete", "--topic", f"{name}-[bc]")
    wait_for_value(lambda: {topic for topic in site.topics() if name in topic}, {f"{name}.a"})


def test_the_brokers_own_topics_are_listed_but_no_pattern_deletes_them(site, tools, name):
    site.commit(name, site.create_topic(name), 0)
    assert "__consumer_offsets" in tools("topics", "--list").stdout.split()
    assert "__consumer_offsets" not in tools("topics", "--list", "--exclude-internal").stdout.split()
    assert "no topic on site" in tools.refusal("topics", "--delete", "--topic", "__con.*")
    assert "__consumer_offsets" in site.topics()


def test_filters_choose_partitions_and_topics(site, tools, name):
    site.create_topic(f"{name}-plain")
    site.create_topic(f"{name}-strict", config={"min.insync.replicas": 2})

    def shown(option, table="partitions"):
        return [
            row["topic"] for row in tools.json("topics", "--describe", "--topic", f"{name}.*", option)[table]
        ]

    assert shown("--under-min-isr-partitions") == [f"{name}-strict"]
    assert shown("--at-min-isr-partitions") == [f"{name}-plain"]
    assert shown("--under-replicated-partitions") == shown("--unavailable-partitions") == []
    assert shown("--topics-with-overrides", "topics") == [f"{name}-strict"]


def settings(tools, *entity):
    return {row["key"]: row["value"] for row in tools.json("configs", "--describe", *entity)["configs"]}


def test_a_topics_settings_are_added_shown_and_deleted(site, tools, name, tmp_path):
    site.create_topic(name, config={"segment.ms": 5000})
    entity = ["--entity-type", "topics", "--entity-name", name]
    file = tmp_path / "added.properties"
    file.write_bytes("\ufeffmax.message.bytes = 2000\r\n".encode())
    added = ["--add-config", "cleanup.policy=[compact,delete],retention.ms=1234", "--add-config-file", file]
    tools("configs", "--alter", *entity, *added, "--delete-config", "segment.ms")

    expected = {"cleanup.policy": "compact,delete", "max.message.bytes": "2000", "retention.ms": "1234"}
    wait_for_value(lambda: {key: site.config(name)[key] for key in expected}, expected)
    assert settings(tools, *entity) == settings(tools, "--topic", name) == expected
    assert settings(tools, *entity, "--all") == site.config(name)
    assert name in tools("configs", "--describe", "--entity-type", "topics").stdout
    assert "INVALID_CONFIG" in tools.refusal("configs", "--alter", *entity, "--add-config", "no.such=1")
    assert "UNKNOWN_TOPIC" in tools.refusal("configs", "--describe", "--topic", f"{name}-missing")


@pytest.mark.parametrize("entity", [["--broker", 1], ["--entity-type", "brokers", "--entity-default"]])
def test_a_brokers_settings_change(site, tools, entity):
    key = "log.retention.ms"

    def effective():
        return result_of(site.admin.describe_configs([ConfigResource("broker", "1")]))[key].value

    before = effective()
    tools("configs", "--alter", *entity, "--add-config", f"{key}=987654321")
    wait_for_value(effective, "987654321")
    assert settings(tools, *entity)[key] == "987654321"
    tools("configs", "--alter", *entity, "--delete-config", key)
    wait_for_value(effective, before)
    assert "no running broker 9" in tools.refusal("configs", "--describe", "--broker", 9)
    assert "secret-of" not in tools("configs", "--describe", "--entity-type", "brokers", "--all").stdout


def test_a_groups_settings_change(tools, name):
    tools("configs", "--alter", "--group", name, "--add-config", "consumer.session.timeout.ms=50000")
    wait_for_value(lambda: settings(tools, "--group", name), {"consumer.session.timeout.ms": "50000"})


@pytest.mark.parametrize(
    ("entity", "key", "value"),
    [(["--broker-logger", 1], "root", "ERROR"), (["--client-metrics", "m"], "interval.ms", "9000")],
)
def test_kafkas_own_entities_change_there_and_are_refused_by_the_engine(site, tools, entity, key, value):
    alter = ["configs", "--alter", *entity, "--add-config", f"{key}={value}"]
    if isinstance(site, Engine):
        assert "INVALID_REQUEST" in tools.refusal(*alter)
    else:
        tools(*alter)
        wait_for_value(lambda: settings(tools, *entity).get(key), value)
