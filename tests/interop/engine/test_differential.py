"""The same seeded requests, valid and invalid, go to Apache Kafka and to the engine.

Each takes any version that both serve. TWINLOG_DIFFERENTIAL_SEEDS=FIRST:END plays other seeds.
What is not compared is listed in docs/reference/engine-compatibility.md.
"""

import os

import pytest

from interop.engine.differential.admin import Quotas, Rights, Topics
from interop.engine.differential.groups import ClassicGroups, ConsumerGroups, StreamsGroups
from interop.engine.differential.records import NewTransactions, Records, Transactions
from interop.engine.differential.session import Session, served_versions

SEEDS = range(*map(int, os.environ.get("TWINLOG_DIFFERENTIAL_SEEDS", "0:4").split(":")))
SCRIPTS = (
    Topics,
    Rights,
    Quotas,
    Records,
    Transactions,
    NewTransactions,
    ClassicGroups,
    ConsumerGroups,
    StreamsGroups,
)


def test_kafka_serves_every_version_that_the_engine_does(kafka, engine):
    theirs = served_versions(kafka)
    assert {api: set(ours) - set(theirs[api]) for api, ours in served_versions(engine).items()} == {
        api: set() for api in served_versions(engine)
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("script", SCRIPTS)
def test_same_answers(kafka, engine, name, script, seed):
    # Both brokers list three versions of Produce that they refuse, for librdkafka's sake.
    versions = served_versions(engine)
    versions["Produce"] = versions["Produce"][3:]

    def transcript(site):
        with Session(site, name, seed, versions) as session:
            session.allow_everything()
            script(session).play()
            return session.transcript

    theirs, ours = transcript(kafka), transcript(engine)
    for number, ((request, expected, why), (_, answer, our_why)) in enumerate(zip(theirs, ours, strict=True)):
        if answer != expected:
            print(
                *(f"{asked:.600}\n  -> {str(told):.600}" for asked, told, _ in theirs[:number][-12:]),
                sep="\n",
            )
            pytest.fail(
                f"{request:.900}\nKafka:  {expected} {why}\nengine: {answer} {our_why}", pytrace=False
            )
