"""A running mirror, and the file for one flow between two sites."""

import json
import re
import secrets

from harness.http import Http
from harness.process import KAFKA, Process, Twinlog, free_port, twinlog, write_properties
from harness.waiting import PATIENCE_S, wait_for_value


class Mirror(Twinlog):
    """`twinlog mirror FILE ARGUMENTS`."""

    def __init__(self, file, *arguments, env=None):
        super().__init__(["mirror", file, *arguments], file.with_suffix(".log"), env)
        self.file = file

    def share(self):
        """(slots, whether it is the leader), as the worker last logged them."""
        shares = re.findall(r"holds (\d+) of 64 slots(, and is the leader)?", self.log())
        return (int(shares[-1][0]), bool(shares[-1][1])) if shares else (0, False)

    @property
    def http(self):
        """The file must set http.listen."""
        return Http(re.search(r"^http.listen=(.*)", self.file.read_text(), re.MULTILINE)[1])

    def metric(self, name, **labels):
        return self.http.metric(name, **labels)


IDENTITY = {"replication.policy.class": "org.apache.kafka.connect.mirror.IdentityReplicationPolicy"}
EXACTLY_ONCE = {"B.exactly.once.source.support": "enabled"}


def with_metrics():
    return {"http.listen": f"127.0.0.1:{free_port()}"}


class MirrorMaker2(Process):
    def __init__(self, file, *arguments, env=None):
        super().__init__([KAFKA, "mirror-maker", file, *arguments], file.with_suffix(".mm2.log"), env)


class Flow:
    """A flow from `source` to `target` that shares no topic or group with any other test's.

    Its aliases and the topics and groups that it copies all hold `name`. In settings, the aliases
    are written A and B, as in "A->B.lane" or "B.producer.acks"; None removes a key.
    """

    def __init__(self, source, target, name, folder, stack, settings=None):
        self.source, self.target, self.name = source, target, name
        self.a, self.b = f"A{name}", f"B{name}"
        self.file = folder / "mm2.properties"
        self.mirror = None
        self._stack = stack
        self.settings = {
            "clusters": f"{self.a}, {self.b}",
            "A.bootstrap.servers": source.bootstrap,
            "B.bootstrap.servers": target.bootstrap,
            "A->B.enabled": True,
            "topics": f"{name}-.*",
            "groups": f"{name}-.*",
            "emit.heartbeats.enabled": False,
            "heartbeats.replication.enabled": False,
            "replication.factor": 1,
            "checkpoints.topic.replication.factor": 1,
            "heartbeats.topic.replication.factor": 1,
            "offset-syncs.topic.replication.factor": 1,
            "offset.storage.replication.factor": 1,
            "config.storage.replication.factor": 1,
            "status.storage.replication.factor": 1,
            "offset.storage.partitions": 1,
            "status.storage.partitions": 1,
            "refresh.topics.interval.seconds": 1,
            "refresh.groups.interval.seconds": 1,
            "emit.checkpoints.interval.seconds": 1,
            "sync.group.offsets.interval.seconds": 1,
            "sync.topic.configs.interval.seconds": 1,
        } | (settings or {})

    def __str__(self):
        return f"{self.a}->{self.b}"

    def topic(self, suffix="topic", **options):
        """Creates a source topic that the flow copies; see Site.create_topic."""
        return self.source.create_topic(f"{self.name}-{suffix}", **options)

    def group(self, suffix="group"):
        return f"{self.name}-{suffix}"

    def remote(self, topic):
        identity = "Identity" in self.settings.get("replication.policy.class", "")
        return topic if identity else f"{self.a}.{topic}"

    def write(self, settings=None):
        """Adds the settings and writes the file."""
        self.settings |= settings or {}

        def with_aliases(key):
            return re.sub(r"(?:^|(?<=->))[AB](?=\.|->)", lambda alias: alias[0] + self.name, key)

        return write_properties(self.file, {with_aliases(key): value for key, value in self.settings.items()})

    def start(self, settings=None, program=Mirror, arguments=(), env=None):
        """Starts a mirror that ends with the test, and keeps it as `.mirror`."""
        self.mirror = self._stack.enter_context(program(self.write(settings), *arguments, env=env))
        return self.mirror

    def add_worker(self, settings=None):
        """Starts another mirror, on a copy of the file and with a log of its own."""
        file = self.file.with_name(f"worker-{secrets.token_hex(2)}.properties")
        file.write_bytes(self.write(settings).read_bytes())
        return self._stack.enter_context(Mirror(file))

    def command(self, name, *arguments, status=0):
        """Runs `twinlog NAME FILE ARGUMENTS --json`, and returns what it printed."""
        return json.loads(twinlog(name, self.file, *arguments, "--json", status=status).stdout)

    def refusal(self, name, *arguments):
        """Runs a command that must fail, and returns its last words."""
        return twinlog(name, self.file, *arguments, status=1).stderr.splitlines()[-1]

    def wait_until(self, condition, what="the condition", timeout=PATIENCE_S):
        return self.mirror.wait_until(condition, what, timeout)

    def wait_for_end(self, topic, offset, partition=0, timeout=PATIENCE_S):
        """Waits until the copy of a source topic reaches `offset`."""
        remote = self.remote(topic)
        what = f"{remote}-{partition} to reach {offset}"
        self.wait_until(lambda: self.target.end_offset(remote, partition) >= offset, what, timeout)

    def assert_copied(self, topic, expected=None, partition=0):
        """Waits for the copy, which must hold exactly `expected`: by default, the source's records."""
        expected = self.source.records(topic, partition) if expected is None else expected
        assert expected, "an empty copy proves nothing"
        self.wait_for_end(topic, len(expected), partition)

        def copy():  # Under exactly-once, records are in the log before they can be read.
            records = self.target.records(self.remote(topic), partition)
            return len(records) >= len(expected) and records

        assert self.wait_until(copy, f"{len(expected)} records in the copy of {topic}") == expected

    def wait_for_progress(self, topic, partition=0):
        """Waits until the copy of a topic that is being written has grown."""
        self.wait_for_end(topic, self.target.end_offset(self.remote(topic), partition) + 1, partition)

    def wait_for_stall(self, topic, error, partition=0):
        """Waits for the warning about a stalled link, which names Kafka's error."""
        return self.mirror.wait_for_log("warning", str(self), f"{topic}-{partition}", "stalled", error)

    def wait_for_position(self, group, topic, expected, partition=0):
        """Waits until the group's position on the copy of a source topic is `expected`."""
        remote = self.remote(topic)
        wait_for_value(lambda: self.target.committed(group, remote, partition), expected)

    def wait_for_group_sync(self, topic):
        """Returns after a whole round of group sync that began after this call.

        It follows a new group on a copied topic through two rounds, so that a test can show that
        something else did not move.
        """
        for _ in range(2):
            group = self.group(f"marker-{secrets.token_hex(4)}")
            self.source.commit(group, topic, self.source.start_offset(topic))
            self.wait_until(lambda g=group: self.target.committed(g, self.remote(topic)) is not None, group)
