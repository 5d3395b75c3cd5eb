"""The JSON API, on Apache Kafka."""

import base64
import json
import shlex

import openapi_spec_validator
import pytest

from harness.batches import Batch, Record, now_ms, numbered
from harness.http import Http
from harness.logs import Transactions
from harness.mirror import with_metrics
from harness.process import twinlog
from harness.waiting import wait_for_value


@pytest.fixture
def api(flow, users):
    mirror = flow.start(with_metrics() | {"http.users": users.file, "A->B.topic": "misspelt"})
    mirror.wait_until(lambda: mirror.http.status("/readyz") == 200)
    return mirror.http.with_token(users.tokens["operator"])


def states(api):
    return [(link["state"], link["lag_records"]) for link in api.get("/api/status").json["links"]]


def test_the_description_is_valid_openapi(api):
    openapi_spec_validator.validate(api.get("/api/openapi.json").json)


def test_any_worker_shows_what_the_commands_show(flow, api):
    topic = flow.topic(partitions=8)
    flow.source.append(topic, numbered(10))
    flow.source.commit(flow.group(), topic, 4)
    settings = with_metrics()
    second = flow.add_worker(settings)
    second.wait_until(lambda: second.share()[0] >= 31)

    for client in (api, Http(settings["http.listen"], api.headers)):
        wait_for_value(lambda client=client: states(client), [("copying", 0)] * 8)
        # Both change once more when the progress is stored.
        wait_for_value(lambda: [link["next_offset"] for link in flow.command("status")["links"]][:1], [10])
        wait_for_value(lambda: [row["to_target"] for row in flow.command("offsets")["positions"]], [4])
        assert client.get("/api/status", topics=topic).json["links"] == flow.command("status")["links"]
        assert client.get("/api/offsets").json == flow.command("offsets")
    assert [problem["key"] for problem in api.get("/api/check").json["problems"]] == [f"{flow}.topic"]
    assert "regular expression" in api.get("/api/status", topics="(").json["error"]


def test_pause_resume_and_verify(flow, api):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    wait_for_value(lambda: states(api), [("copying", 0)])
    assert api.post("/api/pause", topics=topic).json["applied"]
    flow.source.append(topic, numbered(5, first=10))
    wait_for_value(lambda: states(api), [("paused", 5)])
    assert api.post("/api/resume", topics=topic).json["applied"]
    wait_for_value(lambda: states(api), [("copying", 0)])
    assert flow.mirror.log_lines("operator at 127.0.0.1", f"pause {topic}")

    assert api.get("/api/verify").json["state"] == "none"
    for expected in ("identical", "different"):
        assert api.post("/api/verify", since="1h").json["state"] == "running"
        wait_for_value(lambda: api.get("/api/verify").json.get("result"), expected)
        flow.target.append(flow.remote(topic), numbered(1))
        flow.source.append(topic, numbered(1, first=99))
        wait_for_value(lambda: states(api), [("copying", 0)])


def test_a_slow_verification_runs_alone_and_does_not_hold_up_a_stop(flow, api):
    topic = flow.topic()
    for _ in range(20):
        flow.source.append(topic, numbered(50, size=10_000))
    wait_for_value(lambda: states(api), [("copying", 0)])
    assert api.post("/api/verify", max_rate=1000).status == 200
    assert api.post("/api/verify").status == 409
    assert states(api) == [("copying", 0)]
    assert flow.mirror.stop() == 0


def test_a_failover_is_only_planned_and_its_command_works(flow, api):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.source.commit(flow.group(), topic, 4)
    wait_for_value(lambda: states(api), [("copying", 0)])
    plan = api.get("/api/failover", topics=f"{topic}|it's $(not)").json
    assert not plan["applied"] and [group["group"] for group in plan["groups"]] == [flow.group()]
    assert flow.target.committed(flow.group(), flow.remote(topic)) is None

    twinlog(*shlex.split(plan["command"])[1:], "--yes", "--quiet-for", "0.5")
    assert flow.target.committed(flow.group(), flow.remote(topic)) == 4
    wait_for_value(lambda: states(api), [("promoted", None)])


def test_the_last_drills_are_shown_and_measured(flow, api):
    flow.source.append(flow.topic(), numbered(10))
    wait_for_value(lambda: states(api), [("copying", 0)])
    plan = flow.file.with_name("plan.yaml")
    plan.write_text(f"name: weekly\nmode: live\nmirror: {flow.file.name}\ncanaries: 0\n")
    for _ in range(5):
        twinlog("drill", plan, "--yes")
    flow.command("pause", "--yes")
    failed = json.loads(twinlog("drill", plan, "--yes", "--json", status=1).stdout)

    drills = api.get("/api/status", to=flow.b).json["drills"]
    assert [drill["passed"] for drill in drills] == [False] + [True] * 4
    assert (drills[0]["name"], drills[0]["started"], drills[0]["failures"]) == (
        "weekly",
        failed["started"],
        "links are copying, the flow is ready to fail over",
    )
    wait_for_value(lambda: api.metric("twinlog_flow_drill_passed"), [0])


