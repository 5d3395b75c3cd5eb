"""`twinlog check --connect` against Apache Kafka."""

import itertools
import json
import shlex

import pytest
from confluent_kafka.admin import AclBinding

from harness.batches import Record
from harness.brokers import Kafka
from harness.process import free_port, kafka_tool, twinlog
from harness.site import Site, result_of
from harness.waiting import wait_until

PASSWORD = "made-up-walnut"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


def records(count):
    return [Record(value=b"%d" % number) for number in range(count)]


def check(flow, settings=None, status=0):
    result = twinlog("check", flow.write(settings), "--connect", "--json", status=status)
    assert PASSWORD not in result.stdout + result.stderr
    return json.loads(result.stdout)


def messages(report, severity):
    return [problem["message"] for problem in report["problems"] if problem["severity"] == severity]


def starts(report):
    return {
        (topic["source"], link["partition"]): (link["from"], link["end"])
        for topic in report["flows"][0]["topics"]
        for link in topic["partitions"]
    }


def test_it_lists_what_would_be_copied_and_left_out_and_writes_nothing(flow, name):
    orders, old = flow.topic("orders", partitions=2), flow.topic("ledger.internal")
    scratch = flow.topic("scratch")
    returned = flow.source.create_topic(f"{flow.b}.{name}-back")
    for site, topic in ((flow.source, returned), (flow.target, flow.target.create_topic(f"{name}-back"))):
        site.append(topic, [Record(value=b"mirrored", timestamp=1_700_000_000_000)])
    unlisted = flow.source.create_topic(f"other-{name}")
    flow.source.produce(orders, records(10))
    flow.source.delete_records(orders, 4)
    flow.source.commit(flow.group("reader"), orders, 5)
    flow.source.commit(flow.group("elsewhere"), scratch, 0)
    before = flow.source.topics(), flow.target.topics()

    report = check(flow, {"topics": f".*{name}-.*, absent", "topics.exclude": ".*scratch"})

    preview = report["flows"][0]
    assert [(topic["source"], topic["target"]) for topic in preview["topics"]] == [
        (topic, flow.remote(topic)) for topic in (old, orders)
    ]
    assert starts(report) == {(old, 0): (0, 0), (orders, 0): (4, 10), (orders, 1): (0, 0)}
    reasons = {
        left["name"]: left["reason"] for left in preview["topics_left_out"] + preview["groups_left_out"]
    }
    assert reasons[scratch] == "topics.exclude matches it"
    assert reasons[unlisted] == "topics does not match it"
    assert f"came from {flow.b}" in reasons[returned]
    assert "internal" in reasons["__consumer_offsets"]
    assert "no committed offset" in reasons[flow.group("elsewhere")]
    assert preview["groups"] == [flow.group("reader")]
    unmatched, once_internal = messages(report, "warning")
    assert "'absent' matches no topic" in unmatched
    assert f"MirrorMaker 3.x took {old}" in once_internal
    assert "partition 0 from offset 4 of 10" in twinlog("check", flow.file, "--connect").stdout
    for site, topics in zip((flow.source, flow.target), before, strict=True):
        assert {topic for topic in site.topics() if name in topic} <= set(topics)


def test_it_goes_on_from_stored_progress(flow):
    topic = flow.topic()
    flow.source.produce(topic, records(7))
    assert starts(check(flow, {"A.consumer.auto.offset.reset": "latest"})) == {(topic, 0): (7, 7)}
    flow.start({"A.consumer.auto.offset.reset": None})
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.source.produce(topic, records(3))
    assert starts(check(flow)) == {(topic, 0): (7, 10)}


def test_a_link_that_would_stall_is_an_error(flow):
    topic = flow.topic()
    flow.source.produce(topic, records(3))
    flow.target.produce(flow.target.create_topic(flow.remote(topic)), flow.source.records(topic))
    report = check(flow, status=1)
    assert starts(report) == {(topic, 0): (None, 3)}
    assert "twinlog reset" in messages(report, "error")[0]


def test_a_replication_factor_that_cannot_be_met_is_named_with_its_line(flow):
    flow.topic("one"), flow.topic("two")
    problems = check(flow, {"replication.factor": 3, "checkpoints.topic.replication.factor": None}, 1)[
        "problems"
    ]
    line = flow.file.read_text().splitlines().index("replication.factor=3") + 1
    assert sorted((problem["key"], problem["line"]) for problem in problems) == [
        ("checkpoints.topic.replication.factor", 0),
        ("replication.factor", line),
    ]


def test_two_aliases_for_one_cluster_are_named(kafka_a, flow_between):
    flow = flow_between(kafka_a, kafka_a)
    flow.topic()
    assert "two aliases for one cluster" in messages(check(flow), "warning")[0]


def test_a_site_that_is_down_is_an_error_unless_it_is_embedded(kafka_a, flow_between, tmp_path):
    down = f"127.0.0.1:{free_port()}"
    flow = flow_between(kafka_a, Site(down))
    topic = flow.topic()
    assert down in messages(check(flow, status=1), "error")[0]
    report = check(flow, {"B.engine.enabled": True, "B.engine.log.dirs": tmp_path / "data"})
    assert [copy["source"] for copy in report["flows"][0]["topics"]] == [topic]
    assert not (tmp_path / "data").exists()


