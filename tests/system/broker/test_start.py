"""`twinlog broker`: where its keys come from, and what it refuses to start on."""

import os
import signal
import socket

import pytest

from harness.batches import Record
from harness.brokers import Engine
from harness.process import Twinlog, free_port, twinlog, write_properties
from harness.site import Site

OFFSET_FOR_LEADER_EPOCH = 23


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_container_images_variables_need_no_file(tmp_path, stack):
    port = free_port()
    env = {
        "CLUSTER_ID": "5L6g3nShT-eMCtK--X86sw",
        "KAFKA_NODE_ID": "7",
        "KAFKA_PROCESS_ROLES": "broker,controller",
        "KAFKA_LISTENERS": f"IN_SIDE://127.0.0.1:{port},CONTROLLER://127.0.0.1:{free_port()}",
        "KAFKA_ADVERTISED_LISTENERS": f"IN_SIDE://localhost:{port}",
        "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "CONTROLLER:PLAINTEXT,IN_SIDE:PLAINTEXT",
        "KAFKA_CONTROLLER_LISTENER_NAMES": "CONTROLLER",
        "KAFKA_LOG_DIRS": str(tmp_path / "data"),
        "KAFKA_NUM_PARTITIONS": "3",
        "KAFKA_LOG_RETENTION_HOURS": "2",
        "KAFKA_NUM_IO_THREADS": "8",
        "KAFKA_HEAP_OPTS": "-Xmx1G",
    }
    broker = stack.enter_context(Twinlog(["broker", "--override", "num.partitions=4"], tmp_path / "log", env))
    broker.wait_for_log("is serving")
    site = Site(f"127.0.0.1:{port}")
    stack.callback(site.disconnect)

    metadata = site.producer().list_topics("first-use", 30)
    assert (metadata.cluster_id, site.metadata()[0]) == (env["CLUSTER_ID"], {7: f"localhost:{port}"})
    assert len(site.partitions("first-use")) == 4
    assert site.config("first-use")["retention.ms"] == "7200000"
    [line] = broker.log_lines("no effect")
    assert line.endswith(": num.io.threads")


def test_an_old_file_saved_on_windows_starts(tmp_path, stack):
    port = free_port()
    lines = ["\ufeffbroker.id = 0 ", "host.name=127.0.0.1", f"port={port}", f"log.dir={tmp_path}/data", ""]
    (tmp_path / "old").write_bytes("\r\n".join(lines).encode())
    broker = stack.enter_context(Twinlog(["broker", tmp_path / "old"], tmp_path / "log"))
    broker.wait_for_log("is serving")
    assert Site(f"127.0.0.1:{port}").metadata()[0] == {0: f"127.0.0.1:{port}"}
    assert broker.stop(signal.SIGINT) == 0


def test_every_mistake_gets_its_place_key_and_reason_before_anything_is_written(tmp_path):
    settings = {
        "log.dirs": tmp_path / "data",
        "num.partitions": "many",
        "listeners": f"SSL://127.0.0.1:{free_port()}",
        "listener.name.ssl.ssl.keystore.location": tmp_path / "missing.jks",
        "ssl.keystore.password": "hush",
    }
    file = write_properties(tmp_path / "server.properties", settings)
    errors = twinlog("broker", file, env={"KAFKA_LOG_CLEANUP_POLICY": "tidy"}, status=1).stderr
    assert f"{file}:2: num.partitions: must be a whole number" in errors
    assert f"{file}:4: listener.name.ssl.ssl.keystore.location: " in errors
    assert "KAFKA_LOG_CLEANUP_POLICY: log.cleanup.policy: must list" in errors
    assert "hush" not in errors
    assert not (tmp_path / "data").exists()


def test_stray_text_gets_its_line_and_is_not_quoted(tmp_path):
    file = tmp_path / "server.properties"
    file.write_text(f"log.dirs={tmp_path}/data\nlisteners=PLAINTEXT://127.0.0.1:0\nhunter2\n")
    errors = twinlog("broker", file, status=1).stderr
    assert f"{file}:3: this is not a setting" in errors
    assert "hunter2" not in errors


def test_a_missing_file_is_named(tmp_path):
    assert "missing.properties" in twinlog("broker", tmp_path / "missing.properties", status=1).stderr


def test_a_taken_port_leaves_no_folder(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        settings = {"listeners": f"PLAINTEXT://{address}", "log.dirs": tmp_path / "data"}
        errors = twinlog("broker", write_properties(tmp_path / "file", settings), status=1).stderr
    assert f"cannot listen on {address}" in errors
    assert not (tmp_path / "data").exists()


def test_a_folder_in_use_is_refused(engine, tmp_path):
    settings = {"listeners": "PLAINTEXT://127.0.0.1:0", "log.dirs": engine.data}
    assert "in use" in twinlog("broker", write_properties(tmp_path / "file", settings), status=1).stderr


def test_kafkas_folder_is_refused_untouched(tmp_path):
    write_properties(tmp_path / "data/meta.properties", {"version": 1, "node.id": 1})
    write_properties(tmp_path / "data/orders-0/partition.metadata", {"version": 0})
    before = snapshot(tmp_path / "data")
    settings = {"listeners": "PLAINTEXT://127.0.0.1:0", "log.dirs": f"{tmp_path}/new,{tmp_path}/data"}
    errors = twinlog("broker", write_properties(tmp_path / "file", settings), status=1).stderr
    assert "Apache Kafka" in errors and "twinlog mirror" in errors
    assert snapshot(tmp_path / "data") == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_cluster_and_its_topics_outlast_the_process(engine, ending):
    engine.create_topic("kept", 2, {"retention.ms": 5000})
    engine.delete_topic(engine.create_topic("gone"))
    cluster = engine.admin.list_topics(timeout=30).cluster_id
    engine.disconnect()
    engine.stop(ending)
    engine.start()
    assert engine.topics() == {"kept"}
    assert (len(engine.partitions("kept")), engine.config("kept")["retention.ms"]) == (2, "5000")
    assert engine.admin.list_topics(timeout=30).cluster_id == cluster


def test_a_reader_can_tell_that_the_log_lost_its_tail_while_the_engine_was_down(engine):
    engine.append(engine.create_topic("t"), [Record(None, b"kept")] * 3)
    [segment] = (engine.data / "t-0").glob("*.log")
    flushed = segment.stat().st_size
    engine.append("t", [Record(None, b"lost")] * 5)
    engine.kill()
    os.truncate(segment, flushed)
    engine.start()
    engine.append("t", [Record(None, b"new")] * 10)
    assert [batch.leader_epoch for batch in engine.batches("t")] == [0, 1]

    with engine.connect() as connection:
        request, layout = [("t", [(0, -1, 0)])], "i32 [str [i16 i32 i32 i64]]"
        answer = connection.call(OFFSET_FOR_LEADER_EPOCH, 2, "[str [i32 i32 i32]]", (request,), layout)
    _, [(_, [(error, _, epoch, end_offset)])] = answer
    assert (error, epoch, end_offset) == (0, 0, 3)


def test_each_listener_advertises_its_own_address(tmp_path, stack):
    engine, outer = Engine(tmp_path), free_port()
    engine.settings |= {
        "listeners": f"PLAINTEXT://{engine.bootstrap},OUTER://127.0.0.1:{outer}",
        "advertised.listeners": "OUTER://127.0.0.2:443",
        "listener.security.protocol.map": "OUTER:PLAINTEXT",
    }
    stack.enter_context(engine)
    assert engine.metadata()[0] == {1: engine.bootstrap}
    assert Site(f"127.0.0.1:{outer}").metadata()[0] == {1: "127.0.0.2:443"}


def test_zeros_that_a_loss_of_power_left_in_an_unsynced_file_do_not_stop_it(tmp_path):
    with Engine(tmp_path) as engine:
        engine.create_topic("t")
        engine.kill()
        (engine.data / "twinlog.seen").write_bytes(bytes(40))
        engine.start()
        assert engine.partitions("t")
