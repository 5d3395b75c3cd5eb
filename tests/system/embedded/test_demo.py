"""The first command in the README."""

import re

from harness.guides import matches
from harness.process import ROOT, TWINLOG, run


def test_the_demo_shows_the_records_a_failover_and_a_verification():
    output = run(ROOT / "tools/demo", env={"TWINLOG": str(TWINLOG)}).stdout
    *_, before, failover, after, on_b, verification = (
        step.splitlines()[1:] for step in output.split("\n\n== ")
    )
    assert before == ["  offset 0: order-1", "  offset 1: order-2", "  offset 3: order-3"]
    assert "is failed over" in failover[-1]
    assert after == ["  offset 4: order-4", "  offset 5: order-5"]
    assert on_b == [f"  offset {number}: order-{number + 1}" for number in range(5)]
    assert "identical. Records that match: 3;" in verification[-1]
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert matches(f"...\n{shown}...", output)
