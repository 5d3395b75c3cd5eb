"""Child processes, their logs and their ports."""

import os
import random
import signal
import socket
import subprocess
from pathlib import Path

from harness.waiting import PATIENCE_S, wait_until

ROOT = Path(__file__).resolve().parents[2]
TWINLOG = Path(os.environ.get("TWINLOG", ROOT / "build/twinlog"))
KAFKA = ROOT / "tools/kafka"

# A process serves HTTP only where its test has given it a free port.
os.environ["TWINLOG_HTTP_LISTEN"] = ""

_reservations = []


def _reserve(port):
    reservation = socket.socket(socket.AF_UNIX)
    try:
        reservation.bind(f"\0twinlog-test-port-{port}")
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        reservation.close()
        return False
    _reservations.append(reservation)
    return True


def free_port(count=1):
    """A loopback port that stays ours while its server is down, or the first of several.

    It lies below the range that outgoing connections use, and an abstract socket named after it
    keeps other test runs on this machine away from it.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        if all(map(_reserve, range(port, port + count))):
            return port


def write_properties(path, settings):
    """Writes a dict as a properties file. Values are written as they are, with no escaping."""

    def text(value):
        return str(value).lower() if isinstance(value, bool) else value

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={text(value)}\n" for key, value in settings.items() if value is not None))
    return path


def environment(changes):
    """None removes a variable."""
    return {name: value for name, value in (os.environ | changes).items() if value is not None}


def run(*command, input=None, env=None, status=0, timeout=2 * PATIENCE_S):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        input=input or "",
        env=environment(env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert status in (None, result.returncode), f"{command}: {result.stdout}{result.stderr}"
    return result


def set_up(function):
    """Runs a function of tools/support/setup.sh, and returns what it prints."""
    script = f'set -euo pipefail; source "$0"; {function}'
    return run("bash", "-c", script, ROOT / "tools/support/setup.sh", timeout=600).stdout.strip()


def twinlog(*arguments, **options):
    return run(TWINLOG, *arguments, **options)


def kafka_tool(*arguments, **options):
    """Runs one of Kafka's tools, a Java class or a .java file, and returns its output."""
    return run(KAFKA, *arguments, **options).stdout


class Process:
    """A background process that can be started again. As a context manager it is started and ended."""

    def __init__(self, command, log_path, env=None):
        self.command = [str(word) for word in command]
        self.log_path = Path(log_path)
        self.env = env or {}
        self._child = None
        self._log_start = 0

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Ends the process and prints the end of its log, which pytest shows if the test failed."""
        self.kill()
        if self._child:
            lines = self.log_path.read_text(errors="replace").splitlines()[-40:]
            print(f"--- {self.log_path}", *(line[:400] for line in lines), sep="\n")

    def launch(self):
        """Starts the process without waiting for it to be ready."""
        assert not self.running
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment(self.env)
            )

    def ready(self):
        return True

    def start(self):
        if not self.running:
            self.launch()
        self.wait_until(self.ready, f"{self.command[1]} to be ready", timeout=3 * PATIENCE_S)
        return self

    @property
    def pid(self):
        return self._child.pid

    @property
    def running(self):
        return self._child is not None and self._child.poll() is None

    def send_signal(self, number):
        self._child.send_signal(number)

    def wait(self, timeout=PATIENCE_S):
        """Returns the exit status."""
        return self._child.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Asks the process to end, and returns its exit status."""
        self.send_signal(number)
        return self.wait()

    def kill(self):
        if self.running:
            self.stop(signal.SIGKILL)

    def log(self):
        """All output since the last start."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def log_lines(self, *words):
        """The lines of log() that hold all the words."""
        return [line for line in self.log().splitlines() if all(word in line for word in words)]

    def wait_for_log(self, *words, timeout=PATIENCE_S):
        return self.wait_until(lambda: self.log_lines(*words), f"a log line with {words}", timeout)[0]

    def wait_until(self, condition, what="the condition", timeout=PATIENCE_S):
        """Like waiting.wait_until, but fails at once if the process ends."""

        def holds():
            was_running = self.running
            result = condition()
            assert result or was_running, f"ended with {self._child.returncode}:\n{self.log()[-3000:]}"
            return result

        return wait_until(holds, what, timeout)


class Twinlog(Process):
    """`twinlog ARGUMENTS`. Unless the test ended it, it must still run at the end and then exit with 0."""

    def __init__(self, arguments, log_path, env=None):
        super().__init__([TWINLOG, *arguments], log_path, env)
        self._should_run = False

    def launch(self):
        super().launch()
        self._should_run = True

    def wait(self, timeout=PATIENCE_S):
        self._should_run = False
        return super().wait(timeout)

    def __exit__(self, failure, *_):
        try:
            if self._should_run and not failure:
                assert self.running, f"twinlog ended by itself with {self._child.returncode}"
                assert self.stop() == 0
        finally:
            self.close()
