"""A sandbox drill whose load runs through a gateway."""

import json
import re

from harness.mirror import IDENTITY
from harness.process import twinlog, write_properties

SITES = {"clusters": "A, B", "A.bootstrap.servers": "a:1", "B.bootstrap.servers": "b:1", "A->B.enabled": True}
PLAN = """mode: sandbox
mirror: mm2.properties
load: {gateway: true}
steps: [failover, failback, cut_link, run: 1s, kill_site: A, failover: forced,
  start_site: A, heal_link, failback]
"""


def plan_in(folder, settings):
    write_properties(folder / "mm2.properties", SITES | settings)
    (folder / "plan.yaml").write_text(PLAN)
    return folder / "plan.yaml"


def test_the_load_is_never_stopped_and_its_pauses_are_reported(tmp_path):
    report = json.loads(twinlog("drill", plan_in(tmp_path, IDENTITY), "--json", timeout=300).stdout)
    events = "\n".join(row["event"] for row in report["timeline"])
    pauses = re.findall(r"works on (.), after a pause of ([\d.]+) s", events)
    assert [site for site, _ in pauses] == ["B", "A", "B", "A"]
    planned, forced = map(int, re.findall(r"(\d+) records? did not reach B", events.replace(",", "")))
    assert (planned, forced > 0) == (0, True)
    [recovery] = (row["measured"] for row in report["objectives"] if row["name"] == "time_to_recover")
    assert abs(recovery - max(float(pause) for _, pause in pauses)) < 0.1


def test_a_flow_that_renames_topics_is_refused(tmp_path):
    assert "unchanged topic names" in twinlog("drill", plan_in(tmp_path, {}), status=2).stderr
