"""The situations that MirrorMaker 2's own integration suite covers, in each of its set-ups."""

import itertools
from contextlib import closing

import pytest

from harness.batches import numbered
from harness.brokers import Kafka
from harness.internal_topics import checkpoints, offset_syncs
from harness.logs import Transactions
from harness.mirror import EXACTLY_ONCE
from harness.process import free_port, run
from harness.site import record_of
from harness.waiting import PATIENCE_S, wait_for_value

IDENTITY = "org.apache.kafka.connect.mirror.IdentityReplicationPolicy"
SYNC_GROUPS = {"sync.group.offsets.enabled": True}
HEARTBEATS = {"emit.heartbeats.enabled": None, "heartbeats.replication.enabled": None}
DAY_MS = 86_400_000


@pytest.fixture(scope="module")
def tls_kafka(tmp_path_factory):
    """A broker with a TLS listener for the mirror, beside the plain one that the test uses."""
    folder = tmp_path_factory.mktemp("tls-kafka")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-noenc",
        *subject,
        "-keyout",
        key,
        "-out",
        certificate,
    )
    (folder / "store.pem").write_text(key.read_text() + certificate.read_text())
    kafka = Kafka(folder, {"ssl.keystore.type": "PEM", "ssl.keystore.location": folder / "store.pem"})
    address = f"127.0.0.1:{free_port()}"
    kafka.settings["listeners"] += f",SSL://{address}"
    kafka.settings["listener.security.protocol.map"] = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL"
    mirror_settings = {
        "B.bootstrap.servers": address,
        "B.security.protocol": "SSL",
        "B.ssl.truststore.type": "PEM",
        "B.ssl.truststore.location": certificate,
    }
    with kafka:
        yield kafka, mirror_settings


@pytest.fixture(
    params=[
        "default",
        "identity",
        pytest.param("tls", marks=pytest.mark.xdist_group("tls")),
        "transactions",
        "exactly-once",
    ]
)
def setup(request):
    return request.param


@pytest.fixture
def target(request, setup):
    if setup == "tls":
        return request.getfixturevalue("tls_kafka")
    settings = {"identity": {"replication.policy.class": IDENTITY}, "exactly-once": EXACTLY_ONCE}
    return request.getfixturevalue("kafka_b"), settings.get(setup, {})


@pytest.fixture
def flow(kafka_a, target, flow_between):
    return flow_between(kafka_a, *target)


@pytest.fixture
def write(flow, setup, name):
    """Appends ten new records to a source partition, and returns the offset after the last."""
    numbers = itertools.count(step=10)
    transactions = Transactions(flow.source, name) if setup == "transactions" else None

    def append(topic, partition=0):
        records = numbered(10, first=next(numbers))
        if transactions:
            transactions.begin(topic, records, partition).commit()
        else:
            flow.source.append(topic, records, partition)
        wait_for_value(lambda: flow.source.records(topic, partition)[-10:], records)
        return max(flow.source.read(topic, partition)) + 1

    return append


def first_unread(site, group, topic):
    with closing(site.consumer(group)) as consumer:
        consumer.subscribe([topic])
        return record_of(consumer.poll(PATIENCE_S))


def place_of(flow, topic, index):
    """The target offset of a copied record. Under exactly-once, markers lie among the records."""
    flow.assert_copied(topic)
    return list(flow.target.read(flow.remote(topic)))[index]


def wait_for_setting(flow, topic, key, value):
    wait_for_value(lambda: flow.target.config(flow.remote(topic))[key], str(value))


def test_data_settings_and_heartbeats_arrive_and_a_group_fails_over_and_back(flow, write, setup):
    two_way = setup != "identity"
    topic, group = flow.topic(config={"cleanup.policy": "compact"}), flow.group()
    flow.source.commit(group, topic, write(topic))
    write(topic)
    flow.start(SYNC_GROUPS | HEARTBEATS | {"B->A.enabled": two_way})
    flow.assert_copied(topic)
    assert flow.target.config(flow.remote(topic))["cleanup.policy"] == "compact"
    flow.wait_until(lambda: flow.target.end_offset(f"{flow.a}.heartbeats"), "A's heartbeats on B")
    flow.wait_for_position(group, topic, place_of(flow, topic, 10))
    assert first_unread(flow.target, group, flow.remote(topic)) == flow.source.records(topic)[10]
    if not two_way:
        return

    written_on_b, copy_on_a = numbered(10, first=500), f"{flow.b}.{topic}"
    flow.target.append(flow.target.create_topic(topic), written_on_b)
    flow.target.commit(group, topic, 6)
    flow.wait_until(lambda: flow.source.end_offset(f"{flow.b}.heartbeats"), "B's heartbeats on A")
    wait_for_value(lambda: flow.source.committed(group, copy_on_a), 6)
    assert first_unread(flow.source, group, copy_on_a) == written_on_b[6]


def test_a_later_topic_is_copied_without_its_excluded_setting(flow, write):
    first = flow.topic("first")
    write(first)
    flow.start({"config.properties.exclude": r"delete\\.retention\\..*"})
    flow.assert_copied(first)

    later = flow.topic("later", config={"delete.retention.ms": 1000, "retention.bytes": 1 << 30})
    write(later)
    flow.assert_copied(later)
    config = flow.target.config(flow.remote(later))
    assert (config["delete.retention.ms"], config["retention.bytes"]) == (str(DAY_MS), str(1 << 30))


