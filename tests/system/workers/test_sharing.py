"""Workers on one file: how they share a flow, hand it over and take it from the dead."""

import signal
from contextlib import ExitStack

import pytest

from harness.batches import numbered
from harness.internal_topics import stored_records
from harness.mirror import EXACTLY_ONCE, Mirror, with_metrics
from harness.proxy import HangUp, Proxy
from harness.traffic import Traffic
from harness.waiting import PATIENCE_S, wait_for_value, wait_until
from harness.wire import EARLIEST, LIST_OFFSETS, decode

PARTITIONS = 6
SHORT_SESSION = {"B.session.timeout.ms": 6000}
JOIN_GROUP = 11
GROUP_REQUESTS = {8, 9, JOIN_GROUP, 12, 13, 14, 15}  # From OffsetCommit to DescribeGroups.


def wait_until_shared(workers):
    def shares():
        counts, duties = zip(*(worker.share() for worker in workers), strict=True)
        return sum(counts), max(counts) - min(counts) <= 1, sum(duties)

    wait_for_value(shares, (64, True, 1))


def wait_for_every_link(flow, topic):
    for partition, end in enumerate([flow.source.end_offset(topic, p) for p in range(PARTITIONS)]):
        wait_until(
            lambda p=partition, n=end: (
                flow.target.end_offset(flow.remote(topic), p) > n
                and len(flow.target.records(flow.remote(topic), p)) > n
            ),
            f"partition {partition} to be copied past {end}",
        )


def assert_all_copied(flow, topic):
    for partition in range(PARTITIONS):
        flow.assert_copied(topic, partition=partition)


def test_links_are_shared_and_handed_over_without_loss_or_repeat(kafka_a, target, flow_between, guarantee):
    flow = flow_between(kafka_a, target, guarantee | SHORT_SESSION | {"sync.group.offsets.enabled": True})
    topic = flow.topic(partitions=PARTITIONS)
    with Traffic(flow.source, topic, PARTITIONS):
        first = flow.add_worker(with_metrics())
        wait_for_every_link(flow, topic)
        second, flow.mirror = flow.add_worker(with_metrics()), flow.add_worker(with_metrics())
        workers = [first, second, flow.mirror]
        wait_until_shared(workers)

        def links():
            counts = [len(worker.metric("twinlog_link_lag_records", topic=topic)) for worker in workers]
            return sum(counts), min(counts) > 0

        wait_for_value(links, (PARTITIONS, True))
        assert first.stop() == 0
        wait_until_shared([second, flow.mirror])
        wait_for_every_link(flow, topic)
        second.kill()
        wait_until_shared([flow.mirror])
        wait_for_every_link(flow, topic)
    assert_all_copied(flow, topic)
    flow.source.commit(flow.group(), topic, 7)
    flow.wait_for_position(flow.group(), topic, list(flow.target.read(flow.remote(topic)))[7])


def test_a_worker_that_joins_pauses_only_the_links_that_move(flow, stack):
    proxy = stack.enter_context(Proxy(flow.source))
    topic = flow.topic(partitions=PARTITIONS)
    for partition in range(PARTITIONS):
        flow.source.append(topic, numbered(5), partition)
    first = flow.start({"A.bootstrap.servers": proxy.bootstrap})
    assert_all_copied(flow, topic)

    proxy.requests.clear()
    wait_until_shared([first, flow.add_worker({"A.bootstrap.servers": flow.source.bootstrap})])
    for partition in range(PARTITIONS):
        flow.source.append(topic, numbered(5, first=5), partition)
    assert_all_copied(flow, topic)
    # A link asks for its source's first offset whenever it starts.
    asks = [request.rest for request in proxy.requests if request.api == LIST_OFFSETS]
    assert not [ask for ask in asks if EARLIEST.to_bytes(8, signed=True) in ask]


def test_a_frozen_worker_that_wakes_after_its_links_have_moved_repeats_nothing(flow, guarantee):
    topic = flow.topic(partitions=PARTITIONS)
    with Traffic(flow.source, topic, PARTITIONS):
        frozen = flow.start(guarantee | SHORT_SESSION)
        wait_for_every_link(flow, topic)
        with ExitStack() as thaw:
            frozen.send_signal(signal.SIGSTOP)
            thaw.callback(frozen.send_signal, signal.SIGCONT)
            successor = flow.add_worker()
            wait_until_shared([successor])
            wait_for_every_link(flow, topic)
        frozen.wait_for_log("warning", "taken over")
        wait_until_shared([frozen, successor])
        wait_for_every_link(flow, topic)
    assert_all_copied(flow, topic)


