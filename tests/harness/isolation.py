"""A network of one's own."""

import ctypes
import json
import os
from contextlib import contextmanager

from harness.process import run

CLONE_NEWNET = 0x40000000


@contextmanager
def only_loopback():
    """This thread, and the threads and processes that it starts, reach no other address. Needs root."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(CLONE_NEWNET) == 0, f"no network namespace: {os.strerror(ctypes.get_errno())}"
        try:
            run("ip", "link", "set", "lo", "up")
            assert [
                link["ifname"] for link in json.loads(run("ip", "-json", "link", "show", "up").stdout)
            ] == ["lo"]
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0
