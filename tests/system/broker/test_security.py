"""TLS and SASL on the engine's listeners, with librdkafka, kcat and Kafka's Java client."""

import ssl
from pathlib import Path

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialDeletion,
    UserScramCredentialUpsertion,
)

from harness.brokers import Engine
from harness.process import free_port, kafka_tool, run, twinlog, write_properties
from harness.site import Site, result_of
from harness.waiting import wait_until
from harness.wire import Connection, encode

SASL_HANDSHAKE, SASL_AUTHENTICATE = 17, 36
PLAIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required"
SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required"
PROTOCOLS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, the broker, Alice and Bob; and a stranger, who calls herself Alice."""
    folder = tmp_path_factory.mktemp("keys")

    def make(name, subject, signed=True):
        signer = ("-CA", folder / "ca.crt", "-CAkey", folder / "ca.key") if signed else ()
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"),
            *("-subj", subject, "-addext", "subjectAltName=IP:127.0.0.1", *signer),
            *("-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"),
        )

    make("ca", "/CN=authority", signed=False)
    make("stranger", "/O=Example/CN=Alice", signed=False)
    for name in ("broker", "Alice", "Bob"):
        make(name, f"/O=Example/CN={name}")
    run(
        *("openssl", "pkcs12", "-export", "-in", folder / "broker.crt", "-inkey", folder / "broker.key"),
        *("-out", folder / "broker.p12", "-passout", "pass:store-secret"),
    )
    return folder


class SecuredEngine(Engine):
    """A listener of each kind. Alice and the users of the plain one may do all, and others nothing."""

    def __init__(self, folder, keys, settings=None):
        super().__init__(folder)
        self.keys = keys
        self.address = {name: f"127.0.0.1:{free_port()}" for name in PROTOCOLS}
        users = f'{PLAIN_MODULE} user_alice="alice-secret" user_bob="bob-secret";'
        self.settings |= {
            "listeners": ",".join(
                f"{n}://{a}" for n, a in (self.address | {"PLAINTEXT": self.bootstrap}).items()
            ),
            "listener.security.protocol.map": ",".join(f"{n}:{p}" for n, p in PROTOCOLS.items()),
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": keys / "broker.p12",
            "ssl.keystore.password": "store-secret",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": keys / "ca.crt",
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(A.*?),O=Example$/$1/L, DEFAULT",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": users,
            "listener.name.both.plain.sasl.jaas.config": users,
            "listener.name.both.scram-sha-512.sasl.jaas.config": f'{SCRAM_MODULE} user_alice="alice-secret";',
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:alice",
        } | (settings or {})

    def kcat(self, listener, settings, *arguments, **options):
        own = {"security.protocol": PROTOCOLS[listener], "ssl.ca.location": self.keys / "ca.crt"}
        flags = [f"-X{key}={value}" for key, value in (own | settings).items()]
        return run("kcat", "-b", self.address[listener], *flags, *arguments, **options)

    def certificate(self, name):
        return {
            "ssl.certificate.location": self.keys / f"{name}.crt",
            "ssl.key.location": self.keys / f"{name}.key",
        }

    def login_error(self, settings):
        """What a current librdkafka reports of a login on the SASL listener; None if it succeeds."""
        errors = []
        own = {"security.protocol": "SASL_PLAINTEXT", "error_cb": errors.append, "log_level": 0}
        admin = AdminClient(Site(self.address["SASL"]).client_settings(own | settings))
        described = admin.describe_cluster()
        wait_until(lambda: admin.poll(0) or described.done())
        return errors[0].str() if errors else None

    def set_scram(self, user, password, mechanism):
        change = UserScramCredentialUpsertion(user, ScramCredentialInfo(mechanism, 8192), password.encode())
        result_of(self.admin.alter_user_scram_credentials([change]))


def login(mechanism, user, password):
    return {"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password}


def log_in_raw(connection, user):
    """Returns (error code, the session's lifetime)."""
    assert connection.call(SASL_HANDSHAKE, 1, "str", ("PLAIN",), "i16 [str]")[0] == 0
    message = f"\0{user}\0{user}-secret".encode()
    error, _, _, lifetime = connection.call(SASL_AUTHENTICATE, 1, "bytes", (message,), "i16 str bytes i64")
    return error, lifetime


@pytest.fixture
def secured(tmp_path, keys):
    with SecuredEngine(tmp_path, keys) as engine:
        yield engine
        assert "secret" not in engine.log()


@pytest.mark.parametrize("way", ["TLS", "MUTUAL", "SASL PLAIN", "BOTH PLAIN", "BOTH SCRAM-SHA-512"])
def test_kcat_writes_and_reads_through_each_kind_of_listener(secured, way):
    """Debian 12's kcat sends SCRAM's nonce doubled."""
    listener, _, mechanism = way.partition(" ")
    settings = login(mechanism, "alice", "alice-secret") if mechanism else {}
    settings |= secured.certificate("Alice") if listener == "MUTUAL" else {}
    lines = "".join(f"{number:01000}\n" for number in range(3000))
    secured.kcat(listener, settings, "-P", "-t", secured.create_topic("t"), input=lines)
    assert secured.kcat(listener, settings, "-C", "-t", "t", "-c", 3000).stdout == lines


def test_a_client_is_known_by_its_certificate_or_login(secured):
    secured.create_topic("hidden")
    for listener, alice, bob in [
        ("MUTUAL", secured.certificate("Alice"), secured.certificate("Bob")),
        ("BOTH", login("PLAIN", "alice", "alice-secret"), login("PLAIN", "bob", "bob-secret")),
    ]:
        assert "hidden" in secured.kcat(listener, alice, "-L").stdout
        assert "hidden" not in secured.kcat(listener, bob, "-L").stdout


@pytest.mark.parametrize("holder", [None, "stranger"])
def test_mutual_tls_refuses_a_missing_or_foreign_certificate(secured, keys, holder):
    context = ssl.create_default_context(cafile=keys / "ca.crt")
    if holder:
        context.load_cert_chain(keys / f"{holder}.crt", keys / f"{holder}.key")
    with Connection(secured.address["MUTUAL"]) as plain, pytest.raises((ssl.SSLError, ConnectionError)):
        context.wrap_socket(plain.socket.dup(), server_hostname="127.0.0.1").recv(1)
    secured.wait_for_log("to MUTUAL", "certificate")


def test_a_wrong_password_and_an_unknown_user_look_alike(secured):
    for mechanism, kind in [("PLAIN", None), ("SCRAM-SHA-256", ScramMechanism.SCRAM_SHA_256)]:
        if kind:
            secured.set_scram("alice", "alice-secret", kind)
        assert secured.login_error(login(mechanism, "alice", "alice-secret")) is None
        for user in ("alice", "nobody"):
            error = secured.login_error(login(mechanism, user, "wrong-secret"))
            assert "authentication failed: invalid" in error.lower()


def test_scram_credentials_are_set_described_and_deleted_while_running(secured):
    carol = login("SCRAM-SHA-512", "carol", "carol-secret")
    secured.set_scram("carol", "carol-secret", ScramMechanism.SCRAM_SHA_512)
    secured.kill()
    secured.start()
    assert secured.login_error(carol) is None
    assert secured.login_error(carol | {"sasl.mechanism": "SCRAM-SHA-256"})
    [info] = result_of(secured.admin.describe_user_scram_credentials(["carol"])).scram_credential_infos
    assert (info.mechanism, info.iterations) == (ScramMechanism.SCRAM_SHA_512, 8192)
    assert b"carol-secret" not in (secured.data / "metadata.log").read_bytes()

    deletion = UserScramCredentialDeletion("carol", ScramMechanism.SCRAM_SHA_512)
    result_of(secured.admin.alter_user_scram_credentials([deletion]))
    assert secured.login_error(carol)
    with pytest.raises(KafkaException, match="RESOURCE_NOT_FOUND"):
        result_of(secured.admin.alter_user_scram_credentials([deletion]))


def test_kafkas_java_client_logs_in_over_tls_and_renews_its_session(tmp_path, keys):
    client = {
        "security.protocol": "SASL_SSL",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.crt",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.jaas.config": f'{SCRAM_MODULE} username="alice" password="alice-secret";',
    }
    with SecuredEngine(tmp_path, keys, {"connections.max.reauth.ms": 1000}) as engine:
        file = write_properties(tmp_path / "client", client | {"bootstrap.servers": engine.address["BOTH"]})
        written = kafka_tool(Path(__file__).with_name("Reauthenticate.java"), file, engine.create_topic("t"))
        assert engine.end_offset("t") == int(written) > 0


def test_nothing_is_served_before_the_login_or_after_a_failed_one(secured):
    with Connection(secured.address["SASL"]) as connection, pytest.raises(ConnectionError):
        connection.metadata()
    secured.wait_for_log("Metadata without being logged in")
    with Connection(secured.address["SASL"]) as connection:
        assert log_in_raw(connection, "nobody")[0] == 58
        with pytest.raises(ConnectionError):
            connection.metadata()
    with Connection(secured.address["SASL"]) as connection:
        answer = connection.call(SASL_HANDSHAKE, 1, "str", ("GSSAPI",), "i16 [str]")
        assert answer == (33, ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])


