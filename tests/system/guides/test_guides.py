"""Each page of docs/guides, with the events that it expects between its sections."""

import json

from harness.batches import Record, numbered
from harness.gateway import Clients, assert_exact, read_log, wait_for_work
from harness.guides import GUIDES
from harness.mirror import IDENTITY, MirrorMaker2
from harness.process import free_port, twinlog, write_properties
from harness.site import Site
from harness.waiting import wait_for_value, wait_until

JVM_PATIENCE_S = 240
GATEWAY = ("Set it up", "Move the applications to it", "Switch with applications running")
THIRD_SITE = ("Feed C from B", "Feed C from A again")


def address(ports=1):
    return f"127.0.0.1:{free_port(ports)}"


def wait_for_broker(bootstrap):
    def responds():
        return twinlog("topics", "--bootstrap-server", bootstrap, "--list", status=None).returncode == 0

    wait_until(responds, bootstrap)


def start_worker(guide):
    guide.run("twinlog mirror mm2.properties 2>> mirror.log &")


def stop_worker(guide):
    guide.run("kill $! && wait $!")


def fill(site, topic="orders", group="billing"):
    """Ten records, of which the group has read four."""
    site.append(site.create_topic(topic), records := numbered(10))
    site.commit(group, topic, 4)
    return records


def test_every_guide_has_a_test():
    assert {f"test_{page.stem.replace('-', '_')}" for page in GUIDES.glob("*.md")} <= set(globals())


def test_first_mirror(open_guide):
    a, b = address(), address()
    guide = open_guide("first-mirror.md", {"127.0.0.1:9092": a, "127.0.0.1:9192": b})
    guide.follow("Write the file", "Start the mirror")
    wait_for_broker(a)
    wait_for_broker(b)
    guide.follow("Write on A, read on B", "Follow a consumer group", "Check the copy")
    guide.follow("Move the consumer", "Stop it")
    assert not guide.not_followed


