"""Clients keep their own logins through a gateway, and never get the mirror's."""

import pytest
from confluent_kafka.admin import AclBinding

from harness.access import EngineWithAcls, KafkaWithUsers, login_keys, takes_a_write
from harness.authorities import Certificates
from harness.brokers import Engine
from harness.clusters import EngineCluster
from harness.gateway import gateway_keys, start_with_gateway, wait_for_gateways
from harness.mirror import IDENTITY
from harness.process import free_port, kafka_tool, twinlog
from harness.site import Site, result_of
from harness.waiting import PATIENCE_S
from harness.wire import Connection


def test_the_brokers_acls_apply_to_the_real_user_on_both_sites(stack, tmp_path, between, name):
    source, target = KafkaWithUsers.pair(tmp_path, stack)
    certificates = Certificates(tmp_path)
    keys, address = gateway_keys("SASL_SSL")
    keys |= {
        "A->B.gateway.ssl.keystore.type": "PEM",
        "A->B.gateway.ssl.keystore.location": certificates / "broker.pem",
    }
    flow = between(source, target, keys | login_keys(source, target))
    topic = flow.topic()
    for kind in ("TOPIC", "TRANSACTIONAL_ID"):
        source.add_acl("app", kind, name, "WRITE", pattern="PREFIXED")
    flow.start()
    wait_for_gateways(flow)

    def as_user(user):
        tls = {"security.protocol": "SASL_SSL", "ssl.ca.location": str(certificates / "root.crt")}
        return source.as_user(user) | tls | {"bootstrap.servers": address}

    gateway = Site(address)
    producer = gateway.producer(as_user("app") | {"enable.idempotence": True})
    for switch in (flow.fail_over, flow.fail_back):
        producer.produce(topic, b"before")
        assert producer.flush(PATIENCE_S) == 0
        switch()
        producer.produce(topic, b"after")
        assert producer.flush(PATIENCE_S) == 0
        assert not takes_a_write(gateway, topic, as_user("banned"))
    assert [record.value for record in source.records(topic)] == [b"before", b"after"] * 2


def test_under_tls_brokers_have_names_on_one_port(stack, tmp_path, between, engine):
    flow = between(stack.enter_context(EngineCluster(tmp_path / "a")), engine)
    certificates, port = Certificates(tmp_path), free_port()
    topic = flow.topic(partitions=3)
    keys = {
        "listeners": f"SSL://127.0.0.1:{port}",
        "advertised.listeners": f"SSL://all.kafka.test:{port}",
        "broker.hosts": "Broker-{id}.kafka.test",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "wildcard.pem",
    }
    flow.start(IDENTITY | {f"A->B.gateway.{key}": value for key, value in keys.items()})
    wait_for_gateways(flow)
    hosts = tmp_path / "hosts"
    hosts.write_text(
        "".join(f"127.0.0.1 {host}.kafka.test\n" for host in ("all", "broker-1", "broker-2", "broker-3"))
    )
    client = [
        f"bootstrap.servers=all.kafka.test:{port}",
        "security.protocol=SSL",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={certificates / 'root.crt'}",
        "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner",
        "retries=1",
    ]
    load = ["--topic", topic, "--num-records", 30, "--record-size", 10, "--throughput", -1]
    kafka_tool(
        "producer-perf-test",
        *load,
        "--command-property",
        *client,
        env={"KAFKA_OPTS": f"-Djdk.net.hosts.file={hosts}"},
    )
    assert [flow.source.end_offset(topic, index) for index in range(3)] == [10] * 3


def test_nothing_is_served_before_a_login(stack, tmp_path, between):
    users = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="p"'
    settings = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{users} user_u="p";',
    }
    sites, logins = [], {}
    for alias in "AB":
        site, login = Engine(tmp_path / alias, settings), f"127.0.0.1:{free_port()}"
        site.settings["listeners"] += f",SASL_PLAINTEXT://{login}"
        sites.append(stack.enter_context(site))
        logins[f"{alias}.bootstrap.servers"] = login
    keys, address = gateway_keys("SASL_PLAINTEXT")
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    flow = between(*sites, keys | logins | login | {"sasl.jaas.config": f"{users};"})
    topic = flow.topic()
    flow.start()
    wait_for_gateways(flow)
    with Connection(address) as connection, pytest.raises(ConnectionError):
        connection.metadata()
    flow.mirror.wait_for_log("without being logged in")
    assert takes_a_write(Site(address), topic, login | {"sasl.username": "u", "sasl.password": "p"})


def test_acls_that_name_hosts_stop_the_gateway_unless_the_file_accepts_them(stack, tmp_path, between):
    flow = between(*(stack.enter_context(EngineWithAcls(tmp_path / site)) for site in "ab"))
    gateway = start_with_gateway(flow)
    result_of(
        flow.source.admin.create_acls(
            [AclBinding("TOPIC", "t", "LITERAL", "User:app", "10.0.0.1", "READ", "ALLOW")]
        )
    )
    assert "names the host 10.0.0.1" in flow.wait_for_risk("gateway")[0]["detail"]
    with pytest.raises(ConnectionError):
        gateway.metadata()
    flow.mirror.stop()
    assert start_with_gateway(flow, {"A->B.gateway.accept.host.acls": True}).metadata()


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"replication.policy.class": None}, "unchanged topic names"),
        ({"B->A.enabled": True}, "one live site"),
        ({"A->B.gateway.broker.hosts": "broker-{id}.test"}, "use SSL or SASL_SSL"),
        ({"A->B.gateway.listeners": "host:19000"}, "PLAINTEXT://host:19000"),
        ({"A->B.gateway.listeners": "PLAINTEXT://0.0.0.0:19000"}, "gateway.advertised.listeners"),
        ({"A->B.gateway.listeners": "SASL_PLAINTEXT://host:19000"}, "takes no SASL login"),
        ({"A->B.gateway.listeners": "SSL://host:19000"}, "gateway.ssl.keystore"),
    ],
)
def test_check_names_what_a_gateway_cannot_serve(between, settings, cure):
    flow = between(
        Site("a:9092"), Site("b:9092"), IDENTITY | {"A->B.gateway.listeners": "PLAINTEXT://host:19000"}
    )
    assert cure in twinlog("check", flow.write(settings), "--json", status=1).stdout
