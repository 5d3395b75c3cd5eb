"""twinlog groups."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from harness.batches import Record, now_ms, numbered
from harness.waiting import wait_until

MINUTE_MS = 60_000


@pytest.fixture
def topic(site, name):
    """Partition 0 holds offsets 2 to 9, the last a minute old and a minute apart. Group `name` is at 5."""
    site.create_topic(name, 2)
    now = now_ms()
    site.append(name, [Record(value=b"v", timestamp=now - (10 - n) * MINUTE_MS) for n in range(10)])
    site.delete_records(name, 2)
    site.commit(name, name, 5)
    return name


def test_groups_are_listed_described_and_deleted(site, tools, name, topic):
    odd = f'[{name}, "odd"]'
    site.commit(odd, topic, 7)
    assert {name, odd} <= set(tools("groups", "--list").stdout.splitlines())
    assert {"group": name, "state": "Empty"} in tools.json("groups", "--list", "--state")["groups"]
    assert name not in tools("groups", "--list", "--state", "stable").stdout
    [row] = tools.json("groups", "--describe", "--group", name)["offsets"]
    assert (row["topic"], row["current_offset"], row["log_end_offset"], row["lag"]) == (topic, 5, 10, 5)

    assert "has no group" in tools.refusal("groups", "--delete", "--group", odd, "--group", f"{name}-missing")
    assert {group for group in site.groups() if name in group} == {name}
    assert "has no group" in tools.refusal("groups", "--describe", "--group", odd)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_live_group_shows_its_members_and_is_left_alone(site, tools, name, topic, protocol):
    with closing(site.consumer(name, {"group.protocol": protocol, "client.id": "reader"})) as consumer:
        consumer.subscribe([topic])
        wait_until(lambda: consumer.poll(0.1), "a record")
        describe = ["groups", "--describe", "--group", name]
        [member] = tools.json(*describe, "--members", "--verbose")["members"]
        assert (member["consumer_id"], member["assignment"]) == (consumer.memberid(), f"{topic}:0,1")
        [state] = tools.json(*describe, "--state")["groups"]
        assert (state["protocol"], state["members"], state["coordinator"]) == (protocol, 1, 1)
        rows = tools.json(*describe)["offsets"]
        assert [(row["lag"], row["client_id"]) for row in rows] == [(5, "reader"), (None, "reader")]

        for action in (
            ["--delete"],
            ["--reset-offsets", "--all-topics", "--to-latest", "--execute"],
            ["--delete-offsets", "--topic", topic],
        ):
            assert "consumers first" in tools.refusal("groups", "--group", name, *action)
    assert site.committed(name, topic) == 5


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        (["--to-earliest"], 2),
        (["--to-latest"], 10),
        (["--to-current"], 5),
        (["--to-offset", 8], 8),
        (["--to-offset", 99], 10),
        (["--shift-by", -2], 3),
        (["--by-duration", "PT3M59S"], 7),
        (["--to-datetime", "2200-01-01T00:00:00.000+02:00"], 10),
    ],
)
def test_a_reset_is_a_dry_run_until_executed(site, tools, name, topic, destination, expected):
    reset = ["groups", "--reset-offsets", "--group", name, "--topic", f"{topic}:0", *destination]
    [row] = tools.json(*reset)["offsets"]
    assert (row["current_offset"], row["new_offset"]) == (5, expected)
    assert site.committed(name, topic) == 5
    tools(*reset, "--execute")
    assert site.positions(name) == {(topic, 0): expected}


def test_a_time_without_a_zone_is_utc_and_a_new_group_can_be_placed(site, tools, name, topic):
    time = datetime.fromtimestamp(site.read(topic)[4].timestamp / 1000, UTC).replace(tzinfo=None)
    reset = ["groups", "--reset-offsets", "--group", f"{name}-new", "--topic", topic, "--execute"]
    assert "no committed offset" in tools.refusal(*reset, "--shift-by", 1)
    tools(*reset, "--to-datetime", time.isoformat(timespec="milliseconds"), env={"TZ": "JST-9"})
    assert site.positions(f"{name}-new") == {(topic, 0): 4, (topic, 1): 0}


def test_exported_offsets_are_restored_from_a_spreadsheets_file(site, tools, name, topic, tmp_path):
    other = f'{name}, "other"'
    site.commit(other, topic, 6)
    reset = ["groups", "--reset-offsets", "--group", name, "--group", other]
    exported = tools(*reset, "--all-topics", "--to-current", "--export").stdout
    file = tmp_path / "offsets.csv"
    file.write_text("\ufeff" + exported, newline="\r\n")
    tools(*reset, "--all-topics", "--to-latest", "--execute")
    assert site.committed(other, topic) == 10
    tools(*reset, "--from-file", file, "--execute")
    assert (site.committed(name, topic), site.committed(other, topic)) == (5, 6)


def test_offsets_are_deleted_for_one_topic(site, tools, name, topic):
    kept = site.create_topic(f"{name}-kept")
    site.append(kept, numbered(1))
    site.commit(name, kept, 1)
    assert "no partition 2" in tools.refusal(
        "groups", "--delete-offsets", "--group", name, "--topic", f"{topic}:2"
    )
    tools("groups", "--delete-offsets", "--group", name, "--topic", topic)
    assert site.positions(name) == {(kept, 0): 1}
