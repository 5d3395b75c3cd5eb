"""Fixtures for running other people's software against the engine."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.brokers import Engine, Kafka
from harness.clusters import EngineCluster
from harness.process import KAFKA, kafka_tool, run

# For both brokers: prompt rebalances, and ACLs that refuse nothing until a test adds some.
SETTINGS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": True,
    "group.initial.rebalance.delay.ms": 0,
    "group.consumer.heartbeat.interval.ms": 100,
    "group.streams.heartbeat.interval.ms": 100,
    "log.cleaner.backoff.ms": 3_600_000,
}
# Kafka would otherwise assign in the background, at moments that no seed decides.
KAFKA_SETTINGS = SETTINGS | {
    "group.consumer.min.heartbeat.interval.ms": 100,
    "group.consumer.assignment.interval.ms": 0,
    "group.consumer.assignor.offload.enable": False,
    "group.streams.min.heartbeat.interval.ms": 100,
    "group.streams.initial.rebalance.delay.ms": 0,
    "group.streams.assignment.interval.ms": 0,
    "group.streams.assignor.offload.enable": False,
}


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka"), KAFKA_SETTINGS) as kafka:
        yield kafka


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "engine", SETTINGS) as engine:
        yield engine


@pytest.fixture
def cluster(tmp_path):
    settings = SETTINGS | {"default.replication.factor": 3, "super.users": "User:ANONYMOUS"}
    with EngineCluster(tmp_path, settings=settings) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def java_command(tmp_path_factory):
    """Starts a JVM with Kafka's jars and the programs in java/. Add a class and its arguments."""
    classes, jars = tmp_path_factory.mktemp("classes"), kafka_tool("classpath").strip()
    sources = (Path(__file__).parent / "java").glob("*.java")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", classes, *sources)
    return [KAFKA, "-cp", f"{jars}:{classes}"]


@pytest.fixture(scope="session")
def java(java_command, tmp_path_factory):
    """Runs a class, or a tool by its name in tools/kafka, in one shared JVM, and returns its output."""
    tools = dict(line.split() for line in kafka_tool("programs").splitlines())
    log = tmp_path_factory.mktemp("java") / "errors.log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with log.open("w") as errors, subprocess.Popen([*java_command, "Runner"], stderr=errors, **pipes) as jvm:

        def call(program, *arguments, input="", status=0):
            logged = log.stat().st_size
            job = {"program": tools.get(program, program), "arguments": list(map(str, arguments))}
            print(json.dumps(job | {"input": input}), file=jvm.stdin, flush=True)
            result = json.loads(jvm.stdout.readline())
            print(log.read_bytes()[logged:][-4000:].decode(errors="replace"))
            assert result["status"] == status, result["output"]
            return result["output"]

        yield call
        jvm.kill()
