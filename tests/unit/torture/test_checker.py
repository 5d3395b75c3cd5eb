"""The torture's checker, on logs written out by hand. A word is a record, and its first letter its key."""

import pytest

from harness.batches import Record
from torture.checker import Evidence, Flaw, Position, Terms, Written, check

ORDINARY = Terms()
COMPACTED = Terms(source_compacts=True)
COMPACTED_TWICE = Terms(source_compacts=True, target_compacts=True)


def log(text):
    """A dash is an offset that holds nothing to read."""
    words = enumerate(text.split())
    return {at: Record(word[0].encode(), word.encode(), (), 1) for at, word in words if word != "-"}


def counts(source, target, terms=ORDINARY, sent=None, aborted="", sampled=(), final=()):
    acknowledged = {record: offset for offset, record in log(sent or source).items()}
    uncommitted = set(log(aborted).values())
    evidence = Evidence(
        Written(set(acknowledged) | uncommitted, acknowledged, uncommitted),
        log(source),
        uncommitted,
        log(target),
        len(target.split()),
        [Position("g", *position) for position in sampled],
        [Position("g", *position) for position in final],
    )
    return {flaw: len(cases) for flaw, cases in check(evidence, terms).items()}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("a b c d", {}),
        ("a - b - - c d -", {}),
        ("", {Flaw.LOST: 4}),
        ("b c d", {Flaw.LOST: 1}),
        ("a d", {Flaw.LOST: 2}),
        ("a b c", {Flaw.LOST: 1}),
        ("a b c b c d", {Flaw.DUPLICATED: 2}),
        ("a b c d a a", {Flaw.DUPLICATED: 2}),
        ("a c b d", {Flaw.REORDERED: 1}),
        ("d a b c", {Flaw.REORDERED: 3}),
        ("a b x c d", {Flaw.ABORTED: 1}),
        ("a b2 c d", {Flaw.LOST: 1, Flaw.ALTERED: 1}),
        ("a a c d", {Flaw.LOST: 1, Flaw.DUPLICATED: 1}),
    ],
)
def test_each_flaw_of_a_copy_is_counted(target, expected):
    assert counts("a b - c d", target, aborted="x") == expected


def test_a_copy_may_hold_what_the_source_has_since_compacted_away():
    sent, source = "a1 b1 a2 c1 a3", "- b1 - c1 a3"
    assert counts(source, "a1 b1 a2 c1 a3", COMPACTED, sent) == {}
    assert counts(source, "b1 c1 a3", COMPACTED, sent) == {}
    assert counts(source, "a1 b1 a2 c1", COMPACTED, sent) == {Flaw.LOST: 1}
    assert counts(source, "a1 a1 b1 c1 a3", COMPACTED, sent) == {Flaw.DUPLICATED: 1}
    assert counts(source, "b1 c1 a3 a2", COMPACTED, sent) == {Flaw.REORDERED: 1}
    assert counts(source, "b1 c1 a3 a4", COMPACTED, sent) == {Flaw.ALTERED: 1}


def test_only_a_later_record_of_its_key_excuses_a_gap_in_a_compacted_copy():
    assert counts("a1 b1 a2", "- b1 a2", COMPACTED_TWICE) == {}
    assert counts("a1 b1 a2", "a1 b1 -", COMPACTED_TWICE) == {Flaw.LOST: 1}
    assert counts("a1 b1 a2", "a1 - a2", COMPACTED_TWICE) == {Flaw.LOST: 1}
    assert counts("a1 b1 a2", "- b1 a2", COMPACTED) == {Flaw.LOST: 1}


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (0, 0, {}),
        (0, 1, {Flaw.SKIPPING: 1}),
        (2, 2, {}),
        (2, 3, {}),
        (3, 3, {}),
        (3, 4, {Flaw.SKIPPING: 1}),
        (3, 1, {Flaw.INEXACT: 1}),
        (3, None, {Flaw.INEXACT: 1}),
        (5, 5, {}),
        (5, 6, {Flaw.SKIPPING: 1}),
    ],
)
def test_a_final_position_must_be_at_the_first_unread_record(source, target, expected):
    assert counts("a b - c d", "a b - c d", final=[(source, target)]) == expected


def test_a_sampled_position_may_lag_but_not_skip():
    assert counts("- - a b c", "a b c", sampled=[(4, 0), (4, 2)]) == {}
    assert counts("- - a b c", "a b c", sampled=[(3, 2), (2, 2)]) == {Flaw.SKIPPING: 1}


def test_a_position_before_a_second_copy_skips_nothing():
    assert counts("a b c", "a b c b c", sampled=[(1, 3)]) == {Flaw.DUPLICATED: 2}
    assert counts("a b c", "a b c b c", sampled=[(1, 4)]) == {Flaw.DUPLICATED: 2, Flaw.SKIPPING: 1}


def test_a_position_must_not_skip_a_record_that_only_the_copy_still_holds():
    assert counts("- b1 a2", "a1 b1 a2", COMPACTED, "a1 b1 a2", final=[(0, 1)]) == {Flaw.SKIPPING: 1}


def test_a_source_that_breaks_its_word_is_blamed():
    assert counts("a - c", "a c", sent="a b c") == {Flaw.SOURCE: 1}
    assert counts("a x", "a x", sent="a", aborted="x") == {Flaw.SOURCE: 1}
    assert counts("a a", "a") == {Flaw.SOURCE: 1}
    assert counts("a1 -", "a1", COMPACTED, sent="a1 a2") == {Flaw.SOURCE: 1}


def test_leave_to_repeat_excuses_nothing_else():
    def tolerated(terms):
        return {flaw for flaw in Flaw if terms.tolerates(flaw)}

    assert tolerated(ORDINARY) == tolerated(COMPACTED_TWICE) == set()
    assert tolerated(Terms(True, False, may_repeat=True)) == {Flaw.DUPLICATED, Flaw.INEXACT}
    assert tolerated(Terms(True, True, may_repeat=True)) == {Flaw.DUPLICATED, Flaw.INEXACT, Flaw.REORDERED}
