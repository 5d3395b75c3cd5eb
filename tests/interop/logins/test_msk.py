"""IAM logins: credentials as botocore finds them, and a broker that verifies signatures."""

import json
import re

import botocore.session
import pytest

from harness.batches import numbered
from harness.brokers import Kafka
from harness.clouds import aws_key
from harness.process import free_port, twinlog, write_properties

IAM = "software.amazon.msk.auth.iam"
ROLE = "arn:aws:iam::123456789012:role"
OAUTH_MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"


def iam(options="", mechanism="AWS_MSK_IAM"):
    if mechanism == "OAUTHBEARER":
        module, handlers = (
            OAUTH_MODULE,
            {"sasl.login.callback.handler.class": f"{IAM}.IAMOAuthBearerLoginCallbackHandler"},
        )
    else:
        module, handlers = (
            f"{IAM}.IAMLoginModule",
            {"sasl.client.callback.handler.class": f"{IAM}.IAMClientCallbackHandler"},
        )
    keys = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism}
    return keys | handlers | {"sasl.jaas.config": f"{module} required {options};"}


def key_variables(key_id):
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    return {name: value for name, value in zip(names, aws_key(key_id), strict=True) if value}


def name_in(key_id):
    return re.split("[-/]", key_id)[1]


@pytest.fixture
def profiles(tmp_path, set_variables):
    process = {"Version": 1, "AccessKeyId": "AKIA-process", "SecretAccessKey": "secret-of-AKIA-process"}
    (tmp_path / "process").write_text(json.dumps(process))
    (tmp_path / "web").write_text("a-web-token")
    (tmp_path / "credentials").write_text(
        "# Keys\n[stored]\naws_access_key_id = AKIA-stored\naws_secret_access_key=secret-of-AKIA-stored\n"
    )
    (tmp_path / "config").write_text(f"""
[default]
s3 =
  role_arn = nested
[profile first]
role_arn = {ROLE}/first
role_session_name = one
source_profile = stored
external_id = outside
[profile second]
role_arn = {ROLE}/second
role_session_name = two
source_profile = first
duration_seconds = 1800
[profile machine]
role_arn = {ROLE}/machine
role_session_name = three
credential_source = Ec2InstanceMetadata
[profile process]
credential_process = cat {tmp_path}/process
[profile circle]
role_arn = {ROLE}/circle
source_profile = round
[profile round]
role_arn = {ROLE}/round
source_profile = circle
""")
    set_variables({"AWS_DEFAULT_REGION": "eu-west-1"})


@pytest.mark.parametrize(
    "name", ["variables", "web", "stored", "second", "machine", "process", "container", "instance"]
)
def test_the_chain_finds_what_botocore_finds(name, profiles, cloud, client, set_variables, tmp_path):
    container = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/container",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": tmp_path / "web",
    }
    web = {
        "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "web",
        "AWS_ROLE_ARN": f"{ROLE}/web",
        "AWS_ROLE_SESSION_NAME": "pod",
    }
    # Later sources are there too, and must lose.
    ways = {
        "variables": key_variables("ASIA-variables-1") | web | container,
        "web": web | container,
        "container": container,
        "instance": {},
    }
    set_variables(ways.get(name, container | {"AWS_PROFILE": name}))

    def calls():
        return [
            (
                call.method,
                call.path,
                call.fields,
                re.sub(r"-\d+/\d+|, Signed.*", "", call.headers.get("authorization", "")),
            )
            for call in cloud.take_calls()
        ]

    theirs = botocore.session.Session().get_credentials().get_frozen_credentials()
    their_calls = calls()
    ours = json.loads(client(iam()).twinlog_message())
    assert name_in(ours["x-amz-credential"]) == name_in(theirs.access_key) == name
    assert calls() == their_calls


