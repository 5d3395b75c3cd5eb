"""The comparison of a guide's output with the program's is strict enough to notice a change."""

import pytest

from harness.guides import matches

PRINTED = "Links:\n  TOPIC   LAG\n  orders    3\n\nDone at 2026-03-01T12:00:00.000Z, after 0.4 s.\n"


@pytest.mark.parametrize(
    "shown",
    [
        "Links:\nTOPIC LAG\norders 3\nDone at 2027-01-01T00:00:00.000Z, after 12.0 s.",
        "...\n  orders  3\n...",
        "Links:\n...\nDone at ...",
    ],
)
def test_times_widths_and_what_is_marked_may_differ(shown):
    assert matches(shown, PRINTED)


@pytest.mark.parametrize(
    "shown",
    ["...\norders 4\n...", "...\nTOPIC\n...", "Links:", "...\norders 3\nTOPIC LAG\n...", "Links: ..."],
)
def test_nothing_else_may(shown):
    assert not matches(shown, PRINTED)
