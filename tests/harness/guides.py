"""Follows a page of docs/guides as its reader would, in one shell, and compares the output that it shows.

| Block      | Is                                                                                |
|------------|-----------------------------------------------------------------------------------|
| sh         | commands, each of which must succeed                                              |
| text       | what the command before it prints, without its lines of progress                  |
| properties | a file, named by a first line `# NAME`; or more of it, after `# Add to NAME`      |

In output, `...` stands for any text, or for any lines if it stands alone. Times, numbers with a decimal point
and the width of blanks may differ. A command that only looks is repeated until it prints what is shown, since
the mirror works in the background.
"""

import os
import re
import select
import shlex
import signal
import subprocess
import time
from contextlib import suppress

from harness.process import ROOT, TWINLOG, environment
from harness.waiting import PATIENCE_S

GUIDES = ROOT / "docs/guides"

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^##+ (.*)\n", re.MULTILINE)
_ONLY_LOOKS = re.compile(r"(twinlog (check|status|offsets)|grep) ")
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?"
_DECIMAL = r"(?<![\d.])\d+\.\d+(?![\d.])"
_PROGRESS = re.compile(rf"^{_TIME} (info|warning) .*\n", re.MULTILINE)


def _lines(text):
    plain = re.sub(_DECIMAL, "<decimal>", re.sub(_TIME, "<time>", text))
    return [" ".join(line.split()) for line in plain.splitlines() if line.strip()]


def matches(shown, printed):
    """Whether a guide's text is all that was printed, apart from what it marks as left out."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in _lines(shown)
    )
    return bool(re.fullmatch(pattern, "".join(line + "\n" for line in _lines(printed))))


def sections_of(page):
    """{heading: [(language, text)]}, for the sections that have blocks."""
    parts = ["", *_HEADING.split((GUIDES / page).read_text())]
    sections = [
        (heading, _BLOCK.findall(text)) for heading, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    assert len(dict(sections)) == len(sections), f"{page} repeats a heading"
    return {heading: blocks for heading, blocks in sections if blocks}


class Guide:
    """`stand_ins` maps the page's addresses and paths to the test's. What the page starts ends with it."""

    def __init__(self, page, folder, stand_ins):
        self.folder = folder
        self.sections = sections_of(page)
        self.not_followed = set(self.sections)
        self._stand_ins = stand_ins
        self._shell = None

    def __enter__(self):
        programs = self.folder / "bin"
        programs.mkdir(parents=True)
        (programs / "twinlog").symlink_to(TWINLOG.resolve())
        self._shell = subprocess.Popen(
            ["bash", "-u", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env=environment({"PATH": f"{programs}:{os.environ['PATH']}"}),
            text=True,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.communicate()

    def follow(self, *headings):
        for heading in headings:
            self.not_followed.discard(heading)
            for action, *arguments in self._steps(heading):
                action(*arguments)

    def run(self, command, shown=None):
        """Runs a command in the reader's shell."""
        deadline = time.monotonic() + (PATIENCE_S if _ONLY_LOOKS.match(command) else 0)
        while True:
            status, printed = self._run_once(command)
            as_shown = shown is None or matches(shown, printed)
            if (status == 0 and as_shown) or time.monotonic() > deadline:
                break
            time.sleep(0.25)
        print(f"$ {command}\n{printed}")
        assert status == 0, f"`{command}` exits with {status}:\n{printed}"
        assert as_shown, f"`{command}` prints:\n{printed}\nThe guide shows:\n{shown}"

    def _steps(self, heading):
        steps = []
        for language, text in self.sections[heading]:
            if language == "sh":
                steps += [[self.run, command] for command in text.replace("\\\n", "").splitlines()]
            elif language == "text":
                assert steps and steps[-1][0] == self.run, f"{heading}: output follows no command"
                steps[-1].append(text)
            else:
                assert language == "properties", f"{heading}: a block of '{language}' cannot be followed"
                steps.append([self._write, text])
        return steps

    def _write(self, text):
        adds, name = re.match(r"# (Add to )?(\S+)\n", text).groups()
        with (self.folder / name).open("a" if adds else "w") as file:
            file.write(self._for_the_test(text))

    def _for_the_test(self, text):
        for on_the_page, here in self._stand_ins.items():
            text = text.replace(on_the_page, str(here))
        return text

    def _run_once(self, command):
        """Returns its status, and what it printed, in the page's terms."""
        output = self.folder / "output"
        streams = f"</dev/null >{shlex.quote(str(output))} 2>&1"
        self._shell.stdin.write(f"{{ {self._for_the_test(command)}\n}} {streams}; echo $?\n")
        self._shell.stdin.flush()
        ended = select.select([self._shell.stdout], [], [], 2 * PATIENCE_S)[0]
        assert ended, f"`{command}` does not end:\n{output.read_text()}"
        status, printed = int(self._shell.stdout.readline()), output.read_text()
        if status == 0 and command.startswith("twinlog"):
            printed = _PROGRESS.sub("", printed)
        for on_the_page, here in self._stand_ins.items():
            printed = printed.replace(str(here), on_the_page)
        return status, printed
