"""The processes of a run: two sites, the workers, and a relay between each worker and each site."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.brokers import Engine, Kafka, KafkaCluster
from harness.clusters import EngineCluster
from harness.faulty_disk import FaultyDisk
from harness.mirror import Flow
from harness.process import Twinlog, free_port
from harness.site import Site
from relay import Relay, add_listener
from torture.mesh import Mesh
from torture.plan import REQUEST_TIMEOUT_S, SESSION_TIMEOUT_S, SITES, Fault, draw

# Even a healthy path is slow, so that a light load has writes in flight when a fault strikes.
HEALTHY_ROUND_TRIP_S = 0.04
GATEWAY_PORTS = 3

# Small, and quick to notice a dead broker.
_KAFKA_SETTINGS = {
    "auto.create.topics.enable": False,
    "auto.leader.rebalance.enable": False,
    "background.threads": 2,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "num.io.threads": 2,
    "num.network.threads": 1,
    "replica.fetch.backoff.ms": 200,
    "replica.lag.time.max.ms": 5000,
}
_CLUSTER_SETTINGS = {"offsets.topic.num.partitions": 3, "transaction.state.log.num.partitions": 3}
_KAFKA_JVM = {"KAFKA_OPTS": "-Xmx384M"}
_BROKER_SETTINGS = {"log.cleaner.backoff.ms": 1000, "group.initial.rebalance.delay.ms": 0}


@dataclass(frozen=True)
class Setup:
    sites: str
    workers: int
    lane: str
    exactly_once: bool
    disk_faults: bool

    @property
    def brokers(self) -> int:
        """In each site. Every broker holds a replica of every partition."""
        return {"engine": 1, "kafka": 2, "cluster": 3}[self.sites]

    def plan(self, seed: int, length_s: float) -> list[Fault]:
        return draw(seed, length_s, self.workers, self.brokers, self.sites == "cluster", self.disk_faults)


class Rig:
    """Starts the sites, but not yet the workers. `stack` ends them all."""

    def __init__(self, setup: Setup, folder: Path, stack: ExitStack) -> None:
        self.setup = setup
        self.sites: dict[str, Site] = {}
        self.brokers: dict[str, dict[int, Engine | Kafka]] = {}
        self.clusters: dict[str, tuple[EngineCluster, Mesh]] = {}
        self.relays: dict[tuple[int, str], Relay] = {}
        self.disks: dict[tuple[str, int], FaultyDisk] = {}
        addresses: dict[int, dict[str, str]] = {worker: {} for worker in range(1, setup.workers + 1)}
        self.gateways = {worker: f"127.0.0.1:{free_port(1 + GATEWAY_PORTS)}" for worker in addresses}
        for worker, address in self.gateways.items():
            addresses[worker]["GATEWAY"] = address
        for name in SITES:
            site = self._make_site(name, folder / name, stack)
            for worker, variables in addresses.items():
                variables[name.upper()] = self._connect(worker, name, stack)
            for number, broker in self.brokers[name].items() if setup.disk_faults else ():
                broker.settings["log.flush.interval.ms"] = 1000  # So that a fault finds syncs to strike.
                self.disks[name, number] = FaultyDisk(broker)
            stack.enter_context(site)
        self.source, self.target = (self.sites[name] for name in SITES)
        self.flow = Flow(self.source, self.target, "", folder, stack)
        file = self.flow.write(self._mirror_settings())
        self.workers = {
            worker: Twinlog(["mirror", file], folder / f"worker-{worker}.log", variables)
            for worker, variables in addresses.items()
        }
        for process in self.workers.values():
            stack.callback(process.close)

    def _make_site(self, name: str, folder: Path, stack: ExitStack) -> Engine | KafkaCluster | EngineCluster:
        site: Engine | KafkaCluster | EngineCluster
        if self.setup.sites == "engine":
            site = Engine(folder, _BROKER_SETTINGS)
            self.brokers[name] = {1: site}
        elif self.setup.sites == "cluster":
            site = EngineCluster(folder, settings=_BROKER_SETTINGS | _CLUSTER_SETTINGS)
            self.brokers[name] = dict(site.nodes)
            self.clusters[name] = site, Mesh(site, stack)
        else:
            site = KafkaCluster(folder, self.setup.brokers, _BROKER_SETTINGS | _KAFKA_SETTINGS)
            self.brokers[name] = dict(site.nodes)
            for node in site.nodes.values():
                node.env |= _KAFKA_JVM
        self.sites[name] = site
        return site

    def _connect(self, worker: int, site: str, stack: ExitStack) -> str:
        """Gives the worker a listener of its own on each broker, and returns its bootstrap list."""
        relay = self.relays[worker, site] = stack.enter_context(Relay(HEALTHY_ROUND_TRIP_S))
        routes = [relay.route() for _ in self.brokers[site]]
        for broker, route in zip(self.brokers[site].values(), routes, strict=True):
            add_listener(broker, f"WORKER{worker}", route)
        return ",".join(route.advertised for route in routes)

    def _mirror_settings(self) -> dict[str, object]:
        replicas = [key for key in self.flow.settings if key.endswith("replication.factor")]
        return dict.fromkeys(replicas, self.setup.brokers) | {
            "config.providers": "env",
            "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
            "A.bootstrap.servers": "${env:SOURCE}",
            "B.bootstrap.servers": "${env:TARGET}",
            "topics": ".*",
            "groups": ".*",
            "sync.group.offsets.enabled": True,
            "A->B.lane": self.setup.lane,
            "B.exactly.once.source.support": "enabled" if self.setup.exactly_once else None,
            "B.session.timeout.ms": 1000 * SESSION_TIMEOUT_S,
            "A.request.timeout.ms": 1000 * REQUEST_TIMEOUT_S,
            "B.request.timeout.ms": 1000 * REQUEST_TIMEOUT_S,
        }
