"""Helm installs the chart in a real kube-apiserver, and what that admits is run as processes."""

import json
import shutil
from pathlib import Path

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from harness.isolation import only_loopback
from harness.kubernetes import NAMESPACE, ApiServer, Pod, add_pod_network
from harness.process import ROOT, free_port, run, set_up, twinlog

pytestmark = pytest.mark.skipif(
    not shutil.which("micromamba"), reason="micromamba fetches helm and kube-apiserver"
)

CHART = ROOT / "packaging/helm/twinlog"
RESOURCE = """
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
metadata: {name: dr}
spec:
  replicas: 2
  resources: {limits: {memory: 2Gi}}
  template:
    connectContainer:
      env: [{name: TWINLOG_LOG_FORMAT, value: json}]
  target: {alias: standby, bootstrapServers: "dr-engine:9092", groupId: dr, offsetStorageTopic: dr-offsets}
  mirrors:
    - source:
        alias: live
        bootstrapServers: "%s"
        authentication: {type: plain, username: mirror, passwordSecret: {secretName: live-user, password: pw}}
      topicsPattern: orders
      sourceConnector: {config: {offset-syncs.topic.location: target}}
      checkpointConnector: {config: {sync.group.offsets.enabled: true}}
"""


@pytest.fixture(scope="module")
def programs():
    return Path(set_up("need_kubernetes"))


@pytest.fixture
def api(programs, tmp_path, stack):
    """It knows the Prometheus operator's two kinds by name only."""
    stack.enter_context(only_loopback())
    add_pod_network()
    api = ApiServer(programs, tmp_path, stack)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("PodMonitor", "PrometheusRule"):
        spec = {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        }
        spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        name = f"{kind.lower()}s.monitoring.coreos.com"
        api.create(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            {"metadata": {"name": name}, "spec": spec},
        )
    return api


@pytest.mark.parametrize(
    ("config", "cure"),
    [
        ("", "--set-file config="),
        ("kind: KafkaMirrorMaker2", "twinlog import --helm"),
        ("clusters = A, B\nhttp.listen = :1", "remove http.listen"),
        ("clusters = A, B\nB.engine.enabled = true", "the chart's engine.enabled"),
    ],
)
def test_values_that_cannot_work_are_refused(config, cure, programs):
    assert (
        cure
        in run(programs / "helm", "template", CHART, "--set-literal", f"config={config}", status=1).stderr
    )


def test_an_imported_resource_copies_to_the_charts_engine_and_passes_its_drill(api, tmp_path, stack):
    live, login = Engine(tmp_path / "live"), f"10.0.0.254:{free_port()}"
    live.settings["listeners"] += f",SASL_PLAINTEXT://{login}"
    module = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_mirror="sesame";'
    live.settings |= {"sasl.enabled.mechanisms": "PLAIN", "sasl.jaas.config": module}
    stack.enter_context(live).append(live.create_topic("orders"), numbered(10))
    live.commit("billing", "orders", 4)
    api.create(api.path("v1", "secrets"), {"metadata": {"name": "live-user"}, "stringData": {"pw": "sesame"}})

    (resource := tmp_path / "resource.yaml").write_text(RESOURCE % login)
    (values := tmp_path / "values.yaml").write_text(twinlog("import", "--helm", resource).stdout)
    options = ["--values", values, "--set", "engine.enabled=true,drill.enabled=true,monitoring.enabled=true"]
    api.helm("lint", "--strict", CHART, *options)
    assert "PodSecurity" not in api.helm("install", "dr", CHART, *options).stderr
    (rules := tmp_path / "rules.json").write_text(
        json.dumps(api.read("monitoring.coreos.com/v1", "prometheusrules", "dr")["spec"])
    )
    count = (ROOT / "conf/alerts.yaml").read_text().count("- alert:")
    assert f"{count} rules found" in run("promtool", "check", "rules", rules).stdout

    domain = f"{api.read('apps/v1', 'statefulsets', 'dr-engine')['spec']['serviceName']}.{NAMESPACE}.svc"
    (hosts := tmp_path / "hosts").write_text(
        "".join(f"10.0.0.{n + 1} dr-engine-{n}.{domain} dr-engine\n" for n in range(3))
    )
    pods = []

    def start(name, template, index=0):
        pod = Pod(api, template, name, f"10.0.0.{len(pods) + 1}", hosts, tmp_path, stack, index)
        pods.append(stack.enter_context(pod))
        return pod

    for kind, name in (("statefulsets", "dr-engine"), ("deployments", "dr-mirror")):
        spec = api.read("apps/v1", kind, name)["spec"]
        assert api.read("policy/v1", "poddisruptionbudgets", name)["spec"]["selector"] == spec["selector"]
        for index in range(spec["replicas"]):
            start(f"{name}-{index}", spec["template"], index)
    assert len(pods) == 5 and pods[-1].container["resources"]["limits"] == {"memory": "2Gi"}
    for pod in pods:
        pod.wait_until(
            lambda pod=pod: {pod.probe(kind) for kind in ("startup", "liveness", "readiness")} == {200}
        )
    for worker in pods[3:]:
        worker.wait_for_log('"level"', "holds 32 of 64 slots")

    drill = start(
        "dr-drill", api.read("batch/v1", "cronjobs", "dr-drill")["spec"]["jobTemplate"]["spec"]["template"]
    )
    assert drill.wait() == 0
    assert "1 position of 1 group" in drill.log() and "Records that match: 10;" in drill.log()
