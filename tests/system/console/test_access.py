"""Who may see and do what."""

import json
import signal
import socket
import ssl

import pytest

from harness.authorities import Certificates
from harness.http import Http
from harness.process import free_port, twinlog, write_properties
from harness.waiting import wait_for_value

OPEN = {"/healthz", "/readyz", "/metrics"}
BEFORE_LOGIN = OPEN | {"/api/openapi.json", "/api/session", "/api/login", "/api/logout"}


def admitted(client, description):
    """The routes that let the client past the guard, whatever they then make of an empty request."""
    return {
        (method, path)
        for path, methods in description["paths"].items()
        for method in methods
        if getattr(client, method)(path).status not in (401, 403)
    }


def test_each_route_admits_only_its_roles(start_broker, users):
    broker = start_broker({"http.users": users.file})
    description = broker.http.get("/api/openapi.json").json
    every = {(method, path) for path, methods in description["paths"].items() for method in methods}
    before_login = {route for route in every if route[1] in BEFORE_LOGIN}
    reading = before_login | {route for route in every if route[0] == "get"}
    assert len(every - reading) >= 5

    assert admitted(broker.http, description) == before_login
    assert admitted(broker.http.with_token("0" * 64), description) == before_login
    assert admitted(broker.http.with_token(users.tokens["viewer"]), description) == reading
    assert admitted(broker.http.with_token(users.tokens["operator"]), description) == every
    assert set(broker.http.get("/api/session").json) == {"has_users", "warnings", "summary"}

    port = broker.http.address.split(":")[1]
    for address, expected in (
        ("127.0.0.1", reading - {("get", "/api/messages"), ("get", "/api/schema")}),
        ("0.0.0.0", {("get", path) for path in OPEN}),
    ):
        assert broker.stop() == 0
        broker.settings |= {"http.users": None, "http.listen": f"{address}:{port}"}
        broker.start()
        assert admitted(broker.http, description) == expected
    assert broker.http.status("/") == 403


def log_in(http, user, password):
    answer = http.post("/api/login", user=user, password=password)
    assert answer.status == 200, answer.text
    assert "HttpOnly; SameSite=Strict" in answer.headers["Set-Cookie"]
    return http.with_headers({"Cookie": answer.headers["Set-Cookie"].split(";")[0]})


def test_a_session_ends_at_logout_or_a_new_password_and_a_token_at_its_removal(start_broker, users):
    broker = start_broker({"http.users": users.file})
    leaving, staying = (log_in(broker.http, "viewer", users.password) for _ in range(2))
    script = broker.http.with_token(users.tokens["viewer"])

    def roles():
        return [client.get("/api/session").json.get("role") for client in (leaving, staying, script)]

    assert roles() == ["viewer"] * 3
    leaving.post("/api/logout")
    assert roles() == [None, "viewer", "viewer"]
    twinlog("passwd", users.file, "viewer", input="ein anderes Paßwort\r\n")
    assert roles() == [None, None, "viewer"]
    twinlog("passwd", users.file, "viewer", "--token", "--delete")
    assert roles() == [None] * 3
    log_in(broker.http, "viewer", "ein anderes Paßwort")

    for secret in (users.password, *users.tokens.values()):
        assert secret not in users.file.read_text() + broker.log()
    users.file.unlink()
    assert broker.http.with_token(users.tokens["operator"]).get("/api/site", site="local").status == 503


def test_guessing_is_slowed_down_even_for_the_right_password(start_broker, users):
    http = start_broker({"http.users": users.file}).http

    def guess(user, password):
        return http.post("/api/login", user=user, password=password)

    assert len({guess(user, "a guess").text for user in ("operator", "nobody")}) == 1
    wait_for_value(lambda: guess("operator", "a guess").headers["Retry-After"] in ("7", "8"), True)
    assert guess("operator", users.password).status == 429
    wait_for_value(lambda: guess("operator", users.password).status, 200)


def test_other_sites_pages_and_foreign_hosts_are_refused(start_broker, users):
    broker = start_broker({"http.users": users.file, "http.hosts": "Console.example"})
    operator = log_in(broker.http, "operator", users.password)

    def create(headers):
        return operator.with_headers(headers).post("/api/topic", site="local", topic="t").status

    assert create({"Origin": "http://elsewhere.example"}) == 403
    assert create({"Origin": "null"}) == 403
    assert create({"Sec-Fetch-Site": "same-site"}) == 403
    assert create({"Content-Type": "text/plain"}) == 415
    assert create({"Host": "elsewhere.example", "Sec-Fetch-Site": "same-origin"}) == 403
    assert broker.http.with_headers({"Host": "127.0.0.1.elsewhere.example"}).status("/metrics") == 403
    assert "t" not in broker.topics()
    assert create({"Host": "console.example:443", "Origin": "https://console.example:443"}) == 200
    assert broker.http.with_headers({"Host": "[::1]"}).status("/") == 200


