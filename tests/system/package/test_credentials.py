"""Files that are named without a folder are found in $CREDENTIALS_DIRECTORY."""

import pytest

from harness.process import TWINLOG, run, write_properties

CLASS = "org.apache.kafka.common.config.provider.{}ConfigProvider"
KERBEROS = (
    'com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="secret" principal="m@X";'
)
PLAIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="m" password="p";'


@pytest.fixture
def credentials(tmp_path):
    (tmp_path / "credentials").mkdir()
    return tmp_path / "credentials"


@pytest.fixture
def check(credentials, tmp_path):
    def check(settings, status=0, env=None):
        common = {
            "clusters": "A, B",
            "A.bootstrap.servers": "127.0.0.1:1",
            "B.bootstrap.servers": "127.0.0.1:2",
            "A->B.enabled": True,
            "config.providers": "file, dir",
            "config.providers.file.class": CLASS.format("File"),
            "config.providers.dir.class": CLASS.format("Directory"),
        }
        file = write_properties(tmp_path / "mm2.properties", common | settings)
        env = {"CREDENTIALS_DIRECTORY": str(credentials)} | (env or {})
        return run("env", "-C", tmp_path, TWINLOG, "check", "--quiet", file, env=env, status=status).stderr

    return check


@pytest.mark.parametrize("name", ["secret", "twinlog_secret"])
@pytest.mark.parametrize(
    ("settings", "content"),
    [
        ({"A.ssl.key.password": "${file:secret:key}"}, "key=hunter2"),
        ({"A.ssl.key.password": "${dir:.:secret}"}, "hunter2"),
        (
            {"A.security.protocol": "SASL_PLAINTEXT", "A.sasl.mechanism": "PLAIN"},
            f"KafkaClient {{ {PLAIN} }};",
        ),
        (
            {
                "A.security.protocol": "SASL_PLAINTEXT",
                "A.sasl.kerberos.service.name": "kafka",
                "A.sasl.jaas.config": KERBEROS,
            },
            "a keytab",
        ),
    ],
    ids=["file", "directory", "jaas", "keytab"],
)
def test_a_credential_is_found(check, credentials, name, settings, content):
    env = {"KAFKA_OPTS": "-Djava.security.auth.login.config=secret"}
    assert "cannot read" in check(settings, status=1, env=env)
    (credentials / name).write_text(content)
    check(settings, env=env)


def test_a_missing_credential_names_the_variable(check):
    assert "$CREDENTIALS_DIRECTORY" in check({"A.ssl.key.password": "${file:secret:key}"}, status=1)


def test_a_credential_beats_the_working_folder_unless_a_folder_is_named(check, credentials, tmp_path):
    write_properties(tmp_path / "secret", {"local": "x"})
    check({"A.ssl.key.password": "${file:secret:local}"})
    write_properties(credentials / "secret", {"given": "x"})
    check({"A.ssl.key.password": "${file:secret:given}"})
    check({"A.ssl.key.password": f"${{file:{tmp_path}/secret:local}}"})
    assert "cannot read" in check({"A.ssl.key.password": "${file:../secret:local}"}, status=1)


def test_allowed_paths_apply_to_credentials(check, credentials):
    write_properties(credentials / "secret", {"key": "x"})
    reference = {"A.ssl.key.password": "${file:secret:key}"}
    allowed = "config.providers.file.param.allowed.paths"
    check(reference | {allowed: "secret"})
    check(reference | {allowed: credentials})
    assert "outside the provider's allowed.paths" in check(reference | {allowed: "other"}, status=1)
