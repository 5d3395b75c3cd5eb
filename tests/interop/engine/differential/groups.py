"""Groups of each protocol, and their offsets."""

import select
from dataclasses import dataclass, field

from harness import wire
from harness.waiting import wait_until
from interop.engine.differential.session import DELETE, DESCRIBE, GROUP, READ, TOPIC, errors_in, values_of

_MEMBER_ID_REQUIRED = 79


@dataclass
class Member:
    instance: str | None
    id: str = ""
    epoch: int = 0  # Or its generation.
    connection: object = None
    owned: list = field(default_factory=list)


class _Group:
    def __init__(self, session):
        self.s = session
        self.group = session.prefix
        self.topic, self.other_topic = f"{session.prefix}-read", f"{session.prefix}-other"
        for topic in (self.topic, self.other_topic):
            session.create_topic(topic, 6)
        session.perhaps_deny(TOPIC, self.other_topic, READ, DESCRIBE)
        session.perhaps_deny(GROUP, self.group + "-unknown", READ, DESCRIBE, DELETE)
        session.find_coordinators()
        session.look("DeleteGroups", groups_names=[""])  # An earlier session may have left it.
        self.members = []
        self.arrivals = 0
        self.offset_calls = {self.commit: 5, self.fetch: 4, self.delete_offsets: 1}
        self.group_calls = {self.describe: 2, self.list_groups: 1, self.delete_group: 1}

    def newcomer(self):
        self.arrivals += 1
        return Member(self.s.pick(None, None, f"instance-{self.arrivals}"))

    def group_id(self):
        return self.s.usually(self.group, self.group + "-unknown", "")

    def anyone(self):
        """A member, or a caller that is wrong in some way."""
        tool = Member(None, "", -1)
        member = self.s.pick(*self.members) if self.members else tool
        wrong = (
            Member(member.instance, member.id, member.epoch + 1),
            Member(member.instance, "stranger", member.epoch),
            Member("unknown-instance", member.id, member.epoch),
        )
        return self.s.usually(member, tool, *wrong)

    def topics(self):
        return self.s.some([self.topic, self.other_topic, f"{self.group}-missing"], 2)

    def commit(self):
        def partition(index):
            return {
                "partition_index": index,
                "committed_offset": self.s.usually(self.s.random.randrange(100), -1, -5),
                "committed_leader_epoch": self.s.pick(-1, 0, 3),
                "committed_metadata": self.s.usually("note", None, "é" * 4096, "m" * 4097),
            }

        member = self.anyone()
        self.s.ask(
            "OffsetCommit",
            group_id=self.group_id(),
            generation_id_or_member_epoch=member.epoch,
            member_id=member.id,
            group_instance_id=member.instance,
            topics=[
                {"name": t, "partitions": list(map(partition, self.s.some([0, 1, 6])))} for t in self.topics()
            ],
        )

    def fetch(self):
        named = [{"name": topic, "partition_indexes": self.s.some([0, 1, 6, -1])} for topic in self.topics()]
        wanted = {"group_id": self.group_id(), "topics": self.s.pick(named, named, None)}
        member = self.anyone()
        identity = self.s.pick({}, {"member_id": member.id, "member_epoch": member.epoch})
        self.s.ask("OffsetFetch", groups=[wanted | identity], **wanted)

    def delete_offsets(self):
        partitions = [{"partition_index": index} for index in self.s.some([0, 1, 6])]
        topics = [{"name": topic, "partitions": partitions} for topic in self.topics()]
        self.s.ask("OffsetDelete", group_id=self.group_id(), topics=topics)

    def describe(self):
        operations = {"include_authorized_operations": self.s.pick(False, True)}
        self.s.ask("DescribeGroups", groups=[self.group_id()], **operations)
        self.s.ask(
            "ConsumerGroupDescribe", None, {"partitions": len}, group_ids=[self.group_id()], **operations
        )

    def list_groups(self):
        def ours(groups):
            return [group for group in groups if group["group_id"] == self.group]

        states = self.s.pick([], [], ["stable"], ["Empty", "PreparingRebalance"], ["Sleeping"])
        types = self.s.pick([], [], ["Classic"], ["consumer"], ["streams"])
        self.s.ask("ListGroups", None, {"groups": ours}, states_filter=states, types_filter=types)

    def delete_group(self):
        self.s.ask("DeleteGroups", groups_names=[self.group_id()])


