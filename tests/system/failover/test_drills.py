"""`twinlog drill`."""

import json
import select
import socket
from xml.etree import ElementTree

import pytest

from harness.batches import now_ms, numbered
from harness.mirror import IDENTITY
from harness.process import ROOT, twinlog, write_properties
from harness.proxy import Proxy
from harness.traffic import Traffic


def drill(plan, *arguments, status=0, env=None):
    report = json.loads(
        twinlog("drill", plan, "--yes", "--json", *arguments, status=status, env=env, timeout=300).stdout
    )
    assert report["passed"] == (status == 0)
    return report


def results(report):
    return {
        row.get("check", row.get("name")): row["result"] for row in report["checks"] + report["objectives"]
    }


def live_plan(flow, more=""):
    path = flow.file.with_name("plan.yaml")
    path.write_text(f"mode: live\nmirror: {flow.file.name}\nfrom: {flow.a}\ncanaries: 3\n{more}")
    return path


def mirrored_group(flow, settings=None):
    topic = flow.topic()
    flow.source.append(topic, numbered(100))
    flow.source.commit(flow.group(), topic, 40)
    flow.start(settings)
    flow.wait_for_stored_progress(topic)
    flow.wait_for_checkpoint(flow.group())
    return topic


def test_a_live_drill_passes_under_load_and_leaves_nothing_on_any_site(engines, between):
    flow = between(
        *engines,
        {
            "topics": ".*",
            "groups": ".*",
            "groups.exclude": "",
            "B->A.enabled": True,
            "sync.group.offsets.enabled": True,
        },
    )
    topic = mirrored_group(flow)
    flow.wait_for_position(flow.group(), topic, 40)
    with Traffic(flow.source, topic):
        report = drill(live_plan(flow, "objectives: {seconds_lost: 1m, records_read_again: 0}"))
    assert [row["result"] for row in report["checks"]] == ["passed"] * 5
    assert report["verdict"] == "ready"
    flow.assert_copied(topic)
    flow.wait_for_group_sync(topic)
    for site in engines:
        assert not [name for name in site.topics() | site.groups() if "drill" in name]
    assert not flow.mirror.log_lines("warning", "drill")
    assert flow.target.committed(flow.group(), flow.remote(topic)) == 40


@pytest.mark.parametrize("topics", [".*", "one"])
def test_a_live_drill_fails_when_the_mirror_is_paused(flow, topics):
    topic = mirrored_group(flow)
    flow.command("pause", "--topics", topic if topics == "one" else topics, "--yes")
    flow.source.append(topic, numbered(7, first=100))
    report = drill(live_plan(flow, "objectives: {records_lost: 0}"), status=1)
    assert results(report)["links are copying"] == "failed"
    assert (report["objectives"][0]["measured"], report["objectives"][0]["result"]) == (7, "missed")


def test_a_live_drill_fails_when_a_group_is_misplaced(flow):
    topic = mirrored_group(flow)
    assert results(drill(live_plan(flow)))["groups read the same next record"] == "passed"
    flow.target.commit(flow.group(), flow.remote(topic), 41)
    [shadow, verdict] = [
        row for row in drill(live_plan(flow), status=1)["checks"] if row["result"] == "failed"
    ]
    assert f"{flow.group()} on {topic}-0 would go on from offset 41" in shadow["detail"]
    assert f"group ahead ({flow.group()})" in verdict["detail"]


def test_a_live_drill_fails_for_a_risk_that_its_own_checks_do_not_meet(flow):
    old = flow.topic("old")
    flow.source.append(old, [record._replace(timestamp=now_ms() - 3_600_000) for record in numbered(10)])
    mirrored_group(flow)
    flow.wait_for_stored_progress(old)
    flow.target.delete_records(flow.remote(old), before=3)
    flow.command("verify", status=1)
    report = drill(live_plan(flow), status=1)
    assert report["verdict"] == "at risk"
    assert [name for name, result in results(report).items() if result == "failed"] == [
        "the flow is ready to fail over"
    ]