def test_bad_requests_get_their_cause_and_silent_clients_hold_up_nobody(start_broker, users, stack):
    http = start_broker({"http.users": users.file}).http.with_token(users.tokens["operator"])
    host, port = http.address.split(":")
    for _ in range(10):
        stack.enter_context(socket.create_connection((host, int(port))))
    for answer, status, words in (
        (http.send("POST", "/api/login", '{"password": secret}'), 400, "JSON"),
        (http.send("POST", "/api/topic", "[" * 60_000), 400, "JSON"),
        (http.send("POST", "/api/topic", "[]"), 400, "JSON object"),
        (http.post("/api/topic", topic="x" * 66_000), 413, "65536"),
        (http.post("/api/topic", site="local"), 400, "topic is missing"),
        (http.post("/api/topic", site="local", topic=["t"]), 400, "topic must be"),
        (http.post("/api/topic", site="local", topic="t", partition=3), 400, "takes no partition"),
        (http.post("/api/topic", site="local", topic="t", partitions=1.5), 400, "whole number"),
        (http.post("/api/topic", site="local", topic="t", partitions=0), 400, "from 1"),
        (http.post("/api/topic", site="local", topic="no good"), 409, "INVALID_TOPIC"),
        (http.get("/api/site", site="C"), 404, "no such site"),
        (http.get("/api/status"), 404, "no flow"),
        (http.get("/api/pause"), 405, "POST"),
        (http.get("/%zz"), 400, "address"),
        (http.send("GET", "/api/site?%ff=1"), 400, "takes no \ufffd"),
    ):
        assert (answer.status, words in answer.json["error"], "secret" in answer.text) == (
            status,
            True,
            False,
        ), answer


def test_tls_is_served_and_a_reload_takes_a_renewed_certificate(start_broker, users, tmp_path):
    certificates, store = Certificates(tmp_path), tmp_path / "store.pem"
    store.write_text((certificates / "misnamed.pem").read_text())
    broker = start_broker({"http.users": users.file, "http.ssl.keystore.location": store})
    https = Http(broker.http.address, tls=ssl.create_default_context(cafile=certificates / "root.crt"))
    with pytest.raises(ssl.SSLCertVerificationError):
        https.get("/")

    store.write_text((certificates / "broker.pem").read_text())
    broker.send_signal(signal.SIGHUP)
    broker.wait_for_log("reloaded")
    assert (
        "; Secure" in https.post("/api/login", user="viewer", password=users.password).headers["Set-Cookie"]
    )


def test_the_console_logs_in_to_its_own_broker(stack, tmp_path, start_broker):
    module = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    broker = start_broker()
    secured = f"127.0.0.1:{free_port()}"
    broker.settings |= {
        "listeners": f"SASL_PLAINTEXT://{secured},PLAINTEXT://{broker.bootstrap}",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{module} user_console="sesame";',
        "http.client.security.protocol": "SASL_PLAINTEXT",
        "http.client.sasl.mechanism": "PLAIN",
        "http.client.sasl.jaas.config": f'{module} username="console" password="sesame";',
    }
    assert broker.stop() == 0
    broker.start().wait_until(lambda: broker.http.status("/readyz") == 200)
    assert [row["address"] for row in broker.http.get("/api/site", site="local").json["brokers"]] == [secured]


def test_wrong_http_keys_stop_the_start_with_their_lines(tmp_path):
    for key, value, words in (
        ("http.users", tmp_path / "missing", "twinlog passwd"),
        ("http.ssl.keystore.location", tmp_path / "missing", "missing"),
        ("http.listen", "8083", "a host and a port"),
    ):
        settings = (
            {key: value}
            | {"log.dirs": tmp_path / "data", "http.listen": f"127.0.0.1:{free_port()}"}
            | {key: value}
        )
        error = twinlog("broker", write_properties(tmp_path / "file", settings), status=1).stderr
        assert f"file:1: {key}" in error and words in error
    assert not (tmp_path / "data").exists()


def test_passwd_refuses_mistakes_and_reads_a_file_that_an_editor_saved(users, tmp_path):
    before = users.file.read_text()
    other = write_properties(tmp_path / "mm2.properties", {"clusters": "A, B"})
    for arguments, words in (
        ([users.file, "admin"], "from 8"),
        ([users.file, "a b"], "letters"),
        ([users.file, "admin", "--role", "root"], "viewer or operator"),
        ([users.file, "admin", "--delete"], "no user admin"),
        ([other, "admin", "--token"], "mm2.properties:1"),
        ([tmp_path / "no/folder", "admin", "--token"], "cannot write"),
    ):
        result = twinlog("passwd", *arguments, input="short\n", status=1)
        assert words in result.stderr and not result.stdout
    assert (users.file.read_text(), other.read_text()) == (before, "clusters=A, B\n")
    assert users.file.stat().st_mode & 0o777 == 0o640

    listed = twinlog("passwd", users.file, "--json").stdout
    assert len(json.loads(listed)["users"]) == 4
    users.file.write_bytes(b"\xef\xbb\xbf" + before.replace("\n", " \r\n").strip().encode())
    assert twinlog("passwd", users.file, "--json").stdout == listed
