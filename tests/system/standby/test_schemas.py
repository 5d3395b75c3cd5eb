"""Schema sync against registries that are slow, locked, in use, or do not keep ids."""

import base64
import json
import struct
import threading

import pytest

from harness.batches import Record
from harness.brokers import Engine
from harness.mirror import IDENTITY
from harness.process import twinlog
from harness.registries import ImportingRegistry
from harness.waiting import wait_for_value

TRANSLATE = {"A->B.schemas.ids": "translate"}


def schema(name):
    return json.dumps({"type": "record", "name": name, "fields": []})


def framed(number, text=b"payload"):
    return struct.pack(">bi", 0, number) + text


def values(site, topic):
    return [record.value for record in site.records(topic)]


@pytest.fixture
def make_flow(stack, tmp_path, between):
    def make(settings=IDENTITY, source=None, target=None):
        registries = [stack.enter_context(each or ImportingRegistry()) for each in (source, target)]
        keys = {
            f"{alias}.schema.registry.url": each.url for alias, each in zip("AB", registries, strict=True)
        }
        sites = [stack.enter_context(Engine(tmp_path / site)) for site in "ab"]
        return between(*sites, keys | {"sync.schemas.interval.seconds": 1} | settings), *registries

    return make


def test_versions_references_and_levels_are_copied_with_their_ids_from_a_registry_that_pages(
    make_flow, policy
):
    flow, source, target = make_flow(
        policy | {"subjects.exclude": "secret.*|part"}, ImportingRegistry(first_id=50, page=2)
    )
    topic = flow.topic()
    source.register("part", schema("Part"))
    reference = {"name": "Part", "subject": "part", "version": 1}
    ids = [source.register(f"{topic}-value", schema(name), references=[reference]) for name in ("Old", "New")]
    source.ask("DELETE", f"/subjects/{topic}-value/versions/1")
    source.ask("PUT", f"/config/{topic}-value", {"compatibility": "FULL"})
    for subject in ("shop.Order", "secret.Plan", "elsewhere-value"):
        source.register(subject, schema(subject))
    flow.start()

    copies = {f"{topic}-value", f"{flow.remote(topic)}-value"}
    wait_for_value(lambda: target.settings["config"], {"": "BACKWARD"} | dict.fromkeys(copies, "FULL"))
    assert {each["subject"] for each in target.versions} == copies | {"part", "shop.Order"}
    for subject in copies:
        assert (target.ids(subject, deleted=True), target.ids(subject)) == (ids, ids[1:])
    assert (target.settings["mode"], "" in target.imported_into) == ({"": "READWRITE"}, False)
    assert flow.risks("schemas not copied") == []


def test_a_taken_id_stalls_only_its_topic_and_is_never_overwritten(make_flow):
    flow, source, target = make_flow()
    target.register("local-value", schema("Local"))
    plain = flow.copying(suffix="plain")
    topic = flow.topic()
    source.register(f"{topic}-value", schema("Order"))
    flow.wait_for_stall(topic, "schemas.ids = translate")
    flow.source.append(topic, [Record(value=framed(1))])
    flow.source.append(plain, [Record(value=b"more")])
    flow.assert_copied(plain)
    assert [risk["name"] for risk in flow.risks("schema id taken")] == [f"{topic}-value"]
    assert "is another schema's" in twinlog("check", flow.file, "--connect", status=1).stdout
    assert (flow.target.end_offset(topic), len(target.versions)) == (0, 1)
    assert "stalled" in flow.refusal("failover", "--yes")

    flow.mirror.stop()
    flow.start(TRANSLATE)
    wait_for_value(lambda: values(flow.target, topic), [framed(2)])


def test_a_registry_that_drops_a_given_id_is_found_out(make_flow):
    flow, source, _ = make_flow(
        source=ImportingRegistry(first_id=7), target=ImportingRegistry(drops_ids=True)
    )
    topic = flow.topic()
    source.register(f"{topic}-value", schema("Order"))
    flow.start()
    flow.wait_for_stall(topic, "chooses ids itself")


