"""`twinlog retire` ends a migration."""

from harness.batches import numbered


def test_retired_topics_stay_on_the_target_and_the_last_takes_the_internal_topics_along(
    engines, between, policy
):
    flow = between(*engines, policy)
    first, second = flow.copying(suffix="first"), flow.copying(suffix="second")
    assert "run `twinlog failover` first" in flow.refusal("retire", "--yes")
    flow.fail_over("--topics", first)
    flow.command("retire", "--topics", first, "--yes")
    assert [link["topic"] for link in flow.command("status")["links"]] == [second]
    assert "nothing to fail back" in flow.fail_back()["summary"]
    flow.source.append(second, numbered(1, first=10))
    flow.assert_copied(second)

    flow.fail_over()
    flow.reverse()
    flow.mirror.wait_for_log(f"{flow.b}->{flow.a}: running")
    flow.command("retire", "--yes")
    flow.mirror.wait_for_log("is retired")
    flow.mirror.stop()
    flow.source.append(first, numbered(1, first=10))
    flow.start().wait_for_log("is retired")
    assert not [topic for site in engines for topic in site.topics() if "internal" in topic]
    assert flow.target.end_offset(flow.remote(first)) == 10
    assert len(flow.risks("retired")) == 1


def test_records_that_were_never_copied_keep_a_topic_from_being_retired(flow):
    topic = flow.copying()
    flow.fail_over()
    flow.source.append(topic, numbered(1, first=10))
    assert "twinlog reverse" in flow.refusal("retire", "--yes")
    flow.reverse()
    assert "--replay or --dismiss" in flow.refusal("retire", "--yes")
