"""What the long-running tools share: progress messages, and a folder that is kept for a post-mortem."""

import io
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass
class Workspace:
    folder: Path
    keep: bool = False


@contextmanager
def workspace(tool: str) -> Iterator[Workspace]:
    """A temporary folder, which goes at the end unless `keep` was set.

    Meanwhile SIGTERM unwinds the stack, so that child processes end too, and standard output is
    discarded, because the harness prints the end of every log there.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    space = Workspace(Path(tempfile.mkdtemp(prefix=f"twinlog-{tool}.")))
    try:
        with redirect_stdout(io.StringIO()):
            yield space
    finally:
        if space.keep:
            say(f"Logs and data are kept in {space.folder}")
        else:
            shutil.rmtree(space.folder)
