"""The console in Chromium. With TWINLOG_TEST_SCREENSHOTS=FOLDER, pictures of the pages go there."""

import os

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from harness.waiting import wait_for_value, wait_until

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

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return self.execute_script(script, selector)

    def row(self, name):
        """{column's title: text} of the first row that begins with `name`, or {}."""
        script = """const rows = [...document.querySelectorAll("tbody tr")];
            const row = rows.find((each) => each.innerText.trim().split(/[\\t\\n]/)[0] === arguments[0]);
            return [...(row?.cells ?? [])].map((cell) => [cell.dataset.title, cell.innerText.trim()])"""
        return dict(self.execute_script(script, name))

    def see_row(self, name, cells):
        wait_for_value(lambda: {title: self.row(name).get(title) for title in cells}, cells)

    def figure(self, label):
        """The lines of a headline figure."""
        lines = [text.splitlines() for text in self.texts(".figure")]
        return next((each[1:] for each in lines if each[0] == label), [""])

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
            const named = focused.labels?.[0]?.firstChild ?? focused.querySelector("nav :scope > span");
            return focused.ariaLabel ?? (named ?? focused).textContent"""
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

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def fits(self):
        """Whether the page needs no sideways scrolling."""
        return self.execute_script(
            "const all = document.documentElement; return all.scrollWidth <= all.clientWidth"
        )

    def picture(self, name):
        if folder := os.environ.get("TWINLOG_TEST_SCREENSHOTS"):
            os.makedirs(folder, exist_ok=True)
            assert self.save_screenshot(f"{folder}/{name}.png")
