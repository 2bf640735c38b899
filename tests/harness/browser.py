"""Real Chromium, which can reach only this machine and records what pages ask for."""

import json
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from tests.harness.client import wait_until

PROGRAMS = ("chromium", "chromedriver")
_ARGUMENTS = (
    "--headless",
    # Its sandbox does not start under root, as in a container.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location, driver = map(shutil.which, PROGRAMS)
        for argument in _ARGUMENTS:
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(options, webdriver.ChromeService(driver))

    def element(self, selector):
        return wait_until(lambda: self.find_elements(By.CSS_SELECTOR, selector), what=selector)[0]

    def value(self, selector, field="textContent"):
        """In one step, since the page may replace the element at any time."""
        return self.execute_script(
            "return document.querySelector(arguments[0])?.[arguments[1]]", selector, field
        )

    def values(self, selector, field="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each[arguments[1]])"
        return self.execute_script(script, selector, field)

    def press(self, selector):
        script = "const found = document.querySelector(arguments[0]); found?.click(); return !!found"
        wait_until(lambda: self.execute_script(script, selector), what=selector)

    def choose(self, name, value):
        Select(self.element(f"select[name={name}]")).select_by_value(value)

    def type(self, selector, text):
        """Replace a field's text, and leave the field."""
        self.element(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.TAB)

    def emulate(self, width=1280, dark=False):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in (self.value(selector) or ""), what=f"{text} in {selector}")

    def errors(self):
        """Since the last call."""
        return [
            entry["message"] for entry in self.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")
        ]

    def requested(self):
        """Since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.get_log("performance"))
        urls = (
            entry["params"]["request"]["url"]
            for entry in events
            if entry["method"] == "Network.requestWillBeSent"
        )
        return [url for url in urls if not url.startswith(("data:", "chrome:"))]
