"""TLS and SASL against Apache Kafka. Source keys test the consumer, and target keys the producer."""

import os
import shutil
import time
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from harness.authorities import KEY_PASSWORD, Kdc, TokenEndpoint
from harness.batches import Record, now_ms
from harness.process import Twinlog, run, twinlog, write_properties
from harness.secured import SESSION_S, site_keys
from harness.site import result_of


def write(flow, topic, size=100):
    flow.source.append(topic, [Record(b"key", os.urandom(size), (), now_ms())])


def assert_copies(flow):
    topic = flow.topic()
    write(flow, topic, size=500_000)
    flow.assert_copied(topic)
    return topic


WAYS = {
    "tls": lambda keys: keys.on("TLS"),
    "only the issuer is trusted": lambda keys: keys.on("TLS", trust="issuer.crt"),
    "host name unchecked": lambda keys: keys.on("MISNAMED") | {"ssl.endpoint.identification.algorithm": ""},
    "jks": lambda keys: keys.on("MUTUAL") | keys.store("keys.jks"),
    "pkcs12": lambda keys: keys.on("MUTUAL", trust="trust.p12") | keys.store("keys.p12"),
    "pkcs12 of java 8": lambda keys: keys.on("MUTUAL") | keys.store("keys-of-java-8.p12"),
    "pem files": lambda keys: keys.on("MUTUAL", trust="root.crt") | keys.store("mirror.pem"),
    "inline pem": lambda keys: keys.on("MUTUAL") | keys.inline(),
    "plain": lambda keys: keys.on("LOGIN") | keys.password("PLAIN"),
    "oauthbearer": lambda keys: keys.on("TLSLOGIN") | keys.oauth(),
    "gssapi": lambda keys: keys.on("LOGIN") | keys.kerberos(),
}


@pytest.mark.parametrize("way", WAYS)
def test_copies_with(way, keys, secured_flow):
    flow = secured_flow(WAYS[way](keys), WAYS[way](keys))
    assert_copies(flow)
    assert not flow.mirror.log_lines("warning", "127.0.0.1")


@pytest.mark.parametrize("listener, mechanism", [("LOGIN", "SCRAM-SHA-256"), ("TLSLOGIN", "SCRAM-SHA-512")])
def test_copies_with_scram(listener, mechanism, keys, secured_flow):
    scram = keys.on(listener) | keys.password(mechanism)
    assert_copies(secured_flow(scram, scram))


def start_mirror_maker_1(stack, folder, keys, brokers, topic, source_keys, target_keys):
    """The command that has librdkafka alone."""
    files = []
    for broker, own, role in zip(brokers, (source_keys, target_keys), ("consumer", "producer"), strict=True):
        settings = dict(own) | {
            "bootstrap.servers": broker.addresses.get(own.get("listener"), broker.bootstrap)
        }
        if role == "consumer":
            settings |= {"group.id": topic, "auto.offset.reset": "earliest"}
        files += [f"--{role}.config", write_properties(folder / role, settings | {"listener": None})]
    arguments = ["mirror-maker", *files, "--include", topic]
    return stack.enter_context(Twinlog(arguments, folder / "log", keys.kdc.env))


@pytest.mark.parametrize("way", [*WAYS, "scram"])
def test_librdkafka_copies_with(way, keys, brokers, name, stack, tmp_path):
    for broker in brokers:
        broker.create_topic(name)
    brokers[0].append(name, [Record(b"key", b"value")])
    scram = (
        keys.on("TLSLOGIN") | keys.password("SCRAM-SHA-512"),
        keys.on("LOGIN") | keys.password("SCRAM-SHA-256"),
    )
    ends = scram if way == "scram" else [WAYS[way](keys)] * 2
    maker = start_mirror_maker_1(stack, tmp_path, keys, brokers, name, *ends)
    maker.wait_until(lambda: brokers[1].end_offset(name) == 1, "the copy")
    assert not maker.log_lines("secret-of")


