"""Metrics, and the alert rules and dashboard that rest on them."""

import json
import re

from harness.batches import Record, now_ms, numbered
from harness.http import Http
from harness.mirror import with_metrics
from harness.process import ROOT, Process, free_port, run
from harness.waiting import wait_for_value

ALERTS = ROOT / "conf/alerts.yaml"


def lag(mirror, topic):
    return [
        mirror.metric(f"twinlog_link_lag_{part}", topic=topic) for part in ("known", "records", "seconds")
    ]


def test_a_topic_that_was_paused_before_its_first_record_has_its_whole_lag(local_flow):
    flow = local_flow
    mirror = flow.start()
    mirror.wait_for_log("running")
    flow.command("pause", "--yes")
    topic = flow.topic()
    flow.source.append(topic, numbered(30))
    flow.source.delete_records(topic, before=10)
    wait_for_value(lambda: lag(mirror, topic)[1], [20])
    assert mirror.metric("twinlog_link_state", topic=topic, state="paused") == [1]


def test_traffic_is_counted_and_timed(flow, lane):
    topic = flow.topic()
    flow.source.append(topic, [Record(b"k", b"v" * 999, (), now_ms() - age) for age in (500_000, 100_000)])
    flow.source.commit(flow.group(), topic, 1)
    mirror = flow.start(with_metrics() | {"A->B.lane": lane})
    wait_for_value(lambda: mirror.metric("twinlog_link_records_total", topic=topic), [2])
    assert 2000 <= mirror.metric("twinlog_link_bytes_total")[0] < 2200
    for name in ("twinlog_link_record_age_seconds", "twinlog_link_replication_latency_seconds"):
        least, most = mirror.metric(name)
        assert 100 <= least < 200 and 500 <= most < 600
        assert mirror.metric(name + "_count") == [2]
        assert 600 <= mirror.metric(name + "_sum")[0] < 800
    wait_for_value(lambda: mirror.metric("twinlog_flow_checkpoint_latency_seconds_count"), [1])
    run("promtool", "check", "metrics", input=mirror.http.get("/metrics").text)


def test_a_key_sums_the_links_by_topic(local_flow):
    flow = local_flow
    topic, other = flow.topic(partitions=3), flow.topic("other")
    for partition in range(3):
        flow.source.append(topic, [Record(b"k", b"v", (), now_ms() - 100_000 * (partition + 1))], partition)
    mirror = flow.start({"http.metrics.by.topic": True})
    wait_for_value(lambda: mirror.metric("twinlog_link_records_total", topic=topic), [3])
    least, most = mirror.metric("twinlog_link_replication_latency_seconds", topic=topic)
    assert 100 <= least < 200 and 300 <= most < 400

    flow.command("pause", "--yes")
    wait_for_value(lambda: mirror.metric("twinlog_link_state", topic=topic, state="paused"), [3])
    for partition in range(2):
        flow.source.append(topic, [Record(b"k", b"v", (), now_ms() - 500_000 * partition)] * 5, partition)
    wait_for_value(lambda: lag(mirror, topic)[:2], [[1], [10]])
    mirror.wait_until(lambda: 500 <= lag(mirror, topic)[2][0] < 600, "the age of the oldest record")
    assert lag(mirror, other) == [[1], [0], [0]]
    text = mirror.http.get("/metrics").text
    assert "partition=" not in text
    run("promtool", "check", "metrics", input=text)


def test_a_broker_counts_its_traffic(start_broker):
    broker = start_broker()
    topic = broker.create_topic("t", partitions=2)
    broker.append(topic, numbered(7))
    broker.append(topic, numbered(3), partition=1)
    size = sum(len(bytes(batch)) for partition in (0, 1) for batch in broker.batches(topic, partition))

    metric = broker.http.metric
    assert metric("twinlog_broker_records_in_total", topic=topic) == [10]
    assert metric("twinlog_broker_high_watermark", topic=topic) == [7, 3]
    for name in ("bytes_in_total", "bytes_out_total", "log_size_bytes"):
        assert metric(f"twinlog_broker_{name}", topic=topic) == [size]
    assert metric("twinlog_broker_requests_total", api="Produce") == [2]
    assert 0 < metric("twinlog_broker_disk_free_bytes")[0] < metric("twinlog_broker_disk_size_bytes")[0]
    run("promtool", "check", "metrics", input=broker.http.get("/metrics").text)


def test_the_alert_rules_pass_their_tests():
    run("promtool", "test", "rules", ROOT / "tests/system/console/alert_cases.yaml")
    cases = (ROOT / "tests/system/console/alert_cases.yaml").read_text()
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(re.findall(r"alertname=.(\w+)", cases))


def test_the_docs_list_every_metric_and_the_rules_and_dashboard_use_no_other():
    def names(*paths):
        found = re.findall(r"\b(?:twinlog|process)_[a-z_]+", "".join(path.read_text() for path in paths))
        return {re.sub(r"_(sum|count)$", "", name) for name in found}

    served = names(*(ROOT / "console/metrics").glob("*.cc"))
    assert names(ROOT / "docs/reference/metrics.md") == served
    assert names(ALERTS, ROOT / "conf/grafana-dashboard.json") <= served


def test_prometheus_alerts_on_a_stalled_link_and_answers_the_dashboards_queries(local_flow, stack, tmp_path):
    flow = local_flow
    topic = flow.topic()
    flow.target.create_topic(flow.remote(topic), config={"max.message.bytes": 5000})
    flow.source.append(topic, numbered(2) + numbered(1, size=20_000))
    mirror = flow.start({"sync.topic.configs.enabled": False})
    targets = [{"job_name": "twinlog", "static_configs": [{"targets": [mirror.http.address]}]}]
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = tmp_path / "prometheus.json"
    config.write_text(
        json.dumps({"global": intervals, "rule_files": [str(ALERTS)], "scrape_configs": targets})
    )
    api = Http(f"127.0.0.1:{free_port()}")
    options = {
        "config.file": config,
        "storage.tsdb.path": tmp_path / "series",
        "web.listen-address": api.address,
    }
    command = ["prometheus", *(f"--{name}={value}" for name, value in options.items())]
    prometheus = stack.enter_context(Process(command, tmp_path / "prometheus.log"))
    prometheus.wait_until(lambda: api.status("/-/ready") == 200)

    def firing():
        return [
            alert for alert in api.get("/api/v1/alerts").json["data"]["alerts"] if alert["state"] == "firing"
        ]

    [alert] = prometheus.wait_until(firing, "an alert", timeout=120)
    assert (alert["labels"]["alertname"], alert["labels"]["topic"]) == ("TwinlogLinkStalled", topic)

    prometheus.wait_until(lambda: api.get("/api/v1/query", query="twinlog_flow_risks").json["data"]["result"])
    run("promtool", "check", "metrics", input=mirror.http.get("/metrics").text)
    for panel in json.loads((ROOT / "conf/grafana-dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = re.sub(r"\$(source|target|topic)", ".*", target["expr"]).replace("$__rate_interval", "1m")
            answer = api.get("/api/v1/query", query=query).json
            assert answer["status"] == "success"
            assert answer["data"]["result"] or "twinlog_broker_" in query, query
