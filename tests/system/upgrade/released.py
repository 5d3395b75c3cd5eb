"""Two engines' data as the released commit 41e07c6 wrote it, with a flow in each stage of a failover."""

from pathlib import Path

from harness.failing import SHORT_SESSION, Failing
from harness.mirror import IDENTITY

ARCHIVE = Path(__file__).with_name("released-data.tar.xz")
STAGES = ("mirroring", "planned", "forced", "reversed", "back")
FOR_EVER = {"log.retention.ms": -1, "offsets.retention.minutes": 2**31 - 1, "offsets.topic.num.partitions": 1}


def flow_at(stage, source, target, folder, stack):
    flow = Failing(source, target, stage, folder, stack, SHORT_SESSION | IDENTITY)
    flow.write()
    return flow
