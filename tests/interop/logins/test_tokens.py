"""From one file and one environment, Twinlog asks for a token as the vendor's own library does."""

import base64
import json
from urllib.parse import unquote_plus

import jwt
import pytest
from azure.identity import (
    CertificateCredential,
    ClientSecretCredential,
    ManagedIdentityCredential,
    WorkloadIdentityCredential,
)
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from harness.clouds import GOOGLE_ACCOUNT, Cloud, unpadded
from harness.process import run, twinlog, write_properties

OAUTH = "org.apache.kafka.common.security.oauthbearer"
HANDLER = "sasl.login.callback.handler.class"
ASSERTION = "sasl.oauthbearer.assertion."


def bearer(handler, options=""):
    return {
        "sasl.mechanism": "OAUTHBEARER",
        HANDLER: handler,
        "sasl.jaas.config": f"{OAUTH}.OAuthBearerLoginModule required {options};",
    }


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """rsa.key and ec.key; rsa.pem is the first with a certificate for loopback."""
    folder = tmp_path_factory.mktemp("keys")
    request = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-newkey", "rsa:2048"]
    run(
        "openssl",
        "req",
        "-x509",
        "-noenc",
        *request,
        "-keyout",
        folder / "rsa.key",
        "-out",
        folder / "rsa.crt",
    )
    run(
        "openssl",
        "genpkey",
        "-algorithm",
        "EC",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-out",
        folder / "ec.key",
    )
    (folder / "rsa.pem").write_text((folder / "rsa.key").read_text() + (folder / "rsa.crt").read_text())
    return folder


def verified(assertion, pem):
    """Its header and claims, with times counted from its making, and without its random id."""
    header = jwt.get_unverified_header(assertion)
    key = load_pem_private_key(
        (pem / ("rsa.key" if header["alg"] == "RS256" else "ec.key")).read_bytes(), None
    )
    claims = jwt.decode(assertion, key.public_key(), [header["alg"]], {"verify_aud": False})
    times = {name: round(claims[name] - claims["iat"]) for name in ("iat", "exp", "nbf") if name in claims}
    return header | {"x5t": header.get("x5t", "").rstrip("=")}, claims | times | {"jti": "jti" in claims}


def is_signed(value):
    return value.startswith("eyJ") and not value.endswith(".e30")


def meaning(call, pem):
    fields = {
        name: verified(value, pem) if is_signed(value) else value for name, value in call.fields.items()
    }
    basic = base64.b64decode(call.headers.get("authorization", "Basic ")[6:]).decode()
    return call.method, call.path, fields, [unquote_plus(half) for half in basic.split(":")]


def token_in(message):
    return message.split("auth=Bearer ")[1].split("\1")[0]


def test_kafkas_and_strimzis_grants(cloud, client, java_logins, pem, tmp_path):
    (ready := tmp_path / "ready").write_text("a-ready-secret")
    (token := tmp_path / "token").write_text(cloud.token)
    (template := tmp_path / "template").write_text(
        '{"header": {"kid": "k"}, "payload": {"sub": "é", "roles": [1, "a"]}}'
    )
    signed = {
        f"{ASSERTION}private.key.file": pem / "rsa.key",
        f"{ASSERTION}claim.iss": "me",
        f"{ASSERTION}claim.sub": "you",
    }
    kafka = [
        {
            "sasl.oauthbearer.client.credentials.client.id": "me",
            "sasl.oauthbearer.client.credentials.client.secret": "s",
        },
        {f"{ASSERTION}file": token, "sasl.oauthbearer.scope": "a b"},
        signed
        | {f"{ASSERTION}template.file": template, "sasl.oauthbearer.client.credentials.client.id": "me"},
        signed
        | {
            "sasl.oauthbearer.jwt.retriever.class": f"{OAUTH}.JwtBearerJwtRetriever",
            f"{ASSERTION}private.key.file": pem / "ec.key",
            f"{ASSERTION}algorithm": "ES256",
            f"{ASSERTION}claim.aud": "them",
            f"{ASSERTION}claim.exp.seconds": 77,
            f"{ASSERTION}claim.jti.include": True,
        },
    ]
    strimzi = [
        'oauth.client.secret="a+b:c d" oauth.scope="a b" oauth.audience="x" oauth.sasl.extension.team="y"',
        'oauth.client.secret="s" oauth.client.credentials.grant.type="g" oauth.max.token.expiry.seconds="90"',
        'oauth.refresh.token="r" oauth.scope="a"',
        f'oauth.refresh.token.location="{ready}" oauth.client.secret="s" oauth.audience="them"',
        'oauth.password.grant.username="ann" oauth.password.grant.password="p&q" oauth.client.secret="s"',
        'oauth.password.grant.username="ann" oauth.password.grant.password="p"',
        f'oauth.client.assertion.location="{ready}" oauth.http.retries="1" oauth.read.timeout.seconds="30"',
        'oauth.client.assertion="a" oauth.client.assertion.type="own" oauth.include.accept.header="false"',
    ]
    urls = [f"{cloud.url}/kafka/{number}" for number in range(len(kafka))]
    clients = [
        client(
            bearer(f"{OAUTH}.OAuthBearerLoginCallbackHandler")
            | keys
            | {"sasl.oauthbearer.token.endpoint.url": url}
        )
        for url, keys in zip(urls, kafka, strict=True)
    ]
    handler = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"
    for number, options in enumerate(strimzi):
        clients.append(
            client(
                bearer(
                    handler, f'oauth.token.endpoint.uri="{cloud.url}/{number}" oauth.client.id="me" {options}'
                )
            )
        )
    clients.append(client(bearer(handler, f'oauth.access.token.location="{token}"')))

    for file in (ready, token):
        file.chmod(0o600)
    allowed = "-Dorg.apache.kafka.sasl.oauthbearer.allowed"
    files = ",".join(map(str, [token, template, pem / "rsa.key", pem / "ec.key"]))
    lines = java_logins(
        *(one.file for one in clients), options=f"{allowed}.urls={','.join(urls)} {allowed}.files={files}"
    )
    assert [line for line in lines if "the login is recorded" not in line] == []
    theirs = [
        (meaning(call, pem), call.headers.get("accept") == "application/json") for call in cloud.take_calls()
    ]
    for one in clients:
        assert one.recorder.take_message() == one.twinlog_message()
    ours = [
        (meaning(call, pem), call.headers.get("accept") == "application/json") for call in cloud.take_calls()
    ]
    assert len(ours) == len(kafka) + len(strimzi)
    for our_call, their_call in zip(ours, theirs, strict=True):
        assert our_call == their_call


