"""The pages about flows."""

import os
import re
import shlex
import signal
from contextlib import closing

from selenium.webdriver import ActionChains, Keys

from harness.batches import numbered
from harness.browser import MARKUP
from harness.gateway import start_with_gateway
from harness.http import Http
from harness.mirror import IDENTITY, Mirror, with_metrics
from harness.process import free_port, twinlog, write_properties
from harness.site import Site
from harness.traffic import Traffic
from harness.waiting import wait_for_value, wait_until

CHARTS = "return [...document.querySelectorAll('canvas')].map((canvas) => Chart.getChart(canvas))"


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
            cure = re.sub(r"`(twinlog \w+)", rf"\1 {flow.file}", risk["cure"])
            browser.see(f"Cure: {cure.replace('`', '')}", ".verdict")
        brightness = {}
        for scheme in ("dark", "light"):
            browser.prefer(scheme)
            browser.picture(f"overview-{scheme}")
            colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
            brightness[scheme] = int(re.search(r"\d+", colour)[0])
        assert brightness["dark"] < 50 < 200 < brightness["light"]

        browser.press("Topics")
        browser.see(small, "tbody tr")
        browser.see_row(small, {"State": "stalled", "Lag": "1"})
        assert browser.count("tbody tr:not(.below)") == 2 and browser.count("tbody button") == 0
        browser.see("max.message.bytes", "tbody .below")
        browser.picture("topics")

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
    browser.see("at least 0 records, as seen", ".figures")
    assert browser.figure("A failover would miss")[0] == "unknown"


def test_an_operator_pauses_verifies_and_plans_a_failover_by_keyboard(local_flow, browser, users):
    flow = local_flow
    topic, group = flow.topic("a.b"), flow.group(MARKUP)
    flow.topic("a-b")
    flow.source.append(topic, numbered(10))
    flow.source.commit(group, topic, 4)
    browser.visit(start(flow, {"http.users": users.file, "sync.group.offsets.enabled": True}), "topics")
    browser.log_in("operator", "a guess")
    browser.see("the name or the password is wrong")
    browser.refresh()
    browser.log_in("operator", users.password)

    browser.see(topic)
    browser.press(f"Pause {topic}")
    browser.switch_to.alert.accept()
    browser.see("Paused 1 topic")
    browser.see_row(topic, {"State": "paused", "Records/s": "0"})
    browser.type(Keys.ENTER)  # The focus has stayed on the button, though its row has moved.
    browser.see("Resumed 1 topic")

    flow.wait_for_position(group, topic, 4)
    browser.press("Groups")
    browser.see(group)
    browser.press(group)
    browser.see(f"{topic}-0\t4\t4\t4\t4")
    assert browser.count("main img") == 0

    browser.press("Failover")
    browser.see("No live drill is on record")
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
    browser.see("identical", "#verified .good")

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
    browser.visit(flow.mirror.http)
    browser.see_row(f"{flow.a} → {flow.b}", {"State": "failed over", "Lag": "–"})
    assert browser.figure("A failover would miss")[0] == "–"
    browser.back()
    flow.command("resume", "--yes")
    flow.source.start()
    follow("Reverse the flow", "twinlog reverse")
    follow("Fail back when", "twinlog failback")
    browser.see("Rescued records have not been read")
    browser.press("Rescued records")
    browser.see_row(f"{topic}-0", {"State": "unread", "Records": "7", "Offsets": "10–16"})
    browser.picture("rescued")
    browser.back()
    follow("Rescued records have not been read", "--replay")
    browser.see("Nothing needs doing")
    browser.see("Verify again", "#verified")
    assert "`" not in browser.text()
    browser.press("History")
    browser.see("rescued --replay", "tbody tr")
    browser.picture("history")

    flow.target.kill()
    browser.press("Overview")
    browser.see(f"Bring {flow.b} back")
    assert (
        browser.execute_script("return document.querySelector('.map .site.bad title').textContent") == flow.b
    )


def test_one_flow_that_is_failed_over_does_not_speak_for_the_others(local_flow, browser):
    flow = local_flow
    flow.source.append(topic := flow.topic(), numbered(1))
    browser.visit(start(flow, {"B->A.enabled": True, "B->A.topics": "other"}))
    flow.assert_copied(topic)
    flow.command("failover", "--from", flow.a, "--force", "--yes")
    browser.see("failed over", ".verdict .flows")
    assert (browser.count(".verdict .flows li"), browser.text(".verdict h2")) == (2, "Not ready to fail over")


