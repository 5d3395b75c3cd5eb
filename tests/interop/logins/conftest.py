"""Every test here runs in a network with nothing but loopback, where every cloud's endpoints are."""

import os

import pytest

from harness.clouds import Cloud, LoginRecorder
from harness.isolation import only_loopback
from harness.process import kafka_tool, set_up, twinlog, write_properties


@pytest.fixture(scope="session")
def jars():
    return {"KAFKA_JARS": set_up("need_login_jars")}


@pytest.fixture(scope="module", autouse=True)
def network(jars):
    with only_loopback():
        yield


@pytest.fixture(autouse=True)
def cloud(network, tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "AZURE_", "GOOGLE_", "IDENTITY_", "MSI_", "OAUTH_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Cloud() as cloud:
        for name, value in cloud.variables(tmp_path).items():
            monkeypatch.setenv(name, value)
        yield cloud


@pytest.fixture
def set_variables(monkeypatch):
    return lambda variables: [monkeypatch.setenv(name, str(value)) for name, value in variables.items()]


class Client:
    """One properties file, whose logins are recorded."""

    def __init__(self, file, recorder, keys):
        self.recorder = recorder
        self.file = write_properties(
            file, {"bootstrap.servers": recorder.bootstrap, "security.protocol": "SASL_PLAINTEXT"} | keys
        )

    def run_twinlog(self):
        """Returns what it printed."""
        output = twinlog("topics", "--list", "--command-config", self.file, status=1).stderr
        assert "secret-of" not in output
        return output

    def twinlog_message(self):
        output = self.run_twinlog()
        assert "the login is recorded" in output and "no effect" not in output
        return self.recorder.take_message()


@pytest.fixture
def client(tmp_path, stack):
    def make(keys):
        recorder = stack.enter_context(LoginRecorder())
        return Client(tmp_path / f"{recorder.server_address[1]}.properties", recorder, keys)

    return make


@pytest.fixture
def java_logins(jars):
    """Logs in with Kafka's Java client and the vendors' handlers. Returns a line for each file."""
    return lambda *files, options="": kafka_tool(
        "LogIn", *files, env=jars | {"KAFKA_OPTS": options}
    ).splitlines()
