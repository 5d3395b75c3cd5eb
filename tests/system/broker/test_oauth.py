"""OAUTHBEARER on the engine's listeners. Tokens and key sets are made by PyJWT."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from confluent_kafka.admin import AdminClient
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from harness.brokers import Engine
from harness.process import free_port, kafka_tool, twinlog, write_properties
from harness.waiting import PATIENCE_S, wait_until
from harness.wire import Connection

SASL_HANDSHAKE, SASL_AUTHENTICATE, AUTHENTICATION_FAILED = 17, 36, 58
OAUTH = "org.apache.kafka.common.security.oauthbearer"
KEYS = {
    "rsa": rsa.generate_private_key(65537, 2048),
    "next": rsa.generate_private_key(65537, 2048),
    "weak": rsa.generate_private_key(65537, 1024),
    "p256": ec.generate_private_key(ec.SECP256R1()),
    "p521": ec.generate_private_key(ec.SECP521R1()),
}


def key_set(*names):
    def jwk(name):
        kind = jwt.algorithms.ECAlgorithm if name.startswith("p") else jwt.algorithms.RSAAlgorithm
        return kind.to_jwk(KEYS[name].public_key(), as_dict=True) | {"kid": name}

    return json.dumps({"keys": [jwk(name) for name in names]})


def token(key="rsa", algorithm="RS256", kid=None, **changes):
    now = int(time.time())
    claims = {
        "sub": "alice",
        "iss": "issuer",
        "aud": ["other", "kafka"],
        "iat": now,
        "exp": now + 600,
        "scope": "all",
    }
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(claims, KEYS.get(key, key), algorithm, {"kid": kid or key})


class KeySetHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.server.keys else 503)
        self.end_headers()
        self.wfile.write(self.server.keys.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), KeySetHandler) as server:
        server.keys = key_set("rsa", "weak", "p256", "p521")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def oauth_engine(folder, url):
    engine = Engine(folder)
    engine.login_address = f"127.0.0.1:{free_port()}"
    engine.settings["listeners"] += f",SASL_PLAINTEXT://{engine.login_address}"
    engine.settings |= {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "sasl.oauthbearer.jwks.endpoint.url": url,
        "sasl.oauthbearer.expected.issuer": "issuer",
        "listener.name.sasl_plaintext.oauthbearer.sasl.oauthbearer.expected.audience": "kafka",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:alice",
    }
    return engine


@pytest.fixture
def engine(tmp_path, provider):
    with oauth_engine(tmp_path, f"http://127.0.0.1:{provider.server_port}/keys") as engine:
        engine.create_topic("guarded")
        yield engine


def log_in(connection, bearer, header="n,,"):
    """Returns (error code, message, lifetime in ms)."""
    assert connection.call(SASL_HANDSHAKE, 1, "str", ("OAUTHBEARER",), "i16 [str]")[0] == 0
    message = f"{header}\1auth=Bearer {bearer}\1\1".encode()
    error, text, _, lifetime = connection.call(SASL_AUTHENTICATE, 1, "bytes", (message,), "i16 str bytes i64")
    return error, text, lifetime


def outcome(engine, bearer, header="n,,"):
    """After any closed connections, by which the engine asks for another try."""

    def attempt():
        with suppress(ConnectionError), Connection(engine.login_address) as connection:
            return log_in(connection, bearer, header)

    return wait_until(attempt, "a response to the login")


def test_kafkas_clients_log_in_as_the_tokens_subject(engine, tmp_path):
    def topics_seen_by(user):
        settings = {"bootstrap.servers": engine.login_address, "security.protocol": "SASL_PLAINTEXT"}
        settings |= {
            "sasl.mechanism": "OAUTHBEARER",
            "oauth_cb": lambda _: (token(sub=user), time.time() + 600),
        }
        admin = AdminClient(settings)
        admin.poll(0.1)
        return set(admin.list_topics(timeout=PATIENCE_S).topics)

    assert (topics_seen_by("alice"), topics_seen_by("bob")) == ({"guarded"}, set())

    (tmp_path / "token").write_text(token())
    client = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.jaas.config": f"{OAUTH}.OAuthBearerLoginModule required;",
        "sasl.login.callback.handler.class": f"{OAUTH}.OAuthBearerLoginCallbackHandler",
        "sasl.oauthbearer.token.endpoint.url": f"file://{tmp_path}/token",
    }
    options = [
        "--bootstrap-server",
        engine.login_address,
        "--command-config",
        write_properties(tmp_path / "client", client),
    ]
    env = {"KAFKA_OPTS": f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://{tmp_path}/token"}
    assert kafka_tool("topics", *options, "--list", env=env).split() == ["guarded"]
    assert not engine.log_lines("no effect")


@pytest.mark.filterwarnings("ignore:The .* key")
def test_each_algorithm_passes_and_each_wrong_token_is_refused_with_its_cause(engine):
    for key, algorithm in [("rsa", "RS512"), ("rsa", "PS256"), ("p256", "ES256"), ("p521", "ES512")]:
        assert outcome(engine, token(key, algorithm, aud="kafka"), "n,a=alice,")[0] == 0
    header, _, signature = token().split(".")
    wrong = [
        (token("next", kid="rsa"), "has signed"),
        (token("weak"), "has signed"),
        (token("p256", "ES256", kid="rsa"), "has signed"),
        (token("a shared secret of thirty-two bytes", "HS256", kid="rsa"), "has signed"),
        (token(None, "none", kid="rsa"), "has signed"),
        (".".join([header, token(sub="root").split(".")[1], signature]), "has signed"),
        (token(exp=int(time.time()) - 60), "expired"),
        (token(exp=None), "no expiry"),
        (token(nbf=int(time.time()) + 600), "not valid yet"),
        (token(iss="another"), "expected.issuer"),
        (token(aud="other"), "expected.audience"),
        (token(aud=None), "expected.audience"),
        (token(sub=None), "no claim sub"),
        ("opaque", "no signed JWT"),
        ("a.b.c", "no signed JWT"),
    ]
    for bearer, words in wrong:
        error, message, _ = outcome(engine, bearer)
        assert error == AUTHENTICATION_FAILED and words in message, words
        assert bearer not in engine.log()
    assert "another user's" in outcome(engine, token(), "n,a=root,")[1]


def test_a_session_ends_with_its_token(engine):
    with Connection(engine.login_address) as connection:
        error, _, lifetime = log_in(connection, token(exp=time.time() - 27))
        assert error == 0 and 0 < lifetime <= 3000
        with pytest.raises(ConnectionError):
            wait_until(lambda: not connection.metadata())


def test_keys_are_followed_through_an_outage_and_a_rotation(engine, provider):
    assert outcome(engine, token())[0] == 0
    provider.keys = ""

    def ask_for_the_new_key():
        with suppress(ConnectionError), Connection(engine.login_address) as connection:
            log_in(connection, token("next"))
        return engine.log_lines("cannot read the keys", "503")

    wait_until(ask_for_the_new_key, "a refresh to fail")
    assert outcome(engine, token())[0] == 0
    provider.keys = key_set("next")
    assert outcome(engine, token("next"))[0] == 0
    assert outcome(engine, token())[0] == AUTHENTICATION_FAILED


def test_keys_may_be_in_a_file(tmp_path):
    (tmp_path / "keys").write_text("\ufeff" + key_set("rsa") + "\r\n")
    with oauth_engine(tmp_path, f"file://{tmp_path}/keys") as engine:
        assert outcome(engine, token())[0] == 0


@pytest.mark.parametrize(
    ("url", "words"), [(None, "unsigned tokens"), ("keys", "http"), ("file:///none", "/none")]
)
def test_a_listener_without_usable_keys_is_refused(tmp_path, url, words):
    file = write_properties(tmp_path / "file", oauth_engine(tmp_path, url).settings)
    error = twinlog("broker", file, status=1).stderr
    assert "sasl.oauthbearer.jwks.endpoint.url: " in error and words in error