def test_a_subject_that_the_target_uses_itself_never_gets_import_mode(make_flow):
    flow, source, target = make_flow(source=ImportingRegistry(first_id=50))
    target.register("shop.Order", schema("Theirs"))
    number = source.register("shop.Order", schema("Ours"))
    flow.copying()
    wait_for_value(lambda: (target.ask("GET", f"/schemas/ids/{number}") or {}).get("schema"), schema("Ours"))
    assert (target.ids("shop.Order"), "shop.Order" in target.imported_into) == ([1], False)


def test_the_mode_comes_back_after_a_crash_in_import_mode(make_flow):
    flow, source, target = make_flow()
    subject = f"{flow.topic()}-value"
    source.register(subject, schema("Order"))
    target.ask("PUT", f"/mode/{subject}", {"mode": "READONLY"})
    reached, released = threading.Event(), threading.Event()
    target.on_request = lambda method, path: method == "POST" and (reached.set(), released.wait())
    flow.start()
    flow.wait_until(reached.is_set, "the import")
    flow.mirror.kill()
    released.set()
    assert target.settings["mode"][subject] == "IMPORT"
    flow.start()
    wait_for_value(lambda: (target.ids(subject), target.settings["mode"][subject]), ([1], "READONLY"))

    target.ask("PUT", "/mode", {"mode": "READONLY"})
    assert len([warning for warning in flow.fail_over()["warnings"] if "is now READWRITE" in warning]) == 2
    assert target.register(subject, schema("Next")) == 2


def test_a_registry_that_hangs_holds_up_no_record_and_one_that_is_down_is_unknown(make_flow):
    flow, source, _ = make_flow()
    released = threading.Event()
    source.on_request = lambda method, path: released.wait()
    topic = flow.topic()
    flow.source.append(topic, [Record(value=framed(1))])
    flow.start()
    flow.assert_copied(topic)
    source.is_down = True
    released.set()
    flow.wait_until(lambda: flow.command("status")["verdict"] == "unknown", "the verdict")
    assert "would lack schemas" in flow.refusal("failover", "--yes", "--quiet-for", "0.5")


def test_a_forced_failover_names_records_without_a_schema_and_no_id_is_issued_twice(make_flow):
    flow, source, target = make_flow()
    topic = flow.topic()
    subject = f"{topic}-value"
    first = source.register(subject, schema("First"))
    flow.start()
    wait_for_value(lambda: target.ids(subject), [first])
    target.is_down = True
    late = source.register(subject, schema("Late"))
    flow.source.append(topic, [Record(value=framed(number)) for number in (first, late, late)])
    flow.wait_for_stored_progress(topic)
    source.is_down, target.is_down = True, False
    flow.mirror.kill()

    [warning] = [each for each in flow.fail_over("--force")["warnings"] if "cannot be decoded" in each]
    assert f"2 of the records at offsets 1-2 of {topic}-0" in warning
    own = target.register(subject, schema("Own"))
    assert own > late + 10_000
    source.is_down = False
    flow.fail_back()
    for registry in (source, target):
        found = [registry.ask("GET", f"/schemas/ids/{number}")["schema"] for number in (late, own)]
        assert found == [schema("Late"), schema("Own")]


@pytest.mark.parametrize("arrangement", ["some topics failed over", "two-way"])
def test_registries_that_are_both_in_use_never_issue_one_id(make_flow, arrangement):
    flow, source, target = make_flow(IDENTITY | {"B->A.enabled": arrangement == "two-way"})
    source.register("first", schema("First"))
    moved, _ = flow.copying(suffix="moved"), flow.copying(suffix="stays")
    wait_for_value(lambda: target.ids("first"), [1])
    if arrangement != "two-way":
        flow.fail_over("--topics", moved)
        flow.reverse()
    for turn in range(3):
        here, there = f"Here{turn}", f"There{turn}"
        ids = source.register(here, schema(here)), target.register(there, schema(there))
        assert abs(ids[0] - ids[1]) > 10_000
        wait_for_value(lambda a=here, b=there: (*target.ids(a), *source.ids(b)), ids)


def test_a_subject_of_a_topic_that_stays_does_not_hold_up_a_failover(make_flow):
    flow, source, target = make_flow()
    moved, stays = flow.copying(suffix="moved"), flow.topic("stays")
    target.register("local-value", schema("Local"))
    source.register(f"{stays}-value", schema("Order"))
    flow.wait_for_stall(stays, "schemas.ids = translate")
    flow.fail_over("--topics", moved)
    assert flow.history() == [("failover", "done")]


