"""Wrong files and command lines are refused with their cause, before anything is written."""

import re

import pytest

from harness.batches import numbered
from harness.process import twinlog


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("replication.factor", "two", "two"),
        ("sync.group.offsets.enabled", "yes", "true"),
        ("topics", "orders(", "orders("),
        ("A->B.lane", "fast", "batch"),
        ("replication.policy.class", "com.example.Policy", "com.example.Policy"),
        ("B.bootstrap.servers", "127.0.0.1:port", "port"),
    ],
)
def test_a_wrong_value_gets_its_line_key_and_reason(flow, key, value, reason):
    topic = flow.topic()
    flow.source.append(topic, numbered(1))
    lines = flow.write({key: value}).read_text().splitlines()
    [(number, line)] = [(number, line) for number, line in enumerate(lines, 1) if line.endswith(f"={value}")]

    output = twinlog("mirror", flow.file, status=1).stderr
    assert re.search(rf"\b{number}\b.*{re.escape(line.split('=')[0])}.*{re.escape(reason)}", output), output
    assert [name for name in flow.source.topics() | flow.target.topics() if flow.name in name] == [topic]


@pytest.mark.parametrize("key", ["clusters", "B.bootstrap.servers"])
def test_a_missing_key_is_named(flow, key):
    assert key.removeprefix("B") in twinlog("mirror", flow.write({key: None}), status=1).stderr


def test_a_missing_file_is_named(tmp_path):
    output = twinlog("mirror", tmp_path / "absent.properties", status=1).stderr
    assert "absent.properties" in output and "No such file" in output


def test_an_unknown_site_after_clusters_is_named(flow):
    assert "Elsewhere" in twinlog("mirror", flow.write(), "--clusters", "Elsewhere", status=1).stderr


def test_version():
    assert re.fullmatch(r"twinlog \d+\.\d+\.\d+\n", twinlog("--version").stdout)


def test_every_subcommand_has_help_with_an_example():
    listing = twinlog("--help").stdout.split("Subcommands:")[1].split("Example:")[0]
    commands = re.findall(r"^  (\S+)", listing, re.MULTILINE)
    assert {"mirror", "broker"} <= set(commands)
    for command in commands:
        assert f"Example:\n  twinlog {command}" in twinlog(command, "--help").stdout
