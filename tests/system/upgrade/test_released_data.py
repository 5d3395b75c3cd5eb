"""What the released version stored opens whole, and each flow goes on from where it was left."""

import tarfile

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from system.upgrade.released import ARCHIVE, FOR_EVER, STAGES, flow_at


def numbers(site, topic):
    return [int(record.value[1:]) for record in site.records(topic)]


@pytest.mark.parametrize("stage", STAGES)
def test_a_flow_goes_on_from_its_stage_with_each_record_once(stage, tmp_path, stack):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    flow = flow_at(
        stage, *(stack.enter_context(Engine(tmp_path / site, FOR_EVER)) for site in "ab"), tmp_path, stack
    )
    topic, group = f"{stage}-topic", flow.group()
    phase = {"planned": "promoted", "forced": "promoted", "back": "mirroring"}.get(stage, stage)
    assert flow.link(topic)["phase"] == phase
    flow.start()
    if phase != "mirroring":
        flow.fail_back()

    stranded = [] if stage in ("mirroring", "planned") else [100, 101]
    gained = [] if stage == "mirroring" else list(range(10, 15))
    flow.source.append(topic, numbered(1, first=200))
    flow.wait_for_stored_progress(topic)
    assert numbers(flow.source, topic) == [*range(10), *stranded, *gained, 200]
    assert numbers(flow.target, topic) == [*range(10), *gained, 200]
    if stranded:
        assert numbers(flow.target, f"rescued.{topic}") == stranded
    assert flow.source.committed(group, topic) == (12 + len(stranded) if gained else 4)
    flow.assert_verifies()
    flow.fail_over()
    assert flow.target.committed(group, topic) == (12 if gained else 4)
