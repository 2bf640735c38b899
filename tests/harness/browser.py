"""Real Chromium, which can reach only this machine and records what pages ask for."""

import json
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By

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

    def press(self, selector):
        script = "const it = document.querySelector(arguments[0]); it?.click(); return !!it"
        wait_until(lambda: self.execute_script(script, selector), what=selector)

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in (self.value(selector) or ""), what=f"{text} in {selector}")

    def errors(self):
        """Since the last call."""
        return [it["message"] for it in self.get_log("browser") if it["level"] in ("SEVERE", "WARNING")]

    def requested(self):
        """Since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.get_log("performance"))
        urls = (
            it["params"]["request"]["url"] for it in events if it["method"] == "Network.requestWillBeSent"
        )
        return [url for url in urls if not url.startswith(("data:", "chrome:"))]
