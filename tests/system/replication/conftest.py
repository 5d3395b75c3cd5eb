import pytest

from harness.clusters import EngineCluster


@pytest.fixture
def cluster(tmp_path):
    """Three nodes that are each a broker and a controller."""
    with EngineCluster(tmp_path) as started:
        yield started