def test_a_variable_beats_strimzis_option(cloud, client, set_variables):
    set_variables({"OAUTH_ACCESS_TOKEN": "from-variable"})
    assert (
        token_in(client(bearer(None, 'oauth.access.token="from-option"')).twinlog_message())
        == "from-variable"
    )


@pytest.mark.parametrize("source", ["key file", "metadata server"])
def test_google(source, cloud, client, java_logins, set_variables, pem, tmp_path):
    if source == "key file":
        key = {
            "type": "service_account",
            "client_email": GOOGLE_ACCOUNT,
            "client_id": "1",
            "private_key_id": "k",
        }
        key |= {"private_key": (pem / "rsa.key").read_text(), "token_uri": f"{cloud.url}/token"}
        (tmp_path / "key.json").write_text(json.dumps(key))
        set_variables({"GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "key.json"})
    google = client(bearer("com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler"))

    def outcome(message):
        header, claims, access = map(unpadded, token_in(message).split("."))
        claims = json.loads(claims)
        claims |= {"iat": 0, "exp": round(claims["exp"] - claims["iat"], -2)}
        [call] = [call for call in cloud.take_calls() if call.path.endswith("/token")]
        return header, claims, access, meaning(call, pem), call.headers.get("metadata-flavor")

    assert "the login is recorded" in java_logins(google.file)[0]
    theirs = outcome(google.recorder.take_message())
    assert outcome(google.twinlog_message()) == theirs


@pytest.mark.parametrize(
    "way", ["secret", "certificate", "workload", "machine", "user's identity", "app service"]
)
def test_azure(way, cloud, client, set_variables, pem, tmp_path, stack):
    entra = stack.enter_context(Cloud(pem / "rsa.pem"))
    (tmp_path / "federated").write_text("a-federated-token")
    named = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "me"}
    at = {"authority": entra.url, "disable_instance_discovery": True}
    variables, make_credential = {
        "secret": (
            named | {"AZURE_CLIENT_SECRET": "s+t"},
            lambda: ClientSecretCredential("tenant", "me", "s+t", **at),
        ),
        "certificate": (
            named | {"AZURE_CLIENT_CERTIFICATE_PATH": pem / "rsa.pem"},
            lambda: CertificateCredential("tenant", "me", pem / "rsa.pem", **at),
        ),
        "workload": (
            named | {"AZURE_FEDERATED_TOKEN_FILE": tmp_path / "federated"},
            lambda: WorkloadIdentityCredential(**at),
        ),
        "machine": ({}, ManagedIdentityCredential),
        "user's identity": ({"AZURE_CLIENT_ID": "me"}, lambda: ManagedIdentityCredential(client_id="me")),
        "app service": (
            {"IDENTITY_ENDPOINT": f"{cloud.url}/app", "IDENTITY_HEADER": "h"},
            ManagedIdentityCredential,
        ),
    }[way]
    trust = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), pem / "rsa.crt")
    set_variables(variables | trust | {"AZURE_AUTHORITY_HOST": entra.url})

    def last_call():
        call = (cloud.take_calls() + entra.take_calls())[-1]
        # Microsoft's library also asks for facts about the client, which a token does not need.
        call.fields.pop("client_info", None)
        return meaning(call, pem), call.headers.get("metadata"), call.headers.get("x-identity-header")

    token = make_credential().get_token("https://127.0.0.1/.default").token
    theirs = last_call()
    azure = client(
        bearer("io.conduktor.kafka.security.oauthbearer.azure.AzureManagedIdentityCallbackHandler")
    )
    assert token_in(azure.twinlog_message()) == token
    assert last_call() == theirs


def test_check_resolves_no_credentials(cloud, tmp_path):
    keys = {
        "clusters": "aws, azure, google",
        "bootstrap.servers": cloud.address,
        "enabled": True,
        "security.protocol": "SASL_SSL",
    }
    keys |= bearer("com.example.Handler") | {
        f"{site}.sasl.oauthbearer.cloud": site for site in ("aws", "azure", "google")
    }
    twinlog("check", write_properties(tmp_path / "mm2.properties", keys))
    assert cloud.calls == []
