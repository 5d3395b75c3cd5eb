import pytest

from harness.brokers import Engine


@pytest.fixture
def flow(kafka_a, kafka_b, between):
    return between(kafka_a, kafka_b)


@pytest.fixture
def engines(stack, tmp_path):
    """Two sites that a test may stop."""
    return [stack.enter_context(Engine(tmp_path / site)) for site in "ab"]
