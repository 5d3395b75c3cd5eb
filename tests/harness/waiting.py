"""Waiting for conditions. Deadlines are generous because they only bound how long a failure takes."""

import os
import time

PATIENCE_S = int(os.environ.get("TWINLOG_TEST_PATIENCE", 60))  # Seconds.


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Returns the first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def wait_for_value(read, expected, timeout=PATIENCE_S):
    """Waits until `read()` equals `expected`; a failure shows the difference."""
    deadline = time.monotonic() + timeout
    last = None

    def settled():
        nonlocal last
        last = read()
        return last == expected or time.monotonic() > deadline

    wait_until(settled, timeout=float("inf"))
    assert last == expected
