"""The copy keeps what the source keeps: effective settings, held changes and purged topics."""

import signal
from contextlib import ExitStack

import pytest

from harness.batches import Record, now_ms, numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY, Flow
from harness.process import twinlog
from harness.waiting import wait_for_value

DAY_MS = 86_400_000
FOR_EVER = {"retention.ms": -1}
KINDS = {"held change", "shorter retention", "narrower limit", "refused setting"}


@pytest.fixture
def keeper(tmp_path):
    """A site whose broker-wide settings keep and accept more than Kafka's defaults."""
    settings = {
        "log.retention.ms": -1,
        "message.max.bytes": 3_000_000,
        "log.message.timestamp.after.max.ms": 400 * DAY_MS,
    }
    with Engine(tmp_path / "keeper", settings) as engine:
        yield engine


def risks(flow):
    """The risks in topic settings, as (kind, topic)."""
    return {(risk["kind"], risk["name"]) for risk in flow.command("status")["risks"] if risk["kind"] in KINDS}


def filled(flow, suffix="topic", config=None):
    topic = flow.topic(suffix, config=config)
    flow.source.append(topic, numbered(5))
    return topic


def setting(flow, topic, key="retention.ms"):
    return flow.target.config(flow.remote(topic))[key]


def wait_for_config_sync(flow, marker):
    """Returns after a whole round of config sync that began after this call."""
    for _ in range(2):
        value = str(int(setting(flow, marker, "segment.ms")) + 1)
        flow.source.alter_config(marker, {"segment.ms": value})
        wait_for_value(lambda: setting(flow, marker, "segment.ms"), value)


def test_a_new_copy_takes_the_sources_broker_wide_settings(keeper, kafka_b, flow_between):
    flow = flow_between(keeper, kafka_b)
    topic = flow.topic()
    records = [
        Record(b"late", b"v", (), now_ms() + 2 * DAY_MS),
        Record(b"big", bytes(2_000_000), (), now_ms()),
    ]
    keeper.append(topic, records)
    flow.start({"sync.topic.configs.enabled": False})
    flow.assert_copied(topic, records)
    assert setting(flow, topic) == "-1"
    assert risks(flow) == set()


def test_an_existing_copy_is_left_alone_and_its_shorter_retention_is_a_risk(keeper, kafka_b, flow_between):
    flow = flow_between(keeper, kafka_b)
    short, chosen, marker = (filled(flow, suffix) for suffix in ("short", "chosen", "marker"))
    kafka_b.create_topic(flow.remote(short))
    kafka_b.create_topic(flow.remote(chosen), config={"retention.ms": DAY_MS})
    flow.start().wait_for_log("warning", flow.remote(short), "retention.ms=-1")
    flow.assert_copied(marker)
    wait_for_config_sync(flow, marker)
    assert (setting(flow, short), setting(flow, chosen)) == (str(7 * DAY_MS), str(DAY_MS))
    assert risks(flow) == {("shorter retention", flow.remote(short))}
    assert f"{flow.remote(short)}: shorter retention" in twinlog("check", flow.file, "--connect").stdout

    keeper.stop()
    assert risks(flow) == {("shorter retention", flow.remote(short))}
    kafka_b.alter_config(flow.remote(short), FOR_EVER)
    wait_for_value(lambda: risks(flow), set())


def test_an_archive_keeps_its_own_retention(flow):
    topic = filled(flow, config={"retention.ms": 3_600_000, "retention.bytes": 1 << 20})
    marker = filled(flow, "marker")
    flow.target.create_topic(flow.remote(topic), config=FOR_EVER)
    flow.start({"sync.shrink.delay.seconds": 0})
    flow.assert_copied(marker)
    wait_for_config_sync(flow, marker)
    assert (setting(flow, topic), setting(flow, topic, "retention.bytes")) == ("-1", "-1")
    assert risks(flow) == set()


def test_a_change_that_deletes_records_is_a_risk_at_once_and_waits_across_a_restart(flow):
    topic, undone = filled(flow, config=FOR_EVER), filled(flow, "undone")
    flow.start({"sync.topic.configs.interval.seconds": 600})
    flow.assert_copied(topic)
    flow.assert_copied(undone)
    flow.source.alter_config(topic, {"retention.ms": None})
    flow.source.alter_config(undone, {"cleanup.policy": "compact"})
    wait_for_value(lambda: risks(flow), {("held change", flow.remote(each)) for each in (topic, undone)})

    def deadline():
        return [
            risk["detail"] for risk in flow.command("status")["risks"] if risk["name"] == flow.remote(topic)
        ]

    assert flow.mirror.stop() == 0
    flow.start().wait_for_log("warning", flow.remote(topic), "held change")
    assert flow.mirror.stop() == 0
    before = deadline()
    flow.source.alter_config(undone, {"cleanup.policy": None})
    flow.start().wait_for_log(flow.remote(undone), "copying")
    assert (setting(flow, topic), deadline()) == ("-1", before)

    flow.write({"sync.shrink.delay.seconds": 1})
    flow.mirror.send_signal(signal.SIGHUP)
    wait_for_value(lambda: setting(flow, topic), str(7 * DAY_MS))
    assert setting(flow, undone, "cleanup.policy") == "delete"
    wait_for_value(lambda: risks(flow), set())


def test_two_flows_into_one_topic_give_it_the_longer_retention(flow, engine, tmp_path):
    flow.settings |= IDENTITY | {"sync.shrink.delay.seconds": 0}
    topic = filled(flow, config={"retention.ms": DAY_MS, "segment.jitter.ms": 1})
    marker = filled(flow, "marker")
    flow.start()
    flow.assert_copied(topic)
    (tmp_path / "other").mkdir()
    with ExitStack() as mirrors:
        other = Flow(engine, flow.target, f"{flow.name}x", tmp_path / "other", mirrors, IDENTITY)
        engine.create_topic(topic, config={"retention.ms": 30 * DAY_MS, "segment.jitter.ms": 2})
        other.start({"topics": topic, "sync.shrink.delay.seconds": 0})
        wait_for_value(lambda: setting(flow, topic), str(30 * DAY_MS))
        wait_for_config_sync(flow, marker)
        assert (setting(flow, topic), setting(flow, topic, "segment.jitter.ms")) == (str(30 * DAY_MS), "1")
        engine.alter_config(topic, {"retention.ms": 1000})
        wait_for_value(lambda: setting(flow, topic), str(DAY_MS))


def test_only_a_streams_repartition_topic_is_trimmed_and_only_of_what_was_read(flow):
    application = flow.group("app")
    suffixes = ("app-by-user-repartition", "nobody-by-user-repartition", "app-events")
    trimmed, *others = (flow.topic(suffix, config=FOR_EVER) for suffix in suffixes)
    for topic in (trimmed, *others):
        flow.source.append(topic, numbered(20))
        flow.source.commit(application, topic, 12)
    flow.start()
    for topic in (*others, trimmed):
        flow.assert_copied(topic)
        flow.source.delete_records(topic, 15)
    wait_for_value(lambda: flow.target.start_offset(flow.remote(trimmed)), 12)
    flow.source.commit(application, trimmed, 20)
    wait_for_value(lambda: flow.target.start_offset(flow.remote(trimmed)), 15)
    assert [flow.target.start_offset(flow.remote(topic)) for topic in others] == [0, 0]
