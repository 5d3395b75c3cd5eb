"""The console in Chromium. With TWINLOG_TEST_SCREENSHOTS=FOLDER, pictures of the pages go there."""

import os
import re
import shlex
import signal

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from harness.batches import Record, numbered
from harness.clusters import BOTH, EngineCluster
from harness.http import Http
from harness.mirror import IDENTITY, with_metrics
from harness.process import free_port, twinlog
from harness.traffic import Traffic
from harness.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>, é"


class Browser(webdriver.Chrome):
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        # It looks up no name, so nothing that it does by itself leaves the machine.
        local = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        for flag in (
            "--headless",
            "--no-sandbox",
            "--window-size=1280,900",
            f"--user-data-dir={folder}",
            *local,
        ):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService("/usr/bin/chromedriver"))

    def visit(self, http, page=""):
        self.get(f"http://{http.address}/#/{page}")

    def text(self, selector="body"):
        return self.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def count(self, selector):
        return self.execute_script("return document.querySelectorAll(arguments[0]).length", selector)

    def see(self, words, selector="body"):
        try:
            wait_until(lambda: words in self.text(selector), words)
        except AssertionError:
            print(self.text())
            raise

    def type(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def tab_to(self, label):
        """Moves the focus as a keyboard does, to what has this text or label."""
        script = """const focused = document.activeElement;
            return focused.ariaLabel ?? focused.labels?.[0]?.firstChild.data ?? focused.textContent"""
        for _ in range(300):
            if self.execute_script(script) == label:
                return
            self.type(Keys.TAB)
        pytest.fail(f"the keyboard does not reach {label}")

    def press(self, label):
        self.tab_to(label)
        self.type(Keys.ENTER)

    def log_in(self, user, password):
        self.see("Password")
        self.type(user, Keys.TAB, password, Keys.ENTER)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def picture(self, name):
        if folder := os.environ.get("TWINLOG_TEST_SCREENSHOTS"):
            os.makedirs(folder, exist_ok=True)
            assert self.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path / "browser") as browser:
        yield browser
        refusals = re.compile(r"/api/\w+.* - Failed to load resource")
        assert [entry for entry in browser.get_log("browser") if not refusals.search(entry["message"])] == []


def start(flow, settings=None):
    mirror = flow.start(settings)
    mirror.wait_until(lambda: mirror.http.status("/readyz") == 200)
    return mirror.http


def test_the_overview_puts_trouble_first_and_says_when_it_is_out_of_date(local_flow, browser):
    flow = local_flow
    busy, small = flow.topic("busy", partitions=3), flow.topic("small")
    flow.target.create_topic(flow.remote(small), config={"max.message.bytes": 5000})
    browser.visit(start(flow, {"sync.topic.configs.enabled": False}))
    with Traffic(flow.source, busy, partitions=3):
        browser.see("Ready to fail over")
        wait_until(lambda: re.search(r"copying · [1-9][\d,]* records/s", browser.page_source))
        flow.source.append(small, numbered(1, size=20_000))
        browser.see("Not ready to fail over")
        browser.see("max.message.bytes", ".verdict")
        for risk in flow.command("status")["risks"]:
            browser.see(f"Cure: {risk['cure'].replace('`', '')}", ".verdict")
        brightness = {}
        for scheme in ("dark", "light"):
            browser.prefer(scheme)
            browser.picture(f"overview-{scheme}")
            colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
            brightness[scheme] = int(re.search(r"\d+", colour)[0])
        assert brightness["dark"] < 50 < 200 < brightness["light"]

        browser.press("Links")
        browser.see("stalled", "tbody tr")
        assert browser.count("tbody svg path") == 4 and browser.count("tbody button") == 0
        browser.picture("links")

    flow.source.kill()
    browser.press("Overview")
    wait_until(lambda: "does not respond</text>" in browser.page_source)
    browser.picture("source-down")
    flow.mirror.stop(signal.SIGTERM)
    browser.see("The status is unknown", "#notice")
    assert browser.count(".stale .verdict.warn") == 1


def test_the_verdict_is_unknown_when_only_the_source_is_gone(local_flow, browser):
    flow = local_flow
    flow.source.append(flow.topic(), numbered(10))
    browser.visit(start(flow))
    browser.see("Ready to fail over")
    sourceless = flow.file.with_name("sourceless.properties")
    sourceless.write_text(flow.file.read_text().replace(flow.source.bootstrap, f"127.0.0.1:{free_port()}"))
    wait_until(lambda: '"last_known_lag": 0' in twinlog("status", sourceless, "--json").stdout)
    flow.source.kill()
    browser.see("Unknown whether a failover is safe", ".verdict.warn")
    browser.see("Last known lag: 0 records")


def test_an_operator_pauses_verifies_and_plans_a_failover_by_keyboard(local_flow, browser, users):
    flow = local_flow
    topic, group = flow.topic("a.b"), flow.group(MARKUP)
    flow.topic("a-b")
    flow.source.append(topic, numbered(10))
    flow.source.commit(group, topic, 4)
    browser.visit(start(flow, {"http.users": users.file, "sync.group.offsets.enabled": True}), "links")
    browser.log_in("operator", "a guess")
    browser.see("the name or the password is wrong")
    browser.refresh()
    browser.log_in("operator", users.password)

    browser.see(topic)
    browser.press(f"Pause {topic}")
    browser.switch_to.alert.accept()
    browser.see("Paused 1 topic")
    browser.see("paused\t0\t", "tbody tr")
    browser.type(Keys.ENTER)  # The focus has stayed on the button, though its row has moved.
    browser.see("Resumed 1 topic")

    flow.wait_for_position(group, topic, 4)
    browser.press("Groups")
    browser.see(group)
    browser.press(group)
    browser.see(f"{topic}\t0\t4\t4\t4\t4")
    assert browser.count("main img") == 0
    browser.picture("group")

    browser.press("Failover")
    browser.see("No live drill has run")
    browser.press("Show the dry run")
    browser.see(f"twinlog failover {flow.file} --from {flow.a} --to {flow.b}")
    browser.press("Verify")
    browser.see("Records that match: 10;")
    browser.picture("failover")
    browser.press("Log out")
    browser.see("Password")


