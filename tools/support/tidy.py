#!/usr/bin/env python3
"""Runs clang-tidy on the named files, except those that have passed before as they are now.

    tidy.py CACHE_FOLDER FILE ...

A file is checked through one of the build's translation units that includes it, which is usually all
the source files of its folder. A pass is remembered by the content of the unit's project files, its
compiler flags, the checks and clang-tidy's version. No path of the checkout counts, so every
checkout shares one cache.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[2]
PROJECT_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
# What the compiler warns about is the build's business, and does not change what the checks find.
IRRELEVANT_FLAGS = ("-W", "-O", "--param")


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    names = PROJECT_INCLUDE.findall(file.read_text())
    return [path for name in names for path in (file.parent / name, ROOT / name) if path.is_file()]


@functools.cache
def inputs_of(source: Path) -> frozenset[Path]:
    found = {source}
    pending = [source]
    while pending:
        fresh = set(direct_includes(pending.pop())) - found
        found |= fresh
        pending += fresh
    return frozenset(found)


def flags_by_source() -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        options = words[1 : words.index("-o")]
        flags[Path(entry["file"]).resolve()] = [o for o in options if not o.startswith(IRRELEVANT_FLAGS)]
    return flags


def sources_covering(files: list[Path], built: list[Path]) -> list[Path]:
    """The largest come first, so that the cores finish together."""
    sources: list[Path] = []
    for file in sorted(files, key=lambda file: file.suffix == ".h"):
        users = [source for source in built if file in inputs_of(source)]
        if users and not set(users) & set(sources):
            sources.append(min(users, key=lambda user: len(inputs_of(user))))
    return sorted(sources, key=lambda source: -len(inputs_of(source)))


def fingerprint(source: Path, flags: list[str], version: bytes) -> str:
    digest = hashlib.sha256(version)
    digest.update(" ".join(flags).replace(str(ROOT), "").encode())
    for file in [*sorted(inputs_of(source)), ROOT / ".clang-tidy"]:
        digest.update((bytes(file) + b"\0" + file.read_bytes() + b"\0").replace(bytes(ROOT), b""))
    return digest.hexdigest()


def passes(source: Path, flags: list[str], marker: Path) -> bool:
    if marker.exists():
        return True
    command = [CLANG_TIDY, "--quiet", str(source), "--", *flags, "-w"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
        return False
    marker.touch()
    return True


def main(cache: Path, files: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
    flags = flags_by_source()

    def check(source: Path) -> bool:
        return passes(source, flags[source], cache / fingerprint(source, flags[source], version))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sources_covering(files, list(flags))))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
