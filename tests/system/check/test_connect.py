"""`twinlog check --connect` against Apache Kafka."""

import json

from harness.batches import Record
from harness.process import free_port, twinlog
from harness.site import Site


def records(count):
    return [Record(value=b"%d" % number) for number in range(count)]


def check(flow, settings=None, status=0):
    result = twinlog("check", flow.write(settings), "--connect", "--json", status=status)
    return json.loads(result.stdout)


def messages(report, severity):
    return [problem["message"] for problem in report["problems"] if problem["severity"] == severity]


def starts(report):
    return {
        (topic["source"], link["partition"]): (link["from"], link["end"])
        for topic in report["flows"][0]["topics"]
        for link in topic["partitions"]
    }


def test_it_lists_what_would_be_copied_and_left_out_and_writes_nothing(flow, name):
    orders, old = flow.topic("orders", partitions=2), flow.topic("ledger.internal")
    scratch = flow.topic("scratch")
    returned = flow.source.create_topic(f"{flow.b}.{name}-back")
    unlisted = flow.source.create_topic(f"other-{name}")
    flow.source.produce(orders, records(10))
    flow.source.delete_records(orders, 4)
    flow.source.commit(flow.group("reader"), orders, 5)
    flow.source.commit(flow.group("elsewhere"), scratch, 0)
    before = flow.source.topics(), flow.target.topics()

    report = check(flow, {"topics": f".*{name}-.*, absent", "topics.exclude": ".*scratch"})

    preview = report["flows"][0]
    assert [(topic["source"], topic["target"]) for topic in preview["topics"]] == [
        (topic, flow.remote(topic)) for topic in (old, orders)
    ]
    assert starts(report) == {(old, 0): (0, 0), (orders, 0): (4, 10), (orders, 1): (0, 0)}
    reasons = {
        left["name"]: left["reason"] for left in preview["topics_left_out"] + preview["groups_left_out"]
    }
    assert reasons[scratch] == "topics.exclude matches it"
    assert reasons[unlisted] == "topics does not match it"
    assert f"came from {flow.b}" in reasons[returned]
    assert "internal" in reasons["__consumer_offsets"]
    assert "no position" in reasons[flow.group("elsewhere")]
    assert preview["groups"] == [flow.group("reader")]
    unmatched, once_internal = messages(report, "warning")
    assert "'absent' matches no topic" in unmatched
    assert f"MirrorMaker 3.x took {old}" in once_internal
    assert "partition 0 from offset 4 of 10" in twinlog("check", flow.file, "--connect").stdout
    for site, topics in zip((flow.source, flow.target), before, strict=True):
        assert {topic for topic in site.topics() if name in topic} <= set(topics)


def test_it_goes_on_from_stored_progress(flow):
    topic = flow.topic()
    flow.source.produce(topic, records(7))
    assert starts(check(flow, {"A.consumer.auto.offset.reset": "latest"})) == {(topic, 0): (7, 7)}
    flow.start({"A.consumer.auto.offset.reset": None})
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0
    flow.source.produce(topic, records(3))
    assert starts(check(flow)) == {(topic, 0): (7, 10)}


def test_a_link_that_would_stall_is_an_error(flow):
    topic = flow.topic()
    flow.source.produce(topic, records(3))
    flow.target.produce(flow.target.create_topic(flow.remote(topic)), flow.source.records(topic))
    report = check(flow, status=1)
    assert starts(report) == {(topic, 0): (None, 3)}
    assert "twinlog reset" in messages(report, "error")[0]


def test_a_replication_factor_that_cannot_be_met_is_named_with_its_line(flow):
    flow.topic("one"), flow.topic("two")
    problems = check(flow, {"replication.factor": 3, "checkpoints.topic.replication.factor": None}, 1)[
        "problems"
    ]
    line = flow.file.read_text().splitlines().index("replication.factor=3") + 1
    assert sorted((problem["key"], problem["line"]) for problem in problems) == [
        ("checkpoints.topic.replication.factor", 0),
        ("replication.factor", line),
    ]


def test_two_aliases_for_one_cluster_are_named(kafka_a, flow_between):
    flow = flow_between(kafka_a, kafka_a)
    flow.topic()
    assert "two aliases for one cluster" in messages(check(flow), "warning")[0]


def test_a_site_that_is_down_is_an_error_unless_it_is_embedded(kafka_a, flow_between, tmp_path):
    down = f"127.0.0.1:{free_port()}"
    flow = flow_between(kafka_a, Site(down))
    topic = flow.topic()
    assert down in messages(check(flow, status=1), "error")[0]
    report = check(flow, {"B.engine.enabled": True, "B.engine.log.dirs": tmp_path / "data"})
    assert [copy["source"] for copy in report["flows"][0]["topics"]] == [topic]
    assert not (tmp_path / "data").exists()


def test_an_engine_needs_no_replication_factors(kafka_a, engine, flow_between):
    flow = flow_between(kafka_a, engine)
    flow.topic()
    factors = [key for key in flow.settings if key.endswith("replication.factor") and "syncs" not in key]
    assert check(flow, dict.fromkeys(factors))["problems"] == []
    assert not engine.topics()
