import pytest

from harness.brokers import Engine
from harness.guides import Guide


@pytest.fixture
def site(stack, tmp_path):
    """Starts an engine, to stand in for one of the reader's clusters."""
    return lambda name: stack.enter_context(Engine(tmp_path / name, {"group.initial.rebalance.delay.ms": 0}))


@pytest.fixture
def open_guide(stack, tmp_path):
    return lambda page, stand_ins: stack.enter_context(Guide(page, tmp_path / "reader", stand_ins))
