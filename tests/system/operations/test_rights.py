"""A mirror with no more rights than it needs."""

import pytest
from confluent_kafka.admin import AclBinding

from harness.batches import numbered
from harness.brokers import Kafka
from harness.mirror import MirrorMaker2
from harness.process import free_port
from harness.site import result_of

LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required {};"
LISTENERS = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", "SASL_PLAINTEXT": "SASL_PLAINTEXT"}
JVM_PATIENCE_S = 240


def guarded_kafka(folder):
    """Tests are super users on `.bootstrap`; the user "mirror" logs in on `.login`."""
    kafka = Kafka(folder)
    kafka.login = f"127.0.0.1:{free_port()}"
    kafka.settings["listeners"] += f",SASL_PLAINTEXT://{kafka.login}"
    kafka.settings |= {
        "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in LISTENERS.items()),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": LOGIN.format('user_mirror="made-up"'),
    }
    return kafka


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with guarded_kafka(tmp_path_factory.mktemp("a")) as a, guarded_kafka(tmp_path_factory.mktemp("b")) as b:
        yield a, b


def grant(site, kind, name, operations, user="mirror", pattern="LITERAL", permission="ALLOW"):
    for operation in operations.split():
        binding = AclBinding(kind, name, pattern, f"User:{user}", "*", operation, permission)
        result_of(site.admin.create_acls([binding]))


def with_least_rights(flow):
    """What MirrorMaker 2 needs to copy records and write checkpoints, and nothing more."""
    for alias, site in (("A", flow.source), ("B", flow.target)):
        flow.settings[f"{alias}.bootstrap.servers"] = site.login
    flow.settings |= {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": LOGIN.format('username="mirror" password="made-up"'),
        "offset-syncs.topic.location": "target",
        "sync.topic.acls.enabled": False,
    }
    grant(flow.source, "TOPIC", flow.name, "READ DESCRIBE_CONFIGS", pattern="PREFIXED")
    grant(flow.source, "GROUP", flow.name, "DESCRIBE", pattern="PREFIXED")
    grant(flow.target, "TOPIC", f"{flow.a}.", "CREATE WRITE ALTER ALTER_CONFIGS", pattern="PREFIXED")
    grant(flow.target, "TOPIC", "heartbeats", "CREATE WRITE")
    grant(flow.target, "GROUP", f"{flow.a}-mm2", "READ")
    for kind in ("configs", "offsets", "status", "offset-syncs"):
        grant(flow.target, "TOPIC", f"mm2-{kind}.{flow.a}.internal", "CREATE READ WRITE DESCRIBE_CONFIGS")


def test_a_target_with_no_authorizer_does_not_stop_the_copy(guarded, kafka_b, flow_between):
    flow = flow_between(guarded[0], kafka_b)
    topic = flow.topic()
    grant(flow.source, "TOPIC", topic, "READ", user="reader")
    flow.source.append(topic, numbered(5))
    flow.start().wait_for_log(flow.b, "has no authorizer")
    flow.assert_copied(topic)


def test_a_takeover_under_the_least_rights_of_mirror_maker(guarded, flow_between):
    flow = flow_between(*guarded)
    with_least_rights(flow)
    topic = flow.topic()
    flow.source.append(topic, numbered(20))
    flow.start(program=MirrorMaker2, arguments=["--clusters", flow.b])
    flow.wait_for_end(topic, 20, timeout=JVM_PATIENCE_S)
    flow.mirror.stop()

    # The state topic is the one right that Twinlog needs on top, and it says so.
    flow.source.append(topic, numbered(20, first=20))
    state_topic = f"mm2-twinlog.{flow.a}.internal"
    flow.start().wait_for_log("warning", state_topic, "grant")
    assert flow.target.end_offset(flow.remote(topic)) == 20
    grant(flow.target, "TOPIC", state_topic, "CREATE READ WRITE")
    flow.assert_copied(topic)

    # A clean restart needs no READ on the copy.
    assert flow.mirror.stop() == 0
    flow.source.append(topic, numbered(20, first=40))
    flow.start()
    flow.assert_copied(topic)
    assert not flow.mirror.log_lines("at-least-once")


def test_without_read_on_the_target_a_crash_repeats_but_loses_nothing(guarded, flow_between):
    flow = flow_between(*guarded)
    with_least_rights(flow)
    grant(flow.target, "TOPIC", f"mm2-twinlog.{flow.a}.internal", "CREATE READ WRITE")
    topic, records = flow.topic(), numbered(10)
    flow.source.append(topic, records[:5])
    flow.start()
    flow.assert_copied(topic)
    flow.mirror.kill()

    flow.target.append(flow.remote(topic), records[5:7])  # As if they had been in flight.
    flow.source.append(topic, records[5:])
    flow.start().wait_for_log("without READ", "at-least-once")
    flow.wait_until(lambda: flow.target.records(flow.remote(topic))[-5:] == records[5:], "the rest")
