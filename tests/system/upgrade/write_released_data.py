"""Writes released-data.tar.xz. Run it with TWINLOG set to a build of the released commit:

TWINLOG=... tools/python -m pytest tests/system/upgrade/write_released_data.py
"""

import tarfile

from harness.batches import numbered
from harness.brokers import Engine
from system.upgrade.released import ARCHIVE, FOR_EVER, STAGES, flow_at


def test_leave_a_flow_in_each_stage(tmp_path, stack):
    sites = [stack.enter_context(Engine(tmp_path / site, FOR_EVER)) for site in "ab"]
    for stage in STAGES:
        flow = flow_at(stage, *sites, tmp_path, stack)
        topic = flow.copying()
        flow.source.commit(flow.group(), topic, 4)
        flow.wait_for_checkpoint(flow.group())
        assert flow.mirror.stop() == 0
        if stage == "mirroring":
            continue
        if stage != "planned":
            flow.source.append(topic, numbered(2, first=100))
        flow.fail_over(*([] if stage == "planned" else ["--force"]))
        flow.target.append(topic, numbered(5, first=10))
        flow.target.commit(flow.group(), topic, 12)
        if stage == "reversed":
            flow.reverse()
        if stage == "back":
            flow.fail_back()
    assert [site.stop() for site in sites] == [0, 0]
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for site in sites:
            archive.add(site.data, site.data.relative_to(tmp_path))
