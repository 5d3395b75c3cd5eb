"""librdkafka: the system's through kcat (2.0.2 on Debian 12), and a current one through confluent-kafka."""

import json
from contextlib import closing

import pytest
from confluent_kafka import ConsumerGroupState, KafkaError, KafkaException, TopicPartition

from harness.batches import CODECS, numbered
from harness.process import run
from harness.site import result_of
from harness.waiting import PATIENCE_S, wait_until

LINES = "".join(f"k{n}:{'value ' * 20}{n}\n" for n in range(100))


@pytest.fixture
def kcat(engine):
    return lambda line, **options: run("kcat", "-b", engine.bootstrap, *line.split(), **options).stdout


@pytest.mark.parametrize("codec", CODECS)
def test_kcat_writes_and_reads_each_codec(engine, kcat, codec):
    kcat(
        f"-P -t orders -K: -z {codec} -H origin=kcat -X enable.idempotence=true -X linger.ms=200", input=LINES
    )
    assert engine.batches("orders")[0].codec == codec
    assert kcat("-C -t orders -e -K: -X check.crcs=true -X fetch.wait.max.ms=10") == LINES
    assert kcat("-C -t orders -o -1 -c1 -f %o,%h") == "99,origin=kcat"


def test_kcat_lists_topics_and_finds_offsets_by_time(engine, kcat):
    engine.create_topic("orders", 2)
    first = numbered(1)[0]
    engine.append("orders", [first, first._replace(timestamp=first.timestamp + 1000)])
    [topic] = json.loads(kcat("-L -J"))["topics"]
    assert [partition["leader"] for partition in topic["partitions"]] == [1, 1]
    assert kcat(f"-Q -t orders:0:{first.timestamp + 1}") == "orders [0] offset 1\n"


@pytest.mark.parametrize("assignor", ["range", "cooperative-sticky"])
def test_kcat_group_resumes_after_a_restart_of_the_engine(engine, kcat, assignor):
    read = (
        f"-G readers -e -K: -X auto.offset.reset=earliest -X partition.assignment.strategy={assignor} orders"
    )
    kcat("-P -t orders -K: -X transactional.id=writer", input=LINES)
    assert kcat(read) == LINES
    engine.kill()
    engine.start()
    kcat("-P -t orders -K: -X transactional.id=writer", input="last:one\n")
    assert kcat(read) == "last:one\n"


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"partition.assignment.strategy": "range", "heartbeat.interval.ms": 100}, id="eager"),
        pytest.param(
            {"partition.assignment.strategy": "cooperative-sticky", "heartbeat.interval.ms": 100},
            id="cooperative",
        ),
        pytest.param({"group.protocol": "consumer"}, id="consumer"),
    ],
)
def test_members_share_partitions_and_a_transaction_moves_their_offsets(engine, stack, settings):
    engine.create_topic("orders", 4)
    engine.create_topic("copies")
    members, messages = [], []

    def poll():
        messages.extend(message for member in members for message in member.consume(100, 0.02))
        return [len(member.assignment()) for member in members]

    for shares in ([4], [2, 2]):
        members.append(stack.enter_context(closing(engine.consumer("copiers", settings))))
        members[-1].subscribe(["orders"])
        wait_until(lambda shares=shares: poll() == shares)
    group = result_of(engine.admin.describe_consumer_groups(["copiers"]))
    owned = [place.partition for member in group.members for place in member.assignment.topic_partitions]
    assert (group.state, sorted(owned)) == (ConsumerGroupState.STABLE, [0, 1, 2, 3])

    for partition in range(4):
        engine.append("orders", numbered(5, 5 * partition), partition)
    wait_until(lambda: poll() and len(messages) == 20)
    producer = engine.producer({"transactional.id": "copier"})
    producer.init_transactions(PATIENCE_S)
    for end, committed in ((producer.abort_transaction, None), (producer.commit_transaction, 5)):
        producer.begin_transaction()
        for message in messages:
            producer.produce("copies", message.value())
        producer.flush(PATIENCE_S)
        for member in members:
            positions = member.position(member.assignment())
            producer.send_offsets_to_transaction(positions, member.consumer_group_metadata(), PATIENCE_S)
        end(PATIENCE_S)
        assert [engine.committed("copiers", "orders", partition) for partition in range(4)] == [committed] * 4
    assert [record.value for record in engine.records("copies")] == [message.value() for message in messages]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_member_that_has_left_cannot_commit_in_a_transaction(engine, protocol):
    engine.create_topic("orders")
    engine.append("orders", numbered(1))
    with closing(engine.consumer("copiers", {"group.protocol": protocol})) as zombie:
        zombie.subscribe(["orders"])
        assert zombie.poll(PATIENCE_S).offset() == 0
        membership = zombie.consumer_group_metadata()
    producer = engine.producer({"transactional.id": "copier"})
    producer.init_transactions(PATIENCE_S)
    producer.begin_transaction()
    with pytest.raises(KafkaException) as refusal:
        producer.send_offsets_to_transaction([TopicPartition("orders", 0, 1)], membership, PATIENCE_S)
    assert refusal.value.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID
