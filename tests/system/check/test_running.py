"""The examples and Kafka's script names, run as a user would run them."""

import os
import signal
from pathlib import Path

from harness.batches import Record
from harness.brokers import Engine
from harness.mirror import Mirror
from harness.process import ROOT, TWINLOG, free_port, run
from harness.site import Site
from harness.waiting import wait_until


def example(name, folder, first, second):
    """The example with nothing changed but its addresses and the place of its data."""
    text = (ROOT / f"conf/{name}.properties").read_text()
    text = text.replace("127.0.0.1:9092", first.bootstrap).replace("127.0.0.1:9192", second.bootstrap)
    file = folder / "mm2.properties"
    file.write_text(text.replace("= data/", f"= {folder}/"))
    return file


def embedded_site(stack):
    site = Site(f"127.0.0.1:{free_port()}")
    stack.callback(site.disconnect)
    return site


def assert_arrives(mirror, source, target, remote):
    mirror.wait_for_log("running")
    source.produce(source.create_topic("orders"), [Record(value=b"one")])
    mirror.wait_until(lambda: target.end_offset(remote) == 1, remote)
    assert target.records(remote) == source.records("orders")


def test_the_two_way_example_runs(stack, tmp_path):
    east, west = embedded_site(stack), embedded_site(stack)
    with Mirror(example("two-way-embedded", tmp_path, east, west)) as mirror:
        assert_arrives(mirror, east, west, "east.orders")


def test_the_standby_example_runs_and_leaves_its_source_alone(engine, stack, tmp_path):
    standby = embedded_site(stack)
    with Mirror(example("standby", tmp_path, engine, standby)) as mirror:
        assert_arrives(mirror, engine, standby, "orders")
    # The test's own consumer makes the broker create its offsets topic.
    assert set(engine.topics()) - {"__consumer_offsets"} == {"orders"}


def processes_of(file):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if bytes(file) in command.read_bytes().split(b"\0"):
                found.append(int(command.parent.name))
        except OSError:  # It ended meanwhile.
            continue
    return found


def test_the_script_goes_into_the_background_with_its_log(flow, tmp_path):
    topic = flow.topic()
    flow.source.produce(topic, [Record(value=b"one")])
    script = TWINLOG.with_name("connect-mirror-maker.sh")
    run(script, "-daemon", flow.write(), "--clusters", flow.b, env={"LOG_DIR": str(tmp_path / "logs")})
    (daemon,) = processes_of(flow.file)
    try:
        wait_until(lambda: flow.target.end_offset(flow.remote(topic)) == 1, "the copy")
    finally:
        os.kill(daemon, signal.SIGTERM)
        wait_until(lambda: not processes_of(flow.file), "the mirror to stop")
    assert "the mirror has stopped" in (tmp_path / "logs/mirrorMaker.out").read_text()


def test_the_one_way_example_runs(engine, stack, tmp_path):
    backup = stack.enter_context(Engine(tmp_path / "backup"))
    with Mirror(example("one-way", tmp_path, engine, backup)) as mirror:
        assert_arrives(mirror, engine, backup, "primary.orders")