class ClassicGroups(_Group):
    """The first member stays to the last, because the choice of a new leader is the broker's own."""

    def __init__(self, session):
        super().__init__(session)
        self.type = session.pick("consumer", "consumer", "connect")
        self.subscription = wire.encode("i16 [str] bytes", 0, [self.topic], None)
        self.probes = self.offset_calls | self.group_calls | {self.heartbeat: 4, self.trespass: 4}

    def play(self):
        self.s.play(self.probes | {self.arrive: 4, self.depart: 2, self.replace_static_member: 2}, 70)

    def joining(self, member, **fields):
        return {
            "group_id": self.group,
            "session_timeout_ms": 120_000,
            "rebalance_timeout_ms": 120_000,
            "member_id": member.id,
            "group_instance_id": member.instance,
            "protocol_type": self.type,
            "protocols": [{"name": name, "metadata": self.subscription} for name in ("range", "spare")],
        } | fields

    def send_join(self, member):
        version = self.s.version("JoinGroup", first=5 if member.instance else 0)
        member.connection = member.connection or self.s.connect()
        sent = self.s.send("JoinGroup", version, self.joining(member), member.connection)
        if member.id or member.instance or version < 4:
            return sent
        answer = self.s.note(sent, self.s.receive(sent))
        assert answer["error_code"] == _MEMBER_ID_REQUIRED
        member.id = answer["member_id"]
        return self.send_join(member)

    def finish_joins(self, waiting):
        """`waiting` holds a request for each member, in their order."""
        answers = [self.s.receive(sent) for sent in waiting]
        for member, answer in zip(self.members, answers, strict=True):
            member.id, member.epoch = answer["member_id"], answer["generation_id"]
            self.s.alias("member_id", member.id)
        for sent, answer in zip(waiting, answers, strict=True):
            self.s.note(sent, answer)
        self.s.play(self.probes, 2)
        shares = [
            {"member_id": each.id, "assignment": b"share %d" % n} for n, each in enumerate(self.members)
        ]
        for member in self.members:
            self.sync(member, assignments=shares[: self.s.usually(9, 1)])

    def sync(self, member, **fields):
        agreed = {"group_id": self.group, "protocol_type": self.type, "protocol_name": "range"}
        self.s.ask("SyncGroup", **self.identity(member) | agreed | fields)

    def identity(self, member):
        return {"member_id": member.id, "group_instance_id": member.instance, "generation_id": member.epoch}

    def arrive(self):
        if len(self.members) == 4:
            return
        member = self.newcomer()
        sent = self.send_join(member)

        def heard():
            group = self.s.look("DescribeGroups", groups=[self.group])
            answered = select.select([member.connection.socket], [], [], 0)[0]
            return answered or (self.members and values_of(group, "group_state") == ["PreparingRebalance"])

        wait_until(heard, "the broker to hear the newcomer")
        if self.members:
            self.s.play(self.probes, 2)
        waiting = [*map(self.send_join, self.members), sent]
        self.members.append(member)
        self.finish_joins(waiting)

    def leave(self, member, group_id):
        version = self.s.version("LeaveGroup", first=3 if member.instance else 0)
        named = {"member_id": member.id, "group_instance_id": member.instance}
        self.s.ask("LeaveGroup", version, group_id=group_id, member_id=member.id, members=[named])

    def depart(self):
        if not self.members:
            return
        member = self.members.pop()
        self.leave(self.s.pick(member, Member(member.instance)) if member.instance else member, self.group)
        self.s.play(self.probes, 2)
        if self.members:
            self.finish_joins(list(map(self.send_join, self.members)))

    def replace_static_member(self):
        for member in [each for each in self.members if each.instance][-1:]:
            old = Member(member.instance, member.id, member.epoch)
            version = self.s.version("JoinGroup", first=5)
            member.id = self.s.ask("JoinGroup", version, **self.joining(Member(member.instance)))["member_id"]
            self.sync(member)
            self.s.ask("Heartbeat", group_id=self.group, **self.identity(old))

    def heartbeat(self):
        self.s.ask("Heartbeat", group_id=self.group_id(), **self.identity(self.anyone()))

    def trespass(self):
        """Requests that must be refused at once."""
        stranger = Member(self.s.pick(None, *(each.instance for each in self.members)), "stranger", 1)
        member = self.s.pick(stranger, *self.members)
        faults = [{"session_timeout_ms": 1}, {"group_id": ""}, {"protocols": []}, {"protocol_type": ""}]
        if self.members:
            faults += [{"protocol_type": "other"}, {"protocols": [{"name": "sticky"}]}]
        self.s.ask("JoinGroup", **self.joining(self.s.pick(member, Member(None)), **self.s.pick(*faults)))
        self.s.ask("JoinGroup", **self.joining(stranger))
        self.sync(Member(member.instance, member.id, member.epoch + 7), group_id=self.group_id())
        self.leave(stranger, self.group_id())


