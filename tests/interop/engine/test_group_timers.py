"""What the group coordinator does by itself as time passes."""

import pytest

from harness.brokers import Engine
from harness.waiting import wait_for_value
from interop.engine.differential.session import Session, served_versions, values_of


@pytest.fixture
def session(tmp_path, name):
    settings = {
        "group.initial.rebalance.delay.ms": 50,
        "group.min.session.timeout.ms": 1,
        "group.consumer.session.timeout.ms": 200,
        "group.consumer.heartbeat.interval.ms": 50,
        "offsets.retention.check.interval.ms": 50,
    }
    with Engine(tmp_path, settings) as engine, Session(engine, name, 0, served_versions(engine)) as session:
        engine.create_topic("orders", 2)
        session.look("FindCoordinator", coordinator_keys=["g"])
        yield session


def test_silent_members_are_removed_and_then_their_groups(session):
    protocols = [{"name": "any"}]
    joined = session.ask(
        "JoinGroup", 0, group_id="classic", session_timeout_ms=200, protocol_type="work", protocols=protocols
    )
    first = {"member_id": "m", "rebalance_timeout_ms": 1000, "topic_partitions": []}
    beat = session.look("ConsumerGroupHeartbeat", group_id="new", subscribed_topic_names=["orders"], **first)
    assert (joined["generation_id"], values_of(beat, "partitions")) == (1, [[0, 1]])
    wait_for_value(session.site.groups, set())
    assert len(session.site.log_lines("removed member", "missed")) == 2


def test_offsets_expire_and_stay_expired(session):
    engine = session.site
    engine.commit("g", "orders", 7, partition=1)
    topics = [{"name": "orders", "partitions": [{"partition_index": 0, "committed_offset": 5}]}]
    answer = session.ask("OffsetCommit", 2, group_id="g", retention_time_ms=100, topics=topics)
    assert values_of(answer, "error_code") == [0]
    wait_for_value(lambda: engine.committed("g", "orders"), None)
    engine.kill()
    engine.start()
    assert [engine.committed("g", "orders", partition) for partition in (0, 1)] == [None, 7]
