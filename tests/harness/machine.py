"""A clean Debian 12 that boots its own systemd in a container, with no network but its own loopback."""

import os
from pathlib import Path

from harness.process import ROOT, Process, run
from harness.waiting import wait_until

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
_CLEAN_ENVIRONMENT = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive"]
_DOWNLOAD_PATIENCE_S = 900


class Machine:
    """What `package` depends on is downloaded before the boot, and not installed."""

    def __init__(self, folder, package):
        self.root = folder / "root"
        self._package = package
        options = ["--boot", "--private-network"]
        command = [ROOT / "tools/support/enter-root", self.root]
        self._container = Process([*command, *options], folder / "console.log")

    def __enter__(self):
        try:
            run(ROOT / "tools/clean-root", self.root, "systemd", timeout=_DOWNLOAD_PATIENCE_S)
            download = ["apt-get", "install", "-qq", "--download-only", self.receive(self._package)]
            run(*AS_ROOT, "chroot", self.root, *download, timeout=_DOWNLOAD_PATIENCE_S)
            self.boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.power_off()
        finally:
            self._container.close()
            run(*AS_ROOT, "rm", "-rf", "--one-file-system", self.root)

    def boot(self):
        self._container.launch()
        self._init = self._container.wait_until(self._find_init, "systemd to start")
        wait_until(
            lambda: self.shell("systemctl is-system-running", status=None) in ("running", "degraded"),
            "the boot",
        )

    def power_off(self):
        if self._container.running:
            self._container.stop()

    def _find_init(self):
        parents = str(self._container.pid)
        while parents := ",".join(run("pgrep", "--parent", parents, status=None).stdout.split()):
            for pid in parents.split(","):
                if run("ps", "-o", "comm=", "-p", pid, status=None).stdout == "systemd\n":
                    return pid
        return None

    def shell(self, script, input=None, status=0):
        """Runs a script as the machine's root, in /root, and returns its output."""
        enter = [*AS_ROOT, "nsenter", "--target", self._init, "--all", *_CLEAN_ENVIRONMENT]
        return run(*enter, "bash", "-euc", f"cd /root\n{script}", input=input, status=status).stdout.strip()

    def kcat(self, port, *arguments, input=None):
        """Runs outside, so that its libraries cannot stand in for those that the package forgets."""
        enter = [*AS_ROOT, "nsenter", "--target", self._init, "--net"]
        return run(*enter, "kcat", "-b", f"127.0.0.1:{port}", *arguments, input=input, status=None).stdout

    def receive(self, file):
        """Copies a file in, and returns its path there."""
        run(*AS_ROOT, "cp", file, self.root / "root")
        return f"/root/{Path(file).name}"

    def append(self, path, text):
        self.shell(f"mkdir -p {Path(path).parent} && cat >> {path}", input=text)

    def install(self, package):
        return self.shell(f"apt-get install --yes {self.receive(package)}")

    def show(self, unit, name):
        """One of a unit's properties."""
        return self.shell(f"systemctl show --value --property {name} {unit}")
