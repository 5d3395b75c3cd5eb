"""Runs the commands of docs/runbook.md, with the events that it expects between its sections."""

import os
import re

from harness.batches import numbered
from harness.mirror import IDENTITY, Mirror
from harness.process import ROOT, TWINLOG, run, write_properties
from harness.waiting import wait_until


def test_every_command_of_the_runbook_works(engines, stack, tmp_path):
    a, b = engines
    sites = {
        "clusters": "A, B",
        "A.bootstrap.servers": "${file:secrets:address}",
        "B.bootstrap.servers": b.bootstrap,
    }
    # No command finds A unless it gets the credentials.
    credentials = tmp_path / "mm2.credentials"
    write_properties(credentials / "secrets", {"address": a.bootstrap})
    providers = {
        "config.providers": "file",
        "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
    }
    file = write_properties(
        tmp_path / "mm2.properties",
        sites | providers | IDENTITY | {"A->B.enabled": True, "emit.checkpoints.interval.seconds": 1},
    )
    (tmp_path / "twinlog").symlink_to(TWINLOG)
    text = (ROOT / "docs/runbook.md").read_text()
    sections = {
        part.split("\n")[0]: re.findall(r"```sh\n(.*?)```", part, re.DOTALL)
        for part in text.split("\n## ")[1:]
    }

    preparation = "".join(sections.pop("Secrets")).replace("/etc/twinlog", str(tmp_path))

    def follow(heading):
        script = preparation + "".join(sections.pop(heading))
        run("bash", "-euc", script, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    a.append(a.create_topic("orders"), first := numbered(10))
    a.commit("billing", "orders", 4)
    stack.enter_context(Mirror(file, env={"CREDENTIALS_DIRECTORY": str(credentials)}))
    wait_until(lambda: b.end_offset("A.checkpoints.internal"), "a checkpoint")
    follow("Every day")
    follow("A planned failover")
    assert b.committed("billing", "orders") == 4
    follow("Calling it off")

    a.kill()
    follow("A is gone")
    b.append("orders", gained := numbered(5, first=10))
    b.commit("billing", "orders", 12)
    a.start()
    follow("A is back")
    wait_until(lambda: a.end_offset("orders") == 15, "the reverse flow")
    follow("Failing back")
    assert (a.records("orders"), a.committed("billing", "orders")) == (first + gained, 12)
    follow("Rescued records")

    a.delete_topic("orders")
    follow("A topic was deleted or emptied")
    assert a.records("orders") == first + gained
    run(TWINLOG, "failover", file, "--force", "--yes")
    follow("Staying on B")
    assert "mm2-twinlog.A.internal" not in b.topics()
    assert not any(sections.values())
