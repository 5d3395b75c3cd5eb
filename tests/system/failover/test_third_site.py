"""A second flow out of a source that has been failed over."""

from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY
from harness.waiting import wait_until


def test_it_says_that_it_is_stale_and_is_fed_from_the_new_site_with_no_record_twice(
    engines, between, stack, tmp_path
):
    (a, b), c = engines, stack.enter_context(Engine(tmp_path / "c"))
    flow = between(a, b, IDENTITY)
    flow.settings |= {
        "clusters": f"{flow.a}, {flow.b}, C",
        "C.bootstrap.servers": c.bootstrap,
        "A->C.enabled": True,
    }
    from_a, from_b = (["--from", alias, "--to", "C", "--yes"] for alias in (flow.a, flow.b))
    topic = flow.topic()
    a.append(topic, records := numbered(10))
    flow.start()
    wait_until(lambda: c.end_offset(topic) == 10, "the copy on C")
    flow.fail_over()
    assert [(risk["target"], risk["name"]) for risk in flow.risks("stale source")] == [("C", topic)]

    flow.command("pause", *from_a)
    flow.mirror.stop()
    flow.write({"B->C.enabled": True})
    assert flow.command("reset", *from_b, "--continue-from", flow.a)["warnings"] == []
    flow.start()
    b.append(topic, gained := numbered(5, first=10))
    wait_until(lambda: c.end_offset(topic) >= 15, "the gains on C")

    flow.fail_back()
    a.append(topic, by_way_of_b := numbered(2, first=15))
    wait_until(lambda: c.end_offset(topic) >= 17, "A's new records on C")
    flow.command("pause", *from_b)
    flow.command("reset", *from_a, "--continue-from", flow.b)
    flow.command("resume", *from_a)
    a.append(topic, later := numbered(1, first=20))
    wait_until(lambda: c.end_offset(topic) >= 18, "the later record on C")
    assert c.records(topic) == records + gained + by_way_of_b + later
