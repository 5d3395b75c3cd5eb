"""Readers for the records of MirrorMaker 2's internal topics."""

from typing import NamedTuple

from harness.wire import decode


class Checkpoint(NamedTuple):
    upstream: int
    downstream: int
    metadata: str = ""


def stored_records(site, topic, partition=0):
    """Empty while the topic does not exist."""
    if not site.end_offset(topic, partition):
        return []
    return [record for batch in site.batches(topic, partition) for record in batch.records().values()]


def checkpoints(flow, group, topic, partition=0):
    """Every Checkpoint that the flow has written for a group on a source partition, oldest first."""
    found = []
    for record in stored_records(flow.target, f"{flow.a}.checkpoints.internal"):
        version, *checkpoint = decode("i16 i64 i64 str", record.value)
        assert version == 0
        if decode("str str i32", record.key) == (group, flow.remote(topic), partition):
            found.append(Checkpoint(*checkpoint))
    return found


def offset_syncs(site, syncs_topic, topic, partition=0):
    """[(source offset, target offset)] for a source partition, oldest first."""
    records = stored_records(site, syncs_topic)
    return [decode("i64 i64", r.value) for r in records if decode("str i32", r.key) == (topic, partition)]


def position_key(flow, topic, partition=0):
    """A link's key in mm2-offsets."""
    link = f'"cluster":"{flow.a}","partition":{partition},"topic":"{topic}"'
    return f'["MirrorSourceConnector",{{{link}}}]'.encode()
