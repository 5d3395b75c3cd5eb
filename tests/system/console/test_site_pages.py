"""The pages about one site, on a broker's console."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from selenium.webdriver import ActionChains, Keys

from harness.batches import Record, now_ms, numbered
from harness.browser import MARKUP
from harness.clusters import BOTH, EngineCluster
from harness.http import Http
from harness.logs import Transactions
from harness.mirror import with_metrics
from harness.waiting import wait_for_value, wait_until


@pytest.fixture
def broker(start_broker, browser, users):
    """With the browser logged in to it."""
    broker = start_broker({"http.users": users.file})
    broker.wait_until(lambda: broker.http.status("/readyz") == 200)
    browser.visit(broker.http)
    browser.log_in("operator", users.password)
    browser.see(broker.bootstrap)
    return broker


def test_logging_out_clears_other_tabs_and_says_when_it_fails(broker, browser):
    first = browser.current_window_handle
    browser.switch_to.new_window()
    browser.visit(broker.http)
    browser.see(broker.bootstrap)
    browser.tab_to("Name")
    browser.type("orders")
    ActionChains(browser).double_click(browser.find_element("css selector", "button[type=submit]")).perform()
    browser.see("orders is created")
    assert len(broker.log_lines("console", "create orders")) == 1

    browser.set_network_conditions(offline=True, latency=0, throughput=1)
    browser.press("Log out")
    browser.see("You are still logged in")
    browser.delete_network_conditions()
    browser.press("Log out")
    browser.see("Password")
    browser.switch_to.window(first)
    browser.see("Password")
    assert broker.bootstrap not in browser.text()


def test_a_clusters_console_warns_of_a_thin_topic_and_changes_its_replicas(tmp_path, browser, users):
    settings = {"offsets.topic.replication.factor": 1, "offsets.topic.num.partitions": 2}
    cluster = EngineCluster(tmp_path, [BOTH, "broker"], settings)
    cluster.nodes[1].settings |= with_metrics() | {"http.users": users.file}
    with cluster:
        cluster.commit("readers", cluster.create_topic("orders"), 0)
        browser.visit(Http(cluster.nodes[1].settings["http.listen"]))
        browser.log_in("operator", users.password)
        browser.see("__consumer_offsets has 1 replica(s) and could have 2", ".warn")
        browser.picture("thin")
        browser.press("__consumer_offsets")
        browser.see("Live tail")
        browser.press("Partitions")
        browser.see("In sync")
        browser.tab_to("On brokers")
        browser.type("1,7", Keys.ENTER)
        browser.see("broker 7 is not running")
        browser.type(*[Keys.BACKSPACE] * 3)
        ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        browser.type("2", Keys.ENTER)
        wait_until(
            lambda: all(len(synced) == 2 for *_, synced in cluster.partitions("__consumer_offsets").values())
        )
        browser.refresh()
        browser.see("1,2", "tbody")
        browser.picture("replicas")


def test_a_topic_is_made_and_its_messages_are_shown_as_they_are(broker, browser):
    browser.tab_to("Name")
    browser.type("orders", Keys.ENTER)
    browser.see("orders", "tbody")
    browser.picture("site")
    values = [MARKUP.encode(), b'{"id":9007199254740993,"note":"a, {b}","tags":[]}', b"\x00\xffhi"]
    broker.append("orders", [Record(MARKUP.encode(), value, ((MARKUP, b"v"),)) for value in values])

    browser.press("orders")
    wait_for_value(lambda: browser.texts(".message .badge"), ["binary", "JSON", "text"])
    browser.tab_to("Show as")
    browser.type(*[Keys.TAB, Keys.ENTER, Keys.TAB])
    browser.see("000000  00 ff 68 69")
    for summary in browser.find_elements("css selector", "details:not([open]) summary"):
        summary.click()
    browser.see('{\n  "id": 9007199254740993,\n  "note": "a, {b}",\n  "tags": []\n}')
    browser.see(MARKUP, ".headers")
    assert browser.count("main img") == 0
    browser.picture("messages")
    browser.tab_to("Show as")
    browser.type(Keys.DOWN)
    wait_until(lambda: values[1].decode() in browser.texts("pre"))
    browser.type(Keys.DOWN)
    browser.see('"note": "a, {b}"')
    assert browser.text(".message:last-child pre") == MARKUP

    browser.press("Partitions")
    browser.see("In sync")
    browser.tab_to("Partitions in all")
    browser.type("4", Keys.ENTER)
    wait_until(lambda: browser.count("tbody tr") == 4)
    assert len(broker.partitions("orders")) == 4


def test_messages_of_all_partitions_are_paged_searched_and_followed(broker, browser):
    start = now_ms() // 1000 * 1000 - 600_000
    broker.create_topic("orders", partitions=3)
    for partition in range(3):
        numbers = range(partition, 120, 3)
        broker.append(
            "orders", [Record(None, b"order %d." % n, (), start + 1000 * n) for n in numbers], partition
        )
    Transactions(broker, "aborting").begin("orders", numbered(80)).abort()

    def see_orders(numbers):
        wait_for_value(lambda: browser.texts(".message .value"), [f"order {n}." for n in numbers])

    browser.visit(broker.http, "topic?site=local&topic=orders")
    see_orders(range(119, 69, -1))
    browser.press("Earlier")
    see_orders(range(119, 19, -1))

    browser.tab_to("From offset")
    browser.type("10", Keys.ENTER)
    see_orders(range(30, 80))
    browser.press("Later")
    see_orders(range(30, 120))
    # What keys a time field takes depends on the locale.
    browser.execute_script(
        """const field = document.querySelector("[name=time]");
        field.value = arguments[0];
        field.dispatchEvent(new Event("input"));""",
        datetime.fromtimestamp(start / 1000 + 115, UTC).strftime("%FT%T"),
    )
    browser.press("Show")
    see_orders(range(115, 120))
    assert browser.count(".note.bad") == 0

    browser.tab_to("Search")
    browser.type("ORDER 7")
    browser.press("Live tail")
    see_orders([*range(79, 69, -1), 7])
    broker.append(
        "orders", [Record(None, b"order 700.", (), now_ms()), Record(None, b"other", (), now_ms())], 2
    )
    see_orders([700, *range(79, 69, -1), 7])
    browser.refresh()
    see_orders([700, *range(79, 69, -1), 7])
    browser.resize(360, 800)
    assert browser.fits()
    browser.picture("messages-phone")


def test_groups_are_shown_with_their_members_and_lag(broker, browser):
    broker.append(broker.create_topic("orders"), numbered(10))
    broker.commit("idle", "orders", 9)
    broker.commit("billing", "orders", 4)
    with closing(broker.consumer("billing", {"client.id": MARKUP})) as consumer:
        consumer.subscribe(["orders"])
        wait_until(lambda: consumer.poll(0.1))
        browser.press("Groups")
        browser.see_row("billing", {"State": "stable", "Members": "1", "Lag": "6", "Topics": "orders"})
        browser.see_row("idle", {"State": "empty", "Members": "0", "Lag": "1"})
        browser.press("billing")
        browser.see_row(MARKUP, {"Assignment": "orders:0"})
        browser.see_row("orders-0", {"Committed offset": "4", "End offset": "10", "Lag": "6"})
