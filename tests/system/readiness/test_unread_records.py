"""Records that consumers would not get after a failover, though every link is up to date."""

from harness.batches import numbered

LATEST = {"A.consumer.auto.offset.reset": "latest"}


def start_copying(flow, settings=None):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.start(settings)
    flow.assert_copied(topic)
    return topic


def open_transaction(site, topic):
    producer = site.producer({"transactional.id": topic})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, b"open", partition=0)
    producer.flush()
    return producer


def test_a_foreign_open_transaction_on_the_copy_is_a_risk(flow):
    topic = start_copying(flow)
    foreign = open_transaction(flow.target, flow.remote(topic))
    flow.source.append(topic, numbered(5, first=10))
    assert "offset 10" in flow.wait_until(lambda: flow.risks().get("open transaction"))["detail"]
    foreign.abort_transaction()
    flow.wait_until(lambda: "open transaction" not in flow.risks())


def test_verify_names_what_it_cannot_compare(flow):
    deleted = flow.topic("deleted")
    flow.source.append(deleted, numbered(1))
    topic = start_copying(flow)
    flow.wait_for_risks()
    flow.source.delete_topic(deleted)
    producer = open_transaction(flow.source, topic)
    flow.source.append(topic, numbered(5, first=10))
    warnings = "\n".join(flow.command("verify")["warnings"])
    assert f"topic deleted: {deleted}" in warnings
    assert f"{topic}-0: the records behind an open transaction" in warnings
    producer.abort_transaction()


def test_a_group_that_has_not_read_what_latest_leaves_behind_is_a_risk(flow):
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    flow.source.commit(flow.group(), topic, 4)
    flow.start(LATEST)
    flow.wait_until(lambda: [link["state"] for link in flow.status()["links"]] == ["copying"])
    flow.source.append(topic, numbered(5, first=10))
    flow.wait_for_risks("unread records not copied")
    flow.source.commit(flow.group(), topic, 10)
    flow.wait_for_risks()


def test_latest_does_not_apply_again_when_the_state_topic_is_lost(flow):
    first = flow.topic("first")
    flow.start(LATEST)
    flow.wait_for_risks()
    flow.source.append(first, numbered(3))
    flow.assert_copied(first)
    assert flow.mirror.stop() == 0
    flow.target.delete_topic(flow.state_topic)
    later = flow.topic("later")
    flow.source.append(later, numbered(5))
    flow.mirror.start()
    flow.assert_copied(later)


def test_compaction_of_the_copy_alone_is_a_risk(flow):
    topic = start_copying(flow)
    flow.target.alter_config(flow.remote(topic), {"cleanup.policy": "compact"})
    assert "cleanup.policy" in flow.wait_for_risks("shorter retention")["shorter retention"]["detail"]


def test_a_target_that_replaces_timestamps_is_a_risk(new_engine, between):
    flow = between(new_engine("a"), new_engine("b", {"log.message.timestamp.type": "LogAppendTime"}))
    topic = flow.topic()
    flow.start()
    flow.wait_for_risks("timestamps replaced")
    flow.target.alter_config(flow.remote(topic), {"message.timestamp.type": "CreateTime"})
    flow.wait_for_risks()


def test_a_topic_with_an_internal_name_is_listed_as_left_out(new_engine, between):
    flow = between(new_engine("a"), new_engine("b"), {"topics": ".*"})
    flow.source.create_topic("__mine")
    start_copying(flow)
    assert [row["names"] for row in flow.status()["left_out"]] == ["__mine"]
