"""SIGHUP."""

import signal

from harness.batches import numbered
from harness.proxy import Proxy
from harness.traffic import Traffic
from harness.wire import EARLIEST, LIST_OFFSETS


def reload(flow, settings):
    before = len(flow.mirror.log_lines("reloaded"))
    flow.write(settings)
    flow.mirror.send_signal(signal.SIGHUP)
    flow.wait_until(lambda: len(flow.mirror.log_lines("reloaded")) > before, "the reload")


def test_a_changed_filter_starts_and_stops_only_its_own_links(flow, stack):
    kept, dropped, added = (flow.topic(name) for name in ("kept", "dropped", "added"))
    for topic in (kept, dropped, added):
        flow.source.append(topic, numbered(5))
    proxy = stack.enter_context(Proxy(flow.source))
    flow.start({"topics": f"{kept},{dropped}", "A.bootstrap.servers": proxy.bootstrap})
    flow.assert_copied(kept)
    flow.assert_copied(dropped)

    def starts_of(topic):  # A link asks for its source's first offset whenever it starts.
        asks = [request.rest for request in proxy.requests if request.api == LIST_OFFSETS]
        return sum(topic.encode() in ask and EARLIEST.to_bytes(8, signed=True) in ask for ask in asks)

    starts = starts_of(kept)
    reload(flow, {"topics": f"{kept},{added}"})
    flow.assert_copied(added)
    for topic in (dropped, kept):
        flow.source.append(topic, numbered(5, first=5))
    flow.assert_copied(kept)
    assert starts_of(kept) == starts > 0
    assert flow.target.end_offset(flow.remote(dropped)) == 5

    reload(flow, {"topics": f"{kept},{dropped}"})
    flow.assert_copied(dropped)


def test_a_change_of_lane_under_load_neither_loses_nor_repeats(flow):
    topic = flow.topic()
    flow.start()
    with Traffic(flow.source, topic):
        for lane in ("record", "batch"):
            flow.wait_for_end(topic, 1)
            flow.wait_for_progress(topic)
            reload(flow, {"A->B.lane": lane})
        flow.wait_for_progress(topic)
    flow.assert_copied(topic)


def test_a_bad_file_leaves_the_old_one_in_force(flow):
    topic = flow.topic()
    flow.start().wait_for_log("running")
    flow.write({"replication.factor": "three"})
    flow.mirror.send_signal(signal.SIGHUP)
    flow.mirror.wait_for_log("error", "replication.factor")
    flow.mirror.wait_for_log("stay in force")
    flow.source.append(topic, numbered(5))
    flow.assert_copied(topic)
