"""Applications move between two Kafka clusters that deny by default, with only their address changed."""

import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest
from confluent_kafka import KafkaError
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from harness.access import KafkaWithUsers, java_login, login_keys
from harness.batches import Record, numbered
from harness.mirror import IDENTITY
from harness.process import KAFKA, Process, kafka_tool, run, twinlog, write_properties
from harness.site import result_of
from harness.waiting import PATIENCE_S, wait_for_value

PROMPT_GROUPS = {
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "share.coordinator.state.topic.num.partitions": 1,
    "group.streams.initial.rebalance.delay.ms": 0,
    **{
        f"group.{kind}.{least}heartbeat.interval.ms": 500
        for kind in ("share", "streams")
        for least in ("", "min.")
    },
}


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    with ExitStack() as stack:
        yield KafkaWithUsers.pair(tmp_path_factory.mktemp("sites"), stack, PROMPT_GROUPS)


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    """Makes the command that runs Applications.java on a site as the user "app", with no local state."""
    folder, jars = tmp_path_factory.mktemp("classes"), kafka_tool("classpath").strip()
    source = Path(__file__).with_name("Applications.java")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", folder, source)

    def command(site, *arguments, group=None, logs_in=True):
        state = folder / secrets.token_hex(4)
        keys = {"bootstrap.servers": site.bootstrap, "state.dir": state, "group.id": group}
        if logs_in:
            keys |= java_login("app") | {"bootstrap.servers": site.login}
        file = write_properties(state.with_suffix(".properties"), keys)
        return [KAFKA, "-cp", f"{jars}:{folder}", "Applications", file, *arguments]

    return command


@pytest.fixture
def flow(sites, between, name):
    for kind in ("TOPIC", "GROUP", "TRANSACTIONAL_ID"):
        sites[0].add_acl("app", kind, name, "ALL", pattern="PREFIXED")
    return between(*sites, IDENTITY | login_keys(*sites))


def read_as(site, user, topic, group, count):
    """The next values of the group, or the code of the error."""
    settings = site.as_user(user) | {"auto.offset.reset": "earliest", "enable.partition.eof": False}
    consumer = site.consumer(group, settings)
    try:
        consumer.subscribe([topic])
        messages = [consumer.poll(PATIENCE_S) for _ in range(count)]
        if error := messages[0].error():
            return error.code()
        consumer.commit(asynchronous=False)
        return [message.value() for message in messages]
    finally:
        consumer.close()


def test_a_producer_a_group_and_streams_applications_go_on_exactly_on_each_site(flow, application, tmp_path):
    topic, group = flow.topic("words"), flow.group("reader")
    outputs = [flow.topic(f"words-{protocol}-counts") for protocol in ("classic", "streams")]
    for kind, resource in (("TOPIC", topic), ("GROUP", group)):
        flow.source.add_acl("*", kind, resource, "READ")
    flow.source.add_acl("banned", "TOPIC", flow.name, "ALL", "DENY", "PREFIXED")
    flow.start()

    def assert_denied(site):
        assert read_as(site, "banned", topic, group, 1) == KafkaError.TOPIC_AUTHORIZATION_FAILED
        assert not site.takes_a_write_by("banned", topic)

    def work_on(site, turn):
        producer = site.producer(site.as_user("app") | {"transactional.id": f"{flow.name}-writer"})
        producer.init_transactions()
        for end in (producer.abort_transaction, producer.commit_transaction):
            producer.begin_transaction()
            for word in (b"every", b"every", b"turn %d" % turn):
                producer.produce(topic, word, partition=0)
            producer.flush()
            end()
        assert read_as(site, "app", topic, group, 3) == [b"every", b"every", b"turn %d" % turn]
        expected = {b"every": b"%d" % (2 * turn)} | {b"turn %d" % each: b"1" for each in range(1, turn + 1)}
        with Process(application(site, topic, "count"), tmp_path / f"count-{turn}.log"):
            for output in outputs:
                wait_for_value(
                    lambda name=output: {each.key: each.value for each in site.records(name)},
                    expected,
                    2 * PATIENCE_S,
                )
        assert_denied(site)

    work_on(flow.source, 1)
    flow.wait_until(lambda: flow.command("status")["verdict"] == "ready", "the standby")
    assert_denied(flow.target)
    assert not flow.target.takes_a_write_by("app", topic)
    flow.fail_over()
    work_on(flow.target, 2)
    flow.fail_back()
    work_on(flow.source, 3)
    assert_denied(flow.target)
    assert not flow.target.takes_a_write_by("app", topic)


def test_streams_applications_fail_over_to_the_engine(sites, between, engine, application, tmp_path):
    flow = between(sites[0], engine, IDENTITY | {"sync.topic.acls.enabled": False})
    topic = flow.topic("words")
    outputs = [flow.topic(f"words-{protocol}-counts") for protocol in ("classic", "streams")]
    flow.start()
    for turn, site in enumerate((flow.source, engine), 1):
        site.append(topic, [Record(value=b"word")] * 5)
        with Process(application(site, topic, "count", logs_in=False), tmp_path / f"count-{turn}.log"):
            for output in outputs:
                wait_for_value(
                    lambda site=site, name=output: [each.value for each in site.records(name)][-1:],
                    [b"%d" % (5 * turn)],
                    2 * PATIENCE_S,
                )
        if site is flow.source:
            flow.fail_over()


def test_a_share_group_gets_exactly_its_open_records_on_each_site(flow, application, between, engine):
    topic, group = flow.topic("jobs"), flow.group("workers")
    earliest = ConfigEntry("share.auto.offset.reset", "earliest", incremental_operation=AlterConfigOpType.SET)
    result_of(
        flow.source.admin.incremental_alter_configs(
            [ConfigResource("group", group, incremental_configs=[earliest])]
        )
    )

    def assert_takes(site, records):
        taken = run(*application(site, topic, "take", len(records), group=group)).stdout
        assert taken.split() == [record.value.decode() for record in records]

    flow.source.append(topic, done := numbered(6))
    assert_takes(flow.source, done)
    to_engine = between(flow.source, engine)
    to_engine.write()
    assert "has no share groups" in twinlog("check", to_engine.file, "--connect", "--json").stdout
    flow.source.append(topic, waiting := numbered(4, first=6))
    flow.start()
    flow.wait_for_checkpoint(group)
    flow.mirror.stop()
    flow.fail_over("--force")
    settings = flow.target.admin.describe_configs([ConfigResource("group", group)])
    assert next(iter(settings.values())).result()["share.auto.offset.reset"].value == "earliest"
    assert_takes(flow.target, waiting)
    flow.target.append(topic, later := numbered(3, first=10))
    flow.fail_back()
    assert_takes(flow.source, later)
