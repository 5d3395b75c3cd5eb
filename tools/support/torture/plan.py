"""Draws a run's faults from its seed. Does no I/O."""

import enum
import random
from collections import defaultdict
from dataclasses import dataclass

SESSION_TIMEOUT_S = 6
REQUEST_TIMEOUT_S = 5
SITES = ("source", "target")

_GAP_S = (0.5, 4.5)
_BRIEF_S = (0.2, SESSION_TIMEOUT_S / 2)
_LONG_S = (SESSION_TIMEOUT_S + 2, 2 * SESSION_TIMEOUT_S + 2)
_ANY_S = (_BRIEF_S[0], _LONG_S[1])
_SITE_REST_S = 8  # After a broker's fault, so that the site also spends time copying.


class Victim(enum.Enum):
    WORKER = enum.auto()
    BROKER = enum.auto()
    PATH = enum.auto()  # Between one worker and one site.
    SITE = enum.auto()
    QUORUM = enum.auto()  # Of a cluster of engine nodes.
    DISK = enum.auto()  # Of an engine.


class Kind(enum.Enum):
    """A title, what it strikes, the bounds of how long it lasts, and its number of cards in the deck."""

    KILL_WORKER = ("kill a worker", Victim.WORKER, _ANY_S, 3)
    STOP_WORKER = ("stop a worker", Victim.WORKER, _BRIEF_S, 2)
    PAUSE_WORKER = ("freeze a worker briefly", Victim.WORKER, _BRIEF_S, 1)
    FREEZE_WORKER = ("freeze a worker past its session", Victim.WORKER, _LONG_S, 2)
    KILL_BROKER = ("kill a broker", Victim.BROKER, _BRIEF_S, 1)
    STOP_BROKER = ("stop a broker", Victim.BROKER, _BRIEF_S, 1)
    PAUSE_BROKER = ("freeze a broker briefly", Victim.BROKER, _BRIEF_S, 1)
    FREEZE_BROKER = ("freeze a broker past the session", Victim.BROKER, _LONG_S, 1)
    HOLD = ("partition, then deliver late", Victim.PATH, _ANY_S, 2)
    DROP = ("drop connections silently", Victim.PATH, _ANY_S, 1)
    DROP_ANSWERS = ("drop answers silently", Victim.PATH, _BRIEF_S, 1)
    RESET = ("reset connections", Victim.PATH, _ANY_S, 2)
    DELAY = ("delay", Victim.PATH, _ANY_S, 2)
    MOVE_LEADERS = ("move leaders", Victim.SITE, (0, 0), 2)
    KILL_CONTROLLER = ("kill the active controller", Victim.QUORUM, _ANY_S, 1)
    FREEZE_CONTROLLER = ("freeze the active controller", Victim.QUORUM, _ANY_S, 1)
    ISOLATE_CONTROLLER = ("cut off the active controller", Victim.QUORUM, _LONG_S, 1)
    ISOLATE_MINORITY = ("cut off one node", Victim.QUORUM, _ANY_S, 1)
    KILL_MAJORITY = ("kill most nodes, or all", Victim.QUORUM, _BRIEF_S, 1)
    FREEZE_MAJORITY = ("freeze most nodes, or all", Victim.QUORUM, _ANY_S, 1)
    ISOLATE_MAJORITY = ("cut every node off from the others", Victim.QUORUM, _ANY_S, 1)
    SLOW_DISK = ("slow a disk", Victim.DISK, _ANY_S, 2)
    FULL_DISK = ("fill a disk", Victim.DISK, _ANY_S, 1)
    FAIL_READS = ("fail a disk's reads", Victim.DISK, _ANY_S, 1)
    FAIL_WRITES = ("fail a disk's writes", Victim.DISK, _ANY_S, 1)
    FAIL_SYNCS = ("fail a disk's syncs", Victim.DISK, _ANY_S, 2)

    def __init__(self, title: str, victim: Victim, lasts_s: tuple[float, float], cards: int) -> None:
        self.title, self.victim, self.lasts_s, self.cards = title, victim, lasts_s, cards


@dataclass(frozen=True)
class Fault:
    kind: Kind
    at_s: float
    lasts_s: float
    worker: int
    site: str
    broker: int
    seed: int  # For the choices that are made as it strikes.

    @property
    def victim(self) -> str:
        is_broker = self.kind.victim in (Victim.BROKER, Victim.DISK)
        return f"{self.site} broker {self.broker}" if is_broker else self.scope

    @property
    def scope(self) -> str:
        """Faults of one scope never overlap. Those of different scopes do."""
        if self.kind.victim is Victim.WORKER:
            return f"worker {self.worker}"
        return f"worker {self.worker} to {self.site}" if self.kind.victim is Victim.PATH else self.site


def draw(
    seed: int,
    length_s: float,
    workers: int,
    brokers: int,
    has_quorums: bool = False,
    has_faulty_disks: bool = False,
) -> list[Fault]:
    """Deals from shuffled decks, so that even a short run has most kinds. `brokers` is for each site."""
    chance = random.Random(seed)
    kinds = [kind for kind in Kind if brokers > 1 or kind is not Kind.MOVE_LEADERS]
    kinds = [kind for kind in kinds if has_quorums or kind.victim is not Victim.QUORUM]
    kinds = [kind for kind in kinds if has_faulty_disks or kind.victim is not Victim.DISK]
    faults: list[Fault] = []
    deck: list[Kind] = []
    busy_until: dict[str, float] = defaultdict(float)
    now = 0.0
    while (now := now + chance.uniform(*_GAP_S)) < length_s:
        if not deck:
            deck = [kind for kind in kinds for _ in range(kind.cards)]
            chance.shuffle(deck)
        for kind in deck:
            # The target holds the workers' state and group too, so it gets the larger share.
            [site] = chance.choices(SITES, (1, 2))
            where = (chance.randint(1, workers), site, chance.randint(1, brokers))
            fault = Fault(kind, now, chance.uniform(*kind.lasts_s), *where, chance.getrandbits(32))
            if busy_until[fault.scope] <= now:
                rest_s = _SITE_REST_S if kind.victim in (Victim.BROKER, Victim.QUORUM, Victim.DISK) else 0
                busy_until[fault.scope] = now + fault.lasts_s + rest_s
                faults.append(fault)
                deck.remove(kind)
                break
    return faults
