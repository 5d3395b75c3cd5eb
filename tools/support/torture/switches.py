"""A run in which an application is failed over and back, again and again, amid the faults."""

import itertools
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from harness.batches import Record
from harness.process import twinlog
from harness.site import Site
from harness.waiting import PATIENCE_S
from torture.gateway_clients import GatewayClients
from torture.load import PARTITIONS
from torture.plan import SITES
from torture.rig import Rig

TOPIC, GROUP = "orders", "shop"
_WORK_S = (3, 15)
_COMMAND_PATIENCE_S = 5 * PATIENCE_S
_OUT, _BACK = ("--from", "A", "--to", "B"), ("--from", "B", "--to", "A")
_QUIET = ("--quiet-for", "1s", "--timeout", "1m")


class Application:
    """A producer, and a group that reads most of what is there. Both use one site at a time."""

    def __init__(self, chance: random.Random) -> None:
        self.acknowledged: set[bytes] = set()
        self.read: Counter[bytes] = Counter()
        self._chance, self._numbers = chance, itertools.count()

    def write(self, site: Site, length_s: float) -> None:
        def note(error: KafkaError | None, message: Message) -> None:
            if error is None:
                self.acknowledged.add(message.value() or b"")

        producer = site.producer({"enable.idempotence": True, "message.timeout.ms": 0, "log_level": 0})
        end = time.monotonic() + length_s
        while time.monotonic() < end:
            for partition in range(PARTITIONS):
                producer.produce(TOPIC, b"%d" % next(self._numbers), partition=partition, on_delivery=note)
            producer.poll(0.02)
            time.sleep(0.02)
        if unsent := producer.flush(2 * PATIENCE_S):
            raise RuntimeError(f"the site did not take the last {unsent} records")

    def consume(self, site: Site, share: float) -> None:
        with closing(site.consumer(GROUP, {"log_level": 0})) as consumer:
            for partition in range(PARTITIONS):
                first = _patiently(lambda index=partition: site.committed(GROUP, TOPIC, index)) or 0
                unread = list(
                    _patiently(lambda index=partition, at=first: site.read(TOPIC, index, at)).items()
                )
                if taken := unread[: round(share * len(unread))]:
                    place = [TopicPartition(TOPIC, partition, taken[-1][0] + 1)]
                    _patiently(lambda offsets=place: consumer.commit(offsets=offsets, asynchronous=False))
                    self.read.update(record.value for _, record in taken)

    def work(self, site: Site) -> None:
        self.consume(site, self._chance.uniform(0.5, 1))
        self.write(site, self._chance.uniform(*_WORK_S))


def _patiently(step: Callable[..., Any]) -> Any:
    deadline = time.monotonic() + 2 * PATIENCE_S
    while True:
        try:
            return step()
        except (AssertionError, KafkaException, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


class Operator:
    """Runs each command until it succeeds, and kills one try in five."""

    def __init__(self, rig: Rig, seed: int, note: Callable[[str], None]) -> None:
        self.counts: Counter[str] = Counter()
        self._rig, self._note, self._chance = rig, note, random.Random(f"{seed} switches")
        self.application = Application(self._chance)

    def pause(self, _: Site) -> None:
        time.sleep(self._chance.uniform(*_WORK_S))

    def run(self, healed: threading.Event, work: Callable[[Site], None]) -> None:
        """Returns after the first failback that begins once the faults are healed."""
        chance = self._chance
        while True:
            is_last = healed.is_set()
            work(self._rig.source)
            self.command("failover", *_OUT, *_QUIET, *(["--force"] if chance.random() < 0.5 else []))
            work(self._rig.target)
            if chance.random() < 0.5:
                self.command("reverse", *_BACK)
                work(self._rig.target)
            self.command("failback", *_BACK, *_QUIET)
            self.command("rescued", *_OUT, "--replay")
            if is_last:
                return

    def command(self, name: str, *options: str) -> None:
        title = name + " --force" * ("--force" in options)
        deadline = time.monotonic() + _COMMAND_PATIENCE_S
        while True:
            limit_s = self._chance.uniform(0.2, 4) if self._chance.random() < 0.2 else _COMMAND_PATIENCE_S
            try:
                done = self.twinlog(name, *options, "--yes", timeout=limit_s)
            except subprocess.TimeoutExpired:
                self.counts["commands killed"] += 1
                self._note(f"{title} is killed")
                continue
            self._note(f"{title} exits with {done.returncode}: {(done.stdout + done.stderr).strip()}")
            self.counts[title if done.returncode == 0 else "commands that failed and were run again"] += 1
            if done.returncode == 0:
                return
            if time.monotonic() > deadline:
                raise RuntimeError(f"{title} goes on failing: {done.stderr}")
            time.sleep(1)

    def twinlog(self, name: str, *options: str, timeout: float) -> subprocess.CompletedProcess[str]:
        addresses = {site.upper(): self._rig.sites[site].bootstrap for site in SITES}
        addresses["GATEWAY"] = self._rig.gateways[1]
        done: subprocess.CompletedProcess[str]
        done = twinlog(name, self._rig.flow.file, *options, env=addresses, status=None, timeout=timeout)
        return done


def _records(site: Site, topic: str) -> list[Record]:
    partitions = range(PARTITIONS) if topic in site.topics() else ()
    return [record for partition in partitions for record in site.records(topic, partition)]


def judge(rig: Rig, operator: Operator) -> dict[str, int]:
    """Each count above 0 is a violation. A record that was replayed is there once more, with a header."""
    application = operator.application
    verified = operator.twinlog("verify", timeout=_COMMAND_PATIENCE_S)
    application.consume(rig.source, 1)
    rescued = _records(rig.target, f"rescued.{TOPIC}")
    on_source, on_target = _records(rig.source, TOPIC), _records(rig.target, TOPIC)
    operator.counts["records acknowledged"] = len(application.acknowledged)
    operator.counts["records rescued"] = len(rescued)
    operator.counts["records read again"] = application.read.total() - len(application.read)

    def repeats(records: list[Record]) -> int:
        return len(records) - len({(record.value, record.headers) for record in records})

    return {
        "lost on the source": len(application.acknowledged - {record.value for record in on_source}),
        "neither on the target nor rescued": len(
            application.acknowledged - {each.value for each in on_target + rescued}
        ),
        "repeated": repeats(on_source) + repeats(on_target) + repeats(rescued),
        "never read by the group": len(application.acknowledged - set(application.read)),
        "the exit status of verify": verified.returncode,
    }


def judge_gateways(rig: Rig, operator: Operator, clients: GatewayClients) -> dict[str, int]:
    """Likewise. A write that is retried across a forced failover may be stored twice."""
    verified = operator.twinlog("verify", timeout=_COMMAND_PATIENCE_S)
    rescued = {record.value for record in _records(rig.target, f"rescued.{TOPIC}")}
    on_source = [record.value for record in _records(rig.source, TOPIC) if not record.headers]
    on_target = {record.value for record in _records(rig.target, TOPIC)}
    operator.counts["records acknowledged"] = len(clients.acknowledged)
    operator.counts["records rescued"] = len(rescued)
    operator.counts["retried writes stored twice"] = len(on_source) - len(set(on_source))
    return clients.judge(rescued) | {
        "neither on the target nor rescued": len(clients.acknowledged.keys() - on_target - rescued),
        "the exit status of verify": verified.returncode,
    }