@pytest.mark.parametrize("enabled", [True, False], ids=["copying", "heartbeats only"])
def test_one_worker_emits_the_heartbeats(flow, stack, enabled):
    proxies = [stack.enter_context(Proxy(flow.target)) for _ in range(2)]
    settings = {"A->B.enabled": enabled, "A->B.emit.heartbeats.enabled": True, "B->A.enabled": not enabled}
    workers = [flow.add_worker(settings | {"B.bootstrap.servers": proxy.bootstrap}) for proxy in proxies]
    wait_until_shared(workers)

    def beats():
        if not flow.target.end_offset("heartbeats"):
            return 0
        keys = [decode("str str", record.key) for record in stored_records(flow.target, "heartbeats")]
        return keys.count((flow.a, flow.b))

    def wait_for_beats(count):
        goal = beats() + count
        wait_until(lambda: beats() >= goal, "heartbeats")

    def emitters():
        return [any(request.writes_to("heartbeats") for request in proxy.requests) for proxy in proxies]

    wait_for_beats(2)
    for proxy in proxies:
        proxy.requests.clear()
    wait_for_beats(3)
    assert sum(emitters()) == 1
    assert workers[emitters().index(True)].stop() == 0
    wait_for_beats(2)


def test_a_rolling_restart_of_three_workers_applies_a_changed_file(flow, stack):
    old, new = flow.topic("old", partitions=PARTITIONS), flow.topic("new", partitions=PARTITIONS)
    # The target's alias is in no topic's name, so it may hold what a URL would have to encode.
    odd = f"{flow.b}-~%25&+?@"
    flow.settings |= EXACTLY_ONCE | {"topics": f"{flow.name}-old.*", "offset-syncs.topic.location": "target"}

    def write_file(path):
        path.write_text(flow.write().read_text().replace(flow.b, odd))
        return path

    with Traffic(flow.source, old, PARTITIONS), Traffic(flow.source, new, PARTITIONS):
        files = [write_file(flow.file.with_name(f"{number}.properties")) for number in range(3)]
        workers = [stack.enter_context(Mirror(file)) for file in files]
        flow.mirror = workers[0]
        wait_until_shared(workers)
        later = flow.topic("older", partitions=PARTITIONS)
        for partition in range(PARTITIONS):
            flow.source.append(later, numbered(5), partition)
        assert_all_copied(flow, later)
        assert flow.remote(new) not in flow.target.topics()

        flow.settings["topics"] = f"{flow.name}-.*"
        for worker in workers:
            assert worker.stop() == 0
            write_file(worker.file)
            worker.start()
            wait_until_shared(workers)
        wait_for_every_link(flow, new)
    assert_all_copied(flow, old)
    assert_all_copied(flow, new)


def test_a_killed_worker_copies_again_before_its_group_has_formed(flow, stack, guarantee):
    proxy, topic = stack.enter_context(Proxy(flow.target)), flow.topic()
    flow.source.append(topic, numbered(5))
    mirror = flow.start(guarantee | {"B.bootstrap.servers": proxy.bootstrap})
    flow.assert_copied(topic)
    mirror.kill()

    proxy.on_request = lambda request: hang_up_if(request.api == JOIN_GROUP)
    flow.source.append(topic, numbered(5, first=5))
    mirror.start()
    flow.assert_copied(topic)


def hang_up_if(condition):
    if condition:
        raise HangUp


def test_a_coordinator_that_is_away_delays_only_group_sync(flow, stack):
    proxy, topic = stack.enter_context(Proxy(flow.target)), flow.topic()
    flow.source.append(topic, numbered(10))
    flow.source.commit(flow.group(), topic, 3)
    flow.start(SHORT_SESSION | {"B.bootstrap.servers": proxy.bootstrap, "sync.group.offsets.enabled": True})
    flow.wait_for_position(flow.group(), topic, 3)

    def members():
        [group] = flow.target.admin.list_groups(f"{flow.a}-mm2", timeout=PATIENCE_S)
        return group.members

    proxy.on_request = lambda request: hang_up_if(request.api in GROUP_REQUESTS)
    flow.source.commit(flow.group(), topic, 8)
    flow.wait_until(lambda: not members(), "the worker's session to end")
    later = flow.topic("later")
    flow.source.append(later, numbered(5))
    flow.assert_copied(later)
    assert flow.target.committed(flow.group(), flow.remote(topic)) == 3

    proxy.on_request = lambda request: None
    flow.wait_for_position(flow.group(), topic, 8)


def test_connections_that_are_dropped_silently_are_replaced(flow, stack):
    """Kafka must end the transaction that was cut. The simulation has the other lane and guarantee."""
    source, target = (stack.enter_context(Proxy(site)) for site in (flow.source, flow.target))
    topic = flow.topic()
    flow.settings |= {"A.bootstrap.servers": source.bootstrap, "B.bootstrap.servers": target.bootstrap}
    with Traffic(flow.source, topic):
        flow.start(EXACTLY_ONCE | {"A.request.timeout.ms": 3000, "B.request.timeout.ms": 3000})
        for proxy in (target, source):
            flow.wait_for_progress(topic)
            proxy.drop_silently()
            written = flow.source.end_offset(topic)
            flow.wait_until(lambda n=written: len(flow.target.records(flow.remote(topic))) > n + 50)
    flow.assert_copied(topic)
