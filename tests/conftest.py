"""Fixtures for every system and interoperability test. See docs/internals/testing.md."""

import os
import secrets
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.brokers import Engine, Kafka  # noqa: E402
from harness.failing import SHORT_SESSION, Failing  # noqa: E402
from harness.mirror import IDENTITY, Flow  # noqa: E402
from harness.site import Site  # noqa: E402


@pytest.fixture
def stack(tmp_path):
    """Ends what a test starts, before its folder goes: `stack.enter_context(Kafka(tmp_path))`."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def name():
    """A word that no other test uses. Topics and groups that hold it leave the shared brokers afterwards."""
    return "t" + secrets.token_hex(4)


def pytest_xdist_setupnodes(config):
    """With --numprocesses, starts the shared brokers once for all workers."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    for variable in {"TWINLOG_TEST_KAFKA_A", "TWINLOG_TEST_KAFKA_B"} - set(os.environ):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ[variable] = stack.enter_context(Kafka(folder)).bootstrap


def _shared_kafka(variable, tmp_path_factory):
    if bootstrap := os.environ.get(variable):
        yield Site(bootstrap)
    else:
        with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka


@pytest.fixture(scope="session")
def session_kafka_a(tmp_path_factory):
    yield from _shared_kafka("TWINLOG_TEST_KAFKA_A", tmp_path_factory)


@pytest.fixture(scope="session")
def session_kafka_b(tmp_path_factory):
    yield from _shared_kafka("TWINLOG_TEST_KAFKA_B", tmp_path_factory)


@pytest.fixture
def kafka_a(session_kafka_a, name):
    """An Apache Kafka site that tests share: never stop it or change its broker settings."""
    yield session_kafka_a
    session_kafka_a.forget(name)


@pytest.fixture
def kafka_b(session_kafka_b, name):
    yield session_kafka_b
    session_kafka_b.forget(name)


@pytest.fixture
def engine(tmp_path):
    """A new engine with default settings."""
    with Engine(tmp_path / "engine") as engine:
        yield engine


@pytest.fixture
def flow_between(name, tmp_path):
    """Makes a Flow between two sites. List it after the sites' fixtures, so that its mirror ends first."""
    with ExitStack() as mirrors:
        yield lambda source, target, settings=None: Flow(source, target, name, tmp_path, mirrors, settings)


@pytest.fixture
def flow(kafka_a, kafka_b, flow_between):
    """A flow between the shared Kafka sites, not yet started."""
    return flow_between(kafka_a, kafka_b)


@pytest.fixture(params=["batch", "record"])
def lane(request):
    return request.param


@pytest.fixture(params=["identity", "default"])
def policy(request):
    return IDENTITY if request.param == "identity" else {}


@pytest.fixture
def between(name, tmp_path, stack):
    """Makes a flow that can be failed over."""
    return lambda source, target, settings=None: Failing(
        source, target, name, tmp_path, stack, SHORT_SESSION | (settings or {})
    )
