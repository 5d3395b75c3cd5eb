"""What `cmake --install` and tools/package deliver, looked at without running a service."""

import gzip
import os
import re
from pathlib import Path

import pytest

from harness.process import ROOT, TWINLOG, run, twinlog

SERVICES = ["twinlog-mirror@main.service", "twinlog-broker.service", "twinlog-drill@main.service"]


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("unit", [*SERVICES, "twinlog-drill@main.timer"])
def test_systemd_finds_no_fault_in_a_unit(prefix, unit):
    path = prefix / "lib/systemd/system" / unit
    result = run("systemd-analyze", "verify", path, env={"MANPATH": str(prefix / "share/man")})
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("unit", SERVICES)
def test_a_service_is_rated_at_most_2_5(prefix, unit):
    report = run("systemd-analyze", "security", "--offline=true", prefix / "lib/systemd/system" / unit).stdout
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 2.5


def test_the_services_have_one_sandbox():
    sandboxes = {
        re.search(r"# The same in all.*?UMask=\d+", path.read_text(), re.DOTALL)[0]
        for path in (ROOT / "systemd").glob("*.service")
    }
    assert len(sandboxes) == 1


def test_the_units_run_the_program_of_their_prefix(prefix):
    texts = [path.read_text() for path in (prefix / "lib/systemd/system").glob("*.service")]
    assert [re.search(r"^ExecStart=(\S+)", text, re.MULTILINE)[1] for text in texts] == [
        f"{prefix}/bin/twinlog"
    ] * 3


def test_the_package_holds_what_cmake_installs(prefix, package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    assert os.listdir(tmp_path) == ["usr"]
    packed = {
        name.removesuffix(".gz").replace("vendor-completions", "site-functions")
        for name in files_in(tmp_path / "usr")
    }
    assert packed == files_in(prefix)
    page = "share/man/man1/twinlog.1"
    assert gzip.decompress((tmp_path / f"usr/{page}.gz").read_bytes()) == (prefix / page).read_bytes()
    owners = {line.split()[1] for line in run("dpkg-deb", "--contents", package).stdout.splitlines()}
    assert owners == {"root/root"}


def test_the_package_has_the_version_of_the_program(package):
    version = twinlog("--version").stdout.split()[1] + "-1"
    assert run("dpkg-deb", "--field", package, "Version").stdout.strip() == version
    assert Path(package).name.startswith(f"twinlog_{version}_")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--build"], "usage:"),
        (["--colour", "red"], "usage:"),
        (["--build", TWINLOG.parent, "--revision", "1 2"], "--revision takes"),
        (["--build", ROOT / "docs"], "holds no twinlog"),
    ],
)
def test_wrong_arguments_make_no_package(arguments, complaint, tmp_path):
    assert complaint in run(ROOT / "tools/package", "--output", tmp_path, *arguments, status=1).stderr
    assert os.listdir(tmp_path) == []