def test_on_a_read_only_source_it_says_what_it_could_not_rehearse(flow, stack):
    mirrored_group(flow)
    proxy = stack.enter_context(Proxy(flow.source))
    proxy.refuse_topics(lambda *_: "this cluster is read-only")
    flow.write({"A.bootstrap.servers": proxy.bootstrap})
    found = results(drill(live_plan(flow)))
    assert (found["canaries arrive"], found["groups read the same next record"]) == (
        "not rehearsed",
        "passed",
    )


@pytest.mark.parametrize("plan", ["drill-sandbox.yaml", "drill-planned.yaml"])
def test_the_example_plans_pass(plan, tmp_path):
    report = drill(ROOT / "conf" / plan, env={"TMPDIR": str(tmp_path)})
    assert {row["result"] for row in report["checks"]} == {"passed"}
    assert not list(tmp_path.iterdir())


def test_the_live_example_is_sound():
    assert "sound" in twinlog("drill", ROOT / "conf/drill-live.yaml", "--dry-run").stdout


def test_a_sandbox_never_touches_the_files_own_addresses_secrets_or_folders(tmp_path, stack):
    traps = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
    a, b, other, http = (f"127.0.0.1:{trap.getsockname()[1]}" for trap in traps)
    real = tmp_path / "real"
    write_properties(
        tmp_path / "mm2.properties",
        IDENTITY
        | {
            "clusters": "A, B",
            "A->B.enabled": True,
            "A.bootstrap.servers": a,
            "B.bootstrap.servers": b,
            "bootstrap.servers": other,
            "A->B.producer.override.bootstrap.servers": other,
            "A->B.source.consumer.bootstrap.servers": other,
            "A.admin.bootstrap.servers": other,
            "A.sasl.oauthbearer.token.endpoint.url": f"http://{other}/token",
            "http.listen": http,
            "B.engine.enabled": True,
            "B.engine.log.dirs": real,
            "A.security.protocol": "SSL",
            "A.ssl.keystore.location": real / "keys.p12",
            "A.ssl.keystore.password": "hunter2",
            "config.providers": "file",
            "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
            "groups.exclude": f"${{file:{real}/secrets:groups}}",
        },
    )
    plan = tmp_path / "plan.yaml"
    plan.write_text("mode: sandbox\nmirror: mm2.properties\nsteps: [failover, run: 0.5s, failback]\n")
    (tmp_path / "tmp").mkdir()
    report = drill(plan, "--keep", env={"TMPDIR": str(tmp_path / "tmp"), "KAFKA_LOG_DIRS": str(real)})
    assert results(report)["groups.exclude"] == "not rehearsed"
    assert select.select(traps, [], [], 0)[0] == []
    assert not real.exists()
    [sandboxed] = (tmp_path / "tmp").glob("*/mm2.properties")
    assert not [word for word in ("hunter2", str(real), a, b, other, http) if word in sandboxed.read_text()]


def test_a_missed_objective_fails_the_drill_in_every_report(tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text(
        f"""name: "<script>&"
mode: sandbox
mirror: {ROOT / "conf/standby.properties"}
objectives: {{records_lost: 0}}
steps: [cut_link, run: 1s, kill_site: live, failover: forced]
"""
    )
    report = drill(plan, "--junit", tmp_path / "junit.xml", "--html", tmp_path / "report.html", status=1)
    lost = report["objectives"][0]["measured"]
    assert lost > 0
    assert f"{lost} wait for a failback" in report["checks"][0]["detail"]
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("name"), suite.get("failures")) == ("<script>&", "1")
    assert suite.find("testcase[failure]").get("name") == "records_lost"
    page = (tmp_path / "report.html").read_text()
    assert "<polyline" in page
    assert "Kill site: live" in page and "Records lost" in page
    assert not [word for word in ("`", "kill_site", "records_lost", "at_most") if word in page]
    assert not [word for word in ("<script", "http:", "https:", "src=") if word in page]


def test_a_mistake_in_the_plan_gets_its_line(tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text(f"mode: sandbox\nmirror: {ROOT / 'conf/standby.properties'}\nsteps:\n  - kill_site: C\n")
    assert (
        f'{plan}:4: {ROOT / "conf/standby.properties"} has no site "C"'
        in twinlog("drill", plan, status=2).stderr
    )
