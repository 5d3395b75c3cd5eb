"""A disk on which an engine's first read of old records is slow. See slow_disk.c."""

import re
from pathlib import Path

from harness.process import run


class SlowDisk:
    """Add `.env` to an engine's before it starts."""

    def __init__(self, folder, topic, delay_ms=0):
        library, self._gate = folder / "slow_disk.so", folder / "gate"
        run("cc", "-O1", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c"))
        self.env = {
            "LD_PRELOAD": str(library),
            "SLOW_DISK_PATH": f"/{topic}-",
            "SLOW_DISK_MS": str(delay_ms),
            "SLOW_DISK_GATE": str(self._gate),
        }

    def stall(self):
        self._gate.write_text("")

    def has_stalled_a_read(self):
        return bool(self._gate.read_text())

    def resume(self):
        self._gate.unlink(missing_ok=True)

    @staticmethod
    def threads_that_waited(engine):
        return [int(thread) for thread in re.findall(r"slow disk: thread (\d+)", engine.log())]
