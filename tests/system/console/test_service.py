"""Health, the log, and what a service manager is told."""

import ctypes
import json
import os
import signal
import socket
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.brokers import Engine
from harness.http import Http
from harness.mirror import with_metrics
from harness.process import twinlog, write_properties
from harness.waiting import PATIENCE_S, wait_for_value


class Manager:
    """Stands where systemd would."""

    def __init__(self, stack, name):
        self._socket = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self._socket.bind(f"\0{name}")
        self._socket.settimeout(PATIENCE_S)
        self.env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "30000000"}

    def read_until(self, words):
        """Returns the lines before the message that holds the words."""
        lines = []
        while words not in (message := self._socket.recv(4096).decode()):
            lines += message.splitlines()
            assert len(lines) < 4 * PATIENCE_S, lines
        return lines

    def pending(self):
        lines = []
        self._socket.settimeout(0)
        with suppress(BlockingIOError):
            while True:
                lines.append(self._socket.recv(4096).decode())
        self._socket.settimeout(PATIENCE_S)
        return lines


@contextmanager
def thread_stopped(process, name):
    """Stops one thread of a child, as a debugger does."""
    seize, interrupt, detach, any_child = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    # They are listed oldest first, and the threads that a loop starts inherit its name.
    thread = next(int(task.name) for task in tasks if (task / "comm").read_text().strip() == name)
    assert ptrace(seize, thread, None, None) == 0 and ptrace(interrupt, thread, None, None) == 0
    os.waitpid(thread, any_child)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


def test_a_stuck_loop_fails_health_and_starves_the_watchdog(start_broker, stack, name):
    manager = Manager(stack, name)
    broker = start_broker(env=manager.env)
    assert manager.read_until("STATUS=Serving") == ["READY=1", "WATCHDOG=1"]
    with thread_stopped(broker, "engine"):
        manager.read_until("STATUS=The event loop of engine is stuck")
        wait_for_value(lambda: broker.http.status("/healthz"), 503)
        assert manager.pending() == []
        assert broker.http.status("/metrics") == 200
    manager.read_until("WATCHDOG=1")
    assert broker.http.status("/healthz") == 200


def test_a_worker_is_ready_for_systemd_and_healthy_with_both_sites_down(local_flow, stack, name):
    flow, manager = local_flow, Manager(stack, name)
    flow.topic(partitions=3)
    for site in (flow.source, flow.target):
        assert site.stop() == 0
    mirror = flow.start(env=manager.env)
    assert "READY=1" in manager.read_until(f"STATUS={flow}: waiting for {flow.b}")
    manager.read_until("WATCHDOG=1")
    assert (mirror.http.status("/healthz"), mirror.http.status("/readyz")) == (200, 503)
    assert mirror.http.get("/api/status").status == 502

    for site in (flow.source, flow.target):
        site.start()
    manager.read_until(f"STATUS={flow}: 3 copying, lag 0")
    assert mirror.http.status("/readyz") == 200
    mirror.send_signal(signal.SIGHUP)
    manager.read_until("RELOADING=1")
    manager.read_until("READY=1")
    mirror.send_signal(signal.SIGTERM)
    manager.read_until("STOPPING=1")
    assert mirror.wait() == 0


def test_the_clusters_can_come_from_the_environment(local_flow):
    flow = local_flow
    mirror = flow.start({"B->A.enabled": True}, env={"TWINLOG_CLUSTERS": f" {flow.b} "})
    mirror.wait_for_log(f"{flow}: running")
    assert [row["target"] for row in mirror.http.get("/api/status").json["flows"]] == [flow.b]
    assert len(mirror.metric("twinlog_flow_running")) == 1


def test_a_taken_port_is_a_warning_only_if_it_is_the_default(stack, tmp_path):
    with suppress(OSError):  # It is then taken already.
        stack.enter_context(socket.create_server(("127.0.0.1", 8083)))
    engine = stack.enter_context(Engine(tmp_path / "default", env={"TWINLOG_HTTP_LISTEN": None}))
    assert engine.log_lines("warning", "127.0.0.1:8083", "http.listen")

    file = write_properties(
        tmp_path / "stated", {"log.dirs": tmp_path / "data", "http.listen": "127.0.0.1:8083"}
    )
    assert "change http.listen" in twinlog("broker", file, status=1).stderr


def test_a_reload_moves_the_port_and_a_bad_one_keeps_the_old(start_broker):
    broker = start_broker()
    moved = Http(with_metrics()["http.listen"])
    for address, logged in ((moved.address, moved.address), (broker.bootstrap, "cannot use the new")):
        write_properties(broker.file, broker.settings | {"http.listen": address})
        broker.send_signal(signal.SIGHUP)
        broker.wait_for_log(logged)
        wait_for_value(lambda: moved.status("/readyz"), 200)
    assert broker.http.status("/healthz") is None


def test_the_log_can_be_json(start_broker, tmp_path):
    folder = tmp_path / 'a "b" é'
    broker = start_broker({"log.dirs": folder}, env={"TWINLOG_LOG_FORMAT": "json"})
    events = [json.loads(line) for line in broker.log().splitlines()]
    assert {tuple(event) for event in events} == {("time", "level", "message")}
    assert any(event["level"] == "info" and str(folder) in event["message"] for event in events)
