"""twinlog produce, consume and perf."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness.batches import Record, now_ms, numbered
from harness.brokers import Engine
from harness.logs import Transactions
from harness.process import TWINLOG, Twinlog, kafka_tool, run, twinlog
from harness.waiting import PATIENCE_S, wait_until


def properties(*pairs):
    return [word for pair in pairs for word in ("--property", pair)]


def values(site, topic):
    return [record.value for record in site.records(topic)]


def test_lines_become_records_as_people_save_them(site, tools, name):
    before = now_ms()
    text = b"\xef\xbb\xbffirst\r\n\r\n  \xff%s {} \nlast"
    subprocess.run(
        [TWINLOG, "produce", *tools.address, "--topic", name], input=text, check=True, timeout=PATIENCE_S
    )
    assert values(site, name) == [b"first", b"", b"  \xff%s {} ", b"last"]
    assert all(record.key is None and before <= record.timestamp <= now_ms() for record in site.records(name))


def test_keys_headers_and_partitions_are_those_of_kafkas_tools(site, tools, name):
    ours, theirs = site.create_topic(f"{name}-ours", 5), site.create_topic(f"{name}-theirs", 5)
    text = "".join(f"a:1,b:-\tkey-{n}=value={n}\n" for n in range(30)) + "-\tgone=-\n"
    reading = properties("parse.key=true", "key.separator==", "parse.headers=true", "null.marker=-")
    tools("produce", "--topic", ours, *reading, input=text)
    kafka_tool("console-producer", *tools.address, "--topic", theirs, *reading, input=text)
    for partition in range(5):
        assert [record[:3] for record in site.records(ours, partition)] == [
            record[:3] for record in site.records(theirs, partition)
        ]

    fields = properties(
        *(f"print.{field}=true" for field in ("timestamp", "partition", "offset", "headers", "key"))
    )
    printing = ["--topic", ours, "--from-beginning", "--max-messages", 31, *fields]
    lines = sorted(tools("consume", *printing).stdout.splitlines())
    javas = kafka_tool("console-consumer", *tools.address, *printing).splitlines()
    assert len(lines) == 31
    assert lines == sorted(line for line in javas if line.startswith("CreateTime"))


@pytest.mark.parametrize(
    ("options", "codec"),
    [
        (["--compression-codec"], 1),
        (["--compression-codec", "zstd", "--sync"], 4),
        (["--request-required-acks", 0], 0),
        (["--producer-property", "acks=1", "--producer-property", "compression.type=lz4"], 3),
    ],
)
def test_producer_options_take_effect(site, tools, name, options, codec):
    site.create_topic(name)
    lines = [f"{n}" * 500 for n in range(10)]
    tools("produce", "--topic", name, *options, input="\n".join(lines))
    wait_until(lambda: site.end_offset(name) == 10)
    assert values(site, name) == [line.encode() for line in lines]
    assert {batch.attributes & 7 for batch in site.batches(name)} == {codec}
    assert "--sync" not in options or len(site.batches(name)) == 10


def test_more_input_than_the_buffer_keeps_its_order(site, tools, name):
    site.create_topic(name)
    lines = [str(n) for n in range(20_000)]
    tools("produce", "--topic", name, "--max-memory-bytes", 1_000_000, input="\n".join(lines))
    assert values(site, name) == [line.encode() for line in lines]


def test_a_bad_line_stops_the_producer_and_is_named(site, tools, name):
    site.create_topic(name, config={"max.message.bytes": 20_000})
    refusal = tools.refusal(
        "produce", "--topic", name, *properties("parse.key=true"), input="k\tv\nbare\nk\tw\n"
    )
    assert "line 2 is not written: it lacks the key.separator" in refusal
    assert values(site, name) == [b"v"]
    refusal = tools.refusal("produce", "--topic", name, input="small\n" + "x" * 30_000)
    assert "line 2 is not written: MESSAGE_TOO_LARGE" in refusal
    assert values(site, name) == [b"v", b"small"]


def test_a_topic_that_the_site_does_not_create_is_an_error(tmp_path):
    with Engine(tmp_path, {"auto.create.topics.enable": False}) as engine:
        result = twinlog("produce", "--broker-list", engine.bootstrap, "--topic", "t", input="x", status=1)
        assert "twinlog topics --create --topic t" in result.stderr


def test_closed_streams_are_not_mistaken_for_connections(site, tools, name):
    site.append(site.create_topic(name), numbered(1))
    run("sh", "-c", 'exec "$@" <&-', "sh", TWINLOG, "produce", *tools.address, "--topic", name)
    assert site.end_offset(name) == 1
    consume = [TWINLOG, "consume", *tools.address, "--topic", name, "--from-beginning"]
    assert "cannot write the output" in run("sh", "-c", 'exec "$@" >&-', "sh", *consume, status=1).stderr


def test_silence_from_a_site_that_has_gone_is_a_failure(engine, tmp_path):
    engine.append(engine.create_topic("t"), numbered(1))
    arguments = ["consume", "--bootstrap-server", engine.bootstrap, "--topic", "t", "--from-beginning"]
    with Twinlog([*arguments, "--timeout-ms", 4000], tmp_path / "consume.log") as consumer:
        consumer.wait_for_log("v0")
        engine.kill()
        assert consumer.wait() == 1
        assert consumer.log_lines("twinlog: site", "Connection refused")


def test_a_consumer_without_a_group_leaves_none(site, tools, name):
    site.append(site.create_topic(name), numbered(5))
    groups = site.groups()
    result = tools("consume", "--topic", name, "--from-beginning", "--timeout-ms", 2000)
    assert result.stdout.split() == [f"v{n}" for n in range(5)]
    assert result.stderr == "Processed a total of 5 messages\n"
    assert site.groups() <= groups
    assert tools("consume", "--topic", name, "--timeout-ms", 1000).stdout == ""


def test_one_partition_is_read_from_an_offset(site, tools, name):
    site.append(site.create_topic(name, 2), numbered(5), partition=1)
    read = ["consume", "--topic", name, "--max-messages", 2, "--partition"]
    assert tools(*read, 1, "--offset", 3).stdout == "v3\nv4\n"
    assert tools(*read, 1, "--offset", "earliest").stdout == "v0\nv1\n"
    assert "from 0 to 5" in tools.refusal(*read, 1, "--offset", 6)
    assert "no partition 2" in tools.refusal(*read, 2)


def test_a_group_commits_just_what_was_printed(site, tools, name):
    site.append(site.create_topic(name), numbered(10))
    read = ["consume", "--topic", name, "--group", name, "--from-beginning", "--max-messages", 3]
    assert tools(*read).stdout == "v0\nv1\nv2\n"
    assert site.committed(name, name) == 3
    assert tools(*read, "--consumer-property", "enable.auto.commit=false").stdout == "v3\nv4\nv5\n"
    assert site.committed(name, name) == 3

    closed, output = os.pipe()
    os.close(closed)
    command = [str(word) for word in (TWINLOG, *read, *tools.address)]
    subprocess.run(command, stdout=output, check=True, timeout=PATIENCE_S)
    os.close(output)
    assert site.committed(name, name) == 3


@pytest.mark.parametrize("in_group", [False, True])
def test_topics_and_partitions_that_come_later_are_read_whole(site, tools, name, tmp_path, in_group):
    arguments = [
        "consume",
        *tools.address,
        "--include",
        f"{name}-.*",
        *(["--group", name] if in_group else []),
    ]
    with Twinlog(arguments, tmp_path / "consume.log") as consumer:
        consumer.wait_for_log("no such topic yet")
        topic = site.create_topic(f"{name}-late")
        site.append(topic, [Record(value=b"the first")])
        consumer.wait_for_log("the first")
        site.grow_topic(topic, 2)
        site.append(topic, [Record(value=b"the second")], partition=1)
        consumer.wait_for_log("the second")
        assert consumer.stop(signal.SIGINT) == 0
        assert consumer.log_lines("Processed a total of 2 messages")
    assert site.positions(name) == ({(topic, 0): 1, (topic, 1): 1} if in_group else {})


def test_aborted_records_are_shown_unless_asked_otherwise(site, tools, name):
    site.create_topic(name)
    producer = Transactions(site, name)
    producer.begin(name, numbered(1)).abort()
    producer.begin(name, numbered(1, first=1)).commit()
    read = ["consume", "--topic", name, "--from-beginning", "--max-messages", 1]
    assert tools(*read).stdout == "v0\n"
    assert tools(*read, "--isolation-level", "read_committed").stdout == "v1\n"


def test_a_record_that_cannot_be_printed_stops_the_consumer_unless_skipped(site, tools, name):
    site.create_topic(name, config={"message.timestamp.type": "LogAppendTime"})
    site.append(name, [Record(value=value) for value in ((7).to_bytes(8), b"text", (8).to_bytes(8))])
    read = ["consume", "--topic", name, "--from-beginning", "--max-messages", 3]
    read += ["--value-deserializer", "org.apache.kafka.common.serialization.LongDeserializer"]
    stopped = tools(*read, status=1)
    assert stopped.stdout == "7\n"
    assert f"offset 1 of {name}-0" in stopped.stderr
    skipped = tools(*read, "--skip-message-on-error", *properties("print.timestamp=true"))
    assert re.fullmatch(r"LogAppendTime:\d+\t7\nLogAppendTime:\d+\t8\n", skipped.stdout)


def test_perf_writes_and_reads_what_it_reports(site, name, tools):
    site.create_topic(name, 2)
    write = ["perf", "--topic", name, "--num-records", 2000, "--record-size", 100, "--throughput", -1]
    output = twinlog(
        *write, "--producer-props", f"bootstrap.servers={site.bootstrap}", "acks=1", "--print-metrics"
    ).stdout
    assert re.search(
        r"^2000 records sent, [\d.]+ records/sec \([\d.]+ MB/sec\), .* ms 99.9th\.$", output, re.MULTILINE
    )
    assert re.search(r"record-send-total +2000\n", output)
    written = {record.value for partition in range(2) for record in site.records(name, partition)}
    assert len(written) == 2000
    assert {len(value) for value in written} == {100}

    read = tools.json("perf", "--topic", name, "--messages", 2000, "--group", name, "--print-metrics")
    assert (read["records"], read["bytes"]) == (2000, 200_000)
    assert {"metric": "records-consumed-total", "value": 2000} in read["metrics"]
    assert sum(site.positions(name).values()) == 2000
    short = tools(
        "perf", "--topic", name, "--consume", "--num-records", 2001, "--timeout", 2000, "--json", status=1
    )
    assert json.loads(short.stdout)["records"] == 2000
    assert "only 2000 of 2001" in short.stderr


def test_perf_keeps_to_a_rate_and_takes_payloads(site, tools, name, tmp_path):
    site.create_topic(name)
    file = tmp_path / "payloads"
    file.write_bytes(b"a\r\nbb\r\n")
    result = tools.json(
        "perf", "--topic", name, "--num-records", 5, "--payload-file", file, "--throughput", 4
    )
    assert result["seconds"] >= 1
    tools("perf", "--topic", name, "--num-records", 2, "--payload-monotonic")
    assert values(site, name) == [b"a", b"bb", b"a", b"bb", b"a", b"0", b"1"]
