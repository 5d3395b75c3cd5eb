"""`twinlog check` with no site to ask, and the installed names."""

import json

import pytest

from harness.process import ROOT, TWINLOG, run, twinlog

ONE_WAY = """\
clusters = A, B
A.bootstrap.servers = 127.0.0.1:1
B.bootstrap.servers = 127.0.0.1:2
A->B.enabled = true
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        file = tmp_path / "mm2.properties"
        file.write_bytes(text.encode())
        return file

    return write


def check(file, *arguments, status=0, env=None):
    return json.loads(twinlog("check", file, "--json", *arguments, status=status, env=env).stdout)


def test_flows_are_shown_with_their_effective_settings(write):
    file = write(
        ONE_WAY + "topics = x\nA->B.topics = orders\nB.producer.compression.type = lz4\ntasks.max = 8"
    )
    report = check(file)
    assert [(flow["source"], flow["target"], flow["enabled"]) for flow in report["flows"]] == [
        ("A", "B", True),
        ("B", "A", False),
    ]
    settings = report["flows"][0]["settings"]
    assert settings["topics"] == "orders"
    assert settings["producer.override.compression.type"] == "lz4"
    assert (report["problems"], report["unneeded_keys"]) == ([], ["tasks.max"])
    text = twinlog("check", file).stdout
    assert all(f"  {key} = {value}\n" in text for key, value in settings.items())
    assert [flow["target"] for flow in check(file, "--clusters", "B")["flows"]] == ["B"]


def test_only_an_error_gives_status_1(write):
    file = write(ONE_WAY + "replication.factr = 1\n")
    assert check(file)["problems"] == [
        {
            "severity": "warning",
            "line": 5,
            "key": "replication.factr",
            "message": "there is no such key; did you mean replication.factor?",
        }
    ]
    write(ONE_WAY + "replication.factor = one\n")
    assert f"{file}:5: error: replication.factor: 'one' is not" in twinlog("check", file, status=1).stdout
    assert check(file.with_name("absent"), status=1)["problems"][0]["severity"] == "error"


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(write):
    clean = ONE_WAY + "topics = a, \\\n  b\n# Zürich\nsync.group.offsets.enabled = true\n"
    expected = check(write(clean))
    assert check(write("\ufeff" + clean.replace("\n", " \r\n").rstrip())) == expected


def test_no_form_of_the_report_shows_a_secret(write):
    file = write(
        ONE_WAY
        + """config.providers = env
config.providers.env.class = org.apache.kafka.common.config.provider.EnvVarConfigProvider
A.ssl.key.password = ${env:KEY}
B.ssl.truststore.password = hunter2
B.engine.enabled = true
B.engine.ssl.key.password = hunter2
topics = a,\\
A.ssl.keystore.password = hunter2
"""
    )
    for form in ([], ["--json"], ["--quiet"]):
        result = twinlog("check", file, *form, env={"KEY": "hunter2"})
        assert "another key has become part" in result.stdout + result.stderr
        assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("example", ["one-way", "two-way-embedded", "standby"])
def test_the_examples_have_no_problems(example):
    assert check(ROOT / f"conf/{example}.properties")["problems"] == []


@pytest.mark.parametrize("script", ["connect-mirror-maker", "connect-mirror-maker.sh"])
def test_a_wrong_file_is_refused_before_going_into_the_background(script, write, tmp_path):
    file = write(ONE_WAY + "lane = fast\n")
    result = run(
        TWINLOG.with_name(script), "-daemon", file, status=1, env={"LOG_DIR": str(tmp_path / "logs")}
    )
    assert f"{file}:5: error: lane" in result.stderr
    assert not (tmp_path / "logs").exists()
