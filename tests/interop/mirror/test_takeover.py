"""MirrorMaker 2 and Twinlog take turns on one file."""

import dataclasses

from harness.batches import Record, numbered, parse_batches
from harness.brokers import Engine
from harness.internal_topics import offset_syncs
from harness.logs import EAGERLY_COMPACTED, Transactions, compact
from harness.mirror import IDENTITY, Flow, Mirror, MirrorMaker2

JVM_PATIENCE_S = 240


def test_each_record_arrives_once_and_no_position_skips(flow):
    topic, written = flow.topic(partitions=2), []
    flow.settings |= {"sync.group.offsets.enabled": True, "offset.storage.partitions": 3}
    flow.settings["B.offset.flush.interval.ms"] = 1000
    # Offsets differ between the sites, so that a translation cannot be right by accident.
    for partition in range(2):
        flow.source.append(topic, numbered(1000), partition)
        flow.source.delete_records(topic, 1000, partition)

    def write_and_copy():
        records = numbered(50, first=len(written))
        written.extend(records)
        for partition in range(2):
            flow.source.append(topic, records, partition)
        for partition in range(2):
            flow.wait_for_end(topic, len(written), partition, JVM_PATIENCE_S)
            flow.assert_copied(topic, written, partition)

    def syncs():
        return offset_syncs(flow.source, f"mm2-offset-syncs.{flow.b}.internal", topic)

    def assert_position(source_offset, least):
        group = flow.group(source_offset)
        flow.source.commit(group, topic, source_offset)
        flow.wait_until(lambda: flow.target.committed(group, flow.remote(topic)) is not None, group)
        assert least <= flow.target.committed(group, flow.remote(topic)) <= source_offset - 1000

    flow.start(program=MirrorMaker2)
    write_and_copy()
    flow.wait_until(lambda: (1049, 49) in syncs(), "MirrorMaker 2's last offset sync")
    flow.mirror.stop()

    flow.start(program=Mirror)
    write_and_copy()
    assert_position(1025, least=0)  # Copied by MirrorMaker 2, so only as exact as its offset syncs.
    assert_position(1049, least=49)
    assert_position(1075, least=75)
    assert flow.mirror.stop() == 0
    assert syncs()[-1] == (1099, 99)

    peer = flow.start(program=MirrorMaker2)
    write_and_copy()

    # Twinlog waits while MirrorMaker 2 is live, and afterwards knows that its own map has a hole.
    flow.start(program=Mirror).wait_for_log("MirrorMaker 2")
    write_and_copy()
    peer.stop()
    write_and_copy()
    assert_position(1080, least=80)
    assert_position(1125, least=100)
    assert_position(1225, least=225)
    assert [link["identical"] for link in flow.command("verify")["links"]] == [250, 250]


def test_verify_compares_what_mirror_maker_copied_before_it_crashed(kafka_a, name, tmp_path, stack):
    flow = Flow(kafka_a, stack.enter_context(Engine(tmp_path / "b")), name, tmp_path, stack)
    flow.settings |= {"B.session.timeout.ms": 6000, "B.offset.flush.interval.ms": 3_600_000}
    flow.settings["sync.topic.configs.enabled"] = False
    plain, stamped, compacted = (
        flow.topic("plain"),
        flow.topic("stamped"),
        flow.topic("compacted", config=EAGERLY_COMPACTED),
    )
    flow.target.create_topic(flow.remote(stamped), config={"message.timestamp.type": "LogAppendTime"})
    transactions = Transactions(flow.source, name)

    def write_and_copy(first):
        for topic in (plain, stamped):
            flow.source.append(topic, numbered(20, first))
            transactions.begin(topic, numbered(5, first + 9000)).abort()
            transactions.begin(topic, numbered(20, first + 20)).commit()
        flow.source.append(compacted, [Record(b"k%d" % (n % 7), b"%d" % (first + n)) for n in range(45)])
        for topic in (plain, stamped, compacted):
            flow.wait_for_end(topic, 45 * (first // 100 + 1), timeout=JVM_PATIENCE_S)

    # The first run stores its positions as it stops. The second stores none, so Twinlog repeats its records.
    for first, end in ((0, MirrorMaker2.stop), (100, MirrorMaker2.kill)):
        flow.start(program=MirrorMaker2)
        write_and_copy(first)
        end(flow.mirror)
    assert [link["identical"] for link in flow.command("verify")["links"][1:]] == [80, 80]

    flow.start(program=Mirror)
    flow.wait_for_end(plain, 130)
    compact(flow.source, compacted)
    flow.source.delete_records(stamped, before=10)
    links = flow.command("verify")["links"]
    assert [(link["identical"], link["unchecked"]) for link in links[1:]] == [(80, 0), (70, 0)]

    log = next((flow.target.data / f"{flow.remote(plain)}-0").glob("*.log"))
    batches = parse_batches(log.read_bytes())
    with log.open("r+b") as file:
        for batch in batches:
            file.write(
                bytes(dataclasses.replace(batch, payload=batch.payload.replace(b"\x06v14", b"\x06v1X")))
            )
    flow.target.delete_records(flow.remote(plain), before=3)
    rows = flow.command("verify", status=1)["differences"]
    assert sorted((row["kind"], row["first"], row["last"]) for row in rows) == [
        ("extra", 14, 14),
        ("missing", 0, 2),
        ("missing", 14, 14),
    ]


def test_a_link_stalls_while_mirror_maker_copies_its_records_back(flow):
    a, b, topic = flow.source, flow.target, flow.topic()
    b.append(b.create_topic(topic), numbered(3))
    both_ways = IDENTITY | {"B->A.enabled": True}
    peer = flow.start(both_ways, program=MirrorMaker2, arguments=("--clusters", flow.a))
    status = f"mm2-status.{flow.b}.internal"
    peer.wait_until(lambda: a.end_offset(topic) == 3, "its copies", JVM_PATIENCE_S)
    peer.wait_until(lambda: any(topic.encode() in record.key for record in a.records(status)), "its status")

    flow.start(arguments=("--clusters", flow.b))
    flow.mirror.wait_for_log("stalled")
    flow.command("reset", "--from", flow.a, "--to", flow.b, "--to-latest", "--yes")
    a.append(topic, numbered(2, first=3))
    flow.wait_for_stall(topic, "go round for ever")
    assert (a.end_offset(topic), b.end_offset(topic)) == (5, 3)
