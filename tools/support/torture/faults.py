"""Carries out a plan's faults, heals each one, and writes down when."""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from harness import faulty_disk
from harness.process import Process, Twinlog
from harness.site import Site
from relay import Cut
from torture.plan import Fault, Kind, Victim
from torture.rig import HEALTHY_ROUND_TRIP_S, Rig

_ELECT_LEADERS, _ALTER_PARTITION_REASSIGNMENTS = 43, 45
_PREFERRED = 0
_DELAYED_ROUND_TRIP_S = (0.2, 3.0)
_KILLS = (Kind.KILL_WORKER, Kind.KILL_BROKER, Kind.KILL_CONTROLLER, Kind.KILL_MAJORITY)
_CUTS = {Kind.HOLD: Cut.HOLD, Kind.DROP: Cut.DROP, Kind.DROP_ANSWERS: Cut.DROP_ANSWERS, Kind.RESET: Cut.RESET}
_DISK_FAULTS = {
    Kind.SLOW_DISK: faulty_disk.SLOW,
    Kind.FULL_DISK: faulty_disk.FULL,
    Kind.FAIL_READS: faulty_disk.FAILING_READS,
    Kind.FAIL_WRITES: faulty_disk.FAILING_WRITES,
    Kind.FAIL_SYNCS: faulty_disk.FAILING_SYNCS,
}


class Injector:
    def __init__(self, rig: Rig, timeline: Path) -> None:
        self.injected: Counter[Kind] = Counter()
        self.failures: list[str] = []
        self._rig = rig
        self._timeline = timeline
        self._ending = threading.Event()
        self._lock = threading.Lock()

    def run(self, plan: list[Fault], length_s: float) -> None:
        """Returns when the time is up, or a process has failed, and every fault is healed.

        A fault waits while an earlier one of its scope is still healing.
        """
        start = time.monotonic()
        queues = {scope: ThreadPoolExecutor(1) for scope in {fault.scope for fault in plan}}
        try:
            for fault in plan:
                if self._ending.wait(start + fault.at_s - time.monotonic()):
                    break
                queues[fault.scope].submit(self._inject, fault)
            self._ending.wait(start + length_s - time.monotonic())
        finally:
            self._ending.set()
            for queue in queues.values():
                queue.shutdown(cancel_futures=True)
        self.note("all faults are healed")

    def note(self, event: str) -> None:
        with self._lock, self._timeline.open("a") as out:
            print(datetime.now(UTC).isoformat(timespec="milliseconds"), event, file=out)

    def _inject(self, fault: Fault) -> None:
        if self._ending.is_set():
            return
        title = f"{fault.victim}: {fault.kind.title}"
        self.note(f"{title}, for {fault.lasts_s:.1f} s")
        try:
            struck = self._strike(fault)
        except Exception as error:  # Whatever it is, the run is no longer the one that was planned.
            self.failures.append(f"{title}: {error}")
            self._ending.set()
            return
        with self._lock:
            self.injected[fault.kind] += struck
        self.note(f"{title}, {'over' if struck else 'had no effect'}")

    def _strike(self, fault: Fault) -> bool:
        match fault.kind.victim:
            case Victim.WORKER:
                self._disturb_processes([self._rig.workers[fault.worker]], fault)
            case Victim.BROKER:
                self._disturb_processes([self._rig.brokers[fault.site][fault.broker]], fault)
                self._rig.sites[fault.site].wait_until_in_sync()
            case Victim.QUORUM:
                self._disturb_quorum(fault)
                self._rig.sites[fault.site].wait_until_in_sync()
            case Victim.DISK:
                return self._disturb_disk(fault)
            case Victim.PATH:
                self._disturb_path(fault)
            case Victim.SITE:
                return _move_leaders(self._rig.sites[fault.site], random.Random(fault.seed))
        return True

    def _disturb_processes(self, processes: list[Process], fault: Fault) -> None:
        for process in processes:
            require_running(process)
            if fault.kind in _KILLS:
                process.kill()
            elif fault.kind in (Kind.STOP_WORKER, Kind.STOP_BROKER):
                stop_cleanly(process)
            else:
                process.send_signal(signal.SIGSTOP)
        self._ending.wait(fault.lasts_s)
        for process in processes:
            if process.running:
                process.send_signal(signal.SIGCONT)
            else:
                process.launch()
        for process in processes:
            start(process)

    def _disturb_quorum(self, fault: Fault) -> None:
        cluster, mesh = self._rig.clusters[fault.site]
        chance = random.Random(fault.seed)
        if fault.kind in (Kind.KILL_CONTROLLER, Kind.FREEZE_CONTROLLER, Kind.ISOLATE_CONTROLLER):
            numbers = [cluster.quorum()["leader"]]
        elif fault.kind is Kind.ISOLATE_MINORITY:
            numbers = [fault.broker]
        else:
            numbers = chance.sample(sorted(cluster.nodes), chance.choice((2, 3)))
        self.note(f"{fault.site}: that is nodes {numbers}")
        if fault.kind in (Kind.ISOLATE_CONTROLLER, Kind.ISOLATE_MINORITY, Kind.ISOLATE_MAJORITY):
            mesh.isolate(numbers, chance.choice((Cut.HOLD, Cut.DROP, Cut.RESET)))
            self._ending.wait(fault.lasts_s)
            mesh.isolate([], None)
        else:
            self._disturb_processes([cluster.nodes[number] for number in numbers], fault)

    def _disturb_disk(self, fault: Fault) -> bool:
        disk = self._rig.disks[fault.site, fault.broker]
        disk.strike(_DISK_FAULTS[fault.kind])
        self._ending.wait(fault.lasts_s)
        has_struck = bool(disk.heal())
        require_running(self._rig.brokers[fault.site][fault.broker])
        self._rig.sites[fault.site].wait_until_in_sync()
        return has_struck

    def _disturb_path(self, fault: Fault) -> None:
        relay = self._rig.relays[fault.worker, fault.site]
        if fault.kind is Kind.DELAY:
            relay.round_trip_s = random.Random(fault.seed).uniform(*_DELAYED_ROUND_TRIP_S)
        else:
            relay.cut(_CUTS[fault.kind])
        self._ending.wait(fault.lasts_s)
        relay.round_trip_s = HEALTHY_ROUND_TRIP_S
        relay.cut(None)


