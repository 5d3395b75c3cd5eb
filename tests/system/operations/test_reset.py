"""Where a link starts when Twinlog has no progress of its own, and `twinlog reset`."""

import json
from datetime import UTC, datetime

import pytest

from harness.batches import Record, now_ms, numbered
from harness.internal_topics import position_key
from harness.process import twinlog


def reset(flow, *arguments, status=0):
    return twinlog("reset", flow.write(), *arguments, status=status)


def test_a_target_that_holds_the_sources_records_stalls_until_the_operator_chooses(flow):
    topic, records = flow.topic(), numbered(20)
    flow.source.append(topic, records)
    flow.target.append(flow.target.create_topic(flow.remote(topic)), records[:15])
    flow.start({"sync.group.offsets.enabled": True}).wait_for_log("stalled", f"{topic}-0", "twinlog reset")

    assert "nothing was changed" in reset(flow, "--to-offset", 15, "--dry-run").stdout
    assert "--yes" in reset(flow, "--to-offset", 15, status=1).stderr
    assert "0 to 20" in reset(flow, "--to-offset", 21, "--yes", status=1).stderr
    assert flow.target.end_offset(flow.remote(topic)) == 15

    report = json.loads(reset(flow, "--to-offset", 15, "--yes", "--json").stdout)
    assert report["links"] == [{"topic": topic, "partition": 0, "from": None, "to": 15}]
    flow.assert_copied(topic)

    # Nothing says where the earlier copies lie, so a group among them must start before them all.
    for offset, expected in ((10, 0), (17, 17)):
        flow.source.commit(flow.group(offset), topic, offset)
        flow.wait_for_position(flow.group(offset), topic, expected)


def test_a_target_that_holds_other_records_gets_a_warning_and_the_copy(flow):
    topic, records, others = flow.topic(), numbered(5), numbered(3, first=100)
    flow.source.append(topic, records)
    flow.target.append(flow.target.create_topic(flow.remote(topic)), others)
    flow.start().wait_for_log("warning", f"{topic}-0", "starts from the beginning")
    flow.assert_copied(topic, others + records)


@pytest.mark.parametrize("destination", ["earliest", "latest", "time"])
def test_a_stopped_mirror_obeys_a_reset_once(flow, destination):
    topic, other, start_ms = flow.topic(), flow.topic("other"), now_ms() // 1000 * 1000 - 60_000
    records = [Record(b"k", b"%d" % n, (), start_ms + 1000 * n) for n in range(9)]
    for name in (topic, other):
        flow.source.append(name, records[:4])
    flow.start()
    flow.assert_copied(topic)
    flow.assert_copied(other)
    assert flow.mirror.stop() == 0

    flow.source.append(topic, records[4:7])
    when = datetime.fromtimestamp(start_ms / 1000 + 1.5, UTC).isoformat(timespec="milliseconds")
    flags, offset = {
        "earliest": (["--to-earliest"], 0),
        "latest": (["--to-latest"], 7),
        "time": (["--to-datetime", when], 2),
    }[destination]
    assert reset(flow, "--topics", topic, *flags, "--yes").stdout.split("\n")[2].split()[-2:] == [
        "4",
        str(offset),
    ]

    for end in (8, 9):
        flow.source.append(topic, records[end - 1 : end])
        flow.start()
        flow.assert_copied(topic, records[:4] + records[offset:end])
        assert flow.mirror.stop() == 0
    flow.assert_copied(other)


def test_a_time_without_a_zone_is_refused(flow):
    assert "zone" in reset(flow, "--to-datetime", "2026-03-01T12:00:00", status=1).stderr


def test_positions_of_mirror_maker_under_kafka_connect_are_found_and_can_be_edited(flow):
    topic, records = flow.topic(), numbered(10)
    flow.source.append(topic, records)
    flow.target.append(flow.target.create_topic(flow.remote(topic)), records[:6])
    store = flow.target.create_topic(f"cluster-offsets-{flow.name}", config={"cleanup.policy": "compact"})
    connector = f"{flow}.MirrorSourceConnector"
    key = position_key(flow, topic).replace(b"MirrorSourceConnector", connector.encode())
    flow.settings |= {"B.offset.storage.topic": store, "A->B.name": connector}

    expected = records[:6]
    for value, copied in ((b'{"offset":5}', records[6:]), (b'{"offset":0}', records[1:]), (None, records)):
        flow.target.append(store, [Record(key, value)])
        expected += copied
        flow.start()
        flow.assert_copied(topic, expected)
        assert flow.mirror.stop() == 0