def test_check_names_what_is_not_copied_once_the_flow_has_run(make_flow):
    flow, source, _ = make_flow(IDENTITY | {"subjects": "shop.*, typo"})
    flow.copying()
    flow.mirror.stop()
    source.register("shop.Order", schema("Order"))
    report = twinlog("check", flow.file, "--connect", "--json").stdout
    assert "shop.Order: the registry of" in report
    assert "'typo' matches no subject" in report


def test_translated_ids_survive_a_kill_a_verify_a_rescue_and_the_failback(make_flow):
    flow, source, target = make_flow(IDENTITY | TRANSLATE, target=ImportingRegistry(first_id=900))
    topic, plain = flow.topic(), flow.topic("plain")
    key, value = (source.register(f"{topic}-{side}", schema(side)) for side in ("key", "value"))
    flow.source.append(topic, [Record(framed(key), framed(value))] * 3)
    flow.source.append(plain, [Record(framed(key), framed(value))])
    flow.start()
    flow.assert_copied(plain)
    flow.wait_for_end(topic, 3)
    flow.mirror.kill()
    newer = source.register(f"{topic}-value", schema("Newer"))
    flow.source.append(topic, [Record(None, framed(newer))])
    flow.start()
    flow.wait_for_stored_progress(topic)
    [[there_key], there] = target.ids(f"{topic}-key"), target.ids(f"{topic}-value")
    copied = [(record.key, record.value) for record in flow.target.records(topic)]
    assert copied == [(framed(there_key), framed(there[0]))] * 3 + [(None, framed(there[1]))]
    flow.assert_verifies()

    flow.mirror.stop()
    stranded = source.register(f"{topic}-value", schema("Stranded"))
    flow.source.append(topic, [Record(None, framed(stranded))])
    flow.fail_over("--force")
    flow.target.append(topic, [Record(None, framed(target.register(f"{topic}-value", schema("Own"))))])
    flow.fail_back()
    flow.command("rescued", "--replay", "--yes")

    def names(site, registry, name):
        ids = [struct.unpack(">bi", value[:5])[1] for value in values(site, name)]
        return [json.loads(registry.ask("GET", f"/schemas/ids/{number}")["schema"])["name"] for number in ids]

    assert names(flow.source, source, topic)[3:] == ["Newer", "Stranded", "Own", "Stranded"]
    assert names(flow.target, target, f"rescued.{topic}") == ["Stranded"]
    flow.start()
    flow.wait_for_stored_progress(topic)
    flow.assert_verifies()


def test_an_id_that_no_subject_has_stalls_a_translating_link(make_flow):
    flow, source, _ = make_flow(IDENTITY | TRANSLATE)
    topic = flow.topic()
    source.register(f"{topic}-value", schema("Order"))
    flow.source.append(topic, [Record(value=framed(404))])
    flow.start()
    flow.wait_for_stall(topic, "the schema id 404")
    assert flow.target.end_offset(topic) == 0


def test_each_site_has_its_own_login_and_no_secret_is_printed(make_flow):
    basic = "Basic " + base64.b64encode(b"mirror:made-up").decode()
    logins = {
        "A.basic.auth.user.info": "mirror:made-up",
        "B.schema.registry.bearer.auth.token": "wrong-token",
    }
    flow, source, target = make_flow(
        IDENTITY | logins,
        ImportingRegistry(authorization=basic),
        ImportingRegistry(authorization="Bearer right"),
    )
    subject = f"{flow.topic()}-value"
    source.register(subject, schema("Order"))
    flow.start().wait_for_log(f"registry of {flow.b}", "401")
    checked = twinlog("check", flow.file, "--connect", status=1).stdout
    assert "401" in checked
    assert not [secret for secret in ("made-up", "wrong-token") if secret in checked + flow.mirror.log()]
    flow.mirror.stop()
    flow.start({"B.schema.registry.bearer.auth.token": "right"})
    wait_for_value(lambda: target.ids(subject), [1])
