import pytest

from harness.mirror import EXACTLY_ONCE


@pytest.fixture(params=["sequences", "transactions"])
def guarantee(request):
    """The settings for each way of copying a record once."""
    return EXACTLY_ONCE if request.param == "transactions" else {}


@pytest.fixture(params=["kafka", "engine"])
def target(request):
    return request.getfixturevalue("kafka_b" if request.param == "kafka" else "engine")
