"""Judges one partition's copy. Does no I/O. No two records that were sent may be equal."""

import bisect
import enum
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from harness.batches import Record

Log = Mapping[int, Record]  # By offset, in order.


class Flaw(enum.StrEnum):
    LOST = "lost"
    DUPLICATED = "duplicated"
    REORDERED = "reordered"
    ABORTED = "aborted"
    ALTERED = "altered"
    SKIPPING = "skipping"
    INEXACT = "inexact"
    SOURCE = "source"  # The source broker, not the mirror, broke its word to a producer.


Findings = dict[Flaw, list[str]]  # One line for each case.


@dataclass(frozen=True)
class Terms:
    """What may happen to a topic."""

    source_compacts: bool = False
    target_compacts: bool = False
    may_repeat: bool = False

    def tolerates(self, flaw: Flaw) -> bool:
        # A cleaner that removes the first copy of a repeated record leaves the second out of place.
        if flaw is Flaw.REORDERED:
            return self.may_repeat and self.target_compacts
        return self.may_repeat and flaw in (Flaw.DUPLICATED, Flaw.INEXACT)


@dataclass(frozen=True)
class Position:
    """A group was seen at `target`, when it had never been further than `source` on the source."""

    group: str
    source: int
    target: int | None


@dataclass
class Written:
    """A partition as its producer knows it."""

    sent: set[Record] = field(default_factory=set)
    acknowledged: dict[Record, int | None] = field(default_factory=dict)  # Committed; offsets where told.
    aborted: set[Record] = field(default_factory=set)


@dataclass(frozen=True)
class Evidence:
    written: Written
    source: Log  # As a read_committed consumer sees it.
    uncommitted: Collection[Record]  # What only a read_uncommitted consumer sees on the source.
    target: Log  # As a read_committed consumer sees it.
    target_end: int
    sampled_positions: Collection[Position] = ()
    final_positions: Collection[Position] = ()


def check(evidence: Evidence, terms: Terms) -> Findings:
    """Has an entry only for the flaws that were found."""
    surviving = {record: offset for offset, record in evidence.source.items()}
    origins = dict(surviving)
    legitimate: Collection[Record] = surviving
    if terms.source_compacts:
        told = evidence.written.acknowledged
        origins = {record: offset for record, offset in told.items() if offset is not None} | surviving
        legitimate = evidence.written.sent | surviving.keys()
    strangers = {at: record for at, record in evidence.target.items() if record not in legitimate}
    copied = {record: origins.get(record) for record in evidence.target.values()}
    lost = _missing(surviving, copied, terms.target_compacts)
    findings = {
        Flaw.LOST: [f"source offset {surviving[record]}" for record in lost],
        Flaw.DUPLICATED: _repeats(evidence.target, "target"),
        # Of two writers, only the one that read before the cleaner has a record that is now gone.
        Flaw.REORDERED: _out_of_order(evidence.target, surviving if terms.may_repeat else origins),
        Flaw.ABORTED: [f"target offset {at}" for at, r in strangers.items() if r in evidence.uncommitted],
        Flaw.ALTERED: [f"target offset {at}" for at, r in strangers.items() if r not in evidence.uncommitted],
        Flaw.SKIPPING: _skipping(evidence, origins),
        Flaw.INEXACT: _inexact(evidence, origins),
        Flaw.SOURCE: _broken_promises(evidence, surviving, terms),
    }
    return {flaw: cases for flaw, cases in findings.items() if cases}


def _missing(
    wanted: Mapping[Record, int | None], present: Mapping[Record, int | None], compacts: bool
) -> list[Record]:
    """Both give source offsets, where known. Compaction excuses a record if a later one has its key."""
    newest: dict[bytes | None, float] = {}
    if compacts:
        for record, offset in present.items():
            newest[record.key] = max(newest.get(record.key, -1), float("inf") if offset is None else offset)
    return [
        record
        for record, offset in wanted.items()
        if record not in present and newest.get(record.key, -1) <= (-1 if offset is None else offset)
    ]


def _repeats(log: Log, site: str) -> list[str]:
    first: dict[Record, int] = {}
    return [
        f"{site} offset {offset} repeats {first[record]}"
        for offset, record in log.items()
        if first.setdefault(record, offset) != offset
    ]


def _out_of_order(target: Log, origins: Mapping[Record, int]) -> list[str]:
    """Records whose first copy follows a record that is later on the source."""
    cases, furthest = [], -1
    copies: Counter[Record] = Counter()
    for offset, record in target.items():
        copies[record] += 1
        if copies[record] == 1 and record in origins:
            if origins[record] < furthest:
                cases.append(f"target offset {offset} holds source offset {origins[record]} after {furthest}")
            furthest = max(furthest, origins[record])
    return cases


def _skipping(evidence: Evidence, origins: Mapping[Record, int]) -> list[str]:
    """Positions past the last copy of a record that the group had not read, or past the end."""
    last_copies = sorted({origins[r]: at for at, r in evidence.target.items() if r in origins}.items())
    sources = [source for source, _ in last_copies]
    from_the_end = (at for _, at in reversed(last_copies))
    limits = list(itertools.accumulate(from_the_end, min, initial=evidence.target_end))[::-1]
    cases = {}
    for seen in (*evidence.sampled_positions, *evidence.final_positions):
        limit = limits[bisect.bisect_left(sources, seen.source)]
        if seen.target is not None and seen.target > limit:
            cases[seen.group, seen.target] = f"{_describe(seen)}, past {limit}"
    return list(cases.values())


def _inexact(evidence: Evidence, origins: Mapping[Record, int]) -> list[str]:
    """Final positions from which a group would read a record again."""

    def rereads(seen: Position) -> Iterable[bool]:
        ahead = (record for at, record in evidence.target.items() if at >= (seen.target or 0))
        return (origins.get(record, seen.source) < seen.source for record in ahead)

    return [_describe(seen) for seen in evidence.final_positions if any(rereads(seen))]


def _describe(seen: Position) -> str:
    return f"group {seen.group} at source offset {seen.source} is at target offset {seen.target}"


def _broken_promises(evidence: Evidence, surviving: Mapping[Record, int], terms: Terms) -> list[str]:
    written = evidence.written
    gone = _missing(written.acknowledged, surviving, terms.source_compacts)
    return [
        *(f"the record acknowledged at offset {written.acknowledged[record]} is gone" for record in gone),
        *(f"source offset {at} was aborted" for record, at in surviving.items() if record in written.aborted),
        *_repeats(evidence.source, "source"),
    ]
