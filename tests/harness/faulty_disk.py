"""A disk that is slow, full or failing for a while. See faulty_disk.c."""

from pathlib import Path

from harness.process import run

SLOW, FULL, FAILING_READS, FAILING_WRITES, FAILING_SYNCS = "dfrws"


class FaultyDisk:
    """Of an engine that has not started yet."""

    def __init__(self, engine):
        folder = engine.data.parent
        library, self._switch = folder / "faulty_disk.so", folder / "disk-fault"
        folder.mkdir(parents=True, exist_ok=True)
        run("cc", "-O1", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c"))
        engine.env |= {
            "LD_PRELOAD": str(library),
            "FAULTY_DISK_PATH": f"{engine.data}/",
            "FAULTY_DISK_SWITCH": str(self._switch),
        }

    def strike(self, fault):
        self._switch.write_text(fault)

    def heal(self):
        """Returns whether the fault has struck any call."""
        has_struck = self._switch.stat().st_size > 1
        self._switch.unlink()
        return has_struck