def start(process: Process) -> None:
    process.start()
    if isinstance(process, Twinlog):  # Until its first line, it may not yet handle SIGTERM.
        process.wait_until(process.log, "a first log line")


def require_running(process: Process) -> None:
    if not process.running:
        raise RuntimeError(f"the process of {process.log_path} ended by itself with {process.wait()}")


def stop_cleanly(process: Process) -> None:
    require_running(process)
    status = process.stop()
    if status != 0 and isinstance(process, Twinlog):
        raise RuntimeError(f"the process of {process.log_path} answered SIGTERM with status {status}")


def _move_leaders(site: Site, chance: random.Random) -> bool:
    """Of about half the partitions, the coordinators' included. Returns whether any moved."""
    before = site.placements()
    orders: dict[str, list[tuple[int, list[int]]]] = {}
    for (topic, index), (leader, replicas, _) in sorted(before.items()):
        if chance.random() < 0.5:
            orders.setdefault(topic, []).append((index, sorted(replicas, key=lambda node: node == leader)))
    timeout_ms, outcomes = 10_000, "[str [i32 i16 str]]"
    with site.connect() as connection:
        reassign = ("i32 [str [i32 [i32]]]", (timeout_ms, list(orders.items())), f"i32 i16 str {outcomes}")
        connection.call(_ALTER_PARTITION_REASSIGNMENTS, 0, *reassign, flexible=True)
        elect = ("i8 [str [i32]] i32", (_PREFERRED, None, timeout_ms), f"i32 i16 {outcomes}")
        *_, elections = connection.call(_ELECT_LEADERS, 1, *elect)
    return any(error == 0 for _, partitions in elections for _, error, _ in partitions)