def test_the_first_handshake_version_sends_its_message_bare(secured):
    with Connection(secured.address["SASL"]) as connection:
        assert connection.call(SASL_HANDSHAKE, 0, "str", ("PLAIN",), "i16 [str]")[0] == 0
        connection.socket.sendall(encode("bytes", b"\0alice\0alice-secret"))
        assert connection.socket.recv(4) == encode("bytes", b"")
        assert connection.metadata()[0]


def test_a_session_that_is_not_renewed_ends(tmp_path, keys):
    with (
        SecuredEngine(tmp_path, keys, {"connections.max.reauth.ms": 200}) as engine,
        Connection(engine.address["SASL"]) as connection,
    ):
        assert log_in_raw(connection, "alice") == (0, 200)
        with pytest.raises(ConnectionError):
            wait_until(lambda: not connection.metadata())


@pytest.mark.parametrize("listener", ["TLS", "SASL"])
def test_dripping_bytes_buys_no_time_to_log_in(tmp_path, keys, listener):
    start = b"\x16\x03\x01\x3f\x00" if listener == "TLS" else b"\0\0\x3f\0"
    with (
        SecuredEngine(tmp_path, keys, {"connections.max.authentication.ms": 200}) as engine,
        Connection(engine.address[listener]) as connection,
    ):
        connection.socket.sendall(start)
        with pytest.raises(ConnectionError):
            wait_until(lambda: connection.socket.sendall(b"\0"))
        engine.wait_for_log("connections.max.authentication.ms")