def test_a_verification_of_nothing_is_not_green_and_a_difference_changes_the_verdict(
    local_flow, browser, users
):
    flow = local_flow
    topic = flow.topic()
    browser.visit(start(flow, {"http.users": users.file}), "failover")
    browser.log_in("operator", users.password)
    browser.see("Ready to fail over")
    browser.press("Verify")
    browser.see("No record was compared", "#verified")
    browser.see(f"It compared 1 partition of {flow.a} → {flow.b}, and ended", "#verified")
    assert browser.count("#verified .good") == 0 and browser.text("#verified .badge") == "nothing compared"

    flow.source.append(topic, numbered(3))
    flow.assert_copied(topic)
    flow.target.append(flow.remote(topic), numbered(1, first=50))
    browser.press("Verify")
    browser.see("different", "#verified .badge.bad")
    browser.see("verify failed", ".verdict.bad")


def test_two_workers_on_apache_kafka_each_show_the_whole_flow(flow, browser, users):
    topic, group = flow.topic("orders", partitions=8), flow.group()
    for partition in range(8):
        flow.source.append(topic, numbered(10, size=1000), partition)
    flow.source.commit(group, topic, 4)
    first = start(flow, with_metrics() | {"http.users": users.file, "sync.group.offsets.enabled": True})
    settings = with_metrics()
    second = flow.add_worker(settings)
    second.wait_until(lambda: second.share()[0] >= 31)
    flow.wait_for_position(group, topic, 4)
    flow.command("pause", "--yes")
    for partition in range(8):
        flow.source.append(topic, numbered(5, first=10), partition)

    def lags(http):
        samples = http.with_token(users.tokens["viewer"]).get("/api/samples").json["samples"]
        return [sample["lag_records"] for sample in samples]

    http = Http(settings["http.listen"])
    for each in (first, http):
        wait_for_value(lambda each=each: lags(each)[-1:], [40])
    before_the_visit = lags(http)
    browser.visit(http)
    browser.log_in("viewer", users.password)
    name = f"{flow.a} → {flow.b}"
    browser.see_row(name, {"Verdict": "at risk", "Records/s": "0", "Lag": "40", "Workers": "2"})
    assert browser.figure("A failover would miss")[0] == "40 records"
    wait_until(lambda: browser.count("canvas") == 2)
    drawn = browser.execute_script(CHARTS + "[1].data.datasets[0].data.map(({y}) => y)")
    assert drawn[: len(before_the_visit)] == before_the_visit
    canvas = browser.find_elements("css selector", "canvas")[1]
    browser.execute_script("arguments[0].scrollIntoView()", canvas)
    ActionChains(browser).move_to_element_with_offset(canvas, canvas.size["width"] // 2 - 30, 0).perform()
    wait_for_value(
        lambda: browser.execute_script(CHARTS + "[1].tooltip.body?.[0].lines"), [f" {name}: 40 records"]
    )
    browser.picture("kafka-overview")

    browser.press("Topics")
    browser.see_row(topic, {"State": "paused", "Partitions": "8", "Lag": "40"})
    wait_until(lambda: re.fullmatch(r"8\d(\.\d)? KiB", browser.row(topic)["Size"]))
    browser.press(topic)
    browser.see_row(f"{topic}-7", {"Lag": "5", "Next offset": "10"})
    browser.press(f"Messages on {flow.a}")
    browser.see("50 messages, the newest first")

    with closing(flow.source.consumer(group, {"client.id": "reader"})) as consumer:
        consumer.subscribe([topic])
        wait_until(lambda: consumer.poll(0.1))
        browser.press("Groups")
        lag = {"Lag on source": "11", "Lag on target": "6", "Would read again": "0"}
        browser.see_row(group, {"Members": f"1 on {flow.a}"} | lag)
        browser.picture("groups")
        browser.press(group)
        browser.see_row("reader", {"Site": flow.a, "Assignment": f"{topic}:0,1,2,3,4,5,6,7"})
        browser.picture("group")


def test_ten_sites_stay_readable_on_a_desktop_and_a_phone(stack, tmp_path, browser):
    sites = ["head-office", *(f"branch-{number}" for number in range(1, 10))]
    settings = {"clusters": ", ".join(sites), "emit.heartbeats.enabled": False} | with_metrics()
    for site in sites:
        settings[f"{site}.bootstrap.servers"] = f"127.0.0.1:{free_port()}"
        settings[f"{site}.engine.enabled"] = site != sites[-1]
        settings[f"{site}.engine.log.dirs"] = tmp_path / site if site != sites[-1] else None
    settings |= {f"{site}->{sites[0]}.enabled": True for site in sites[1:]}
    mirror = stack.enter_context(Mirror(write_properties(tmp_path / "ten.properties", settings)))
    mirror.wait_until(lambda: mirror.http.status("/healthz") == 200)
    for site in sites[1:-1]:
        branch = Site(settings[f"{site}.bootstrap.servers"])
        branch.append(branch.create_topic("sales"), numbered(10))
    browser.visit(mirror.http)
    browser.see("8 of 9 flows are ready")
    assert browser.texts(".verdict .flows li") == ["branch-9 → head-office unknown"]
    assert (
        browser.execute_script("return document.querySelector('.map .site.bad title').textContent")
        == sites[-1]
    )

    script = """return [...document.querySelectorAll(".map .site")].map((site) =>
        ["rect", ".name"].map((part) => site.querySelector(part).getBoundingClientRect().toJSON()))"""
    for width in (1280, 360):
        browser.resize(width, 1500)
        wait_until(browser.fits)
        wait_until(lambda: min(name["height"] for _, name in browser.execute_script(script)) >= 12)
        boxes = [box for box, _ in browser.execute_script(script)]
        assert len(boxes) == 10 and browser.count(".map .flow") == 9
        for index, a in enumerate(boxes):
            for b in boxes[:index]:
                assert abs(a["x"] - b["x"]) > a["width"] or abs(a["y"] - b["y"]) > a["height"]
        browser.picture(f"ten-sites-{width}")
    browser.resize(360, 800)
    for page in ("Topics", "Groups", "Failover", "Gateways", "Schemas", "Rescued records", "History"):
        browser.press(page)
        browser.see(page, "h1")
        assert browser.fits() and not re.search(r"`|\b[a-z]+_[a-z]+\b|undefined|null|NaN", browser.text())


def test_a_gateway_is_listed_with_its_clients(local_flow, browser):
    flow = local_flow
    topic = flow.topic()
    producer = start_with_gateway(flow).producer({"client.id": "checkout"})
    producer.produce(topic, b"1")
    assert producer.flush(60) == 0
    [gateway] = flow.command("status")["gateways"]
    browser.visit(flow.mirror.http, "gateways")
    browser.see_row(gateway["gateway"], {"State": "serving", "Serves": flow.a})
    browser.see("checkout", "tbody")
    browser.picture("gateways")


def test_thousands_of_links_are_paged_and_a_refresh_or_back_keeps_the_view(local_flow, browser):
    flow = local_flow
    topics = 100 if os.environ.get("TWINLOG_TEST_FULL_SIZE") else 10
    for number in range(topics):
        flow.topic(f"n{number}x", partitions=100)
    topic = f"{flow.name}-n7x"
    browser.visit(start(flow), "links?sort=name")
    browser.see(f"1–50 of {topics * 100:,}")
    assert browser.count("tbody tr:not(.below)") == 50
    browser.tab_to("Filter")
    browser.type(f"{flow.a} → {flow.b} n7x- copying")
    browser.see("1–50 of 100")
    browser.find_element("xpath", "//button[.='Next']").click()
    browser.see("51–100 of 100")

    link = browser.find_element("link text", f"{topic}-80")
    browser.execute_script("arguments[0].focus(); getSelection().selectAllChildren(arguments[0])", link)
    view = "return [scrollY, String(getSelection()), document.activeElement.textContent]"
    before = browser.execute_script(view)
    assert before[0] > 0 and before[1:] == [f"{topic}-80"] * 2
    with Traffic(flow.source, topic, partitions=100):
        wait_until(lambda: browser.row(f"{topic}-80")["Records/s"] not in ("0", "unknown"))
    assert browser.execute_script(view) == before

    browser.type(Keys.ENTER)
    browser.see(topic, "h1")
    for come_back in (browser.back, browser.refresh):
        come_back()
        browser.see("51–100 of 100")
        assert "n7x-" in browser.execute_script("return document.querySelector('.filter').value")
        wait_for_value(lambda: browser.execute_script("return scrollY"), before[0])
