"""Damage done to the finished copy, one case of each flaw, to show that the checker finds it."""

from collections.abc import Callable

from harness.batches import Record, now_ms
from harness.mirror import Flow
from torture.checker import Flaw
from torture.load import LAGGING, PLAIN, TRANSACTIONAL
from torture.verdict import read_uncommitted


def _delete_the_first_record(flow: Flow) -> None:
    remote = flow.remote(PLAIN.name)
    flow.target.delete_records(remote, min(flow.target.read(remote, 0)) + 1, 0)


def _repeat_the_first_record(flow: Flow) -> None:
    flow.target.append(flow.remote(PLAIN.name), flow.source.records(PLAIN.name, 1)[:1], 1)


def _copy_two_records_swapped(flow: Flow) -> None:
    records = [Record(b"planted", value, (), now_ms()) for value in (b"first", b"second")]
    flow.source.append(PLAIN.name, records, 2)
    flow.target.append(flow.remote(PLAIN.name), records[::-1], 2)


def _copy_an_aborted_record(flow: Flow) -> None:
    committed = flow.source.read(TRANSACTIONAL.name, 0)
    aborted = read_uncommitted(flow.source, (TRANSACTIONAL.name, 0), committed)
    flow.target.append(flow.remote(TRANSACTIONAL.name), [next(iter(aborted))], 0)


def _add_a_record_of_no_origin(flow: Flow) -> None:
    flow.target.append(flow.remote(TRANSACTIONAL.name), [Record(b"planted", b"stranger")], 1)


def _advance_a_group_by_one_record(flow: Flow) -> None:
    remote = flow.remote(TRANSACTIONAL.name)
    position = flow.target.committed(LAGGING.name, remote, 2)
    flow.target.commit(LAGGING.name, remote, min(flow.target.read(remote, 2, position)) + 1, 2)


# Each has a partition of its own, so they can be combined.
PLANTS: dict[Flaw, Callable[[Flow], None]] = {
    Flaw.LOST: _delete_the_first_record,
    Flaw.DUPLICATED: _repeat_the_first_record,
    Flaw.REORDERED: _copy_two_records_swapped,
    Flaw.ABORTED: _copy_an_aborted_record,
    Flaw.ALTERED: _add_a_record_of_no_origin,
    Flaw.SKIPPING: _advance_a_group_by_one_record,
}