class ConsumerGroups(_Group):
    """Six partitions divide evenly among up to three members. Which ones each gets is the broker's choice."""

    def __init__(self, session):
        super().__init__(session)
        self.assignor = session.pick(None, "uniform", "range")

    def play(self):
        moves = {self.arrive: 4, self.depart: 2, self.replace_static_member: 2, self.trespass: 8}
        self.s.play(self.offset_calls | self.group_calls | moves, 70)

    def beating(self, member):
        request = {"group_id": self.group, "member_id": member.id, "member_epoch": member.epoch}
        request |= {"instance_id": member.instance, "topic_partitions": member.owned}
        if member.epoch == 0:
            request |= {"rebalance_timeout_ms": 120_000, "subscribed_topic_names": [self.topic]}
            request |= {"server_assignor": self.assignor}
        return request

    def ask(self, member, **fields):
        return self.s.ask(
            "ConsumerGroupHeartbeat", None, {"partitions": len}, **self.beating(member) | fields
        )

    def obey(self, member, answer):
        assert not errors_in(answer), answer
        member.epoch = answer["member_epoch"]
        member.owned = (answer["assignment"] or {"topic_partitions": member.owned})["topic_partitions"]

    def converge(self):
        for member in self.members * 4:
            self.obey(member, self.s.look("ConsumerGroupHeartbeat", **self.beating(member)))
        for member in self.members:
            self.ask(member, rebalance_timeout_ms=120_000, subscribed_topic_names=[self.topic])

    def arrive(self):
        if len(self.members) < 3:
            member = self.newcomer()
            member.id = f"member-{self.arrivals}"
            self.obey(member, self.ask(member))
            self.members.append(member)
            self.list_groups()
            self.converge()

    def depart(self):
        if self.members:
            self.ask(self.members.pop(self.s.random.randrange(len(self.members))), member_epoch=-1)
            self.list_groups()
            self.converge()

    def replace_static_member(self):
        for member in [each for each in self.members if each.instance][-1:]:
            successor = Member(member.instance, member.id + "-again")
            self.ask(successor)
            self.ask(member, member_epoch=-2)
            self.describe()
            self.obey(successor, self.ask(successor))
            self.ask(member)
            self.members[self.members.index(member)] = successor

    def trespass(self):
        """Requests that must be refused."""
        joining_faults = (
            {"group_id": ""},
            {"instance_id": ""},
            {"rack_id": " "},
            {"rebalance_timeout_ms": -1},
            {"topic_partitions": None},
            {"subscribed_topic_names": None},
            {"server_assignor": "sticky"},
            {"member_epoch": 5, "group_id": self.group + "-unknown"},
            {"member_epoch": 5, "subscribed_topic_names": [self.other_topic]},
            {"member_epoch": -2},
            {"member_epoch": -3},
            {"member_epoch": -1},
            {"member_epoch": 5},
            {"member_epoch": 5, "member_id": ""},
        )
        self.ask(Member(None, "stranger"), **self.s.pick(*joining_faults))
        if self.members:
            member = self.s.pick(*self.members)
            self.ask(
                member, **self.s.pick({"member_epoch": 99}, {"member_epoch": 1}, {"instance_id": "unknown"})
            )
            request = self.beating(member) | {"subscribed_topic_regex": self.s.pick("(", r"(a)\1")}
            self.s.ask("ConsumerGroupHeartbeat", 1, **request)
            self.s.ask("Heartbeat", group_id=self.group, member_id=member.id, generation_id=member.epoch)


def _task_count(tasks):
    return tasks and sum(len(each["partitions"]) for each in tasks)


