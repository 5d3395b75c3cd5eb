import re

import pytest

from harness.brokers import Engine
from harness.browser import Browser
from harness.http import Http
from harness.mirror import with_metrics
from harness.process import twinlog


class Users:
    """A file with the users and tokens `viewer` and `operator`."""

    password = "correct horse"

    def __init__(self, file):
        self.file = file
        self.tokens = {}
        for role in ("viewer", "operator"):
            twinlog("passwd", file, role, "--role", role, input=self.password + "\n")
            self.tokens[role] = twinlog("passwd", file, role, "--role", role, "--token").stdout.strip()


@pytest.fixture
def users(tmp_path):
    return Users(tmp_path / "users")


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path / "browser") as browser:
        yield browser
        refusals = re.compile(r"/api/\w+.* - Failed to load resource")
        assert [entry for entry in browser.get_log("browser") if not refusals.search(entry["message"])] == []


@pytest.fixture
def sites(stack, tmp_path):
    """Two sites that a test may stop."""
    return [stack.enter_context(Engine(tmp_path / site)) for site in "ab"]


@pytest.fixture
def local_flow(sites, flow_between):
    return flow_between(*sites, with_metrics())


@pytest.fixture
def start_broker(stack, tmp_path):
    """Starts an engine, whose HTTP port is its `.http`."""

    def start(settings=None, env=None):
        settings = with_metrics() | (settings or {})
        broker = stack.enter_context(Engine(tmp_path / "broker", settings, env=env))
        broker.http = Http(settings["http.listen"].replace("0.0.0.0", "127.0.0.1"))
        broker.wait_for_log("broker 1 of cluster")
        return broker

    return start