def test_only_a_partition_with_a_copied_record_gets_a_checkpoint(flow, write):
    topic, group = flow.topic(partitions=2), flow.group()
    flow.source.commit(group, topic, 0, partition=1)
    flow.source.commit(group, topic, write(topic))
    flow.start()
    flow.assert_copied(topic)
    flow.wait_until(lambda: checkpoints(flow, group, topic), "a checkpoint")
    assert flow.target.read(flow.remote(topic), 1) == {}
    assert checkpoints(flow, group, topic, 1) == []

    end = write(topic, 1)
    flow.source.commit(group, topic, end, partition=1)
    wait_for_value(lambda: checkpoints(flow, group, topic, 1)[-1:], [(end, 10, "")])


@pytest.mark.parametrize("offset_lag_max", [None, 0])
def test_group_sync_covers_later_topics_and_goes_on_after_a_restart(flow, write, offset_lag_max):
    first, group = flow.topic("first"), flow.group()
    flow.source.commit(group, first, write(first))
    mirror = flow.start(SYNC_GROUPS | {"offset.lag.max": offset_lag_max})
    flow.wait_for_position(group, first, 10)

    later = flow.topic("later")
    flow.source.commit(group, later, write(later))
    flow.wait_for_position(group, later, 10)

    assert mirror.stop() == 0
    flow.source.commit(group, first, write(first))
    mirror.start()
    flow.wait_for_position(group, first, place_of(flow, first, 19) + 1)
    translated = [checkpoint.downstream for checkpoint in checkpoints(flow, group, first)]
    assert translated == sorted(translated)


def test_checkpoints_follow_a_group_far_behind_the_copy_up_and_down(flow, write):
    topic, group = flow.topic(), flow.group()
    ends = [write(topic), write(topic)]
    flow.source.append(topic, numbered(20_000))
    flow.start()
    for upstream, index in [(ends[0], 10), (ends[1], 20), (3, 3)]:
        downstream = place_of(flow, topic, index)
        flow.source.commit(group, topic, upstream)
        wait_for_value(lambda: checkpoints(flow, group, topic)[-1:], [(upstream, downstream, "")])


def test_without_offset_syncs_data_flows_and_no_syncs_topic_appears(flow, write):
    topic = flow.topic()
    write(topic)
    flow.start({"emit.offset-syncs.enabled": False})
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    topics = flow.source.topics() | flow.target.topics()
    assert not [name for name in topics if "offset-syncs" in name and flow.name in name]


def test_offset_syncs_on_the_target_leave_the_source_unwritten(flow, write):
    topic, group = flow.topic(), flow.group()
    end = write(topic)
    flow.source.commit(group, topic, end)
    flow.start({"offset-syncs.topic.location": "target"})
    wait_for_value(lambda: checkpoints(flow, group, topic)[-1:], [(end, 10, "")])
    assert flow.mirror.stop() == 0
    assert offset_syncs(flow.target, f"mm2-offset-syncs.{flow.a}.internal", topic)[-1] == (9, 9)
    assert [name for name in flow.source.topics() if flow.name in name] == [topic]


def test_config_sync_overwrites_all_but_excluded_settings_and_retention_and_removes_its_own(flow):
    keys = ("segment.ms", "file.delete.delay.ms", "retention.ms")
    topic = flow.topic(config=dict.fromkeys(keys, 2 * DAY_MS))
    remote = flow.target.create_topic(flow.remote(topic), config=dict.fromkeys(keys, 3 * DAY_MS))
    flow.start({"config.properties.exclude": r"file\\.delete\\..*"})
    wait_for_setting(flow, topic, "segment.ms", 2 * DAY_MS)

    flow.source.alter_config(topic, {"segment.ms": None})
    wait_for_setting(flow, topic, "segment.ms", 7 * DAY_MS)
    config = flow.target.config(remote)
    assert (config["file.delete.delay.ms"], config["retention.ms"]) == (str(3 * DAY_MS), str(3 * DAY_MS))


def test_source_defaults_replace_the_targets_overrides_unless_excluded(flow):
    topic = flow.topic()
    own = {"retention.ms": 3 * DAY_MS, "delete.retention.ms": 3 * DAY_MS}
    remote = flow.target.create_topic(flow.remote(topic), config=own)
    flow.start({"A->B.use.defaults.from": "source", "config.properties.exclude": r"delete\\.retention\\.ms"})
    wait_for_setting(flow, topic, "retention.ms", 7 * DAY_MS)
    assert flow.target.config(remote)["delete.retention.ms"] == str(3 * DAY_MS)


def test_auto_offset_reset_latest_copies_only_what_is_written_after_the_start(flow, write):
    topic = flow.topic()
    write(topic)
    flow.start({"A.consumer.auto.offset.reset": "latest"})

    def copies():
        write(topic)
        return flow.target.end_offset(flow.remote(topic)) and flow.target.records(flow.remote(topic))

    flow.wait_until(copies, "the link to start")
    written = flow.source.records(topic)
    first = written.index(flow.target.records(flow.remote(topic))[0])
    assert first >= 10
    flow.assert_copied(topic, written[first:])
