"""Traffic between nodes follows the listeners' security."""

import pytest

from harness import wire
from harness.authorities import Certificates
from harness.batches import numbered
from harness.clusters import BOTH, EngineCluster
from harness.process import free_port, twinlog, write_properties

PEER_APIS = dict(
    enumerate(["heartbeat", "greet", "join", "tunnel", "read", "append", "admit", "marker", "copies"], 10_100)
)
CLUSTER_AUTHORIZATION_FAILED = 31
AUTHORIZER = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}


def login(password):
    module = "org.apache.kafka.common.security.scram.ScramLoginModule"
    return f'{module} required username="node" password="{password}" user_node="right";'


def secure(node, certificates, password="right"):
    if "broker" in node.roles:
        node.settings["listeners"] += f",INNER://127.0.0.1:{free_port()}"
    node.env |= {"HTTP_PROXY": f"http://127.0.0.1:{free_port()}", "ETCD_NAME": "of-another-service"}
    node.settings |= {
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,INNER:SASL_SSL,CONTROLLER:SASL_SSL",
        "inter.broker.listener.name": "INNER",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "root.crt",
        "sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-256",
        "sasl.mechanism.controller.protocol": "SCRAM-SHA-256",
        "listener.name.inner.scram-sha-256.sasl.jaas.config": login(password),
        "listener.name.controller.scram-sha-256.sasl.jaas.config": login(password),
        "super.users": "User:node;User:ANONYMOUS",
    } | AUTHORIZER
    return node


def send_peer_request(address, key):
    """With every field empty or zero, and returns the error."""
    sizes = {
        10_100: "i32 i64 i64 [i32]",
        10_101: "",
        10_102: "i32 i64 bool i16 i8",
        10_103: "i32",
        10_104: "i64 i32",
        10_105: "i64 bytes",
        10_106: "str i64 i16 bool i32 i8 bool",
        10_107: "i64 i16 i8 i32 i8 i64 [i32]",
        10_108: "i32 i64 i64 i32 i32 i32 [i32]",
    }
    blanks = {"[i32]": [], "bytes": b"", "str": "", "bool": True}
    layout = "str str i8 " + sizes[key]
    body = wire.encode(layout, *(blanks.get(kind, 0) for kind in layout.split()), flexible=True)
    with wire.Connection(address) as connection:
        return int.from_bytes(connection.receive(connection.send(key, 0, body, True), True)[:2])


def test_nodes_log_in_to_each_other_and_nothing_else_gets_in(tmp_path):
    certificates = Certificates(tmp_path)
    cluster = EngineCluster(tmp_path)
    for node in cluster.nodes.values():
        secure(node, certificates)
    with cluster:
        cluster.append(
            cluster.create_topic("orders", replicas=3, config={"min.insync.replicas": 3}), numbered(3)
        )
        for address in (cluster.nodes[1].bootstrap, cluster.nodes[1].controller):
            for key in PEER_APIS:
                with pytest.raises(ConnectionError):
                    send_peer_request(address, key)
        intruder = secure(cluster.add(BOTH), certificates, password="guessed")
        intruder.launch()
        intruder.wait_for_log("controller 1 cannot be queried", "uthentication")
        assert (cluster.quorum()["voters"], cluster.quorum()["observers"]) == ("1,2,3", "")
        assert not any(
            secret in node.log() for secret in ("guessed", '"right"') for node in cluster.nodes.values()
        )


def test_each_request_between_nodes_needs_cluster_action(tmp_path):
    cluster = EngineCluster(tmp_path, [BOTH], AUTHORIZER)
    with cluster:
        node = cluster.nodes[1]
        for key, name in PEER_APIS.items():
            address = node.bootstrap if name in ("admit", "marker", "copies") else node.controller
            assert send_peer_request(address, key) == CLUSTER_AUTHORIZATION_FAILED, name


def test_a_plain_controller_listener_is_never_assumed_beside_a_secured_one(tmp_path):
    node = secure(EngineCluster(tmp_path).nodes[1], Certificates(tmp_path))
    node.settings["listener.security.protocol.map"] = "PLAINTEXT:PLAINTEXT,INNER:SASL_SSL"
    refusal = twinlog("broker", write_properties(node.file, node.settings), status=1).stderr
    assert "CONTROLLER has no security protocol" in refusal
