"""Every test that takes `site` runs against Apache Kafka and against the engine."""

import json

import pytest

from harness.brokers import Engine, Kafka
from harness.process import free_port, twinlog

SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule"
PLAIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule"


@pytest.fixture(scope="session", params=[Kafka, Engine], ids=["kafka", "engine"])
def session_site(request, tmp_path_factory):
    """`.bootstrap` may do anything. At `.login_address` users log in, and have only what ACLs give them."""
    broker = request.param(tmp_path_factory.mktemp("site"))
    broker.login_address = f"127.0.0.1:{free_port()}"
    broker.settings["listeners"] += f",LOGIN://{broker.login_address}"
    broker.settings |= {
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": f'{PLAIN_MODULE} required user_shop="secret-of-shop";',
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{SCRAM_MODULE} required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "group.initial.rebalance.delay.ms": 0,
    }
    with broker:
        yield broker


@pytest.fixture
def site(session_site, name):
    yield session_site
    session_site.forget(name)


class Tools:
    """Runs the tools on one site."""

    def __init__(self, site):
        self.address = ["--bootstrap-server", site.bootstrap]

    def __call__(self, tool, *arguments, **options):
        return twinlog(tool, *self.address, *arguments, **options)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def refusal(self, *arguments, **options):
        return self(*arguments, status=1, **options).stderr


@pytest.fixture
def tools(site):
    return Tools(site)
