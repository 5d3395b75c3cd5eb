"""Faults of etcd itself."""

import base64
import json
import os
import shutil
import socket

from harness.clusters import BOTH, EngineCluster
from harness.waiting import wait_until
from interop.engine.differential.session import Session, errors_in


def with_etcd_script(cluster, folder, script):
    """The script stands for etcd, which it finds in $real."""
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin/etcd").write_text(f"#!/bin/sh\nreal={shutil.which('etcd')}\n{script}\n")
    (folder / "bin/etcd").chmod(0o755)
    for node in cluster.nodes.values():
        node.env["PATH"] = f"{folder}/bin:{os.environ['PATH']}"
    return cluster


def ask_etcd(node, path, body):
    text = json.dumps(body)
    folder = os.open(node.data / "quorum", os.O_PATH)  # The whole path is too long for a socket.
    with socket.socket(socket.AF_UNIX) as member:
        member.connect(f"/proc/self/fd/{folder}/client:0")
        os.close(folder)
        member.sendall(f"POST /v3/{path} HTTP/1.0\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        return member.makefile().read()


def test_a_full_quota_is_named_and_freed(tmp_path):
    script = 'exec $real "$@" --quota-backend-bytes=4000000'
    with with_etcd_script(EngineCluster(tmp_path), tmp_path, script) as cluster:
        cluster.create_topic("before")
        history = {"key": "eA==", "value": base64.b64encode(os.urandom(200_000)).decode()}
        wait_until(lambda: "space exceeded" in ask_etcd(cluster.nodes[1], "kv/put", history), "a full quota")
        nodes = cluster.nodes.values()
        wait_until(lambda: any(node.log_lines("etcd has room again") for node in nodes), "room")
        assert any(node.log_lines("etcd has filled its space quota", "defragmenting") for node in nodes)
        cluster.create_topic("after")
        assert cluster.topics() == {"before", "after"}


def test_an_unsafe_upgrade_is_refused_and_changes_nothing(tmp_path):
    with EngineCluster(tmp_path) as cluster:
        cluster.create_topic("kept")
        node = cluster.nodes[3]
        assert node.stop() == 0
        with_etcd_script(cluster, tmp_path, "echo etcd Version: 3.9.0")
        node.launch()
        assert node.wait() == 1
        assert node.log_lines("etcd 3.9.0 must not open the data of etcd", "on every controller first")
        node.env.clear()
        node.start()
        assert node.topics() == {"kept"}


def test_a_large_snapshot_reaches_a_new_broker(tmp_path):
    authorizer = {"authorizer.class.name": "kafka.StandardAuthorizer", "super.users": "User:ANONYMOUS"}
    with EngineCluster(tmp_path, [BOTH, BOTH], authorizer) as cluster:
        node = cluster.nodes[1]
        acl = {"resource_type": 2, "principal": "User:a", "host": "*", "operation": 2, "permission_type": 3}
        with Session(node, "", 0, {"CreateAcls": range(3, 4)}) as session:
            for _ in range(10):
                acls = [acl | {"resource_name": os.urandom(10_000).hex()} for _ in range(50)]
                assert not errors_in(session.look("CreateAcls", creations=acls))
        cluster.create_topic("last")
        assert cluster.add("broker").start().topics() == {"last"}
