"""Kafka Connect runs the three mirror connectors from JSON, and takes turns with Twinlog."""

import json

from harness.batches import numbered
from harness.http import Http
from harness.mirror import Mirror
from harness.process import KAFKA, Process, free_port, twinlog, write_properties

JVM_PATIENCE_S = 240
BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter"


def test_twinlog_takes_over_from_connect_and_hands_back(flow, name, tmp_path, stack):
    rest = Http(f"127.0.0.1:{free_port()}")
    worker = {
        "bootstrap.servers": flow.target.bootstrap,
        "group.id": f"{name}-connect",
        "listeners": f"http://{rest.address}",
    }
    worker |= {
        "key.converter": BYTES,
        "value.converter": BYTES,
        "plugin.discovery": "service_load",
        "offset.storage.partitions": 3,
        "status.storage.partitions": 1,
    }
    for kind in ("offset", "config", "status"):
        worker |= {f"{kind}.storage.topic": f"{name}_{kind}", f"{kind}.storage.replication.factor": 1}
    files = [write_properties(tmp_path / "worker.properties", worker)]
    connect = stack.enter_context(Process([KAFKA, "connect-distributed", files[0]], tmp_path / "connect.log"))

    topic, written = flow.topic(partitions=2), []
    for partition in range(2):  # So that offsets differ between the sites.
        flow.source.append(topic, numbered(100), partition)
        flow.source.delete_records(topic, 100, partition)
    flow.source.commit(flow.group(), topic, 100)
    shared = {"topics": f"{name}-.*", "source.cluster.alias": flow.a, "target.cluster.alias": flow.b}
    shared |= {
        "source.cluster.bootstrap.servers": flow.source.bootstrap,
        "target.cluster.bootstrap.servers": flow.target.bootstrap,
    }
    connectors = {
        "Source": {
            "replication.factor": 1,
            "offset-syncs.topic.replication.factor": 1,
            "heartbeats.replication.enabled": False,
        },
        "Checkpoint": {
            "groups": f"{name}-.*",
            "sync.group.offsets.enabled": True,
            "checkpoints.topic.replication.factor": 1,
        },
        "Heartbeat": {"heartbeats.topic.replication.factor": 1},
    }
    connect.wait_until(lambda: rest.status("/connectors") == 200, "Connect", JVM_PATIENCE_S)
    for kind, keys in connectors.items():
        config = shared | keys | {"connector.class": f"org.apache.kafka.connect.mirror.Mirror{kind}Connector"}
        files.append(tmp_path / f"{kind}.json")
        files[-1].write_text(json.dumps({"name": f"{name}-{kind}", "config": config}, indent=2))
        connect.wait_until(lambda: rest.send("POST", "/connectors", files[-1].read_text()).status == 201)

    def write_and_copy(process):
        flow.mirror, records = process, numbered(50, first=len(written))
        written.extend(records)
        for partition in range(2):
            flow.source.append(topic, records, partition)
            flow.wait_for_end(topic, len(written), partition, JVM_PATIENCE_S)
            flow.assert_copied(topic, written, partition)

    def task_states():
        return [
            task["state"]
            for entry in rest.get("/connectors", expand="status").json.values()
            for task in entry["status"]["tasks"]
        ]

    write_and_copy(connect)
    connect.wait_until(lambda: task_states() == ["RUNNING"] * 3, "the three connectors")
    (running := tmp_path / "running.json").write_text(rest.get("/connectors", expand="info").text)
    connect.stop()

    imported = twinlog("import", *files).stdout
    assert twinlog("import", files[0], running).stdout == imported
    flow.file.write_text(imported)
    assert twinlog("check", flow.file, "--quiet").stderr == ""
    mirror = stack.enter_context(Mirror(flow.file))
    write_and_copy(mirror)
    flow.source.commit(flow.group(), topic, 175)
    flow.wait_for_position(flow.group(), topic, 75)
    assert mirror.stop() == 0

    write_and_copy(connect.start())
