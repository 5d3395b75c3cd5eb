"""A source that says nothing, or less than it was asked, where it might have refused."""

import itertools
import socket

import pytest

from harness import wire
from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import IDENTITY, Mirror
from harness.process import twinlog
from harness.proxy import Proxy

FETCH_RESPONSE = "i32 [str [i32 i16 i64 i64 i64 [i64 i64] bytes]]"  # Version 6.


@pytest.fixture
def flow(engine, stack, flow_between, tmp_path):
    source = stack.enter_context(Engine(tmp_path / "source"))
    proxy = stack.enter_context(Proxy(source))
    proxy.offer_at_most(wire.FETCH, 6)
    flow = flow_between(source, engine, IDENTITY | {"A.bootstrap.servers": proxy.bootstrap})
    flow.proxy = proxy
    return flow


def withhold_records(proxy, topic, times=None):
    """Empties that many of the topic's fetches, or all."""
    count = itertools.count()

    def edit(request, body):
        if request.api != wire.FETCH or topic.encode() not in request.rest:
            return body
        if times is not None and next(count) >= times:
            return body
        throttle, topics = wire.decode(FETCH_RESPONSE, body)
        emptied = [
            (name, [(*part[:-1], b"") if name == topic else part for part in parts]) for name, parts in topics
        ]
        return wire.encode(FETCH_RESPONSE, throttle, emptied)

    proxy.on_response = edit


def test_an_empty_fetch_ends_neither_a_copy_nor_a_verify_nor_a_rescue(flow):
    topic, stranded = flow.topic(), numbered(10, first=10)
    flow.source.append(topic, numbered(10))
    withhold_records(flow.proxy, topic, 4)
    flow.start()
    flow.assert_copied(topic)
    assert flow.mirror.stop() == 0

    withhold_records(flow.proxy, topic, 4)
    assert [link["identical"] for link in flow.command("verify")["links"]] == [10]
    withhold_records(flow.proxy, topic)
    flow.write({"A.request.timeout.ms": 2000})
    result = twinlog("verify", flow.file, status=2)
    assert "bring no records" in result.stdout + result.stderr

    withhold_records(flow.proxy, topic, 0)
    flow.write({"A.request.timeout.ms": None})
    flow.source.append(topic, stranded)
    flow.command("failover", "--from", flow.a, "--to", flow.b, "--yes", "--force")
    withhold_records(flow.proxy, topic, 6)
    flow.command("failback", "--from", flow.b, "--to", flow.a, "--yes", "--quiet-for", "0.5")
    assert [record._replace(headers=()) for record in flow.target.records(f"rescued.{topic}")] == stranded


def test_a_link_whose_records_never_come_says_so_and_holds_up_no_other(flow):
    withheld, other = flow.topic("withheld"), flow.topic("other")
    for topic in (withheld, other):
        flow.source.append(topic, numbered(10))
    withhold_records(flow.proxy, withheld)
    flow.start()
    flow.assert_copied(other)
    flow.mirror.wait_for_log(withheld, "bring no records", "remote.fetch.max.wait.ms")
    withhold_records(flow.proxy, withheld, 0)
    flow.assert_copied(withheld)


def test_a_name_has_its_other_addresses_tried_when_the_first_is_silent(engine, stack, flow_between, tmp_path):
    source = Engine(tmp_path / "source")
    source.settings["listeners"] = f"PLAINTEXT://127.0.0.3:{source.port}"
    source.bootstrap = f"127.0.0.3:{source.port}"
    stack.enter_context(source)
    stack.enter_context(socket.create_server(("127.0.0.1", source.port)))  # It accepts, and says nothing.
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.1 source.test\n127.0.0.3 source.test\n")
    (tmp_path / "host.conf").write_text("multi on\n")
    flow = flow_between(source, engine, {"A.bootstrap.servers": f"source.test:{source.port}"})
    topic = flow.topic()
    source.append(topic, numbered(10))

    def with_own_hosts(file, env):
        mirror = Mirror(file, env={"RESOLV_HOST_CONF": str(tmp_path / "host.conf")})
        script = 'mount --bind "$0" /etc/hosts && exec "$@"'
        mirror.command[:0] = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(hosts)]
        return mirror

    flow.start(program=with_own_hosts)
    flow.assert_copied(topic)
