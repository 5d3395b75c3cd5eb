"""Short runs of tools/torture. See docs/torture.md."""

import re

import pytest

from harness.process import ROOT, TWINLOG, run


def torture(folder, *arguments, status):
    """Returns the rows of the tables that it prints."""
    env = {"TWINLOG": str(TWINLOG), "TMPDIR": str(folder)}
    output = run(ROOT / "tools/torture", *arguments, env=env, status=status, timeout=900).stdout
    rows = (re.split(r"\s{2,}", line) for line in output.splitlines())
    return {title: cells for title, *cells in rows if cells}


@pytest.mark.parametrize("sites", ["engine", "kafka", "cluster"])
def test_a_minute_of_faults_leaves_an_exact_copy(tmp_path, sites):
    rows = torture(tmp_path, "--seed", 1, "--minutes", 1, "--sites", sites, status=0)
    assert int(rows["kill a worker"][0]) > 0
    assert all(int(count) > 0 for count in rows["copied"])
    assert list(tmp_path.glob("twinlog-torture.*")) == []


def test_switches_amid_faults_lose_and_repeat_nothing(tmp_path):
    rows = torture(tmp_path, "--seed", 1, "--minutes", 0.5, "--sites", "engine", "--switches", status=0)
    assert int(rows["failback"][0]) > 0
    assert int(rows["records acknowledged"][0]) > 0


def test_a_gateways_clients_run_through_switches_and_faults(tmp_path):
    rows = torture(
        tmp_path, "--seed", 1, "--minutes", 0.3, "--sites", "engine", "--switches", "--gateway", status=0
    )
    assert int(rows["failback"][0]) > 0
    assert int(rows["records acknowledged"][0]) > 0


def test_a_planted_flaw_of_each_kind_is_caught(tmp_path):
    on_plain, on_transactional = ["lost", "duplicated", "reordered"], ["aborted", "altered", "skipping"]
    plants = [f"--plant={flaw}" for flaw in on_plain + on_transactional]
    rows = torture(tmp_path, "--seed", 2, "--minutes", 0.1, "--sites", "engine", *plants, status=1)
    assert rows["Topic"][:2] == ["plain", "transactional"]
    assert [rows[flaw][:2] for flaw in on_plain] == [["1", "0"]] * 3
    assert [rows[flaw][:2] for flaw in on_transactional] == [["0", "1"]] * 3
    [kept] = tmp_path.glob("twinlog-torture.*")
    assert {"timeline.log", "findings.log", "worker-1.log"} <= {file.name for file in kept.iterdir()}