@pytest.mark.parametrize(
    ("options", "variables", "outcome"),
    [
        ('awsProfileName="stored"', {}, "stored"),
        (
            f'awsRoleArn="{ROLE}/own" awsRoleAccessKeyId="AKIA-a" awsRoleSecretAccessKey="secret-of-AKIA-a"',
            {},
            "own",
        ),
        (f'awsRoleArn="{ROLE}/denied"', {}, "instance"),
        ("", {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/container"}, "container"),
        ("", {"AWS_DEFAULT_REGION": ""}, "instance"),
        ("", {"KAFKA_OPTS": "-Daws.accessKeyId=AKIA-java -Daws.secretAccessKey=s"}, "java"),
    ],
)
def test_options_choose_the_identity(options, variables, outcome, profiles, client, set_variables):
    set_variables(variables)
    credential = json.loads(client(iam(options)).twinlog_message())["x-amz-credential"]
    assert (name_in(credential), credential.split("/")[2]) == (outcome, "eu-west-1")


@pytest.mark.parametrize(
    ("options", "variables", "cause"),
    [
        (f'awsRoleArn="{ROLE}/denied" awsAddDefaultProviders="false"', {}, "trusts this caller"),
        ("", {"AWS_PROFILE": "circle"}, "loop of source_profile"),
        ("", {"AWS_PROFILE": "misspelt"}, "AWS_PROFILE names misspelt"),
        (
            "",
            {"AWS_WEB_IDENTITY_TOKEN_FILE": "missing", "AWS_ROLE_ARN": f"{ROLE}/web"},
            "cannot read missing",
        ),
        ("", {"AWS_EC2_METADATA_DISABLED": "true"}, "no AWS credentials"),
    ],
)
def test_a_source_that_fails_is_named_and_no_other_is_used(
    options, variables, cause, profiles, client, set_variables
):
    set_variables(variables)
    one = client(iam(f'{options} awsMaxRetries="0"'))
    assert cause in one.run_twinlog()
    assert one.recorder.messages == []


@pytest.fixture(scope="module")
def msk(network, jars, tmp_path_factory):
    """Sessions on `.iam` end after 2 s."""
    broker = Kafka(tmp_path_factory.mktemp("msk"), env=jars)
    broker.iam = f"127.0.0.1:{free_port()}"
    broker.settings["listeners"] += f",IAM://{broker.iam}"
    module = f'{OAUTH_MODULE} required unsecuredLoginStringClaim_sub="broker";'
    broker.settings |= {
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,IAM:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "AWS_MSK_IAM,OAUTHBEARER",
        "listener.name.iam.aws_msk_iam.sasl.jaas.config": "MskLogins$Module required;",
        "listener.name.iam.aws_msk_iam.connections.max.reauth.ms": 2000,
        "listener.name.iam.oauthbearer.sasl.jaas.config": module,
        "listener.name.iam.oauthbearer.sasl.server.callback.handler.class": "MskLogins$TokenValidator",
    }
    with broker:
        yield broker


def test_the_broker_judges_amazons_client_and_twinlog_alike(msk, cloud, java_logins, set_variables, tmp_path):
    set_variables(key_variables("AKIA-plain") | {"AWS_REGION": "eu-west-1"})
    (tmp_path / "credentials").write_text(
        "[wrong]\naws_access_key_id=AKIA-plain\naws_secret_access_key=secret-of-another\n"
    )
    role = f'awsRoleArn="{ROLE}/own" awsRoleExternalId="outside" awsStsRegion="eu-west-1"'
    cases = [
        (options, mechanism)
        for options in ("", role, 'awsProfileName="wrong"')
        for mechanism in ("AWS_MSK_IAM", "OAUTHBEARER")
    ]
    files = [
        write_properties(tmp_path / f"{number}.properties", iam(*case) | {"bootstrap.servers": msk.iam})
        for number, case in enumerate(cases)
    ]
    expected = ["accepted"] * 4 + ["Access denied"] * 2
    assert [re.sub(".*(Access denied).*", r"\1", line) for line in java_logins(*files)] == expected
    theirs = cloud.take_calls()[0].fields
    for file, outcome in zip(files, expected, strict=True):
        result = twinlog("topics", "--list", "--command-config", file, status=int(outcome != "accepted"))
        assert outcome == "accepted" or outcome in result.stderr
    assert cloud.take_calls()[0].fields == theirs


@pytest.mark.parametrize("mechanism", ["AWS_MSK_IAM", "OAUTHBEARER"])
def test_the_everyday_tools_log_in(mechanism, msk, name, set_variables, tmp_path):
    set_variables(key_variables("AKIA-tools") | {"AWS_REGION": "eu-west-1"})
    file = write_properties(
        tmp_path / "client.properties", iam("", mechanism) | {"bootstrap.servers": msk.iam}
    )
    at = ["--command-config", file, "--topic", msk.create_topic(name)]
    twinlog("produce", *at, input="one\ntwo\n")
    assert twinlog("consume", *at, "--from-beginning", "--max-messages", 2).stdout == "one\ntwo\n"


def test_a_broker_that_rations_logins_is_asked_again(msk, set_variables, tmp_path):
    set_variables(key_variables("AKIA-hasty") | {"AWS_REGION": "eu-west-1"})
    twinlog(
        "topics",
        "--list",
        "--bootstrap-server",
        msk.iam,
        "--command-config",
        write_properties(tmp_path / "client.properties", iam()),
    )


def test_a_mirror_outlasts_its_keys_and_a_change_of_principal(
    msk, cloud, engine, set_variables, flow_between
):
    set_variables({"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/container", "AWS_REGION": "eu-west-1"})
    cloud.life_s = 5
    flow = flow_between(
        engine, msk, {f"B.{key}": value for key, value in iam().items()} | {"B.bootstrap.servers": msk.iam}
    )
    topic = flow.topic()
    flow.start()

    def copy_until_keys_of(role):
        def has_used_three():
            flow.source.append(topic, numbered(1, flow.source.end_offset(topic)))
            return len(set(msk.log_lines(f"IAM login of ASIA-{role}-"))) >= 3

        flow.wait_until(has_used_three)
        flow.assert_copied(topic)

    copy_until_keys_of("container")
    assert not flow.mirror.log_lines("warning", msk.iam)
    cloud.container_role = "successor"
    copy_until_keys_of("successor")
    assert not flow.mirror.log_lines("secret-of") and not flow.mirror.log_lines("token/of")
