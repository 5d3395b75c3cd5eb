"""The reference pages list what the engine really has."""

import re

from confluent_kafka.admin import ConfigResource

from harness.process import ROOT
from harness.site import result_of
from harness.wire import API_VERSIONS


def test_the_list_of_apis_is_what_the_engine_advertises(engine):
    page = (ROOT / "docs/reference/engine-compatibility.md").read_text()
    rows = re.findall(r"\w+ \((\d+)\) (\d+)(?:-(\d+))?[,.]", page)
    with engine.connect() as connection:
        _, served = connection.call(API_VERSIONS, 0, "", (), "i16 [i16 i16 i16]")
    assert [(int(key), int(first), int(last or first)) for key, first, last in rows] == served


def test_every_key_that_the_engine_describes_is_on_the_page_of_keys(engine):
    listed = set(re.findall(r"`([a-z0-9.]+)`", (ROOT / "docs/reference/engine-keys.md").read_text()))
    of_broker = result_of(engine.admin.describe_configs([ConfigResource("broker", "1")]))
    assert {*of_broker, *engine.config(engine.create_topic("t"))} - listed == set()
