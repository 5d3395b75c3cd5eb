import re

import pytest

from harness.machine import Machine
from harness.process import ROOT, TWINLOG, run, twinlog


@pytest.fixture(scope="session")
def subcommands():
    listing = twinlog("--help").stdout.split("Subcommands:")[1].split("Example:")[0]
    names = re.findall(r"^  (\S+)", listing, re.MULTILINE)
    assert {"mirror", "broker"} <= set(names)
    return names


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", TWINLOG.parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="session")
def make_package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    command = [ROOT / "tools/package", "--build", TWINLOG.parent, "--output", folder]
    return lambda *options: run(*command, *options, timeout=600).stdout.strip()


@pytest.fixture(scope="session")
def package(make_package):
    return make_package()


@pytest.fixture(scope="session")
def session_machine(package, tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("machine"), package) as machine:
        yield machine


@pytest.fixture
def machine(session_machine, package):
    """A booted Debian 12 on which the package has just been installed for the first time."""
    session_machine.install(package)
    yield session_machine
    print(session_machine.shell("journalctl --no-pager --lines 60 --unit 'twinlog-*'", status=None))
    session_machine.shell("""
        systemctl stop 'twinlog-*'
        systemctl reset-failed
        dpkg --purge twinlog
        userdel twinlog
        rm -rf /etc/twinlog /var/lib/twinlog /etc/systemd/system/twinlog-*""")