def test_an_engine_needs_no_replication_factors(kafka_a, engine, flow_between):
    flow = flow_between(kafka_a, engine)
    flow.topic()
    factors = [key for key in flow.settings if key.endswith("replication.factor") and "syncs" not in key]
    assert check(flow, dict.fromkeys(factors))["problems"] == []
    assert not engine.topics()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A broker that refuses its two users all that they are not granted. `.bootstrap` may do anything."""
    kafka = Kafka(tmp_path_factory.mktemp("guarded"))
    kafka.login = f"127.0.0.1:{free_port()}"
    kafka.settings["listeners"] += f",SASL_PLAINTEXT://{kafka.login}"
    protocols = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
    users = f'{PLAIN} user_in="{PASSWORD}" user_out="{PASSWORD}";'
    kafka.settings |= {
        "listener.security.protocol.map": protocols,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": users,
    }
    with kafka:
        yield kafka


def login(alias, kafka, user, password=PASSWORD):
    return {
        f"{alias}.bootstrap.servers": kafka.login,
        f"{alias}.security.protocol": "SASL_PLAINTEXT",
        f"{alias}.sasl.mechanism": "PLAIN",
        f"{alias}.sasl.jaas.config": f'{PLAIN} username="{user}" password="{password}";',
    }


def grant_all_that_is_asked(flow, kafka):
    """Runs the report's commands through Kafka's own tool, as an administrator would. Returns them."""
    asked = {problem["message"] for problem in check(flow, status=None)["problems"]}
    commands = [message.split("grant them with: ")[1] for message in asked if "grant them" in message]
    for command in commands:
        script, _, address, _, _, *rest = shlex.split(command)
        assert (script, address) == ("kafka-acls.sh", kafka.login)
        kafka_tool("acls", "--bootstrap-server", kafka.bootstrap, *rest)
    return commands


def assert_mirrors_cleanly(flow, topic):
    wait_until(lambda: not check(flow, status=None)["problems"], "a clean report")
    flow.start()
    flow.assert_copied(topic)
    flow.wait_until(lambda: flow.target.committed(flow.group(), flow.remote(topic)) == 2, "the position")
    assert flow.mirror.stop() == 0
    assert not flow.mirror.log_lines("AUTHORIZATION")


def test_the_commands_for_a_target_grant_all_that_the_mirror_needs(kafka_a, guarded, flow_between):
    flow = flow_between(kafka_a, guarded, login("B", guarded, "in") | {"sync.group.offsets.enabled": True})
    topic = flow.topic()
    flow.source.produce(topic, records(3))
    flow.source.commit(flow.group(), topic, 2)
    before = guarded.topics()
    assert messages(check(flow, status=1), "error")
    assert guarded.topics() == before
    assert all("User:in " in command for command in grant_all_that_is_asked(flow, guarded))
    assert_mirrors_cleanly(flow, topic)


def test_a_refused_change_and_a_refused_trim_name_their_acls(kafka_a, guarded, flow_between):
    flow = flow_between(kafka_a, guarded, login("B", guarded, "in"))
    topic = flow.topic("app-by-user-repartition")
    flow.source.produce(topic, records(3))
    flow.source.commit(flow.group("app"), topic, 3)
    (trimming,) = (message for message in messages(check(flow, status=1), "warning") if "trim" in message)
    assert f"--operation Delete --topic {flow.remote(topic)}" in trimming

    prefixes = (flow.a, f"mm2-twinlog.{flow.a}", f"mm2-offsets.{flow.a}")
    grants = itertools.product(["TOPIC"], prefixes, ["CREATE", "READ", "WRITE", "DESCRIBE_CONFIGS"])
    for kind, prefix, operation in [*grants, ("GROUP", flow.a, "READ")]:
        binding = AclBinding(kind, prefix, "PREFIXED", "User:in", "*", operation, "ALLOW")
        result_of(guarded.admin.create_acls([binding]))
    flow.start()
    flow.assert_copied(topic)
    flow.source.delete_records(topic, 3)
    flow.source.alter_config(topic, {"retention.ms": -1})
    flow.mirror.wait_for_log("cannot trim", flow.remote(topic), "grant DELETE")
    wait_until(
        lambda: "refused setting" in [risk["kind"] for risk in flow.command("status")["risks"]], "the risk"
    )


def test_the_commands_for_a_source_reveal_its_topics_and_grant_no_writing(guarded, kafka_b, flow_between):
    settings = {"sync.group.offsets.enabled": True, "offset-syncs.topic.location": "target"}
    flow = flow_between(guarded, kafka_b, login("A", guarded, "out") | settings)
    topic = flow.topic()
    flow.source.produce(topic, records(3))
    flow.source.commit(flow.group(), topic, 2)
    assert check(flow, status=1)["flows"][0]["topics"] == []
    assert not any("Write" in command for command in grant_all_that_is_asked(flow, guarded))
    assert_mirrors_cleanly(flow, topic)


def test_a_wrong_password_is_an_error_that_names_the_site(guarded, kafka_b, flow_between):
    flow = flow_between(guarded, kafka_b, login("A", guarded, "out", PASSWORD + "s"))
    (message,) = messages(check(flow, status=1), "error")
    assert flow.a in message and guarded.login in message