def test_a_login_may_come_from_a_jaas_file_and_a_ticket_cache(keys, secured_flow, tmp_path):
    cache = tmp_path / "tickets"
    run("kinit", "-c", cache, "-k", "-t", keys.kdc.keytab("mirror"), "mirror", env=keys.kdc.env)
    jaas = tmp_path / "jaas.conf"
    module = "com.sun.security.auth.module.Krb5LoginModule required"
    jaas.write_text(
        f'KafkaClient {{\n {module}\n useTicketCache=true ticketCache="{cache}" serviceName=kafka;\n}};\n'
    )
    env = {"KAFKA_OPTS": f"-Djava.security.auth.login.config={jaas} -Xmx1G"}
    assert_copies(secured_flow(keys.on("LOGIN"), keys.on("LOGIN"), env=env))


def connections(flow):
    """The (local, remote) addresses of the connections that are open to the listeners with short sessions."""
    ports = {int(site.addresses["BRIEF"].split(":")[1]) for site in (flow.source, flow.target)}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    established = {(local, remote) for _, local, remote, state, *_ in rows if state == "01"}
    return {ends for ends in established if int(ends[1].split(":")[1], 16) in ports}


def assert_outlasts_sessions(flow, seconds):
    topic = assert_copies(flow)
    early = connections(flow)
    end = time.monotonic() + seconds

    def keep_writing():
        write(flow, topic)
        return time.monotonic() > end

    flow.wait_until(keep_writing)
    flow.assert_copied(topic)
    assert early and early <= connections(flow)


def test_tokens_and_tickets_are_renewed(keys, secured_flow):
    with TokenEndpoint(life_s=Kdc.SHORT_LIFE_S) as endpoint:
        flow = secured_flow(
            keys.on("BRIEF") | keys.oauth(endpoint), keys.on("BRIEF") | keys.kerberos("brief")
        )
        assert_outlasts_sessions(flow, Kdc.SHORT_LIFE_S + SESSION_S)
        assert len(endpoint.issued) > 1


def test_passwords_log_in_again(keys, secured_flow):
    brief = keys.on("BRIEF")
    flow = secured_flow(brief | keys.password("PLAIN"), brief | keys.password("SCRAM-SHA-512"))
    assert_outlasts_sessions(flow, 2 * SESSION_S)


def test_renewed_certificates_load_without_a_restart(keys, secured_flow, tmp_path):
    def install(name):
        Path(shutil.copy(keys.certificates / name, tmp_path / "next.pem")).rename(tmp_path / "own.pem")

    install("stranger.pem")
    mutual = keys.on("MUTUAL") | {"ssl.keystore.location": tmp_path / "own.pem"}
    flow = secured_flow(mutual, mutual)
    flow.mirror.wait_for_log("warning", "certificate")
    install("mirror.pem")
    assert_copies(flow)


def allow(site, user, kind, prefix, *operations):
    for operation in operations:
        rule = (ResourcePatternType.PREFIXED, f"User:{user}", "*", operation, AclPermissionType.ALLOW)
        result_of(site.admin.create_acls([AclBinding(kind, prefix, *rule)]))


def test_a_source_may_allow_only_reading(keys, brokers, name, secured_flow):
    allow(brokers[0], "reader", ResourceType.TOPIC, name, AclOperation.READ, AclOperation.DESCRIBE_CONFIGS)
    allow(brokers[0], "reader", ResourceType.GROUP, name, AclOperation.DESCRIBE)
    before = brokers[0].topics()
    settings = {"offset-syncs.topic.location": "target", "sync.group.offsets.enabled": True}
    # Two Kerberos principals in one process: the reader could not write to the target.
    login = keys.on("LOGIN")
    flow = secured_flow(login | keys.kerberos("reader"), login | keys.kerberos("mirror"), settings)
    topic = assert_copies(flow)
    flow.source.commit(flow.group(), topic, 1)
    flow.wait_until(lambda: flow.target.committed(flow.group(), flow.remote(topic)) == 1)
    assert flow.source.topics() - before - {"__consumer_offsets"} == {topic}