class StreamsGroups(_Group):
    """Twelve tasks divide evenly among up to three members. Which ones each gets is the broker's choice."""

    BLUR = dict.fromkeys(("active_tasks", "standby_tasks"), _task_count) | {"status_detail": bool}

    def __init__(self, session):
        super().__init__(session)
        self.source = f"{self.group}-words"
        session.create_topic(self.source, 6)
        session.settle()
        shuffled, store = {"name": f"{self.group}-repartition"}, {"name": f"{self.group}-changelog"}
        store["topic_configs"] = [{"key": "cleanup.policy", "value": "compact"}]
        self.internal = [shuffled["name"], store["name"]]
        self.subtopologies = [
            {
                "subtopology_id": "0",
                "source_topics": [self.source],
                "repartition_sink_topics": [shuffled["name"]],
            },
            {
                "subtopology_id": "1",
                "repartition_source_topics": [shuffled],
                "state_changelog_topics": [store],
            },
        ]

    def play(self):
        moves = {self.arrive: 4, self.depart: 2, self.trespass: 8, self.join_unready_group: 2}
        self.s.play(self.offset_calls | self.group_calls | moves, 70)

    def beating(self, member):
        request = {"group_id": self.group, "member_id": member.id, "member_epoch": member.epoch}
        request |= {"active_tasks": member.owned, "standby_tasks": [], "warmup_tasks": []}
        if member.epoch == 0:
            request |= {"rebalance_timeout_ms": 120_000, "process_id": member.id}
            request |= {"topology": {"subtopologies": self.subtopologies}}
        return request

    def ask(self, member, **fields):
        return self.s.ask("StreamsGroupHeartbeat", None, self.BLUR, **self.beating(member) | fields)

    def obey(self, member, answer):
        assert not errors_in(answer), answer
        member.epoch = answer["member_epoch"]
        member.owned = member.owned if answer["active_tasks"] is None else answer["active_tasks"]

    def converge(self):
        def has_internal_topics():
            request = {
                "topics": [{"name": name} for name in self.internal],
                "allow_auto_topic_creation": False,
            }
            return not errors_in(self.s.look("Metadata", **request))

        wait_until(has_internal_topics, "the internal topics")
        self.s.settle()
        for member in self.members * 4:
            self.obey(member, self.s.look("StreamsGroupHeartbeat", **self.beating(member)))
        for member in self.members:
            self.ask(member)

    def arrive(self):
        if len(self.members) < 3:
            self.arrivals += 1
            member = Member(None, f"member-{self.arrivals}")
            self.obey(member, self.ask(member))
            self.members.append(member)
            self.converge()
            self.describe()

    def depart(self):
        if self.members:
            self.ask(self.members.pop(self.s.random.randrange(len(self.members))), member_epoch=-1)
            self.list_groups()
            self.converge()

    def describe(self):
        super().describe()
        request = {"group_ids": [self.group_id()], "include_authorized_operations": self.s.pick(False, True)}
        # Kafka shows the internal topics' sizes only once the group has changed again.
        self.s.ask("StreamsGroupDescribe", None, self.BLUR | {"partitions": type}, **request)
        if self.members:
            self.s.ask("Metadata", topics=[{"name": name} for name in self.internal])

    def join_unready_group(self):
        self.arrivals += 1
        group, narrow = f"{self.group}-{self.arrivals}", {"name": f"{self.group}-narrow", "partitions": 2}
        reading = self.s.pick(
            {"source_topics": [f"{self.group}-missing"]},
            {"repartition_source_topics": [{"name": self.source, "partitions": 2}]},
            {
                "source_topics": [self.source],
                "repartition_source_topics": [narrow],
                "copartition_groups": [{"source_topics": [0], "repartition_source_topics": [0]}],
            },
        )
        topology = {"subtopologies": [{"subtopology_id": "0"} | reading]}
        self.ask(Member(None, "waiter"), group_id=group, topology=topology)
        self.s.ask("StreamsGroupDescribe", None, self.BLUR, group_ids=[group])

    def trespass(self):
        """Requests that must be refused."""

        def reading(**parts):
            return {"topology": {"subtopologies": [{"subtopology_id": "0"} | parts]}}

        joining_faults = (
            {"group_id": ""},
            {"instance_id": "static"},
            {"rack_id": " "},
            {"rebalance_timeout_ms": -1},
            {"standby_tasks": None},
            {"active_tasks": [{"subtopology_id": "0", "partitions": [0]}]},
            {"topology": None},
            reading(source_topic_regex=["a.*"]),
            reading(source_topics=["__consumer_offsets"]),
            reading(source_topics=["no spaces"]),
            reading(source_topics=[self.source], state_changelog_topics=[{"name": "log", "partitions": 1}]),
            {"member_epoch": 5},
            {"member_epoch": 5, "topology": None},
            {"member_epoch": 5, "topology": None, "group_id": self.group + "-unknown"},
            {"member_epoch": -2, "topology": None},
            {"member_epoch": -1, "topology": None},
            {"member_id": ""},
        )
        self.ask(Member(None, "stranger"), **self.s.pick(*joining_faults))
        if self.members:
            member = self.s.pick(*self.members)
            self.ask(member, member_epoch=99)
            self.ask(Member(None, "stranger"), **reading(source_topics=[self.source]))
            self.s.ask("Heartbeat", group_id=self.group, member_id=member.id, generation_id=member.epoch)
            consumer = {"member_id": "stranger", "rebalance_timeout_ms": 1000, "topic_partitions": []}
            self.s.ask(
                "ConsumerGroupHeartbeat",
                group_id=self.group,
                subscribed_topic_names=[self.source],
                **consumer,
            )
