import argparse
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import torture
from harness.mirror import IDENTITY
from harness.site import Site
from torture import faults, plan, switches, verdict
from torture.checker import Flaw
from torture.gateway_clients import GatewayClients
from torture.load import ALL_PARTITIONS, PARTITIONS, Load, create_topics
from torture.plants import PLANTS
from torture.report import Outcome, every_finding, summary
from torture.rig import GATEWAY_PORTS, Rig, Setup
from workspace import say, workspace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/torture", description=torture.__doc__)
    parser.add_argument("--seed", type=int, required=True, help="chooses the faults and the records")
    parser.add_argument("--minutes", type=float, required=True, help="how long faults go on")
    parser.add_argument(
        "--sites", choices=("kafka", "engine", "cluster"), default="kafka", help="(%(default)s)"
    )
    parser.add_argument("--workers", type=int, choices=(2, 3), default=3, help="(%(default)s)")
    parser.add_argument("--lane", choices=("batch", "record"), default="batch", help="(%(default)s)")
    parser.add_argument("--exactly-once", action="store_true", help="copy in transactions")
    parser.add_argument("--switches", action="store_true", help="fail over and back amid the faults")
    parser.add_argument(
        "--gateway", action="store_true", help="with --switches: run clients through gateways"
    )
    parser.add_argument(
        "--disk-faults", action="store_true", help="slow, fill and fail the engines' disks too"
    )
    parser.add_argument("--keep", action="store_true", help="keep logs and data even if the run passes")
    parser.add_argument(
        "--plant",
        action="append",
        choices=[flaw.value for flaw in PLANTS],
        default=[],
        help="damage the copy before the check, which must then fail; may be repeated",
    )
    arguments = parser.parse_args()
    if not 0 < arguments.minutes < float("inf"):
        parser.error("--minutes must be more than 0")
    if arguments.switches and arguments.plant:
        parser.error("--plant does not go with --switches")
    if arguments.gateway and not arguments.switches:
        parser.error("--gateway needs --switches")
    if arguments.disk_faults and arguments.sites == "kafka":
        parser.error("--disk-faults needs --sites engine or cluster")
    return arguments


def start_copying(rig: Rig) -> None:
    for worker in rig.workers.values():
        faults.start(worker)
    copies = [(rig.flow.remote(topic), index) for topic, index in ALL_PARTITIONS]
    rig.workers[1].wait_until(
        lambda: all(rig.target.end_offset(*copy) for copy in copies), "the first copies"
    )


def stop_copying(rig: Rig) -> list[str]:
    failures = []
    for worker in rig.workers.values():
        try:
            faults.stop_cleanly(worker)
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            failures.append(str(error))
            worker.kill()
    return failures


def run(setup: Setup, seed: int, length_s: float, plants: set[Flaw], folder: Path) -> Outcome:
    with ExitStack() as stack:
        say(f"Starting two sites in {folder}")
        rig = Rig(setup, folder, stack)
        create_topics(rig.source, rig.target, rig.flow.remote, setup.brokers)
        injector = faults.Injector(rig, folder / "timeline.log")
        with Load(rig.source, rig.target, rig.flow.remote, seed) as load:
            start_copying(rig)
            say(f"Injecting faults for {length_s:.0f} s")
            injector.run(setup.plan(seed, length_s), length_s)
            if injector.failures:
                say("\n".join(injector.failures))  # Now, since a dead broker makes the rest fail too.
        say("Waiting for the copy to drain")
        failures = verdict.wait_for_records(rig.flow) or verdict.wait_for_groups(rig.flow, load)
        injector.note("stopping the workers")
        failures += stop_copying(rig)
        for flaw in plants:
            PLANTS[flaw](rig.flow)
        say("Checking")
        return Outcome(injector.injected, verdict.judge(rig.flow, load, setup), injector.failures + failures)


def run_switches(setup: Setup, seed: int, length_s: float, has_gateway: bool, folder: Path) -> Outcome:
    with ExitStack() as stack:
        say(f"Starting two sites in {folder}")
        rig = Rig(setup, folder, stack)
        timeouts = {"A.session.timeout.ms": 1000 * plan.SESSION_TIMEOUT_S}
        gateway = {
            "A->B.gateway.listeners": "PLAINTEXT://${env:GATEWAY}",
            "A->B.gateway.broker.ports": GATEWAY_PORTS,
        }
        rig.flow.write(IDENTITY | timeouts | (gateway if has_gateway else {}))
        rig.source.create_topic(switches.TOPIC, PARTITIONS, replicas=setup.brokers)
        for worker in rig.workers.values():
            faults.start(worker)
        injector = faults.Injector(rig, folder / "timeline.log")
        operator, healed = switches.Operator(rig, seed, injector.note), threading.Event()
        threads = stack.enter_context(ThreadPoolExecutor(3))
        clients = GatewayClients(Site(",".join(rig.gateways.values())), switches.TOPIC)
        stack.callback(clients.stops_reading.set)
        stack.callback(clients.stops_writing.set)
        running = [threads.submit(job) for job in (clients.write, clients.consume) if has_gateway]
        switching = threads.submit(
            operator.run, healed, operator.pause if has_gateway else operator.application.work
        )
        say(f"Failing over and back amid faults for {length_s:.0f} s")
        try:
            injector.run(setup.plan(seed, length_s), length_s)
        finally:
            healed.set()
        switching.result()
        say("Checking")
        if has_gateway:
            clients.stops_writing.set()
            running[0].result()
        found = (
            switches.judge_gateways(rig, operator, clients) if has_gateway else switches.judge(rig, operator)
        )
        failures = injector.failures + stop_copying(rig)
        failures += sorted(set(clients.failures))
        failures += [f"VIOLATION: {name}: {count}" for name, count in found.items() if count]
        return Outcome(injector.injected, [], failures, dict(operator.counts) | found)


def main() -> int:
    arguments = parse_arguments()
    setup = Setup(
        arguments.sites, arguments.workers, arguments.lane, arguments.exactly_once, arguments.disk_faults
    )
    plants = {Flaw(name) for name in arguments.plant}
    with workspace("torture") as space:
        space.keep = True
        if arguments.switches:
            outcome = run_switches(
                setup, arguments.seed, 60 * arguments.minutes, arguments.gateway, space.folder
            )
        else:
            outcome = run(setup, arguments.seed, 60 * arguments.minutes, plants, space.folder)
        (space.folder / "findings.log").write_text(every_finding(outcome))
        space.keep = arguments.keep or not outcome.passed
    print("tools/torture", *sys.argv[1:], end="\n\n")
    print(summary(outcome))
    return 0 if outcome.passed else 1


if __name__ == "__main__":
    sys.exit(main())