def test_topics_are_created_grown_and_described(flow, api):
    where = {"site": flow.a, "topic": f"own-{flow.name}"}
    assert api.post("/api/topic", **where, partitions=2, replicas=1).status == 200
    assert "TOPIC_ALREADY_EXISTS" in api.post("/api/topic", **where).json["error"]
    assert api.post("/api/partitions", **where, partitions=3).status == 200
    wait_for_value(lambda: len(flow.source.partitions(where["topic"])), 3)
    assert "INVALID_PARTITIONS" in api.post("/api/partitions", **where, partitions=2).json["error"]
    flow.source.alter_config(where["topic"], {"retention.ms": 12345678})
    flow.source.append(where["topic"], numbered(5), partition=2)

    topic = api.get("/api/topic", **where).json
    leader = flow.source.partitions(where["topic"])[2][0]
    *placement, size = topic["partitions"][2].values()
    assert placement == [2, leader, str(leader), str(leader), 0, 5] and size > 0
    assert topic["settings"] == [{"name": "retention.ms", "value": "12345678"}]
    site = api.get("/api/site", site=flow.a).json
    assert [broker["address"] for broker in site["brokers"]] == [flow.source.bootstrap]
    assert [row["partitions"] for row in site["topics"] if row["topic"] == where["topic"]] == [3]
    assert [row["size_bytes"] for row in site["topics"] if row["topic"] == where["topic"]] == [size]
    assert api.get("/api/topic", site=flow.b, topic=where["topic"]).status == 404


def test_the_newest_messages_are_found_behind_an_aborted_transaction(flow, api):
    topic = flow.topic()
    flow.source.append(topic, numbered(30))
    Transactions(flow.source, flow.name).begin(topic, numbered(50)).abort()

    def offsets(**more):
        return [
            row["offset"]
            for row in api.get("/api/messages", site=flow.a, topic=topic, **more).json["messages"]
        ]

    wait_for_value(offsets, list(range(10, 30)))
    assert offsets(limit=100) == list(range(30))


def test_messages_are_paged_by_offset_or_time(flow, api):
    topic, start = flow.topic(), now_ms() - 100_000
    flow.source.append(topic, Batch.of([Record(None, b"%d" % n, (), start + n) for n in range(50)], "zstd"))
    Transactions(flow.source, flow.name).begin(topic, numbered(3)).abort()
    flow.source.append(
        topic, [Record(b"", b"\xff" * 300_000, (("h", None), ("h", b"\0"))), Record(b"k", None)]
    )

    def page(**query):
        return api.get("/api/messages", site=flow.a, topic=topic, **query).json

    def offsets(**query):
        answer = page(**query)
        return [message["offset"] for message in answer["messages"]], answer["next_offset"]

    assert offsets(offset=7, limit=3) == ([7, 8, 9], 10)
    assert offsets(time_ms=start + 48) == ([48, 49, 54, 55], 56)
    assert offsets(time_ms=now_ms() + 1000) == offsets(offset=10**15) == ([], 56)
    newest = page(limit=2)
    large, tombstone = newest["messages"]
    assert (large["key_base64"], large["value_bytes"]) == ("", 300_000)
    assert base64.b64decode(large["value_base64"]) == b"\xff" * 256 * 1024
    assert (tombstone["value_base64"], tombstone["value_bytes"]) == (None, None)
    assert [header["value_base64"] for header in newest["headers"]] == [None, "AA=="]


def test_pages_over_all_partitions_miss_and_repeat_nothing_though_times_fall(flow, api):
    topic, start = flow.topic(partitions=3), now_ms() - 100_000
    for partition in range(2):
        records = [Record(None, b"n%d" % n, (), start + (n * 37 + partition) % 23) for n in range(30)]
        flow.source.append(topic, records, partition)

    def page(**query):
        return api.get("/api/messages", site=flow.a, topic=topic, all_partitions=True, limit=7, **query).json

    for first, parameter, fact in (({}, "before", "from"), ({"offset": 0}, "after", "to")):
        pages = [page(**first)]
        while pages[-1]["has_more"]:
            pages.append(page(**{parameter: pages[-1][fact]}))
        places = [(row["partition"], row["offset"]) for each in pages for row in each["messages"]]
        assert sorted(places) == [(partition, offset) for partition in range(2) for offset in range(30)]
    found = page(search="N29")
    assert (len(found["messages"]), found["searched"], found["has_more"]) == (2, 60, False)
    assert "earlier response" in page(after="x")["error"]
    assert "not both" in page(partition=1)["error"]
