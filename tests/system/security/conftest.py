from contextlib import ExitStack

import pytest

from harness.authorities import Certificates, Kdc, TokenEndpoint
from harness.brokers import CURRENT_KAFKA
from harness.secured import Keys, SecuredKafka, site_keys


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    certificates = Certificates(tmp_path_factory.mktemp("certificates"))
    with Kdc(tmp_path_factory.mktemp("kdc")) as kdc, TokenEndpoint(certificates / "broker.pem") as endpoint:
        yield Keys(certificates, kdc, endpoint)


@pytest.fixture(scope="session")
def brokers(keys, tmp_path_factory):
    """The current release, and the last of Kafka 3."""
    pair = [
        SecuredKafka(tmp_path_factory.mktemp("kafka"), version, keys.certificates, keys.kdc)
        for version in (CURRENT_KAFKA, "3.9.1")
    ]
    with ExitStack() as stack:
        for broker in pair:
            stack.callback(broker.close)
            broker.launch()
        yield [broker.start() for broker in pair]


@pytest.fixture
def secured_flow(brokers, keys, flow_between):
    """Starts a flow from the current release to the older one. It must log no secret."""
    flows = []

    def start(source_keys, target_keys, settings=None, env=None):
        flow = flow_between(*brokers, settings)
        flows.append(flow)
        sites = site_keys("A", brokers[0], source_keys) | site_keys("B", brokers[1], target_keys)
        flow.start(sites, env=keys.kdc.env | (env or {}))
        return flow

    yield start
    for flow in flows:
        assert not flow.mirror.log_lines("secret-of")
        assert not any(flow.mirror.log_lines(token) for token in keys.endpoint.issued)
