"""Sites that run inside the mirror's process, used by other people's clients."""

import pytest

from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import Mirror
from harness.process import free_port, kafka_tool, run, twinlog, write_properties
from harness.site import Site
from harness.waiting import wait_for_value


def listens(site):
    try:
        return bool(site.metadata([])[0])
    except ConnectionError:
        return False


@pytest.fixture
def a():
    return Site(f"127.0.0.1:{free_port()}")


@pytest.fixture
def b():
    return Site(f"127.0.0.1:{free_port()}")


@pytest.fixture
def settings(a, b, tmp_path):
    """No replication factor is stated: a standalone engine gets one replica."""
    settings = {"clusters": "A, B", "A->B.enabled": True, "B->A.enabled": True}
    for alias, site in {"A": a, "B": b}.items():
        settings[f"{alias}.bootstrap.servers"] = site.bootstrap
        settings[f"{alias}.engine.enabled"] = True
        settings[f"{alias}.engine.log.dirs"] = tmp_path / alias
    return settings | {
        f"{job}.interval.seconds": 1 for job in ("refresh.topics", "refresh.groups", "sync.group.offsets")
    }


def wait_for_sites(mirror, *sites):
    mirror.wait_until(lambda: all(listens(site) for site in sites), "the sites")


def test_kcat_and_the_java_tools_write_to_one_site_and_read_from_the_other(a, b, settings, tmp_path):
    with Mirror(write_properties(tmp_path / "mm2.properties", settings)) as mirror:
        wait_for_sites(mirror, a, b)
        run("kcat", "-P", "-b", a.bootstrap, "-t", "from-kcat", "-z", "lz4", input="one\ntwo\n")
        kafka_tool(
            "console-producer", "--bootstrap-server", b.bootstrap, "--topic", "from-java", input="three\n"
        )
        mirror.wait_until(lambda: b.end_offset("A.from-kcat") == 2 and a.end_offset("B.from-java") == 1)

        reading = ["--topic", "A.from-kcat", "--from-beginning", "--max-messages", 2]
        assert kafka_tool("console-consumer", "--bootstrap-server", b.bootstrap, *reading) == "one\ntwo\n"
        assert run("kcat", "-C", "-b", a.bootstrap, "-t", "B.from-java", "-e").stdout == "three\n"


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_data_and_progress_survive_a_restart(a, b, settings, tmp_path, end):
    records = numbered(20)
    file = write_properties(tmp_path / "mm2.properties", settings | {"sync.group.offsets.enabled": True})
    with Mirror(file) as mirror:
        wait_for_sites(mirror, a, b)
        a.append(a.create_topic("orders"), records[:10])
        a.commit("billing", "orders", 4)
        wait_for_value(lambda: b.committed("billing", "A.orders"), 4)
        assert getattr(mirror, end)() in (0, None)

        wait_for_sites(mirror.start(), a, b)
        assert b.committed("billing", "A.orders") == 4
        a.append("orders", records[10:])
        a.commit("billing", "orders", 15)
        wait_for_value(lambda: b.committed("billing", "A.orders"), 15)
        assert a.records("orders") == b.records("A.orders") == records


def test_one_file_serves_both_data_centres(a, b, settings, tmp_path):
    west, east = (write_properties(tmp_path / f"{side}.properties", settings) for side in ("west", "east"))
    with Mirror(west, "--clusters", "A") as first:
        wait_for_sites(first, a)
        first.wait_for_log("warning", "B", "unreachable")
        assert not listens(b) and not (tmp_path / "B").exists()
        with Mirror(east, "--clusters", "B") as second:
            wait_for_sites(second, b)
            for site in (a, b):
                site.append(site.create_topic("orders"), numbered(3))
            wait_for_value(lambda: (a.end_offset("B.orders"), b.end_offset("A.orders")), (3, 3))


def test_an_engine_takes_settings_from_its_own_file_and_from_the_mirrors(a, settings, tmp_path):
    second = Site(f"127.0.0.1:{free_port()}")
    own = {
        "node.id": 7,
        "num.partitions": 2,
        "listeners": f"PLAINTEXT://{a.bootstrap},SECOND://{second.bootstrap}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SECOND:PLAINTEXT",
    }
    settings |= {
        "A.engine.config": write_properties(tmp_path / "a.properties", own),
        "A.engine.num.partitions": 3,
    }
    with Mirror(write_properties(tmp_path / "mm2.properties", settings)) as mirror:
        wait_for_sites(mirror, a, second)
        second.produce("made-on-first-use", numbered(1))
        assert second.metadata()[0] == {7: second.bootstrap}
        assert len(a.partitions("made-on-first-use")) == 3


def test_a_wrong_engine_setting_is_refused_before_any_folder_is_made(settings, tmp_path):
    file = write_properties(tmp_path / "mm2.properties", settings | {"B.engine.num.partitions": "many"})
    assert "B.engine.num.partitions" in twinlog("mirror", file, status=1).stderr
    assert list(tmp_path.iterdir()) == [file]


def test_a_target_that_was_replaced_gets_everything_again(engine, stack, flow_between, tmp_path):
    target = stack.enter_context(Engine(tmp_path / "old"))
    flow = flow_between(engine, target)
    topic = flow.topic()
    engine.append(topic, numbered(10))
    flow.start()
    flow.assert_copied(topic)

    assert target.stop() == 0
    stack.enter_context(Engine(tmp_path / "new", port=target.port))
    engine.append(topic, numbered(10, first=10))
    flow.assert_copied(topic)
