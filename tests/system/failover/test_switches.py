"""One switch at a time: commands that are killed, stale or concurrent; subsets of topics; the history."""

import getpass
import os
import pty
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.batches import numbered
from harness.mirror import IDENTITY, Mirror, MirrorMaker2
from harness.process import TWINLOG, Twinlog, twinlog
from harness.traffic import Traffic
from harness.waiting import PATIENCE_S, wait_until


def is_fenced(site, topic):
    return site.config(topic).get("twinlog.fenced") == "true"


def test_the_workers_undo_a_planned_failover_that_is_killed_after_it_has_fenced(engines, between, tmp_path):
    flow = between(*engines, IDENTITY)
    topic = flow.copying()
    flow.mirror.send_signal(signal.SIGSTOP)  # The command then waits for it.
    with Twinlog(
        ["failover", flow.file, *flow.options(), "--quiet-for", "0.1"], tmp_path / "failover.log"
    ) as command:
        command.wait_for_log("gets 6 s to stop")
        status = flow.command("status")
        assert "under way" in status["summary"]
        assert [link["phase"] for link in status["links"]] == ["draining"]
        assert "is under way" in flow.refusal("failover", *flow.options())
        assert is_fenced(flow.source, topic)
        command.stop(signal.SIGKILL)
    flow.mirror.send_signal(signal.SIGCONT)
    flow.wait_until(lambda: not is_fenced(flow.source, topic), "the fence to be lifted")
    flow.source.append(topic, numbered(3, first=10))
    flow.assert_copied(topic)
    assert flow.history() == [("failover", "failed")]


def test_a_plan_that_went_stale_at_the_prompt_is_refused(engines, between, tmp_path):
    flow = between(*engines, IDENTITY)
    topic = flow.copying()
    flow.fail_over()
    flow.target.append(topic, numbered(5, first=10))
    terminal, keyboard = pty.openpty()
    log = tmp_path / "reverse.log"
    with (
        log.open("w") as output,
        subprocess.Popen([TWINLOG, "reverse", flow.file], stdin=keyboard, stderr=output) as first,
    ):
        try:
            wait_until(lambda: "Go on?" in log.read_text(), "the prompt")
            flow.fail_back()
            os.write(terminal, b"y\n")
            assert first.wait(PATIENCE_S) == 1
        finally:
            first.kill()
    assert "has changed since this plan was made" in log.read_text()
    flow.source.append(topic, numbered(1, first=15))
    flow.assert_copied(topic)
    assert [record.value for record in flow.source.records(topic)] == [b"v%d" % n for n in range(16)]


def test_of_several_failbacks_at_once_one_does_the_work(flow):
    topic = flow.copying(IDENTITY)
    flow.fail_over()
    flow.target.append(topic, numbered(5, first=10))
    arguments = ["failback", flow.file, *flow.options(home=True), "--quiet-for", "0.5"]
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(lambda _: twinlog(*arguments, status=None).returncode, range(3)))
    assert 0 in statuses
    assert flow.history().count(("failback", "done")) == 1
    assert flow.source.end_offset(topic) == flow.target.end_offset(topic) == 15


@pytest.mark.parametrize("order", [("topic", "made"), ("made", "topic")])
def test_a_failback_topic_by_topic_ends_as_the_whole_would(flow, policy, order):
    topic = flow.copying(policy)
    flow.fail_over()
    made = flow.target.create_topic(f"{flow.name}-made")
    flow.target.append(made, gained := numbered(5, first=10))
    assert made in [risk["name"] for risk in flow.risks("no second copy")]
    for suffix in order:
        flow.fail_back("--topics", f"{flow.name}-{suffix}")
    assert flow.source.records(flow.home(made)) == gained
    for each in (topic, flow.topic("new")):
        flow.source.append(each, numbered(2, first=50))
        flow.assert_copied(each)
    assert len(flow.command("status")["flows"]) == 1
    flow.assert_verifies()


def test_the_history_and_the_workers_log_have_every_command(flow):
    topic = flow.copying()
    flow.command("pause", "--yes")
    flow.command("resume", "--yes")
    flow.command("reset", "--to-latest", "--yes")
    with Traffic(flow.source, topic):
        flow.refusal("failover", "--yes", "--timeout", "1s")
    flow.fail_over("--force")
    flow.fail_back()
    assert flow.history() == [
        ("pause", "done"),
        ("resume", "done"),
        ("reset", "done"),
        ("failover", "failed"),
        ("failover --force", "done"),
        ("failback", "done"),
    ]
    rows = flow.command("history")["history"]
    assert {(row["user"], row["host"]) for row in rows} == {
        (os.environ.get("SUDO_USER", getpass.getuser()), socket.gethostname())
    }
    assert "time ran out" in rows[3]["detail"]
    assert [row["era"] for row in rows[4:]] == [1, 2]
    for row in rows:
        flow.mirror.wait_for_log(f"`twinlog {row['command']}` by", row["result"])


def test_a_failback_after_a_takeover_from_mirror_maker_2_copies_nothing_again(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(100))
    peer = flow.start(IDENTITY, program=MirrorMaker2)
    flow.wait_for_end(topic, 100, timeout=3 * PATIENCE_S)
    peer.stop()
    flow.start(program=Mirror)
    flow.source.append(topic, numbered(50, first=100))
    flow.wait_for_end(topic, 150)
    flow.fail_over()
    flow.fail_back()
    flow.source.append(topic, numbered(1, first=150))
    flow.assert_copied(topic)
    assert flow.source.end_offset(topic) == 151