def test_it_alone_guides_an_operator_from_a_lost_source_back_home(local_flow, browser, users):
    flow = local_flow
    topic = flow.topic()
    flow.source.append(topic, numbered(10))
    browser.visit(start(flow, IDENTITY | {"http.users": users.file}), "failover")
    browser.log_in("operator", users.password)
    flow.assert_copied(topic)
    browser.see("Nothing needs doing")
    browser.press("Verify")
    browser.see("identical", "[role=status] .good")

    def follow(advice, words):
        browser.see(advice)
        browser.press("Show the dry run")
        browser.see(words, ".command")
        browser.picture(words.split()[-1].strip("-"))
        twinlog(*shlex.split(browser.text(".command"))[1:], "--yes")

    flow.command("pause", "--yes")
    flow.source.append(topic, numbered(7, first=10))
    sourceless = flow.file.with_name("sourceless.properties")
    sourceless.write_text(flow.file.read_text().replace(flow.source.bootstrap, f"127.0.0.1:{free_port()}"))
    wait_until(lambda: '"last_known_lag": 7' in twinlog("status", sourceless, "--json").stdout)
    flow.source.kill()
    browser.see("7 records", ".verdict")
    follow("fail over by force", "--force")
    browser.see("has the only copy")
    flow.command("resume", "--yes")
    flow.source.start()
    follow("Reverse the flow", "twinlog reverse")
    follow("Fail back when", "twinlog failback")
    follow("Rescued records have not been read", "--replay")
    browser.see("Nothing needs doing")
    browser.see("Verify again", "[role=status]")
    assert "`" not in browser.text()
    browser.press("History")
    browser.see("rescued --replay", "tbody tr")
    browser.picture("history")

    flow.target.kill()
    browser.press("Overview")
    browser.see(f"Bring {flow.b} back")
    assert browser.execute_script("return document.querySelector('.map .bad title').textContent") == flow.b


def test_one_flow_that_is_failed_over_does_not_speak_for_the_others(local_flow, browser):
    flow = local_flow
    flow.source.append(topic := flow.topic(), numbered(1))
    browser.visit(start(flow, {"B->A.enabled": True}))
    flow.assert_copied(topic)
    flow.command("failover", "--from", flow.a, "--force", "--yes")
    browser.see("failed over", ".verdict .flows")
    assert (browser.count(".verdict .flows li"), browser.text(".verdict h2")) == (2, "Not ready to fail over")


def test_logging_out_clears_other_tabs_and_says_when_it_fails(start_broker, browser, users):
    broker = start_broker({"http.users": users.file})
    browser.visit(broker.http)
    browser.log_in("operator", users.password)
    browser.see(broker.bootstrap)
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


def test_a_brokers_console_makes_a_topic_and_shows_messages_as_text(start_broker, browser, users):
    broker = start_broker({"http.users": users.file})
    broker.wait_until(lambda: broker.http.status("/readyz") == 200)
    browser.visit(broker.http)
    browser.log_in("operator", users.password)
    browser.see(broker.bootstrap)
    browser.tab_to("Name")
    browser.type("orders", Keys.ENTER)
    browser.see("orders", "section:nth-of-type(2) tbody")
    browser.picture("site")
    values = [MARKUP.encode(), b'{"id":9007199254740993,"note":"a, {b}","tags":[]}', b"\x00\xffhi"]
    broker.append("orders", [Record(MARKUP.encode(), value, ((MARKUP, b"v"),)) for value in values])

    browser.press("orders")
    browser.see("In sync")
    browser.see(MARKUP, "article pre")
    assert browser.count("main img") == 0
    browser.see('{\n  "id": 9007199254740993,\n  "note": "a, {b}",\n  "tags": []\n}')
    browser.see("000000  00 ff 68 69")
    browser.picture("messages")
    browser.tab_to("Show as")
    browser.type(Keys.DOWN)
    browser.see('{"id":9007199254740993,')
    browser.type(Keys.DOWN)
    browser.see('"note": "a, {b}"')
    assert browser.text("article pre") == MARKUP
    browser.tab_to("From offset")
    browser.type("2", Keys.ENTER)
    wait_until(lambda: browser.count("article") == 1)

    browser.tab_to("Partitions in all")
    browser.type("4", Keys.ENTER)
    wait_until(lambda: browser.count("tbody tr") == 4)
    assert len(broker.partitions("orders")) == 4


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


def test_thousands_of_links_are_paged_and_filtered(local_flow, browser):
    flow = local_flow
    topics = 100 if os.environ.get("TWINLOG_TEST_FULL_SIZE") else 10
    for number in range(topics):
        flow.topic(f"n{number}x", partitions=100)
    browser.visit(start(flow), "links")
    browser.see(f"1–50 of {topics * 100:,}")
    assert browser.count("tbody tr") == 50
    browser.tab_to("Filter")
    browser.type("n7x")
    browser.see("1–50 of 100")
    browser.press("Next")
    browser.see("51–100 of 100")
