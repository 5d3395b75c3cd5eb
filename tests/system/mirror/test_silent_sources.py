"""A source that says nothing where it might have refused."""

import socket

from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import Mirror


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