def test_requests_are_small_until_the_login(secured):
    with Connection(secured.address["SASL"]) as connection:
        connection.socket.sendall(encode("i32", 1 << 20))
        secured.wait_for_log("sasl.server.max.receive.size")


def test_users_may_come_from_the_jaas_file_of_kafka_opts(tmp_path, keys):
    (tmp_path / "jaas").write_text(f'KafkaServer {{\n  {PLAIN_MODULE}\n  user_dora="dora-secret";\n}};\n')
    engine = SecuredEngine(tmp_path, keys, {"listener.name.sasl.plain.sasl.jaas.config": None})
    engine.env = {"KAFKA_OPTS": f"-Xmx1G -Djava.security.auth.login.config={tmp_path}/jaas -Dother=1"}
    with engine:
        assert engine.login_error(login("PLAIN", "dora", "dora-secret")) is None


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("ssl.keystore.password", "wrong-secret", "password is wrong"),
        ("ssl.principal.mapping.rules", "RULE:(/x/", "not a regular expression"),
        ("sasl.enabled.mechanisms", "PLAIN,GSSAPI", "must list"),
        ("listener.name.sasl.plain.sasl.jaas.config", None, "must list the users"),
        ("listener.name.sasl.plain.sasl.jaas.config", f'{PLAIN_MODULE} user_a="open-secret', ""),
        (
            "listener.name.sasl.plain.sasl.server.callback.handler.class",
            "com.example.Ldap",
            "no Java classes",
        ),
    ],
)
def test_a_mistake_in_a_security_key_is_named_without_its_secret(tmp_path, keys, key, value, words):
    file = write_properties(tmp_path / "file", SecuredEngine(tmp_path, keys, {key: value}).settings)
    [error] = twinlog("broker", file, status=1).stderr.splitlines()
    assert f" {key}: " in error and words in error
    assert "secret" not in error.replace(str(tmp_path), "")