def test_from_mirrormaker_2(site, stack, open_guide):
    a, b = site("a"), site("b")
    guide = open_guide("from-mirrormaker-2.md", {"a1:9092": a.bootstrap, "b1:9092": b.bootstrap})
    sites = {"A.bootstrap.servers": a.bootstrap, "B.bootstrap.servers": b.bootstrap}
    factors = ("", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic.")
    factors += ("offset.storage.", "config.storage.", "status.storage.")
    file = write_properties(
        guide.folder / "mm2.properties",
        {"clusters": "A, B", **sites, "A->B.enabled": True, "max.tasks": 4}
        | {f"{prefix}replication.factor": 1 for prefix in factors}
        | {"B->A.emit.heartbeats.enabled": False, "B.offset.flush.interval.ms": 1000},
    )
    first = fill(a)
    peer = stack.enter_context(MirrorMaker2(file))
    peer.wait_until(lambda: b.end_offset("A.orders") == 10, "MirrorMaker 2's copy", JVM_PATIENCE_S)
    guide.follow("Check your file", "Start Twinlog beside it")
    peer.stop()
    a.append("orders", later := numbered(5, first=10))
    guide.follow("Stop MirrorMaker 2", "Going back")
    assert b.records("A.orders") == first + later

    connector = {
        "connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector",
        "source.cluster.alias": "A",
        "target.cluster.alias": "B",
        "source.cluster.bootstrap.servers": a.bootstrap,
        "target.cluster.bootstrap.servers": b.bootstrap,
    }
    (guide.folder / "source.json").write_text(json.dumps({"name": "a-to-b", "config": connector}))
    write_properties(
        guide.folder / "connect-distributed.properties",
        {"bootstrap.servers": b.bootstrap, "group.id": "connect", "offset.storage.topic": "connect-offsets"},
    )
    guide.follow("From Kafka Connect or Strimzi")
    assert "connect-offsets" in file.read_text()
    twinlog("check", file)
    assert not guide.not_followed


def open_runbook(open_guide, a, b, more=None):
    stand_ins = {"a1:9092": a.bootstrap, "b1:9092": b.bootstrap} | (more or {})
    guide = open_guide("disaster-recovery.md", stand_ins)
    guide.follow("The file")
    return guide


def test_disaster_recovery(site, open_guide, tmp_path):
    a, b = site("a"), site("b")
    first = fill(a)
    guide = open_runbook(open_guide, a, b, {"/etc/twinlog": tmp_path / "reader"})

    # From here on, no command finds A unless it gets the credentials.
    file = guide.folder / "mm2.properties"
    write_properties(guide.folder / "mm2.credentials/secrets", {"address": a.bootstrap})
    file.write_text(
        file.read_text().replace(a.bootstrap, "${file:secrets:address}")
        + "config.providers = file\n"
        + "config.providers.file.class = org.apache.kafka.common.config.provider.FileConfigProvider\n"
    )
    guide.follow("Secrets")
    start_worker(guide)
    guide.follow("Every day", "Rehearse", "Hold a topic back", "A planned failover")
    assert b.committed("billing", "orders") == 4
    guide.follow("Calling it off")

    # A takes three records that never reach B.
    stop_worker(guide)
    a.append("orders", stranded := numbered(3, first=100))
    a.kill()
    start_worker(guide)
    guide.follow("A is gone")
    b.append("orders", gained := numbered(5, first=10))
    b.commit("billing", "orders", 12)
    a.start()
    guide.follow("A is back", "Failing back")
    assert (a.records("orders"), a.committed("billing", "orders")) == (first + stranded + gained, 15)
    guide.follow("Rescued records")
    everything = a.records("orders")
    assert [record.value for record in everything[18:]] == [record.value for record in stranded]
    wait_for_value(lambda: b.records("orders"), first + gained + everything[18:])

    a.delete_topic("orders")
    guide.follow("A topic was deleted or emptied")
    assert a.records("orders") == first + gained + everything[18:]

    b.alter_config("orders", {"max.message.bytes": 1000})
    a.append("orders", [Record(value=b"x" * 2000)])
    guide.follow("A link is stalled")
    assert guide.not_followed == {*GATEWAY, *THIRD_SITE, "B is lost after a failover", "B is back"}


def test_disaster_recovery_after_the_loss_of_the_live_site(site, open_guide):
    a, b = site("a"), site("b")
    first = fill(a)
    guide = open_runbook(open_guide, a, b)
    start_worker(guide)
    guide.follow("Every day", "A planned failover")
    b.append("orders", stranded := numbered(3, first=100))
    b.kill()
    guide.follow("B is lost after a failover")
    a.append("orders", later := numbered(2, first=10))
    b.start()
    guide.follow("B is back", "Rescued records")
    assert [record.value for record in a.records("orders")] == [
        each.value for each in first + later + stranded
    ]


def test_disaster_recovery_with_the_gateway(site, open_guide):
    a, b = site("a"), site("b")
    a.create_topic("orders")
    gateway = address(ports=3)  # Broker 1 has the last of them.
    guide = open_runbook(open_guide, a, b, {"kafka.example.com:19000": gateway})
    guide.follow(GATEWAY[0])
    start_worker(guide)
    guide.follow(GATEWAY[1])
    with Clients(Site(gateway), "orders", 1, readers=["classic"]) as clients:
        wait_for_work(lambda: clients.events, clients.names)
        guide.follow(GATEWAY[2])
        wait_for_work(lambda: clients.events, clients.names)
        clients.stop_writing()
        assert_exact(lambda: clients.events, read_log(Site(gateway), "orders", 1), ["rd-classic"])


def test_disaster_recovery_with_a_third_site(site, open_guide):
    a, b, c = site("a"), site("b"), site("c")
    first = fill(a)
    guide = open_guide("disaster-recovery.md", {})
    settings = {"clusters": "A, B, C", "A->B.enabled": True, "A->C.enabled": True} | IDENTITY
    settings |= {
        f"{name}.bootstrap.servers": each.bootstrap for name, each in {"A": a, "B": b, "C": c}.items()
    }
    file = write_properties(guide.folder / "mm2.properties", settings)
    start_worker(guide)
    wait_for_value(lambda: (b.end_offset("orders"), c.end_offset("orders")), (10, 10))
    stop_worker(guide)
    a.kill()
    start_worker(guide)
    guide.run("twinlog failover mm2.properties --from A --to B --force --yes")
    guide.follow(THIRD_SITE[0])
    stop_worker(guide)
    start_worker(guide)
    b.append("orders", gained := numbered(5, first=10))
    wait_for_value(lambda: c.end_offset("orders"), 15)

    a.start()
    guide.run("twinlog failback mm2.properties --from B --to A --quiet-for 100ms --yes")
    guide.follow(THIRD_SITE[1])
    write_properties(file, settings)
    stop_worker(guide)
    start_worker(guide)
    a.append("orders", later := numbered(1, first=15))
    wait_for_value(lambda: c.records("orders"), first + gained + later)


def test_migration(site, open_guide):
    old, new = site("old"), site("new")
    orders, payments = fill(old), fill(old, "payments", "ledger")
    guide = open_guide("migration.md", {"old1:9092": old.bootstrap, "new1:9092": new.bootstrap})
    guide.follow("Copy everything", "Wait until it is ready", "Move one application", "Keep a way back")
    new.append("orders", gained := numbered(5, first=10))
    wait_for_value(lambda: old.records("orders"), orders + gained)
    guide.follow("Move the rest", "Retire the old cluster")
    assert (new.records("orders"), new.records("payments")) == (orders + gained, payments)
    assert (new.committed("billing", "orders"), new.committed("ledger", "payments")) == (4, 4)
    assert "mm2-twinlog.old.internal" not in new.topics()
    assert (old.records("orders"), old.records("payments")) == (orders + gained, payments)
    assert not guide.not_followed


def test_standalone_site(open_guide):
    broker = address()
    guide = open_guide("standalone-site.md", {"127.0.0.1:9092": broker})
    guide.follow("Start a broker")
    wait_for_broker(broker)
    guide.follow("Use it", "Require a login", "Add a user")
    assert not guide.not_followed
