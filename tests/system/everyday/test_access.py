"""Naming a site, logging in, and twinlog acls."""

import pytest
from confluent_kafka.admin import (
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from harness.process import free_port, twinlog, write_properties
from harness.secured import MODULES
from harness.waiting import PATIENCE_S, wait_for_value, wait_until


def login(password="secret-of-shop"):
    module = f"{MODULES}.plain.PlainLoginModule"
    return {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": f'{module} required username="shop" password="{password}";',
    }


def stored_acls(site, name):
    anything = AclBindingFilter(
        ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, AclPermissionType.ANY
    )
    return {
        (
            acl.restype.name,
            acl.resource_pattern_type.name,
            acl.principal,
            acl.host,
            acl.operation.name,
            acl.permission_type.name,
        )
        for acl in site.admin.describe_acls(anything).result(PATIENCE_S)
        if name in acl.name
    }


def test_acls_are_added_listed_and_removed(site, tools, name):
    allowed = ["--allow-principal", "User:a", "--operation", "read", "--operation", "DESCRIBE_CONFIGS"]
    prefix = ["--topic", name, "--resource-pattern-type", "prefixed"]
    tools("acls", "--add", *allowed, *prefix)
    tools("acls", "--add", "--deny-principal", "User:b", "--deny-host", "127.0.0.9", "--group", name)
    reading, describing = (
        ("TOPIC", "PREFIXED", "User:a", "*", what, "ALLOW") for what in ("READ", "DESCRIBE_CONFIGS")
    )
    denial = ("GROUP", "LITERAL", "User:b", "127.0.0.9", "ALL", "DENY")
    wait_for_value(lambda: stored_acls(site, name), {reading, describing, denial})

    def listed(*options):
        return [
            row["operation"]
            for row in tools.json("acls", "--list", *options)["acls"]
            if name in row["resource"]
        ]

    assert listed() == ["Read", "DescribeConfigs", "All"]
    assert listed("--principal", "User:b") == ["All"]
    assert listed("--topic", f"{name}-x") == []
    assert listed("--topic", f"{name}-x", "--resource-pattern-type", "match") == ["Read", "DescribeConfigs"]

    assert "nothing was changed" in tools.refusal("acls", "--remove", *prefix)
    assert len(stored_acls(site, name)) == 3
    tools("acls", "--remove", "--force", *prefix, "--allow-principal", "User:a", "--operation", "Read")
    wait_for_value(lambda: stored_acls(site, name), {describing, denial})
    tools("acls", "--remove", "--force", "--group", name)
    wait_for_value(lambda: stored_acls(site, name), {describing})


def test_a_user_may_do_what_the_roles_grant(site, tools, name, tmp_path):
    site.create_topic(name)
    file = tmp_path / "client.properties"
    file.write_text("\ufeff" + "".join(f"{key}={value}\n" for key, value in login().items()), newline="\r\n")
    address = ["--bootstrap-server", site.login_address, "--topic", name]
    produce = ["produce", *address, "--producer.config", file]
    consume = ["consume", *address, "--consumer.config", file, "--from-beginning", "--max-messages", 1]
    assert "TOPIC_AUTHORIZATION_FAILED" in twinlog(*produce, input="x", status=1).stderr

    tools("acls", "--add", "--allow-principal", "User:shop", "--producer", "--topic", name)
    wait_until(lambda: len(stored_acls(site, name)) == 3)
    twinlog(*produce, input="hello")
    assert "authorization failed" in twinlog(*consume, status=1).stderr

    tools("acls", "--add", "--allow-principal", "User:shop", "--consumer", "--topic", name, "--group", name)
    wait_until(lambda: len(stored_acls(site, name)) == 5)
    assert twinlog(*consume, "--group", name).stdout == "hello\n"
    assert "authorization failed" in twinlog(*consume, "--group", f"{name}-other", status=1).stderr
    refusal = twinlog("topics", "--delete", *address, "--command-config", file, status=1).stderr
    assert "twinlog acls" in refusal


def test_quotas_are_set_shown_and_removed(tools, name):
    tools(
        "configs",
        "--alter",
        "--user",
        name,
        "--add-config",
        "producer_byte_rate=1048576,request_percentage=12.5",
    )
    tools("configs", "--alter", "--user", name, "--client-defaults", "--add-config", "consumer_byte_rate=5")
    tools(
        "configs",
        "--alter",
        "--entity-type",
        "clients",
        "--entity-name",
        name,
        "--add-config",
        "consumer_byte_rate=7",
    )

    def quotas(*entity):
        rows = tools.json("configs", "--describe", *entity).get("quotas", [])
        return [tuple(row.values()) for row in rows if name in row.values()]

    shared = (name, "<default>", "consumer_byte_rate", "5")
    own = [(name, None, "producer_byte_rate", "1048576"), (name, None, "request_percentage", "12.5")]
    wait_for_value(lambda: quotas("--entity-type", "users"), [*own, shared])
    wait_for_value(lambda: quotas("--client", name), [(None, name, "consumer_byte_rate", "7")])
    tools("configs", "--alter", "--user", name, "--delete-config", "producer_byte_rate,request_percentage")
    wait_for_value(lambda: quotas("--user", name), [shared])
    assert "without a unit" in tools.refusal(
        "configs", "--alter", "--user", name, "--add-config", "producer_byte_rate=1M"
    )


def test_a_scram_user_is_made_and_can_log_in(site, tools, name, tmp_path):
    password = "secret-of, a=user"
    user = ["--entity-type", "users", "--entity-name", name]
    added = f"SCRAM-SHA-256=[password={password}],SCRAM-SHA-512=[iterations=8192,password={password}]"
    assert "secret-of" not in tools("configs", "--alter", *user, "--add-config", added).stdout

    def credentials():
        rows = tools.json("configs", "--describe", "--entity-type", "users")["users"]
        return {row["mechanism"]: row["iterations"] for row in rows if row["user"] == name}

    wait_for_value(credentials, {"SCRAM-SHA-256": 4096, "SCRAM-SHA-512": 8192})
    keys = {"bootstrap.servers": site.login_address, "security.protocol": "SASL_PLAINTEXT"}
    keys |= {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": name, "sasl.password": password}
    assert list(AdminClient(keys).list_topics(timeout=PATIENCE_S).brokers) == [1]

    tools("acls", "--add", "--allow-principal", f"User:{name}", "--topic", site.create_topic(name))
    wait_until(lambda: stored_acls(site, name))
    jaas = f'{MODULES}.scram.ScramLoginModule required username="{name}" password="{password}";'
    keys |= {"sasl.username": None, "sasl.password": None, "sasl.jaas.config": jaas}
    as_user = ["--command-config", write_properties(tmp_path / "client.properties", keys), "--topic", name]
    assert twinlog("topics", "--list", *as_user).stdout == f"{name}\n"
    twinlog("produce", *as_user, input="x")
    assert twinlog("consume", *as_user, "--from-beginning", "--max-messages", 1).stdout == "x\n"

    tools("configs", "--alter", *user, "--delete-config", "SCRAM-SHA-256")
    wait_for_value(credentials, {"SCRAM-SHA-512": 8192})


def test_a_mirror_file_names_the_site_and_its_login(site, tools, name, tmp_path):
    tools("acls", "--add", "--allow-principal", "User:shop", "--topic", name)
    wait_until(lambda: stored_acls(site, name))
    keys = {"clusters": "A, B", "A.bootstrap.servers": site.login_address}
    keys |= {f"A.{key}": value for key, value in login().items()}
    keys |= {"A.consumer.auto.offset.reset": "earliest", "B.ssl.key.password": "${env:NOT_NEEDED}"}
    keys |= {"config.providers": "env", "config.providers.env.class": "EnvVarConfigProvider"}
    file = write_properties(tmp_path / "mm2.properties", keys)
    twinlog("topics", "--create", "--config", "retention.ms=60000", file, "--site", "A", "--topic", name)
    twinlog("produce", file, "--site", "A", "--topic", name, input="hello")
    consume = ["consume", file, "--site", "A", "--topic", name]
    assert twinlog(*consume, "--from-beginning", "--max-messages", 1).stdout == "hello\n"
    assert twinlog(*consume, "--timeout-ms", 1000).stdout == ""
    assert "--site: A, B" in twinlog("topics", file, "--site", "C", "--list", status=1).stderr


@pytest.mark.parametrize(
    "tool", [["topics", "--list"], ["produce", "--topic", "t"], ["consume", "--topic", "t"]]
)
def test_a_wrong_password_fails_at_once_and_is_not_shown(site, tool, tmp_path):
    file = write_properties(tmp_path / "client.properties", login("secret-of-nobody"))
    result = twinlog(*tool, "--bootstrap-server", site.login_address, "--command-config", file, status=1)
    assert "login" in result.stderr.lower()
    assert "secret-of" not in result.stdout + result.stderr


def test_a_site_without_an_authorizer_says_so(engine):
    result = twinlog("acls", "--bootstrap-server", engine.bootstrap, "--list", status=1)
    assert "authorizer.class.name" in result.stderr


def test_an_embedded_site_that_is_down_says_how_to_start_it(tmp_path):
    keys = {"clusters": "A, B", "A.bootstrap.servers": f"127.0.0.1:{free_port()}", "A.engine.enabled": True}
    file = write_properties(tmp_path / "mm2.properties", keys)
    assert (
        f"twinlog broker {file} --site A" in twinlog("topics", file, "--site", "A", "--list", status=1).stderr
    )


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("topics --list --zookeeper ADDRESS", "replace --zookeeper with --bootstrap-server"),
        ("topics --list", "name the site with --bootstrap-server"),
        ("topics --list --site A", "--site needs a mirror file"),
        ("topics --list --bootstrap-server nowhere", "host:port"),
        ("topics --list --command-config /no/such/file", "cannot read /no/such/file"),
        ("topics --list --bootstrap-server ADDRESS", "is unreachable"),
        ("topics AT", "give one of --list, --describe"),
        ("topics AT --create --delete", "do not go together"),
        ("topics AT --delete", "--topic is required"),
        ("topics AT --delete --topic *", "write '.*'"),
        ("topics AT --create --topic a/b", "ASCII letters"),
        ("topics AT --create --topic t --partitions 0", "--partitions takes a whole number from 1"),
        ("topics AT --alter --topic t --config a=b", "twinlog configs"),
        ("groups AT --delete --group g --dry-run", "--delete does not take --dry-run"),
        ("groups AT --reset-offsets --group g --topic t", "give one of --to-earliest"),
        ("groups AT --reset-offsets --group g --to-latest", "give one of --topic, --all-topics"),
        ("configs AT --alter --entity-type topics --add-config a=b", "--entity-name"),
        ("configs AT --describe --entity-type ips", "quotas"),
        ("configs AT --describe --user u --topic t", "does not go with"),
        ("configs AT --alter --user u --add-config SCRAM-SHA-256=[secret-of-u]", "[password=...]"),
        ("acls AT --add --topic t --allow-principal alice", "write User:alice"),
        ("consume AT --topic t --offset 3", "--offset needs --partition"),
        ("consume AT --topic t --consumer-property secret-of-u", "KEY=VALUE"),
        ("consume AT --topic t --formatter com.example.Mine", "no Java classes"),
        ("produce AT --topic t --compression-codec rar", "gzip"),
        ("perf AT --topic t --num-records 1", "give one of --record-size"),
        ("perf AT --topic t --num-records 1 --record-size 99999999999", "to 67108864"),
    ],
)
def test_a_mistake_is_named_with_its_cure(words, expected):
    words = words.replace(" AT", " --bootstrap-server ADDRESS").replace("ADDRESS", f"127.0.0.1:{free_port()}")
    result = twinlog(*words.split(), status=1)
    assert expected in result.stderr
    assert "secret-of" not in result.stderr