FAULTS = {
    "IP address mismatch": lambda keys: keys.on("MISNAMED"),
    "must be in the trust store": lambda keys: keys.on("TLS", trust="stranger.crt"),
    "check the key store": lambda keys: keys.on("MUTUAL"),
    "check the address and security.protocol": lambda keys: (
        keys.on("TLS") | {"security.protocol": "PLAINTEXT"}
    ),
    "the same security.protocol": lambda keys: keys.on("LOGIN") | {"security.protocol": "SSL"},
    "if it expects a login": lambda keys: keys.on("TLSLOGIN") | {"security.protocol": "SSL"},
    "expects no login": lambda keys: (
        keys.on("TLS") | keys.password("PLAIN") | {"security.protocol": "SASL_SSL"}
    ),
    "offers only": lambda keys: keys.on("LOGIN") | keys.password("SCRAM-SHA-512"),
    "Invalid username or password": lambda keys: (
        keys.on("LOGIN") | keys.password("PLAIN", password="secret-of-no")
    ),
    "invalid credentials": lambda keys: (
        keys.on("LOGIN") | keys.password("SCRAM-SHA-256", password="secret-of-no")
    ),
    "HTTP 401 invalid_client": lambda keys: keys.on("LOGIN") | keys.oauth(secret="secret-of-no"),
    "certificate is refused": lambda keys: keys.on("LOGIN") | keys.oauth(trust="stranger.crt"),
    "Kerberos: ": lambda keys: keys.on("LOGIN") | keys.kerberos("mirror", keys.kdc.keytab("reader")),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_failure_is_one_line_with_site_address_and_cause(cause, keys, secured_flow):
    wrong = FAULTS[cause](keys)
    flow = secured_flow({}, wrong)
    line = flow.mirror.wait_for_log(cause)
    assert flow.b in line
    assert flow.target.addresses[wrong["listener"]] in line
    assert flow.mirror.stop() == 0
    assert flow.mirror.log_lines(cause) == [line]


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("IP address mismatch", "certificate verify failed"),
        ("must be in the trust store", "certificate verify failed"),
        ("check the key store", " alert "),
        ("Invalid username or password", "Invalid username or password"),
        ("invalid credentials", "invalid credentials"),
    ],
)
def test_librdkafka_refuses_what_the_wire_client_refuses(fault, cause, keys, brokers, name, stack, tmp_path):
    wrong = FAULTS[fault](keys)
    maker = start_mirror_maker_1(stack, tmp_path, keys, brokers, name, wrong, {})
    maker.wait_for_log(str(tmp_path / "consumer"), brokers[0].addresses[wrong["listener"]], cause)
    assert not maker.log_lines("secret-of")


@pytest.mark.parametrize(
    "store, key, value",
    [
        ("keys.jks", "ssl.keystore.password", KEY_PASSWORD),
        ("keys.jks", "ssl.key.password", "secret-of-no"),
        ("keys.p12", "ssl.keystore.password", KEY_PASSWORD),
        ("keys.p12", "ssl.truststore.password", KEY_PASSWORD),
        ("keys.p12", "ssl.keystore.location", "/nonexistent/keys.p12"),
        ("keys.p12", "ssl.keystore.location", __file__),
    ],
)
def test_check_names_the_key_of_a_store_that_does_not_open(store, key, value, keys, brokers, flow_between):
    wrong = keys.on("MUTUAL") | keys.store(store) | {key: value}
    flow = flow_between(*brokers, site_keys("A", brokers[0], wrong))
    result = twinlog("check", flow.write(), status=1)
    assert f"{flow.a}.{key}: " in result.stdout
    assert "secret-of" not in result.stdout + result.stderr
