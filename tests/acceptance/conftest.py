import shutil

import pytest

from tests.harness.browser import PROGRAMS, Browser


@pytest.fixture(scope="module")
def chromium():
    if not all(map(shutil.which, PROGRAMS)):
        pytest.skip("chromium and chromedriver are not installed")
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.get("data:,")
    chromium.emulate()
    chromium.errors(), chromium.requested()
    return chromium
