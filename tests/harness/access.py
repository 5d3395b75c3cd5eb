"""Sites with an authorizer, and what their users may do."""

from typing import NamedTuple

from confluent_kafka.admin import AclBinding, AclBindingFilter

from harness.brokers import Engine, Kafka
from harness.process import free_port
from harness.site import result_of
from harness.waiting import PATIENCE_S, wait_until

USERS = ("app", "banned", "mirror")
AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required"


class Acl(NamedTuple):
    user: str
    kind: str
    name: str
    operation: str
    permission: str = "ALLOW"
    pattern: str = "LITERAL"


def takes_a_write(site, topic, settings=None):
    errors = []
    producer = site.producer(settings)
    producer.produce(topic, b"stray", partition=0, on_delivery=lambda error, _: errors.append(error))
    assert producer.flush(PATIENCE_S) == 0
    [error] = errors
    return error is None


def java_login(user):
    return {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "SCRAM-SHA-256",
        "sasl.jaas.config": f'{SCRAM} username="{user}" password="{user}";',
    }


def login_keys(source, target):
    """For a flow whose mirror logs in to both sites."""
    addresses = {"A.bootstrap.servers": source.login, "B.bootstrap.servers": target.login}
    return java_login("mirror") | addresses | {"sync.topic.acls.interval.seconds": 1}


class _WithAcls:
    def add_acl(self, *parts, **more):
        acl = Acl(*parts, **more)
        binding = AclBinding(
            acl.kind, acl.name, acl.pattern, f"User:{acl.user}", "*", acl.operation, acl.permission
        )
        result_of(self.admin.create_acls([binding]))
        wait_until(lambda: acl in self.acls(), "the ACL")

    def revoke(self, user):
        result_of(
            self.admin.delete_acls([AclBindingFilter("ANY", None, "ANY", f"User:{user}", None, "ANY", "ANY")])
        )

    def acls(self, name=None):
        """All of them, or those that have the name."""
        chosen = AclBindingFilter("ANY", name, "ANY", None, None, "ANY", "ANY")
        return {
            Acl(
                each.principal[5:],
                each.restype.name,
                each.name,
                each.operation.name,
                each.permission_type.name,
                each.resource_pattern_type.name,
            )
            for each in self.admin.describe_acls(chosen).result(PATIENCE_S)
        }


class EngineWithAcls(_WithAcls, Engine):
    def __init__(self, folder, settings=None):
        super().__init__(folder, AUTHORIZER | (settings or {}))


class KafkaWithUsers(_WithAcls, Kafka):
    """`.bootstrap` is for the test, which may do anything. The users log in at `.login`, with SCRAM."""

    def __init__(self, folder, settings=None):
        users = [f"--add-scram=SCRAM-SHA-256=[name={user},password={user}]" for user in USERS]
        super().__init__(folder, AUTHORIZER | (settings or {}), format_options=users)
        self.login = f"127.0.0.1:{free_port()}"
        self.settings["listeners"] += f",SASL_PLAINTEXT://{self.login}"
        self.settings |= {
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
            "SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": f"{SCRAM};",
        }

    @classmethod
    def pair(cls, folder, stack, settings=None):
        """Two running sites, on which the user "mirror" may do anything by its ACLs."""
        sites = cls(folder / "a", settings), cls(folder / "b", settings)
        for site in sites:
            site.launch()
            stack.callback(site.close)
        for site in sites:
            site.start()
            for kind, name in (("TOPIC", "*"), ("GROUP", "*"), ("BROKER", "kafka-cluster")):
                site.add_acl("mirror", kind, name, "ALL")
        return sites

    def as_user(self, user):
        """Settings for the tests' own clients."""
        login = {
            "bootstrap.servers": self.login,
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "SCRAM-SHA-256",
        }
        return login | {"sasl.username": user, "sasl.password": user}

    def takes_a_write_by(self, user, topic):
        return takes_a_write(self, topic, self.as_user(user))
