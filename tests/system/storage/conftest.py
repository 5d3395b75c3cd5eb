import pytest

from harness.brokers import Engine

PROMPT = {
    "log.retention.check.interval.ms": 50,
    "log.cleaner.backoff.ms": 50,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 50,
}


@pytest.fixture
def engine(tmp_path):
    """A new engine whose background work is prompt."""
    with Engine(tmp_path / "engine", PROMPT) as engine:
        yield engine


@pytest.fixture(params=["engine", "kafka_a"])
def site(request):
    """The engine and then Apache Kafka, which shows that what a test expects is what Kafka does."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def wire(site):
    with site.connect() as connection:
        yield connection
