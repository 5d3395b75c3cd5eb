"""Settings that change while the engine runs, through librdkafka."""

import pytest
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ConfigSource, NewTopic

from harness.batches import Batch, Record
from harness.brokers import Engine
from harness.site import result_of

MESSAGE_TOO_LARGE = 10


def set_on_broker(engine, key, value):
    operation = AlterConfigOpType.DELETE if value is None else AlterConfigOpType.SET
    entries = [ConfigEntry(key, value, incremental_operation=operation)]
    result_of(
        engine.admin.incremental_alter_configs([ConfigResource("broker", "1", incremental_configs=entries)])
    )


def takes(engine, topic, size):
    with engine.connect() as connection:
        error, _ = connection.produce(topic, 0, Batch.of([Record(None, bytes(size))]))
    assert error in (0, MESSAGE_TOO_LARGE)
    return error == 0


def test_broker_and_topic_settings_take_effect_at_once_and_outlast_a_kill(tmp_path):
    with Engine(tmp_path, {"message.max.bytes": 1000}) as engine:
        engine.create_topic("t")
        assert not takes(engine, "t", 2000)

        set_on_broker(engine, "message.max.bytes", "3000")
        assert takes(engine, "t", 2000)
        engine.kill()
        engine.start()
        assert takes(engine, "t", 2000)
        entry = result_of(engine.admin.describe_configs([ConfigResource("topic", "t")]))["max.message.bytes"]
        assert (entry.value, ConfigSource(entry.source)) == ("3000", ConfigSource.DYNAMIC_BROKER_CONFIG)

        engine.alter_config("t", {"max.message.bytes": 1500})
        assert not takes(engine, "t", 2000)
        engine.alter_config("t", {"max.message.bytes": None})
        set_on_broker(engine, "message.max.bytes", None)
        assert engine.config("t")["max.message.bytes"] == "1000"


def test_a_key_that_needs_a_restart_is_refused_with_the_cure(engine):
    with pytest.raises(KafkaException, match="log.dirs cannot be updated dynamically.*restart"):
        set_on_broker(engine, "log.dirs", "/elsewhere")


def test_a_key_with_no_effect_is_named_when_it_is_set(engine):
    set_on_broker(engine, "log.cleaner.threads", "2")
    engine.wait_for_log("log.cleaner.threads", "no effect")


def test_one_request_makes_at_most_10000_partitions(engine):
    for future in engine.admin.create_topics([NewTopic("a", 6000), NewTopic("b", 6000)]).values():
        assert future.exception(30).args[0].code() == KafkaError.POLICY_VIOLATION
    assert engine.topics() == set()


def test_creation_on_first_use_can_be_turned_off_while_running(engine):
    assert engine.producer().list_topics("made", 30).topics["made"].error is None
    set_on_broker(engine, "auto.create.topics.enable", "false")
    refused = engine.producer().list_topics("not-made", 30).topics["not-made"]
    assert refused.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
    assert engine.topics() == {"made"}


def test_deletion_can_be_turned_off(tmp_path):
    with Engine(tmp_path, {"delete.topic.enable": False}) as engine:
        with pytest.raises(KafkaException, match="TOPIC_DELETION_DISABLED"):
            engine.delete_topic(engine.create_topic("t"))
        assert engine.topics() == {"t"}


def test_a_recreated_topic_starts_empty(engine):
    engine.append(engine.create_topic("t"), [Record(None, b"old")])
    engine.delete_topic("t")
    assert engine.end_offset(engine.create_topic("t")) == 0
